//! Why there is no token.

use crate::{Error, Kind};

/// Why there is no token for a server. The text holds no secret that was sent, but may quote
/// the server or its authorization server.
#[derive(Debug, Clone, thiserror::Error)]
pub enum CredentialError {
    /// The user has no account there that works.
    #[error("it needs the user's own account. Ask the user to connect it at {link} and try again")]
    NotConnected {
        /// Where they connect it.
        link: String,
    },
    /// The user's account has too few scopes.
    #[error("it needs more access. Ask the user to grant that at {link} and try again")]
    StepUp {
        /// Where they grant it.
        link: String,
    },
    /// Asking the user again would not help.
    #[error("it still demands more access than the user's account was given")]
    Forbidden,
    /// The caller cannot have an account.
    #[error("it needs a user's own account, and the caller's key names no `user`")]
    NoUser,
    /// The caller has nothing to exchange.
    #[error("it needs a token exchanged for the caller's JWT, and the caller has presented none")]
    NoJwt,
    /// Something points where the config allows nothing.
    #[error(
        "{what} is at {origin}, which the config does not allow; if you trust it, add it to `oauth.allowed_origins`"
    )]
    NotAllowed {
        /// What was looked for.
        what: &'static str,
        /// Where it was said to be.
        origin: String,
    },
    /// Something is named by what is no HTTP URL.
    #[error("{0} has no valid URL")]
    NoUrl(&'static str),
    /// The server or its authorization server says something that cannot be used. It is not quoted.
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
    /// A request failed on its way.
    #[error("cannot ask {what}: {cause}")]
    Network {
        /// Whom it was for.
        what: &'static str,
        /// How it failed.
        cause: String,
    },
    /// Tokens could not be read or kept.
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
}

impl CredentialError {
    pub(super) fn unusable(cause: impl Into<String>) -> Self {
        Self::Unusable(cause.into())
    }
}

impl From<CredentialError> for Error {
    fn from(error: CredentialError) -> Self {
        use CredentialError::*;
        match error {
            NotConnected { .. } | StepUp { .. } => Self::new(Kind::NeedsAccount, error),
            Forbidden | NoUser | NoJwt | NoUrl(_) | Unusable(_) | Store(_) => {
                Self::new(Kind::Credential, error)
            }
            Mismatch(fault, name) => Self::new(Kind::Credential, fault).saying(name),
            _ => Self::new(Kind::Credential, "there is no token for it").saying(error.to_string()),
        }
    }
}
