//! A new store, with its first keys.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use lockgate_admin::api::keys::{IssuedKey, NewKey};
use lockgate_admin::api::principal_id;
use lockgate_audit::{Event, Record};
use lockgate_config::{KeyKind, SecretString, StoreConfig};
use lockgate_identity::Identity;
use lockgate_store::{Access, OFFLINE_ACTOR, Store};

/// Long enough to finish the config before the first start.
const LINK_LIFE: Duration = Duration::from_hours(24);

/// The first key of each kind.
#[derive(Debug)]
pub(crate) struct FirstKeys {
    pub(crate) agent: IssuedKey,
    pub(crate) person: IssuedKey,
    /// The token of a link that signs that person in to the console, once.
    pub(crate) link: SecretString,
}

impl FirstKeys {
    /// Makes the store. A new config may need variables that are not set yet, so none is loaded.
    pub(crate) async fn issue(data_dir: &Path) -> Result<Self> {
        let store = Store::open(&StoreConfig::embedded(data_dir.to_owned()), Access::Offline)?;
        store.recorder.log(Record::of(Event::GatewayInitialized), None).await?;
        let identity = Identity::of_store(store.clone());
        let issue = async |name: &str, kind, roles: &[&str]| {
            let roles = roles.iter().map(ToString::to_string).collect();
            let key = NewKey { name: name.to_owned(), kind, roles, ..NewKey::default() };
            identity.create_key(key.into(), OFFLINE_ACTOR).await.map(IssuedKey::from)
        };
        let keys = Self {
            agent: issue("agent", KeyKind::Agent, &["agent"]).await?,
            person: issue("admin", KeyKind::Person, &["admin", "approver"]).await?,
            link: store.sign_ins.issue_link(principal_id("admin"), LINK_LIFE).await?,
        };
        store.consolidate().await;
        Ok(keys)
    }
}
