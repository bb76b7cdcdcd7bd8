use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::At;
use crate::CallerField;

/// A choice of tools, served at `/mcp/NAME`. It narrows what is offered, and never widens policy.
/// It is named as a server is, and no server may have its name.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolSet {
    /// Globs on `SERVER/TOOL`, by the tools' real names. At least one is required.
    pub tools: Vec<At<String>>,
    /// What the model is told. Default: the instructions of the set's servers.
    pub instructions: Option<String>,
    /// Lists only a tool that searches the set, and one that calls what it finds.
    pub search: bool,
}

/// How the tool with this real name is offered. Policy, approvers and the log still see that name.
/// Policy believes the four annotations that are set here, in place of the server's.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolOverride {
    /// The name by which agents know it: up to 64 ASCII letters, digits, `_` and `-`.
    pub name: Option<At<String>>,
    /// What agents are told of it.
    pub description: Option<String>,
    /// Arguments that are left out of its schema, and set before policy decides.
    #[schemars(with = "IndexMap<String, serde_json::Value>")]
    pub fixed: IndexMap<At<String>, toml::Value>,
    /// Arguments that are fixed likewise, each to something that is known of the caller.
    pub from_caller: IndexMap<At<String>, CallerField>,
    /// It changes nothing.
    pub read_only: Option<bool>,
    /// It may delete or overwrite.
    pub destructive: Option<At<bool>>,
    /// A repeat has no further effect.
    pub idempotent: Option<bool>,
    /// It reaches beyond a closed set of things, as a web search does.
    pub open_world: Option<bool>,
}
