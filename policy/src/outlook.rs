//! What may become of a call whose arguments, run and time are not known.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::ask::Ask;
use crate::clause::{Body, Clause, DEFAULT};
use crate::decision::Effect;
use crate::expression::Bindings;
use crate::facts::{Target, ToolFacts};
use crate::file::Side;
use crate::policy::Policy;
use crate::subject::Subject;

/// What the rules may say of one subject's calls of one tool, whether or not they are enforced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outlook {
    /// Each effect that cannot be ruled out. If there are several, it depends on the call.
    pub effects: BTreeSet<Effect>,
    /// The rules, budgets and handles that may give them, or `default`.
    pub rules: BTreeSet<Arc<str>>,
    /// The approvals that may be needed.
    pub asks: Vec<Ask>,
}

/// An effect that a clause, or else the default, may give.
struct Vote<'a> {
    clause: Option<&'a Clause>,
    effect: Effect,
}

impl Policy {
    /// The outlook for a tool with these annotations, or else for one with any.
    pub fn outlook(
        &self,
        subject: &Subject,
        target: Target<'_>,
        tool: Option<ToolFacts>,
    ) -> Outlook {
        let scope = self.scope(subject, &target);
        let mut outlook = Outlook::default();
        for tool in tool.map_or_else(ToolFacts::all, |tool| vec![tool]) {
            let known = Bindings::listing(subject, &scope.roles, target, &tool);
            for Vote { clause, effect } in votes(&scope.clauses, self.compiled.default, &known) {
                outlook.effects.insert(effect);
                let name = clause.map_or_else(|| DEFAULT.into(), Clause::name);
                if effect == Effect::Ask && outlook.asks.iter().all(|ask| ask.rule != name) {
                    let stated = clause.and_then(Clause::ask).cloned();
                    outlook.asks.push(stated.unwrap_or_else(|| Ask::standard(name.clone())));
                }
                outlook.rules.insert(name);
            }
        }
        outlook
    }
}

/// The votes that are not sure to be overruled.
fn votes<'a>(clauses: &'a [Arc<Clause>], default: Effect, known: &Bindings<'_>) -> Vec<Vote<'a>> {
    let mut votes = Vec::new();
    let mut restraints = Vec::new();
    let mut surest = None;
    for clause in clauses {
        let plain = clause.rule().filter(|rule| rule.guard.is_none() && rule.check.is_none());
        let plain = plain.and_then(|rule| rule.effect);
        let applies = clause.holds_ahead(known, plain == Some(Effect::Allow));
        let vote = |effect| Vote { clause: Some(&**clause), effect };
        match (plain, applies) {
            (_, Some(false)) => {}
            (Some(effect), _) => {
                surest = surest.max(applies.map(|_| effect));
                votes.push(vote(effect));
            }
            (None, _) => restraints.extend(restraints_of(clause).into_iter().map(vote)),
        }
    }
    match surest {
        Some(surest) => votes.retain(|vote| vote.effect >= surest),
        None => votes.push(Vote { clause: None, effect: default }),
    }
    // These never displace the default, so they can only hold back what would pass without them.
    let laxest = votes.iter().map(|vote| vote.effect).min();
    votes.extend(restraints.into_iter().filter(|vote| Some(vote.effect) >= laxest));
    votes
}

/// What a guard, a check, a budget or a handle may say of a call before it is sent.
fn restraints_of(clause: &Clause) -> Vec<Effect> {
    match &clause.body {
        Body::Rule(rule) => match (&rule.check, &rule.guard) {
            (Some(check), _) if check.sides.contains(&Side::Arguments) => {
                vec![Effect::Ask, Effect::Deny]
            }
            (_, Some(guard)) if guard.arguments => Vec::from_iter(rule.effect),
            _ => Vec::new(),
        },
        Body::Budget(budget) if budget.ask.is_some() => vec![Effect::Ask],
        Body::Budget(_) | Body::Handle(_) => vec![Effect::Deny],
        Body::Source(_) => Vec::new(),
    }
}
