//! Writing one of SQLite's tables anew while calls go on using it.
//!
//! Its rows are copied to a twin, a slice a transaction, and triggers repeat each change there.
//! The twin then takes its name, and the old table is emptied and dropped, which clears its pages.
//! Two indexes cannot have one name, so each time theirs gain or lose a last `_`.

use std::time::{Duration, Instant};

use super::{Connection, Value};
use crate::{Error, Result};

/// How long one transaction goes on.
const SLICE: Duration = Duration::from_millis(10);
/// Rows between two looks at the time. A working copy can be as large as a message.
const STRIDE: usize = 32;

const DROP_TRIGGERS: &str =
    "DROP TRIGGER IF EXISTS twin_insert; DROP TRIGGER IF EXISTS twin_update;
    DROP TRIGGER IF EXISTS twin_delete;";

/// What is next in a rewriting.
#[derive(Debug, Clone)]
pub(crate) enum Rewriting {
    Begin,
    /// The rows after this key, which is empty at first.
    Copy(Vec<Value>),
    Clear,
    Done,
}

/// A table's columns, each list with commas.
struct Shape {
    key: String,
    columns: String,
}

/// Does one transaction's part.
pub(super) fn advance(db: &rusqlite::Connection, table: &str, at: Rewriting) -> Result<Rewriting> {
    let shape = Shape::of(db, table)?;
    let began = Instant::now();
    let mut at = at;
    while began.elapsed() < SLICE {
        at = match at {
            Rewriting::Begin => begin(db, table, &shape)?,
            Rewriting::Copy(after) => copy(db, table, &shape, after)?,
            Rewriting::Clear => clear(db, &shape)?,
            Rewriting::Done => break,
        };
    }
    Ok(at)
}

impl Shape {
    fn of(db: &dyn Connection, table: &str) -> Result<Self> {
        let names = |rest: &str| {
            let sql = format!("SELECT name FROM pragma_table_info(?1) {rest}");
            Ok::<_, Error>(db.all::<String>(&sql, &[&table])?.join(", "))
        };
        let has_rowid = db.one("SELECT wr FROM pragma_table_list(?1)", &[&table])? == Some(false);
        if has_rowid {
            return Ok(Self { key: "rowid".into(), columns: format!("rowid, {}", names("")?) });
        }
        Ok(Self { key: names("WHERE pk > 0 ORDER BY pk")?, columns: names("")? })
    }
}

fn begin(db: &rusqlite::Connection, table: &str, shape: &Shape) -> Result<Rewriting> {
    // A rewriting that was cut short has left its own.
    let mut sql =
        format!("{DROP_TRIGGERS} DROP TABLE IF EXISTS twin; DROP TABLE IF EXISTS replaced;");
    let parts = "SELECT name, sql FROM sqlite_schema
        WHERE tbl_name = ?1 AND type IN ('table', 'index') AND sql IS NOT NULL ORDER BY type DESC";
    for (name, made_by) in <dyn Connection>::all::<(String, String)>(db, parts, &[&table])? {
        let (head, body) = made_by.split_once('(').ok_or(Error::Damaged("the schema"))?;
        let other_name = name.strip_suffix('_').map_or(format!("{name}_"), str::to_owned);
        sql += &match head.split_once(" INDEX ") {
            Some((create, _)) => format!("{create} INDEX {other_name} ON twin ({body};"),
            None => format!("CREATE TABLE twin ({body};"),
        };
    }
    let Shape { key, columns } = shape;
    let of =
        |row: &str, names: &str| format!("{row}.{}", names.replace(", ", &format!(", {row}.")));
    let remove = format!("DELETE FROM twin WHERE ({key}) = ({});", of("old", key));
    let add = format!("INSERT INTO twin ({columns}) VALUES ({});", of("new", columns));
    db.execute_batch(&format!(
        "{sql}
        CREATE TRIGGER twin_insert AFTER INSERT ON {table} BEGIN {add} END;
        CREATE TRIGGER twin_update AFTER UPDATE ON {table} BEGIN {remove} {add} END;
        CREATE TRIGGER twin_delete AFTER DELETE ON {table} BEGIN {remove} END;"
    ))?;
    Ok(Rewriting::Copy(Vec::new()))
}

fn copy(
    db: &rusqlite::Connection,
    table: &str,
    Shape { key, columns }: &Shape,
    after: Vec<Value>,
) -> Result<Rewriting> {
    let mut rows = format!("FROM {table}");
    if !after.is_empty() {
        rows += &format!(" WHERE ({key}) > ({})", places(&after));
    }
    rows += &format!(" ORDER BY {key} LIMIT {STRIDE}");
    let sql = format!("INSERT OR IGNORE INTO twin ({columns}) SELECT {columns} {rows}");
    db.run(&sql, &after, &mut |_| Ok(()))?;
    if let Some(last) = last_row(db, &format!("SELECT {key} {rows}"), &after)? {
        return Ok(Rewriting::Copy(last));
    }
    db.execute_batch(&format!(
        "{DROP_TRIGGERS} ALTER TABLE {table} RENAME TO replaced; ALTER TABLE twin RENAME TO {table};"
    ))?;
    Ok(Rewriting::Clear)
}

fn clear(db: &dyn Connection, Shape { key, .. }: &Shape) -> Result<Rewriting> {
    let sql = format!("SELECT {key} FROM replaced ORDER BY {key} LIMIT {STRIDE}");
    let Some(last) = last_row(db, &sql, &[])? else {
        return db.execute("DROP TABLE replaced", &[]).map(|_| Rewriting::Done);
    };
    let sql = format!("DELETE FROM replaced WHERE ({key}) <= ({})", places(&last));
    db.execute(&sql, &[&&last[..]]).map(|_| Rewriting::Clear)
}

fn last_row(db: &dyn Connection, sql: &str, values: &[Value]) -> Result<Option<Vec<Value>>> {
    let mut last = None;
    db.run(sql, values, &mut |row| {
        last = Some(row.collect());
        Ok(())
    })?;
    Ok(last)
}

fn places(values: &[Value]) -> String {
    vec!["?"; values.len()].join(", ")
}
