//! Where PostgreSQL is, and how it is trusted.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lockgate_config::{ExposeSecret, SecretString};
use tokio_postgres::config::{Host, SslMode};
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
    /// TLS is required unless the server is on this machine or the URL says `sslmode=disable`, and
    /// always checks the certificate and its name.
    pub(crate) fn parse(url: &SecretString, ca_file: Option<&Path>) -> Result<Self> {
        let url = url.expose_secret();
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut ca_file, mut rest) = (None, ca_file, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", "disable")) => mode = Some(SslMode::Disable),
                Some(("sslmode", "require" | "verify-ca" | "verify-full")) => {
                    mode = Some(SslMode::Require)
                }
                Some(("sslmode", "allow" | "prefer")) | Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => ca_file = Some(Path::new(path)),
                _ => rest.push(pair),
            }
        }
        let mut config: tokio_postgres::Config = format!("{base}?{}", rest.join("&")).parse()?;
        let is_remote = !config.get_hosts().iter().all(is_local);
        let implied =
            if is_remote || ca_file.is_some() { SslMode::Require } else { SslMode::Disable };
        let mode = mode.unwrap_or(implied);
        config.ssl_mode(mode);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("lockgate");
        }
        let tls = lockgate_net::tls_config(ca_file.filter(|_| mode != SslMode::Disable));
        let tls = tls.map_err(|cause| Error::Database(Arc::new(cause)))?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}
