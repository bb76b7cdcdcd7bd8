//! The tables and keys of a TOML file, from its JSON Schema.

use serde_json::Value;

use super::schema::Schema;
use super::table;

pub(super) fn of(document: &Value) -> String {
    format!("\n## Top level\n{}", keys("", Schema { document, node: document }))
}

/// The plain keys of the table at `path`, and then a section for each table within it.
fn keys(path: &str, schema: Schema) -> String {
    let mut rows = Vec::new();
    let mut sections = String::new();
    for (name, key) in schema.members() {
        // The tables under a server's `tools` are named after tools, and not after that server.
        let any = if name == "tools" { "TOOL" } else { "NAME" };
        let forms = [
            (format!("{path}{name}"), key, 1),
            (format!("{path}{name}.{any}"), key.get("additionalProperties"), 1),
            (format!("{path}{name}"), key.get("items"), 2),
        ];
        let Some((path, inner, brackets)) = forms.iter().find(|it| !it.1.members().is_empty())
        else {
            rows.push(row(name, key, schema.requires(name)));
            continue;
        };
        let about = [inner.description(), key.description()].into_iter().find(|it| !it.is_empty());
        let header = format!("{}{path}{}", "[".repeat(*brackets), "]".repeat(*brackets));
        sections += &format!("\n## `{header}`\n\n{}\n", about.unwrap());
        sections += &keys(&format!("{path}."), *inner);
    }
    table(["Key", "Takes", "Default", "Meaning"], rows) + sections.as_str()
}

fn row(name: &str, key: Schema, is_required: bool) -> [String; 4] {
    let description = key.description().replace('\n', " ");
    assert!(!description.is_empty(), "the key `{name}` has no doc comment");
    let (meaning, stated) = description.split_once(" Default: ").unwrap_or((&description, ""));
    let default = match &key.node["default"] {
        _ if is_required => "required".to_owned(),
        value @ (Value::Bool(_) | Value::String(_)) => value.to_string(),
        _ => stated.trim_end_matches('.').to_owned(),
    };
    [format!("`{name}`"), key.values(), default, format!("{meaning}{}", key.choices())]
}
