//! Finds the servers, switches and permissions in one client's file.

use std::path::Path;

use indexmap::IndexMap;
use lockgate_source::{Diagnostic, Diagnostics, Source, did_you_mean};

use super::{
    Found, ImportContext, Listed,
    client::{self, Client},
    entry::{self, Entry},
    fields::{Fields, Refusal},
    limits::Limits,
    node::{self, Node},
    permissions, render,
    switches::{self, Definition, Selector, Switch},
    text::Scope,
};
use crate::{ServerName, connect::Edit, paths};

const SERVER_KEYS: [&str; 5] =
    ["mcpServers", "servers", "mcp_servers", "mcp.servers", "context_servers"];
const OTHER_KEYS: [&str; 7] = [
    "permissions",
    "permission",
    "projects",
    "mcp",
    "deniedMcpServers",
    "disabledMcpjsonServers",
    "disabledMcpServers",
];
/// A client's own state has dozens of keys, and few are worth naming.
const MOST_KEYS_NAMED: usize = 8;

/// Reads a file into `found`. One that is sound but not about MCP gets a note, and yields the fault
/// to report if no other file is either.
pub(super) fn read(
    source: &Source,
    context: &ImportContext,
    found: &mut Found,
) -> Result<Option<Diagnostic>, Diagnostics> {
    let root = node::parse(source)?;
    let keys: Vec<_> = root.keys().cloned().collect();
    let path = paths::lexical(&context.current_dir.join(source.name()));
    let mut file = ClientFile {
        name: source.name(),
        path: &path,
        client: Client::of(&path, &root, node::is_toml(source)),
        config_dir: &context.config_dir,
        input_defaults: IndexMap::new(),
        imported: Vec::new(),
        found,
    };
    let workspace =
        client::workspace(&path, context).unwrap_or_else(|| context.current_dir.clone());
    let has_yielded = file
        .root(Fields(root), &workspace)
        .map_err(|why| Diagnostic::in_file(source.name(), why))?;
    if has_yielded {
        return Ok(None);
    }
    found.note(source.name(), "nothing was imported from this file");
    Ok(recognise(source, &keys)?)
}

struct ClientFile<'a> {
    name: &'a str,
    path: &'a Path,
    client: Client,
    config_dir: &'a Path,
    input_defaults: IndexMap<String, String>,
    imported: Vec<ServerName>,
    found: &'a mut Found,
}

impl ClientFile<'_> {
    /// Says whether the file gave anything.
    fn root(&mut self, mut root: Fields, workspace: &Path) -> Result<bool, Refusal> {
        let earlier = self.found.restrictions();
        if self.path.ends_with("mcp-server-enablement.json") {
            switches::read_enablement(self.name, std::mem::take(&mut root), self.found)?;
        }
        self.section(&[], &mut root, workspace)?;
        if let Some(mut mcp) = root.table("mcp")? {
            if self.client == Client::Opencode {
                self.servers(&["mcp"], mcp, workspace);
            } else {
                // VS Code's settings nest the servers here, and Gemini's their switches.
                self.section(&["mcp"], &mut mcp, workspace)?;
                root.put_back("mcp", mcp);
            }
        }
        for (path, project) in root.table("projects")?.unwrap_or_default().0 {
            if let Ok(mut project) = Fields::of(project) {
                self.section(&["projects", &path], &mut project, &workspace.join(&path))?;
            }
        }
        permissions::read(self.name, self.client, &mut root, self.found)?;
        // Claude Code loads no other server once an administrator has put this file in place.
        if self.path.ends_with("managed-mcp.json") {
            let own = self.imported.iter().cloned().map(Selector::Imported).collect();
            self.found.switches.push((self.name.into(), Switch::Only(own)));
        }

        let left: Vec<_> = root.rest().filter(|key| *key != "$schema").collect();
        if !left.is_empty() {
            let (named, more) = left.split_at(left.len().min(MOST_KEYS_NAMED));
            let more =
                if more.is_empty() { String::new() } else { format!(", and {} more", more.len()) };
            self.found.note(self.name, format!("not carried over: `{}`{more}", named.join("`, `")));
        }
        Ok(!self.imported.is_empty() || self.found.restrictions() > earlier)
    }

    fn section(
        &mut self,
        at: &[&str],
        section: &mut Fields,
        workspace: &Path,
    ) -> Result<(), Refusal> {
        self.input_defaults.extend(section.list("inputs")?.into_iter().filter_map(input_default));
        for key in SERVER_KEYS {
            self.servers(
                &[at, &[key]].concat(),
                section.table(key)?.unwrap_or_default(),
                workspace,
            );
        }
        switches::read(self.name, section, self.found)
    }

    fn servers(&mut self, at: &[&str], servers: Fields, workspace: &Path) {
        for (name, node) in servers.0 {
            let section = at.iter().map(ToString::to_string).collect();
            let edit =
                Edit { section, name: name.clone(), entry: serde_json::to_value(&node).ok() };
            let mut listed = Listed { edit, is_gateway: false, is_off: false, table: None };
            if let Err(why) = self.server(&name, node, workspace, &mut listed) {
                self.found.note(self.name, format!("server `{name}` was not imported: {why}"));
            }
            self.found.listed.push(listed);
        }
    }

    fn server(
        &mut self,
        original: &str,
        node: Node,
        workspace: &Path,
        listed: &mut Listed,
    ) -> Result<(), Refusal> {
        let mut fields = entry::flatten(Fields::of(node)?);
        // Another file may define this server, and what is forbidden here must bind it regardless.
        let mut limits = Limits::read(self.name, original, &mut fields).inspect_err(|_| {
            let switch = Switch::Off(Selector::Name(original.into()));
            self.found.switches.push((self.name.into(), switch));
        })?;
        let imported = self.entry(original, fields, workspace, limits.disabled);
        limits.own = imported.as_ref().ok().cloned();
        let entry = limits.own.as_ref().and_then(|name| self.found.entry(name));
        listed.table = entry.cloned().and_then(|mut entry| {
            limits.narrow(&mut entry);
            render::values(&entry)
        });
        listed.is_gateway = imported.as_ref().is_err_and(|why| why == entry::IS_THE_GATEWAY);
        listed.is_off = limits.disabled;
        if !limits.is_empty() && !listed.is_gateway {
            self.found.limits.push(limits);
        }
        self.imported.push(imported?);
        Ok(())
    }

    fn entry(
        &mut self,
        original: &str,
        fields: Fields,
        workspace: &Path,
        disabled: bool,
    ) -> Result<ServerName, Refusal> {
        let mut scope = Scope {
            file: self.name,
            folder: self.path.parent().unwrap_or(workspace),
            client: self.client,
            workspace,
            input_defaults: &self.input_defaults,
            inputs: &mut self.found.inputs,
            variables: Default::default(),
            notes: Vec::new(),
        };
        let words = entry::words(&fields);
        let entry = Entry::read(fields, &mut scope, self.config_dir)?;
        let notes = scope.notes;

        let url = entry.url().map(str::to_owned);
        let name = self.found.add(original, entry);
        let state = if disabled { ", disabled" } else { "" };
        let renamed = if *name == *original { String::new() } else { format!(" as `{name}`") };
        self.found.note(self.name, format!("imported server `{original}`{renamed}{state}"));
        for note in notes {
            self.found.note(self.name, format!("server `{original}`: {note}"));
        }
        let original = original.to_owned();
        self.found.definitions.push(Definition { name: name.clone(), original, words, url });
        Ok(name)
    }
}

/// Judges a file that gave nothing by its keys. A misspelt key is a fault whatever other files give.
fn recognise(source: &Source, keys: &[String]) -> Result<Option<Diagnostic>, Diagnostic> {
    let is_known = |key: &str| SERVER_KEYS.contains(&key) || OTHER_KEYS.contains(&key);
    if keys.iter().any(|key| is_known(key)) {
        return Ok(None);
    }
    if keys.is_empty() {
        return Ok(Some(Diagnostic::in_file(source.name(), "this file is empty")));
    }
    let fault =
        Diagnostic::in_file(source.name(), "this file has no MCP servers and no permissions")
            .help("expected the key `mcpServers`, `servers`, `mcp_servers` or `permissions`");
    let servers = if node::is_toml(source) { "mcp_servers" } else { "mcpServers" };
    match keys.iter().find_map(|key| did_you_mean(key, [servers, "servers", "permissions"])) {
        None => Ok(Some(fault)),
        meant => Err(fault.suggest(meant)),
    }
}

fn input_default(input: Node) -> Option<(String, String)> {
    let mut input = Fields::of(input).ok()?;
    input.text("id").ok()?.zip(input.text("default").ok()?)
}
