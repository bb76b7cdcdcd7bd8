//! What time takes: all that is kept for somebody who can no longer ask.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_config::PayloadMode;
use lockgate_core::{Call, CallId};

use crate::slices::{self, ROWS};
use crate::sql::row;
use crate::tx::Tx;
use crate::{Result, Upkeep};

/// How long after its end a call's working copies stay, for a request that is about to read them.
const GRACE: Duration = Duration::from_secs(30);

/// A finished call, with all that may still ask for its outcome.
struct Due {
    id: CallId,
    open: bool,
    ended: Timestamp,
    task_until: Option<Timestamp>,
    key_until: Option<Timestamp>,
    once_until: Option<Timestamp>,
}

row! { Due { id, open, ended, task_until, key_until, once_until } }

/// When the sweep is to look at a call. Most calls leave it nothing to do.
pub(crate) fn due(call: &Call) -> Option<Timestamp> {
    let may_have_copies = call.payload_mode != PayloadMode::Kept || call.server_task.is_some();
    let is_due = call.state.is_final() && (call.open || may_have_copies);
    call.updated.checked_add(GRACE).ok().filter(|_| is_due)
}

impl Upkeep {
    /// Drops some of what has lapsed, and returns whether there may be more.
    pub async fn sweep(&self) -> Result<bool> {
        let session_uses = self.take_session_uses();
        self.write(move |tx| {
            session_uses.save(tx)?;
            tx.drop_expired(&["grants", "sign_ins", "sign_in_links", "old_secrets"])?;
            tx.drop_expired(&["token_families", "device_codes", "deputies"])?;
            let sql = "DELETE FROM idempotency WHERE name IN (
                SELECT name FROM idempotency WHERE expires <= ?1 LIMIT ?2)";
            let keys = tx.execute(sql, &[&tx.now, &(ROWS as u64)])?;
            Ok(sweep_calls(tx)? || keys == ROWS)
        })
        .await
    }
}

/// Returns whether any call was due.
fn sweep_calls(tx: &mut Tx<'_>) -> Result<bool> {
    let sql = "SELECT
            (SELECT coalesce(sum(length(sealed)), 0) FROM working_copies WHERE call = calls.id),
            id, open, updated, task_until,
            (SELECT max(expires) FROM idempotency WHERE call = calls.id),
            (SELECT max(once_until) FROM repeats WHERE call = calls.id)
        FROM calls WHERE due <= ?1 ORDER BY due LIMIT ?2";
    let calls: Vec<Due> = slices::first_slice(&mut tx.db.all(sql, &[&tx.now, &(ROWS as u64)])?);
    let mut next = Vec::new();
    let mut spent = Vec::new();
    for call in &calls {
        let closes = call.ended.checked_add(Call::COLLECT_WITHIN).ok();
        let closes = closes.filter(|closes| call.open && tx.now < *closes);
        let ends = [closes, call.task_until, call.key_until, call.once_until];
        let due = ends.into_iter().flatten().filter(|end| tx.now < *end).min();
        // Zero stands for never, since a column of nothing but nulls has no type.
        next.push((&call.id, closes.is_some(), due.unwrap_or_default()));
        spent.extend(due.is_none().then_some(&call.id));
    }
    let sql = "UPDATE calls SET open = column2, due = nullif(column3, 0)
        FROM (?ROWS) AS next WHERE id = column1";
    tx.execute_for(&next, sql)?;
    tx.execute_for(&spent, "DELETE FROM working_copies WHERE call IN (?ROWS)")?;
    Ok(!calls.is_empty())
}
