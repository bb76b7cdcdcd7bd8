//! Finding out whether an HTTP server still knows a session.
//!
//! The protocol says so with 404, but servers use any status and any error. A tool can fail with
//! the same ones, and its session has state to lose. So a failure only raises a [`Suspicion`], and
//! requests that do no harm settle it. Nothing here makes a call count as unsent.

use std::time::Duration;

use lockgate_wire::{ListKind, Reply, code, method};
use tokio::time::timeout;
use tracing::debug;

use crate::{Kind, Link, Result};

/// A server that is busy, or ignores a request, gets its call after this all the same.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a session's failures suggest, since it was last checked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Suspicion {
    #[default]
    None,
    /// A request has failed.
    Refused,
    /// And the server's words were about the session.
    Blamed,
}

/// What came of one harmless request.
#[derive(PartialEq)]
enum Sign {
    /// Nothing speaks against the session.
    Fine,
    /// The session is gone, or the server cannot do this.
    Refused,
    /// The session is gone, or the server is failing for everybody.
    Failing,
    Lost,
}

impl Suspicion {
    /// The legacy revisions have no code for a lost session, so it takes the words.
    pub(crate) fn of(words: &str) -> Self {
        let words = words.to_lowercase();
        let blames = ["session", "initializ", "initialis"].iter().any(|it| words.contains(it));
        if blames { Self::Blamed } else { Self::Refused }
    }
}

impl Link {
    /// Gives the session up if the server no longer knows it. Fails if there is no token.
    pub(crate) async fn check(&self) -> Result<()> {
        let connection = &self.session.connection;
        let is_lost = match self.look().await? {
            Sign::Fine => false,
            Sign::Failing => timeout(PATIENCE, connection.could_be_replaced()).await == Ok(true),
            Sign::Refused | Sign::Lost => true,
        };
        if is_lost {
            debug!(server = self.server().name(), "renewing the session");
            connection.lost.cancel();
        }
        connection.clear_suspicion();
        Ok(())
    }

    async fn look(&self) -> Result<Sign> {
        if self.session.is_modern() {
            // It has no `ping` and no session, but its token and its era can be out of date.
            let is_lost = self.try_out(method::DISCOVER).await? == Sign::Lost;
            return Ok(if is_lost { Sign::Lost } else { Sign::Fine });
        }
        let is_blamed = self.session.connection.suspicion() == Suspicion::Blamed;
        let pinged = self.try_out(method::PING).await?;
        if pinged == Sign::Lost || (pinged == Sign::Fine && !is_blamed) {
            return Ok(pinged);
        }
        // Some servers answer a ping in any session, and some in none. All have to answer a list.
        let capabilities = &self.session.description.capabilities;
        match ListKind::ALL.into_iter().find(|kind| capabilities.has(kind.capability())) {
            Some(kind) => self.try_out(kind.method()).await,
            None => Ok(pinged),
        }
    }

    async fn try_out(&self, method: &str) -> Result<Sign> {
        match self.session.try_out(method, &self.tenant, PATIENCE).await {
            // Some servers answer 401 for a lost session. A handshake tells that from a bad token.
            Some(Err(error)) if error.wants_account() && !self.session.is_modern() => {
                Ok(Sign::Lost)
            }
            Some(Err(error)) if error.is_about_credentials() => Err(error),
            Some(outcome) => Ok(Sign::of(&outcome)),
            None => Ok(Sign::Fine),
        }
    }
}

impl Sign {
    fn of(outcome: &Result<Reply>) -> Self {
        match outcome {
            Ok(Ok(_)) => Self::Fine,
            Ok(Err(error)) if Suspicion::of(&error.message) == Suspicion::Blamed => Self::Refused,
            Ok(Err(error)) if error.code == code::METHOD_NOT_FOUND => Self::Fine,
            Ok(Err(_)) => Self::Failing,
            Err(error) if error.wants_new_session() => Self::Lost,
            Err(error) if error.blames_session() => Self::Refused,
            Err(error) => match error.kind {
                Kind::Status(429) => Self::Fine,
                Kind::Status(_) | Kind::Protocol => Self::Failing,
                _ => Self::Fine,
            },
        }
    }
}
