//! What a request has heard from the server, until it is read.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use lockgate_wire::{Json, Notification, Object, Reply, Request, method};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::Connection;
use crate::resend::is_call;
use crate::room::Share;
use crate::{Resend, Result};

/// What a queued message is taken to cost beyond its text.
const OVERHEAD: usize = 512;

pub(crate) enum Inbound {
    Notification(Notification),
    Request(Request),
    Reply(Reply),
}

/// What a request wants to hear before its reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Nothing.
    Plain,
    /// Progress, logs and the server's requests.
    Call,
    /// The same, but only on its own stream: it fetches the result of a call that waits already.
    TaskResult,
    /// The notifications that it subscribed to.
    Listen,
}

/// The reading end of an inbox. Once it is dropped, the request no longer counts as in flight.
pub(crate) struct Waiter {
    pub(super) connection: Arc<Connection>,
    pub(super) inbox: Arc<Inbox>,
    /// Whether the server is then to be told that the request is no longer wanted.
    pub(super) must_cancel: bool,
    /// Hears when that is done, or is not needed. It is dropped unused if it fails.
    told: Option<oneshot::Sender<()>>,
}

pub(super) struct Inbox {
    pub(super) id: u64,
    pub(super) role: Role,
    pub(super) resend: Resend,
    /// The legacy task that the request has made.
    pub(super) task: OnceLock<String>,
    /// Where its answer counts, if that is for a caller.
    pub(super) share: OnceLock<Share>,
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<(usize, Inbound)>,
    size: usize,
    /// Comes after `messages`, and always has room.
    end: Option<Result<Inbound>>,
}

impl Waiter {
    pub(crate) fn new(connection: &Arc<Connection>, method: &str) -> Self {
        let inbox = Arc::new(Inbox {
            id: connection.next_id.fetch_add(1, Ordering::Relaxed),
            role: match method {
                method::LISTEN => Role::Listen,
                method::TASK_RESULT => Role::TaskResult,
                _ if is_call(method) => Role::Call,
                _ => Role::Plain,
            },
            resend: Resend::of(method),
            task: OnceLock::new(),
            share: OnceLock::new(),
            queue: Mutex::default(),
            filled: Notify::new(),
        });
        if !connection.is_stateless() {
            connection.inboxes.lock().insert(inbox.id, inbox.clone());
        }
        Self { connection: connection.clone(), inbox, must_cancel: false, told: None }
    }

    /// Gives a value once the server knows that nobody waits any more, and fails if it cannot be told.
    pub(crate) fn farewell(&mut self) -> oneshot::Receiver<()> {
        let (told, farewell) = oneshot::channel();
        self.told = Some(told);
        farewell
    }

    /// Also hears what belongs to a legacy task.
    pub(crate) fn for_task(self, task: &str) -> Self {
        self.inbox.task.get_or_init(|| task.to_owned());
        self
    }

    /// Has a large answer wait for the room of `principal`, and count there.
    pub(crate) fn answers_to(&self, principal: Arc<str>) {
        if let Some(share) = self.connection.server.share_of(principal) {
            self.inbox.share.get_or_init(|| share);
        }
    }

    /// Cancel-safe.
    pub(crate) async fn next(&self) -> Result<Inbound> {
        loop {
            if let Some(next) = self.inbox.pop() {
                return next;
            }
            self.inbox.filled.notified().await;
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.connection.inboxes.lock().remove(&self.inbox.id);
        let told = self.told.take();
        let confirm = move || _ = told.map(|told| told.send(()));
        if !self.must_cancel {
            return confirm();
        }
        let params = Object::new().with("requestId", Json::of(&self.inbox.id));
        self.connection.tell_soon(Notification::new(method::CANCELLED, params).to_json(), confirm);
    }
}

impl Inbox {
    /// Queues a message of `size` bytes, unless its reader is over `budget` bytes behind.
    pub(super) fn offer(&self, message: Inbound, size: usize, budget: usize) -> bool {
        let mut queue = self.queue.lock();
        if queue.size > budget {
            return false;
        }
        queue.size += size + OVERHEAD;
        queue.messages.push_back((size + OVERHEAD, message));
        self.filled.notify_one();
        true
    }

    /// Only the first end counts.
    pub(super) fn end(&self, end: Result<Reply>) {
        self.queue.lock().end.get_or_insert(end.map(Inbound::Reply));
        self.filled.notify_one();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.queue.lock().end.is_some()
    }

    pub(super) fn has_messages(&self) -> bool {
        self.queue.lock().size > 0
    }

    fn pop(&self) -> Option<Result<Inbound>> {
        let mut queue = self.queue.lock();
        let Some((size, message)) = queue.messages.pop_front() else { return queue.end.take() };
        queue.size -= size;
        Some(Ok(message))
    }
}
