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
        let together = Self::Together(alike.len() + 1);
        // The first of them that falls due in an interval speaks for all. It is not simply the
        // oldest, which in a steady stream is always past its last reminder.
        let speaks =
            || !alike.iter().any(|(id, other)| is_reminded_before((id, other), (call, hold)));
        let time = |hold: &Hold| match hold.handed.last() {
            Some(handed) if *event == Event::CallHandedOver => handed.time,
            _ => hold.since,
        };
        let earlier = alike.iter().filter(|(id, other)| (time(other), id) < (time(hold), call));
        let place =
            earlier.filter(|(_, other)| time(hold).duration_since(time(other)) < LATELY).count();
        match event {
            Event::CallEdited => Self::Alone,
            Event::CallReminded if alike.is_empty() => Self::Alone,
            Event::CallReminded if speaks() => together,
            Event::CallReminded => Self::Covered,
            _ if place < SINGLY => Self::Alone,
            _ if place == SINGLY => together,
            // It takes the place of a reminder.
            Event::CallEscalated if speaks() => together,
            _ => Self::Covered,
        }
    }
}

/// Whether one of two like calls was reminded before the other, and in the same interval of the clock.
fn is_reminded_before((id, one): (&CallId, &Hold), (other_id, other): (&CallId, &Hold)) -> bool {
    let length = one.missing().map(|(ask, _)| ask.reminder_interval()).min().unwrap_or_default();
    let interval =
        |hold: &Hold| hold.reminded.as_nanosecond().unsigned_abs().checked_div(length.as_nanos());
    one.reminded > one.since
        && interval(one) == interval(other)
        && (one.reminded, id) < (other.reminded, other_id)
}

/// Whether the same people are to be told of both.
fn is_alike(one: &Hold, other: &Hold) -> bool {
    let voters = |hold: &Hold| hold.votes.iter().map(|vote| vote.person).collect::<Vec<_>>();
    let takers = |hold: &Hold| hold.handed.iter().map(|it| it.to.clone()).collect::<Vec<_>>();
    one.asks == other.asks && voters(one) == voters(other) && takers(one) == takers(other)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use lockgate_config::Source;
    use lockgate_policy::Policy;

    use super::*;

    /// The minutes at which people are told of like calls that come at the minutes `arrivals`, and
    /// that nobody decides. Each is reminded after 20 and 40 minutes, and expires after 60.
    fn told(arrivals: &[i64]) -> Vec<i64> {
        let asks = Policy::compile(&Source::new("policy.toml", "default = 'ask'")).unwrap().asks();
        let time = |minute: i64| Timestamp::from_second(minute * 60).unwrap();
        let mut held: Vec<(CallId, Hold)> = Vec::new();
        let mut told = Vec::new();
        for now in 0..240 {
            held.retain(|(_, hold)| hold.since > time(now - 60));
            for (number, &arrival) in arrivals.iter().enumerate() {
                let event = match now - arrival {
                    0 => Event::CallHeld,
                    20 | 40 => Event::CallReminded,
                    _ => continue,
                };
                let id = CallId::from(&*format!("{number:03}"));
                let hold = Hold {
                    principal: "key:ci".into(),
                    asks: asks.clone(),
                    version: 1,
                    expires: Some(time(arrival + 60)),
                    since: time(arrival),
                    reminded: time(now),
                    votes: Vec::new(),
                    handed: Vec::new(),
                };
                held.retain(|(other, _)| *other != id);
                if Telling::of(&event, &id, &hold, &held) != Telling::Covered {
                    told.push(now);
                }
                held.push((id, hold));
            }
        }
        told
    }

    #[test]
    fn a_burst_is_four_notices_and_shares_its_reminders() {
        assert_eq!(told(&[0; 40]), [0, 0, 0, 0, 20, 40]);
    }

    #[test]
    fn a_call_long_after_a_burst_is_told_of() {
        assert!(told(&[0, 0, 0, 0, 0, 15]).contains(&15));
    }

    #[test]
    fn a_steady_stream_is_told_of_once_in_each_interval() {
        let stream: Vec<_> = (0..240).collect();
        let expected: Vec<_> = (0..4).chain((20..240).step_by(20)).collect();
        assert_eq!(told(&stream), expected);
    }
}
