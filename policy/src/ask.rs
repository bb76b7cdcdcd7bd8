//! The terms on which people approve a held call.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use lockgate_source::HumanDuration;
use serde::{Deserialize, Serialize};

use crate::subject::Party;

/// One approval that a call needs. It is stored with the call, and so outlives its policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    /// The rule or budget that asks, or `default`.
    pub rule: Arc<str>,
    /// Who may approve.
    pub approvers: Vec<Approver>,
    /// How many distinct people must; at least one.
    pub quorum: u32,
    /// Whether an approver may change the arguments.
    pub editable: bool,
    /// How long the call may take to be approved and collected.
    pub expires: Duration,
    /// The standing grants that an approver may give.
    pub grants: Vec<Grant>,
    /// The time between reminders, if the rule gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remind: Option<Duration>,
    /// Who else may approve once the call has waited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub escalate: Option<Escalation>,
    /// Whether it has waited for that long. This is never so in a policy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_escalated: bool,
}

/// Further approvers, for a call that nobody has decided in time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Escalation {
    /// How long the call waits without them.
    pub after: Duration,
    /// Who they are.
    pub to: Vec<Approver>,
}

impl Ask {
    /// The terms of a rule that states none.
    pub(crate) fn standard(rule: Arc<str>) -> Self {
        Self {
            rule,
            approvers: vec![Approver::Role("approver".to_owned())],
            quorum: 1,
            editable: false,
            expires: Duration::from_hours(1),
            grants: Vec::new(),
            remind: None,
            escalate: None,
            is_escalated: false,
        }
    }

    /// Who may approve now: the rule's approvers, and those to whom it has been escalated.
    pub fn present_approvers(&self) -> impl Iterator<Item = &Approver> {
        self.approvers.iter().chain(self.escalated_to())
    }

    /// The approvers whom an escalation has added.
    pub fn escalated_to(&self) -> impl Iterator<Item = &Approver> {
        self.further_approvers().filter(|_| self.is_escalated)
    }

    /// All who may approve, now or later.
    pub(crate) fn named_approvers(&self) -> impl Iterator<Item = &Approver> {
        self.approvers.iter().chain(self.further_approvers())
    }

    /// The approvers whom an escalation adds, now or later.
    fn further_approvers(&self) -> impl Iterator<Item = &Approver> {
        let named = self.escalate.iter().flat_map(|escalation| &escalation.to);
        named.filter(|approver| !self.approvers.contains(approver))
    }

    /// The time between reminders. By default there are two before the call expires, or one a day.
    pub fn reminder_interval(&self) -> Duration {
        let standard = (self.expires / 3).clamp(Duration::from_mins(1), Duration::from_hours(24));
        self.remind.unwrap_or(standard)
    }
}

/// Somebody who may approve. Serialized as a policy writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Approver {
    /// `role:NAME`
    Role(String),
    /// `user:NAME`
    User(String),
    /// `key:NAME`
    Key(String),
    /// `caller`: the person behind the calling agent.
    Caller,
    /// `client`: whoever answers the harness's own prompt.
    Client,
}

impl FromStr for Approver {
    type Err = TermError;

    fn from_str(text: &str) -> Result<Self, TermError> {
        match (text, text.parse()) {
            ("caller", _) => Ok(Self::Caller),
            ("client", _) => Ok(Self::Client),
            (_, Ok(Party::Role(name))) => Ok(Self::Role(name)),
            (_, Ok(Party::User(name))) => Ok(Self::User(name)),
            (_, Ok(Party::Key(name))) => Ok(Self::Key(name)),
            (_, Err(())) => Err(TermError::Approver(text.to_owned())),
        }
    }
}

impl fmt::Display for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Role(name) => write!(f, "role:{name}"),
            Self::User(name) => write!(f, "user:{name}"),
            Self::Key(name) => write!(f, "key:{name}"),
            Self::Caller => f.write_str("caller"),
            Self::Client => f.write_str("client"),
        }
    }
}

/// How far an approval may reach beyond its one call. Serialized as a policy writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Grant {
    /// `run`: this tool, for the rest of the run.
    Run,
    /// A duration such as `1h`: this tool, for that long.
    For(Duration),
}

impl FromStr for Grant {
    type Err = TermError;

    fn from_str(text: &str) -> Result<Self, TermError> {
        match (text, text.parse()) {
            ("run", _) => Ok(Self::Run),
            (_, Ok(HumanDuration(duration))) if !duration.is_zero() => Ok(Self::For(duration)),
            _ => Err(TermError::Grant(text.to_owned())),
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run => f.write_str("run"),
            Self::For(duration) => HumanDuration(*duration).fmt(f),
        }
    }
}

/// Text that is not an [`Approver`] or a [`Grant`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TermError {
    /// Not an approver.
    #[error("{0:?} is not an approver; write role:NAME, user:NAME, key:NAME, caller or client")]
    Approver(String),
    /// Not a grant.
    #[error("{0:?} is not a grant; write \"run\" or a duration such as \"1h\"")]
    Grant(String),
}

macro_rules! serialized_as_text {
    ($($term:ty),*) => {$(
        impl From<$term> for String {
            fn from(term: $term) -> Self {
                term.to_string()
            }
        }

        impl TryFrom<String> for $term {
            type Error = TermError;

            fn try_from(text: String) -> Result<Self, TermError> {
                text.parse()
            }
        }
    )*};
}

serialized_as_text!(Approver, Grant);
