//! What an erasure takes besides the log's payloads. It never lets more calls pass.

use std::time::Duration;

use lockgate_audit::{Digest, Erasure};
use lockgate_core::command::Withdraw;
use lockgate_core::{Call, CallId};
use lockgate_policy::Subject;

use crate::people::PREFIX;
use crate::slices::Search;
use crate::sql::ToRow;
use crate::state::layout::CALLS;
use crate::tx::Tx;
use crate::{Result, Upkeep};

/// How long after an erased call's end it still counts among the repeats.
const ERASED_COUNTS: Duration = Duration::from_hours(24);

/// Rows that could confirm a guess at a call's payloads or voters.
#[derive(Clone, Copy)]
struct Trace {
    table: &'static str,
    /// Which of them are yet to be dealt with, and may be.
    remains: &'static str,
    /// A statement without its `WHERE`.
    removal: &'static str,
    bytes: &'static str,
}

const REPEATS: Trace = Trace {
    table: "repeats",
    remains: "unfinished = 0",
    removal: "DELETE FROM repeats",
    bytes: "0",
};
const VOTES: Trace = Trace {
    table: "votes",
    remains: "person IS NOT NULL AND state NOT IN ('held', 'approved')",
    removal: "UPDATE votes SET person = NULL",
    bytes: "0",
};
const TRACES: [Trace; 5] = [
    REPEATS,
    VOTES,
    Trace { table: "handles", removal: "DELETE FROM handles", ..REPEATS },
    Trace {
        table: "working_copies",
        removal: "DELETE FROM working_copies",
        bytes: "length(sealed)",
        ..REPEATS
    },
    // A key whose fingerprint matches no call is refused until it expires.
    Trace {
        table: "idempotency",
        remains: "fingerprint <> name AND unfinished = 0",
        removal: "UPDATE idempotency SET fingerprint = name",
        bytes: "0",
    },
];

/// Withdraws the waiting calls whose arguments are in `scope`, and marks the running ones to be
/// erased when they end. Returns how many there are of each.
pub(crate) fn unfinished(
    tx: &mut Tx<'_>,
    scope: &Erasure,
    actor: Option<&str>,
) -> Result<(u64, u64)> {
    let Some((condition, value)) = calls_in(scope) else { return Ok((0, 0)) };
    // An edit is its editor's. Asked plainly, the planner would go through all of a principal's calls.
    let sql = format!(
        "{CALLS} WHERE unfinished = 1 AND ({condition} OR arguments_record <> first_record)"
    );
    let mut withdrawn = 0;
    let mut running = 0;
    for call in tx.db.all::<Call>(&sql, &[value])? {
        let view = **tx;
        let covers = |index| view.entry(index).map(|entry| scope.covers(&entry.record));
        let whole = covers(call.first_record)?;
        if call.state.is_waiting() && (whole || covers(call.arguments_record)?) {
            withdrawn +=
                u64::from(tx.run(&Withdraw { call: call.id, actor: actor.map(Into::into) })?);
        } else if whole {
            let sql = "INSERT INTO erase_at_end VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            tx.execute(sql, &[&call.id, &actor])?;
            running += 1;
        }
    }
    Ok((withdrawn, running))
}

/// Takes the calls off the list that were running at an erasure and have ended, each with who
/// erased it.
pub(crate) fn ended_since(tx: &mut Tx<'_>) -> Result<Vec<(String, Option<String>)>> {
    let sql = "DELETE FROM erase_at_end WHERE NOT EXISTS (
            SELECT 1 FROM calls WHERE id = erase_at_end.call AND unfinished = 1)
        RETURNING call, actor";
    tx.db.all(sql, &[])
}

/// Removes what is known of the people and clients in `scope`.
pub(crate) fn people(tx: &mut Tx<'_>, scope: &Erasure) -> Result<()> {
    match scope {
        Erasure::Principal(principal) => {
            // With its person forgotten, a vote could be cast again under another credential.
            let sql = "DELETE FROM votes WHERE actor = ?1
                AND call IN (SELECT call FROM holds WHERE expires IS NOT NULL)";
            tx.execute(sql, &[principal])?;
            let sql = "UPDATE keys SET person = NULL, label = NULL
                WHERE name = ?1 AND (revoked IS NOT NULL OR expires <= ?2)";
            tx.execute(sql, &[&Subject::key_in(principal), &tx.now])?;
            // The digest stays, and so they stay disabled.
            let person = principal.strip_prefix(PREFIX).and_then(|it| it.parse::<Digest>().ok());
            tx.execute("UPDATE people SET address = NULL WHERE person = ?1", &[&person])?;
            tx.execute("DELETE FROM deputies WHERE ?1 IN (principal, deputy)", &[principal])?;
            tx.execute("DELETE FROM sessions WHERE principal = ?1", &[principal])?;
            tx.execute("DELETE FROM principals WHERE id = ?1", &[principal])?;
            // Each holds what the provider has said of its person.
            tx.execute("DELETE FROM token_families WHERE principal = ?1", &[principal])?;
            tx.changes.families = true;
        }
        Erasure::Before(time) => {
            let sql =
                "UPDATE keys SET person = NULL, label = NULL WHERE revoked < ?1 OR expires < ?1";
            tx.execute(sql, &[time])?;
            tx.execute("UPDATE people SET address = NULL WHERE disabled < ?1", &[time])?;
            tx.execute("DELETE FROM sessions WHERE used < ?1", &[time])?;
            // A user's two sides go together, since one may narrow the other. Only these rows say
            // whose a token family is.
            let sql = "DELETE FROM principals WHERE id NOT IN (
                SELECT id FROM principals WHERE expires >= ?1
                UNION SELECT principal FROM token_families WHERE expires > ?2)";
            tx.execute(sql, &[time, &tx.now])?;
        }
        Erasure::Call(_) | Erasure::Other(_) => {}
    }
    tx.drop_expired(&["erased_repeats"])
}

impl Upkeep {
    /// Removes the traces of the finished calls in `scope` that came before the record `below`.
    pub(crate) async fn remove_traces(&self, scope: &Erasure, below: u64) -> Result<()> {
        let Some((condition, value)) = calls_in(scope) else { return Ok(()) };
        for trace in TRACES {
            self.remove(trace, condition, value, below).await?;
        }
        if let Erasure::Principal(principal) = scope {
            self.remove(VOTES, "actor = ?1", principal, below).await?;
            // Labels and a stop must still reach the same person's other credentials.
            let from = "runs WHERE principal = ?1 AND person IS NOT NULL AND (ended IS NOT NULL
                OR NOT EXISTS (SELECT 1 FROM labels WHERE owner = 'run:' || runs.id)
                AND NOT EXISTS (SELECT 1 FROM stops WHERE target = 'run:' || runs.id))";
            let runs = Search { from, params: &[principal], key: "id", after: -1_i64, bytes: "0" };
            self.in_slices(runs, |tx, runs| {
                tx.move_head();
                tx.execute_for(runs, "UPDATE runs SET person = NULL WHERE id IN (?ROWS)")
            })
            .await?;
        }
        Ok(())
    }

    async fn remove(
        &self,
        Trace { table, remains, removal, bytes }: Trace,
        condition: &str,
        value: &dyn ToRow,
        below: u64,
    ) -> Result<()> {
        let from = &format!(
            "{table} CROSS JOIN calls
            WHERE calls.id = call AND {condition} AND first_record < ?2 AND {remains}"
        );
        let after = CallId::from("");
        let search = Search { from, params: &[value, &below], key: "call", after, bytes };
        self.in_slices(search, move |tx, calls| {
            if table == REPEATS.table {
                note_repeats(tx, calls)?;
            }
            tx.execute_for(calls, &format!("{removal} WHERE call IN (?ROWS)"))
        })
        .await
    }
}

/// The condition that the calls in `scope` meet, and the value of its `?1`.
fn calls_in(scope: &Erasure) -> Option<(&'static str, &dyn ToRow)> {
    match scope {
        Erasure::Call(call) => Some(("calls.id = ?1", call)),
        Erasure::Principal(principal) => Some(("calls.principal = ?1", principal)),
        Erasure::Before(time) => Some(("calls.created < ?1", time)),
        Erasure::Other(_) => None,
    }
}

/// Notes what is about to be lost with the fingerprints of these calls.
fn note_repeats(tx: &mut Tx<'_>, calls: &[CallId]) -> Result<()> {
    let greater = |column| {
        format!(
            "{column} = CASE WHEN excluded.{column} > erased_repeats.{column}
                THEN excluded.{column} ELSE erased_repeats.{column} END"
        )
    };
    let counts_until = format!("updated + {}", ERASED_COUNTS.as_millis());
    let sql = format!(
        "INSERT INTO erased_repeats (run, server, tool, started, bars_until, expires)
        SELECT calls.run, server, tool, max(started),
            max(CASE WHEN unsent = 1 THEN 0
                WHEN open = 1 AND state NOT IN ('denied', 'expired', 'rejected', 'withdrawn')
                    AND {counts_until} > once_until THEN {counts_until}
                ELSE once_until END),
            max(CASE WHEN {counts_until} > once_until THEN {counts_until} ELSE once_until END)
        FROM repeats CROSS JOIN calls WHERE calls.id = call AND call IN (?ROWS)
        GROUP BY calls.run, server, tool
        ON CONFLICT (run, server, tool) DO UPDATE SET {}",
        ["started", "bars_until", "expires"].map(greater).join(", ")
    );
    tx.move_head();
    tx.execute_for(calls, &sql)
}
