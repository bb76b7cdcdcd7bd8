//! A tool's arguments: one for each parameter, and one for each member of the body.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::Result;
use crate::body::Body;
use crate::document::{Entry, printable, safe_name};
use crate::parameter::{Parameter, Place, Withheld};
use crate::path::Template;
use crate::schema::{Writer, is_plain_object, list};

/// The argument for a body whose members cannot stand beside the parameters.
pub(crate) const BODY: &str = "body";
/// Some models' APIs refuse a whole request for one argument with a longer name.
const MAX_ARGUMENT: usize = 64;

#[derive(Debug)]
pub(crate) struct Input {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<Body>,
    /// The arguments that make up the body. None if [`BODY`] is all of it.
    pub(crate) members: Option<HashSet<String>>,
}

#[derive(Default)]
struct Arguments {
    properties: Map<String, Value>,
    required: Vec<Value>,
}

impl Input {
    /// With the tool's `inputSchema`.
    pub(crate) fn read<'a>(
        entry: &Entry<'a>,
        template: &Template,
        withheld: &Withheld,
        writer: &mut Writer<'a>,
    ) -> Result<(Self, Value)> {
        let mut input = Self { parameters: Vec::new(), body: None, members: None };
        let mut arguments = Arguments::default();
        let declared = Parameter::all(entry, withheld, writer)?;
        if let Some((body, schema)) = Body::read(entry, writer)? {
            input.members = arguments.add_body(schema, body.is_required);
            input.body = Some(body);
        }
        let mut unfilled = HashSet::<_>::from_iter(template.names());
        for (mut parameter, schema) in declared {
            // One that the path has no place for would be asked of the model, and never sent.
            if parameter.place != Place::Path || unfilled.remove(&*parameter.name) {
                parameter.argument = arguments.add_parameter(&parameter, schema)?;
                input.parameters.push(parameter);
            }
        }
        if let Some(name) = unfilled.into_iter().min() {
            return Err(format!("no parameter describes the `{}` in its path", printable(name)));
        }
        let Arguments { properties, required } = arguments;
        let mut schema =
            json!({ "type": "object", "properties": properties, "additionalProperties": false });
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        Ok((input, schema))
    }
}

impl Arguments {
    /// Gives the names of the body's members, if each has become an argument.
    fn add_body(&mut self, mut schema: Value, is_required: bool) -> Option<HashSet<String>> {
        if !has_only_named_members(&schema) {
            self.properties.insert(BODY.into(), schema);
            self.required.extend(is_required.then(|| BODY.into()));
            return None;
        }
        if let Value::Object(properties) = schema["properties"].take() {
            self.properties = properties;
        }
        if is_required {
            self.required = list(&schema["required"]).to_vec();
        }
        Some(self.properties.keys().cloned().collect())
    }

    /// Gives the argument's name.
    fn add_parameter(&mut self, parameter: &Parameter, schema: Value) -> Result<String> {
        let own = safe_name(&parameter.name, MAX_ARGUMENT);
        let suffix = format!("_in_{}", parameter.place.as_str());
        let placed = safe_name(&parameter.name, MAX_ARGUMENT - suffix.len()) + &suffix;
        let is_free = |name: &String| !name.is_empty() && !self.properties.contains_key(name);
        let Some(name) = [own, placed].into_iter().find(is_free) else {
            return Err(format!(
                "its parameter `{}` has another's name",
                printable(&parameter.name)
            ));
        };
        self.properties.insert(name.clone(), schema);
        self.required.extend(parameter.is_required.then(|| name.clone().into()));
        Ok(name)
    }
}

fn has_only_named_members(schema: &Value) -> bool {
    let properties = schema["properties"].as_object();
    let is_closed = match schema.get("additionalProperties") {
        Some(others) => others == false,
        None => properties.is_some(),
    };
    let is_safe = |name: &String| !name.is_empty() && safe_name(name, MAX_ARGUMENT) == *name;
    let is_named =
        |name: &Value| name.as_str().is_some_and(|it| schema["properties"][it].is_object());
    is_plain_object(schema)
        && is_closed
        && properties.into_iter().flat_map(Map::keys).all(is_safe)
        && list(&schema["required"]).iter().all(is_named)
}
