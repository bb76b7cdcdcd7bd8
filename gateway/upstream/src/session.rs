//! A connection whose handshake is done.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use lockgate_wire::{Client, Params, Reply, toward_server};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::connection::{InFlight, Owned};
use crate::{Description, Result, Tenant};

/// How often whoever waits for a session to be let go of looks at it.
pub(crate) const LOOK_EVERY: Duration = Duration::from_millis(20);

pub(crate) struct Session {
    pub(crate) connection: Owned,
    pub(crate) description: Arc<Description>,
    pub(crate) last_used: Mutex<Instant>,
    /// Why the session before it ended, until a caller has been told.
    pub(crate) loss: Mutex<Option<Loss>>,
    has_run_tool: AtomicBool,
    /// Cloned by each subscription while it only waits for updates.
    pub(crate) watchers: Arc<()>,
}

/// How a server is greeted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Era {
    Modern,
    Legacy,
    OldSse,
}

/// What a tenant's sessions differ in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// Each request declares its own client's capabilities.
    Modern,
    Legacy,
    LegacyWithApps,
}

/// Why a session has ended, and with it whatever its server kept from its calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum Loss {
    /// Its slot was needed.
    #[display("it had to make room for another caller's (`max_sessions`)")]
    Evicted,
    /// Nobody used it.
    #[display("it was not used for too long (`reap_after`)")]
    Reaped,
    /// [`crate::Upstream::restart`].
    #[display("an operator restarted the server")]
    Restarted,
    /// Its tokens are another account's now.
    #[display("its user's account changed")]
    NewAccount,
    /// Its process exited, or its server forgot it.
    #[display("the server ended it")]
    Ended,
}

impl Form {
    pub(crate) const ALL: [Self; 3] = [Self::Modern, Self::Legacy, Self::LegacyWithApps];

    pub(crate) fn of(is_modern: bool, tenant: &Tenant) -> Self {
        match is_modern {
            true => Self::Modern,
            false if tenant.has_apps() => Self::LegacyWithApps,
            false => Self::Legacy,
        }
    }
}

impl Session {
    pub(crate) fn new(connection: Owned, description: Description) -> Self {
        connection.revision.get_or_init(|| description.revision);
        if connection.http().is_none() {
            connection.server.note_start();
        }
        Self {
            connection,
            description: description.into(),
            last_used: Instant::now().into(),
            loss: Mutex::default(),
            has_run_tool: false.into(),
            watchers: Arc::default(),
        }
    }

    pub(crate) fn era(&self) -> Era {
        match self.connection.http() {
            Some(http) => http.era,
            None if self.is_modern() => Era::Modern,
            None => Era::Legacy,
        }
    }

    pub(crate) fn form(&self) -> Form {
        Form::of(self.is_modern(), &self.connection.tenant)
    }

    pub(crate) fn note_tool_call(&self) {
        self.has_run_tool.store(true, Ordering::Relaxed);
    }

    /// Whether the server may keep something that would end with this session.
    pub(crate) fn has_state(&self) -> bool {
        self.has_run_tool.load(Ordering::Relaxed)
            && self.connection.http().is_none_or(|http| http.has_session())
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.description.revision.is_modern()
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.connection.lost.is_cancelled()
    }

    /// Sends a request that is not a call, on behalf of `client`.
    pub(crate) fn send(&self, method: &str, mut params: Params, client: &Client) -> InFlight {
        if self.is_modern() {
            toward_server::introduce(&mut params.meta, client, method.starts_with("tasks/"));
        }
        self.connection.send(method, params)
    }

    /// Sends a request without parameters, as the gateway. None if `patience` runs out first.
    pub(crate) async fn try_out(
        &self,
        method: &str,
        tenant: &Tenant,
        patience: Duration,
    ) -> Option<Result<Reply>> {
        let client = self.connection.server.client(tenant);
        let request = self.send(method, Params::default(), &client);
        timeout(patience, request.reply()).await.ok()
    }

    /// Closes a session that has left the pool, once nobody uses it or `grace` is over.
    pub(crate) async fn close_within(self: Arc<Self>, grace: Duration) {
        let let_go = async {
            while self.idle_since().is_none() {
                sleep(LOOK_EVERY).await;
            }
        };
        let _ = timeout(grace, let_go).await;
        self.connection.close().await;
    }

    /// Whether anyone holds it besides the pool and its watchers.
    pub(crate) fn is_busy(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > Arc::strong_count(&self.watchers)
    }

    /// When the session was last let go of; none while anyone but the pool holds it.
    pub(crate) fn idle_since(self: &Arc<Self>) -> Option<Instant> {
        (Arc::strong_count(self) == 1).then(|| *self.last_used.lock())
    }
}
