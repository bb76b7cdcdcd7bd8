//! The one state machine.

use lockgate_audit::{Event, Outcome};
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

/// Where a call stands.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CallState {
    /// Not yet decided. No call is stored in this state.
    Received,
    /// Waiting for people.
    Held,
    /// Approved, and waiting for its caller.
    Approved,
    /// Recorded, and so free to be sent.
    Started,
    /// Refused by policy, a limit or a stop.
    Denied,
    /// Refused by a person.
    Rejected,
    /// Not approved and collected in time.
    Expired,
    /// Taken back before it was sent.
    Withdrawn,
    /// Answered with a result that is not an error.
    Completed,
    /// Answered with an error, or never delivered to its server.
    Failed,
    /// Cancelled after it was sent, so it may have run.
    Cancelled,
    /// Sent, with no word of what came of it. It is never sent again.
    Unknown,
    /// Left to the harness to run, which may yet report how that went.
    Delegated,
}

impl CallState {
    /// Whether a call may take this step. No step leads back from [`Self::Started`], which is why
    /// no call is sent twice.
    pub fn may_become(self, next: Self) -> bool {
        use CallState::*;
        match self {
            Received => matches!(next, Denied | Held | Started),
            Held => matches!(next, Approved | Rejected | Expired | Withdrawn | Denied | Started),
            Approved => matches!(next, Started | Expired | Withdrawn | Denied | Held),
            Started => matches!(next, Completed | Failed | Cancelled | Unknown | Delegated),
            Delegated => matches!(next, Completed | Failed),
            _ => false,
        }
    }

    /// Whether the call waits to be sent.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Held | Self::Approved)
    }

    /// Whether the call is over as far as the gateway is concerned.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Received | Self::Held | Self::Approved | Self::Started)
    }

    /// Whether the call may have reached its server, and so may have output to give.
    pub fn may_have_output(self) -> bool {
        use CallState::*;
        matches!(self, Started | Completed | Failed | Cancelled | Unknown)
    }

    /// How the log says that a call has entered this state.
    pub(crate) fn event(self) -> (Event, Option<Outcome>) {
        let event = match self {
            Self::Held => Event::CallHeld,
            Self::Approved => Event::CallApproved,
            Self::Started => Event::CallStarted,
            Self::Denied => Event::CallDenied,
            Self::Rejected => Event::CallRejected,
            Self::Expired => Event::CallExpired,
            Self::Withdrawn => Event::CallWithdrawn,
            _ => Event::CallEnded,
        };
        (event, Outcome::named(self.into()))
    }
}
