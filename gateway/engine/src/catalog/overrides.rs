//! A tool as the operator offers it: its definition, and the arguments that are not the model's.

use lockgate_config::{CallerField, Fixed, ServerConfig, ToolOverride};
use lockgate_core::Call;
use lockgate_policy::author::Offered;
use lockgate_policy::{Kind, Subject, fold_case};
use lockgate_store::{Pin, PinState};
use lockgate_wire::{Json, Object};

use crate::Engine;

/// Makes a server's definition the one that agents see.
pub(super) fn redefine(settings: &ToolOverride, definition: &mut Object) {
    if let Some(name) = &settings.name {
        definition.set("name", name.as_str());
        // A client shows a title in place of the name.
        definition.remove("title");
        definition.edit("annotations", |hints| drop(hints.remove("title")));
    }
    if let Some(description) = &settings.description {
        definition.set("description", description.as_str());
    }
    definition.edit("annotations", |hints| set_hints(settings, hints));
    if let Some(mut schema) = definition.object("inputSchema") {
        hide_fixed(settings, &mut schema, true);
        definition.set("inputSchema", schema);
    }
}

pub(super) fn set_hints(settings: &ToolOverride, hints: &mut Object) {
    // The server said these of a tool that it took for a read.
    if settings.writes() && hints.is_true("readOnlyHint") {
        hints.remove("destructiveHint");
        hints.remove("idempotentHint");
    }
    for (name, hint) in &settings.hints {
        hints.set(*name, Json::of(hint));
    }
}

fn hide_fixed(settings: &ToolOverride, schema: &mut Object, is_root: bool) {
    if let Some(mut properties) = schema.object("properties") {
        properties.retain(|key| !settings.fixed.contains_key(key));
        schema.set("properties", properties);
    }
    if let Some(mut required) = schema.read::<Vec<String>>("required") {
        required.retain(|key| !settings.fixed.contains_key(key));
        schema.set("required", Json::of(&required));
    }
    for keyword in ToolOverride::IN_PLACE.into_iter().filter(|_| is_root) {
        if let Some(mut branches) = schema.read::<Vec<Object>>(keyword) {
            branches.iter_mut().for_each(|branch| hide_fixed(settings, branch, false));
            schema.set(keyword, Json::of(&branches));
        }
    }
}

/// `arguments` as they are sent when `subject` calls `tool`, or why it cannot.
pub(crate) fn with_fixed(
    server: &ServerConfig,
    tool: &str,
    subject: &Subject,
    arguments: &Json,
) -> Result<Json, String> {
    let Some(settings) = server.tools.get(tool).filter(|it| !it.fixed.is_empty()) else {
        return Ok(arguments.clone());
    };
    let mut members = Object::parse(arguments).map_err(|it| format!("In the arguments, {it}."))?;
    for (key, fixed) in &settings.fixed {
        // Some servers would read a key in another case as this one.
        let folded = fold_case(key);
        members.retain(|other| other == key || fold_case(other) != folded);
        members.set(key.as_str(), value(fixed, subject)?);
    }
    Ok(members.into())
}

/// Whether `subject` has all that the arguments of `tool` are to be set to.
pub(super) fn can_fix(server: &ServerConfig, tool: &str, subject: &Subject) -> bool {
    let settings = server.tools.get(tool);
    settings.is_none_or(|it| it.fixed.values().all(|fixed| value(fixed, subject).is_ok()))
}

fn value(fixed: &Fixed, subject: &Subject) -> Result<Json, String> {
    let field = match fixed {
        Fixed::Value(value) => return Ok(Json::of(value)),
        Fixed::Caller(field) => field,
    };
    let text = match field {
        CallerField::User => subject.user.as_deref().map(str::to_lowercase),
        CallerField::Key => subject.key.clone(),
        CallerField::Id => Some(subject.id.to_string()),
    };
    let Some(text) = text else {
        let field = field.as_str();
        return Err(format!(
            "This tool acts in the name of the caller's {field}, and there is none."
        ));
    };
    Ok(text.as_str().into())
}

impl Engine {
    /// `arguments` as policy would see them if `subject` called this tool, or why it could not.
    pub fn as_sent(
        &self,
        server: &str,
        tool: &str,
        subject: &Subject,
        arguments: &Json,
    ) -> Result<Json, String> {
        match self.config().server(server) {
            Some(server) => with_fixed(server, tool, subject, arguments),
            None => Ok(arguments.clone()),
        }
    }

    /// A definition as a policy is drafted for it.
    pub fn offered(&self, pin: &Pin) -> Offered {
        let config = self.config();
        let settings = config.server(&pin.server).and_then(|it| it.tools.get(&pin.tool));
        let mut definition = pin.definition.as_object().unwrap_or_default();
        if let Some(settings) = settings {
            definition.edit("annotations", |hints| set_hints(settings, hints));
        }
        Offered {
            server: pin.server.clone(),
            name: pin.tool.clone(),
            definition: definition.to_json().read().unwrap_or_default(),
            fixed: settings.iter().flat_map(|it| it.fixed.keys().cloned()).collect(),
            claimed: self.tool_facts(&Pin { state: PinState::Accepted, ..pin.clone() }),
            believed: self.tool_facts(pin),
        }
    }

    /// A stored call's arguments without those that are hidden from the model.
    pub(crate) fn as_the_model_sees(&self, call: &Call, arguments: &Json) -> Json {
        let fixed = self.fixed_keys(call);
        let Some(mut members) = arguments.as_object().filter(|_| !fixed.is_empty()) else {
            return arguments.clone();
        };
        members.retain(|key| !fixed.iter().any(|it| it == key));
        members.into()
    }

    /// The arguments of a stored call that the operator sets.
    pub(crate) fn fixed_keys(&self, call: &Call) -> Vec<String> {
        let catalog = self.catalog();
        let server = catalog.server(&call.server).filter(|_| call.kind == Kind::Tool);
        let settings = server.and_then(|it| it.config.tools.get(&*call.tool));
        settings.iter().flat_map(|it| it.fixed.keys().cloned()).collect()
    }
}
