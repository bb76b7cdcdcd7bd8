//! The ways round the usual course, in which the policy decides and other people approve.

use serde::{Deserialize, Serialize};

use crate::{Event, Outcome, Record, Stage};

/// A kind of record that an auditor wants explained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exception {
    /// A standing approval was given.
    Grants,
    /// A call was sent under one.
    Granted,
    /// An approver changed a call's arguments.
    Edits,
    /// A decision was recorded but not enforced.
    Observed,
    /// The person behind a call voted for it, or its client did.
    OwnApprovals,
    /// An approval was left to a harness's own prompt.
    LeftToPrompt,
    /// A call was sent, and no outcome came back.
    Unknown,
    /// Such a call was given an outcome later.
    Settled,
    /// A stop was set or lifted.
    Stops,
    /// Payloads were erased.
    Erasures,
    /// The store was restored, or was found to have gone back in time.
    Restores,
}

impl Exception {
    /// In the order in which they are listed.
    pub const ALL: [Self; 11] = [
        Self::Grants,
        Self::Granted,
        Self::Edits,
        Self::Observed,
        Self::OwnApprovals,
        Self::LeftToPrompt,
        Self::Unknown,
        Self::Settled,
        Self::Stops,
        Self::Erasures,
        Self::Restores,
    ];

    /// Whether `record` is of this kind. One record may be of several.
    pub fn covers(self, record: &Record) -> bool {
        let event = &record.event;
        match self {
            Self::Grants => *event == Event::GrantGiven,
            Self::Granted => *event == Event::CallStarted && record.grants().next().is_some(),
            Self::Edits => *event == Event::CallEdited,
            Self::Observed => record.observed,
            Self::OwnApprovals => *event == Event::CallVoted && record.is_by_caller(),
            Self::LeftToPrompt => record.is_left_to_prompt(),
            Self::Unknown => record.stage() == Some(Stage::Ended(Outcome::Unknown)),
            Self::Settled => *event == Event::CallSettled,
            Self::Stops => matches!(event, Event::StopSet | Event::StopLifted),
            Self::Erasures => *event == Event::AuditErased,
            Self::Restores => matches!(event, Event::StoreRestored | Event::StoreWentBack),
        }
    }

    /// The heading of its list.
    pub fn title(self) -> &'static str {
        match self {
            Self::Grants => "Grants given",
            Self::Granted => "Calls sent under a grant",
            Self::Edits => "Edits of arguments",
            Self::Observed => "Decisions that were only observed",
            Self::OwnApprovals => "Approvals by the caller",
            Self::LeftToPrompt => "Approvals left to a harness's prompt",
            Self::Unknown => "Calls of unknown outcome",
            Self::Settled => "Unknown outcomes settled",
            Self::Stops => "Stops set and lifted",
            Self::Erasures => "Erasures",
            Self::Restores => "Restores",
        }
    }
}
