//! Reading the config and the policy again, when their files change or SIGHUP comes.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::Result;
use lockgate_config::Config;
use lockgate_engine::{Engine, Trigger};
use lockgate_policy::Policy;
use lockgate_system::{Signal, catch_hangup, file_id, last_change};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::gateway::read_policy;
use crate::unmatched::Told;

/// The pause between two looks at the files. They are read once two looks agree, so that a file
/// that is written in steps, or a config and a policy that change together, are seen whole.
const LOOK: Duration = Duration::from_millis(500);
/// The pause before refused files are tried again: their fault may lie outside them.
const RETRY: Duration = Duration::from_secs(10);

/// From its making on, SIGHUP no longer ends the process.
#[derive(Debug)]
pub(crate) struct Reloader(Signal);

/// The inode, size and time of change of each file. Links are followed, so a swap of one shows.
type Stamps = Vec<Option<(u64, u64, Option<SystemTime>)>>;

impl Reloader {
    pub(crate) fn new() -> io::Result<Self> {
        catch_hangup().map(Self)
    }

    /// Returns after `stop`, but never in the middle of a reload.
    pub(crate) async fn follow(mut self, engine: Engine, stop: CancellationToken) {
        // Nothing counts as tried at first, since a file may have changed while the gateway started.
        let (mut seen, mut tried, mut tried_at) = (Stamps::new(), Stamps::new(), Instant::now());
        let mut told = Told::at_start(&engine);
        loop {
            told.catch_up(&engine).await;
            let trigger = tokio::select! {
                () = stop.cancelled() => return,
                _ = self.0.recv() => Trigger::Signal,
                () = sleep(LOOK) => Trigger::File,
            };
            let config = engine.config();
            let earlier = std::mem::replace(&mut seen, stamps(&config.inputs));
            let is_due =
                seen != tried || (engine.refusal().is_some() && tried_at.elapsed() > RETRY);
            if trigger == Trigger::File && (seen != earlier || !is_due) {
                continue;
            }
            let path = config.path.clone();
            let files =
                spawn_blocking(move || read(path)).await.unwrap_or_else(|it| Err(it.into()));
            if trigger == Trigger::File && seen != stamps(&config.inputs) {
                continue;
            }
            if let Err(fault) = apply(&engine, files, trigger).await {
                engine.refuse_reload(format!("{fault:#}"), trigger).await;
            }
            (tried, tried_at) = (seen.clone(), Instant::now());
        }
    }
}

fn stamps(files: &[PathBuf]) -> Stamps {
    let stamp = |it: fs::Metadata| (file_id(&it).1, it.len(), last_change(&it));
    files.iter().map(|file| fs::metadata(file).ok().map(stamp)).collect()
}

fn read(config: PathBuf) -> Result<(Config, Policy)> {
    let config = Config::load(&config)?;
    read_policy(&config.policy).map(|policy| (config, policy))
}

async fn apply(engine: &Engine, files: Result<(Config, Policy)>, trigger: Trigger) -> Result<()> {
    let (config, policy) = files?;
    if engine.reload(config, policy, trigger).await? {
        let (config, policy) = (engine.config(), engine.policy());
        config.warnings.iter().chain(policy.warnings()).for_each(|it| tracing::warn!("{it}"));
        tracing::info!(policy = policy.version(), "reloaded");
    }
    Ok(())
}
