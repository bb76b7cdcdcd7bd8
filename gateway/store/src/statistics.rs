//! The log, added up by the minute and by the hour. It is followed from a durable cursor, so no
//! call waits for it, and reading it costs the same however long the log is.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Event, Outcome};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::sql::{AsJson, row};
use crate::tx::{Tx, View};
use crate::{Reader, Result, Upkeep};

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
/// Each span that is added up, and how long its sums are kept.
const SPANS: [(i64, Duration); 2] =
    [(MINUTE, Duration::from_hours(48)), (HOUR, Duration::from_hours(24 * 92))];
/// Records added up in one transaction.
const BATCH: u64 = 8192;

/// Something that is counted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Calls that started at once.
    Allowed,
    /// Calls that were held when they came.
    Held,
    /// Calls that were denied when they came.
    Denied,
    /// Started calls that failed, or whose fate is unknown.
    Failed,
    /// The change in the number of calls that wait for people.
    Waiting,
    /// Calls that took this many milliseconds from start to end, rounded down by under a quarter.
    Took(u64),
    /// Calls whose records name this rule.
    Rule(String),
}

/// What happened in consecutive steps of time.
#[derive(Debug, Clone)]
pub struct Statistics {
    /// When each step begins, and its sums. The last is the one that is under way.
    pub steps: Vec<(Timestamp, BTreeMap<Measure, i64>)>,
    /// How many calls wait for people at the end.
    pub waiting: i64,
}

impl Upkeep {
    /// Adds up the next batch of records, and returns whether more may be left. Of several
    /// processes that add up the same batch, only the first is heard.
    pub async fn add_up(&self) -> Result<bool> {
        let batch = self.read_latest(Batch::read).await?;
        let is_full = batch.records == BATCH;
        if batch.records > 0 {
            self.write(move |tx| batch.save(tx)).await?;
        }
        Ok(is_full)
    }
}

impl Reader {
    /// The latest `count` steps of `minutes` each, as far as the log has been added up.
    pub async fn statistics(&self, minutes: u16, count: u16) -> Result<Statistics> {
        let step = i64::from(minutes.max(1)) * MINUTE;
        let span = if step % HOUR == 0 { HOUR } else { MINUTE };
        let first = floor(Timestamp::now().as_millisecond(), step) - (i64::from(count) - 1) * step;
        self.read(move |view| {
            let starts = (0..i64::from(count)).map(|index| first + index * step);
            let mut steps: BTreeMap<_, _> = starts.map(|start| (start, BTreeMap::new())).collect();
            let sql =
                "SELECT start, measure, total FROM statistics WHERE span = ?1 AND start >= ?2";
            for (start, (AsJson(measure), total)) in
                view.db.all::<(_, (_, i64))>(sql, &[&span, &first])?
            {
                if let Some(sums) = steps.get_mut(&floor(start, step)) {
                    *sums.entry(measure).or_default() += total;
                }
            }
            let dated = |(start, sums)| Some((Timestamp::from_millisecond(start).ok()?, sums));
            let sql = "SELECT count(*) FROM statistics_calls WHERE held = 1";
            let waiting = view.db.one(sql, &[])?.unwrap_or_default();
            Ok(Statistics { steps: steps.into_iter().filter_map(dated).collect(), waiting })
        })
        .await
    }
}

/// What some consecutive records add.
#[derive(Clone, Default)]
struct Batch {
    from: u64,
    next: u64,
    records: u64,
    sums: HashMap<(i64, Measure), i64>,
    /// The calls that the batch has met and that are unfinished at its end.
    unfinished: HashMap<String, Unfinished>,
    /// The calls that an earlier batch left unfinished, and that this one has met.
    resumed: Vec<String>,
}

#[derive(Clone, Copy)]
struct Unfinished {
    held: bool,
    since: Timestamp,
}

row! { Unfinished { held, since } }

/// The few members of a record that are counted.
#[derive(Deserialize)]
struct Counted<'a> {
    time: Timestamp,
    event: Event,
    #[serde(borrow)]
    call: Cow<'a, str>,
    outcome: Option<Outcome>,
    #[serde(default)]
    rules: Vec<String>,
    #[serde(default)]
    detail: Detail,
    /// Named by every step that follows a hold.
    arguments: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Detail {
    #[serde(default)]
    also_matched: Vec<String>,
}

impl Batch {
    fn read(view: View<'_>) -> Result<Self> {
        let from = view.db.one("SELECT next FROM statistics_cursor", &[])?.unwrap_or_default();
        let sql = "SELECT seq, line FROM records WHERE seq >= ?1 ORDER BY seq LIMIT ?2";
        let mut batch = Self { from, next: from, ..Self::default() };
        view.db.scan(sql, &[&from, &BATCH], |(index, line): (u64, String)| {
            batch.next = index + 1;
            batch.records += 1;
            // Reporting a damaged record is for verification; the charts go on without it.
            serde_json::from_str(&line).map_or(Ok(()), |record| batch.add(view, record))
        })?;
        Ok(batch)
    }

    fn add(&mut self, view: View<'_>, record: Counted<'_>) -> Result<()> {
        use Event::*;
        let Counted { time, event, call, outcome, rules, detail, arguments } = record;
        let goes_on = match event {
            CallHeld | CallApproved | CallStarted => true,
            CallDenied | CallRejected | CallExpired | CallWithdrawn | CallEnded => false,
            _ => return Ok(()),
        };
        let is_first = event != CallEnded && arguments.is_none();
        let before = if is_first { None } else { self.take_unfinished(view, &call)? };
        let held = event == CallHeld;
        let minute = floor(time.as_millisecond(), MINUTE);
        let mut count = |measure, by| *self.sums.entry((minute, measure)).or_default() += by;

        match (&event, before) {
            (CallStarted, None) => count(Measure::Allowed, 1),
            (CallHeld, None) => count(Measure::Held, 1),
            (CallDenied, None) => count(Measure::Denied, 1),
            (CallEnded, Some(it))
                if matches!(outcome, Some(Outcome::Completed | Outcome::Failed)) =>
            {
                let took = (time.as_millisecond() - it.since.as_millisecond()).max(0);
                count(Measure::Took(rounded(took.unsigned_abs())), 1);
            }
            _ => {}
        }
        if matches!(outcome, Some(Outcome::Failed | Outcome::Unknown)) {
            count(Measure::Failed, 1);
        }
        // An approved call's start names again the rules that held it.
        if before.is_none() || matches!(event, CallDenied | CallEnded) {
            rules.into_iter().for_each(|rule| count(Measure::Rule(rule), 1));
        }
        if before.is_none() {
            detail.also_matched.into_iter().for_each(|rule| count(Measure::Rule(rule), 1));
        }
        if held != before.is_some_and(|it| it.held) {
            count(Measure::Waiting, if held { 1 } else { -1 });
        }
        if goes_on {
            self.unfinished.insert(call.into_owned(), Unfinished { held, since: time });
        }
        Ok(())
    }

    fn take_unfinished(&mut self, view: View<'_>, call: &str) -> Result<Option<Unfinished>> {
        if let Some(met) = self.unfinished.remove(call) {
            return Ok(Some(met));
        }
        let sql = "SELECT held, since FROM statistics_calls WHERE call = ?1";
        let left = view.db.one(sql, &[&call])?;
        self.resumed.extend(left.map(|_| call.to_owned()));
        Ok(left)
    }

    fn save(self, tx: &mut Tx<'_>) -> Result<()> {
        let sql = "UPDATE statistics_cursor SET next = ?2 WHERE next = ?1";
        if tx.execute(sql, &[&self.from, &self.next])? == 0 {
            return Ok(());
        }
        for (span, kept) in SPANS {
            for ((minute, measure), total) in &self.sums {
                tx.execute(
                    "INSERT INTO statistics VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT (span, start, measure) DO UPDATE SET total = statistics.total + ?4",
                    &[&span, &floor(*minute, span), &AsJson(measure), total],
                )?;
            }
            let oldest = tx.before(kept);
            tx.execute("DELETE FROM statistics WHERE span = ?1 AND start < ?2", &[&span, &oldest])?;
        }
        for call in &self.resumed {
            tx.execute("DELETE FROM statistics_calls WHERE call = ?1", &[call])?;
        }
        self.unfinished.iter().try_for_each(|call| {
            let sql = "INSERT INTO statistics_calls VALUES (?1, ?2, ?3)";
            tx.execute(sql, &[&call]).map(drop)
        })
    }
}

fn floor(time: i64, step: i64) -> i64 {
    time - time.rem_euclid(step)
}

/// Keeps the three highest bits, so that any latency falls in one of few classes.
fn rounded(milliseconds: u64) -> u64 {
    let dropped = milliseconds.checked_ilog2().unwrap_or(0).saturating_sub(2);
    milliseconds >> dropped << dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_latency_is_rounded_down_by_under_a_quarter() {
        assert_eq!([0, 7, 9, 1000, u64::MAX].map(rounded), [0, 7, 8, 896, 7 << 61]);
        assert!((1..100_000).all(|took| rounded(took) <= took && rounded(took) * 4 > took * 3));
    }
}
