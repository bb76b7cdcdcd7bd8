//! A policy at a glance, for the console and the command line.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use lockgate_source::HumanDuration;
use serde::Serialize;

use crate::amount::format_amount;
use crate::ask::{Ask, Escalation};
use crate::clause::{Body, Budget, Clause, Cost, Rule};
use crate::decision::{Effect, Mode};
use crate::facts::Kind;
use crate::file::Side;
use crate::policy::Policy;
use crate::ruling::describe_limit;
use crate::state::Per;

/// What a policy says.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// See [`Policy::version`].
    pub version: String,
    /// The effect when no rule gives one.
    pub default: Effect,
    /// Whether decisions bind.
    pub mode: Mode,
    /// For each role, those that it inherits directly.
    pub roles: BTreeMap<String, Vec<String>>,
    /// Rules, budgets and handles, in the order of the file.
    pub rules: Vec<RuleSummary>,
}

/// One rule, budget or handle.
#[derive(Clone, Debug, Serialize)]
pub struct RuleSummary {
    /// Its name.
    pub name: Arc<str>,
    /// `rule`, `budget`, `handle` or `source`.
    pub table: &'static str,
    /// Whom it concerns; everyone, if empty.
    pub who: Vec<String>,
    /// Its patterns, those on resources and prompts marked so; all tools, if empty.
    pub targets: Vec<String>,
    /// Its condition.
    pub when: Option<String>,
    /// The effect that it can give.
    pub effect: Option<Effect>,
    /// What it does, in words.
    pub does: String,
}

/// The terms of one budget.
#[derive(Clone, Debug)]
pub struct BudgetSummary {
    /// Its name.
    pub name: Arc<str>,
    /// Who shares its limit.
    pub per: Per,
    /// How long a charge counts; for ever, if none.
    pub window: Option<Duration>,
    /// The limit, in millionths.
    pub limit: i64,
}

impl Policy {
    /// The policy, for display.
    pub fn summary(&self) -> Summary {
        Summary {
            version: self.version().to_owned(),
            default: self.compiled.default,
            mode: self.mode(),
            roles: self.compiled.roles.clone(),
            rules: self.clauses_as_written().into_iter().map(RuleSummary::of).collect(),
        }
    }

    /// The budgets, in the order of the file.
    pub fn budgets(&self) -> Vec<BudgetSummary> {
        let terms = |clause: &Clause| match clause.body {
            Body::Budget(Budget { per, window, limit, .. }) => {
                Some(BudgetSummary { name: clause.name(), per, window, limit })
            }
            _ => None,
        };
        self.clauses_as_written().into_iter().filter_map(terms).collect()
    }

    pub(crate) fn clauses_as_written(&self) -> Vec<&Clause> {
        let mut clauses: Vec<_> = self.compiled.clauses.iter().map(|clause| &**clause).collect();
        clauses.sort_by_key(|clause| clause.name.span().start);
        clauses
    }
}

impl RuleSummary {
    pub(crate) fn of(clause: &Clause) -> Self {
        let targets = clause.targets.iter().map(|(kind, glob)| match kind {
            Kind::Tool => glob.as_str().to_owned(),
            other => format!("{other} {}", glob.as_str()),
        });
        let (effect, does) = match &clause.body {
            Body::Rule(rule) => (rule.effect, describe_rule(rule)),
            Body::Budget(budget) if budget.ask.is_some() => {
                (Some(Effect::Ask), describe_budget(budget))
            }
            Body::Budget(budget) => (Some(Effect::Deny), describe_budget(budget)),
            Body::Handle(handle) => {
                let (argument, from) = (&*handle.argument, handle.from.as_str());
                let does =
                    format!("deny a `{argument}` that {from} did not give this {}", handle.per);
                (Some(Effect::Deny), does)
            }
            Body::Source(value) => (None, format!("vouch for {}", value.text())),
        };
        Self {
            name: clause.name(),
            table: clause.table(),
            who: clause.who.iter().map(|party| party.to_string()).collect(),
            targets: targets.collect(),
            when: clause.when.as_ref().map(|when| when.text().to_owned()),
            effect,
            does,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let observing = if self.mode == Mode::Observe { ", observing only" } else { "" };
        write!(f, "policy {}: default {}{observing}", self.version, self.default)?;
        self.rules.iter().try_for_each(|rule| write!(f, "\n  {rule}"))
    }
}

impl fmt::Display for RuleSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}: {}", self.table, self.name, self.does)?;
        for (word, list) in [("for", &self.who), ("on", &self.targets)] {
            if !list.is_empty() {
                write!(f, "; {word} {}", list.join(", "))?;
            }
        }
        let words = self.when.iter().flat_map(|when| when.split_whitespace()).collect::<Vec<_>>();
        if words.is_empty() { Ok(()) } else { write!(f, "; when {}", words.join(" ")) }
    }
}

fn describe_rule(rule: &Rule) -> String {
    let mut acts = Vec::new();
    acts.extend(rule.ask.as_ref().map(describe_ask).or(rule.effect.map(|e| e.to_string())));
    acts.extend(rule.guard.iter().filter(|guard| guard.mask).map(|_| "mask".to_owned()));
    acts.extend(rule.labels.iter().map(|label| format!("label the run {label:?}")));
    acts.extend(rule.principal_labels.iter().map(|label| {
        format!("label the principal {:?} for {}", label.name, HumanDuration(label.duration))
    }));
    acts.extend(rule.once.map(|once| format!("run once in {}", HumanDuration(once))));
    acts.extend(rule.max_result.map(|cap| format!("withhold a result over {cap} bytes")));
    if let Some(check) = &rule.check {
        let sides = check.sides.iter().map(|side| match side {
            Side::Arguments => "arguments",
            Side::Results => "results",
        });
        let sides = Vec::from_iter(sides).join(" and ");
        acts.iter_mut().for_each(|act| act.insert_str(0, ", which may "));
        return format!("leave {sides} to the check {:?}{}", *check.name, acts.concat());
    }
    let acts = acts.join(", ");
    let Some(guard) = &rule.guard else { return acts };
    let sought: Vec<_> = guard.detectors.iter().map(|detector| detector.name()).collect();
    let sides = match (guard.arguments, guard.results) {
        (true, true) => "arguments or results",
        (true, false) => "arguments",
        _ => "results",
    };
    format!("{acts} where {sides} hold {}", sought.join(" or "))
}

fn describe_budget(budget: &Budget) -> String {
    let cost = match &budget.cost {
        Cost::Fixed(amount) => format_amount(*amount),
        Cost::Computed(amount) => amount.text().to_owned(),
    };
    let over = budget.ask.as_ref().map_or_else(|| "deny".to_owned(), describe_ask);
    format!("charge {cost}, and {over} over {}", describe_limit(budget))
}

fn describe_ask(ask: &Ask) -> String {
    let approvers: Vec<_> = ask.approvers.iter().map(ToString::to_string).collect();
    let quorum = if ask.quorum > 1 { format!("{} of ", ask.quorum) } else { String::new() };
    let later = ask.escalate.as_ref().map(|Escalation { after, to }| {
        let to: Vec<_> = to.iter().map(ToString::to_string).collect();
        format!(" (after {}, also {})", HumanDuration(*after), to.join(" or "))
    });
    format!("ask {quorum}{}{}", approvers.join(" or "), later.unwrap_or_default())
}
