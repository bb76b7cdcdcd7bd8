//! Lists as they were last written for a caller, so that asking again costs one look.

use std::sync::Arc;
use std::time::Duration;

use lockgate_audit::Digest;
use lockgate_policy::{Policy, Subject};
use lockgate_wire::{Json, ListKind};

use super::lists::Listings;
use super::weight;
use crate::Caller;

/// The size of the pages that are kept, in bytes.
const CAPACITY: u64 = 16 << 20;

pub(super) type Cache = moka::sync::Cache<Key, Json>;

/// All that a page is made from, so that none ever needs to be withdrawn.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    kind: ListKind,
    audience: Audience,
    listings: Vec<u64>,
    is_merged: bool,
    /// The patterns of the route's tool set.
    set: Option<Vec<String>>,
    is_modern: bool,
    requests_tasks: bool,
    are_instructions_cut: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Audience {
    /// One subject, under this version of the policy.
    One(Arc<Subject>, Box<str>),
    /// All for whom policy decides in this way, on each thing that could be listed.
    Alike(Digest),
}

impl Key {
    /// The key under which all who are shown the same find the same page.
    pub(super) fn for_all_with(&self, decisions: &[bool]) -> Self {
        let decisions = Digest::of(&Vec::from_iter(decisions.iter().copied().map(u8::from)));
        Self { audience: Audience::Alike(decisions), ..self.clone() }
    }

    /// It says nothing of a server that is missing.
    pub(super) fn new(
        caller: &Caller,
        kind: ListKind,
        policy: &Policy,
        listings: &Listings,
        are_instructions_cut: bool,
    ) -> Self {
        Self {
            kind,
            audience: Audience::One(caller.principal.subject.clone(), policy.version().into()),
            listings: listings.iter().filter_map(|(_, it)| Some(it.as_ref()?.id)).collect(),
            is_merged: caller.route.is_merged(),
            set: caller.route.set().map(|set| set.patterns().map(String::from).collect()),
            is_modern: caller.client.revision.is_modern(),
            requests_tasks: caller.client.requests_tasks(),
            are_instructions_cut,
        }
    }
}

pub(super) fn cache() -> Cache {
    Cache::builder()
        .max_capacity(CAPACITY)
        .weigher(|key, page| weight(page.text().len() + size_of_val(&*key.listings)))
        .time_to_idle(Duration::from_mins(2))
        .build()
}
