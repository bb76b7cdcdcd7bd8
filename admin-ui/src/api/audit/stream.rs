//! A response that the store's thread writes as the client reads it.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

const PIECE: usize = 256 << 10;
const PIECES_IN_FLIGHT: usize = 8;
/// Few exports run at once, so a stalled client must not keep its turn for ever.
const PATIENCE: Duration = Duration::from_secs(60);

/// The sending end of a response.
#[derive(Clone)]
pub(super) struct Stream(mpsc::Sender<io::Result<Bytes>>);

/// Sends each piece that is written, as `frame` wraps it. It blocks, so it is not for a task.
pub(super) struct Pieces {
    stream: Stream,
    runtime: Handle,
    frame: Box<Frame>,
}

type Frame = dyn Fn(&[u8]) -> Vec<u8> + Send;

impl Stream {
    pub(super) fn open(media_type: &'static str) -> (Self, Response) {
        let (sender, mut pieces) = mpsc::channel(PIECES_IN_FLIGHT);
        let body = futures_util::stream::poll_fn(move |context| pieces.poll_recv(context));
        (Self(sender), ([(CONTENT_TYPE, media_type)], Body::from_stream(body)).into_response())
    }

    pub(super) fn writer(
        &self,
        frame: impl Fn(&[u8]) -> Vec<u8> + Send + 'static,
    ) -> BufWriter<Pieces> {
        let (stream, frame) = (self.clone(), Box::new(frame));
        BufWriter::with_capacity(PIECE, Pieces { stream, runtime: Handle::current(), frame })
    }

    /// Sends something that may as well be lost if the client is behind.
    pub(super) fn offer(&self, bytes: Vec<u8>) {
        self.0.try_send(Ok(bytes.into())).ok();
    }

    /// Sends the last piece. An error breaks the response off, so that it cannot pass for whole.
    pub(super) async fn finish(self, last: io::Result<Vec<u8>>) {
        self.0.send(last.map(Bytes::from)).await.ok();
    }
}

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.stream.0.send_timeout(Ok((self.frame)(bytes).into()), PATIENCE);
        let sent = self.runtime.block_on(sent);
        sent.map(|()| bytes.len()).map_err(|_| io::Error::other("the client stopped reading"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
