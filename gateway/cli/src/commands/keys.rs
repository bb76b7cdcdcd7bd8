//! `lockgate keys`

use std::path::Path;

use anyhow::{Result, ensure};
use lockgate_admin::api::keys::{IssuedKey, Key, NewKey};
use lockgate_config::{KeyKind, StoreConfig, key_names};
use lockgate_identity::{Identity, KeyError};
use lockgate_store::{Access, OFFLINE_ACTOR, Store};

use crate::admin::{Context, NOTHING, segment};
use crate::terminal::{Line, Row, bad, dim, note, plain, say, time, warning};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Make a key, and print its secret once
    Create {
        /// A name that no key has or had
        name: String,
        /// `agent` calls tools; `person` uses the admin API
        #[arg(long, default_value_t)]
        kind: KeyKind,
        /// A role in the policy; may be repeated
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
        roles: Vec<String>,
        /// The person behind it; all keys of one user count as one person
        #[arg(long)]
        user: Option<String>,
        /// Refuse its calls unless they name a run
        #[arg(long)]
        require_run: bool,
        /// Write to the store itself, which needs no key and no running gateway
        #[arg(long)]
        offline: bool,
    },
    /// List the keys of the config and of the store
    List,
    /// Revoke a key, from its next request on
    Revoke {
        /// The key's name
        name: String,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Create { name, kind, roles, user, require_run, offline } => {
                let key = NewKey { name, kind, roles, user, require_run };
                let issued = if offline {
                    create_offline(&context.config, key).await?
                } else {
                    context.admin()?.post("/keys", &key).await?
                };
                context.print(&issued, hand_over)
            }
            Self::List => context
                .list::<Key>(context.admin()?.all("/keys", NOTHING).await?, "There are no keys."),
            Self::Revoke { name } => {
                let name = name.strip_prefix("key:").unwrap_or(&name);
                let path = format!("/keys/{}/revoke", segment(name));
                let key: Key = context.admin()?.post(&path, NOTHING).await?;
                context.print(&key, |key| say(format!("Revoked the key {}.", key.name)))
            }
        }
    }
}

async fn create_offline(config: &Path, key: NewKey) -> Result<IssuedKey> {
    ensure!(!key_names(config)?.contains(&key.name), KeyError::Taken(key.name));
    let store = Store::open(&StoreConfig::load(config)?, Access::Offline)?;
    let identity = Identity::of_store(store.clone());
    let issued = identity.create_key(key.into(), OFFLINE_ACTOR).await?;
    store.consolidate().await;
    Ok(issued.into())
}

/// The secret stands alone on stdout, so that a script can take it.
fn hand_over(IssuedKey { key, secret }: &IssuedKey) {
    note(format!("Made the {} key {}. Its secret is shown only now:", key.kind, key.name));
    say(secret.as_str());
    if key.roles.is_empty() {
        warning("it has no role, so no rule for a role covers it; a key gets its roles by --role");
    }
}

impl Row for Key {
    const HEADINGS: &[&str] = &["NAME", "KIND", "ROLES", "USER", "STATE"];

    fn cells(&self) -> Vec<Line> {
        let state = match (self.revoked, self.created) {
            (Some(revoked), _) => bad(format!("revoked {}", time::relative(revoked))),
            (None, Some(created)) => plain(format!("made {}", time::relative(created))),
            (None, None) => dim("in the config"),
        };
        vec![
            plain(&self.name),
            plain(self.kind),
            plain(self.roles.join(", ")),
            plain(self.user.as_deref().unwrap_or_default()),
            state,
        ]
    }
}
