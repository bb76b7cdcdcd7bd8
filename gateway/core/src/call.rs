//! A call. An approval, a task, a retry and a recovery are four views of one stored call.

mod id;
mod state;

use std::sync::Arc;
use std::time::Duration;

pub use id::CallId;
use jiff::Timestamp;
use lockgate_audit::{Digest, Outcome};
use lockgate_config::PayloadMode;
use lockgate_policy::{Kind, PrincipalLabel};
use lockgate_wire::{Json, Object, Reply, method};
use serde::{Deserialize, Serialize};
pub use state::CallState;

use crate::command::Prompt;

/// One call, without its payloads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    /// The id that the gateway minted.
    pub id: CallId,
    /// Where it stands.
    pub state: CallState,
    /// Who made it.
    pub principal: Arc<str>,
    /// The run that it belongs to.
    pub run: RunRef,
    /// Whether it is of a tool, a prompt or a resource.
    pub kind: Kind,
    /// The server's name.
    pub server: Arc<str>,
    /// The tool's or prompt's name at its server. Empty for a resource, whose URI is an argument.
    pub tool: Arc<str>,
    /// The tool's definition when the call was made.
    pub definition: Option<Digest>,
    /// The rules that gave the latest decision.
    pub rules: Vec<String>,
    /// The version of the policy that gave it.
    pub policy: Arc<str>,
    /// When it was received.
    pub created: Timestamp,
    /// When its state last changed.
    pub updated: Timestamp,
    /// It was held or is long, and its outcome has yet to be delivered.
    pub open: bool,
    /// It has failed before its first byte was written, so a repeat may be tried for real.
    pub unsent: bool,
    /// Until when a client may poll it as a task.
    pub task_until: Option<Timestamp>,
    /// The record at which its server made a task of it.
    pub server_task: Option<u64>,
    /// The replica that drives it, or that stands in for its client.
    pub lease: Option<Arc<str>>,
    /// An operator's word on it, if its fate was unknown.
    pub settled: Option<Outcome>,
    /// What its output puts on its principal, each time that it is collected.
    pub principal_labels: Vec<PrincipalLabel>,
    /// What its repeats are recognized by, if they are.
    pub fingerprint: Option<Digest>,
    /// How much of its payloads the log keeps.
    pub payload_mode: PayloadMode,
    /// The index of its first record.
    pub first_record: u64,
    /// The record that brought its arguments, as last edited.
    pub arguments_record: u64,
    /// Their digest, which ties what ran to what was approved.
    pub arguments_digest: Digest,
    /// The record of its latest state.
    pub last_record: u64,
}

/// The run of a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunRef {
    /// Tells it from earlier runs of the same name.
    pub id: i64,
    /// Its name among its principal's runs.
    pub name: Arc<str>,
}

/// What there is to tell a caller of a call that is over.
#[derive(Debug, Clone)]
pub enum Conclusion {
    /// What its server said.
    Reply(Reply),
    /// Why there is no such reply, if a reason was given and is kept.
    Note(Option<String>),
}

/// Leave to send one call once. Only the step that starts a call makes one, and the store hands it
/// out after that step's record is on disk. It cannot be cloned, and sending consumes it.
#[derive(Debug)]
pub struct Permit {
    pub(crate) call: Box<Call>,
    pub(crate) arguments: Json,
    pub(crate) answers_repeats: bool,
    pub(crate) prompt: Option<Prompt>,
}

impl Call {
    /// How long after its end an open call waits to be collected.
    pub const COLLECT_WITHIN: Duration = Duration::from_hours(24);
    /// The server that a harness's own tools are said to be of.
    pub const BUILTIN: &str = "builtin";

    /// Whether it is of a harness's own tool.
    pub fn is_builtin(&self) -> bool {
        *self.server == *Self::BUILTIN
    }

    /// Whether an equal call joins it.
    pub fn is_open(&self, now: Timestamp) -> bool {
        let is_abandoned = self.state.is_final()
            && self.updated.checked_add(Self::COLLECT_WITHIN).is_ok_and(|end| end <= now);
        self.open && !is_abandoned
    }

    /// Whether a client holds it as a task.
    pub fn is_polled(&self, now: Timestamp) -> bool {
        self.task_until.is_some_and(|until| now < until)
    }

    /// The request that it is.
    pub fn method(&self) -> &'static str {
        match self.kind {
            Kind::Tool => method::CALL_TOOL,
            Kind::Prompt => method::GET_PROMPT,
            Kind::Resource => method::READ_RESOURCE,
        }
    }
}

impl Permit {
    /// The call, as started. Its records may have yet to get their indexes.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// The arguments that were judged and recorded.
    pub fn arguments(&self) -> &Json {
        &self.arguments
    }

    /// The request's parameters: the name and the arguments, or the URI.
    pub fn params(&self) -> Object {
        if self.call.kind == Kind::Resource {
            return self.arguments.as_object().unwrap_or_default();
        }
        Object::new().with("name", &*self.call.tool).with("arguments", self.arguments.clone())
    }

    /// What the harness must ask first. Only a command that says that it can gets such a permit.
    pub fn prompt(&self) -> Option<&Prompt> {
        self.prompt.as_ref()
    }

    /// Whether a repeat will get this call's outcome, which must then be on disk before anyone
    /// sees it.
    pub fn answers_repeats(&self) -> bool {
        self.answers_repeats
    }
}
