//! The index of the log. When a block of records is full, it is noted which of them have each term;
//! and when a segment of blocks is full, which of those. So a call updates no index, and a search
//! passes over a segment with one look.

use std::ops::Range;

use jiff::Timestamp;
use lockgate_audit::{Record, STORED_LEVEL};

use super::Period;
use super::postings::{self, Places, Postings, Unit};
use super::terms::{self, Term};
use crate::Result;
use crate::sql::Connection;

/// Records in a block, which is also the smallest subtree whose root is stored.
pub(super) const BLOCK: u64 = 1 << STORED_LEVEL;
/// Blocks in a segment. The unit tests' logs are short, and must fill one.
const SEGMENT: u64 = if cfg!(test) { 4 } else { 256 };

/// What the index holds of one block.
pub(super) struct Block {
    earliest: Timestamp,
    latest: Timestamp,
    postings: Postings,
}

/// The records of full blocks that may match some terms and a period, the latest first.
pub(super) struct Candidates<'a> {
    db: &'a dyn Connection,
    /// A candidate has all the terms of any one of these.
    terms: Vec<Vec<Term>>,
    times: (Timestamp, Timestamp),
    /// The blocks that are yet to be looked at.
    blocks: Range<u64>,
    full_segments: u64,
    /// The segment that was looked at last, and those of its blocks that have every term.
    segment: Option<(u64, Places)>,
}

/// Drops the index of the records before `size`. A segment keeps its postings until all of it goes.
pub(super) fn forget(db: &dyn Connection, size: u64) -> Result<()> {
    let (block, segment) = (size / BLOCK, size / BLOCK / SEGMENT);
    let sql = "DELETE FROM postings WHERE level = ?1 AND unit < ?2";
    db.execute(sql, &[&0_u64, &(segment * SEGMENT)])?;
    db.execute(sql, &[&1_u64, &segment])?;
    db.execute("DELETE FROM blocks WHERE block < ?1", &[&block]).map(drop)
}

/// The full blocks outside which no record lies in `period`, however the clock has jumped.
pub(super) fn blocks_of(db: &dyn Connection, period: Period) -> Result<Range<u64>> {
    let (from, to) = period.bounds();
    let sql = "SELECT block FROM blocks WHERE latest_so_far >= ?1
               ORDER BY latest_so_far, block LIMIT 1";
    let first = db.one(sql, &[&from])?;
    let sql = "SELECT block + 1 FROM blocks WHERE earliest_since < ?1
               ORDER BY earliest_since DESC, block DESC LIMIT 1";
    Ok(first.zip(db.one(sql, &[&to])?).map_or(0..0, |(first, end)| first..end))
}

impl Default for Block {
    fn default() -> Self {
        Self { earliest: Timestamp::MAX, latest: Timestamp::MIN, postings: Postings::default() }
    }
}

impl Block {
    /// Of the last block, which is full.
    pub(super) fn read(db: &dyn Connection, number: u64) -> Result<Self> {
        let mut block = Self::default();
        let sql = "SELECT seq, line FROM records WHERE seq >= ?1";
        for (index, line) in db.all::<(u64, String)>(sql, &[&(number * BLOCK)])? {
            // A damaged record is for verification to report, and must not stop the log.
            Record::parse(line.as_bytes()).iter().for_each(|record| block.add(index, record));
        }
        Ok(block)
    }

    /// Adds a block that has just been filled to the index.
    pub(super) fn store(self, db: &dyn Connection, number: u64) -> Result<()> {
        let Self { earliest, latest, postings } = self;
        let so_far = db.one("SELECT max(latest_so_far) FROM blocks", &[])?.flatten();
        let so_far = so_far.map_or(latest, |so_far: Timestamp| so_far.max(latest));
        let sql = "UPDATE blocks SET earliest_since = ?1 WHERE earliest_since > ?1";
        db.execute(sql, &[&earliest])?;
        let sql = "INSERT INTO blocks VALUES (?1, ?2, ?3, ?2, ?4)";
        db.execute(sql, &[&number, &earliest, &latest, &so_far])?;
        postings.store(db, Unit::Block(number))?;
        segment_ending(db, number)?.map_or(Ok(()), |(segment, it)| it.store(db, segment))
    }

    pub(super) fn add(&mut self, index: u64, record: &Record) {
        self.earliest = self.earliest.min(record.time);
        self.latest = self.latest.max(record.time);
        terms::of_record(record, |term| self.postings.add(term, (index % BLOCK) as u8));
    }

    /// Whether a search would find each of this block's records.
    pub(super) fn matches_stored(self, db: &dyn Connection, number: u64) -> Result<bool> {
        let sql = "SELECT 1 FROM blocks WHERE block = ?1 AND earliest = ?2 AND latest = ?3
                   AND earliest_since <= ?2 AND latest_so_far >= ?3";
        Ok(db.one::<i64>(sql, &[&number, &self.earliest, &self.latest])?.is_some()
            && self.postings.are_stored(db, Unit::Block(number))?
            && segment_ending(db, number)?
                .map_or(Ok(true), |(unit, it)| it.are_stored(db, unit))?)
    }
}

/// The segment that ends with `block`, if one does, and its postings by those of its blocks.
fn segment_ending(db: &dyn Connection, block: u64) -> Result<Option<(Unit, Postings)>> {
    if !(block + 1).is_multiple_of(SEGMENT) {
        return Ok(None);
    }
    let postings = Postings::of_blocks(db, block + 1 - SEGMENT..block + 1)?;
    Ok(Some((Unit::Segment(block / SEGMENT), postings)))
}

impl<'a> Candidates<'a> {
    pub(super) fn new(
        db: &'a dyn Connection,
        terms: Vec<Vec<Term>>,
        period: Period,
        among: &Range<u64>,
    ) -> Result<Self> {
        let Range { start, end } = blocks_of(db, period)?;
        let blocks = start.max(among.start / BLOCK)..end.min(among.end.div_ceil(BLOCK));
        let full: Option<u64> = db.one("SELECT max(block) + 1 FROM blocks", &[])?.flatten();
        let full_segments = full.unwrap_or_default() / SEGMENT;
        Ok(Self { db, terms, times: period.bounds(), blocks, full_segments, segment: None })
    }

    /// The candidates of the next block that has every term.
    pub(super) fn next_block(&mut self) -> Result<Option<Vec<u64>>> {
        while let Some(block) = self.next_in_period()? {
            let (first, having) = (block - block % SEGMENT, self.blocks_in(block / SEGMENT)?);
            let found = (first..=block).rev().find(|block| having[(block - first) as usize]);
            if found != Some(block) {
                self.blocks.end = found.map_or(first, |earlier| earlier + 1);
                continue;
            }
            self.blocks.end = block;
            let having = self.having_all(|term| Unit::Block(block).having(self.db, term))?;
            let places = (0..BLOCK).rev().filter(|place| having[*place as usize]);
            return Ok(Some(places.map(|place| block * BLOCK + place).collect()));
        }
        Ok(None)
    }

    fn blocks_in(&mut self, segment: u64) -> Result<Places> {
        if let Some((_, having)) = self.segment.filter(|(last, _)| *last == segment) {
            return Ok(having);
        }
        let having = if segment < self.full_segments {
            self.having_all(|term| Unit::Segment(segment).having(self.db, term))
        } else {
            self.having_all(|term| postings::blocks_having(self.db, segment * SEGMENT, term))
        };
        having.inspect(|having| self.segment = Some((segment, *having)))
    }

    fn having_all(&self, having: impl Fn(Term) -> Result<Places>) -> Result<Places> {
        let mut any: Places = [false; _];
        for terms in &self.terms {
            let mut all: Places = [true; _];
            for term in terms {
                all.iter_mut().zip(having(*term)?).for_each(|(all, has)| *all &= has);
                if !all.contains(&true) {
                    break;
                }
            }
            any.iter_mut().zip(all).for_each(|(any, has)| *any |= has);
        }
        Ok(any)
    }

    fn next_in_period(&self) -> Result<Option<u64>> {
        let sql = "SELECT block FROM blocks WHERE block >= ?1 AND block < ?2
                   AND latest >= ?3 AND earliest < ?4 ORDER BY block DESC LIMIT 1";
        self.db.one(sql, &[&self.blocks, &self.times])
    }
}
