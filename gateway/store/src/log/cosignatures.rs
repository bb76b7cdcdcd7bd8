//! What witnesses have cosigned.

use jiff::Timestamp;
use lockgate_audit::Tree;
use lockgate_audit::witness::Cosignature;

use super::frontier;
use crate::tx::View;
use crate::{AuditReader, Error, LogFeed, Result};

impl LogFeed {
    /// Keeps a `note` of `size` records, which the holder of the key `witness` has cosigned. The
    /// cursor `reader` keeps archiving from what the next proof to that witness needs.
    pub async fn keep_cosignature(
        &self,
        reader: String,
        witness: String,
        size: u64,
        note: String,
    ) -> Result<()> {
        self.write(move |tx| {
            let sql = "INSERT INTO cosignatures (witness, size, time, note) VALUES (?1, ?2, ?3, ?4)
                       ON CONFLICT DO NOTHING";
            tx.execute(sql, &[&witness, &size, &tx.now, &note])?;
            let sql = "UPDATE cursors SET next = ?2 WHERE reader = ?1 AND next < ?2";
            tx.execute(sql, &[&reader, &size]).map(drop)
        })
        .await
    }

    /// How many records `witness` has cosigned, and when.
    pub async fn last_cosigned(&self, witness: &str) -> Result<Option<(u64, Timestamp)>> {
        let sql =
            "SELECT size, time FROM cosignatures WHERE witness = ?1 ORDER BY size DESC LIMIT 1";
        self.one(sql, &[&witness]).await
    }
}

impl AuditReader {
    /// Each witness's cosignature of the log's first `size` records.
    pub async fn cosignatures(&self, size: u64) -> Result<Vec<Cosignature>> {
        self.read_latest(move |view| covering(view, size)).await
    }
}

/// Each witness's cosignature of the log's first `size` records, with its proof.
pub(super) fn covering(view: View<'_>, size: u64) -> Result<Vec<Cosignature>> {
    let prove = |(later, checkpoint)| {
        let proof = Tree::new(&view, later).consistency(size).map_err(Error::export)?;
        Ok(Cosignature { checkpoint, proof })
    };
    earliest(view, size)?.into_iter().map(prove).collect()
}

/// Each witness's first note that covers `size` records, with its own size. The first shows best
/// for how long they have stood.
fn earliest(view: View<'_>, size: u64) -> Result<Vec<(u64, String)>> {
    let end = frontier(view)?.size();
    let mut notes = Vec::new();
    let mut witness = String::new();
    // From one witness to the next, so as not to read the rows between.
    let next = "SELECT witness FROM cosignatures WHERE witness > ?1 ORDER BY witness LIMIT 1";
    while let Some(found) = view.db.one(next, &[&witness])? {
        witness = found;
        let sql = "SELECT size, note FROM cosignatures
                   WHERE witness = ?1 AND size >= ?2 AND size <= ?3 ORDER BY size LIMIT 1";
        notes.extend(view.db.one(sql, &[&witness, &size, &end])?);
    }
    Ok(notes)
}

/// The largest size that all witnesses who have cosigned the first `size` records cover.
pub(super) fn common_size(view: View<'_>, size: u64) -> Result<Option<u64>> {
    Ok(earliest(view, size)?.into_iter().map(|(size, _)| size).min())
}
