//! Telling those who wait for a call that it has changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use lockgate_audit::{Event, Record};
use lockgate_core::{Owner, Sealed, Stops};
use lockgate_wire::Json;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, watch};

use crate::mark::Progress;
use crate::{CallId, Store, room};

/// Signals that a listener may fall behind by.
const BACKLOG: usize = 1024;

/// The records that change which credentials are in force.
pub(crate) const ENDINGS: &[Event] =
    &[Event::KeyRevoked, Event::KeyRotated, Event::PersonDisabled, Event::PersonEnabled];

/// Waits for one call to change.
#[derive(Debug)]
pub struct Watch {
    call: CallId,
    changes: watch::Receiver<()>,
    watchers: Arc<Watchers>,
}

impl Store {
    /// Watches a call. Read the call after this, and no change can fall between the two.
    pub fn watch(&self, call: &CallId) -> Watch {
        let changes = self.watchers.calls.lock().entry(call.clone()).or_default().subscribe();
        Watch { call: call.clone(), changes, watchers: self.watchers.clone() }
    }
}

impl Watch {
    /// Returns once a change has been flushed since the last time.
    pub async fn changed(&mut self) {
        // The sender stays in the map for as long as this receiver lives.
        self.changes.changed().await.ok();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watchers = self.watchers.calls.lock();
        // Unsubscribe under the lock, so that of two last watchers one sees that it is the last.
        self.changes = watch::channel(()).1;
        if watchers.get(&self.call).is_some_and(watch::Sender::is_closed) {
            watchers.remove(&self.call);
        }
    }
}

/// What a transaction has changed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    pub(crate) calls: Vec<CallId>,
    pub(crate) holds: bool,
    pub(crate) log: bool,
    /// Whether it has one of the [`ENDINGS`].
    pub(crate) endings: bool,
    /// Whether a token family has ended.
    pub(crate) families: bool,
    /// The stops, and the size of the log when they were so.
    pub(crate) stops: Option<(u64, Stops)>,
    /// For this replica alone.
    #[serde(skip)]
    pub(crate) added: Added,
    /// Whose rows it has changed, of those that ordinary calls read. The leases tell other replicas.
    #[serde(skip)]
    pub(crate) outdated: BTreeSet<Owner>,
    pub(crate) progress: Progress,
    /// For other replicas alone.
    pub(crate) signals: Vec<Json>,
}

/// The records that a replica has added, as it counts them.
#[derive(Debug, Default)]
pub(crate) struct Added {
    pub(crate) events: Vec<Event>,
    /// The bytes of those that are a principal's.
    pub(crate) stored: Vec<(String, u64)>,
}

impl Added {
    pub(crate) fn note(&mut self, record: &Record, payloads: &[Sealed]) {
        self.events.push(record.event.clone());
        let Some(principal) = &record.principal else { return };
        let bytes = room::RECORD + payloads.iter().map(Sealed::size).sum::<u64>();
        match self.stored.last_mut() {
            Some((last, total)) if last == principal => *total += bytes,
            _ => self.stored.push((principal.clone(), bytes)),
        }
    }
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.signals.is_empty() && !self.log
    }
}

#[derive(Debug)]
pub(crate) struct Watchers {
    calls: Mutex<HashMap<CallId, watch::Sender<()>>>,
    pub(crate) holds: watch::Sender<()>,
    pub(crate) log: watch::Sender<()>,
    pub(crate) family_epoch: AtomicU64,
    pub(crate) endings: watch::Sender<u64>,
    pub(crate) appended: Mutex<HashMap<Event, u64>>,
    pub(crate) signals: broadcast::Sender<Option<Json>>,
    pub(crate) leading: watch::Sender<bool>,
    pub(crate) stops: Mutex<(u64, Stops)>,
    /// Of other replicas, until the writer takes it.
    pub(crate) heard: Mutex<Progress>,
}

impl Watchers {
    pub(crate) fn new(is_shared: bool) -> Self {
        Self {
            calls: Mutex::default(),
            holds: watch::Sender::default(),
            log: watch::Sender::default(),
            family_epoch: AtomicU64::default(),
            endings: watch::Sender::default(),
            appended: Mutex::default(),
            signals: broadcast::Sender::new(BACKLOG),
            leading: watch::Sender::new(!is_shared),
            stops: Mutex::default(),
            heard: Mutex::default(),
        }
    }

    pub(crate) fn wake_all(&self) {
        self.endings.send_modify(|epoch| *epoch += 1);
        self.family_epoch.fetch_add(1, SeqCst);
        let calls = self.calls.lock();
        calls.values().chain([&self.holds, &self.log]).for_each(|it| it.send_replace(()));
    }

    /// What was heard of a log longer than `size` no longer outranks what comes now.
    pub(crate) fn rewind(&self, size: u64) {
        let mut known = self.stops.lock();
        known.0 = known.0.min(size);
    }

    pub(crate) fn wake(&self, changes: &Changes) {
        if changes.families {
            self.family_epoch.fetch_add(1, SeqCst);
        }
        if let Some(stops) = &changes.stops {
            let mut known = self.stops.lock();
            // Another replica's word may come after this one has seen later stops for itself.
            if stops.0 >= known.0 {
                known.clone_from(stops);
            }
        }
        if changes.endings {
            self.endings.send_modify(|epoch| *epoch += 1);
        }
        let calls = self.calls.lock();
        let of_calls = changes.calls.iter().filter_map(|call| calls.get(call));
        let of_all = [changes.holds.then_some(&self.holds), changes.log.then_some(&self.log)];
        of_calls.chain(of_all.into_iter().flatten()).for_each(|it| it.send_replace(()));
    }
}
