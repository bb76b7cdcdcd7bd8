//! The GET stream of a legacy session.

use std::sync::Arc;

use http::HeaderMap;
use lockgate_net::Backoff;
use lockgate_wire::framing::Frame;

use super::endpoint::denies_stream;
use super::{Endpoint, EventStream, Resumption};
use crate::Result;

/// A GET stream that is opened again whenever it breaks.
#[derive(Debug)]
pub struct StandingStream {
    endpoint: Arc<Endpoint>,
    headers: HeaderMap,
    current: Result<EventStream>,
    from: Resumption,
    backoff: Backoff,
    /// If so, a refusal means that the session is gone, and not that the server has no such stream.
    pub(crate) was_open: bool,
}

impl StandingStream {
    /// Returns when the first attempt has been answered, however.
    pub async fn open(endpoint: Arc<Endpoint>, headers: HeaderMap) -> Self {
        let from = Resumption::default();
        let current = endpoint.listen(headers.clone(), from.clone()).await;
        Self { was_open: false, endpoint, headers, current, from, backoff: crate::backoff() }
    }

    /// The next message, or none once the server has refused the stream for good.
    pub async fn message(&mut self) -> Option<Frame> {
        loop {
            match &mut self.current {
                Ok(stream) => {
                    self.was_open = true;
                    if let Ok(frame) = stream.message().await {
                        return Some(frame);
                    }
                    self.from = stream.resumption();
                    match self.from.retry {
                        Some(_) => self.from.pause().await,
                        None => self.backoff.wait().await,
                    }
                }
                // The server may have forgotten only the last event: try once more without it.
                Err(error) if denies_stream(error) => drop(self.from.last_id.take()?),
                Err(_) => self.backoff.wait().await,
            }
            self.current = self.endpoint.listen(self.headers.clone(), self.from.clone()).await;
            if self.current.is_ok() {
                self.backoff.connected();
            }
        }
    }
}
