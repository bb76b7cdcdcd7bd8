//! Gathering the operations that share a flush.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};
use std::{iter, thread};

use super::Queued;

/// A transaction costs as much as several calls. So after one that this many have waited for, the next
/// waits in slices for as long as each brings more of them.
const CROWD: usize = 4;
/// It waits for no more than this many. Otherwise all calls move in step, and the writer and the
/// serving threads take turns to stand idle.
const ENOUGH: usize = 16;
const GATHER_SLICE: Duration = Duration::from_micros(200);
const GATHER_LIMIT: Duration = Duration::from_millis(2);

/// What comes through `queue`, at most `size` at a time, until nobody can send any more.
pub(super) fn batches(queue: Receiver<Queued>, size: usize) -> impl Iterator<Item = Vec<Queued>> {
    let mut is_crowded = false;
    iter::from_fn(move || {
        let mut batch = gather(&queue, size)?;
        if is_crowded {
            wait_for_crowd(&queue, size, &mut batch);
        }
        is_crowded = waiting(&batch) >= CROWD;
        Some(batch)
    })
}

/// All that has come by the time that one of them can wait no longer.
fn gather(queue: &Receiver<Queued>, size: usize) -> Option<Vec<Queued>> {
    let first = queue.recv().ok()?;
    let mut deadline = Instant::now() + first.patience;
    let mut batch = vec![first];
    while batch.len() < size
        && let Some(left) = deadline.checked_duration_since(Instant::now())
        && let Ok(queued) = queue.recv_timeout(left)
    {
        deadline = deadline.min(Instant::now() + queued.patience);
        batch.push(queued);
    }
    batch.extend(queue.try_iter().take(size - batch.len()));
    Some(batch)
}

fn wait_for_crowd(queue: &Receiver<Queued>, size: usize, batch: &mut Vec<Queued>) {
    let deadline = Instant::now() + GATHER_LIMIT;
    while waiting(batch) < ENOUGH && Instant::now() < deadline {
        thread::sleep(GATHER_SLICE);
        let before = batch.len();
        batch.extend(queue.try_iter().take(size - before));
        if batch.len() == before {
            break;
        }
    }
}

fn waiting(batch: &[Queued]) -> usize {
    batch.iter().filter(|queued| queued.is_awaited()).count()
}
