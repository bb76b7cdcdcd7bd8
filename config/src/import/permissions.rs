//! Turns clients' permissions on tools into rules, since they stop matching once the tools sit
//! behind the gateway. Doubt drops an allow, and widens an ask or a deny.

mod claude;
mod gemini;
mod opencode;
mod zed;

use indexmap::{IndexMap, IndexSet};

use super::{
    Found, Imported,
    approval::{Effect, Grant},
    client::Client,
    fields::{Fields, Refusal},
    node::Node,
    pattern::{Spelling, glob},
};
use crate::ServerName;

/// A condition has a limited length.
const MOST_EXCEPTIONS: usize = 200;
const LONGEST_TITLE: usize = 80;

/// What a client says about the tools whose names match a pattern.
pub(super) struct Permission {
    spelling: &'static Spelling,
    effect: Effect,
    pattern: String,
    /// How notes and rules name it.
    title: String,
    /// Patterns that the client lets win over this one.
    exceptions: Vec<String>,
    /// How it was widened, for lack of a way to say it exactly.
    remark: Option<&'static str>,
}

/// Takes the permissions out of a file. Their keys tell the clients apart, even with no server there.
pub(super) fn read(
    file: &str,
    client: Client,
    root: &mut Fields,
    found: &mut Found,
) -> Result<(), Refusal> {
    let mut all = claude::read(root, &mut |note| found.note(file, note))?;
    if client == Client::Codex {
        all.extend(gemini::read_policy(root)?);
    } else {
        all.extend(gemini::read_settings(root)?);
        all.extend(zed::read(root)?);
        all.extend(opencode::read(root)?);
    }
    found.permissions.extend(all.into_iter().map(|permission| (file.into(), permission)));
    Ok(())
}

/// Writes the rules, once every file has given its servers.
pub(super) fn resolve(found: &mut Found) {
    let mut permissions = std::mem::take(&mut found.permissions);
    permissions.sort_by_key(|(_, permission)| permission.effect);
    let mut rules: IndexMap<_, IndexSet<String>> = IndexMap::new();
    for (file, permission) in permissions {
        let Permission { spelling, effect, title, .. } = &permission;
        let (targets, remark) = match effect {
            Effect::Allow => permission.sure_targets(found),
            Effect::Ask | Effect::Deny => permission.possible_targets(&found.servers),
        };
        let word = effect.as_str();
        for remark in remark.into_iter().chain(permission.remark.filter(|_| !targets.is_empty())) {
            found.note(&file, format!("{word} `{title}` {remark}"));
        }
        for (tools, when) in targets {
            let mut name = format!("{}: {word}", spelling.client);
            if when.is_some() {
                name.push(' ');
                name.extend(title.escape_debug().take(LONGEST_TITLE));
            }
            rules.entry((name, *effect, when)).or_default().insert(tools);
        }
    }
    for ((name, effect, when), tools) in rules {
        found.grants.push(Grant { name, effect, tools: tools.into_iter().collect(), when });
    }
}

/// Globs on `SERVER/TOOL`, each with its condition, and what the user should know about them.
type Targets = (Vec<(String, Option<String>)>, Option<&'static str>);

const NO_SERVER: &str = "became a rule, but no imported file defines its server";

impl Permission {
    fn new(spelling: &'static Spelling, effect: Effect, pattern: impl Into<String>) -> Self {
        let pattern = pattern.into();
        let title = pattern.clone();
        Self { spelling, effect, pattern, title, exceptions: Vec::new(), remark: None }
    }

    fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    fn except(mut self, exceptions: impl Iterator<Item = String>) -> Self {
        self.exceptions = exceptions.take(MOST_EXCEPTIONS + 1).collect();
        if self.exceptions.len() > MOST_EXCEPTIONS {
            self.exceptions.pop();
            self.remark = Some("covers more than in its client: it keeps only 200 exceptions");
        }
        self
    }

    fn sure_targets(&self, found: &Found) -> Targets {
        let spelling = self.spelling;
        let named = found.servers.iter().filter_map(|server| {
            let tool = self.tool_part(&self.pattern, &spelling.prefix(&server.original))?;
            Some(format!("{}/{}", server.name, glob(tool)))
        });
        let named: Vec<_> = named.collect();
        let rest = self.pattern.strip_prefix(spelling.lead).unwrap_or_default();
        let (server, tool) = rest.split_once(spelling.separator).unwrap_or_default();
        let is_free = ServerName::new(server).is_ok_and(|name| !found.has(&name));
        match &named[..] {
            [only] => (vec![(only.clone(), None)], None),
            [] if is_free => (vec![(format!("{server}/{}", glob(tool)), None)], Some(NO_SERVER)),
            _ => (Vec::new(), Some("was not imported: it is not clear which server it means")),
        }
    }

    fn possible_targets(&self, servers: &[Imported]) -> Targets {
        let spelling = self.spelling;
        let pattern = spelling.loosely(&self.pattern);
        let head = pattern.split_once(spelling.wildcards).map(|(head, _)| head);
        let mut targets = Vec::new();
        let mut spans_servers = false;
        for server in servers {
            let prefix = spelling.loosely(&spelling.prefix(&server.original));
            let reaches_into = |head: &str| head.len() < prefix.len() && prefix.starts_with(head);
            spans_servers |= head.is_some_and(reaches_into);
            let Some(tool) = self.tool_part(&pattern, &prefix) else { continue };
            let name = &server.name;
            targets.push(if spelling.is_glob(tool) {
                (format!("{name}/{}", glob(tool)), None)
            } else {
                (format!("{name}/*"), Some(format!("tool.name.matches({})", spelling.widest(tool))))
            });
        }
        let is_unknown = targets.is_empty() && !spans_servers;
        if is_unknown && spelling.lead.is_empty() {
            // With no lead to set them apart, this is one of the client's own tools.
            if head != Some("") {
                return (Vec::new(), None);
            }
        } else if !is_unknown && !spans_servers && self.exceptions.is_empty() {
            return (targets, None);
        }
        let when = self.on_whole_names(&pattern, servers);
        (vec![("*".into(), Some(when))], is_unknown.then_some(NO_SERVER))
    }

    /// What `pattern` says of a tool's own name, if it names the server with that prefix.
    fn tool_part<'p>(&self, pattern: &'p str, prefix: &str) -> Option<&'p str> {
        let separator = self.spelling.separator;
        if prefix.strip_suffix(separator) == Some(pattern) {
            return Some("*");
        }
        let tool = pattern.strip_prefix(prefix)?;
        if tool.is_empty() { (self.effect != Effect::Allow).then_some("*") } else { Some(tool) }
    }

    /// The condition that spells each tool as the client does, and holds that against the pattern.
    fn on_whole_names(&self, pattern: &str, servers: &[Imported]) -> String {
        let spelling = self.spelling;
        let Spelling { lead, separator, .. } = spelling;
        let renamed = servers.iter().filter_map(|server| {
            let spelt = spelling.server(&server.original);
            (spelt != *server.name).then(|| (server.name.to_string(), spelt.into()))
        });
        let renamed: serde_json::Map<_, _> = renamed.collect();
        let server = if renamed.is_empty() {
            "tool.server".to_owned()
        } else {
            format!("{}[?tool.server].orValue(tool.server)", serde_json::Value::from(renamed))
        };
        let name = format!("('{lead}' + {server} + '{separator}' + tool.name)");

        let mut when = "tool.server != 'builtin'".to_owned();
        if pattern.strip_prefix(lead).unwrap_or(pattern) != "*" {
            when += &format!(" && {name}.matches({})", spelling.widest(pattern));
        }
        if !self.exceptions.is_empty() {
            let exceptions = spelling.narrowest(self.exceptions.iter().map(String::as_str));
            when += &format!(" && !{name}.matches({exceptions})");
        }
        when
    }
}

/// The strictest effect that a setting gives. A word that is not known denies.
fn strictest(setting: &Node) -> Effect {
    match setting {
        Node::Null | Node::Flag(true) => Effect::Allow,
        Node::Text(word) if word == "allow" => Effect::Allow,
        Node::Text(word) if ["ask", "ask_user", "confirm"].contains(&word.as_str()) => Effect::Ask,
        Node::Table(cases) => cases.values().map(strictest).max().unwrap_or(Effect::Allow),
        _ => Effect::Deny,
    }
}
