//! Putting another config and policy in force, together or not at all.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_config::{Changes, Config};
use lockgate_core::Rules;
use lockgate_identity::Identity;
use lockgate_outbox::Outbox;
use lockgate_policy::Policy;
use lockgate_wire::Json;

use crate::catalog::Catalog;
use crate::{Engine, StartError, provider};

/// The sections that say what is delivered, and where.
const DELIVERIES: [&str; 4] = ["webhooks", "slack", "sinks", "audit"];

/// One config and one policy, with all that is made from them.
#[derive(Debug)]
pub(crate) struct Edition {
    pub(crate) rules: Arc<Rules>,
    pub(crate) identity: Arc<Identity>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) loaded: Timestamp,
}

/// What has led to a reload.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// A file may have changed.
    File,
    /// An operator has asked for it.
    Signal,
}

/// Why files that are sound were not put in force.
#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    /// The rest of the config was checked against these settings, so it cannot apply without them.
    #[error("a change of `{}` needs a restart", .0.join("`, `"))]
    Restart(Vec<&'static str>),
    /// An editor empties a file before it writes it.
    #[error("the {0} file is empty, as if it were still being written")]
    Empty(&'static str),
    /// Something cannot be made from them, or the reload cannot be recorded.
    #[error(transparent)]
    Start(#[from] StartError),
}

impl Engine {
    /// Puts `config` and `policy` in force, and returns whether that was news. One reload must end
    /// before the next begins.
    pub async fn reload(
        &self,
        config: Config,
        policy: Policy,
        trigger: Trigger,
    ) -> Result<bool, ReloadError> {
        let old = self.edition();
        let changes = config.settings.since(&old.rules.config.settings);
        let is_new_policy = policy.version() != old.rules.policy.version();
        let differs = is_new_policy || !changes.sections().is_empty();
        if !differs && trigger == Trigger::File && self.refusal().is_none() {
            return Ok(false);
        }
        old.may_give_way(&config, &policy, &changes)?;
        let new = Arc::new(self.next_edition(&old, config, policy, &changes).await?);

        let mut reloaded = record(Event::ConfigReloaded, trigger);
        reloaded.policy = Some(new.rules.policy.version().to_owned());
        reloaded.detail.insert("changed".into(), changes.sections().into_iter().collect());
        self.store().recorder.log(reloaded, &[]).await.map_err(StartError::from)?;
        if is_new_policy {
            self.log_policy(&new.rules.policy).await.map_err(StartError::from)?;
        }

        // In this order, no call is admitted under the old rules and the new servers.
        self.store().enforce(&new.rules);
        self.0.edition.store(new.clone());
        self.0.refusal.store(None);
        self.retire_servers(&old.catalog, &new.catalog);
        if differs {
            new.catalog.announce_reload();
        }
        if !Arc::ptr_eq(&old.outbox, &new.outbox) {
            old.outbox.stop().await;
            new.outbox.begin().await;
        }
        Ok(true)
    }

    /// Makes known that the files on disk are not in force, and why. The same again is no news.
    pub async fn refuse_reload(&self, fault: String, trigger: Trigger) {
        let earlier = self.0.refusal.swap(Some(Arc::new(fault.clone())));
        if trigger == Trigger::File && earlier.as_deref() == Some(&fault) {
            return;
        }
        tracing::error!(%fault, "not reloaded; the old config and policy stay in force");
        let (refused, note) = (record(Event::ConfigRefused, trigger), Json::from(fault.as_str()));
        // The writer has logged any fault of its own.
        self.store().recorder.log(refused, &[("note", &note)]).await.ok();
    }

    /// Why the last reload was refused, if it was.
    pub fn refusal(&self) -> Option<String> {
        self.0.refusal.load().as_deref().cloned()
    }

    /// When the config and the policy in force were loaded.
    pub fn loaded(&self) -> Timestamp {
        self.edition().loaded
    }

    pub(crate) fn edition(&self) -> Arc<Edition> {
        self.0.edition.load_full()
    }

    /// A policy's text is in the log before it decides anything.
    pub(crate) async fn log_policy(&self, policy: &Policy) -> Result<(), lockgate_store::Error> {
        let mut loaded = Record::new(Timestamp::now(), Event::PolicyLoaded);
        loaded.policy = Some(policy.version().to_owned());
        self.store().recorder.log(loaded, &[("policy", &Json::from(policy.text()))]).await.map(drop)
    }

    /// Starts no process and delivers nothing, so it can be dropped without a trace.
    async fn next_edition(
        &self,
        old: &Edition,
        config: Config,
        policy: Policy,
        changes: &Changes,
    ) -> Result<Edition, StartError> {
        let (config, store) = (Arc::new(config), self.store());
        let identity = provider::identity(&config, store, Some(&old.identity))?.into();
        let catalog = old.catalog.after(&config, changes)?.into();
        let outbox = if DELIVERIES.iter().any(|section| changes.touch(section)) {
            Outbox::prepare(&config, store).await?.into()
        } else {
            old.outbox.clone()
        };
        let generation = old.rules.generation + 1;
        let rules =
            Rules { config, policy: policy.into(), vault: store.vault().clone(), generation };
        Ok(Edition { rules: rules.into(), identity, catalog, outbox, loaded: Timestamp::now() })
    }
}

impl Edition {
    fn may_give_way(
        &self,
        config: &Config,
        policy: &Policy,
        changes: &Changes,
    ) -> Result<(), ReloadError> {
        let is_blank = |policy: &Policy| policy.text().trim().is_empty();
        if config.settings.is_empty() && !self.rules.config.settings.is_empty() {
            return Err(ReloadError::Empty("config"));
        }
        if is_blank(policy) && !is_blank(&self.rules.policy) {
            return Err(ReloadError::Empty("policy"));
        }
        let fixed = changes.needing_restart();
        if fixed.is_empty() { Ok(()) } else { Err(ReloadError::Restart(fixed)) }
    }
}

fn record(event: Event, trigger: Trigger) -> Record {
    let mut record = Record::new(Timestamp::now(), event);
    let word = if trigger == Trigger::File { "file" } else { "signal" };
    record.detail.insert("trigger".into(), word.into());
    record
}
