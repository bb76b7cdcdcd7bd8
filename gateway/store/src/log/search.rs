//! Finding records.

use std::ops::Range;

use jiff::Timestamp;
use lockgate_audit::{Event, History, Payload, Record};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::index::{BLOCK, Candidates};
use super::{Period, terms};
use crate::tx::View;
use crate::{AuditReader, CallId, Error, Page, Paging, Result};

/// A record at its place in the log.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its leaf's index.
    pub index: u64,
    /// The record.
    pub record: Record,
    /// Its payloads, where they were asked for and are kept.
    pub payloads: Vec<Payload>,
}

impl Entry {
    /// Its payload of this name, if it has that.
    pub fn payload(&self, name: &str) -> Option<&RawValue> {
        self.payloads.iter().find(|payload| payload.name == name).map(|payload| &*payload.value)
    }

    /// The same, if that is a `T`.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.payload(name)?.get()).ok()
    }
}

/// Which records are wanted: those that match every member that is set.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "named as the members of a record")]
pub struct LogFilter {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub call: Option<String>,
    pub principal: Option<String>,
    /// Only the records about or by any of these, such as all of one person's.
    pub principals: Option<Vec<String>>,
    pub run: Option<String>,
    pub server: Option<String>,
    pub tool: Option<String>,
    pub rule: Option<String>,
    pub event: Option<String>,
    pub outcome: Option<String>,
    /// Only the records with a higher index than this, for following the log.
    pub after: Option<u64>,
}

impl AuditReader {
    /// The records that match, the latest first.
    pub async fn search(&self, filter: LogFilter, paging: Paging) -> Result<Page<Entry>> {
        self.read_list(move |view| {
            let found = find(view, &filter, paging.below(), paging.size() as usize + 1)?;
            Ok(paging.page(found, |entry| entry.index.to_string()))
        })
        .await
    }

    /// The records of a call with their payloads, the earliest first.
    pub async fn records_of(&self, call: CallId) -> Result<Vec<Entry>> {
        self.read_latest(move |view| of_call(view, &call)).await
    }

    /// What those of a call's records say that have an index under `below`.
    pub async fn history(&self, call: CallId, below: u64) -> Result<Option<History>> {
        let filter = LogFilter { call: Some(call.to_string()), ..LogFilter::default() };
        let entries = self.read_latest(move |view| find(view, &filter, below, usize::MAX)).await?;
        Ok(History::of(entries.iter().rev().map(|entry| (entry.index, &entry.record))))
    }

    /// The record with this index, unless it is archived or yet to come.
    pub async fn entry(&self, index: u64) -> Result<Option<Entry>> {
        self.read_latest(move |view| {
            super::stored(view)?.contains(&index).then(|| view.entry(index)).transpose()
        })
        .await
    }

    /// The version and the text of the policy that was in force at the record with this index.
    pub async fn policy_at(&self, index: u64) -> Result<Option<(String, String)>> {
        self.read(move |view| policy_at(view, index)).await
    }

    /// Hands `visit` the records of a period in order, and returns what it has gathered.
    pub async fn fold<T: Send + 'static>(
        &self,
        period: Period,
        with_payloads: bool,
        mut gathered: T,
        visit: fn(&mut T, Entry),
    ) -> Result<T> {
        self.read_long(move |view| {
            view.lines(super::period::span(view, period)?, |index, line| {
                let mut entry = entry(index, line)?;
                if with_payloads {
                    entry.payloads = view.payloads(index)?;
                }
                if period.contains(entry.record.time) {
                    visit(&mut gathered, entry);
                }
                Ok(())
            })?;
            Ok(gathered)
        })
        .await
    }
}

/// Up to `limit` records that match and have an index under `below`, the latest first.
pub(super) fn find(
    view: View<'_>,
    filter: &LogFilter,
    below: u64,
    limit: usize,
) -> Result<Vec<Entry>> {
    let stored = super::stored(view)?;
    let lowest = filter.after.map_or(0, |after| after.saturating_add(1));
    let among = stored.start.max(lowest)..stored.end.min(below);
    let mut found = Vec::new();
    let mut consider = |indexes: &mut dyn Iterator<Item = u64>, limit| {
        while found.len() < limit
            && let Some(index) = indexes.next()
        {
            if among.contains(&index) {
                found.extend(Some(view.entry(index)?).filter(|it| filter.matches(&it.record)));
            }
        }
        Ok::<_, Error>(found.len() < limit)
    };

    let mut wants_more = consider(&mut (stored.end / BLOCK * BLOCK..stored.end).rev(), limit)?;
    let mut candidates =
        Candidates::new(view.db, terms::of_filter(filter), filter.period(), &among)?;
    while wants_more && let Some(indexes) = candidates.next_block()? {
        wants_more = consider(&mut indexes.into_iter(), limit)?;
    }
    if let Some(call) = &filter.call {
        let sql = "SELECT first_record, last_record FROM calls WHERE id = ?1";
        let ends = view.db.one::<(u64, u64)>(sql, &[call])?.map(<[u64; 2]>::from);
        consider(&mut ends.into_iter().flatten(), usize::MAX)?;
        found.sort_by_key(|entry| std::cmp::Reverse(entry.index));
        found.dedup_by_key(|entry| entry.index);
        found.truncate(limit);
    }
    Ok(found)
}

/// Every record that matches, the earliest first.
pub(crate) fn find_all(view: View<'_>, filter: &LogFilter) -> Result<Vec<Entry>> {
    Ok(find(view, filter, u64::MAX, usize::MAX)?.into_iter().rev().collect())
}

pub(super) fn of_call(view: View<'_>, call: &CallId) -> Result<Vec<Entry>> {
    let filter = LogFilter { call: Some(call.to_string()), ..LogFilter::default() };
    let filled = |entry: Entry| Ok(Entry { payloads: view.payloads(entry.index)?, ..entry });
    find_all(view, &filter)?.into_iter().map(filled).collect()
}

/// If the record that loaded the policy has been archived, the archive's own record has its text.
pub(super) fn policy_at(view: View<'_>, index: u64) -> Result<Option<(String, String)>> {
    let latest = |event, below| find(view, &LogFilter::of_event(&event), below, 1);
    let loaded = latest(Event::PolicyLoaded, index.saturating_add(1))?.pop();
    let Some(entry) = loaded.or(latest(Event::AuditArchived, u64::MAX)?.pop()) else {
        return Ok(None);
    };
    Ok(entry.record.policy.zip(view.payload(entry.index, "policy")?.and_then(|it| it.read())))
}

impl View<'_> {
    pub(crate) fn entry(self, index: u64) -> Result<Entry> {
        entry(index, &self.line(index)?)
    }

    pub(super) fn line(self, index: u64) -> Result<String> {
        let line = self.db.one("SELECT line FROM records WHERE seq = ?1", &[&index])?;
        line.ok_or(Error::Damaged("a record"))
    }

    /// Hands `visit` the index and the line of each record in `span`, in order.
    pub(super) fn lines(
        self,
        span: Range<u64>,
        mut visit: impl FnMut(u64, &str) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT seq, line FROM records WHERE seq >= ?1 AND seq < ?2 ORDER BY seq";
        self.db.scan(sql, &[&span], |(index, line): (u64, String)| visit(index, &line))
    }
}

pub(super) fn entry(index: u64, line: &str) -> Result<Entry> {
    let record = Record::parse(line.as_bytes()).map_err(|_| Error::Damaged("a record"))?;
    Ok(Entry { index, record, payloads: Vec::new() })
}

impl LogFilter {
    pub(crate) fn of_event(event: &Event) -> Self {
        Self { event: Some(event.to_string()), ..Self::default() }
    }

    /// Whether it asks nothing of a record but its time.
    pub fn is_period(&self) -> bool {
        terms::wanted(self, None).next().is_none() && self.principals.is_none()
    }

    /// The period that it searches.
    pub fn period(&self) -> Period {
        Period { from: self.from, to: self.to }
    }

    pub(super) fn matches(&self, record: &Record) -> bool {
        let is_met = |wanted| terms::facts(record).any(|fact| fact == wanted);
        let is_named =
            |id: &String| record.principal.iter().chain(&record.actor).any(|it| it == id);
        self.period().contains(record.time)
            && terms::wanted(self, None).all(is_met)
            && self.principals.as_ref().is_none_or(|ids| ids.iter().any(is_named))
    }
}
