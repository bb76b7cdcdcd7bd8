use std::collections::{BTreeMap, HashSet};

use serde_json::{Number, Value};

use super::Reader;
use crate::{Fixed, ToolOverride, file};

/// What every model takes as a tool's name.
const MAX_NAME: usize = 64;

pub(super) fn all(reader: &mut Reader<'_>, file: &file::Server) -> BTreeMap<String, ToolOverride> {
    let kept = file.tools.iter().filter(|(_, it)| it.name.is_none());
    let mut taken: HashSet<_> = kept.map(|(tool, _)| tool.as_str()).collect();
    for name in file.tools.values().filter_map(|it| it.name.as_ref()) {
        reader.parse(name, check_name);
        if !taken.insert(name.as_str()) {
            reader.fault(name.span(), "another tool of this server has that name");
        }
    }
    file.tools.iter().map(|(tool, it)| (tool.to_string(), one(reader, it))).collect()
}

fn one(reader: &mut Reader<'_>, file: &file::ToolOverride) -> ToolOverride {
    ToolOverride {
        name: file.name.as_ref().map(|name| name.to_string()),
        description: file.description.clone(),
        fixed: fixed(reader, file),
        hints: hints(reader, file),
    }
}

fn check_name(name: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if name.is_empty() || name.len() > MAX_NAME || !name.chars().all(is_allowed) {
        return Err(format!("a tool's name is 1 to {MAX_NAME} ASCII letters, digits, `_` and `-`"));
    }
    if name.starts_with("lockgate__") {
        return Err("names that begin with `lockgate__` are the gateway's own".into());
    }
    Ok(())
}

fn fixed(reader: &mut Reader<'_>, file: &file::ToolOverride) -> BTreeMap<String, Fixed> {
    let mut fixed = BTreeMap::new();
    for (key, value) in &file.fixed {
        match json(value) {
            Some(value) => drop(fixed.insert(key.to_string(), Fixed::Value(value))),
            None => reader.fault(key.span(), "JSON has no `nan` or `inf`; write a number"),
        }
    }
    for (key, field) in &file.from_caller {
        if fixed.insert(key.to_string(), Fixed::Caller(*field)).is_some() {
            reader.fault(key.span(), "this argument is in `fixed` too; remove one");
        }
    }
    fixed
}

/// A date becomes its text. Through serde it would become a table.
fn json(value: &toml::Value) -> Option<Value> {
    use toml::Value::{Array, Boolean, Datetime, Float, Integer, String, Table};
    Some(match value {
        String(text) => text.as_str().into(),
        Integer(number) => (*number).into(),
        Float(number) => Number::from_f64(*number)?.into(),
        Boolean(flag) => (*flag).into(),
        Datetime(date) => date.to_string().into(),
        Array(items) => items.iter().map(json).collect::<Option<_>>()?,
        Table(table) => {
            table.iter().map(|(key, it)| Some((key.clone(), json(it)?))).collect::<Option<_>>()?
        }
    })
}

fn hints(reader: &mut Reader<'_>, file: &file::ToolOverride) -> Vec<(&'static str, bool)> {
    let mut read_only = file.read_only;
    if let Some(destructive) = file.destructive.as_ref().filter(|it| ***it) {
        if read_only == Some(true) {
            reader.fault(destructive.span(), "a `read_only` tool destroys nothing; remove one");
        }
        // Otherwise a server's own `readOnlyHint` would overrule the operator.
        read_only = Some(false);
    }
    let hints = [
        ("readOnlyHint", read_only),
        ("destructiveHint", file.destructive.as_deref().copied()),
        ("idempotentHint", file.idempotent),
        ("openWorldHint", file.open_world),
    ];
    hints.into_iter().filter_map(|(name, hint)| Some((name, hint?))).collect()
}
