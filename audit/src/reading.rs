//! What one record says of its call. Everything that tells of calls reads records through this.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Decision, Event, Outcome, Record};

/// Where a call stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// It waits for people.
    Held,
    /// It is approved, and waits for its caller.
    Approved,
    /// It is on its way to its server, or runs there.
    Started,
    /// It was started, and has this outcome.
    Ended(Outcome),
    /// It was started, and ended before a byte of it had reached its server.
    Unsent(Outcome),
    /// The gateway refused it.
    Denied,
    /// A person refused it.
    Rejected,
    /// It was not approved and collected in time.
    Expired,
    /// It was taken back before it started.
    Withdrawn,
}

/// What became of a call, in the few classes that a report counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// It went to its server, or was left to its harness to run.
    Sent,
    /// It was allowed, and never reached its server.
    Unsent,
    /// The gateway refused it.
    Denied,
    /// A person refused it.
    Rejected,
    /// It was not approved and collected in time.
    Expired,
    /// It was taken back.
    Withdrawn,
    /// It waits for people, or is approved and waits for its caller.
    Waiting,
}

/// What was done with a call when it came. Charts stack these in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// It started at once.
    Allowed,
    /// It was held.
    Held,
    /// It was denied.
    Denied,
}

/// What decided that a call, or something else that was to pass the gateway, is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Denial {
    /// These rules, budgets or handles of the policy.
    Rules(Vec<String>),
    /// The policy's default, since no rule gave an effect.
    Default,
    /// An operator's stop.
    Stop,
    /// Its server could not be asked for its tools.
    Outage,
    /// It could not be told from a repeat of an erased call.
    Erasure,
    /// It needed approval, and was past a limit on calls that wait.
    Limit,
    /// Another of the gateway's own checks, such as of the schema or of the caller's key.
    Gateway,
}

impl Record {
    /// The stage that it moves its call to, if it moves it.
    pub fn stage(&self) -> Option<Stage> {
        Some(match self.event {
            Event::CallHeld => Stage::Held,
            Event::CallApproved => Stage::Approved,
            Event::CallStarted => Stage::Started,
            Event::CallEnded if self.says_unsent() => Stage::Unsent(self.outcome?),
            Event::CallEnded | Event::CallReported => Stage::Ended(self.outcome?),
            Event::CallDenied => Stage::Denied,
            Event::CallRejected => Stage::Rejected,
            Event::CallExpired => Stage::Expired,
            Event::CallWithdrawn => Stage::Withdrawn,
            _ => return None,
        })
    }

    /// What was done with its call, if it is that call's first record.
    pub fn arrival(&self) -> Option<Arrival> {
        // Every step that follows a hold refers to the arguments that were held.
        if self.arguments.is_some() {
            return None;
        }
        match self.stage()? {
            Stage::Started => Some(Arrival::Allowed),
            Stage::Held => Some(Arrival::Held),
            Stage::Denied => Some(Arrival::Denied),
            _ => None,
        }
    }

    /// What decided, if it records a refusal. In a record of 0.1.0, `rules` may merely have matched.
    pub fn denial(&self) -> Option<Denial> {
        if let Some(cause) = self.detail.get("denied_by") {
            return Some(match cause.as_str() {
                Some("stop") => Denial::Stop,
                Some("outage") => Denial::Outage,
                Some("erasure") => Denial::Erasure,
                Some("limit") => Denial::Limit,
                _ => Denial::Gateway,
            });
        }
        let is_denied = self.event == Event::CallDenied;
        match self.decision {
            Some(Decision::Deny) if self.observed => None,
            Some(Decision::Deny) if self.rules == ["default"] => Some(Denial::Default),
            Some(Decision::Deny) => Some(Denial::Rules(self.rules.clone())),
            // 0.1.0 gave no cause for a call that it could not hold.
            Some(Decision::Ask) if is_denied => Some(Denial::Limit),
            _ => is_denied.then_some(Denial::Gateway),
        }
    }

    /// The rules that matched, whether or not they decided.
    pub fn matched(&self) -> impl Iterator<Item = &str> {
        let others = self.listed("also_matched").filter_map(Value::as_str);
        self.rules.iter().map(String::as_str).chain(others)
    }

    /// The grants that it names, each by the index of its `grant.given`.
    pub fn grants(&self) -> impl Iterator<Item = u64> {
        self.listed("grants").filter_map(Value::as_u64)
    }

    /// Whether it says that people approved its call. Nobody has looked at one that a grant released.
    pub fn is_approved_by_people(&self) -> bool {
        self.stage() == Some(Stage::Approved) && self.grants().next().is_none()
    }

    /// Whose vote it takes back, if it takes one back.
    pub fn voter(&self) -> Option<&str> {
        self.detail.get("voter")?.as_str()
    }

    /// Whether its actor is the person behind its call, or answered at that call's client.
    pub fn is_by_caller(&self) -> bool {
        matches!(self.detail.get("as").and_then(Value::as_str), Some("caller" | "client"))
    }

    /// Whether it starts its call on condition that a harness's own prompt will ask.
    pub fn is_left_to_prompt(&self) -> bool {
        self.detail.contains_key("left_to_prompt")
    }

    /// Whether it starts a held call with no approval, since policy has ceased to ask for one.
    pub fn is_no_longer_asked(&self) -> bool {
        self.detail.contains_key("no_longer_asked")
    }

    /// Whether the log keeps its payload of this name with secrets masked.
    pub fn has_masked(&self, payload: &str) -> bool {
        self.listed("masked").any(|name| name == payload)
    }

    /// Whether it says that its call never reached its server.
    fn says_unsent(&self) -> bool {
        self.detail.get("sent") == Some(&Value::Bool(false))
    }

    fn listed(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.detail.get(name).and_then(Value::as_array).into_iter().flatten()
    }
}

impl Stage {
    /// Whether the gateway has yet to send the call, or to hear of its end.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Held | Self::Approved | Self::Started)
    }

    /// The class that a report counts it in.
    pub fn fate(self) -> Fate {
        match self {
            Self::Held | Self::Approved => Fate::Waiting,
            Self::Started | Self::Ended(_) => Fate::Sent,
            Self::Unsent(_) => Fate::Unsent,
            Self::Denied => Fate::Denied,
            Self::Rejected => Fate::Rejected,
            Self::Expired => Fate::Expired,
            Self::Withdrawn => Fate::Withdrawn,
        }
    }
}

impl Fate {
    /// In the order in which they are listed.
    pub const ALL: [Self; 7] = [
        Self::Sent,
        Self::Unsent,
        Self::Denied,
        Self::Rejected,
        Self::Expired,
        Self::Withdrawn,
        Self::Waiting,
    ];
}

/// It completes "denied by".
impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rules(rules) => {
                let noun = if rules.len() == 1 { "rule" } else { "rules" };
                return write!(f, "the {noun} {}", rules.join(", "));
            }
            Self::Default => "the policy's default",
            Self::Stop => "a stop",
            Self::Outage => "an outage of its server",
            Self::Erasure => "the erasure of a call that it may repeat",
            Self::Limit => "a limit on calls that wait",
            Self::Gateway => "a check of the gateway's own",
        })
    }
}
