//! Loading the rows that steps have asked for.

use lockgate_core::{CallId, Hold, Label, Owner, State, Stops, Vote};
use lockgate_policy::{Ledger, Tallies, Tally};

use super::layout::*;
use crate::sql::Connection;
use crate::{Error, Result};

const WAITING: &str = "SELECT column1, (SELECT count(*) FROM holds
    WHERE principal = column2 AND expires IS NOT NULL) FROM wanted";
const KEY_ENDS: &str = "SELECT column1, CASE WHEN revoked IS NULL THEN expires ELSE 0 END
    FROM wanted CROSS JOIN keys WHERE name = substr(column2, length('key:') + 1)";
const DISABLED: &str =
    "SELECT column1, enabled IS NULL FROM wanted CROSS JOIN people WHERE person = column2";
const LIVE_RUNS: &str = "SELECT column1, id FROM wanted CROSS JOIN runs
    WHERE principal = column2 AND name = column3 AND ended IS NULL";
const ENDED_NAMES: &str = "SELECT column1, EXISTS (SELECT 1 FROM runs
    WHERE principal = column2 AND name = column3 AND ended IS NOT NULL) FROM wanted";
const CONVERSATIONS: &str = "SELECT column1, id FROM wanted CROSS JOIN runs
    WHERE person = column2 AND name = column3 AND ended IS NULL";
/// `+ 0` leads the planner to the few unfinished calls, and not to all of the run's.
const RUN_USES: &str = "SELECT column1,
    (SELECT created FROM calls WHERE run = column2 ORDER BY id DESC LIMIT 1),
    EXISTS (SELECT 1 FROM calls WHERE unfinished = 1 AND run + 0 = column2),
    (SELECT max(updated) FROM calls WHERE run = column2 AND open = 1
        AND state NOT IN ('denied', 'expired', 'rejected', 'withdrawn'))
    FROM wanted";
const LATEST_CHARGES: &str = "SELECT column1, time, total FROM wanted CROSS JOIN charges
    WHERE budget = column2 AND owner = column3 AND time = (
        SELECT max(time) FROM charges WHERE budget = column2 AND owner = column3 AND time <= column4)";

pub(crate) fn load(db: &dyn Connection, state: &mut State) -> Result<()> {
    state.calls.load(|keys| db.one_of(keys, &CALLS.wanted()))?;
    state.holds.load(|keys| holds(db, keys))?;
    state.waiting.load(|keys| db.one_of(keys, WAITING))?;
    state.grants.load(|keys| db.all_of(keys, &GRANTS.wanted()))?;
    state.ended_names.load(|keys| db.one_of(keys, ENDED_NAMES))?;
    state.conversations.load(|keys| db.all_of(keys, CONVERSATIONS))?;
    state.run_uses.load(|keys| db.one_of(keys, RUN_USES))?;
    state.histories.load(|keys| histories(db, keys))?;
    state.tallies.load(|keys| db.one_of(keys, &TALLIES.wanted()))?;
    state.charges.load(|keys| db.one_of(keys, LATEST_CHARGES))?;
    state.handles.load(|keys| db.one_of(keys, &HANDLES.wanted()))?;
    state.ledgers.load(|keys| ledgers(db, keys))?;
    state.bindings.load(|keys| db.one_of(keys, &BINDINGS.wanted()))?;
    load_announced(db, state).map(drop)
}

/// Loads what steps that are taken ahead of the log may read. Returns whether they wanted any.
pub(crate) fn load_ahead(db: &dyn Connection, state: &mut State) -> Result<bool> {
    // Such a step only counts on, and the fold does that again from the true tally.
    let has_tallies =
        state.tallies.load(|keys| Ok::<_, Error>(vec![Tally::default(); keys.len()]))?;
    Ok(load_announced(db, state)? || has_tallies)
}

/// The rows whose every change [outdates](crate::pending::outdate) their owner.
fn load_announced(db: &dyn Connection, state: &mut State) -> Result<bool> {
    let loaded = [
        state.key_ends.load(|keys| db.one_of(keys, KEY_ENDS))?,
        state.disabled.load(|keys| db.one_of(keys, DISABLED))?,
        state.live_runs.load(|keys| db.one_of(keys, LIVE_RUNS))?,
        state.runs.load(|keys| db.one_of(keys, &RUNS.wanted()))?,
        state.labels.load(|keys| labels(db, keys))?,
        state.repeats.load(|keys| db.one_of(keys, &REPEATS.wanted()))?,
        state.erased_repeats.load(|keys| db.one_of(keys, &ERASED_REPEATS.wanted()))?,
    ];
    Ok(loaded.contains(&true))
}

pub(crate) fn stops(db: &dyn Connection) -> Result<Stops> {
    Ok(Stops(db.all("SELECT target, actor, time, record FROM stops", &[])?.into()))
}

pub(crate) fn holds(db: &dyn Connection, calls: &[CallId]) -> Result<Vec<Option<Hold>>> {
    let holds: Vec<Option<Hold>> = db.one_of(calls, &HOLDS.wanted())?;
    let votes: Vec<Vec<Vote>> = db.all_of(calls, &(VOTES.wanted() + " ORDER BY time"))?;
    Ok(holds.into_iter().zip(votes).map(|(hold, votes)| Some(Hold { votes, ..hold? })).collect())
}

pub(crate) fn labels(db: &dyn Connection, owners: &[Owner]) -> Result<Vec<Vec<Label>>> {
    db.all_of(owners, &LABELS.wanted())
}

fn ledgers(db: &dyn Connection, runs: &[i64]) -> Result<Vec<Ledger>> {
    Ok(db.all_of(runs, &LEDGERS.wanted())?.into_iter().map(Ledger::of).collect())
}

pub(crate) fn histories(db: &dyn Connection, runs: &[i64]) -> Result<Vec<Tallies>> {
    let columns = format!("tool, {}", TALLIES.columns);
    let tallies = db.all_of(runs, &layout("tallies", "run", &columns).wanted())?;
    Ok(tallies.into_iter().map(Tallies::from_iter).collect())
}
