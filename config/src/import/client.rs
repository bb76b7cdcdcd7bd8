//! Tells which client a file is for. Many share the key `mcpServers` and differ in what its values
//! mean, so the file's name and its other keys must tell.

use std::path::{Path, PathBuf};

use super::{
    ImportContext,
    node::{Node, Table},
    text::Dialect,
};

/// The clients whose files are read in a way of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Client {
    ClaudeCode,
    ClaudeDesktop,
    /// Its forks too.
    Cline,
    Codex,
    Gemini,
    Opencode,
    Zed,
    Other,
}

const CLIENT_FOLDERS: [&str; 9] = [
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".roo",
    ".vscode",
    ".windsurf",
    ".zed",
];
const PROJECT_FILES: [&str; 3] = [".mcp.json", "opencode.json", "opencode.jsonc"];
const GEMINI_KEYS: [&str; 4] = ["httpUrl", "includeTools", "excludeTools", "trust"];

impl Client {
    pub(super) fn of(path: &Path, root: &Table, is_toml: bool) -> Self {
        let name = lower_name(path);
        let folder = path.parent().map(lower_name).unwrap_or_default();
        let is_gemini = folder == ".gemini"
            || name.contains("gemini")
            || (name == "settings.json" && folder != ".claude")
            || entries(root, "mcpServers").any(|entry| has_any(entry, &GEMINI_KEYS));
        // Where VS Code and Gemini keep settings, opencode keeps the servers themselves.
        let has_bare_servers =
            entries(root, "mcp").any(|entry| has_any(entry, &["type", "enabled"]));

        if is_toml {
            Self::Codex
        } else if name.starts_with("claude_desktop") {
            Self::ClaudeDesktop
        } else if name.contains("opencode") || has_bare_servers {
            Self::Opencode
        } else if root.contains_key("context_servers") {
            Self::Zed
        } else if name.contains("mcp_settings") || folder == ".roo" {
            Self::Cline
        } else if is_gemini && root.contains_key("mcpServers") {
            Self::Gemini
        } else if name == ".mcp.json" || name == ".claude.json" {
            Self::ClaudeCode
        } else {
            Self::Other
        }
    }

    pub(super) fn dialect(self) -> Dialect {
        match self {
            Self::ClaudeDesktop | Self::Codex | Self::Zed => Dialect::Plain,
            Self::Gemini => Dialect::Shell,
            Self::Opencode => Dialect::Opencode,
            Self::ClaudeCode | Self::Cline | Self::Other => Dialect::Braces,
        }
    }

    /// Whether its `timeout` counts seconds and not milliseconds, if that is known.
    pub(super) fn counts_seconds(self) -> Option<bool> {
        match self {
            Self::Cline | Self::Zed => Some(true),
            Self::ClaudeCode | Self::Gemini | Self::Opencode => Some(false),
            Self::ClaudeDesktop | Self::Codex | Self::Other => None,
        }
    }
}

/// The project that the file lies in, if its place shows one.
pub(super) fn workspace(path: &Path, context: &ImportContext) -> Option<PathBuf> {
    let folder = path.parent()?;
    let project = if CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        folder.parent()?
    } else if PROJECT_FILES.iter().any(|name| path.ends_with(name)) {
        folder
    } else {
        return None;
    };
    let is_global =
        context.home.as_deref() == Some(project) || project.ends_with(".config/opencode");
    (!is_global).then(|| project.to_owned())
}

fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn entries<'a>(root: &'a Table, key: &str) -> impl Iterator<Item = &'a Table> {
    let section = root.get(key).and_then(Node::as_table);
    section.into_iter().flat_map(Table::values).filter_map(Node::as_table)
}

fn has_any(entry: &Table, keys: &[&str]) -> bool {
    // A table under one of these keys is a server that happens to be named so.
    keys.iter().any(|key| entry.get(*key).is_some_and(|value| value.as_table().is_none()))
}
