//! Lists of the servers that may or may not run. Each binds the servers of every file.

mod address;

use super::{
    Found,
    fields::{Fields, Refusal},
    node::Node,
    pattern::with_underscores,
};
use crate::ServerName;

const DENY_LISTS: [&str; 4] =
    ["disabledMcpjsonServers", "disabledMcpServers", "excludeMCPServers", "excluded"];
const ALLOW_LISTS: [&str; 2] = ["allowMCPServers", "allowed"];

pub(super) enum Switch {
    Off(Selector),
    /// Every other server is off.
    Only(Vec<Selector>),
    /// Every server is off, for this reason.
    AllOff(&'static str),
}

pub(super) enum Selector {
    Name(String),
    Command(Vec<String>),
    Url(String),
    Imported(ServerName),
}

/// A server as its client's file gives it.
pub(super) struct Definition {
    pub name: ServerName,
    pub original: String,
    /// The command and its arguments.
    pub words: Vec<String>,
    /// The URL, also of a command that is a bridge to one.
    pub url: Option<String>,
}

pub(super) fn read(file: &str, section: &mut Fields, found: &mut Found) -> Result<(), Refusal> {
    let mut switches = Vec::new();
    for key in DENY_LISTS {
        let names = section.texts(key)?.unwrap_or_default();
        switches.extend(names.into_iter().map(|name| Switch::Off(Selector::Name(name))));
    }
    for key in ALLOW_LISTS {
        // To Gemini an empty list is no list. To Claude Code, below, it allows nothing.
        if let Some(names) = section.texts(key)?.filter(|names| !names.is_empty()) {
            switches.push(Switch::Only(names.into_iter().map(Selector::Name).collect()));
        }
    }
    for entry in section.list("deniedMcpServers")? {
        switches.push(match selector(entry) {
            Some(selector) => Switch::Off(selector),
            None => Switch::AllOff("may be meant by an unreadable entry of `deniedMcpServers`"),
        });
    }
    if section.0.get("allowedMcpServers").is_some_and(|list| !matches!(list, Node::Null)) {
        let entries = section.list("allowedMcpServers")?;
        switches.push(Switch::Only(entries.into_iter().filter_map(selector).collect()));
    }
    let is_restricted = section.text("chat.mcp.access")?.is_some_and(|access| access != "all");
    if is_restricted | (section.flag("chat.mcp.enabled")? == Some(false)) {
        switches.push(Switch::AllOff("is ruled out by `chat.mcp`"));
    }
    found.switches.extend(switches.into_iter().map(|switch| (file.into(), switch)));
    Ok(())
}

/// Reads the file in which `gemini mcp disable` keeps its state.
pub(super) fn read_enablement(file: &str, root: Fields, found: &mut Found) -> Result<(), Refusal> {
    for (name, state) in root.0 {
        if Fields::of(state)?.flag("enabled")? != Some(true) {
            found.switches.push((file.into(), Switch::Off(Selector::Name(name))));
        }
    }
    Ok(())
}

/// Disables servers, once every file has given its own.
pub(super) fn apply(found: &mut Found) {
    let definitions = std::mem::take(&mut found.definitions);
    for (file, switch) in std::mem::take(&mut found.switches) {
        for definition in &definitions {
            let Some(reason) = switch.objection(definition) else { continue };
            let server = found.servers.iter_mut().find(|server| server.name == definition.name);
            if server.is_some_and(|server| !std::mem::replace(&mut server.entry.disabled, true)) {
                let name = &definition.name;
                found.note(&file, format!("server `{name}` {reason}, so it is disabled"));
            }
        }
    }
}

impl Switch {
    fn objection(&self, server: &Definition) -> Option<&'static str> {
        match self {
            Self::Off(selector) => selector.objection(server),
            Self::Only(list) => {
                (!admits(list, server)).then_some("is not among those allowed here")
            }
            Self::AllOff(reason) => Some(reason),
        }
    }
}

impl Selector {
    /// Why a denial covers the server. In doubt it does.
    fn objection(&self, server: &Definition) -> Option<&'static str> {
        let loosely = |name: &str| with_underscores(name.trim()).to_ascii_lowercase();
        // A variable's value is known only when the gateway starts.
        let (covers, is_unsure) = match self {
            Self::Name(name) => (name == "*" || loosely(name) == loosely(&server.original), false),
            Self::Imported(name) => (*name == server.name, false),
            Self::Command(words) => {
                let may_equal =
                    |(a, b): (&String, &String)| a == b || a.contains("${") || b.contains("${");
                let may_match = words.len() == server.words.len()
                    && words.iter().zip(&server.words).all(may_equal);
                (*words == server.words, may_match)
            }
            Self::Url(pattern) => {
                let url = server.url.as_deref()?;
                (address::is_denied(pattern, url), address::may_become_denied(pattern, url))
            }
        };
        if covers {
            return Some("is switched off here");
        }
        is_unsure.then_some("may match a denial here, depending on a variable")
    }
}

/// Claude Code lets a name count only if the list does not say how such a server must be reached.
fn admits(list: &[Selector], server: &Definition) -> bool {
    let is_process = !server.words.is_empty();
    let by_endpoint = list.iter().filter_map(|selector| match (selector, &server.url) {
        (Selector::Command(words), _) if is_process => Some(*words == server.words),
        (Selector::Url(pattern), Some(url)) if !is_process => {
            Some(address::is_allowed(pattern, url))
        }
        _ => None,
    });
    by_endpoint.reduce(|a, b| a || b).unwrap_or_else(|| {
        list.iter().any(|selector| match selector {
            Selector::Name(name) => *name == server.original,
            Selector::Imported(name) => *name == server.name,
            Selector::Command(_) | Selector::Url(_) => false,
        })
    })
}

/// An entry of Claude Code's lists, which has exactly one of three keys.
fn selector(entry: Node) -> Option<Selector> {
    let mut entry = match entry {
        Node::Table(entry) => Fields(entry),
        other => return other.into_text().map(Selector::Name),
    };
    let name = entry.text("serverName").ok()?;
    let words = entry.texts("serverCommand").ok()?;
    match (name, words, entry.text("serverUrl").ok()?) {
        (Some(name), None, None) => Some(Selector::Name(name)),
        (None, Some(words), None) if !words.is_empty() => Some(Selector::Command(words)),
        (None, None, Some(url)) => Some(Selector::Url(url)),
        _ => None,
    }
}
