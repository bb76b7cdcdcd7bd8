//! A connection whose handshake is done.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lockgate_wire::{Client, Params, toward_server};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::Description;
use crate::connection::{InFlight, Owned};

/// How often whoever waits for a session to be let go of looks at it.
pub(crate) const LOOK_EVERY: Duration = Duration::from_millis(20);

pub(crate) struct Session {
    pub(crate) connection: Owned,
    pub(crate) description: Arc<Description>,
    pub(crate) last_used: Mutex<Instant>,
}

/// How a server is greeted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Era {
    Modern,
    Legacy,
    OldSse,
}

impl Session {
    pub(crate) fn new(connection: Owned, description: Description) -> Self {
        connection.revision.get_or_init(|| description.revision);
        Self { connection, description: description.into(), last_used: Instant::now().into() }
    }

    pub(crate) fn era(&self) -> Era {
        match self.connection.http() {
            Some(http) => http.era,
            None if self.is_modern() => Era::Modern,
            None => Era::Legacy,
        }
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

    /// When the session was last let go of; none while anyone but the pool holds it.
    pub(crate) fn idle_since(self: &Arc<Self>) -> Option<Instant> {
        (Arc::strong_count(self) == 1).then(|| *self.last_used.lock())
    }
}
