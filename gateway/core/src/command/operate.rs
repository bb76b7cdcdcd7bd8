//! What an operator does to stops, runs, grants, votes and calls of unknown fate.

use std::sync::Arc;

use lockgate_audit::{Event, Outcome};

use crate::state::Change;
use crate::{Call, CallId, Command, Result, Step, StopTarget};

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

/// What an operator can do. What is done to a run is done to its whole conversation.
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
    /// Takes this principal's vote off a call that waits. If the call was approved, it is held
    /// again when it is claimed.
    WithdrawVote(CallId, String),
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
                    for run in [run.clone()].into_iter().chain(step.companions(*id)?) {
                        step.end_run(run, Some(&self.actor))?;
                    }
                    Ok(true)
                }
                _ => Ok(false),
            },
            Act::RevokeGrant(principal, id) => step.revoke_grant(principal, *id, &self.actor),
            Act::WithdrawVote(id, voter) => self.withdraw_vote(step, id, voter),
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
        let mut targets = vec![target.clone()];
        if let StopTarget::Run(run) = target {
            targets.extend(step.companions(*run)?.iter().map(|run| StopTarget::Run(run.id)));
        }
        let mut has_changed = false;
        for target in &targets {
            if let Some(entry) = step.switch(target, is_stop, &self.actor)? {
                entry.note(self.note.as_deref());
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    fn withdraw_vote(&self, step: &mut Step<'_>, id: &CallId, voter: &str) -> Result<bool> {
        let Some((call, mut hold)) = step.held_call(id)? else { return Ok(false) };
        if !call.state.is_waiting() || hold.votes.iter().all(|vote| vote.actor != voter) {
            return Ok(false);
        }
        hold.votes.retain(|vote| vote.actor != voter);
        step.change(Change::Hold(call.id.clone(), hold));
        step.log_call(&call, Event::VoteWithdrawn).by(Some(&self.actor)).detail("voter", voter);
        Ok(true)
    }
}
