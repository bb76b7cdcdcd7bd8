//! Saving the rows that steps have changed.

use std::mem;

use lockgate_core::State;

use super::endings::Endings;
use super::layout::*;
use crate::Result;
use crate::forget::lapsed;
use crate::sql::{AsJson, Connection, Rows};
use crate::watch::Changes;

/// Notes in `changes` who is to be woken.
pub(crate) fn save(db: &dyn Connection, state: &mut State, changes: &mut Changes) -> Result<()> {
    changes.outdated.append(&mut state.outdated);
    // The older of two runs comes first, and so frees its name for the newer.
    RUNS.upsert(db, state.runs.take_changed())?;
    save_calls(db, state, changes)?;
    save_holds(db, state, changes)?;
    let grants = state.grants.take_changed();
    // A store that lost these would count a grant's calls again.
    let has_count = grants.iter().any(|(_, all)| all.iter().any(|grant| grant.calls.is_some()));
    changes.progress.is_due |= has_count;
    changes.holds |= has_count;
    GRANTS.replace(db, grants)?;
    LABELS.replace(db, state.labels.take_changed())?;
    TALLIES.upsert(db, state.tallies.take_changed())?;
    HANDLES.upsert(db, state.handles.take_changed())?;
    save_notes(db, state)?;
    let repeats = state.repeats.take_changed();
    let bindings = state.bindings.take_changed();
    changes.progress.is_due |= changes.holds || !repeats.is_empty() || !bindings.is_empty();
    REPEATS.upsert(db, repeats)?;
    BINDINGS.upsert(db, bindings)?;
    let charges = state.charges.take_changed().into_iter();
    CHARGES.upsert(db, charges.map(|((budget, owner, _), it)| (budget, owner, it)).collect())?;
    if !mem::take(&mut state.stops_changed) {
        return Ok(());
    }
    changes.stops = Some((state.log_size, state.stops.clone()));
    db.execute("DELETE FROM stops", &[])?;
    Rows::of(&*state.stops.0).execute(db, "INSERT INTO stops (target, actor, time, record) ?ROWS")
}

fn save_calls(db: &dyn Connection, state: &mut State, changes: &mut Changes) -> Result<()> {
    let mut rows = Vec::new();
    let mut endings = Endings::default();
    for (id, call) in state.calls.take_changed() {
        let Some(call) = call else { continue };
        changes.calls.push(id.clone());
        changes.holds |= call.open;
        endings.note(call);
        rows.push((id, (!call.state.is_final(), lapsed::due(call)), call));
    }
    endings.save(db)?;
    Layout { columns: &format!("unfinished, due, {}", CALLS.columns), ..CALLS }.upsert(db, rows)
}

fn save_notes(db: &dyn Connection, state: &mut State) -> Result<()> {
    let mut kept = Vec::new();
    let mut dropped = Vec::new();
    for (key, note) in state.notes.take_changed() {
        match note {
            Some((run, note)) => kept.push((key, run, &note.words)),
            None => dropped.push(key),
        }
    }
    Rows::of(dropped).execute(db, "DELETE FROM provenance WHERE (record, voice) IN (?ROWS)")?;
    NOTES.upsert(db, kept)
}

fn save_holds(db: &dyn Connection, state: &mut State, changes: &mut Changes) -> Result<()> {
    let mut holds = Vec::new();
    let mut votes = Vec::new();
    for (call, hold) in state.holds.take_changed() {
        let Some(hold) = hold else { continue };
        changes.calls.push(call.clone());
        changes.holds = true;
        let terms = (&hold.principal, AsJson(&hold.asks), hold.version);
        let times = (hold.expires, hold.since, hold.reminded);
        holds.push((call, hold.due(), (terms, times, AsJson(&hold.handed))));
        votes.push((call, &hold.votes));
    }
    Layout { columns: &format!("due, {}", HOLDS.columns), ..HOLDS }.upsert(db, holds)?;
    VOTES.replace(db, votes)
}
