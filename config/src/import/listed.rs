//! What a client's file says of its servers, for those who edit or check it.

use lockgate_source::{Diagnostics, Source};
use serde_json::Value;

use super::{Found, ImportContext, client_file};
use crate::ServerName;
use crate::connect::{Edit, KEY_VARIABLE};

/// The keys of a config's server that say which one it is.
const IDENTITY: [&str; 6] = ["command", "args", "env", "cwd", "url", "headers"];

/// One server in a client's file.
#[derive(Clone, derive_more::Debug)]
pub struct Listed {
    /// Where it stands, and as what. This edit puts it back.
    pub edit: Edit,
    /// Whether it leads to a Lockgate.
    pub is_gateway: bool,
    /// Whether it is switched off in its own entry.
    pub is_off: bool,
    /// What an import of this entry alone would write, if it can be imported.
    #[debug(skip)]
    pub(super) table: Option<toml::Table>,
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
    /// Whether one of a config's `servers`, as they are written, is this very one, and offers no
    /// tool that this entry hides.
    pub fn is_among(&self, servers: &toml::Table) -> bool {
        let Some(own) = &self.table else { return false };
        let name = ServerName::nearest(&self.edit.name);
        servers.iter().any(|(theirs, server)| {
            let number = theirs.strip_prefix(&format!("{name}-"));
            let includes = |it| within(server.get("include_tools"), it);
            (*theirs == *name || number.is_some_and(|it| it.parse::<u32>().is_ok()))
                && server.get("disabled").and_then(toml::Value::as_bool) != Some(true)
                && IDENTITY.iter().all(|key| own.get(*key) == server.get(key))
                && own.get("include_tools").is_none_or(includes)
                && own.get("exclude_tools").is_none_or(|hidden| {
                    server.get("exclude_tools").is_some_and(|all| within(Some(hidden), all))
                })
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

/// Whether there is a list `part`, all of which is in the list `whole`.
fn within(part: Option<&toml::Value>, whole: &toml::Value) -> bool {
    let lists = part.and_then(toml::Value::as_array).zip(whole.as_array());
    lists.is_some_and(|(part, whole)| part.iter().all(|item| whole.contains(item)))
}
