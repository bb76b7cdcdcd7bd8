//! Erasing payloads so that no file of the store holds them.
//!
//! The erasure's record comes first, with all that affects calls. The rest is done in small
//! transactions, so that calls go on meanwhile, and is taken up again after a crash.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Erasure, Event, Record};
use lockgate_policy::Policy;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::payload::SLOTS;
use super::{LogFilter, search};
use crate::forget::{erased, notes};
use crate::slices::{self, ROWS};
use crate::sql::{AsJson, Rewriting};
use crate::tx::{Tx, View};
use crate::{Result, Upkeep, clock, grants, room, went_back};

/// How long an erasure waits for readers that began before it.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(100);
/// The tables, `payloads` aside, that an erasure takes something from.
const REWRITTEN: &str = "accounts working_copies repeats idempotency handles provenance votes \
    grants deputies runs keys sessions principals people token_families";

/// What an erasure has done.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erased {
    /// The index of its first record.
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
        self.erase_all(vec![scope], actor, reason).await
    }

    /// The same for several scopes at once, each with a record of its own.
    pub async fn erase_all(
        &self,
        scopes: Vec<Erasure>,
        actor: Option<String>,
        reason: Option<String>,
    ) -> Result<Erased> {
        let _alone = self.erasing.lock().await;
        self.take_stock().await?;
        let begin_all = move |tx: &mut Tx<'_>| {
            let each = |scope| begin(tx, scope, actor.clone(), reason.clone());
            scopes.into_iter().map(each).collect::<Result<Vec<_>>>()
        };
        let parts = self.write(begin_all).await?;
        let begun = Erased {
            index: parts.first().map_or(0, |first| first.index),
            withdrawn: parts.iter().map(|part| part.withdrawn).sum(),
            running: parts.iter().map(|part| part.running).sum(),
            ..Erased::default()
        };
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
        // The writer has followed any jump of the clock up to the time that it gives.
        let now = self.write(|tx| Ok(tx.now)).await?;
        let before = self.read(move |view| clock::aged_before(view, now, retention)).await?;
        let before = Record::new(before, Event::AuditErased).time;
        if !self.read(move |view| has_aged(view, before)).await? {
            return Ok(None);
        }
        self.erase(Erasure::Before(before), None, None).await.map(Some)
    }

    /// Erases the calls that were running at an erasure and have ended, and finishes an erasure or
    /// an archiving that was cut short.
    pub async fn tidy(&self, policy: &Policy) -> Result<()> {
        let _alone = self.erasing.lock().await;
        self.write(|tx| {
            erased::ended_since(tx)?
                .into_iter()
                .try_for_each(|(call, actor)| begin(tx, Erasure::Call(call), actor, None).map(drop))
        })
        .await?;
        self.shred_pending().await?;
        self.purge_journal().await?;
        self.clear_archived(policy).await
    }

    /// Returns how many payloads it has erased.
    async fn shred_pending(&self) -> Result<u64> {
        let sql = "SELECT record, scope FROM erasures WHERE scope IS NOT NULL ORDER BY record";
        let pending: Vec<(u64, AsJson<Erasure>)> = self.all(sql, &[]).await?;
        let Some(&(last, _)) = pending.last() else { return Ok(0) };
        let mut count = 0;
        for (index, AsJson(scope)) in pending {
            self.remove_traces(&scope, index).await?;
            count += self.shred_scope(scope, index).await?;
        }
        while self.write(|tx| tx.db.reclaim_payloads()).await? {}
        for table in REWRITTEN.split(' ') {
            let mut at = Rewriting::Begin;
            while !matches!(at, Rewriting::Done) {
                at = self.write(move |tx| tx.db.rewrite(table, at)).await?;
            }
        }
        let sql = "UPDATE erasures SET scope = NULL WHERE record <= ?1";
        self.execute(sql, &[&last]).await?;
        self.take_stock().await.map(|()| count)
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
            let entries = self.read(move |view| search::find(view, &filter, below, ROWS)).await?;
            let Some(earliest) = entries.last() else { return Ok(count) };
            below = earliest.index;
            count += self.shred(entries).await?;
        }
    }

    /// Returns how many payloads these records had.
    async fn shred(&self, entries: Vec<search::Entry>) -> Result<u64> {
        let records: Vec<u64> =
            entries.iter().filter(|it| is_erasable(it)).map(|it| it.index).collect();
        let ids: Vec<_> = records.iter().map(|index| index * SLOTS..(index + 1) * SLOTS).collect();
        let sql = "SELECT column1, length(sealed), id FROM wanted CROSS JOIN payloads
            WHERE id >= column2 AND id < column3 AND live = 1";
        let mut payloads = self.read(move |view| view.db.all_of(&ids, sql)).await?.concat();
        let count = payloads.len() as u64;
        while !payloads.is_empty() {
            let ids: Vec<u64> = slices::first_slice(&mut payloads);
            self.write(move |tx| tx.db.shred_payloads(&ids)).await?;
        }
        let sql = "DELETE FROM working_copies WHERE record IN (?ROWS)";
        self.write(move |tx| {
            notes::forget(tx, &records)?;
            tx.execute_for(&records, sql)
        })
        .await
        .map(|()| count)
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
    let (withdrawn, running) = erased::unfinished(tx, &scope, actor.as_deref())?;
    grants::revoke_narrowed(tx, &scope, actor.as_deref().unwrap_or(went_back::ACTOR))?;
    erased::people(tx, &scope)?;
    room::forget(tx, &scope)?;
    let index = tx.next_index();
    tx.execute("INSERT INTO erasures VALUES (?1, ?2)", &[&index, &AsJson(&scope)])?;
    let record = Record { actor, erasure: Some(scope), ..Record::of(Event::AuditErased) };
    tx.log(record, reason.map(|it| ("note", it.as_str().into())))?;
    Ok(Erased { index, withdrawn, running, ..Erased::default() })
}

fn is_erasable(entry: &search::Entry) -> bool {
    let mut names = entry.record.payloads.keys();
    names.len() > 0 && !names.any(|name| Record::LASTING.contains(&name.as_str()))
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
    let erasures = search::find(view, &LogFilter::of_event(&Event::AuditErased), u64::MAX, ROWS)?;
    let from = erasures.into_iter().find_map(|entry| match entry.record.erasure {
        Some(Erasure::Before(time)) => Some(time),
        _ => None,
    });
    let aged = LogFilter { from, to: Some(before), ..LogFilter::default() };
    let aged = search::find(view, &aged, u64::MAX, ROWS)?;
    Ok(aged.iter().any(|entry| entry.record.principal.is_some()))
}
