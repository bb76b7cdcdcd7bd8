//! What an operator does to stops, runs and grants. Each gives whether it changed anything.

use std::sync::Arc;

use lockgate_audit::Event;
use lockgate_policy::Kind;

use crate::state::Change;
use crate::{Command, Entry, Result, Step, Stop, StopTarget, Stops};

/// Refuses the target's traffic from now on.
#[derive(Debug)]
pub struct SetStop {
    /// What is stopped.
    pub target: StopTarget,
    /// Who stops it.
    pub actor: String,
    /// Why.
    pub reason: Option<String>,
}

/// Lifts a stop.
#[derive(Debug)]
pub struct Resume {
    /// What was stopped.
    pub target: StopTarget,
    /// Who lifts it.
    pub actor: String,
}

/// Ends a run, so that the next call under its name begins afresh.
#[derive(Debug)]
pub struct EndRun {
    /// Its id.
    pub run: i64,
    /// Who ends it.
    pub actor: String,
}

/// Takes back a grant.
#[derive(Debug)]
pub struct RevokeGrant {
    /// Who has it.
    pub principal: Arc<str>,
    /// Its id.
    pub grant: u64,
    /// Who takes it back.
    pub actor: String,
}

impl Command for SetStop {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        if step.state.stops.has(&self.target) {
            return Ok(false);
        }
        let stop = Stop { target: self.target.clone(), actor: self.actor.clone(), time: step.now };
        let stops = step.state.stops.0.iter().cloned().chain([stop]);
        step.change(Change::Stops(Stops(stops.collect())));
        step.log_stop(Event::StopSet, &self.target, &self.actor)?.note(self.reason.as_deref());
        Ok(true)
    }
}

impl Command for Resume {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        if !step.state.stops.has(&self.target) {
            return Ok(false);
        }
        let stops = step.state.stops.0.iter().filter(|stop| stop.target != self.target);
        step.change(Change::Stops(Stops(stops.cloned().collect())));
        step.log_stop(Event::StopLifted, &self.target, &self.actor)?;
        Ok(true)
    }
}

impl Command for EndRun {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        match step.state.runs.get(&self.run)? {
            Some(run) if run.ended.is_none() => {
                step.end_run(run.clone(), Some(&self.actor))?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}

impl Command for RevokeGrant {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        let mut grants = step.state.grants.get(&self.principal)?.clone();
        let place = grants.iter().position(|it| it.id == self.grant && it.is_live(step.now));
        let Some(place) = place else { return Ok(false) };
        let grant = grants.remove(place);
        step.change(Change::Grants(self.principal.clone(), grants));
        let entry = step.log(Event::GrantRevoked).target(Kind::Tool, &grant.server, &grant.tool);
        entry.by(Some(&self.actor)).detail("grants", vec![grant.id]);
        entry.record.principal = Some(self.principal.to_string());
        Ok(true)
    }
}

impl Step<'_> {
    fn log_stop(&mut self, event: Event, target: &StopTarget, actor: &str) -> Result<&mut Entry> {
        let state = self.state;
        let entry = self.log(event).by(Some(actor)).detail("target", target.to_string());
        match target {
            StopTarget::All => {}
            StopTarget::Principal(principal) => entry.record.principal = Some(principal.clone()),
            StopTarget::Server(server) => entry.record.server = Some(server.clone()),
            StopTarget::Run(id) => {
                if let Some(run) = state.runs.get(id)? {
                    entry.about(&run.principal, &run.name);
                }
            }
        }
        Ok(entry)
    }
}
