//! Taking back an approval, which can be done until the call is sent.

use std::sync::Arc;

use lockgate_audit::Event;
use lockgate_policy::Subject;

use super::Refusal;
use crate::state::Change;
use crate::{Call, CallId, CallState, Command, Hold, Result, Step, Vault};

/// Takes a person's vote off a call, and ends the grant that they gave with it.
#[derive(Debug, Clone)]
pub struct TakeBack {
    /// The call.
    pub call: CallId,
    /// Who has voted, under this credential or another.
    pub voter: Arc<Subject>,
    /// Why.
    pub reason: Option<String>,
    /// The store's keys.
    pub vault: Arc<Vault>,
}

impl Command for TakeBack {
    /// The state that the call is then in.
    type Output = Result<CallState, Refusal>;

    fn step(&self, step: &mut Step<'_>) -> Result<Self::Output> {
        let Some((mut call, mut hold)) = step.held_call(&self.call)? else {
            return Ok(Err(Refusal::NotFound));
        };
        let place = hold.votes.iter().position(|vote| vote.is_of(&self.voter, &self.vault));
        let Some(place) = place else { return Ok(Err(Refusal::NotVoted)) };
        if !call.state.is_waiting() {
            return Ok(Err(Refusal::Settled(call.state)));
        }
        let actor = &*self.voter.id;
        let vote = hold.votes.remove(place);
        let entry = step.log_call(&call, Event::VoteWithdrawn).by(Some(actor));
        entry.detail("voter", &*vote.actor).note(self.reason.as_deref());
        entry.record.version = Some(hold.version);
        step.change(Change::Hold(call.id.clone(), hold.clone()));
        step.hold_again(&mut call, hold, actor)?;

        for grant in step.grants(&call.principal)? {
            if grant.call.as_ref() == Some(&call.id) && grant.givers.contains(&vote.actor) {
                step.revoke_grant(&call.principal, grant.id, actor)?;
            }
        }
        Ok(Ok(call.state))
    }
}

impl Step<'_> {
    /// Has an approved call wait again if its votes do not carry it. It gains no time by that.
    pub(super) fn hold_again(&mut self, call: &mut Call, hold: Hold, actor: &str) -> Result<()> {
        // One step may have two causes to.
        let has_moved = |change: &Change| matches!(change, Change::Call(it) if it.id == call.id);
        let is_approved = call.state == CallState::Approved && !self.changes().any(has_moved);
        if is_approved && hold.missing().next().is_some() {
            let entry = self.advance(call, CallState::Held)?.by(Some(actor));
            entry.record.version = Some(hold.version);
            self.change(Change::Hold(call.id.clone(), Hold { reminded: self.now, ..hold }));
        }
        Ok(())
    }
}
