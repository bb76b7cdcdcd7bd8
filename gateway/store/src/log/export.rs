//! Handing the log over.

use std::io::Write;
use std::ops::Range;

use lockgate_audit::bundle::{File, Writer};
use lockgate_audit::{
    Checkpoint, Digest, Event, Exporter, Format, Receipt, Tree, TreeSource, leaf_hash,
};

use super::signing::Signers;
use super::{LogFilter, Period, period, search, stored};
use crate::tx::View;
use crate::{AuditReader, CallId, Error, Result};

impl AuditReader {
    /// Streams the stored records of `span`, as they are at one moment, into the two large files of
    /// a bundle, and returns the small ones.
    pub async fn export<W: Write + Send + 'static>(
        &self,
        span: Range<u64>,
        records: W,
        payloads: W,
    ) -> Result<Vec<(File, Vec<u8>)>> {
        self.read_long(move |view| {
            let stored = stored(view)?;
            let start = span.start.min(stored.end).max(stored.start);
            let end = span.end.min(stored.end).max(start);
            let tree = vouched_tree(&view)?;
            let before = tree.frontier_before(start).map_err(Error::export)?;
            let mut bundle = Writer::new(before, records, payloads);
            view.lines(start..end, |index, line| {
                bundle.append(line, &view.payloads(index)?).map_err(Error::export)
            })?;

            let after = end.checked_sub(1);
            let erasures = LogFilter { after, ..LogFilter::of_event(&Event::AuditErased) };
            let erasures = search::find_all(view, &erasures)?.into_iter();
            let erasures = erasures.map(|entry| Ok((entry.index, view.line(entry.index)?)));
            let erasures = erasures.collect::<Result<Vec<_>>>()?;
            let Signers { current, retired } = Signers::load(view)?;
            bundle.finish(&tree, erasures, &current, &retired).map_err(Error::export)
        })
        .await
    }

    /// Streams the records of `period` for another tool to read.
    pub async fn export_as<W: Write + Send + 'static>(
        &self,
        format: Format,
        period: Period,
        out: W,
    ) -> Result<()> {
        self.read_long(move |view| {
            let span = period::span(view, period)?;
            let mut exporter = Exporter::new(format, out).map_err(Error::export)?;
            let sql = "SELECT seq, line FROM records
                       WHERE seq >= ?1 AND seq < ?2 AND time >= ?3 AND time < ?4 ORDER BY seq";
            view.db.scan(sql, &[&span, &period.bounds()], |(index, line): (u64, String)| {
                exporter.append(index, &line).map_err(Error::export)
            })?;
            exporter.finish().map(drop).map_err(Error::export)
        })
        .await
    }

    /// The proof that the log's first `size` records begin with its first `old_size`. There is none
    /// for sizes out of order or beyond the end, nor once the records at either have been archived.
    pub async fn consistency(&self, old_size: u64, size: u64) -> Result<Option<Vec<Digest>>> {
        self.read_latest(move |view| {
            let stored = stored(view)?;
            if ![stored.start, old_size, size, stored.end].is_sorted() {
                return Ok(None);
            }
            Tree::new(&view, size).consistency(old_size).map(Some).map_err(Error::export)
        })
        .await
    }

    /// The proof of one call, if the store has records of it.
    pub async fn receipt(&self, call: CallId) -> Result<Option<Receipt>> {
        self.read_latest(move |view| {
            let entries = search::of_call(view, &call)?.into_iter();
            let records = entries.map(|it| Ok((it.index, view.line(it.index)?, it.payloads)));
            let records = records.collect::<Result<Vec<_>>>()?;
            if records.is_empty() {
                return Ok(None);
            }
            let (tree, signer) = (vouched_tree(&view)?, Signers::load(view)?.current);
            Receipt::new(call.as_str(), records, &tree, &signer).map(Some).map_err(Error::export)
        })
        .await
    }
}

/// The whole tree, if it is the one that was written. Its last leaves are hashed from the records,
/// so without this check a record that was altered there would be signed as genuine.
fn vouched_tree<'a, 'v>(view: &'a View<'v>) -> Result<Tree<'a, View<'v>>> {
    let written = Checkpoint::from(&super::frontier(*view)?);
    let tree = Tree::new(view, written.size);
    if tree.checkpoint().map_err(Error::export)? == written {
        return Ok(tree);
    }
    Err(Error::Altered("its records do not match its tree; `audit verify` says where".into()))
}

impl TreeSource for View<'_> {
    type Error = Error;

    fn node(&self, level: u8, index: u64) -> Result<Digest> {
        let sql = "SELECT hash FROM tree_nodes WHERE level = ?1 AND position = ?2";
        self.db.one(sql, &[&i64::from(level), &index])?.ok_or(Error::Damaged("the log's tree"))
    }

    fn leaves(&self, range: Range<u64>) -> Result<Vec<Digest>> {
        let mut leaves = Vec::new();
        self.lines(range, |_, line| {
            leaves.push(leaf_hash(line.as_bytes()));
            Ok(())
        })?;
        Ok(leaves)
    }
}
