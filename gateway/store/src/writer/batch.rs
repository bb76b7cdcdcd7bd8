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

/// The next batch, or none once the last clone of the store is gone. `is_crowded` says whether many
/// have waited for the last.
pub(super) fn gather(queue: &Receiver<Queued>, is_crowded: &mut bool) -> Option<Vec<Queued>> {
    let mut batch = vec![queue.recv().ok()?];
    let deadline = Instant::now() + LINGER;
    while batch.len() < BATCH
        && batch.last().is_some_and(|it| it.urgency == Urgency::Soon)
        && let Ok(queued) = queue.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        batch.push(queued);
    }
    batch.extend(queue.try_iter().take(BATCH - batch.len()));
    let deadline = Instant::now() + GATHER_LIMIT;
    while *is_crowded && waiting(&batch) < ENOUGH && Instant::now() < deadline {
        thread::sleep(GATHER_SLICE);
        let before = batch.len();
        batch.extend(queue.try_iter().take(BATCH - before));
        if batch.len() == before {
            break;
        }
    }
    *is_crowded = waiting(&batch) >= CROWD;
    Some(batch)
}

fn waiting(batch: &[Queued]) -> usize {
    batch.iter().filter(|queued| queued.urgency == Urgency::Now).count()
}
