//! The little of a database that operations use. Their SQL is common to SQLite and PostgreSQL.

mod erasing;
mod postgres;
mod rewriting;
mod rows;
mod sqlite;
mod value;

use bytes::Bytes;
pub(crate) use postgres::Address;
pub(crate) use rewriting::Rewriting;
pub(crate) use rows::Rows;
pub(crate) use sqlite::Sqlite;
pub(crate) use value::{AsJson, FromRow, OrNever, Row, Spaced, ToRow, Value, row};

use crate::{Error, Result};

/// Entry N takes a store from format N to N + 1. A released entry never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_initial.sql"),
    include_str!("../migrations/0002_console.sql"),
    include_str!("../migrations/0003_accounts.sql"),
    include_str!("../migrations/0004_principals.sql"),
    include_str!("../migrations/0005_replicas.sql"),
    include_str!("../migrations/0006_core.sql"),
    include_str!("../migrations/0007_conversations.sql"),
    include_str!("../migrations/0008_growth.sql"),
    include_str!("../migrations/0009_lists.sql"),
    include_str!("../migrations/0010_provenance.sql"),
    include_str!("../migrations/0011_reports.sql"),
    include_str!("../migrations/0012_tokens.sql"),
    include_str!("../migrations/0013_people.sql"),
    include_str!("../migrations/0014_reminders.sql"),
    include_str!("../migrations/0015_votes.sql"),
    include_str!("../migrations/0016_pages.sql"),
    include_str!("../migrations/0017_surveys.sql"),
    include_str!("../migrations/0018_cosignatures.sql"),
    include_str!("../migrations/0019_pending.sql"),
];

#[cfg(test)]
thread_local! {
    /// How many statements this thread has run.
    pub(crate) static STATEMENTS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// The parameters `?1`, `?2`, … of a statement.
pub(crate) type Params<'a> = &'a [&'a dyn ToRow];

pub(crate) type Visit<'a> = &'a mut dyn FnMut(&mut Row) -> Result<()>;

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
    /// Hands `visit` the statement's rows, and returns how many it has changed.
    fn run(&self, sql: &str, values: &[Value], visit: Visit<'_>) -> Result<usize>;

    /// [`Self::run`] with a query for `rows` in the place of `?ROWS`. Its columns are `column1` and
    /// on. With no `visit` it may return before it has run, and the next statement fails for it.
    fn run_for(&self, sql: &str, rows: Rows, visit: Option<Visit<'_>>) -> Result<()>;

    /// Returns once every statement so far has run.
    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// [`Self::run`], for more rows than memory holds.
    fn stream(&self, sql: &str, values: &[Value], visit: Visit<'_>) -> Result<()> {
        self.run(sql, values, visit).map(drop)
    }

    /// Adds a live payload, with as few copies of it in memory as the database allows.
    fn insert_large_payload(&self, id: u64, name: &str, sealed: &Bytes) -> Result<()> {
        let sql = "INSERT INTO payloads VALUES (?1, ?2, 1, ?3)";
        self.run(sql, &values(&[&id, &name, sealed]), &mut |_| Ok(())).map(drop)
    }

    /// How much of the database's file is free for new rows.
    fn reusable_bytes(&self) -> Result<u64> {
        Ok(0)
    }

    /// Has those who listen told of `message`, if the transaction commits.
    fn notify(&self, _message: &str) -> Result<()> {
        Ok(())
    }
}

/// Making sure that what was erased is gone, which each database does in its own way.
pub(crate) trait Erasing {
    /// Destroys the payloads with these ids.
    fn shred_payloads(&self, ids: &[u64]) -> Result<()>;
    /// Frees some of the room of destroyed payloads, and returns whether there may be more.
    fn reclaim_payloads(&self) -> Result<bool>;
    /// Goes on from `at` to leave nothing in a table's pages but its present rows.
    fn rewrite(&self, table: &str, at: Rewriting) -> Result<Rewriting>;
    /// Ends the transaction and drops the old versions of pages, unless a reader still needs them.
    /// Returns whether it did.
    fn purge_journal(&self) -> Result<bool>;
}

impl dyn Connection + '_ {
    /// Returns the number of rows changed.
    pub(crate) fn execute(&self, sql: &str, params: Params<'_>) -> Result<usize> {
        self.run(sql, &values(params), &mut |_| Ok(()))
    }

    /// Hands `visit` the rows of a query one by one, however many there are.
    pub(crate) fn scan<T: FromRow>(
        &self,
        sql: &str,
        params: Params<'_>,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.stream(sql, &values(params), &mut |row| visit(T::take(row)?))
    }

    pub(crate) fn all<T: FromRow>(&self, sql: &str, params: Params<'_>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.run(sql, &values(params), &mut |row| T::take(row).map(|row| rows.push(row)))?;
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
        let sql = "INSERT INTO settings (name, value) ?ROWS
            ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        Rows::of([(name, value)]).execute(self, sql)
    }
}

pub(crate) fn values(params: Params<'_>) -> Vec<Value> {
    let mut values = Vec::new();
    params.put(&mut values);
    values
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
