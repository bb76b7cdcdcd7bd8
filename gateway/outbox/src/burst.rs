//! Keeping a burst of like calls from being a burst of notices.
//!
//! A call's place in its burst is read from the calls that wait. So nothing is held back in memory,
//! and every replica would say the same.

use jiff::SignedDuration;
use lockgate_audit::Event;
use lockgate_core::{CallId, Hold};

/// So many calls of a burst are told of one by one.
const SINGLY: usize = 3;
/// A call that has waited for longer is no reason to keep quiet about a new one.
const LATELY: SignedDuration = SignedDuration::from_mins(10);

/// How people are told of a call, given the like calls that wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Telling {
    Alone,
    /// As one of so many.
    Together(usize),
    /// Another's notice stands for it.
    Covered,
}

impl Telling {
    /// `beside` are the other held calls of the same principal and tool.
    pub(crate) fn of(event: &Event, call: &CallId, hold: &Hold, beside: &[(CallId, Hold)]) -> Self {
        let alike: Vec<_> = beside.iter().filter(|(_, other)| is_alike(hold, other)).collect();
        let time = |hold: &Hold| match hold.handed.last() {
            Some(handed) if *event == Event::CallHandedOver => handed.time,
            _ => hold.since,
        };
        let earlier = alike.iter().filter(|(id, other)| (time(other), id) < (time(hold), call));
        let together = Self::Together(alike.len() + 1);
        match event {
            Event::CallReminded if alike.is_empty() => Self::Alone,
            // The oldest speaks for all, so there is one reminder in each interval.
            Event::CallReminded if earlier.clone().next().is_none() => together,
            Event::CallReminded => Self::Covered,
            Event::CallHeld | Event::CallEscalated | Event::CallHandedOver => {
                let recent = earlier.filter(|(_, it)| time(hold).duration_since(time(it)) < LATELY);
                match recent.count() {
                    ..SINGLY => Self::Alone,
                    SINGLY => together,
                    _ => Self::Covered,
                }
            }
            _ => Self::Alone,
        }
    }
}

/// Whether the same people are to be told of both.
fn is_alike(one: &Hold, other: &Hold) -> bool {
    let voters = |hold: &Hold| hold.votes.iter().map(|vote| vote.person).collect::<Vec<_>>();
    let takers = |hold: &Hold| hold.handed.iter().map(|it| it.to.clone()).collect::<Vec<_>>();
    one.asks == other.asks && voters(one) == voters(other) && takers(one) == takers(other)
}
