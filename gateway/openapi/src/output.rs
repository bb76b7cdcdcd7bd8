//! A tool's `outputSchema`, and `structuredContent` that always fits it.
//!
//! Clients fail a call whose result does not fit, and APIs stray from their documents. A model
//! that is told so of a write would send it again.

use std::collections::BTreeMap;
use std::mem;

use lockgate_wire::{Json, Object};
use serde_json::{Map, Value, json};

use crate::Result;
use crate::body::is_json;
use crate::document::{Document, Entry, members};
use crate::schema::{Direction, Writer, is_plain_object, list};

/// Holds a body that is not an object.
const RESULT: &str = "result";
/// Holds the members that are not of their declared type.
const UNEXPECTED: &str = "_unexpected";

#[derive(Debug)]
pub(crate) struct Output {
    /// As text, which takes a tenth of the memory.
    pub(crate) schema: Json,
    is_wrapped: bool,
}

impl Output {
    /// None if the document says nothing of use. The operation can be called all the same.
    pub(crate) fn read(document: &Document, entry: &Entry<'_>) -> Option<Self> {
        let declared = declared(document, entry).ok()??;
        let written = Writer::fit(document, Direction::Output, |writer| writer.write(declared));
        let mut written = written.ok()?;
        if !["type", "properties", "items", "anyOf"].iter().any(|it| written.get(it).is_some()) {
            return None;
        }
        let is_wrapped = !is_plain_object(&written);
        let mut properties = match written.get_mut("properties") {
            _ if is_wrapped => Map::from_iter([(RESULT.into(), written)]),
            Some(Value::Object(properties)) => mem::take(properties),
            _ => Map::new(),
        };
        properties.remove(UNEXPECTED);
        let schema = json!({ "type": "object", "properties": properties }).into();
        Some(Self { schema, is_wrapped })
    }

    /// The `structuredContent` for a body, of which nothing is lost.
    pub(crate) fn structure(&self, body: Option<&Json>) -> Json {
        let Some(body) = body else { return Json::EMPTY_OBJECT };
        let object = match body.as_object() {
            Some(object) if !self.is_wrapped => object,
            _ => Object::new().with(RESULT, body.clone()),
        };
        let schema: Value = self.schema.read().unwrap_or_default();
        let (mut fitting, unexpected): (BTreeMap<_, _>, BTreeMap<_, _>) = object
            .iter()
            .map(|(key, member)| (key, member.clone()))
            .partition(|(key, it)| *key != UNEXPECTED && fits(&schema["properties"][key], it));
        if unexpected.is_empty() {
            return object.into();
        }
        fitting.insert(UNEXPECTED, Object::from(unexpected).into());
        Object::from(fitting).into()
    }
}

/// The schema of the first success that is JSON.
fn declared<'a>(document: &'a Document, entry: &Entry<'a>) -> Result<Option<&'a Value>> {
    let responses = members(entry.operation, "responses")?.into_iter();
    for (_, response) in responses.filter(|(status, _)| status.starts_with('2')).take(8) {
        let mut content = members(document.follow(response)?, "content")?.into_iter();
        if let Some((_, media)) = content.find(|(it, _)| is_json(it) || *it == "*/*") {
            return Ok(media.get("schema"));
        }
    }
    Ok(None)
}

/// Knows just the keywords that [`Direction::Output`] writes.
fn fits(schema: &Value, value: &Json) -> bool {
    let has_its_type = match &schema["type"] {
        Value::Null => true,
        Value::Array(types) => types.iter().any(|name| is_of_type(name, value)),
        name => is_of_type(name, value),
    };
    let alternatives = list(&schema["anyOf"]);
    has_its_type
        && (alternatives.is_empty() || alternatives.iter().any(|it| fits(it, value)))
        && items_fit(schema, value)
        && members_fit(schema, value)
}

fn items_fit(schema: &Value, value: &Json) -> bool {
    let Some(schema) = schema.get("items") else { return true };
    value.as_array().unwrap_or_default().iter().all(|item| fits(schema, item))
}

fn members_fit(schema: &Value, value: &Json) -> bool {
    let others = &schema["additionalProperties"];
    if schema.get("properties").is_none() && others.is_null() {
        return true;
    }
    let object = value.as_object().unwrap_or_default();
    object.iter().all(|(key, it)| fits(schema["properties"].get(key).unwrap_or(others), it))
}

fn is_of_type(name: &Value, value: &Json) -> bool {
    let actual = match value.text().bytes().next() {
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b'"') => "string",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ if name == "integer" && value.read().is_some_and(|it: f64| it.fract() == 0.0) => {
            "integer"
        }
        _ => "number",
    };
    name == actual
}
