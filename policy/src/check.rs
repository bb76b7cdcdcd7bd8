//! Rules that leave the verdict to a service outside. Calling it is the gateway's job: this module
//! says which checks are due, and what their verdicts come to.

mod verdict;

use std::collections::BTreeSet;
use std::sync::Arc;

use lockgate_source::{Diagnostics, did_you_mean};
use serde_json::Value;

pub use self::verdict::{Stated, Verdict, Verdicts};
use crate::clause::{Clause, Rule};
use crate::decision::{Decision, Effect, Mode, merge_labels};
use crate::expression::{Bindings, Memory};
use crate::facts::Facts;
use crate::file::Side;
use crate::policy::Policy;
use crate::scope::Scope;
use crate::screen::Inspection;
use crate::state::State;

impl Policy {
    /// Fails where a rule names a check that is not among the `configured` ones.
    pub fn find_checks<'a>(
        &self,
        configured: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), Diagnostics> {
        let mut faults = Diagnostics::default();
        for clause in &self.compiled.clauses {
            let Some(name) = clause.check().map(|check| &check.name) else { continue };
            if configured.clone().all(|known| *known != ***name) {
                let cause = format!("{}: there is no check {:?}", clause.title(), **name);
                let fault = (self.source.diagnostic(name.span(), cause))
                    .help(format!("add [checks.{}] to lockgate.toml, with its `url`", **name))
                    .suggest(did_you_mean(name, configured.clone()));
                faults.push(fault);
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.sorted()) }
    }
}

impl Scope {
    /// Whether a check may be due on that side of a call.
    pub fn has_checks(&self, side: Side) -> bool {
        self.checking(side).next().is_some()
    }

    /// What a check may see of `json`, if not all. Observing leaves it unmasked for everybody else.
    pub fn hide_from_checks(&self, side: Side, json: &str) -> Option<String> {
        self.redact_side(side, json).filter(|_| self.mode == Mode::Observe)
    }

    /// `json` with the masks that `verdicts` ask for, if that differs.
    pub fn mask_as_checked(&self, verdicts: &Verdicts, json: &str) -> Option<String> {
        if self.mode == Mode::Enforce { verdicts.mask(json) } else { None }
    }

    /// The names of the conditional clauses that apply to a call which is about to be masked.
    pub fn met_by(&self, facts: &Facts<'_>, memory: Memory) -> Vec<Arc<str>> {
        let bindings = Bindings::call(facts, &self.roles, memory);
        let met =
            self.clauses.iter().filter(|it| it.when.is_some() && self.may_apply(it, &bindings));
        met.map(|clause| clause.name()).collect()
    }

    /// The scope of one call that had `met` these conditions before a check masked it. They go on
    /// narrowing its decision and its result, though what they read is gone. They allow nothing.
    #[must_use]
    pub fn having_met(&self, met: Vec<Arc<str>>) -> Self {
        let mut scope = self.clone();
        scope.met = met;
        scope
    }

    /// What [`Self::having_met`] was given.
    pub fn met(&self) -> &[Arc<str>] {
        &self.met
    }

    /// The rules that have one of the `chosen` checks look at the arguments.
    pub fn rules_checked_by(&self, chosen: impl Fn(&str) -> bool) -> Vec<Arc<str>> {
        let rules = self.checking(Side::Arguments).filter(|(_, _, check)| chosen(check));
        rules.map(|(clause, ..)| clause.name()).collect()
    }

    /// Adds the verdicts on a result, or on anything else that nobody can be asked about, to what
    /// the other rules have made of it. `json` is what those have left. While a verdict is missing,
    /// its check is in [`Inspection::unchecked`], and nothing passes.
    pub fn inspect_checked(
        &self,
        facts: &Facts<'_>,
        side: Side,
        json: &str,
        verdicts: &Verdicts,
        inspection: &mut Inspection,
    ) {
        if inspection.blocked.is_some() {
            return;
        }
        let bindings = Bindings::call(facts, &self.roles, Memory::default());
        let mut reasons = Vec::new();
        let mut blockers = Vec::new();
        for (clause, rule, check) in self.checking(side) {
            // The run's state is not at hand here, so a condition that reads it counts as met.
            if !clause.reads().state() && !self.may_apply(clause, &bindings) {
                continue;
            }
            let Some(verdict) = verdicts.of(check) else {
                inspection.unchecked.insert(Arc::clone(check));
                reasons.push(format!("The check `{check}` has given no verdict."));
                blockers.push(clause.name());
                continue;
            };
            if verdict.finds() {
                inspection.rules.push(clause.name());
                inspection.labels.extend(rule.labels.iter().chain(verdict.labels()).cloned());
                inspection.principal_labels.extend_from_slice(&rule.principal_labels);
            }
            if verdict.effect() != Effect::Allow {
                reasons.extend(clause.message.iter().cloned().chain([verdict.reason(check)]));
                blockers.push(clause.name());
            }
        }
        inspection.rules.sort_unstable();
        merge_labels(&mut inspection.labels, &mut inspection.principal_labels);
        if let Some(masked) = self.mask_as_checked(verdicts, json) {
            inspection.masked = Some(masked);
        }
        if self.mode == Mode::Enforce && !reasons.is_empty() {
            inspection.blocked_by.extend(blockers);
            inspection.block(format!("{} {}", side.withheld(), reasons.join(" ")));
        }
    }

    /// Decides a call as the gateway does once its checks have answered. With the decision come the
    /// arguments, if a check has masked them.
    pub(crate) fn decide_checked<S: State>(
        &self,
        facts: &Facts<'_>,
        verdicts: &Verdicts,
        state: &mut S,
    ) -> Result<(Decision, Option<Value>), S::Error> {
        let unchecked = self.decide(facts, state)?;
        if unchecked.unchecked.is_empty() {
            return Ok((unchecked, None));
        }
        let verdicts = verdicts.only(&unchecked.unchecked);
        let masked = self.mask_as_checked(&verdicts, &facts.args.to_string());
        let masked: Option<Value> = masked.and_then(|json| serde_json::from_str(&json).ok());
        let memory = self.recall(state)?;
        let evaluation = match &masked {
            Some(args) => {
                let unmasked = self.evaluate(facts, memory.clone());
                self.evaluate(&Facts { args, ..*facts }, memory).no_laxer_than(unmasked)
            }
            None => self.evaluate(facts, memory),
        };
        Ok((self.conclude(&evaluation.checked(verdicts), facts.now, state)?, masked))
    }

    /// The rules that have a check on that side, each with the check's name.
    fn checking(&self, side: Side) -> impl Iterator<Item = (&Clause, &Rule, &Arc<str>)> {
        self.clauses.iter().filter_map(move |clause| {
            let check = clause.check().filter(|check| check.sides.contains(&side))?;
            Some((&**clause, clause.rule()?, &*check.name))
        })
    }
}

impl Decision {
    /// Narrows the decision on masked arguments by that on the `unmasked` ones. Otherwise a check
    /// could lift a rule's ask by masking what that asks about.
    pub(crate) fn no_laxer_than(mut self, mut unmasked: Self) -> Self {
        if unmasked.verdict() > self.verdict() {
            std::mem::swap(&mut self, &mut unmasked);
        } else if unmasked.verdict() == self.verdict() {
            add_missing(&mut self.rules, unmasked.rules);
            add_missing(&mut self.asks, unmasked.asks);
            add_missing(&mut self.messages, unmasked.messages);
            self.rules.sort_unstable();
        }
        if self.verdict() == Effect::Deny {
            self.unchecked = BTreeSet::new();
            self.labels.clear();
            self.principal_labels.clear();
            self.charges.clear();
            return self;
        }
        self.unchecked.extend(unmasked.unchecked);
        self.once = self.once.max(unmasked.once);
        for charge in unmasked.charges {
            match self.charges.iter_mut().find(|own| own.budget == charge.budget) {
                Some(own) => own.amount = own.amount.max(charge.amount),
                None => self.charges.push(charge),
            }
        }
        self.labels.extend(unmasked.labels);
        self.principal_labels.extend(unmasked.principal_labels);
        merge_labels(&mut self.labels, &mut self.principal_labels);
        self
    }
}

fn add_missing<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !list.contains(item));
    list.append(&mut more);
}
