//! Writing an exception into a policy's text, and leaving all else as its author wrote it.

use toml_edit::{DocumentMut, Item, Table, value};

use super::Tool;
use super::bound::literal;

/// What a rule does besides asking, and whom to. The calls that pass must still have it done.
const KEPT: [&str; 6] = ["who", "tools", "label", "label_principal", "once", "max_result"];

/// A plain rule that asks, in its policy.
pub(super) struct Asking {
    document: DocumentMut,
    place: usize,
    rule: Table,
}

impl Asking {
    /// None for a budget, a guard, a check or the default, which ask for more than the arguments show.
    pub(super) fn find(policy: &str, name: &str) -> Option<Self> {
        let mut document: DocumentMut = policy.parse().ok()?;
        if document.get("rule")?.is_array() {
            let rules = document.remove("rule")?.into_array_of_tables().ok()?;
            document.insert("rule", Item::ArrayOfTables(rules));
        }
        let rules = document.get("rule")?.as_array_of_tables()?;
        let place = rules.iter().position(|rule| text(rule, "name") == name)?;
        let rule = rules.get(place)?.clone();
        let is_plain = !rule.contains_key("find") && !rule.contains_key("check");
        (is_plain && text(&rule, "effect") == "ask").then_some(Self { document, place, rule })
    }

    /// Its `when`; empty if it has none.
    pub(super) fn condition(&self) -> &str {
        text(&self.rule, "when").trim()
    }

    /// The policy in which the rule no longer asks about the calls of `tool` that meet `conditions`.
    /// A second rule allows just those, since the default might not.
    pub(super) fn except(mut self, (server, tool): &Tool, conditions: &[String]) -> Option<String> {
        let is_tool = format!(
            "tool.kind == 'tool' && tool.server == {} && tool.name == {}",
            literal(&server.as_str().into()),
            literal(&tool.as_str().into())
        );
        let usual = [&[is_tool], conditions].concat().join("\n  && ");
        let (asks, allows) = match self.condition() {
            "" => (format!("!({usual})"), usual),
            before => {
                // A comment would swallow the bracket.
                let end = if before.contains("//") { "\n" } else { "" };
                // With `&&`, a usual call would get past a condition that fails, which must ask.
                (
                    format!("({before}{end}) ?\n!({usual})\n: false"),
                    format!("({before}{end})\n  && {usual}"),
                )
            }
        };

        let rules = self.document.get_mut("rule")?.as_array_of_tables_mut()?;
        let name = format!("{}: the usual {tool}", text(&self.rule, "name"));
        let names = [name.clone()].into_iter().chain((2..).map(|nth| format!("{name}, {nth}")));
        let name =
            names.into_iter().find(|name| rules.iter().all(|it| text(it, "name") != name))?;
        let mut allowing = Table::new();
        allowing.insert("name", value(name));
        for key in KEPT {
            if let Some(Ok(kept)) = self.rule.get(key).cloned().map(Item::into_value) {
                allowing.insert(key, Item::Value(kept));
            }
        }
        allowing.insert("when", value(allows));
        allowing.insert("effect", value("allow"));
        rules.get_mut(self.place)?["when"] = value(asks);
        rules.push(allowing);
        Some(self.document.to_string())
    }
}

fn text<'a>(rule: &'a Table, key: &str) -> &'a str {
    rule.get(key).and_then(Item::as_str).unwrap_or_default()
}
