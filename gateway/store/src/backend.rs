//! What every part of the store shares: the writer, a pool of readers, and the keys.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_core::Vault;
use lockgate_wire::Json;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::open::Opened;
use crate::sql::{Connection, Database, FromRow, Params, values};
use crate::tx::{Tx, View};
use crate::watch::Watchers;
use crate::writer::Writer;
use crate::{Access, Error, Result, Urgency, pending, replicas};

/// Connections for reading. They are apart from the writer's, so that no read waits for a flush.
const READERS: usize = 8;

/// Nothing of it can be used outside this crate.
#[derive(derive_more::Debug)]
#[debug("{database:?}")]
pub struct Backend {
    pub(crate) database: Arc<dyn Database>,
    pub(crate) writer: Writer,
    pub(crate) vault: Arc<Vault>,
    pub(crate) watchers: Arc<Watchers>,
    /// Held by the one erasure or archiving that is under way.
    pub(crate) erasing: tokio::sync::Mutex<()>,
    /// By id: when sessions were last used, until that is saved.
    pub(crate) session_uses: Mutex<HashMap<String, Timestamp>>,
    idle: Arc<Mutex<Vec<Box<dyn Connection>>>>,
    turns: Arc<Semaphore>,
    /// Of those turns, long reads and lists each take so few that calls always find a reader.
    long_turns: Arc<Semaphore>,
    list_turns: Arc<Semaphore>,
}

impl Backend {
    pub(crate) fn start(opened: Opened) -> std::io::Result<Self> {
        let database = opened.database.clone();
        let replica: Arc<str> = hex::encode(rand::random::<[u8; 8]>()).into();
        let watchers = Arc::new(Watchers::new(database.is_shared()));
        if database.is_shared() && opened.access == Access::Serve {
            replicas::listen(database.clone(), replica.clone(), &opened.vault, watchers.clone())?;
        }
        Ok(Self {
            database,
            vault: opened.vault.clone(),
            writer: Writer::start(opened, replica, watchers.clone())?,
            watchers,
            erasing: Default::default(),
            session_uses: Mutex::default(),
            idle: Arc::default(),
            turns: Semaphore::new(READERS).into(),
            long_turns: Semaphore::new(READERS / 2).into(),
            list_turns: Semaphore::new(READERS / 4).into(),
        })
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
        let turn = self.turns.clone().acquire_owned().await.map_err(|_| Error::Closed)?;
        let database = self.database.clone();
        let vault = self.vault.clone();
        let idle = self.idle.clone();
        let work = move || {
            let _turn = turn;
            let connection = idle.lock().pop();
            let connection = connection.map_or_else(|| database.connect(), Ok)?;
            connection.begin_read()?;
            let value = read(View { db: &*connection, vault: &vault })?;
            connection.roll_back();
            idle.lock().push(connection);
            Ok(value)
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::Closed)?
    }

    /// [`Self::read`], after the writes that were submitted before. A store that cannot write can
    /// still be read, unless that leaves calls out of the log.
    pub(crate) async fn read_latest<T: Send + 'static>(
        &self,
        read: impl FnOnce(View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let written = self.write(|_| Ok(())).await;
        self.read(move |view| match written {
            Err(error) if pending::is_behind(view.db)? => Err(error),
            _ => read(view),
        })
        .await
    }

    /// [`Self::read_latest`] for a read that may take minutes.
    pub(crate) async fn read_long<T: Send + 'static>(
        &self,
        read: impl FnOnce(View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_holding(self.long_turn().await?, read).await
    }

    /// [`Self::read_latest`] for a page of a list.
    pub(crate) async fn read_list<T: Send + 'static>(
        &self,
        read: impl FnOnce(View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.list_turns.clone().acquire_owned().await.map_err(|_| Error::Closed)?;
        self.read_holding(turn, read).await
    }

    /// Leave to read for minutes.
    pub(crate) async fn long_turn(&self) -> Result<OwnedSemaphorePermit> {
        self.long_turns.clone().acquire_owned().await.map_err(|_| Error::Closed)
    }

    /// The read keeps the turn, since it goes on if its caller gives up.
    async fn read_holding<T: Send + 'static>(
        &self,
        turn: OwnedSemaphorePermit,
        read: impl FnOnce(View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_latest(move |view| {
            let _turn = turn;
            read(view)
        })
        .await
    }

    /// [`Self::write`] for one statement.
    pub(crate) async fn execute(&self, sql: &'static str, params: Params<'_>) -> Result<()> {
        let values = values(params);
        self.write(move |tx| tx.execute(sql, &[&&values[..]]).map(drop)).await
    }

    /// [`Self::read`] for one query.
    pub(crate) async fn all<T: FromRow + Send + 'static>(
        &self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<T>> {
        let sql = sql.to_owned();
        let values = values(params);
        self.read(move |view| view.db.all(&sql, &[&&values[..]])).await
    }

    pub(crate) async fn one<T: FromRow + Send + 'static>(
        &self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.pop())
    }

    pub(crate) fn fingerprint(&self, purpose: &str, parts: &[&str]) -> Digest {
        let parts: Vec<_> = parts.iter().map(|part| part.as_bytes()).collect();
        self.vault.fingerprint(purpose, &parts)
    }

    pub(crate) fn seal(&self, purpose: &str, value: &impl Serialize) -> Vec<u8> {
        self.vault.seal(purpose, &[Json::of(value).text().as_bytes()])
    }

    /// `what` names the value in an error.
    pub(crate) fn unseal<T: DeserializeOwned>(
        &self,
        what: &'static str,
        purpose: &str,
        sealed: Vec<u8>,
    ) -> Result<T> {
        let plain = self.vault.open(purpose, sealed).ok_or(Error::Damaged(what))?;
        serde_json::from_slice(&plain).map_err(|_| Error::Damaged(what))
    }
}
