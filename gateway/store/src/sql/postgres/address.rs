//! Where PostgreSQL is, and how it is trusted.

use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lockgate_config::{ClientCertificate, ExposeSecret, SecretString};
use percent_encoding::percent_decode_str;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, derive_more::Debug)]
#[debug("{:?}", config.get_hosts())]
pub(crate) struct Address {
    pub(super) config: tokio_postgres::Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    /// TLS is required unless the server is on this machine or the URL says `sslmode=disable`. It
    /// always checks the certificate, and its name too unless the URL says `sslmode=verify-ca`.
    pub(crate) fn parse(url: &SecretString, ca_file: Option<&Path>) -> Result<Self> {
        let url = url.expose_secret();
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let path = |text| Some(PathBuf::from(&*percent_decode_str(text).decode_utf8_lossy()));
        let mut ca_file = ca_file.map(Path::to_owned);
        let (mut mode, mut chain, mut key) = ("prefer", None, None);
        let mut rest = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", given)) => mode = given,
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", file)) => ca_file = path(file),
                Some(("sslcert", file)) => chain = path(file),
                Some(("sslkey", file)) => key = path(file),
                Some(("target_session_attrs", "any" | "read-write" | "primary")) => {}
                Some(("target_session_attrs", _)) => {
                    return Err(refusal(
                        "the gateway writes, so target_session_attrs must be read-write",
                    ));
                }
                _ => rest.push(pair),
            }
        }
        let certificate = match (chain, key) {
            (Some(chain), Some(key)) => Some(ClientCertificate { chain, key }),
            (None, None) => None,
            _ => return Err(refusal("sslcert and sslkey go together")),
        };
        let mut config: tokio_postgres::Config = format!("{base}?{}", rest.join("&")).parse()?;
        let is_remote = !config.get_hosts().iter().all(is_local);
        let uses_tls = match mode {
            "disable" => false,
            "allow" | "prefer" => is_remote || ca_file.is_some() || certificate.is_some(),
            // Anybody can get a certificate for some name from the system's authorities.
            "verify-ca" if ca_file.is_none() => {
                return Err(refusal("sslmode=verify-ca needs sslrootcert"));
            }
            "require" | "verify-ca" | "verify-full" => true,
            _ => return Err(refusal("its sslmode is unknown")),
        };
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("lockgate");
        }
        let tls = lockgate_net::tls_config(
            ca_file.as_deref().filter(|_| uses_tls),
            certificate.as_ref(),
            mode != "verify-ca",
        );
        let tls = tls.map_err(|cause| Error::Database(Arc::new(cause)))?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

fn refusal(cause: &str) -> Error {
    Error::Database(Arc::new(io::Error::other(format!("cannot use the URL in `store`: {cause}"))))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}
