//! Opening a connection: TCP, a proxy if one applies, then TLS.

use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::Uri;
use http::uri::Scheme;
use hyper::rt::{Read, Write};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use tokio::io::{self, AsyncRead, AsyncWrite};
use tower_service::Service;

use crate::error::chain;
use crate::kept::Watched;
use crate::{BoxError, Proxies, Tls, public};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps a silent stream alive through NAT, and finds out when its other end is gone.
const KEEPALIVE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub(crate) struct Connector {
    tcp: HttpConnector,
    tls: Arc<Tls>,
    /// None on the way to a proxy itself.
    proxies: Option<Arc<Proxies>>,
    only_public: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct TlsFailure(pub(crate) io::Error);

pub(crate) type Socket = Box<dyn Io>;

pub(crate) trait Io: Read + Write + Send + Unpin {
    /// Whether requests on it go to a proxy that needs their whole URL.
    fn is_proxied(&self) -> bool {
        false
    }
}

/// A TCP or TLS stream.
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for TokioIo<T> {}

/// A socket to a proxy, which is itself used as the socket to a server.
impl Io for Socket {
    fn is_proxied(&self) -> bool {
        true
    }
}

impl Connector {
    pub(crate) fn new(tls: Tls, proxies: Proxies) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE));
        Self { tcp, tls: Arc::new(tls), proxies: Some(Arc::new(proxies)), only_public: false }
    }

    pub(crate) fn only_public(self) -> Self {
        Self { only_public: true, ..self }
    }

    pub(crate) fn proxy_for(&self, uri: &Uri) -> Option<Intercept> {
        let proxy = self.proxies.as_ref()?.intercept(uri)?;
        let host = bare_host(uri);
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback());
        (!is_loopback).then_some(proxy)
    }

    pub(crate) fn open(&self, uri: &Uri) -> BoxFuture<'static, Result<Socket, BoxError>> {
        self.clone().call(uri.clone())
    }

    async fn connect(mut self, uri: Uri) -> Result<Socket, BoxError> {
        let secure = match uri.scheme_str() {
            Some("https") => true,
            Some("http") if !self.only_public => false,
            other => return Err(format!("the scheme {other:?} is not http or https").into()),
        };
        // A proxy is given the address too, or its own look-up could lead elsewhere.
        let peer = match self.only_public {
            true => public::pinned(&uri, bare_host(&uri)).await?,
            false => uri.clone(),
        };
        let socket: Socket = match self.proxy_for(&uri) {
            None => {
                let stream = self.tcp.call(peer).await?.into_inner();
                Box::new(TokioIo::new(Watched::new(stream)))
            }
            Some(proxy) => self.through(&proxy, &peer).await.map_err(|cause| {
                format!("through the proxy {}: {}", bare_host(proxy.uri()), chain(&*cause))
            })?,
        };
        if !secure {
            return Ok(socket);
        }
        let name = bare_host(&uri).to_owned().try_into()?;
        let stream = self.tls.connector().await?.connect(name, TokioIo::new(socket)).await;
        Ok(Box::new(TokioIo::new(stream.map_err(TlsFailure)?)))
    }

    async fn through(&self, proxy: &Intercept, uri: &Uri) -> Result<Socket, BoxError> {
        let mut direct = Self { proxies: None, only_public: false, ..self.clone() };
        if uri.scheme() == Some(&Scheme::HTTP) {
            let to_proxy: Socket = direct.call(proxy.uri().clone()).await?;
            return Ok(Box::new(to_proxy));
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), direct);
        if let Some(credential) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credential.clone());
        }
        Ok(tunnel.call(uri.clone()).await?)
    }
}

impl Service<Uri> for Connector {
    type Response = Socket;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Socket, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connecting = self.clone().connect(uri);
        Box::pin(async { tokio::time::timeout(CONNECT_TIMEOUT, connecting).await? })
    }
}

fn bare_host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}
