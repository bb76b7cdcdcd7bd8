//! The messages that answer one POST, between the tasks that write them and the connection that
//! reads them. The connection may break, and another may take its place.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::{Buf, BufMut, Bytes};
use futures_util::stream::unfold;
use http::StatusCode;
use lockgate_engine::{Presence, Watched};
use lockgate_wire::{Json, Pieces};
use tokio::sync::watch;

use super::Accept;
use crate::quota::{Charge, NOT_READING, Quota};
use crate::response::{self, Response};

/// A request that has been silent this long gets a stream, so that its client sees a first byte.
const FIRST_BYTE: Duration = Duration::from_secs(1);
/// Past this many unread bytes, notifications are dropped.
const MAX_UNREAD: usize = 4 << 20;
/// The same, while its principal is short of room.
const MAX_UNREAD_IF_SHORT: usize = 16 << 10;
/// How many bytes that were sent are kept for a client that resumes.
const MAX_KEPT: usize = 256 << 10;

pub(super) struct Stream {
    /// What its events' ids begin with, if it can be resumed.
    pub(super) name: Option<String>,
    accept: Accept,
    state: Watched<State>,
}

struct State {
    messages: VecDeque<Pieces>,
    /// How many messages have been let go, and how many have been read.
    dropped: usize,
    read: usize,
    bytes: usize,
    /// For `bytes`.
    charge: Charge,
    /// Whether it holds anything besides responses.
    eventful: bool,
    status: StatusCode,
    has_ended: bool,
    /// Counts the readers, so that one can tell when it has been replaced.
    reader: u64,
    /// When its reader left, unless another has come.
    left: Option<Instant>,
    requests: Vec<Weak<watch::Sender<Presence>>>,
}

/// The stream ends when its writer is dropped.
pub(super) struct Writer {
    pub(super) stream: Arc<Stream>,
}

/// Dropping it tells the stream's requests that their caller has gone.
pub(super) struct Reader {
    pub(super) stream: Arc<Stream>,
    number: u64,
}

impl Stream {
    pub(super) fn open(
        name: Option<String>,
        accept: Accept,
        quota: &Arc<Quota>,
    ) -> (Arc<Writer>, Reader) {
        let state = Watched::new(State {
            messages: VecDeque::new(),
            dropped: 0,
            read: 0,
            bytes: 0,
            charge: quota.answer(0),
            eventful: false,
            status: StatusCode::OK,
            has_ended: false,
            reader: 0,
            left: None,
            requests: Vec::new(),
        });
        let stream = Arc::new(Self { name, accept, state });
        (Writer { stream: stream.clone() }.into(), Reader { stream, number: 0 })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state.lock().has_ended
    }

    /// Writes a notification or a request, and returns whether it did: the client may read
    /// nothing but responses, or have too much unread.
    pub(super) fn send(&self, message: Json) -> bool {
        self.state.change(|state| {
            let mut most = MAX_UNREAD;
            if state.charge.quota.is_short() {
                state.trim(0);
                most = MAX_UNREAD_IF_SHORT;
            }
            let room = self.accept.events && state.bytes < most;
            if room {
                state.eventful = true;
                state.push(message.into());
            }
            room
        })
    }

    pub(super) fn drop_read(&self) {
        self.state.lock().trim(0);
    }

    /// Lets go of what nobody has come back for, if its principal is short of room.
    pub(super) fn drop_abandoned(&self) {
        let mut state = self.state.lock();
        let is_abandoned = state.left.is_some_and(|at| at.elapsed() > NOT_READING);
        if is_abandoned && state.charge.quota.is_short() {
            state.read = state.dropped + state.messages.len();
            state.trim(0);
        }
    }

    /// Reads on after the first `seen` messages, if the next one is still kept.
    pub(super) fn resume(self: &Arc<Self>, seen: usize) -> Option<Reader> {
        self.state.change(|state| {
            if seen < state.dropped || seen > state.dropped + state.messages.len() {
                return None;
            }
            state.read = seen;
            state.reader += 1;
            state.left = None;
            state.set_presence(Presence::Here);
            Some(Reader { stream: self.clone(), number: state.reader })
        })
    }
}

impl Writer {
    /// Follows the presence of the stream's reader for one more request.
    pub(super) fn presence(&self) -> Arc<watch::Sender<Presence>> {
        let presence = Arc::new(watch::Sender::new(Presence::Here));
        let requests = &mut self.stream.state.lock().requests;
        requests.retain(|request| request.strong_count() > 0);
        requests.push(Arc::downgrade(&presence));
        presence
    }

    /// Writes a response. `status` counts if nothing has gone before it.
    pub(super) fn respond(&self, response: Pieces, status: StatusCode) {
        self.stream.state.change(|state| {
            state.status = status;
            state.push(response);
        });
    }

    pub(super) fn is_full(&self) -> bool {
        self.stream.state.lock().bytes >= MAX_UNREAD
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.stream.state.change(|state| state.has_ended = true);
    }
}

impl Reader {
    /// Whether there will never be anything more to read.
    pub(super) fn is_spent(&self) -> bool {
        self.stream.has_ended() && self.stream.state.lock().unread().is_none()
    }

    /// Waits to see whether plain JSON will do: it does if all that there is to say comes at once.
    pub(super) async fn as_json(&self, is_batch: bool) -> Option<Response> {
        let Stream { accept, state, .. } = &*self.stream;
        let settled = state.until(|state| (state.has_ended || state.eventful).then_some(()));
        let wait = if accept.events { FIRST_BYTE } else { Duration::MAX };
        tokio::time::timeout(wait, settled).await.ok()?;
        let state = state.lock();
        match state.messages.front() {
            None if !accept.events => Some(response::empty(StatusCode::ACCEPTED)),
            Some(_) if state.eventful || (!accept.json && state.status.is_success()) => None,
            Some(_) if is_batch => Some(response::json(StatusCode::OK, state.as_batch())),
            only => Some(response::json(state.status, only?.clone())),
        }
    }

    /// The unread messages as events, until the stream ends or another reader takes over.
    pub(super) fn into_events(self) -> impl futures_util::Stream<Item = Bytes> {
        unfold(self, |reader| async move { Some((reader.next_event().await?, reader)) })
    }

    async fn next_event(&self) -> Option<Bytes> {
        let name = &self.stream.name;
        let next = self.stream.state.until(|state| match state.unread().cloned() {
            _ if state.reader != self.number => Some(None),
            Some(message) => {
                state.read += 1;
                state.trim(if name.is_some() { MAX_KEPT } else { 0 });
                Some(Some((state.read, message)))
            }
            None => state.has_ended.then_some(None),
        });
        let (place, message) = next.await?;
        let id = name.as_ref().map(|name| format!("{name}-{place}"));
        Some(response::event(id, message))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Where there is no coming back, hanging up is how a client cancels.
        let gone = if self.stream.name.is_some() { Presence::Away } else { Presence::Cancelled };
        let mut state = self.stream.state.lock();
        if state.reader == self.number {
            state.left = Some(Instant::now());
            state.set_presence(gone);
        }
    }
}

impl State {
    fn push(&mut self, message: Pieces) {
        self.bytes += message.remaining();
        self.charge.set_answer(self.bytes);
        self.messages.push_back(message);
    }

    fn unread(&self) -> Option<&Pieces> {
        self.messages.get(self.read - self.dropped)
    }

    fn as_batch(&self) -> Bytes {
        let mut batch = Vec::with_capacity(self.bytes + self.messages.len() + 1);
        for message in &self.messages {
            batch.push(if batch.is_empty() { b'[' } else { b',' });
            batch.put(message.clone());
        }
        batch.push(b']');
        batch.into()
    }

    /// Lets go of messages that were read until no more than `keep` bytes are left.
    fn trim(&mut self, keep: usize) {
        while self.bytes > keep && self.dropped < self.read {
            self.bytes -= self.messages.pop_front().map_or(0, |message| message.remaining());
            self.dropped += 1;
        }
        self.charge.set_answer(self.bytes);
    }

    fn set_presence(&self, presence: Presence) {
        for request in self.requests.iter().filter_map(Weak::upgrade) {
            request.send_if_modified(|now| {
                *now != Presence::Cancelled && std::mem::replace(now, presence) != presence
            });
        }
    }
}
