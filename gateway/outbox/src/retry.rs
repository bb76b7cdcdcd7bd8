//! Why a delivery failed, and when to try it again.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::time::Duration;

use lockgate_net::Backoff;
use tokio_util::sync::CancellationToken;

const LONGEST_WAIT: Duration = Duration::from_mins(1);
/// The most that a destination's own wish counts for, so that a wrong date cannot silence it.
const LONGEST_ASKED: Duration = Duration::from_hours(1);
/// How long one attempt may take.
const PATIENCE: Duration = Duration::from_secs(20);

/// Why an attempt failed. The text is logged, so it holds no secret and no URL's path.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The same may well succeed later.
    #[error("{cause}")]
    Passing { cause: String, retry_after: Option<Duration> },
    /// The destination will not take this.
    #[error("{0}")]
    Refused(String),
    /// It would take less.
    #[error("it answered that the request is too large")]
    TooLarge,
}

/// The attempts at one destination.
#[derive(Debug, Default)]
pub(crate) struct Retries {
    /// None while it does not fail.
    backoff: Option<Backoff>,
}

impl Failure {
    pub(crate) fn passing(cause: impl Display) -> Self {
        Self::Passing { cause: cause.to_string(), retry_after: None }
    }
}

impl From<lockgate_store::Error> for Failure {
    fn from(error: lockgate_store::Error) -> Self {
        Self::passing(error)
    }
}

impl Retries {
    /// Waits until the next attempt is due. Draining makes it due at once, unless the destination
    /// has asked for time: then there is no further attempt.
    pub(crate) async fn wait(
        &mut self,
        failure: &Failure,
        draining: &CancellationToken,
    ) -> ControlFlow<()> {
        let asked = match failure {
            Failure::Passing { retry_after, .. } => *retry_after,
            Failure::Refused(_) | Failure::TooLarge => None,
        };
        let wait = self.next_wait(asked);
        tracing::warn!(%failure, "not delivered; trying again in {wait:.1?}");
        match draining.run_until_cancelled(tokio::time::sleep(wait)).await {
            None if asked.is_some() => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    }

    pub(crate) fn succeeded(&mut self) {
        if self.backoff.take().is_some() {
            tracing::info!("delivering again");
        }
    }

    fn next_wait(&mut self, asked: Option<Duration>) -> Duration {
        let backoff = self.backoff.get_or_insert_with(|| Backoff::up_to(LONGEST_WAIT));
        backoff.next_pause().max(asked.unwrap_or_default().min(LONGEST_ASKED))
    }
}

/// Fails an attempt that takes too long.
pub(crate) async fn in_time<T>(
    attempt: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let late = |_| Failure::passing(format_args!("it did not answer within {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, attempt).await.map_err(late)?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_minute_and_begin_anew_after_a_success() {
        let mut retries = Retries::default();
        for full in [500, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000] {
            assert!((full / 2..=full).contains(&retries.next_wait(None).as_millis()), "{full}");
        }
        retries.succeeded();
        assert!(retries.next_wait(None).as_millis() <= 500);
    }

    #[test]
    fn a_destination_can_lengthen_a_wait_up_to_an_hour_but_not_shorten_it() {
        let wait = |asked| Retries::default().next_wait(Some(asked));
        assert!(wait(Duration::ZERO).as_millis() >= 250);
        assert_eq!(wait(Duration::from_secs(90)), Duration::from_secs(90));
        assert_eq!(wait(Duration::MAX), LONGEST_ASKED);
    }
}
