//! Putting another config and policy in force, together or not at all.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_config::{Changes, Config};
use lockgate_core::Rules;
use lockgate_identity::Identity;
use lockgate_outbox::{Directory, Outbox, audience_warnings};
use lockgate_policy::Policy;
use lockgate_store::Store;

use crate::catalog::Catalog;
use crate::checks::Clients;
use crate::{Engine, StartError};

/// The sections that say what is delivered, and where.
const DELIVERIES: [&str; 7] =
    ["webhooks", "slack", "teams", "email", "sinks", "audit", "witnesses"];

/// One config and one policy, with all that is made from them.
#[derive(Debug)]
pub(crate) struct Edition {
    pub(crate) rules: Arc<Rules>,
    pub(crate) identity: Arc<Identity>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) checks: Clients,
    pub(crate) loaded: Timestamp,
}

/// What has led to a reload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "lowercase")]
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
        let new = self.prepare(&old, config, policy, &changes, trigger).await?;

        // In this order, no call is admitted under the old rules and the new servers.
        self.store().enforce(&new.rules);
        self.0.edition.store(new.clone());
        self.0.refusal.store(None);
        old.outbox.consult(Directory::new(&new.rules, &new.identity));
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
        let refused = Record::of(Event::ConfigRefused).with("trigger", trigger.to_string());
        // The writer has logged any fault of its own.
        self.store().recorder.log(refused, Some(("note", fault.as_str().into()))).await.ok();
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
        let version = Some(policy.version().to_owned());
        let loaded = Record { policy: version, ..Record::of(Event::PolicyLoaded) };
        self.store().recorder.log(loaded, Some(("policy", policy.text().into()))).await
    }

    /// Makes the next edition, and records it.
    async fn prepare(
        &self,
        old: &Edition,
        config: Config,
        policy: Policy,
        changes: &Changes,
        trigger: Trigger,
    ) -> Result<Arc<Edition>, StartError> {
        let catalog = old.catalog.after(&config, changes)?;
        let before = Some((old, changes));
        let new = Edition::new(config.into(), policy.into(), catalog, self.store(), before).await?;
        let policy = &new.rules.policy;
        let mut reloaded = Record::of(Event::ConfigReloaded).with("trigger", trigger.to_string());
        reloaded.policy = Some(policy.version().to_owned());
        let changed = Vec::from_iter(changes.sections());
        self.store().recorder.log(reloaded.with("changed", changed), None).await?;
        self.log_config(&new).await?;
        if policy.version() != old.rules.policy.version() {
            self.log_policy(policy).await?;
        }
        Ok(new.into())
    }
}

impl Edition {
    /// Starts no process and delivers nothing, so it can be dropped without a trace.
    pub(crate) async fn new(
        config: Arc<Config>,
        policy: Arc<Policy>,
        catalog: Catalog,
        store: &Store,
        before: Option<(&Self, &Changes)>,
    ) -> Result<Self, StartError> {
        policy.find_checks(config.checks.keys().map(String::as_str))?;
        for warning in audience_warnings(&config, &policy) {
            tracing::warn!("{warning}");
        }
        let checks = Clients::new(&config)?;
        let identity =
            Identity::new(&config, policy.clone(), store, before.map(|(old, _)| &*old.identity));
        let identity = identity.map_err(StartError::Provider)?.into();
        let generation = before.map_or(0, |(old, _)| old.rules.generation + 1);
        let rules: Arc<_> =
            Rules { config, policy, vault: store.vault().clone(), generation }.into();
        let outbox = match before {
            Some((old, changes)) if !DELIVERIES.iter().any(|it| changes.touch(it)) => {
                old.outbox.clone()
            }
            _ => Outbox::prepare(Directory::new(&rules, &identity), store).await?.into(),
        };
        Ok(Self {
            rules,
            identity,
            catalog: catalog.into(),
            outbox,
            checks,
            loaded: Timestamp::now(),
        })
    }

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
