//! Credentials in, a principal out.
//!
//! This crate owns who a request is from, and the keys, tokens and certificates that say so. What
//! that principal may do is for policy to say, and is not known here. It opens no socket.

mod certificates;
mod failures;
mod keys;
mod oidc;
mod people;
mod principal;
mod standing;
mod strangers;
mod version;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

pub use certificates::ClientCertificate;
use http::header::AUTHORIZATION;
use http::{Extensions, HeaderMap};
pub use keys::{KeyError, NewKey, OwnKey, check_roles};
use lockgate_config::{Config, ExposeSecret, KeyKind};
pub use lockgate_net::oauth::{random_token, read_basic_authorization};
use lockgate_policy::{Policy, Subject};
use lockgate_store::{ConfiguredPrincipal, Key, KeyHash, Principals, Recorder, Standing, Store};
use moka::sync::Cache;
pub use oidc::{
    Answer, Arrival, Authorization, AuthorizationRequest, AuthorizationServer, Callback, Claims,
    ClientCredentials, Consent, Departure, Journey, Jwt, OAuthError, Onward, Provenance,
    ProviderError, SignInError, SigningKey, Sso, TokenError, TokenRequest, Tokens,
};
pub use people::Person;
pub use principal::{Entrance, Principal};
pub use strangers::{SharedRead, Turn};

use self::strangers::Turns;
use self::version::{LastEnding, Version};

const ANONYMOUS: &str = "anonymous";
/// How many answers of the store are kept, and for how long. A later [`Version`] has no use for them.
const REMEMBERED: u64 = 100_000;
const REMEMBERED_FOR: Duration = Duration::from_hours(1);

/// Why a request was not let in. The message never holds the credential.
#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    /// There is no credential.
    #[error("send a key or a token as `Authorization: Bearer KEY`")]
    Missing,
    /// The credential is not one of ours, or has been revoked.
    #[error("the key is not known, or has been revoked")]
    Unknown,
    /// The key's time is up, or that of a secret which it had before.
    #[error("the key has expired, or has been rotated")]
    Expired,
    /// The key is a person's own, and the credential with which they made it is not in force.
    #[error(
        "the key works only while its maker can sign in; they may need to open the console again"
    )]
    MakerGone,
    /// The person behind the credential is disabled.
    #[error("this user has been disabled; ask an admin")]
    Disabled,
    /// They were disabled once, and the credential is from before.
    #[error("this credential was ended when its user was disabled; get a new one")]
    Ended,
    /// A trusted authority issued the certificate, but the config makes it no principal.
    #[error("the client certificate does not fit exactly one of the config's `[certificates]`")]
    UnknownCertificate,
    /// The credential is for the other listener.
    #[error("{}", match .0 {
        KeyKind::Agent => "this is an agent's credential, which does not open the admin listener",
        KeyKind::Person => "this is a person's credential, which does not open the agents' listener",
    })]
    WrongListener(KeyKind),
    /// The token does not pass.
    #[error(transparent)]
    Token(#[from] TokenError),
    /// Tokens cannot be checked.
    #[error(transparent)]
    Provider(#[from] ProviderError),
    /// Principals could not be looked up.
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
}

/// Knows the principals of the config, the store and the identity provider.
#[derive(Debug)]
pub struct Identity {
    store: Principals,
    recorder: Recorder,
    /// Whether other replicas may change the keys.
    has_replicas: bool,
    configured: HashMap<KeyHash, (Key, Arc<Principal>)>,
    certificates: certificates::Certificates,
    anonymous: Option<Arc<Principal>>,
    sso: Option<Arc<Sso>>,
    server: Option<Arc<AuthorizationServer>>,
    /// None without a config.
    rules: Option<KeyRules>,
    /// The stored keys that have been found.
    seen: Cache<(Version, KeyHash), keys::Found>,
    standings: Cache<(Version, Arc<Subject>), Standing>,
    uses: Arc<keys::Uses>,
    failures: Arc<failures::Failures>,
    checks: Arc<Checks>,
    generation: u64,
}

/// What says which keys may be made, and who is an admin.
#[derive(Debug)]
struct KeyRules {
    policy: Arc<Policy>,
    /// The roles that the config gives to anybody.
    given_roles: Vec<String>,
    own_keys: u64,
}

/// What bounds the cost of credentials that may be wrong.
#[derive(Debug, Default)]
struct Checks {
    /// The stored keys that were in force at the last read. Only one of these is looked up.
    hashes: parking_lot::RwLock<HashSet<KeyHash>>,
    reading: SharedRead<Result<(), lockgate_store::Error>>,
    last_ending: LastEnding,
    /// Each listener has its own, so that a flood at the agents' keeps no person waiting.
    agents: Turns,
    people: Turns,
}

impl Identity {
    /// The identities of `config` and `store`. It takes over from `previous`, so that what was
    /// counted, or fetched from the provider, is kept.
    pub fn new(
        config: &Config,
        policy: Arc<Policy>,
        store: &Store,
        previous: Option<&Self>,
    ) -> Result<Self, lockgate_net::Error> {
        let mut sso = None;
        if let Some(oidc) = &config.oidc {
            let http = lockgate_net::HttpClient::new(oidc.ca_file.as_deref())?;
            let previous = previous.and_then(Self::sso);
            sso = Some(Sso::new(config, oidc, store.clone(), http, previous).into());
        }
        let configured = config.keys.iter().map(|config| {
            let key = Key {
                name: config.name.clone(),
                kind: config.kind,
                roles: config.roles.clone(),
                user: config.user.clone(),
                require_run: config.require_run,
                ..Key::default()
            };
            let secret = KeyHash::of(config.secret.expose_secret());
            (secret, (key.clone(), Principal::showing(key, Some(secret))))
        });
        let anonymous = (!config.anonymous_roles.is_empty()).then(|| {
            let roles = config.anonymous_roles.clone();
            let subject = Subject { id: ANONYMOUS.into(), key: None, user: None, roles };
            Arc::new(Principal::new(subject, KeyKind::Agent))
        });
        let certificates = certificates::Certificates::new(&config.certificates);
        let own_keys = config.limits.own_keys as u64;
        let rules = Some(KeyRules { policy, given_roles: given_roles(config), own_keys });
        let blank = Self::of_store(store.clone());
        let mut new =
            Self { configured: configured.collect(), certificates, anonymous, sso, rules, ..blank };
        if let Some(previous) = previous {
            new.uses = previous.uses.clone();
            new.failures = previous.failures.clone();
            new.checks = previous.checks.clone();
            new.generation = previous.generation + 1;
        }
        new.server = AuthorizationServer::of(&new, store.families.clone())?;
        Ok(new)
    }

    /// The identities of `store` alone, for making keys before there is a config to load.
    pub fn of_store(store: Store) -> Self {
        let (configured, certificates, anonymous, sso, failures, generation) = Default::default();
        Self {
            has_replicas: store.replicas.is_shared(),
            store: store.principals,
            recorder: store.recorder,
            configured,
            certificates,
            anonymous,
            sso,
            server: None,
            rules: None,
            seen: Cache::builder().max_capacity(REMEMBERED).time_to_live(REMEMBERED_FOR).build(),
            standings: Cache::builder()
                .max_capacity(REMEMBERED)
                .time_to_live(REMEMBERED_FOR)
                .build(),
            uses: Arc::default(),
            failures,
            checks: Arc::default(),
            generation,
        }
    }

    /// The identity provider, if there is one.
    pub fn sso(&self) -> Option<&Sso> {
        self.sso.as_deref()
    }

    /// The gateway's own authorization server, if it is one.
    pub fn authorization_server(&self) -> Option<&Arc<AuthorizationServer>> {
        self.server.as_ref()
    }

    /// Who sent a request with these headers and extensions, if they may use `entrance`.
    pub async fn authenticate(
        &self,
        headers: &HeaderMap,
        extensions: &Extensions,
        entrance: Entrance<'_>,
    ) -> Result<Arc<Principal>, AuthError> {
        self.admit(self.sender(headers, extensions, entrance).await, entrance.kind()).await
    }

    /// Whose key `secret` is, if it is of `kind`.
    pub async fn verify(&self, secret: &str, kind: KeyKind) -> Result<Arc<Principal>, AuthError> {
        self.admit(self.holder(KeyHash::of(secret)).await, kind).await
    }

    /// A turn to look up a secret of the console that may be a guess.
    pub async fn take_turn(&self, extensions: &Extensions) -> Turn {
        self.checks.people.take(extensions.get()).await
    }

    /// The principal with this id as it is today, if its credential is still in force. A user of
    /// the identity provider is found as an agent.
    pub async fn find(&self, id: &str) -> Result<Option<Arc<Principal>>, lockgate_store::Error> {
        match self.key_of(id).await? {
            Some(key) => self.principal_of(key).await,
            None => self.find_keyless(id, KeyKind::Agent).await,
        }
    }

    /// The same, for a person.
    pub async fn find_person(
        &self,
        id: &str,
    ) -> Result<Option<Arc<Principal>>, lockgate_store::Error> {
        let found = match self.key_of(id).await? {
            Some(key) => self.in_its_own_right(key).await?,
            None => self.find_keyless(id, KeyKind::Person).await?,
        };
        Ok(found.filter(|it| it.kind == KeyKind::Person))
    }

    /// Every principal that is known, in force or not. A user stands once for each listener.
    pub async fn principals(&self) -> Result<Vec<Arc<Principal>>, lockgate_store::Error> {
        let keys = self.keys().await?.into_iter().map(|key| match self.configured_key(&key.name) {
            Some((_, principal)) => principal.clone(),
            None => Principal::of(key),
        });
        let seen = self.store.seen_principals().await?.into_iter();
        let seen = seen.map(|seen| Arc::new(Principal::new(seen.subject, seen.kind)));
        Ok(keys.chain(self.fixed()).chain(seen).collect())
    }

    /// The principals of the config, by id.
    pub fn configured(&self) -> Vec<ConfiguredPrincipal> {
        let keys = self.configured.values().map(|(_, principal)| principal.clone());
        let describe = |it: Arc<Principal>| ConfiguredPrincipal {
            subject: Subject::clone(&it.subject),
            kind: it.kind,
            credential: it.secret,
        };
        let mut principals: Vec<_> = keys.chain(self.fixed()).map(describe).collect();
        principals.sort_by(|a, b| a.subject.id.cmp(&b.subject.id));
        principals
    }

    /// The principals of the config that are no keys.
    fn fixed(&self) -> impl Iterator<Item = Arc<Principal>> {
        let machines = self.server.iter().flat_map(|server| server.machines()).map(Arc::new);
        self.certificates.principals().chain(&self.anonymous).cloned().chain(machines)
    }

    /// No credential opens both listeners.
    async fn admit(
        &self,
        found: Result<Arc<Principal>, AuthError>,
        kind: KeyKind,
    ) -> Result<Arc<Principal>, AuthError> {
        let admitted = match found {
            Ok(principal) if principal.kind != kind => {
                Err(AuthError::WrongListener(principal.kind))
            }
            Ok(principal) => self.check_standing(&principal).await.map(|()| principal),
            refused => refused,
        };
        if let Some(key) = admitted.as_ref().ok().and_then(|it| it.subject.key.as_ref()) {
            self.uses.note(key);
        }
        admitted.inspect_err(|error| self.failures.count(kind, error))
    }

    /// A credential that is wrong never falls back to a weaker one.
    async fn sender(
        &self,
        headers: &HeaderMap,
        extensions: &Extensions,
        entrance: Entrance<'_>,
    ) -> Result<Arc<Principal>, AuthError> {
        match (bearer(headers)?, extensions.get()) {
            (Some(secret), _) => {
                if let Some(server) = &self.server
                    && AuthorizationServer::is_own_token(secret)
                {
                    return server.admit(secret, entrance).await;
                }
                let hash = KeyHash::of(secret);
                // No stored key has a dot, but one of the config may.
                let is_token = secret.contains('.') && !self.configured.contains_key(&hash);
                let Some(sso) = self.sso.as_ref().filter(|_| is_token) else {
                    return self.holder(hash).await;
                };
                let Checks { agents, people, .. } = &*self.checks;
                let turns = if entrance == Entrance::Admin { people } else { agents };
                Box::pin(sso.admit((secret, hash), entrance, (turns, extensions.get()))).await
            }
            (None, Some(certificate)) if !is_from_another_site(headers) => {
                self.certificates.holder(certificate)
            }
            (None, None) if entrance != Entrance::Admin => {
                self.anonymous.clone().ok_or(AuthError::Missing)
            }
            (None, _) => Err(AuthError::Missing),
        }
    }

    /// `kind` chooses between the two sides of a user, who has one id on both listeners.
    async fn find_keyless(
        &self,
        id: &str,
        kind: KeyKind,
    ) -> Result<Option<Arc<Principal>>, lockgate_store::Error> {
        let fixed = self.fixed().find(|principal| **principal.id() == *id);
        let found = match (fixed, &self.sso) {
            (None, Some(sso)) => sso.find(id, kind).await?,
            (found, _) => found,
        };
        self.if_in_good_standing(found).await
    }

    fn configured_key(&self, name: &str) -> Option<&(Key, Arc<Principal>)> {
        self.configured.values().find(|(key, _)| key.name == name)
    }
}

fn given_roles(config: &Config) -> Vec<String> {
    let mut lists = vec![&config.anonymous_roles];
    lists.extend(config.keys.iter().map(|key| &key.roles));
    lists.extend(config.certificates.iter().map(|certificate| &certificate.roles));
    if let Some(oidc) = &config.oidc {
        lists.extend(oidc.roles.iter().map(|mapping| &mapping.roles).chain([&oidc.default_roles]));
    }
    lists.into_iter().flatten().cloned().collect()
}

fn bearer(headers: &HeaderMap) -> Result<Option<&str>, AuthError> {
    let mut credentials = headers.get_all(AUTHORIZATION).iter();
    let Some(credential) = credentials.next() else { return Ok(None) };
    match credential.to_str().ok().and_then(|text| text.split_once(' ')) {
        _ if credentials.next().is_some() => Err(AuthError::Unknown),
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(Some(secret.trim())),
        _ => Err(AuthError::Missing),
    }
}

/// A browser shows its certificate whichever page makes the request.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none")
}
