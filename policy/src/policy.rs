//! One version of a policy, and its caches.

mod roles;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use lockgate_source::{Diagnostic, Diagnostics, Source};
use moka::Equivalent;
use moka::sync::Cache;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::access::HARNESS;
use crate::ask::Ask;
use crate::author::{Listed, Unmatched};
use crate::clause::{Clause, DEFAULT};
use crate::compile::{Compiled, compile};
use crate::decision::{Effect, Mode};
use crate::facts::{Kind, Target};
use crate::scope::Scope;
use crate::subject::{Action, Subject};

/// Each cache is bounded in bytes, since callers choose the URIs that are its keys.
const CACHE_BYTES: u64 = 32 << 20;
/// Roughly what an entry takes besides its lists and its target's name.
const ENTRY_BYTES: usize = 512;

/// A policy file, compiled. It never changes: a reload makes another.
#[derive(Debug)]
pub struct Policy {
    pub(crate) source: Source,
    pub(crate) compiled: Compiled,
    version: String,
    reads_history: bool,
    standings: Cache<Subject, Arc<Standing>>,
    scopes: Cache<Arc<ScopeKey>, Arc<Scope>>,
    /// The last answer of [`Self::unmatched`], with its question.
    pub(crate) unmatched: Mutex<Option<(Listed, Arc<[Unmatched]>)>>,
}

impl Policy {
    /// Reads a policy, or reports all that is wrong with it.
    pub fn compile(source: &Source) -> Result<Self, Diagnostics> {
        let compiled = compile(source)?;
        let mut version = hex::encode(Sha256::digest(source.text()));
        version.truncate(16);
        let standings =
            Cache::builder().max_capacity(CACHE_BYTES).weigher(|_, standing: &Arc<Standing>| {
                weight(standing.clauses.len() + standing.bars.len(), "")
            });
        let scopes = Cache::builder().max_capacity(CACHE_BYTES).weigher(
            |key: &Arc<ScopeKey>, scope: &Arc<Scope>| weight(scope.clauses.len(), &key.name),
        );
        let (standings, scopes) = (standings.build(), scopes.build());
        let reads_history = compiled.clauses.iter().any(|clause| clause.reads().history());
        Ok(Self {
            source: source.clone(),
            compiled,
            version,
            reads_history,
            standings,
            scopes,
            unmatched: Mutex::default(),
        })
    }

    /// The first 16 hex digits of the text's SHA-256.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Whether some condition depends on how a run's earlier calls ended.
    pub fn reads_history(&self) -> bool {
        self.reads_history
    }

    /// Whether some condition counts a run's earlier calls, or its equal ones.
    pub fn counts_calls(&self) -> bool {
        self.compiled.clauses.iter().any(|clause| clause.reads().counts())
    }

    /// The text that was compiled.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// What is valid but can hardly be meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.compiled.warnings
    }

    /// Whether decisions bind.
    pub fn mode(&self) -> Mode {
        self.compiled.mode
    }

    /// The part of the policy that concerns this subject and target. Once it is cached, its cost
    /// does not depend on the size of the policy.
    pub fn scope(&self, subject: &Subject, target: &Target<'_>) -> Arc<Scope> {
        self.scopes.get(&ScopeQuery { subject, target: *target }).unwrap_or_else(|| {
            let key = Arc::new(ScopeKey {
                subject: subject.clone(),
                kind: target.kind,
                server: target.server.into(),
                name: target.name.into(),
            });
            let scope = Arc::new(Scope::new(&self.compiled, &self.standing(subject), &key));
            self.scopes.insert(key, Arc::clone(&scope));
            scope
        })
    }

    /// Whether a person may do this through the admin API.
    pub fn permits(&self, subject: &Subject, action: Action) -> bool {
        let standing = self.standing(subject);
        let actions = standing.actions.get_or_init(|| {
            let all = Action::ALL.into_iter();
            all.filter(|action| self.compiled.access.permits(subject, *action)).collect()
        });
        actions.contains(&action)
    }

    /// Whether the subject has the role [`HARNESS`], itself or by inheritance.
    pub fn is_harness(&self, subject: &Subject) -> bool {
        self.standing(subject).is_harness()
    }

    /// Whether `voter` counts towards this approval of a call by `caller`.
    ///
    /// The person behind the call counts only if the rule names `caller`, whatever their roles.
    /// That the voter is a person and not an agent is for the listener to establish.
    pub fn may_approve(&self, ask: &Ask, voter: &Subject, caller: &Subject) -> bool {
        self.compiled.access.may_approve(ask, voter, caller)
    }

    /// The terms of the rule or budget of this name, if there is one and it asks.
    pub fn ask_of(&self, rule: &str) -> Option<&Ask> {
        self.compiled.clauses.iter().find(|clause| **clause.name == *rule)?.ask()
    }

    /// The terms of all that may ask: rules, budgets and the default.
    pub fn asks(&self) -> Vec<Ask> {
        let stated = self.compiled.clauses.iter().filter_map(|clause| clause.ask().cloned());
        let default = (self.compiled.default == Effect::Ask).then(|| Ask::standard(DEFAULT.into()));
        stated.chain(default).collect()
    }

    /// Whether any call of this subject might be held.
    pub fn could_hold(&self, subject: &Subject) -> bool {
        self.mode() == Mode::Enforce
            && (self.compiled.default == Effect::Ask || self.standing(subject).has_ask)
    }

    pub(crate) fn standing(&self, subject: &Subject) -> Arc<Standing> {
        self.standings.get_with_by_ref(subject, || {
            let Compiled { access, clauses, .. } = &self.compiled;
            let indices = access.clauses(subject).into_iter();
            let clauses: Vec<_> = indices.filter_map(|index| clauses.get(index).cloned()).collect();
            let bars = clauses
                .iter()
                .filter(|it| it.when.is_none() && it.unguarded_effect() == Some(Effect::Deny));
            Arc::new(Standing {
                bars: bars.cloned().collect(),
                roles: access.roles(subject).into(),
                has_ask: clauses.iter().any(|clause| clause.ask().is_some()),
                clauses,
                actions: OnceLock::new(),
                binding_roles: OnceLock::new(),
            })
        })
    }
}

impl Standing {
    pub(crate) fn is_harness(&self) -> bool {
        self.roles.iter().any(|role| role == HARNESS)
    }
}

/// What casbin says of one subject.
#[derive(Debug)]
pub(crate) struct Standing {
    pub(crate) roles: Arc<[String]>,
    /// Those whose `who` covers the subject, by name.
    pub(crate) clauses: Vec<Arc<Clause>>,
    /// Those of them that deny whatever a call brings.
    pub(crate) bars: Vec<Arc<Clause>>,
    has_ask: bool,
    /// Agents never need these.
    actions: OnceLock<Vec<Action>>,
    /// Those of its roles that may hold calls back. Only the makers of keys need these.
    binding_roles: OnceLock<Vec<String>>,
}

/// A subject and a target, owned.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ScopeKey {
    pub(crate) subject: Subject,
    kind: Kind,
    server: Box<str>,
    name: Box<str>,
}

impl ScopeKey {
    pub(crate) fn target(&self) -> Target<'_> {
        Target { kind: self.kind, server: &self.server, name: &self.name }
    }

    fn as_query(&self) -> ScopeQuery<'_> {
        ScopeQuery { subject: &self.subject, target: self.target() }
    }
}

impl Hash for ScopeKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_query().hash(state);
    }
}

/// The same, borrowed, so that a lookup allocates nothing.
#[derive(Hash, PartialEq)]
struct ScopeQuery<'a> {
    subject: &'a Subject,
    target: Target<'a>,
}

impl Equivalent<Arc<ScopeKey>> for ScopeQuery<'_> {
    fn equivalent(&self, key: &Arc<ScopeKey>) -> bool {
        *self == key.as_query()
    }
}

fn weight(clauses: usize, name: &str) -> u32 {
    u32::try_from(ENTRY_BYTES + clauses * size_of::<Arc<Clause>>() + name.len()).unwrap_or(u32::MAX)
}
