//! Gathering the operations that share a flush.

use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use super::{Queued, Urgency};

/// Operations in one transaction.
const BATCH: usize = 512;
/// How long a write that nobody waits for may linger, to share the next call's flush.
const LINGER: Duration = Duration::from_millis(5);
/// A transaction costs as much as several calls. So after one that this many have waited for, the next
/// waits in slices for as long as each brings more of them.
const CROWD: usize = 4;
/// It waits for no more than this many. Otherwise all calls move in step, and the writer and the
/// serving threads take turns to stand idle.
const ENOUGH: usize = 16;
const GATHER_SLICE: Duration = Duration::from_micros(200);
const GATHER_LIMIT: Duration = Duration::from_millis(2);

/// The queue, in batches. It ends when the last clone of the store is gone.
pub(super) struct Batches {
    queue: Receiver<Queued>,
    is_crowded: bool,
}

impl Batches {
    pub(super) fn of(queue: Receiver<Queued>) -> Self {
        Self { queue, is_crowded: false }
    }

    /// Returns whether there were any.
    fn take_queued(&self, batch: &mut Vec<Queued>) -> bool {
        let before = batch.len();
        batch.extend(self.queue.try_iter().take(BATCH - before));
        batch.len() > before
    }
}

impl Iterator for Batches {
    type Item = Vec<Queued>;

    fn next(&mut self) -> Option<Vec<Queued>> {
        let mut batch = vec![self.queue.recv().ok()?];
        let deadline = Instant::now() + LINGER;
        while batch.len() < BATCH && batch.last().is_some_and(|it| it.urgency == Urgency::Soon) {
            match self.queue.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(queued) => batch.push(queued),
                Err(_) => break,
            }
        }
        self.take_queued(&mut batch);
        let deadline = Instant::now() + GATHER_LIMIT;
        while self.is_crowded && waiting(&batch) < ENOUGH && Instant::now() < deadline {
            thread::sleep(GATHER_SLICE);
            if !self.take_queued(&mut batch) {
                break;
            }
        }
        self.is_crowded = waiting(&batch) >= CROWD;
        Some(batch)
    }
}

fn waiting(batch: &[Queued]) -> usize {
    batch.iter().filter(|queued| queued.urgency == Urgency::Now).count()
}
