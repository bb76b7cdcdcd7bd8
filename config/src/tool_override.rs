//! How the operator has one tool offered.

use std::collections::BTreeMap;

use lockgate_source::{did_you_mean, suggestion};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::ServerConfig;

/// One `[servers.SERVER.tools.TOOL]`.
#[derive(Clone, Debug)]
pub struct ToolOverride {
    /// The name by which agents know the tool.
    pub name: Option<String>,
    /// What they are told of it.
    pub description: Option<String>,
    /// The arguments that they neither see nor set.
    pub fixed: BTreeMap<String, Fixed>,
    /// The operator's word on it, by the names of MCP's annotations.
    pub hints: Vec<(&'static str, bool)>,
}

/// What an argument is set to.
#[derive(Clone, Debug)]
pub enum Fixed {
    /// The same for everybody.
    Value(Value),
    /// Something of the caller's.
    Caller(CallerField),
}

/// What is known of a caller.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CallerField {
    /// The person behind the credential, in lower case.
    User,
    /// The name of the key.
    Key,
    /// The principal's id.
    Id,
}

impl ToolOverride {
    /// Keywords whose schemas are about the same arguments as their parent.
    pub const IN_PLACE: [&str; 3] = ["allOf", "anyOf", "oneOf"];

    /// Whether the operator says that the tool does not only read.
    pub fn writes(&self) -> bool {
        self.hints.contains(&("readOnlyHint", false))
    }

    /// The fixed arguments that are not among those of an input schema, if it names its own.
    pub fn unknown_arguments(&self, schema: &Value) -> Vec<&str> {
        let branches = Self::IN_PLACE.iter().filter_map(|it| schema[it].as_array()).flatten();
        let parts = Vec::from_iter(branches.chain([schema]));
        let known = Vec::from_iter(parts.iter().filter_map(|it| it["properties"].as_object()));
        if known.is_empty() || parts.iter().any(|it| it.get("$ref").is_some()) {
            return Vec::new();
        }
        let is_unknown = |key: &&str| !known.iter().any(|it| it.contains_key(*key));
        self.fixed.keys().map(String::as_str).filter(is_unknown).collect()
    }
}

impl CallerField {
    /// How the file writes it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Key => "key",
            Self::Id => "id",
        }
    }
}

impl ServerConfig {
    /// The name by which agents know the tool of this real name.
    pub fn offered_name<'a>(&'a self, tool: &'a str) -> &'a str {
        self.tools.get(tool).and_then(|it| it.name.as_deref()).unwrap_or(tool)
    }

    /// The real name of the tool that agents know by this one.
    pub fn real_name<'a>(&'a self, offered: &'a str) -> &'a str {
        let renamed = self.tools.iter().find(|(_, it)| it.name.as_deref() == Some(offered));
        renamed.map_or(offered, |(real, _)| real)
    }

    /// Whether another tool has been given this tool's name. That one wins, or else a server could
    /// get round an override by adding a tool.
    pub(crate) fn is_displaced(&self, tool: &str) -> bool {
        self.real_name(self.offered_name(tool)) != tool
    }

    /// Tells where the overrides do not fit `listed`, which has each tool's input schema.
    pub fn override_faults(&self, listed: &BTreeMap<String, Value>) -> Vec<String> {
        let mut faults = Vec::new();
        for (tool, settings) in &self.tools {
            let place = format!("[servers.{}.tools.{tool}]", self.name);
            let Some(schema) = listed.get(tool) else {
                let near = did_you_mean(tool, listed.keys().map(String::as_str));
                let help = suggestion(near);
                faults.push(format!("{place} names a tool that the server does not have{help}"));
                continue;
            };
            let name = self.offered_name(tool);
            if listed.contains_key(name) && self.is_displaced(name) {
                faults.push(format!("{place} takes the name of the tool `{name}`, and hides it"));
            }
            for key in settings.unknown_arguments(schema) {
                faults.push(format!(
                    "{place} fixes `{key}`, which is not in the tool's schema, so it is not offered"
                ));
            }
        }
        faults
    }
}
