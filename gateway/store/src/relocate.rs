//! Moving a store from SQLite to PostgreSQL, row for row, so that every proof stays valid.

use lockgate_config::StoreConfig;

use crate::open::{DATABASE, Opened};
use crate::sql::{self, Address, Connection, Database, Rows};
use crate::{Access, Error, Result};

/// The setting that keeps a store from being served in two places, which would fork its log.
pub(crate) const MOVED: &str = "moved";

/// Copies the SQLite store in `data_dir` into the PostgreSQL database, which must be new, and
/// retires it. Returns the number of rows. It blocks, and must not be called on a runtime.
pub fn relocate(config: &StoreConfig) -> Result<u64> {
    if !config.data_dir.join(DATABASE).exists() {
        return Err(Error::Relocation("there is no SQLite store in data_dir"));
    }
    let Some(postgres) = &config.postgres else {
        return Err(Error::Relocation("set `store` to the PostgreSQL URL first"));
    };
    let to = Address::of(postgres)?.connect()?;
    to.migrate()?;
    // Opening it wraps its root key in the configured secret, which the replicas will have.
    let embedded = StoreConfig { postgres: None, ..config.clone() };
    let Opened { connection: from, _lock, .. } = Opened::new(&embedded, Access::Serve)?;

    from.begin_write()?;
    to.begin_write()?;
    if to.one::<i64>("SELECT 1 FROM settings LIMIT 1", &[])?.is_some() {
        return Err(Error::Relocation(
            "the PostgreSQL database holds a store already; use an empty one",
        ));
    }
    let rows = sql::tables().map(|table| copy(table, &*from, &*to)).sum::<Result<u64>>()?;
    to.execute("DELETE FROM payloads WHERE live = 0", &[])?;
    from.set(MOVED, Vec::new())?;
    to.commit()?;
    from.commit().map(|()| rows)
}

fn copy(table: &str, from: &dyn Connection, to: &dyn Connection) -> Result<u64> {
    to.execute(&format!("DELETE FROM {table}"), &[])?;
    let mut rows = 0;
    from.stream(&format!("SELECT * FROM {table}"), &[], &mut |row| {
        rows += 1;
        Rows::of([row.as_slice()]).execute(to, &format!("INSERT INTO {table} ?ROWS"))
    })?;
    Ok(rows)
}
