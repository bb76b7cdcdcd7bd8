//! Clients reject a whole list for one flawed entry. In a list of several servers, that would let
//! one of them take the others' entries away. Sound entries stay as they are, byte for byte.

mod output_schema;
mod pattern;

use std::collections::HashMap;

use serde_json::json;

use crate::{Json, ListKind, Object};

/// Mends the entries of one list.
#[derive(Debug, Default)]
pub struct Mender {
    /// The output schema that has each `$id`. A client keeps all of a list's under those names.
    ids: HashMap<String, Json>,
}

impl Mender {
    /// Takes from an entry what a client would reject, and says what that was.
    pub fn mend(&mut self, kind: ListKind, entry: &mut Object) -> Vec<String> {
        let mut flawed = drop_misfits(entry, fits_entry);
        for (key, fits) in
            [("annotations", fits_annotations as Fits), ("execution", fits_execution)]
        {
            let Some(mut members) = entry.object(key) else { continue };
            if !drop_misfits(&mut members, fits).is_empty() {
                entry.set(key, members);
                flawed.push(key.to_owned());
            }
        }
        match kind {
            ListKind::Tools => {
                let schemas = ["inputSchema", "outputSchema"].into_iter();
                flawed.extend(schemas.filter(|key| mend_schema(entry, key)).map(String::from));
            }
            ListKind::Prompts => mend_arguments(entry),
            ListKind::Resources | ListKind::Templates => {
                if let (None, Some(uri)) = (entry.string("name"), entry.get(kind.key()).cloned()) {
                    entry.set("name", uri);
                }
            }
        }
        let told = |key| format!("clients would reject its {key}, which is mended on /mcp");
        let mut flaws = Vec::from_iter(flawed.iter().map(told));
        if let Some(Err(flaw)) = entry.get("outputSchema").map(|it| self.admit(it)) {
            entry.remove("outputSchema");
            flaws.push(format!("its outputSchema is left out on /mcp, since {flaw}"));
        }
        flaws
    }

    fn admit(&mut self, schema: &Json) -> Result<(), String> {
        let ids = output_schema::check(&schema.read().unwrap_or_default())?;
        if ids.iter().any(|id| self.ids.get(id).is_some_and(|it| it.text() != schema.text())) {
            return Err("another schema has its `$id`".into());
        }
        self.ids.extend(ids.into_iter().map(|id| (id, schema.clone())));
        Ok(())
    }
}

/// Whether a member has the type that the protocol gives it, if it gives one.
type Fits = fn(&str, &Json) -> bool;

fn fits_entry(key: &str, value: &Json) -> bool {
    match key {
        "title" | "description" | "mimeType" => is_string(value),
        "_meta" | "annotations" | "execution" | "outputSchema" => value.is_object(),
        "arguments" => value.as_array().is_some(),
        "icons" => value.as_array().is_some_and(|icons| icons.iter().all(is_icon)),
        "size" => value.read::<u64>().is_some(),
        _ => true,
    }
}

fn fits_annotations(key: &str, value: &Json) -> bool {
    match key {
        "title" => is_string(value),
        "readOnlyHint" | "destructiveHint" | "idempotentHint" | "openWorldHint" => is_bool(value),
        "audience" => (value.as_array())
            .is_some_and(|roles| roles.iter().all(|it| is_among(it, &["user", "assistant"]))),
        "priority" => value.read::<f64>().is_some_and(|it| (0.0..=1.0).contains(&it)),
        "lastModified" => value.read::<jiff::Timestamp>().is_some(),
        _ => true,
    }
}

fn fits_execution(key: &str, value: &Json) -> bool {
    key != "taskSupport" || is_among(value, &["forbidden", "optional", "required"])
}

fn is_icon(icon: &Json) -> bool {
    let fits = |(key, value): (&str, &Json)| match key {
        "src" | "mimeType" => is_string(value),
        "sizes" => value.read::<Vec<String>>().is_some(),
        "theme" => is_among(value, &["dark", "light"]),
        _ => true,
    };
    icon.as_object().is_some_and(|icon| icon.has("src") && icon.iter().all(fits))
}

fn mend_arguments(prompt: &mut Object) {
    let Some(written) = prompt.get("arguments").and_then(Json::as_array) else { return };
    let mut arguments = Vec::from_iter(written.iter().filter_map(Json::as_object));
    arguments.retain(|argument| argument.string("name").is_some());
    let mut is_flawed = arguments.len() < written.len();
    for argument in &mut arguments {
        let fits: Fits =
            |key, it| if key == "required" { is_bool(it) } else { fits_entry(key, it) };
        is_flawed |= !drop_misfits(argument, fits).is_empty();
    }
    if is_flawed {
        let arguments = Vec::from_iter(arguments.iter().map(Object::to_json));
        prompt.set("arguments", Json::array(&arguments));
    }
}

/// Gives the top of a schema the shape that clients demand. Says whether it had another.
fn mend_schema(tool: &mut Object, key: &'static str) -> bool {
    let is_input = key == "inputSchema";
    let Some(mut schema) = tool.object(key).or(is_input.then(Object::new)) else { return false };
    let fits: Fits = |keyword, value| match keyword {
        "$schema" => is_string(value),
        "properties" => value.is_object(),
        "required" => value.as_array().is_some(),
        _ => true,
    };
    let mut is_flawed = !drop_misfits(&mut schema, fits).is_empty();
    if is_input && schema.string("type").is_none_or(|it| it != "object") {
        schema.set("type", "object");
        is_flawed = true;
    }
    let required = schema.get("required").and_then(Json::as_array).unwrap_or_default();
    if !required.iter().all(is_string) {
        schema.set("required", Json::array(required.iter().filter(|it| is_string(it))));
        is_flawed = true;
    }
    let mut properties = schema.object("properties").unwrap_or_default();
    if !properties.iter().all(|(_, property)| property.is_object()) {
        for property in properties.values_mut().filter(|it| !it.is_object()) {
            let is_forbidden = property.text() == "false";
            *property = if is_forbidden { json!({ "not": {} }).into() } else { Json::EMPTY_OBJECT };
        }
        schema.set("properties", properties);
        is_flawed = true;
    }
    if is_flawed {
        tool.set(key, schema);
    }
    is_flawed
}

/// Gives the names of the members that it has removed.
fn drop_misfits(object: &mut Object, fits: Fits) -> Vec<String> {
    let misfits = object.iter().filter(|(key, value)| !fits(key, value));
    let names = Vec::from_iter(misfits.map(|(key, _)| key.to_owned()));
    object.retain(|key| !names.iter().any(|name| name == key));
    names
}

fn is_string(value: &Json) -> bool {
    value.text().starts_with('"')
}

fn is_bool(value: &Json) -> bool {
    matches!(value.text(), "true" | "false")
}

fn is_among(value: &Json, words: &[&str]) -> bool {
    value.as_string().is_some_and(|word| words.contains(&&*word))
}
