//! Starting, keeping house, and stopping.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::future::join_all;
use lockgate_audit::{Event, Record};
use lockgate_config::{Config, ServerName};
use lockgate_core::command::{Expire, Remind};
use lockgate_policy::Policy;
use lockgate_store::{Access, Store};
use lockgate_telemetry::Telemetry;
use tokio::time::timeout;

use crate::call::Turns;
use crate::catalog::Catalog;
use crate::reload::Edition;
use crate::{Engine, Parts};

/// How long calls that were cut off may take to be recorded when the gateway stops.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// How long the store may take to answer a probe. One that hangs is as bad as one that fails.
pub(crate) const PROBE: Duration = Duration::from_secs(3);
/// How often held calls are checked for expiry, and for reminders that are due.
const SWEEP: Duration = Duration::from_millis(500);

/// Why the gateway did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
    /// The identity provider's settings cannot be used.
    #[error("[auth.oidc]: {0}")]
    Provider(lockgate_net::Error),
    /// A server's settings cannot be used.
    #[error("server `{0}`: {1}")]
    Server(ServerName, lockgate_upstream::Error),
    /// A check's settings cannot be used.
    #[error("[checks.{0}]: {1}")]
    Check(String, lockgate_net::Error),
    /// The embeddings endpoint's settings cannot be used.
    #[error("[search]: {0}")]
    Search(lockgate_net::Error),
    /// The policy names a check that the config lacks.
    #[error(transparent)]
    Policy(#[from] lockgate_config::Diagnostics),
    /// The collector's settings cannot be used.
    #[error("[tracing]: {0}")]
    Tracing(lockgate_net::Error),
    /// Deliveries cannot start.
    #[error(transparent)]
    Outbox(#[from] lockgate_outbox::StartError),
}

impl Engine {
    /// Opens the store, logs the start and takes up the calls that the last gateway left.
    /// `supervisor` is our own executable, which servers' processes are started under.
    pub async fn start(
        config: Arc<Config>,
        policy: Arc<Policy>,
        supervisor: PathBuf,
    ) -> Result<Self, StartError> {
        let store = Store::open(&config.store, Access::Serve)?;
        // A file that is not there yet, or cannot be read, says nothing of the log.
        let kept = config.audit.checkpoint_file.as_ref().and_then(|it| std::fs::read(it).ok());
        if let Some(checkpoint) = kept.filter(|it| !it.is_empty()) {
            store.feed.confirm(checkpoint).await?;
        }
        let catalog = Catalog::new(&config, store.clone(), supervisor)?;
        let edition = Edition::new(config.clone(), policy, catalog, &store, None).await?;
        store.enforce(&edition.rules);
        edition.outbox.begin().await;
        let parts = Parts {
            telemetry: Telemetry::start(config.tracing.as_ref()).map_err(StartError::Tracing)?,
            edition: ArcSwap::from_pointee(edition),
            refusal: Default::default(),
            has_given_notice: Default::default(),
            running: Default::default(),
            remote_requests: Default::default(),
            turns: Turns::new(),
            left: Default::default(),
            drivers: Default::default(),
            closing: Default::default(),
            store,
        };
        let engine = Self(Arc::new(parts));
        let started = Record::of(Event::GatewayStarted).with("release", env!("CARGO_PKG_VERSION"));
        engine.store().recorder.log(started, None).await?;
        engine.log_config(&engine.edition()).await?;
        engine.log_policy(&engine.policy()).await?;
        engine.store().upkeep.take_stock().await?;
        engine.join_replicas().await?;
        tokio::spawn(engine.clone().sweep());
        tokio::spawn(engine.clone().keep_log());
        Ok(engine)
    }

    /// Says from now on that the gateway is not ready, though it serves as before.
    pub fn give_notice(&self) {
        self.0.has_given_notice.store(true, Relaxed);
    }

    /// Answers those who wait for approvals and tasks with how things stand, as the gateway is about
    /// to stop.
    pub fn release_waiters(&self) {
        self.0.closing.cancel();
    }

    /// Returns once the gateway is about to stop.
    pub async fn closed(&self) {
        self.0.closing.cancelled().await;
    }

    /// Returns once no call is out at a server. Servers' tasks are left for the next start.
    pub async fn drain(&self) {
        self.release_waiters();
        self.0.drivers.close();
        self.0.drivers.wait().await;
    }

    /// Stops the servers, with whatever still runs there, and logs and signs the stop. Held calls
    /// are left for the next start.
    pub async fn shutdown(&self) {
        self.release_waiters();
        self.make_room();
        self.catalog().shutdown().await;
        timeout(LAST_WORDS, self.drain()).await.ok();
        let failures = self.identity().log_failures().await;
        let uses = self.identity().save_key_uses().await;
        let counted = self.store().upkeep.take_stock().await;
        let stopped = self.store().recorder.log(Record::of(Event::GatewayStopped), None).await;
        if let Err(error) = failures.and(uses).and(counted).and(stopped) {
            tracing::error!(%error, "the stop was not recorded");
        }
        let outbox = self.edition().outbox.clone();
        tokio::join!(outbox.stop(), self.telemetry().stop());
        self.leave_replicas().await;
        self.store().consolidate().await;
    }

    /// False once only a restart can make the gateway serve again.
    pub fn is_alive(&self) -> bool {
        self.store().is_alive()
    }

    /// Whether calls could be served and recorded now, and the gateway means to go on.
    pub async fn is_ready(&self) -> bool {
        let is_leaving = self.0.has_given_notice.load(Relaxed) || self.0.closing.is_cancelled();
        let store = self.store();
        !is_leaving
            && timeout(PROBE, store.is_writable()).await.unwrap_or(false)
            && !store.feed.is_halted()
    }

    async fn sweep(self) {
        while self.pause(SWEEP).await {
            // The writer logs any fault, and the next sweep tries again.
            let overdue = self.store().overdue().await.unwrap_or_default();
            join_all(overdue.into_iter().map(|call| self.store().run(Expire(call)))).await;
            let neglected = self.store().neglected().await.unwrap_or_default();
            let remind = |call| self.store().run(Remind { call, rules: self.rules() });
            join_all(neglected.into_iter().map(remind)).await;
        }
    }

    /// Sleeps, and returns false if the gateway begins to stop meanwhile.
    pub(crate) async fn pause(&self, duration: Duration) -> bool {
        self.0.closing.run_until_cancelled(tokio::time::sleep(duration)).await.is_some()
    }
}
