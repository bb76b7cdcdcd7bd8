//! What the log needs done as time passes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lockgate_store::Error;

use crate::Engine;
use crate::clock::{Clocks, Jump};

/// How often there is a look for something to do.
const BEAT: Duration = Duration::from_secs(2);
/// The least time between two records of failed authentication.
const FAILURES_EVERY: Duration = Duration::from_mins(1);
/// How often new records are added to the statistics.
const ADD_UP: Duration = Duration::from_secs(5);
/// The pause after a chore has failed.
const RETRY: Duration = Duration::from_secs(10);
/// Payloads outlive their retention by a tenth of it, and by no more than this.
const RETENTION_LAG: Duration = Duration::from_hours(1);
/// Erasure cannot be undone, so a clock that has jumped ahead gets this long to be put right.
const DOUBT: Duration = Duration::from_hours(1);

impl Engine {
    /// Looks after the log until the gateway stops.
    pub(crate) async fn keep_log(self) {
        let store = self.store();
        let failures = self.repeat("recording failed authentication", || async {
            Ok(if self.identity().log_failures().await? { FAILURES_EVERY } else { BEAT })
        });
        let tidying =
            self.repeat("tidying the store", || async { store.upkeep.tidy().await.map(|()| BEAT) });
        let counting = self.repeat("adding up the statistics", || async {
            Ok(if store.upkeep.add_up().await? { Duration::ZERO } else { ADD_UP })
        });
        tokio::join!(failures, tidying, counting, self.erase_by_age(), self.follow_clock());
    }

    async fn erase_by_age(&self) {
        let clocks = Clocks::new();
        let chore = || async {
            let jump = clocks.look();
            let Some(retention) = self.config().audit.retention else { return Ok(BEAT) };
            if jump == Some(Jump::Ahead) {
                tracing::warn!("retention waits for an hour, in case the clock is wrong");
                return Ok(DOUBT);
            }
            self.store().upkeep.erase_aged(retention).await?;
            Ok((retention / 10).clamp(BEAT, RETENTION_LAG))
        };
        self.repeat("erasing old payloads", chore).await;
    }

    async fn follow_clock(&self) {
        // The clock may have been anywhere before this start.
        let (clocks, must_redate) = (Clocks::new(), AtomicBool::new(true));
        let chore = || async {
            if let Some(jump) = clocks.look() {
                tracing::warn!(direction = ?jump, "the clock has jumped");
                must_redate.fetch_or(jump == Jump::Back, Relaxed);
            }
            if must_redate.load(Relaxed) {
                self.store().upkeep.redate().await?;
                must_redate.store(false, Relaxed);
            }
            self.store().upkeep.drop_lapsed().await.map(|()| BEAT)
        };
        self.repeat("following the clock", chore).await;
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
