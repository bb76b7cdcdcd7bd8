//! The stop switch.

use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::Event;
use serde::{Deserialize, Serialize};

use crate::state::Change;
use crate::{Call, Clearance, Entry, Result, Step};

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
    /// The record that set it, and has its reason. Earlier releases did not note that.
    pub record: Option<u64>,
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
    /// The stops in force.
    pub(crate) fn stops(&self) -> &Stops {
        let changed = self.changes().find_map(|change| match change {
            Change::Stops(stops) => Some(stops),
            _ => None,
        });
        changed.unwrap_or(&self.state.stops)
    }

    /// Sets or lifts a stop, and lends its record if that is a change.
    pub(crate) fn switch(
        &mut self,
        target: &StopTarget,
        is_stop: bool,
        actor: &str,
    ) -> Result<Option<&mut Entry>> {
        if self.stops().has(target) == is_stop {
            return Ok(None);
        }
        let others = self.stops().0.iter().filter(|stop| stop.target != *target).cloned();
        let record = Some(self.next_index());
        let stop = Stop { target: target.clone(), actor: actor.to_owned(), time: self.now, record };
        self.change(Change::Stops(Stops(others.chain(is_stop.then_some(stop)).collect())));

        let run = if let StopTarget::Run(id) = target { self.run(*id)? } else { None };
        let entry = self.log(if is_stop { Event::StopSet } else { Event::StopLifted });
        entry.by(Some(actor)).detail("target", target.to_string());
        match (target, run) {
            (StopTarget::Principal(principal), _) => {
                entry.record.principal = Some(principal.clone())
            }
            (StopTarget::Server(server), _) => entry.record.server = Some(server.clone()),
            (_, Some(run)) => _ = entry.about(&run.principal, &run.name),
            _ => {}
        }
        Ok(Some(entry))
    }

    /// Leave for the run named `taker` to have a call sent, or to get its output.
    pub(crate) fn clear(
        &self,
        call: &Call,
        taker: &Arc<str>,
    ) -> Result<Result<Clearance, Stopped>> {
        let takers = self.runs_named(&call.principal, self.person_of(call)?, taker)?;
        let is_involved = |run| run == call.run.id || takers.iter().any(|taker| taker.id == run);
        let checked = self.stops().check(&call.principal, Some(&call.server), is_involved);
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
