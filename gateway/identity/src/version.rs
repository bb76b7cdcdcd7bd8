//! Knowing whether what was read of a credential still holds.

use std::time::Instant;

use lockgate_store::{EndingId, Error, Principals};
use tokio::sync::Mutex;

use crate::Identity;

/// It is taken before the store is asked, so an answer from before a revocation is never used after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    generation: u64,
    epoch: u64,
    last_ending: Option<EndingId>,
}

/// The latest look at what other replicas have ended, with the time when it began.
#[derive(Debug, Default)]
pub(crate) struct LastEnding(Mutex<Option<(Instant, Looked)>>);

type Looked = Result<Option<EndingId>, Error>;

impl Identity {
    /// It differs after every change that has been acknowledged, at any replica.
    pub(crate) async fn version(&self) -> Result<Version, Error> {
        let mut version = self.version_as_heard();
        if self.has_replicas {
            version.last_ending = self.checks.last_ending.of(&self.store).await?;
        }
        Ok(version)
    }

    /// The same without the store: word of another replica's change comes a moment after it.
    pub(crate) fn version_as_heard(&self) -> Version {
        Version { generation: self.generation, epoch: self.store.epoch(), last_ending: None }
    }
}

impl LastEnding {
    async fn of(&self, store: &Principals) -> Looked {
        let asked = Instant::now();
        let mut latest = self.0.lock().await;
        match &*latest {
            Some((began, Ok(ending))) if asked < *began + Principals::KNOWN_FOR => Ok(*ending),
            // Those who have waited for a failure share it, and the next one tries again.
            Some((began, Err(cause))) if asked < *began => Err(cause.clone()),
            _ => {
                let began = Instant::now();
                let looked = Box::pin(store.last_ending()).await;
                *latest = Some((began, looked.clone()));
                looked
            }
        }
    }
}
