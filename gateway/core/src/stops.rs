//! The stop switch.

use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Call, Clearance, Result, Step};

/// Whose traffic is refused. Written `all`, `store`, `principal:ID`, `server:NAME` or `run:ID`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(into = "String", try_from = "String")]
pub enum StopTarget {
    /// Everybody's.
    #[display("all")]
    All,
    /// Everybody's, because the store has gone back in time. Only the gateway sets this.
    #[display("store")]
    Store,
    /// One principal's.
    #[display("principal:{_0}")]
    Principal(String),
    /// That of one server.
    #[display("server:{_0}")]
    Server(String),
    /// That of one run.
    #[display("run:{_0}")]
    Run(i64),
}

/// A stop in force.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {
    /// What is stopped.
    pub target: StopTarget,
    /// Who stopped it.
    pub actor: String,
    /// When.
    pub time: Timestamp,
}

/// The stops in force.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Stops(pub Arc<[Stop]>);

/// A stop stands in the way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Stopped(&'static str);

impl Stops {
    /// Whether this very stop is in force.
    pub fn has(&self, target: &StopTarget) -> bool {
        self.0.iter().any(|stop| stop.target == *target)
    }

    /// Leave to hand a call's output to the request that made it, whose run has its labels.
    pub fn clear(&self, call: &Call) -> Result<Clearance, Stopped> {
        self.check(&call.principal, Some(&call.server), |run| run == call.run.id).map(Clearance)
    }

    /// Fails if traffic between `principal` and `server` is stopped, in a run that `is_theirs`.
    pub fn check(
        &self,
        principal: &str,
        server: Option<&str>,
        is_theirs: impl Fn(i64) -> bool,
    ) -> Result<(), Stopped> {
        for stop in &*self.0 {
            let why = match &stop.target {
                StopTarget::All => "An operator has stopped all calls.",
                StopTarget::Store => {
                    "The gateway's store has gone back in time, so all calls are stopped until an \
                     operator has seen what was lost."
                }
                StopTarget::Principal(it) if it == principal => {
                    "An operator has stopped this agent."
                }
                StopTarget::Server(it) if Some(&**it) == server => {
                    "An operator has stopped calls to this server."
                }
                StopTarget::Run(it) if is_theirs(*it) => "An operator has stopped this run.",
                _ => continue,
            };
            return Err(Stopped(why));
        }
        Ok(())
    }
}

impl Step<'_> {
    /// Leave for the run named `taker` to have a call sent, or to get its output.
    pub(crate) fn clear(
        &self,
        call: &Call,
        taker: &Arc<str>,
    ) -> Result<Result<Clearance, Stopped>> {
        let taker = self.live_run(&call.principal, taker)?.map(|run| run.id);
        let is_involved = |run| run == call.run.id || Some(run) == taker;
        let checked = self.state.stops.check(&call.principal, Some(&call.server), is_involved);
        Ok(checked.map(Clearance))
    }
}

impl FromStr for StopTarget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "a target is all, principal:ID, server:NAME or run:ID";
        match text.split_once(':') {
            None if text == "all" => Ok(Self::All),
            None if text == "store" => Ok(Self::Store),
            Some(("principal", principal)) => Ok(Self::Principal(principal.to_owned())),
            Some(("server", server)) => Ok(Self::Server(server.to_owned())),
            Some(("run", id)) => id.parse().map(Self::Run).map_err(|_| FORMS),
            _ => Err(FORMS),
        }
    }
}

impl From<StopTarget> for String {
    fn from(target: StopTarget) -> Self {
        target.to_string()
    }
}

impl TryFrom<String> for StopTarget {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
