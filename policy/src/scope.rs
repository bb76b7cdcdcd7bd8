//! The part of a policy that concerns one subject and one target.

use std::sync::Arc;

use jiff::Timestamp;

use crate::check::Verdicts;
use crate::clause::{Address, Clause};
use crate::compile::Compiled;
use crate::decision::{Decision, Effect, Mode};
use crate::expression::{Bindings, Failure, Memory, Reads};
use crate::facts::{BUILTIN, Facts, ToolFacts};
use crate::meter;
use crate::policy::{ScopeKey, Standing};
use crate::ruling::Ruling;
use crate::state::State;
use crate::trial::{Claim, Finding, Trial};

/// The steps that [`Scope::revise`] may take, which are about a tenth of a millisecond.
const REVISING: usize = 2000;

/// The rules, budgets and handles that apply when one subject calls one target.
///
/// A call goes through [`screen_arguments`](Self::screen_arguments), then
/// [`decide`](Self::decide), and its result through [`inspect`](Self::inspect).
#[derive(Clone, Debug)]
pub struct Scope {
    key: Arc<ScopeKey>,
    pub(crate) roles: Arc<[String]>,
    default: Effect,
    pub(crate) mode: Mode,
    /// By name.
    pub(crate) clauses: Vec<Arc<Clause>>,
    /// The handles whose values this target's results issue.
    pub(crate) issuers: Vec<Arc<Clause>>,
    /// The sources that this target's results are read by.
    pub(crate) sources: Vec<Arc<Clause>>,
    notes_arguments: bool,
    pub(crate) reads: Reads,
    /// See [`Self::having_met`].
    pub(crate) met: Vec<Arc<str>>,
}

/// What the conditions of a [`Scope`] make of one call, on one [`Memory`].
#[derive(Debug)]
pub struct Evaluation {
    memory: Memory,
    claims: Vec<(Arc<Clause>, Claim)>,
    keeps_default: bool,
    verdicts: Verdicts,
    /// The same call before a check masked it.
    unmasked: Option<Box<Self>>,
}

impl Evaluation {
    /// The same, once checks have given these verdicts.
    #[must_use]
    pub fn checked(self, verdicts: Verdicts) -> Self {
        let unmasked = self.unmasked.map(|it| Box::new(it.checked(verdicts.clone())));
        Self { verdicts, unmasked, ..self }
    }

    /// The same, for arguments that a check has masked: whatever holds the `unmasked` ones back
    /// holds these back too.
    #[must_use]
    pub fn no_laxer_than(self, mut unmasked: Self) -> Self {
        // These failures may quote what is masked.
        for (_, claim) in &mut unmasked.claims {
            if let Claim::Found(Finding::Matched { failure: Some(failure), .. }) = claim
                && matches!(failure, Failure::Missing(_) | Failure::Function(_))
            {
                *failure = Failure::Value;
            }
        }
        Self { unmasked: Some(Box::new(unmasked)), ..self }
    }

    /// What it was made on. It holds for as long as that does.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Each handle, with the values that the call presents for it.
    pub fn handles(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.claims.iter().filter_map(|(clause, claim)| match claim {
            Claim::Presents(_, values) => Some((&**clause.name, values.as_slice())),
            _ => None,
        })
    }
}

impl Scope {
    /// Whether any call could pass. If not, the tool is left out of the subject's list.
    pub fn is_usable(&self, tool: &ToolFacts) -> bool {
        if self.mode == Mode::Observe {
            return true;
        }
        let known = Bindings::listing(&self.key.subject, &self.roles, self.key.target(), tool);
        let mut may_pass = self.default != Effect::Deny;
        for clause in &self.clauses {
            let Some(effect) = clause.rule().and_then(|rule| rule.effect) else { continue };
            let matches = clause.holds_ahead(&known, effect == Effect::Allow);
            match (effect, matches) {
                _ if clause.guard().is_some() => {}
                (Effect::Deny, Some(true)) => return false,
                (Effect::Deny, _) | (_, Some(false)) => {}
                (Effect::Allow | Effect::Ask, _) => may_pass = true,
            }
        }
        may_pass
    }

    /// Whether deciding reads no [`State`]. The decision may still have labels to store.
    pub fn is_stateless(&self) -> bool {
        !self.reads.state() && self.clauses.iter().all(|clause| clause.rule().is_some())
    }

    /// Whether a condition asks how the run's earlier calls went, which each of those changes.
    pub fn reads_history(&self) -> bool {
        self.reads.history()
    }

    /// Whether any of its rules lets an approver give a grant.
    pub fn offers_grants(&self) -> bool {
        self.clauses.iter().filter_map(|clause| clause.ask()).any(|ask| !ask.grants.is_empty())
    }

    /// Whether a run's ledger needs this call's arguments, lest a source vouch for them.
    pub fn notes_arguments(&self) -> bool {
        self.notes_arguments
    }

    /// Decides a call: [`Self::recall`], [`Self::evaluate`] and [`Self::conclude`] at once. It fails
    /// only if the state cannot be read.
    pub fn decide<S: State>(&self, facts: &Facts<'_>, state: &mut S) -> Result<Decision, S::Error> {
        let evaluation = self.evaluate(facts, self.recall(state)?);
        self.conclude(&evaluation, facts.now, state)
    }

    /// As much of `state` as the conditions read.
    pub fn recall<S: State>(&self, state: &mut S) -> Result<Memory, S::Error> {
        Memory::recall(self.reads, state)
    }

    /// The costly half of a decision: every condition, amount and search of the arguments.
    pub fn evaluate(&self, facts: &Facts<'_>, memory: Memory) -> Evaluation {
        let evaluation = self.evaluate_as_if(&[], facts, memory);
        if self.met.is_empty() {
            return evaluation;
        }
        let unmasked = self.evaluate_as_if(&self.met, facts, evaluation.memory.clone());
        evaluation.no_laxer_than(unmasked)
    }

    /// The same evaluation on another memory, if that takes next to no work. Only the clauses that
    /// read the memory are tried again.
    pub fn revise(
        &self,
        facts: &Facts<'_>,
        earlier: &Evaluation,
        memory: Memory,
    ) -> Option<Evaluation> {
        // Searching the arguments, for a guard or a handle, is not metered.
        let searches = |clause: &Clause| clause.guard().is_some() || clause.handle().is_some();
        let mut stateful = self.clauses.iter().filter(|clause| clause.reads().state());
        if earlier.unmasked.is_some() || earlier.keeps_default || stateful.any(|it| searches(it)) {
            return None;
        }
        let trial = Trial::open(self, facts, memory.clone());
        let mut kept = earlier.claims.iter().peekable();
        let claim_of = |clause: &Arc<Clause>| {
            let before = kept.next_if(|(its, _)| Arc::ptr_eq(its, clause));
            if !clause.reads().state() {
                return before.cloned();
            }
            let claim = trial.evaluate(clause);
            claim.counts().then(|| (Arc::clone(clause), claim))
        };
        let claims =
            meter::if_within(REVISING, || self.clauses.iter().filter_map(claim_of).collect())?;
        let verdicts = earlier.verdicts.clone();
        Some(Evaluation { memory, claims, keeps_default: false, verdicts, unmasked: None })
    }

    /// Whether a clause's condition is met, or cannot be told not to be.
    pub(crate) fn may_apply(&self, clause: &Clause, bindings: &Bindings<'_>) -> bool {
        let Some(when) = &clause.when else { return true };
        self.met.contains(&clause.name()) || when.test(bindings) != Ok(false)
    }

    fn evaluate_as_if(&self, met: &[Arc<str>], facts: &Facts<'_>, memory: Memory) -> Evaluation {
        let trial = Trial::open(self, facts, memory.clone());
        let mut claims = Vec::new();
        for clause in &self.clauses {
            let is_met = met.iter().any(|name| *name == clause.name());
            let claim = if is_met { trial.apply(clause, None) } else { trial.evaluate(clause) };
            if claim.counts() {
                claims.push((Arc::clone(clause), claim));
            }
        }
        // Running out of budget must not get a hidden tool as far as an approver.
        let is_over_budget = |(_, claim): &(_, Claim)| {
            matches!(
                claim,
                Claim::Found(Finding::Matched { failure: Some(Failure::OverBudget(_)), .. })
            )
        };
        let keeps_default = claims.iter().any(is_over_budget) && !self.is_usable(facts.tool);
        Evaluation { memory, claims, keeps_default, verdicts: Verdicts::default(), unmasked: None }
    }

    /// The cheap half: holds the amounts against their budgets, and the handles against their owners.
    pub fn conclude<S: State>(
        &self,
        evaluation: &Evaluation,
        now: Timestamp,
        state: &mut S,
    ) -> Result<Decision, S::Error> {
        let mut ruling = Ruling::default();
        for (clause, claim) in &evaluation.claims {
            match claim.settle(clause, now, state)? {
                Finding::Due => ruling.add_checked(clause, &evaluation.verdicts),
                finding => ruling.add(clause, finding),
            }
        }
        ruling.displaces_default &= !evaluation.keeps_default;
        let decision = ruling.conclude(self.default, self.mode);
        Ok(match &evaluation.unmasked {
            Some(unmasked) => decision.no_laxer_than(self.conclude(unmasked, now, state)?),
            None => decision,
        })
    }

    pub(crate) fn new(compiled: &Compiled, standing: &Standing, key: &Arc<ScopeKey>) -> Self {
        let address = Address::of(&key.target());
        let those = |wanted: &dyn Fn(&Clause) -> bool| -> Vec<_> {
            standing.clauses.iter().filter(|clause| wanted(clause)).cloned().collect()
        };
        let clauses = those(&|clause| clause.source().is_none() && clause.covers(&address));
        // Whoever reports the result of a harness's own tool could have made it up.
        let is_believed = key.target().server != BUILTIN || standing.is_harness();
        let vouches = compiled.uses_sources && is_believed;
        Self {
            key: Arc::clone(key),
            roles: Arc::clone(&standing.roles),
            default: compiled.default,
            mode: compiled.mode,
            issuers: those(&|clause| clause.handle().is_some_and(|handle| address.issues(handle))),
            sources: those(&|it| vouches && it.source().is_some() && it.covers(&address)),
            notes_arguments: compiled.uses_sources,
            reads: clauses.iter().fold(Reads::NOTHING, |reads, clause| reads | clause.reads()),
            clauses,
            met: Vec::new(),
        }
    }
}
