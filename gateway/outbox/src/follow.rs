//! Following the log for one destination.

use std::time::Duration;

use lockgate_store::LogFeed;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::retry::{Failure, Retries};

/// Records that are read at once.
const STRIDE: u64 = 500;
/// How long records gather once a destination has caught up. Moving a cursor costs a flush, and
/// this keeps those few beside the flushes of calls.
const GATHER: Duration = Duration::from_millis(200);

/// A record's index, and the line that was hashed.
pub(crate) type Line = (u64, String);

/// Something that the log is delivered to.
pub(crate) trait Destination: Send + 'static {
    /// Deals with one or more of `lines`, from the first on, and returns how many. After a failure
    /// it is given the same lines again.
    fn deliver(&mut self, lines: &[Line]) -> impl Future<Output = Result<usize, Failure>> + Send;
}

/// One destination's place in the log.
pub(crate) struct Follower {
    feed: LogFeed,
    reader: String,
    /// It counts only where the store has no cursor, since that one goes back with the log.
    next: u64,
    /// Records that have been read.
    pending: Vec<Line>,
    /// The last that was delivered, until the cursor has passed it.
    unsaved: Option<Line>,
}

impl Follower {
    pub(crate) async fn resume(
        feed: LogFeed,
        reader: String,
        past: bool,
    ) -> Result<Self, lockgate_store::Error> {
        let next = feed.cursor(reader.clone(), past).await?;
        Ok(Self { feed, reader, next, pending: Vec::new(), unsaved: None })
    }

    pub(crate) async fn run(
        mut self,
        mut destination: impl Destination,
        draining: CancellationToken,
    ) {
        let (mut growth, mut retries) = (self.feed.growth(), Retries::default());
        loop {
            if draining.run_until_cancelled(self.await_turn()).await.is_none() && !self.leads() {
                return;
            }
            // Both are looked at before the log is, so that no record slips in between.
            let is_last_look = draining.is_cancelled();
            growth.mark_unchanged();
            match self.catch_up(&mut destination, &mut retries).await {
                Ok(()) if is_last_look => return,
                Ok(()) => {
                    draining.run_until_cancelled(growth.changed()).await;
                    draining.run_until_cancelled(sleep(GATHER)).await;
                }
                Err(failure) => {
                    if retries.wait(&failure, &draining).await.is_break() || is_last_look {
                        return;
                    }
                }
            }
        }
    }

    fn leads(&self) -> bool {
        *self.feed.leading().borrow()
    }

    /// Of several replicas, one delivers.
    async fn await_turn(&mut self) {
        while !self.leads() {
            self.feed.leading().wait_for(|leads| *leads).await.ok();
            self.pending.clear();
            self.next = self.feed.cursor(self.reader.clone(), false).await.unwrap_or(self.next);
        }
    }

    /// Delivers until a reading has reached the log's end.
    async fn catch_up(
        &mut self,
        destination: &mut impl Destination,
        retries: &mut Retries,
    ) -> Result<(), Failure> {
        loop {
            self.deliver_pending(destination, retries).await?;
            self.pending = self.feed.unread(&self.reader, self.next, STRIDE).await?;
            if (self.pending.len() as u64) < STRIDE {
                return self.deliver_pending(destination, retries).await;
            }
        }
    }

    async fn deliver_pending(
        &mut self,
        destination: &mut impl Destination,
        retries: &mut Retries,
    ) -> Result<(), Failure> {
        loop {
            if let Some(last) = &self.unsaved {
                self.feed.advance(self.reader.clone(), last.clone()).await?;
                self.next = last.0 + 1;
                self.unsaved = None;
            }
            if self.pending.is_empty() {
                return Ok(());
            }
            let count = destination.deliver(&self.pending).await?.min(self.pending.len());
            retries.succeeded();
            self.unsaved = self.pending.drain(..count).next_back();
        }
    }
}
