//! Which places of a block or a segment have each term.
//!
//! The postings of one unit are written once, packed into a few rows at the end of their table. So
//! indexing costs the same however long the log is, and however many names it holds.

use std::ops::Range;

use super::terms::Term;
use crate::Result;
use crate::sql::{Connection, Rows};

/// A row ends with the posting that takes it past this size, and so fits SQLite's page.
const ROW: usize = 600;

/// Something with up to 256 places.
#[derive(Debug, Clone, Copy)]
pub(super) enum Unit {
    /// Its places are records.
    Block(u64),
    /// Its places are blocks.
    Segment(u64),
}

/// For each place, whether it is meant.
pub(super) type Places = [bool; 256];

/// The postings of one unit, in the making.
#[derive(Default)]
pub(super) struct Postings(Vec<(Term, u8)>);

impl Postings {
    pub(super) fn add(&mut self, term: Term, place: u8) {
        self.0.push((term, place));
    }

    /// Those of the segment that `blocks` make up.
    pub(super) fn of_blocks(db: &dyn Connection, blocks: Range<u64>) -> Result<Self> {
        let mut segment = Self::default();
        let sql = "SELECT unit, packed FROM postings WHERE level = 0 AND unit >= ?1 AND unit < ?2";
        db.scan(sql, &[&blocks], |(block, packed): (u64, Vec<u8>)| {
            unpack(&packed).for_each(|(term, _)| segment.add(term, (block - blocks.start) as u8));
            Ok(())
        })?;
        Ok(segment)
    }

    pub(super) fn store(self, db: &dyn Connection, unit: Unit) -> Result<()> {
        let mut rows = Rows::of(self.pack().into_iter().map(|row| (unit.key(), row)));
        rows.execute(db, "INSERT INTO postings (level, unit, first_term, packed) ?ROWS")
    }

    pub(super) fn are_stored(self, db: &dyn Connection, unit: Unit) -> Result<bool> {
        let sql = "SELECT first_term, packed FROM postings WHERE level = ?1 AND unit = ?2
                   ORDER BY first_term";
        Ok(db.all::<(Term, Vec<u8>)>(sql, &[&unit.key()])? == self.pack())
    }

    /// Each row with its first term. A posting is its term in eight big-endian bytes, the number of
    /// its places less one, and those places.
    fn pack(mut self) -> Vec<(Term, Vec<u8>)> {
        self.0.sort_unstable();
        self.0.dedup();
        let mut rows: Vec<(Term, Vec<u8>)> = Vec::new();
        for posting in self.0.chunk_by(|a, b| a.0 == b.0) {
            let term = posting[0].0;
            let mut row = rows.pop_if(|row| row.1.len() < ROW).unwrap_or((term, Vec::new()));
            row.1.extend(term.to_be_bytes());
            row.1.push((posting.len() - 1) as u8);
            row.1.extend(posting.iter().map(|(_, place)| place));
            rows.push(row);
        }
        rows
    }
}

impl Unit {
    /// The places that have `term`.
    pub(super) fn having(self, db: &dyn Connection, term: Term) -> Result<Places> {
        let sql = "SELECT packed FROM postings WHERE level = ?1 AND unit = ?2 AND first_term <= ?3
                   ORDER BY first_term DESC LIMIT 1";
        let row: Vec<u8> = db.one(sql, &[&self.key(), &term])?.unwrap_or_default();
        let mut places = [false; _];
        find(&row, term).iter().for_each(|place| places[usize::from(*place)] = true);
        Ok(places)
    }

    fn key(self) -> (u64, u64) {
        match self {
            Self::Block(number) => (0, number),
            Self::Segment(number) => (1, number),
        }
    }
}

/// [`Unit::having`] for the segment that begins at block `first` and is not yet full.
pub(super) fn blocks_having(db: &dyn Connection, first: u64, term: Term) -> Result<Places> {
    let sql = "SELECT block, (SELECT packed FROM postings
                   WHERE level = 0 AND unit = block AND first_term <= ?2
                   ORDER BY first_term DESC LIMIT 1)
               FROM blocks WHERE block >= ?1 AND block < ?1 + 256";
    let mut places = [false; _];
    for (block, packed) in db.all::<(u64, Option<Vec<u8>>)>(sql, &[&first, &term])? {
        places[(block - first) as usize] = packed.is_some_and(|it| !find(&it, term).is_empty());
    }
    Ok(places)
}

fn find(row: &[u8], term: Term) -> &[u8] {
    unpack(row).find(|posting| posting.0 == term).map_or(&[], |(_, places)| places)
}

/// A damaged row ends early, which is for verification to report.
fn unpack(mut row: &[u8]) -> impl Iterator<Item = (Term, &[u8])> {
    std::iter::from_fn(move || {
        let (term, rest) = row.split_first_chunk()?;
        let (more, rest) = rest.split_first()?;
        let (places, rest) = rest.split_at_checked(usize::from(*more) + 1)?;
        row = rest;
        Some((Term::from_be_bytes(*term), places))
    })
}
