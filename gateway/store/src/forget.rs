//! What erasure, archiving and time take from calls. Forgetting never lets more calls pass.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::Erasure;
use lockgate_core::command::Withdraw;
use lockgate_core::{Call, CallId};

use crate::Result;
use crate::sql::ToRow;
use crate::state::layout::CALLS;
use crate::tx::{Tx, View};

/// How long after its end a call's working copies stay, for a request that is about to read them.
const GRACE: Duration = Duration::from_secs(30);
/// How long after an erased call's end it still counts among the repeats.
const ERASED_COUNTS: Duration = Duration::from_hours(24);

/// Withdraws the waiting calls whose arguments are in `scope`, and marks the running ones to be
/// erased when they end. Returns how many there are of each.
pub(crate) fn unfinished(
    tx: &mut Tx<'_>,
    scope: &Erasure,
    actor: Option<&str>,
) -> Result<(u64, u64)> {
    let (mut withdrawn, mut running) = (0, 0);
    let sql = format!("{CALLS} WHERE unfinished = 1");
    for call in tx.db.all::<Call>(&sql, &[])? {
        let view = **tx;
        let covers = |index| view.entry(index).map(|entry| scope.covers(&entry.record));
        let whole = covers(call.first_record)?;
        if call.state.is_waiting() && (whole || covers(call.arguments_record)?) {
            withdrawn +=
                u64::from(tx.run(&Withdraw { call: call.id, actor: actor.map(Into::into) })?);
        } else if whole {
            let sql = "INSERT INTO erase_at_end VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            running += tx.execute(sql, &[&call.id, &actor]).map(|_| 1)?;
        }
    }
    Ok((withdrawn, running))
}

/// Takes the calls off the list that were running at an erasure and have ended, each with who
/// erased it.
pub(crate) fn ended_since_erasure(tx: &mut Tx<'_>) -> Result<Vec<(String, Option<String>)>> {
    let sql = "DELETE FROM erase_at_end WHERE NOT EXISTS (
                   SELECT 1 FROM calls WHERE id = erase_at_end.call AND unfinished = 1)
               RETURNING call, actor";
    tx.db.all(sql, &[])
}

/// Removes all but the log's payloads that could confirm a guess at what is in `scope`.
pub(crate) fn traces(tx: &mut Tx<'_>, scope: &Erasure) -> Result<()> {
    let (condition, value): (_, &dyn ToRow) = match scope {
        Erasure::Call(call) => ("calls.id = ?1", call),
        Erasure::Principal(principal) => {
            // With its person forgotten, a vote could be cast again under another credential.
            let sql = "DELETE FROM votes WHERE actor = ?1
                       AND call IN (SELECT call FROM holds WHERE expires IS NOT NULL)";
            tx.execute(sql, &[principal])?;
            tx.execute("UPDATE votes SET person = NULL WHERE actor = ?1", &[principal])?;
            let sql = "UPDATE keys SET person = NULL WHERE revoked IS NOT NULL AND name = ?1";
            tx.execute(sql, &[&principal.strip_prefix("key:")])?;
            tx.execute("DELETE FROM sessions WHERE principal = ?1", &[principal])?;
            tx.execute("DELETE FROM principals WHERE id = ?1", &[principal])?;
            ("calls.principal = ?1", principal)
        }
        Erasure::Before(time) => {
            tx.execute("UPDATE keys SET person = NULL WHERE revoked < ?1", &[time])?;
            tx.execute("DELETE FROM sessions WHERE used < ?1", &[time])?;
            tx.execute("DELETE FROM principals WHERE expires < ?1", &[time])?;
            ("calls.created < ?1", time)
        }
        Erasure::Other(_) => return Ok(()),
    };
    note_repeats(tx, condition, value)?;
    // A key whose fingerprint matches nothing is refused until it expires.
    let blank = vec![0_u8; 32];
    for (table, change, params) in [
        ("working_copies", "DELETE FROM working_copies", &[value][..]),
        ("repeats", "DELETE FROM repeats", &[value]),
        ("handles", "DELETE FROM handles", &[value]),
        ("votes", "UPDATE votes SET person = NULL", &[value]),
        ("idempotency", "UPDATE idempotency SET fingerprint = ?2", &[value, &blank]),
    ] {
        let sql = format!(
            "{change} WHERE EXISTS (SELECT 1 FROM calls
             WHERE calls.id = {table}.call AND unfinished = 0 AND {condition})"
        );
        tx.execute(&sql, params)?;
    }
    uncollected(tx)
}

/// Notes what is about to be lost with the fingerprints of the finished calls that meet `condition`.
fn note_repeats(tx: &mut Tx<'_>, condition: &str, value: &dyn ToRow) -> Result<()> {
    tx.drop_expired(&["erased_repeats"])?;
    let greater = |column| {
        format!(
            "{column} = CASE WHEN excluded.{column} > erased_repeats.{column}
             THEN excluded.{column} ELSE erased_repeats.{column} END"
        )
    };
    let sql = format!(
        "INSERT INTO erased_repeats (run, server, tool, started, bars_until, expires)
         SELECT calls.run, server, tool, max(started),
             max(CASE WHEN unsent = 1 THEN 0
                 WHEN open = 1 AND state NOT IN ('denied', 'expired', 'rejected', 'withdrawn')
                     AND updated + ?2 > once_until THEN updated + ?2
                 ELSE once_until END),
             max(CASE WHEN updated + ?2 > once_until THEN updated + ?2 ELSE once_until END)
         FROM repeats CROSS JOIN calls
         WHERE calls.id = repeats.call AND unfinished = 0 AND {condition}
         GROUP BY calls.run, server, tool
         ON CONFLICT (run, server, tool) DO UPDATE SET {}",
        ["started", "bars_until", "expires"].map(greater).join(", ")
    );
    tx.execute(&sql, &[value, &(ERASED_COUNTS.as_millis() as u64)]).map(drop)
}

/// Drops what is kept for calls that nobody can still ask about.
pub(crate) fn uncollected(tx: &mut Tx<'_>) -> Result<()> {
    tx.drop_expired(&["idempotency"])?;
    let sql = "UPDATE calls SET open = 0 WHERE open = 1 AND unfinished = 0 AND updated <= ?1";
    tx.execute(sql, &[&tx.before(Call::COLLECT_WITHIN)])?;
    let sql = "DELETE FROM working_copies WHERE NOT EXISTS (
        SELECT 1 FROM calls WHERE id = working_copies.call AND (
            unfinished = 1 OR updated > ?2 OR open = 1 OR task_until > ?1
            OR EXISTS (SELECT 1 FROM idempotency WHERE call = calls.id AND expires > ?1)
            OR EXISTS (SELECT 1 FROM repeats WHERE call = calls.id AND once_until > ?1)))";
    tx.execute(sql, &[&tx.now, &tx.before(GRACE)]).map(drop)
}

/// The first record of the oldest call whose payloads may still be asked for, and that call.
pub(crate) fn oldest_needed(view: View<'_>) -> Result<Option<(u64, CallId)>> {
    let sql = "SELECT first_record, id FROM calls WHERE id IN (
                   SELECT id FROM calls WHERE unfinished = 1
                   UNION ALL SELECT id FROM calls WHERE open = 1 AND state IN ('completed', 'failed')
                   UNION ALL SELECT id FROM calls WHERE task_until > ?1
                       AND (task_until IS NOT NULL OR server_task IS NOT NULL)
                   UNION ALL SELECT call FROM idempotency WHERE expires > ?1
                   UNION ALL SELECT call FROM repeats WHERE once_until > ?1)
               ORDER BY first_record LIMIT 1";
    view.db.one(sql, &[&Timestamp::now()])
}

/// Drops what policy remembers of ended runs that began before record `size`, and what has expired.
pub(crate) fn spent_memory(tx: &mut Tx<'_>, size: u64) -> Result<()> {
    let ended = "FROM runs WHERE id < ?1 AND ended IS NOT NULL
                 AND NOT EXISTS (SELECT 1 FROM calls WHERE run = runs.id AND last_record >= ?1)";
    for table in ["repeats", "tallies"] {
        tx.execute(&format!("DELETE FROM {table} WHERE run IN (SELECT id {ended})"), &[&size])?;
    }
    for table in ["labels", "handles", "charges"] {
        let sql = format!("DELETE FROM {table} WHERE owner IN (SELECT 'run:' || id {ended})");
        tx.execute(&sql, &[&size])?;
    }
    tx.drop_expired(&["idempotency", "labels", "grants", "erased_repeats"])?;
    let sql = "DELETE FROM repeats WHERE started = 0
               AND EXISTS (SELECT 1 FROM calls WHERE id = repeats.call AND last_record < ?1)";
    tx.execute(sql, &[&size]).map(drop)
}

/// Removes up to `limit` calls after the id `after` that ended before record `size`, unless policy
/// remembers them. Returns the id to go on after.
pub(crate) fn archived_calls(
    tx: &mut Tx<'_>,
    size: u64,
    after: &str,
    limit: u64,
) -> Result<Option<String>> {
    let sql =
        "SELECT max(id) FROM (SELECT id FROM calls WHERE id > ?1 ORDER BY id LIMIT ?2) AS next";
    let Some(last) = tx.db.one::<Option<String>>(sql, &[&after, &limit])?.flatten() else {
        return Ok(None);
    };
    let spent = "FROM calls WHERE id > ?1 AND id <= ?2 AND last_record < ?3 AND unfinished = 0
                 AND NOT EXISTS (SELECT 1 FROM repeats WHERE call = calls.id)
                 AND NOT EXISTS (SELECT 1 FROM handles WHERE call = calls.id)";
    for table in ["holds", "votes"] {
        let sql = format!("DELETE FROM {table} WHERE call IN (SELECT id {spent})");
        tx.execute(&sql, &[&after, &last, &size])?;
    }
    tx.execute(&format!("DELETE {spent}"), &[&after, &last, &size]).map(|_| Some(last))
}

/// Removes the ended runs that began before record `size` and have no call left.
pub(crate) fn archived_runs(tx: &mut Tx<'_>, size: u64) -> Result<()> {
    let sql = "DELETE FROM runs WHERE id < ?1 AND ended IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM calls WHERE run = runs.id)";
    tx.execute(sql, &[&size]).map(drop)
}
