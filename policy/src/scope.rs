//! The part of a policy that concerns one subject and one target.

use std::sync::Arc;

use crate::clause::{Address, Clause};
use crate::compile::Compiled;
use crate::decision::{Decision, Effect, Mode};
use crate::expression::{Bindings, Reads};
use crate::facts::{Facts, ToolFacts};
use crate::policy::{ScopeKey, Standing};
use crate::ruling::Ruling;
use crate::state::{NoState, State};
use crate::trial::Trial;

/// The rules, budgets and handles that apply when one subject calls one target.
///
/// A call goes through [`screen_arguments`](Self::screen_arguments), then
/// [`decide`](Self::decide), and its result through [`inspect`](Self::inspect).
#[derive(Debug)]
pub struct Scope {
    key: Arc<ScopeKey>,
    pub(crate) roles: Arc<[String]>,
    default: Effect,
    pub(crate) mode: Mode,
    /// By name.
    pub(crate) clauses: Vec<Arc<Clause>>,
    /// The handles whose values this target's results issue.
    pub(crate) issuers: Vec<Arc<Clause>>,
    pub(crate) reads: Reads,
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
            let matches = clause.when.as_ref().map_or(Some(true), |when| match when.test(&known) {
                Ok(truth) => Some(truth),
                Err(_) if when.reads() == Reads::NOTHING => Some(effect != Effect::Allow),
                Err(_) => None,
            });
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

    /// Decides a call. It fails only if the state cannot be read.
    pub fn decide<S: State>(&self, facts: &Facts<'_>, state: &mut S) -> Result<Decision, S::Error> {
        let trial = Trial::open(self, facts, state)?;
        let mut ruling = Ruling::default();
        for clause in &self.clauses {
            ruling.add(clause, trial.hear(clause, state)?);
        }
        // Running out of budget must not get a hidden tool as far as an approver.
        if ruling.is_over_budget && !self.is_usable(facts.tool) {
            ruling.displaces_default = false;
        }
        Ok(ruling.conclude(self.default, self.mode))
    }

    /// Decides a call without state, or gives `None` if that takes some. It never does when the
    /// scope [is stateless](Self::is_stateless).
    pub fn decide_stateless(&self, facts: &Facts<'_>) -> Option<Decision> {
        self.decide(facts, &mut NoState).ok()
    }

    pub(crate) fn new(compiled: &Compiled, standing: &Standing, key: &Arc<ScopeKey>) -> Self {
        let address = Address::of(&key.target());
        let those = |wanted: &dyn Fn(&Clause) -> bool| -> Vec<_> {
            standing.clauses.iter().filter(|clause| wanted(clause)).cloned().collect()
        };
        let clauses = those(&|clause| clause.covers(&address));
        Self {
            key: Arc::clone(key),
            roles: Arc::clone(&standing.roles),
            default: compiled.default,
            mode: compiled.mode,
            issuers: those(&|clause| clause.handle().is_some_and(|handle| address.issues(handle))),
            reads: clauses.iter().fold(Reads::NOTHING, |reads, clause| reads | clause.reads()),
            clauses,
        }
    }
}
