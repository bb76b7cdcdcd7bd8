//! Why there is no token.

use crate::{Error, Kind};

/// Why there is no token for a server. The text holds no secret that was sent, but may quote
/// the server or its authorization server.
#[derive(Debug, Clone, thiserror::Error)]
pub enum CredentialError {
    /// The user can mend it in the console, at the link in the text.
    #[error("{0}")]
    NeedsAccount(String),
    /// The caller, the config or an answer cannot be used. The text is the gateway's alone.
    #[error("{0}")]
    Unusable(String),
    /// A document names a resource or an issuer that it must not: the fault, and that name.
    #[error("{0}: {1}")]
    Mismatch(&'static str, String),
    /// The authorization server said no.
    #[error("the authorization server answered `{code}`{detail}")]
    Refused {
        /// Its `error`.
        code: String,
        /// Its `error_description`.
        detail: String,
    },
    /// A request was not allowed to go, or failed on its way.
    #[error("{0}")]
    Unreachable(String),
    /// Tokens could not be read or kept.
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
}

impl CredentialError {
    pub(super) fn unusable(cause: impl Into<String>) -> Self {
        Self::Unusable(cause.into())
    }

    /// Whether this is one of the ways to say that the client was not recognized.
    pub(super) fn may_blame_client(&self) -> bool {
        let codes = ["invalid_client", "unauthorized_client", "invalid_request"];
        matches!(self, Self::Refused { code, .. } if codes.contains(&code.as_str()))
    }
}

impl From<CredentialError> for Error {
    fn from(error: CredentialError) -> Self {
        use CredentialError::*;
        match error {
            NeedsAccount(_) => Self::new(Kind::NeedsAccount, error),
            Unusable(_) | Store(_) => Self::new(Kind::Credential, error),
            Mismatch(fault, name) => Self::new(Kind::Credential, fault).saying(name),
            _ => Self::new(Kind::Credential, "there is no token for it").saying(error.to_string()),
        }
    }
}
