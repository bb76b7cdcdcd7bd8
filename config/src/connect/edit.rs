//! Changing the servers in a client's file. Its comments, order and layout stay.

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use lockgate_source::{Diagnostic, Diagnostics, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::import::node::{JSONC, is_toml};

/// What one server's entry is to become.
#[derive(Clone, derive_more::Debug, Serialize, Deserialize)]
pub struct Edit {
    /// The keys that lead to the table of servers.
    pub section: Vec<String>,
    /// The server's name there.
    pub name: String,
    /// None removes it. It may hold secrets.
    #[debug(skip)]
    pub entry: Option<Value>,
}

impl Edit {
    /// Whether both are about the same entry.
    pub fn is_at_place_of(&self, other: &Self) -> bool {
        self.section == other.section && self.name == other.name
    }
}

/// The text of `source` after `edits`.
pub fn edited(source: &Source, edits: &[Edit]) -> Result<String, Diagnostics> {
    let text =
        if is_toml(source) { toml(source.text(), edits) } else { json(source.text(), edits) };
    let fault = "its servers are not in a table that can be edited";
    Ok(text.ok_or_else(|| Diagnostic::in_file(source.name(), fault))?)
}

fn json(text: &str, edits: &[Edit]) -> Option<String> {
    let root = CstRootNode::parse(text, &JSONC).ok()?;
    for Edit { section, name, entry } in edits {
        let mut servers = root.object_value_or_create()?;
        for key in section {
            servers = servers.object_value_or_set(key);
        }
        // JSON may have a name twice, and clients believe the last.
        while let Some(old) = servers.get(name) {
            old.remove();
        }
        if let Some(entry) = entry {
            servers.append(name, json_value(entry));
        }
    }
    Some(root.to_string())
}

fn json_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_value).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(name, value)| (name.clone(), json_value(value))).collect(),
        ),
    }
}

fn toml(text: &str, edits: &[Edit]) -> Option<String> {
    let mut root: DocumentMut = text.parse().ok()?;
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    for Edit { section, name, entry } in edits {
        let mut servers: &mut dyn TableLike = root.as_table_mut();
        for key in section {
            servers = servers.entry(key).or_insert(unwritten.clone().into()).as_table_like_mut()?;
        }
        match entry {
            Some(entry) => {
                let table = toml_edit::ser::to_document(entry).ok()?.into_table();
                servers.insert(name, Item::Table(table.into_iter().collect()))
            }
            None => servers.remove(name),
        };
    }
    Some(root.to_string())
}
