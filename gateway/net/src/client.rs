//! The pooled client.

use std::error::Error as _;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, PROXY_AUTHORIZATION, USER_AGENT};
use http::uri::Scheme;
use http::{HeaderMap, HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tower_service::Service;

use crate::connector::{Connector, TlsFailure};
use crate::error::chain;
use crate::kept::{KEEP_IDLE, idle_limit};
use crate::{Body, CODINGS, Error, Proxies, Tls};

const PRODUCT: &str = concat!("lockgate/", env!("CARGO_PKG_VERSION"));

/// An HTTP/1.1 client that keeps its connections. It follows no redirect.
#[derive(Debug, Clone)]
pub struct HttpClient {
    pool: Arc<ArcSwap<Pool>>,
    connector: Connector,
}

#[derive(Debug)]
struct Pool {
    client: Client<Connector, Full<Bytes>>,
    keep_idle: Duration,
}

impl HttpClient {
    /// Trusts the system's roots (or `SSL_CERT_FILE`) and those in the PEM file `ca_file`, and
    /// honours the proxies of the environment.
    pub fn new(ca_file: Option<&Path>) -> Result<Self, Error> {
        Ok(Self::with(Tls::new(ca_file)?, Proxies::from_env()))
    }

    /// A client with just these certificates and proxies.
    pub fn with(tls: Tls, proxies: Proxies) -> Self {
        Self::of(Connector::new(tls, proxies))
    }

    /// Like [`Self::new`], for URLs that strangers choose: it connects to public addresses alone.
    pub fn for_public_hosts() -> Result<Self, Error> {
        Ok(Self::of(Connector::new(Tls::new(None)?, Proxies::from_env()).only_public()))
    }

    fn of(connector: Connector) -> Self {
        let pool = ArcSwap::from_pointee(Pool::new(&connector, KEEP_IDLE));
        Self { pool: pool.into(), connector }
    }

    /// Sends `request`, whose URI is absolute. hyper moves it to another connection only if the
    /// kept one closed before it took the request, so no byte of it is ever written twice.
    pub async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Error> {
        let uri = request.uri().clone();
        request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static(PRODUCT));
        // To say nothing would permit any coding.
        request
            .headers_mut()
            .entry(ACCEPT_ENCODING)
            .or_insert(HeaderValue::from_static("identity"));
        if uri.scheme() == Some(&Scheme::HTTP)
            && let Some(proxy) = self.connector.proxy_for(&uri)
            && let Some(credential) = proxy.basic_auth()
        {
            request.headers_mut().insert(PROXY_AUTHORIZATION, credential.clone());
        }
        let sending = self.pool.load().client.request(request);
        let response = sending.await.map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            if !error.is_connect() {
                return Error::broken(cause);
            }
            unreachable(&uri, cause)
        })?;
        self.heed_keep_alive(response.headers());
        Ok(response)
    }

    /// Connects as a request for `uri` would, and hangs up.
    pub async fn reach(&self, uri: &Uri) -> Result<(), Error> {
        let socket = self.connector.clone().call(uri.clone()).await;
        socket.map(drop).map_err(|cause| unreachable(uri, &*cause))
    }

    /// Sends `request`, and reads a body of at most `limit` bytes. The caller sets the time limit.
    pub async fn fetch(
        &self,
        mut request: Request<Full<Bytes>>,
        limit: usize,
    ) -> Result<Response<Bytes>, Error> {
        request.headers_mut().entry(ACCEPT_ENCODING).or_insert(CODINGS);
        let (head, body) = self.send(request).await?.into_parts();
        let body = Body::of(Response::from_parts(head.clone(), body)).whole(limit).await?;
        Ok(Response::from_parts(head, body))
    }

    /// Keeps no connection for longer than a server says that it does. Those of the old pool close
    /// once they are idle.
    fn heed_keep_alive(&self, headers: &HeaderMap) {
        if let Some(limit) = idle_limit(headers).filter(|it| *it < self.pool.load().keep_idle) {
            self.pool.store(Pool::new(&self.connector, limit).into());
        }
    }
}

impl Pool {
    fn new(connector: &Connector, keep_idle: Duration) -> Self {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(keep_idle)
            .pool_max_idle_per_host(if keep_idle.is_zero() { 0 } else { usize::MAX })
            .build(connector.clone());
        Self { client, keep_idle }
    }
}

fn unreachable(uri: &Uri, cause: &(dyn std::error::Error + 'static)) -> Error {
    let host = uri.host().unwrap_or_default();
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    let peer = format!("{host}{port}");
    match cause.downcast_ref() {
        Some(TlsFailure(cause)) => Error::Tls { peer, cause: chain(cause) },
        None => Error::Unreachable(format!("{peer}: {}", chain(cause))),
    }
}
