//! Rules, budgets, handles and sources, compiled. Each is valid by construction.

use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use lockgate_source::At;

use crate::ask::Ask;
use crate::decision::{Effect, PrincipalLabel};
use crate::expression::{Bindings, Expression, Reads};
use crate::facts::{Kind, Target};
use crate::file::Side;
use crate::glob::Glob;
use crate::guard::Detector;
use crate::location::resolved_uri;
use crate::shell::{SHELL, is_a_shell, is_the_shell};
use crate::state::Per;
use crate::subject::Party;

/// The name under which a policy's default decides.
pub(crate) const DEFAULT: &str = "default";

/// What they have in common: a name, and the calls that they are about.
#[derive(Debug)]
pub(crate) struct Clause {
    pub(crate) name: At<Arc<str>>,
    /// Empty for everyone.
    pub(crate) who: Vec<At<Party>>,
    /// Empty for all tools.
    pub(crate) targets: Vec<(Kind, At<Glob>)>,
    pub(crate) when: Option<At<Expression>>,
    pub(crate) message: Option<String>,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    Rule(Rule),
    Budget(Budget),
    Handle(Handle),
    /// With what gives its values. Its targets are the tools that it is from.
    Source(At<Expression>),
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) effect: Option<Effect>,
    /// Present exactly if the effect is to ask, or a check may.
    pub(crate) ask: Option<Ask>,
    pub(crate) once: Option<Duration>,
    pub(crate) labels: Vec<Arc<str>>,
    pub(crate) principal_labels: Vec<PrincipalLabel>,
    pub(crate) guard: Option<Guard>,
    pub(crate) check: Option<Check>,
    /// In bytes.
    pub(crate) max_result: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Check {
    pub(crate) name: At<Arc<str>>,
    pub(crate) sides: Vec<Side>,
}

#[derive(Debug)]
pub(crate) struct Guard {
    pub(crate) detectors: Vec<Arc<Detector>>,
    pub(crate) arguments: bool,
    pub(crate) results: bool,
    pub(crate) mask: bool,
}

#[derive(Debug)]
pub(crate) struct Budget {
    pub(crate) cost: Cost,
    pub(crate) limit: i64,
    pub(crate) per: Per,
    pub(crate) window: Option<Duration>,
    /// Without it, a call over the limit is denied.
    pub(crate) ask: Option<Ask>,
}

#[derive(Debug)]
pub(crate) enum Cost {
    Fixed(i64),
    Computed(At<Expression>),
}

#[derive(Debug)]
pub(crate) struct Handle {
    pub(crate) from: At<Glob>,
    pub(crate) value: At<Expression>,
    pub(crate) argument: At<String>,
    pub(crate) per: Per,
}

impl Clause {
    pub(crate) fn name(&self) -> Arc<str> {
        Arc::clone(&self.name)
    }

    /// The name of the clause's table.
    pub(crate) fn table(&self) -> &'static str {
        match self.body {
            Body::Rule(_) => "rule",
            Body::Budget(_) => "budget",
            Body::Handle(_) => "handle",
            Body::Source(_) => "source",
        }
    }

    /// As messages refer to it: `rule "reads"`.
    pub(crate) fn title(&self) -> String {
        format!("{} {:?}", self.table(), *self.name)
    }

    pub(crate) fn covers(&self, address: &Address) -> bool {
        if self.targets.is_empty() {
            return address.kind == Kind::Tool;
        }
        let covers = |path: &str| {
            self.targets.iter().any(|(kind, glob)| *kind == address.kind && glob.matches(path))
        };
        let Address { written, resolved, .. } = address;
        // Whichever way the server reads a URI, `..` and `%2e` must not widen access.
        let mut readings = iter::once(written).chain(resolved).map(String::as_str);
        if self.rule().is_some_and(|rule| rule.effect == Some(Effect::Allow)) {
            readings.all(covers) || (is_the_shell(written) && covers(SHELL))
        } else {
            readings.any(covers) || (is_a_shell(written) && covers(SHELL))
        }
    }

    /// Whether its condition holds for every call, or for none, as far as `known` tells. One that
    /// always fails counts as holding, unless the clause `allows`.
    pub(crate) fn holds_ahead(&self, known: &Bindings<'_>, allows: bool) -> Option<bool> {
        let Some(when) = &self.when else { return Some(true) };
        match when.test(known) {
            Ok(truth) => Some(truth),
            Err(_) if when.reads() == Reads::NOTHING => Some(!allows),
            Err(_) => None,
        }
    }

    pub(crate) fn rule(&self) -> Option<&Rule> {
        if let Body::Rule(rule) = &self.body { Some(rule) } else { None }
    }

    pub(crate) fn handle(&self) -> Option<&Handle> {
        if let Body::Handle(handle) = &self.body { Some(handle) } else { None }
    }

    pub(crate) fn source(&self) -> Option<&Expression> {
        if let Body::Source(value) = &self.body { Some(value) } else { None }
    }

    pub(crate) fn guard(&self) -> Option<&Guard> {
        self.rule()?.guard.as_ref()
    }

    /// The effect of a rule that does not depend on what a guard finds.
    pub(crate) fn unguarded_effect(&self) -> Option<Effect> {
        self.rule().filter(|rule| rule.guard.is_none())?.effect
    }

    pub(crate) fn check(&self) -> Option<&Check> {
        self.rule()?.check.as_ref()
    }

    pub(crate) fn ask(&self) -> Option<&Ask> {
        match &self.body {
            Body::Rule(Rule { ask, .. }) | Body::Budget(Budget { ask, .. }) => ask.as_ref(),
            Body::Handle(_) | Body::Source(_) => None,
        }
    }

    /// The expressions that a decision evaluates.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &At<Expression>> {
        let amount = match &self.body {
            Body::Budget(Budget { cost: Cost::Computed(amount), .. }) => Some(amount),
            _ => None,
        };
        self.when.iter().chain(amount)
    }

    /// Every pattern in the clause, with the kind of thing that it names and its place.
    pub(crate) fn patterns(&self) -> impl Iterator<Item = (Kind, &Glob, Range<usize>)> {
        let from = self.handle().map(|handle| (Kind::Tool, &handle.from));
        let keyed = self.targets.iter().map(|(kind, glob)| (*kind, glob)).chain(from);
        let quoted = self.expressions().flat_map(|expression| {
            let globs = expression.mentions.queries.iter().flat_map(|query| query.globs());
            globs.map(|glob| (Kind::Tool, glob, expression.span()))
        });
        keyed.map(|(kind, glob)| (kind, &**glob, glob.span())).chain(quoted)
    }

    pub(crate) fn reads(&self) -> Reads {
        self.expressions().fold(Reads::NOTHING, |reads, expression| reads | expression.reads())
    }
}

/// A target as patterns see it.
pub(crate) struct Address {
    kind: Kind,
    written: String,
    /// For a resource, a second way to read its URI.
    resolved: Option<String>,
}

impl Address {
    pub(crate) fn of(target: &Target<'_>) -> Self {
        let resolved = (target.kind == Kind::Resource)
            .then(|| Target { name: &resolved_uri(target.name), ..*target }.to_string());
        Self { kind: target.kind, written: target.to_string(), resolved }
    }

    /// Whether a call to this target issues values of the handle.
    pub(crate) fn issues(&self, handle: &Handle) -> bool {
        self.kind == Kind::Tool && handle.from.matches(&self.written)
    }
}
