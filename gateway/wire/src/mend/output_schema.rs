//! Whether a client can compile an output schema. The TypeScript SDK gives each to Ajv as it lists,
//! and throws what that throws.

use std::collections::{HashMap, HashSet};
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::pattern::is_pattern;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
/// Ajv follows subschemas and references by recursion, on a stack that has room for this many.
const MAX_DEPTH: usize = 200;

/// Gives the `$id`s in a schema that compiles, or else the flaw.
pub(super) fn check(root: &Value) -> Result<Vec<String>, String> {
    let mut check = Check::default();
    check.collect(root, root)?;
    check.schema(root, root, 0)?;
    Ok(check.resources.into_keys().map(String::from).collect())
}

#[derive(Default)]
struct Check<'a> {
    resources: HashMap<&'a str, &'a Value>,
    /// By resource and name.
    anchors: HashMap<(*const Value, &'a str), &'a Value>,
    /// The resource of each object, against which its references are resolved.
    bases: HashMap<*const Value, &'a Value>,
    seen: HashSet<*const Value>,
}

impl<'a> Check<'a> {
    /// Finds ids and anchors. Ajv looks for them under unknown keywords too.
    fn collect(&mut self, schema: &'a Value, mut base: &'a Value) -> Result<(), String> {
        let text = |keyword| schema.get(keyword).and_then(Value::as_str);
        let id = text("$id").unwrap_or_default();
        let (resource, old_anchor) = id.split_once('#').unwrap_or((id, ""));
        if !resource.is_empty() {
            base = schema;
            if !is_uri(resource) || self.resources.insert(resource, schema).is_some() {
                return Err("an `$id` is repeated or is no URI".into());
            }
        }
        let old_anchor = Some(old_anchor).filter(|it| !it.is_empty());
        let mut anchors = [text("$anchor"), text("$dynamicAnchor")].into_iter().flatten();
        for anchor in anchors.clone().chain(old_anchor) {
            if self.anchors.insert((ptr::from_ref(base), anchor), schema).is_some() {
                return Err("an anchor is repeated".into());
            }
        }
        if !anchors.all(is_anchor) {
            return Err("an anchor is no name".into());
        }
        self.bases.insert(ptr::from_ref(schema), base);
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("const" | "default" | "enum" | "examples", _) => {}
                ("properties" | "$defs" | "definitions", Value::Object(members)) => {
                    members.values().try_for_each(|it| self.collect(it, base))?;
                }
                (_, Value::Array(items)) => {
                    items.iter().try_for_each(|it| self.collect(it, base))?
                }
                (_, Value::Object(_)) => self.collect(value, base)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn schema(&mut self, schema: &'a Value, root: &'a Value, depth: usize) -> Result<(), String> {
        if schema.is_boolean() || !self.seen.insert(ptr::from_ref(schema)) {
            return Ok(());
        }
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply".into());
        }
        for (keyword, value) in schema.as_object().ok_or("a subschema is no object")? {
            let subschemas = self.keyword(keyword, value, schema, root);
            for subschema in
                subschemas.ok_or_else(|| format!("a `{keyword:.40}` cannot be compiled"))?
            {
                self.schema(subschema, root, depth + 1)?;
            }
        }
        Ok(())
    }

    /// The subschemas of a keyword. None if its value will not do.
    fn keyword(
        &self,
        keyword: &str,
        value: &'a Value,
        parent: &'a Value,
        root: &'a Value,
    ) -> Option<Vec<&'a Value>> {
        let is_sound = match keyword {
            "$ref" => return Some(vec![self.follow(parent, root)?]),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                return Some(value.as_array()?.iter().collect());
            }
            "items" if value.is_array() => return Some(value.as_array()?.iter().collect()),
            "items"
            | "additionalItems"
            | "contains"
            | "additionalProperties"
            | "propertyNames"
            | "not"
            | "if"
            | "then"
            | "else"
            | "unevaluatedItems"
            | "unevaluatedProperties" => {
                return Some(vec![value]);
            }
            "properties" | "dependentSchemas" => {
                return Some(value.as_object()?.values().collect());
            }
            "dependencies" | "dependentRequired" => {
                return Some(value.as_object()?.values().filter(|it| !it.is_array()).collect());
            }
            "patternProperties" => {
                let members = value.as_object()?;
                return members.keys().all(|it| is_pattern(it)).then(|| members.values().collect());
            }
            "type" => types(value).iter().all(|it| TYPES.iter().any(|name| it == name)),
            "nullable" => {
                let types = types(parent.get("type")?);
                !types.is_empty() && (value.as_bool()? || types.iter().all(|it| it != "null"))
            }
            "enum" => !value.as_array()?.is_empty(),
            "required" => value.as_array()?.iter().all(Value::is_string),
            "pattern" => is_pattern(value.as_str()?),
            "$id" | "$schema" | "format" => value.is_string(),
            "uniqueItems" => value.is_boolean(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
            | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => value.is_number(),
            "formatMinimum"
            | "formatMaximum"
            | "formatExclusiveMinimum"
            | "formatExclusiveMaximum" => {
                value.is_string()
                    && ["date", "time", "date-time"].contains(&parent["format"].as_str()?)
            }
            "id" | "$async" => false,
            _ => true,
        };
        is_sound.then(Vec::new)
    }

    /// Where a schema's `$ref` leads, unless that is nowhere, or round a circle of references.
    fn follow(&self, schema: &'a Value, root: &'a Value) -> Option<&'a Value> {
        let target = self.resolve(schema, root)?;
        let mut last = target;
        for _ in 0..MAX_DEPTH {
            if last.get("$ref").is_none() {
                return Some(target);
            }
            last = self.resolve(last, root)?;
        }
        None
    }

    fn resolve(&self, schema: &'a Value, root: &'a Value) -> Option<&'a Value> {
        let reference = schema.get("$ref")?.as_str()?;
        let (resource, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let base = match resource {
            "" => self.bases.get(&ptr::from_ref(schema)).copied().unwrap_or(root),
            _ => *self.resources.get(resource)?,
        };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            // Ajv does not see an anchor at the very top.
            let anchored = *self.anchors.get(&(ptr::from_ref(base), fragment))?;
            return (!ptr::eq(anchored, root)).then_some(anchored);
        }
        let is_escape =
            |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if !fragment.split('%').skip(1).all(is_escape) {
            return None;
        }
        base.pointer(&percent_decode_str(fragment).decode_utf8().ok()?)
    }
}

fn types(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn is_uri(id: &str) -> bool {
    let is_plain = id.chars().all(|it| it.is_ascii_alphanumeric() || "-._~:/?@=&+".contains(it));
    let is_word = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '-');
    let has_sound_port = |rest: &str| {
        let authority = rest.split('/').next().unwrap_or_default();
        authority.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok())
    };
    is_plain
        && match id.split_once(':') {
            None => true,
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("urn") => {
                rest.split_once(':').is_some_and(|(space, name)| is_word(space) && !name.is_empty())
            }
            Some((scheme, rest)) => {
                is_word(scheme) && rest.strip_prefix("//").is_none_or(has_sound_port)
            }
        }
}

fn is_anchor(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it))
}
