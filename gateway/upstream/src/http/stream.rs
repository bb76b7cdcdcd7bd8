//! Reading a response as it comes: its chunks, and the events in them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::HeaderValue;
use http_body_util::BodyExt;
use lockgate_net::Body;
use lockgate_wire::framing::{Event, Events, Frame};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use super::Response;
use crate::room::{LARGE, Share};
use crate::{Error, Result};

const DEFAULT_RETRY: Duration = Duration::from_millis(250);
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_millis(500);

/// A body, which shares the permits for large messages with the others of its server. A message
/// that waits for one stays in the socket, so a server that finishes none holds up only itself.
#[derive(Debug)]
pub(super) struct BodyReader {
    body: Body,
    large_reads: Arc<Semaphore>,
    permit: Option<OwnedSemaphorePermit>,
    /// That of the caller whom it answers, if the response carries one.
    share: Option<Share>,
}

/// A response that is a stream of events.
#[derive(Debug)]
pub struct EventStream {
    reader: BodyReader,
    unread: Bytes,
    framer: Events,
    opened_from: Resumption,
    limit: usize,
    /// The bytes that have been unpacked since the last event.
    unpacked: usize,
}

/// Where and when a stream is taken up again.
#[derive(Debug, Clone, Default)]
pub struct Resumption {
    /// Without it, the stream of a request cannot be.
    pub last_id: Option<HeaderValue>,
    pub(super) retry: Option<Duration>,
}

impl BodyReader {
    pub(super) fn new(mut response: Response, large_reads: &Arc<Semaphore>) -> Self {
        let share = response.extensions_mut().remove();
        Self { body: Body::of(response), large_reads: large_reads.clone(), permit: None, share }
    }

    pub(super) fn announced(&self) -> usize {
        self.body.announced()
    }

    /// More of a message of which `kept` bytes are in memory. Cancel-safe.
    pub(super) async fn chunk(&mut self, kept: usize) -> Result<Option<Bytes>> {
        if kept < LARGE {
            self.permit = None;
        } else if self.permit.is_none() {
            self.permit = Box::pin(self.large_read()).await;
        }
        Ok(self.body.chunk().await?)
    }

    /// A permit, once the caller has room. None is held meanwhile, so that others get by.
    async fn large_read(&mut self) -> Option<OwnedSemaphorePermit> {
        loop {
            let permit = self.large_reads.clone().acquire_owned().await.ok();
            let Some(share) = self.share.as_ref().filter(|it| it.is_short()) else { return permit };
            drop(permit);
            share.has_room().await;
        }
    }
}

impl EventStream {
    pub(super) fn new(reader: BodyReader, limit: usize, opened_from: Resumption) -> Self {
        let framer = Events::new(limit);
        Self { reader, unread: Bytes::new(), framer, opened_from, limit, unpacked: 0 }
    }

    /// The next event. The end of the stream is an error.
    pub(crate) async fn event(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.advance().await? {
                return Ok(event);
            }
        }
    }

    /// The data of the next event that carries a message.
    pub(crate) async fn message(&mut self) -> Result<Frame> {
        loop {
            let Event { name, data } = self.event().await?;
            if name == "message" {
                return Ok(data);
            }
        }
    }

    /// The next message on the stream of one request. The end of an oversize one is not waited for.
    pub async fn own_message(&mut self) -> Result<Frame> {
        while self.framer.kept().is_some() && !self.is_bomb() {
            if let Some(event) = self.advance().await?.filter(|event| event.name == "message") {
                return Ok(event.data);
            }
        }
        Ok(Frame::Oversize { answers: None })
    }

    /// Where to go on, if it breaks now.
    pub fn resumption(&self) -> Resumption {
        let last_id = self.framer.last_id().and_then(|id| HeaderValue::from_str(id).ok());
        Resumption {
            last_id: last_id.or_else(|| self.opened_from.last_id.clone()),
            retry: self.framer.retry().or(self.opened_from.retry),
        }
    }

    /// Gives a stream that has served its purpose a moment to end, so that its connection is kept.
    pub fn release(self) {
        let mut body = self.reader.body.into_rest();
        if !matches!(body.frame().now_or_never(), Some(None)) {
            let draining = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(timeout(LINGER, draining));
        }
    }

    /// Gets through one chunk, or as far as the end of an event.
    async fn advance(&mut self) -> Result<Option<Event>> {
        // One chunk can hold thousands of events, and other tasks must run between them.
        tokio::task::consume_budget().await;
        if self.is_bomb() {
            return Err(Error::oversize(self.limit));
        }
        if self.unread.is_empty() {
            let chunk = self.reader.chunk(self.framer.kept().unwrap_or_default()).await?;
            self.unread = chunk.ok_or_else(|| Error::broken("it closed its stream"))?;
            if self.reader.body.is_packed() {
                self.unpacked += self.unread.len();
            }
        }
        let event = self.framer.next(&mut self.unread);
        if event.is_some() {
            self.unpacked = 0;
        }
        Ok(event)
    }

    /// Comments and the rest of an oversize message take no memory, but cost their sender next to
    /// nothing if they are packed.
    fn is_bomb(&self) -> bool {
        self.unpacked > self.limit.saturating_mul(2)
    }
}

impl Resumption {
    /// Waits as long as the server asked for, within reason.
    pub(super) async fn pause(&self) {
        sleep(self.retry.unwrap_or(DEFAULT_RETRY).clamp(SHORTEST_RETRY, LONGEST_RETRY)).await;
    }
}
