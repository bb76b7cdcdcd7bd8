//! Who may do what. casbin's model answers, and nothing else compares a role.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use casbin::{
    CoreApi, DefaultModel, DefaultRoleManager, EnforceArgs, EnforceContext, Enforcer, Model,
    NullAdapter, RbacApi,
};
use futures_util::FutureExt;
use parking_lot::RwLock;

use crate::ask::{Approver, Ask};
use crate::subject::{Action, Party, Subject};

/// Roles that need no declaration.
pub(crate) const BUILT_IN_ROLES: [&str; 5] = ["admin", "approver", "auditor", HARNESS, "metrics"];
/// The role of a credential that no model can use. Only its reports are believed.
pub const HARNESS: &str = "harness";

/// Three questions, each put for every name that a subject answers to:
///
/// 1. May it take this admin action?
/// 2. Does this entry of a clause's `who` cover it? casbin has no third effect for `ask`, so what
///    a clause then does stays with the clause.
/// 3. Does its vote count for this approver? A held call outlives its policy, so the approver is
///    part of the request and not a row.
const MODEL: &str = r#"
[request_definition]
r = sub, act
r2 = sub, who
r3 = sub, approver, own_call

[policy_definition]
p = sub, act
p2 = none

[role_definition]
g = _, _

[policy_effect]
e = some(where (p.eft == allow))

[matchers]
m = r.act == p.act && g(r.sub, p.sub)
m2 = g(r2.sub, r2.who)
m3 = (r3.own_call && r3.approver == "caller") || (!r3.own_call && g(r3.sub, r3.approver))
"#;

/// A name that every subject answers to. No party is spelled so, since each has a prefix.
const EVERYONE: &str = "everyone";
/// The same for every subject but a scraper, which has nothing of its own to see or to decide.
const PEOPLE: &str = "people";

pub(crate) struct Access {
    enforcer: Enforcer,
    /// The indices of the clauses that have each entry in their `who`. As rows, casbin would try
    /// them all at every question.
    clauses_of: HashMap<String, Vec<usize>>,
}

impl Access {
    /// Takes `(heir, inherited)` pairs of roles, and the `who` of each clause in order.
    pub(crate) fn new<'a>(
        inheritance: impl Iterator<Item = (&'a str, &'a str)>,
        clauses: impl Iterator<Item = Vec<&'a Party>>,
    ) -> Result<Self, AccessError> {
        let mut model = at_once(DefaultModel::from_str(MODEL))?;
        for action in Action::ALL {
            let holders = match action.roles() {
                Some(roles) => roles.iter().copied().map(role).collect(),
                None => vec![PEOPLE.to_owned()],
            };
            for holder in holders {
                model.add_policy("p", "p", vec![holder, action.name().to_owned()]);
            }
        }
        for (heir, inherited) in inheritance {
            model.add_policy("g", "g", vec![role(heir), role(inherited)]);
        }
        let mut enforcer = at_once(Enforcer::new_raw(model, NullAdapter))?;
        // The role manager that casbin starts with gives up after ten links.
        let any_depth = DefaultRoleManager::new(usize::MAX);
        enforcer.set_role_manager(Arc::new(RwLock::new(any_depth))).map_err(Box::new)?;

        let mut clauses_of: HashMap<_, Vec<_>> = HashMap::new();
        for (index, who) in clauses.enumerate() {
            if who.is_empty() {
                clauses_of.entry(EVERYONE.to_owned()).or_default().push(index);
            }
            for party in who {
                clauses_of.entry(party.to_string()).or_default().push(index);
            }
        }
        Ok(Self { enforcer, clauses_of })
    }

    /// Whether the subject may take this action through the admin API.
    pub(crate) fn permits(&self, subject: &Subject, action: Action) -> bool {
        let is_scraper = subject.key.is_some() && self.roles(subject) == ["metrics"];
        let mut names = names(subject).chain((!is_scraper).then(|| PEOPLE.to_owned()));
        names.any(|name| self.enforcer.enforce((name, action.name())).unwrap_or(false))
    }

    /// The indices of the clauses whose `who` covers the subject, sorted.
    pub(crate) fn clauses(&self, subject: &Subject) -> Vec<usize> {
        let mut covering = BTreeSet::new();
        for name in names(subject) {
            // Only entries that the role graph leads to are asked about, so that rules for other
            // people cost this subject nothing.
            let mut entries = self.enforcer.get_implicit_roles_for_user(&name, None);
            entries.push(name.clone());
            for who in entries {
                let Some(clauses) = self.clauses_of.get(&who) else { continue };
                // A fault keeps the clause: leaving out one that denies would widen access.
                if self.ask_model("2", (&name, &who)).unwrap_or(true) {
                    covering.extend(clauses);
                }
            }
        }
        covering.into_iter().collect()
    }

    /// Whether `voter` counts towards this approval of a call by `caller`.
    pub(crate) fn may_approve(&self, ask: &Ask, voter: &Subject, caller: &Subject) -> bool {
        let own_call = voter.id == caller.id || voter.person() == caller.person();
        ask.present_approvers().any(|approver| {
            let approver = match approver {
                Approver::User(user) => Party::user(user).to_string(),
                other => other.to_string(),
            };
            names(voter)
                .any(|name| self.ask_model("3", (name, &approver, own_call)).unwrap_or(false))
        })
    }

    /// The roles that `name` inherits, at any depth.
    pub(crate) fn inherited(&self, name: &str) -> impl Iterator<Item = String> {
        let roles = self.enforcer.get_implicit_roles_for_user(&role(name), None);
        roles.into_iter().filter_map(|role| role.strip_prefix("role:").map(str::to_owned))
    }

    /// The subject's own and inherited roles, sorted, for conditions to read.
    pub(crate) fn roles(&self, subject: &Subject) -> Vec<String> {
        let inherited = subject.roles.iter().flat_map(|name| self.inherited(name));
        let roles: BTreeSet<_> = inherited.chain(subject.roles.iter().cloned()).collect();
        roles.into_iter().collect()
    }

    /// Puts one of the model's questions that need no rows.
    fn ask_model(&self, question: &str, request: impl EnforceArgs) -> Result<bool, AccessError> {
        let context = EnforceContext {
            p_type: "p2".to_owned(),
            e_type: "e".to_owned(),
            ..EnforceContext::new(question)
        };
        Ok(self.enforcer.enforce_with_context(context, request).map_err(Box::new)?)
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AccessError {
    #[error("casbin refused the roles: {0}")]
    Refused(#[from] Box<casbin::Error>),
    #[error("casbin waited for input while loading the roles from memory")]
    Waited,
}

/// casbin's constructors are async for adapters that do I/O. From memory they never wait.
fn at_once<T>(future: impl Future<Output = casbin::Result<T>>) -> Result<T, AccessError> {
    Ok(future.now_or_never().ok_or(AccessError::Waited)?.map_err(Box::new)?)
}

/// Every name that the subject answers to, before inheritance.
fn names(subject: &Subject) -> impl Iterator<Item = String> {
    subject.parties().map(|party| party.to_string()).chain([EVERYONE.to_owned()])
}

fn role(name: &str) -> String {
    Party::Role(name.to_owned()).to_string()
}
