//! What is known about a call before any state is read.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::place::Place;
use crate::subject::Subject;

/// The server that a harness's own tools are said to be of.
pub(crate) const BUILTIN: &str = "builtin";

/// One call. Its subject and target must be those of the [`Scope`](crate::Scope) that decides it.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    /// Who calls.
    pub subject: &'a Subject,
    /// What is called.
    pub target: Target<'a>,
    /// The tool's annotations, as far as they are trusted.
    pub tool: &'a ToolFacts,
    /// The arguments, after [`Scope::screen_arguments`](crate::Scope::screen_arguments).
    pub args: &'a Value,
    /// Where it would run, if a hook has said.
    pub place: Option<&'a Place>,
    /// The run's name.
    pub run: &'a str,
    /// The time of the decision.
    pub now: Timestamp,
}

/// A tool, resource or prompt of one server. Displayed as `SERVER/NAME`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target<'a> {
    /// Which of the three it is.
    pub kind: Kind,
    /// The server's name in the config, or `builtin`.
    pub server: &'a str,
    /// The server's own name for it; for a resource, the URI.
    pub name: &'a str,
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.server, self.name)
    }
}

/// The kinds of thing that a server offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// `tools/call`
    Tool,
    /// `resources/read`
    Resource,
    /// `prompts/get`
    Prompt,
}

impl Kind {
    /// The lower-case name, as it is serialized.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A tool's annotations. The default is what is assumed of a tool that is not trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolFacts {
    /// It changes nothing.
    pub read_only: bool,
    /// It may delete or overwrite.
    pub destructive: bool,
    /// A repeat has no further effect.
    pub idempotent: bool,
    /// It reaches beyond a closed set of things, as a web search does.
    pub open_world: bool,
}

impl ToolFacts {
    /// What MCP's hints come to, each looked up by its name.
    pub fn hinted(hint: impl Fn(&str) -> Option<bool>) -> Self {
        let assumed = Self::default();
        let read_only = hint("readOnlyHint").unwrap_or(assumed.read_only);
        Self {
            read_only,
            destructive: !read_only && hint("destructiveHint").unwrap_or(assumed.destructive),
            idempotent: hint("idempotentHint").unwrap_or(assumed.idempotent),
            open_world: hint("openWorldHint").unwrap_or(assumed.open_world),
        }
    }

    /// All that hints can come to.
    pub(crate) fn all() -> Vec<Self> {
        let of_bits = |bits: u8| Self {
            read_only: bits & 1 != 0,
            destructive: bits & 2 != 0,
            idempotent: bits & 4 != 0,
            open_world: bits & 8 != 0,
        };
        (0..16).map(of_bits).filter(|tool| !(tool.read_only && tool.destructive)).collect()
    }
}

impl Default for ToolFacts {
    fn default() -> Self {
        Self { read_only: false, destructive: true, idempotent: false, open_world: true }
    }
}
