//! The connections that are kept between requests.

use std::mem;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::uri::{PathAndQuery, Scheme};
use http::{HeaderMap, HeaderValue, Request, Uri};
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use parking_lot::Mutex;

use crate::BoxError;
use crate::connector::Connector;
use crate::kept::{KEEP_IDLE, idle_limit};

/// One connection to one origin. Dropping it lets a response that has begun come to its end.
#[derive(Debug)]
pub(crate) struct Connection {
    pub(crate) sender: SendRequest<Full<Bytes>>,
    origin: Uri,
    host: HeaderValue,
    /// Whether its requests go to a proxy that needs their whole URL, and that one's credential.
    is_proxied: bool,
    proxy_credential: Option<HeaderValue>,
    keep_idle: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Pool(Mutex<Kept>);

#[derive(Debug, Default)]
struct Kept {
    /// Each with the time when its last response began, the latest last. That may still be arriving.
    connections: Vec<(Instant, Connection)>,
    is_swept: bool,
}

impl Connection {
    pub(crate) async fn open(connector: &Connector, uri: &Uri) -> Result<Self, BoxError> {
        let socket = connector.open(uri).await?;
        let is_proxied = socket.as_ref().is_proxied();
        let proxy = connector.proxy_for(uri).filter(|_| is_proxied);
        let (sender, connection) = http1::handshake(socket).await?;
        tokio::spawn(connection);

        let usual_port = if uri.scheme() == Some(&Scheme::HTTPS) { 443 } else { 80 };
        let port = uri.port_u16().filter(|port| *port != usual_port);
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        Ok(Self {
            sender,
            origin: uri.clone(),
            host: format!("{}{port}", uri.host().unwrap_or_default()).try_into()?,
            is_proxied,
            proxy_credential: proxy.and_then(|proxy| proxy.basic_auth().cloned()),
            keep_idle: KEEP_IDLE,
        })
    }

    /// Names `uri` in a request as its peer needs that.
    pub(crate) fn address(&self, request: &mut Request<Full<Bytes>>, uri: &Uri) {
        let headers = request.headers_mut();
        headers.entry(HOST).or_insert_with(|| self.host.clone());
        if let Some(credential) = &self.proxy_credential {
            headers.insert(PROXY_AUTHORIZATION, credential.clone());
        }
        let path = || uri.path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
        *request.uri_mut() = if self.is_proxied { uri.clone() } else { path().into() };
    }

    fn leads_to(&self, uri: &Uri) -> bool {
        self.origin.scheme() == uri.scheme() && self.origin.authority() == uri.authority()
    }
}

impl Pool {
    /// The idle connection to the origin of `uri` that was used last.
    pub(crate) fn take(&self, uri: &Uri) -> Option<Connection> {
        let now = Instant::now();
        let mut kept = self.0.lock();
        let found = kept.connections.iter().rposition(|(used, connection)| {
            connection.sender.is_ready()
                && now < *used + connection.keep_idle
                && connection.leads_to(uri)
        });
        if found.is_none() {
            kept.drop_spent();
        }
        Some(kept.connections.remove(found?).1)
    }

    /// Keeps a connection whose response has these headers, for no longer than its server does.
    pub(crate) fn keep(self: &Arc<Self>, mut connection: Connection, headers: &HeaderMap) {
        if let Some(limit) = idle_limit(headers) {
            connection.keep_idle = connection.keep_idle.min(limit);
        }
        let mut kept = self.0.lock();
        kept.connections.push((Instant::now(), connection));
        if !mem::replace(&mut kept.is_swept, true) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
    }
}

impl Kept {
    fn drop_spent(&mut self) {
        let now = Instant::now();
        self.connections.retain(|(used, it)| !it.sender.is_closed() && now < *used + it.keep_idle);
    }
}

/// Closes the connections that have been idle for too long, until none is left.
async fn sweep(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(KEEP_IDLE / 4).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut kept = pool.0.lock();
        kept.drop_spent();
        kept.is_swept = !kept.connections.is_empty();
        if !kept.is_swept {
            return;
        }
    }
}
