//! Reading a document, following its references, and finding its operations.

use std::fmt;

use http::Method;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{Result, yaml};

const METHODS: [(&str, Method); 8] = [
    ("get", Method::GET),
    ("head", Method::HEAD),
    ("options", Method::OPTIONS),
    ("post", Method::POST),
    ("put", Method::PUT),
    ("patch", Method::PATCH),
    ("delete", Method::DELETE),
    ("trace", Method::TRACE),
];
const MAX_HOPS: usize = 32;
const MAX_REFERENCE: usize = 1024;
/// Any number of operations can share a list or a map, so each must be quick to go through.
const MAX_MEMBERS: usize = 1000;
/// What MCP advises for a tool's name.
const MAX_NAME: usize = 128;

pub(crate) struct Document(pub(crate) Value);

/// One operation, as the document has it.
pub(crate) struct Entry<'a> {
    /// That of its tool.
    pub(crate) name: String,
    pub(crate) method: Method,
    pub(crate) path: &'a str,
    /// The Path Item Object that holds it.
    pub(crate) item: &'a Value,
    pub(crate) operation: &'a Value,
}

impl Document {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let root = if text.trim_start().starts_with('{') {
            serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?
        } else {
            yaml::parse(text)?
        };
        // In YAML, `3.1` is a number.
        let version = root["openapi"].to_string();
        let mut numbers = version.trim_matches('"').split('.');
        match (numbers.next(), numbers.next()) {
            (Some("3"), Some("0" | "1")) if root["paths"].is_object() => Ok(Self(root)),
            (Some("3"), Some("0" | "1")) => Err("it has no `paths`".into()),
            _ if root.get("swagger").is_some() => {
                Err("it is Swagger 2.0; convert it to OpenAPI 3.0 or 3.1".into())
            }
            _ => Err("it does not say `openapi: 3.0.x` or `3.1.x`".into()),
        }
    }

    /// The operations, and what is wrong with the paths that cannot be read. Those with an
    /// `operationId` come first, so that no made-up name takes theirs.
    pub(crate) fn entries(&self) -> (Vec<Entry<'_>>, Vec<String>) {
        let mut entries = Vec::new();
        let mut problems = Vec::new();
        let paths = self.0["paths"].as_object().into_iter().flatten();
        for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            let item = match self.follow(item) {
                Ok(item) => item,
                Err(cause) => {
                    problems.push(format!("{} is left out: {cause}", printable(path)));
                    continue;
                }
            };
            for (key, method) in METHODS {
                if let Some(operation) = item.get(key) {
                    let name = tool_name(key, path, operation);
                    entries.push(Entry { name, method, path, item, operation });
                }
            }
        }
        entries.sort_by_key(|entry| !entry.operation["operationId"].is_string());
        (entries, problems)
    }

    /// What `value` stands for, if it is a Reference Object.
    pub(crate) fn follow<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value> {
        for _ in 0..MAX_HOPS {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            value = self.target(reference)?;
        }
        Err(format!("a `$ref` goes round in a circle, or through more than {MAX_HOPS} others"))
    }

    pub(crate) fn target(&self, reference: &str) -> Result<&Value> {
        let fault = |what| format!("the `$ref` to `{}` {what}", printable(reference));
        let Some(pointer) = reference.strip_prefix('#') else {
            return Err(fault("leaves the document; bundle it into one file"));
        };
        if pointer.len() > MAX_REFERENCE {
            return Err(fault("is too long"));
        }
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        self.0.pointer(&pointer).ok_or_else(|| fault("leads nowhere"))
    }
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, printable(self.path))
    }
}

/// The members of the map under `key`, if there is one.
pub(crate) fn members<'a>(parent: &'a Value, key: &str) -> Result<Vec<(&'a String, &'a Value)>> {
    few(key, parent[key].as_object().into_iter().flatten())
}

/// The items of the list under `key`, if there is one.
pub(crate) fn items<'a>(parent: &'a Value, key: &str) -> Result<Vec<&'a Value>> {
    few(key, parent[key].as_array().into_iter().flatten())
}

fn few<T>(key: &str, all: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let found = Vec::from_iter(all.take(MAX_MEMBERS + 1));
    if found.len() > MAX_MEMBERS {
        return Err(format!("its `{key}` has more than {MAX_MEMBERS} entries"));
    }
    Ok(found)
}

/// The beginning of a name, which can neither steer a terminal nor forge a line of the log.
pub(crate) fn printable(name: &str) -> String {
    name.chars().take(200).flat_map(char::escape_debug).collect()
}

/// The first `limit` characters of `text`, with one `_` for each run of those that clients or
/// models refuse in a name.
pub(crate) fn safe_name(text: &str, limit: usize) -> String {
    let text = &text[..text.floor_char_boundary(limit)];
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"_-.".contains(it));
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("_")
}

fn tool_name(method: &str, path: &str, operation: &Value) -> String {
    let id = safe_name(operation["operationId"].as_str().unwrap_or_default(), MAX_NAME);
    if !id.is_empty() {
        return id;
    }
    safe_name(&format!("{method} {}", path.replace('{', " by ")), MAX_NAME)
}
