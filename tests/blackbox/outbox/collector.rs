//! A collector of syslog over TLS, with an authority of its own.

use std::sync::Arc;

use lockgate_tests::Port;
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

pub(super) struct Collector {
    pub(super) port: Port,
    /// Its authority's certificate.
    pub(super) pem: String,
    messages: Arc<Mutex<Vec<String>>>,
    _server: AbortOnDropHandle<()>,
}

/// What a collector does with a connection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Conduct {
    /// Keeps all, and closes TLS.
    Proper,
    /// Keeps all, and closes TCP alone.
    Curt,
    /// Closes TLS in good order before it has read anything.
    Leaves,
    /// Reads all, and dies before it has kept any.
    Dies,
}

impl Collector {
    /// Treats connections as `script` says, and all further ones like its last.
    pub(super) async fn start(script: &'static [Conduct]) -> Self {
        let (port, (pem, acceptor)) = (Port::reserve(), identity());
        let listener = TcpListener::bind(port.address()).await.unwrap();
        let messages = Arc::<Mutex<Vec<String>>>::default();
        let kept = messages.clone();
        let serve = async move {
            let mut script = script.iter().chain(std::iter::repeat(script.last().unwrap()));
            loop {
                let socket = listener.accept().await.unwrap().0;
                let Ok(mut stream) = acceptor.accept(socket).await else {
                    continue;
                };
                let (conduct, mut text) = (*script.next().unwrap(), String::new());
                if conduct != Conduct::Leaves && stream.read_to_string(&mut text).await.is_err() {
                    continue;
                }
                if conduct != Conduct::Dies {
                    kept.lock().extend(unframe(&text));
                }
                if matches!(conduct, Conduct::Proper | Conduct::Leaves) {
                    stream.shutdown().await.ok();
                }
            }
        };
        Self { port, pem, messages, _server: AbortOnDropHandle::new(tokio::spawn(serve)) }
    }

    pub(super) fn messages(&self) -> Vec<String> {
        self.messages.lock().clone()
    }
}

/// A frame is its message's length in bytes, a space, and the message.
fn unframe(mut text: &str) -> Vec<String> {
    let mut messages = Vec::new();
    while !text.is_empty() {
        let (length, rest) = text.split_once(' ').unwrap();
        let (message, rest) = rest.split_at(length.parse().unwrap());
        messages.push(message.to_owned());
        text = rest;
    }
    messages
}

fn identity() -> (String, TlsAcceptor) {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "A collector's authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let [authority_key, key] = [(); 2].map(|()| KeyPair::generate().unwrap());
    let authority = CertifiedIssuer::self_signed(params, authority_key).unwrap();
    let own = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let chain = vec![own.signed_by(&key, &authority).unwrap().der().clone()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(chain, key);
    (authority.pem(), Arc::new(config.unwrap()).into())
}
