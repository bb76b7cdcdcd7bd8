//! What people are told about held calls and hidden tools, whichever way it reaches them.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_config::{Config, PayloadMode};
use lockgate_core::{CallState, Handed, Hold};
use lockgate_policy::{Ask, Place, Subject, mask_secrets};
use lockgate_store::{Origins, PinState, Reader, Story};
use lockgate_wire::Json;
use lockgate_wire::text::{outline, visible};
use serde::Serialize;
use tokio::sync::watch;

use crate::burst::Telling;
use crate::directory::Directory;
use crate::follow::{Destination, Line};
use crate::post::delivery_id;
use crate::retry::Failure;

/// Longer arguments are left to the console.
const LONGEST_ARGUMENTS: usize = 8 << 10;

/// A way to reach people.
pub(crate) trait Channel: Send + Sync + 'static {
    fn tell(&mut self, notice: &Notice) -> impl Future<Output = Result<(), Failure>> + Send;
    fn warn(&mut self, hidden: &Hidden) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// Turns the records about held calls and changed tools into notices on one channel.
pub(crate) struct Notices<C> {
    directory: watch::Receiver<Directory>,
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
    #[serde(skip)]
    pub(crate) telling: Telling,
    /// None if the call has been archived.
    #[serde(skip)]
    pub(crate) hold: Option<Hold>,
    /// None if that has been erased.
    #[serde(skip)]
    pub(crate) caller: Option<Arc<Subject>>,
    pub(crate) call: String,
    pub(crate) url: String,
    pub(crate) principal: String,
    pub(crate) run: String,
    pub(crate) server: String,
    /// None for a resource, whose URI is an argument.
    pub(crate) tool: Option<String>,
    /// Who edited it, handed it over or settled it.
    pub(crate) actor: Option<String>,
    #[serde(flatten)]
    pub(crate) handed: Option<HandOver>,
    /// None once it is settled.
    #[serde(flatten)]
    pub(crate) question: Option<Question>,
}

/// That definitions of one server wait to be accepted. It serializes as a webhook's `data`.
#[derive(Debug, Serialize)]
pub(crate) struct Hidden {
    #[serde(skip)]
    pub(crate) id: String,
    #[serde(skip)]
    pub(crate) time: Timestamp,
    pub(crate) url: String,
    pub(crate) server: String,
    pub(crate) tools: Vec<HiddenTool>,
}

#[derive(Debug, Serialize)]
pub(crate) struct HiddenTool {
    /// None for the server's instructions.
    pub(crate) tool: Option<String>,
    definition: Digest,
}

/// That one approver has asked another to decide.
#[derive(Debug, Serialize)]
pub(crate) struct HandOver {
    pub(crate) to: Arc<str>,
    pub(crate) note: Option<String>,
    /// Who gave it and who got it, for people to read.
    #[serde(skip)]
    pub(crate) names: [String; 2],
}

/// What approvers are asked.
#[derive(Debug, Serialize)]
pub(crate) struct Question {
    pub(crate) version: u64,
    pub(crate) expires: Option<Timestamp>,
    pub(crate) reasons: Vec<String>,
    pub(crate) missing: Vec<Missing>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) targets: Vec<Target>,
    #[serde(flatten)]
    pub(crate) arguments: Arguments,
}

/// Where one target came from. The request and the text around it stay in the gateway.
#[derive(Debug, Serialize)]
pub(crate) struct Target {
    pub(crate) value: String,
    vouched: bool,
    pub(crate) origin: String,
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
    /// The harness's working folder, if a hook has said.
    pub(crate) cwd: Option<String>,
    /// The symbolic links that it has found on their paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) links: Vec<String>,
    /// Whether these are exactly what would run.
    #[serde(rename = "arguments_complete")]
    pub(crate) complete: bool,
}

impl<C: Channel> Notices<C> {
    pub(crate) fn new(directory: watch::Receiver<Directory>, reader: &Reader, channel: C) -> Self {
        Self { directory, reader: reader.clone(), channel }
    }

    fn config(&self) -> Arc<Config> {
        self.directory.borrow().rules.config.clone()
    }

    /// One notice for the changes of one server with which `lines` begin, and their number. A
    /// notice for each tool would keep held calls waiting behind an upgrade.
    async fn hidden(&self, lines: &[Line]) -> Result<Option<(Hidden, usize)>, Failure> {
        let changes = changes_of_one_server(lines);
        let (Some((index, line)), Some(first)) = (lines.first(), changes.first()) else {
            return Ok(None);
        };
        let server = first.server.clone().unwrap_or_default();
        let mut hidden = Hidden {
            id: delivery_id(*index, line.as_bytes()),
            time: first.time,
            url: format!("{}/servers/{server}", self.config().admin.base_url()),
            server: server.clone(),
            tools: Vec::new(),
        };
        for Record { tool, definition, .. } in &changes {
            let Some(definition) = *definition else { continue };
            let name = tool.as_deref().unwrap_or_default();
            let pin = self.reader.pin(&server, name, definition).await?;
            if pin.is_some_and(|it| it.state == PinState::Pending) {
                hidden.tools.push(HiddenTool { tool: tool.clone(), definition });
            }
        }
        Ok(Some((hidden, changes.len())))
    }

    async fn hand_over(&self, handed: &Handed) -> Result<HandOver, Failure> {
        let directory = self.directory.borrow().clone();
        let names = [directory.name(&handed.from).await?, directory.name(&handed.to).await?];
        let note = self.reader.reason_for(handed).await?;
        let note = note.and_then(|note| masked(&Json::of(&note))?.read());
        Ok(HandOver { to: handed.to.clone(), note, names })
    }

    /// The notice that a record calls for now. It is made anew for each attempt, so nobody is
    /// asked about a call that has been settled or edited meanwhile.
    async fn notice(&self, (index, line): &Line) -> Result<Option<Notice>, Failure> {
        let Ok(record) = Record::parse(line.as_bytes()) else { return Ok(None) };
        let Some(call) = record.call.clone() else { return Ok(None) };
        // Only the records of a call that has been waiting refer back to its arguments.
        let was_waiting = record.arguments.is_some();
        let asks = match record.event {
            Event::CallHeld
            | Event::CallEdited
            | Event::CallReminded
            | Event::CallEscalated
            | Event::CallHandedOver => true,
            Event::CallApproved
            | Event::CallRejected
            | Event::CallExpired
            | Event::CallWithdrawn => false,
            Event::CallDenied if was_waiting => false,
            Event::CallStarted if record.is_no_longer_asked() => false,
            _ => return Ok(None),
        };
        let story = self.reader.story(call.as_str().into()).await?;
        let hold = story.as_ref().and_then(|story| story.hold.clone());
        let caller = story.as_ref().and_then(|it| Some(it.context.as_ref()?.subject.clone()));
        let mut telling = Telling::Alone;
        let mut question = None;
        let mut handed = None;
        if asks {
            let (Some(story), Some(hold)) = (story, &hold) else { return Ok(None) };
            if story.call.state != CallState::Held || is_outdated(&record, hold) {
                return Ok(None);
            }
            if record.event == Event::CallHandedOver {
                // It may have been handed on since.
                let Some(it) = hold.handed.iter().find(|it| it.record == *index) else {
                    return Ok(None);
                };
                handed = Some(self.hand_over(it).await?);
            }
            let beside = self.reader.held_beside(&story.call).await?;
            telling = Telling::of(&record.event, &story.call.id, hold, &beside);
            let origins = self.reader.origins(&story).await?;
            question = Some(Question::of(story, hold, origins, &self.config()));
        }
        Ok(Some(Notice {
            id: delivery_id(*index, line.as_bytes()),
            event: record.event,
            time: record.time,
            url: format!("{}/approvals/{call}", self.config().admin.base_url()),
            principal: record.principal.unwrap_or_default(),
            run: record.run.unwrap_or_default(),
            server: record.server.unwrap_or_default(),
            tool: record.tool,
            actor: record.actor,
            telling,
            handed,
            hold,
            caller,
            call,
            question,
        }))
    }
}

impl<C: Channel> Destination for Notices<C> {
    /// Stops after one notice, so that a crash repeats one at most.
    async fn deliver(&mut self, lines: &[Line]) -> Result<usize, Failure> {
        for (count, line) in (1..).zip(lines) {
            if let Some((hidden, covered)) = self.hidden(&lines[count - 1..]).await? {
                if !hidden.tools.is_empty() {
                    match self.channel.warn(&hidden).await {
                        Ok(()) => {}
                        Err(failure @ Failure::Passing { .. }) => return Err(failure),
                        Err(failure) => {
                            tracing::error!(%failure, hidden.server, "a notice was refused");
                        }
                    }
                }
                return Ok(count - 1 + covered);
            }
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
    /// The asks that lack votes, or all of them once it is settled.
    pub(crate) fn asks(&self) -> Vec<&Ask> {
        match &self.hold {
            Some(hold) if self.question.is_some() => hold.missing().map(|(ask, _)| ask).collect(),
            Some(hold) => hold.asks.iter().collect(),
            None => Vec::new(),
        }
    }

    /// `SERVER/TOOL`, for people to read.
    pub(crate) fn target(&self) -> String {
        visible(&format!("{}/{}", self.server, self.tool.as_deref().unwrap_or("(a resource)")))
    }
}

impl Question {
    fn of(story: Story, hold: &Hold, origins: Origins, config: &Config) -> Self {
        let missing = hold.missing().map(|(ask, votes)| Missing {
            rule: ask.rule.clone(),
            approvers: ask.present_approvers().map(ToString::to_string).collect(),
            votes,
        });
        let mode = config.audit.payload_mode(&story.call.server, &story.call.tool);
        // A reason may quote the arguments.
        let reasons = Some(story.reasons()).filter(|_| mode != PayloadMode::Digest);
        let reasons = reasons.and_then(|reasons| masked(&Json::of(&reasons))?.read());
        let targets = origins.targets.into_iter().filter(|_| mode != PayloadMode::Digest);
        let targets = targets.filter_map(|(value, origin)| {
            let value = masked(&Json::of(&value))?.read()?;
            Some(Target { value, vouched: origin.vouches(), origin: origin.to_string() })
        });
        Self {
            targets: targets.collect(),
            version: hold.version,
            expires: hold.expires,
            reasons: reasons.unwrap_or_default(),
            missing: missing.collect(),
            arguments: Arguments::of(story.arguments, mode).at(story.place.as_deref(), mode),
        }
    }
}

impl Arguments {
    fn of(arguments: Option<Json>, mode: PayloadMode) -> Self {
        let left_out = |why: &str| Self {
            value: None,
            text: why.to_owned(),
            cwd: None,
            links: Vec::new(),
            complete: false,
        };
        let Some(exact) = arguments.filter(|_| mode != PayloadMode::Digest) else {
            return left_out("(not shown in notices)");
        };
        match masked(&exact) {
            Some(shown) => Self {
                text: outline(&shown),
                complete: shown.text() == exact.text(),
                value: Some(shown),
                cwd: None,
                links: Vec::new(),
            },
            None => left_out("(too long for a notice)"),
        }
    }

    /// A folder and its links change what arguments mean, so they leave the gateway on the same terms.
    fn at(self, place: Option<&Place>, mode: PayloadMode) -> Self {
        let Some(place) = place.filter(|_| mode != PayloadMode::Digest) else { return self };
        let cwd: Option<String> = masked(&Json::of(&place.cwd)).and_then(|cwd| cwd.read());
        let exact = place.shown_links();
        let links: Vec<_> = masked(&Json::of(&exact)).and_then(|it| it.read()).unwrap_or_default();
        let complete = self.complete && cwd.as_ref() == Some(&place.cwd) && links == exact;
        Self { cwd, links, complete, ..self }
    }
}

/// Whether a later record asks about the same call in this one's place.
fn is_outdated(record: &Record, hold: &Hold) -> bool {
    let is_first = record.event == Event::CallHeld && record.arguments.is_none();
    let version = record.version.or(is_first.then_some(1));
    version.is_some_and(|version| version != hold.version)
        || (record.event == Event::CallReminded && record.time < hold.reminded)
}

/// The records of changed tools with which `lines` begin, as far as they are of the same server.
fn changes_of_one_server(lines: &[Line]) -> Vec<Record> {
    let mut changes: Vec<Record> = Vec::new();
    for (_, line) in lines {
        let Ok(record) = Record::parse(line.as_bytes()) else { break };
        let is_alike = changes.first().is_none_or(|first| first.server == record.server);
        if record.event != Event::ToolChanged || !is_alike {
            break;
        }
        changes.push(record);
    }
    changes
}

/// None for a long value, which is not even scanned.
fn masked(value: &Json) -> Option<Json> {
    let text = Some(value.text()).filter(|text| text.len() <= LONGEST_ARGUMENTS)?;
    Json::parse(mask_secrets(text).into_owned()).ok()
}
