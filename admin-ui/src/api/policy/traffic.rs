//! The log, told as the events that a policy's author tools take.

use std::collections::HashMap;
use std::sync::mpsc::{self, SyncSender};

use lockgate_audit::{self as audit, Digest, Record};
use lockgate_config::KeyKind;
use lockgate_engine::Engine;
use lockgate_policy::author::{Decided, Event, Outcome};
use lockgate_policy::{Effect, Kind, Place, Subject, ToolFacts};
use lockgate_store::{Entry, Period};
use serde_json::Value;

use super::aside;
use crate::problem::Result;

const EVENTS_IN_FLIGHT: usize = 256;

/// Hands `student` the events of the whole log in order, without holding them all.
pub(super) async fn study<T: Send + 'static>(
    engine: &Engine,
    student: impl FnOnce(mpsc::IntoIter<Event>) -> T + Send + 'static,
) -> Result<T> {
    let (events, received) = mpsc::sync_channel(EVENTS_IN_FLIGHT);
    let narrator = Narrator::new(engine, events).await?;
    let findings = aside(|| student(received.into_iter()));
    drop(engine.audit().fold(Period::default(), true, narrator, Narrator::tell).await?);
    findings.await
}

struct Narrator {
    events: SyncSender<Event>,
    subjects: HashMap<String, Subject>,
    tools: HashMap<(String, Digest), ToolFacts>,
    /// The arguments and places of calls that wait, which their later records do not repeat.
    waiting: HashMap<String, (Option<Value>, Option<Place>)>,
}

impl Narrator {
    async fn new(engine: &Engine, events: SyncSender<Event>) -> Result<Self> {
        let principals = engine.identity().principals().await?.into_iter();
        let principals = principals.filter(|it| it.kind == KeyKind::Agent);
        let subjects = principals.map(|it| (it.id().to_string(), Subject::clone(&it.subject)));
        let pins = engine.reader().pins().await?;
        let tools =
            pins.iter().map(|pin| ((pin.server.clone(), pin.digest), engine.tool_facts(pin)));
        Ok(Self {
            events,
            subjects: subjects.collect(),
            tools: tools.collect(),
            waiting: <_>::default(),
        })
    }

    fn tell(&mut self, entry: Entry) {
        let decided = self.decided(&entry).map(|call| Event::Decided(Box::new(call)));
        for event in decided.into_iter().chain(self.step(entry)) {
            // Only a student that has failed stops listening, and that failure is reported.
            let _ = self.events.send(event);
        }
    }

    fn decided(&mut self, entry: &Entry) -> Option<Decided> {
        let record = &entry.record;
        let verdict = match record.decision? {
            audit::Decision::Allow => Effect::Allow,
            audit::Decision::Ask => Effect::Ask,
            audit::Decision::Deny => Effect::Deny,
        };
        let (id, server) = (record.call.clone()?, record.server.clone()?);
        let earlier =
            self.waiting.remove(&id).filter(|_| !record.payloads.contains_key("arguments"));
        let brought = || (entry.read("arguments"), entry.read("place"));
        let (arguments, place) = earlier.unwrap_or_else(brought);
        if matches!(record.event, audit::Event::CallHeld | audit::Event::CallEdited) {
            self.waiting.insert(id.clone(), (arguments.clone(), place.clone()));
        }
        let uri = || Some(arguments.as_ref()?.get("uri")?.as_str()?.to_owned());
        let tool = record.definition.and_then(|digest| self.tools.get(&(server.clone(), digest)));
        Some(Decided {
            id,
            time: record.time,
            subject: self.subject(record.principal.as_deref()?),
            run: record.run.clone()?,
            kind: match record.kind {
                None => Kind::Tool,
                Some(audit::Kind::Resource) => Kind::Resource,
                Some(audit::Kind::Prompt) => Kind::Prompt,
            },
            server,
            name: record.tool.clone().or_else(uri).unwrap_or_default(),
            tool: tool.copied().unwrap_or_default(),
            arguments,
            place,
            effect: if record.observed { Effect::Allow } else { verdict },
            observed: record.observed.then_some(verdict),
            checks: record.fact("checks").unwrap_or_default(),
        })
    }

    fn step(&mut self, entry: Entry) -> Option<Event> {
        let result = entry.payload("result").map(|it| it.get().to_owned());
        let text = entry.read("request");
        let answers = entry.read("answers");
        let is_by_people = entry.record.is_approved_by_people();
        let is_denied = entry.record.decision == Some(audit::Decision::Deny);
        let checks = entry.record.fact("checks").unwrap_or_default();
        let Record { event, time, call, principal, run, outcome, detail, rules, .. } = entry.record;
        match event {
            audit::Event::CallStarted => Some(Event::Started { id: call?, time }),
            audit::Event::CallAnswered if !is_denied => {
                Some(Event::Answered { id: call?, answers })
            }
            audit::Event::CallEnded | audit::Event::CallReported => {
                let outcome = match outcome.unwrap_or(audit::Outcome::Delegated) {
                    audit::Outcome::Completed => Outcome::Completed,
                    audit::Outcome::Failed => Outcome::Failed,
                    audit::Outcome::Cancelled => Outcome::Cancelled,
                    audit::Outcome::Unknown => Outcome::Unknown,
                    audit::Outcome::Delegated => Outcome::Delegated,
                };
                Some(Event::Ended { id: call?, time, outcome, result, checks })
            }
            audit::Event::RunRequested if detail.get("believed") == Some(&Value::Bool(true)) => {
                Some(Event::Requested { subject: self.subject(&principal?), run: run?, text })
            }
            audit::Event::RunEnded => {
                Some(Event::RunEnded { subject: self.subject(&principal?), run: run? })
            }
            audit::Event::CallApproved if is_by_people => {
                Some(Event::Judged { id: call?, rules, approved: true })
            }
            audit::Event::CallRejected => {
                self.waiting.remove(call.as_ref()?);
                Some(Event::Judged { id: call?, rules, approved: false })
            }
            audit::Event::CallDenied | audit::Event::CallExpired | audit::Event::CallWithdrawn => {
                self.waiting.remove(&call?);
                None
            }
            _ => None,
        }
    }

    /// A key that has left the config is replayed with no roles.
    fn subject(&self, id: &str) -> Subject {
        self.subjects.get(id).cloned().unwrap_or_else(|| {
            let key = Subject::key_in(id).map(str::to_owned);
            Subject { id: id.into(), key, user: None, roles: Vec::new() }
        })
    }
}
