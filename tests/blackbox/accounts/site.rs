//! A web server on loopback, and the certificates for mutual TLS with it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::response::Response;
use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::RootCertStore;
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

pub(super) type Request = http::Request<Incoming>;
type Handler = Arc<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>;

pub(super) struct Site {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

/// A private authority, as PEM, and a listener's side that admits only its clients.
pub(super) struct Pki {
    pub(super) authority: String,
    pub(super) client_certificate: String,
    pub(super) client_key: String,
    acceptor: TlsAcceptor,
}

impl Site {
    pub(super) fn new(pki: Option<&Pki>) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let tls = pki.map(|pki| pki.acceptor.clone());
        Self { listener: TcpListener::from_std(listener).unwrap(), tls }
    }

    pub(super) fn origin(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.listener.local_addr().unwrap())
    }

    pub(super) fn serve(self, handler: Handler) {
        tokio::spawn(async move {
            while let Ok((socket, _)) = self.listener.accept().await {
                let (handler, tls) = (handler.clone(), self.tls.clone());
                let service = service_fn(move |request| {
                    let response = handler(request);
                    async { Ok::<_, Infallible>(response.await) }
                });
                tokio::spawn(async move {
                    let http = http1::Builder::new();
                    let Some(tls) = tls else {
                        return http.serve_connection(TokioIo::new(socket), service).await.ok();
                    };
                    let socket = TokioIo::new(tls.accept(socket).await.ok()?);
                    http.serve_connection(socket, service).await.ok()
                });
            }
        });
    }
}

impl Pki {
    pub(super) fn new() -> Self {
        let mut root = CertificateParams::default();
        root.distinguished_name.push(DnType::CommonName, "A company's authority");
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
        let [(server, server_key), (client, client_key)] = ["127.0.0.1", "gateway"].map(|name| {
            let (key, subject) = (KeyPair::generate().unwrap(), [name.to_owned()]);
            (CertificateParams::new(subject).unwrap().signed_by(&key, &root).unwrap(), key)
        });
        let mut roots = RootCertStore::empty();
        roots.add(root.der().clone()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let key = PrivateKeyDer::try_from(server_key.serialize_der()).unwrap();
        let config = (rustls::ServerConfig::builder_with_provider(provider))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients.build().unwrap())
            .with_single_cert(vec![server.der().clone()], key);
        Self {
            authority: root.pem(),
            client_certificate: client.pem(),
            client_key: client_key.serialize_pem(),
            acceptor: Arc::new(config.unwrap()).into(),
        }
    }
}
