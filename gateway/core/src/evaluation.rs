//! Conditions are evaluated before the writer, and their values are checked on it.
//!
//! A condition can be costly, so no other caller may wait for one. Its value is used only if all
//! that it read is still so. Otherwise the step tries it again, if that takes next to no work and
//! the call is allowed; in any other case the command goes back with [`Stale::Memory`]. Budgets and
//! handles are mere look-ups, and are settled in the step, where racing calls see each other.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_policy::{
    self as policy, Blank, Decision, Effect, Evaluation, Labels, Memory, Per, Provenance, Tallies,
    Targets, Verdicts,
};

use crate::{ArgumentDigests, Case, Context, Halt, Owner, Result, Stale, Step};

/// A condition reads all of the arguments before its cost is counted, so the step takes no larger.
const REVISED: usize = 4 << 10;

/// A case, with the values of its conditions on one state of its run.
#[derive(Debug, Clone)]
pub struct Evaluated {
    pub(crate) case: Arc<Case>,
    pub(crate) digests: Option<ArgumentDigests>,
    evaluation: Arc<Evaluation>,
    /// The values that the arguments present, by handle.
    handles: Vec<(Arc<str>, Vec<Digest>)>,
    /// For an approver. None until they have been traced.
    targets: Option<Targets>,
}

/// The call that a decision is about.
pub(crate) struct Situation {
    pub(crate) run: i64,
    /// How many equal calls were started.
    pub(crate) repeats: u64,
    /// A repeat that gets a stored result costs nothing, so no budget stands in its way.
    pub(crate) is_free: bool,
}

impl Evaluated {
    /// Evaluates the conditions as for a new run, which is all that most of them ever need.
    pub fn new(case: Arc<Case>) -> Self {
        let Ok(memory) = case.scope.recall(&mut Blank);
        Self::untraced(case, memory)
    }

    /// Evaluates the conditions on `memory`.
    pub fn on(case: Arc<Case>, memory: Memory) -> Self {
        let mut evaluated = Self::untraced(case, memory);
        let Self { case, evaluation, targets, .. } = &mut evaluated;
        if targets.is_none() {
            let facts = case.facts();
            let Ok(decision) = case.scope.conclude(evaluation, facts.now, &mut Blank);
            let traced = (decision.effect != Effect::Allow)
                .then(|| case.scope.targets(&facts, evaluation.memory()));
            *targets = Some(traced.unwrap_or_default());
        }
        evaluated
    }

    /// In a new run nothing is vouched, so most calls that seem to need an approver here will not.
    fn untraced(case: Arc<Case>, memory: Memory) -> Self {
        let targets = memory.provenance.is_none().then(Targets::default);
        let unmasked = case.unmasked.as_ref();
        let unmasked = unmasked.map(|it| it.scope.evaluate(&it.facts(), memory.clone()));
        let mut evaluation = case.scope.evaluate(&case.facts(), memory);
        if let Some(unmasked) = unmasked {
            evaluation = evaluation.no_laxer_than(unmasked);
        }
        let evaluation = evaluation.checked(case.verdicts.clone());
        let mut handles = Vec::new();
        for (name, values) in evaluation.handles() {
            let values = values.iter().map(|value| case.handle_fingerprint(name, value));
            handles.push((name.into(), values.collect()));
        }
        let digests = case.argument_digests();
        Self { case, digests, evaluation: Arc::new(evaluation), handles, targets }
    }

    /// The same call once checks have given these verdicts.
    #[must_use]
    pub fn checked(&self, verdicts: Verdicts) -> Self {
        let memory = self.evaluation.memory();
        Self::on(Arc::new(self.case.checked(verdicts, memory)), memory.clone())
    }

    /// The same call, with what checks had made of it when it was held.
    #[must_use]
    pub fn as_held(&self, context: &Context) -> Self {
        let mut case = Case::clone(&self.case);
        case.verdicts = context.checks.clone();
        case.scope = case.scope.having_met(context.met.clone()).into();
        Self::on(Arc::new(case), self.evaluation.memory().clone())
    }

    /// What was evaluated.
    pub fn case(&self) -> &Arc<Case> {
        &self.case
    }

    /// The call's targets. If they have not been traced, it goes back for that.
    pub(crate) fn targets(&self) -> Result<Targets> {
        let stale = || Halt::Stale(Stale::Memory(self.evaluation.memory().clone().into()));
        self.targets.clone().ok_or_else(stale)
    }

    /// Whether a rule counts this call's repeats, which are otherwise not worth a row.
    pub(crate) fn counts_repeats(&self) -> bool {
        self.evaluation.memory().repeats.is_some()
    }
}

impl Step<'_> {
    /// What policy says of a call, as things stand now.
    pub(crate) fn decide(&self, evaluated: &Evaluated, situation: Situation) -> Result<Decision> {
        let Evaluated { case, evaluation, .. } = evaluated;
        self.check_generation(&case.rules)?;
        let mut state = PolicyState { step: self, evaluated, situation };
        let memory = case.scope.recall(&mut state)?;
        if memory != *evaluation.memory() {
            return state.decide_on(memory);
        }
        case.scope.conclude(evaluation, self.now, &mut state)
    }
}

/// Sends a call back for the verdicts that it lacks. Only one that is about to be started, held or
/// edited comes here, so no check hears of any other.
pub(crate) fn require_verdicts(decision: &Decision) -> Result<()> {
    if decision.unchecked.is_empty() {
        return Ok(());
    }
    Err(Halt::Stale(Stale::Checks(decision.unchecked.clone())))
}

struct PolicyState<'a> {
    step: &'a Step<'a>,
    evaluated: &'a Evaluated,
    situation: Situation,
}

impl PolicyState<'_> {
    /// Decides on another memory than the conditions were evaluated on. What an approver or a check
    /// is shown must be of the same memory, so a call that needs either goes back.
    fn decide_on(&mut self, memory: Memory) -> Result<Decision> {
        let Evaluated { case, evaluation, .. } = self.evaluated;
        if case.arguments.text().len() <= REVISED
            && let Some(revised) = case.scope.revise(&case.facts(), evaluation, memory.clone())
        {
            let decision = case.scope.conclude(&revised, self.step.now, self)?;
            if decision.effect == Effect::Allow && decision.unchecked.is_empty() {
                return Ok(decision);
            }
        }
        Err(Halt::Stale(Stale::Memory(memory.into())))
    }

    fn owner(&self, per: Per) -> Owner {
        Owner::new(per, &self.evaluated.case.subject.id, self.situation.run)
    }

    fn label_names(&self, per: Per) -> Result<Vec<String>> {
        let labels = self.step.labels(&self.owner(per))?;
        let mut names: Vec<_> = labels.into_iter().map(|label| label.name).collect();
        // Their order in the store must not make one memory differ from another.
        names.sort_unstable();
        Ok(names)
    }
}

impl policy::State for PolicyState<'_> {
    type Error = Halt;

    fn labels(&mut self) -> Result<Labels> {
        let run = self.label_names(Per::Run)?;
        Ok(Labels { run, principal: self.label_names(Per::Principal)? })
    }

    fn tallies(&mut self) -> Result<Tallies> {
        let run = self.situation.run;
        self.step.read_of(Some(run), &self.step.state.histories, &run)
    }

    fn repeats(&mut self) -> Result<u64> {
        Ok(self.situation.repeats)
    }

    fn provenance(&mut self) -> Result<Provenance> {
        self.step.provenance(self.situation.run, &self.evaluated.case.rules.vault)
    }

    fn spent(&mut self, budget: &str, per: Per, since: Timestamp) -> Result<i64> {
        if self.situation.is_free {
            return Ok(0);
        }
        self.step.spent(budget.into(), &self.owner(per), since)
    }

    /// A window's start moves with each call. The minute that it is in does not, so the row for
    /// that can be kept in mind.
    fn spent_at_most(&mut self, budget: &str, per: Per, since: Timestamp) -> Result<i64> {
        let minute = since.as_second().div_euclid(60) * 60;
        self.spent(budget, per, Timestamp::from_second(minute).unwrap_or(since).min(since))
    }

    fn owns(&mut self, handle: &str, _values: &[String], per: Per) -> Result<bool> {
        let owner = self.owner(per);
        let presented = self.evaluated.handles.iter().filter(|(name, _)| **name == *handle);
        // Each is asked for before any is needed, so that one statement loads them all.
        let mut issuers = Vec::new();
        for value in presented.flat_map(|(_, values)| values) {
            let key = (owner.clone(), *value);
            issuers.push(self.step.read_of(owner.run(), &self.step.state.handles, &key));
        }
        issuers.into_iter().try_fold(true, |owns, issuer| Ok(issuer?.is_some() && owns))
    }
}
