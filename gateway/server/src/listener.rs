//! Accepting connections.

mod body;
mod connection;
mod headers;
mod slots;
mod socket;
mod tls;

use std::io;
use std::io::ErrorKind::{ConnectionAborted, ConnectionReset};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use body::{Request, RequestBody};
use futures_util::future::BoxFuture;
use lockgate_config::Limits;
pub use tls::check_tls;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::headers::HeaderCheck;
use self::slots::Slots;
use crate::quota::Quotas;
use crate::response::Response;

const BACKLOG: u32 = 4096;
/// The pause after a failure to accept, such as for want of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// A trouble that lasts is logged this often.
const WARN_EVERY: Duration = Duration::from_mins(1);

/// Answers a request that has passed the listener's checks. Its future is boxed, since a connection
/// would keep room for it for as long as it is open.
type Handler = Arc<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>;

/// A bound socket, with the checks that every request to it must pass.
#[expect(missing_debug_implementations, reason = "it holds a private key")]
pub struct Listener {
    socket: TcpListener,
    /// The URL by which this machine reaches the listener.
    pub url: String,
    pub(crate) quotas: Arc<Quotas>,
    shared: Arc<Shared>,
}

/// What the connections of one listener have in common.
struct Shared {
    tls: Option<tls::Tls>,
    headers: HeaderCheck,
    slots: Slots,
    client_timeout: Duration,
}

impl Listener {
    /// Binds the configured address. Its connections will take no more than `descriptors`.
    pub fn bind(
        config: &lockgate_config::Listener,
        limits: &Limits,
        descriptors: usize,
    ) -> io::Result<Self> {
        Self::bind_with(HeaderCheck::new(config), config, limits, descriptors)
    }

    /// Binds `address` for plain HTTP, where no caller gains by being near or by having a cookie.
    pub fn bind_for_any_host(address: SocketAddr, limits: &Limits) -> io::Result<Self> {
        let config = lockgate_config::Listener {
            address,
            public_url: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            tls: None,
        };
        Self::bind_with(HeaderCheck::ANY_HOST, &config, limits, 2 * limits.connections)
    }

    fn bind_with(
        headers: HeaderCheck,
        config: &lockgate_config::Listener,
        limits: &Limits,
        descriptors: usize,
    ) -> io::Result<Self> {
        let quotas = Arc::new(Quotas::new(limits.bytes_in_flight));
        let shared = Arc::new(Shared {
            tls: config.tls.clone().map(tls::follow).transpose()?,
            headers,
            slots: Slots::new(limits.connections, descriptors, quotas.clone()),
            client_timeout: limits.client_timeout,
        });
        let address = config.address;
        let bind = || -> io::Result<Self> {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            let socket = socket.listen(BACKLOG)?;
            Ok(Self { url: config.local_url(socket.local_addr()?), socket, quotas, shared })
        };
        bind().map_err(|cause| io::Error::other(format!("cannot listen on {address}: {cause}")))
    }

    /// Serves requests until `stop`, and then lets the open ones end.
    pub(crate) async fn serve(self, handler: Handler, stop: &CancellationToken) {
        let Self { socket, shared, url, .. } = self;
        let mut warned = None::<Instant>;
        let mut warn = |trouble: &str| {
            if lockgate_net::is_due(&mut warned, WARN_EVERY) {
                tracing::warn!(listener = url, "{trouble}");
            }
        };
        let connections = TaskTracker::new();
        let descriptors = &shared.slots.descriptors;
        let next = || async { (descriptors.clone().acquire_owned().await, socket.accept().await) };
        while let Some((Ok(descriptor), accepted)) = stop.run_until_cancelled(next()).await {
            let (stream, address) = match accepted {
                Ok((stream, peer)) => (stream, peer.ip()),
                // The next connection would not meet these.
                Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset) => {
                    continue;
                }
                Err(error) => {
                    warn(&format!("cannot accept a connection: {error}"));
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            // The handshake is part of the connection's own task, so a slow one holds up nobody.
            if let Some(lease) = shared.slots.take(stop) {
                connections.spawn(shared.clone().serve(
                    (stream, address),
                    descriptor,
                    lease,
                    handler.clone(),
                ));
            } else {
                warn(&shared.slots.why_full);
                shared.clone().turn_away(stream, descriptor);
            }
        }
        drop(socket);
        connections.close();
        connections.wait().await;
    }
}
