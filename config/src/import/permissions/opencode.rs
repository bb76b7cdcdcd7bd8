//! opencode's `permission` and `tools`, in which the last pattern that matches wins.

use super::{Permission, strictest};
use crate::import::{
    approval::Effect,
    fields::{Fields, Refusal},
    node::{Node, Table},
    pattern::Spelling,
};

const OPENCODE: Spelling = Spelling {
    client: "opencode",
    lead: "",
    separator: "_",
    has_underscores: true,
    ignores_case: false,
    wildcards: &['*', '?'],
};

pub(super) fn read(root: &mut Fields) -> Result<Vec<Permission>, Refusal> {
    let mut all = section(root)?;
    for key in ["agent", "mode"] {
        for agent in root.table_if_any(key).0.into_values() {
            let Ok(mut agent) = Fields::of(agent) else { continue };
            for permission in section(&mut agent)? {
                let remark = Some("was for one agent, and now binds all");
                all.push(Permission { remark, ..permission });
            }
        }
    }
    Ok(all)
}

fn section(section: &mut Fields) -> Result<Vec<Permission>, Refusal> {
    let tools = section.table_if_any("tools").0.into_iter();
    let (switches, others) = tools.partition(|(_, value)| matches!(value, Node::Flag(_)));
    section.put_back("tools", Fields(others));
    let permissions = match section.0.shift_remove("permission") {
        None | Some(Node::Null) => Table::new(),
        Some(Node::Table(table)) => table,
        Some(word @ Node::Text(_)) => Table::from([("*".into(), word)]),
        Some(_) => return Err("`permission` is not an object".into()),
    };
    Ok([switches, permissions].iter().flat_map(in_order).collect())
}

fn in_order(table: &Table) -> Vec<Permission> {
    // opencode holds a setting's own patterns against `*`, so without that one it may spare nothing.
    let is_total = |setting: &Node| setting.as_table().is_none_or(|cases| cases.contains_key("*"));
    let rules = table.iter().map(|(name, setting)| (name, strictest(setting), is_total(setting)));
    let rules: Vec<_> = rules.collect();
    let mut all = Vec::new();
    for (index, &(pattern, effect, _)) in rules.iter().enumerate() {
        if effect == Effect::Allow {
            continue;
        }
        let later = rules.iter().skip(index + 1);
        let laxer = later.filter(|(other, own, is_total)| {
            *is_total && *own < effect && may_overlap(pattern, other)
        });
        let exceptions = laxer.map(|(other, ..)| other.to_string());
        all.push(Permission::new(&OPENCODE, effect, pattern).except(exceptions));
    }
    all
}

fn may_overlap(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|pattern| pattern.split(OPENCODE.wildcards).next().unwrap_or_default());
    a.starts_with(b) || b.starts_with(a)
}
