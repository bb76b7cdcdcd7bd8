//! The database, as maps.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::hash::Hash;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_core::{
    Binding, Call, CallId, Hold, Label, Owner, Repeat, Run, RunUse, StandingGrant, State, Stops,
    Table,
};
use lockgate_policy::{Ledger, Note, Tally, Voice};

#[derive(Clone, Default)]
pub(crate) struct Disk {
    /// Changes with every write.
    pub(crate) version: u64,
    pub(crate) log_size: u64,
    pub(crate) stops: Stops,
    /// All who have been outdated, in that order.
    pub(crate) outdated: Vec<Owner>,
    pub(crate) key_ends: BTreeMap<Arc<str>, Option<Timestamp>>,
    pub(crate) disabled: BTreeSet<Digest>,
    pub(crate) calls: BTreeMap<CallId, Option<Call>>,
    pub(crate) holds: BTreeMap<CallId, Option<Hold>>,
    pub(crate) grants: BTreeMap<Arc<str>, Vec<StandingGrant>>,
    pub(crate) runs: BTreeMap<i64, Option<Run>>,
    pub(crate) labels: BTreeMap<Owner, Vec<Label>>,
    pub(crate) charges: BTreeMap<(Arc<str>, Owner, Timestamp), i64>,
    pub(crate) bindings: BTreeMap<Digest, Option<Binding>>,
    notes: BTreeMap<(u64, Voice), Option<(i64, Note)>>,
    tallies: BTreeMap<(i64, String), Tally>,
    repeats: BTreeMap<(i64, Digest), Option<Repeat>>,
}

impl Disk {
    pub(crate) fn load(&self, state: &mut State) {
        self.load_ahead(state);
        copy(&self.calls, &mut state.calls);
        copy(&self.holds, &mut state.holds);
        copy(&self.grants, &mut state.grants);
        copy(&self.bindings, &mut state.bindings);
        fill(&mut state.ended_names, |(principal, name)| {
            let mut ended = self.runs.values().flatten().filter(|run| run.ended.is_some());
            ended.any(|run| run.principal == *principal && run.name == *name)
        });
        fill(&mut state.conversations, |conversation| {
            let runs = self.runs.values().flatten();
            let members = runs.filter(|run| run.conversation().as_ref() == Some(conversation));
            members.map(|run| run.id).collect()
        });
        fill(&mut state.waiting, |principal| {
            let theirs = self.calls().filter(|call| call.principal == *principal);
            theirs.filter(|call| call.state.is_waiting()).count() as u64
        });
        fill(&mut state.histories, |run| {
            let tallies = self.tallies.iter().filter(|(key, _)| key.0 == *run);
            tallies.map(|(key, tally)| (key.1.clone(), *tally)).collect()
        });
        fill(&mut state.ledgers, |run| {
            let notes = self.notes.values().flatten().filter(|(whose, _)| whose == run);
            Ledger::of(notes.map(|(_, note)| note.clone()).collect())
        });
        fill(&mut state.charges, |(budget, owner, until)| {
            let key = |time| (budget.clone(), owner.clone(), time);
            let latest = self.charges.range(key(Timestamp::MIN)..=key(*until)).next_back();
            latest.map(|(key, total)| (key.2, *total)).unwrap_or_default()
        });
        fill(&mut state.run_uses, |run| {
            let calls = || self.calls().filter(|call| call.run.id == *run);
            let uncollected = calls().filter(|call| call.open && call.state.may_have_output());
            RunUse {
                latest_call: calls().map(|call| call.created).max(),
                has_unfinished: calls().any(|call| !call.state.is_final()),
                latest_uncollected: uncollected.map(|call| call.updated).max(),
            }
        });
    }

    /// Loads what steps ahead may read, and returns whether they wanted any.
    pub(crate) fn load_ahead(&self, state: &mut State) -> bool {
        let loaded = [
            copy(&self.labels, &mut state.labels),
            copy(&self.tallies, &mut state.tallies),
            copy(&self.repeats, &mut state.repeats),
            copy(&BTreeMap::new(), &mut state.erased_repeats),
            copy(&self.key_ends, &mut state.key_ends),
            fill(&mut state.disabled, |person| self.disabled.contains(person)),
            fill(&mut state.runs, |id| {
                let has_repeats = self.repeats.keys().any(|(run, _)| run == id);
                Some(Run { has_repeats, ..self.runs.get(id)?.clone()? })
            }),
            fill(&mut state.live_runs, |(principal, name)| {
                let is_it = |run: &&Run| run.principal == *principal && run.name == *name;
                let mut named = self.runs.values().flatten().filter(is_it);
                named.find(|run| run.ended.is_none()).map(|run| run.id)
            }),
        ];
        loaded.contains(&true)
    }

    pub(crate) fn save(&mut self, state: &mut State) {
        keep(&mut self.calls, &mut state.calls);
        keep(&mut self.holds, &mut state.holds);
        keep(&mut self.grants, &mut state.grants);
        keep(&mut self.runs, &mut state.runs);
        keep(&mut self.labels, &mut state.labels);
        keep(&mut self.tallies, &mut state.tallies);
        keep(&mut self.notes, &mut state.notes);
        keep(&mut self.repeats, &mut state.repeats);
        keep(&mut self.bindings, &mut state.bindings);
        for ((budget, owner, _), (time, total)) in state.charges.take_changed() {
            self.charges.insert((budget.clone(), owner.clone(), *time), *total);
        }
        if std::mem::take(&mut state.stops_changed) {
            self.stops = state.stops.clone();
        }
        self.outdated.extend(std::mem::take(&mut state.outdated));
        self.log_size = state.log_size;
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.values().flatten()
    }
}

fn fill<K: Clone + Hash + Ord, V>(table: &mut Table<K, V>, row: impl Fn(&K) -> V) -> bool {
    let Ok(was_wanted) = table.load(|keys| Ok::<_, Infallible>(keys.iter().map(row).collect()));
    was_wanted
}

fn copy<K: Clone + Hash + Ord, V: Clone + Default>(
    rows: &BTreeMap<K, V>,
    table: &mut Table<K, V>,
) -> bool {
    fill(table, |key| rows.get(key).cloned().unwrap_or_default())
}

fn keep<K: Clone + Hash + Ord, V: Clone>(rows: &mut BTreeMap<K, V>, table: &mut Table<K, V>) {
    rows.extend(table.take_changed().into_iter().map(|(key, row)| (key.clone(), row.clone())));
}
