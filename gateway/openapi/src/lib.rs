//! An OpenAPI document as tools.
//!
//! A document becomes an [`Api`]. Its [`Operation`]s make one HTTP request of a call's arguments,
//! and a tool's result of the response. This crate knows no file, socket, credential or policy.
//!
//! Every error here is a sentence for a person or a model, and nothing acts on its kind.

mod body;
mod document;
mod input;
mod operation;
mod output;
mod parameter;
mod path;
mod response;
mod schema;
mod style;
mod yaml;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request};
use lockgate_wire::{Json, Object};
use url::Url;

use crate::document::{Document, Entry};
pub use crate::operation::Operation;
use crate::parameter::Withheld;
use crate::path::Template;
pub use crate::response::refusal;

type Result<T, E = String> = std::result::Result<T, E>;

/// The most bytes that a document may have.
pub const MAX_DOCUMENT: u64 = 64 << 20;
/// The gateway takes no longer list from any server.
const MAX_TOOLS: usize = 10_000;
const MAX_DEFINITIONS: usize = 48 << 20;

/// What the operator has said of an API.
#[expect(missing_debug_implementations, reason = "its URL may hold a secret")]
pub struct Settings<'a> {
    /// What the document's paths are appended to. Its query goes with every request.
    pub url: &'a Url,
    /// The names of the headers that the gateway adds.
    pub headers: Vec<&'a str>,
    /// Whether the tool of this name is wanted.
    pub offers: &'a dyn Fn(&str) -> bool,
}

/// The operations of one document.
pub struct Api {
    url: Url,
    operations: BTreeMap<String, Operation>,
    /// Of all operations, also those that are not offered.
    routes: Vec<Route>,
    problems: Vec<String>,
    fingerprint: u64,
}

struct Route {
    method: Method,
    template: Template,
    name: String,
}

impl Api {
    /// Reads a document in JSON or YAML. Fails only for a fault of the whole.
    pub fn read(text: &str, settings: &Settings<'_>) -> Result<Self> {
        let document = Document::parse(text)?;
        let withheld = Arc::new(Withheld::new(&document, settings));
        let (entries, problems) = document.entries();
        let wanted = entries.iter().filter(|entry| (settings.offers)(&entry.name));
        if wanted.count() > MAX_TOOLS {
            return Err(too_much(&format!("it has more than {MAX_TOOLS} operations")));
        }
        let mut api = Self {
            url: settings.url.clone(),
            operations: BTreeMap::new(),
            routes: entries.iter().filter_map(Route::of).collect(),
            problems,
            fingerprint: 0,
        };
        let mut hasher = DefaultHasher::new();
        let mut size = 0;
        let mut owners = HashMap::new();
        for entry in entries.iter().filter(|entry| (settings.offers)(&entry.name)) {
            let operation = match *owners.entry(&entry.name).or_insert(entry) {
                owner if std::ptr::eq(owner, entry) => Operation::read(&document, entry, &withheld),
                owner => Err(format!("{owner} has the same name; give it its own `operationId`")),
            };
            match operation {
                Ok(operation) => {
                    size += operation.definition.text().len();
                    operation.definition.hash(&mut hasher);
                    api.operations.insert(entry.name.clone(), operation);
                }
                Err(cause) => {
                    api.problems.push(format!("`{}` ({entry}) is left out: {cause}", entry.name));
                }
            }
            if size > MAX_DEFINITIONS {
                return Err(too_much(&format!(
                    "its tools take over {} MiB",
                    MAX_DEFINITIONS >> 20
                )));
            }
        }
        text.hash(&mut hasher);
        api.fingerprint = hasher.finish();
        Ok(api)
    }

    /// The tools' definitions, by name.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = &Json> {
        self.operations.values().map(|operation| &operation.definition)
    }

    /// Each operation that is wanted and cannot be offered, with the cause.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// Differs if the document or the tools do. Only one build's can be compared.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// The operation behind a tool.
    pub fn operation(&self, tool: &str) -> Option<&Operation> {
        self.operations.get(tool)
    }

    /// The request for a call, without credentials, or why the arguments cannot be sent.
    pub fn request(&self, operation: &Operation, arguments: &Object) -> Result<Request<Bytes>> {
        let (request, segments) = operation.request(&self.url, arguments)?;
        // With the id `all`, `DELETE /orders/{id}` would be `DELETE /orders/all`, past its rules.
        let is_rival = |route: &&Route| {
            route.method == operation.method && route.template.takes(&segments, &operation.template)
        };
        match self.routes.iter().find(is_rival) {
            Some(rival) => Err(format!("these arguments make the path of `{}`", rival.name)),
            None => Ok(request),
        }
    }
}

impl Route {
    fn of(entry: &Entry<'_>) -> Option<Self> {
        let template = Template::parse(entry.path).ok()?;
        Some(Self { method: entry.method.clone(), template, name: entry.name.clone() })
    }
}

/// Leaves out the URL, which may hold a secret.
impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("tools", &self.operations.len()).finish_non_exhaustive()
    }
}

fn too_much(cause: &str) -> String {
    format!("{cause}; name those that you need in `include_tools`")
}
