//! The pooled client.

use std::error::Error as _;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use http::header::{PROXY_AUTHORIZATION, USER_AGENT};
use http::uri::Scheme;
use http::{HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::connector::{Connector, TlsFailure};
use crate::error::chain;
use crate::{Error, Proxies, Tls};

const PRODUCT: &str = concat!("lockgate/", env!("CARGO_PKG_VERSION"));
/// Node and uvicorn close an idle connection after five seconds. A request that crossed with that
/// close could be neither answered nor safely repeated, so we let go first.
const KEEP_IDLE: Duration = Duration::from_secs(4);

/// An HTTP/1.1 client that keeps its connections. It follows no redirect.
#[derive(Debug, Clone)]
pub struct HttpClient {
    client: Client<Connector, Full<Bytes>>,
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
        let connector = Connector::new(tls, proxies);
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(KEEP_IDLE)
            .build(connector.clone());
        Self { client, connector }
    }

    /// Sends `request`, whose URI is absolute. hyper moves it to another connection only if the
    /// kept one closed before it took the request, so no byte of it is ever written twice.
    pub async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Error> {
        let uri = request.uri().clone();
        request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static(PRODUCT));
        if uri.scheme() == Some(&Scheme::HTTP)
            && let Some(proxy) = self.connector.proxy_for(&uri)
            && let Some(credential) = proxy.basic_auth()
        {
            request.headers_mut().insert(PROXY_AUTHORIZATION, credential.clone());
        }
        self.client.request(request).await.map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            if !error.is_connect() {
                return Error::broken(cause);
            }
            let host = uri.host().unwrap_or_default();
            let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
            let peer = format!("{host}{port}");
            match cause.downcast_ref() {
                Some(TlsFailure(cause)) => Error::Tls { peer, cause: chain(cause) },
                None => Error::Unreachable(format!("{peer}: {}", chain(cause))),
            }
        })
    }

    /// Sends `request`, and reads a body of at most `limit` bytes. The caller sets the time limit.
    pub async fn fetch(
        &self,
        request: Request<Full<Bytes>>,
        limit: usize,
    ) -> Result<Response<Bytes>, Error> {
        let (head, body) = self.send(request).await?.into_parts();
        let body = Limited::new(body, limit).collect().await;
        let body = body.map_err(|cause| Error::broken(&*cause))?;
        Ok(Response::from_parts(head, body.to_bytes()))
    }
}
