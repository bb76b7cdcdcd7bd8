//! Which columns of which table hold each kind of row.

use derive_more::Display;
use lockgate_core::{
    Binding, Call, ErasedRepeats, Hold, Label, Repeat, Run, RunRef, RunUse, StandingGrant, Stop,
    Vote,
};
use lockgate_policy::{Note, Tally};

use crate::Result;
use crate::sql::{AsJson, Connection, FromRow, OrNever, Row, Rows, Spaced, ToRow, row};

/// Where one kind of row is. It is displayed as the query for all of them.
#[derive(Display)]
#[display("SELECT {columns}{derived} FROM {table}")]
pub(crate) struct Layout<'a> {
    pub(super) table: &'a str,
    pub(super) key: &'a str,
    pub(super) columns: &'a str,
    /// What is read after the columns, and is not written with them.
    pub(super) derived: &'a str,
    /// The columns that never change once a row is there. Leaving them out spares indexes a write.
    pub(super) fixed: &'a str,
}

pub(crate) const CALLS: Layout = Layout {
    table: "calls",
    key: "id",
    columns: "state, principal, run, run_name, kind, server, tool, definition, rules, policy,
        created, updated, open, unsent, task_until, server_task, lease, settled, principal_labels,
        payload_mode, first_record, arguments_record, arguments_digest, last_record",
    derived: ", id, (SELECT fingerprint FROM repeats WHERE call = calls.id)",
    fixed: "principal run run_name kind server tool definition created first_record payload_mode",
};
pub(crate) const RUNS: Layout = Layout {
    derived: ", id, EXISTS (SELECT 1 FROM repeats WHERE run = runs.id)
        OR EXISTS (SELECT 1 FROM erased_repeats WHERE run = runs.id)",
    fixed: "principal name created",
    ..layout("runs", "id", "principal, name, person, person_since, created, last_call, ended")
};
pub(crate) const GRANTS: Layout = Layout {
    derived: ", principal",
    ..layout(
        "grants",
        "principal",
        "id, server, tool, definition, rules, run, expires, actor, givers, created, call, arguments,
        calls, used, released",
    )
};
pub(super) const HOLDS: Layout = Layout {
    fixed: "principal",
    ..layout("holds", "call", "principal, asks, version, expires, since, reminded, handed")
};
pub(super) const VOTES: Layout =
    layout("votes", "call", "actor, person, rules, granted, narrowing, time");
pub(super) const LABELS: Layout = layout("labels", "owner", "label, call, expires");
pub(super) const TALLIES: Layout = layout(
    "tallies",
    "run, tool",
    "started, completed, failed, running, last_started, last_completed, last_failed, unreported",
);
pub(super) const CHARGES: Layout = layout("charges", "budget, owner, time", "total");
pub(super) const HANDLES: Layout = layout("handles", "owner, value", "call");
pub(super) const NOTES: Layout = layout("provenance", "record, voice", "run, words");
pub(super) const LEDGERS: Layout = layout("provenance", "run", "record, voice, words");
pub(super) const REPEATS: Layout =
    layout("repeats", "run, fingerprint", "call, started, once_until");
pub(super) const ERASED_REPEATS: Layout =
    layout("erased_repeats", "run, server, tool", "started, bars_until, expires");
pub(crate) const BINDINGS: Layout = layout("idempotency", "name", "call, fingerprint, expires");

row! {
    Call {
        state, principal, run, kind, server, tool, definition, rules as AsJson, policy, created,
        updated, open, unsent, task_until, server_task, lease, settled, principal_labels as AsJson,
        payload_mode, first_record, arguments_record, arguments_digest, last_record; id, fingerprint
    }
    StandingGrant {
        id, server, tool, definition, rules as AsJson, run, expires, actor, givers as Spaced, created,
        call, arguments as AsJson, calls, used, released as AsJson; principal
    }
    Run { principal, name, person, person_since, created, last_call, ended; id, has_repeats }
    RunRef { id, name }
    RunUse { latest_call, has_unfinished, latest_uncollected }
    Tally {
        started, completed, failed, running, last_started, last_completed, last_failed, unreported
    }
    Vote { actor, person, rules as AsJson, grant as AsJson, narrowing as AsJson, time }
    Label { name, call, expires as OrNever }
    Note { record, voice, words }
    Stop { target, actor, time, record }
    Repeat { call, started, once_until }
    ErasedRepeats { started, bars_until, expires }
    Binding { call, fingerprint, expires }
}

impl FromRow for Hold {
    fn take(row: &mut Row) -> Result<Self> {
        let ((principal, AsJson(asks)), (version, expires)) = FromRow::take(row)?;
        let ((since, reminded), AsJson(handed)) = FromRow::take(row)?;
        Ok(Self { principal, asks, version, expires, since, reminded, handed, votes: Vec::new() })
    }
}

pub(super) const fn layout<'a>(table: &'a str, key: &'a str, columns: &'a str) -> Layout<'a> {
    Layout { table, key, columns, derived: "", fixed: "" }
}

impl Layout<'_> {
    /// The query for the rows of the `wanted` keys. `CROSS JOIN` has SQLite go from the few keys to
    /// the table, and never the other way.
    pub(crate) fn wanted(&self) -> String {
        let Self { table, key, columns, derived, .. } = self;
        let wanted = ["column2", "column3", "column4"][..key.split(',').count()].join(", ");
        format!(
            "SELECT column1, {columns}{derived} FROM wanted CROSS JOIN {table}
             WHERE ({key}) = ({wanted})"
        )
    }

    /// Writes rows, each after its key, in the place of any with that key.
    pub(crate) fn upsert(&self, db: &dyn Connection, rows: Vec<impl ToRow>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let Self { table, key, columns, fixed, .. } = self;
        let is_changing = |column: &&str| fixed.split(' ').all(|it| it != *column);
        let changing = columns.split(',').map(str::trim).filter(is_changing);
        let set: Vec<_> = changing.map(|it| format!("{it} = excluded.{it}")).collect();
        let sql = format!(
            "INSERT INTO {table} ({key}, {columns}) ?ROWS ON CONFLICT ({key}) DO UPDATE SET {}",
            set.join(", ")
        );
        Rows::of(rows).execute(db, &sql)
    }

    /// Writes each key's list of rows in the place of those that it had.
    pub(super) fn replace(
        &self,
        db: &dyn Connection,
        lists: Vec<(&impl ToRow, &Vec<impl ToRow>)>,
    ) -> Result<()> {
        let Self { table, key, columns, .. } = self;
        let keys = lists.iter().map(|(key, _)| key);
        Rows::of(keys).execute(db, &format!("DELETE FROM {table} WHERE {key} IN (?ROWS)"))?;
        let rows = lists.iter().flat_map(|(key, rows)| rows.iter().map(move |row| (key, row)));
        Rows::of(rows).execute(db, &format!("INSERT INTO {table} ({key}, {columns}) ?ROWS"))
    }
}
