//! The GET stream of a legacy session, opened again whenever it breaks.

use std::sync::Arc;

use http::HeaderMap;
use lockgate_net::Backoff;
use lockgate_wire::framing::Frame;

use super::{Endpoint, EventStream, Resumption};
use crate::Error;

#[derive(Debug)]
pub(crate) struct StandingStream {
    endpoint: Arc<Endpoint>,
    headers: HeaderMap,
    current: Result<EventStream, Error>,
    from: Resumption,
    backoff: Backoff,
    was_open: bool,
}

impl StandingStream {
    /// Returns when the first attempt has been answered, however.
    pub(crate) async fn open(endpoint: Arc<Endpoint>, headers: HeaderMap) -> Self {
        let current = endpoint.listen(headers.clone(), Resumption::default()).await;
        let was_open = current.is_ok();
        Self {
            endpoint,
            headers,
            current,
            from: Resumption::default(),
            backoff: crate::backoff(),
            was_open,
        }
    }

    /// The next message, or none once the server has refused the stream for good.
    pub(crate) async fn message(&mut self) -> Option<Frame> {
        loop {
            match &mut self.current {
                Ok(stream) => {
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
                Err(error) if error.denies_stream() => drop(self.from.last_id.take()?),
                Err(_) => self.backoff.wait().await,
            }
            self.current = self.endpoint.listen(self.headers.clone(), self.from.clone()).await;
            if self.current.is_ok() {
                self.was_open = true;
                self.backoff.connected();
            }
        }
    }

    /// If so, a refusal means that the session is gone, and not that the server has no such stream.
    pub(crate) fn was_open(&self) -> bool {
        self.was_open
    }
}
