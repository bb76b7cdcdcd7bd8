//! Whether a server is up, and getting it back when it is not.

use std::sync::{Arc, Weak};
use std::time::Duration;

use lockgate_wire::{ListKind, Revision};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Pool;
use crate::{Error, Link, Notice, Tenant};

/// For this long, a failed handshake answers for the next.
const FAILURE_HOLDS: Duration = Duration::from_millis(250);

/// How a server is doing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// Whether it answers.
    pub state: State,
    /// The revision of its last handshake.
    pub revision: Option<Revision>,
    /// Why it was last down.
    pub last_error: Option<String>,
    /// The last lines that its processes wrote to stderr.
    pub stderr: Vec<String>,
    /// How many sessions or processes it has.
    pub sessions: usize,
}

/// Whether a server answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Nobody has needed it yet.
    Unknown,
    /// It does.
    Up,
    /// A handshake or a list failed, and is being tried again.
    Down,
}

#[derive(Debug, Default)]
pub(super) struct Status {
    revision: Option<Revision>,
    last_failure: Option<(Instant, Error)>,
    outage: Option<Outage>,
    retrying: bool,
}

/// What failed, and so must work again before the server counts as up.
#[derive(Debug, Clone)]
struct Outage {
    tenant: Tenant,
    /// None if it was the handshake.
    list: Option<ListKind>,
}

impl Pool {
    pub(crate) fn health(&self) -> Health {
        let sessions = self.slots.lock().count();
        let status = self.status.lock();
        Health {
            state: match (&status.outage, status.revision) {
                (Some(_), _) => State::Down,
                (None, Some(_)) => State::Up,
                (None, None) => State::Unknown,
            },
            revision: status.revision,
            last_error: status.last_failure.as_ref().map(|(_, error)| error.to_string()),
            stderr: self.server.stderr.lock().to_vec(),
            sessions,
        }
    }

    pub(crate) fn is_down(&self) -> bool {
        self.status.lock().outage.is_some()
    }

    pub(crate) fn is_down_for(&self, kind: ListKind) -> bool {
        let status = self.status.lock();
        let has_answered = matches!(
            status.last_failure,
            Some((_, Error::Rpc(_) | Error::Protocol(_) | Error::TooLarge { .. }))
        );
        status.outage.as_ref().is_some_and(|outage| !has_answered || outage.list == Some(kind))
    }

    /// Notes that the handshake, or else `list`, failed for `tenant`.
    pub(crate) fn note_failure(
        self: &Arc<Self>,
        tenant: &Tenant,
        list: Option<ListKind>,
        error: &Error,
    ) {
        if self.server.config.is_personal() && !error.is_outage() {
            return self.note_own_failure(tenant);
        }
        let mut status = self.status.lock();
        status.last_failure = Some((Instant::now(), error.clone()));
        if status.outage.replace(Outage { tenant: tenant.clone(), list }).is_none() {
            tracing::warn!(server = self.server.name(), %error, "the server is down");
        }
        if !std::mem::replace(&mut status.retrying, true) {
            let stopped = self.server.stopped.clone();
            tokio::spawn(stopped.run_until_cancelled_owned(retry(Arc::downgrade(self))));
        }
    }

    /// Notes that the handshake, or else `list`, worked. True if the server is thereby back.
    pub(crate) fn note_success(&self, list: Option<ListKind>) -> bool {
        let is_over = |outage: &mut Outage| outage.list.is_none() || outage.list == list;
        let is_back = self.status.lock().outage.take_if(is_over).is_some();
        if is_back {
            tracing::info!(server = self.server.name(), "the server is back");
            self.server.announce(Notice::Reconnected { tenant: Tenant::EVERYONE });
        }
        is_back
    }

    /// What fails for one caller's token is no outage, and that caller can no longer test for one.
    fn note_own_failure(&self, tenant: &Tenant) {
        if self.status.lock().outage.take_if(|outage| outage.tenant == *tenant).is_some() {
            self.server.announce(Notice::Reconnected { tenant: Tenant::EVERYONE });
        }
    }

    pub(super) fn note_connected(&self, revision: Revision) -> bool {
        self.status.lock().revision = Some(revision);
        self.note_success(None)
    }
}

impl Status {
    pub(super) fn check_not_just_failed(&self) -> Result<(), Error> {
        match &self.last_failure {
            Some((at, error @ Error::Handshake(_)))
                if self.outage.is_some() && at.elapsed() < FAILURE_HOLDS =>
            {
                Err(error.clone())
            }
            _ => Ok(()),
        }
    }
}

async fn retry(pool: Weak<Pool>) -> Option<()> {
    let mut backoff = crate::backoff();
    loop {
        backoff.wait().await;
        let pool = pool.upgrade()?;
        let Outage { tenant, list } = {
            let mut status = pool.status.lock();
            status.retrying = status.outage.is_some();
            status.outage.clone()?
        };
        // Each attempt notes its own outcome.
        match (Link::open(&pool, &tenant).await, list) {
            (Ok(link), Some(list)) => drop(link.list(list).await),
            (Ok(_), None) => drop(pool.note_success(None)),
            (Err(_), _) => {}
        }
    }
}
