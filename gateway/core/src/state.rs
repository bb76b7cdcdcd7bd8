//! The part of the store that steps have needed so far.

mod table;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_policy::{Ledger, Note, Tallies, Tally, Voice};
pub use table::Table;

use crate::{
    Binding, Call, CallId, CallState, Conversation, Effects, Entry, ErasedRepeats, Hold, Label,
    Owner, Repeat, Run, RunUse, StandingGrant, Stops,
};

/// The most rows that are kept from one batch to the next.
const CAPACITY: usize = 1 << 14;
/// The same for ledgers, and for their bytes.
const LEDGERS: usize = 512;
const LEDGER_BYTES: usize = 32 << 20;

/// What steps read. It is true for as long as nobody else writes to the store.
#[derive(Debug, Clone, Default)]
pub struct State {
    /// Names this process in the calls that it drives.
    pub replica: Arc<str>,
    /// Those of the rules in force.
    pub settings: Settings,
    /// The index that the next record will have.
    pub log_size: u64,
    /// The stops in force.
    pub stops: Stops,
    /// Whether those have changed since they were saved.
    pub stops_changed: bool,
    /// Those of whom steps have changed rows that [steps ahead](crate::Pending) read, since that was saved.
    pub outdated: BTreeSet<Owner>,
    /// By principal: when it ends, if it is a stored key. A revoked one has ended before all times.
    pub key_ends: Table<Arc<str>, Option<Timestamp>>,
    /// By person: whether they are disabled.
    pub disabled: Table<Digest, bool>,
    /// By id.
    pub calls: Table<CallId, Option<Call>>,
    /// By call.
    pub holds: Table<CallId, Option<Hold>>,
    /// By principal: how many of its calls wait.
    pub waiting: Table<Arc<str>, u64>,
    /// By principal.
    pub grants: Table<Arc<str>, Vec<StandingGrant>>,
    /// By id.
    pub runs: Table<i64, Option<Run>>,
    /// By principal and name: the run that has not ended.
    pub live_runs: Table<(Arc<str>, Arc<str>), Option<i64>>,
    /// By principal and name: whether such a run has ended.
    pub ended_names: Table<(Arc<str>, Arc<str>), bool>,
    /// By person and name: the runs that have not ended.
    pub conversations: Table<Conversation, Vec<i64>>,
    /// By run.
    pub run_uses: Table<i64, RunUse>,
    /// By owner, expired ones too.
    pub labels: Table<Owner, Vec<Label>>,
    /// By run and `SERVER/TOOL`.
    pub tallies: Table<(i64, String), Tally>,
    /// By run: all of its tallies.
    pub histories: Table<i64, Tallies>,
    /// By budget, owner and time: the latest charge until then, as its time and the total so far.
    pub charges: Table<(Arc<str>, Owner, Timestamp), (Timestamp, i64)>,
    /// By owner and value: the call that issued it.
    pub handles: Table<(Owner, Digest), Option<CallId>>,
    /// By record and voice: the note, with its run.
    pub notes: Table<(u64, Voice), Option<(i64, Note)>>,
    /// By run: all of its notes.
    pub ledgers: Table<i64, Ledger>,
    /// By run and fingerprint.
    pub repeats: Table<(i64, Digest), Option<Repeat>>,
    /// By run, server and tool.
    pub erased_repeats: Table<(i64, Arc<str>, Arc<str>), ErasedRepeats>,
    /// By the digest of an idempotency key.
    pub bindings: Table<Digest, Option<Binding>>,
    /// A run from this id on has begun in this batch, so the store has nothing of it to load.
    first_new_run: u64,
}

/// What every step must know of the rules in force.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// Whatever was decided under an earlier one goes back.
    pub generation: u64,
    /// How long the default run may be idle.
    pub default_idle: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self { generation: 0, default_idle: Duration::MAX }
    }
}

/// One changed row.
#[derive(Debug, Clone)]
pub(crate) enum Change {
    Call(Box<Call>),
    Hold(CallId, Hold),
    Grants(Arc<str>, Vec<StandingGrant>),
    Run(Run),
    Labels(Owner, Vec<Label>),
    Tally(i64, String, Tally),
    Charge(Arc<str>, Owner, Timestamp, i64),
    Handle(Owner, Digest, CallId),
    Note(i64, Note),
    Repeat(i64, Digest, Repeat),
    Binding(Digest, Binding),
    Stops(Stops),
}

impl State {
    /// The state of a store of which only the stops have been read.
    pub fn new(replica: Arc<str>, log_size: u64, stops: Stops) -> Self {
        Self { replica, log_size, first_new_run: log_size, stops, ..Self::default() }
    }

    /// The state for steps that are taken ahead of the log, and so begin no run.
    pub fn ahead(replica: Arc<str>, stops: Stops) -> Self {
        Self::new(replica, u64::MAX >> 2, stops)
    }

    /// What is worth keeping for the next steps ahead of the log: all that stays true until its
    /// owner is [outdated](Self::outdated). That a run is missing does not, if a step in turn
    /// `may_begin_run`.
    pub fn into_next_ahead(mut self, may_begin_run: bool) -> Self {
        let is_full = self.is_full();
        let fresh = Self::ahead(self.replica, self.stops);
        if is_full {
            return fresh;
        }
        if may_begin_run {
            self.live_runs.rows.retain(|_, run| run.is_some());
        }
        let Self { key_ends, disabled, runs, live_runs, labels, tallies, .. } = self;
        Self { key_ends, disabled, runs, live_runs, labels, tallies, ..fresh }
    }

    /// Drops the runs and the labels of these owners, and with any principal's those of all.
    pub fn forget(&mut self, owners: &BTreeSet<Owner>) {
        if owners.is_empty() {
            return;
        }
        let lasts = |run: i64| !owners.contains(&Owner::Run(run));
        let principals_last = owners.iter().all(|owner| owner.run().is_some());
        self.runs.rows.retain(|run, _| lasts(*run));
        self.live_runs.rows.retain(|_, run| run.is_some_and(lasts));
        self.labels.rows.retain(|owner, _| owner.run().map_or(principals_last, lasts));
    }

    /// What is worth keeping once the changes have been saved: with it, an ordinary call reads
    /// nothing from the database.
    pub fn into_next_batch(mut self) -> Self {
        let is_full = self.is_full();
        let mut fresh = Self::new(self.replica, self.log_size, self.stops);
        let ledgers = &self.ledgers.rows;
        let bytes = || ledgers.values().map(Ledger::size).sum::<usize>();
        if ledgers.len() <= LEDGERS && bytes() <= LEDGER_BYTES {
            fresh.ledgers = self.ledgers;
        }
        if is_full {
            return fresh;
        }
        self.calls
            .rows
            .retain(|_, it| it.as_ref().is_some_and(|it| it.state == CallState::Started));
        // The exact start of a budget's window moves on, and is never asked for again.
        let is_lasting =
            |until: Timestamp| until == Timestamp::MAX || until.as_millisecond() % 60_000 == 0;
        self.charges.rows.retain(|(_, _, until), _| is_lasting(*until));
        fresh.charges = self.charges;
        fresh.key_ends = self.key_ends;
        fresh.disabled = self.disabled;
        let Self { calls, runs, live_runs, conversations, labels, tallies, histories, .. } = self;
        Self { calls, runs, live_runs, conversations, labels, tallies, histories, ..fresh }
    }

    /// Makes a step's changes, and returns the records that are to be appended to the log.
    pub fn apply(&mut self, effects: Effects) -> Vec<Entry> {
        effects.changes.into_iter().for_each(|change| self.change(change));
        self.log_size += effects.entries.len() as u64;
        effects.entries
    }

    pub(crate) fn is_new(&self, run: i64) -> bool {
        run.cast_unsigned() >= self.first_new_run
    }

    fn is_full(&self) -> bool {
        let runs = self.live_runs.rows.len() + self.runs.rows.len() + self.conversations.rows.len();
        let credentials = self.key_ends.rows.len() + self.disabled.rows.len();
        runs + credentials + self.tallies.rows.len() + self.charges.rows.len() > CAPACITY
    }

    fn change(&mut self, change: Change) {
        // Nobody can have read a run that has only now begun.
        let is_known = |owner: &Owner| owner.run().is_none_or(|run| !self.is_new(run));
        self.outdated.extend(change.outdates().filter(is_known));
        match change {
            Change::Call(call) => self.change_call(*call),
            Change::Hold(call, hold) => self.holds.set(call, Some(hold)),
            Change::Grants(principal, grants) => self.grants.set(principal, grants),
            Change::Run(run) => self.change_run(run),
            Change::Labels(owner, labels) => self.labels.set(owner, labels),
            Change::Tally(run, tool, tally) => {
                if let Some(history) = self.histories.rows.get_mut(&run) {
                    history.insert(tool.clone(), tally);
                }
                self.tallies.set((run, tool), tally);
            }
            Change::Charge(budget, owner, time, total) => {
                self.charges.set((budget, owner, Timestamp::MAX), (time, total));
            }
            Change::Handle(owner, value, call) => self.handles.set((owner, value), Some(call)),
            Change::Note(run, note) => self.add_note(run, note),
            Change::Repeat(run, fingerprint, repeat) => {
                if let Some(Some(run)) = self.runs.rows.get_mut(&run) {
                    run.has_repeats = true;
                }
                self.repeats.set((run, fingerprint), Some(repeat));
            }
            Change::Binding(key, binding) => self.bindings.set(key, Some(binding)),
            Change::Stops(stops) => {
                self.stops = stops;
                self.stops_changed = true;
            }
        }
    }

    fn add_note(&mut self, run: i64, note: Note) {
        let (kept, dropped) = self.ledgers.rows.entry(run).or_default().add(note);
        for Note { record, voice, .. } in dropped {
            self.notes.set((record, voice), None);
        }
        if let Some(note) = kept {
            self.notes.set((note.record, note.voice.clone()), Some((run, note)));
        }
    }

    fn change_run(&mut self, run: Run) {
        let name = (run.principal.clone(), run.name.clone());
        if run.ended.is_some() {
            self.ended_names.rows.insert(name.clone(), true);
        }
        self.live_runs.rows.insert(name, run.ended.is_none().then_some(run.id));
        let before = self.runs.rows.get(&run.id).and_then(|run| run.as_ref()?.conversation());
        if let Some(members) = before.and_then(|it| self.conversations.rows.get_mut(&it)) {
            members.retain(|member| *member != run.id);
        }
        if let Some(members) =
            run.conversation().and_then(|it| self.conversations.rows.get_mut(&it))
        {
            members.push(run.id);
        }
        if self.is_new(run.id) {
            self.histories.rows.entry(run.id).or_default();
        }
        self.runs.set(run.id, Some(run));
    }

    fn change_call(&mut self, call: Call) {
        let before = self.calls.rows.get(&call.id).and_then(Option::as_ref);
        let was_waiting = before.is_some_and(|before| before.state.is_waiting());
        if let Some(waiting) = self.waiting.rows.get_mut(&call.principal) {
            *waiting += u64::from(call.state.is_waiting());
            *waiting = waiting.saturating_sub(u64::from(was_waiting));
        }
        self.calls.set(call.id.clone(), Some(call));
    }
}
