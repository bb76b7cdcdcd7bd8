//! Whether the person behind a credential may still use it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_config::KeyKind;
use lockgate_store::{Cutoff, Error, Issuer, Standing};

use crate::{AuthError, Identity, Principal};

/// What a token tells of its age.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TokenAge {
    pub(crate) issued: Option<Timestamp>,
    pub(crate) expires: Timestamp,
}

impl TokenAge {
    fn is_before(self, cutoff: Cutoff) -> bool {
        match self.issued {
            Some(issued) => issued <= cutoff.disabled,
            // To refuse all such tokens would keep their person out for good.
            None => Some(self.expires) <= cutoff.seen_until,
        }
    }
}

impl Identity {
    /// How long the credential that `principal` was let in with has left: zero if it has been ended,
    /// and none if it has no end. What a token has begun outlasts its expiry.
    pub async fn remaining(&self, principal: &Principal) -> Result<Option<Duration>, Error> {
        let today = match principal.secret {
            Some(secret) => self.holder(secret).await,
            None if principal.kind == KeyKind::Person => {
                self.find_person(principal.id()).await?.ok_or(AuthError::Unknown)
            }
            None => self.find(principal.id()).await?.ok_or(AuthError::Unknown),
        };
        let Some(today) = unless_refused(self.check_standing(principal).await.and(today))? else {
            return Ok(Some(Duration::ZERO));
        };
        let left = |end: Timestamp| end.duration_since(Timestamp::now()).try_into();
        Ok(today.expires.map(|end| left(end).unwrap_or_default()))
    }

    /// Refuses a credential whose person is disabled, or was since it was issued.
    pub(crate) async fn check_standing(&self, principal: &Principal) -> Result<(), AuthError> {
        // A stored key is revoked along with its person.
        if principal.subject.user.is_none() || self.issuer(principal) == Issuer::Store {
            return Ok(());
        }
        // A token family ends with its person, and word of that comes with the commit.
        let version =
            if principal.has_family { self.version_as_heard() } else { self.version().await? };
        let key = (version, principal.subject.clone());
        let standing = match self.standings.get(&key) {
            Some(standing) => standing,
            None => {
                let credential = self.store.credential(&principal.subject, self.issuer(principal));
                let standing = Box::pin(self.store.standing(credential)).await?;
                self.standings.insert(key, standing);
                standing
            }
        };
        match (standing, principal.age) {
            (Standing::Disabled, _) => Err(AuthError::Disabled),
            (Standing::Ended, _) => Err(AuthError::Ended),
            (Standing::Good(Some(cutoff)), Some(age)) if age.is_before(cutoff) => {
                Err(AuthError::Ended)
            }
            (Standing::Good(_), _) => Ok(()),
        }
    }

    pub(crate) async fn if_in_good_standing(
        &self,
        principal: Option<Arc<Principal>>,
    ) -> Result<Option<Arc<Principal>>, Error> {
        let Some(principal) = principal else { return Ok(None) };
        unless_refused(self.check_standing(&principal).await.map(|()| principal))
    }

    pub(crate) fn issuer(&self, principal: &Principal) -> Issuer {
        match (&principal.subject.key, principal.secret) {
            (None, _) if principal.is_of_provider() => Issuer::Provider,
            (None, _) => Issuer::Config(None),
            (_, Some(secret)) if self.configured.contains_key(&secret) => {
                Issuer::Config(Some(secret))
            }
            _ => Issuer::Store,
        }
    }
}

/// A store that cannot be read has refused nothing.
fn unless_refused<T>(outcome: Result<T, AuthError>) -> Result<Option<T>, Error> {
    match outcome {
        Err(AuthError::Store(cause)) => Err(cause),
        outcome => Ok(outcome.ok()),
    }
}
