//! Reading a schema of any draft, or of none, as one of draft 2020-12 that is sure to compile.
//!
//! What cannot be understood is left out, and that must only ever admit more. Under `not`, `oneOf`
//! or `if` it could admit less, so those give way when something inside them is left out.

use std::collections::{BTreeSet, HashMap};
use std::ptr;

use serde_json::{Map, Value, json};

use super::case::{REFERENCES, Targets};
use super::dialect::Dialect;
use crate::meter;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
/// Keywords that say nothing in a schema of draft 7 or earlier.
const SINCE_2019: [&str; 6] = [
    "dependentRequired",
    "dependentSchemas",
    "maxContains",
    "minContains",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const STEPS_A_SUBSCHEMA: usize = 32;
const MAX_FLAWS: usize = 20;

type Keywords = Map<String, Value>;

#[derive(Debug)]
pub(super) struct Reading {
    pub(super) schema: Value,
    /// The first flaws, each with its place.
    pub(super) flaws: BTreeSet<String>,
    pub(super) has_patterns: bool,
}

impl Reading {
    /// Must be called within a budget.
    pub(super) fn of(root: &Value, targets: &Targets, dialect: Dialect) -> Self {
        let mut reader = Reader::new(root, targets, dialect);
        let mut schema = reader.whole();
        // References can form circles, so one loose target is taken to loosen them all.
        if reader.has_loose_target {
            reader = Reader { has_loose_target: true, ..Reader::new(root, targets, dialect) };
            schema = reader.whole();
        }
        Self { schema, flaws: reader.flaws, has_patterns: reader.has_patterns }
    }
}

struct Reader<'a> {
    root: &'a Value,
    targets: &'a Targets,
    dialect: Dialect,
    /// The URI in `$schema`.
    draft: &'a str,
    /// What references lead to, each with its reference, in the order of the new `$defs`.
    referred: Vec<(&'a str, &'a Value)>,
    numbers: HashMap<*const Value, usize>,
    has_loose_target: bool,
    has_patterns: bool,
    /// How often more has been admitted than a server might.
    loosened: usize,
    place: String,
    flaws: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    fn new(root: &'a Value, targets: &'a Targets, dialect: Dialect) -> Self {
        Self {
            root,
            targets,
            dialect,
            draft: root.get("$schema").and_then(Value::as_str).unwrap_or_default(),
            referred: Vec::new(),
            numbers: HashMap::new(),
            has_loose_target: false,
            has_patterns: false,
            loosened: 0,
            place: "#".to_owned(),
            flaws: BTreeSet::new(),
        }
    }

    fn whole(&mut self) -> Value {
        let Value::Object(mut schema) = self.schema(self.root) else {
            if self.root == false {
                self.flaw("admits no call");
            }
            return Value::Bool(true);
        };
        let mut definitions = Map::new();
        while let Some(&(reference, target)) = self.referred.get(definitions.len()) {
            reference.clone_into(&mut self.place);
            let (definition, is_loose) = self.watching(|it| it.schema(target));
            self.has_loose_target |= is_loose;
            definitions.insert(definitions.len().to_string(), definition);
        }
        schema.insert("$defs".into(), definitions.into());
        schema.into()
    }

    fn schema(&mut self, schema: &'a Value) -> Value {
        meter::spend(STEPS_A_SUBSCHEMA);
        let written = match schema {
            Value::Object(written) => written,
            Value::Bool(_) => return schema.clone(),
            _ => {
                self.flaw("is not a schema");
                return Value::Bool(true);
            }
        };
        let (mut read, is_loose) = self.watching(|it| it.keywords(schema, written));
        if is_loose {
            // What was left out may have been what evaluates a member.
            read.retain(|keyword, _| !keyword.starts_with("unevaluated"));
        }
        // OpenAPI's way to admit null.
        if schema["nullable"] == true || schema["x-nullable"] == true {
            self.loosened += 1;
            return json!({ "anyOf": [read, { "type": "null" }] });
        }
        read.into()
    }

    fn keywords(&mut self, schema: &'a Value, written: &'a Keywords) -> Keywords {
        let is_old = self.is_draft(&["draft-0"]);
        let mut read = Keywords::new();
        for (keyword, value) in written {
            let keyword = keyword.as_str();
            let is_beside_reference = keyword != "$ref" && written.contains_key("$ref");
            if is_old && (is_beside_reference || SINCE_2019.contains(&keyword)) {
                continue;
            }
            self.at(keyword, |it| {
                if it.keyword(keyword, value, schema, &mut read).is_none() {
                    it.flaw("has a value that it cannot have");
                }
            });
        }
        // Each of these is about whatever its neighbours are not about, so it needs them whole.
        let count = |it: Option<&Value>| it.map(|it| it.as_object().map(Map::len));
        let is_whole = |keyword| count(written.get(keyword)) == count(read.get(keyword));
        if !is_whole("properties") || !is_whole("patternProperties") {
            read.remove("additionalProperties");
        }
        if written.contains_key("prefixItems") && !read.contains_key("prefixItems") {
            read.remove("items");
        }
        read
    }

    /// Adds what one keyword demands to `read`. None if its value makes no sense.
    fn keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        parent: &'a Value,
        read: &mut Keywords,
    ) -> Option<()> {
        let value = match keyword {
            "type" => self.types(value, parent)?,
            "const" => copy(value),
            "enum" => value.as_array().filter(|it| !it.is_empty()).map(|_| copy(value))?,
            "minimum" | "maximum" => value.as_number()?.clone().into(),
            "exclusiveMinimum" | "exclusiveMaximum" => {
                let Some(is_exclusive) = value.as_bool() else {
                    read.insert(keyword.into(), value.as_number()?.clone().into());
                    return Some(());
                };
                self.belongs_to(&["draft-03", "draft-04"]);
                let bound = if keyword == "exclusiveMinimum" { "minimum" } else { "maximum" };
                if !is_exclusive || !parent[bound].is_number() {
                    return Some(());
                }
                parent[bound].clone()
            }
            "multipleOf" => value.as_f64().filter(|it| *it > 0.0).map(|_| value.clone())?,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" => count(value)?,
            "uniqueItems" => value.as_bool()?.into(),
            "required" => self.names(value)?,
            "pattern" => match self.pattern(value.as_str()?) {
                Some(pattern) => pattern.into(),
                None => return Some(()),
            },
            "properties" => self.members(value, |_, name| Some(name.to_owned()))?,
            "patternProperties" => self.members(value, Self::pattern)?,
            "items" if value.is_array() => {
                self.belongs_to(&["draft-0", "2019-09"]);
                let first = self.list(value)?;
                read.insert("prefixItems".into(), first);
                parent.get("additionalItems").map_or(Value::Bool(true), |it| self.schema(it))
            }
            "prefixItems" => self.list(value)?,
            "items"
            | "additionalProperties"
            | "propertyNames"
            | "unevaluatedItems"
            | "unevaluatedProperties" => self.schema(value),
            "contains" => {
                let (schema, is_loose) = self.watching(|it| it.schema(value));
                let most = parent.get("maxContains").and_then(count);
                if let Some(most) = most.filter(|_| !is_loose && !self.is_draft(&["draft-0"])) {
                    read.insert("maxContains".into(), most);
                }
                schema
            }
            _ => return self.applicator(keyword, value, parent, read),
        };
        read.insert(keyword.into(), value);
        Some(())
    }

    /// The same, for the keywords whose subschemas are about the value of their parent.
    fn applicator(
        &mut self,
        keyword: &str,
        value: &'a Value,
        parent: &'a Value,
        read: &mut Keywords,
    ) -> Option<()> {
        match keyword {
            "allOf" | "anyOf" => demand(read, keyword, self.list(value)?),
            "oneOf" => {
                let (branches, is_loose) = self.watching(|it| it.list(value));
                // With OpenAPI's discriminator, a server tries only one branch.
                let may_overlap = is_loose || parent.get("discriminator").is_some();
                self.loosened += usize::from(may_overlap);
                demand(read, if may_overlap { "anyOf" } else { "oneOf" }, branches?);
            }
            "not" => {
                if let (forbidden, false) = self.watching(|it| it.schema(value)) {
                    demand(read, keyword, forbidden);
                }
            }
            "if" => {
                let (condition, is_loose) = self.watching(|it| it.schema(value));
                let [then, otherwise] = ["then", "else"]
                    .map(|it| parent.get(it).map_or(Value::Bool(true), |it| self.schema(it)));
                if is_loose {
                    demand(read, "anyOf", json!([{ "allOf": [condition, then] }, otherwise]));
                } else {
                    read.insert("if".into(), condition);
                    read.insert("then".into(), then);
                    read.insert("else".into(), otherwise);
                }
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                let mut schemas = Map::new();
                for (name, needed) in value.as_object()? {
                    let schema = self.at(name, |it| match it.names(needed) {
                        Some(names) => json!({ "required": names }),
                        None => it.schema(needed),
                    });
                    schemas.insert(name.clone(), schema);
                }
                demand(read, "dependentSchemas", schemas.into());
            }
            _ if REFERENCES.contains(&keyword) => self.refer(value.as_str()?, read),
            _ => {}
        }
        Some(())
    }

    fn types(&mut self, value: &Value, parent: &Value) -> Option<Value> {
        let listed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let names: BTreeSet<_> = listed.iter().map(Value::as_str).collect::<Option<_>>()?;
        let is_known = !names.is_empty() && names.iter().all(|name| TYPES.contains(name));
        // Arguments are an object, whatever their schema says.
        let can_be = names.contains("object") || !ptr::eq(parent, self.root);
        (is_known && can_be).then(|| if value.is_array() { json!(names) } else { value.clone() })
    }

    fn names(&mut self, value: &Value) -> Option<Value> {
        let listed = value.as_array()?;
        if !listed.iter().all(Value::is_string) {
            self.flaw("has an item that is no name");
        }
        let mut seen = BTreeSet::new();
        let names = listed.iter().filter(|it| it.as_str().is_some_and(|name| seen.insert(name)));
        Some(names.map(copy).collect())
    }

    fn pattern(&mut self, pattern: &str) -> Option<String> {
        self.has_patterns = true;
        let spelling = self.dialect.spell(pattern);
        if spelling.is_none() {
            self.flaw("is a regular expression that cannot be read");
        }
        spelling
    }

    fn members(
        &mut self,
        value: &'a Value,
        key: fn(&mut Self, &str) -> Option<String>,
    ) -> Option<Value> {
        let mut members = Map::new();
        for (name, schema) in value.as_object()? {
            meter::build(name.len());
            members.extend(self.at(name, |it| Some((key(it, name)?, it.schema(schema)))));
        }
        Some(members.into())
    }

    fn list(&mut self, value: &'a Value) -> Option<Value> {
        let schemas = value.as_array().filter(|it| !it.is_empty())?.iter().enumerate();
        Some(schemas.map(|(n, schema)| self.at(&n.to_string(), |it| it.schema(schema))).collect())
    }

    fn refer(&mut self, reference: &'a str, read: &mut Keywords) {
        let mut pointers = Vec::new();
        for target in self.targets.resolve(self.root, reference) {
            let number = *self.numbers.entry(ptr::from_ref(target)).or_insert(self.referred.len());
            if number == self.referred.len() {
                self.referred.push((reference, target));
            }
            pointers.push(format!("#/$defs/{number}"));
        }
        // The root is found twice if it has an `$id`.
        pointers.dedup();
        self.loosened += usize::from(self.has_loose_target || pointers.len() > 1);
        match pointers.as_slice() {
            [] => self.flaw("leads to nothing in this schema"),
            [only] => demand(read, "$ref", only.as_str().into()),
            _ => demand(read, "anyOf", pointers.iter().map(|it| json!({ "$ref": it })).collect()),
        }
    }

    fn is_draft(&self, drafts: &[&str]) -> bool {
        drafts.iter().any(|draft| self.draft.contains(draft))
    }

    fn belongs_to(&mut self, drafts: &[&str]) {
        if !self.is_draft(drafts) {
            self.note("has the form of an older draft, and is read as in that");
        }
    }

    /// What `read` gives, and whether it admits more than a server might.
    fn watching<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let before = self.loosened;
        (read(self), self.loosened > before)
    }

    fn at<T>(&mut self, segment: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        meter::spend(1);
        meter::scan(segment.len());
        let length = self.place.len();
        self.place.extend(["/", segment]);
        let outcome = read(self);
        self.place.truncate(length);
        outcome
    }

    fn flaw(&mut self, what: &str) {
        self.loosened += 1;
        self.note(&format!("{what}, and is not checked"));
    }

    fn note(&mut self, what: &str) {
        if self.flaws.len() < MAX_FLAWS {
            self.flaws.insert(format!("{:.200} {what}", self.place));
        }
    }
}

/// Adds a keyword to a schema that may have it already.
fn demand(read: &mut Keywords, keyword: &str, value: Value) {
    let Some(earlier) = read.insert(keyword.into(), value) else { return };
    let all = read.entry("allOf").or_insert_with(|| json!([]));
    if let Some(all) = all.as_array_mut() {
        all.push(json!({ keyword: earlier }));
    }
}

fn count(value: &Value) -> Option<Value> {
    let number = value.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0)?;
    Some(value.as_u64().unwrap_or(number as u64).into())
}

/// References that lead into each other can have one value copied many times.
fn copy(value: &Value) -> Value {
    meter::build(value.to_string().len());
    value.clone()
}
