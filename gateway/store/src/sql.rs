//! The little of a database that operations use. Their SQL is common to SQLite and PostgreSQL.

mod erasing;
mod in_place;
mod postgres;
mod rows;
mod sqlite;
mod value;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use in_place::InPlace;
use parking_lot::Mutex;
pub(crate) use postgres::{Address, Postgres};
pub(crate) use rows::Rows;
pub(crate) use sqlite::Sqlite;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
pub(crate) use value::{AsJson, FromValue, ToValue, Value};

use crate::{Error, Result};

/// Entry N takes a store from format N to N + 1. A released entry never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_initial.sql"),
    include_str!("../migrations/0002_console.sql"),
    include_str!("../migrations/0003_accounts.sql"),
    include_str!("../migrations/0004_principals.sql"),
    include_str!("../migrations/0005_replicas.sql"),
    include_str!("../migrations/0006_core.sql"),
];

/// A statement with more parameters is not kept prepared, since few others have just as many.
const PREPARED_PARAMS: usize = 800;

#[cfg(test)]
thread_local! {
    /// How many statements this thread has run.
    pub(crate) static STATEMENTS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// The parameters `?1`, `?2`, … of a statement.
pub(crate) type Params<'a> = &'a [&'a dyn ToValue];

/// Somewhere that connections come from.
pub(crate) trait Database: Send + Sync + std::fmt::Debug {
    fn connect(&self) -> Result<Box<dyn Connection>>;

    /// Fails if what is committed now would not be found after a restart.
    fn check_in_place(&self) -> Result<()> {
        Ok(())
    }

    /// Whether several gateways may serve from it.
    fn is_shared(&self) -> bool {
        false
    }

    /// Tells `hear` once that listening has begun, and then gives it each notification, or an empty
    /// one now and then, for as long as it returns true.
    fn listen(&self, _hear: &mut dyn FnMut(Option<&str>) -> bool) -> Result<()> {
        Ok(())
    }
}

pub(crate) trait Connection: Erasing + Send {
    /// Brings the tables up to this release's format.
    fn migrate(&self) -> Result<()>;
    /// Begins a transaction that excludes every other writer, in any process.
    fn begin_write(&self) -> Result<()>;
    /// Begins a transaction that sees one moment of the store.
    fn begin_read(&self) -> Result<()>;
    /// Returns once the transaction is flushed.
    fn commit(&self) -> Result<()>;
    /// Ends whatever transaction is open, keeping nothing.
    fn roll_back(&self);
    /// Returns the number of rows changed.
    fn execute(&self, sql: &str, params: Params<'_>) -> Result<usize>;
    fn each(&self, sql: &str, params: Params<'_>, visit: Visit<'_>) -> Result<()>;

    /// [`Self::each`], for more rows than memory holds.
    fn scan(&self, sql: &str, params: Params<'_>, visit: Visit<'_>) -> Result<()> {
        self.each(sql, params, visit)
    }

    /// Adds a live payload, with as few copies of it in memory as the database allows.
    fn insert_large_payload(&self, id: u64, name: &str, sealed: &[u8]) -> Result<()> {
        let sql = "INSERT INTO payloads VALUES (?1, ?2, 1, ?3)";
        self.execute(sql, &[&id, &name, &Value::Blob(sealed.into())]).map(drop)
    }

    /// Has those who listen told of `message`, if the transaction commits.
    fn notify(&self, _message: &str) -> Result<()> {
        Ok(())
    }
}

/// Making sure that what was erased is gone, which each database does in its own way.
pub(crate) trait Erasing {
    /// Destroys the payloads with these ids, and returns how many there were.
    fn shred_payloads(&self, ids: Range<u64>) -> Result<u64>;
    /// Frees some of the room of destroyed payloads, and returns whether there may be more.
    fn reclaim_payloads(&self) -> Result<bool>;
    /// Leaves nothing in a table's pages but its present rows.
    fn rewrite(&self, table: &str) -> Result<()>;
    /// Ends the transaction and drops the old versions of pages, unless a reader still needs them.
    /// Returns whether it did.
    fn purge_journal(&self) -> Result<bool>;
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<()>;

pub(crate) trait Columns {
    fn count(&self) -> usize;
    fn column(&self, index: usize) -> Result<Value<'_>>;
}

/// A row, read from left to right.
pub(crate) struct Row<'a> {
    columns: &'a dyn Columns,
    read: usize,
}

impl<'a> Row<'a> {
    pub(crate) fn values(&self) -> Result<Vec<Value<'_>>> {
        (0..self.columns.count()).map(|index| self.columns.column(index)).collect()
    }

    /// [`Self::take`] for a text, without a copy.
    pub(crate) fn text(&mut self) -> Result<Cow<'a, str>> {
        let value = self.columns.column(self.read)?;
        self.read += 1;
        if let Value::Text(text) = value { Ok(text) } else { Err(Error::Damaged("a text")) }
    }

    pub(crate) fn take<T: FromValue>(&mut self) -> Result<T> {
        let value = self.columns.column(self.read)?;
        self.read += 1;
        T::from_value(value).ok_or(Error::Damaged(std::any::type_name::<T>()))
    }
}

impl dyn Connection + '_ {
    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: Params<'_>,
        mut read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, &mut |mut row| read(&mut row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// For a query that gives at most one row.
    pub(crate) fn one<T>(
        &self,
        sql: &str,
        params: Params<'_>,
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    /// For a query that gives at most one value.
    pub(crate) fn value<T: FromValue>(&self, sql: &str, params: Params<'_>) -> Result<Option<T>> {
        self.one(sql, params, |row| row.take())
    }
}

/// A bounded pool of connections for reading, so that no read waits for a flush.
pub(crate) struct Readers {
    database: Arc<dyn Database>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
    turns: Arc<Semaphore>,
    long_turns: Arc<Semaphore>,
}

impl Readers {
    const SIZE: usize = 8;

    pub(crate) fn new(database: Arc<dyn Database>) -> Self {
        let [turns, long_turns] = [Self::SIZE, Self::SIZE / 2].map(Semaphore::new).map(Arc::new);
        Self { database, idle: Mutex::default(), turns, long_turns }
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    pub(crate) async fn long_turn(&self) -> Result<OwnedSemaphorePermit> {
        self.long_turns.clone().acquire_owned().await.map_err(|_| Error::Closed)
    }

    pub(crate) async fn read<T: Send + 'static>(
        self: Arc<Self>,
        read: impl FnOnce(&dyn Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await.map_err(|_| Error::Closed)?;
        let work = move || {
            let _turn = turn;
            let idle = self.idle.lock().pop();
            let connection = idle.map_or_else(|| self.database.connect(), Ok)?;
            connection.begin_read()?;
            let value = read(&*connection)?;
            connection.roll_back();
            self.idle.lock().push(connection);
            Ok(value)
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::Closed)?
    }
}

impl std::fmt::Debug for Readers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.database.fmt(f)
    }
}

/// The name of every table.
pub(crate) fn tables() -> impl Iterator<Item = &'static str> {
    let lines = MIGRATIONS.iter().flat_map(|migration| migration.lines());
    lines.filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split(' ').next())
}

/// The migrations that a store of format `found` lacks, each with the format that it leads to.
fn pending(found: i64) -> Result<impl Iterator<Item = (&'static str, i64)>> {
    let lacking = usize::try_from(found).ok().and_then(|found| MIGRATIONS.get(found..));
    let lacking = lacking.ok_or(Error::TooNew { found, known: MIGRATIONS.len() })?;
    Ok(lacking.iter().copied().zip(found + 1..))
}
