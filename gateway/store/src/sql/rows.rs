//! Reading and writing any number of rows with one statement.

use std::mem;

use super::{Connection, FromRow, Row, ToRow, Value, Visit};
use crate::Result;

/// Rows of equal width, on their way into a statement. None begins with a null.
#[derive(Default)]
pub(crate) struct Rows {
    pub(super) values: Vec<Value>,
    pub(super) count: usize,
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
        mem::take(self).run(db, sql, None)
    }

    pub(super) fn width(&self) -> usize {
        self.values.len() / self.count
    }

    fn run(self, db: &dyn Connection, sql: &str, visit: Option<Visit<'_>>) -> Result<()> {
        if self.count == 0 { Ok(()) } else { db.run_for(sql, self, visit) }
    }
}

impl dyn Connection + '_ {
    /// The rows that `sql` selects for each of `keys`. It finds them in the table `wanted`, as
    /// `column2` and on, and gives each row's `column1` first.
    pub(crate) fn all_of<T: FromRow>(&self, keys: &[impl ToRow], sql: &str) -> Result<Vec<Vec<T>>> {
        let mut found: Vec<Vec<T>> = keys.iter().map(|_| Vec::new()).collect();
        let sql = format!("WITH wanted AS (?ROWS) {sql}");
        let mut place = |row: &mut Row| {
            let (place, row): (u64, T) = FromRow::take(row)?;
            found[place as usize].push(row);
            Ok(())
        };
        Rows::of((0_u64..).zip(keys)).run(self, &sql, Some(&mut place))?;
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
