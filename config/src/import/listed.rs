//! What a client's file says of its servers, for those who edit or check it.

use lockgate_source::{Diagnostics, Source};
use serde_json::Value;

use super::{Found, ImportContext, client_file};
use crate::ServerName;
use crate::connect::{Edit, KEY_VARIABLE};

/// One server in a client's file.
#[derive(Clone, Debug)]
pub struct Listed {
    /// Where it stands, and as what. This edit puts it back.
    pub edit: Edit,
    /// Whether it leads to a Lockgate.
    pub is_gateway: bool,
    /// Whether it is switched off in its own entry.
    pub is_off: bool,
    /// Empty if it cannot be imported.
    pub(super) address: Vec<String>,
}

/// The servers in a client's file, which is named by its path.
pub fn listed(source: &Source, context: &ImportContext) -> Result<Vec<Listed>, Diagnostics> {
    let mut found = Found::default();
    client_file::read(source, context, &mut found)?;
    Ok(found.listed)
}

/// Whether importing a file would give a server or a restriction. An empty one gives nothing.
pub fn says_anything(source: &Source, context: &ImportContext) -> Result<bool, Diagnostics> {
    let mut found = Found::default();
    client_file::read(source, context, &mut found)?;
    Ok(found.restrictions() > 0 || found.listed.iter().any(|server| !server.is_gateway))
}

impl Listed {
    /// Whether `config`, which is a `lockgate.toml` as it is written, offers this very server.
    pub fn is_served_by(&self, config: &toml::Table) -> bool {
        let name = ServerName::nearest(&self.edit.name);
        let mut servers =
            config.get("servers").and_then(toml::Value::as_table).into_iter().flatten();
        servers.any(|(theirs, server)| {
            let args = server.get("args").and_then(toml::Value::as_array).into_iter().flatten();
            let address = server.get("url").or(server.get("command")).into_iter().chain(args);
            theirs.starts_with(name.as_str())
                && server.get("disabled").and_then(toml::Value::as_bool) != Some(true)
                && !self.address.is_empty()
                && address.filter_map(toml::Value::as_str).eq(&self.address)
        })
    }

    /// The URL at which it expects the gateway.
    pub fn url(&self) -> Option<&str> {
        let entry = self.edit.entry.as_ref()?;
        let args = entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut urls =
            ["url", "httpUrl", "serverUrl"].into_iter().filter_map(|it| entry[it].as_str());
        urls.next().or_else(|| args.skip_while(|word| *word != "--url").nth(1))
    }

    /// The key that it spells out for the gateway, unless it takes that from a variable.
    pub fn key(&self) -> Option<&str> {
        let entry = self.edit.entry.as_ref()?;
        let header = |table| entry[table]["Authorization"].as_str()?.strip_prefix("Bearer ");
        let key =
            header("headers").or(header("http_headers")).or(entry["env"][KEY_VARIABLE].as_str());
        key.filter(|key| !key.contains('$'))
    }
}
