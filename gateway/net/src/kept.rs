//! Keeping a request off a connection that its server has closed, or is about to. One that crosses
//! with the close can be neither answered nor safely repeated.

use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::io::{self, IoSlice, Read};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use http::HeaderMap;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// How long an idle connection is kept. Node and uvicorn close theirs after five seconds.
pub(crate) const KEEP_IDLE: Duration = Duration::from_secs(4);
/// Time for an answer's way here and a request's way there.
const MARGIN: Duration = Duration::from_secs(1);
/// After this long without traffic, a socket is worth one more system call.
const QUIET: Duration = Duration::from_millis(1);
/// Enough for TLS's goodbye.
const GLANCE: usize = 256;

/// How long a connection may be idle, if a response has `Keep-Alive: timeout=SECONDS`.
pub(crate) fn idle_limit(headers: &HeaderMap) -> Option<Duration> {
    let parameters = headers.get("keep-alive")?.to_str().ok()?.split([',', ';']);
    let mut pairs = parameters.filter_map(|parameter| parameter.split_once('='));
    let (_, seconds) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("timeout"))?;
    let timeout = Duration::from_secs(seconds.trim_matches([' ', '"']).parse().ok()?);
    Some(timeout - MARGIN.min(timeout / 2))
}

/// A socket that asks the kernel itself whether anything has come. hyper reads before it writes a
/// request, and takes another connection if this one has ended. But the runtime answers that read
/// from its last poll, which on a busy gateway is old.
pub(crate) struct Watched {
    stream: TcpStream,
    last_used: Instant,
}

impl Watched {
    pub(crate) fn new(stream: TcpStream) -> Self {
        Self { stream, last_used: Instant::now() }
    }

    fn used(self: Pin<&mut Self>) -> Pin<&mut TcpStream> {
        let this = self.get_mut();
        this.last_used = Instant::now();
        Pin::new(&mut this.stream)
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let was_quiet = self.last_used.elapsed() >= QUIET;
        let polled = self.as_mut().used().poll_read(cx, buffer);
        if polled.is_ready() || !was_quiet {
            return polled;
        }
        let room = buffer.initialize_unfilled_to(buffer.remaining().min(GLANCE));
        match (&*SockRef::from(&self.stream)).read(room) {
            Ok(length) => {
                buffer.advance(length);
                Poll::Ready(Ok(()))
            }
            Err(cause) if matches!(cause.kind(), WouldBlock | Interrupted) => Poll::Pending,
            Err(cause) => Poll::Ready(Err(cause)),
        }
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.used().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.used().poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
