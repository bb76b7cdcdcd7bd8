//! Holding a policy against what exists, so that no rule fails to match in silence.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use lockgate_source::{Diagnostic, Diagnostics, did_you_mean};
use serde_json::Value;

use crate::access::BUILT_IN_ROLES;
use crate::ask::Approver;
use crate::clause::Clause;
use crate::facts::{BUILTIN, Kind};
use crate::glob::Glob;
use crate::policy::Policy;
use crate::subject::Party;

/// What exists. Whatever is `None` is not known, and so is not checked.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Every configured server, with what it offers.
    pub servers: BTreeMap<String, Option<Offer>>,
    /// The names of all keys.
    pub keys: Option<BTreeSet<String>>,
    /// All roles that a credential can carry.
    pub roles: Option<BTreeSet<String>>,
}

/// What a live server lists, under its own names.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// Each tool, with its `inputSchema`.
    pub tools: BTreeMap<String, Value>,
    /// The names of its prompts.
    pub prompts: Vec<String>,
    /// The URIs and URI templates of its resources.
    pub resources: Vec<String>,
}

/// Every server of a running gateway, with the names of its tools if those are known.
pub type Listed = BTreeMap<String, Option<Arc<BTreeSet<String>>>>;

/// A part of a rule, budget or handle that no call can match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmatched {
    /// The name of the rule.
    pub rule: Arc<str>,
    /// Where it stands, and why.
    pub cause: Diagnostic,
}

impl Policy {
    /// Names whatever the policy mentions that does not exist. See also [`Self::warnings`].
    pub fn lint(&self, inventory: &Inventory) -> Vec<Diagnostic> {
        let mut found = Diagnostics::default();
        for clause in &self.compiled.clauses {
            let mut linter = Linter { policy: self, inventory, clause, found: &mut found };
            linter.parties();
            clause.patterns().for_each(|(kind, glob, span)| linter.pattern(kind, glob, span));
            linter.arguments();
        }
        found.sorted().into_iter().collect()
    }

    /// The patterns that name no server or tool of a running gateway, in the order of the file.
    /// Asking again with the same lists costs next to nothing.
    pub fn unmatched(&self, listed: Listed) -> Arc<[Unmatched]> {
        let mut last = self.unmatched.lock();
        let unmatched = match last.take() {
            Some((asked, unmatched)) if asked == listed => unmatched,
            _ => self.find_unmatched(&listed).into(),
        };
        *last = Some((listed, Arc::clone(&unmatched)));
        unmatched
    }

    fn find_unmatched(&self, listed: &Listed) -> Vec<Unmatched> {
        let mut with_tools = Inventory::default();
        // Prompts and resources can exist without being listed, so only their server is checked.
        let mut servers_only = Inventory::default();
        for (server, names) in listed {
            let offer = names.as_ref().map(|names| {
                let tools = names.iter().map(|name| (name.clone(), Value::Null)).collect();
                Offer { tools, ..Offer::default() }
            });
            with_tools.servers.insert(server.clone(), offer);
            servers_only.servers.insert(server.clone(), None);
        }
        let mut unmatched = Vec::new();
        for clause in self.clauses_as_written() {
            let mut found = Diagnostics::default();
            for (kind, glob, span) in clause.patterns() {
                let inventory = if kind == Kind::Tool { &with_tools } else { &servers_only };
                Linter { policy: self, inventory, clause, found: &mut found }
                    .pattern(kind, glob, span);
            }
            let causes = found.sorted().into_iter();
            unmatched.extend(causes.map(|cause| Unmatched { rule: clause.name(), cause }));
        }
        unmatched
    }
}

struct Linter<'a> {
    policy: &'a Policy,
    inventory: &'a Inventory,
    clause: &'a Clause,
    found: &'a mut Diagnostics,
}

impl<'a> Linter<'a> {
    fn parties(&mut self) {
        let clause = self.clause;
        let approvers = clause.ask().into_iter().flat_map(|ask| ask.named_approvers());
        let approvers = approvers.filter_map(|approver| match approver {
            Approver::Role(name) => Some(clause.name.with(Party::Role(name.clone()))),
            Approver::Key(name) => Some(clause.name.with(Party::Key(name.clone()))),
            _ => None,
        });
        for party in clause.who.iter().chain(&approvers.collect::<Vec<_>>()) {
            let (what, name, known) = match (&**party, &self.inventory.keys, &self.inventory.roles)
            {
                (Party::Key(name), Some(keys), _) => ("there is no key", name, keys.clone()),
                (Party::Role(name), _, Some(held)) => {
                    ("nobody has the role", name, self.roles(held))
                }
                _ => continue,
            };
            if !known.contains(name) {
                let near = did_you_mean(name, known.iter().map(String::as_str));
                self.report(party.span(), &format!("{what} {name:?}"), near);
            }
        }
    }

    fn roles(&self, held: &BTreeSet<String>) -> BTreeSet<String> {
        let direct = || held.iter().map(String::as_str).chain(BUILT_IN_ROLES);
        let inherited = direct().flat_map(|role| self.policy.compiled.access.inherited(role));
        direct().map(str::to_owned).chain(inherited).collect()
    }

    fn pattern(&mut self, kind: Kind, glob: &Glob, span: Range<usize>) {
        let Some(offers) = self.offers(glob) else { return };
        let text = glob.as_str();
        if offers.is_empty() {
            let server = text.split('/').next().unwrap_or_default();
            let servers = self.inventory.servers.keys().map(String::as_str).chain([BUILTIN]);
            let cause = format!("{text:?} names no server that exists");
            return self.report(span, &cause, did_you_mean(server, servers));
        }
        let paths = offers.iter().flat_map(|(server, offer)| {
            let names: Vec<_> = match kind {
                Kind::Tool => offer.tools.keys().collect(),
                Kind::Prompt => offer.prompts.iter().collect(),
                Kind::Resource => offer.resources.iter().collect(),
            };
            names.into_iter().map(move |name| format!("{server}/{name}"))
        });
        let paths: Vec<_> = paths.collect();
        let may_match = |path: &String| match path.split_once('{') {
            Some((start, _)) if kind == Kind::Resource => {
                start.starts_with(glob.prefix()) || glob.prefix().starts_with(start)
            }
            _ => glob.matches(path),
        };
        if !paths.iter().any(may_match) {
            let near = did_you_mean(text, paths.iter().map(String::as_str));
            self.report(span, &format!("{text:?} matches no {kind}"), near);
        }
    }

    fn arguments(&mut self) {
        let clause = self.clause;
        let Some(known) = self.known_arguments() else { return };
        let read = clause.expressions().flat_map(|expression| {
            expression.mentions.arguments.iter().map(|name| (name.as_str(), expression.span()))
        });
        let carried = clause.handle().map(|handle| &handle.argument);
        let carried = carried.filter(|path| !known.contains(path.as_str()));
        let carried = carried.map(|path| (path.split('.').next().unwrap_or(path), path.span()));
        for (name, span) in read.chain(carried).filter(|(name, _)| !known.contains(name)) {
            let cause = format!("none of its tools has an argument `{name}`");
            self.report(span, &cause, did_you_mean(name, known.iter().copied()));
        }
    }

    /// The arguments of the clause's tools, if there are such tools and each lists all of its own.
    fn known_arguments(&self) -> Option<BTreeSet<&'a str>> {
        let targets = &self.clause.targets;
        let everything = Glob::new("*").ok().filter(|_| targets.is_empty());
        let globs = targets.iter().map(|(kind, glob)| (*kind == Kind::Tool).then_some(&**glob));
        let mut schemas = Vec::new();
        for glob in globs.chain(everything.as_ref().map(Some)) {
            let glob = glob?;
            for (server, offer) in self.offers(glob)? {
                let tools = offer
                    .tools
                    .iter()
                    .filter(|(name, _)| glob.matches(&format!("{server}/{name}")));
                schemas.extend(tools.map(|(_, schema)| schema));
            }
        }
        let names: Vec<_> = schemas.into_iter().map(argument_names).collect::<Option<_>>()?;
        (!names.is_empty()).then(|| names.into_iter().flatten().collect())
    }

    /// The servers that a pattern could concern, unless what one of them offers is unknown.
    fn offers(&self, glob: &Glob) -> Option<Vec<(&'a str, &'a Offer)>> {
        let concerns = |server: &str| match glob.prefix().split_once('/') {
            Some((named, _)) => server == named,
            None => server.starts_with(glob.prefix()),
        };
        if concerns(BUILTIN) && glob.as_str().contains(BUILTIN) {
            return None;
        }
        let servers = self.inventory.servers.iter().filter(|(name, _)| concerns(name));
        let offers = servers.map(|(name, offer)| Some((name.as_str(), offer.as_ref()?)));
        // With no server at all, a pattern that starts with a wildcard is there for the harness.
        offers.collect::<Option<Vec<_>>>().filter(|offers| !offers.is_empty() || !concerns(BUILTIN))
    }

    fn report(&mut self, span: Range<usize>, cause: &str, near: Option<&str>) {
        let cause = format!("{}: {cause}", self.clause.title());
        self.found.push(self.policy.source.diagnostic(span, cause).suggest(near));
    }
}

/// The names that a schema lists, unless it may admit others in ways that are not followed here.
fn argument_names(schema: &Value) -> Option<Vec<&str>> {
    const OPENERS: [&str; 6] =
        ["$ref", "allOf", "anyOf", "oneOf", "patternProperties", "additionalProperties"];
    let is_open = OPENERS.iter().any(|key| schema.get(key).is_some_and(|value| *value != false));
    let properties = schema.get("properties")?.as_object().filter(|_| !is_open)?;
    Some(properties.keys().map(String::as_str).collect())
}
