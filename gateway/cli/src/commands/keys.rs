//! `lockgate keys`

use std::path::Path;

use anyhow::{Result, ensure};
use lockgate_admin::api::audit::Deadline;
use lockgate_admin::api::keys::{IssuedKey, Key, KeyRotation, KeyState, NewKey};
use lockgate_config::{Callers, HumanDuration, KeyKind, StoreConfig, key_names, policy_path};
use lockgate_identity::{Identity, KeyError, check_roles};
use lockgate_policy::Subject;
use lockgate_store::{Access, OFFLINE_ACTOR, Store};

use crate::admin::{Context, NOTHING, segment};
use crate::gateway::read_policy;
use crate::terminal::{Line, Row, bad, dim, note, plain, say, time, warning};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Make a key, and print its secret once
    ///
    /// The secret stands alone on stdout.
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
        /// When it stops working: 90d from now, 2026-12-01 (in UTC) or RFC 3339
        #[arg(long, value_name = "TIME")]
        expires: Option<Deadline>,
        /// Write to the store itself, which needs no key and no running gateway
        #[arg(long)]
        offline: bool,
    },
    /// List the keys of the config and of the store
    List,
    /// Give a key another secret, and print that once; its runs and budgets stay
    Rotate {
        /// The key's name
        name: String,
        /// How long the old secret goes on working; 0s for one that has leaked
        #[arg(long, value_name = "DURATION", default_value = "24h")]
        overlap: HumanDuration,
        /// When the key stops working, if that is to change
        #[arg(long, value_name = "TIME")]
        expires: Option<Deadline>,
    },
    /// Revoke a key, from its next request on
    Revoke {
        /// The key's name
        name: String,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Create { name, kind, roles, user, require_run, expires, offline } => {
                let key = NewKey { name, kind, roles, user, require_run, expires };
                let issued = if offline {
                    create_offline(&context.config, key).await?
                } else {
                    context.admin()?.post("/keys", &key).await?
                };
                context.print(&issued, hand_over)
            }
            Self::List => context
                .list::<Key>(context.admin()?.all("/keys", NOTHING).await?, "There are no keys."),
            Self::Rotate { name, overlap, expires } => {
                let rotation = KeyRotation { overlap: Some(overlap), expires };
                let issued = context.admin()?.post(&path(&name, "rotate"), &rotation).await?;
                context.print(&issued, |IssuedKey { key, secret }| {
                    let old = if overlap.0.is_zero() {
                        "has stopped working".to_owned()
                    } else {
                        format!("works for {overlap} more")
                    };
                    note(format!(
                        "The old secret of {} {old}. The new one is shown only now:",
                        key.name
                    ));
                    say(secret.as_str());
                    note_expiry(key);
                })
            }
            Self::Revoke { name } => {
                let key: Key = context.admin()?.post(&path(&name, "revoke"), NOTHING).await?;
                context.print(&key, |key| say(format!("Revoked the key {}.", key.name)))
            }
        }
    }
}

/// With its prefix, no name is a segment that a path would drop.
fn path(name: &str, action: &str) -> String {
    format!("/keys/key:{}/{action}", segment(Subject::key_in(name).unwrap_or(name)))
}

/// The store of a config whose other parts need not load.
pub(super) fn offline_store(config: &Path) -> Result<Store> {
    Ok(Store::open(&StoreConfig::load(config)?, Access::Offline)?)
}

pub(super) async fn create_offline(config: &Path, key: NewKey) -> Result<IssuedKey> {
    ensure!(!key_names(config)?.contains(&key.name), KeyError::Taken(key.name));
    check_roles_offline(config, &key.roles)?;
    let store = offline_store(config)?;
    let identity = Identity::of_store(store.clone());
    let issued = identity.create_key(key.into(), OFFLINE_ACTOR).await?;
    store.consolidate().await;
    Ok(issued.into())
}

/// This is the way back in when all else fails, so a policy that cannot be read does not bar it.
fn check_roles_offline(config: &Path, roles: &[String]) -> Result<()> {
    if roles.is_empty() {
        return Ok(());
    }
    let Some(policy) = policy_path(config).ok().and_then(|path| read_policy(&path).ok()) else {
        warning("the policy cannot be read, so the roles are not checked");
        return Ok(());
    };
    let mut given = Vec::new();
    if let Ok(Callers { keys, anonymous_roles }) = Callers::load(config) {
        given.extend(keys.into_values().flat_map(|(_, roles)| roles).chain(anonymous_roles));
    }
    Ok(check_roles(roles, &policy, &given)?)
}

/// The secret stands alone on stdout, so that a script can take it.
fn hand_over(IssuedKey { key, secret }: &IssuedKey) {
    note(format!("Made the {} key {}. Its secret is shown only now:", key.kind, key.name));
    say(secret.as_str());
    note_expiry(key);
    if key.roles.is_empty() {
        warning("it has no role, so no rule for a role covers it; a key gets its roles by --role");
    }
}

fn note_expiry(key: &Key) {
    if let Some(expires) = key.expires {
        note(format!("The key expires at {}.", time::exact(expires)));
    }
}

impl Row for Key {
    const HEADINGS: &[&str] = &["NAME", "KIND", "ROLES", "USER", "STATE", "EXPIRES", "LAST USED"];

    fn cells(&self) -> Vec<Line> {
        let when = |time: Option<_>| time.map(time::relative).unwrap_or_default();
        let state = match (self.state, self.created, self.rotated) {
            (KeyState::Revoked, ..) => bad(format!("revoked {}", when(self.revoked))),
            (KeyState::Expired, ..) => bad("expired"),
            (KeyState::Ended, ..) => bad("ended with its user"),
            (KeyState::Suspended, ..) => bad("its maker is not in force"),
            (KeyState::Active, None, _) => dim("in the config"),
            (KeyState::Active, made, None) => plain(format!("made {}", when(made))),
            (KeyState::Active, _, rotated) => plain(format!("rotated {}", when(rotated))),
        };
        let label = self.label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
        vec![
            plain(format!("{}{label}", self.name)),
            plain(self.kind),
            plain(self.roles.join(", ")),
            plain(self.user.as_deref().unwrap_or_default()),
            state,
            plain(when(self.expires.filter(|_| self.revoked.is_none()))),
            plain(when(self.last_used)),
        ]
    }
}
