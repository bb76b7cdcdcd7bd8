//! Reading and writing any number of rows with one statement.

use std::mem;

use super::{Connection, FromRow, ToRow, Value, Visit};
use crate::Result;

/// What both databases take in one statement. No batch of ordinary commands comes near it.
const MAX_VALUES: usize = 32_000;

/// Rows of equal width, on their way into a statement. None begins with a null.
#[derive(Default)]
pub(crate) struct Rows {
    values: Vec<Value>,
    count: usize,
}

impl Rows {
    pub(crate) fn of(all: impl IntoIterator<Item = impl ToRow>) -> Self {
        let mut rows = Self::default();
        all.into_iter().for_each(|row| rows.push(row));
        rows
    }

    pub(crate) fn push(&mut self, row: impl ToRow) {
        row.put(&mut self.values);
        self.count += 1;
    }

    /// Runs `sql` with the rows, in their order, in the place of its `?ROWS`. Leaves none.
    pub(crate) fn execute(&mut self, db: &dyn Connection, sql: &str) -> Result<()> {
        mem::take(self).query(db, sql, &mut |_| Ok(()))
    }

    fn query(self, db: &dyn Connection, sql: &str, visit: Visit<'_>) -> Result<()> {
        let Some(width) = self.values.len().checked_div(self.count) else { return Ok(()) };
        let (before, after) = sql.split_once("?ROWS").unwrap_or_default();
        // It is a power of two, so that no database rounds it up.
        let most_rows = 1 << (MAX_VALUES / width).ilog2();
        for values in self.values.chunks(most_rows * width) {
            let rows = db.placeholders(values.len() / width, width);
            db.run(&[before, &rows, after].concat(), values, visit)?;
        }
        Ok(())
    }
}

impl dyn Connection + '_ {
    /// The rows that `sql` selects for each of `keys`. It finds them in the table `wanted`, as
    /// `column2` and on, and gives each row's `column1` first.
    pub(crate) fn all_of<T: FromRow>(&self, keys: &[impl ToRow], sql: &str) -> Result<Vec<Vec<T>>> {
        let mut found: Vec<Vec<T>> = keys.iter().map(|_| Vec::new()).collect();
        let sql = format!("WITH wanted AS (?ROWS) {sql}");
        Rows::of((0_u64..).zip(keys)).query(self, &sql, &mut |row| {
            let (place, row): (u64, T) = FromRow::take(row)?;
            found[place as usize].push(row);
            Ok(())
        })?;
        Ok(found)
    }

    /// The same, where each key has one row or none.
    pub(crate) fn one_of<T: FromRow + Default>(
        &self,
        keys: &[impl ToRow],
        sql: &str,
    ) -> Result<Vec<T>> {
        let found = self.all_of(keys, sql)?.into_iter();
        Ok(found.map(|mut rows| rows.pop().unwrap_or_default()).collect())
    }
}
