//! What goes with archived records: their calls, and what policy no longer needs of their runs.
//! A run's name keeps its labels, its stop and its spending.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_core::CallId;
use lockgate_policy::Policy;

use crate::slices::Search;
use crate::sql::{FromRow, ToRow};
use crate::tx::View;
use crate::{Result, Upkeep};

/// A run that has been idle this long is taken to be over.
const IDLE: Duration = Duration::from_hours(30 * 24);

/// The first record of the oldest call whose payloads may still be asked for, and that call.
pub(crate) fn oldest_needed(view: View<'_>) -> Result<Option<(u64, CallId)>> {
    let sql = "SELECT first_record, id FROM calls WHERE id IN (
            SELECT id FROM calls WHERE unfinished = 1
            UNION ALL SELECT id FROM calls WHERE open = 1
                AND state IN ('completed', 'failed', 'cancelled', 'unknown')
            UNION ALL SELECT id FROM calls WHERE task_until > ?1
                AND (task_until IS NOT NULL OR server_task IS NOT NULL)
            UNION ALL SELECT call FROM idempotency WHERE expires > ?1
            UNION ALL SELECT call FROM repeats WHERE once_until > ?1)
        ORDER BY first_record LIMIT 1";
    view.db.one(sql, &[&Timestamp::now()])
}

impl Upkeep {
    /// Removes what is left of the records before `size`, and that `policy` has no use for.
    pub(crate) async fn compact(&self, size: u64, policy: &Policy) -> Result<()> {
        let (now, long_ago) = self.write(|tx| Ok((tx.now, tx.before(IDLE)))).await?;
        let is_over = format!("(ended IS NOT NULL OR last_call < {})", long_ago.as_millisecond());
        let is_uncounted = if policy.counts_calls() { &is_over } else { "true" };
        self.drop_calls(size, &is_over, is_uncounted, now).await?;
        self.drop_charges(policy, now).await?;
        self.forget_notes_before(size).await?;
        self.drop_runs(size, &is_over, is_uncounted).await
    }

    /// A call stays for as long as a repeat or a handle refers to it, since erasure finds those
    /// through their calls.
    async fn drop_calls(
        &self,
        size: u64,
        is_over: &str,
        is_uncounted: &str,
        now: Timestamp,
    ) -> Result<()> {
        let now = now.as_millisecond();
        let archived = format!("last_record < {size} AND unfinished = 0");
        let of_call = |condition: &str| {
            format!(
                "EXISTS (SELECT 1 FROM calls CROSS JOIN runs
                    WHERE calls.id = call AND runs.id = calls.run AND {archived} AND {condition})"
            )
        };
        let first = || CallId::from("");
        let spent = of_call(&format!("once_until <= {now} AND (started = 0 OR {is_uncounted})"));
        self.delete("repeats", "call", first(), spent, &[]).await?;
        let spent = of_call(&format!("owner = 'run:' || runs.id AND {is_over}"));
        self.delete("handles", "call", first(), spent, &[]).await?;
        let spent = format!(
            "{archived} AND NOT EXISTS (SELECT 1 FROM repeats WHERE call = calls.id)
                AND NOT EXISTS (SELECT 1 FROM handles WHERE call = calls.id)"
        );
        let parts = &[("holds", "call"), ("votes", "call"), ("working_copies", "call")];
        self.delete("calls", "id", first(), spent, parts).await
    }

    /// A charge holds the total so far, so the last one before a time stands for all earlier ones.
    /// Dropping those can only make a budget count more.
    async fn drop_charges(&self, policy: &Policy, now: Timestamp) -> Result<()> {
        const LATER: &str = "SELECT 1 FROM charges AS later
            WHERE later.budget = charges.budget AND later.owner = charges.owner";
        let cut = self.one("SELECT time FROM records ORDER BY seq LIMIT 1", &[]).await?;
        let cut: Timestamp = cut.unwrap_or(now);
        for budget in self.all::<String>("SELECT DISTINCT budget FROM charges", &[]).await? {
            let known = policy.budgets().into_iter().find(|it| *it.name == budget);
            let window = known.and_then(|it| it.window);
            // A step first reckons from the start of the minute in which a window opens.
            let reach = window.map(|window| window.saturating_add(Duration::from_mins(1)));
            let opens = reach.map(|reach| now.checked_sub(reach).unwrap_or(Timestamp::MIN));
            let horizon = opens.unwrap_or(cut).min(cut).as_millisecond();
            let is_covered = format!(
                "EXISTS ({LATER} AND later.time > charges.time AND later.time <= {horizon})"
            );
            let is_lapsed = format!("NOT EXISTS ({LATER} AND later.time > {horizon})");
            let spent = format!("({is_covered} OR ({} AND {is_lapsed}))", window.is_some());

            let from = &format!("charges WHERE budget = ?1 AND {spent}");
            let after = (String::new(), 0_i64);
            let search = Search { from, params: &[&budget], key: "owner, time", after, bytes: "0" };
            let sql = format!(
                "DELETE FROM charges WHERE budget = ?1 AND owner = ?2 AND time <= ?3 AND {spent}"
            );
            let budget = budget.clone();
            self.in_slices(search, move |tx, charges| {
                for of_owner in charges.chunk_by(|a, b| a.0 == b.0) {
                    tx.execute(&sql, &[&budget, &of_owner[of_owner.len() - 1]])?;
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    async fn drop_runs(&self, size: u64, is_over: &str, is_uncounted: &str) -> Result<()> {
        let is_empty = format!(
            "runs.id < {size} AND NOT EXISTS (SELECT 1 FROM calls WHERE calls.run = runs.id)"
        );
        let of_run = |run: &str, condition: &str| {
            format!(
                "EXISTS (SELECT 1 FROM runs WHERE runs.id = {run} AND {is_empty} AND {condition})"
            )
        };
        self.delete("tallies", "run", -1_i64, of_run("tallies.run", is_uncounted), &[]).await?;
        let spent = of_run("provenance.run", is_over);
        self.delete("provenance", "run", -1_i64, spent, &[]).await?;
        self.delete("grants", "id", -1_i64, of_run("grants.run", is_over), &[]).await?;
        let owner = "CASE WHEN owner LIKE 'run:%' THEN CAST(substr(owner, 5) AS BIGINT) END";
        for table in ["labels", "charges"] {
            let spent = of_run(owner, "ended IS NOT NULL");
            let (key, first) = ("owner", String::new());
            self.delete(table, key, first, spent, &[]).await?;
        }
        self.write(|tx| tx.drop_expired(&["labels", "erased_repeats"])).await?;

        let has_nothing = [
            "tallies WHERE run = runs.id",
            "provenance WHERE run = runs.id",
            "erased_repeats WHERE run = runs.id",
            "grants WHERE grants.principal = runs.principal AND run = runs.id",
            "labels WHERE owner = 'run:' || runs.id",
            "charges WHERE owner = 'run:' || runs.id",
            "stops WHERE target = 'run:' || runs.id",
        ];
        let has_nothing = has_nothing.map(|rows| format!(" AND NOT EXISTS (SELECT 1 FROM {rows})"));
        let spent = [is_empty, has_nothing.concat()].concat();
        self.delete("runs", "id", -1_i64, spent, &[]).await
    }

    /// Deletes the rows of `table` that are `spent`, and their `parts` in other tables.
    async fn delete<K: FromRow + ToRow + Clone + Send + 'static>(
        &self,
        table: &'static str,
        key: &'static str,
        after: K,
        spent: String,
        parts: &'static [(&str, &str)],
    ) -> Result<()> {
        let from = &format!("{table} WHERE {spent}");
        let rows = format!("FROM {table} WHERE {key} IN (?ROWS) AND {spent}");
        self.in_slices(Search { from, params: &[], key, after, bytes: "0" }, move |tx, keys| {
            for (part, column) in parts {
                let sql = format!("DELETE FROM {part} WHERE {column} IN (SELECT {key} {rows})");
                tx.execute_for(keys, &sql)?;
            }
            tx.move_head();
            tx.execute_for(keys, &format!("DELETE {rows}"))
        })
        .await
    }
}
