//! Who the gateway is to an authorization server: a client that was registered by hand, the URL of
//! a metadata document, or one that it registers itself.

use std::time::Duration;

use http::Request;
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use lockgate_config::{ClientAuth, ExposeSecret};
use lockgate_store::ConnectedAccounts;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::discovery::{Provider, is_same_issuer};
use super::requests::parse;
use super::token::refusal;
use super::{CredentialError, OAuthClient, Result};
use crate::secrets::Secrets;

/// An authorization server that forgets a client tells only the browser. So new accounts use a
/// registration for no longer than this; each then keeps the client that it began with.
const REUSE: Duration = Duration::from_hours(24);
const REGISTRATION: &str = "the registration endpoint";

/// A client at one authorization server.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub(super) id: String,
    /// None for a public client, and for the config's, whose secret is never stored.
    secret: Option<String>,
    pub(super) auth: ClientAuth,
    /// Whether its id goes in the form as well as in `Authorization`.
    #[serde(default)]
    pub(super) repeats_id: bool,
    issuer: String,
}

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    client_secret_expires_at: Option<i64>,
    token_endpoint_auth_method: Option<String>,
}

/// What the gateway says of itself as a public client whose users come back to `redirect_uri`.
pub fn client_metadata(redirect_uri: &str) -> Value {
    json!({
        "client_name": "Lockgate",
        "application_type": if redirect_uri.starts_with("https:") { "web" } else { "native" },
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    })
}

impl OAuthClient {
    /// The client that needs no registering, if there is one.
    pub(super) fn known_client(&self, provider: &Provider) -> Option<Client> {
        let takes_documents = provider.client_id_metadata_document_supported == Some(true);
        let document = self.config.client_metadata_url.as_ref().filter(|_| takes_documents);
        let id = self.config.client_id.clone().or(document.map(ToString::to_string))?;
        let method = provider.first_method(&["client_secret_basic", "client_secret_post"]);
        let auth = self.config.client_auth.unwrap_or(auth_of(method));
        Some(Client { id, secret: None, auth, repeats_id: true, issuer: provider.issuer.clone() })
    }

    /// The client to connect an account with, registered if need be. It is not the one with the id
    /// `outgoing`, if that can be helped.
    pub(super) async fn client(
        &self,
        provider: &Provider,
        store: &ConnectedAccounts,
        (redirect_uri, scope): (&str, Option<&str>),
        outgoing: Option<&str>,
    ) -> Result<Client> {
        if let Some(client) = self.known_client(provider) {
            return Ok(client);
        }
        // A client may ask only for the scopes that it was registered with.
        let name =
            [self.server.as_str(), &provider.issuer, redirect_uri, scope.unwrap_or_default()];
        if let Some(client) = store.oauth_client::<Client>(&name).await?
            && outgoing != Some(client.id.as_str())
        {
            return Ok(client);
        }
        let (client, life) = self.register(provider, redirect_uri, scope).await?;
        store.keep_oauth_client(&name, &client, life).await?;
        Ok(client)
    }

    /// The config's secret goes only with the config's client, to the config's issuer.
    pub(super) fn secret_of<'a>(&'a self, client: &'a Client) -> Option<&'a str> {
        let is_configured = self.config.client_id.as_ref() == Some(&client.id)
            && is_same_issuer(self.config.issuer.as_deref().unwrap_or_default(), &client.issuer);
        let configured = self.config.client_secret.as_ref().filter(|_| is_configured);
        client.secret.as_deref().or(configured.map(ExposeSecret::expose_secret))
    }

    /// The other ways in which `client` could show its secret. Metadata says which ways a token
    /// endpoint has, but not which of them it takes from this client. And the Python SDK's wants
    /// the id in the form too, which others refuse.
    pub(super) fn other_ways(&self, client: &Client) -> Vec<Client> {
        let ways = [(ClientAuth::Basic, false), (ClientAuth::Post, true)];
        let is_open = |(auth, repeats_id): &(ClientAuth, bool)| {
            self.secret_of(client).is_some()
                && self.config.client_auth.is_none_or(|chosen| chosen == *auth)
                && (*auth, *repeats_id) != (client.auth, client.repeats_id)
        };
        let ways = ways.into_iter().filter(is_open);
        ways.map(|(auth, repeats_id)| Client { auth, repeats_id, ..client.clone() }).collect()
    }

    async fn register(
        &self,
        provider: &Provider,
        redirect: &str,
        scope: Option<&str>,
    ) -> Result<(Client, Duration)> {
        let endpoint = provider.registration_endpoint.as_ref().ok_or_else(|| {
            CredentialError::unusable(format!(
                "the authorization server registers no clients; register one by hand, with the \
                 redirect URI {redirect}, and set `oauth.client_id` and `oauth.issuer`"
            ))
        })?;
        let asked = provider.first_method(&["client_secret_basic", "client_secret_post", "none"]);
        let mut metadata = client_metadata(redirect);
        metadata["token_endpoint_auth_method"] = asked.into();
        if let Some(scope) = scope {
            metadata["scope"] = scope.into();
        }
        let request = Request::builder().method("POST").header(CONTENT_TYPE, "application/json");
        let response = self.send(REGISTRATION, endpoint, request, metadata.to_string()).await?;
        let registered: Registered = parse(&response)
            .ok_or_else(|| refusal(REGISTRATION, &response, &Secrets::default()))?;

        let method = registered.token_endpoint_auth_method.as_deref().unwrap_or(asked);
        let expires = registered.client_secret_expires_at.filter(|second| *second > 0);
        let left = expires.map(|second| second.saturating_sub(Timestamp::now().as_second()));
        let life = left.map(|left| Duration::from_secs(u64::try_from(left).unwrap_or(0)) / 2);
        let client = Client {
            id: registered.client_id,
            secret: registered.client_secret.filter(|it| method != "none" && !it.is_empty()),
            auth: auth_of(method),
            repeats_id: true,
            issuer: provider.issuer.clone(),
        };
        Ok((client, life.unwrap_or(REUSE).min(REUSE)))
    }
}

impl Provider {
    /// The first of `methods` that the token endpoint takes, else the default of RFC 8414.
    fn first_method(&self, methods: &[&'static str]) -> &'static str {
        let supported = self.token_endpoint_auth_methods_supported.as_deref().unwrap_or_default();
        let found = methods.iter().find(|method| supported.iter().any(|it| it == *method));
        found.unwrap_or(&"client_secret_basic")
    }
}

fn auth_of(method: &str) -> ClientAuth {
    if method == "client_secret_post" { ClientAuth::Post } else { ClientAuth::Basic }
}
