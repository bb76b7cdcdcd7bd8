//! Signing the log as it grows, and leaving the checkpoints where its keeper cannot take them back.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_store::LogFeed;
use tokio::sync::{Mutex, watch};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::retry::{Failure, Retries};

/// Signs the log, and knows its latest checkpoint.
#[derive(Debug, Clone)]
pub(crate) struct Checkpoints {
    feed: LogFeed,
    latest: watch::Sender<Option<Signed>>,
    /// Keeps checkpoints in their order, which their sizes cannot once a store has gone back.
    turn: Arc<Mutex<()>>,
}

/// A signed checkpoint.
#[derive(Debug, Clone)]
pub(crate) struct Signed {
    pub(crate) size: u64,
    pub(crate) note: String,
    pub(crate) time: Timestamp,
}

/// Something outside the store that keeps checkpoints.
pub(crate) trait Keeper: Send + Sync + 'static {
    fn keep(&self, signed: &Signed) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// A file with the latest checkpoint, and beside it a folder with a file for each that there was.
#[derive(Debug, Clone)]
pub(crate) struct Folder {
    latest: PathBuf,
}

impl Checkpoints {
    pub(crate) fn new(feed: LogFeed) -> Self {
        Self { feed, latest: watch::Sender::new(None), turn: Arc::default() }
    }

    /// Signs the log at most once a `period`, and only when it has grown.
    pub(crate) async fn sign_every(self, period: Duration, draining: CancellationToken) {
        let mut growth = self.feed.growth();
        let signing = async {
            loop {
                sleep(period).await;
                growth.mark_unchanged();
                if self.sign().await && growth.changed().await.is_err() {
                    return;
                }
            }
        };
        draining.run_until_cancelled(signing).await;
    }

    /// Signs the log now, and returns whether that worked.
    pub(crate) async fn sign(&self) -> bool {
        let _turn = self.turn.lock().await;
        let signed = self.feed.checkpoint().await;
        let signed = signed.inspect_err(|error| tracing::error!(%error, "the log was not signed"));
        let Ok((size, note)) = signed else { return false };
        // What keepers hold is the evidence of a loss, until an admin has seen that.
        if self.feed.is_halted() {
            return false;
        }
        self.latest.send_if_modified(|latest| {
            let is_other = latest.as_ref().is_none_or(|latest| latest.size != size);
            if is_other {
                *latest = Some(Signed { size, note, time: Timestamp::now() });
            }
            is_other
        });
        true
    }

    /// The last checkpoint that may leave the gateway.
    pub(crate) fn latest(&self) -> Option<Signed> {
        self.latest.borrow().clone()
    }

    /// A checkpoint vouches for all before it, so a keeper that was away needs the latest alone,
    /// and no cursor.
    pub(crate) async fn deliver(self, keeper: impl Keeper, draining: CancellationToken) {
        let (mut latest, mut retries) = (self.latest.subscribe(), Retries::default());
        let mut kept = None;
        loop {
            let is_last_look = draining.is_cancelled();
            let due = latest.borrow_and_update().clone().filter(|it| Some(it.size) != kept);
            let outcome = match due {
                Some(signed) => keeper.keep(&signed).await.map(|()| kept = Some(signed.size)),
                None => Ok(()),
            };
            match outcome {
                Ok(()) if is_last_look => return,
                Ok(()) => {
                    retries.succeeded();
                    draining.run_until_cancelled(latest.changed()).await;
                }
                Err(failure) => {
                    if retries.wait(&failure, &draining).await.is_break() || is_last_look {
                        return;
                    }
                }
            }
        }
    }
}

impl Folder {
    pub(crate) fn new(latest: &Path) -> Self {
        Self { latest: latest.to_owned() }
    }

    /// The time is in the name, so a log that was rolled back writes over no evidence of that.
    fn write(&self, signed: &Signed) -> io::Result<()> {
        let all = self.latest.with_added_extension("d");
        let day = all.join(signed.time.strftime("%F").to_string());
        fs::create_dir_all(&day)?;
        let name = format!("{}-{}", signed.time.strftime("%H%M%S%.3fZ"), signed.size);
        let draft = all.join("draft");
        for path in [&day.join(name), &self.latest] {
            let mut file = File::create(&draft)?;
            file.write_all(signed.note.as_bytes())?;
            file.sync_all()?;
            fs::rename(&draft, path)?;
        }
        Ok(())
    }
}

impl Keeper for Folder {
    async fn keep(&self, signed: &Signed) -> Result<(), Failure> {
        let (folder, signed) = (self.clone(), signed.clone());
        crate::sink::on_disk(&self.latest, move || folder.write(&signed)).await
    }
}
