//! One list of one server: fetching it, pinning it, and the form in which it is cached.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use lockgate_audit::Digest;
use lockgate_config::Share;
use lockgate_core::FromServer;
use lockgate_store::{PinState, Sighting};
use lockgate_upstream::{Error, Tenant};
use lockgate_wire::{Json, ListKind, Object};
use tokio::time::Instant;
use tracing::{debug, warn};

use super::item::{Item, Tool, copy_of};
use super::{Server, memory};

/// How many fetches are remembered. Their lists are kept by [`memory`].
const CAPACITY: u64 = 100_000;
/// What an item takes besides its text and names, and what each of its members does.
const ITEM: usize = 512;
const MEMBER: usize = 128;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(super) type Cache = moka::future::Cache<Key, Entry<Weak<Listing>>>;

/// A server's list. The listing of no kind has only its capabilities and instructions.
#[derive(Debug, Default)]
pub(super) struct Listing {
    pub(super) id: u64,
    pub(super) info: Option<Json>,
    pub(super) capabilities: Object,
    /// Only if they are the pinned ones.
    pub(super) instructions: Option<String>,
    pub(super) items: Vec<Item>,
    by_name: HashMap<Arc<str>, usize>,
    by_merged_name: HashMap<Arc<str>, usize>,
    pub(super) ttl: Duration,
    /// Whether every principal may have it.
    pub(super) public: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// Stands for one server from one change to the next, so that nobody joins a fetch that began
    /// before a change.
    pub(super) version: u64,
    pub(super) kind: Option<ListKind>,
    /// None while the list is not known to be private.
    pub(super) owner: Option<Tenant>,
}

/// The outcome of one fetch.
#[derive(Debug, Clone)]
pub(super) struct Entry<L = Arc<Listing>> {
    pub(super) listing: Result<L, Error>,
    asker: Tenant,
    fetched_at: Instant,
}

pub(super) fn cache() -> Cache {
    Cache::builder().max_capacity(CAPACITY).time_to_idle(Duration::from_hours(1)).build()
}

/// A number that no other listing, and no other version of any server, has had.
pub(super) fn next_id() -> u64 {
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

impl Listing {
    /// The item with this own name, or else, on the route of all servers, this merged name.
    pub(super) fn find(&self, own: &str, merged: Option<&str>) -> Option<&Item> {
        let index = self.by_name.get(own).or_else(|| self.by_merged_name.get(merged?))?;
        self.items.get(*index)
    }

    /// A digest of all that it holds but its id, and the bytes that it takes.
    pub(super) fn measure(&self, server: u64) -> (Digest, usize) {
        let Self { id: _, info, capabilities, instructions, items, ttl, public, .. } = self;
        let info = info.as_ref().map(Json::text);
        let capabilities = capabilities.to_json();
        let capabilities = capabilities.text();
        let mut all = format!("{server} {info:?} {capabilities} {instructions:?} {ttl:?} {public}");
        let mut bytes = 0;
        for Item { name, merged_name, definition, tool } in items {
            let pin = tool.as_ref().map(|tool| (tool.digest, tool.state));
            // No JSON text has a line break.
            write!(all, "\n{name:?} {merged_name:?} {pin:?} {}", definition.to_json().text()).ok();
            bytes += ITEM + MEMBER * definition.iter().count();
        }
        (Digest::of(all.as_bytes()), bytes + all.len())
    }

    fn add(&mut self, item: Item) {
        // Of two entries with one name, a client could be shown one and get the other.
        if self.find(&item.name, Some(&item.merged_name)).is_none() {
            self.by_name.insert(item.name.clone(), self.items.len());
            self.by_merged_name.insert(item.merged_name.clone(), self.items.len());
            self.items.push(item);
        }
    }
}

impl Entry<Weak<Listing>> {
    /// None if its list has had to make room.
    pub(super) fn upgrade(&self) -> Option<Entry> {
        let listing = self.listing.clone().map(|it| it.upgrade()).transpose()?;
        Some(Entry { listing, asker: self.asker.clone(), fetched_at: self.fetched_at })
    }
}

impl Entry {
    pub(super) fn downgrade(&self) -> Entry<Weak<Listing>> {
        let listing = self.listing.clone().map(|it| Arc::downgrade(&it));
        Entry { listing, asker: self.asker.clone(), fetched_at: self.fetched_at }
    }

    /// Whether it serves somebody who asked at `asked`, and can bear `grace` beyond its time.
    pub(super) fn is_fresh(&self, asked: Instant, grace: Duration) -> bool {
        // Whoever waited for a fetch gets its outcome, even a failure.
        let Some(age) = asked.checked_duration_since(self.fetched_at) else { return true };
        self.listing.as_ref().is_ok_and(|it| age < it.ttl.max(grace))
    }

    /// Nothing crosses principals, except a list that is public.
    pub(super) fn is_visible_to(&self, asker: &Tenant) -> bool {
        self.asker == *asker || self.listing.as_ref().is_ok_and(|it| it.public)
    }
}

impl Server {
    /// What is cached under `key` if it is fresh; else one fetch, shared by all who wait for it.
    pub(super) async fn fetch_once(
        &self,
        key: &Key,
        asker: &Tenant,
        asked: Instant,
        grace: Duration,
    ) -> Entry {
        loop {
            let mut own = None;
            // Boxed, since most who come here never poll it.
            let fetch = Box::pin(async {
                let listing = self.fetch(key.kind, asker).await.map(|it| memory::keep(self.id, it));
                debug!(server = %self.name(), kind = ?key.kind, ok = listing.is_ok(), "fetched a list");
                let entry = Entry { listing, asker: asker.clone(), fetched_at: Instant::now() };
                own.insert(entry).downgrade()
            });
            let is_stale =
                |old: &Entry<_>| !old.upgrade().is_some_and(|it| it.is_fresh(asked, grace));
            let slot = self.shared.listings.entry_by_ref(key);
            let shared = slot.or_insert_with_if(fetch, is_stale).await.into_value();
            if let Some(entry) = own.or_else(|| shared.upgrade()) {
                return entry;
            }
        }
    }

    async fn fetch(&self, kind: Option<ListKind>, asker: &Tenant) -> Result<Listing, Error> {
        let link = self.upstream.connect(asker).await?;
        let config = &self.config;
        let description = link.description();
        let capabilities = copy_of(&description.capabilities().unwrap_or_default().to_json());
        let mut listing = Listing {
            id: next_id(),
            info: description.info().as_ref().map(copy_of),
            capabilities: capabilities.as_object().unwrap_or_default(),
            ttl: config.list_ttl,
            public: config.share == Share::All,
            ..Listing::default()
        };
        let Some(kind) = kind else {
            listing.instructions = self.pinned_instructions(description.instructions()).await?;
            return Ok(listing);
        };

        let list = link.list(kind).await?;
        listing.ttl = list.ttl.unwrap_or(listing.ttl);
        listing.public = list.public.unwrap_or(listing.public) && !config.is_personal();
        let mut items = Vec::new();
        for entry in &list.items {
            let Some(definition) = entry.definition() else { continue };
            items.extend(Item::new(config, kind, &definition).map(|item| (item, entry)));
        }
        if items.len() < list.items.len() {
            warn!(server = %config.name, "left out entries of {} with no usable name", kind.method());
        }
        if kind != ListKind::Tools {
            items.into_iter().for_each(|(item, _)| listing.add(item));
            return Ok(listing);
        }

        items.retain(|(item, _)| config.offers(&item.name));
        let sighting = |(item, entry): &(Item, &FromServer<Json>)| Sighting {
            tool: item.name.to_string(),
            digest: entry.digest(),
            definition: item.definition.to_json(),
        };
        let sightings: Vec<_> = items.iter().map(sighting).collect();
        let names = sightings.iter().map(|it| it.tool.clone());
        *self.tool_names.lock() = (!config.is_personal()).then(|| Arc::new(names.collect()));
        let digests: Vec<_> = sightings.iter().map(|it| it.digest).collect();
        let states = self.pin("tools", sightings).await?;
        for (((item, _), digest), state) in items.into_iter().zip(digests).zip(states) {
            match Tool::new(config, &item.definition, digest, state) {
                Ok(tool) => listing.add(Item { tool: Some(tool.into()), ..item }),
                Err(error) => {
                    warn!(server = %config.name, tool = ?item.name, %error, "left out a tool")
                }
            }
        }
        Ok(listing)
    }

    async fn pinned_instructions(
        &self,
        said: Option<FromServer<Json>>,
    ) -> Result<Option<String>, lockgate_store::Error> {
        let sighting = said.and_then(|it| {
            Some(Sighting {
                tool: String::new(),
                digest: it.digest(),
                definition: it.definition()?,
            })
        });
        let text = sighting.as_ref().and_then(|it| it.definition.read());
        let states = self.pin("instructions", Vec::from_iter(sighting)).await?;
        Ok(text.filter(|_| states.iter().all(|state| state.is_usable())))
    }

    async fn pin(
        &self,
        part: &'static str,
        sightings: Vec<Sighting>,
    ) -> Result<Vec<PinState>, lockgate_store::Error> {
        let server = self.name().as_str().into();
        self.shared.pins.sight(server, part, sightings, self.config.follow_changes).await
    }
}
