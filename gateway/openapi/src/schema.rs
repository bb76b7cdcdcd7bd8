//! A document's schemas as JSON Schemas that stand alone.
//!
//! References are written out, and `allOf` is merged. In a large API nearly every schema leads to
//! every other, so each tool has a budget, and what lies too deep keeps only its type. Whatever is
//! left out makes a schema take more, never less: the API has the last word on its own input.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ptr;

use serde_json::{Map, Value, json};

use crate::Result;
use crate::document::Document;

/// How deep schemas are written. Each is tried in turn, until the budget holds.
const DEPTHS: [usize; 6] = [16, 8, 5, 3, 2, 1];
/// What a subschema or a value is taken to cost beyond its text.
const OVERHEAD: usize = 12;
/// A description, an `enum` or a default that is larger is left out.
const MAX_VALUE: usize = 16 << 10;
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// Whether a keyword's value is of the right type.
type IsSound = fn(&Value) -> bool;

/// The keywords that are copied into an input schema.
const CONSTRAINTS: [(&str, IsSound); 18] = [
    ("const", |_| true),
    ("contentMediaType", Value::is_string),
    ("default", |_| true),
    ("enum", |values| !list(values).is_empty()),
    ("exclusiveMaximum", Value::is_number),
    ("exclusiveMinimum", Value::is_number),
    ("format", Value::is_string),
    ("maxItems", Value::is_u64),
    ("maxLength", Value::is_u64),
    ("maxProperties", Value::is_u64),
    ("maximum", Value::is_number),
    ("minItems", Value::is_u64),
    ("minLength", Value::is_u64),
    ("minProperties", Value::is_u64),
    ("minimum", Value::is_number),
    ("multipleOf", Value::is_number),
    ("pattern", Value::is_string),
    ("uniqueItems", Value::is_boolean),
];

/// Which way the values of a schema go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Input,
    /// Such a schema only describes. Clients fail a call whose result breaks a constraint.
    Output,
}

/// Writes the schemas of one tool, in one direction.
pub(crate) struct Writer<'a> {
    pub(crate) document: &'a Document,
    direction: Direction,
    depth: usize,
    /// About how many bytes may still be written. None once that was too few.
    budget: Option<usize>,
    /// The targets of the references that are being written out.
    open: Vec<&'a Value>,
}

/// Schemas that all hold for one value. Where two have a keyword, the first counts.
struct Parts<'a> {
    all: Vec<&'a Value>,
    /// Where the first reference leads.
    target: Option<&'a Value>,
}

type Schema = Map<String, Value>;

impl<'a> Writer<'a> {
    /// Does `work` at the greatest depth that the budget allows.
    pub(crate) fn fit<T>(
        document: &'a Document,
        direction: Direction,
        work: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let budget = match direction {
            Direction::Input => 128 << 10,
            Direction::Output => 24 << 10,
        };
        for depth in DEPTHS {
            let mut writer =
                Self { document, direction, depth, budget: Some(budget), open: Vec::new() };
            let outcome = work(&mut writer);
            if writer.budget.is_some() {
                return outcome;
            }
        }
        Err(format!("its schema takes over {} KiB, even without what is nested", budget >> 10))
    }

    /// An object, whatever `schema` is.
    pub(crate) fn write(&mut self, schema: &'a Value) -> Result<Value> {
        self.subschema(vec![schema], 0)
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.budget = self.budget.and_then(|left| left.checked_sub(bytes + OVERHEAD));
        self.budget.map(drop).ok_or_else(String::new)
    }

    /// Gives `schema` the description of the parameter or body that it belongs to, if that has one.
    pub(crate) fn describe(&mut self, schema: &mut Value, owner: &Value) -> Result<()> {
        if let Some(description) = self.copy(&owner["description"])?.filter(Value::is_string) {
            schema["description"] = description;
        }
        Ok(())
    }

    /// A copy of `value`, unless it is too large.
    pub(crate) fn copy(&mut self, value: &Value) -> Result<Option<Value>> {
        let left = weigh(value, MAX_VALUE);
        self.spend(MAX_VALUE - left.unwrap_or(0))?;
        Ok(left.map(|_| value.clone()))
    }

    fn subschema(&mut self, schemas: Vec<&'a Value>, depth: usize) -> Result<Value> {
        let parts = self.gather(schemas)?;
        self.merge(&parts, depth)
    }

    /// Follows `$ref` and `allOf`, with no recursion, since a chain may be of any length.
    fn gather(&mut self, mut pending: Vec<&'a Value>) -> Result<Parts<'a>> {
        let mut parts = Parts { all: Vec::new(), target: None };
        let mut seen = HashSet::new();
        pending.reverse();
        while let Some(schema) = pending.pop() {
            if !seen.insert(ptr::from_ref(schema)) {
                continue;
            }
            parts.all.push(schema);
            let all_of = list(&schema["allOf"]);
            self.spend(all_of.len() * OVERHEAD)?;
            pending.extend(all_of.iter().rev());
            if let Some(reference) = schema["$ref"].as_str() {
                let target = self.document.target(reference)?;
                parts.target.get_or_insert(target);
                pending.push(target);
            }
        }
        Ok(parts)
    }

    fn merge(&mut self, parts: &Parts<'a>, depth: usize) -> Result<Value> {
        let mut schema = Schema::new();
        if let Some(types) = parts.types() {
            schema.insert("type".into(), types);
        }
        self.carry(parts, "description", Value::is_string, &mut schema)?;
        if self.direction == Direction::Input {
            self.constrain(parts, &mut schema)?;
        }
        let is_open = |target: &Value| self.open.iter().any(|open| ptr::eq(*open, target));
        if parts.target.is_some_and(is_open) {
            schema.entry("description").or_insert("Of the same form as a value around it".into());
        } else if depth < self.depth {
            let outer = self.open.len();
            self.open.extend(parts.target);
            self.properties(parts, depth + 1, &mut schema)?;
            self.items(parts, depth + 1, &mut schema)?;
            self.alternatives(parts, depth + 1, &mut schema)?;
            self.open.truncate(outer);
        }
        Ok(schema.into())
    }

    fn carry(
        &mut self,
        parts: &Parts<'_>,
        keyword: &str,
        is_sound: IsSound,
        schema: &mut Schema,
    ) -> Result<()> {
        if let Some(value) = parts.get(keyword).filter(|value| is_sound(value))
            && let Some(value) = self.copy(value)?
        {
            schema.insert(keyword.into(), value);
        }
        Ok(())
    }

    fn constrain(&mut self, parts: &Parts<'_>, schema: &mut Schema) -> Result<()> {
        for (keyword, is_sound) in CONSTRAINTS {
            self.carry(parts, keyword, is_sound, schema)?;
        }
        // In 3.0, these are flags on the bound.
        for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if parts.is(flag)
                && let Some(bound) = schema.remove(bound)
            {
                schema.insert(flag.into(), bound);
            }
        }
        if let Some(Value::Array(values)) = schema.get_mut("enum")
            && parts.is("nullable")
            && !values.contains(&Value::Null)
        {
            values.push(Value::Null);
        }
        Ok(())
    }

    fn properties(&mut self, parts: &Parts<'a>, depth: usize, schema: &mut Schema) -> Result<()> {
        let mut declared = BTreeMap::<&str, Vec<&Value>>::new();
        let mut required = BTreeSet::new();
        for part in &parts.all {
            for (name, property) in part["properties"].as_object().into_iter().flatten() {
                self.spend(name.len())?;
                declared.entry(name).or_default().push(property);
            }
            for name in list(&part["required"]) {
                self.spend(name.as_str().map_or(0, str::len))?;
                required.extend(name.as_str());
            }
        }
        let is_input = self.direction == Direction::Input;
        let mut properties = Schema::new();
        for (name, schemas) in declared {
            let property = self.gather(schemas)?;
            if property.is(if is_input { "readOnly" } else { "writeOnly" }) {
                required.remove(name);
            } else {
                properties.insert(name.into(), self.merge(&property, depth)?);
            }
        }
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        if is_input && !required.is_empty() {
            schema.insert("required".into(), json!(required));
        }
        let others = match parts.get("additionalProperties") {
            // Without the patterns, it would hold for the members that they match too.
            Some(_) if parts.get("patternProperties").is_some() => json!(true),
            Some(others @ Value::Object(_)) => self.subschema(vec![others], depth)?,
            Some(Value::Bool(is_allowed)) if is_input => json!(is_allowed),
            _ => return Ok(()),
        };
        schema.insert("additionalProperties".into(), others);
        Ok(())
    }

    fn items(&mut self, parts: &Parts<'a>, depth: usize, schema: &mut Schema) -> Result<()> {
        if let Some(tuple) = parts.get("prefixItems") {
            // A client of draft 7 would hold the tuple's own items against `items`.
            if self.direction == Direction::Input && !list(tuple).is_empty() {
                schema.insert("prefixItems".into(), self.each(tuple, depth)?.into());
            }
        } else if let Some(items) = parts.get("items") {
            schema.insert("items".into(), self.subschema(vec![items], depth)?);
        }
        Ok(())
    }

    /// `oneOf` becomes `anyOf`: alternatives that have lost a part may overlap, and many always did.
    fn alternatives(&mut self, parts: &Parts<'a>, depth: usize, schema: &mut Schema) -> Result<()> {
        let Some(given) = parts.get("anyOf").or(parts.get("oneOf")) else { return Ok(()) };
        let mut alternatives = self.each(given, depth)?;
        if alternatives.is_empty() || alternatives.contains(&json!({})) {
            return Ok(());
        }
        if parts.is("nullable") {
            alternatives.push(json!({ "type": "null" }));
        }
        schema.insert("anyOf".into(), alternatives.into());
        Ok(())
    }

    fn each(&mut self, schemas: &'a Value, depth: usize) -> Result<Vec<Value>> {
        list(schemas).iter().map(|schema| self.subschema(vec![schema], depth)).collect()
    }
}

impl<'a> Parts<'a> {
    fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all.iter().find_map(|part| part.get(keyword))
    }

    fn is(&self, flag: &str) -> bool {
        self.get(flag) == Some(&Value::Bool(true))
    }

    fn types(&self) -> Option<Value> {
        let given = self.get("type")?;
        let given = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let is_given = |name: &&str| given.iter().take(TYPES.len()).any(|it| it == name);
        let mut types = Vec::from_iter(TYPES.into_iter().filter(is_given));
        if self.is("nullable") && !types.is_empty() && !types.contains(&"null") {
            types.push("null");
        }
        match types[..] {
            [] => None,
            [only] => Some(only.into()),
            _ => Some(types.into()),
        }
    }
}

/// Whether a written schema is that of an object, or of null, and has no alternatives.
pub(crate) fn is_plain_object(schema: &Value) -> bool {
    let is_object = match &schema["type"] {
        Value::Null => schema.get("properties").is_some(),
        Value::Array(types) => types.iter().all(|it| it == "object" || it == "null"),
        only => only == "object",
    };
    is_object && schema.get("anyOf").is_none()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What is left of `room` after `value`. It looks no further than there is room.
fn weigh(value: &Value, room: usize) -> Option<usize> {
    let room = room.checked_sub(3)?;
    match value {
        Value::String(text) => room.checked_sub(text.len()),
        Value::Array(items) => items.iter().try_fold(room, |room, item| weigh(item, room)),
        Value::Object(members) => members
            .iter()
            .try_fold(room, |room, (key, member)| weigh(member, room.checked_sub(key.len())?)),
        _ => Some(room),
    }
}
