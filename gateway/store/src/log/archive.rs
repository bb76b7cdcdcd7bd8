//! Removing old records that have been handed over. The upper levels of the tree stay, and the cut
//! falls between two blocks, so that every later proof can still be made.

use std::ops::Range;

use jiff::Timestamp;
use lockgate_audit::{Checkpoint, Event, Record, Tree};
use serde::{Deserialize, Serialize};

use super::index::{self, BLOCK};
use super::payload::SLOTS;
use super::signing::Signers;
use super::{Period, period, search, stored};
use crate::forget;
use crate::tx::{Tx, View};
use crate::{AuditReader, Error, Result, Upkeep};

/// Records or calls that are removed in one transaction.
const BATCH: u64 = 4 * BLOCK;

/// The records that may be archived.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Archivable {
    /// Their indexes.
    pub span: Range<u64>,
    /// What keeps records in the store that are old enough, if anything does.
    pub obstacle: Option<String>,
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
    /// Which of the records before this time may be archived now.
    pub async fn archivable(&self, before: Timestamp) -> Result<Archivable> {
        self.read_latest(move |view| {
            let later = period::span(view, Period { from: Some(before), to: None })?;
            archivable(view, later.start)
        })
        .await
    }
}

impl Upkeep {
    /// Removes the records of a bundle that starts at record `start` and has this checkpoint, with
    /// all that only they needed. Returns their indexes.
    pub async fn archive(
        &self,
        start: u64,
        checkpoint: String,
        actor: String,
    ) -> Result<Result<Range<u64>, ArchiveRefusal>> {
        let _alone = self.erasing.lock().await;
        let cut = self.write(move |tx| cut(tx, start, &checkpoint, &actor)).await?;
        self.clear_archived().await.map(|()| cut)
    }

    /// Removes the rows of what has been archived, which nothing reads any more.
    pub(super) async fn clear_archived(&self) -> Result<()> {
        let sql = "SELECT max(size) FROM archives WHERE cleared = 0";
        let size = self.one::<Option<u64>>(sql, &[]).await?;
        let Some(size) = size.flatten() else { return Ok(()) };
        while self.write(move |tx| remove_records(tx, size)).await? {}
        self.write(move |tx| forget::spent_memory(tx, size)).await?;
        let mut next = Some(String::new());
        while let Some(after) = next {
            next = self.write(move |tx| forget::archived_calls(tx, size, &after, BATCH)).await?;
        }
        self.write(move |tx| {
            forget::archived_runs(tx, size)?;
            index::forget(tx.db, size)?;
            tx.execute("DELETE FROM checkpoints WHERE size < ?1", &[&size])?;
            tx.execute("UPDATE archives SET cleared = 1 WHERE size <= ?1", &[&size]).map(drop)
        })
        .await
    }
}

fn archivable(view: View<'_>, wanted: u64) -> Result<Archivable> {
    let sql = "SELECT next, reader FROM cursors ORDER BY next LIMIT 1";
    let reader = view.db.one::<(u64, String)>(sql, &[])?;
    let reader = reader.map(|(next, name)| (next, format!("`{name}` has not been sent them yet")));
    let call = forget::oldest_needed(view)?.map(|(index, call)| {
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
    actor: &str,
) -> Result<Result<Range<u64>, ArchiveRefusal>> {
    let view = **tx;
    let keys = Signers::load(view)?.keyring();
    let Ok((checkpoint, _)) = Checkpoint::open(note.as_bytes(), &keys) else {
        return Ok(Err(ArchiveRefusal::Foreign));
    };
    let (size, allowed) = (checkpoint.size, archivable(view, stored(view)?.end)?.span);
    if start != allowed.start || size <= start || size > allowed.end || size % BLOCK > 0 {
        return Ok(Err(ArchiveRefusal::Span(allowed)));
    }
    if Tree::new(&view, size).checkpoint().map_err(Error::export)? != checkpoint {
        return Ok(Err(ArchiveRefusal::Foreign));
    }

    let record = Record::of(Event::AuditArchived).by(actor).with("start", start).with("size", size);
    let record = record.with("root", checkpoint.root.to_string());
    // The records that stay may name a policy whose own record goes.
    let (policy, text) = search::policy_at(view, size - 1)?.unzip();
    tx.log(Record { policy, ..record }, text.map(|text| ("policy", text.as_str().into())))?;
    tx.execute("INSERT INTO archives VALUES (?1, 0)", &[&size]).map(|_| Ok(start..size))
}

/// Removes the first batch of records below `size`, and returns whether there were any.
fn remove_records(tx: &mut Tx<'_>, size: u64) -> Result<bool> {
    let first = tx.db.one::<Option<u64>>("SELECT min(seq) FROM records", &[])?.flatten();
    let Some(first) = first.filter(|first| *first < size) else { return Ok(false) };
    let end = size.min(first + BATCH);
    tx.execute("DELETE FROM records WHERE seq < ?1", &[&end])?;
    tx.db.shred_payloads(first * SLOTS..end * SLOTS)?;
    while tx.db.reclaim_payloads()? {}
    Ok(true)
}
