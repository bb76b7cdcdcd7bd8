//! Opening a connection: TCP, a proxy if one applies, then TLS.

use std::io::{self, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::Uri;
use http::uri::Scheme;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tower_service::Service;

use crate::error::chain;
use crate::{BoxError, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps a silent stream alive through NAT, and finds out when its other end is gone.
const KEEPALIVE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub(crate) struct Connector {
    tcp: HttpConnector,
    tls: Arc<Tls>,
    /// None on the way to a proxy itself.
    proxies: Option<Arc<Matcher>>,
}

pub(crate) struct Socket {
    io: Box<dyn Io>,
    /// Whether requests on it go to a proxy that needs their whole URL.
    proxied: bool,
}

trait Io: Read + Write + Send + Unpin {}
impl<T: Read + Write + Send + Unpin> Io for T {}

impl Connector {
    pub(crate) fn new(tls: Tls, proxies: Matcher) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE));
        Self { tcp, tls: Arc::new(tls), proxies: Some(Arc::new(proxies)) }
    }

    pub(crate) fn proxy_for(&self, uri: &Uri) -> Option<Intercept> {
        let proxy = self.proxies.as_ref()?.intercept(uri)?;
        let host = bare_host(uri);
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback());
        (!is_loopback).then_some(proxy)
    }

    async fn connect(mut self, uri: Uri) -> Result<Socket, BoxError> {
        let secure = match uri.scheme_str() {
            Some("https") => true,
            Some("http") => false,
            other => return Err(format!("the scheme {other:?} is not http or https").into()),
        };
        let socket = match self.proxy_for(&uri) {
            None => Socket::new(self.tcp.call(uri.clone()).await?),
            Some(proxy) => self.through(&proxy, &uri).await.map_err(|cause| {
                format!("through the proxy {}: {}", bare_host(proxy.uri()), chain(&*cause))
            })?,
        };
        if !secure {
            return Ok(socket);
        }
        let name = ServerName::try_from(bare_host(&uri).to_owned())?;
        let stream = self.tls.connector().await?.connect(name, TokioIo::new(socket)).await?;
        Ok(Socket::new(TokioIo::new(stream)))
    }

    async fn through(&self, proxy: &Intercept, uri: &Uri) -> Result<Socket, BoxError> {
        let mut direct = Self { proxies: None, ..self.clone() };
        if uri.scheme() == Some(&Scheme::HTTP) {
            return Ok(Socket { proxied: true, ..direct.call(proxy.uri().clone()).await? });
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

impl Socket {
    fn new(io: impl Io + 'static) -> Self {
        Self { io: Box::new(io), proxied: false }
    }
}

impl Connection for Socket {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.proxied)
    }
}

impl Read for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(cx, buffer)
    }
}

impl Write for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
