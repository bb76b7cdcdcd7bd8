//! What a replica's appender has in mind. It hears only whose rows have changed, and must still take
//! no step that the writer would have taken otherwise.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_core::command::Arrive;
use lockgate_core::{Halt, Owner, Rules, State};

use crate::disk::Disk;

#[derive(Default)]
pub(crate) struct Ahead {
    state: Option<State>,
    /// How many of the disk's announcements it has heard.
    heard: usize,
    /// The store announces a change of these as one to all. The model makes it behind the core's back.
    credentials: String,
}

impl Ahead {
    /// Takes the announcements since the last time, or with `is_deaf` only those for all.
    pub(crate) fn listen(&mut self, disk: &Disk, is_deaf: bool) {
        let owners: BTreeSet<_> = disk.outdated[self.heard..].iter().cloned().collect();
        self.heard = disk.outdated.len();
        let credentials = format!("{:?}", (&disk.key_ends, &disk.disabled));
        if owners.contains(&Owner::All) || credentials != self.credentials {
            self.state = None;
        }
        self.credentials = credentials;
        self.state = self.state.take().map(|state| state.into_next_ahead(true));
        if let Some(state) = self.state.as_mut().filter(|_| !is_deaf) {
            state.forget(&owners);
        }
    }

    /// Panics if it would start the call otherwise than one who reads all from `disk`.
    pub(crate) fn check(&mut self, disk: &Disk, rules: &Rules, arrive: &Arrive, now: Timestamp) {
        let fresh = || State::ahead(Arc::default(), disk.stops.clone());
        let Some(taken) = start(self.state.get_or_insert_with(fresh), disk, rules, arrive, now)
        else {
            return;
        };
        let due = start(&mut fresh(), disk, rules, arrive, now);
        assert_eq!(Some(taken), due, "a step ahead rests on rows that have changed");
    }
}

/// The call's start as it would be appended, if it is ordinary.
#[expect(clippy::disallowed_methods, reason = "this stands for the store")]
fn start(
    state: &mut State,
    disk: &Disk,
    rules: &Rules,
    arrive: &Arrive,
    now: Timestamp,
) -> Option<String> {
    state.settings = rules.settings();
    loop {
        match lockgate_core::step_ahead(state, arrive, now) {
            Err(Halt::NotLoaded) if disk.load_ahead(state) => {}
            taken => return Some(serde_json::to_string(&taken.ok()??.1).unwrap()),
        }
    }
}
