//! One clause against one call. Deciding and explaining both come here, so they cannot disagree.

use std::cell::OnceCell;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::amount::millionths;
use crate::clause::{Body, Budget, Clause, Cost, Guard, Handle, Rule};
use crate::expression::{Bindings, Failure, Memory, handles_in};
use crate::facts::Facts;
use crate::file::Side;
use crate::guard::Findings;
use crate::schema::fold_case;
use crate::scope::Scope;
use crate::state::{Per, State};

/// The most values that one call may present for one handle. Each is looked up while other calls wait.
pub(crate) const MAX_HANDLES: usize = 1000;

pub(crate) struct Trial<'a> {
    facts: &'a Facts<'a>,
    pub(crate) bindings: Bindings<'a>,
    /// The arguments as text, if a guard looks at them.
    json: OnceCell<String>,
}

/// What a clause makes of a call.
#[derive(Clone, Debug)]
pub(crate) enum Finding {
    /// `when` is false.
    Unmet,
    /// A guard finds nothing in the arguments, or the clause does not look there.
    Clean,
    /// A rule matches; or its condition failed, which counts for all but allowing.
    Matched { failure: Option<Failure>, found: Vec<String> },
    /// A rule's check is due on the arguments.
    Due,
    /// A budget would be charged.
    Costs { amount: i64, spent: i64, is_over: bool },
    /// A budget's amount is of no use, and why.
    BadAmount(String),
    /// A handle's argument is absent, or the caller's own.
    Owned,
    /// A handle's argument was not issued to the caller.
    Foreign,
    /// A handle's argument has more values than [`MAX_HANDLES`].
    TooManyHandles,
}

/// A [`Finding`], as far as it can be known without looking anything up.
#[derive(Clone, Debug)]
pub(crate) enum Claim {
    Found(Finding),
    /// A budget on these terms would be charged `amount`.
    Costs {
        amount: i64,
        per: Per,
        window: Option<Duration>,
        limit: i64,
    },
    /// A handle's argument has these values.
    Presents(Per, Vec<String>),
}

impl<'a> Trial<'a> {
    pub(crate) fn open(scope: &'a Scope, facts: &'a Facts<'a>, memory: Memory) -> Self {
        Self { facts, bindings: Bindings::call(facts, &scope.roles, memory), json: OnceCell::new() }
    }

    pub(crate) fn evaluate(&self, clause: &Clause) -> Claim {
        let failure = match clause.when.as_ref().map(|when| when.test(&self.bindings)) {
            Some(Ok(false)) => return Claim::Found(Finding::Unmet),
            None | Some(Ok(true)) => None,
            Some(Err(failure)) => Some(failure),
        };
        self.apply(clause, failure)
    }

    /// What a clause makes of the call once its condition is met, or has had this `failure`.
    pub(crate) fn apply(&self, clause: &Clause, failure: Option<Failure>) -> Claim {
        match &clause.body {
            Body::Rule(Rule { check: Some(check), .. }) => {
                let is_due = check.sides.contains(&Side::Arguments);
                Claim::Found(if is_due { Finding::Due } else { Finding::Clean })
            }
            Body::Rule(rule) => Claim::Found(match rule.guard.as_ref().map(|it| self.search(it)) {
                Some(found) if found.is_empty() => Finding::Clean,
                found => Finding::Matched { failure, found: found.unwrap_or_default() },
            }),
            Body::Budget(budget) => self.cost(budget),
            Body::Handle(handle) => self.presented(handle),
            Body::Source(_) => Claim::Found(Finding::Clean),
        }
    }

    fn search(&self, guard: &Guard) -> Vec<String> {
        if !guard.arguments {
            return Vec::new();
        }
        let json = self.json.get_or_init(|| self.facts.args.to_string());
        let findings = Findings::scan(json, guard.detectors.iter());
        let found = guard.detectors.iter().filter(|detector| findings.has_or_had(detector));
        found.map(|detector| detector.name().to_owned()).collect()
    }

    fn cost(&self, budget: &Budget) -> Claim {
        let amount = match &budget.cost {
            Cost::Fixed(amount) => Ok(*amount),
            Cost::Computed(amount) => amount
                .number(&self.bindings)
                .map_err(|failure| failure.to_string())
                .and_then(|number| millionths(number).map_err(|error| error.to_string())),
        };
        let Budget { per, window, limit, .. } = *budget;
        match amount {
            Ok(amount) => Claim::Costs { amount, per, window, limit },
            Err(cause) => Claim::Found(Finding::BadAmount(cause)),
        }
    }

    fn presented(&self, handle: &Handle) -> Claim {
        let Some(mut values) = handles_at(self.facts.args, &fold_case(&handle.argument)) else {
            return Claim::Found(Finding::Foreign);
        };
        values.sort_unstable();
        values.dedup();
        if values.len() > MAX_HANDLES {
            return Claim::Found(Finding::TooManyHandles);
        }
        Claim::Presents(handle.per, values)
    }
}

impl Claim {
    /// Whether it bears on the decision.
    pub(crate) fn counts(&self) -> bool {
        !matches!(self, Self::Found(Finding::Unmet | Finding::Clean))
    }

    pub(crate) fn settle<S: State>(
        &self,
        clause: &Clause,
        now: Timestamp,
        state: &mut S,
    ) -> Result<Finding, S::Error> {
        Ok(match *self {
            Self::Found(ref finding) => finding.clone(),
            Self::Presents(per, ref values) if state.owns(&clause.name, values, per)? => {
                Finding::Owned
            }
            Self::Presents(..) => Finding::Foreign,
            Self::Costs { amount, per, window, limit } => {
                let since = window.and_then(|window| now.checked_sub(window).ok());
                let since = since.unwrap_or(Timestamp::UNIX_EPOCH);
                let mut spent = state.spent_at_most(&clause.name, per, since)?;
                if !(0..=limit.saturating_sub(amount)).contains(&spent) {
                    spent = state.spent(&clause.name, per, since)?;
                }
                match spent.checked_add(amount) {
                    Some(total) => Finding::Costs { amount, spent, is_over: total > limit },
                    None => Finding::BadAmount("the total is too large".to_owned()),
                }
            }
        })
    }
}

/// The values at a dotted path, through any lists. None if something there cannot be followed: a
/// server may well parse a string that stands in an object's place.
/// Keys are read without case, as some servers do, since a schema need not list a handle's.
fn handles_at(value: &Value, path: &str) -> Option<Vec<String>> {
    let in_member = |(key, member): (&String, &Value)| match path.strip_prefix(&fold_case(key)) {
        Some("") => handles_in(member),
        rest => rest
            .and_then(|rest| rest.strip_prefix('.'))
            .map_or(Some(Vec::new()), |rest| handles_at(member, rest)),
    };
    let found: Option<Vec<_>> = match value {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(|item| handles_at(item, path)).collect(),
        Value::Object(members) => members.iter().map(in_member).collect(),
        _ => None,
    };
    found.map(|found| found.concat())
}
