use schemars::JsonSchema;
use serde::Deserialize;

use super::At;
use crate::KeyKind;

/// A listener's TLS. The files are PEM, and are read again when they change.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tls {
    /// The certificate, and after it those that vouch for it.
    pub cert_file: At<String>,
    /// Its private key, unencrypted.
    pub key_file: At<String>,
    /// The authorities of client certificates. Without any, none is asked for.
    pub client_ca_file: Option<At<String>>,
}

/// A principal that shows a client certificate.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Certificate {
    /// A DNS name or URI among the certificate's alternative names, or `sha256:` and its
    /// fingerprint.
    pub subject: At<String>,
    /// Which listener it opens.
    #[serde(default)]
    pub kind: KeyKind,
    /// Its roles in the policy.
    #[serde(default)]
    pub roles: Vec<At<String>>,
    /// The person behind it. The credentials of one user are one person.
    pub user: Option<At<String>>,
    /// Refuses calls that name no run.
    #[serde(default)]
    pub require_run: bool,
}
