//! The log, added up by the minute and by the hour. It is followed from a durable cursor, so no
//! call waits for it, and reading it costs the same however long the log is.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Measure, Record, Unfinished};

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

row! { Unfinished { held, since } }

impl Batch {
    fn read(view: View<'_>) -> Result<Self> {
        let from = view.db.one("SELECT next FROM statistics_cursor", &[])?.unwrap_or_default();
        let sql = "SELECT seq, line FROM records WHERE seq >= ?1 ORDER BY seq LIMIT ?2";
        let mut batch = Self { from, next: from, ..Self::default() };
        view.db.scan(sql, &[&from, &BATCH], |(index, line): (u64, String)| {
            batch.next = index + 1;
            batch.records += 1;
            // Reporting a damaged record is for verification.
            Record::parse_for_counting(&line).map_or(Ok(()), |record| batch.add(view, &record))
        })?;
        Ok(batch)
    }

    fn add(&mut self, view: View<'_>, record: &Record) -> Result<()> {
        let Some(call) = record.call.as_ref().filter(|_| record.stage().is_some()) else {
            return Ok(());
        };
        let is_first = record.arrival().is_some();
        let before = if is_first { None } else { self.take_unfinished(view, call)? };
        let minute = floor(record.time.as_millisecond(), MINUTE);
        let add = |measure, by| *self.sums.entry((minute, measure)).or_default() += by;
        if let Some(unfinished) = record.count(before, add) {
            self.unfinished.insert(call.clone(), unfinished);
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
