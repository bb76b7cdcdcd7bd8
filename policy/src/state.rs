//! What policy remembers between calls, as an interface that the store implements.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::provenance::Provenance;

/// The memory of one call's principal and run, as it stands before that call.
///
/// A decision calls only the methods that its rules need.
pub trait State {
    /// Why the memory could not be read. The call is then refused.
    type Error;

    /// The run's labels, and those of the principal that have not expired.
    fn labels(&mut self) -> Result<Labels, Self::Error>;

    /// The run's tool calls, by `SERVER/TOOL`.
    fn tallies(&mut self) -> Result<Tallies, Self::Error>;

    /// How often this very call, with equal arguments, was started in this run.
    fn repeats(&mut self) -> Result<u64, Self::Error>;

    /// What was asked for, shown and sent in this run's conversation.
    fn provenance(&mut self) -> Result<Provenance, Self::Error>;

    /// The millionths charged to a budget after `since`, by this run, this principal or all.
    fn spent(&mut self, budget: &str, per: Per, since: Timestamp) -> Result<i64, Self::Error>;

    /// No less than [`Self::spent`], for a state that can tell that more cheaply.
    fn spent_at_most(
        &mut self,
        budget: &str,
        per: Per,
        since: Timestamp,
    ) -> Result<i64, Self::Error> {
        self.spent(budget, per, since)
    }

    /// Whether the handle `name` was issued with all of these values to this run or principal.
    fn owns(&mut self, name: &str, values: &[String], per: Per) -> Result<bool, Self::Error>;
}

/// The labels in force.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    /// On the run.
    pub run: Vec<String>,
    /// On the principal, in all its runs.
    pub principal: Vec<String>,
}

/// A run's tool calls, by `SERVER/TOOL`.
pub type Tallies = BTreeMap<String, Tally>;

/// A run's calls to one tool.
///
/// The `last_` fields are ordinals from one growing sequence, of which each start and each end in
/// the run takes the next. Zero means never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Calls that were started.
    pub started: u64,
    /// Calls that ended with a result that is not an error.
    pub completed: u64,
    /// Calls that failed, were cancelled or are of unknown fate. A delegated call is in neither
    /// until its harness reports on it.
    pub failed: u64,
    /// Calls that are out at their server now.
    pub running: u64,
    /// The ordinal of the latest start.
    pub last_started: u64,
    /// The ordinal of the latest completion.
    pub last_completed: u64,
    /// The ordinal of the latest failure.
    pub last_failed: u64,
    /// The ordinal at which the latest delegated call was left to its harness, until that reports.
    pub unreported: u64,
}

/// Who shares a budget or owns a handle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    /// Each run by itself.
    Run,
    /// All runs of one principal.
    #[default]
    Principal,
    /// Everybody together. For budgets only.
    All,
}

impl Per {
    /// The lower-case name, as it is serialized.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Principal => "principal",
            Self::All => "all",
        }
    }
}

impl fmt::Display for Per {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The memory before any call.
#[derive(Debug)]
pub struct Blank;

impl State for Blank {
    type Error = Infallible;

    fn labels(&mut self) -> Result<Labels, Infallible> {
        Ok(Labels::default())
    }

    fn tallies(&mut self) -> Result<Tallies, Infallible> {
        Ok(Tallies::new())
    }

    fn repeats(&mut self) -> Result<u64, Infallible> {
        Ok(0)
    }

    fn provenance(&mut self) -> Result<Provenance, Infallible> {
        Ok(Provenance::default())
    }

    fn spent(&mut self, _: &str, _: Per, _: Timestamp) -> Result<i64, Infallible> {
        Ok(0)
    }

    fn owns(&mut self, _: &str, values: &[String], _: Per) -> Result<bool, Infallible> {
        Ok(values.is_empty())
    }
}
