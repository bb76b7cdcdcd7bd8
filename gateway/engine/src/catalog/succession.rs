//! From one config's servers to the next's.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lockgate_config::{Changes, Config, ServerConfig};
use lockgate_store::Store;
use lockgate_upstream::{AccountStore, Options};
use tokio::sync::broadcast;

use super::{Catalog, News, Server, cache, names, resources, upstream_options};
use crate::{Engine, StartError};

/// Notices that a slow listener may fall behind by, before it is told that all has changed.
const NEWS_BACKLOG: usize = 256;
/// How often a server that has left the config is checked for calls.
const RETIRING: Duration = Duration::from_millis(200);

/// What outlives a reload.
#[derive(Debug)]
pub(super) struct Lasting {
    pub(super) mentions: resources::Mentions,
    pub(super) news: broadcast::Sender<News>,
    shelves: cache::Shelves,
    accounts: AccountStore,
    supervisor: PathBuf,
}

impl Catalog {
    pub(crate) fn new(
        config: &Config,
        store: Store,
        supervisor: &Path,
    ) -> Result<Self, StartError> {
        let lasting = Lasting {
            mentions: Default::default(),
            news: broadcast::Sender::new(NEWS_BACKLOG),
            shelves: cache::Shelves::new(store.clone()),
            accounts: AccountStore { store, page: format!("{}/accounts", config.admin.base_url()) },
            supervisor: supervisor.to_owned(),
        };
        Self::of(config, Arc::new(lasting), |_| None)
    }

    /// The catalog of `config`. A server whose settings are the same stays the same server.
    pub(crate) fn after(&self, config: &Config, changes: &Changes) -> Result<Self, StartError> {
        Self::of(config, self.lasting.clone(), |name| {
            self.server(name).filter(|_| !changes.touch(&format!("servers.{name}"))).cloned()
        })
    }

    /// Tells every client that its lists may have changed.
    pub(crate) fn announce_reload(&self) {
        self.lasting.news.send(News::Reloaded).ok();
    }

    fn of(
        config: &Config,
        lasting: Arc<Lasting>,
        kept: impl Fn(&str) -> Option<Arc<Server>>,
    ) -> Result<Self, StartError> {
        let server = |server: &Arc<ServerConfig>| {
            kept(&server.name).map_or_else(|| lasting.server(config, server), Ok)
        };
        let servers = config.servers.iter().map(server).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            names: names::Servers::new(&servers),
            pages: Default::default(),
            servers,
            lasting,
        })
    }
}

impl Lasting {
    fn server(&self, config: &Config, of: &Arc<ServerConfig>) -> Result<Arc<Server>, StartError> {
        let options = upstream_options(config, of, self.supervisor.clone());
        let options = Options { accounts: Some(self.accounts.clone()), ..options };
        Server::new(of.clone(), &options, self.shelves.clone(), self.news.clone())
            .map_err(|cause| StartError::Server(of.name.clone(), cause))
    }
}

impl Engine {
    /// Stops each server of `old` that `new` lacks, once no call or request has it any more.
    pub(crate) fn retire_servers(&self, old: &Catalog, new: &Catalog) {
        let stays =
            |old: &Arc<Server>| new.server(old.name()).is_some_and(|it| Arc::ptr_eq(it, old));
        for server in old.servers.iter().filter(|server| !stays(server)) {
            let (upstream, users) = (server.upstream.clone(), Arc::downgrade(server));
            self.0.drivers.spawn(async move {
                while users.strong_count() > 0 {
                    tokio::time::sleep(RETIRING).await;
                }
                upstream.shutdown().await;
            });
        }
    }
}
