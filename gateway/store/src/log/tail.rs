//! Following the log from a durable cursor. The log is the outbox: whatever is delivered from it was
//! written in the transaction that made it true.

use tokio::sync::watch;

use crate::writer::Urgency;
use crate::{LogFeed, Reader, Result};

impl LogFeed {
    /// What the name of a witness's cursor begins with.
    pub const WITNESS_PREFIX: &str = "witnesses.";

    /// The index of the first record that `reader` has not dealt with. A new reader begins at the
    /// log's end, or at its start if it wants the `past`.
    pub async fn cursor(&self, reader: String, past: bool) -> Result<u64> {
        self.write(move |tx| {
            let start = if past { super::stored(**tx)?.start } else { tx.next_index() };
            let sql = "INSERT INTO cursors VALUES (?1, ?2)
                       ON CONFLICT (reader) DO UPDATE SET next = cursors.next RETURNING next";
            Ok(tx.db.one(sql, &[&reader, &start])?.unwrap_or(start))
        })
        .await
    }

    /// Notes that `reader` has dealt with all records up to `last`, unless the log has lost that.
    pub async fn advance(&self, reader: String, last: (u64, String)) -> Result<()> {
        let sql = "UPDATE cursors SET next = ?2 + 1 WHERE reader = ?1 AND next <= ?2
                   AND ?3 = (SELECT line FROM records WHERE seq = ?2)";
        let advance =
            self.writer.submit(Urgency::Soon, move |tx| tx.execute(sql, &[&reader, &last]));
        advance.await.flushed().await.map(drop)
    }

    /// Forgets the cursors of all readers but these.
    pub async fn keep_cursors(&self, readers: Vec<String>) -> Result<()> {
        self.write(move |tx| {
            for known in tx.db.all("SELECT reader FROM cursors", &[])? {
                if !readers.contains(&known) {
                    tx.execute("DELETE FROM cursors WHERE reader = ?1", &[&known])?;
                }
            }
            Ok(())
        })
        .await
    }

    /// Up to `limit` records from a reader's cursor on, each with its index, as the lines that were
    /// hashed. `next` stands in for a cursor that a replica with another config has dropped.
    pub async fn unread(&self, reader: &str, next: u64, limit: u64) -> Result<Vec<(u64, String)>> {
        let sql = "SELECT seq, line FROM records WHERE seq >= coalesce(
                       (SELECT next FROM cursors WHERE reader = ?1), ?2) ORDER BY seq LIMIT ?3";
        self.all(sql, &[&reader, &next, &limit]).await
    }

    /// Changes whenever records have been flushed.
    pub fn growth(&self) -> watch::Receiver<()> {
        self.watchers.log.subscribe()
    }

    /// Whether this is the replica that does what only one should: the eldest that is alive.
    pub fn leading(&self) -> watch::Receiver<bool> {
        self.watchers.leading.subscribe()
    }
}

impl Reader {
    /// Changes whenever a call has been held, or one that was has changed.
    pub fn hold_changes(&self) -> watch::Receiver<()> {
        self.watchers.holds.subscribe()
    }
}
