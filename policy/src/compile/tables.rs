//! The tables `[[rule]]`, `[[budget]]`, `[[handle]]` and `[[source]]`, and which keys go together.

use std::sync::Arc;

use lockgate_source::{At, did_you_mean};

use super::Compiler;
use super::terms::AskKeys;
use crate::amount::{ONE, millionths};
use crate::clause::{Body, Budget, Clause, Cost, Guard, Handle, Rule};
use crate::decision::{Effect, PrincipalLabel};
use crate::expression::{Expression, Purpose};
use crate::file::{Amount, BudgetTable, HandleTable, Over, Patterns, RuleTable, Side, SourceTable};
use crate::guard::{BUILT_IN, Detector};
use crate::state::Per;

impl Compiler<'_> {
    pub(super) fn rule(&mut self, table: &RuleTable) -> Clause {
        let name = self.enter("rule", &table.name);
        let effect = table.effect.as_deref().copied();
        let when = self.condition(table.when.as_ref());
        let keys = AskKeys {
            approvers: table.approvers.as_ref(),
            quorum: table.quorum.as_ref(),
            editable: table.editable.as_ref(),
            expires: table.expires.as_ref(),
            remind: table.remind.as_ref(),
            escalate: table.escalate.as_ref(),
            grants: table.grants.as_ref(),
        };
        let check = self.check(table, when.as_ref());
        let may_ask = effect == Some(Effect::Ask)
            || check.as_ref().is_some_and(|check| check.sides.contains(&Side::Arguments));
        let principal_labels = table.label_principal.iter().map(|(name, duration)| {
            PrincipalLabel { name: name.as_str().into(), duration: self.duration(duration) }
        });
        let rule = Rule {
            principal_labels: principal_labels.collect(),
            labels: self.list(table.label.as_ref()).iter().map(|l| l.as_str().into()).collect(),
            effect,
            ask: self.ask(&name, may_ask, &keys, "effect"),
            once: table.once.as_ref().map(|once| self.duration(once)),
            guard: if check.is_none() { self.guard(table, when.as_ref()) } else { None },
            max_result: self.max_result(table, when.as_ref()),
            check,
        };
        let is_idle = effect.is_none()
            && rule.once.is_none()
            && table.check.is_none()
            && table.max_result.is_none()
            && table.label.is_none()
            && rule.principal_labels.is_empty()
            && table.mask.as_deref() != Some(&true);
        if is_idle && self.is_whole {
            self.fault(
                name.span(),
                "it does nothing",
                "give it `effect`, `label`, `mask`, `once`, `check` or `max_result`",
            );
        }
        Clause {
            name,
            who: self.who(table.who.as_ref()),
            targets: self.targets([&table.tools, &table.resources, &table.prompts]),
            when,
            message: table.message.clone(),
            body: Body::Rule(rule),
        }
    }

    pub(super) fn budget(&mut self, table: &BudgetTable) -> Clause {
        let name = self.enter("budget", &table.name);
        let keys = AskKeys {
            approvers: table.approvers.as_ref(),
            quorum: table.quorum.as_ref(),
            editable: table.editable.as_ref(),
            expires: table.expires.as_ref(),
            remind: table.remind.as_ref(),
            escalate: table.escalate.as_ref(),
            grants: None,
        };
        let cost = table.amount.as_ref().and_then(|amount| match &**amount {
            Amount::Fixed(number) => self.amount(&amount.with(number.clone())).map(Cost::Fixed),
            Amount::Expression(text) => {
                self.expression(&amount.with(text.clone()), Purpose::Amount).map(Cost::Computed)
            }
        });
        let budget = Budget {
            cost: cost.unwrap_or(Cost::Fixed(ONE)),
            limit: self.amount(&table.limit).unwrap_or(0),
            per: table.per.unwrap_or_default(),
            window: table.window.as_ref().map(|window| self.duration(window)),
            ask: self.ask(&name, table.over == Some(Over::Ask), &keys, "over"),
        };
        Clause {
            name,
            who: self.who(table.who.as_ref()),
            targets: self.targets([&table.tools, &table.resources, &table.prompts]),
            when: self.condition(table.when.as_ref()),
            message: table.message.clone(),
            body: Body::Budget(budget),
        }
    }

    pub(super) fn handle(&mut self, table: &HandleTable) -> Option<Clause> {
        let name = self.enter("handle", &table.name);
        let targets = self.targets([&table.tools, &None, &None]);
        let from = self.glob(&table.from);
        let value = self.value(&table.value, Purpose::Handle);
        if let Some(per) = table.per.as_ref().filter(|per| ***per == Per::All) {
            self.fault(per.span(), "a handle has one owner", r#"write "principal" or "run""#);
        }
        let handle = Handle {
            from: from?,
            value: value?,
            argument: table.argument.with(table.argument.to_string()),
            per: table.per.as_deref().copied().unwrap_or_default(),
        };
        let (message, body) = (table.message.clone(), Body::Handle(handle));
        Some(Clause { name, who: Vec::new(), targets, when: None, message, body })
    }

    pub(super) fn source(&mut self, table: &SourceTable) -> Option<Clause> {
        let name = self.enter("source", &table.name);
        let from = match &*table.from {
            Patterns::One(pattern) => std::slice::from_ref(pattern),
            Patterns::Several(patterns) => patterns,
        };
        let from = from.iter().map(|pattern| table.from.with(pattern.clone())).collect();
        let targets = self.targets([&Some(table.from.with(from)), &None, &None]);
        let body = Body::Source(self.value(&table.value, Purpose::Source)?);
        Some(Clause { name, who: Vec::new(), targets, when: None, message: None, body })
    }

    /// An expression that picks values from a result.
    fn value(&mut self, text: &At<String>, purpose: Purpose) -> Option<At<Expression>> {
        let value = self.expression(text, purpose)?;
        if value.reads().state() {
            self.fault(text.span(), "`value` cannot read a run's past", "read `result`");
        }
        Some(value)
    }

    fn guard(&mut self, table: &RuleTable, when: Option<&At<Expression>>) -> Option<Guard> {
        let Some(find) = &table.find else {
            let stray = [table.sides.as_ref().map(At::span), table.mask.as_ref().map(At::span)];
            if let (Some(span), true) = (stray.into_iter().flatten().next(), self.is_whole) {
                self.fault(span, "this needs something to look for", r#"add `find = ["token"]`"#);
            }
            return None;
        };
        let sides = table.sides.as_ref().map(|sides| self.list(Some(sides)));
        let looks_in = |side| sides.is_none_or(|sides| sides.contains(&side));
        let guard = Guard {
            detectors: self
                .list(Some(find))
                .iter()
                .filter_map(|name| self.detector(name))
                .collect(),
            arguments: looks_in(Side::Arguments),
            results: looks_in(Side::Results),
            mask: table.mask.as_deref() == Some(&true),
        };
        match table.effect.as_ref().map(|effect| (**effect, effect.span())) {
            Some((Effect::Allow, span)) => {
                self.fault(span, "a rule with `find` cannot allow", "allow in a rule of its own");
            }
            Some((Effect::Ask, span)) if guard.results => {
                self.fault(span, "a result cannot be held", r#"add `in = ["arguments"]`"#);
            }
            _ => {}
        }
        if let Some(when) = when.filter(|w| w.reads().state() && (guard.mask || guard.results)) {
            let cause =
                "a rule that masks, or looks in results, cannot read labels or earlier calls";
            self.fault(when.span(), cause, r#"use `in = ["arguments"]` without `mask`"#);
        }
        Some(guard)
    }

    fn detector(&mut self, name: &At<String>) -> Option<Arc<Detector>> {
        if let Some(detector) = BUILT_IN.iter().find(|detector| detector.name() == **name) {
            return Some(Arc::clone(detector));
        }
        if let Some(pattern) = self.patterns.get(name.as_str()) {
            return pattern.clone();
        }
        let known =
            BUILT_IN.iter().map(|d| d.name()).chain(self.patterns.keys().map(String::as_str));
        let fault = self
            .diagnostic(name.span(), format_args!("nothing is known as {:?}", **name))
            .help("find `token`, `private_key`, `card_number` or a [[pattern]]")
            .suggest(did_you_mean(name, known));
        self.faults.push(fault);
        None
    }

    fn amount(&mut self, number: &At<serde_json::Number>) -> Option<i64> {
        millionths((&**number).into()).map(Some).unwrap_or_else(|error| {
            self.refuse(number.span(), format_args!("{error}; use 0 to {}", i64::MAX / ONE))
        })
    }
}
