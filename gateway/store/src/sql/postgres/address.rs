//! How a connection to PostgreSQL is made.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use lockgate_config::{ExposeSecret, Postgres, PostgresTls};
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A firewall forgets a connection that is idle for minutes, and the next call would hang on it.
const KEEPALIVE: Duration = Duration::from_secs(30);

#[derive(Clone, derive_more::Debug)]
#[debug("{:?}", config.get_hosts())]
pub(crate) struct Address {
    pub(super) config: tokio_postgres::Config,
    /// How long it may take to try all hosts.
    pub(super) patience: Duration,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    pub(crate) fn of(postgres: &Postgres) -> Result<Self> {
        let mut config: tokio_postgres::Config = postgres.url.expose_secret().parse()?;
        let uses_tls = match postgres.tls {
            PostgresTls::UnlessLocal => {
                !config.get_hosts().iter().all(is_local)
                    || !config.get_hostaddrs().iter().all(IpAddr::is_loopback)
            }
            tls => tls != PostgresTls::Off,
        };
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let each = *config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        config.connect_timeout(each);
        let patience = each.saturating_mul(config.get_hosts().len().max(1) as u32);
        config.keepalives_idle(config.get_keepalives_idle().min(KEEPALIVE));
        if config.get_application_name().is_none() {
            config.application_name("lockgate");
        }
        let tls = lockgate_net::postgres_tls(postgres);
        let tls = tls.map_err(|cause| Error::Database(Arc::new(cause)))?;
        Ok(Self { config, patience, tls: MakeRustlsConnect::new(tls) })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}
