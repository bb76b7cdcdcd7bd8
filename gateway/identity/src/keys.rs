//! Making, listing and revoking keys.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use lockgate_config::SecretString;
use lockgate_store::{Key, KeyFilter, KeyHash};

use crate::Identity;

/// Lets secret scanners recognize a key that has leaked.
const PREFIX: &str = "lgk_";
const MAX_NAME: usize = 64;
const MAX_USER: usize = 320;

/// A key that has just been made. This is the only time that its secret is known.
#[derive(Debug)]
pub struct NewKey {
    /// The key, as stored.
    pub key: Key,
    /// What its holder sends.
    pub secret: SecretString,
}

/// Why a key was not made or revoked.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    /// A name stands in records for ever, so it is no place for free text.
    #[error(
        "{0:?} cannot name a key or a role; use up to {MAX_NAME} letters, digits, `.`, `_` and `-`"
    )]
    BadName(String),
    /// An empty user would make one person of all who have it.
    #[error("`user` must be up to {MAX_USER} characters, with no space at either end")]
    BadUser,
    /// Old records must keep meaning the old key.
    #[error("there is or was a key named `{0}`, and names are never used twice; choose another")]
    Taken(String),
    /// There is no such key in force.
    #[error("no key named `{0}` is in force")]
    NotFound(String),
    /// The key is in the config file.
    #[error("the key `{0}` is set in the config file; remove it there")]
    Configured(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
}

impl Identity {
    /// Makes a key with a fresh secret.
    pub async fn create_key(&self, key: Key, actor: &str) -> Result<NewKey, KeyError> {
        if let Some(name) = key.roles.iter().chain([&key.name]).find(|name| !is_name(name)) {
            return Err(KeyError::BadName(name.clone()));
        }
        let is_user = |user: &String| (1..=MAX_USER).contains(&user.len()) && user.trim() == user;
        if !key.user.as_ref().is_none_or(is_user) {
            return Err(KeyError::BadUser);
        }
        let taken = KeyError::Taken(key.name.clone());
        if self.configured_key(&key.name).is_some() {
            return Err(taken);
        }
        let secret = format!("{PREFIX}{}", BASE64.encode(rand::random::<[u8; 32]>()));
        let key = self.store.create_key(key, KeyHash::of(&secret), actor.to_owned()).await?;
        Ok(NewKey { key: key.ok_or(taken)?, secret: secret.into() })
    }

    /// Revokes a stored key, from the next request on.
    pub async fn revoke_key(&self, name: &str, actor: &str) -> Result<(), KeyError> {
        if self.configured_key(name).is_some() {
            return Err(KeyError::Configured(name.to_owned()));
        }
        let revoking = self.revoking.clone().write_owned().await;
        self.seen.invalidate_all();
        // The lock must outlast the flush, even if the caller gives up halfway.
        let (store, key, actor) = (self.store.clone(), name.to_owned(), actor.to_owned());
        let revoked = tokio::spawn(async move {
            let _revoking = revoking;
            store.revoke_key(key, actor).await
        });
        let revoked = revoked.await.unwrap_or(Err(lockgate_store::Error::Closed))?;
        if revoked { Ok(()) } else { Err(KeyError::NotFound(name.to_owned())) }
    }

    /// The keys of the config and the store, revoked ones too, by name.
    pub async fn keys(&self) -> Result<Vec<Key>, lockgate_store::Error> {
        let mut keys = self.store.keys(KeyFilter::All).await?;
        keys.retain(|key| self.configured_key(&key.name).is_none());
        keys.extend(self.configured.values().map(|(key, _)| key.clone()));
        keys.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(keys)
    }
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
