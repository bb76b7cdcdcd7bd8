//! A first policy, from nothing but the definitions of the tools.
//!
//! A server's annotations only choose the rule that names a tool. Each rule tests them again as
//! `tool.*`, so it allows nothing until they are trusted.

mod arguments;
mod conditions;
mod treatment;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::treatment::{Reason, Treatment};
use crate::Policy;
use crate::facts::ToolFacts;

const HEADER: &str = r#"# A draft from the tools' definitions. It goes by their words, so read it before you use it.
# A value is vouched if it stands in the person's request, which the harness must report. To believe
# a field of a result too, such as a contact's address, add a [[source]].
default = "ask"    # also for any tool that appears later
"#;

const LABELS: &str = r#"
[[rule]]
name = "what others can write"
tools = ["*"]
resources = ["*"]
when = "tool.open_world"
label = ["outside"]

# A tool of which nothing is known counts as destructive, and gets both labels.
[[rule]]
name = "private data"
tools = ["*"]
resources = ["*"]
when = "tool.read_only ? !tool.open_world : tool.destructive"
label = ["private"]
"#;

const LEAK: &str = "'private' in run.labels && 'outside' in run.labels";
const WIDTH: usize = 100;

/// A tool in the catalog.
#[derive(Clone, Debug)]
pub struct Offered {
    /// The server's name in the config.
    pub server: String,
    /// The server's own name for it.
    pub name: String,
    /// As the server wrote it, but for the operator's annotations.
    pub definition: Value,
    /// The arguments that the operator sets.
    pub fixed: Vec<String>,
    /// What its annotations say.
    pub claimed: ToolFacts,
    /// What policy believes of them.
    pub believed: ToolFacts,
}

/// The text of a `policy.toml` for these tools.
pub fn draft(tools: &[Offered]) -> String {
    format!("{HEADER}{}", rules(tools, "", LABELS))
}

/// The rules for the tools of one new server, to follow the text of `policy`.
pub fn draft_more(policy: &Policy, server: &str, tools: &[Offered]) -> String {
    let known = policy.summary().rules;
    let has_labels = known.iter().any(|rule| LABELS.contains(&format!("name = {:?}", rule.name)));
    let rules = rules(tools, &format!("{server}: "), if has_labels { "" } else { LABELS });
    format!("# Drafted from the definitions of the tools of `{server}`.\n{rules}")
}

/// `prefix` goes before the names of rules that any draft may have.
fn rules(tools: &[Offered], prefix: &str, labels: &str) -> String {
    let mut groups: BTreeMap<Treatment, Vec<String>> = BTreeMap::new();
    let mut untrusted = BTreeSet::new();
    let mut leaving = Vec::new();
    let mut unnamed = 0;
    for tool in tools {
        if !is_plain(&tool.server) || !is_plain(&tool.name) {
            unnamed += 1;
            continue;
        }
        let path = format!("{}/{}", tool.server, tool.name);
        let treatment = Treatment::of(tool);
        if treatment.allows() && tool.claimed != tool.believed {
            untrusted.insert(tool.server.as_str());
        }
        if matches!(treatment, Treatment::Write(_)) && tool.claimed.open_world {
            leaving.push(path.clone());
        }
        groups.entry(treatment).or_default().push(path);
    }

    let mut text = String::new();
    if !untrusted.is_empty() {
        text += "\n# What these servers say of their tools is not believed yet, so the rules below allow none\n";
        text +=
            "# that you have not accepted. Look at them, and run `lockgate tools accept SERVER`:\n";
        text += &filled("#   ", untrusted);
    }
    if !leaving.is_empty() {
        text += labels;
        text += "\n# A vouched target says where a call goes, but not what it carries there.\n";
        text += &rule(&format!("{prefix}private data after outside text"), &leaving, LEAK, "ask");
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_cached_key(|(treatment, tools)| (treatment.place(), tools.first().cloned()));
    for (treatment, tools) in &groups {
        text += "\n";
        text += &section(treatment, tools, prefix);
    }
    if unnamed > 0 {
        text += &format!("\n# Tools with unusual characters in their names ask too: {unnamed}.\n");
    }
    text
}

fn section(treatment: &Treatment, tools: &[String], prefix: &str) -> String {
    // No tool is in two groups, so its name makes the rule's unique.
    let title = match tools {
        [only] => only.clone(),
        [first, others @ ..] => format!("{first} and {} more", others.len()),
        [] => String::new(),
    };
    let allow = |name: &str, when: &str| rule(name, tools, when, "allow");
    match treatment {
        Treatment::ReadInside => {
            let name = format!("{prefix}reads of your own data");
            allow(&name, "tool.read_only && !tool.open_world")
        }
        Treatment::ReadOutside => {
            let name = format!("{prefix}reads from outside");
            let rule = allow(&name, "tool.read_only && !has_address(args)");
            format!("# An address in the arguments could carry off what the run has read.\n{rule}")
        }
        Treatment::Fetch(when) => allow(&format!("{title}, from a vouched address"), when),
        Treatment::Write(when) => allow(&format!("{title}, with vouched targets"), when),
        Treatment::Guess(when) => {
            let comment =
                "# By name these only read, but their servers do not say so. If they do, use:\n";
            let rule = allow(&format!("{title}, which you say only read"), when);
            format!("{comment}# {}\n", rule.trim_end().replace('\n', "\n# "))
        }
        Treatment::Ask(reason) => {
            let why = match reason {
                Reason::Destructive => "they can delete or overwrite",
                Reason::NoTarget => "a request cannot vouch for what they take",
                Reason::Unknown => "their servers do not say that they destroy nothing",
            };
            format!("# These ask, since {why}:\n{}", filled("#   ", tools))
        }
    }
}

fn rule(name: &str, tools: &[String], when: &str, effect: &str) -> String {
    let lines = filled("  ", tools.iter().map(|tool| format!("\"{tool}\",")));
    let tools = match lines.lines().count() {
        1 => format!("[{}]", lines.trim().trim_end_matches(',')),
        _ => format!("[\n{lines}]"),
    };
    let clauses: String = when.lines().map(|clause| filled("  ", clause.split(' '))).collect();
    let when = match clauses.lines().count() {
        1 => when.to_owned(),
        _ => format!("\"\"\n{clauses}\"\""),
    };
    format!(
        "[[rule]]\nname = \"{name}\"\ntools = {tools}\nwhen = \"{when}\"\neffect = \"{effect}\"\n"
    )
}

/// As many words on each line as fit.
fn filled(indent: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        let word = word.as_ref();
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    format!("{}\n", lines.join("\n"))
}

/// Whether a name means only itself in TOML, in CEL, in a pattern and to a reader. These are the
/// names that MCP recommends for tools. No other text of a server's enters a draft.
fn is_plain(name: &str) -> bool {
    const LONGEST: usize = 128;
    let is_usual = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    (1..=LONGEST).contains(&name.len()) && name.chars().all(is_usual)
}
