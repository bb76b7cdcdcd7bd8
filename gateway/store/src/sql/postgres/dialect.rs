//! The few ways in which PostgreSQL's SQL and values differ from those of the operations.

use std::error::Error as StdError;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::super::{Rows, Value};

type Cause = Box<dyn StdError + Send + Sync>;

/// A migration, which is written for SQLite. Text sorts by its bytes in both.
pub(super) fn tables(migration: &str) -> String {
    (migration.replace(" WITHOUT ROWID", "").replace(" INTEGER", " BIGINT"))
        .replace(" BLOB", " BYTEA")
        .replace(" TEXT", " TEXT COLLATE \"C\"")
}

/// A statement. Values are always parameters, so a `?` is never part of one.
pub(super) fn statement(sql: &str) -> String {
    sql.replace('?', "$")
}

/// A query for `rows`, and its parameters. Those are an array for each column, so that one prepared
/// statement serves for any number of rows.
pub(super) fn rows(rows: Rows) -> (String, Vec<Column>) {
    let width = rows.width();
    let mut columns: Vec<Column> = (0..width).map(|_| Vec::with_capacity(rows.count)).collect();
    for (place, value) in rows.values.into_iter().enumerate() {
        columns[place % width].push(value);
    }
    let mut selected = Vec::new();
    let mut names = Vec::new();
    let mut arrays = Vec::new();
    for (number, column) in (1..).zip(columns) {
        let name = format!("column{number}");
        // Nulls alone have no type, and take that of the place where they go.
        if column.postgres_type() == Type::UNKNOWN {
            selected.push(format!("NULL AS {name}"));
        } else {
            selected.push(name.clone());
            names.push(name);
            arrays.push(column);
        }
    }
    let params: Vec<_> = (1..=arrays.len()).map(|number| format!("?{number}")).collect();
    let [selected, params, names] = [selected, params, names].map(|list| list.join(", "));
    (format!("SELECT {selected} FROM unnest({params}) AS given ({names})"), arrays)
}

pub(super) type Column = Vec<Value>;

/// What a statement is given.
pub(super) trait Parameter: ToSql + Sync {
    /// A null takes whichever type its place has.
    fn postgres_type(&self) -> Type;
}

impl Parameter for Column {
    fn postgres_type(&self) -> Type {
        match self.iter().find(|value| !matches!(value, Value::Null)) {
            Some(Value::Integer(_)) => Type::INT8_ARRAY,
            Some(Value::Text(_)) => Type::TEXT_ARRAY,
            Some(Value::Blob(_)) => Type::BYTEA_ARRAY,
            Some(Value::Null) | None => Type::UNKNOWN,
        }
    }
}

impl Parameter for Value {
    fn postgres_type(&self) -> Type {
        match self {
            Self::Null => Type::UNKNOWN,
            Self::Integer(_) => Type::INT8,
            Self::Text(_) => Type::TEXT,
            Self::Blob(_) => Type::BYTEA,
        }
    }
}

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Cause> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            // PostgreSQL refuses NUL, which a client can put in an id that it looks up.
            Self::Text(text) if text.contains('\0') => {
                text.replace('\0', "\u{fffd}").to_sql_checked(kind, out)
            }
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Blob(bytes) => (&**bytes).to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Cause> {
        Ok(match *kind {
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::BOOL => Self::Integer(bool::from_sql(kind, raw)?.into()),
            Type::BYTEA => Self::Blob(raw.to_vec().into()),
            _ => Self::Text(String::from_sql(kind, raw)?),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Cause> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        [Type::INT8, Type::INT4, Type::BOOL, Type::BYTEA, Type::TEXT, Type::VOID].contains(kind)
    }
}
