//! The store's two ways in: through its writer, and through its readers.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use lockgate_core::{Command, Rules, Stops, Vault};

use crate::sql::Readers;
use crate::tx::{Tx, View};
use crate::watch::Watchers;
use crate::writer::Writer;
use crate::{Result, Submitted, Urgency};

/// The store. Clones share one writer.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) writer: Arc<Writer>,
    pub(crate) readers: Arc<Readers>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) watchers: Watchers,
    /// Held by the one erasure or archiving that is under way.
    pub(crate) housework: Arc<tokio::sync::Mutex<()>>,
}

impl Store {
    /// Takes a command's step, and gives its output once its effects are on disk.
    pub async fn run<C: Command>(&self, command: C) -> Result<C::Output> {
        self.submit(command, Urgency::Now).await.flushed().await
    }

    /// Gives a command its place in the order of writes.
    pub async fn submit<C: Command>(&self, command: C, urgency: Urgency) -> Submitted<C::Output> {
        self.writer.step(command, urgency).await
    }

    /// Puts `rules` in force. Whatever was decided under earlier ones goes back.
    pub fn enforce(&self, rules: &Rules) {
        *self.writer.shared.settings.lock() = rules.settings();
    }

    /// The stops as this replica knows them. Another's reaches it a moment after its commit.
    pub fn known_stops(&self) -> Stops {
        self.watchers.stops.lock().1.clone()
    }

    /// The keys, for sealing what clients must hand back unchanged.
    pub fn vault(&self) -> &Arc<Vault> {
        &self.vault
    }

    /// False once the writer has died, which only a restart mends.
    pub fn is_alive(&self) -> bool {
        self.writer.is_alive()
    }

    /// Whether a write could be made. Anybody may ask, so this writes only to see whether a store
    /// that has failed is back.
    pub async fn is_writable(&self) -> bool {
        let is_failing = self.writer.shared.is_failing.load(SeqCst);
        let sql = "INSERT INTO settings (name, value) VALUES ('probe', ?1)
                   ON CONFLICT (name) DO UPDATE SET value = ?1";
        let probe = move |tx: &mut Tx<'_>| match is_failing {
            true => tx.execute(sql, &[&rand::random::<[u8; 8]>().to_vec()]),
            false => Ok(0),
        };
        self.writer.submit(Urgency::Soon, probe).await.flushed().await.is_ok()
    }

    /// Runs `work` in a transaction, and returns once that is flushed.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.writer.submit(Urgency::Now, work).await.flushed().await
    }

    /// Runs `read` on what has been flushed.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let vault = self.vault.clone();
        self.readers.clone().read(move |db| read(View { db, vault: &vault })).await
    }

    /// [`Self::read`], after the writes that were submitted before. A store that cannot write can
    /// still be read.
    pub(crate) async fn read_latest<T: Send + 'static>(
        &self,
        read: impl FnOnce(View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write(|_| Ok(())).await.ok();
        self.read(read).await
    }

    /// [`Self::read_latest`] for a read that may take minutes. Few run at once, so that calls always
    /// find a reader.
    pub(crate) async fn read_long<T: Send + 'static>(
        &self,
        read: impl FnOnce(View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.readers.long_turn().await?;
        self.read_latest(move |view| {
            let _turn = turn;
            read(view)
        })
        .await
    }
}
