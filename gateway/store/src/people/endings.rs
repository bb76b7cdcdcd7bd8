//! Telling every replica that a credential has ended, before that is acknowledged.
//!
//! A replica remembers what it has read of credentials for as long as [`Principals::last_ending`]
//! stays the same, and relies on one look at that for [`Principals::KNOWN_FOR`]. An ending waits as
//! long after its commit. So no request that comes after it is judged by what was read before.

use std::time::Duration;

use tokio::sync::watch;

use crate::tx::Tx;
use crate::{Principals, Result};

const LAST_ENDING: &str = "last ending";

/// Stands for one change of the credentials in force.
pub type EndingId = [u8; 8];

impl Principals {
    /// How long one read of [`Self::last_ending`] holds, from its beginning.
    pub const KNOWN_FOR: Duration = Duration::from_millis(250);

    /// Grows whenever a credential may have ended. In this process, that is before the change is
    /// acknowledged; another replica's comes a moment after.
    pub fn endings(&self) -> watch::Receiver<u64> {
        self.watchers.endings.subscribe()
    }

    /// The present value of [`Self::endings`].
    pub fn epoch(&self) -> u64 {
        *self.watchers.endings.borrow()
    }

    /// The latest at any replica, if there has been one.
    pub async fn last_ending(&self) -> Result<Option<EndingId>> {
        let value = self.read(|view| view.db.setting(LAST_ENDING)).await?;
        Ok(value.and_then(|value| value.try_into().ok()))
    }

    /// Writes what may end a credential or bring one back, and returns once every replica heeds it.
    pub(crate) async fn write_ending<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        if !self.database.is_shared() {
            return self.write(work).await;
        }
        let marked = move |tx: &mut Tx<'_>| {
            tx.db.set(LAST_ENDING, rand::random::<EndingId>().to_vec())?;
            work(tx)
        };
        let outcome = self.write(marked).await?;
        tokio::time::sleep(Self::KNOWN_FOR).await;
        Ok(outcome)
    }
}
