//! A gateway in this process: the engine behind its two listeners.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use lockgate_config::{Addresses, Config, Shutdown, Source};
use lockgate_engine::Engine;
use lockgate_policy::Policy;
use lockgate_server::{Listener, serve_agents, serve_router};
use lockgate_system::{open_files_limit, raise_open_files_limit};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::reload::Reloader;

/// The most file descriptors that the admin listener takes.
const PEOPLES_FILES: usize = 2048;

#[derive(Debug)]
pub(crate) struct Gateway {
    /// With the ports that were really bound.
    pub(crate) addresses: Addresses,
    engine: Engine,
    /// The listeners, and any reloader.
    tasks: JoinSet<()>,
    stop: CancellationToken,
}

pub(crate) fn read_policy(path: &Path) -> Result<Policy> {
    Ok(Policy::compile(&Source::read(path)?)?)
}

impl Gateway {
    pub(crate) async fn start(config: Config, policy: Policy) -> Result<Self> {
        // Every waiting client holds a connection, and the usual soft limit is 256 or 1,024.
        if let Err(error) = raise_open_files_limit() {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
        // What the listeners leave is for servers and the store.
        let eighth = open_files_limit() / 8;
        // Binding comes first, so that a port in use leaves no start in the log.
        let agents = Listener::bind(&config.agents, &config.limits, 6 * eighth)?;
        let admin = Listener::bind(&config.admin, &config.limits, eighth.min(PEOPLES_FILES))?;
        let addresses = Addresses { agents_url: agents.url.clone(), admin_url: admin.url.clone() };
        let engine = Engine::start(Arc::new(config), Arc::new(policy), own_executable()?).await?;

        let (mut tasks, stop) = (JoinSet::new(), CancellationToken::new());
        let router = lockgate_admin::router(engine.clone());
        let in_force = engine.clone();
        tasks.spawn(serve_router(admin, move || in_force.config().limits, router, stop.clone()));
        tasks.spawn(serve_agents(agents, engine.clone(), stop.clone()));
        Ok(Self { addresses, engine, tasks, stop })
    }

    /// Keeps the config and the policy in step with their files, until the gateway stops.
    pub(crate) fn follow_files(&mut self, reloader: Reloader) {
        self.tasks.spawn(reloader.follow(self.engine.clone(), self.stop.clone()));
    }

    /// Turns `/readyz`, lets calls and connections drain, then stops the servers and closes the log.
    pub(crate) async fn stop(mut self) {
        let Shutdown { notice, drain } = self.engine.config().shutdown;
        self.engine.give_notice();
        tracing::info!("stopping");
        sleep(notice).await;
        self.stop.cancel();
        let draining = async {
            while self.tasks.join_next().await.is_some() {}
            self.engine.drain().await;
        };
        if timeout(drain, draining).await.is_err() {
            tracing::warn!("`shutdown.drain` has passed; what still runs is cut off");
        }
        self.engine.shutdown().await;
    }
}

/// This binary, which also supervises the servers' processes.
pub(crate) fn own_executable() -> Result<std::path::PathBuf> {
    std::env::current_exe().context("cannot find the lockgate binary itself")
}
