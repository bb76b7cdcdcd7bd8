//! Each call that was open in a period, once, as it stood at the period's end.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::{Event, Fate, History, Outcome, Record, Stage};

/// Follows the calls of a period through the log, and holds only those that are open.
#[derive(Debug, Default)]
pub struct Census {
    open: HashMap<String, History>,
}

/// What some calls add up to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    /// How many there are.
    pub calls: u64,
    /// How many have each fate. Every fate is named, and they add up to `calls`.
    pub fates: BTreeMap<Fate, u64>,
    /// Those that waited for people at some time.
    pub held: u64,
    /// Those that people approved by their votes, whatever came of them then.
    pub approved: u64,
    /// Those that a grant let pass, or has released.
    pub granted: u64,
    /// Those that started only because the policy was being observed.
    pub observed: u64,
    /// Those whose approval was left to their harness's own prompt.
    pub left_to_prompt: u64,
    /// Those that were sent, and answered with an error.
    pub failed: u64,
    /// Those that were sent, with no word of what came of them.
    pub unknown: u64,
}

impl Census {
    /// Takes in the next record, and returns the call that it ends, if it ends one.
    ///
    /// Begin with the earlier records of the calls that were open at the period's start, and drop
    /// what is returned for those.
    pub fn read(&mut self, index: u64, record: &Record) -> Option<History> {
        let call = record.call.as_ref()?;
        let history = match self.open.get_mut(call) {
            Some(history) => {
                history.read(index, record);
                history
            }
            // A harness reports on a call that has ended here, and has been counted.
            None if record.event == Event::CallReported => return None,
            None => self.open.entry(call.clone()).or_insert(History::begin(record)?),
        };
        if history.stage.is_open() { None } else { self.open.remove(call) }
    }

    /// The calls that are still open, the oldest first.
    pub fn finish(self) -> impl Iterator<Item = History> {
        BTreeMap::from_iter(self.open).into_values()
    }
}

impl Figures {
    /// Counts one more call.
    pub fn add(&mut self, call: &History) {
        self.calls += 1;
        *self.fates.entry(call.fate()).or_default() += 1;
        self.held += u64::from(call.was_held());
        self.approved += u64::from(call.approved.is_some());
        self.granted += u64::from(!call.grants.is_empty());
        self.observed += u64::from(call.is_observed);
        self.left_to_prompt += u64::from(call.is_left_to_prompt);
        self.failed += u64::from(call.stage == Stage::Ended(Outcome::Failed));
        self.unknown += u64::from(call.stage == Stage::Ended(Outcome::Unknown));
    }

    /// How many have this fate.
    pub fn of(&self, fate: Fate) -> u64 {
        self.fates.get(&fate).copied().unwrap_or_default()
    }
}

impl Default for Figures {
    fn default() -> Self {
        Self {
            calls: 0,
            fates: Fate::ALL.map(|fate| (fate, 0)).into(),
            held: 0,
            approved: 0,
            granted: 0,
            observed: 0,
            left_to_prompt: 0,
            failed: 0,
            unknown: 0,
        }
    }
}
