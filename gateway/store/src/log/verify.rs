//! Checking the store against its own tree, checkpoints and digests.

use std::mem;
use std::ops::Range;

use jiff::Timestamp;
use lockgate_audit::bundle::Erasures;
use lockgate_audit::{
    Checkpoint, Event, Frontier, Keyring, Record, STORED_LEVEL, Tree, TreeSource, leaf_hash,
};
use serde::{Deserialize, Serialize};

use super::index::{BLOCK, Block};
use super::signing::Signers;
use super::{Entry, LogFilter, find_all};
use crate::Error::Altered;
use crate::sql::AsJson;
use crate::tx::View;
use crate::{AuditReader, Error, Result, Upkeep};

const RECORDS_PER_NOTICE: u64 = 4096;

/// What a check of the store has found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    /// When it began.
    pub time: Timestamp,
    /// The index of the first record that was checked. In a check of the whole store, those before
    /// it have been archived.
    pub start: u64,
    /// The index after the last: in a check of the whole store, the size of the log.
    pub size: u64,
    /// The number of stored checkpoints that were found to fit.
    pub checkpoints: u64,
    /// The number of payloads that are present and match.
    pub kept: u64,
    /// The number of payloads that erasures explain.
    pub erased: u64,
    /// The number of payloads that were never stored.
    pub withheld: u64,
    /// The first thing that is wrong, if anything is.
    pub fault: Option<String>,
    /// If nothing is, a signed checkpoint over all that was checked.
    pub checkpoint: Option<String>,
}

impl Upkeep {
    /// Checks every record, payload, stored checkpoint and block of the index, and records the
    /// result. `progress` is told how many records are done, of how many.
    pub async fn verify(
        &self,
        actor: String,
        progress: impl FnMut(u64, u64) + Send + 'static,
    ) -> Result<Verification> {
        let found = self.read_long(move |view| verify(view, 0..u64::MAX, progress)).await?;
        let latest = found.clone();
        let recording = self.write(move |tx| {
            let record = Record::of(Event::AuditVerified).by(actor).with("size", latest.size);
            tx.log(record.with("intact", latest.fault.is_none()), None)?;
            tx.execute("DELETE FROM latest_verification", &[])?;
            tx.execute("INSERT INTO latest_verification VALUES (?1)", &[&AsJson(latest)])
        });
        // The finding matters most where the store is too damaged to take it.
        recording.await.ok();
        Ok(found)
    }
}

impl AuditReader {
    /// What the latest check found.
    pub async fn verification(&self) -> Result<Option<Verification>> {
        let sql = "SELECT result FROM latest_verification";
        Ok(self.one(sql, &[]).await?.map(|AsJson(found)| found))
    }
}

/// Checks the blocks that `span` lies in, and that they are part of the whole tree.
pub(super) fn verify(
    view: View<'_>,
    span: Range<u64>,
    progress: impl FnMut(u64, u64),
) -> Result<Verification> {
    let mut found = Verification { time: Timestamp::now(), ..Verification::default() };
    match check(view, span, &mut found, progress) {
        Ok(checkpoint) => found.checkpoint = Some(checkpoint),
        Err(error @ Error::Database(_)) => return Err(error),
        Err(fault) => found.fault = Some(fault.to_string()),
    }
    Ok(found)
}

/// Returns a checkpoint over records that are intact.
fn check(
    view: View<'_>,
    span: Range<u64>,
    found: &mut Verification,
    mut progress: impl FnMut(u64, u64),
) -> Result<String> {
    let stored = super::stored(view)?;
    let start = (span.start / BLOCK * BLOCK).max(stored.start);
    let end = span.end.min(stored.end).next_multiple_of(BLOCK).min(stored.end).max(start);
    // A walk to the end also comes to any record that lies beyond the tree.
    let walked = start..if end == stored.end { i64::MAX.unsigned_abs() } else { end };
    (found.start, found.size) = (start, end);
    let signers = Signers::load(view)?;
    let mut walk = Walk::begin(view, &walked, signers.keyring(), found)?;
    let sql = "SELECT seq, time, line FROM records WHERE seq >= ?1 AND seq < ?2 ORDER BY seq";
    view.db.scan(sql, &[&walked], |(index, (time, line)): (u64, (_, String))| {
        if index.is_multiple_of(RECORDS_PER_NOTICE) {
            progress(index - start, end - start);
        }
        walk.step(index, time, &line)
    })?;
    let tree = if end == stored.end { walk.finish(stored.start)? } else { walk.break_off(end)? };
    Ok(signers.current.sign(&Checkpoint::from(&tree)))
}

struct Walk<'a> {
    view: View<'a>,
    keys: Keyring,
    erasures: Erasures,
    /// The index at which the walk stops.
    end: u64,
    /// The erasures beyond that which have explained nothing so far, once a payload is missed.
    later_erasures: Option<Vec<Entry>>,
    tree: Frontier,
    block: Block,
    /// The next stored checkpoint that the walk will come to.
    checkpoint: Option<Checkpoint>,
    /// How many records the log itself says have been archived.
    archived: u64,
    found: &'a mut Verification,
}

impl<'a> Walk<'a> {
    fn begin(
        view: View<'a>,
        span: &Range<u64>,
        keys: Keyring,
        found: &'a mut Verification,
    ) -> Result<Self> {
        let Range { start: at, end } = *span;
        let tree = Tree::new(&view, at).frontier_before(at).map_err(Error::export)?;
        // These are taken on trust for now; the walk comes to each of them, and to any damage.
        let mut erasures = Erasures::default();
        let sql = "SELECT seq, line FROM records WHERE seq >= ?1 AND seq < ?2
            AND line LIKE '%\"erasure\":%' ORDER BY seq";
        for (index, line) in view.db.all::<(u64, String)>(sql, &[span])? {
            Record::parse(line.as_bytes()).iter().for_each(|record| erasures.note(index, record));
        }
        let block = Block::default();
        let mut walk = Self {
            view,
            keys,
            erasures,
            end,
            later_erasures: None,
            tree,
            block,
            checkpoint: None,
            archived: 0,
            found,
        };
        walk.checkpoint = walk.next_checkpoint(at)?;
        walk.check_checkpoint().map(|()| walk)
    }

    fn step(&mut self, index: u64, time: Timestamp, line: &str) -> Result<()> {
        if index != self.tree.size() {
            return Err(Altered(format!("record {} is missing", self.tree.size())));
        }
        let record = Record::parse(line.as_bytes())
            .map_err(|_| Altered(format!("record {index} is not a record")))?;
        if record.time != time {
            return Err(Altered(format!(
                "record {index} is filed under another time than its own"
            )));
        }
        if record.event == Event::AuditArchived {
            self.archived = record.fact("size").unwrap_or(0);
        }
        self.check_payloads(index, &record)?;
        self.block.add(index, &record);

        let mut nodes = Vec::new();
        self.tree.push(leaf_hash(line.as_bytes()), |node| {
            nodes.extend((node.level >= STORED_LEVEL).then_some(node));
        });
        for node in &nodes {
            if self.view.node(node.level, node.index)? != node.hash {
                return Err(changed(node.index << node.level, index));
            }
        }
        if !nodes.is_empty() {
            self.check_block(index / BLOCK)?;
        }
        self.check_checkpoint()
    }

    /// Ends a walk that has come to the end of a store, whose first record is `first`.
    fn finish(self, first: u64) -> Result<Frontier> {
        let (size, expected) = (self.tree.size(), super::frontier(self.view)?);
        let signed = self.checkpoint.map(|checkpoint| checkpoint.size);
        match signed.unwrap_or(expected.size()) {
            once if once != size => Err(Altered(format!("it has {size} records, not {once}"))),
            _ if self.tree != expected => {
                let last = size.saturating_sub(1);
                Err(changed(last / BLOCK * BLOCK, last))
            }
            _ if self.found.start == first && self.archived != first => {
                Err(Altered(format!("it starts at record {first}, and no archiving explains that")))
            }
            _ => Ok(self.tree),
        }
    }

    /// Ends a walk before the store ends, with the proof that the whole tree begins with its own.
    fn break_off(self, end: u64) -> Result<Frontier> {
        if self.tree.size() != end {
            return Err(Altered(format!("record {} is missing", self.tree.size())));
        }
        let whole = Checkpoint::from(&super::frontier(self.view)?);
        let proof = Tree::new(&self.view, whole.size).consistency(end).map_err(Error::export)?;
        if !whole.extends(&Checkpoint::from(&self.tree), &proof) {
            return Err(changed(self.found.start, whole.size - 1));
        }
        Ok(self.tree)
    }

    /// Whether an erasure beyond the walk covers `record`. The walk will not come to that one, so
    /// it is proved here.
    fn is_erased_later(&mut self, record: &Record) -> Result<bool> {
        let later = match &mut self.later_erasures {
            Some(later) => later,
            unread => {
                let after = self.end.checked_sub(1);
                let filter = LogFilter { after, ..LogFilter::of_event(&Event::AuditErased) };
                unread.insert(find_all(self.view, &filter)?)
            }
        };
        let covers = |it: &Entry| it.record.erasure.iter().any(|scope| scope.covers(record));
        let Some(place) = later.iter().rposition(covers) else { return Ok(false) };
        let erasure = later.remove(place);
        let whole = Checkpoint::from(&super::frontier(self.view)?);
        let proof = Tree::new(&self.view, whole.size).inclusion(erasure.index);
        let leaf = leaf_hash(self.view.line(erasure.index)?.as_bytes());
        if !whole.includes(erasure.index, leaf, &proof.map_err(Error::export)?) {
            return Err(changed(erasure.index / BLOCK * BLOCK, whole.size - 1));
        }
        self.erasures.note(erasure.index, &erasure.record);
        Ok(true)
    }

    fn check_payloads(&mut self, index: u64, record: &Record) -> Result<()> {
        let fault = |what: &str| Altered(format!("a payload of record {index} {what}"));
        let present = self.view.payloads(index).map_err(|error| match error {
            Error::Damaged(_) => fault("was changed"),
            error => error,
        })?;
        if present.iter().any(|it| record.payloads.get(&it.name) != Some(&it.digest())) {
            return Err(fault("is not the one that the record names"));
        }
        for name in record.payloads.keys() {
            if present.iter().any(|payload| payload.name == *name) {
                self.found.kept += 1;
            } else if record.withheld.contains(name) {
                self.found.withheld += 1;
            } else if self.erasures.explain(index, record) || self.is_erased_later(record)? {
                self.found.erased += 1;
            } else {
                return Err(fault("is missing, and no erasure explains it"));
            }
        }
        Ok(())
    }

    fn check_block(&mut self, block: u64) -> Result<()> {
        if mem::take(&mut self.block).matches_stored(self.view.db, block)? {
            return Ok(());
        }
        let (first, last) = (block * BLOCK, (block + 1) * BLOCK - 1);
        Err(Altered(format!("the index hides some of records {first} to {last} from a search")))
    }

    fn check_checkpoint(&mut self) -> Result<()> {
        let size = self.tree.size();
        let Some(signed) = self.checkpoint.filter(|it| it.size == size) else { return Ok(()) };
        if signed.root != self.tree.root() {
            let what = format!("its first {size} records are not those that a checkpoint signs");
            return Err(Altered(what));
        }
        self.found.checkpoints += 1;
        self.checkpoint = self.next_checkpoint(size + 1)?;
        Ok(())
    }

    fn next_checkpoint(&self, from: u64) -> Result<Option<Checkpoint>> {
        let sql = "SELECT size, note FROM checkpoints WHERE size >= ?1 ORDER BY size LIMIT 1";
        let Some((size, note)) = self.view.db.one::<(u64, String)>(sql, &[&from])? else {
            return Ok(None);
        };
        match Checkpoint::open(note.as_bytes(), &self.keys) {
            Ok((checkpoint, _)) if checkpoint.size == size => Ok(Some(checkpoint)),
            _ => Err(Altered(format!("the checkpoint of {size} records is not genuine"))),
        }
    }
}

fn changed(first: u64, last: u64) -> Error {
    Altered(format!("one of records {first} to {last} was changed or moved"))
}
