//! Noticing that the time of day has jumped, by holding it against the monotonic clock.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use lockgate_store::Upkeep;
use parking_lot::Mutex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jump {
    /// A machine that has slept looks the same.
    Ahead,
    Back,
}

/// Both clocks, as they were at the last look.
pub(crate) struct Clocks(Mutex<(Timestamp, Instant)>);

impl Clocks {
    pub(crate) fn new() -> Self {
        Self(Mutex::new((Timestamp::now(), Instant::now())))
    }

    /// The jump since the last look, if there was one.
    pub(crate) fn look(&self) -> Option<Jump> {
        let (time, instant) = (Timestamp::now(), Instant::now());
        let (last_time, last_instant) = std::mem::replace(&mut *self.0.lock(), (time, instant));
        let passed = SignedDuration::try_from(instant - last_instant).ok()?;
        let by = time.duration_since(last_time).saturating_sub(passed);
        let jump = if by.is_negative() { Jump::Back } else { Jump::Ahead };
        (by.unsigned_abs() > Upkeep::CLOCK_SLACK).then_some(jump)
    }
}
