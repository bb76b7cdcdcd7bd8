//! The lists under `permissions`: Claude Code's `mcp__SERVER__TOOL` and Cursor's `Mcp(SERVER:TOOL)`.

use super::Permission;
use crate::import::{
    approval::Effect,
    fields::{Fields, Refusal},
    pattern::Spelling,
};

const CLAUDE_CODE: Spelling = Spelling {
    client: "Claude Code",
    lead: "mcp__",
    separator: "__",
    has_underscores: true,
    ignores_case: false,
    wildcards: &['*'],
};

const CURSOR: Spelling = Spelling {
    client: "Cursor",
    lead: "mcp:",
    separator: ":",
    has_underscores: false,
    ignores_case: true,
    wildcards: &['*', '?'],
};

pub(super) fn read(
    root: &mut Fields,
    note: &mut dyn FnMut(String),
) -> Result<Vec<Permission>, Refusal> {
    let mut lists = root.table("permissions")?.unwrap_or_default();
    let mut all = Vec::new();
    for effect in [Effect::Allow, Effect::Ask, Effect::Deny] {
        let list = effect.as_str();
        let mut others = 0;
        for rule in lists.texts(list)?.unwrap_or_default() {
            let (name, detail) = rule.split_once('(').unzip();
            let name = name.unwrap_or(&rule).trim();
            if name.eq_ignore_ascii_case("mcp") {
                all.push(cursor(effect, detail.unwrap_or_default()));
            } else if !may_be_mcp(name) {
                others += 1;
            } else if effect == Effect::Allow && detail.is_some() {
                note(format!("allow `{name}` was not imported: Claude Code ignores it too"));
            } else {
                let remark = detail.map(|_| "now holds whatever the arguments are");
                all.push(Permission { remark, ..claude_code(effect, name) });
            }
        }
        // Rules such as `Bash(curl ...)` often hold tokens, so they are counted and not shown.
        if others > 0 {
            note(format!("`permissions.{list}`: {others} not about MCP, left to the client"));
        }
    }
    // In this mode Claude Code denies whatever it would have asked about.
    if lists.text("defaultMode")?.as_deref() == Some("dontAsk") {
        let allowed =
            all.iter().filter(|it| it.effect == Effect::Allow && names_server(&it.pattern));
        let rest = Permission {
            remark: Some("covers every tool that this file does not allow"),
            ..Permission::new(&CLAUDE_CODE, Effect::Deny, "mcp__*")
        };
        let rest = rest.titled("dontAsk").except(allowed.map(|it| it.pattern.clone()));
        all.push(rest);
    }
    root.put_back("permissions", lists);
    Ok(all)
}

/// A `*` stands for any part of the whole name, its lead included.
fn may_be_mcp(name: &str) -> bool {
    let lead = CLAUDE_CODE.lead;
    name.starts_with(lead) || name.split_once('*').is_some_and(|(head, _)| lead.starts_with(head))
}

/// Claude Code ignores an allow whose server has a wildcard.
fn names_server(pattern: &str) -> bool {
    let head = pattern.split('*').next().unwrap_or_default();
    head.strip_prefix(CLAUDE_CODE.lead).is_some_and(|rest| rest.contains("__"))
}

fn claude_code(effect: Effect, name: &str) -> Permission {
    let is_server = !name.contains('*') && !names_server(name);
    let pattern = if is_server { format!("{name}__*") } else { name.into() };
    Permission::new(&CLAUDE_CODE, effect, pattern).titled(name)
}

fn cursor(effect: Effect, detail: &str) -> Permission {
    let detail = detail.trim_end().trim_end_matches(')');
    let title = format!("Mcp({detail})");
    if effect == Effect::Allow {
        return Permission::new(&CURSOR, effect, format!("mcp:{detail}")).titled(title);
    }
    // A denial that lacks its colon, or a part, is taken for what it must mean.
    let parts = detail.split_once(':').or(detail.split_once(',')).unwrap_or((detail, ""));
    let [server, tool] = <[&str; 2]>::from(parts).map(|part| match part.trim() {
        "" => "*",
        part => part,
    });
    Permission::new(&CURSOR, effect, format!("mcp:{server}:{tool}")).titled(title)
}
