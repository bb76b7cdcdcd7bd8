//! A connection's bytes, watched for a client that has stopped reading them.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

use super::slots::{Phase, Slot};
use crate::quota::NOT_READING;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Socket {
    pub(super) stream: Box<dyn Stream>,
    /// Whether some of a request has come since the last answer.
    pub(super) is_unanswered: bool,
    slot: Arc<Slot>,
    timeout: Duration,
    /// Since when a write has waited for the client, and the next look at it.
    stall: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl Socket {
    pub(super) fn new(stream: Box<dyn Stream>, slot: Arc<Slot>, timeout: Duration) -> Self {
        Self { stream, is_unanswered: false, slot, timeout, stall: None }
    }

    /// Fails a write that has made no progress for too long.
    fn in_time<T>(&mut self, cx: &mut Context, write: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if write.is_ready() {
            self.stall = None;
            return write;
        }
        let pause = NOT_READING.min(self.timeout);
        let (since, look) =
            self.stall.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(pause))));
        loop {
            ready!(look.as_mut().poll(cx));
            if since.elapsed() >= self.timeout || self.slot.is_short() {
                return Poll::Ready(Err(ErrorKind::TimedOut.into()));
            }
            look.as_mut().reset(Instant::now() + pause / 4);
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        self.is_unanswered |= read.is_ready();
        read
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        // Only the answer to a request goes out. hyper would refuse a bad head without saying why;
        // it also returns the error, from which the connection words its own refusal.
        if self.slot.is(Phase::Idle) {
            self.is_unanswered = true;
            return Poll::Ready(Ok(parts.iter().map(|part| part.len()).sum()));
        }
        let write = Pin::new(&mut self.stream).poll_write_vectored(cx, parts);
        self.in_time(cx, write)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    /// hyper flushes only once it has written all that it has.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let flush = Pin::new(&mut self.stream).poll_flush(cx);
        ready!(self.in_time(cx, flush))?;
        if self.slot.is(Phase::Flushing) {
            self.slot.enter(Phase::Idle);
            self.is_unanswered = false;
        }
        Poll::Ready(Ok(()))
    }

    /// The connection closes the stream itself, after any refusal.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
