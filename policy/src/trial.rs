//! One clause against one call. Deciding and explaining both come here, so they cannot disagree.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use crate::amount::millionths;
use crate::clause::{Body, Budget, Clause, Cost, Guard, Handle};
use crate::expression::{Bindings, Failure, Memory, handles_in};
use crate::facts::Facts;
use crate::guard::Findings;
use crate::schema::fold;
use crate::scope::Scope;
use crate::state::State;

pub(crate) struct Trial<'a> {
    facts: &'a Facts<'a>,
    pub(crate) bindings: Bindings<'a>,
    /// The arguments as text, if a guard looks at them.
    json: OnceCell<String>,
}

/// What a clause makes of a call.
pub(crate) enum Finding {
    /// `when` is false.
    Unmet,
    /// A guard finds nothing in the arguments, or does not look there.
    Clean,
    /// A rule matches; or its condition failed, which counts for all but allowing.
    Matched { failure: Option<Failure>, found: Vec<String> },
    /// A budget would be charged.
    Costs { amount: i64, spent: i64, is_over: bool },
    /// A budget's amount is of no use, and why.
    BadAmount(String),
    /// A handle's argument is absent, or the caller's own.
    Owned,
    /// A handle's argument was not issued to the caller.
    Foreign,
}

impl<'a> Trial<'a> {
    pub(crate) fn open<S: State>(
        scope: &'a Scope,
        facts: &'a Facts<'a>,
        state: &mut S,
    ) -> Result<Self, S::Error> {
        let bindings = Bindings::call(facts, &scope.roles, Memory::recall(scope.reads, state)?);
        Ok(Self { facts, bindings, json: OnceCell::new() })
    }

    pub(crate) fn hear<S: State>(
        &self,
        clause: &Clause,
        state: &mut S,
    ) -> Result<Finding, S::Error> {
        let failure = match clause.when.as_ref().map(|when| when.test(&self.bindings)) {
            Some(Ok(false)) => return Ok(Finding::Unmet),
            None | Some(Ok(true)) => None,
            Some(Err(failure)) => Some(failure),
        };
        match &clause.body {
            Body::Rule(rule) => Ok(match rule.guard.as_ref().map(|guard| self.search(guard)) {
                Some(found) if found.is_empty() => Finding::Clean,
                found => Finding::Matched { failure, found: found.unwrap_or_default() },
            }),
            Body::Budget(budget) => self.cost(&clause.name, budget, state),
            Body::Handle(handle) => self.ownership(&clause.name, handle, state),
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

    fn cost<S: State>(
        &self,
        name: &str,
        budget: &Budget,
        state: &mut S,
    ) -> Result<Finding, S::Error> {
        let amount = match &budget.cost {
            Cost::Fixed(amount) => Ok(*amount),
            Cost::Computed(amount) => amount
                .number(&self.bindings)
                .map_err(|failure| failure.to_string())
                .and_then(|number| millionths(number).map_err(|error| error.to_string())),
        };
        let amount = match amount {
            Ok(amount) => amount,
            Err(cause) => return Ok(Finding::BadAmount(cause)),
        };
        let since = budget.window.and_then(|window| self.facts.now.checked_sub(window).ok());
        let spent = state.spent(name, budget.per, since.unwrap_or(Timestamp::UNIX_EPOCH))?;
        Ok(match spent.checked_add(amount) {
            Some(total) => Finding::Costs { amount, spent, is_over: total > budget.limit },
            None => Finding::BadAmount("the total is too large".to_owned()),
        })
    }

    fn ownership<S: State>(
        &self,
        name: &str,
        handle: &Handle,
        state: &mut S,
    ) -> Result<Finding, S::Error> {
        let Some(values) = handles_at(self.facts.args, &fold(&handle.argument)) else {
            return Ok(Finding::Foreign);
        };
        // Asking ends at the first foreign value, so only a repeated one could make it long.
        for value in BTreeSet::from_iter(values) {
            if !state.handle(name, &value, handle.per)? {
                return Ok(Finding::Foreign);
            }
        }
        Ok(Finding::Owned)
    }
}

/// The values at a dotted path, through any lists. None if something there cannot be followed: a
/// server may well parse a string that stands in an object's place.
/// Keys are read without case, as some servers do, since a schema need not list a handle's.
fn handles_at(value: &Value, path: &str) -> Option<Vec<String>> {
    let in_member = |(key, member): (&String, &Value)| match path.strip_prefix(&fold(key)) {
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
