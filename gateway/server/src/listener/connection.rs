//! One connection, from its handshake to its close.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use lockgate_wire::Pieces;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tracing::debug;

use super::body::{RequestBody, ResponseMeter};
use super::slots::{Lease, Phase};
use super::socket::{Socket, Stream};
use super::tls::{self, Opened};
use super::{Handler, Shared};
use crate::response::Rejection;

/// The bytes of a request's line and headers.
const MAX_HEAD: usize = 32 << 10;
const MAX_BUFFER: usize = 64 << 10;
/// Left to itself the kernel takes in megabytes, and hides for seconds that a client is reading.
#[cfg(target_os = "linux")]
const MAX_UNSENT: u32 = 128 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a client has to take the last answer, and hang up.
const LINGER: Duration = Duration::from_secs(2);

impl Shared {
    /// Answers the requests of one connection.
    pub(super) async fn serve(
        self: Arc<Self>,
        (stream, address): (TcpStream, IpAddr),
        _descriptor: OwnedSemaphorePermit,
        lease: Lease,
        handler: Handler,
    ) {
        let slot = &lease.slot;
        let opened = slot.closing.run_until_cancelled(self.open(stream)).await;
        let Some((stream, certificate)) = opened.flatten() else { return };
        let service = service_fn(|mut request| {
            let path = request.uri().path();
            debug!(connection = slot.number, method = %request.method(), path, "a request arrives");
            slot.enter(Phase::Checking);
            request.extensions_mut().insert(address);
            if let Some(certificate) = &certificate {
                request.extensions_mut().insert(certificate.clone());
            }
            let request = request.map(|body| RequestBody { body, slot: slot.clone() });
            let response = self.headers.check(request, &handler);
            let slot = slot.clone();
            async move {
                let response = response.await;
                debug!(connection = slot.number, status = %response.status(), "a request is answered");
                slot.enter(Phase::Serving);
                let meter = ResponseMeter(slot);
                let count = move |data: Pieces| data.map(|piece| meter.count(piece));
                Ok::<_, Infallible>(
                    response.map(|body| body.map_frame(move |frame| frame.map_data(&count))),
                )
            }
        });
        let socket = Socket::new(stream, slot.clone(), self.client_timeout);
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.client_timeout)
            .max_buf_size(MAX_BUFFER)
            .max_header_size(MAX_HEAD)
            .serve_connection(TokioIo::new(socket), service);

        let mut outcome = slot.closing.run_until_cancelled(&mut connection).await;
        // A stop lets a request finish arriving; want of room does not.
        let may_be_cut = slot.is(Phase::Idle) || (slot.awaits_client() && lease.is_evicted());
        if outcome.is_none() && !may_be_cut {
            Pin::new(&mut connection).graceful_shutdown();
            outcome = Some((&mut connection).await);
        }
        let Socket { stream, is_unanswered, .. } = connection.into_parts().io.into_inner();
        let refusal = match outcome {
            Some(Ok(())) => None,
            Some(Err(error)) if is_unanswered && slot.is(Phase::Idle) => self.refusal(&error),
            None if lease.is_evicted() => {
                let Ok(_permit) = self.slots.overflow.try_acquire() else { return };
                return close(stream, self.full()).await;
            }
            _ => return,
        };
        // The close goes first, so that a stop cuts short only the wait that follows it.
        tokio::select! {
            biased;
            () = close(stream, refusal) => {}
            () = slot.closing.cancelled() => {}
        }
    }

    /// Tells a connection that there is no slot for it. In a throng it is only closed.
    pub(super) fn turn_away(self: Arc<Self>, stream: TcpStream, descriptor: OwnedSemaphorePermit) {
        let Ok(permit) = self.slots.overflow.clone().try_acquire_owned() else { return };
        tokio::spawn(async move {
            if let Ok(Some((stream, _))) = timeout(LINGER, self.open(stream)).await {
                close(stream, self.full()).await;
            }
            drop((permit, descriptor));
        });
    }

    async fn open(&self, stream: TcpStream) -> Option<Opened> {
        stream.set_nodelay(true).ok()?;
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&stream).set_tcp_notsent_lowat(MAX_UNSENT).ok();
        let Some(tls) = &self.tls else { return Some((Box::new(stream), None)) };
        // Boxed, so that a plain connection's task is not as large as a handshake.
        let handshake = Box::pin(tls::accept(tls, stream));
        timeout(HANDSHAKE_TIMEOUT.min(self.client_timeout), handshake).await.ok()?
    }

    fn full(&self) -> Option<Rejection> {
        Some(Rejection::new(StatusCode::SERVICE_UNAVAILABLE, &self.slots.why_full))
    }

    /// The answer to a head that hyper has given up on.
    fn refusal(&self, error: &hyper::Error) -> Option<Rejection> {
        if error.is_timeout() {
            Some(Rejection::late("headers", self.client_timeout))
        } else if error.is_parse_too_large() {
            // The number is hyper's own, which costs an allocation for each request if it is set.
            let why = format!("a request has at most 100 headers, and {MAX_HEAD} bytes of them");
            Some(Rejection::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, why))
        } else {
            error.is_parse().then(|| Rejection::invalid(error))
        }
    }
}

/// Closing on unread bytes resets a connection, and a client that is still sending would lose the
/// answer that tells it to stop. So what it sends is read and dropped for a moment.
async fn close(mut stream: Box<dyn Stream>, refusal: Option<Rejection>) {
    let closing = async {
        if let Some(refusal) = refusal {
            stream.write_all(refusal.to_raw_problem().as_bytes()).await?;
        }
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    // Boxed, so that an open connection's task keeps no room for it.
    Box::pin(timeout(LINGER, closing)).await.ok();
}
