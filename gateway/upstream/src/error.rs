//! Why a server gave no answer.

use std::time::Duration;

use lockgate_config::HumanDuration;
use lockgate_core::FromServer;
use lockgate_net::Error as NetError;
use lockgate_wire::toward_server::Violation;
use lockgate_wire::{Reply, RpcError};

use crate::lost::Suspicion;
use crate::secrets::{excerpt, mask};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a server gave no answer. It displays the gateway's own words alone, and has no `source`, so
/// that no way of printing it shows an agent what a server sent.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) kind: Kind,
    message: String,
    said: Option<String>,
    rpc: Option<Box<RpcError>>,
    retry_after: Option<Duration>,
}

/// What went wrong, as far as the gateway acts on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The gateway cannot even try.
    Setup,
    /// No connection could be made.
    Unreachable,
    /// There is no token that the server takes.
    Credential,
    /// The same, and the user can mend it in the console.
    NeedsAccount,
    /// No session could be opened.
    Handshake {
        is_outage: bool,
    },
    /// One of the gateway's limits on sessions or calls is reached.
    Full,
    ShutDown,
    /// An operator's stop came before the first byte.
    Stopped,
    /// The session had ended: no byte was written, or the server answered 404 to its id.
    SessionEnded,
    /// The answer suggests that the session or the era is out of date. That proves nothing.
    StaleSession,
    /// Any other HTTP failure.
    Status(u16),
    /// A JSON-RPC error, in answer to a request of the gateway's own.
    Rpc,
    /// The connection, a task or a later step of a call failed.
    Broken,
    Exited,
    Protocol,
    TooLarge,
    Timeout,
}

impl Error {
    /// Whether the server may have acted on the request.
    pub fn may_have_run(&self) -> bool {
        use Kind::*;
        !matches!(
            self.kind,
            Setup
                | Unreachable
                | Credential
                | NeedsAccount
                | Handshake { .. }
                | Full
                | ShutDown
                | Stopped
                | SessionEnded
        )
    }

    /// What the server, or its authorization server, sent about the failure: one line, without
    /// the secrets that it was given.
    pub fn said(&self) -> Option<FromServer<String>> {
        self.said.clone().map(FromServer::new)
    }

    /// The server's own error, if it gave one for this request.
    pub fn reply(&self) -> Option<FromServer<Reply>> {
        self.rpc().map(|error| FromServer::new(Err(error.clone())))
    }

    pub(crate) fn rpc(&self) -> Option<&RpcError> {
        self.rpc.as_deref()
    }

    /// The whole text, for an operator, with what looks like a secret masked.
    pub fn details(&self) -> String {
        match &self.said {
            Some(said) => format!("{self}: {:.400}", mask(said)),
            None => self.to_string(),
        }
    }

    /// Whether the user has to connect an account, or connect it again.
    pub fn wants_account(&self) -> bool {
        self.kind == Kind::NeedsAccount
    }

    /// How long the server has asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub(crate) fn pausing(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    /// `message` must hold nothing that a server sent. That goes to [`Self::saying`].
    pub(crate) fn new(kind: Kind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), said: None, rpc: None, retry_after: None }
    }

    pub(crate) fn saying(self, said: String) -> Self {
        Self { said: Some(said).filter(|it| !it.is_empty()), ..self }
    }

    pub(crate) fn with_rpc(self, error: Option<RpcError>) -> Self {
        Self { rpc: error.map(Box::new), ..self }
    }

    /// This failure as the cause of another.
    pub(crate) fn causing(self, kind: Kind, what: &str) -> Self {
        Self { kind, message: format!("{what}: {self}"), rpc: None, ..self }
    }

    /// This failure as that of a call which may have run, whatever became of its last step.
    pub(crate) fn after_start(self) -> Self {
        if self.may_have_run() {
            return self;
        }
        self.causing(Kind::Broken, "the call was interrupted")
    }

    pub(crate) fn is_about_credentials(&self) -> bool {
        matches!(self.kind, Kind::Credential | Kind::NeedsAccount)
    }

    /// Whether it would have been the same with anybody's token.
    pub(crate) fn is_outage(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Setup | Unreachable | Status(502..=504) | Handshake { is_outage: true })
    }

    /// Whether the server is there, and has answered with something that is of no use.
    pub(crate) fn is_bad_answer(&self) -> bool {
        matches!(self.kind, Kind::Rpc | Kind::Protocol | Kind::TooLarge)
    }

    pub(crate) fn wants_new_session(&self) -> bool {
        matches!(self.kind, Kind::SessionEnded | Kind::StaleSession)
    }

    pub(crate) fn blames_session(&self) -> bool {
        self.said.as_deref().is_some_and(|said| Suspicion::of(said) == Suspicion::Blamed)
    }

    pub(crate) fn answered(error: RpcError) -> Self {
        let answered = Self::new(Kind::Rpc, "the server answered with an error");
        answered.saying(excerpt(&error.to_string())).with_rpc(Some(error))
    }

    pub(crate) fn broken(cause: &str) -> Self {
        NetError::Broken(cause.into()).into()
    }

    pub(crate) fn protocol(fault: &str) -> Self {
        Self::new(Kind::Protocol, format!("the server broke the protocol: {fault}"))
    }

    pub(crate) fn too_large(limit: usize, unit: &str) -> Self {
        let message = format!("the server's answer is over the limit of {limit} {unit}");
        Self::new(Kind::TooLarge, message)
    }

    pub(crate) fn oversize(limit: usize) -> Self {
        Self::too_large(limit, "bytes (limits.message_size)")
    }

    pub(crate) fn timeout(setting: &str, limit: Duration) -> Self {
        let limit = HumanDuration(limit);
        Self::new(Kind::Timeout, format!("the server did not answer within {limit} (`{setting}`)"))
    }

    pub(crate) fn session_ended() -> Self {
        Self::new(Kind::SessionEnded, "the session with the server has ended")
    }

    pub(crate) fn shut_down() -> Self {
        Self::new(Kind::ShutDown, "the gateway is shutting down")
    }
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        let fault = violation.to_string();
        match violation {
            Violation::Member(_) | Violation::InputRequests => Self::protocol(&fault),
            _ => Self::protocol("its answer cannot be used").saying(excerpt(&fault)),
        }
    }
}

impl From<lockgate_store::Error> for Error {
    fn from(error: lockgate_store::Error) -> Self {
        Self::new(Kind::Setup, error)
    }
}

impl From<NetError> for Error {
    fn from(error: NetError) -> Self {
        match error {
            NetError::Broken(_) | NetError::Unreadable(_) => Self::new(Kind::Broken, error),
            NetError::Tls { peer, cause } => {
                Self::new(Kind::Unreachable, format!("cannot reach {peer} over TLS"))
                    .saying(excerpt(&cause))
            }
            NetError::Setup(_) => Self::new(Kind::Setup, error),
            NetError::Unreachable(_) => Self::new(Kind::Unreachable, error),
        }
    }
}
