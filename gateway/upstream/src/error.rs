//! Why a server gave no answer.

use std::time::Duration;

use http::StatusCode;
use humantime::format_duration;
use lockgate_wire::RpcError;
use lockgate_wire::toward_server::Violation;

use crate::CredentialError;

/// Why a server gave no answer. The text holds the whole cause, and no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The gateway cannot even try.
    #[error("{0}")]
    Setup(String),
    /// There is no token that the server takes.
    #[error(transparent)]
    Credential(#[from] CredentialError),
    /// No connection could be made.
    #[error("cannot reach {0}")]
    Unreachable(String),
    /// No session could be opened.
    #[error("cannot connect: {0}")]
    Handshake(Box<Self>),
    /// Every session is in use.
    #[error("all {0} sessions of the server are in use; raise `max_sessions`, or share them")]
    Full(usize),
    /// As many calls as may be are out at the server.
    #[error("{0} calls are out at the server, which is the limit (`max_calls`)")]
    Busy(usize),
    /// The server did not take the request, for its session or its era.
    #[error("the server refused the request with HTTP {status}{detail}")]
    Refused {
        /// The status of the response.
        status: StatusCode,
        /// The beginning of its body.
        detail: String,
        /// The error in its body.
        rpc: Option<Box<RpcError>>,
    },
    /// The session ended before the request was sent.
    #[error("the session with the server has ended")]
    Gone,
    /// Any other HTTP failure.
    #[error("the server answered with HTTP {status}{detail}")]
    Status {
        /// The status of the response.
        status: StatusCode,
        /// The beginning of its body.
        detail: String,
    },
    /// The server refused a request of the gateway's own.
    #[error("the server answered: {0}")]
    Rpc(RpcError),
    /// The connection ended before the answer.
    #[error("the connection to the server broke: {0}")]
    Broken(String),
    /// The process ended before the answer.
    #[error("the server ended with {0}")]
    Exited(String),
    /// The server does not follow the protocol.
    #[error("the server broke the protocol: {0}")]
    Protocol(String),
    /// The server sent more than the gateway takes.
    #[error("the server's answer is over the limit of {limit} {unit}")]
    TooLarge {
        /// How many the gateway takes.
        limit: usize,
        /// Of what.
        unit: &'static str,
    },
    /// A time limit passed.
    #[error("the server did not answer within {} (`{setting}`)", format_duration(*.limit))]
    Timeout {
        /// The name of the limit.
        setting: &'static str,
        /// Its value.
        limit: Duration,
    },
    /// A later step failed, of a call that the server had already taken.
    #[error("the call was interrupted: {0}")]
    Interrupted(Box<Self>),
    /// The server no longer has the task.
    #[error("the server's task is lost: {0}")]
    TaskLost(String),
    /// The gateway is stopping.
    #[error("the gateway is shutting down")]
    ShutDown,
}

impl Error {
    /// Whether the server may have acted on the request.
    pub fn may_have_run(&self) -> bool {
        match self {
            Self::Setup(_)
            | Self::Credential(_)
            | Self::Unreachable(_)
            | Self::Handshake(_)
            | Self::Full(_)
            | Self::Busy(_)
            | Self::Refused { .. }
            | Self::Gone
            | Self::ShutDown => false,
            Self::Status { status, .. } => !status.is_client_error(),
            Self::Rpc(_)
            | Self::Broken(_)
            | Self::Exited(_)
            | Self::Protocol(_)
            | Self::TooLarge { .. }
            | Self::Timeout { .. }
            | Self::Interrupted(_)
            | Self::TaskLost(_) => true,
        }
    }

    /// The server's own error, if it gave one for this request.
    pub fn rpc(&self) -> Option<&RpcError> {
        match self {
            Self::Rpc(error) => Some(error),
            Self::Refused { rpc, .. } => rpc.as_deref(),
            _ => None,
        }
    }

    /// Whether the user has to connect an account, or connect it again.
    pub fn wants_account(&self) -> bool {
        matches!(self, Self::Credential(cause) if cause.has_link())
    }

    /// Whether it would have been the same with anybody's token.
    pub(crate) fn is_outage(&self) -> bool {
        match self {
            Self::Handshake(cause) => cause.is_outage(),
            Self::Status { status, .. } => matches!(status.as_u16(), 502..=504),
            _ => matches!(self, Self::Unreachable(_) | Self::Setup(_)),
        }
    }

    /// Whether the request has not run, and a new session might take it.
    pub(crate) fn wants_new_session(&self) -> bool {
        matches!(self, Self::Refused { .. } | Self::Gone)
    }

    /// Whether asking for a stream again would be refused again.
    pub(crate) fn denies_stream(&self) -> bool {
        match self {
            Self::Status { status, .. } => matches!(status.as_u16(), 400 | 404 | 405 | 406 | 501),
            Self::Protocol(_) | Self::Setup(_) => true,
            _ => self.wants_account(),
        }
    }

    /// This failure as that of a call which may have run, whatever became of its last step.
    pub(crate) fn after_start(self) -> Self {
        if self.may_have_run() { self } else { Self::Interrupted(Box::new(self)) }
    }

    pub(crate) fn broken(cause: &dyn std::error::Error) -> Self {
        lockgate_net::Error::broken(cause).into()
    }

    pub(crate) fn oversize(limit: usize) -> Self {
        Self::TooLarge { limit, unit: "bytes (limits.message_size)" }
    }
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        Self::Protocol(violation.to_string())
    }
}

impl From<lockgate_net::Error> for Error {
    fn from(error: lockgate_net::Error) -> Self {
        match error {
            lockgate_net::Error::Setup(cause) => Self::Setup(cause),
            lockgate_net::Error::Unreachable(cause) => Self::Unreachable(cause),
            lockgate_net::Error::Broken(cause) => Self::Broken(cause),
        }
    }
}
