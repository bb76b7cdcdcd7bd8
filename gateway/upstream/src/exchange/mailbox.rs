//! Where an exchange and the future that it polls hand things to each other.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use lockgate_wire::InputResponse;
use parking_lot::{Mutex, MutexGuard};

use super::Event;
use super::task::Handle;

/// Nothing here needs a waker: only the exchange's owner fills or empties a slot, and it polls
/// the future afterwards.
#[derive(Clone, Default)]
pub(super) struct Mailbox(Arc<Mutex<Slots>>);

#[derive(Default)]
pub(super) struct Slots {
    pub(super) event: Option<Event>,
    pub(super) answers: Option<Vec<InputResponse>>,
    /// What it takes to cancel the call's task.
    pub(super) task: Option<Handle>,
}

impl Mailbox {
    pub(super) fn lock(&self) -> MutexGuard<'_, Slots> {
        self.0.lock()
    }

    /// Returns once the event has been taken.
    pub(super) async fn emit(&self, event: Event) {
        self.lock().event = Some(event);
        poll_fn(|_| if self.lock().event.is_some() { Poll::Pending } else { Poll::Ready(()) })
            .await;
    }

    /// Cancel-safe.
    pub(super) async fn answers(&self) -> Vec<InputResponse> {
        poll_fn(|_| self.lock().answers.take().map_or(Poll::Pending, Poll::Ready)).await
    }
}
