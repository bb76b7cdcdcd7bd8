//! Doing something, such as warning, only now and then.

use std::time::{Duration, Instant};

/// Whether something that was `last` done then may be done again now. If so, it counts as done.
pub fn is_due(last: &mut Option<Instant>, every: Duration) -> bool {
    let is_due = last.is_none_or(|last| last.elapsed() >= every);
    if is_due {
        *last = Some(Instant::now());
    }
    is_due
}
