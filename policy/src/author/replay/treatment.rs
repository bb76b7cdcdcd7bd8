//! What a policy does to a call or its result, as far as an agent or an approver would notice.

use std::sync::Arc;

use lockgate_source::HumanDuration;

use crate::ask::Ask;
use crate::decision::{Decision, Effect, Mode};
use crate::scope::Scope;
use crate::screen::Inspection;

#[derive(Debug)]
pub(super) struct Treatment {
    /// What is enforced on the call.
    pub(super) effect: Effect,
    /// All else, in words. It is empty if there is nothing to add to the effect.
    pub(super) terms: String,
    /// What masking leaves, if anything is masked.
    pub(super) masked: Option<String>,
    pub(super) rules: Vec<Arc<str>>,
    /// Whether this rests on something that the log does not have.
    pub(super) is_uncertain: bool,
    /// Whether the policy would look into a result that the call never had.
    pub(super) lacks_result: bool,
}

impl Treatment {
    pub(super) fn of_call(
        scope: &Scope,
        decision: &Decision,
        arguments: Option<&serde_json::Value>,
    ) -> Self {
        let mut terms: Vec<_> = decision.asks.iter().map(describe).collect();
        terms.sort_unstable();
        terms.dedup();
        terms.extend(decision.observed.map(|verdict| format!("{verdict} is only observed")));
        terms.extend(decision.once.map(|once| format!("once in {}", HumanDuration(once))));
        let matched = [&decision.rules[..], &decision.also_matched].concat();
        let masks = decision.effect != Effect::Deny && masks(scope, &matched);
        terms.extend(masks.then(|| "its arguments are masked".to_owned()));
        Self {
            effect: decision.effect,
            terms: terms.join("; "),
            masked: arguments.filter(|_| masks).map(ToString::to_string),
            rules: decision.rules.clone(),
            is_uncertain: false,
            lacks_result: false,
        }
    }

    pub(super) fn of_result(scope: &Scope, effect: Effect, inspection: &Inspection) -> Self {
        let is_withheld = inspection.blocked.is_some();
        let terms = if is_withheld {
            "its result is withheld"
        } else if inspection.masked.is_some() || masks(scope, &inspection.rules) {
            "its result is masked"
        } else {
            ""
        };
        Self {
            effect,
            terms: terms.to_owned(),
            masked: inspection.masked.clone().filter(|_| !is_withheld),
            rules: inspection.rules.clone(),
            is_uncertain: false,
            lacks_result: false,
        }
    }

    /// Which rules give a treatment makes no difference to anybody.
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        self.effect != other.effect || self.terms != other.terms || self.masked != other.masked
    }
}

/// The log has what was masked as a mask, so the rules that found something tell, and not the text.
fn masks(scope: &Scope, rules: &[Arc<str>]) -> bool {
    let mut masking = scope.clauses.iter().filter(|it| it.guard().is_some_and(|guard| guard.mask));
    scope.mode == Mode::Enforce && masking.any(|clause| rules.contains(&clause.name()))
}

fn describe(ask: &Ask) -> String {
    let mut parts = vec![
        format!("needs {} of {}", ask.quorum, list(&ask.approvers)),
        format!("within {}", HumanDuration(ask.expires)),
    ];
    parts.extend(ask.editable.then(|| "editable".to_owned()));
    if !ask.grants.is_empty() {
        parts.push(format!("with grants for {}", list(&ask.grants)));
    }
    parts.extend(ask.remind.map(|every| format!("with reminders every {}", HumanDuration(every))));
    if let Some(escalation) = &ask.escalate {
        let after = HumanDuration(escalation.after);
        parts.push(format!("escalated after {after} to {}", list(&escalation.to)));
    }
    parts.join(", ")
}

fn list(items: &[impl ToString]) -> String {
    let mut items: Vec<_> = items.iter().map(ToString::to_string).collect();
    items.sort_unstable();
    items.join(" or ")
}
