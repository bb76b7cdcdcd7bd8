//! Refusing a key that a server which ignores case would read as one of its schema's, where policy
//! and approver have not.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::meter;

/// Keywords whose subschemas are about the same value as their parent.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const IN_PLACE_BY_KEY: [&str; 2] = ["dependentSchemas", "dependencies"];
pub(super) const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const FOR_ITEMS: [&str; 5] =
    ["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"];
const FOR_OTHER_KEYS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

/// Each subschema is asked for all of those keywords.
const STEPS_A_SUBSCHEMA: usize = 32;
const STEPS_A_KEY: usize = 4;

/// Where a reference can lead, as JSON pointers. Names are matched loosely, without base URIs: that
/// can add a subschema to the check, but not leave one out.
#[derive(Debug, Default)]
pub(super) struct Targets {
    /// The root and each subschema with an `$id`, with that id's last segment.
    resources: Vec<(String, String)>,
    anchors: HashMap<String, Vec<String>>,
}

impl Targets {
    pub(super) fn of(schema: &Value) -> Self {
        let mut targets = Self::default();
        targets.resources.push((String::new(), String::new()));
        targets.collect(schema, &mut String::new());
        targets
    }

    fn collect(&mut self, schema: &Value, pointer: &mut String) {
        let text = |keyword| schema.get(keyword).and_then(Value::as_str);
        let (resource, old_anchor) = split(text("$id").or(text("id")).unwrap_or_default());
        if !resource.is_empty() {
            self.resources.push((resource.to_owned(), pointer.clone()));
        }
        let anchors = [text("$anchor"), text("$dynamicAnchor"), Some(old_anchor)];
        for anchor in anchors.into_iter().flatten().filter(|anchor| !anchor.is_empty()) {
            self.anchors.entry(anchor.to_owned()).or_default().push(pointer.clone());
        }

        let mut descend = |segment: &str, child| {
            let length = pointer.len();
            pointer.extend(["/", segment]);
            self.collect(child, pointer);
            pointer.truncate(length);
        };
        for (key, member) in schema.as_object().into_iter().flatten() {
            descend(&key.replace('~', "~0").replace('/', "~1"), member);
        }
        for (index, item) in schema.as_array().into_iter().flatten().enumerate() {
            descend(&index.to_string(), item);
        }
    }

    /// Empty for a reference out of the schema, which declares nothing that could be known.
    pub(super) fn resolve<'a>(&self, root: &'a Value, reference: &str) -> Vec<&'a Value> {
        meter::spend(self.resources.len() + reference.len());
        let (resource, fragment) = split(reference);
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let at = |pointer: &str| {
            meter::spend(pointer.len());
            root.pointer(pointer)
        };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            let anchored = self.anchors.get(&*fragment).into_iter().flatten();
            return anchored.filter_map(|pointer| at(pointer)).collect();
        }
        let named = self.resources.iter().filter(|(id, _)| resource.is_empty() || id == resource);
        named.filter_map(|(_, pointer)| at(&format!("{pointer}{fragment}"))).collect()
    }
}

/// The last segment of a URI's path, and its fragment.
fn split(uri: &str) -> (&str, &str) {
    let (path, fragment) = uri.split_once('#').unwrap_or((uri, ""));
    (path.trim_end_matches('/').rsplit('/').next().unwrap_or(path), fragment)
}

/// Must be called within a budget.
pub(super) fn check(root: &Value, targets: &Targets, arguments: &Value) -> Result<(), String> {
    // Most arguments are flat, and spelled as the schema's own properties are.
    if let (Some(members), Some(declared)) = (arguments.as_object(), root.get("properties"))
        && members.iter().all(|(key, it)| !is_nested(it) && declared.get(key).is_some())
    {
        return Ok(());
    }
    Check { root, targets }.values(vec![arguments], vec![root])
}

struct Check<'a> {
    root: &'a Value,
    targets: &'a Targets,
}

impl<'a> Check<'a> {
    /// Checks all the values at one place together, so that a long list reads its schema once.
    fn values(&self, mut values: Vec<&Value>, schemas: Vec<&'a Value>) -> Result<(), String> {
        values.retain(|value| is_nested(value));
        if values.is_empty() || schemas.is_empty() {
            return Ok(());
        }
        let schemas = self.expand(schemas);
        let items = values.iter().filter_map(|value| value.as_array()).flatten();
        let items = items.filter(|item| is_nested(item));
        self.values(items.collect(), under(&schemas, &FOR_ITEMS).collect())?;

        let declared = declared_keys(&schemas);
        let mut folded = None;
        let mut by_key: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
        let mut undeclared = Vec::new();
        for (key, member) in values.iter().filter_map(|value| value.as_object()).flatten() {
            let known = declared.get(key.as_str());
            if known.is_some_and(|schemas| !schemas.is_empty()) {
                if is_nested(member) {
                    by_key.entry(key).or_default().push(member);
                }
                continue;
            }
            undeclared.push(member);
            if known.is_none() && !declared.is_empty() {
                let folded: &HashMap<_, _> = folded.get_or_insert_with(|| {
                    declared.keys().map(|key| (fold_case(key), key)).collect()
                });
                if let Some(known) = folded.get(&fold_case(key)) {
                    return Err(format!(
                        "The argument `{key}` differs from `{known}` only in case."
                    ));
                }
            }
        }
        for (key, members) in by_key {
            self.values(members, declared.get(key).cloned().unwrap_or_default())?;
        }
        let by_pattern = members_under(&schemas, &["patternProperties"]).map(|(_, schema)| schema);
        self.values(undeclared, under(&schemas, &FOR_OTHER_KEYS).chain(by_pattern).collect())
    }

    /// The schemas, and all that they refer to or are composed of.
    fn expand(&self, mut pending: Vec<&'a Value>) -> Vec<&'a Value> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        while let Some(schema) = pending.pop() {
            meter::spend(STEPS_A_SUBSCHEMA);
            if !seen.insert(ptr::from_ref(schema)) {
                continue;
            }
            found.push(schema);
            pending.extend(schema.as_array().into_iter().flatten());
            pending.extend(under(&[schema], &IN_PLACE));
            pending.extend(members_under(&[schema], &IN_PLACE_BY_KEY).map(|(_, schema)| schema));
            for reference in under(&[schema], &REFERENCES).filter_map(Value::as_str) {
                pending.extend(self.targets.resolve(self.root, reference));
            }
        }
        found
    }
}

/// Each key that the schemas name, with its subschemas. One that is only required has none.
fn declared_keys<'a>(schemas: &[&'a Value]) -> BTreeMap<&'a str, Vec<&'a Value>> {
    let mut declared: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, schema) in members_under(schemas, &["properties"]) {
        meter::spend(STEPS_A_KEY + key.len());
        declared.entry(key.as_str()).or_default().push(schema);
    }
    for required in under(schemas, &["required"]).filter_map(Value::as_array).flatten() {
        let key = required.as_str();
        meter::spend(STEPS_A_KEY + key.map_or(0, str::len));
        if let Some(key) = key {
            declared.entry(key).or_default();
        }
    }
    declared
}

fn is_nested(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

fn under<'a>(schemas: &[&'a Value], keywords: &[&str]) -> impl Iterator<Item = &'a Value> {
    schemas.iter().flat_map(|&schema| keywords.iter().filter_map(move |word| schema.get(word)))
}

fn members_under<'a>(
    schemas: &[&'a Value],
    keywords: &[&str],
) -> impl Iterator<Item = (&'a String, &'a Value)> {
    under(schemas, keywords).filter_map(Value::as_object).flatten()
}

/// The one form of all the spellings that a reader which ignores case, as Go's does, takes for equal.
pub fn fold_case(key: &str) -> String {
    key.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}
