//! Which of the gateway's URLs a request came to, and what that offers.

use std::sync::Arc;

use lockgate_config::{Config, ServerName, ToolSet};

/// Which servers a request is for.
#[derive(Debug, Clone)]
pub enum Route {
    /// All, with tools and prompts named `SERVER__NAME`.
    All,
    /// One, under its own names.
    One(ServerName),
    /// The tools of a set, named as among all.
    Set(Arc<ToolSet>),
}

impl Route {
    /// The route of `/mcp/NAME`, if a server or a set has that name.
    pub fn named(config: &Config, name: &str) -> Option<Self> {
        match config.server(name) {
            Some(server) => Some(Self::One(server.name.clone())),
            None => config.tool_sets.get(name).cloned().map(Self::Set),
        }
    }

    /// What follows `/mcp/` in its URL.
    pub fn name(&self) -> Option<&ServerName> {
        match self {
            Self::All => None,
            Self::One(server) => Some(server),
            Self::Set(set) => Some(&set.name),
        }
    }

    /// Whether names on it are `SERVER__NAME`.
    pub(crate) fn is_merged(&self) -> bool {
        !matches!(self, Self::One(_))
    }

    /// Whether it lists the two tools of search in the place of its own.
    pub(crate) fn searches(&self) -> bool {
        self.set().is_some_and(|set| set.search)
    }

    pub(crate) fn set(&self) -> Option<&ToolSet> {
        let Self::Set(set) = self else { return None };
        Some(set)
    }

    /// Whether it offers the tool of this real name, if it offers any of that server's.
    pub(crate) fn offers(&self, server: &str, tool: &str) -> bool {
        self.set().is_none_or(|set| set.holds(server, tool))
    }
}
