//! Reading and writing any number of rows with one statement.

use std::fmt::Write;
use std::mem;

use super::{Connection, FromRow, Params, ToValue, Value, borrowed, owned};
use crate::Result;

/// What both databases take in one statement. No batch of ordinary commands comes near it.
const MAX_VALUES: usize = 32_000;

/// Rows of equal width, on their way into a statement.
#[derive(Default)]
pub(crate) struct Rows {
    values: Vec<Value<'static>>,
    width: usize,
}

impl Rows {
    pub(crate) fn push(&mut self, row: Params<'_>) {
        self.width = row.len();
        self.values.extend(owned(row));
    }

    /// Runs `sql` with the rows, in their order, in the place of its `?ROWS`. Leaves none.
    pub(crate) fn execute(&mut self, db: &dyn Connection, sql: &str) -> Result<()> {
        self.run(sql, |sql, params| db.execute(sql, params).map(drop))
    }

    /// Inserts rows of the columns `fixed` and `changing`. Where `key` is taken, the latter change.
    pub(crate) fn upsert(
        &mut self,
        db: &dyn Connection,
        table: &str,
        key: &str,
        fixed: &str,
        changing: &str,
    ) -> Result<()> {
        if self.values.is_empty() {
            return Ok(());
        }
        let set = |column: &str| format!("{0} = excluded.{0}", column.trim());
        let set = changing.split(',').map(set).collect::<Vec<_>>().join(", ");
        let insert = format!("INSERT INTO {table} ({fixed}, {changing}) ?ROWS");
        self.execute(db, &format!("{insert} ON CONFLICT ({key}) DO UPDATE SET {set}"))
    }

    fn run(
        &mut self,
        sql: &str,
        mut run: impl FnMut(&str, Params<'_>) -> Result<()>,
    ) -> Result<()> {
        let (before, after) = sql.split_once("?ROWS").unwrap_or_default();
        let width = self.width.max(1);
        for values in mem::take(&mut self.values).chunks(MAX_VALUES / width * width) {
            let mut sql = format!("{before}VALUES (?1");
            for index in 1..values.len() {
                let divider = if index % width == 0 { "),(" } else { "," };
                write!(sql, "{divider}?{}", index + 1).ok();
            }
            sql.extend([")", after]);
            run(&sql, &borrowed(values))?;
        }
        Ok(())
    }
}

impl dyn Connection + '_ {
    /// The rows that `sql` selects for each of `keys`. It finds them in the table `wanted`, as
    /// `column2` and on, and gives each row's `column1` first.
    pub(crate) fn for_each<K, T: FromRow>(
        &self,
        keys: &[K],
        columns: impl Fn(&K) -> Vec<&dyn ToValue>,
        sql: &str,
    ) -> Result<Vec<Vec<T>>> {
        let mut wanted = Rows::default();
        for (place, key) in (0_u64..).zip(keys) {
            wanted.push(&[&[&place as &dyn ToValue], &columns(key)[..]].concat());
        }
        let mut found: Vec<Vec<T>> = keys.iter().map(|_| Vec::new()).collect();
        wanted.run(&format!("WITH wanted AS (?ROWS) {sql}"), |sql, params| {
            self.each(sql, params, &mut |mut row| {
                let place = row.take::<u64>()? as usize;
                found[place].push(row.take()?);
                Ok(())
            })
        })?;
        Ok(found)
    }
}
