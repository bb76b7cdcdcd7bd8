//! Spending an approval on one execution.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_policy::{Ask, Decision, Effect, Verdicts};

use super::arrive::REVOKED;
use super::{Decides, Prompt};
use crate::authority::Authority;
use crate::evaluation::Situation;
use crate::{
    Call, CallId, CallState, Command, Evaluated, Hold, People, Permit, Repeat, Result, Step,
    Stopped,
};

/// Decides an approved call again, and starts it if the approval still covers it. Of any number of
/// claims, one at most gets a permit; the others find the call as that one left it.
///
/// A call that is still held starts only if policy would now let it pass as a new one.
#[derive(Debug, Clone)]
pub struct Claim {
    /// The call.
    pub call: CallId,
    /// The name of the run that waits for it.
    pub run: Arc<str>,
    /// The version whose arguments were evaluated.
    pub version: u64,
    /// The call as it would be sent now, under today's rules and definition.
    pub evaluated: Evaluated,
    /// Its voters, as far as they have been looked up.
    pub people: People,
    /// Its waiter is a hook that can have its harness ask before the tool runs.
    pub can_prompt: bool,
}

impl Command for Claim {
    /// A waiter whose own run is stopped is refused, and the approval stands.
    type Output = Option<Result<Permit, Stopped>>;

    fn step(&self, step: &mut Step<'_>) -> Result<Self::Output> {
        let case = &self.evaluated.case;
        step.check_generation(&case.rules)?;
        let Some((mut call, mut hold)) = step.held_call(&self.call)? else { return Ok(None) };
        if !call.state.is_waiting() || hold.version != self.version {
            return Ok(None);
        }
        if call.state == CallState::Held {
            return Ok(self.start_unasked(step, call)?.map(Ok));
        }
        if let Some((cause, reason)) = self.obstacle(step, &call)? {
            step.overrule(&mut call, cause)?.note(Some(&reason));
            return Ok(None);
        }
        if let Err(stopped) = step.clear(&call, &self.run)? {
            return Ok(Some(Err(stopped)));
        }
        let (decision, repeat) = step.decide_again(&self.evaluated, &call)?;
        if decision.effect == Effect::Deny {
            call.decided(case, &decision);
            let entry = step.advance(&mut call, CallState::Denied)?;
            entry.decided(case, &decision).note(Some(&decision.messages.join(" ")));
            return Ok(None);
        }

        let authority =
            Authority { rules: &case.rules, people: &self.people, caller: &case.subject };
        // The caller never asked for edited arguments, so they run on people's word or not at all.
        let is_edited = hold.version > 1;
        if !is_edited || !decision.asks.is_empty() {
            let mut asks = decision.asks.clone();
            // A rule may have asked about what a check has masked, and can no longer be seen to.
            if case.verdicts.have_masks() {
                let is_gone = |old: &&Ask| decision.asks.iter().all(|new| new.rule != old.rule);
                asks.extend(hold.asks.iter().filter(is_gone).cloned());
            }
            adopt_terms(&mut hold, asks, step.now);
        }
        step.drop_lapsed_votes(&mut hold, &authority)?;
        let mut unmet: Vec<Ask> = hold.missing().map(|(ask, _)| ask.clone()).collect();
        let digests = self.evaluated.digests.as_ref();
        let grants = if is_edited {
            Vec::new()
        } else {
            step.apply_grants(&call, digests, &mut unmet, &authority)?
        };
        let prompt = self.can_prompt.then(|| Prompt::take_from(&mut unmet, &decision)).flatten();
        if unmet.is_empty() {
            let (permit, entry) = step.start(call, case, &decision, repeat, grants)?;
            entry.record.version = Some(hold.version);
            return Ok(Some(Ok(permit.after(prompt, entry))));
        }
        // What a grant answers needs no votes.
        let met = hold.asks.iter().filter(|ask| hold.lacks(ask) == 0);
        hold.asks = met.cloned().chain(unmet).collect();
        step.hold(&mut call, case, &decision, hold)?;
        Ok(None)
    }
}

impl Decides for Claim {
    fn facts(&mut self) -> (Option<&mut Evaluated>, &mut People) {
        (Some(&mut self.evaluated), &mut self.people)
    }

    fn checked(&self, verdicts: Verdicts) -> Self {
        Self { evaluated: self.evaluated.checked(verdicts), ..self.clone() }
    }
}

impl Claim {
    /// Starts a held call about which policy no longer asks. Any other is left as it is.
    fn start_unasked(&self, step: &mut Step<'_>, call: Call) -> Result<Option<Permit>> {
        let case = &self.evaluated.case;
        // Edited arguments are not the caller's, and a mask may hide what a rule asked about.
        if self.version > 1
            || case.verdicts.have_masks()
            || self.obstacle(step, &call)?.is_some()
            || step.clear(&call, &self.run)?.is_err()
        {
            return Ok(None);
        }
        let (decision, repeat) = step.decide_again(&self.evaluated, &call)?;
        if decision.effect != Effect::Allow {
            return Ok(None);
        }
        let (permit, entry) = step.start(call, case, &decision, repeat, Vec::new())?;
        entry.detail("no_longer_asked", true);
        Ok(Some(permit))
    }

    /// What bars the call whatever policy says, and why.
    fn obstacle(&self, step: &Step<'_>, call: &Call) -> Result<Option<(&'static str, String)>> {
        let case = &self.evaluated.case;
        let reason = if case.definition != call.definition {
            "The tool's definition changed while the call was held."
        } else if !case.is_as_sent() {
            "The policy now masks part of the arguments that were approved."
        } else if step.is_revoked(&case.subject, &case.rules)? {
            REVOKED
        } else {
            let stopped = step.stops().clear(call).err();
            return Ok(stopped.map(|stopped| ("stop", stopped.to_string())));
        };
        Ok(Some(("gateway", reason.to_owned())))
    }
}

impl Step<'_> {
    /// What policy says now of a call that was held. With it comes its row among the repeats.
    pub(super) fn decide_again(
        &self,
        evaluated: &Evaluated,
        call: &Call,
    ) -> Result<(Decision, Option<Repeat>)> {
        let erased = self.erased_repeats(call);
        let repeat = match call.fingerprint {
            Some(fingerprint) => self.repeat(call.run.id, fingerprint)?,
            None => None,
        };
        let repeats = repeat.as_ref().map_or(0, |repeat| repeat.started) + erased?.started;
        let situation = Situation { run: call.run.id, repeats, is_free: false };
        Ok((self.decide(evaluated, situation)?, repeat))
    }
}

/// Puts today's asks in a hold. A vote that was cast on laxer terms does not count on them.
fn adopt_terms(hold: &mut Hold, asks: Vec<Ask>, now: Timestamp) {
    for new in &asks {
        let is_as_strict = |old: &Ask| {
            old.rule == new.rule
                && old.quorum >= new.quorum
                && old.approvers.iter().all(|approver| new.approvers.contains(approver))
        };
        if !hold.asks.iter().any(is_as_strict) {
            hold.retain_votes(&new.rule, |_| false);
        }
    }
    hold.replace_asks(asks, now);
}
