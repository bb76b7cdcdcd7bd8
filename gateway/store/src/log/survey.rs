//! Reading a period for a report. It costs what the period holds, however long the log is.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use lockgate_audit::{Census, Event, History};

use super::archive::{self, Archived};
use super::verify::{self, Verification};
use super::{Entry, LogFilter, Period, period, search, stored};
use crate::tx::View;
use crate::{AuditReader, Error, Result};

/// A call whose records lie further apart than this is in the index `calls_lasting`, whose
/// condition has the same number. Any other is found by reading back this far.
const LASTING: u64 = 1024;

/// What gathers a period's records and calls.
pub trait Surveyor: Send + 'static {
    /// Takes in the period's next record.
    fn record(&mut self, entry: Entry);

    /// Takes in a call that was open in the period, as it stood at the period's end. Each comes
    /// once: as it ends, or after the last record.
    fn call(&mut self, call: History);
}

/// What else a survey has found.
#[derive(Debug, Clone)]
pub struct Survey {
    /// The check of the period's records.
    pub verification: Verification,
    /// The version and the text of each policy that was in force, in that order.
    pub policies: Vec<(String, String)>,
    /// The archives that may hold records of the period. Those were not read.
    pub archives: Vec<Archived>,
}

impl AuditReader {
    /// Tells `surveyor` of all that happened in a period, and verifies those same records.
    pub async fn survey<T: Surveyor>(
        &self,
        period: Period,
        mut surveyor: T,
    ) -> Result<(T, Survey)> {
        self.read_long(move |view| {
            let span = place(view, period)?;
            let archives = archive::archives(view, period)?;
            // One record on either side shows that the period was not made to seem shorter.
            let checked = span.start.saturating_sub(LASTING)..span.end + 1;
            let mut verification = verify::verify(view, checked, |_, _| {})?;
            if verification.fault.is_none() {
                verification.fault = misplacement(view, period, &span)?;
            }
            let policies = match is_all_archived(view, period, &span)? {
                true => Vec::new(),
                false => read(view, period, span, &mut surveyor)?,
            };
            Ok((surveyor, Survey { verification, policies, archives }))
        })
        .await
    }
}

/// Returns the policies that were in force.
fn read(
    view: View<'_>,
    period: Period,
    span: Range<u64>,
    surveyor: &mut impl Surveyor,
) -> Result<Vec<(String, String)>> {
    let mut census = open_at(view, span.start)?;
    let mut loaded = Vec::from_iter(span.start.checked_sub(1));
    // Calls that came and went while the clock stood outside the period.
    let mut outside = HashSet::new();
    view.lines(span, |index, line| {
        let entry = search::entry(index, line)?;
        let record = &entry.record;
        let is_inside = period.contains(record.time);
        match &record.call {
            Some(call) if is_inside => _ = outside.remove(call),
            Some(call) if record.arrival().is_some() => _ = outside.insert(call.clone()),
            _ => {}
        }
        if let Some(call) = census.read(index, record)
            && !record.call.as_ref().is_some_and(|call| outside.remove(call))
        {
            surveyor.call(call);
        }
        if record.event == Event::PolicyLoaded {
            loaded.push(index);
        }
        if is_inside {
            surveyor.record(entry);
        }
        Ok(())
    })?;
    census.finish().for_each(|call| surveyor.call(call));

    let mut policies = Vec::new();
    for index in loaded {
        let policy = search::policy_at(view, index)?;
        policies.extend(policy.filter(|policy| !policies.contains(policy)));
    }
    Ok(policies)
}

/// The indexes of a period's records. If it has none, this is where they would be.
fn place(view: View<'_>, period: Period) -> Result<Range<u64>> {
    let span = period::span(view, period)?;
    if !span.is_empty() || period.from.is_none() {
        return Ok(span);
    }
    let next = period::span(view, Period { to: None, ..period })?.start;
    Ok(next..next)
}

/// The calls that were open just before the record at `start`.
fn open_at(view: View<'_>, start: u64) -> Result<Census> {
    let near = start.saturating_sub(LASTING).max(stored(view)?.start);
    let sql = format!(
        "SELECT id, first_record FROM calls WHERE unfinished = 1 AND first_record < ?2
         UNION SELECT id, first_record FROM calls
         WHERE last_record - first_record > {LASTING} AND last_record >= ?1 AND first_record < ?2"
    );
    let mut earlier = BTreeMap::new();
    for (call, first) in view.db.all::<(String, u64)>(&sql, &[&start, &near])? {
        let filter = LogFilter { call: Some(call), after: first.checked_sub(1), ..<_>::default() };
        let entries = search::find(view, &filter, near, usize::MAX)?;
        earlier.extend(entries.into_iter().map(|entry| (entry.index, entry.record)));
    }

    let mut census = Census::default();
    for (index, record) in earlier {
        census.read(index, &record);
    }
    view.lines(near..start, |index, line| {
        census.read(index, &search::entry(index, line)?.record);
        Ok::<_, Error>(())
    })?;
    Ok(census)
}

/// Whether the period was over before the oldest record in store, so that nothing there is of it.
fn is_all_archived(view: View<'_>, period: Period, span: &Range<u64>) -> Result<bool> {
    let first = stored(view)?.start;
    if first == 0 || span.end > first {
        return Ok(false);
    }
    let last_archived = archive::archives(view, Period::default())?.pop().and_then(|it| it.until);
    Ok(last_archived.zip(period.to).is_none_or(|(until, to)| to <= until))
}

/// The span was found by times that are filed beside the records, and no proof covers those.
fn misplacement(view: View<'_>, period: Period, span: &Range<u64>) -> Result<Option<String>> {
    let stored = stored(view)?;
    let neighbours = span.start.checked_sub(1).into_iter().chain([span.end]);
    for index in neighbours.filter(|index| stored.contains(index)) {
        if period.contains(view.entry(index)?.record.time) {
            return Ok(Some(format!("the index hides record {index} from a search by time")));
        }
    }
    Ok(None)
}
