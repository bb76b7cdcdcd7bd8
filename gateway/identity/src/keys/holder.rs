//! Whose key a secret is.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_policy::Subject;
use lockgate_store::{Error, Key, KeyHash};

use crate::{AuthError, Checks, Identity, Principal};

/// A stored key that has been found by its secret.
#[derive(Debug, Clone)]
pub(crate) struct Found {
    principal: Arc<Principal>,
    maker: Option<Arc<str>>,
}

impl Identity {
    /// The principal that `key` is today, if it is in force.
    pub async fn principal_of(&self, key: Key) -> Result<Option<Arc<Principal>>, Error> {
        match key.maker.clone() {
            Some(maker) if key.is_in_force(Timestamp::now()) => {
                Box::pin(self.on_behalf_of(&maker, &Principal::of(key))).await
            }
            _ => self.in_its_own_right(key).await,
        }
    }

    /// The same, for a key that borrows from no maker.
    pub(crate) async fn in_its_own_right(&self, key: Key) -> Result<Option<Arc<Principal>>, Error> {
        if let Some((_, configured)) = self.configured_key(&key.name) {
            return self.if_in_good_standing(Some(configured.clone())).await;
        }
        let is_in_force = key.maker.is_none() && key.is_in_force(Timestamp::now());
        Ok(is_in_force.then(|| Principal::of(key)))
    }

    /// The key that the principal with this id stands for, in force or not.
    pub(crate) async fn key_of(&self, id: &str) -> Result<Option<Key>, Error> {
        let Some(name) = Subject::key_in(id) else { return Ok(None) };
        match self.configured_key(name) {
            Some((key, _)) => Ok(Some(key.clone())),
            None => self.store.key_named(name.to_owned()).await,
        }
    }

    pub(crate) async fn holder(&self, hash: KeyHash) -> Result<Arc<Principal>, AuthError> {
        if let Some((_, principal)) = self.configured.get(&hash) {
            return Ok(principal.clone());
        }
        let version = self.version().await?;
        let Found { principal, maker } = match self.seen.get(&(version, hash)) {
            Some(found) => found,
            None => {
                let found = Box::pin(self.stored_holder(hash)).await?;
                self.seen.insert((version, hash), found.clone());
                found
            }
        };
        if principal.expires.is_some_and(|expires| expires <= Timestamp::now()) {
            return Err(AuthError::Expired);
        }
        let Some(maker) = maker else { return Ok(principal) };
        Box::pin(self.on_behalf_of(&maker, &principal)).await?.ok_or(AuthError::MakerGone)
    }

    async fn stored_holder(&self, hash: KeyHash) -> Result<Found, AuthError> {
        if !self.may_be_stored(hash).await? {
            return Err(AuthError::Unknown);
        }
        let Some((key, overlap_until)) = self.store.key_with_secret(hash).await? else {
            self.checks.hashes.write().remove(&hash);
            return Err(AuthError::Unknown);
        };
        // A key of the config takes over its name, so two keys are never one principal.
        if self.configured_key(&key.name).is_some() {
            return Err(AuthError::Unknown);
        }
        let maker = key.maker.as_deref().map(Arc::from);
        let expires = key.expires.into_iter().chain(overlap_until).min();
        Ok(Found { principal: Principal::showing(Key { expires, ..key }, Some(hash)), maker })
    }

    /// All wrong keys share one read of the store, which also finds a key that is new.
    async fn may_be_stored(&self, hash: KeyHash) -> Result<bool, Error> {
        let Checks { hashes, reading, .. } = &*self.checks;
        if hashes.read().contains(&hash) {
            return Ok(true);
        }
        let read = async {
            let in_force = self.store.key_hashes().await?;
            *hashes.write() = in_force;
            Ok(())
        };
        reading.get(read).await?;
        Ok(hashes.read().contains(&hash))
    }
}
