//! One operation: its tool's definition, and the request for a call of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, Request};
use lockgate_wire::{Json, Object};
use serde_json::{Value, json};
use url::{Position, Url};

use crate::Result;
use crate::document::{Document, Entry, items, printable};
use crate::input::{BODY, Input};
use crate::output::Output;
use crate::parameter::{Parameter, Place, Withheld};
use crate::path::Template;
use crate::schema::{Direction, Writer};
use crate::style::{self, fold};

/// An operation that is offered as a tool.
#[derive(Debug)]
pub struct Operation {
    pub(crate) definition: Json,
    pub(crate) method: Method,
    pub(crate) template: Template,
    pub(crate) output: Option<Output>,
    input: Input,
    withheld: Arc<Withheld>,
}

/// The parameters that a call has a value for.
type Values<'a> = Vec<(&'a Parameter, Json)>;

impl Operation {
    pub(crate) fn read(
        document: &Document,
        entry: &Entry<'_>,
        withheld: &Arc<Withheld>,
    ) -> Result<Self> {
        check_usable(document, entry)?;
        let template = Template::parse(entry.path)?;
        let (input, input_schema) = Writer::fit(document, Direction::Input, |writer| {
            Input::read(entry, &template, withheld, writer)
        })?;
        let output = Output::read(document, entry);
        let definition = Object::new()
            .with("name", &*entry.name)
            .with("description", &*description(entry))
            .with("inputSchema", input_schema)
            .with_some("outputSchema", output.as_ref().map(|output| output.schema.clone()))
            .with("annotations", annotations(&entry.method))
            .into();
        let method = entry.method.clone();
        Ok(Self { definition, method, template, output, input, withheld: withheld.clone() })
    }

    /// Whether its method promises to change nothing.
    pub fn is_read(&self) -> bool {
        self.method.is_safe()
    }

    /// The request, and the segments that it adds to the path of `base`.
    pub(crate) fn request(
        &self,
        base: &Url,
        arguments: &Object,
    ) -> Result<(Request<Bytes>, Vec<String>)> {
        // Each argument is taken out as it is used, so that none goes unsent in silence.
        let mut arguments = HashMap::from_iter(arguments.iter());
        let values = self.take_parameters(&mut arguments)?;
        let body = self.take_body(&mut arguments);
        if let Some(name) = arguments.keys().min() {
            return Err(format!("the tool has no argument `{}`", printable(name)));
        }

        let segments = self.segments(&values)?;
        let mut uri = base[..Position::AfterPath].trim_end_matches('/').to_owned();
        uri.extend(segments.iter().flat_map(|segment| ["/", segment]));
        let query = self.query(base, &values, body.as_ref())?;
        if !query.is_empty() {
            uri.extend(["?", &query]);
        }
        let mut request = Request::builder().method(&self.method).uri(uri);
        request = request.header(ACCEPT, "application/json, */*;q=0.8");
        for (parameter, value) in &values {
            if let Place::Header(name) = &parameter.place {
                request = request.header(name, header_value(parameter, value)?);
            }
        }
        let body = self.input.body.as_ref().zip(body);
        let request = match body.map(|(body, value)| body.write(&value)).transpose()? {
            Some((media_type, bytes)) => request.header(CONTENT_TYPE, media_type).body(bytes),
            None if self.is_read() => request.body(Bytes::new()),
            // Some servers answer 411 to a write that states no length.
            None => request.header(CONTENT_LENGTH, 0).body(Bytes::new()),
        };
        Ok((request.map_err(|cause| format!("the request is invalid: {cause}"))?, segments))
    }

    fn take_parameters(&self, arguments: &mut HashMap<&str, &Json>) -> Result<Values<'_>> {
        let mut values = Vec::new();
        for parameter in &self.input.parameters {
            match arguments.remove(&*parameter.argument) {
                Some(argument) if argument.is_null() => {}
                Some(argument) => values.push((parameter, parameter.value(argument))),
                None if parameter.is_required => {
                    return Err(format!("`{}` is missing", parameter.argument));
                }
                None => {}
            }
        }
        Ok(values)
    }

    fn take_body(&self, arguments: &mut HashMap<&str, &Json>) -> Option<Json> {
        let body = self.input.body.as_ref()?;
        let Some(names) = &self.input.members else { return arguments.remove(BODY).cloned() };
        let given = names.iter().filter_map(|(argument, member)| {
            Some((member.as_str(), arguments.remove(argument.as_str())?.clone()))
        });
        let members = BTreeMap::from_iter(given);
        (body.is_required || !members.is_empty()).then(|| Object::from(members).into())
    }

    fn segments(&self, values: &Values<'_>) -> Result<Vec<String>> {
        self.template.fill(|name| {
            let found = values.iter().find(|(it, _)| it.place == Place::Path && it.name == name);
            let text = found.and_then(|(parameter, value)| parameter.style.in_path(name, value));
            text.ok_or_else(|| format!("`{name}` is part of the path, so it cannot be empty"))
        })
    }

    fn query(&self, base: &Url, values: &Values<'_>, body: Option<&Json>) -> Result<String> {
        let mut pairs = self.template.query.clone();
        let mut declared = HashSet::<_>::from_iter(pairs.iter().map(|(name, _)| fold(name)));
        declared.extend(self.input.parameters.iter().map(|parameter| fold(&parameter.name)));
        // Rails and others read the query and the body as one, and the query wins.
        declared.extend(self.input.members.iter().flat_map(HashMap::values).map(|it| fold(it)));
        let body = body.and_then(Json::as_object).unwrap_or_default();
        declared.extend(body.iter().map(|(member, _)| fold(member)));
        for (parameter, value) in values.iter().filter(|(it, _)| it.place == Place::Query) {
            // A member may have the object's own name, if nothing else has that.
            let is_own = |key: &str| key == parameter.name && key == parameter.argument;
            let is_taken = |key: &str| {
                !is_own(key) && (declared.contains(&fold(key)) || self.withheld.has_query(key))
            };
            pairs.extend(parameter.style.in_query(&parameter.name, value, &is_taken)?);
        }
        let own = style::join(&pairs);
        let parts = [base.query().unwrap_or_default(), &own];
        Ok(Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("&"))
    }
}

fn header_value(parameter: &Parameter, value: &Json) -> Result<HeaderValue> {
    let text = parameter.style.in_header(value);
    match HeaderValue::from_str(&text) {
        Ok(value) if text.is_ascii() => Ok(value),
        _ => Err(format!("`{}` is a header, so it must be one line of ASCII", parameter.argument)),
    }
}

fn check_usable(document: &Document, entry: &Entry<'_>) -> Result<()> {
    if !entry.operation.is_object() || entry.operation.get("$ref").is_some() {
        return Err("it is not an Operation Object; bundle the document into one file".into());
    }
    if entry.method == Method::TRACE {
        return Err("TRACE would show the model the gateway's credentials".into());
    }
    // `url` stands for the document's `servers`, and for no others.
    let mut own = items(entry.operation, "servers")?;
    if own.is_empty() {
        own = items(entry.item, "servers")?;
    }
    let common = items(&document.0, "servers")?;
    if own.is_empty()
        || common.iter().take(16).any(|it| own.iter().any(|own| own["url"] == it["url"]))
    {
        return Ok(());
    }
    Err("it has `servers` of its own, and every request goes to `url`".into())
}

/// It ends in the method and the path, so that a pin holds a tool to those too.
fn description(entry: &Entry<'_>) -> String {
    let text = |key| entry.operation[key].as_str().unwrap_or_default().trim();
    let route = format!("{} {}", entry.method, entry.path);
    let deprecated = if entry.operation["deprecated"] == true { "Deprecated." } else { "" };
    let mut paragraphs = vec![deprecated, text("summary"), text("description"), &route];
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.dedup();
    paragraphs.join("\n\n")
}

/// What RFC 9110 promises of a method. It does not promise that a POST only adds.
fn annotations(method: &Method) -> Value {
    json!({
        "readOnlyHint": method.is_safe(),
        "destructiveHint": !method.is_safe(),
        "idempotentHint": method.is_idempotent(),
    })
}
