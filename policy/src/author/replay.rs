//! Which calls of a real log another policy would decide otherwise.

mod comparison;
mod treatment;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

pub use self::comparison::Comparison;
use self::treatment::Treatment;
use super::event::{Decided, Event, Outcome};
use super::simulator::Simulator;
use crate::access::HARNESS;
use crate::check::Verdicts;
use crate::clause::Body;
use crate::decision::{Decision, Effect};
use crate::facts::{Facts, Kind};
use crate::file::Side;
use crate::policy::Policy;
use crate::scope::Scope;
use crate::screen::Inspection;
use crate::state::Per;

/// How long a gateway takes reports on a call that it has left to a harness.
const REPORTED_WITHIN: SignedDuration = SignedDuration::from_hours(24);

/// Decides the calls of a log again, and keeps the state that its own decisions would have left.
///
/// A call that is now denied leaves no trace. One that is now allowed starts, whether or not it
/// did. One that is now held starts if and when the log says that it did.
#[derive(Debug)]
pub struct Replayer<'a> {
    policy: &'a Policy,
    simulator: Simulator,
    open: HashMap<String, Open>,
    /// The calls that were left to a harness, each with the ordinal of that. Ids sort by time.
    delegated: BTreeMap<String, (Open, u64)>,
    /// Principals whose state is in doubt, because something that it depends on was erased.
    doubted: HashSet<Arc<str>>,
    /// The same for the provenance of a person's conversations.
    doubted_people: HashSet<String>,
    /// The same for budgets that all share.
    doubts_all: bool,
    /// What the policy did at the latest event, and to which call.
    treated: Option<(Change, Treatment)>,
    replay: Replay,
}

/// The outcome of a replay.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Replay {
    /// How many calls were replayed.
    pub calls: u64,
    /// Those that would be decided otherwise.
    pub changed: Vec<Change>,
    /// Those that may differ, but depend on erased arguments or results, or on a check.
    pub uncertain: Vec<Change>,
}

/// A call that would be decided otherwise.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// The call's id.
    pub id: String,
    /// When it was decided.
    pub time: Timestamp,
    /// The id of its principal.
    pub principal: Arc<str>,
    /// Its run.
    pub run: String,
    /// What kind of thing it called.
    pub kind: Kind,
    /// Its server.
    pub server: String,
    /// The name of the tool or prompt, or the URI.
    pub tool: String,
    /// What the rules said then, or in a [`Comparison`] what the policy in force does.
    pub was: Effect,
    /// What they would say now.
    pub now: Effect,
    /// In a [`Comparison`], what else the policy in force does: its terms of approval, or what it
    /// masks or withholds.
    pub was_terms: String,
    /// The same for the draft.
    pub now_terms: String,
    /// The rules that would say so.
    pub rules: Vec<Arc<str>>,
}

#[derive(Debug)]
struct Open {
    call: Decided,
    scope: Arc<Scope>,
    stage: Stage,
    is_reported: bool,
    /// The simulator's ordinal when its arguments were written.
    written: u64,
    /// What the policy does to it.
    effect: Effect,
}

#[derive(Debug, PartialEq)]
enum Stage {
    Waiting,
    Started,
    Denied,
}

impl<'a> Replayer<'a> {
    /// Starts from an empty state.
    pub fn new(policy: &'a Policy) -> Self {
        let (simulator, open, delegated, doubted, doubted_people, replay) = Default::default();
        Self {
            policy,
            simulator,
            open,
            delegated,
            doubted,
            doubted_people,
            doubts_all: false,
            treated: None,
            replay,
        }
    }

    /// Takes the next event. Those of calls whose decision was not fed are ignored.
    pub fn feed(&mut self, event: &Event) {
        self.treated = None;
        match event {
            Event::Decided(call) => self.decided(call),
            Event::Started { id, time } => self.started(id, *time),
            Event::Answered { id, answers } => self.answered(id, answers.as_ref()),
            Event::Ended { id, time, outcome, result, checks }
                if self.delegated.contains_key(id) =>
            {
                self.reported(id, *time, *outcome, result.as_deref(), checks);
            }
            Event::Ended { id, time, outcome, result, checks } => {
                self.ended(id, *time, *outcome, result.as_deref(), checks);
            }
            Event::Requested { subject, run, text: Some(text) } => {
                self.simulator.request(subject, run, text);
            }
            Event::Requested { subject, text: None, .. } => {
                self.doubted_people.insert(subject.person());
            }
            Event::RunEnded { subject, run } => self.simulator.end_run(subject, run),
            Event::Judged { .. } => {}
        }
    }

    /// What was found.
    pub fn finish(self) -> Replay {
        self.replay
    }

    fn decided(&mut self, call: &Decided) {
        let earlier = self.open.remove(&call.id);
        self.replay.calls += u64::from(earlier.is_none());
        let is_approval = earlier.is_some() && call.effect == Effect::Allow;
        let unedited = earlier.as_ref().filter(|it| it.call.arguments == call.arguments);
        let written = unedited.map_or_else(|| self.simulator.next_ordinal(), |it| it.written);
        let effect = earlier.as_ref().map_or(call.effect, |it| it.effect);
        let (stage, is_reported) =
            earlier.map_or((Stage::Waiting, false), |o| (o.stage, o.is_reported));
        let scope = self.policy.scope(&call.subject, &call.target());
        let mut open = Open { call: call.clone(), scope, stage, is_reported, written, effect };
        if let Cow::Owned(masked) = open.scope.screened(&call.facts(call.time)) {
            open.call.arguments = Some(masked);
        }

        if open.stage == Stage::Waiting && !is_approval {
            let decision = self.decide(&open, call.time);
            self.compare(&mut open, &decision);
            self.treat(&mut open, &decision);
            match decision.effect {
                _ if open.lacks_arguments() => {}
                Effect::Deny => open.stage = Stage::Denied,
                Effect::Allow if call.effect != Effect::Allow => {
                    self.start(&mut open, call.time, &decision)
                }
                Effect::Allow | Effect::Ask => {}
            }
        }
        if call.effect != Effect::Deny {
            self.open.insert(call.id.clone(), open);
        }
    }

    fn started(&mut self, id: &str, time: Timestamp) {
        let Some((id, mut open)) = self.open.remove_entry(id) else { return };
        if open.stage == Stage::Waiting {
            // As in the gateway, a call is decided again just before it is sent.
            let decision = self.decide(&open, time);
            self.treat(&mut open, &decision);
            if decision.effect == Effect::Deny && !open.lacks_arguments() {
                self.compare(&mut open, &decision);
                open.stage = Stage::Denied;
            } else {
                self.start(&mut open, time, &decision);
            }
        }
        if open.stage == Stage::Started {
            self.simulator.send(&open.call.facts(time));
        }
        self.open.insert(id, open);
    }

    fn answered(&mut self, id: &str, answers: Option<&Value>) {
        let Some(Open { call, scope, stage: Stage::Started, .. }) = self.open.get(id) else {
            return;
        };
        if answers.is_none() && scope.notes_arguments() {
            self.doubted_people.insert(call.subject.person());
        }
        let facts = Facts { args: answers.unwrap_or(&Value::Null), ..call.facts(call.time) };
        self.simulator.note_arguments(scope, &facts);
    }

    fn ended(
        &mut self,
        id: &str,
        time: Timestamp,
        outcome: Outcome,
        result: Option<&str>,
        checks: &Verdicts,
    ) {
        let Some(open) = self.open.remove(id).filter(|open| open.stage == Stage::Started) else {
            return;
        };
        if outcome != Outcome::Delegated {
            let inspection =
                self.inspect(&open, time, result, checks, outcome == Outcome::Completed);
            return self.simulator.end(&open.call.facts(time), outcome, &inspection);
        }
        // Many are never reported on, and a log is too long to keep them all in mind.
        while let Some(oldest) = self.delegated.first_entry()
            && time.duration_since(oldest.get().0.call.time) > REPORTED_WITHIN
        {
            oldest.remove();
        }
        let left = self.simulator.delegate(&open.call.facts(time));
        self.delegated.insert(id.to_owned(), (open, left));
    }

    fn reported(
        &mut self,
        id: &str,
        time: Timestamp,
        outcome: Outcome,
        result: Option<&str>,
        checks: &Verdicts,
    ) {
        let Some((id, (mut open, left))) = self.delegated.remove_entry(id) else { return };
        // A success was believed, and its report may have had that role from a key of its own.
        if outcome == Outcome::Completed {
            open.call.subject.roles.push(HARNESS.to_owned());
            open.scope = self.policy.scope(&open.call.subject, &open.call.target());
        }
        let inspection = self.inspect(&open, time, result, checks, true);
        self.simulator.report(&open.call.facts(time), left, outcome, &inspection);
        if outcome == Outcome::Delegated {
            // As in the gateway, only a first report can show that a run's latest call has passed.
            self.delegated.insert(id, (open, 0));
        }
    }

    /// What policy finds in a call's result. One that it `had` may have been erased since.
    fn inspect(
        &mut self,
        open: &Open,
        time: Timestamp,
        result: Option<&str>,
        checks: &Verdicts,
        had: bool,
    ) -> Inspection {
        let (scope, facts) = (&open.scope, open.call.facts(time));
        let inspects = scope.inspects_results();
        let inspected = result.filter(|_| inspects).map(|it| scope.inspect_recorded(&facts, it));
        let mut inspection = inspected.unwrap_or_default();
        if had || !checks.is_empty() {
            let result = result.unwrap_or_default();
            scope.inspect_checked(&facts, Side::Results, result, checks, &mut inspection);
        }
        let is_unseen = (inspects && had && result.is_none()) || !inspection.unchecked.is_empty();
        if is_unseen {
            self.doubted.insert(Arc::clone(&open.call.subject.id));
        }
        let mut treatment = Treatment::of_result(scope, open.effect, &inspection);
        treatment.is_uncertain = is_unseen || (inspects && open.lacks_arguments());
        self.treated = Some((open.change(), treatment));
        inspection
    }

    /// A check that has no verdict in the log is supposed to pass.
    fn decide(&self, Open { call, scope, .. }: &Open, time: Timestamp) -> Decision {
        let facts = call.facts(time);
        let mut state = self.simulator.state(&facts);
        let Ok((decision, _)) = scope.decide_checked(&facts, &call.checks, &mut state);
        decision
    }

    fn start(&mut self, open: &mut Open, time: Timestamp, decision: &Decision) {
        if !decision.unchecked.is_empty() {
            self.doubted.insert(Arc::clone(&open.call.subject.id));
        }
        if open.lacks_arguments() {
            self.doubted.insert(Arc::clone(&open.call.subject.id));
            self.doubts_all |= open.shares_a_budget();
        }
        if open.call.arguments.is_none() && open.scope.notes_arguments() {
            self.doubted_people.insert(open.call.subject.person());
        }
        self.simulator.note_arguments_of(open.written, &open.scope, &open.call.facts(time));
        self.simulator.start(&open.call.facts(time), decision);
        open.stage = Stage::Started;
    }

    fn compare(&mut self, open: &mut Open, decision: &Decision) {
        let call = &open.call;
        let was = call.observed.unwrap_or(call.effect);
        let unchecked = open.scope.rules_checked_by(|check| decision.unchecked.contains(check));
        let (now, rules) = match decision.verdict() {
            now if now == was && !unchecked.is_empty() => (Effect::Deny, &unchecked),
            now => (now, &decision.rules),
        };
        if was == now || open.is_reported {
            return;
        }
        let is_uncertain = self.is_uncertain(open, decision);
        let list = if is_uncertain { &mut self.replay.uncertain } else { &mut self.replay.changed };
        list.push(Change { was, now, rules: rules.clone(), ..open.change() });
        open.is_reported = true;
    }

    fn treat(&mut self, open: &mut Open, decision: &Decision) {
        let Open { call, scope, .. } = &*open;
        let mut treatment = Treatment::of_call(scope, decision, call.arguments.as_ref());
        // A call that never ran has no result to look into.
        let is_freed = call.effect == Effect::Deny && decision.effect != Effect::Deny;
        treatment.is_uncertain = self.is_uncertain(open, decision);
        treatment.lacks_result = is_freed && scope.inspects_results();
        open.effect = decision.effect;
        self.treated = Some((open.change(), treatment));
    }

    /// Whether a decision rests on something that the log does not have.
    fn is_uncertain(&self, open: &Open, decision: &Decision) -> bool {
        let Open { call, scope, .. } = open;
        // A call that a check masked was decided on what the log never had, too.
        let is_unseen =
            |check: &str| decision.unchecked.contains(check) || call.checks.has_mask(check);
        open.lacks_arguments()
            || !scope.rules_checked_by(is_unseen).is_empty()
            || (!scope.is_stateless() && self.doubted.contains(&call.subject.id))
            || (scope.reads.provenance() && self.doubted_people.contains(&call.subject.person()))
            || (self.doubts_all && open.shares_a_budget())
    }
}

impl Open {
    /// This call, with no change yet.
    fn change(&self) -> Change {
        let call = &self.call;
        Change {
            id: call.id.clone(),
            time: call.time,
            principal: Arc::clone(&call.subject.id),
            run: call.run.clone(),
            kind: call.kind,
            server: call.server.clone(),
            tool: call.name.clone(),
            was: self.effect,
            now: self.effect,
            was_terms: String::new(),
            now_terms: String::new(),
            rules: Vec::new(),
        }
    }

    fn lacks_arguments(&self) -> bool {
        self.call.arguments.is_none()
            && self.scope.clauses.iter().any(|clause| {
                let is_guard = clause.guard().is_some_and(|guard| guard.arguments);
                is_guard || clause.handle().is_some() || clause.reads().arguments()
            })
    }

    fn shares_a_budget(&self) -> bool {
        let mut clauses = self.scope.clauses.iter();
        clauses.any(|clause| matches!(&clause.body, Body::Budget(budget) if budget.per == Per::All))
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changed.iter().try_for_each(|change| writeln!(f, "{change}"))?;
        self.uncertain.iter().try_for_each(|change| writeln!(f, "{change} (uncertain)"))?;
        write!(f, "{} of {} calls would be decided otherwise", self.changed.len(), self.calls)?;
        match self.uncertain.len() {
            0 => Ok(()),
            more => write!(f, "; {more} more depend on what was erased, or on a check"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, time, server, was, now, rules, .. } = self;
        let (principal, tool) = (self.principal.escape_debug(), self.tool.escape_debug());
        write!(f, "{time:.0} {id} {principal} {server}/{tool}: {was} -> {now}, from {rules:?}")
    }
}
