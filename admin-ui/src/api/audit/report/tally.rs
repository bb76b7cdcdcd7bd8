//! Adding up the records of a period in one pass. What is listed one by one is bounded.

use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use lockgate_audit::{Event, Outcome, Record};
use lockgate_store::Entry;

/// How many items a list keeps.
pub(super) const LISTED: usize = 200;

/// How many calls were allowed, held and denied as they came.
pub(super) type Arrivals = [u64; 3];

#[derive(Default)]
pub(super) struct Tally {
    pub(super) earliest: Option<Timestamp>,
    /// By the minute since 1970.
    pub(super) minutes: BTreeMap<i64, Arrivals>,
    pub(super) tools: BTreeMap<String, Use>,
    pub(super) principals: BTreeMap<String, Use>,
    /// Calls that passed only because the policy was observing.
    pub(super) observed: u64,
    /// Calls that a standing grant let pass.
    pub(super) granted: u64,
    /// Calls whose approval was left to a harness's own prompt.
    pub(super) prompted: u64,
    pub(super) denied_by: BTreeMap<String, u64>,
    pub(super) denials: Latest<Entry>,
    pub(super) approvers: BTreeMap<String, Votes>,
    pub(super) verdicts: BTreeMap<&'static str, u64>,
    pub(super) decided: Latest<Decided>,
    /// How long each approval or rejection took.
    pub(super) waits: Vec<SignedDuration>,
    pub(super) held: HashMap<String, Held>,
    pub(super) unknown: Latest<Entry>,
    pub(super) definitions: Latest<Entry>,
    pub(super) administration: Latest<Entry>,
    /// The index of the record that loaded each policy, by version.
    pub(super) policies: BTreeMap<String, u64>,
    pub(super) failed_authentications: u64,
}

#[derive(Default)]
pub(super) struct Use {
    pub(super) arrivals: Arrivals,
    pub(super) started: u64,
    pub(super) failed: u64,
}

#[derive(Default)]
pub(super) struct Votes {
    pub(super) approvals: u64,
    pub(super) rejections: u64,
    pub(super) edits: u64,
}

/// A call that waits for people.
#[derive(Default)]
pub(super) struct Held {
    /// None if that was before the period.
    since: Option<Timestamp>,
    voters: Vec<String>,
}

/// The end of a call's wait.
pub(super) struct Decided {
    pub(super) record: Record,
    pub(super) verdict: &'static str,
    pub(super) by: Vec<String>,
    pub(super) after: Option<SignedDuration>,
}

/// The latest [`LISTED`] items, and how many there were.
pub(super) struct Latest<T> {
    pub(super) items: VecDeque<T>,
    pub(super) total: u64,
}

impl Tally {
    pub(super) fn add(&mut self, entry: Entry) {
        let record = &entry.record;
        self.earliest = Some(self.earliest.map_or(record.time, |it| it.min(record.time)));
        match record.event {
            _ if record.event.as_str().starts_with("call.") => {
                self.add_use(record);
                self.add_approval(record);
                self.add_end(entry);
            }
            Event::AuthFailed => {
                let count = record.detail.get("count").and_then(serde_json::Value::as_u64);
                self.failed_authentications += count.unwrap_or(1);
            }
            Event::PolicyLoaded => {
                let version = record.policy.clone().unwrap_or_default();
                self.policies.entry(version).or_insert(entry.index);
                self.definitions.push(entry);
            }
            Event::ToolPinned
            | Event::ToolChanged
            | Event::ToolAccepted
            | Event::ToolUnaccepted
            | Event::ToolRejected => {
                self.definitions.push(entry);
            }
            Event::VoteWithdrawn => {
                if let Some(held) = record.call.as_ref().and_then(|call| self.held.get_mut(call)) {
                    held.voters
                        .retain(|it| record.detail.get("voter").is_none_or(|gone| gone != it));
                }
                self.administration.push(entry);
            }
            Event::TaskCreated | Event::RunRequested | Event::RunLabelled | Event::SignedOut => {}
            Event::RequestSent | Event::RequestDenied | Event::RequestAnswered => {}
            Event::RunEnded if record.actor.is_none() => {}
            _ => self.administration.push(entry),
        }
    }

    pub(super) fn totals(&self) -> [(&'static str, u64); 6] {
        let [allowed, held, denied] =
            [0, 1, 2].map(|kind| self.tools.values().map(|it| it.arrivals[kind]).sum());
        [
            ("Calls", allowed + held + denied),
            ("Allowed", allowed),
            ("Held for approval", held),
            ("Denied", self.denials.total),
            ("Of unknown fate", self.unknown.total),
            ("Failed to authenticate", self.failed_authentications),
        ]
    }

    fn add_use(&mut self, record: &Record) {
        // A call's first record is the one that refers to no earlier arguments.
        let arrival = [Event::CallStarted, Event::CallHeld, Event::CallDenied]
            .iter()
            .position(|event| *event == record.event && record.arguments.is_none());
        let started = record.event == Event::CallStarted;
        let ended = matches!(record.event, Event::CallEnded | Event::CallReported);
        let principal = record.principal.clone().unwrap_or_default();
        for usage in [
            self.tools.entry(target(record)).or_default(),
            self.principals.entry(principal).or_default(),
        ] {
            arrival.into_iter().for_each(|kind| usage.arrivals[kind] += 1);
            usage.started += u64::from(started);
            usage.failed += u64::from(ended && record.outcome == Some(Outcome::Failed));
        }
        if let Some(kind) = arrival {
            self.minutes.entry(record.time.as_second().div_euclid(60)).or_default()[kind] += 1;
        }
        self.observed += u64::from(started && record.observed);
        self.granted += u64::from(started && record.detail.contains_key("grants"));
        self.prompted += u64::from(record.detail.contains_key("left_to_prompt"));
    }

    fn add_approval(&mut self, record: &Record) {
        let (Some(call), actor) = (&record.call, record.actor.clone().unwrap_or_default()) else {
            return;
        };
        let verdict = match record.event {
            Event::CallHeld => {
                self.held.insert(call.clone(), Held { since: Some(record.time), voters: vec![] });
                return;
            }
            Event::CallVoted => {
                self.approvers.entry(actor.clone()).or_default().approvals += 1;
                return self.held.entry(call.clone()).or_default().voters.push(actor);
            }
            Event::CallEdited => {
                self.approvers.entry(actor).or_default().edits += 1;
                return self.held.entry(call.clone()).or_default().voters.clear();
            }
            Event::CallApproved => "Approved",
            Event::CallRejected => "Rejected",
            Event::CallExpired if self.held.contains_key(call) => "Expired",
            Event::CallWithdrawn | Event::CallDenied if self.held.contains_key(call) => "Withdrawn",
            _ => return,
        };
        let Held { since, voters } = self.held.remove(call).unwrap_or_default();
        let after = since.map(|since| record.time.duration_since(since).max(SignedDuration::ZERO));
        if record.event == Event::CallRejected {
            self.approvers.entry(actor).or_default().rejections += 1;
        }
        if matches!(record.event, Event::CallApproved | Event::CallRejected) {
            self.waits.extend(after);
        }
        let is_by_votes = verdict == "Approved" && !record.detail.contains_key("grants");
        let by = if is_by_votes { voters } else { Vec::from_iter(record.actor.clone()) };
        *self.verdicts.entry(verdict).or_default() += 1;
        self.decided.push(Decided { record: record.clone(), verdict, by, after });
    }

    fn add_end(&mut self, entry: Entry) {
        let record = &entry.record;
        if record.event == Event::CallDenied {
            *self.denied_by.entry(cause_of_denial(record)).or_default() += 1;
            self.denials.push(entry);
        } else if record.event == Event::CallEnded && record.outcome == Some(Outcome::Unknown) {
            self.unknown.push(entry);
        }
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

pub(super) fn cause_of_denial(record: &Record) -> String {
    match record.detail.get("denied_by").and_then(|cause| cause.as_str()) {
        Some("stop") => "An operator's stop".into(),
        Some("outage") => "A server that was down".into(),
        Some(_) => "A check of the gateway".into(),
        None if record.decision == Some(lockgate_audit::Decision::Ask) => "A limit".into(),
        None if record.rules.is_empty() => "The policy's default".into(),
        None => format!("Rule: {}", record.rules.join(", ")),
    }
}
