//! An operation's parameters, and those that no argument may set.

use std::collections::{BTreeMap, HashSet};

use http::HeaderName;
use lockgate_wire::Json;
use serde_json::Value;

use crate::body::is_json;
use crate::document::{Document, Entry, items, members, printable};
use crate::schema::Writer;
use crate::style::{self, Style, fold};
use crate::{Result, Settings};

/// Headers that carry a credential, or that frame or route a request, as [`fold`] spells them.
/// Each is the beginning of a name.
const GUARDED_HEADERS: [&str; 18] = [
    "accept_encoding",
    "authorization",
    "connection",
    "content_encoding",
    "content_length",
    "cookie",
    "forwarded",
    "keep_alive",
    "proxy",
    "trailer",
    "transfer_encoding",
    "upgrade",
    "x_forwarded",
    "x_http_method",
    "x_method_override",
    "x_original",
    "x_real_ip",
    "x_rewrite",
];
/// The same, but whole names.
const GUARDED_NAMES: [&str; 4] = ["expect", "host", "te", "via"];
/// OpenAPI says that a parameter for one of these is ignored.
const IGNORED_HEADERS: [&str; 3] = ["accept", "authorization", "content_type"];

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Place {
    Path,
    Query,
    Header(HeaderName),
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    /// What the tool calls it.
    pub(crate) argument: String,
    pub(crate) place: Place,
    pub(crate) style: Style,
    pub(crate) is_required: bool,
    /// Whether its value is sent as one text of JSON.
    is_json: bool,
}

/// Names that are the operator's to set, by the `in` of a parameter and as [`fold`] spells them.
#[derive(Debug, Default)]
pub(crate) struct Withheld {
    /// What the gateway sends.
    configured: HashSet<(&'static str, String)>,
    /// What the document calls a credential.
    credentials: HashSet<(&'static str, String)>,
}

impl Withheld {
    pub(crate) fn new(document: &Document, settings: &Settings<'_>) -> Self {
        let mut withheld = Self::default();
        withheld.configured.extend(settings.headers.iter().map(|name| ("header", fold(name))));
        withheld.configured.extend(settings.url.query_pairs().map(|it| ("query", fold(&it.0))));
        let schemes = document.0["components"]["securitySchemes"].as_object().into_iter().flatten();
        for scheme in schemes.filter_map(|(_, scheme)| document.follow(scheme).ok()) {
            let place = ["header", "query"].into_iter().find(|place| scheme["in"] == *place);
            withheld.credentials.extend(place.zip(scheme["name"].as_str().map(fold)));
        }
        withheld
    }

    pub(crate) fn has_query(&self, name: &str) -> bool {
        let key = ("query", fold(name));
        // Rails, Laravel and others would take `_method` for the request's method.
        key.1 == "_method" || self.configured.contains(&key) || self.credentials.contains(&key)
    }

    /// Whether no argument may set it.
    fn has(&self, place: &str, name: &str) -> bool {
        let folded = fold(name);
        match place {
            "query" => self.has_query(name),
            "header" => {
                GUARDED_HEADERS.iter().any(|start| folded.starts_with(start))
                    || GUARDED_NAMES.contains(&&*folded)
                    || self.is_supplied(place, name)
                    || self.credentials.contains(&("header", folded))
            }
            _ => place == "cookie",
        }
    }

    /// Whether a request has it without an argument.
    fn is_supplied(&self, place: &str, name: &str) -> bool {
        let folded = fold(name);
        match place {
            "query" => self.configured.contains(&("query", folded)),
            "header" if IGNORED_HEADERS.contains(&&*folded) => true,
            "header" if folded == "host" || folded == "content_length" => true,
            "header" => self.configured.contains(&("header", folded)),
            _ => self.configured.contains(&("header", "cookie".into())),
        }
    }
}

impl Parameter {
    /// Those of an operation that become arguments, each with its schema.
    pub(crate) fn all<'a>(
        entry: &Entry<'a>,
        withheld: &Withheld,
        writer: &mut Writer<'a>,
    ) -> Result<Vec<(Self, Value)>> {
        // The operation's own take the place of its path's.
        let mut declared = BTreeMap::new();
        for object in
            [items(entry.item, "parameters")?, items(entry.operation, "parameters")?].concat()
        {
            let object = writer.document.follow(object)?;
            let (Some(place), Some(name)) = (object["in"].as_str(), object["name"].as_str()) else {
                return Err("a parameter lacks its `name` or its `in`".into());
            };
            writer.spend(place.len() + name.len())?;
            let key = if place == "header" { fold(name) } else { name.to_owned() };
            declared.insert((place, key), (name, object));
        }
        let mut parameters = Vec::new();
        for ((place, _), (name, object)) in declared {
            let fault = |cause| format!("its parameter `{}`: {cause}", printable(name));
            if !withheld.has(place, name) {
                parameters.push(Self::read(name, place, object, writer).map_err(fault)?);
            } else if object["required"] == true && !withheld.is_supplied(place, name) {
                let key = if place == "query" { "url" } else { "headers" };
                return Err(fault(format!("no argument may set this {place}; put it in `{key}`")));
            }
        }
        Ok(parameters)
    }

    fn read<'a>(
        name: &str,
        place: &str,
        object: &'a Value,
        writer: &mut Writer<'a>,
    ) -> Result<(Self, Value)> {
        let (place, styles) = match place {
            "path" => (Place::Path, style::OF_PATH),
            "query" => (Place::Query, style::OF_QUERY),
            "header" => {
                let name = name.parse().map_err(|_| "this is not a header's name")?;
                (Place::Header(name), style::OF_HEADER)
            }
            _ => return Err(format!("OpenAPI 3 has no `in: {}`", printable(place))),
        };
        let content = members(object, "content")?.first().copied();
        let mut schema = writer.write(&content.map_or(object, |(_, media)| media)["schema"])?;
        writer.describe(&mut schema, object)?;
        let parameter = Self {
            name: name.to_owned(),
            argument: String::new(),
            is_required: place == Place::Path || object["required"] == true,
            place,
            style: Style::read(object, styles)?,
            is_json: content.is_some_and(|(media_type, _)| is_json(media_type)),
        };
        Ok((parameter, schema))
    }

    /// The value that its style is applied to.
    pub(crate) fn value(&self, argument: &Json) -> Json {
        if self.is_json { argument.text().into() } else { argument.clone() }
    }
}

impl Place {
    pub(crate) fn as_str(&self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header(_) => "header",
        }
    }
}
