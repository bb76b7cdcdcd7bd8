//! Removing old records that have been handed over. The roots of their subtrees stay, and the cut
//! falls between two blocks, so that every later proof can still be made.

use std::ops::Range;

use jiff::Timestamp;
use lockgate_audit::{Checkpoint, Event, Record, STORED_LEVEL, Tree};
use lockgate_policy::Policy;
use serde::{Deserialize, Serialize};

use super::index::{self, BLOCK};
use super::payload::SLOTS;
use super::signing::Signers;
use super::{Period, access, period, search, stored};
use crate::forget::archived;
use crate::slices::Search;
use crate::tx::{Tx, View};
use crate::{AuditReader, Error, Result, Upkeep, clock, room};

/// The records that may be archived.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Archivable {
    /// Their indexes.
    pub span: Range<u64>,
    /// What keeps records in the store that are old enough, if anything does.
    pub obstacle: Option<String>,
}

/// Records that have left the store, as one bundle. What 0.1.0 archived has only its indexes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Archived {
    /// Their indexes.
    pub span: Range<u64>,
    /// No record of theirs, nor an earlier one, is later than this.
    pub until: Option<Timestamp>,
    /// When they left.
    pub time: Option<Timestamp>,
    /// Who took them.
    pub actor: Option<String>,
    /// Where they said that the bundle is.
    pub place: Option<String>,
}

/// Why nothing was archived.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ArchiveRefusal {
    /// The bundle is not of this log's records.
    #[error("the checkpoint is not one that this log has signed")]
    Foreign,
    /// The bundle does not begin with the first stored record, or ends where no cut can be made.
    #[error("an archive must start at record {}, and end at a multiple of {BLOCK} up to {}", .0.start, .0.end)]
    Span(Range<u64>),
}

impl AuditReader {
    /// The archives that may hold records of `period`, the oldest first.
    pub async fn archives(&self, period: Period) -> Result<Vec<Archived>> {
        self.read_latest(move |view| archives(view, period)).await
    }

    /// Which of the records before this time may be archived now.
    pub async fn archivable(&self, before: Timestamp) -> Result<Archivable> {
        self.read_latest(move |view| {
            // A record from a clock that was ahead must not hold back all that follow it.
            let to = Timestamp::now().checked_add(clock::SLACK).ok();
            let later = period::span(view, Period { from: Some(before), to })?;
            archivable(view, later.start)
        })
        .await
    }
}

impl Upkeep {
    /// Removes the records of a bundle that starts at record `start`, has this checkpoint and is
    /// kept at `place`, with all that only they needed under `policy`. Returns their indexes.
    pub async fn archive(
        &self,
        start: u64,
        checkpoint: String,
        place: Option<String>,
        actor: String,
        policy: &Policy,
    ) -> Result<Result<Range<u64>, ArchiveRefusal>> {
        let _alone = self.erasing.lock().await;
        self.take_stock().await?;
        let cut = self.write(move |tx| cut(tx, start, &checkpoint, place, &actor)).await?;
        self.clear_archived(policy).await.map(|()| cut)
    }

    /// Removes the rows of what has been archived, which nothing reads any more.
    pub(super) async fn clear_archived(&self, policy: &Policy) -> Result<()> {
        let sql = "SELECT max(size) FROM archives WHERE cleared = 0";
        let size = self.one::<Option<u64>>(sql, &[]).await?;
        let Some(size) = size.flatten() else { return Ok(()) };
        self.remove_records(size).await?;
        self.compact(size, policy).await?;
        self.write(move |tx| {
            index::forget(tx.db, size)?;
            forget_tree(tx, size)?;
            tx.execute("DELETE FROM checkpoints WHERE size < ?1", &[&size])?;
            tx.execute("DELETE FROM cosignatures WHERE size < ?1", &[&size])?;
            tx.execute("UPDATE archives SET cleared = 1 WHERE size <= ?1", &[&size]).map(drop)
        })
        .await?;
        self.take_stock().await
    }

    async fn remove_records(&self, size: u64) -> Result<()> {
        let payloads = Search {
            from: "payloads WHERE id < ?1 AND live = 1",
            params: &[&(size * SLOTS)],
            key: "id",
            after: -1_i64,
            bytes: "length(sealed)",
        };
        self.in_slices(payloads, |tx, ids| {
            tx.db.shred_payloads(&ids.iter().map(|id| id.cast_unsigned()).collect::<Vec<_>>())
        })
        .await?;
        while self.write(|tx| tx.db.reclaim_payloads()).await? {}
        let from = "records WHERE seq < ?1";
        let records = Search { from, params: &[&size], key: "seq", after: -1_i64, bytes: "0" };
        self.in_slices(records, |tx, indexes| {
            tx.execute_for(indexes, "DELETE FROM records WHERE seq IN (?ROWS)")
        })
        .await
    }
}

pub(super) fn archives(view: View<'_>, period: Period) -> Result<Vec<Archived>> {
    let sql = "SELECT time FROM records WHERE seq = ?1";
    let oldest_stored: Option<Timestamp> = view.db.one(sql, &[&stored(view)?.start])?;
    let sql = "SELECT size, until, time, actor, place FROM archives ORDER BY size";
    let mut found = Vec::new();
    let mut start = 0;
    // When the archive before this one ends, and so this one begins.
    let mut since: Option<Timestamp> = None;
    for ((size, until), (time, (actor, place))) in view.db.all(sql, &[])? {
        let archive = Archived { span: start..size, until, time, actor, place };
        let ends_before =
            until.or(oldest_stored).zip(period.from).is_some_and(|(it, from)| it < from);
        let begins_after = since.zip(period.to).is_some_and(|(since, to)| since >= to);
        if !ends_before && !begins_after {
            found.push(archive);
        }
        start = size;
        since = until;
    }
    Ok(found)
}

fn archivable(view: View<'_>, wanted: u64) -> Result<Archivable> {
    let sql = "SELECT next, reader FROM cursors ORDER BY next LIMIT 1";
    let reader = view.db.one::<(u64, String)>(sql, &[])?;
    let reader = reader.map(|(next, name)| (next, format!("`{name}` has not been sent them yet")));
    let call = archived::oldest_needed(view)?.map(|(index, call)| {
        (index, format!("call {call} is unfinished, or must still answer a poll or a repeat"))
    });
    let limit = reader.into_iter().chain(call).min();
    let limit = limit.filter(|(index, _): &(u64, String)| index / BLOCK < wanted / BLOCK);
    let (end, obstacle) = limit.map_or((wanted, None), |(index, why)| (index, Some(why)));
    let start = stored(view)?.start;
    Ok(Archivable { span: start..(end / BLOCK * BLOCK).max(start), obstacle })
}

fn cut(
    tx: &mut Tx<'_>,
    start: u64,
    note: &str,
    place: Option<String>,
    actor: &str,
) -> Result<Result<Range<u64>, ArchiveRefusal>> {
    let view = **tx;
    let keys = Signers::load(view)?.keyring();
    let Ok((checkpoint, _)) = Checkpoint::open(note.as_bytes(), &keys) else {
        return Ok(Err(ArchiveRefusal::Foreign));
    };
    let size = checkpoint.size;
    let allowed = archivable(view, stored(view)?.end)?.span;
    if start != allowed.start || size <= start || size > allowed.end || size % BLOCK > 0 {
        return Ok(Err(ArchiveRefusal::Span(allowed)));
    }
    if Tree::new(&view, size).checkpoint().map_err(Error::export)? != checkpoint {
        return Ok(Err(ArchiveRefusal::Foreign));
    }

    access::carry(tx, size)?;
    let record = Record::of(Event::AuditArchived).by(actor).with("start", start).with("size", size);
    let record = record.with("root", checkpoint.root.to_string());
    // The records that stay may name a policy whose own record goes.
    let (policy, text) = search::policy_at(view, size - 1)?.unzip();
    tx.log(Record { policy, ..record }, text.map(|text| ("policy", text.as_str().into())))?;
    room::forget_until(tx, view.entry(size - 1)?.record.time)?;
    let sql = "SELECT latest_so_far FROM blocks WHERE block = ?1";
    let until: Option<Timestamp> = view.db.one(sql, &[&(size / BLOCK - 1)])?;
    let sql = "INSERT INTO archives (size, cleared, until, time, actor, place)
        VALUES (?1, 0, ?2, ?3, ?4, ?5)";
    tx.execute(sql, &[&size, &until, &tx.now, &actor, &place]).map(|_| Ok(start..size))
}

/// No later proof needs a node whose parent is over archived records alone.
fn forget_tree(tx: &mut Tx<'_>, size: u64) -> Result<()> {
    for level in u64::from(STORED_LEVEL)..u64::from(size.ilog2()) {
        let sql = "DELETE FROM tree_nodes WHERE level = ?1 AND position < ?2";
        tx.execute(sql, &[&level, &(size >> (level + 1) << 1)])?;
    }
    Ok(())
}
