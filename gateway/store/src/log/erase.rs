//! Erasing payloads so that no file of the store holds them.
//!
//! The erasure's record comes first, with all that affects calls. The rest is done in small
//! transactions, so that calls go on meanwhile, and is taken up again after a crash.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Erasure, Event, Record};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::payload::SLOTS;
use super::{LogFilter, search};
use crate::forget;
use crate::sql::AsJson;
use crate::tx::{Tx, View};
use crate::{Result, Upkeep};

/// Records whose payloads are erased in one transaction.
const BATCH: usize = 512;
/// How long an erasure waits for readers that began before it.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(100);
/// The tables, `payloads` aside, that an erasure takes something from.
const REWRITTEN: &str =
    "accounts working_copies repeats idempotency handles votes keys sessions principals";

/// What an erasure has done.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erased {
    /// The index of its record.
    pub index: u64,
    /// The number of payloads that it erased.
    pub payloads: u64,
    /// The number of waiting calls that it withdrew.
    pub withdrawn: u64,
    /// The number of calls that were running. What is left of each is erased when it ends.
    pub running: u64,
    /// False while a long read, such as an export, keeps old pages in the journal. They go with it.
    pub complete: bool,
}

impl Upkeep {
    /// Erases the payloads in `scope`, and all else that could confirm a guess at them.
    pub async fn erase(
        &self,
        scope: Erasure,
        actor: Option<String>,
        reason: Option<String>,
    ) -> Result<Erased> {
        let _alone = self.erasing.lock().await;
        let begun = self.write(move |tx| begin(tx, scope, actor, reason)).await?;
        let payloads = self.shred_pending().await?;
        let give_up = Instant::now() + PATIENCE;
        let mut complete = self.purge_journal().await?;
        while !complete && Instant::now() < give_up {
            sleep(RETRY).await;
            complete = self.purge_journal().await?;
        }
        Ok(Erased { payloads, complete, ..begun })
    }

    /// Erases what is older than `retention`. If nothing is, nothing is recorded.
    pub async fn erase_aged(&self, retention: Duration) -> Result<Option<Erased>> {
        let before = Timestamp::now().checked_sub(retention).unwrap_or(Timestamp::UNIX_EPOCH);
        let before = Record::new(before, Event::AuditErased).time;
        if !self.read(move |view| has_aged(view, before)).await? {
            return Ok(None);
        }
        self.erase(Erasure::Before(before), None, None).await.map(Some)
    }

    /// Drops the working copies that no call needs, erases the calls that were running at an
    /// erasure and have ended, and finishes an erasure or an archiving that was cut short.
    pub async fn tidy(&self) -> Result<()> {
        let _alone = self.erasing.lock().await;
        self.write(|tx| {
            forget::uncollected(tx)?;
            forget::ended_since_erasure(tx)?
                .into_iter()
                .try_for_each(|(call, actor)| begin(tx, Erasure::Call(call), actor, None).map(drop))
        })
        .await?;
        self.shred_pending().await?;
        self.purge_journal().await?;
        self.clear_archived().await
    }

    /// Returns how many payloads it has erased.
    async fn shred_pending(&self) -> Result<u64> {
        let sql = "SELECT record, scope FROM erasures WHERE scope IS NOT NULL ORDER BY record";
        let pending: Vec<(u64, AsJson<Erasure>)> = self.all(sql, &[]).await?;
        let Some(&(last, _)) = pending.last() else { return Ok(0) };
        let mut count = 0;
        for (index, AsJson(scope)) in pending {
            count += self.shred_scope(scope, index).await?;
        }
        while self.write(|tx| tx.db.reclaim_payloads()).await? {}
        for table in REWRITTEN.split(' ') {
            self.write(move |tx| tx.db.rewrite(table)).await?;
        }
        let sql = "UPDATE erasures SET scope = NULL WHERE record <= ?1";
        self.execute(sql, &[&last]).await.map(|()| count)
    }

    async fn shred_scope(&self, scope: Erasure, mut below: u64) -> Result<u64> {
        let mut filter = LogFilter::default();
        match scope {
            Erasure::Call(call) => filter.call = Some(call),
            Erasure::Principal(principal) => filter.principal = Some(principal),
            Erasure::Before(time) => {
                filter.to = Some(time);
                filter.after = self.read(oldest_erasable).await?.unwrap_or(below).checked_sub(1);
            }
            Erasure::Other(_) => return Ok(0),
        }
        let mut count = 0;
        loop {
            let filter = filter.clone();
            let entries = self.read(move |view| search::find(view, &filter, below, BATCH)).await?;
            let Some(earliest) = entries.last() else { return Ok(count) };
            below = earliest.index;
            let shredding = self.write(move |tx| entries.iter().map(|it| shred(tx, it)).sum());
            let shredded: u64 = shredding.await?;
            count += shredded;
        }
    }

    /// Returns whether every erasure is now complete.
    async fn purge_journal(&self) -> Result<bool> {
        let sql = "SELECT max(record) FROM erasures WHERE scope IS NULL";
        let last = self.one::<Option<u64>>(sql, &[]).await?;
        let Some(last) = last.flatten() else { return Ok(true) };
        if !self.read(|view| view.db.purge_journal()).await? {
            return Ok(false);
        }
        let sql = "DELETE FROM erasures WHERE record <= ?1";
        self.execute(sql, &[&last]).await.map(|()| true)
    }
}

fn begin(
    tx: &mut Tx<'_>,
    scope: Erasure,
    actor: Option<String>,
    reason: Option<String>,
) -> Result<Erased> {
    let (withdrawn, running) = forget::unfinished(tx, &scope, actor.as_deref())?;
    forget::traces(tx, &scope)?;
    let index = tx.next_index();
    tx.execute("INSERT INTO erasures VALUES (?1, ?2)", &[&index, &AsJson(&scope)])?;
    let record = Record { actor, erasure: Some(scope), ..Record::of(Event::AuditErased) };
    tx.log(record, reason.map(|it| ("note", it.as_str().into())))?;
    Ok(Erased { index, withdrawn, running, ..Erased::default() })
}

/// Returns how many payloads the record had.
fn shred(tx: &mut Tx<'_>, entry: &search::Entry) -> Result<u64> {
    let names = entry.record.payloads.keys();
    if names.len() == 0 || names.clone().any(|name| Record::LASTING.contains(&name.as_str())) {
        return Ok(0);
    }
    tx.execute("DELETE FROM working_copies WHERE record = ?1", &[&entry.index])?;
    tx.db.shred_payloads(entry.index * SLOTS..(entry.index + 1) * SLOTS)
}

/// The first record with a payload that age may erase.
fn oldest_erasable(view: View<'_>) -> Result<Option<u64>> {
    let sql = "SELECT id FROM payloads WHERE live = 1 AND name NOT IN (?1, ?2) ORDER BY id LIMIT 1";
    let [policy, definition] = Record::LASTING;
    Ok(view.db.one::<u64>(sql, &[&policy, &definition])?.map(|id| id / SLOTS))
}

/// Whether a payload, or a call that has none in the log, has come of age since the last erasure.
fn has_aged(view: View<'_>, before: Timestamp) -> Result<bool> {
    if let Some(index) = oldest_erasable(view)?
        && view.entry(index).is_ok_and(|oldest| oldest.record.time < before)
    {
        return Ok(true);
    }
    let erasures = search::find(view, &LogFilter::of_event(&Event::AuditErased), u64::MAX, BATCH)?;
    let from = erasures.into_iter().find_map(|entry| match entry.record.erasure {
        Some(Erasure::Before(time)) => Some(time),
        _ => None,
    });
    let aged = LogFilter { from, to: Some(before), ..LogFilter::default() };
    let aged = search::find(view, &aged, u64::MAX, BATCH)?;
    Ok(aged.iter().any(|entry| entry.record.principal.is_some()))
}
