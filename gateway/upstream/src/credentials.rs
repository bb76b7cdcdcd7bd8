//! The tokens that go to a server: the gateway's own, or each caller's.
//!
//! An `authority` reaches a server's authorization server, within the origins that the config
//! allows. `minted` tokens need nobody's help and live in memory. Those of `accounts` begin with a
//! `flow` in a browser and live in the store.

mod accounts;
mod authority;
mod challenge;
mod client;
mod discovery;
mod error;
mod flow;
mod minted;
mod token;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue};
use lockgate_config::{ExposeSecret, Grant, SecretString};
use moka::sync::Cache;

pub use accounts::{Accounts, Keeping};
pub(crate) use authority::Authority;
use challenge::Challenge;
pub use client::client_metadata;
pub use error::CredentialError;
pub use flow::{Callback, Flow};
use minted::Minted;

use crate::secrets::Issued;
use crate::{Error, Tenant};

/// How long an unused principal, or its token, stays in memory.
const REMEMBER: Duration = Duration::from_hours(24);

type Result<T, E = CredentialError> = std::result::Result<T, E>;

/// Who stands behind a principal.
#[derive(Debug, Clone)]
pub struct Holder {
    /// The person whose accounts it uses, if it has one.
    pub person: Option<String>,
    /// The JWT that it presented, to exchange.
    pub token: Option<SecretString>,
}

/// The tokens of one server.
pub(crate) struct Credentials {
    source: Source,
    holders: Cache<Arc<str>, Holder>,
    issued: Issued,
}

/// The tokens of one tenant.
#[derive(Debug, Clone)]
pub(crate) struct Bearer {
    credentials: Arc<Credentials>,
    principal: Option<Arc<str>>,
}

enum Source {
    Own(Minted),
    Exchanged(Minted),
    /// None where there is no store.
    Accounts(Option<Accounts>),
}

impl Credentials {
    /// Each token that is sent is noted in `issued`.
    pub(crate) fn new(authority: Authority, keeping: Option<Keeping>, issued: Issued) -> Self {
        let source = match authority.oauth.grant {
            Grant::ClientCredentials => Source::Own(Minted::new(authority)),
            Grant::TokenExchange => Source::Exchanged(Minted::new(authority)),
            Grant::User => Source::Accounts(keeping.map(|it| Accounts::new(authority, it))),
        };
        Self { source, holders: Cache::builder().time_to_idle(REMEMBER).build(), issued }
    }

    pub(crate) fn accounts(&self) -> Option<&Accounts> {
        match &self.source {
            Source::Accounts(accounts) => accounts.as_ref(),
            _ => None,
        }
    }

    /// Notes who stands behind `principal`. True if that was somebody else before.
    pub(crate) fn meet(&self, principal: &Arc<str>, mut holder: Holder) -> bool {
        let known = self.holders.get(principal);
        let has_changed = known.as_ref().is_some_and(|known| known.person != holder.person);
        let earlier = known.filter(|_| !has_changed).and_then(|known| known.token);
        let is_needed = matches!(self.source, Source::Exchanged(_));
        holder.token = holder.token.or(earlier).filter(|_| is_needed);
        self.holders.insert(principal.clone(), holder);
        has_changed
    }

    /// The principals that `person` has been seen behind.
    pub(crate) fn principals_of(&self, person: &str) -> Vec<Arc<str>> {
        let theirs = self.holders.iter().filter(|(_, it)| it.person.as_deref() == Some(person));
        theirs.map(|(principal, _)| Arc::unwrap_or_clone(principal)).collect()
    }

    pub(crate) fn bearer(self: &Arc<Self>, tenant: &Tenant) -> Bearer {
        Bearer { credentials: self.clone(), principal: tenant.principal.clone() }
    }
}

impl Bearer {
    /// The `Authorization` header to send, in place of one that the server has `refused`.
    pub(crate) fn authorization<'a>(
        &'a self,
        refused: Option<&'a HeaderValue>,
    ) -> BoxFuture<'a, Result<HeaderValue, Error>> {
        Box::pin(async move {
            let refused = refused.and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
            let token = self.token(refused).await?;
            self.credentials.issued.note(&token);
            Ok(token::header(&format!("Bearer {token}"))?)
        })
    }

    /// What the user can do about a last 401, or about a 403 with these `headers`, if anything.
    pub(crate) fn remedy(&self, forbidden: Option<&HeaderMap>) -> BoxFuture<'_, Option<Error>> {
        let challenge = forbidden.map(Challenge::of);
        Box::pin(async move {
            let (accounts, person) = (self.credentials.accounts()?, self.holder()?.person?);
            let remedy = match challenge {
                None => accounts.not_connected(&person),
                Some(it) if it.wants_scope => accounts.step_up(&person, it.scopes?).await,
                Some(_) => return None,
            };
            Some(remedy.into())
        })
    }

    /// The tokens to strike from what the server says.
    pub(crate) fn issued(&self) -> Issued {
        self.credentials.issued.clone()
    }

    async fn token(&self, refused: Option<&str>) -> Result<String> {
        match &self.credentials.source {
            Source::Own(minted) => minted.token(None, refused).await,
            Source::Exchanged(minted) => {
                let jwt = self.holder().and_then(|holder| holder.token);
                let subject = self.principal.as_ref().zip(jwt.as_ref());
                let (principal, jwt) = subject.ok_or(CredentialError::NoJwt)?;
                minted.token(Some((principal, jwt.expose_secret())), refused).await
            }
            Source::Accounts(accounts) => {
                let found = accounts.as_ref().zip(self.holder().and_then(|holder| holder.person));
                let (accounts, person) = found.ok_or(CredentialError::NoUser)?;
                accounts.token(&person, refused).await
            }
        }
    }

    fn holder(&self) -> Option<Holder> {
        self.credentials.holders.get(self.principal.as_ref()?)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}
