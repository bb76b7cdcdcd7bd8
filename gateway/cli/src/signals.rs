//! Being asked to stop.

use std::io;

use futures_util::stream::{self, BoxStream, StreamExt};

/// From its making on, SIGINT and SIGTERM no longer end the process, but wait to be received.
pub(crate) struct Signals(BoxStream<'static, ()>);

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        let (mut interrupt, mut terminate) = lockgate_system::catch_stops()?;
        let interrupts = stream::poll_fn(move |cx| interrupt.poll_recv(cx));
        let terminations = stream::poll_fn(move |cx| terminate.poll_recv(cx));
        Ok(Self(stream::select(interrupts, terminations).boxed()))
    }

    pub(crate) async fn received(&mut self) {
        self.0.next().await;
    }

    /// Does `work`, unless a signal comes first.
    pub(crate) async fn unless_received<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            () = self.received() => None,
            outcome = work => Some(outcome),
        }
    }
}
