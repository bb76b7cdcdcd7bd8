//! A call that nobody decides: its approvers are reminded, and further ones are added.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::Event;
use lockgate_policy::{Ask, Policy, Subject};

use crate::state::Change;
use crate::step::names;
use crate::{CallId, CallState, Command, Hold, Result, Rules, Step};

/// Escalates a held call or reminds its approvers, if either is due. The hold notes that it was
/// done, so any number of replicas may try.
#[derive(Debug)]
pub struct Remind {
    /// The call.
    pub call: CallId,
    /// The rules in force.
    pub rules: Arc<Rules>,
}

impl Command for Remind {
    type Output = ();

    fn step(&self, step: &mut Step<'_>) -> Result<()> {
        step.check_generation(&self.rules)?;
        let Some((call, mut hold)) = step.held_call(&self.call)? else { return Ok(()) };
        if call.state != CallState::Held {
            return Ok(());
        }
        let policy = &self.rules.policy;
        hold.adopt_timing(policy);
        let escalated = hold.escalate(step.now);
        // Everybody who can decide is told of an escalation, so it stands for a reminder too.
        let news = if !escalated.is_empty() {
            Some((Event::CallEscalated, escalated))
        } else if hold.next_reminder().is_some_and(|due| due <= step.now) {
            Some((Event::CallReminded, hold.missing().map(|(ask, _)| ask.rule.clone()).collect()))
        } else {
            None
        };
        if let Some((event, rules)) = news {
            hold.reminded = step.now;
            let record = &mut step.log_call(&call, event).record;
            record.rules = names(&rules);
            record.version = Some(hold.version);
            record.arguments = Some(call.arguments_digest);
            record.policy = Some(policy.version().to_owned());
        }
        step.change(Change::Hold(call.id, hold));
        Ok(())
    }
}

impl Hold {
    /// When [`Remind`] next has something to do.
    pub fn due(&self) -> Option<Timestamp> {
        let expires = self.expires?;
        let escalations = self.missing().filter_map(|(ask, _)| self.escalation_time(ask));
        escalations.chain(self.next_reminder()).min().filter(|due| *due < expires)
    }

    /// Whether there is an ask that `voter` may approve only since it was escalated. That is leave
    /// to decide this one call, so they can give no grant.
    pub fn is_escalated_to(&self, voter: &Subject, caller: &Subject, policy: &Policy) -> bool {
        self.asks.iter().filter(|ask| ask.is_escalated).any(|ask| {
            let before = Ask { is_escalated: false, ..ask.clone() };
            policy.may_approve(ask, voter, caller) && !policy.may_approve(&before, voter, caller)
        })
    }

    /// Puts other asks in the place of its own. A rule stays escalated unless it now waits longer
    /// for that. A new rule starts the clock again, so that its own approvers get their time.
    pub(super) fn replace_asks(&mut self, mut asks: Vec<Ask>, now: Timestamp) {
        for new in &mut asks {
            let Some(old) = self.asks.iter().find(|old| old.rule == new.rule) else {
                self.since = now;
                continue;
            };
            let terms = old.escalate.as_ref().zip(new.escalate.as_ref());
            new.is_escalated =
                old.is_escalated && terms.is_some_and(|(old, new)| new.after <= old.after);
        }
        self.asks = asks;
    }

    /// An escalation shows the call to more people, so it is made only on today's terms.
    fn adopt_timing(&mut self, policy: &Policy) {
        for ask in &mut self.asks {
            let today = policy.ask_of(&ask.rule);
            ask.remind = today.map_or(ask.remind, |today| today.remind);
            if !ask.is_escalated {
                ask.escalate = today.and_then(|today| today.escalate.clone());
            }
        }
    }

    /// Escalates the asks that have lacked votes for long enough, and returns their rules.
    fn escalate(&mut self, now: Timestamp) -> Vec<Arc<str>> {
        let is_due = |ask: &&Ask| self.escalation_time(ask).is_some_and(|time| time <= now);
        let due = self.missing().map(|(ask, _)| ask).filter(is_due);
        let rules: Vec<_> = due.map(|ask| ask.rule.clone()).collect();
        for ask in &mut self.asks {
            ask.is_escalated |= rules.contains(&ask.rule);
        }
        rules
    }

    fn escalation_time(&self, ask: &Ask) -> Option<Timestamp> {
        let escalation = ask.escalate.as_ref().filter(|_| !ask.is_escalated)?;
        self.since.checked_add(escalation.after).ok()
    }

    fn next_reminder(&self) -> Option<Timestamp> {
        let interval: Duration = self.missing().map(|(ask, _)| ask.reminder_interval()).min()?;
        self.reminded.checked_add(interval).ok()
    }
}
