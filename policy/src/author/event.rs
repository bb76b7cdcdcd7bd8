//! Real traffic, as the audit log tells it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check::Verdicts;
use crate::decision::Effect;
use crate::facts::{Facts, Kind, Target, ToolFacts};
use crate::place::Place;
use crate::subject::Subject;

/// Something that happened, to be fed in the order of the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Policy decided a call: for the first time, or again after an edit or an approval. A call
    /// that was refused before it reached policy has no such event.
    Decided(Box<Decided>),
    /// People approved a held call, or one of them rejected it.
    Judged {
        /// The call's id.
        id: String,
        /// The rules that held it.
        rules: Vec<String>,
        /// Which of the two.
        approved: bool,
    },
    /// A call was sent.
    Started {
        /// The call's id.
        id: String,
        /// When it was sent.
        time: Timestamp,
    },
    /// A client answered the questions of a call's server.
    Answered {
        /// The call's id.
        id: String,
        /// The answers, unless they were erased.
        answers: Option<Value>,
    },
    /// A call that was sent has ended. For a delegated one, each report of its harness is one more.
    Ended {
        /// The call's id.
        id: String,
        /// When it ended.
        time: Timestamp,
        /// How it ended.
        outcome: Outcome,
        /// Its result as JSON text, unless it had none or that was erased.
        result: Option<String>,
        /// What checks said of that.
        checks: Verdicts,
    },
    /// A harness reported what the person had asked for, and was believed.
    Requested {
        /// The harness's credential.
        subject: Subject,
        /// The run's name.
        run: String,
        /// The request, unless it was erased.
        text: Option<String>,
    },
    /// A run ended, so that its name starts afresh.
    RunEnded {
        /// Its principal.
        subject: Subject,
        /// Its name.
        run: String,
    },
}

/// A call, and what policy said of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decided {
    /// The call's id.
    pub id: String,
    /// When it was decided.
    pub time: Timestamp,
    /// Who called.
    pub subject: Subject,
    /// The run's name.
    pub run: String,
    /// What kind of thing was called.
    pub kind: Kind,
    /// Its server.
    pub server: String,
    /// Its name or URI.
    pub name: String,
    /// Its annotations at the time.
    pub tool: ToolFacts,
    /// The arguments, unless they were erased.
    pub arguments: Option<Value>,
    /// Where it would run, if a hook has said and that is not erased.
    pub place: Option<Place>,
    /// The decision's effect: `Ask` also where a standing grant then answered.
    pub effect: Effect,
    /// What the decision observed.
    pub observed: Option<Effect>,
    /// What checks said of it.
    pub checks: Verdicts,
}

impl Decided {
    pub(super) fn target(&self) -> Target<'_> {
        Target { kind: self.kind, server: &self.server, name: &self.name }
    }

    pub(super) fn facts(&self, now: Timestamp) -> Facts<'_> {
        let Self { subject, tool, run, .. } = self;
        let args = self.arguments.as_ref().unwrap_or(&Value::Null);
        Facts { subject, target: self.target(), tool, args, place: self.place.as_ref(), run, now }
    }
}

/// How a call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// With a result that is not an error.
    #[default]
    Completed,
    /// With an error.
    Failed,
    /// It was cancelled, and may have run.
    Cancelled,
    /// Nobody knows.
    Unknown,
    /// It was left to the harness, which has not said how it went.
    Delegated,
}
