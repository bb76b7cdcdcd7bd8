//! A named choice of tools, with a URL of its own.

use std::collections::BTreeSet;

use globset::GlobMatcher;

use crate::ServerName;

/// What `/mcp/NAME` offers.
#[derive(Clone, Debug)]
pub struct ToolSet {
    /// The name in `[toolsets.NAME]`, which no server has.
    pub name: ServerName,
    /// What the model is told, in place of the servers' instructions.
    pub instructions: Option<String>,
    /// Whether its tools are searched, and not listed.
    pub search: bool,
    pub(crate) patterns: Vec<Pattern>,
}

/// One entry of `tools`.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub(crate) text: String,
    pub(crate) server: GlobMatcher,
    pub(crate) tool: GlobMatcher,
}

impl ToolSet {
    /// Whether the set holds the tool of this real name.
    pub fn holds(&self, server: &str, tool: &str) -> bool {
        self.patterns.iter().any(|it| it.server.is_match(server) && it.tool.is_match(tool))
    }

    /// Whether it could hold any tool of this server.
    pub fn draws_on(&self, server: &str) -> bool {
        self.patterns.iter().any(|it| it.server.is_match(server))
    }

    /// Its `tools`, as they are written.
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(|it| it.text.as_str())
    }

    /// Tells of each pattern that names this one server, and none of its `tools`.
    pub fn faults(&self, server: &str, tools: &BTreeSet<String>) -> Vec<String> {
        let mut faults = Vec::new();
        for Pattern { text, server: of, tool } in &self.patterns {
            if of.glob().glob() == server && !tools.iter().any(|name| tool.is_match(name)) {
                let set = &self.name;
                faults.push(format!("`{text}` in [toolsets.{set}] matches no tool of `{server}`"));
            }
        }
        faults
    }
}
