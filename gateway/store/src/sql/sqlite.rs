//! The embedded database.
//!
//! SQLite goes on writing to a file that has been removed, and what it flushes there is lost when
//! it closes. So a gateway makes sure that its store's names still lead to the files that it opened.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, iter};

use bytes::Bytes;
use rusqlite::types::{Assign, ValueRef};

use super::{Connection, Database, Rows, Value, Visit, pending};
use crate::{Error, Result};

/// How long to wait for another process that is writing.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// What SQLite takes in one statement. No batch of ordinary commands comes near it.
const MAX_PARAMS: usize = 32_000;
/// A statement with more parameters is rare, and too large to be kept prepared.
const PREPARED_PARAMS: usize = 4000;

/// A device and an inode.
type Inode = (u64, u64);

/// A database file that must stay where it is, with its journal.
#[derive(Debug)]
pub(crate) struct Sqlite {
    path: PathBuf,
    /// As the first connection found them. That is the writer's, which keeps both open.
    files: OnceLock<[(PathBuf, Option<Inode>); 2]>,
}

impl Sqlite {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, files: OnceLock::new() }
    }
}

impl Database for Sqlite {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        // A connection to another file of that name would take this one's journal for its own.
        self.check_in_place()?;
        let connection = rusqlite::Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(256);
        // FULL flushes the log at every commit; `fullfsync` makes that true on macOS too. A cache
        // of 1 MiB holds the ends of the tables, and the kernel has the rest. A journal that a long
        // read has made grow is cut back. An index that is made for one query reads its whole table.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -1024;
             PRAGMA journal_size_limit = 16777216; PRAGMA automatic_index = OFF;",
        )?;
        if self.files.get().is_none() {
            // The first read makes the journal, which lies beside the target of any link.
            connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
            let database = fs::canonicalize(&self.path).map_err(Error::file(&self.path))?;
            let mut journal = database.clone().into_os_string();
            journal.push("-wal");
            let found = |path: PathBuf| (path.clone(), inode(&path));
            self.files.get_or_init(|| [database, journal.into()].map(found));
        }
        Ok(Box::new(connection))
    }

    fn check_in_place(&self) -> Result<()> {
        let mut files = self.files.get().into_iter().flatten();
        if files.any(|(path, opened)| inode(path) != *opened) {
            return Err(Error::Taken);
        }
        Ok(())
    }
}

fn inode(path: &Path) -> Option<Inode> {
    fs::metadata(path).ok().as_ref().map(lockgate_system::file_id)
}

impl Connection for rusqlite::Connection {
    fn migrate(&self) -> Result<()> {
        self.begin_write()?;
        let found: i64 = self.pragma_query_value(None, "user_version", |row| row.get(0))?;
        for (migration, format) in pending(found)? {
            self.execute_batch(migration)?;
            self.pragma_update(None, "user_version", format)?;
        }
        self.commit()
    }

    fn begin_write(&self) -> Result<()> {
        control(self, "BEGIN IMMEDIATE")
    }

    fn begin_read(&self) -> Result<()> {
        control(self, "BEGIN")
    }

    fn commit(&self) -> Result<()> {
        control(self, "COMMIT")
    }

    fn roll_back(&self) {
        // Some faults end the transaction by themselves.
        if !self.is_autocommit()
            && let Err(error) = control(self, "ROLLBACK")
        {
            tracing::error!(%error, "cannot roll back");
        }
    }

    fn run(&self, sql: &str, values: &[Value], visit: Visit<'_>) -> Result<usize> {
        #[cfg(test)]
        super::STATEMENTS.set(super::STATEMENTS.get() + 1);
        let mut statement = self.prepare_cached(sql)?;
        let width = statement.column_count();
        let room = statement.parameter_count();
        let padding = iter::repeat_n(&Value::Null, room.saturating_sub(values.len()));
        let mut rows = statement.query(rusqlite::params_from_iter(values.iter().chain(padding)))?;
        while let Some(row) = rows.next()? {
            let columns: Result<Vec<_>> = (0..width).map(|index| column(row, index)).collect();
            visit(&mut columns?.into_iter())?;
        }
        drop(rows);
        if room > PREPARED_PARAMS {
            statement.discard();
        }
        Ok(self.changes() as usize)
    }

    /// Compiling a statement costs more than running it. So there are few sizes of each, which stay
    /// prepared, and the rows that are too many are null.
    fn run_for(&self, sql: &str, rows: Rows, visit: Option<Visit<'_>>) -> Result<()> {
        let ignore = &mut |_: &mut _| Ok(());
        let visit = visit.unwrap_or(ignore);
        let width = rows.width();
        let row = format!("(?{})", ",?".repeat(width - 1));
        let most_rows = 1 << (MAX_PARAMS / width).ilog2();
        for values in rows.values.chunks(most_rows * width) {
            let all = vec![&*row; (values.len() / width).next_power_of_two()].join(",");
            let query = format!("SELECT * FROM (VALUES {all}) WHERE column1 IS NOT NULL");
            self.run(&sql.replacen("?ROWS", &query, 1), values, visit)?;
        }
        Ok(())
    }

    fn reusable_bytes(&self) -> Result<u64> {
        let sql = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
        Ok(<dyn Connection>::one(self, sql, &[])?.unwrap_or_default())
    }

    /// A statement would copy the value twice.
    fn insert_large_payload(&self, id: u64, name: &str, sealed: &Bytes) -> Result<()> {
        let sql = "INSERT INTO payloads VALUES (?1, ?2, 1, zeroblob(?3))";
        <dyn Connection>::execute(self, sql, &[&id, &name, &(sealed.len() as u64)])?;
        let mut blob = self.blob_open("main", "payloads", "sealed", id.cast_signed(), false)?;
        blob.write_at(sealed, 0)?;
        Ok(blob.close()?)
    }
}

fn control(db: &dyn Connection, sql: &str) -> Result<()> {
    db.execute(sql, &[]).map(drop)
}

impl rusqlite::ToSql for Value {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(slot)
    }
}

fn column(row: &rusqlite::Row<'_>, index: usize) -> Result<Value> {
    Ok(match row.get_ref(index)? {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec().into()),
        other => Value::Text(other.as_str().map_err(|_| Error::Damaged("a text"))?.into()),
    })
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase, ReadOnly};
        match cause.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => Self::Database(Arc::new(Unfit::Damaged(cause))),
            Some(ReadOnly) => Self::Database(Arc::new(Unfit::ReadOnly)),
            _ => Self::Database(Arc::new(cause)),
        }
    }
}

/// The faults that waiting does not mend.
#[derive(Debug, thiserror::Error)]
enum Unfit {
    #[error("its file is damaged ({0}); an operator can replace it with `lockgate restore`")]
    Damaged(rusqlite::Error),
    #[error("it is read-only; check the owner and the mode of each lockgate.db file in data_dir")]
    ReadOnly,
}
