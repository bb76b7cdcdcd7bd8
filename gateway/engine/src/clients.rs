//! What is known of particular clients. It changes how they are served, never what they may do.

use std::time::Duration;

use lockgate_config::Waiting;
use lockgate_wire::Client;

use crate::Caller;

/// Longer holds are cut to this.
const MAX_HOLD: Duration = Duration::from_hours(24);
/// The least patient client shares its name with others. It bears five seconds, which must also
/// cover the grace of a call that is approved at the last moment.
const UNKNOWN: Habits = Habits { hold: Duration::from_millis(2500), shows: Shows::Text };
/// These clients give up after five minutes, and the call needs time to run.
const PATIENT: Duration = Duration::from_secs(240);

/// By the name that each gives itself.
const KNOWN: [(&str, Habits); 3] = [
    ("claude-code", Habits { hold: PATIENT, shows: Shows::Resources }),
    ("codex-mcp-client", Habits { hold: PATIENT, shows: Shows::Nothing }),
    ("fastmcp", Habits { hold: PATIENT, shows: Shows::Text }),
];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Habits {
    /// How long it bears to be kept waiting.
    pub(crate) hold: Duration,
    pub(crate) shows: Shows,
}

/// What a client shows its model of a result's content, when that has structured content too.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Shows {
    Text,
    /// Embedded resources, but no text.
    Resources,
    /// But it does not miss structured content that an output schema promises.
    Nothing,
}

impl Shows {
    pub(crate) fn of(client: &Client) -> Self {
        known(&client.name().unwrap_or_default()).unwrap_or(UNKNOWN).shows
    }
}

impl Caller {
    /// The request's own word on its hold comes first, then the config's, then the table's.
    pub(crate) fn habits(&self, config: &Waiting) -> Habits {
        let name = self.client.name().unwrap_or_default();
        let known = known(&name);
        let hold = (self.hold.or_else(|| config.hold.get(&name).copied()))
            .or(known.map(|habits| habits.hold))
            .or_else(|| config.hold.get("default").copied());
        Habits { hold: hold.unwrap_or(UNKNOWN.hold).min(MAX_HOLD), ..known.unwrap_or(UNKNOWN) }
    }
}

fn known(name: &str) -> Option<Habits> {
    KNOWN.into_iter().find(|(known, _)| *known == name).map(|(_, habits)| habits)
}
