//! Durable delivery: notices of held calls, the log's records for a SIEM, and signed checkpoints.
//!
//! The log is the outbox. Each destination follows it from a cursor in the store, in a task of its
//! own, so a crash loses nothing and a destination that is down holds up nothing else. Delivery is
//! at least once, and in order.
//!
//! This crate decides nothing about a call: it reads a click in Slack, and its caller votes.

mod audience;
mod burst;
mod checkpoints;
mod directory;
mod email;
mod follow;
mod notice;
mod personal;
mod post;
mod retry;
mod sink;
mod slack;
mod teams;
mod webhook;
mod witness;
mod wording;

use std::sync::Arc;
use std::time::Duration;

pub use audience::audience_warnings;
pub use directory::Directory;
use futures_util::future::{join_all, try_join_all};
use lockgate_config::{Config, SlackPosting};
use lockgate_store::{LogFeed, Reader, Store};
pub use slack::{Click, ClickError, Clicks};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;
pub use witness::{Objection, WitnessStanding};

use crate::audience::Audience;
use crate::checkpoints::{Checkpoints, Folder};
use crate::email::Email;
use crate::follow::{Destination, Follower};
use crate::notice::{Channel, Notices};
use crate::personal::{Messenger, Personal};
use crate::sink::Sink;
use crate::slack::{Direct, Room};
use crate::teams::Teams;
use crate::webhook::Webhook;
use crate::witness::Witness;

/// How long destinations may take to catch up when the gateway stops.
const DRAIN: Duration = Duration::from_secs(5);
/// How long an auditor is kept waiting for a witness.
const WITNESS_WAIT: Duration = Duration::from_secs(5);

/// The deliveries of a running gateway. Dropping it ends them.
#[derive(Debug)]
pub struct Outbox {
    feed: LogFeed,
    reader: Reader,
    directory: watch::Sender<Directory>,
    checkpoints: Checkpoints,
    witnesses: Vec<Arc<Witness>>,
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
    /// Makes ready to deliver to every destination of the directory's config. Nothing leaves before
    /// [`Self::begin`].
    pub async fn prepare(directory: Directory, store: &Store) -> Result<Self, StartError> {
        let config = directory.rules.config.clone();
        let clicks = config.slack.as_ref().and_then(Clicks::new).transpose();
        let mut outbox = Self {
            feed: store.feed.clone(),
            reader: store.reader.clone(),
            directory: watch::Sender::new(directory),
            checkpoints: Checkpoints::new(store.feed.clone()),
            clicks: usable("slack", clicks)?.map(Arc::new),
            witnesses: Vec::new(),
            readers: Vec::new(),
            begun: CancellationToken::new(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            ended: CancellationToken::new(),
        };
        outbox.start_followers(&config).await?;
        outbox.start_checkpoints(&config.audit)?;
        outbox.start_witnesses(&config.audit, store).await?;
        Ok(outbox)
    }

    /// Delivers from where each destination left off, and forgets the places of all others.
    pub async fn begin(&self) {
        // The writer has logged any fault. A place that is left only holds up archiving.
        self.feed.keep_cursors(self.readers.clone()).await.ok();
        self.begun.cancel();
    }

    /// Goes by the policy and the people of a reload from now on.
    pub fn consult(&self, directory: Directory) {
        self.directory.send_replace(directory);
    }

    /// What reads the clicks on Slack's buttons, if there are any buttons.
    pub fn clicks(&self) -> Option<Arc<Clicks>> {
        self.clicks.clone()
    }

    /// Has the witnesses cosign the log as it stands, as far as they do so promptly.
    pub async fn ask_witnesses(&self) {
        let asking = join_all(self.witnesses.iter().map(|it| it.ask(&self.checkpoints)));
        tokio::time::timeout(WITNESS_WAIT, asking).await.ok();
    }

    /// How things stand with each witness.
    pub async fn witnesses(&self) -> Result<Vec<WitnessStanding>, lockgate_store::Error> {
        try_join_all(self.witnesses.iter().map(|witness| witness.standing())).await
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

    async fn start_followers(&mut self, config: &Config) -> Result<(), StartError> {
        for (name, settings) in &config.webhooks {
            self.notify(format!("webhooks.{name}"), Webhook::new(settings)).await?;
        }
        if let Some(settings) = &config.slack {
            self.start_slack(settings).await?;
        }
        for (name, settings) in &config.teams {
            let audience =
                Audience::of(&settings.audience, config.teams.values().map(|it| &it.audience));
            self.notify(format!("teams.{name}"), Teams::new(&settings.endpoint, audience)).await?;
        }
        if let Some(settings) = &config.email {
            let email = Email::new(settings).map(|email| self.personal(email));
            self.notify("email".into(), email).await?;
        }
        for (name, settings) in &config.sinks {
            let name = format!("sinks.{name}");
            let sink = usable(&name, Sink::new(settings))?;
            self.follow(name, settings.backfill, sink).await?;
        }
        Ok(())
    }

    /// Each channel has a cursor of its own, so one that the bot cannot post to holds up no other.
    async fn start_slack(&mut self, slack: &lockgate_config::Slack) -> Result<(), StartError> {
        let SlackPosting::Bot { channel, channels, direct, .. } = &slack.posting else {
            let room = Room::new(slack, None, Audience::AllBut(Vec::new()));
            return self.notify("slack".into(), room).await;
        };
        if let Some(channel) = channel {
            let room = Room::new(slack, Some(channel), Audience::of(&[], channels.values()));
            self.notify("slack".into(), room).await?;
        }
        for (channel, audience) in channels {
            let room = Room::new(slack, Some(channel), Audience::Only(audience.clone()));
            self.notify(format!("slack.channels.{channel}"), room).await?;
        }
        if *direct {
            let direct = Direct::new(slack).map(|it| self.personal(it));
            self.notify("slack.direct".into(), direct).await?;
        }
        Ok(())
    }

    fn personal<M: Messenger>(&self, messenger: M) -> Personal<M> {
        Personal::new(messenger, self.directory.subscribe(), self.reader.clone())
    }

    async fn notify(
        &mut self,
        name: String,
        channel: Result<impl Channel, lockgate_net::Error>,
    ) -> Result<(), StartError> {
        let notices =
            Notices::new(self.directory.subscribe(), &self.reader, usable(&name, channel)?);
        self.follow(name, false, notices).await
    }

    async fn start_witnesses(
        &mut self,
        audit: &lockgate_config::Audit,
        store: &Store,
    ) -> Result<(), StartError> {
        for (name, settings) in &audit.witnesses {
            let witness =
                usable(&format!("witnesses.{name}"), Witness::new(name, settings, store))?;
            let reader = witness.reader();
            self.feed.cursor(reader.clone(), true).await?;
            self.witnesses.push(witness.clone());
            let checkpoints = self.checkpoints.clone();
            let draining = self.draining.clone();
            self.spawn(&reader, async move {
                // A log that was changed while the gateway was away is to show at once.
                checkpoints.sign().await;
                checkpoints.deliver(witness, draining).await;
            });
            self.readers.push(reader);
        }
        Ok(())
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

    /// The reader's cursor is on disk when this returns, so it misses no later record.
    async fn follow(
        &mut self,
        reader: String,
        past: bool,
        destination: impl Destination,
    ) -> Result<(), StartError> {
        let follower = Follower::resume(self.feed.clone(), reader.clone(), past).await?;
        self.spawn(&reader, follower.run(destination, self.draining.clone()));
        self.readers.push(reader);
        Ok(())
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
