//! Where PostgreSQL is, and how it is trusted.

use std::path::PathBuf;

use secrecy::SecretString;

use crate::ClientCertificate;

/// The database that replicas share.
#[derive(Clone, Debug)]
pub struct Postgres {
    /// Its URL, without the options that the other members stand for.
    pub url: SecretString,
    /// Whether TLS is used, and what it checks.
    pub tls: PostgresTls,
    /// The roots to trust, in PEM, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// What the gateway shows.
    pub certificate: Option<ClientCertificate>,
}

/// Whether PostgreSQL is reached by TLS. Its certificate's issuer is then always checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PostgresTls {
    /// It is not.
    Off,
    /// As [`Self::Full`], unless every host is this machine.
    UnlessLocal,
    /// It is, and the certificate may be for any name.
    AnyName,
    /// It is, and the certificate must be for the host's name.
    Full,
}
