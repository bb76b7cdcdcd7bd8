//! A listener's TLS, which follows its files as they change.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};

use aws_lc_rs::digest::{SHA256, digest};
use lockgate_config::Tls as Files;
use lockgate_identity::ClientCertificate;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tracing::{debug, info, warn};

use super::socket::Stream;

/// How often the files are read. Their times would miss a swapped link, as Kubernetes makes.
const POLL: Duration = Duration::from_secs(1);

/// A connection, and its client's certificate if it showed one.
pub(super) type Opened = (Box<dyn Stream>, Option<ClientCertificate>);

/// The acceptor that is in force.
pub(super) type Tls = watch::Receiver<TlsAcceptor>;

/// Reads a listener's TLS files as a start would.
pub fn check_tls(files: &Files) -> io::Result<()> {
    acceptor(files).map(drop)
}

/// Puts each usable state of the files in force, for as long as the listener lives.
pub(super) fn follow(files: Files) -> io::Result<Tls> {
    // The contents go first, so that a change while the files are parsed is seen later.
    let mut seen = contents(&files);
    let (in_force, tls) = watch::channel(acceptor(&files)?);
    thread::spawn(move || {
        while !in_force.is_closed() {
            thread::sleep(POLL);
            let now = contents(&files);
            if now == seen {
                continue;
            }
            seen = now;
            match acceptor(&files) {
                Ok(acceptor) => {
                    in_force.send_replace(acceptor);
                    info!(file = %files.cert_file.display(), "reloaded a certificate");
                }
                Err(error) => warn!(%error, "the old certificate stays in force"),
            }
        }
    });
    Ok(tls)
}

pub(super) async fn accept(tls: &Tls, stream: TcpStream) -> Option<Opened> {
    let handshake = tls.borrow().accept(stream);
    let stream = handshake.await.inspect_err(|error| debug!(%error, "no TLS handshake")).ok()?;
    let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).map(subjects);
    Some((Box::new(stream), shown))
}

fn contents(files: &Files) -> Vec<Option<Vec<u8>>> {
    let paths = [&files.cert_file, &files.key_file].into_iter().chain(&files.client_ca_file);
    paths.map(|path| fs::read(path).ok()).collect()
}

fn acceptor(Files { cert_file, key_file, client_ca_file }: &Files) -> io::Result<TlsAcceptor> {
    let pem = fs::read(key_file).map_err(|cause| unusable(key_file, cause))?;
    // The parser's message may quote the key.
    let key = PrivateKeyDer::from_pem_slice(&pem)
        .map_err(|_| unusable(key_file, "it holds no whole, unencrypted PEM key"))?;
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut clients = WebPkiClientVerifier::no_client_auth();
    if let Some(path) = client_ca_file {
        let mut roots = RootCertStore::empty();
        for authority in certificates(path)? {
            roots.add(authority).map_err(|cause| unusable(path, cause))?;
        }
        // Keys and tokens come through the same listener, so a certificate is optional.
        clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
            .allow_unauthenticated()
            .build()
            .map_err(|cause| unusable(path, cause))?;
    }
    let chain = certificates(cert_file)?;
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_client_cert_verifier(clients).with_single_cert(chain, key));
    let mut config = config.map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            unusable(key_file, "it is not the key of the first certificate in `cert_file`")
        }
        error => unusable(cert_file, error),
    })?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

fn certificates(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let pem = fs::read(path).map_err(|cause| unusable(path, cause))?;
    match CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>() {
        Ok(all) if !all.is_empty() => Ok(all),
        _ => Err(unusable(path, "it does not hold whole PEM certificates")),
    }
}

fn subjects(certificate: &CertificateDer) -> ClientCertificate {
    let mut subjects = vec![format!("sha256:{}", hex::encode(digest(&SHA256, certificate)))];
    if let Ok(parsed) = webpki::EndEntityCert::try_from(certificate) {
        subjects.extend(parsed.valid_dns_names().map(str::to_ascii_lowercase));
        // A URI must not pass for a DNS name or a fingerprint.
        let is_uri = |name: &&str| name.contains(':') && !name.starts_with("sha256:");
        subjects.extend(parsed.valid_uri_names().filter(is_uri).map(str::to_owned));
    }
    ClientCertificate { subjects: subjects.into() }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot use {} for TLS: {cause}", path.display()))
}
