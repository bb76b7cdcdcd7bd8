//! Several gateways on one store: which of them are alive, and how they hear of each other.

mod broadcast;

use std::time::Duration;

pub(crate) use broadcast::{broadcast, listen};
use lockgate_wire::Json;
use tokio::sync::broadcast::Receiver;

use crate::watch::Changes;
use crate::{CallId, Replicas, Result};

/// A replica that has been silent this long is taken for dead.
const LEASE: Duration = Duration::from_secs(10);

impl Replicas {
    /// How often [`Self::renew_lease`] is to be called.
    pub const RENEW_EVERY: Duration = Duration::from_secs(2);

    /// Whether other replicas may be serving from this store.
    pub fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    /// Shows that this replica is alive. With `evict`, it ends the leases that have lapsed, so that
    /// their calls can be recovered.
    pub async fn renew_lease(&self, evict: bool) -> Result<()> {
        let renewed = self.write(move |tx| {
            let sql = "INSERT INTO leases (id, since, expires) VALUES (?1, ?2, ?3)
                ON CONFLICT (id) DO UPDATE SET expires = ?3";
            tx.execute(sql, &[tx.replica, &tx.now, &tx.after(LEASE)])?;
            if evict {
                tx.drop_expired(&["leases"])?;
            }
            let eldest = "SELECT id FROM leases WHERE expires > ?1 ORDER BY since, id LIMIT 1";
            Ok(tx.db.one(eldest, &[&tx.now])?.as_ref() == Some(tx.replica))
        });
        let renewed = renewed.await;
        let leads = matches!(renewed, Ok(true));
        self.watchers.leading.send_if_modified(|led| std::mem::replace(led, leads) != leads);
        renewed.map(drop)
    }

    /// Lets the other replicas take over at once.
    pub async fn release_lease(&self) -> Result<()> {
        self.watchers.leading.send_replace(false);
        self.execute("DELETE FROM leases WHERE id = ?1", &[&self.writer.shared.replica]).await
    }

    /// Says something to the other replicas. It is sealed on its way, and stored nowhere.
    pub async fn signal(&self, message: Json) -> Result<()> {
        self.announce(|changes| changes.signals.push(message)).await
    }

    /// Wakes those who watch a call at other replicas, though nothing stored has changed.
    pub async fn nudge(&self, call: &CallId) -> Result<()> {
        let call = call.clone();
        self.announce(|changes| changes.calls.push(call)).await
    }

    /// What the other replicas say from now on. None means that something may have gone unheard.
    pub fn signals(&self) -> Receiver<Option<Json>> {
        self.watchers.signals.subscribe()
    }

    async fn announce(
        &self,
        note: impl FnOnce(&mut Changes) + Clone + Send + 'static,
    ) -> Result<()> {
        if !self.is_shared() {
            return Ok(());
        }
        self.write(|tx| {
            note(&mut tx.changes);
            Ok(())
        })
        .await
    }
}
