//! Gemini CLI's lists under `tools`, and its policy files.

use super::{Permission, strictest};
use crate::import::{
    approval::Effect,
    fields::{Fields, Refusal},
    node::Node,
    pattern::Spelling,
};

const WHOLE: Spelling = Spelling {
    client: "Gemini",
    lead: "mcp_",
    separator: "_",
    has_underscores: true,
    ignores_case: false,
    wildcards: &['*'],
};
/// For where it gives the server apart from the tool, or not at all.
const APART: Spelling = Spelling { lead: "mcp:", separator: ":", ..WHOLE };

pub(super) fn read_settings(root: &mut Fields) -> Result<Vec<Permission>, Refusal> {
    let mut tools = root.table_if_any("tools");
    let mut excluded = root.texts("excludeTools")?.unwrap_or_default();
    excluded.extend(list(&mut tools, "exclude")?.unwrap_or_default());
    let confirmed = list(&mut tools, "confirmationRequired")?.unwrap_or_default();

    let mut all = Vec::new();
    all.extend(excluded.iter().filter_map(|name| by_name(Effect::Deny, "*", name)));
    all.extend(confirmed.iter().filter_map(|name| by_name(Effect::Ask, "*", name)));
    if let Some(core) = list(&mut tools, "core")? {
        let allowed = list(&mut tools, "allowed")?.unwrap_or_default();
        let spared = core.into_iter().chain(allowed).chain(confirmed);
        let rest = Permission {
            remark: Some("covers every tool that is not listed, as in Gemini"),
            ..Permission::new(&WHOLE, Effect::Deny, "mcp_*")
        };
        all.push(rest.titled("tools.core").except(spared.filter(|name| is_sure(name))));
    }
    // opencode keeps switches under the same key.
    if !tools.0.is_empty() {
        root.0.insert("tools".into(), Node::Table(tools.0));
    }
    Ok(all)
}

pub(super) fn read_policy(root: &mut Fields) -> Result<Vec<Permission>, Refusal> {
    let mut all = Vec::new();
    for rule in root.list("rule")? {
        let mut rule = Fields::of(rule)?;
        let effect = strictest(rule.0.get("decision").ok_or("a `rule` has no `decision`")?);
        if effect == Effect::Allow {
            continue;
        }
        let server = rule.text("mcpName")?.unwrap_or("*".into());
        let names = match rule.0.get("toolName") {
            Some(Node::List(_)) => rule.texts("toolName")?.unwrap_or_default(),
            _ => vec![rule.text("toolName")?.unwrap_or("*".into())],
        };
        for permission in names.iter().filter_map(|name| by_name(effect, &server, name)) {
            let remark = Some("now holds whatever its conditions and priority");
            all.push(Permission { remark, ..permission });
        }
    }
    Ok(all)
}

/// None for a shell command, as in `run_shell_command(rm)`.
fn by_name(effect: Effect, server: &str, name: &str) -> Option<Permission> {
    let name = name.trim();
    if name.contains('(') || name == "run_shell_command" {
        return None;
    }
    // Gemini cuts the middle out of a long name.
    let pattern = name.replace("...", "*");
    let title = if server == "*" { name.into() } else { format!("{server}: {name}") };
    let permission = if name.starts_with(WHOLE.lead) {
        Permission::new(&WHOLE, effect, pattern)
    } else if let Some((server, tool)) = pattern.split_once("__").filter(|_| server == "*") {
        // Its earlier releases wrote `SERVER__TOOL`, but this may as well be a tool's own name.
        let remark = Some("now covers every name that holds both its parts");
        Permission { remark, ..Permission::new(&WHOLE, effect, format!("mcp_*{server}_*{tool}")) }
    } else {
        Permission::new(&APART, effect, format!("mcp:{server}:{pattern}"))
    };
    Some(permission.titled(title))
}

/// Whether Gemini reads this as tools of a server. It knows a wildcard only after the server.
fn is_sure(name: &str) -> bool {
    name.starts_with(WHOLE.lead) && !name.strip_suffix("_*").unwrap_or(name).contains(['*', '('])
}

/// A list of names. A flag under the same key is one of opencode's switches.
fn list(tools: &mut Fields, key: &str) -> Result<Option<Vec<String>>, Refusal> {
    match tools.0.get(key) {
        Some(Node::Flag(_)) => Ok(None),
        _ => tools.texts(key),
    }
}
