//! Several gateways on one store: which of them are alive, and how they hear of each other.

mod broadcast;

use std::time::Duration;

pub(crate) use broadcast::{broadcast, listen};
use lockgate_wire::Json;
use tokio::sync::broadcast::Receiver;
use tokio::sync::watch;

use crate::{CallId, Result, Store};

/// A replica that has been silent this long is taken for dead.
const LEASE: Duration = Duration::from_secs(10);

/// What a replica hears from the others.
#[derive(Debug, Clone)]
pub enum Signal {
    /// What one of them has said.
    Message(Json),
    /// Something may have been said unheard.
    Missed,
}

impl Store {
    /// How often [`Self::renew_lease`] is to be called.
    pub const RENEW_EVERY: Duration = Duration::from_secs(2);

    /// Whether other replicas may be serving from this store.
    pub fn is_shared(&self) -> bool {
        self.readers.is_shared()
    }

    /// Shows that this replica is alive. With `evict`, it ends the leases that have lapsed, so that
    /// their calls can be recovered.
    pub async fn renew_lease(&self, evict: bool) -> Result<()> {
        let renewed = self.write(move |tx| {
            let (lease, now, expires) = (tx.replica, tx.now, tx.after(LEASE));
            let sql = "INSERT INTO leases VALUES (?1, ?2, ?3) ON CONFLICT (id) DO UPDATE SET expires = ?3";
            tx.execute(sql, &[&lease, &now, &expires])?;
            if evict {
                tx.execute("DELETE FROM leases WHERE expires <= ?1", &[&now])?;
            }
            let eldest = "SELECT id FROM leases WHERE expires > ?1 ORDER BY since, id LIMIT 1";
            Ok(tx.db.value(eldest, &[&now])?.as_ref() == Some(lease))
        });
        let renewed = renewed.await;
        let leads = matches!(renewed, Ok(true));
        self.watchers.leading.send_if_modified(|led| std::mem::replace(led, leads) != leads);
        renewed.map(drop)
    }

    /// Lets the other replicas take over at once.
    pub async fn release_lease(&self) -> Result<()> {
        self.watchers.leading.send_replace(false);
        self.write(|tx| {
            tx.execute("DELETE FROM leases WHERE id = ?1", &[&{ tx.replica }]).map(drop)
        })
        .await
    }

    /// Whether this is the replica that does what only one should: the eldest that is alive.
    pub fn leading(&self) -> watch::Receiver<bool> {
        self.watchers.leading.subscribe()
    }

    /// Says something to the other replicas. It is sealed on its way, and stored nowhere.
    pub async fn signal(&self, message: Json) -> Result<()> {
        if !self.is_shared() {
            return Ok(());
        }
        self.write(move |tx| {
            tx.changes.signals.push(message);
            Ok(())
        })
        .await
    }

    /// Wakes those who watch a call at other replicas, though nothing stored has changed.
    pub async fn nudge(&self, call: &CallId) -> Result<()> {
        if !self.is_shared() {
            return Ok(());
        }
        let call = call.clone();
        self.write(move |tx| {
            tx.changes.calls.push(call);
            Ok(())
        })
        .await
    }

    /// What the other replicas say from now on.
    pub fn signals(&self) -> Receiver<Signal> {
        self.watchers.signals.subscribe()
    }
}
