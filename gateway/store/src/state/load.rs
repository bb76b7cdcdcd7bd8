//! Loading the rows that steps have asked for.
//!
//! `CROSS JOIN` has SQLite go from the few keys to the table, and never the other way.

use lockgate_core::{
    Binding, Call, CallId, ErasedRepeats, Hold, Label, Owner, Repeat, Run, RunRef, RunUse,
    StandingGrant, State, Stop, Stops, Vote,
};
use lockgate_policy::{Tallies, Tally};

use super::NEVER;
use crate::Result;
use crate::sql::{AsJson, Connection, FromRow, Row, Spaced, ToValue, from_row};

/// The columns of a call.
pub(crate) const CALL: &str = "id, state, principal, run, run_name, kind, server, tool, definition,
    rules, policy, created, updated, open, unsent, task_until, server_task, lease, settled,
    principal_labels, (SELECT fingerprint FROM repeats WHERE call = calls.id), payload_mode,
    first_record, arguments_record, arguments_digest, last_record";
/// The columns of a run.
pub(crate) const RUN: &str = "id, principal, name, created, last_call, ended,
    EXISTS (SELECT 1 FROM repeats WHERE run = runs.id)
        OR EXISTS (SELECT 1 FROM erased_repeats WHERE run = runs.id)";
/// The columns of a grant.
pub(crate) const GRANT: &str =
    "id, principal, server, tool, definition, rules, run, expires, actor, givers, created";
pub(super) const TALLY: &str =
    "started, completed, failed, running, last_started, last_completed, last_failed";

pub(crate) fn load(db: &dyn Connection, state: &mut State) -> Result<()> {
    load_calls(db, state)?;
    load_runs(db, state)?;
    load_memory(db, state)?;
    load_repeats(db, state)
}

fn load_calls(db: &dyn Connection, state: &mut State) -> Result<()> {
    state.calls.load(|ids| {
        let sql = format!("SELECT column1, {CALL} FROM wanted CROSS JOIN calls WHERE id = column2");
        db.for_each(ids, one, &sql).map(optional)
    })?;
    state.holds.load(|calls| holds(db, calls))?;
    state.waiting.load(|principals| {
        let sql = "SELECT column1, (SELECT count(*) FROM holds
                   WHERE principal = column2 AND expires IS NOT NULL) FROM wanted";
        db.for_each(principals, one, sql).map(or_default)
    })?;
    state.grants.load(|principals| {
        let sql = format!(
            "SELECT column1, {GRANT} FROM wanted CROSS JOIN grants WHERE principal = column2"
        );
        db.for_each(principals, one, &sql)
    })?;
    state.revoked.load(|principals| {
        let sql = "SELECT column1, revoked IS NOT NULL FROM wanted CROSS JOIN keys
                   WHERE name = substr(column2, length('key:') + 1)";
        db.for_each(principals, one, sql).map(or_default)
    })
}

fn load_runs(db: &dyn Connection, state: &mut State) -> Result<()> {
    state.live_runs.load(|names| {
        let sql = "SELECT column1, id FROM wanted CROSS JOIN runs
                   WHERE principal = column2 AND name = column3 AND ended IS NULL";
        db.for_each(names, two, sql).map(optional)
    })?;
    state.runs.load(|ids| {
        let sql = format!("SELECT column1, {RUN} FROM wanted CROSS JOIN runs WHERE id = column2");
        db.for_each(ids, one, &sql).map(optional)
    })?;
    state.run_uses.load(|runs| run_uses(db, runs))
}

fn load_memory(db: &dyn Connection, state: &mut State) -> Result<()> {
    state.labels.load(|owners| labels(db, owners))?;
    state.histories.load(|runs| histories(db, runs))?;
    state.tallies.load(|keys| {
        let sql = format!(
            "SELECT column1, {TALLY} FROM wanted CROSS JOIN tallies
             WHERE run = column2 AND tool = column3"
        );
        db.for_each(keys, two, &sql).map(or_default)
    })?;
    state.charges.load(|keys| {
        let sql = "SELECT column1, time, total FROM wanted CROSS JOIN charges
                   WHERE budget = column2 AND owner = column3 AND time = (
                       SELECT max(time) FROM charges
                       WHERE budget = column2 AND owner = column3 AND time <= column4)";
        db.for_each(keys, three, sql).map(or_default)
    })?;
    state.handles.load(|keys| {
        let sql = "SELECT column1, call FROM wanted CROSS JOIN handles
                   WHERE owner = column2 AND value = column3";
        db.for_each(keys, two, sql).map(optional)
    })
}

fn load_repeats(db: &dyn Connection, state: &mut State) -> Result<()> {
    state.repeats.load(|keys| {
        let sql = "SELECT column1, call, started, once_until FROM wanted CROSS JOIN repeats
                   WHERE run = column2 AND fingerprint = column3";
        db.for_each(keys, two, sql).map(optional)
    })?;
    state.erased_repeats.load(|keys| {
        let sql =
            "SELECT column1, started, bars_until, expires FROM wanted CROSS JOIN erased_repeats
                   WHERE run = column2 AND server = column3 AND tool = column4";
        db.for_each(keys, three, sql).map(or_default)
    })?;
    state.bindings.load(|keys| {
        let sql = "SELECT column1, call, fingerprint, expires FROM wanted CROSS JOIN idempotency
                   WHERE name = column2";
        db.for_each(keys, one, sql).map(optional)
    })
}

pub(crate) fn stops(db: &dyn Connection) -> Result<Stops> {
    Ok(Stops(db.all::<Stop>("SELECT target, actor, time FROM stops", &[])?.into()))
}

pub(crate) fn holds(db: &dyn Connection, calls: &[CallId]) -> Result<Vec<Option<Hold>>> {
    let sql = "SELECT column1, principal, asks, version, expires FROM wanted CROSS JOIN holds
               WHERE call = column2";
    let mut holds: Vec<Option<Hold>> = optional(db.for_each(calls, one, sql)?);
    let sql = "SELECT column1, actor, person, rules, granted, time FROM wanted CROSS JOIN votes
               WHERE call = column2 ORDER BY time";
    let votes = db.for_each(calls, one, sql)?;
    for (hold, votes) in holds.iter_mut().zip(votes) {
        if let Some(hold) = hold {
            hold.votes = votes;
        }
    }
    Ok(holds)
}

pub(crate) fn labels(db: &dyn Connection, owners: &[Owner]) -> Result<Vec<Vec<Label>>> {
    let sql = format!(
        "SELECT column1, label, call, nullif(expires, {NEVER}) FROM wanted CROSS JOIN labels
         WHERE owner = column2"
    );
    db.for_each(owners, one, &sql)
}

pub(crate) fn histories(db: &dyn Connection, runs: &[i64]) -> Result<Vec<Tallies>> {
    let sql =
        format!("SELECT column1, tool, {TALLY} FROM wanted CROSS JOIN tallies WHERE run = column2");
    let tallies: Vec<Vec<(_, Tally)>> = db.for_each(runs, one, &sql)?;
    Ok(tallies.into_iter().map(Tallies::from_iter).collect())
}

pub(crate) fn run_uses(db: &dyn Connection, runs: &[i64]) -> Result<Vec<RunUse>> {
    // `+ 0` leads the planner to the few unfinished calls, and not to all of the run's.
    let sql = "SELECT column1,
        (SELECT created FROM calls WHERE run = column2 ORDER BY id DESC LIMIT 1),
        EXISTS (SELECT 1 FROM calls WHERE unfinished = 1 AND run + 0 = column2),
        (SELECT max(updated) FROM calls WHERE run = column2 AND open = 1
            AND state NOT IN ('denied', 'expired', 'rejected', 'withdrawn'))
        FROM wanted";
    db.for_each(runs, one, sql).map(or_default)
}

from_row! {
    Call {
        id, state, principal, run, kind, server, tool, definition, rules as AsJson, policy, created,
        updated, open, unsent, task_until, server_task, lease, settled, principal_labels as AsJson,
        fingerprint, payload_mode, first_record, arguments_record, arguments_digest, last_record
    }
}
from_row! {
    StandingGrant {
        id, principal, server, tool, definition, rules as AsJson, run, expires, actor,
        givers as Spaced, created
    }
}
from_row! { Run { id, principal, name, created, last_call, ended, has_repeats } }
from_row! { RunRef { id, name } }
from_row! { RunUse { latest_call, has_unfinished, latest_uncollected } }
from_row! { Tally { started, completed, failed, running, last_started, last_completed, last_failed } }
from_row! { Vote { actor, person, rules as AsJson, grant as AsJson, time } }
from_row! { Label { name, call, expires } }
from_row! { Stop { target, actor, time } }
from_row! { Repeat { call, started, once_until } }
from_row! { ErasedRepeats { started, bars_until, expires } }
from_row! { Binding { call, fingerprint, expires } }

impl FromRow for Hold {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        let (principal, AsJson(asks)) = row.take()?;
        Ok(Self { principal, asks, version: row.take()?, expires: row.take()?, votes: Vec::new() })
    }
}

fn one<A: ToValue>(key: &A) -> Vec<&dyn ToValue> {
    vec![key]
}

fn two<A: ToValue, B: ToValue>(key: &(A, B)) -> Vec<&dyn ToValue> {
    vec![&key.0, &key.1]
}

fn three<A: ToValue, B: ToValue, C: ToValue>(key: &(A, B, C)) -> Vec<&dyn ToValue> {
    vec![&key.0, &key.1, &key.2]
}

fn optional<T>(found: Vec<Vec<T>>) -> Vec<Option<T>> {
    found.into_iter().map(|mut rows| rows.pop()).collect()
}

fn or_default<T: Default>(found: Vec<Vec<T>>) -> Vec<T> {
    optional(found).into_iter().map(Option::unwrap_or_default).collect()
}
