//! The little of a database that operations use. Their SQL is common to SQLite and PostgreSQL.

mod erasing;
mod postgres;
mod rows;
mod sqlite;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use postgres::Address;
pub(crate) use rows::Rows;
pub(crate) use sqlite::Sqlite;
pub(crate) use value::{AsJson, FromValue, Spaced, ToValue, Value};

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
        let Value::Text(text) = self.next_value()? else { return Err(Error::Damaged("a text")) };
        Ok(text)
    }

    pub(crate) fn take<T: FromRow>(&mut self) -> Result<T> {
        T::from_row(self)
    }

    fn next_value(&mut self) -> Result<Value<'a>> {
        self.read += 1;
        self.columns.column(self.read - 1)
    }
}

/// What is read from one column, or from several in a row.
pub(crate) trait FromRow: Sized {
    fn from_row(row: &mut Row<'_>) -> Result<Self>;
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        T::from_value(row.next_value()?).ok_or(Error::Damaged(std::any::type_name::<T>()))
    }
}

impl<A: FromRow, B: FromRow> FromRow for (A, B) {
    fn from_row(row: &mut Row<'_>) -> Result<Self> {
        Ok((row.take()?, row.take()?))
    }
}

/// Reads a struct's fields in the order given. `field as Wrapper` reads one through that wrapper.
macro_rules! from_row {
    ($type:ty { $($field:ident $(as $wrapper:ident)?),* }) => {
        impl $crate::sql::FromRow for $type {
            fn from_row(row: &mut $crate::sql::Row<'_>) -> $crate::Result<Self> {
                $(let $field = row.take()?; $(let $wrapper($field) = $field;)?)*
                Ok(Self { $($field),* })
            }
        }
    };
}
pub(crate) use from_row;

impl dyn Connection + '_ {
    pub(crate) fn all<T: FromRow>(&self, sql: &str, params: Params<'_>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, &mut |mut row| row.take().map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// For a query that gives at most one row.
    pub(crate) fn one<T: FromRow>(&self, sql: &str, params: Params<'_>) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.pop())
    }

    pub(crate) fn setting(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.one("SELECT value FROM settings WHERE name = ?1", &[&name])
    }

    pub(crate) fn set(&self, name: &str, value: Vec<u8>) -> Result<()> {
        let sql =
            "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2";
        self.execute(sql, &[&name, &value]).map(drop)
    }
}

pub(crate) fn owned(params: Params<'_>) -> Vec<Value<'static>> {
    params.iter().map(|param| param.to_value().into_owned()).collect()
}

pub(crate) fn borrowed<'a>(values: &'a [Value<'_>]) -> Vec<&'a dyn ToValue> {
    values.iter().map(|value| value as _).collect()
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
