//! The servers of one config, and their cached and pinned tools, prompts and resources.

mod apps;
mod capabilities;
mod fetch;
mod instructions;
mod item;
mod listing;
mod lists;
mod memory;
mod names;
mod notifier;
mod offering;
mod overrides;
mod pages;
mod preview;
mod resources;
pub(crate) mod search;
mod server;
mod stored;
mod survey;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use lockgate_audit::Digest;
use lockgate_config::{Changes, Config, ServerName};
use lockgate_core::Vault;
use lockgate_identity::Principal;
use lockgate_policy::{Listed, ToolFacts};
use lockgate_store::{Pin, Pins, Review, Store};
use lockgate_upstream::{AccountStore, Health, Notice, Room};
use tokio::sync::broadcast;

pub use self::preview::{Missing, Preview};
use self::search::Directories;
pub use self::survey::{Surveyed, survey};
pub(crate) use self::{item::Tool, overrides::with_fixed, server::Server};
use crate::replicas::PeerMessage;
use crate::{Engine, Route, StartError};

/// Notices that a slow listener may fall behind by, before it is told that all has changed.
const NEWS_BACKLOG: usize = 256;
/// How often a server that has left the config is checked for calls.
const RETIRE_CHECK: Duration = Duration::from_millis(200);

/// What clients may need to hear of, apart from their calls.
#[derive(Debug, Clone)]
pub(crate) enum News {
    /// A server has said something.
    Notice(Arc<(ServerName, Notice)>),
    /// Another config or policy is in force.
    Reloaded,
}

#[derive(Debug)]
pub(crate) struct Catalog {
    servers: Vec<Arc<Server>>,
    /// By name, and by the shorter prefix that a long name has in merged names.
    by_prefix: HashMap<String, Arc<Server>>,
    /// The servers that each tool set draws on.
    by_set: HashMap<ServerName, Vec<Arc<Server>>>,
    pages: pages::Cache,
    directories: Directories,
    shared: Arc<Shared>,
}

/// What all servers use. It outlives a reload.
#[derive(Debug)]
struct Shared {
    listings: fetch::Cache,
    news: broadcast::Sender<News>,
    accounts: AccountStore,
    pins: Pins,
    room: Arc<OnceLock<Arc<dyn Room>>>,
    vault: Arc<Vault>,
    supervisor: PathBuf,
}

/// A size in bytes, as a cache weighs it.
fn weight(bytes: usize) -> u32 {
    // Every entry takes some, so that many small ones are bounded too.
    u32::try_from(bytes + 256).unwrap_or(u32::MAX)
}

impl Catalog {
    pub(crate) fn new(
        config: &Config,
        store: Store,
        supervisor: PathBuf,
    ) -> Result<Self, StartError> {
        let page = format!("{}/accounts", config.admin.base_url());
        let shared = Shared {
            listings: fetch::cache(),
            vault: store.vault().clone(),
            news: broadcast::Sender::new(NEWS_BACKLOG),
            accounts: AccountStore { store: store.accounts, page },
            pins: store.pins,
            room: Arc::default(),
            supervisor,
        };
        Self::build(config, shared.into(), Directories::new(config, None)?, |_| None)
    }

    /// The catalog of `config`. A server whose settings are the same stays the same server.
    pub(crate) fn after(&self, config: &Config, changes: &Changes) -> Result<Self, StartError> {
        let earlier = (!changes.touch("search")).then_some(&self.directories);
        Self::build(config, self.shared.clone(), Directories::new(config, earlier)?, |name| {
            self.server(name).filter(|_| !changes.touch(&format!("servers.{name}")))
        })
    }

    fn build<'a>(
        config: &Config,
        shared: Arc<Shared>,
        directories: Directories,
        unchanged: impl Fn(&str) -> Option<&'a Arc<Server>>,
    ) -> Result<Self, StartError> {
        let mut servers = Vec::new();
        let mut by_prefix = HashMap::new();
        for settings in &config.servers {
            let name = &settings.name;
            let server = match unchanged(name) {
                Some(server) => server.clone(),
                None => Server::new(config, settings, &shared)
                    .map_err(|cause| StartError::Server(name.clone(), cause))?,
            };
            // Where one server's prefix is another's name, the name wins.
            by_prefix.entry(names::prefix(name)).or_insert(server.clone());
            by_prefix.insert(name.to_string(), server.clone());
            servers.push(server);
        }
        let mut by_set = HashMap::new();
        for (name, set) in &config.tool_sets {
            let drawn = servers.iter().filter(|it| set.draws_on(it.name()));
            by_set.insert(name.clone(), drawn.cloned().collect());
        }
        Ok(Self { servers, by_prefix, by_set, pages: pages::cache(), directories, shared })
    }

    pub(crate) fn server(&self, name: &str) -> Option<&Arc<Server>> {
        self.by_prefix.get(name).filter(|server| server.name().as_str() == name)
    }

    /// The servers that `route` addresses.
    pub(crate) fn on(&self, route: &Route) -> &[Arc<Server>] {
        match route {
            Route::All => &self.servers,
            Route::One(name) => self.server(name).map(std::slice::from_ref).unwrap_or_default(),
            Route::Set(set) => self.by_set.get(&set.name).map(Vec::as_slice).unwrap_or_default(),
        }
    }

    pub(crate) fn news(&self) -> broadcast::Receiver<News> {
        self.shared.news.subscribe()
    }

    /// Tells every client that its lists may have changed.
    pub(crate) fn announce_reload(&self) {
        self.shared.news.send(News::Reloaded).ok();
    }

    pub(crate) async fn shutdown(&self) {
        join_all(self.servers.iter().map(|server| server.upstream.shutdown())).await;
    }
}

impl Engine {
    /// Has servers' large answers wait for `room`, and count in it.
    pub fn keep_answers_within(&self, room: Arc<dyn Room>) {
        self.catalog().shared.room.get_or_init(|| room);
    }

    /// Each server's health.
    pub fn servers(&self) -> Vec<(ServerName, Health)> {
        let catalog = self.catalog();
        catalog.servers.iter().map(|it| (it.name().clone(), it.upstream.health())).collect()
    }

    /// Each server's tools, as it last listed them. No server is asked.
    pub fn listed_tools(&self) -> Listed {
        let names = |it: &Arc<Server>| (it.name().to_string(), it.tool_names.lock().clone());
        self.catalog().servers.iter().map(names).collect()
    }

    /// Where overrides and tool sets do not fit what a server last listed. It is not asked.
    pub fn config_faults(&self, name: &str) -> Vec<String> {
        let Some(server) = self.catalog().server(name).cloned() else { return Vec::new() };
        let mut faults = server.override_faults.lock().clone();
        let tools = server.tool_names.lock().clone();
        if let Some(tools) = tools {
            faults.extend(self.config().tool_sets.values().flat_map(|it| it.faults(name, &tools)));
        }
        faults
    }

    /// Reviews a definition, and tells the clients. Returns whether there is one that this applies to.
    pub async fn review(
        &self,
        server: &str,
        tool: &str,
        digest: Digest,
        review: Review,
        actor: &str,
    ) -> Result<bool, lockgate_store::Error> {
        let pins = &self.store().pins;
        let found = pins.review(server.into(), tool.into(), digest, review, actor.into()).await?;
        if found && review != Review::Dismiss {
            self.pins_changed(server);
            self.tell_replicas(&PeerMessage::Reviewed { server: server.into() }).await?;
        }
        Ok(found)
    }

    pub(crate) fn pins_changed(&self, server: &str) {
        if let Some(server) = self.catalog().server(server) {
            server.notifier.announce_review();
        }
    }

    /// Reads the servers' tools and instructions again, so that the pins show what they offer now.
    pub async fn refresh_tools(&self, asker: &Arc<Principal>) {
        join_all(self.catalog().servers.iter().map(|server| server.refresh(asker.id()))).await;
    }

    /// What policy may believe of a definition.
    pub fn tool_facts(&self, pin: &Pin) -> ToolFacts {
        let definition = pin.definition.as_object().unwrap_or_default();
        item::facts(self.config().server(&pin.server).map(Arc::as_ref), &definition, pin.state)
    }

    /// Stops each server of `old` that `new` lacks, once no call or request has it any more.
    pub(crate) fn retire_servers(&self, old: &Catalog, new: &Catalog) {
        for server in &old.servers {
            if new.server(server.name()).is_some_and(|it| Arc::ptr_eq(it, server)) {
                continue;
            }
            let upstream = server.upstream.clone();
            let users = Arc::downgrade(server);
            self.0.drivers.spawn(async move {
                while users.strong_count() > 0 {
                    tokio::time::sleep(RETIRE_CHECK).await;
                }
                upstream.shutdown().await;
            });
        }
    }
}
