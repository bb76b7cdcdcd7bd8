//! The end of the log, where records are appended.
//!
//! The right edge of the tree is what the gateway signs. It is stored sealed, so that nobody without
//! the secret can have the gateway vouch for other records than it wrote.

use lockgate_audit::{Frontier, Record, STORED_LEVEL, leaf_hash};

use super::index::{BLOCK, Block};
use super::payload::Unwritten;
use crate::mark::Place;
use crate::sql::{Connection, Rows};
use crate::tx::View;
use crate::{Error, Result, Sealed, Vault};

const NAME: &str = "frontier";

/// The end of the log, as one writer has read and extended it.
#[derive(Default)]
pub(crate) struct Head {
    frontier: Frontier,
    /// The frontier as it was last read or saved. No two sealings are alike.
    sealed: Vec<u8>,
    /// The index of the block that is being filled, if this writer has seen all of it.
    block: Option<Block>,
    /// Appended, and waiting for [`Self::write_rows`].
    records: Rows,
    nodes: Rows,
    payloads: Unwritten,
}

/// Stores the empty tree unless there is a tree, and returns whether it did.
pub(super) fn plant(db: &dyn Connection, vault: &Vault) -> Result<bool> {
    let sql = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    Ok(db.execute(sql, &[&NAME, &seal(vault, &Frontier::default())])? > 0)
}

/// The right edge of the tree, as it is stored.
pub(crate) fn frontier(view: View<'_>) -> Result<Frontier> {
    let mut head = Head::default();
    head.catch_up(view).map(|_| head.frontier)
}

impl Head {
    /// Reads the stored end of the log, and returns whether somebody else has moved it.
    pub(crate) fn catch_up(&mut self, View { db, vault }: View<'_>) -> Result<bool> {
        const DAMAGED: Error = Error::Damaged("the log's tree");
        let sealed = db.setting(NAME)?.filter(|it| !it.is_empty()).ok_or(DAMAGED)?;
        if sealed == self.sealed {
            return Ok(false);
        }
        let frontier = vault.open(NAME, sealed.clone()).and_then(|it| Frontier::from_bytes(&it));
        *self = Self { frontier: frontier.ok_or(DAMAGED)?, sealed, ..Self::default() };
        Ok(true)
    }

    /// With all that has been appended.
    pub(crate) fn frontier(&self) -> &Frontier {
        &self.frontier
    }

    /// Appends a record. No query finds it before [`Self::write_rows`].
    pub(crate) fn append(
        &mut self,
        db: &dyn Connection,
        mut record: Record,
        payloads: &[Sealed],
    ) -> Result<Place> {
        let index = self.frontier.size();
        for payload in payloads {
            self.payloads.attach(db, index, &mut record, payload)?;
        }
        let line = record.to_line();
        let leaf = leaf_hash(line.as_bytes());
        self.frontier.push(leaf, |node| {
            if node.level >= STORED_LEVEL {
                self.nodes.push((i64::from(node.level), node.index, node.hash));
            }
        });
        self.records.push((index, record.time, line));
        self.index(db, index, &record).map(|()| (index, leaf))
    }

    /// Writes what has been appended, many rows a statement.
    pub(crate) fn write_rows(&mut self, db: &dyn Connection) -> Result<()> {
        self.records.execute(db, "INSERT INTO records (seq, time, line) ?ROWS")?;
        self.nodes.execute(db, "INSERT INTO tree_nodes (level, position, hash) ?ROWS")?;
        self.payloads.write(db)
    }

    /// Writes what has been appended, and the frontier that follows from it.
    pub(crate) fn save(&mut self, View { db, vault }: View<'_>) -> Result<()> {
        self.write_rows(db)?;
        self.sealed = seal(vault, &self.frontier);
        db.set(NAME, self.sealed.clone())
    }

    fn index(&mut self, db: &dyn Connection, index: u64, record: &Record) -> Result<()> {
        if let Some(block) = &mut self.block {
            block.add(index, record);
        }
        if index % BLOCK < BLOCK - 1 {
            return Ok(());
        }
        let number = index / BLOCK;
        let full = match self.block.replace(Block::default()) {
            Some(seen) => seen,
            None => self.write_rows(db).and_then(|()| Block::read(db, number))?,
        };
        full.store(db, number)
    }
}

fn seal(vault: &Vault, frontier: &Frontier) -> Vec<u8> {
    vault.seal(NAME, &[&frontier.to_bytes()])
}
