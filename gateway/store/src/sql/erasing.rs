//! Leaving no trace of a value in SQLite's files.
//!
//! `secure_delete` clears a deleted row and a freed page. It misses the old pages in the journal,
//! and the bytes that stay behind in a page when a row is moved to balance the tree. `VACUUM` would
//! clear both, but stops every call while it copies the whole store.
//!
//! So a payload is never moved: its table only grows at the end, it is erased by overwriting it
//! where it lies, and rows are deleted only far from any that is live. The other tables that hold
//! something erasable are written anew.

use std::time::Duration;

use lockgate_audit::Record;

use super::sqlite::BUSY_TIMEOUT;
use super::{Connection, Erasing, Rewriting, Rows, rewriting};
use crate::{Result, slices};

/// Deleting a row may move those of the two pages after it. Rows of this many bytes fill more.
const MARGIN: u64 = 16 << 10;
/// At least this much of a longer row lies in the tree's own pages.
const IN_PAGE: u64 = 480;
/// The rows that one transaction looks at. The smallest fill the margin three times over.
const BATCH: u64 = 1024;
/// How long the writer may be kept waiting for readers to leave the journal.
const PAUSE: Duration = Duration::from_millis(50);

impl Erasing for rusqlite::Connection {
    fn shred_payloads(&self, ids: &[u64]) -> Result<()> {
        let sql = "UPDATE payloads SET live = 0, sealed = zeroblob(length(sealed))
            WHERE id IN (?ROWS)";
        Rows::of(ids).execute(self, sql)
    }

    fn reclaim_payloads(&self) -> Result<bool> {
        let db: &dyn Connection = self;
        // Lasting payloads are never erased, so they may be moved.
        let sql = "SELECT length(sealed), id, live FROM payloads
            WHERE live = 0 OR name NOT IN (?1, ?2) ORDER BY id LIMIT ?3";
        let [policy, definition] = Record::LASTING;
        let mut rows: Vec<(u64, (u64, bool))> = db.all(sql, &[&policy, &definition, &BATCH])?;
        let dead = rows.iter().take_while(|(_, (_, live))| !live).count();
        let may_meet_live = dead < rows.len() || dead as u64 == BATCH;
        rows.truncate(dead);
        let mut margin = 0;
        while may_meet_live
            && margin < MARGIN
            && let Some((bytes, _)) = rows.pop()
        {
            margin += bytes.min(IN_PAGE);
        }
        let Some((last, _)) = slices::first_slice(&mut rows).pop() else { return Ok(false) };
        db.execute("DELETE FROM payloads WHERE id <= ?1 AND live = 0", &[&last]).map(|_| true)
    }

    fn rewrite(&self, table: &str, at: Rewriting) -> Result<Rewriting> {
        rewriting::advance(self, table, at)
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
