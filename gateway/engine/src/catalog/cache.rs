//! Fetching a server's lists once, for all who ask at the same time and may share them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use lockgate_config::{ServerName, Share};
use lockgate_store::{PinState, Sighting, Store};
use lockgate_upstream::{Description, Link, Tenant};
use lockgate_wire::{Json, ListKind};
use moka::future::Cache;
use tokio::time::Instant;

use super::Server;
use super::item::{Item, Tool};

/// The size of the definitions that are kept, in bytes.
const CAPACITY: u64 = 64 << 20;
const FORGET_AFTER: Duration = Duration::from_hours(1);

static FETCHES: AtomicU64 = AtomicU64::new(0);

/// One of the things that are cached about a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shelf {
    /// Its capabilities and instructions.
    Greeting,
    List(ListKind),
}

/// What is on a shelf.
#[derive(Debug)]
pub(crate) struct Listing {
    /// No other listing has it.
    pub(super) id: u64,
    pub(super) description: Arc<Description>,
    /// Only if they are the pinned ones.
    pub(super) instructions: Option<String>,
    pub(super) items: Vec<Item>,
    /// By own name, and by merged name.
    index: [HashMap<Arc<str>, usize>; 2],
    pub(super) ttl: Duration,
    /// Whether every principal may have it.
    pub(super) public: bool,
    size: usize,
}

/// Why a server's list is not to be had.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Unavailable {
    #[error(transparent)]
    Server(#[from] lockgate_upstream::Error),
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
}

/// The outcome of one fetch.
#[derive(Debug, Clone)]
pub(super) struct Fetched {
    pub(super) listing: Result<Arc<Listing>, Unavailable>,
    /// Who asked for it.
    pub(super) asker: Tenant,
    pub(super) at: Instant,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) server: ServerName,
    pub(super) shelf: Shelf,
    /// A change gives a new key, so that nobody joins a fetch that began before it.
    pub(super) generation: u64,
    /// None while the shelf is not known to be private.
    pub(super) owner: Option<Tenant>,
}

#[derive(Debug, Clone)]
pub(super) struct Shelves {
    cache: Cache<Key, Fetched>,
    store: Store,
}

impl Listing {
    /// The item with this own name, or else, on the route of all servers, this merged name.
    pub(crate) fn find(&self, own: &str, merged: Option<&str>) -> Option<&Item> {
        let [by_own, by_merged] = &self.index;
        self.items.get(*by_own.get(own).or_else(|| by_merged.get(merged?))?)
    }
}

impl Unavailable {
    /// The whole text, for an operator.
    pub(super) fn details(&self) -> String {
        match self {
            Self::Server(error) => error.details(),
            Self::Store(error) => error.to_string(),
        }
    }

    pub(super) fn wants_account(&self) -> bool {
        matches!(self, Self::Server(cause) if cause.wants_account())
    }
}

impl Fetched {
    /// Whether it serves somebody who asked at `asked`, and can bear `grace` beyond its time.
    pub(super) fn is_fresh(&self, asked: Instant, grace: Duration) -> bool {
        let age = asked.checked_duration_since(self.at);
        age.is_none_or(|age| self.listing.as_ref().is_ok_and(|it| age < it.ttl.max(grace)))
    }
}

impl Shelves {
    pub(super) fn new(store: Store) -> Self {
        let weigh = |_: &Key, fetched: &Fetched| {
            let size = fetched.listing.as_ref().map_or(0, |listing| listing.size);
            u32::try_from(size + 512).unwrap_or(u32::MAX)
        };
        let cache =
            Cache::builder().max_capacity(CAPACITY).weigher(weigh).time_to_idle(FORGET_AFTER);
        Self { cache: cache.build(), store }
    }

    pub(super) async fn peek(&self, key: &Key) -> Option<Fetched> {
        self.cache.get(key).await
    }

    pub(super) async fn put(&self, key: Key, fetched: Fetched) {
        self.cache.insert(key, fetched).await;
    }

    /// What is under `key` if it is fresh; else the outcome of one fetch, shared by all who wait.
    pub(super) async fn get(
        &self,
        key: Key,
        server: &Server,
        asker: &Tenant,
        is_fresh: impl Fn(&Fetched) -> bool + Sync,
    ) -> Fetched {
        let shelf = key.shelf;
        let fetch = Box::pin(async {
            let listing = self.fetch(server, shelf, asker).await.map(Arc::new);
            Fetched { listing, asker: asker.clone(), at: Instant::now() }
        });
        self.cache.entry(key).or_insert_with_if(fetch, |old| !is_fresh(old)).await.into_value()
    }

    async fn fetch(
        &self,
        server: &Server,
        shelf: Shelf,
        asker: &Tenant,
    ) -> Result<Listing, Unavailable> {
        let link = server.link(asker).await?;
        let config = &server.config;
        let mut listing = Listing {
            id: FETCHES.fetch_add(1, Ordering::Relaxed),
            description: link.description(),
            instructions: None,
            items: Vec::new(),
            index: Default::default(),
            ttl: config.list_ttl,
            public: config.share == Share::All,
            size: 0,
        };
        let Shelf::List(kind) = shelf else {
            listing.instructions = self.pin_instructions(server, &link).await?;
            return Ok(listing);
        };

        let fetched = link.list(kind).await?;
        listing.ttl = fetched.ttl.unwrap_or(listing.ttl);
        listing.public = fetched.public.unwrap_or(listing.public) && !config.is_personal();
        listing.size = fetched.items.iter().map(|item| item.text().len()).sum();
        let mut items: Vec<_> =
            fetched.items.iter().filter_map(|it| Item::new(config, kind, it)).collect();
        if items.len() < fetched.items.len() {
            tracing::warn!(server = %config.name, "left out entries of {} with no usable name", kind.method());
        }
        if kind == ListKind::Tools {
            items.retain(|item| config.offers(&item.name));
            items = self.pin_tools(server, items).await?;
        }
        // Of two entries with one name, a client could be shown one and get the other.
        for item in items {
            let [by_own, by_merged] = &mut listing.index;
            if !by_own.contains_key(&item.name) && !by_merged.contains_key(&item.merged_name) {
                by_own.insert(item.name.clone(), listing.items.len());
                by_merged.insert(item.merged_name.clone(), listing.items.len());
                listing.items.push(item);
            }
        }
        Ok(listing)
    }

    async fn pin_instructions(
        &self,
        server: &Server,
        link: &Link,
    ) -> Result<Option<String>, Unavailable> {
        let instructions = link.description().instructions.clone();
        let sighting = instructions.as_deref().map(|text| Sighting::new("", Json::from(text)));
        let states = self.sight(server, "instructions", sighting.into_iter().collect()).await?;
        Ok(instructions.filter(|_| !states.contains(&PinState::Pending)))
    }

    async fn pin_tools(&self, server: &Server, items: Vec<Item>) -> Result<Vec<Item>, Unavailable> {
        let sightings: Vec<_> =
            items.iter().map(|it| Sighting::new(&it.name, it.definition.to_json())).collect();
        let digests: Vec<_> = sightings.iter().map(|sighting| sighting.digest).collect();
        let states = self.sight(server, "tools", sightings).await?;
        let ready = |((item, digest), state): ((Item, _), _)| {
            let tool = Tool::new(&server.config, &item.definition, digest, state).inspect_err(|error| {
                tracing::warn!(server = %server.name(), tool = ?item.name, %error, "left out a tool");
            });
            Some(Item { tool: Some(Arc::new(tool.ok()?)), ..item })
        };
        Ok(items.into_iter().zip(digests).zip(states).filter_map(ready).collect())
    }

    async fn sight(
        &self,
        server: &Server,
        part: &'static str,
        sightings: Vec<Sighting>,
    ) -> Result<Vec<PinState>, lockgate_store::Error> {
        self.store
            .sight(server.name().as_str().into(), part, sightings, server.config.follow_changes)
            .await
    }
}
