//! Adding up the records of a period in one pass. What is listed one by one is bounded.

use std::collections::{BTreeMap, HashSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use lockgate_audit::{Event, Figures, History, Outcome, Record, Stage};
use lockgate_store::{Entry, Surveyor};

/// How many items a list keeps.
pub(super) const LISTED: usize = 200;

/// How many calls were allowed, held and denied as they came.
pub(super) type Arrivals = [u64; 3];

#[derive(Default)]
pub(super) struct Tally {
    pub(super) earliest: Option<Timestamp>,
    /// By the minute since 1970.
    pub(super) minutes: BTreeMap<i64, Arrivals>,
    pub(super) all: Figures,
    pub(super) tools: BTreeMap<String, Figures>,
    pub(super) principals: BTreeMap<String, Figures>,
    /// Of the calls that have waited for people.
    pub(super) held: Figures,
    pub(super) held_calls: Latest<History>,
    /// How long each approval or rejection took.
    pub(super) waits: Vec<SignedDuration>,
    /// What each person did in the period itself.
    pub(super) approvers: BTreeMap<String, Votes>,
    pub(super) denied_by: BTreeMap<String, u64>,
    pub(super) denials: Latest<History>,
    pub(super) unknown: Latest<History>,
    pub(super) definitions: Latest<Entry>,
    pub(super) administration: Latest<Entry>,
    pub(super) failed_authentications: u64,
    /// The calls that were counted as left to their harness, which has yet to report on them.
    delegated: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Votes {
    pub(super) approvals: u64,
    pub(super) rejections: u64,
    pub(super) edits: u64,
    pub(super) taken_back: u64,
}

/// The latest [`LISTED`] items, and how many there were.
pub(super) struct Latest<T> {
    pub(super) items: VecDeque<T>,
    pub(super) total: u64,
}

impl Surveyor for Tally {
    fn record(&mut self, entry: Entry) {
        let record = &entry.record;
        self.earliest = Some(self.earliest.map_or(record.time, |it| it.min(record.time)));
        if let Some(arrival) = record.arrival() {
            let minute = record.time.as_second().div_euclid(60);
            self.minutes.entry(minute).or_default()[arrival as usize] += 1;
        }
        match record.event {
            Event::CallVoted => self.votes_of(record).approvals += 1,
            Event::CallRejected => self.votes_of(record).rejections += 1,
            Event::CallEdited => self.votes_of(record).edits += 1,
            Event::VoteWithdrawn => {
                if let Some(voter) = record.voter() {
                    self.approvers.entry(voter.to_owned()).or_default().taken_back += 1;
                }
                self.administration.push(entry);
            }
            Event::CallReported if record.outcome.is_some() => {
                let is_counted = record.call.as_ref().is_some_and(|it| self.delegated.remove(it));
                self.all.failed += u64::from(is_counted && record.outcome == Some(Outcome::Failed));
            }
            Event::CallSettled => self.administration.push(entry),
            _ if record.event.as_str().starts_with("call.") => {}
            Event::AuthFailed => {
                let count = record.fact::<u64>("count");
                self.failed_authentications += count.unwrap_or(1);
            }
            Event::PolicyLoaded
            | Event::ToolPinned
            | Event::ToolChanged
            | Event::ToolAccepted
            | Event::ToolUnaccepted
            | Event::ToolRejected => self.definitions.push(entry),
            Event::TaskCreated | Event::RunRequested | Event::RunLabelled | Event::SignedOut => {}
            Event::RequestSent | Event::RequestDenied | Event::RequestAnswered => {}
            Event::RunEnded if record.actor.is_none() => {}
            _ => self.administration.push(entry),
        }
    }

    fn call(&mut self, call: History) {
        let principal = call.latest.principal.clone().unwrap_or_default();
        self.all.add(&call);
        self.tools.entry(target(&call.latest)).or_default().add(&call);
        self.principals.entry(principal).or_default().add(&call);
        if call.was_held() {
            self.held.add(&call);
            self.waits.extend(call.time_to_decide());
            self.held_calls.push(call.clone());
        }
        if let Some(cause) = call.denial() {
            *self.denied_by.entry(capital(&cause.to_string())).or_default() += 1;
            self.denials.push(call);
        } else if call.stage == Stage::Ended(Outcome::Unknown) {
            self.unknown.push(call);
        } else if call.stage == Stage::Ended(Outcome::Delegated) {
            self.delegated.extend(call.latest.call);
        }
    }
}

impl Tally {
    fn votes_of(&mut self, record: &Record) -> &mut Votes {
        self.approvers.entry(record.actor.clone().unwrap_or_default()).or_default()
    }
}

impl<T> Latest<T> {
    fn push(&mut self, item: T) {
        if self.items.len() == LISTED {
            self.items.pop_front();
        }
        self.items.push_back(item);
        self.total += 1;
    }
}

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), total: 0 }
    }
}

/// `server/tool`, or as much of it as the record has.
pub(super) fn target(record: &Record) -> String {
    match (record.server.as_deref().unwrap_or_default(), &record.tool, record.kind) {
        (server, Some(tool), None) => format!("{server}/{tool}"),
        (server, Some(name), Some(kind)) => format!("{server}/{name} ({kind})"),
        (server, None, Some(kind)) => format!("{server} ({kind})"),
        (server, None, None) => server.to_owned(),
    }
}

pub(super) fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
