//! A value that tasks can wait on.
//!
//! It stands in for `tokio::sync::watch`, which is made for many receivers and takes eight locks at
//! each change. Every call makes and changes two of these, with one or two who wait.

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::Notify;

/// A value that tasks can wait on.
#[derive(Debug, Default)]
pub struct Watched<T> {
    /// With the number of its changes.
    state: Mutex<(T, u64)>,
    changes: Notify,
}

impl<T> Watched<T> {
    /// Begins with `value`.
    pub fn new(value: T) -> Self {
        Self { state: Mutex::new((value, 0)), changes: Notify::new() }
    }

    /// The value, locked. Nobody hears of what is changed through this.
    pub fn lock(&self) -> MappedMutexGuard<'_, T> {
        MutexGuard::map(self.state.lock(), |(value, _)| value)
    }

    /// Changes the value, and wakes those who wait.
    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut state = self.state.lock();
        state.1 += 1;
        let outcome = change(&mut state.0);
        drop(state);
        self.changes.notify_waiters();
        outcome
    }

    /// Tries `find` now and after each change, until it finds something. Cancel-safe.
    pub async fn until<R>(&self, mut find: impl FnMut(&mut T) -> Option<R>) -> R {
        self.until_state(|(value, _)| find(value)).await
    }

    pub(crate) fn version(&self) -> u64 {
        self.state.lock().1
    }

    pub(crate) async fn changed_since(&self, seen: u64) {
        self.until_state(|(_, version)| (*version != seen).then_some(())).await;
    }

    async fn until_state<R>(&self, mut find: impl FnMut(&mut (T, u64)) -> Option<R>) -> R {
        loop {
            // Made before the look, so that no change can fall between the two.
            let changed = self.changes.notified();
            if let Some(found) = find(&mut self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }
}
