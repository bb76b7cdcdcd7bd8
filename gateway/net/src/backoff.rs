//! Waiting longer after each failure.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const SHORTEST: Duration = Duration::from_millis(500);

/// Pauses that double from half a second.
#[derive(Debug)]
pub struct Backoff {
    pause: Duration,
    longest: Duration,
    connected_at: Option<Instant>,
}

impl Backoff {
    /// Pauses that grow to `longest`.
    pub fn up_to(longest: Duration) -> Self {
        Self { pause: SHORTEST, longest, connected_at: None }
    }

    /// Notes that a connection is up. The pauses start over only if it holds for a while, so that a
    /// server which accepts and then drops us is not hammered.
    pub fn connected(&mut self) {
        self.connected_at = Some(Instant::now());
    }

    /// The next pause. Up to half is taken off, to spread the gateways that failed together.
    pub fn next_pause(&mut self) -> Duration {
        if self.connected_at.take().is_some_and(|at| at.elapsed() >= self.pause) {
            self.pause = SHORTEST;
        }
        let pause = rand::random_range(self.pause / 2..=self.pause);
        self.pause = self.longest.min(self.pause * 2);
        pause
    }

    /// Sleeps for the next pause.
    pub async fn wait(&mut self) {
        sleep(self.next_pause()).await;
    }
}
