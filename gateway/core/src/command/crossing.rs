//! Whatever passes between an agent and a server besides a call and its outcome: questions,
//! answers, notifications, and requests that are no calls.

use std::sync::Arc;

use lockgate_audit::{Decision, Digest, Event};
use lockgate_policy::{Note, Per, PrincipalLabel, Verdicts};

use crate::{Call, CallId, Case, Command, Entry, Query, Result, Sealed, Step, Stopped, Stops};

/// Something that the [`crate::Door`] has screened. It comes out only as this command's output: so
/// past the stops, and with its labels and its record on disk.
#[derive(Debug)]
pub struct Crossing<T> {
    pub(crate) case: Arc<Case>,
    pub(crate) origin: Origin,
    /// Or why a rule keeps it back.
    pub(crate) value: Result<T, String>,
    pub(crate) finds: Finds,
    pub(crate) record: Option<(Event, Sealed)>,
    /// What the run's ledger is told of that record, if policy needs that.
    pub(crate) sent: Option<Note>,
}

/// Why something does not pass.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Blocked {
    /// By a stop.
    #[error(transparent)]
    Stopped(#[from] Stopped),
    /// By a rule, in these words.
    #[error("{0}")]
    Rule(String),
}

/// What something belongs to.
#[derive(Debug, Clone)]
pub(crate) enum Origin {
    Call {
        id: CallId,
        run: i64,
    },
    /// A request that is no call. Its id only ties its records together.
    Request {
        id: CallId,
        method: Arc<str>,
    },
}

/// What rules have found in something, and what follows from that.
#[derive(Debug, Clone, Default)]
pub(crate) struct Finds {
    pub(crate) rules: Vec<String>,
    /// The rules that keep it back, if any do.
    pub(crate) blocked_by: Vec<String>,
    pub(crate) labels: Vec<Arc<str>>,
    pub(crate) principal_labels: Vec<PrincipalLabel>,
    pub(crate) handles: Vec<(Per, Digest)>,
    /// What sources have shown.
    pub(crate) shown: Vec<Note>,
    /// What checks have said, and what they have yet to be asked.
    pub(crate) checks: Verdicts,
    pub(crate) query: Option<Arc<Query>>,
}

impl Finds {
    pub(crate) fn are_remembered(&self) -> bool {
        let Self { labels, principal_labels, handles, shown, .. } = self;
        !(labels.is_empty()
            && principal_labels.is_empty()
            && handles.is_empty()
            && shown.is_empty())
    }

    /// Puts them in a record.
    pub(crate) fn fill(&self, entry: &mut Entry) {
        entry.checked(&self.checks).record.rules.clone_from(&self.rules);
        if !self.blocked_by.is_empty() {
            entry.blame(self.blocked_by.clone());
        }
    }

    /// Without what lets more calls pass. Only a call's result issues handles, or vouches.
    pub(crate) fn narrowing(self) -> Self {
        Self { handles: Vec::new(), shown: Vec::new(), ..self }
    }
}

impl<T> Crossing<T> {
    /// Its value, if it needs no step: there is nothing to store, and no stop that could cover it.
    pub fn at_once(self, stops: &Stops) -> Result<Result<T, Blocked>, Box<Self>> {
        let may_be_theirs = |stopped| match self.origin {
            Origin::Call { run, .. } => stopped == run,
            Origin::Request { .. } => true,
        };
        let may_be_stopped =
            stops.check(self.case.principal(), Some(&self.case.server), may_be_theirs);
        if self.record.is_some() || self.finds.are_remembered() || may_be_stopped.is_err() {
            return Err(Box::new(self));
        }
        Ok(self.value.map_err(Blocked::Rule))
    }

    /// Stores the labels for a request that is no call, and returns the runs whose stop covers it.
    fn label_request(&self, step: &mut Step<'_>, id: &CallId) -> Result<Vec<i64>> {
        let Case { subject, person, run, .. } = &*self.case;
        step.label_principal(&subject.id, &self.finds.principal_labels, id)?;
        if self.finds.labels.is_empty() {
            return Ok(step
                .runs_named(&subject.id, *person, run)?
                .iter()
                .map(|run| run.id)
                .collect());
        }
        let run = step.enter_run(&subject.id, *person, run)?;
        let added = step.label_run(run.id, &self.finds.labels, id)?;
        if !added.is_empty() {
            step.log(Event::RunLabelled).about(&subject.id, &run.name).detail("labels", added);
        }
        Ok(vec![run.id])
    }
}

impl<T: Clone + Send + Sync + 'static> Command for Crossing<T> {
    type Output = Result<T, Blocked>;

    fn step(&self, step: &mut Step<'_>) -> Result<Self::Output> {
        let case = &self.case;
        let (call, runs) = match &self.origin {
            Origin::Request { id, .. } => (None, self.label_request(step, id)?),
            Origin::Call { id, run } => {
                let mut call = step.call(id)?;
                if let Some(call) = &mut call {
                    step.remember(call, &self.finds)?;
                }
                (call, vec![*run])
            }
        };
        let stopped =
            step.stops().check(&case.subject.id, Some(&case.server), |it| runs.contains(&it));
        let output = match stopped {
            Ok(()) => self.value.clone().map_err(Blocked::Rule),
            Err(stopped) => Err(stopped.into()),
        };

        let Some((event, payload)) = &self.record else { return Ok(output) };
        if let (Some(call), Some(sent), Ok(_)) = (&call, &self.sent, &output) {
            step.note(call.run.id, step.next_index(), sent)?;
        }
        let is_unsent = *event == Event::RequestSent && output.is_err();
        let event = if is_unsent { Event::RequestDenied } else { event.clone() };
        let entry = match &call {
            Some(call) => step.log_call(call, event),
            None => step.log(event).about(&case.subject.id, &case.run),
        };
        if let Origin::Request { id, method } = &self.origin {
            entry.target(case.kind, &case.server, &case.name);
            entry.detail("request", id.as_str()).detail("method", &**method);
        }
        self.finds.fill(entry.with(payload));
        entry.record.policy = Some(case.rules.policy.version().to_owned());
        match &output {
            Ok(_) => {}
            Err(Blocked::Rule(_)) => entry.record.decision = Some(Decision::Deny),
            Err(Blocked::Stopped(_)) => _ = entry.overruled_by("stop"),
        }
        Ok(output)
    }
}

impl Step<'_> {
    /// Stores the labels that a call's traffic has earned.
    pub(crate) fn remember(&mut self, call: &mut Call, finds: &Finds) -> Result<()> {
        self.label_run(call.run.id, &finds.labels, &call.id)?;
        for label in &finds.principal_labels {
            if !call.principal_labels.contains(label) {
                call.principal_labels.push(label.clone());
                self.save(call);
            }
        }
        // Those of its start may have lapsed while it ran, and count from its output too.
        self.label_principal(&call.principal, &call.principal_labels, &call.id)?;
        // If its run has ended meanwhile, its caller goes on in a new one of the same name.
        if self.state.runs.get(&call.run.id)?.as_ref().is_some_and(|run| run.ended.is_some()) {
            self.carry_labels(call, &finds.labels, &call.run.name)?;
        }
        Ok(())
    }
}
