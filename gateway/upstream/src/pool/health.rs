//! Whether a server is up, and getting it back when it is not.

use std::mem;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use lockgate_net::is_due;
use lockgate_wire::{ListKind, Revision, method};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::Pool;
use crate::secrets::mask;
use crate::server::Server;
use crate::session::Session;
use crate::{Error, Kind, Notice, Result, Tenant, Upstream};

/// For this long, a failed handshake answers for the next.
const FAILURE_HOLDS: Duration = Duration::from_millis(250);
/// However often a server's health is asked for, it is probed no more often than this.
const PROBE_EVERY: Duration = Duration::from_secs(1);
/// A server that is slower than this may only be busy.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// Faults that go on are logged this often.
const WARN_EVERY: Duration = Duration::from_secs(10);

/// How a server is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Health {
    /// Whether it answers.
    pub state: State,
    /// When it came to that state, unless nobody has needed it yet.
    pub since: Option<Timestamp>,
    /// The revision of its last handshake.
    pub revision: Option<Revision>,
    /// What last went wrong, which is why it is down if it is.
    pub last_fault: Option<Fault>,
    /// The last lines that its processes wrote to stderr.
    pub stderr: Vec<String>,
    /// How many sessions or processes it has.
    pub sessions: usize,
}

/// Something that went wrong with a server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// One of a few words, such as `unreachable`.
    pub cause: &'static str,
    /// The whole story, for an operator.
    pub message: String,
    /// When it happened.
    pub time: Timestamp,
}

/// Whether a server answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Nobody has needed it yet.
    #[default]
    Unknown,
    /// It does.
    Up,
    /// It does not, or its last process has ended unasked.
    Down,
}

#[derive(Default)]
pub(crate) struct Status {
    pub(super) revision: Option<Revision>,
    state: State,
    since: Option<Timestamp>,
    last_fault: Option<Fault>,
    outage: Option<Outage>,
    retrying: bool,
    probed: Option<Instant>,
    warned: Option<Instant>,
    /// How many of its processes have answered their handshake, and run.
    processes: usize,
}

/// What failed, and so must work again before the server counts as up.
#[derive(Clone)]
struct Outage {
    tenant: Tenant,
    /// None if it was the handshake or a probe.
    list: Option<ListKind>,
    error: Error,
    at: Instant,
}

impl Upstream {
    /// How the server is doing, by all that has been heard of it.
    pub fn health(&self) -> Health {
        let sessions = self.0.slots.lock().count();
        let stderr = self.0.server.stderr.lock().iter().map(|line| mask(line)).collect();
        let status = self.0.server.status.lock();
        Health {
            state: status.state,
            since: status.since,
            revision: status.revision,
            last_fault: status.last_fault.clone(),
            stderr,
            sessions,
        }
    }

    /// Finds out whether a server on the network is still there. The end of a process is heard of
    /// without asking.
    pub async fn probe(&self) {
        let Some(session) = self.0.slots.lock().any().filter(|it| it.connection.http().is_some())
        else {
            return;
        };
        if !is_due(&mut self.0.server.status.lock().probed, PROBE_EVERY) || self.is_down() {
            return;
        }
        if session.is_lost() {
            // The handshake notes its own outcome.
            timeout(PROBE_TIMEOUT, self.connect(&session.connection.tenant)).await.ok();
        } else if let Err(error) = answers(&session).await {
            self.note_failure(&session.connection.tenant, None, &error);
        }
    }

    /// Whether the last attempt to reach it or to list failed.
    pub fn is_down(&self) -> bool {
        self.0.server.status.lock().outage.is_some()
    }

    /// Like [`Self::is_down`], but a server that answers one list badly still has its others.
    pub fn is_down_for(&self, list: ListKind) -> bool {
        let status = self.0.server.status.lock();
        let Some(outage) = &status.outage else { return false };
        outage.list == Some(list) || !outage.error.is_bad_answer()
    }

    /// Notes that a call got no answer. One call proves little, so the server is then probed.
    pub(crate) fn note_failed_call(&self, error: &Error) {
        let is_elsewhere = error.is_about_credentials() && self.0.server.config.is_personal();
        let is_noted = matches!(error.kind, Kind::Handshake { .. } | Kind::Exited);
        if is_elsewhere || is_noted || matches!(error.kind, Kind::Stopped | Kind::ShutDown) {
            return;
        }
        let mut status = self.0.server.status.lock();
        // What a server says of a call may hold that call's data.
        status.last_fault = Some(Fault::new(error, error.to_string()));
        if is_due(&mut status.warned, WARN_EVERY) {
            tracing::warn!(server = self.0.server.name(), %error, "a call got no answer");
        }
        if is_gone(error) {
            let upstream = self.clone();
            tokio::spawn(async move { upstream.probe().await });
        }
    }

    /// Notes a list that cannot be used, of a server that is up all the same.
    pub(crate) fn note_bad_list(&self, list: ListKind, error: &Error) {
        let server = &self.0.server;
        let message = format!("{}: {}", list.method(), error.details());
        let mut status = server.status.lock();
        if is_due(&mut status.warned, WARN_EVERY) {
            tracing::warn!(server = server.name(), error = message, "a list cannot be used");
        }
        status.last_fault = Some(Fault::new(error, message));
        drop(status);
        self.note_success(Some(list));
    }

    /// Notes that the handshake or a probe, or else `list`, failed for `tenant`.
    pub(crate) fn note_failure(&self, tenant: &Tenant, list: Option<ListKind>, error: &Error) {
        let server = &self.0.server;
        if server.config.is_personal() && !error.is_outage() {
            // What fails for one caller's token is no outage, and that caller can no longer test for one.
            self.end_outage_if(|outage| outage.tenant == *tenant);
            return;
        }
        let mut status = server.status.lock();
        let at = Instant::now();
        status.outage = Some(Outage { tenant: tenant.clone(), list, error: error.clone(), at });
        status.go_down(server, error);
        if !mem::replace(&mut status.retrying, true) {
            let retrying = retry(Arc::downgrade(&self.0));
            tokio::spawn(self.0.restarted.lock().clone().run_until_cancelled_owned(retrying));
        }
    }

    /// Notes that the handshake or a probe, or else `list`, worked. True if the server is thereby
    /// back.
    pub(crate) fn note_success(&self, list: Option<ListKind>) -> bool {
        self.end_outage_if(|outage| outage.list.is_none() || outage.list == list)
    }

    fn end_outage_if(&self, is_over: impl FnOnce(&mut Outage) -> bool) -> bool {
        let server = &self.0.server;
        let mut status = server.status.lock();
        let is_back = status.outage.take_if(is_over).is_some();
        if status.outage.is_none() {
            let state = if status.revision.is_some() { State::Up } else { State::Unknown };
            if status.enter(state) == State::Down {
                tracing::info!(server = server.name(), "the server is back");
            }
        }
        drop(status);
        if is_back {
            server.announce(Notice::Reconnected { tenant: Tenant::EVERYONE });
        }
        is_back
    }
}

impl Server {
    /// Notes that a process has answered its handshake.
    pub(crate) fn note_start(&self) {
        self.status.lock().processes += 1;
    }

    /// Notes the end of such a process, with the cause if nobody asked for it. The next use starts
    /// another, so nothing is tried meanwhile.
    pub(crate) fn note_exit(&self, unasked: Option<&Error>) {
        let mut status = self.status.lock();
        status.processes = status.processes.saturating_sub(1);
        let Some(error) = unasked else { return };
        if status.processes == 0 {
            return status.go_down(self, error);
        }
        status.last_fault = Some(Fault::new(error, error.details()));
        tracing::warn!(server = self.name(), %error, "one of the server's processes has ended");
    }
}

impl Status {
    pub(super) fn check_not_just_failed(&self) -> Result<()> {
        match &self.outage {
            Some(Outage { error, at, .. })
                if matches!(error.kind, Kind::Handshake { .. }) && at.elapsed() < FAILURE_HOLDS =>
            {
                Err(error.clone())
            }
            _ => Ok(()),
        }
    }

    fn go_down(&mut self, server: &Server, error: &Error) {
        self.last_fault = Some(Fault::new(error, error.details()));
        if self.enter(State::Down) != State::Down {
            tracing::warn!(server = server.name(), error = %error.details(), "the server is down");
        }
    }

    /// Returns the state before.
    fn enter(&mut self, state: State) -> State {
        if state != self.state {
            self.since = Some(Timestamp::now()).filter(|_| state != State::Unknown);
        }
        mem::replace(&mut self.state, state)
    }
}

impl Fault {
    fn new(error: &Error, message: String) -> Self {
        let cause = match error.kind {
            Kind::Setup => "setup",
            Kind::Unreachable | Kind::Broken => "unreachable",
            Kind::Handshake { .. } => "handshake",
            Kind::Credential | Kind::NeedsAccount => "credential",
            Kind::Status(_) => "status",
            Kind::Exited => "exited",
            Kind::Timeout => "timeout",
            Kind::Full => "limit",
            _ => "protocol",
        };
        Self { cause, message, time: Timestamp::now() }
    }
}

fn is_gone(error: &Error) -> bool {
    error.is_outage() || error.kind == Kind::Broken
}

/// Fails only if the server is gone. A refusal is an answer too.
async fn answers(session: &Session) -> Result<()> {
    // The modern revision has no `ping`. For an API, it stands for making a connection.
    let has_ping = !session.is_modern() || session.connection.server.config.openapi.is_some();
    let method = if has_ping { method::PING } else { method::DISCOVER };
    match session.try_out(method, &session.connection.tenant, PROBE_TIMEOUT).await {
        Some(Err(error)) if is_gone(&error) => Err(error),
        _ => Ok(()),
    }
}

async fn retry(pool: Weak<Pool>) -> Option<()> {
    let mut backoff = crate::backoff();
    loop {
        backoff.wait().await;
        let upstream = Upstream(pool.upgrade()?);
        let Outage { tenant, list, .. } = {
            let mut status = upstream.0.server.status.lock();
            status.retrying = status.outage.is_some();
            status.outage.clone()?
        };
        // A handshake and a list each note their own outcome.
        match (upstream.connect(&tenant).await, list) {
            (Ok(link), Some(list)) => _ = link.list(list).await,
            (Ok(link), None) if upstream.is_down() && answers(&link.session).await.is_ok() => {
                upstream.note_success(None);
            }
            _ => {}
        }
    }
}
