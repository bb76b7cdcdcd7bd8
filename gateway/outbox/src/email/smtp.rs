//! Handing one message to a mail server, and whose fault it is if that fails.

use std::error::Error as StdError;

use lettre::Message;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lockgate_config::{Email, ExposeSecret, SmtpTls};

use crate::retry::{Failure, in_time};

/// The server is closing (RFC 5321, section 3.8).
const CLOSING: u16 = 421;
/// It wants a password, or TLS (RFC 4954, section 6).
const UNAUTHENTICATED: u16 = 530;

pub(super) struct Smtp {
    address: (String, u16),
    name: ClientId,
    tls: Option<(SmtpTls, TlsParameters)>,
    credentials: Option<Credentials>,
}

/// When a server will take a message.
#[derive(PartialEq, Eq)]
pub(super) enum Taken {
    Now,
    Later,
}

impl Smtp {
    /// It greets the server as `domain`.
    pub(super) fn new(config: &Email, domain: &str) -> Result<Self, lockgate_net::Error> {
        let tls = config.tls.map(|start| trust(config).map(|trust| (start, trust))).transpose();
        let login = config.login.as_ref();
        Ok(Self {
            address: (config.host.clone(), config.port),
            name: ClientId::Domain(domain.to_owned()),
            tls: tls.map_err(|cause| {
                lockgate_net::Error::Setup(format!("cannot use `ca_file`: {cause}"))
            })?,
            credentials: login.map(|(name, password)| (name, password.expose_secret()).into()),
        })
    }

    pub(super) async fn send(&self, message: &Message) -> Result<Taken, Failure> {
        let mut connection = in_time(self.connect()).await?;
        let sending = async { Ok(connection.send(message.envelope(), &message.formatted()).await) };
        let Err(error) = in_time(sending).await? else {
            // The message is taken, whatever comes of this.
            in_time(async { Ok(connection.quit().await) }).await.ok();
            return Ok(Taken::Now);
        };
        let cause = describe("sending", &error);
        match error.status().map(u16::from) {
            Some(CLOSING | UNAUTHENTICATED) => Err(Failure::passing(cause)),
            Some(..500) => Ok(Taken::Later),
            None if !error.is_client() => Err(Failure::passing(cause)),
            _ => Err(Failure::Refused(cause)),
        }
    }

    /// No failure here is any recipient's.
    async fn connect(&self) -> Result<AsyncSmtpConnection, Failure> {
        let failed = |step| move |error| Failure::passing(describe(step, &error));
        let tls = |wanted| self.tls.clone().filter(|(start, _)| *start == wanted).map(|(_, it)| it);
        let address = self.address.clone();
        let connecting = AsyncSmtpConnection::connect_tokio1(
            address,
            None,
            &self.name,
            tls(SmtpTls::Implicit),
            None,
        );
        let mut connection = connecting.await.map_err(failed("connecting"))?;
        if let Some(tls) = tls(SmtpTls::Starttls) {
            connection.starttls(tls, &self.name).await.map_err(failed("STARTTLS"))?;
        }
        if let Some(credentials) = &self.credentials {
            connection.auth(DEFAULT_MECHANISMS, credentials).await.map_err(failed("logging in"))?;
        }
        Ok(connection)
    }
}

fn trust(config: &Email) -> Result<TlsParameters, Box<dyn StdError>> {
    let mut trust = TlsParameters::builder(config.host.clone());
    if let Some(path) = &config.ca_file {
        trust = trust.add_root_certificate(Certificate::from_pem(&std::fs::read(path)?)?);
    }
    Ok(trust.build()?)
}

/// A server's own words are left out: they may repeat a password or an address.
fn describe(step: &str, error: &Error) -> String {
    match error.status() {
        Some(code) => format!("{step} failed: the mail server answered with {code}"),
        None if error.is_response() => format!("{step} failed: the answer is not one of SMTP"),
        None => format!("{step} failed: {error}"),
    }
}
