//! Whether a server is up, and getting it back when it is not.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use lockgate_wire::{ListKind, Revision};
use serde::{Deserialize, Serialize};

use super::Pool;
use crate::secrets::mask;
use crate::{Error, Kind, Notice, Result, Tenant, Upstream};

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

#[derive(Default)]
pub(super) struct Status {
    pub(super) revision: Option<Revision>,
    last_failure: Option<(Instant, Error)>,
    outage: Option<Outage>,
    retrying: bool,
}

/// What failed, and so must work again before the server counts as up.
#[derive(Clone)]
struct Outage {
    tenant: Tenant,
    /// None if it was the handshake.
    list: Option<ListKind>,
}

impl Upstream {
    /// How the server is doing.
    pub fn health(&self) -> Health {
        let sessions = self.0.slots.lock().count();
        let stderr = self.0.server.stderr.lock().iter().map(|line| mask(line)).collect();
        let status = self.0.status.lock();
        Health {
            state: match (&status.outage, status.revision) {
                (Some(_), _) => State::Down,
                (None, Some(_)) => State::Up,
                (None, None) => State::Unknown,
            },
            revision: status.revision,
            last_error: status.last_failure.as_ref().map(|(_, error)| error.details()),
            stderr,
            sessions,
        }
    }

    /// Whether the last attempt to connect or to list failed.
    pub fn is_down(&self) -> bool {
        self.0.status.lock().outage.is_some()
    }

    /// Like [`Self::is_down`], but a server that answers one list badly still has its others.
    pub fn is_down_for(&self, list: ListKind) -> bool {
        let status = self.0.status.lock();
        let (Some(outage), Some((_, error))) = (&status.outage, &status.last_failure) else {
            return false;
        };
        outage.list == Some(list)
            || !matches!(error.kind, Kind::Rpc | Kind::Protocol | Kind::TooLarge)
    }

    /// Notes that the handshake, or else `list`, failed for `tenant`.
    pub(crate) fn note_failure(&self, tenant: &Tenant, list: Option<ListKind>, error: &Error) {
        let server = &self.0.server;
        if server.config.is_personal() && !error.is_outage() {
            // What fails for one caller's token is no outage, and that caller can no longer test for one.
            self.end_outage_if(|outage| outage.tenant == *tenant);
            return;
        }
        let mut status = self.0.status.lock();
        status.last_failure = Some((Instant::now(), error.clone()));
        if status.outage.replace(Outage { tenant: tenant.clone(), list }).is_none() {
            tracing::warn!(server = server.name(), error = %error.details(), "the server is down");
        }
        if !std::mem::replace(&mut status.retrying, true) {
            let retrying = retry(Arc::downgrade(&self.0));
            tokio::spawn(self.0.restarted.lock().clone().run_until_cancelled_owned(retrying));
        }
    }

    /// Notes that the handshake, or else `list`, worked. True if the server is thereby back.
    pub(crate) fn note_success(&self, list: Option<ListKind>) -> bool {
        self.end_outage_if(|outage| outage.list.is_none() || outage.list == list)
    }

    fn end_outage_if(&self, is_over: impl FnOnce(&mut Outage) -> bool) -> bool {
        let is_back = self.0.status.lock().outage.take_if(is_over).is_some();
        if is_back {
            tracing::info!(server = self.0.server.name(), "the server is back");
            self.0.server.announce(Notice::Reconnected { tenant: Tenant::EVERYONE });
        }
        is_back
    }
}

impl Status {
    pub(super) fn check_not_just_failed(&self) -> Result<()> {
        if let (Some(_), Some((at, error))) = (&self.outage, &self.last_failure)
            && matches!(error.kind, Kind::Handshake { .. })
            && at.elapsed() < FAILURE_HOLDS
        {
            return Err(error.clone());
        }
        Ok(())
    }
}

async fn retry(pool: Weak<Pool>) -> Option<()> {
    let mut backoff = crate::backoff();
    loop {
        backoff.wait().await;
        let upstream = Upstream(pool.upgrade()?);
        let Outage { tenant, list } = {
            let mut status = upstream.0.status.lock();
            status.retrying = status.outage.is_some();
            status.outage.clone()?
        };
        // Each attempt notes its own outcome.
        match (upstream.connect(&tenant).await, list) {
            (Ok(link), Some(list)) => _ = link.list(list).await,
            (Ok(_), None) => _ = upstream.note_success(None),
            (Err(_), _) => {}
        }
    }
}
