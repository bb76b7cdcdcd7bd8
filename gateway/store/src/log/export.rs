//! Handing the log over.

use std::io::{self, Write};
use std::ops::Range;

use jiff::Timestamp;
use lockgate_audit::bundle::{File, Writer, cosignatures_file};
use lockgate_audit::{
    Checkpoint, Digest, Event, Exporter, Format, Payload, Receipt, Tree, TreeSource, leaf_hash,
};

use super::cosignatures;
use super::payload::SLOTS;
use super::signing::Signers;
use super::{LogFilter, search, stored};
use crate::tx::View;
use crate::{AuditReader, CallId, Error, LogFeed, Result, slices};

/// The most records that an export reads at once.
const SLICE: u64 = 1024;

/// A record as it is stored, with its index and time, and with its payloads if they are wanted.
type Stored = (u64, Timestamp, String, Vec<Payload>);

impl AuditReader {
    /// Streams the stored records of `span` into the two large files of a bundle, and returns the
    /// small ones. Those explain any payload that is erased meanwhile.
    pub async fn export<W: Write + Send + 'static>(
        &self,
        span: Range<u64>,
        records: W,
        payloads: W,
    ) -> Result<Vec<(File, Vec<u8>)>> {
        let _turn = self.long_turn().await?;
        let beginning = self.read_latest(move |view| {
            let stored = stored(view)?;
            let start = span.start.min(stored.end).max(stored.start);
            let before = vouched_tree(&view)?.frontier_before(start).map_err(Error::export)?;
            Ok((start..span.end.min(stored.end).max(start), before))
        });
        let (span, before) = beginning.await?;
        let bundle = Writer::new(before, records, payloads);
        let bundle = self.hand_over(span.clone(), true, bundle, |bundle, slice| {
            for (_, _, line, payloads) in slice {
                bundle.append(&line, &payloads).map_err(Error::export)?;
            }
            bundle.flush().map_err(Error::export)
        });
        let bundle = bundle.await?;
        self.read(move |view| {
            check_stored(view, span.end)?;
            let after = span.end.checked_sub(1);
            let erasures = LogFilter { after, ..LogFilter::of_event(&Event::AuditErased) };
            let erasures = search::find_all(view, &erasures)?.into_iter();
            let erasures = erasures.map(|entry| Ok((entry.index, view.line(entry.index)?)));
            let erasures = erasures.collect::<Result<Vec<_>>>()?;
            let Signers { current, retired } = Signers::load(view)?;
            // No further than need be, since the log's very end has hardly been cosigned.
            let size = erasures.last().map_or(span.end, |(index, _)| index + 1);
            let tree = vouched_tree_at(&view, size)?;
            let cosigned = cosignatures_file(&cosignatures::covering(view, size)?);
            let files = bundle.finish(&tree, erasures, &current, &retired);
            Ok(files
                .map_err(Error::export)?
                .into_iter()
                .chain(cosigned.map_err(Error::export)?)
                .collect())
        })
        .await
    }

    /// Streams the records that match `filter` for another tool to read.
    pub async fn export_as<W: Write + Send + 'static>(
        &self,
        format: Format,
        filter: LogFilter,
        out: W,
    ) -> Result<()> {
        let _turn = self.long_turn().await?;
        let span = self.span(filter.period()).await?;
        let exporter = blocking(move || Exporter::new(format, out).map_err(Error::export)).await?;
        let exporter = self.hand_over(span, false, exporter, move |exporter, slice| {
            for (index, time, line, _) in slice {
                let is_wanted = match filter.is_period() {
                    true => filter.period().contains(time),
                    false => filter.matches(&search::entry(index, &line)?.record),
                };
                if is_wanted {
                    exporter.append(index, &line).map_err(Error::export)?;
                }
            }
            Ok(())
        });
        let exporter = exporter.await?;
        blocking(move || exporter.finish().map(drop).map_err(Error::export)).await
    }

    /// Gives `write` the records of `span`, a slice at a time. It may wait for its client, so no
    /// transaction is open meanwhile: that would keep the journal from being emptied.
    async fn hand_over<T: Send + 'static>(
        &self,
        mut span: Range<u64>,
        with_payloads: bool,
        mut out: T,
        write: impl Fn(&mut T, Vec<Stored>) -> Result<()> + Clone + Send + 'static,
    ) -> Result<T> {
        while !span.is_empty() {
            let rest = span.clone();
            let (slice, end) =
                self.read(move |view| first_slice(view, rest, with_payloads)).await?;
            span.start = end;
            let write = write.clone();
            out = blocking(move || write(&mut out, slice).map(|()| out)).await?;
        }
        Ok(out)
    }

    /// The proof that the log's first `size` records begin with its first `old_size`. There is none
    /// for sizes out of order or beyond the end, nor once the records at either have been archived.
    pub async fn consistency(&self, old_size: u64, size: u64) -> Result<Option<Vec<Digest>>> {
        self.read_latest(move |view| consistency(view, old_size, size)).await
    }

    /// The proof of one call, if the store has records of it.
    pub async fn receipt(&self, call: CallId) -> Result<Option<Receipt>> {
        self.read_latest(move |view| {
            let entries = search::of_call(view, &call)?.into_iter();
            let records = entries.map(|it| Ok((it.index, view.line(it.index)?, it.payloads)));
            let records = records.collect::<Result<Vec<_>>>()?;
            let Some((last, ..)) = records.last() else { return Ok(None) };
            let size = cosignatures::common_size(view, last + 1)?.unwrap_or(stored(view)?.end);
            let tree = vouched_tree_at(&view, size)?;
            let signer = Signers::load(view)?.current;
            let receipt = Receipt::new(call.as_str(), records, &tree, &signer);
            Ok(Some(receipt.map_err(Error::export)?.with(cosignatures::covering(view, size)?)))
        })
        .await
    }
}

impl LogFeed {
    /// As [`AuditReader::consistency`].
    pub async fn consistency(&self, old_size: u64, size: u64) -> Result<Option<Vec<Digest>>> {
        self.read_latest(move |view| consistency(view, old_size, size)).await
    }
}

fn consistency(view: View<'_>, old_size: u64, size: u64) -> Result<Option<Vec<Digest>>> {
    let stored = stored(view)?;
    // Every log extends the empty one, whatever has been archived.
    let first = if old_size == 0 { 0 } else { stored.start };
    if ![first, old_size, size, stored.end].is_sorted() {
        return Ok(None);
    }
    Tree::new(&view, size).consistency(old_size).map(Some).map_err(Error::export)
}

/// The first records of `span`, and the index after them.
fn first_slice(
    view: View<'_>,
    span: Range<u64>,
    with_payloads: bool,
) -> Result<(Vec<Stored>, u64)> {
    check_stored(view, span.start)?;
    let mut end = span.end.min(span.start + SLICE);
    if with_payloads {
        let sql = "SELECT length(sealed), id FROM payloads
            WHERE id >= ?1 AND id < ?2 AND live = 1 ORDER BY id";
        let mut payloads = view.db.all(sql, &[&(span.start * SLOTS..end * SLOTS)])?;
        let last: Option<u64> = slices::first_slice(&mut payloads).pop();
        end = last.filter(|_| !payloads.is_empty()).map_or(end, |id| id / SLOTS + 1);
    }
    let sql = "SELECT seq, time, line FROM records WHERE seq >= ?1 AND seq < ?2 ORDER BY seq";
    let mut slice = Vec::new();
    for (index, (time, line)) in view.db.all(sql, &[&(span.start..end)])? {
        let payloads = if with_payloads { view.payloads(index)? } else { Vec::new() };
        slice.push((index, time, line, payloads));
    }
    Ok((slice, end))
}

fn check_stored(view: View<'_>, index: u64) -> Result<()> {
    if index < stored(view)?.start {
        let cause = "the records were archived while they were being exported";
        return Err(Error::export(io::Error::other(cause)));
    }
    Ok(())
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::Closed)?
}

/// The whole tree, if it is the one that was written. Its last leaves are hashed from the records,
/// so without this check a record that was altered there would be signed as genuine.
pub(super) fn vouched_tree<'a, 'v>(view: &'a View<'v>) -> Result<Tree<'a, View<'v>>> {
    let written = Checkpoint::from(&super::frontier(*view)?);
    let tree = Tree::new(view, written.size);
    if tree.checkpoint().map_err(Error::export)? == written {
        return Ok(tree);
    }
    Err(altered())
}

/// The same for the tree over the first `size` records.
fn vouched_tree_at<'a, 'v>(view: &'a View<'v>, size: u64) -> Result<Tree<'a, View<'v>>> {
    let whole = vouched_tree(view)?;
    let tree = Tree::new(view, size);
    let proof = whole.consistency(size).map_err(Error::export)?;
    let part = tree.checkpoint().map_err(Error::export)?;
    if whole.checkpoint().map_err(Error::export)?.extends(&part, &proof) {
        return Ok(tree);
    }
    Err(altered())
}

fn altered() -> Error {
    Error::Altered("its records do not match its tree; `audit verify` says where".into())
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
