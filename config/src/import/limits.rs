//! What a server's entry forbids. Clients lay a project's file over the user's, so it binds every
//! server of that name, in whichever file.

use super::{
    Found,
    approval::{Effect, Modes},
    entry::Entry,
    fields::{Fields, Refusal},
    render,
};
use crate::ServerName;

/// The limits of one entry.
pub(super) struct Limits {
    file: String,
    original: String,
    /// The server that the entry itself became, if it defines one.
    pub own: Option<ServerName>,
    pub disabled: bool,
    include_tools: Option<Vec<String>>,
    exclude_tools: Vec<String>,
    modes: Modes,
}

impl Limits {
    pub(super) fn read(file: &str, original: &str, fields: &mut Fields) -> Result<Self, Refusal> {
        Ok(Self {
            file: file.into(),
            original: original.into(),
            own: None,
            disabled: (fields.flag("disabled")? == Some(true))
                | (fields.flag("enabled")? == Some(false)),
            include_tools: tools(fields, &["includeTools", "enabled_tools"])?,
            exclude_tools: tools(fields, &["excludeTools", "disabledTools", "disabled_tools"])?
                .unwrap_or_default(),
            modes: Modes::read(fields)?,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        let filters = self.include_tools.is_some() || !self.exclude_tools.is_empty();
        !self.disabled && !filters && self.modes.is_empty()
    }

    /// Says whether that changed the entry.
    pub(super) fn narrow(&self, entry: &mut Entry) -> bool {
        let before = entry.clone();
        entry.disabled |= self.disabled;
        entry.exclude_tools.extend(self.exclude_tools.iter().cloned());
        if let Some(included) = &self.include_tools {
            let included = included.iter().cloned().collect();
            entry.include_tools = Some(match &entry.include_tools {
                Some(earlier) => earlier & &included,
                None => included,
            });
        }
        *entry != before
    }
}

/// Narrows the servers, once every file has given its own.
pub(super) fn apply(found: &mut Found) {
    for limits in std::mem::take(&mut found.limits) {
        let mut notes = Vec::new();
        for server in found.servers.iter_mut().filter(|it| it.original == limits.original) {
            let name = &server.name;
            let is_own = limits.own.as_ref() == Some(name);
            let mut grants = limits.modes.grants(name);
            grants.retain(|grant| is_own || grant.effect != Effect::Allow);
            let has_changed = limits.narrow(&mut server.entry) || !grants.is_empty();
            found.grants.extend(grants);
            if has_changed && !is_own {
                notes
                    .push(format!("the limits on `{}` here bind server `{name}`", limits.original));
            }
            if render::check(&server.entry).is_err() {
                server.entry.disabled = true;
                notes.push(format!("server `{name}` is disabled: its tool filters do not load"));
            }
        }
        notes.into_iter().for_each(|note| found.note(&limits.file, note));
    }
}

fn tools(fields: &mut Fields, keys: &[&str]) -> Result<Option<Vec<String>>, Refusal> {
    let mut all: Option<Vec<String>> = None;
    for key in keys {
        if let Some(names) = fields.texts(key)? {
            all.get_or_insert_default().extend(names.iter().map(|name| name.trim().into()));
        }
    }
    Ok(all)
}
