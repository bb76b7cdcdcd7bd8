//! What the usual calls of a tool are like: a bound for each argument, and no other argument.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::bound::{Bound, literal};

/// A call's arguments, with null for each value that no bound could take.
pub(super) type Arguments = Map<String, Value>;

const LONGEST_TEXT: usize = 200;
const LONGEST_LIST: usize = 20;
const MOST_ARGUMENTS: usize = 32;
/// Names of what is written for people to read, and is never the same twice.
const PROSE: &[&str] = &[
    "body",
    "comment",
    "description",
    "memo",
    "note",
    "notes",
    "reason",
    "subject",
    "summary",
    "title",
];
/// CEL takes none of these after a dot.
const RESERVED: &str = "as break const continue else false for function if import in let loop \
    namespace null package return true var void while";

#[derive(Debug)]
pub(super) struct Usual(Vec<Argument>);

#[derive(Debug)]
struct Argument {
    name: String,
    is_optional: bool,
    is_list: bool,
    /// None for prose, which may be anything.
    bound: Option<Bound>,
}

/// Drops what is large, so that a log's calls can be kept in mind.
pub(super) fn outline(arguments: &Value) -> Arguments {
    let scalar = |value: &Value| match value {
        Value::String(text) if text.len() <= LONGEST_TEXT => value.clone(),
        Value::Number(_) | Value::Bool(_) => value.clone(),
        _ => Value::Null,
    };
    let outline = |value: &Value| match value.as_array() {
        Some(items) if items.len() <= LONGEST_LIST => items.iter().map(scalar).collect(),
        _ => scalar(value),
    };
    let members = arguments.as_object().into_iter().flatten().take(MOST_ARGUMENTS + 1);
    members.map(|(name, value)| (name.clone(), outline(value))).collect()
}

impl Usual {
    /// None if they have too little in common. `condition` is that of the rule which held them.
    pub(super) fn of(
        calls: &[&Arguments],
        domains: &BTreeSet<String>,
        condition: &str,
    ) -> Option<Self> {
        let mut named = BTreeMap::<&String, Vec<&Value>>::new();
        for (name, value) in calls.iter().copied().flatten() {
            named.entry(name).or_default().push(value);
        }
        if named.len() > MOST_ARGUMENTS {
            return None;
        }
        let mut arguments = Vec::new();
        for (name, values) in named {
            // What the rule looks at is what its author cares about, so that is never left loose.
            let is_watched = condition.contains(name.as_str());
            let all: Vec<_> = values.iter().copied().flat_map(items).collect();
            let bound = match Bound::of(&all, domains) {
                _ if PROSE.contains(&name.as_str()) && !is_watched => None,
                Some(bound) if bound.is_tight() || !is_watched => Some(bound),
                // A call that has this argument is not a usual one.
                _ => continue,
            };
            arguments.push(Argument {
                name: name.clone(),
                is_optional: values.len() < calls.len(),
                is_list: values.iter().any(|value| value.is_array()),
                bound,
            });
        }
        let is_tight =
            |it: &Argument| !it.is_optional && it.bound.as_ref().is_some_and(Bound::is_tight);
        (arguments.is_empty() || arguments.iter().any(is_tight)).then_some(Self(arguments))
    }

    /// Draws the bounds well clear of a call that was turned down. None if no argument sets it apart
    /// from the `approved` ones: people then went by something that a rule cannot see.
    pub(super) fn keep_away_from(
        &mut self,
        call: &Arguments,
        approved: &[&Arguments],
    ) -> Option<()> {
        let mut is_apart = false;
        for Argument { name, bound, .. } in &mut self.0 {
            let (Some(bound), Some(value)) = (bound, call.get(name)) else { continue };
            let usual = approved.iter().filter_map(|it| it.get(name)).flat_map(items);
            let usual: Vec<_> = usual.collect();
            for item in items(value) {
                is_apart |= bound.keep_away_from(item, &usual);
            }
        }
        is_apart.then_some(())
    }

    pub(super) fn admits(&self, call: &Arguments) -> bool {
        let is_known = |name| self.0.iter().any(|argument| &argument.name == name);
        call.keys().all(is_known) && self.0.iter().all(|it| it.admits(call.get(&it.name)))
    }

    /// In CEL. All of them must hold.
    pub(super) fn conditions(&self) -> Vec<String> {
        let names: Vec<_> = self.0.iter().map(|it| literal(&it.name.as_str().into())).collect();
        let no_other = format!("args.all(name, name in [{}])", names.join(", "));
        self.0.iter().filter_map(Argument::condition).chain([no_other]).collect()
    }

    pub(super) fn terms(&self) -> Vec<String> {
        let no_other =
            if self.0.is_empty() { "There is no argument" } else { "There is no other argument" };
        self.0.iter().map(Argument::term).chain([no_other.to_owned()]).collect()
    }
}

impl Argument {
    fn admits(&self, value: Option<&Value>) -> bool {
        let Some(bound) = &self.bound else { return true };
        let Some(value) = value else { return self.is_optional };
        value.is_array() == self.is_list && items(value).iter().all(|item| bound.admits(item))
    }

    fn condition(&self) -> Option<String> {
        let bound = self.bound.as_ref()?;
        let name = &self.name;
        let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && RESERVED.split(' ').all(|word| word != name);
        let quoted = literal(&name.as_str().into());
        let (value, is_there) = match is_plain {
            true => (format!("args.{name}"), format!("has(args.{name})")),
            false => (format!("args[{quoted}]"), format!("({quoted} in args)")),
        };
        let holds = match self.is_list {
            true => format!("{value}.all(item, {})", bound.condition("item")),
            false => bound.condition(&value),
        };
        Some(match self.is_optional {
            true => format!("(!{is_there} || {holds})"),
            false => format!("{is_there} && {holds}"),
        })
    }

    fn term(&self) -> String {
        let name = &self.name;
        let Some(bound) = &self.bound else { return format!("`{name}` is anything") };
        let each = if self.is_list { "Each of " } else { "" };
        let unless = if self.is_optional { ", or is left out" } else { "" };
        format!("{each}`{name}` is {bound}{unless}")
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
