//! The thread before the writer, on a database that replicas share. It writes the steps of ordinary
//! calls to [`pending`], and passes all else on.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::Sender;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_core::{Halt, Owner, Pending, State, Vault};
use tokio::sync::oneshot;
use tracing::debug;

use super::operation::{Answer, Fold, Statements};
use super::{Queued, Shared};
use crate::open::Opened;
use crate::pending::{self, Appended};
use crate::sql::{Connection, Database};
use crate::state::load;
use crate::tx::{Tx, View};
use crate::watch::{Added, Watchers};
use crate::{Error, Result, clock};

/// Steps in one row of `pending`.
pub(super) const ROW: usize = 64;
/// The bytes of their payloads. A fold must open many rows before its turn is taken from it.
const ROW_BYTES: u64 = 512 << 10;
/// How soon a replica folds what it has appended. A fold is cheapest where the last one was, so the
/// others leave the eldest time to do it for them.
const ELDEST_FOLDS_AFTER: Duration = Duration::from_millis(100);
const OTHERS_FOLD_AFTER: Duration = Duration::from_millis(500);

pub(super) struct Appender {
    database: Arc<dyn Database>,
    vault: Arc<Vault>,
    shared: Arc<Shared>,
    watchers: Arc<Watchers>,
    writer: Sender<Queued>,
    /// None until the writer has held the store against the mark, the clock and this replica's lease.
    connection: Option<Box<dyn Connection>>,
    /// An append is taken only if what its steps have read of this is still so.
    state: Option<State>,
    /// The count in the lease, as far as it is known. Each append that is taken adds one.
    count: u64,
    /// When the machine was booted, by the clock that the stored times go by.
    booted: Timestamp,
    /// The writer may have yet to take a step that no later one may overtake.
    follows_barrier: bool,
}

impl Appender {
    pub(super) fn new(
        opened: &Opened,
        shared: Arc<Shared>,
        watchers: Arc<Watchers>,
        writer: Sender<Queued>,
    ) -> Self {
        let database = opened.database.clone();
        let vault = opened.vault.clone();
        Self {
            database,
            vault,
            shared,
            watchers,
            writer,
            connection: None,
            state: None,
            count: 0,
            booted: Timestamp::MIN,
            follows_barrier: false,
        }
    }

    pub(super) fn write(&mut self, mut batch: Vec<Queued>) {
        let (mut places, mut outcome) = self.attempt(&mut batch);
        // A refusal has told what is outdated, so the same steps may well pass now.
        if matches!(outcome, Ok(false)) && !places.is_empty() {
            self.state = self.state.take().map(|state| state.into_next_ahead(true));
            (places, outcome) = self.attempt(&mut batch);
        }

        // The rest goes on only now, so that it sees all that was submitted before it.
        let mut room = None;
        let mut has_passed_on = false;
        for (place, queued) in batch.into_iter().enumerate() {
            if places.contains(&place) && !matches!(outcome, Ok(false)) {
                queued.operation.answer(outcome.clone().map(drop));
                room = queued.room;
            } else {
                has_passed_on = true;
                self.follows_barrier |= is_barrier(&queued);
                self.writer.send(queued).ok();
            }
        }
        // A fold keeps a place in the queue, so appends wait when the log is too far behind.
        if room.is_some() {
            let leads = *self.watchers.leading.borrow();
            let patience = if leads { ELDEST_FOLDS_AFTER } else { OTHERS_FOLD_AFTER };
            self.writer.send(Queued { operation: Box::new(Fold), patience, room }).ok();
        }
        self.state = self.state.take().map(|state| state.into_next_ahead(has_passed_on));
    }

    /// The places of the ordinary calls' steps in the batch, and whether those are now on disk.
    fn attempt(&mut self, batch: &mut [Queued]) -> (Vec<usize>, Result<bool>) {
        let mut taken = self.take_steps(batch).unwrap_or_else(|error| {
            debug!(%error, "ordinary calls take their turn");
            self.disconnect();
            Vec::new()
        });
        let mut bytes = 0;
        taken.retain(|(_, step)| {
            bytes += step.size();
            bytes <= ROW_BYTES
        });
        let is_passed_on = |place: &usize| taken.iter().all(|(taken, _)| taken != place);
        let barrier = (0..batch.len()).filter(is_passed_on).find(|it| is_barrier(&batch[*it]));
        taken.retain(|(place, _)| barrier.is_none_or(|barrier| *place < barrier));
        let (places, steps): (Vec<_>, Vec<_>) = taken.into_iter().unzip();
        let outcome = if steps.is_empty() { Ok(false) } else { self.append(&steps) };
        if let Ok(true) = outcome {
            let mut added = Added::default();
            steps.iter().for_each(|step| added.note(&step.record, &step.sealed));
            self.shared.count(&self.watchers, &added);
        }
        (places, outcome)
    }

    /// The steps of ordinary calls, each with its place in the batch.
    fn take_steps(&mut self, batch: &mut [Queued]) -> Result<Vec<(usize, Pending)>> {
        let mut waiting: Vec<_> = batch.iter_mut().enumerate().collect();
        waiting.retain(|(_, queued)| queued.operation.is_step());
        // A store that cannot fold refuses calls, as the writer will tell them.
        if waiting.is_empty() || self.shared.is_failing.load(SeqCst) {
            return Ok(Vec::new());
        }
        let now = Timestamp::now();
        if self.connection.is_none() || clock::has_jumped(self.booted, now) {
            self.connect(now)?;
        } else if self.follows_barrier {
            self.recount()?;
        }
        let db = self.connection.as_deref().ok_or(Error::Closed)?;
        let state = match &mut self.state {
            Some(state) => state,
            unknown => unknown.insert(State::ahead(self.shared.replica.clone(), load::stops(db)?)),
        };
        state.settings = *self.shared.settings.lock();

        let mut taken = Vec::new();
        loop {
            waiting.retain_mut(|(place, queued)| match queued.operation.run_ahead(state, now) {
                Err(halt) => matches!(halt, Halt::NotLoaded),
                Ok(step) => {
                    // Whoever waits for an end must find it in the call's row.
                    let step = step.filter(|step| step.is_start() || !queued.is_awaited());
                    taken.extend(step.map(|step| (*place, step)));
                    false
                }
            });
            if waiting.is_empty() || !load::load_ahead(db, state)? {
                taken.sort_unstable_by_key(|(place, _)| *place);
                return Ok(taken);
            }
        }
    }

    /// Whether the steps are on disk. It fails if that cannot be known.
    fn append(&mut self, steps: &[Pending]) -> Result<bool> {
        let db = self.connection.as_deref().ok_or(Error::Closed)?;
        let view = View { db, vault: &self.vault };
        match pending::append(view, &self.shared.replica, self.count, steps) {
            Ok(Some(Appended { is_taken, outdated })) => {
                self.count += u64::from(is_taken);
                self.state.take_if(|_| outdated.contains(&Owner::All));
                self.state.iter_mut().for_each(|state| state.forget(&outdated));
                Ok(is_taken)
            }
            Ok(None) => {
                self.disconnect();
                // A store that has lost appends must say so before these steps take their turn.
                self.recount().map(|_| false)
            }
            Err(error) => {
                self.disconnect();
                let before = self.count;
                Ok(self.recount()?.ok_or(error)? > before)
            }
        }
    }

    fn connect(&mut self, now: Timestamp) -> Result<()> {
        self.disconnect();
        self.booted = clock::booted(now);
        let connection = self.database.connect()?;
        // This finds the node that takes writes. Only then can the writer vouch for that node.
        connection.begin_read()?;
        connection.roll_back();
        self.recount()?;
        self.connection = Some(connection);
        Ok(())
    }

    fn disconnect(&mut self) {
        self.connection = None;
        self.state = None;
    }

    /// Has the writer do [`pending::recount`], and waits for that.
    fn recount(&mut self) -> Result<Option<u64>> {
        let count = self.count;
        let work = move |tx: &mut Tx<'_>| pending::recount(tx, count);
        let (sender, outcome) = oneshot::channel();
        let operation =
            Box::new(Statements { work, keeps_state: true, answer: Answer::to(sender) });
        self.writer.send(Queued { operation, patience: Duration::ZERO, room: None }).ok();
        let (found, next) = outcome.blocking_recv().unwrap_or(Err(Error::Closed))?;
        // A lease that is new has not been told of all changes.
        self.state.take_if(|_| found.is_none());
        self.count = next;
        self.follows_barrier = false;
        Ok(found)
    }
}

/// Whoever submits a step and does not wait for it counts on all later ones to see it.
fn is_barrier(queued: &Queued) -> bool {
    queued.operation.is_step() && !queued.is_awaited()
}
