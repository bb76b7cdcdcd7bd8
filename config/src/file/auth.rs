use indexmap::IndexMap;
use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::At;

/// How callers are admitted.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Auth {
    /// Admits agents that send no credential, with these roles. Refused off loopback.
    pub anonymous_roles: Vec<At<String>>,
    pub oidc: Option<Oidc>,
    pub server: Option<AuthServer>,
}

/// The OpenID provider whose tokens are credentials.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Oidc {
    /// The provider's issuer, exactly as its tokens spell it. It is https, unless on loopback.
    pub issuer: At<String>,
    /// Further values of `iss` that the same keys sign.
    #[serde(default)]
    pub other_issuers: Vec<At<String>>,
    /// Further roots to trust for the provider, in PEM.
    pub ca_file: Option<At<String>>,
    /// How old the provider's keys may be before they are fetched again. Default: "5m".
    pub keys_refresh: Option<At<HumanDuration>>,
    /// Values of `aud` that open the agents' listener, besides its own URLs.
    #[serde(default)]
    pub audiences: Vec<At<String>>,
    /// Values of `aud` that open the admin API. Without any, it takes no token.
    #[serde(default)]
    pub admin_audiences: Vec<At<String>>,
    /// The scopes that clients are told to ask for. Default: `required_scopes`.
    #[serde(default)]
    pub scopes: Vec<At<String>>,
    /// The scopes that an agent's token must have.
    #[serde(default)]
    pub required_scopes: Vec<At<String>>,
    /// The first of these claims that a token has says whose it is. Default: `sub`.
    #[serde(default)]
    pub subject_claims: Vec<At<String>>,
    /// The first of these claims that a token has gives the user's address. Default: `email`,
    /// which counts only if the provider has verified it.
    #[serde(default)]
    pub user_claims: Vec<At<String>>,
    /// The roles of everybody whom the provider vouches for.
    #[serde(default)]
    pub default_roles: Vec<At<String>>,
    /// For each claim, the roles that each of its values gives.
    #[serde(default)]
    pub roles: IndexMap<At<String>, IndexMap<String, Vec<At<String>>>>,
    pub console: Option<ConsoleClient>,
}

/// The console's registration with the provider, by which people sign in.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConsoleClient {
    /// The console's client id.
    pub client_id: At<String>,
    /// Its secret, unless it is a public client.
    pub client_secret: Option<At<String>>,
    /// What it asks for besides `openid`. Default: `email` and `profile`.
    pub scopes: Option<Vec<At<String>>>,
}

/// Makes the gateway the authorization server of its own clients. It needs `[auth.oidc]`, and an
/// https `public_url` unless the gateway is on loopback.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuthServer {
    /// The gateway's one registration at the provider of `[auth.oidc]`. The console uses it too,
    /// unless `[auth.oidc.console]` is set.
    pub client_id: At<String>,
    /// Its secret.
    pub client_secret: At<String>,
    /// What it asks for besides `openid` and `offline_access`. Default: `email` and `profile`.
    pub scopes: Option<Vec<At<String>>>,
    /// Further parameters for the provider's sign-in, or another `prompt`. An empty one is left
    /// out.
    #[serde(default)]
    pub parameters: IndexMap<At<String>, String>,
    /// How long an access token lasts, and so how often the provider is asked: an hour at most.
    /// Default: "10m".
    pub access_token_ttl: Option<At<HumanDuration>>,
    /// How long a client can refresh before its person must sign in again. Default: "30d".
    pub session: Option<At<HumanDuration>>,
    /// Which clients may sign in besides `clients`: `lockgate`, `lockgate-admin`, `dynamic`, and
    /// URLs of metadata documents. Default: all.
    pub allowed_clients: Option<Vec<At<String>>>,
    /// Clients by id. One whose id is a URL stands for the metadata document there.
    #[serde(default)]
    pub clients: IndexMap<At<String>, RegisteredClient>,
}

/// A client that is registered by hand.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RegisteredClient {
    /// What the consent page calls it. Default: its id.
    pub client_name: Option<String>,
    /// Where people are sent back to.
    #[serde(default)]
    pub redirect_uris: Vec<At<String>>,
    /// Its secret, of 20 bytes or more, unless it is a public client.
    pub client_secret: Option<At<String>>,
    /// Makes it a machine, which gets tokens for itself with these roles.
    #[serde(default)]
    pub roles: Vec<At<String>>,
}
