//! The pooled client.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, USER_AGENT};
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;

use crate::connector::{Connector, TlsFailure};
use crate::error::chain;
use crate::pool::{Connection, Pool};
use crate::{Body, CODINGS, Error, Proxies, Tls};

const PRODUCT: HeaderValue =
    HeaderValue::from_static(concat!("lockgate/", env!("CARGO_PKG_VERSION")));
const UNPACKED: HeaderValue = HeaderValue::from_static("identity");

/// An HTTP/1.1 client that keeps its connections. It follows no redirect.
#[derive(Debug, Clone)]
pub struct HttpClient {
    pool: Arc<Pool>,
    connector: Connector,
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
        Self { pool: Arc::default(), connector }
    }

    /// Sends `request`, whose URI is absolute. It moves to another connection only if the kept one
    /// closed before it took the request, so no byte of it is ever written twice.
    pub async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Error> {
        let uri = std::mem::take(request.uri_mut());
        request.headers_mut().entry(USER_AGENT).or_insert(PRODUCT);
        // To say nothing would permit any coding.
        request.headers_mut().entry(ACCEPT_ENCODING).or_insert(UNPACKED);
        loop {
            let (mut connection, was_kept) = match self.pool.take(&uri) {
                Some(connection) => (connection, true),
                None => {
                    let opened = Box::pin(Connection::open(&self.connector, &uri)).await;
                    (opened.map_err(|cause| unreachable(&uri, &*cause))?, false)
                }
            };
            connection.address(&mut request, &uri);
            match connection.sender.try_send_request(request).await {
                Ok(response) => {
                    self.pool.keep(connection, response.headers());
                    return Ok(response);
                }
                Err(mut failure) => match failure.take_message().filter(|_| was_kept) {
                    Some(untouched) => request = untouched,
                    None => return Err(Error::broken(failure.error())),
                },
            }
        }
    }

    /// Connects as a request for `uri` would, and hangs up.
    pub async fn reach(&self, uri: &Uri) -> Result<(), Error> {
        self.connector.open(uri).await.map(drop).map_err(|cause| unreachable(uri, &*cause))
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
