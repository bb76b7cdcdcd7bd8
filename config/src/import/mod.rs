//! Writes a first config and policy, from the files that MCP clients keep, and the table of a
//! server that is added later.
//!
//! Nothing here opens a file or runs a command. A note names keys, never their values.

mod approval;
mod bridge;
mod client;
mod client_file;
mod coding_agent;
mod container;
mod entry;
mod fields;
mod limits;
mod listed;
mod new_server;
pub(crate) mod node;
mod pattern;
mod permissions;
mod render;
mod server_json;
mod switches;
mod text;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use lockgate_source::{Diagnostic, Diagnostics, Source};

use self::{
    approval::Grant,
    entry::Entry,
    limits::Limits,
    permissions::Permission,
    switches::{Definition, Switch},
};
pub use self::{
    listed::{Listed, listed, says_anything},
    new_server::NewServer,
    server_json::{Question, ServerJson},
};
use crate::ServerName;

/// The two files that `lockgate init` saves.
pub struct Starter {
    /// `lockgate.toml`. It repeats any secret that the imported files spell out, so save it for its
    /// owner's eyes alone.
    pub config: String,
    /// `policy.toml`, to be saved beside it.
    pub policy: String,
    /// What was imported, changed or left out, a line each.
    pub notes: Vec<String>,
    /// The environment variables that must be set before `config` loads.
    pub variables: Vec<String>,
    /// The servers that are not disabled.
    pub servers: Vec<FirstServer>,
}

/// A server of a first config.
#[derive(Clone, Debug)]
pub struct FirstServer {
    /// Its name there.
    pub name: ServerName,
    /// Whether the gateway starts it.
    pub is_process: bool,
    /// The environment variables that it needs.
    pub variables: BTreeSet<String>,
}

/// The folders that imported paths are relative to. All are absolute.
#[derive(Clone, Debug)]
pub struct ImportContext {
    /// Where the config will be saved.
    pub config_dir: PathBuf,
    /// What the imports' names are relative to; also the workspace of a file that lies in none.
    pub current_dir: PathBuf,
    /// The user's home, whose client files belong to no workspace.
    pub home: Option<PathBuf>,
}

/// Writes a config and a policy that carry over `imports`, each named by its path.
///
/// An entry that cannot be imported gets a note, and so does a file that is not about MCP. It is an
/// error if a file cannot be read, or if none is about MCP.
pub fn starter(imports: &[Source], context: &ImportContext) -> Result<Starter, Diagnostics> {
    let mut found = Found::default();
    let mut faults = Vec::new();
    let mut unrelated = Vec::new();
    for source in imports {
        match client_file::read(source, context, &mut found) {
            Ok(fault) => unrelated.extend(fault),
            Err(more) => faults.extend(more),
        }
    }
    if unrelated.len() == imports.len() {
        faults = unrelated;
    }
    if !faults.is_empty() {
        return Err(faults.into());
    }
    limits::apply(&mut found);
    switches::apply(&mut found);
    permissions::resolve(&mut found);

    let enabled = found.servers.iter().filter(|server| !server.entry.disabled);
    let first = |Imported { name, entry, .. }: &Imported| FirstServer {
        name: name.clone(),
        is_process: entry.url().is_none(),
        variables: entry.variables.clone(),
    };
    let servers: Vec<_> = enabled.map(first).collect();
    let variables: BTreeSet<_> = servers.iter().flat_map(|server| &server.variables).collect();
    let variables: Vec<_> = variables.into_iter().cloned().collect();
    if !variables.is_empty() {
        let list = variables.join(", ");
        found.notes.push(format!("set these variables before you start the gateway: {list}"));
    }
    Ok(Starter {
        config: render::config(&found.servers),
        policy: render::policy(&found.grants),
        notes: found.notes,
        variables,
        servers,
    })
}

impl Starter {
    /// Names another folder for the store than `data`.
    pub fn set_data_dir(&mut self, name: &str) {
        self.config =
            self.config.replacen("data_dir = \"data\"", &format!("data_dir = {name:?}"), 1);
    }

    /// The names of its rules that ask or deny, and that `policy` does not have.
    pub fn restrictions_beyond(&self, policy: &toml::Table) -> Vec<String> {
        let rules = |file: &toml::Table| file.get("rule")?.as_array().cloned();
        let theirs = rules(policy).unwrap_or_default();
        let mut own = self.policy.parse().ok().as_ref().and_then(rules).unwrap_or_default();
        own.retain(|rule| {
            let is_same = |it: &toml::Value| {
                ["tools", "when", "effect"].iter().all(|key| it.get(key) == rule.get(key))
            };
            rule["effect"].as_str() != Some("allow") && !theirs.iter().any(is_same)
        });
        own.iter().filter_map(|rule| Some(rule.get("name")?.as_str()?.to_owned())).collect()
    }

    /// Sets one of a server's flags in the config, such as `disabled`.
    pub fn set(&mut self, server: &ServerName, flag: &str) {
        if let Ok(mut config) = self.config.parse::<toml_edit::DocumentMut>() {
            config["servers"][server.as_str()][flag] = toml_edit::value(true);
            self.config = config.to_string();
        }
    }
}

impl ImportContext {
    /// The folders of this process, for a config to be saved at `config`.
    pub fn of_process(config: &Path) -> std::io::Result<Self> {
        let mut config_dir = std::path::absolute(config)?;
        config_dir.pop();
        Ok(Self { config_dir, current_dir: std::env::current_dir()?, home: std::env::home_dir() })
    }
}

impl std::fmt::Debug for Starter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Starter").field("notes", &self.notes).finish_non_exhaustive()
    }
}

/// What the files have yielded so far.
#[derive(Default)]
struct Found {
    servers: Vec<Imported>,
    grants: Vec<Grant>,
    definitions: Vec<Definition>,
    listed: Vec<Listed>,
    /// These three name servers that a later file may define. A text is the file's name.
    limits: Vec<Limits>,
    switches: Vec<(String, Switch)>,
    permissions: Vec<(String, Permission)>,
    inputs: text::Inputs,
    notes: Vec<String>,
}

struct Imported {
    name: ServerName,
    /// Its name in the client's file.
    original: String,
    entry: Entry,
}

impl Found {
    fn note(&mut self, file: &str, message: impl Into<String>) {
        self.notes.push(Diagnostic::in_file(file, message).to_string());
    }

    /// Gives the entry a free name, unless it repeats one that has a name already.
    fn add(&mut self, original: &str, entry: Entry) -> ServerName {
        let mut known = self.servers.iter();
        if let Some(same) = known.find(|known| known.original == original && known.entry == entry) {
            return same.name.clone();
        }
        let wanted = ServerName::nearest(original);
        let mut name = wanted.clone();
        for number in 2.. {
            if !self.has(&name) {
                break;
            }
            name = ServerName::nearest(&format!("{wanted}-{number}"));
        }
        self.servers.push(Imported { name: name.clone(), original: original.into(), entry });
        name
    }

    fn has(&self, name: &ServerName) -> bool {
        self.entry(name).is_some()
    }

    fn entry(&self, name: &ServerName) -> Option<&Entry> {
        self.servers.iter().find(|server| server.name == *name).map(|server| &server.entry)
    }

    fn restrictions(&self) -> usize {
        self.limits.len() + self.switches.len() + self.permissions.len()
    }
}
