//! What each caller may search, kept so that a search costs neither decisions nor an index.

use std::sync::Arc;
use std::time::Duration;

use lockgate_config::Config;
use lockgate_wire::{Json, ListKind, RpcError};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tracing::debug;

use super::{Directory, Embedder};
use crate::catalog::pages::Key;
use crate::catalog::{lists, weight};
use crate::{Caller, Engine, StartError};

/// The size of the directories that are kept, in bytes.
const CAPACITY: usize = 128 << 20;
/// How many callers' decisions are remembered.
const CALLERS: u64 = 20_000;
const IDLE: Duration = Duration::from_hours(1);

#[derive(Debug, Clone)]
pub(crate) struct Directories {
    embedder: Option<Arc<Embedder>>,
    /// From one caller's key to that of all for whom policy decides alike.
    alike: Cache<Key, Key>,
    /// By the latter, with the tools that stand in for servers which want an account.
    kept: Cache<(Key, Vec<Json>), Arc<Directory>>,
}

impl Directories {
    /// Tools' embeddings are taken over from `earlier`, whose `[search]` must be the same.
    pub(crate) fn new(config: &Config, earlier: Option<&Self>) -> Result<Self, StartError> {
        let embedder = match (earlier, &config.search) {
            (Some(earlier), _) => earlier.embedder.clone(),
            (None, Some(search)) => Some(Embedder::new(search).map_err(StartError::Search)?.into()),
            (None, None) => None,
        };
        let kept = Cache::builder()
            .max_capacity(CAPACITY as u64)
            // What is too large to be kept would be made anew for every search.
            .weigher(|_, directory: &Arc<Directory>| weight(directory.size().min(CAPACITY / 2)))
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE);
        let alike = Cache::builder()
            .max_capacity(CALLERS)
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(IDLE);
        Ok(Self { embedder, alike: alike.build(), kept: kept.build() })
    }
}

impl Engine {
    /// The tools that the caller's route would list if it had no search, but for the gateway's own.
    pub(super) async fn directory(&self, caller: &Caller) -> Result<Arc<Directory>, RpcError> {
        let kind = ListKind::Tools;
        let mut listings = self.listings(caller, Some(kind)).await?;
        let policy = self.policy();
        let absent = listings.extract_if(.., |(_, listing)| listing.is_none());
        let stand_ins = absent.filter_map(|(server, _)| lists::stand_in(caller, &policy, &server));
        let stand_ins = Vec::from_iter(stand_ins);
        let key = Key::new(caller, kind, &policy, &listings, false);
        let directories = &self.catalog().directories;
        if let Some(alike) = directories.alike.get(&key)
            && let Some(directory) = directories.kept.get(&(alike, stand_ins.clone()))
        {
            return Ok(directory);
        }

        let Directories { embedder, alike, kept } = directories.clone();
        let asker = caller.clone();
        let make = move || {
            let common = alike.get_with_by_ref(&key, || {
                debug!(principal = %asker.principal.id(), "deciding what a search may show");
                key.for_all_with(&lists::decisions(&asker, kind, &policy, &listings))
            });
            kept.get_with((common, stand_ins.clone()), || {
                let mut definitions = lists::entries(&asker, kind, &policy, &listings);
                definitions.extend_from_slice(&stand_ins);
                debug!(tools = definitions.len(), "making a search index");
                Arc::new(Directory::new(definitions, embedder.clone()))
            })
        };
        // However small the request, this work grows with the set.
        self.compute(caller.principal.id(), usize::MAX, make).await.map_err(RpcError::internal)
    }
}
