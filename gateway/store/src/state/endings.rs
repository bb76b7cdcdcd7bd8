//! What lists need to know of a call's end, and no rule does: that it was denied, or was long.

use jiff::SignedDuration;
use lockgate_core::{Call, CallState};

use crate::Result;
use crate::sql::{Connection, Rows};

/// A call that its server takes this long over is listed with the tasks.
const LONG: SignedDuration = SignedDuration::from_secs(5);

/// A denied call is saved again when it is collected, and counts only the first time.
const COUNT_DENIALS: &str = "UPDATE runs SET denied = denied + denials.total FROM (
        SELECT column1 AS run, count(*) AS total FROM (?ROWS) AS ends
        WHERE NOT EXISTS (SELECT 1 FROM calls WHERE id = column2 AND state = 'denied')
        GROUP BY column1
    ) AS denials WHERE id = denials.run";
/// Only the stored row knows when a call was started, which may be long after it came.
const MARK_LONG: &str = "UPDATE calls SET was_long = 1 WHERE id IN (
    SELECT id FROM (?ROWS) AS ends CROSS JOIN calls
    WHERE id = column1 AND state = 'started' AND updated <= column2)";

/// An ordinary call adds nothing here, and so costs no statement.
#[derive(Default)]
pub(super) struct Endings {
    denied: Rows,
    /// Each with the time by which it must have started, to count as long.
    long: Rows,
}

impl Endings {
    pub(super) fn note(&mut self, call: &Call) {
        match call.state {
            CallState::Denied => self.denied.push((call.run.id, &call.id)),
            CallState::Cancelled => self.long.push((&call.id, call.updated)),
            CallState::Completed | CallState::Failed | CallState::Unknown => {
                let by = call.updated.checked_sub(LONG).unwrap_or_default();
                if call.created <= by {
                    self.long.push((&call.id, by));
                }
            }
            _ => {}
        }
    }

    /// It comes after the calls' runs are saved, and before the calls are.
    pub(super) fn save(mut self, db: &dyn Connection) -> Result<()> {
        self.denied.execute(db, COUNT_DENIALS)?;
        self.long.execute(db, MARK_LONG)
    }
}
