//! Grants: approvals that reach beyond one call, and how far.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_policy::{Ask, Grant, Place};
use lockgate_wire::Json;
use serde::{Deserialize, Serialize};

use crate::{Call, CallId, DEFAULT_RUN, Vault};

/// A grant keeps the names of its call's arguments, and steps go through them.
const MAX_NAMES: usize = 4 << 10;

/// Leave for one principal to use one tool without being asked about again.
#[derive(Debug, Clone)]
pub struct StandingGrant {
    /// The index of the record that gave it.
    pub id: u64,
    /// Who has it.
    pub principal: Arc<str>,
    /// The tool's server.
    pub server: Arc<str>,
    /// The tool.
    pub tool: Arc<str>,
    /// The definition that was approved. The grant covers no other.
    pub definition: Option<Digest>,
    /// The rules that it answers. Any other still asks.
    pub rules: Vec<Arc<str>>,
    /// The run that it is limited to.
    pub run: Option<i64>,
    /// When it ends, unless that is with its run.
    pub expires: Option<Timestamp>,
    /// Whose vote completed it.
    pub actor: String,
    /// All who voted for it.
    pub givers: Vec<String>,
    /// When it was given.
    pub created: Timestamp,
    /// The call that was approved with it. Earlier releases did not keep that.
    pub call: Option<CallId>,
    /// The arguments that it is narrowed to.
    pub arguments: Option<ArgumentPattern>,
    /// The number of calls that it is narrowed to.
    pub calls: Option<u64>,
    /// How many of those it has let through.
    pub used: u64,
    /// The calls that waited when it was given, and that it has approved. They count as used.
    pub released: Vec<CallId>,
}

/// What an approver takes away from a grant that a rule offers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Narrowing {
    /// The arguments that must have the values which they have in the approved call.
    pub same: BTreeSet<String>,
    /// How many calls it is for, besides the approved one.
    pub calls: Option<NonZeroU32>,
}

/// As far as all voters of a call would let a grant reach.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reach {
    /// It is for the call's run alone.
    pub is_for_run: bool,
    /// How long it lasts, unless that is as long as its run.
    pub life: Option<Duration>,
    /// What else limits it.
    pub narrowing: Narrowing,
}

/// A call's arguments by name, each as a keyed digest.
#[derive(Debug, Clone)]
pub struct ArgumentDigests(Arc<BTreeMap<String, Digest>>);

/// The arguments that a call may have by name, each with the digest that its value must have, if any.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentPattern(BTreeMap<String, Option<Digest>>);

impl StandingGrant {
    /// Whether its time is not up.
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }

    /// Whether it has let through all the calls that it was for.
    pub fn is_used_up(&self) -> bool {
        self.calls.is_some_and(|calls| self.used >= calls)
    }

    pub(crate) fn covers(&self, call: &Call, arguments: Option<&ArgumentDigests>) -> bool {
        let matches = |pattern: &ArgumentPattern| arguments.is_some_and(|it| pattern.matches(it));
        self.server == call.server
            && self.tool == call.tool
            && self.definition == call.definition
            && self.run.is_none_or(|run| run == call.run.id && *call.run.name != *DEFAULT_RUN)
            && self.arguments.as_ref().is_none_or(matches)
            && !(self.is_used_up() && self.would_count(&call.id))
    }

    /// Whether letting `call` through takes one of a limited number.
    pub(crate) fn would_count(&self, call: &CallId) -> bool {
        self.calls.is_some() && !self.released.contains(call)
    }

    /// Whether it was given for this rule, which would still let it be given for as long.
    pub(crate) fn is_permitted_by(&self, ask: &Ask) -> bool {
        let life = self.expires.map(|expires| expires.duration_since(self.created).unsigned_abs());
        let reaches_as_far = |offered: &Grant| match offered {
            Grant::Run => self.run.is_some(),
            Grant::For(offered) => life.is_some_and(|life| life <= *offered),
        };
        self.rules.contains(&ask.rule) && ask.grants.iter().any(reaches_as_far)
    }

    /// Whether the two differ only in who gave them, and until when.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.server == other.server
            && self.tool == other.tool
            && self.definition == other.definition
            && self.rules == other.rules
            && self.run == other.run
            && self.arguments == other.arguments
            && self.calls.is_none()
            && other.calls.is_none()
    }
}

impl Reach {
    /// Leaves only what one more voter would give too.
    pub(crate) fn limit_to(&mut self, grant: Grant, narrowing: &Narrowing) {
        match grant {
            Grant::Run => self.is_for_run = true,
            Grant::For(life) => self.life = least(self.life, Some(life)),
        }
        self.narrowing.same.extend(narrowing.same.iter().cloned());
        self.narrowing.calls = least(self.narrowing.calls, narrowing.calls);
    }
}

/// The stricter of two limits.
fn least<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

impl ArgumentDigests {
    /// None if the arguments have too many names for a grant to keep.
    pub fn of(
        vault: &Vault,
        principal: &str,
        arguments: &Json,
        place: Option<&Place>,
    ) -> Option<Self> {
        let arguments = arguments.as_object()?;
        if arguments.iter().map(|(name, _)| name.len()).sum::<usize>() > MAX_NAMES {
            return None;
        }
        // The same path or command means something else in another folder, or through a link.
        let place = Json::of(&place.map(|place| (&place.cwd, place.shown_links())));
        let place = vault.fingerprint("place", &[place.text().as_bytes()]);
        let digests = arguments.iter().map(|(name, value)| {
            let value = value.canonical();
            let parts = [principal.as_bytes(), &place.0, name.as_bytes(), value.as_bytes()];
            (name.to_owned(), vault.fingerprint("argument", &parts))
        });
        Some(Self(Arc::new(digests.collect())))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// What calls match that have these values for the arguments in `same`.
    pub(crate) fn pattern(&self, same: &BTreeSet<String>) -> ArgumentPattern {
        let each =
            self.0.iter().map(|(name, it)| (name.clone(), same.contains(name).then_some(*it)));
        ArgumentPattern(each.collect())
    }
}

impl ArgumentPattern {
    /// The names of the arguments whose values are fixed.
    pub fn same(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, digest)| digest.is_some()).map(|(name, _)| name.as_str())
    }

    fn matches(&self, arguments: &ArgumentDigests) -> bool {
        // Who fixed `to` had no chance to fix a `bcc` that was not there.
        let has_no_other = arguments.0.keys().all(|name| self.0.contains_key(name));
        let agrees = |(name, wanted): (&String, &Option<Digest>)| {
            wanted.is_none() || wanted.as_ref() == arguments.0.get(name)
        };
        has_no_other && self.0.iter().all(agrees)
    }
}
