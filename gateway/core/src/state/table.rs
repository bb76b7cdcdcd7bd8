//! The rows of one kind that have been loaded.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::mem;

use crate::{Halt, Result};

/// Some rows of one kind. An absence is a row too, so a key that is not here is not known.
#[derive(Debug, Clone)]
pub struct Table<K, V> {
    /// A row that is put here directly only sums up others, and so is never saved.
    pub(crate) rows: HashMap<K, V>,
    /// What steps have asked for in vain. So no list of a command's reads can be out of date.
    wanted: RefCell<BTreeSet<K>>,
    changed: BTreeSet<K>,
}

impl<K: Clone + Hash + Ord, V> Table<K, V> {
    /// Adds the rows that steps have asked for. `read` gives one for each key, in their order.
    /// Returns whether there were any.
    pub fn load<E>(&mut self, read: impl FnOnce(&[K]) -> Result<Vec<V>, E>) -> Result<bool, E> {
        let keys: Vec<K> = self.wanted.take().into_iter().collect();
        if keys.is_empty() {
            return Ok(false);
        }
        let rows = read(&keys)?;
        self.rows.extend(keys.into_iter().zip(rows));
        Ok(true)
    }

    /// The rows that have changed since the last time, in the order of their keys.
    pub fn take_changed(&mut self) -> Vec<(&K, &V)> {
        let changed = mem::take(&mut self.changed);
        changed.iter().filter_map(|key| self.rows.get_key_value(key)).collect()
    }

    pub(crate) fn get(&self, key: &K) -> Result<&V> {
        self.rows.get(key).ok_or_else(|| {
            self.wanted.borrow_mut().insert(key.clone());
            Halt::NotLoaded
        })
    }

    pub(super) fn set(&mut self, key: K, row: V) {
        self.changed.insert(key.clone());
        self.rows.insert(key, row);
    }
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { rows: HashMap::new(), wanted: RefCell::default(), changed: BTreeSet::new() }
    }
}
