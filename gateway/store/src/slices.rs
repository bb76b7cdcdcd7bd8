//! Changing any number of rows without keeping a call waiting: a reader finds them, and the writer
//! changes a few at a time.

use crate::Result;
use crate::backend::Backend;
use crate::sql::{FromRow, Params, ToRow, Value, values};
use crate::tx::Tx;

/// The most rows in a slice.
pub(crate) const ROWS: usize = 256;
/// A slice ends with the row that takes it past this many bytes.
const BYTES: u64 = 1 << 20;

/// Some rows of the store.
pub(crate) struct Search<'a, K> {
    /// A query's `FROM` and `WHERE`, without the first of those words.
    pub(crate) from: &'a str,
    pub(crate) params: Params<'a>,
    /// The columns that name a row, and by which the rows are gone through.
    pub(crate) key: &'a str,
    /// A key before all.
    pub(crate) after: K,
    /// An expression for the bytes of a row, where those can be many.
    pub(crate) bytes: &'a str,
}

impl Backend {
    /// Gives `change` the keys that `search` finds, a slice a transaction. A row may have changed
    /// since it was found.
    pub(crate) async fn in_slices<K: FromRow + ToRow + Clone + Send + 'static>(
        &self,
        search: Search<'_, K>,
        change: impl Fn(&mut Tx<'_>, &[K]) -> Result<()> + Clone + Send + 'static,
    ) -> Result<()> {
        let Search { from, params, key, mut after, bytes } = search;
        let params: Vec<Value> = values(params);
        let places = (params.len() + 1..).take(key.split(',').count());
        let places: Vec<_> = places.map(|place| format!("?{place}")).collect();
        let sql = format!(
            "SELECT {bytes}, {key} FROM {from} AND ({key}) > ({}) ORDER BY {key} LIMIT {ROWS}",
            places.join(", ")
        );
        loop {
            let keys: Vec<K> = first_slice(&mut self.all(&sql, &[&&params[..], &after]).await?);
            let Some(last) = keys.last() else { return Ok(()) };
            after = last.clone();
            let change = change.clone();
            self.write(move |tx| change(tx, &keys)).await?;
        }
    }
}

/// Takes a slice from the front of `rows`, each of which comes after its bytes.
pub(crate) fn first_slice<K>(rows: &mut Vec<(u64, K)>) -> Vec<K> {
    let mut total = 0;
    let has_room = |(bytes, _): &&(u64, K)| {
        total += bytes;
        total - bytes < BYTES
    };
    let count = rows.iter().take_while(has_room).count();
    rows.drain(..count).map(|(_, key)| key).collect()
}
