//! Drawing approved calls by a seed. `docs/reference/audit-format.md` specifies the method.

use std::collections::{BTreeMap, HashSet};

use crate::{Digest, Record};

/// Keeps the approved calls whose lots are lowest. A call's lot depends on the seed and on its id
/// alone, so a larger sample begins with the smaller one.
#[derive(Debug)]
pub struct Draw {
    seed: String,
    size: usize,
    lots: HashSet<Digest>,
    lowest: BTreeMap<Digest, (u64, Record)>,
}

impl Draw {
    /// A draw of up to `size` calls.
    pub fn new(seed: String, size: usize) -> Self {
        Self { seed, size, lots: HashSet::new(), lowest: BTreeMap::new() }
    }

    /// Takes in the period's next record. A call that was approved twice has one lot.
    pub fn read(&mut self, index: u64, record: Record) {
        let is_approval = record.is_approved_by_people();
        let Some(call) = record.call.as_ref().filter(|_| is_approval) else { return };
        let lot = Digest::of_parts(&[self.seed.as_bytes(), b"\n", call.as_bytes()]);
        self.lots.insert(lot);
        self.lowest.insert(lot, (index, record));
        if self.lowest.len() > self.size {
            self.lowest.pop_last();
        }
    }

    /// How many calls there are to draw from.
    pub fn population(&self) -> usize {
        self.lots.len()
    }

    /// The index and the record of each drawn call's last approval, the lowest lot first.
    pub fn finish(self) -> impl Iterator<Item = (u64, Record)> {
        self.lowest.into_values()
    }
}
