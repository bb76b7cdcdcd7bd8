//! What an operator does to stops, runs, grants and calls of unknown fate.

use std::sync::Arc;

use lockgate_audit::{Event, Outcome};
use lockgate_policy::Kind;

use crate::state::Change;
use crate::{Call, CallId, Command, Result, Step, Stop, StopTarget, Stops};

/// An operator's act. Gives whether it changed anything.
#[derive(Debug)]
pub struct Operate {
    /// Whose it is.
    pub actor: String,
    /// What is done.
    pub act: Act,
    /// Why, or how it is known.
    pub note: Option<String>,
}

/// What an operator can do.
#[derive(Debug)]
pub enum Act {
    /// Refuses the target's traffic from now on.
    Stop(StopTarget),
    /// Lifts a stop.
    Resume(StopTarget),
    /// Ends the run with this id, so that the next call under its name begins afresh.
    EndRun(i64),
    /// Takes back this principal's grant with this id.
    RevokeGrant(Arc<str>, u64),
    /// Says what came of a call of unknown fate.
    Settle(CallId, Outcome),
}

impl Command for Operate {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        match &self.act {
            Act::Stop(target) => self.switch(step, target, true),
            Act::Resume(target) => self.switch(step, target, false),
            Act::EndRun(id) => match step.state.runs.get(id)? {
                Some(run) if run.ended.is_none() => {
                    step.end_run(run.clone(), Some(&self.actor)).map(|()| true)
                }
                _ => Ok(false),
            },
            Act::RevokeGrant(principal, id) => self.revoke(step, principal, *id),
            Act::Settle(id, outcome) => {
                let Some(mut call) = step.call(id)?.filter(Call::is_unsettled) else {
                    return Ok(false);
                };
                step.settle(&mut call, *outcome).by(Some(&self.actor)).note(self.note.as_deref());
                Ok(true)
            }
        }
    }
}

impl Operate {
    fn switch(&self, step: &mut Step<'_>, target: &StopTarget, is_stop: bool) -> Result<bool> {
        let state = step.state;
        if state.stops.has(target) == is_stop {
            return Ok(false);
        }
        let others = state.stops.0.iter().filter(|stop| stop.target != *target).cloned();
        let stop = Stop { target: target.clone(), actor: self.actor.clone(), time: step.now };
        step.change(Change::Stops(Stops(others.chain(is_stop.then_some(stop)).collect())));

        let entry = step.log(if is_stop { Event::StopSet } else { Event::StopLifted });
        entry.by(Some(&self.actor)).detail("target", target.to_string()).note(self.note.as_deref());
        match target {
            StopTarget::All | StopTarget::Store => {}
            StopTarget::Principal(principal) => entry.record.principal = Some(principal.clone()),
            StopTarget::Server(server) => entry.record.server = Some(server.clone()),
            StopTarget::Run(id) => {
                if let Some(run) = state.runs.get(id)? {
                    entry.about(&run.principal, &run.name);
                }
            }
        }
        Ok(true)
    }

    fn revoke(&self, step: &mut Step<'_>, principal: &Arc<str>, id: u64) -> Result<bool> {
        let mut grants = step.state.grants.get(principal)?.clone();
        let place = grants.iter().position(|it| it.id == id && it.is_live(step.now));
        let Some(place) = place else { return Ok(false) };
        let grant = grants.remove(place);
        step.change(Change::Grants(principal.clone(), grants));
        let entry = step.log(Event::GrantRevoked).target(Kind::Tool, &grant.server, &grant.tool);
        entry.by(Some(&self.actor)).detail("grants", vec![id]);
        entry.record.principal = Some(principal.to_string());
        Ok(true)
    }
}
