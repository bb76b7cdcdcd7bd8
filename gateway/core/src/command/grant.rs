//! A grant's life: it is given, releases calls that wait, is spent, and is revoked.

use std::sync::Arc;

use lockgate_audit::Event;
use lockgate_config::PayloadMode;
use lockgate_policy::{Ask, Grant, Kind, Subject, Verdicts};
use lockgate_wire::Json;

use super::Decides;
use crate::authority::Authority;
use crate::state::Change;
use crate::step::names;
use crate::{
    ArgumentDigests, Call, CallId, CallState, Command, Entry, Evaluated, Hold, People, Reach,
    Result, Rules, StandingGrant, Step,
};

/// Approves a held call if grants now answer all that it waits for. Gives whether they did. Like
/// any approval, that is checked again when it is claimed.
#[derive(Debug, Clone)]
pub struct Release {
    /// The call.
    pub call: CallId,
    /// Who made it.
    pub caller: Arc<Subject>,
    /// Its arguments as it came.
    pub arguments: Option<ArgumentDigests>,
    /// Who has just given a grant.
    pub actor: Arc<str>,
    /// The rules in force.
    pub rules: Arc<Rules>,
    /// Givers and voters, as far as they have been looked up.
    pub people: People,
}

impl Command for Release {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        step.check_generation(&self.rules)?;
        let Some((mut call, hold)) = step.held_call(&self.call)? else { return Ok(false) };
        // No grant covers edited arguments. A stopped call would be denied as soon as it is approved.
        if call.state != CallState::Held || hold.version > 1 || step.stops().clear(&call).is_err() {
            return Ok(false);
        }
        let authority =
            Authority { rules: &self.rules, people: &self.people, caller: &self.caller };
        let mut unmet: Vec<Ask> = hold.missing().map(|(ask, _)| ask.clone()).collect();
        let used = step.apply_grants(&call, self.arguments.as_ref(), &mut unmet, &authority)?;
        if used.is_empty() || !unmet.is_empty() {
            return Ok(false);
        }

        // It is counted now, so that no call which comes later takes its place.
        step.spend_grants(&call, &used)?;
        let mut grants = step.grants(&call.principal)?;
        for grant in grants.iter_mut().filter(|grant| used.contains(&grant.id)) {
            if !grant.released.contains(&call.id) {
                grant.released.push(call.id.clone());
            }
        }
        step.change(Change::Grants(call.principal.clone(), grants));
        let entry = step.advance(&mut call, CallState::Approved)?.by(Some(&self.actor));
        entry.detail("grants", used).record.version = Some(hold.version);
        step.change(Change::Hold(call.id, hold));
        Ok(true)
    }
}

impl Decides for Release {
    fn facts(&mut self) -> (Option<&mut Evaluated>, &mut People) {
        (None, &mut self.people)
    }

    fn checked(&self, _: Verdicts) -> Self {
        self.clone()
    }
}

impl Step<'_> {
    /// A principal's grants, as this step has left them so far.
    pub(crate) fn grants(&self, principal: &Arc<str>) -> Result<Vec<StandingGrant>> {
        let changed = self.changes().find_map(|change| match change {
            Change::Grants(whose, grants) if whose == principal => Some(grants),
            _ => None,
        });
        match changed {
            Some(grants) => Ok(grants.clone()),
            None => self.state.grants.get(principal).cloned(),
        }
    }

    /// Gives the grant that all voters of an approved call have voted for, if there is one.
    pub(super) fn give_grant(
        &mut self,
        call: &Call,
        hold: &Hold,
        arguments: Option<&ArgumentDigests>,
        actor: &str,
    ) -> Result<()> {
        let Some(Reach { is_for_run, life, narrowing }) = hold.agreed_grant(call) else {
            return Ok(());
        };
        let pattern = match arguments {
            _ if narrowing.same.is_empty() => None,
            Some(arguments) => Some(arguments.pattern(&narrowing.same)),
            None => return Ok(()),
        };
        let mut grant = StandingGrant {
            id: self.next_index(),
            principal: call.principal.clone(),
            server: call.server.clone(),
            tool: call.tool.clone(),
            definition: call.definition,
            rules: hold.asks.iter().map(|ask| ask.rule.clone()).collect(),
            run: is_for_run.then_some(call.run.id),
            expires: life.map(|life| self.after(life)),
            actor: actor.to_owned(),
            givers: hold.votes.iter().map(|vote| vote.actor.clone()).collect(),
            created: self.now,
            call: Some(call.id.clone()),
            arguments: pattern,
            calls: narrowing.calls.map(|calls| calls.get().into()),
            used: 0,
            released: Vec::new(),
        };

        let entry = self.log_call(call, Event::GrantGiven).by(Some(actor));
        entry.detail("for", life.map_or(Grant::Run, Grant::For).to_string());
        entry.record.rules = names(&grant.rules);
        if is_for_run && life.is_some() {
            entry.detail("in_run", true);
        }
        if let Some(calls) = grant.calls {
            entry.detail("calls", calls);
        }
        if grant.arguments.is_some() {
            entry.unsealed.push(("same", Json::of(&narrowing.same), PayloadMode::Kept));
        }

        // Revoking a grant must end what it allows, so no twin may stay behind it.
        let mut grants = self.grants(&call.principal)?;
        let twins: Vec<_> = grants.extract_if(.., |it| it.is_like(&grant)).collect();
        for twin in twins {
            if twin.is_live(self.now) {
                self.log_revocation(&twin, actor).detail("replaced_by", grant.id);
                grant.released.extend(twin.released);
            }
        }
        grants.push(grant);
        self.change(Change::Grants(call.principal.clone(), grants));
        Ok(())
    }

    /// Counts `call` against those of the grants `used` that are for a number of calls.
    pub(super) fn spend_grants(&mut self, call: &Call, used: &[u64]) -> Result<()> {
        let mut grants = self.grants(&call.principal)?;
        let counts =
            |grant: &StandingGrant| used.contains(&grant.id) && grant.would_count(&call.id);
        if grants.iter().any(counts) {
            grants.iter_mut().filter(|grant| counts(grant)).for_each(|grant| grant.used += 1);
            self.change(Change::Grants(call.principal.clone(), grants));
        }
        Ok(())
    }

    /// Ends a grant, and holds again the calls that it has released and that have yet to be sent.
    /// Returns whether it was in force.
    pub(super) fn revoke_grant(
        &mut self,
        principal: &Arc<str>,
        id: u64,
        actor: &str,
    ) -> Result<bool> {
        let mut grants = self.grants(principal)?;
        let place = grants.iter().position(|it| it.id == id && it.is_live(self.now));
        let Some(place) = place else { return Ok(false) };
        let grant = grants.remove(place);
        self.change(Change::Grants(principal.clone(), grants));
        self.log_revocation(&grant, actor);

        // Each is asked for before any is needed, so that they are loaded together.
        let released: Vec<_> = grant.released.iter().map(|call| self.held_call(call)).collect();
        for found in released {
            if let Some((mut call, hold)) = found? {
                self.hold_again(&mut call, hold, actor)?;
            }
        }
        Ok(true)
    }

    fn log_revocation(&mut self, grant: &StandingGrant, actor: &str) -> &mut Entry {
        let entry = self.log(Event::GrantRevoked).target(Kind::Tool, &grant.server, &grant.tool);
        entry.record.principal = Some(grant.principal.to_string());
        entry.by(Some(actor)).detail("grants", vec![grant.id])
    }
}
