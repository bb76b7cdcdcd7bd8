//! A tool's arguments: one for each parameter, and one for each member of the body.

use std::collections::{HashMap, HashSet};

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
    /// The body's members, by the arguments that stand for them. None if [`BODY`] is all of it.
    pub(crate) members: Option<HashMap<String, String>>,
}

#[derive(Default)]
struct Arguments {
    properties: Map<String, Value>,
    required: Vec<Value>,
    /// In how many places the request has each name.
    uses: HashMap<String, usize>,
}

impl Input {
    /// With the tool's `inputSchema`.
    pub(crate) fn read<'a>(
        entry: &Entry<'a>,
        template: &Template,
        withheld: &Withheld,
        writer: &mut Writer<'a>,
    ) -> Result<(Self, Value)> {
        let mut declared = Parameter::all(entry, withheld, writer)?;
        let mut unfilled = HashSet::<_>::from_iter(template.names());
        // One that the path has no place for would be asked of the model, and never sent.
        declared.retain(|(it, _)| it.place != Place::Path || unfilled.remove(&*it.name));
        if let Some(name) = unfilled.into_iter().min() {
            return Err(format!("no parameter describes the `{}` in its path", printable(name)));
        }

        let mut input = Self { parameters: Vec::new(), body: None, members: None };
        let mut arguments = Arguments::default();
        declared.iter().for_each(|(parameter, _)| arguments.count(&parameter.name));
        if let Some((body, schema)) = Body::read(entry, writer)? {
            input.members = arguments.add_body(schema, body.is_required)?;
            input.body = Some(body);
        }
        for (mut parameter, schema) in declared {
            let Parameter { name, place, is_required, .. } = &parameter;
            parameter.argument = arguments.add(name, place.as_str(), schema, *is_required)?;
            input.parameters.push(parameter);
        }
        let Arguments { properties, required, .. } = arguments;
        let mut schema =
            json!({ "type": "object", "properties": properties, "additionalProperties": false });
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        Ok((input, schema))
    }
}

impl Arguments {
    fn count(&mut self, name: &str) {
        *self.uses.entry(safe_name(name, MAX_ARGUMENT)).or_default() += 1;
    }

    /// Gives the body's members, if each has become an argument.
    fn add_body(
        &mut self,
        mut schema: Value,
        is_required: bool,
    ) -> Result<Option<HashMap<String, String>>> {
        if !has_only_named_members(&schema) {
            self.count(BODY);
            self.properties.insert(BODY.into(), schema);
            self.required.extend(is_required.then(|| BODY.into()));
            return Ok(None);
        }
        let mut members = HashMap::new();
        let Value::Object(properties) = schema["properties"].take() else {
            return Ok(Some(members));
        };
        let required = list(&schema["required"]).iter().filter_map(Value::as_str);
        let required = HashSet::<_>::from_iter(required.filter(|_| is_required));
        for (name, schema) in properties {
            self.count(&name);
            members.insert(self.add(&name, BODY, schema, required.contains(&*name))?, name);
        }
        Ok(Some(members))
    }

    /// Gives the argument's name. A name that stands in two places is neither's argument, or else
    /// an override or a rule that was meant for the one would hold the other, and nobody would know.
    fn add(&mut self, name: &str, place: &str, schema: Value, is_required: bool) -> Result<String> {
        let mut argument = safe_name(name, MAX_ARGUMENT);
        if argument.is_empty() || self.uses.get(&argument) > Some(&1) {
            let suffix = format!("_in_{place}");
            argument = safe_name(name, MAX_ARGUMENT - suffix.len()) + &suffix;
        }
        // As with `page[size]` beside `page_size`, or Twilio's `Date<` beside `Date>`.
        let stem = safe_name(&argument, MAX_ARGUMENT - 2);
        let numbered = (2..=9).map(|number| format!("{stem}_{number}"));
        let mut names = [argument].into_iter().chain(numbered);
        let Some(argument) = names.find(|it| !self.properties.contains_key(it)) else {
            return Err(format!("its parameter `{}` has another's name", printable(name)));
        };
        self.properties.insert(argument.clone(), schema);
        self.required.extend(is_required.then(|| argument.clone().into()));
        Ok(argument)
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
