//! The routes of the admin API, from its OpenAPI document.

use std::collections::BTreeMap;

use lockgate_admin::api::PREFIX;
use serde_json::Value;

use super::schema::Schema;
use super::table;

pub(super) fn of(document: &Value) -> String {
    let mut by_tag = BTreeMap::<_, String>::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let route = format!("{} {}", method.to_uppercase(), &path[PREFIX.len()..]);
            let section = by_tag.entry(operation["tags"][0].as_str().unwrap()).or_default();
            *section += &format!("\n### `{route}`\n\n{}", describe(document, operation));
        }
    }
    by_tag.iter().map(|(tag, section)| format!("\n## {tag}\n{section}")).collect()
}

fn describe(document: &Value, operation: &Value) -> String {
    let mut text = String::new();
    for paragraph in ["summary", "description"].iter().filter_map(|it| operation[it].as_str()) {
        text += &format!("{paragraph}\n\n");
    }
    text += &match operation["x-action"].as_str() {
        Some(action) => format!("Needs `{action}`.\n"),
        None => "Needs no credential.\n".to_owned(),
    };

    let mut rows = Vec::new();
    let mut add = |place: &str, name: &str, is_required, schema: Schema, meaning: &str| {
        let place = if is_required { format!("{place}, required") } else { place.to_owned() };
        rows.push([format!("`{name}`"), place, schema.values(), meaning.to_owned()]);
    };
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    for it in parameters.filter(|it| it["in"] == "query") {
        let schema = Schema { document, node: &it["schema"] };
        let meaning = it["description"].as_str().unwrap_or_default();
        add("query", it["name"].as_str().unwrap(), it["required"] == true, schema, meaning);
    }
    let node = &operation["requestBody"]["content"]["application/json"]["schema"];
    let body = Schema { document, node };
    for (name, member) in body.members() {
        add("body", name, body.requires(name), member, member.description());
    }
    text += &table(["Name", "In", "Takes", "Meaning"], rows);
    text
}
