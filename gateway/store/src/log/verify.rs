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
    /// The index of the first record in store. Those before it have been archived.
    pub start: u64,
    /// The size of the log.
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
        let checking = self.read_long(move |view| {
            let mut found = Verification { time: Timestamp::now(), ..Verification::default() };
            match check(view, &mut found, progress) {
                Ok(checkpoint) => found.checkpoint = Some(checkpoint),
                Err(error @ Error::Database(_)) => return Err(error),
                Err(fault) => found.fault = Some(fault.to_string()),
            }
            Ok(found)
        });
        let found = checking.await?;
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

/// Returns a checkpoint over a log that is intact.
fn check(
    view: View<'_>,
    found: &mut Verification,
    mut progress: impl FnMut(u64, u64),
) -> Result<String> {
    let Range { start, end } = super::stored(view)?;
    (found.start, found.size) = (start, end);
    let signers = Signers::load(view)?;
    let mut walk = Walk::begin(view, start, signers.keyring(), found)?;
    let sql = "SELECT seq, time, line FROM records WHERE seq >= ?1 ORDER BY seq";
    view.db.scan(sql, &[&start], |(index, (time, line)): (u64, (_, String))| {
        if index.is_multiple_of(RECORDS_PER_NOTICE) {
            progress(index - start, end - start);
        }
        walk.step(index, time, &line)
    })?;
    let tree = walk.finish()?;
    Ok(signers.current.sign(&Checkpoint::from(&tree)))
}

struct Walk<'a> {
    view: View<'a>,
    keys: Keyring,
    erasures: Erasures,
    tree: Frontier,
    block: Block,
    /// The next stored checkpoint that the walk will come to.
    checkpoint: Option<Checkpoint>,
    /// How many records the log itself says have been archived.
    archived: u64,
    found: &'a mut Verification,
}

impl<'a> Walk<'a> {
    fn begin(view: View<'a>, at: u64, keys: Keyring, found: &'a mut Verification) -> Result<Self> {
        let tree = Tree::new(&view, at).frontier_before(at).map_err(Error::export)?;
        // These are taken on trust for now; the walk comes to each of them, and to any damage.
        let mut erasures = Erasures::default();
        let sql = "SELECT seq, line FROM records WHERE seq >= ?1 AND line LIKE '%\"erasure\":%'";
        for (index, line) in view.db.all::<(u64, String)>(sql, &[&at])? {
            Record::parse(line.as_bytes()).iter().for_each(|record| erasures.note(index, record));
        }
        let block = Block::default();
        let mut walk =
            Self { view, keys, erasures, tree, block, checkpoint: None, archived: 0, found };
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
            self.archived = record.detail.get("size").and_then(|it| it.as_u64()).unwrap_or(0);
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

    fn finish(self) -> Result<Frontier> {
        let (size, expected) = (self.tree.size(), super::frontier(self.view)?);
        let signed = self.checkpoint.map(|checkpoint| checkpoint.size);
        match signed.unwrap_or(expected.size()) {
            once if once != size => Err(Altered(format!("it has {size} records, not {once}"))),
            _ if self.tree != expected => {
                let last = size.saturating_sub(1);
                Err(changed(last / BLOCK * BLOCK, last))
            }
            _ if self.archived != self.found.start => {
                let start = self.found.start;
                Err(Altered(format!("it starts at record {start}, and no archiving explains that")))
            }
            _ => Ok(self.tree),
        }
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
            } else if self.erasures.explain(index, record) {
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
