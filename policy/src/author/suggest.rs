//! The narrowest policy under which the calls that ran would run again.

use std::collections::{BTreeMap, HashMap};

use super::event::{Decided, Event};
use crate::decision::Effect;
use crate::facts::{Kind, Target};
use crate::glob::{Glob, escape};
use crate::location::resolved_uri;
use crate::subject::{Party, Subject};

const HEADER: &str = "\
# Each caller may use what it has used, and nothing else. What needed approval still does.
# This shows what happened, not what is wise: read it, and keep your conditions, budgets and guards.
# For rules on where each call's targets came from, run `lockgate policy suggest --from catalog`.
default = \"deny\"
";

/// Collects who used what. Calls that never started count for nothing.
#[derive(Debug, Default)]
pub struct Suggester {
    waiting: HashMap<String, Use>,
    /// For each caller and target, the strictest effect under which it ran.
    used: BTreeMap<Caller, BTreeMap<(Kind, String), Effect>>,
}

#[derive(Debug)]
struct Use {
    caller: Caller,
    kind: Kind,
    paths: Vec<String>,
    effect: Effect,
}

/// The narrowest way to name a subject.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Caller {
    Who(String),
    /// By `principal.id`, where `who` cannot say it.
    Id(String),
}

impl Suggester {
    /// Takes the next event.
    pub fn feed(&mut self, event: &Event) {
        match event {
            Event::Decided(call) if call.effect == Effect::Deny => {
                self.waiting.remove(&call.id);
            }
            Event::Decided(call) => {
                self.waiting.entry(call.id.clone()).or_insert_with(|| Use::of(call));
            }
            Event::Started { id, .. } => {
                let Some(Use { caller, kind, paths, effect }) = self.waiting.remove(id) else {
                    return;
                };
                let used = self.used.entry(caller).or_default();
                for path in paths {
                    let strictest = used.entry((kind, path)).or_insert(effect);
                    *strictest = effect.max(*strictest);
                }
            }
            Event::Answered { .. }
            | Event::Ended { .. }
            | Event::Judged { .. }
            | Event::Requested { .. }
            | Event::RunEnded { .. } => {}
        }
    }

    /// Whether no call has run.
    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    /// The text of a `policy.toml`.
    pub fn finish(self) -> String {
        let rules = self.used.iter().flat_map(|(caller, used)| {
            [Effect::Allow, Effect::Ask].map(|effect| rule(caller, used, effect))
        });
        [HEADER.to_owned()].into_iter().chain(rules.flatten()).collect::<Vec<_>>().join("\n")
    }
}

impl Use {
    fn of(call: &Decided) -> Self {
        let target = call.target();
        // A resource is allowed only if its URI is, in both readings.
        let resolved = (call.kind == Kind::Resource)
            .then(|| Target { name: &resolved_uri(&call.name), ..target }.to_string());
        let paths = [target.to_string()].into_iter().chain(resolved).collect();
        Self { caller: Caller::of(&call.subject), kind: call.kind, paths, effect: call.effect }
    }
}

impl Caller {
    fn of(subject: &Subject) -> Self {
        let party =
            subject.key.clone().map(Party::Key).or(subject.user.as_deref().map(Party::user));
        let who = party.map(|party| party.to_string());
        who.filter(|who| !who.contains('*') && who.parse::<Party>().is_ok())
            .map_or_else(|| Self::Id(subject.id.to_string()), Self::Who)
    }
}

fn rule(
    caller: &Caller,
    used: &BTreeMap<(Kind, String), Effect>,
    effect: Effect,
) -> Option<String> {
    let mut targets = String::new();
    for kind in [Kind::Tool, Kind::Resource, Kind::Prompt] {
        let paths = used.iter().filter(|((of, _), got)| (*of, **got) == (kind, effect));
        // A name too long to be a pattern stays denied.
        let patterns = paths.map(|((_, path), _)| escape(path)).filter(|p| Glob::new(p).is_ok());
        let lines: String = patterns.map(|pattern| format!("  {},\n", quoted(&pattern))).collect();
        if !lines.is_empty() {
            targets += &format!("{kind}s = [\n{lines}]\n");
        }
    }
    let (name, selector) = match caller {
        Caller::Who(who) => (who.escape_debug().to_string(), format!("who = [{}]", quoted(who))),
        Caller::Id(id) => {
            // A JSON string is also a CEL string.
            let condition = format!("principal.id == {}", serde_json::Value::from(id.as_str()));
            (format!("principal {}", id.escape_debug()), format!("when = {}", quoted(&condition)))
        }
    };
    let name = quoted(&format!("{effect} {name}"));
    (!targets.is_empty())
        .then(|| format!("[[rule]]\nname = {name}\n{selector}\n{targets}effect = \"{effect}\"\n"))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
