//! The connections that a listener has room for, and which of them may have to make room.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::quota::{Quota, Quotas};

/// How many connections beyond the limit may be hearing why they are closed.
const OVERFLOW: usize = 256;

pub(super) struct Slots {
    limit: usize,
    /// What a connection is told when there is no slot for it.
    pub(super) why_full: String,
    /// Such a connection needs a permit to stay until it has been told.
    pub(super) overflow: Arc<Semaphore>,
    /// Each connection holds one until it is closed, with a slot or without. They run out only
    /// while those that were evicted are closing.
    pub(super) descriptors: Arc<Semaphore>,
    table: Arc<Mutex<Table>>,
    quotas: Arc<Quotas>,
}

#[derive(Default)]
struct Table {
    /// By their number, which is the order of their arrival.
    slots: BTreeMap<u64, Arc<Slot>>,
    arrivals: u64,
    /// Where the search for a slot to evict goes on, so that it passes the busy ones once a round.
    cursor: u64,
}

/// What is known of one connection.
pub(super) struct Slot {
    pub(super) number: u64,
    /// Fires when the listener stops, or evicts the connection.
    pub(super) closing: CancellationToken,
    pub(super) quotas: Arc<Quotas>,
    /// Only the connection's own task writes here.
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    phase: Phase,
    /// That of its latest request's principal.
    pub(super) quota: Option<Arc<Quota>>,
}

/// Where a connection is in its current request.
#[derive(Default, Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// It has none, or not the whole head of one.
    #[default]
    Idle,
    /// The client has yet to send the rest of the body.
    Uploading,
    /// Nothing shows yet that its sender is anybody.
    Checking,
    Serving,
    /// The answer is complete, but not all of it is sent.
    Flushing,
}

/// Frees its slot when it is dropped.
pub(super) struct Lease {
    pub(super) slot: Arc<Slot>,
    table: Arc<Mutex<Table>>,
}

impl Slots {
    pub(super) fn new(connections: usize, descriptors: usize, quotas: Arc<Quotas>) -> Self {
        let overflow = OVERFLOW.min(descriptors / 4);
        let limit = connections.min(descriptors - overflow);
        let share = if limit < connections { "its share of open files; see " } else { "" };
        // The last is for a newcomer when all slots and the overflow are taken.
        let descriptors = (limit + overflow + 1).min(Semaphore::MAX_PERMITS);
        Self {
            limit,
            why_full: format!(
                "the listener has {limit} connections, which is the limit ({share}limits.connections)"
            ),
            overflow: Semaphore::new(overflow).into(),
            descriptors: Semaphore::new(descriptors).into(),
            table: Arc::default(),
            quotas,
        }
    }

    /// At the limit, a connection is evicted that waits for its client, or whose sender is not
    /// known; that one still gets its answer. So neither kind can keep out a known caller.
    pub(super) fn take(&self, stop: &CancellationToken) -> Option<Lease> {
        let Table { slots, arrivals, cursor } = &mut *self.table.lock();
        if slots.len() >= self.limit {
            let mut round = slots.range(*cursor..).chain(slots.range(..*cursor));
            *cursor = *round.find(|(_, slot)| slot.awaits_client() || slot.is(Phase::Checking))?.0;
            slots.remove(cursor)?.closing.cancel();
        }
        *arrivals += 1;
        let slot = Arc::new(Slot {
            number: *arrivals,
            closing: stop.child_token(),
            quotas: self.quotas.clone(),
            state: Mutex::default(),
        });
        slots.insert(slot.number, slot.clone());
        Some(Lease { slot, table: self.table.clone() })
    }
}

impl Slot {
    /// Returns the phase that it leaves.
    pub(super) fn enter(&self, phase: Phase) -> Phase {
        std::mem::replace(&mut self.state.lock().phase, phase)
    }

    /// Whether there is no room to keep what it is sending.
    pub(super) fn is_short(&self) -> bool {
        self.state.lock().quota.as_ref().is_some_and(|quota| quota.is_short())
    }

    pub(super) fn is(&self, phase: Phase) -> bool {
        self.state.lock().phase == phase
    }

    pub(super) fn awaits_client(&self) -> bool {
        self.is(Phase::Idle) || self.is(Phase::Uploading)
    }
}

impl Lease {
    pub(super) fn is_evicted(&self) -> bool {
        !self.table.lock().slots.contains_key(&self.slot.number)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.table.lock().slots.remove(&self.slot.number);
    }
}
