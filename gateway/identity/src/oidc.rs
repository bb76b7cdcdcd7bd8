//! Principals that an OpenID provider vouches for.

mod claims;
mod error;
mod jwt;
mod provider;
mod server;
mod sign_in;
mod vouched;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use claims::Claims;
pub use error::TokenError;
use jiff::Timestamp;
pub use jwt::{Jwt, SigningKey};
use lockgate_config::{Config, KeyKind, Oidc, Reach};
use lockgate_net::HttpClient;
use lockgate_policy::Subject;
use lockgate_store::{Issuer, KeyHash, Principals, SeenPrincipal, Standing, Store, Vault};
use moka::sync::Cache;
pub use provider::ProviderError;
pub use server::{
    Answer, Authorization, AuthorizationRequest, AuthorizationServer, ClientCredentials, Consent,
    Journey, OAuthError, Onward, Provenance, TokenRequest, Tokens,
};
pub use sign_in::{Arrival, Callback, Departure, SignInError};
use tokio::sync::Semaphore;

use self::claims::LEEWAY;
use self::provider::Provider;
use crate::standing::TokenAge;
use crate::strangers::Queue;
use crate::{AuthError, Entrance, Principal};

/// How long a token is taken without another look at the provider's keys.
const TRUSTED_FOR: Duration = Duration::from_mins(1);
const CACHED_TOKENS: u64 = 20_000;
/// How long an unused token is remembered as one that has passed.
const REMEMBERED_FOR: Duration = Duration::from_mins(10);
/// Anybody can begin a sign-in and come back with a made-up code, which the provider is asked about.
const SIGN_INS_AT_ONCE: usize = 8;

/// Checks the provider's tokens, and signs people in through it.
#[derive(Debug)]
pub struct Sso {
    config: Oidc,
    /// How long work goes on for an agent after its last token has expired.
    grace: Duration,
    /// Stands for the settings that turn claims into roles.
    mapping: String,
    provider: Arc<Provider>,
    store: Principals,
    vault: Arc<Vault>,
    verified: Cache<KeyHash, Arc<Verified>>,
    /// Apart, so that strangers at the agents' listener keep nobody from the console.
    signing_in_to_console: Semaphore,
    signing_in_clients: Semaphore,
}

/// An access token that has passed.
#[derive(Debug)]
struct Verified {
    principal: Arc<Principal>,
    expires: Timestamp,
    checked: Instant,
}

impl Sso {
    /// The provider `oidc` of `config`. It takes over the keys that `previous` has fetched.
    pub(crate) fn new(
        config: &Config,
        oidc: &Oidc,
        store: Store,
        http: HttpClient,
        previous: Option<&Self>,
    ) -> Self {
        let verified = Cache::builder().max_capacity(CACHED_TOKENS);
        Self {
            config: oidc.clone(),
            grace: config.waiting.task_ttl,
            mapping: store
                .principals
                .pseudonym(&oidc.issuer, &format!("{:?}", (&oidc.default_roles, &oidc.roles))),
            provider: Provider::new(oidc, http, previous.map(|it| &*it.provider)),
            vault: store.vault().clone(),
            store: store.principals,
            verified: verified.time_to_idle(REMEMBERED_FOR).build(),
            signing_in_to_console: Semaphore::new(SIGN_INS_AT_ONCE),
            signing_in_clients: Semaphore::new(SIGN_INS_AT_ONCE),
        }
    }

    /// Whose access token `token` is, if it opens `entrance`.
    pub(crate) async fn admit(
        &self,
        (token, hash): (&str, KeyHash),
        entrance: Entrance<'_>,
        queue: Queue<'_>,
    ) -> Result<Arc<Principal>, AuthError> {
        let trusted_for = TRUSTED_FOR.min(self.config.keys_refresh);
        let verified = match self.verified.get(&hash) {
            Some(verified) if verified.checked.elapsed() < trusted_for => verified,
            earlier => {
                // One that has passed before does not wait behind a flood.
                let verified =
                    Box::pin(self.verify(token, earlier.is_none().then_some(queue))).await;
                let verified = Arc::new(verified.inspect_err(|_| self.verified.invalidate(&hash))?);
                self.verified.insert(hash, verified.clone());
                verified
            }
        };
        if Timestamp::now().duration_since(verified.expires) > LEEWAY {
            return Err(TokenError::Expired.into());
        }
        if !verified.principal.is_for(entrance) {
            return Err(TokenError::Audience.into());
        }
        Ok(verified.principal.clone())
    }

    /// The principal with this id, as the listener of `kind` last saw it.
    pub(crate) async fn find(
        &self,
        id: &str,
        kind: KeyKind,
    ) -> Result<Option<Arc<Principal>>, lockgate_store::Error> {
        // A person is looked up for a session, which has an end of its own. Their claims are not
        // kept, so under other settings they sign in again.
        let lapsed = Timestamp::now().checked_sub(self.grace).unwrap_or(Timestamp::MIN);
        let seen = self.store.seen_principal(id.to_owned(), kind).await?;
        let seen = seen.filter(|seen| match kind {
            KeyKind::Person => seen.mapping == self.mapping,
            KeyKind::Agent => seen.expires > lapsed,
        });
        Ok(seen.map(|seen| Arc::new(Principal::new(seen.subject, kind))))
    }

    async fn verify(&self, token: &str, queue: Option<Queue<'_>>) -> Result<Verified, AuthError> {
        let claims = self.provider.verify(token, queue).await?;
        let expires = claims.in_force(&self.config, Timestamp::now())?;
        if !claims.is_access_token() {
            return Err(TokenError::NotAccess.into());
        }
        if claims.is_bound() {
            return Err(TokenError::Bound.into());
        }
        let (kind, servers) = self.audience(&claims)?;
        let lacking = self.config.required_scopes.iter().find(|scope| !claims.has_scope(scope));
        if let (KeyKind::Agent, Some(scope)) = (kind, lacking) {
            return Err(TokenError::Scope(scope.clone()).into());
        }
        let principal = self.welcome(&claims, kind, expires).await?;
        let principal = Arc::new(Principal { token: Some(token.into()), servers, ..principal });
        Ok(Verified { principal, expires, checked: Instant::now() })
    }

    /// The listener that a token is for, and the servers that it is limited to.
    fn audience(&self, claims: &Claims) -> Result<(KeyKind, Option<Vec<String>>), TokenError> {
        let audiences = claims.list("aud");
        let is_admins = self.config.admin_audiences.iter().any(|it| audiences.contains(&&**it));
        let reaches: Vec<_> = audiences.iter().filter_map(|it| self.config.reach(it)).collect();
        let server = |reach| match reach {
            Reach::Server(name) => Some(name.to_owned()),
            Reach::All => None,
        };
        match (is_admins, !reaches.is_empty()) {
            (true, false) => Ok((KeyKind::Person, None)),
            (false, true) => Ok((KeyKind::Agent, reaches.into_iter().map(server).collect())),
            (true, true) => Err(TokenError::BothAudiences),
            (false, false) => Err(TokenError::Audience),
        }
    }

    /// The principal of checked claims, once every replica can find it.
    async fn welcome(
        &self,
        claims: &Claims,
        kind: KeyKind,
        expires: Timestamp,
    ) -> Result<Principal, AuthError> {
        let subject = self.subject(claims, kind);
        if matches!(subject, Err(TokenError::NoRole)) {
            // The roles that were last seen have been taken away.
            let name = self.store.pseudonym(&self.config.issuer, claims.subject(&self.config)?);
            self.store.disown(format!("user:{name}"), kind).await?;
        }
        let subject = subject?;
        let credential = self.store.credential(&subject, Issuer::Provider);
        if self.store.standing(credential).await? == Standing::Disabled {
            return Err(AuthError::Disabled);
        }
        self.store
            .see_principal(SeenPrincipal {
                subject: subject.clone(),
                kind,
                expires,
                mapping: self.mapping.clone(),
            })
            .await?;
        let age = Some(TokenAge { issued: claims.issued(), expires });
        Ok(Principal { age, ..Principal::new(subject, kind) })
    }

    /// Whom checked claims stand for, under today's settings.
    fn subject(&self, claims: &Claims, kind: KeyKind) -> Result<Subject, TokenError> {
        let name = self.store.pseudonym(&self.config.issuer, claims.subject(&self.config)?);
        let (id, user) = match (claims.is_clients_own(), kind, claims.user(&self.config)) {
            (true, KeyKind::Agent, _) => (format!("client:{name}"), None),
            (false, _, Some(user)) => (format!("user:{name}"), Some(user.to_owned())),
            _ => return Err(TokenError::NoUser),
        };
        Ok(Subject { id: id.into(), key: None, user, roles: claims.roles(&self.config)? })
    }
}
