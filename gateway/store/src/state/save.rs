//! Saving the rows that steps have changed.

use std::mem;

use lockgate_core::State;

use super::NEVER;
use crate::Result;
use crate::sql::{AsJson, Connection, Rows};
use crate::watch::Changes;

/// Notes in `changes` who is to be woken.
pub(crate) fn save(db: &dyn Connection, state: &mut State, changes: &mut Changes) -> Result<()> {
    save_calls(db, state, changes)?;
    save_holds(db, state, changes)?;
    save_grants(db, state)?;
    save_runs(db, state)?;
    save_memory(db, state)?;
    save_repeats(db, state)?;
    if !mem::take(&mut state.stops_changed) {
        return Ok(());
    }
    changes.stops = Some((state.log_size, state.stops.clone()));
    let mut rows = Rows::default();
    for stop in &*state.stops.0 {
        rows.push(&[&stop.target, &stop.actor, &stop.time]);
    }
    db.execute("DELETE FROM stops", &[])?;
    rows.execute(db, "INSERT INTO stops (target, actor, time) ?ROWS")
}

fn save_calls(db: &dyn Connection, state: &mut State, changes: &mut Changes) -> Result<()> {
    let mut rows = Rows::default();
    for call in state.calls.take_changed().into_iter().flat_map(|(_, call)| call) {
        changes.calls.push(call.id.clone());
        changes.holds |= call.open;
        rows.push(&[
            &call.id,
            &call.principal,
            &call.run.id,
            &call.run.name,
            &call.kind,
            &call.server,
            &call.tool,
            &call.definition,
            &call.created,
            &call.first_record,
            &call.payload_mode,
            &call.state,
            &!call.state.is_final(),
            &AsJson(&call.rules),
            &call.policy,
            &call.updated,
            &call.open,
            &call.unsent,
            &call.task_until,
            &call.server_task,
            &call.lease,
            &call.settled,
            &AsJson(&call.principal_labels),
            &call.arguments_record,
            &call.arguments_digest,
            &call.last_record,
        ]);
    }
    let fixed = "id, principal, run, run_name, kind, server, tool, definition, created,
        first_record, payload_mode";
    let changing = "state, unfinished, rules, policy, updated, open, unsent, task_until,
        server_task, lease, settled, principal_labels, arguments_record, arguments_digest, last_record";
    rows.upsert(db, "calls", "id", fixed, changing)
}

fn save_holds(db: &dyn Connection, state: &mut State, changes: &mut Changes) -> Result<()> {
    let [mut holds, mut calls, mut votes] = <[Rows; 3]>::default();
    for (call, hold) in state.holds.take_changed() {
        let Some(hold) = hold else { continue };
        changes.calls.push(call.clone());
        changes.holds = true;
        calls.push(&[call]);
        holds.push(&[call, &hold.principal, &AsJson(&hold.asks), &hold.version, &hold.expires]);
        for vote in &hold.votes {
            let rules = AsJson(&vote.rules);
            votes.push(&[call, &vote.actor, &vote.person, &rules, &AsJson(vote.grant), &vote.time]);
        }
    }
    holds.upsert(db, "holds", "call", "call, principal", "asks, version, expires")?;
    calls.execute(db, "DELETE FROM votes WHERE call IN (?ROWS)")?;
    votes.execute(db, "INSERT INTO votes (call, actor, person, rules, granted, time) ?ROWS")
}

fn save_grants(db: &dyn Connection, state: &mut State) -> Result<()> {
    let [mut principals, mut rows] = <[Rows; 2]>::default();
    for (principal, grants) in state.grants.take_changed() {
        principals.push(&[principal]);
        for grant in grants {
            rows.push(&[
                &grant.id,
                principal,
                &grant.server,
                &grant.tool,
                &grant.definition,
                &AsJson(&grant.rules),
                &grant.run,
                &grant.expires,
                &grant.actor,
                &grant.givers.join(" "),
                &grant.created,
            ]);
        }
    }
    principals.execute(db, "DELETE FROM grants WHERE principal IN (?ROWS)")?;
    rows.execute(db, &format!("INSERT INTO grants ({}) ?ROWS", super::load::GRANT))
}

fn save_runs(db: &dyn Connection, state: &mut State) -> Result<()> {
    let mut rows = Rows::default();
    // The older of two runs comes first, and so frees its name for the newer.
    for run in state.runs.take_changed().into_iter().flat_map(|(_, run)| run) {
        rows.push(&[&run.id, &run.principal, &run.name, &run.created, &run.last_call, &run.ended]);
    }
    rows.upsert(db, "runs", "id", "id, principal, name, created", "last_call, ended")
}

fn save_memory(db: &dyn Connection, state: &mut State) -> Result<()> {
    let mut rows = Rows::default();
    for (owner, labels) in state.labels.take_changed() {
        for label in labels {
            let expires = label.expires.map_or(NEVER, |time| time.as_millisecond());
            rows.push(&[owner, &label.name, &label.call, &expires]);
        }
    }
    rows.upsert(db, "labels", "owner, label", "owner, label", "call, expires")?;

    for ((run, tool), tally) in state.tallies.take_changed() {
        rows.push(&[
            run,
            tool,
            &tally.started,
            &tally.completed,
            &tally.failed,
            &tally.running,
            &tally.last_started,
            &tally.last_completed,
            &tally.last_failed,
        ]);
    }
    rows.upsert(db, "tallies", "run, tool", "run, tool", super::load::TALLY)?;

    for ((budget, owner, _), (time, total)) in state.charges.take_changed() {
        rows.push(&[budget, owner, time, total]);
    }
    rows.upsert(db, "charges", "budget, owner, time", "budget, owner, time", "total")?;

    for ((owner, value), call) in state.handles.take_changed() {
        rows.push(&[owner, value, call]);
    }
    rows.execute(db, "INSERT INTO handles (owner, value, call) ?ROWS ON CONFLICT DO NOTHING")
}

fn save_repeats(db: &dyn Connection, state: &mut State) -> Result<()> {
    let mut rows = Rows::default();
    for ((run, fingerprint), repeat) in state.repeats.take_changed() {
        let Some(repeat) = repeat else { continue };
        rows.push(&[run, fingerprint, &repeat.call, &repeat.started, &repeat.once_until]);
    }
    let key = "run, fingerprint";
    rows.upsert(db, "repeats", key, key, "call, started, once_until")?;

    for (key, binding) in state.bindings.take_changed() {
        let Some(binding) = binding else { continue };
        rows.push(&[key, &binding.call, &binding.fingerprint, &binding.expires]);
    }
    rows.upsert(db, "idempotency", "name", "name", "call, fingerprint, expires")
}
