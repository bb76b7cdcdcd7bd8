//! Whose votes would have counted.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lockgate_config::KeyKind;
use lockgate_policy::{Ask, Policy, Subject};
use lockgate_source::HumanDuration;
use lockgate_store::Holder;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PastPrincipal;

/// Who could have approved under one rule.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Approvers {
    /// The rule or budget, or `default`.
    pub rule: Arc<str>,
    /// How many distinct people it took.
    pub quorum: u32,
    /// Its approvers, as the policy wrote them.
    pub named: Vec<String>,
    /// The people's credentials that those covered.
    pub people: Vec<PossibleApprover>,
}

/// A person who could have approved.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PossibleApprover {
    /// Who it is.
    #[serde(flatten)]
    pub who: PastPrincipal,
    /// Which calls, in words.
    pub calls: String,
}

/// The approvers of each rule that may have `held` a caller's calls.
pub(super) fn of(policy: &Policy, held: &[(Ask, &Subject)], holders: &[Holder]) -> Vec<Approvers> {
    let mut rules: BTreeMap<_, (_, HashMap<_, _>)> = BTreeMap::new();
    for (ask, caller) in held {
        let (_, callers) = rules.entry(&ask.rule).or_insert_with(|| (ask, HashMap::new()));
        callers.insert(caller.person(), *caller);
    }
    let approvers = rules.into_values().map(|(ask, callers)| {
        let voters = holders.iter().filter(|it| it.kind == KeyKind::Person);
        let people = voters.filter_map(|voter| {
            let calls = calls(policy, ask, voter, &callers)?;
            Some(PossibleApprover { who: PastPrincipal::of(policy, voter), calls })
        });
        Approvers {
            rule: ask.rule.clone(),
            quorum: ask.quorum,
            named: ask.approvers.iter().map(ToString::to_string).collect(),
            people: people.collect(),
        }
    });
    approvers.collect()
}

/// Which calls a voter could approve, if any, of those that these people's agents make.
fn calls(
    policy: &Policy,
    ask: &Ask,
    voter: &Holder,
    callers: &HashMap<String, &Subject>,
) -> Option<String> {
    // All that matters of a caller is whether it is the voter's own.
    let person = voter.subject.person();
    let own = callers.get(&person);
    let other = callers.iter().find(|(it, _)| **it != person).map(|(_, caller)| caller);
    let under = |ask: &Ask| {
        let may = |caller: &&Subject| policy.may_approve(ask, &voter.subject, caller);
        match (own.map(may), other.map(may)) {
            (Some(false), Some(true)) => Some("all but their own agents'"),
            (Some(true), None | Some(false)) => Some("only their own agents'"),
            (_, Some(true)) => Some("all"),
            _ => None,
        }
    };
    let escalated = ask.escalate.as_ref().and_then(|escalation| {
        let calls = under(&Ask { is_escalated: true, ..ask.clone() })?;
        Some((calls, HumanDuration(escalation.after)))
    });
    match (under(ask), escalated) {
        (Some(first), Some((later, after))) if first != later => {
            Some(format!("{first}; after {after}, {later}"))
        }
        (Some(calls), _) => Some(calls.to_owned()),
        (None, Some((calls, after))) => Some(format!("{calls}, after {after}")),
        (None, None) => {
            voter.lacks_user.then(|| "unknown: the policy may name their address".into())
        }
    }
}
