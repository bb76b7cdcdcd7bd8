//! Passing a call to another approver, by hand or as somebody's deputy.
//!
//! That says whom a call is put before, and nothing of who may decide it: no vote reads it. So it
//! can never widen a rule, or let one person count twice.

use std::sync::Arc;

use lockgate_audit::Event;
use lockgate_policy::{Ask, Subject};

use super::Refusal;
use crate::state::Change;
use crate::{CallId, CallState, Command, Handed, Hold, Result, Rules, Step, Voter};

/// Asks another of a held call's approvers to decide it.
#[derive(Debug, Clone)]
pub struct HandOver {
    /// The call.
    pub call: CallId,
    /// Who made it.
    pub caller: Arc<Subject>,
    /// Who hands it over.
    pub from: Arc<Subject>,
    /// To whom.
    pub to: Arc<Subject>,
    /// What they are told.
    pub reason: Option<String>,
    /// The rules in force.
    pub rules: Arc<Rules>,
}

impl Command for HandOver {
    type Output = Result<(), Refusal>;

    fn step(&self, step: &mut Step<'_>) -> Result<Self::Output> {
        let Self { caller, from, to, rules, .. } = self;
        step.check_generation(rules)?;
        let Some((call, mut hold)) = step.held_call(&self.call)? else {
            return Ok(Err(Refusal::NotFound));
        };
        let theirs = hold.open_to(&Voter::Person(from.clone()), caller, &rules.policy);
        if theirs.is_empty() || step.is_revoked(from, rules)? {
            return Ok(Err(Refusal::NotTheirs));
        }
        if call.state != CallState::Held {
            return Ok(Err(Refusal::Settled(call.state)));
        }
        if !hold.may_pass(from, to, caller, rules) || step.is_revoked(to, rules)? {
            return Ok(Err(Refusal::NotToThem));
        }
        // Saying it twice must not tell them twice.
        if hold.handed.iter().any(|it| it.from == from.id && it.to == to.id) {
            return Ok(Ok(()));
        }

        // Who hands a call on no longer has it, and each has one person to hand it to.
        hold.handed.retain(|it| it.from != from.id && it.to != from.id);
        let record = step.next_index();
        hold.handed.push(Handed {
            from: from.id.clone(),
            to: to.id.clone(),
            time: step.now,
            record,
        });
        let entry = step.log_call(&call, Event::CallHandedOver).by(Some(&from.id));
        entry.detail("to", &*to.id).note(self.reason.as_deref());
        entry.record.version = Some(hold.version);
        step.change(Change::Hold(call.id, hold));
        Ok(Ok(()))
    }
}

impl Hold {
    /// Whether `to` can give a vote that the call lacks, and that `from` is an approver for. The
    /// person behind the call never can in another's place.
    pub fn may_pass(&self, from: &Subject, to: &Subject, caller: &Subject, rules: &Rules) -> bool {
        let is_other = |it: &Subject| it.id != to.id && it.person() != to.person();
        let has_voted = |ask: &Ask| {
            let mut votes = self.votes.iter();
            votes.any(|vote| vote.rules.contains(&ask.rule) && vote.is_of(to, &rules.vault))
        };
        let is_shared =
            |ask: &Ask| [from, to].iter().all(|it| rules.policy.may_approve(ask, it, caller));
        is_other(from)
            && is_other(caller)
            && self.missing().any(|(ask, _)| is_shared(ask) && !has_voted(ask))
    }
}
