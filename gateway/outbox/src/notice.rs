//! What people are told about held calls, whichever way it reaches them.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_config::{Config, PayloadMode};
use lockgate_core::{CallState, Hold};
use lockgate_policy::mask_secrets;
use lockgate_store::{Reader, Story};
use lockgate_wire::Json;
use lockgate_wire::text::{outline, visible};
use serde::Serialize;

use crate::follow::{Destination, Line};
use crate::post::delivery_id;
use crate::retry::Failure;

/// Longer arguments are left to the console.
const LONGEST_ARGUMENTS: usize = 8 << 10;

/// A way to reach people.
pub(crate) trait Channel: Send + Sync + 'static {
    fn tell(&mut self, notice: &Notice) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// Turns the records about held calls into notices on one channel.
pub(crate) struct Notices<C> {
    config: Arc<Config>,
    reader: Reader,
    channel: C,
}

/// That a call waits for people, or no longer does. It serializes as a webhook's `data`.
#[derive(Debug, Serialize)]
pub(crate) struct Notice {
    #[serde(skip)]
    pub(crate) id: String,
    #[serde(skip)]
    pub(crate) event: Event,
    #[serde(skip)]
    pub(crate) time: Timestamp,
    pub(crate) call: String,
    pub(crate) url: String,
    pub(crate) principal: String,
    pub(crate) run: String,
    pub(crate) server: String,
    /// None for a resource, whose URI is an argument.
    pub(crate) tool: Option<String>,
    /// Who edited or settled it.
    pub(crate) actor: Option<String>,
    /// None once it is settled.
    #[serde(flatten)]
    pub(crate) question: Option<Question>,
}

/// What approvers are asked.
#[derive(Debug, Serialize)]
pub(crate) struct Question {
    pub(crate) version: u64,
    pub(crate) expires: Option<Timestamp>,
    pub(crate) reasons: Vec<String>,
    pub(crate) missing: Vec<Missing>,
    #[serde(flatten)]
    pub(crate) arguments: Arguments,
}

/// The votes that one rule still needs.
#[derive(Debug, Serialize)]
pub(crate) struct Missing {
    pub(crate) rule: Arc<str>,
    pub(crate) approvers: Vec<String>,
    pub(crate) votes: usize,
}

/// As much of a call's arguments as may leave the gateway.
#[derive(Debug, Serialize)]
pub(crate) struct Arguments {
    #[serde(rename = "arguments")]
    value: Option<Json>,
    /// For people to read, with hidden characters spelt out.
    #[serde(rename = "arguments_text")]
    pub(crate) text: String,
    /// Whether these are exactly what would run.
    #[serde(rename = "arguments_complete")]
    pub(crate) complete: bool,
}

impl<C: Channel> Notices<C> {
    pub(crate) fn new(config: &Arc<Config>, reader: &Reader, channel: C) -> Self {
        Self { config: config.clone(), reader: reader.clone(), channel }
    }

    /// The notice that a record calls for now. It is made anew for each attempt, so nobody is
    /// asked about a call that has been settled or edited meanwhile.
    async fn notice(&self, (index, line): &Line) -> Result<Option<Notice>, Failure> {
        let Ok(record) = Record::parse(line.as_bytes()) else { return Ok(None) };
        let Some(call) = record.call.clone() else { return Ok(None) };
        // Only the records of a call that has been waiting refer back to its arguments.
        let was_waiting = record.arguments.is_some();
        let question = match record.event {
            Event::CallHeld | Event::CallEdited => {
                let version = record.version.or((!was_waiting).then_some(1));
                let story = self.reader.story(call.as_str().into()).await?;
                match story.and_then(|story| Question::of(story, &self.config)) {
                    Some(asked) if version.is_none_or(|it| it == asked.version) => Some(asked),
                    _ => return Ok(None),
                }
            }
            Event::CallApproved
            | Event::CallRejected
            | Event::CallExpired
            | Event::CallWithdrawn => None,
            Event::CallDenied if was_waiting => None,
            _ => return Ok(None),
        };
        Ok(Some(Notice {
            id: delivery_id(*index, line.as_bytes()),
            event: record.event,
            time: record.time,
            url: format!("{}/approvals/{call}", self.config.admin.base_url()),
            principal: record.principal.unwrap_or_default(),
            run: record.run.unwrap_or_default(),
            server: record.server.unwrap_or_default(),
            tool: record.tool,
            actor: record.actor,
            call,
            question,
        }))
    }
}

impl<C: Channel> Destination for Notices<C> {
    /// Stops after one notice, so that a crash repeats one at most.
    async fn deliver(&mut self, lines: &[Line]) -> Result<usize, Failure> {
        for (count, line) in (1..).zip(lines) {
            let Some(notice) = self.notice(line).await? else { continue };
            match self.channel.tell(&notice).await {
                Ok(()) => {}
                Err(failure @ Failure::Passing { .. }) => return Err(failure),
                Err(failure) => tracing::error!(%failure, notice.call, "a notice was refused"),
            }
            return Ok(count);
        }
        Ok(lines.len())
    }
}

impl Notice {
    /// `SERVER/TOOL`, for people to read.
    pub(crate) fn target(&self) -> String {
        visible(&format!("{}/{}", self.server, self.tool.as_deref().unwrap_or("(a resource)")))
    }
}

impl Question {
    fn of(Story { call, arguments, hold, context, .. }: Story, config: &Config) -> Option<Self> {
        let hold: Hold = hold.filter(|_| call.state == CallState::Held)?;
        let missing = hold.missing().map(|(ask, votes)| Missing {
            rule: ask.rule.clone(),
            approvers: ask.approvers.iter().map(ToString::to_string).collect(),
            votes,
        });
        let mode = config.audit.payload_mode(&call.server, &call.tool);
        // A reason may quote the arguments.
        let context = context.filter(|_| mode != PayloadMode::Digest);
        let reasons = context.and_then(|context| masked(&Json::of(&context.reasons))?.read());
        Some(Self {
            version: hold.version,
            expires: hold.expires,
            reasons: reasons.unwrap_or_default(),
            missing: missing.collect(),
            arguments: Arguments::of(arguments, mode),
        })
    }
}

impl Arguments {
    fn of(arguments: Option<Json>, mode: PayloadMode) -> Self {
        let left_out = |why: &str| Self { value: None, text: why.to_owned(), complete: false };
        let Some(exact) = arguments.filter(|_| mode != PayloadMode::Digest) else {
            return left_out("(not shown in notices)");
        };
        match masked(&exact) {
            Some(shown) => Self {
                text: outline(&shown),
                complete: shown.text() == exact.text(),
                value: Some(shown),
            },
            None => left_out("(too long for a notice)"),
        }
    }
}

/// None for a long value, which is not even scanned.
fn masked(value: &Json) -> Option<Json> {
    let text = Some(value.text()).filter(|text| text.len() <= LONGEST_ARGUMENTS)?;
    Json::parse(mask_secrets(text).into_owned()).ok()
}
