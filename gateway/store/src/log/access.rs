//! Who had which roles, and when. Every reading here finds its records by their event, so its cost
//! does not depend on the number of calls.

mod carry;
mod changes;
mod recording;
mod roster;

pub(super) use carry::carry;
pub use changes::Alteration;
use lockgate_audit::Event;
pub use recording::{Configured, ConfiguredPrincipal, ServerTerms};
pub(crate) use recording::{log_removed, log_seen};
pub use roster::{Holder, Roster, Source};

/// The events whose effect lasts until another ends it, but for those of tools.
const OF_PRINCIPALS: [Event; 7] = [
    Event::ConfigRecorded,
    Event::PrincipalSet,
    Event::PrincipalRemoved,
    Event::PersonDisabled,
    Event::PersonEnabled,
    Event::StopSet,
    Event::StopLifted,
];

const OF_TOOLS: [Event; 5] = [
    Event::ToolPinned,
    Event::ToolChanged,
    Event::ToolAccepted,
    Event::ToolUnaccepted,
    Event::ToolRejected,
];
