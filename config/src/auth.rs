mod server;

use std::{path::PathBuf, time::Duration};

use secrecy::SecretString;
pub use server::{AuthServer, RegisteredClient, document_url, redirect_uri};

/// The OpenID provider whose tokens are credentials.
#[derive(Clone, Debug)]
pub struct Oidc {
    /// The provider's `iss`, exactly as written, and where its description is found.
    pub issuer: String,
    /// Further values of `iss` that the same keys sign.
    pub other_issuers: Vec<String>,
    /// Further roots to trust for the provider, in PEM.
    pub ca_file: Option<PathBuf>,
    /// How old the provider's keys may be before they are fetched again.
    pub keys_refresh: Duration,
    /// The agents' listener as clients name it, with no `/` at the end.
    pub resource: String,
    /// Values of `aud` that open the agents' listener, besides its own URLs.
    pub audiences: Vec<String>,
    /// Values of `aud` that open the admin API. None of them opens the agents' listener.
    pub admin_audiences: Vec<String>,
    /// The scopes that clients are told to ask for.
    pub scopes: Vec<String>,
    /// The scopes that an agent's token must have.
    pub required_scopes: Vec<String>,
    /// The first of these that a token has says whose it is.
    pub subject_claims: Vec<String>,
    /// The first of these that a token has gives the user's address.
    pub user_claims: Vec<String>,
    /// The roles of everybody whom the provider vouches for.
    pub default_roles: Vec<String>,
    /// The only other way to a role.
    pub roles: Vec<RoleMapping>,
    /// The console's registration, if people sign in through the provider.
    pub console: Option<ProviderClient>,
    /// Set if the gateway issues its clients' tokens itself.
    pub server: Option<AuthServer>,
}

/// The roles that one value of one claim gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoleMapping {
    /// A claim's name, or a path with dots.
    pub claim: String,
    /// What the claim must be or contain.
    pub value: String,
    /// What it gives.
    pub roles: Vec<String>,
}

/// One of the gateway's listeners, as a client of the provider.
#[derive(Clone, Debug)]
pub struct ProviderClient {
    /// Its `client_id`, which is no listener's audience.
    pub id: String,
    /// Its secret, unless it is a public client.
    pub secret: Option<SecretString>,
    /// What it asks for, `openid` included.
    pub scopes: Vec<String>,
    /// The listener as browsers name it, with no `/` at the end.
    pub url: String,
    /// Where on it the provider sends them back to.
    pub callback: &'static str,
}

/// What a token's audience opens of the agents' listener.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach<'a> {
    /// Every route.
    All,
    /// The routes of the server with this name.
    Server(&'a str),
}

impl<'a> Reach<'a> {
    /// That of the resource at `path` of the agents' listener, if one can be there.
    pub fn of_path(path: &'a str) -> Option<Self> {
        let path = path.trim_end_matches('/');
        if matches!(path, "" | "/mcp" | "/sse") {
            return Some(Self::All);
        }
        path.strip_prefix("/mcp/").or_else(|| path.strip_prefix("/sse/")).map(Self::Server)
    }
}

impl ProviderClient {
    /// The callback of the admin listener.
    pub const CONSOLE_CALLBACK: &str = "/sso/callback";
    /// That of the agents' listener.
    pub const SERVER_CALLBACK: &str = "/oauth/callback";

    /// The redirect URI that the provider must know.
    pub fn redirect_uri(&self) -> String {
        format!("{}{}", self.url, self.callback)
    }
}

impl Oidc {
    /// Whether the provider is Google, under either of its names.
    pub fn is_google(&self) -> bool {
        let mut issuers = self.other_issuers.iter().chain([&self.issuer]);
        issuers.any(|issuer| issuer.trim_start_matches("https://") == "accounts.google.com")
    }

    /// What `audience` opens of the agents' listener, if anything.
    pub fn reach<'a>(&self, audience: &'a str) -> Option<Reach<'a>> {
        if self.audiences.iter().any(|known| known == audience) {
            return Some(Reach::All);
        }
        Reach::of_path(audience.strip_prefix(&self.resource)?)
    }
}
