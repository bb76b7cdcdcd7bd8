//! Where messages name resources, and which URIs a template stands for.

use serde_json::Value;

use crate::{Json, Object};

/// The URIs in a result's or a definition's `_meta`, resource links and embedded resources.
pub fn mentioned(object: &Object) -> Vec<String> {
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(object.read("_meta"));
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if text.contains(':') => found.push(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.into_values()),
            _ => {}
        }
    }
    let objects_in = |key| {
        // Most results link to nothing, and are not worth opening.
        let list = object.get(key).filter(|list| list.text().contains("\"uri\""));
        list.and_then(Json::as_array).into_iter().flatten().filter_map(|it| it.as_object())
    };
    let in_messages = objects_in("messages").filter_map(|it| it.object("content"));
    for block in objects_in("content").chain(in_messages) {
        found.extend(block.object("resource").unwrap_or(block).read::<String>("uri"));
    }
    found
}

/// Whether `uri` has the literal parts of `template` in their order. The server judges the rest.
pub fn fits(template: &str, uri: &str) -> bool {
    let mut parts = template.split('{');
    let Some(mut rest) = parts.next().and_then(|start| uri.strip_prefix(start)) else {
        return false;
    };
    let mut literals = parts.map(|part| part.split_once('}').map_or(part, |(_, literal)| literal));
    let Some(end) = literals.next_back() else { return rest.is_empty() };
    for literal in literals {
        let Some((_, after)) = rest.split_once(literal) else { return false };
        rest = after;
    }
    rest.ends_with(end)
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_uri_fits_a_template_that_has_its_literal_parts() {
        assert!(fits("db://{table}/row/{id}/data", "db://users/row/7/data"));
        assert!(fits("file:///{+path}{?rev}", "file:///a/b"));
        assert!(!fits("db://{table}/row/{id}/data", "db://users/row/7"));
        assert!(!fits("db://{table}", "file://users"));
        assert!(!fits("db://users", "db://users/7"));
    }
}
