//! Zed's `agent.tool_permissions`, and the tools that its profiles switch off.

use super::{Permission, strictest};
use crate::import::{
    approval::Effect,
    fields::{Fields, Refusal},
    node::Node,
    pattern::Spelling,
};

const ZED: Spelling = Spelling {
    client: "Zed",
    lead: "mcp:",
    separator: ":",
    has_underscores: false,
    ignores_case: false,
    wildcards: &['*'],
};

pub(super) fn read(root: &mut Fields) -> Result<Vec<Permission>, Refusal> {
    let mut agent = root.table_if_any("agent");
    let mut all = tool_permissions(agent.table_if_any("tool_permissions"))?;
    let default = agent.text("default_profile")?.unwrap_or("write".into());
    for (name, settings) in agent.table_if_any("profiles").0 {
        let Ok(settings) = Fields::of(settings) else { continue };
        all.extend(profile(&name, settings, name == default)?);
    }
    // opencode keeps its agents under the same key.
    if !agent.0.is_empty() {
        root.0.insert("agent".into(), Node::Table(agent.0));
    }
    Ok(all)
}

fn tool_permissions(mut settings: Fields) -> Result<Vec<Permission>, Refusal> {
    let default = settings.0.get("default").map_or(Effect::Allow, strictest);
    let mut all = Vec::new();
    let mut laxer = Vec::new();
    for (name, tool) in settings.table("tools")?.unwrap_or_default().0 {
        if !name.starts_with(ZED.lead) {
            continue;
        }
        let mut tool = Fields::of(tool).map_err(|_| format!("`{name}` is not an object"))?;
        let own = tool.0.get("default").filter(|own| !matches!(own, Node::Null)).map(strictest);
        if own.is_some_and(|own| own < default) && !name.contains('*') {
            laxer.push(name.clone());
        }
        if let Some(effect @ (Effect::Ask | Effect::Deny)) = own {
            all.push(Permission::new(&ZED, effect, &name));
        }
        for (key, effect) in [("always_confirm", Effect::Ask), ("always_deny", Effect::Deny)] {
            if !tool.list(key)?.is_empty() {
                let remark = Some("now holds whatever the arguments are");
                all.push(Permission { remark, ..Permission::new(&ZED, effect, &name) });
            }
        }
    }
    if default != Effect::Allow {
        all.push(Permission::new(&ZED, default, "mcp:*").except(laxer.into_iter()));
    }
    Ok(all)
}

fn profile(name: &str, mut settings: Fields, is_default: bool) -> Result<Vec<Permission>, Refusal> {
    let remark = Some("was for one profile, and now binds all");
    let denial = |pattern| Permission { remark, ..Permission::new(&ZED, Effect::Deny, pattern) };
    let mut all = Vec::new();
    let mut enabled = Vec::new();
    for (server, preset) in settings.table("context_servers")?.unwrap_or_default().0 {
        for (tool, switch) in Fields::of(preset)?.table("tools")?.unwrap_or_default().0 {
            let pattern = format!("mcp:{server}:{tool}");
            if strictest(&switch) != Effect::Allow {
                all.push(denial(pattern));
            } else if !pattern.contains('*') {
                enabled.push(pattern);
            }
        }
    }
    // Zed's own `ask` and `minimal` offer no server's tools, so only the profile in use counts here.
    let offers_all = settings.flag("enable_all_context_servers")?.unwrap_or(name == "write");
    if is_default && !offers_all {
        all.push(denial("mcp:*".into()).except(enabled.into_iter()));
    }
    Ok(all)
}
