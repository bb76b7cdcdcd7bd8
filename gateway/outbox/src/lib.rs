//! Durable delivery: notices of held calls, the log's records for a SIEM, and signed checkpoints.
//!
//! The log is the outbox. Each destination follows it from a cursor in the store, in a task of its
//! own, so a crash loses nothing and a destination that is down holds up nothing else. Delivery is
//! at least once, and in order.
//!
//! This crate decides nothing about a call: it reads a click in Slack, and its caller votes.

mod checkpoints;
mod follow;
mod notice;
mod post;
mod retry;
mod sink;
mod slack;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use lockgate_config::Config;
use lockgate_store::{LogFeed, Reader, Store};
pub use slack::{Click, ClickError, Clicks};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::checkpoints::{Checkpoints, Folder};
use crate::follow::{Destination, Follower};
use crate::notice::Notices;
use crate::sink::Sink;
use crate::slack::Slack;
use crate::webhook::Webhook;

/// How long destinations may take to catch up when the gateway stops.
const DRAIN: Duration = Duration::from_secs(5);

/// The deliveries of a running gateway. Dropping it ends them.
#[derive(Debug)]
pub struct Outbox {
    feed: LogFeed,
    checkpoints: Checkpoints,
    clicks: Option<Arc<Clicks>>,
    readers: Vec<String>,
    tasks: TaskTracker,
    /// Lets the tasks begin.
    begun: CancellationToken,
    /// Tells each task to deliver what it can without waiting, and then to end.
    draining: CancellationToken,
    ended: CancellationToken,
}

/// Why deliveries did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
    /// The settings of a destination cannot be used.
    #[error("`{0}`: {1}")]
    Destination(String, lockgate_net::Error),
}

impl Outbox {
    /// Makes ready to deliver to every destination of `config`. Nothing leaves before [`Self::begin`].
    pub async fn prepare(config: &Arc<Config>, store: &Store) -> Result<Self, StartError> {
        let clicks = config.slack.as_ref().and_then(Clicks::new).transpose();
        let mut outbox = Self {
            feed: store.feed.clone(),
            checkpoints: Checkpoints::new(store.feed.clone()),
            clicks: usable("slack", clicks)?.map(Arc::new),
            readers: Vec::new(),
            begun: CancellationToken::new(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            ended: CancellationToken::new(),
        };
        outbox.readers = outbox.start_followers(config, &store.reader).await?;
        outbox.start_checkpoints(&config.audit)?;
        Ok(outbox)
    }

    /// Delivers from where each destination left off, and forgets the places of all others.
    pub async fn begin(&self) {
        // The writer has logged any fault. A place that is left only holds up archiving.
        self.feed.keep_cursors(self.readers.clone()).await.ok();
        self.begun.cancel();
    }

    /// What reads the clicks on Slack's buttons, if there are any buttons.
    pub fn clicks(&self) -> Option<Arc<Clicks>> {
        self.clicks.clone()
    }

    /// Signs the log as it ends, and gives destinations a moment to catch up. What they miss is
    /// delivered after the next start.
    pub async fn stop(&self) {
        self.checkpoints.sign().await;
        self.draining.cancel();
        self.tasks.close();
        if tokio::time::timeout(DRAIN, self.tasks.wait()).await.is_err() {
            tracing::warn!("some deliveries are left for the next start");
        }
        self.ended.cancel();
    }

    /// Returns the readers' names.
    async fn start_followers(
        &self,
        config: &Arc<Config>,
        reader: &Reader,
    ) -> Result<Vec<String>, StartError> {
        let mut readers = Vec::new();
        for (name, settings) in &config.webhooks {
            let name = format!("webhooks.{name}");
            let webhook = usable(&name, Webhook::new(settings))?;
            let notices = Notices::new(config, reader, webhook);
            readers.push(self.follow(name, false, notices).await?);
        }
        if let Some(settings) = &config.slack {
            let notices = Notices::new(config, reader, usable("slack", Slack::new(settings))?);
            readers.push(self.follow("slack".into(), false, notices).await?);
        }
        for (name, settings) in &config.sinks {
            let name = format!("sinks.{name}");
            let sink = usable(&name, Sink::new(settings))?;
            readers.push(self.follow(name, settings.backfill, sink).await?);
        }
        Ok(readers)
    }

    fn start_checkpoints(&self, audit: &lockgate_config::Audit) -> Result<(), StartError> {
        let (checkpoints, draining) = (&self.checkpoints, || self.draining.clone());
        self.spawn("the store", checkpoints.clone().sign_every(audit.checkpoint_every, draining()));
        if let Some(path) = &audit.checkpoint_file {
            let folder = Folder::new(path);
            self.spawn("audit.checkpoint_file", checkpoints.clone().deliver(folder, draining()));
        }
        if let Some(settings) = &audit.checkpoint_webhook {
            let name = "audit.checkpoint_webhook";
            let webhook = usable(name, Webhook::new(settings))?;
            self.spawn(name, checkpoints.clone().deliver(webhook, draining()));
        }
        Ok(())
    }

    /// Returns the reader's name. Its cursor is on disk by then, so it misses no later record.
    async fn follow(
        &self,
        reader: String,
        past: bool,
        destination: impl Destination,
    ) -> Result<String, StartError> {
        let follower = Follower::resume(self.feed.clone(), reader.clone(), past).await?;
        self.spawn(&reader, follower.run(destination, self.draining.clone()));
        Ok(reader)
    }

    fn spawn(&self, to: &str, task: impl Future<Output = ()> + Send + 'static) {
        let begun = self.begun.clone();
        let task = async move {
            begun.cancelled().await;
            task.await;
        };
        // A span of a lower level would be left out where only warnings are logged.
        let task = task.instrument(tracing::error_span!("delivery", to));
        self.tasks.spawn(self.ended.clone().run_until_cancelled_owned(task));
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}

fn usable<T>(name: &str, made: Result<T, lockgate_net::Error>) -> Result<T, StartError> {
    made.map_err(|error| StartError::Destination(name.to_owned(), error))
}
