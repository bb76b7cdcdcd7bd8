//! The one writer, which commits many operations a flush.

mod appender;
mod batch;
mod operation;
#[cfg(test)]
mod tests;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, mem, thread};

use appender::Appender;
use batch::batches;
use lockgate_core::{Command, Settings};
pub(crate) use operation::Work;
use operation::{Answer, Operation, Statements, Step};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::open::Opened;
use crate::room::Room;
use crate::tx::{Cache, Tx, View};
use crate::watch::{Added, Watchers};
use crate::{Access, Error, Result, pending, went_back};

/// Operations that may be queued; more wait their turn.
const QUEUE: usize = 4096;
/// Operations in one transaction.
const BATCH: usize = 512;
/// How long a write that nobody waits for may linger, to share the next call's flush.
const LINGER: Duration = Duration::from_millis(5);

/// Whether somebody is waiting for an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// Somebody is.
    Now,
    /// It may share a later flush. Every operation that is submitted afterwards sees it even so.
    Soon,
}

/// An operation that has its place in the order of writes.
#[derive(Debug)]
pub struct Submitted<T>(oneshot::Receiver<Result<T>>);

#[derive(Debug)]
pub(crate) struct Writer {
    queue: mpsc::Sender<Queued>,
    room: Arc<Semaphore>,
    thread: thread::JoinHandle<()>,
    pub(crate) shared: Arc<Shared>,
}

/// What the writer's thread and its users both know.
#[derive(Debug)]
pub(crate) struct Shared {
    /// Names this process among the replicas.
    pub(crate) replica: Arc<str>,
    pub(crate) settings: Mutex<Settings>,
    /// Nothing has been flushed since the last failure.
    pub(crate) is_failing: AtomicBool,
    pub(crate) room: Room,
}

struct Queued {
    operation: Box<dyn Operation>,
    /// How long it may wait for others to share its flush.
    patience: Duration,
    room: Option<OwnedSemaphorePermit>,
}

/// What ordinary calls do during a transaction.
#[derive(Clone, Copy, PartialEq)]
enum Appends {
    GoOn,
    Wait,
}

struct WriterThread {
    opened: Opened,
    watchers: Arc<Watchers>,
    shared: Arc<Shared>,
    cache: Cache,
}

impl<T> Submitted<T> {
    /// Waits until the operation is on disk, or has failed.
    pub async fn flushed(self) -> Result<T> {
        self.0.await.unwrap_or(Err(Error::Closed))
    }
}

impl Shared {
    /// Counts what has been flushed.
    fn count(&self, watchers: &Watchers, added: &Added) {
        self.room.count(&added.stored);
        let mut appended = watchers.appended.lock();
        added.events.iter().for_each(|event| *appended.entry(event.clone()).or_default() += 1);
    }
}

impl Queued {
    fn is_awaited(&self) -> bool {
        self.patience.is_zero()
    }
}

impl Writer {
    pub(crate) fn start(
        opened: Opened,
        replica: Arc<str>,
        watchers: Arc<Watchers>,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            replica,
            settings: Mutex::default(),
            is_failing: false.into(),
            room: Room::new(opened.disk.clone()),
        });
        let (mut queue, operations) = mpsc::channel();
        if opened.database.is_shared() && opened.access == Access::Serve {
            let (first_queue, operations) = mpsc::channel();
            let to_writer = mem::replace(&mut queue, first_queue);
            let mut appender = Appender::new(&opened, shared.clone(), watchers.clone(), to_writer);
            // If this thread dies, so does the writer's, whose queue it holds.
            let append =
                move || batches(operations, appender::ROW).for_each(|it| appender.write(it));
            thread::Builder::new().name("appender".into()).spawn(append)?;
        }
        let mut writer =
            WriterThread { opened, watchers, shared: shared.clone(), cache: Cache::default() };
        let write = move || batches(operations, BATCH).for_each(|batch| writer.write(batch));
        let thread = thread::Builder::new().name("store".into()).spawn(write)?;
        Ok(Self { queue, room: Arc::new(Semaphore::new(QUEUE)), thread, shared })
    }

    pub(crate) fn is_alive(&self) -> bool {
        !self.thread.is_finished()
    }

    pub(crate) async fn step<C: Command>(
        &self,
        command: C,
        urgency: Urgency,
    ) -> Submitted<C::Output> {
        let (sender, outcome) = oneshot::channel();
        self.enqueue(Box::new(Step { command, answer: Answer::to(sender) }), urgency).await;
        Submitted(outcome)
    }

    /// Work that is to be done [`Urgency::Soon`] must leave the core's tables alone.
    pub(crate) async fn submit<T: Send + 'static>(
        &self,
        urgency: Urgency,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Submitted<T> {
        let (sender, outcome) = oneshot::channel();
        let keeps_state = urgency == Urgency::Soon;
        let statements = Statements { work, keeps_state, answer: Answer::to(sender) };
        self.enqueue(Box::new(statements), urgency).await;
        Submitted(outcome)
    }

    /// An operation that cannot be queued is dropped, which reads as a closed store.
    async fn enqueue(&self, operation: Box<dyn Operation>, urgency: Urgency) {
        let patience = if urgency == Urgency::Soon { LINGER } else { Duration::ZERO };
        if let Ok(room) = self.room.clone().acquire_owned().await {
            self.queue.send(Queued { operation, patience, room: Some(room) }).ok();
        }
    }
}

impl WriterThread {
    /// If an operation fails, the halves of its batch are tried apart, until it fails alone.
    fn write(&mut self, mut batch: Vec<Queued>) {
        let mut can_retry = false;
        let mut committed = self.attempt(&mut batch, Appends::GoOn, &mut can_retry);
        if let Err(Error::Overtaken) = committed {
            committed = self.attempt(&mut batch, Appends::Wait, &mut can_retry);
        }
        if let Err(error) = &committed {
            if can_retry && batch.len() > 1 {
                let later = batch.split_off(batch.len() / 2);
                self.write(batch);
                return self.write(later);
            }
            tracing::error!(%error, operations = batch.len(), "nothing was written");
            self.shared.is_failing.store(true, SeqCst);
        }
        for queued in batch {
            queued.operation.answer(committed.clone());
        }
    }

    fn attempt(
        &mut self,
        batch: &mut [Queued],
        appends: Appends,
        can_retry: &mut bool,
    ) -> Result<()> {
        *can_retry = false;
        let commit = AssertUnwindSafe(|| self.commit(batch, appends, can_retry));
        let committed = panic::catch_unwind(commit).unwrap_or(Err(Error::Panicked));
        if committed.is_err() {
            self.opened.connection.roll_back();
            self.cache = Cache::default();
        }
        committed
    }

    fn commit(
        &mut self,
        batch: &mut [Queued],
        appends: Appends,
        can_retry: &mut bool,
    ) -> Result<()> {
        let Opened { database, connection, vault, mark, access, .. } = &mut self.opened;
        database.check_in_place()?;
        let view = View { db: &**connection, vault };
        let settings = *self.shared.settings.lock();
        mark.heard.add(mem::take(&mut self.watchers.heard.lock()));
        let (mut tx, lost) =
            Tx::begin(view, &self.shared.replica, settings, &mut self.cache, mark)?;
        self.watchers.rewind(tx.next_index());
        if database.is_shared() {
            if appends == Appends::Wait {
                pending::hold_back(view.db)?;
            }
            pending::fold(&mut tx)?;
        }
        if lost.is_some() {
            went_back::notice(&mut tx, lost)?;
        }
        if *access == Access::Serve {
            tx.follow_clock()?;
        }

        *can_retry = true;
        tx.run_all(batch)?;
        tx.save()?;
        if database.is_shared() {
            pending::outdate(view.db, &tx.changes.outdated)?;
        }
        view.db.settle()?;
        // A commit that fails may have happened all the same.
        *can_retry = false;
        let (changes, has_flushed) = tx.commit(database.is_shared())?;
        if has_flushed {
            self.shared.is_failing.store(false, SeqCst);
        }
        self.shared.count(&self.watchers, &changes.added);
        self.watchers.wake(&changes);
        mark.advance(changes.progress)
    }
}
