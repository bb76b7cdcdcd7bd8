//! Which roles there are, and which of them a person passes on to a key of their own.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Policy, Standing};
use crate::access::{BUILT_IN_ROLES, HARNESS};
use crate::ask::{Approver, Ask};
use crate::clause::{Body, Clause, Rule};
use crate::decision::Effect;
use crate::expression::Expression;
use crate::subject::{Party, Subject};

impl Policy {
    /// The roles that are built in, or that the policy names anywhere.
    pub fn known_roles(&self) -> BTreeSet<&str> {
        let mut known = BTreeSet::from(BUILT_IN_ROLES);
        for (heir, inherited) in &self.compiled.roles {
            known.extend(inherited.iter().chain([heir]).map(String::as_str));
        }
        for clause in &self.compiled.clauses {
            known.extend(clause.roles());
            known.extend(clause.expressions().flat_map(|expression| tested_roles(expression)));
            for approver in clause.ask().into_iter().flat_map(Ask::named_approvers) {
                if let Approver::Role(role) = approver {
                    known.insert(role);
                }
            }
        }
        known
    }

    /// The subject's own and inherited roles, sorted.
    pub fn roles_of(&self, subject: &Subject) -> Arc<[String]> {
        self.standing(subject).roles.clone()
    }

    /// The roles of a key that `maker` has made for themselves, and for which they `chose` these.
    ///
    /// It has none that they lack. It has each of theirs that may hold calls back, since leaving one
    /// out would free the key of the rules that bind its maker.
    pub fn delegated_roles(&self, maker: &Subject, chosen: &[String]) -> Vec<String> {
        let standing = self.standing(maker);
        let binding = standing.binding_roles.get_or_init(|| binding_roles(&standing));
        let is_passed_on = |role: &&String| chosen.contains(role) || binding.contains(role);
        standing.roles.iter().filter(is_passed_on).cloned().collect()
    }

    /// One of the roles `given` that makes a key a harness's, though none that was `chosen` does.
    pub fn unasked_harness<'a>(&self, chosen: &[String], given: &'a [String]) -> Option<&'a str> {
        let leads_there = |role: &str| {
            role == HARNESS || self.compiled.access.inherited(role).any(|it| it == HARNESS)
        };
        let found = given.iter().map(String::as_str).find(|role| leads_there(role));
        found.filter(|_| !chosen.iter().any(|role| leads_there(role)))
    }
}

impl Clause {
    /// The roles in its `who`.
    fn roles(&self) -> impl Iterator<Item = &str> {
        self.who.iter().filter_map(|party| match &**party {
            Party::Role(role) => Some(role.as_str()),
            _ => None,
        })
    }

    fn only_permits(&self) -> bool {
        match &self.body {
            Body::Rule(Rule {
                effect: Some(Effect::Allow),
                ask: None,
                once: None,
                labels,
                principal_labels,
                guard: None,
                check: None,
                max_result: None,
            }) => labels.is_empty() && principal_labels.is_empty(),
            Body::Source(_) => true,
            Body::Rule(_) | Body::Budget(_) | Body::Handle(_) => false,
        }
    }
}

fn binding_roles(standing: &Standing) -> Vec<String> {
    let binds = |role: &str, clause: &Clause| {
        let is_for_it = clause.roles().any(|named| named == role);
        // A condition may as well ask that a role be absent.
        (is_for_it && !clause.only_permits()) || clause.expressions().any(|it| may_read(it, role))
    };
    let is_binding = |role: &&String| standing.clauses.iter().any(|clause| binds(role, clause));
    // To be believed is never a burden, and nobody gets it unasked.
    standing.roles.iter().filter(|role| *role != HARNESS).filter(is_binding).cloned().collect()
}

/// Each `ROLE` of `'ROLE' in principal.roles`.
fn tested_roles(expression: &Expression) -> impl Iterator<Item = &str> {
    let members = expression.mentions.members.iter();
    members.filter(|(list, _)| list == "principal.roles").map(|(_, role)| role.as_str())
}

/// An expression that reads the roles in any other way than by such a test may depend on each.
fn may_read(expression: &Expression, role: &str) -> bool {
    let text = expression.text();
    let reads = if text.contains("principal") { text.matches("roles").count() } else { 0 };
    reads > tested_roles(expression).count() || tested_roles(expression).any(|it| it == role)
}
