//! Leaving no trace of a value in SQLite's files.
//!
//! `secure_delete` clears a deleted row and a freed page. It misses the old pages in the journal,
//! and the bytes that stay behind in a page when a row is moved to balance the tree. `VACUUM` would
//! clear both, but stops every call while it copies the whole store.
//!
//! So a payload is never moved: its table only grows at the end, it is erased by overwriting it
//! where it lies, and rows are deleted only far from any that is live. The other tables that hold
//! something erasable are small, and are written anew.

use std::ops::Range;
use std::time::Duration;

use lockgate_audit::Record;

use super::sqlite::BUSY_TIMEOUT;
use super::{Connection, Erasing};
use crate::Result;

/// Deleting a row may move those of the two pages after it. This many rows fill more than that.
const MARGIN: usize = 512;
/// Rows deleted in one transaction.
const BATCH: usize = 4096;
/// How long the writer may be kept waiting for readers to leave the journal.
const PAUSE: Duration = Duration::from_millis(50);

impl Erasing for rusqlite::Connection {
    fn shred_payloads(&self, ids: Range<u64>) -> Result<u64> {
        let sql = "UPDATE payloads SET live = 0, sealed = zeroblob(length(sealed))
                   WHERE id >= ?1 AND id < ?2 AND live = 1";
        Ok(<dyn Connection>::execute(self, sql, &[&ids])? as u64)
    }

    fn reclaim_payloads(&self) -> Result<bool> {
        let db: &dyn Connection = self;
        // Lasting payloads are never erased, so they may be moved.
        let sql = "SELECT id, live FROM payloads WHERE live = 0 OR name NOT IN (?1, ?2)
                   ORDER BY id LIMIT ?3";
        let ([policy, definition], limit) = (Record::LASTING, (BATCH + MARGIN) as u64);
        let rows: Vec<(u64, bool)> = db.all(sql, &[&policy, &definition, &limit])?;
        let dead = rows.iter().take_while(|(_, live)| !live).count();
        let Some((last, _)) = dead.checked_sub(MARGIN + 1).and_then(|last| rows.get(last)) else {
            return Ok(false);
        };
        db.execute("DELETE FROM payloads WHERE id <= ?1 AND live = 0", &[last])?;
        Ok(dead == BATCH + MARGIN)
    }

    fn rewrite(&self, table: &str) -> Result<()> {
        Ok(self.execute_batch(&format!(
            "CREATE TABLE rewritten AS SELECT * FROM {table}; DELETE FROM {table};
             INSERT INTO {table} SELECT * FROM rewritten; DROP TABLE rewritten;"
        ))?)
    }

    fn purge_journal(&self) -> Result<bool> {
        self.roll_back();
        let is_busy =
            |mode| self.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.get(0));
        // The first pass copies the bulk, and keeps no writer out.
        is_busy("PASSIVE")?;
        self.busy_timeout(PAUSE)?;
        let busy: rusqlite::Result<bool> = is_busy("TRUNCATE");
        self.busy_timeout(BUSY_TIMEOUT)?;
        Ok(!busy?)
    }
}
