//! What people have done to a held call, as its records tell.

use jiff::Timestamp;
use lockgate_audit::Event;
use lockgate_store::Entry;
use lockgate_wire::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Approval;

/// An approver's change to a call's arguments.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Edit {
    /// Who made it.
    pub actor: Option<String>,
    /// When.
    pub time: Timestamp,
    /// Why, if they said.
    pub reason: Option<String>,
    /// The arguments that it replaced, unless they were erased.
    #[schema(value_type = Option<Object>)]
    pub before: Option<Json>,
}

/// How a call came to be rejected, withdrawn or denied.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Ending {
    /// Who did it, unless the gateway did.
    pub actor: Option<String>,
    /// When.
    pub time: Timestamp,
    /// Why, if that was said and is still kept.
    pub reason: Option<String>,
}

impl Approval {
    /// Adds what the call's records say, which come the oldest first.
    pub(super) fn add_history(&mut self, records: &[Entry]) {
        let mut arguments = None;
        for (place, entry) in records.iter().enumerate() {
            let actor = entry.record.actor.clone();
            let time = entry.record.time;
            match entry.record.event {
                // The records are read after the call, and may have an edit that it has not.
                Event::CallEdited if entry.record.version > Some(self.version) => break,
                Event::CallEdited => {
                    // An edit is its editor's vote, which comes next and has their reason.
                    let reason = records.get(place + 1).and_then(|vote| vote.read("note"));
                    self.edits.push(Edit { actor, time, reason, before: arguments.take() });
                }
                Event::CallRejected | Event::CallWithdrawn | Event::CallDenied => {
                    self.ending = Some(Ending { actor, time, reason: entry.read("note") });
                }
                _ => {}
            }
            arguments = entry.payload("arguments").map(Json::of).or(arguments);
        }
    }
}
