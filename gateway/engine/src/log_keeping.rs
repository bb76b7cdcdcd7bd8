//! What the log needs done as time passes.

use std::time::Duration;

use lockgate_store::Error;

use crate::Engine;

/// How often there is a look for something to do.
const BEAT: Duration = Duration::from_secs(2);
/// The least time between two records of failed authentication.
const FAILURES_EVERY: Duration = Duration::from_mins(1);
/// The least time between two writes of when keys were used.
const USES_EVERY: Duration = Duration::from_mins(1);
/// How often new records are added to the statistics.
const ADD_UP: Duration = Duration::from_secs(5);
/// The pause after a chore has failed.
const RETRY: Duration = Duration::from_secs(10);
/// Payloads outlive their retention by a tenth of it, and by no more than this.
const RETENTION_LAG: Duration = Duration::from_hours(1);
/// How often the bytes that principals have stored are saved, and read from other replicas.
const TAKE_STOCK: Duration = Duration::from_mins(1);

impl Engine {
    /// Looks after the log until the gateway stops.
    pub(crate) async fn keep_log(self) {
        let store = self.store();
        let failures = self.repeat("recording failed authentication", || async {
            Ok(if self.identity().log_failures().await? { FAILURES_EVERY } else { BEAT })
        });
        let uses = self.repeat("noting when keys were used", || async {
            Ok(if self.identity().save_key_uses().await? { USES_EVERY } else { BEAT })
        });
        let tidying = self.repeat("tidying the store", || async {
            store.upkeep.tidy(&self.policy()).await.map(|()| BEAT)
        });
        let sweeping = self.repeat("dropping what has lapsed", || async {
            Ok(if store.upkeep.sweep().await? { Duration::ZERO } else { BEAT })
        });
        let counting = self.repeat("adding up the statistics", || async {
            let leads = *store.feed.leading().borrow();
            Ok(if leads && store.upkeep.add_up().await? { Duration::ZERO } else { ADD_UP })
        });
        let stocktaking = async {
            // The start has taken stock.
            if self.pause(TAKE_STOCK).await {
                let chore = || async { store.upkeep.take_stock().await.map(|()| TAKE_STOCK) };
                self.repeat("counting what principals have stored", chore).await;
            }
        };
        let ageing = self.repeat("erasing old payloads", || async {
            let Some(retention) = self.config().audit.retention else { return Ok(BEAT) };
            store.upkeep.erase_aged(retention).await?;
            Ok((retention / 10).clamp(BEAT, RETENTION_LAG))
        });
        tokio::join!(failures, uses, tidying, sweeping, counting, stocktaking, ageing);
    }

    /// Does a chore again and again. Each time, it says how long to wait for the next.
    async fn repeat<F: Future<Output = Result<Duration, Error>>>(
        &self,
        what: &str,
        chore: impl Fn() -> F,
    ) {
        loop {
            let pause = chore().await.unwrap_or_else(|error| {
                tracing::warn!(%error, "{what} failed, and will be tried again");
                RETRY
            });
            if !self.pause(pause).await {
                return;
            }
        }
    }
}
