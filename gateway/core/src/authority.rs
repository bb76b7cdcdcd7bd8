//! Authority is checked when it is used. A vote or a grant counts only while its givers and its
//! rule would still allow it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use lockgate_policy::{Approver, Ask, Kind, Subject};

use crate::{ArgumentDigests, Call, Halt, Hold, Result, Rules, Stale, Step};

/// Who some principals are today, as persons. None for one whose credential is gone.
pub type People = HashMap<String, Option<Arc<Subject>>>;

/// All that says who may approve the calls of one caller.
pub(crate) struct Authority<'a> {
    pub(crate) rules: &'a Rules,
    pub(crate) people: &'a People,
    pub(crate) caller: &'a Subject,
}

impl Step<'_> {
    /// Whether a credential has ended since the request that showed it was let in: its key is
    /// revoked or has expired, or its person is disabled.
    pub(crate) fn is_revoked(&self, subject: &Subject, rules: &Rules) -> Result<bool> {
        // Both are asked for before either is needed, so that they are loaded together.
        let disabled = rules.vault.person(subject).map(|person| self.state.disabled.get(&person));
        if let Some(name) = &subject.key {
            // A key of the config takes over the name of a stored one.
            let is_configured = || rules.config.keys.iter().any(|key| key.name == *name);
            let end = self.state.key_ends.get(&subject.id)?;
            if end.is_some_and(|end| end <= self.now) && !is_configured() {
                return Ok(true);
            }
        }
        Ok(disabled.transpose()?.is_some_and(|is_disabled| *is_disabled))
    }

    /// Takes from a hold's votes whatever their voters could not give today.
    pub(crate) fn drop_lapsed_votes(&self, hold: &mut Hold, by: &Authority<'_>) -> Result<()> {
        for ask in hold.asks.clone() {
            // The harness's own prompt is answered with the caller's credential.
            let is_clients =
                |actor: &str| *actor == *by.caller.id && ask.approvers.contains(&Approver::Client);
            let votes = hold.votes.iter().filter(|vote| vote.rules.contains(&ask.rule));
            let voters = votes.map(|vote| &vote.actor).filter(|actor| !is_clients(actor));
            let entitled = self.entitled(&ask, voters.cloned().collect(), by)?;
            hold.retain_votes(&ask.rule, |vote| {
                is_clients(&vote.actor) || entitled.contains(&vote.actor)
            });
        }
        Ok(())
    }

    /// Takes out of `asks` those that a grant answers, and returns those grants.
    pub(crate) fn apply_grants(
        &self,
        call: &Call,
        arguments: Option<&ArgumentDigests>,
        asks: &mut Vec<Ask>,
        by: &Authority<'_>,
    ) -> Result<Vec<u64>> {
        let mut used = Vec::new();
        if call.kind != Kind::Tool || asks.iter().all(|ask| ask.grants.is_empty()) {
            return Ok(used);
        }
        let mut grants: Vec<_> = self.state.grants.get(&call.principal)?.iter().collect();
        grants.retain(|grant| grant.is_live(self.now) && grant.covers(call, arguments));
        // One of a limited number is spent only where no other grant will do.
        grants.sort_by_key(|grant| grant.would_count(&call.id));
        for grant in grants {
            let mut answered = Vec::new();
            for ask in asks.iter().filter(|ask| grant.is_permitted_by(ask)) {
                if self.entitled(ask, grant.givers.clone(), by)?.len() >= ask.quorum as usize {
                    answered.push(ask.rule.clone());
                }
            }
            if !answered.is_empty() {
                asks.retain(|ask| !answered.contains(&ask.rule));
                used.push(grant.id);
            }
        }
        Ok(used)
    }

    /// Those of `actors` who could approve `ask` today, one for each person.
    fn entitled(&self, ask: &Ask, actors: Vec<String>, by: &Authority<'_>) -> Result<Vec<String>> {
        if actors.iter().any(|actor| !by.people.contains_key(actor)) {
            return Err(Halt::Stale(Stale::People(actors)));
        }
        let mut persons = HashSet::new();
        let mut entitled = Vec::new();
        for actor in actors {
            if let Some(Some(person)) = by.people.get(&actor)
                && !self.is_revoked(person, by.rules)?
                && by.rules.policy.may_approve(ask, person, by.caller)
                && persons.insert(person.person())
            {
                entitled.push(actor);
            }
        }
        Ok(entitled)
    }
}
