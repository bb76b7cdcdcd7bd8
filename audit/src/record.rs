//! One entry of the log.

use std::{collections::BTreeMap, ops::Not};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::{Decision, Digest, Event, Kind, Outcome, Payload};

/// The line of an ordinary call fits in this many bytes.
const USUAL_LINE: usize = 512;

/// One entry of the log. It can never be erased, so free text belongs in a [`Payload`].
///
/// The leaf is the line that was first written. Parsing drops the members of later releases, so
/// hash and hand on that line, never a record serialized again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// When it happened by the gateway's clock, to the millisecond.
    #[serde(serialize_with = "with_milliseconds")]
    pub time: Timestamp,
    /// What happened.
    pub event: Event,
    /// The call's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// Who made the call, or whom the event is about, such as `key:ci`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// The run's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The server's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The tool's or prompt's name at its server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Absent for a tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The version of the policy that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// The rules that gave the decision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// The digest of the tool's definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Digest>,
    /// What the policy said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The decision was recorded but not enforced.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub observed: bool,
    /// How the call ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// The principal who voted, stopped, exported and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// Which version of a held call is meant; each edit makes a new one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    /// Further facts of the event, from a closed vocabulary: never free text.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub detail: Map<String, Value>,
    /// The payloads that this record brings, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub payloads: BTreeMap<String, Digest>,
    /// The names among `payloads` that were never stored, by configuration.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// The digest of the arguments that an earlier record of the call brought.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Digest>,
    /// On `audit.erased`, what was erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erasure: Option<Erasure>,
}

/// Whose payloads an `audit.erased` record erased, among the records before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Erasure {
    /// Those of one call.
    Call(String),
    /// Those of the records that name this principal, as `principal` or as `actor`.
    Principal(String),
    /// Those of the records whose time is earlier than this, but for [`Record::LASTING`] ones.
    Before(Timestamp),
    /// A scope of a later release, which explains nothing to this one.
    #[serde(untagged)]
    Other(Value),
}

impl Record {
    /// The longest line that a verifier reads. Whoever fills a record must bound its names.
    pub const MAX_LINE: usize = 4 << 20;

    /// The payloads that old records need to be understood, which age does not erase.
    pub const LASTING: [&str; 2] = ["policy", "definition"];

    /// A record with no other members. `time` is cut to the millisecond, as its line will be.
    pub fn new(time: Timestamp, event: Event) -> Self {
        Self {
            time: to_the_millisecond(time),
            event,
            call: None,
            principal: None,
            run: None,
            server: None,
            tool: None,
            kind: None,
            policy: None,
            rules: Vec::new(),
            definition: None,
            decision: None,
            observed: false,
            outcome: None,
            actor: None,
            version: None,
            detail: Map::new(),
            payloads: BTreeMap::new(),
            withheld: Vec::new(),
            arguments: None,
            erasure: None,
        }
    }

    /// A record with no other members, which whoever appends it has yet to date with [`Self::at`].
    pub fn of(event: Event) -> Self {
        Self::new(Timestamp::UNIX_EPOCH, event)
    }

    /// The same record at `time`, cut to the millisecond.
    #[must_use]
    pub fn at(self, time: Timestamp) -> Self {
        Self { time: to_the_millisecond(time), ..self }
    }

    /// The same record, of something that `actor` does.
    #[must_use]
    pub fn by(self, actor: impl Into<String>) -> Self {
        Self { actor: Some(actor.into()), ..self }
    }

    /// The same record with one more fact in its `detail`.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.detail.insert(name.to_owned(), value.into());
        self
    }

    /// One fact of its `detail`, if that is there and is a `T`.
    pub fn fact<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.detail.get(name)?).ok()
    }

    /// Commits the record to a payload that is stored beside it, and returns the digest.
    pub fn attach(&mut self, payload: &Payload) -> Digest {
        let digest = payload.digest();
        self.payloads.insert(payload.name.clone(), digest);
        digest
    }

    /// Commits the record to a payload that is not stored, and returns the digest.
    pub fn withhold(&mut self, payload: &Payload) -> Digest {
        self.withheld.push(payload.name.clone());
        self.attach(payload)
    }

    /// The record as a leaf: compact JSON, with no newline.
    #[expect(clippy::expect_used, reason = "all keys are strings, and no member can fail")]
    pub fn to_line(&self) -> String {
        let mut line = Vec::with_capacity(USUAL_LINE);
        serde_json::to_writer(&mut line, self).expect("a record is valid JSON");
        String::from_utf8(line).expect("JSON is UTF-8")
    }

    /// Reads a leaf of this or any later release.
    pub fn parse(line: &[u8]) -> Result<Self, serde_json::Error> {
        serde_json::from_slice(line)
    }

    pub(crate) fn principals(&self) -> impl Iterator<Item = &String> {
        self.principal.iter().chain(&self.actor)
    }
}

impl Erasure {
    /// Whether the scope takes in `record`. It says nothing of records written after the erasure.
    pub fn covers(&self, record: &Record) -> bool {
        match self {
            Self::Call(call) => record.call.as_ref() == Some(call),
            Self::Principal(principal) => record.principals().any(|named| named == principal),
            Self::Before(time) => {
                let lasting =
                    Record::LASTING.iter().any(|name| record.payloads.contains_key(*name));
                record.time < *time && !lasting
            }
            Self::Other(_) => false,
        }
    }
}

fn to_the_millisecond(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

/// Always three digits, so that times sort as text.
fn with_milliseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.3}"))
}
