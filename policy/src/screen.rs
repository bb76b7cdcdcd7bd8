//! Looking into a call's arguments before it is decided, and into its result after it has run.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clause::{Clause, Guard, Rule};
use crate::decision::{Effect, Mode, PrincipalLabel, merge_labels};
use crate::expression::{Bindings, Memory};
use crate::facts::Facts;
use crate::file::Side;
use crate::guard::{BUILT_IN, Detector, Findings};
use crate::policy::Policy;
use crate::ruling::sentence;
use crate::scope::Scope;
use crate::state::Per;
use crate::subject::Subject;

/// What masking made of a call's arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Screening {
    /// The arguments to decide, record and send, if they are not the caller's.
    pub masked: Option<String>,
    /// The rules that masked, sorted.
    pub rules: Vec<Arc<str>>,
}

/// What policy makes of a result. Labels, handles and sources' values must be stored before it is delivered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// What the model is told in place of the result, if that is withheld.
    pub blocked: Option<String>,
    /// The result without what was found, if that differs. For a blocked result, this is the form
    /// to record.
    pub masked: Option<String>,
    /// The rules that found something, sorted.
    pub rules: Vec<Arc<str>>,
    /// The rules that withhold it. The others have at most masked or labelled.
    pub blocked_by: Vec<Arc<str>>,
    /// Labels to put on the run.
    pub labels: Vec<Arc<str>>,
    /// Labels to put on the principal.
    pub principal_labels: Vec<PrincipalLabel>,
    /// The values that now belong to the caller.
    pub handles: Vec<Issued>,
    /// Each source, with the values that it has shown.
    pub shown: Vec<(Arc<str>, Vec<String>)>,
    /// The checks that are due and have given no verdict.
    pub unchecked: BTreeSet<Arc<str>>,
}

/// A value of a handle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issued {
    /// The handle's name.
    pub name: Arc<str>,
    /// The value. A number is given by its digits.
    pub value: String,
    /// Whether the principal owns it, or the run alone.
    pub per: Per,
}

impl Inspection {
    /// Withholds the result, unless it is already. What nobody gets issues and vouches for nothing.
    pub fn block(&mut self, reason: String) {
        self.blocked.get_or_insert(reason);
        self.handles.clear();
        self.shown.clear();
    }
}

impl Side {
    /// How the model is told that something on this side is kept back.
    pub fn withheld(self) -> &'static str {
        match self {
            Self::Arguments => "What the client sent is not passed on.",
            Self::Results => "The call ran, but its result is withheld.",
        }
    }
}

impl Policy {
    /// A subject's JSON text as it may go to a service that no rule is about, if that differs:
    /// without secrets, and without whatever a rule looks for in any arguments of theirs.
    pub fn mask_for_outsiders(&self, subject: &Subject, json: &str) -> Option<String> {
        let standing = self.standing(subject);
        let guards = standing.clauses.iter().filter_map(|clause| clause.guard());
        let detectors = guards.filter(|guard| guard.arguments).flat_map(|guard| &guard.detectors);
        Findings::scan(json, BUILT_IN.iter().chain(detectors)).mask(|_| true)
    }
}

impl Scope {
    /// Whether [`Self::screen_arguments`] could mask anything.
    pub fn screens_arguments(&self) -> bool {
        self.mode == Mode::Enforce && self.guards().any(|one| one.guard.arguments && one.guard.mask)
    }

    /// Masks the arguments, which `json` spells and `facts` holds as the caller sent them.
    ///
    /// Decide on the masked arguments: the masks tell [`Self::decide`] what was there, so blocks,
    /// asks and labels all come with the decision.
    pub fn screen_arguments(&self, facts: &Facts<'_>, json: &str) -> Screening {
        if !self.screens_arguments() {
            return Screening::default();
        }
        let (findings, mut matching) =
            self.search(facts, json, |guard| guard.arguments, Findings::has);
        matching.retain(|one| one.guard.mask);
        Screening {
            masked: findings.mask(|detector| matching.iter().any(|one| one.finds(detector))),
            rules: matching.iter().map(|one| one.clause.name()).collect(),
        }
    }

    /// The form in which to record a denied call's arguments, or the reason, if that differs: without
    /// anything that a rule masks or denies, whatever its condition. Nothing is decided on it.
    pub fn redact(&self, json: &str) -> Option<String> {
        self.redact_side(Side::Arguments, json)
    }

    pub(crate) fn redact_side(&self, side: Side, json: &str) -> Option<String> {
        let looks =
            |guard: &Guard| if side == Side::Results { guard.results } else { guard.arguments };
        let guards = self.guards().filter(|one| looks(one.guard) && one.hides());
        Findings::scan(json, guards.flat_map(|one| &one.guard.detectors)).mask(|_| true)
    }

    /// The arguments as they would be decided.
    pub(crate) fn screened<'a>(&self, facts: &Facts<'a>) -> Cow<'a, Value> {
        let json = self.screens_arguments().then(|| facts.args.to_string());
        let masked = json.and_then(|json| self.screen_arguments(facts, &json).masked);
        let masked = masked.and_then(|json| serde_json::from_str(&json).ok());
        masked.map_or(Cow::Borrowed(facts.args), Cow::Owned)
    }

    /// Whether [`Self::inspect`] has anything to do.
    pub fn inspects_results(&self) -> bool {
        self.picks_values()
            || self.guards().any(|one| one.guard.results)
            || self.caps().next().is_some()
    }

    /// Whether [`Self::inspect_input`] has anything to do.
    pub fn inspects_arguments(&self) -> bool {
        self.guards().any(|one| one.guard.arguments)
    }

    /// Looks into a result, or into anything else that the server sends about the call.
    pub fn inspect(&self, facts: &Facts<'_>, result_json: &str) -> Inspection {
        self.inspect_result(facts, result_json, Findings::has)
    }

    /// Looks into what a client sends besides the arguments, such as its answer to a question, with
    /// the rules that look at arguments. Nobody can be asked about that, so `ask` keeps it back too.
    pub fn inspect_input(&self, facts: &Facts<'_>, json: &str) -> Inspection {
        let (findings, matching) =
            self.search(facts, json, |guard| guard.arguments, Findings::has_or_had);
        self.sum_up(&findings, &matching, Side::Arguments.withheld())
    }

    /// [`Self::inspect`] for a result from the log, where masks stand for what was found.
    pub(crate) fn inspect_recorded(&self, facts: &Facts<'_>, result_json: &str) -> Inspection {
        self.inspect_result(facts, result_json, Findings::has_or_had)
    }

    fn inspect_result<'a>(
        &'a self,
        facts: &Facts<'_>,
        json: &'a str,
        holds: Holds<'a>,
    ) -> Inspection {
        let (findings, matching) = self.search(facts, json, |guard| guard.results, holds);
        let mut inspection = self.sum_up(&findings, &matching, Side::Results.withheld());
        self.cap(facts, json.len(), &mut inspection);
        if inspection.blocked.is_none() && self.picks_values() {
            self.pick_values(facts, json, &mut inspection);
        }
        inspection
    }

    /// Withholds a result of `size` bytes if that is over a cap, and names the lowest.
    fn cap(&self, facts: &Facts<'_>, size: usize, inspection: &mut Inspection) {
        let mut exceeded: Vec<_> = self.caps().filter(|(_, cap)| size > *cap).collect();
        exceeded.retain(|(clause, _)| {
            self.may_apply(clause, &Bindings::call(facts, &self.roles, Memory::default()))
        });
        inspection.rules.extend(exceeded.iter().map(|(clause, _)| clause.name()));
        inspection.rules.sort_unstable();
        let lowest = exceeded.iter().min_by_key(|(_, cap)| *cap);
        if let Some((clause, cap)) = lowest.filter(|_| self.mode == Mode::Enforce) {
            inspection.blocked_by.extend(exceeded.iter().map(|(clause, _)| clause.name()));
            let advice = "If the call only reads, ask for less at a time.";
            inspection.block(format!(
                "{} It has {size} bytes, and the {} allows {cap}. {}",
                Side::Results.withheld(),
                clause.title(),
                clause.message.as_deref().unwrap_or(advice),
            ));
        }
    }

    fn caps(&self) -> impl Iterator<Item = (&Clause, usize)> {
        self.clauses.iter().filter_map(|clause| Some((&**clause, clause.rule()?.max_result?)))
    }

    fn sum_up(
        &self,
        findings: &Findings<'_>,
        matching: &[Guarding<'_>],
        blocked: &str,
    ) -> Inspection {
        let mut inspection = Inspection::default();
        for Guarding { clause, rule, .. } in matching {
            inspection.rules.push(clause.name());
            inspection.labels.extend_from_slice(&rule.labels);
            inspection.principal_labels.extend_from_slice(&rule.principal_labels);
        }
        merge_labels(&mut inspection.labels, &mut inspection.principal_labels);
        if self.mode == Mode::Enforce {
            let hidden = |d: &Detector| matching.iter().any(|one| one.hides() && one.finds(d));
            inspection.masked = findings.mask(hidden);
            let mut blockers = matching.iter().filter(|one| one.rule.effect > Some(Effect::Allow));
            inspection.blocked_by = blockers.clone().map(|one| one.clause.name()).collect();
            inspection.blocked =
                blockers.next().map(|one| format!("{blocked} {}", one.reason(findings)));
        }
        inspection
    }

    fn guards(&self) -> impl Iterator<Item = Guarding<'_>> {
        self.clauses.iter().filter_map(|clause| {
            Some(Guarding { clause, rule: clause.rule()?, guard: clause.guard()? })
        })
    }

    /// What is in `json`, and the guards on that side that match because of it.
    fn search<'a>(
        &'a self,
        facts: &Facts<'_>,
        json: &'a str,
        looks: fn(&Guard) -> bool,
        holds: Holds<'a>,
    ) -> (Findings<'a>, Vec<Guarding<'a>>) {
        let bindings = Bindings::call(facts, &self.roles, Memory::default());
        let mut guards: Vec<_> = self.guards().filter(|one| looks(one.guard)).collect();
        guards.retain(|one| self.may_apply(one.clause, &bindings));
        let findings = Findings::scan(json, guards.iter().flat_map(|one| &one.guard.detectors));
        guards.retain(|one| one.guard.detectors.iter().any(|detector| holds(&findings, detector)));
        (findings, guards)
    }

    fn picks_values(&self) -> bool {
        !self.issuers.is_empty() || !self.sources.is_empty()
    }

    /// Reads the values of handles and sources from a result.
    fn pick_values(&self, facts: &Facts<'_>, result_json: &str, inspection: &mut Inspection) {
        let Ok(result) = serde_json::from_str::<Value>(result_json) else { return };
        // An error often echoes what the caller sent, which would let it issue any value to itself.
        if result.get("isError") == Some(&Value::Bool(true)) {
            return;
        }
        let bindings = Bindings::call(facts, &self.roles, Memory::default()).with_result(&result);
        for (clause, handle) in self.issuers.iter().filter_map(|c| Some((c, c.handle()?))) {
            let values = handle.value.handles(&bindings).unwrap_or_default().into_iter();
            let issued = |value| Issued { name: clause.name(), value, per: handle.per };
            inspection.handles.extend(values.map(issued));
        }
        // What is masked is not shown, to the model or to a replay.
        let masked = inspection.masked.as_deref().filter(|_| !self.sources.is_empty());
        let masked = masked.map(|json| serde_json::from_str::<Value>(json).unwrap_or_default());
        let bindings = bindings.with_result(masked.as_ref().unwrap_or(&result));
        for (clause, value) in self.sources.iter().filter_map(|c| Some((c, c.source()?))) {
            let values = value.texts(&bindings).unwrap_or_default();
            inspection.shown.extend((!values.is_empty()).then(|| (clause.name(), values)));
        }
    }
}

type Holds<'a> = fn(&Findings<'a>, &Detector) -> bool;

/// A rule that has `find`.
struct Guarding<'a> {
    clause: &'a Clause,
    rule: &'a Rule,
    guard: &'a Guard,
}

impl Guarding<'_> {
    fn hides(&self) -> bool {
        self.guard.mask || self.rule.effect == Some(Effect::Deny)
    }

    fn finds(&self, detector: &Detector) -> bool {
        self.guard.detectors.iter().any(|own| own.name() == detector.name())
    }

    fn reason(&self, findings: &Findings<'_>) -> String {
        let found = self.guard.detectors.iter().filter(|detector| findings.has(detector));
        let found: Vec<_> = found.map(|detector| detector.name()).collect();
        let cause = sentence(self.clause, &format!("found {} in it", found.join(", ")));
        self.clause.message.clone().unwrap_or(cause)
    }
}
