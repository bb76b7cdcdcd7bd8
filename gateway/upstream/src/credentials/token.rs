//! Asking a token endpoint, for any grant.

use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request, Response};
use jiff::Timestamp;
use lockgate_config::ClientAuth;
use lockgate_net::oauth::basic_authorization;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::challenge::scope_parameter;
use super::client::Client;
use super::discovery::Discovered;
use super::requests::parse;
use super::{CredentialError, OAuthClient, Result};
use crate::secrets::Secrets;

/// A token is replaced this long before its end, or after nine tenths of a short life.
const MARGIN: Duration = Duration::from_secs(30);
const EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
const SECRET_PARAMETERS: [&str; 5] =
    ["code", "code_verifier", "refresh_token", "subject_token", "token"];

/// A parameter of a request, which is left out if it has no value.
type Parameter<'a> = (&'a str, Option<&'a str>);

/// Where tokens come from, and for what.
#[derive(Serialize, Deserialize)]
pub(super) struct TokenSource {
    pub(super) endpoint: String,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) client: Client,
    pub(super) resource: Option<String>,
}

/// What a token endpoint has issued.
#[derive(Serialize, Deserialize)]
pub(super) struct Token {
    pub(super) access: String,
    pub(super) refresh: Option<String>,
    replace_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
    token_type: Option<String>,
    refresh_token: Option<String>,
    /// Some send a string.
    #[serde(default)]
    expires_in: Value,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
    error_description: Option<String>,
}

impl TokenSource {
    pub(super) fn new(found: &Discovered, client: Client) -> Self {
        Self {
            endpoint: found.provider.token_endpoint.clone(),
            revocation_endpoint: found.provider.revocation_endpoint.clone(),
            resource: found.resource.clone(),
            client,
        }
    }
}

impl Token {
    /// Whether it is neither near its end nor the one that the server has `refused`.
    pub(super) fn is_good(&self, refused: Option<&str>) -> bool {
        refused != Some(self.access.as_str())
            && self.replace_at.is_none_or(|at| Timestamp::now() < at)
    }
}

impl OAuthClient {
    /// The gateway's own token, or the one in exchange for a principal's JWT.
    pub(super) async fn mint(&self, jwt: Option<&str>) -> Result<Token> {
        let found = self.discover().await?;
        let client = self.known_client(&found.provider);
        let client = client.ok_or_else(|| CredentialError::unusable("there is no `client_id`"))?;
        let mut source = TokenSource::new(&found, client);
        let origin = self.allowed("the token endpoint", &source.endpoint)?.origin();
        if jwt.is_some() && origin == self.server_url().origin() {
            let cause =
                "the token endpoint is at the server's origin, which no caller's JWT may reach";
            return Err(CredentialError::unusable(cause));
        }
        let scope = scope_parameter(&found.scopes);
        let grant = [
            ("grant_type", Some(if jwt.is_some() { EXCHANGE } else { "client_credentials" })),
            ("subject_token", jwt),
            ("subject_token_type", jwt.and(Some(ACCESS_TOKEN))),
            ("requested_token_type", jwt.and(Some(ACCESS_TOKEN))),
            ("scope", scope.as_deref()),
            ("audience", self.config.audience.as_deref()),
        ];
        let token = self.first_token(&mut source, &grant).await?;
        if jwt == Some(token.access.as_str()) {
            return Err(CredentialError::unusable("the exchange gave back the caller's own JWT"));
        }
        Ok(token)
    }

    /// Asks in each way that the client has, until one is taken, and leaves that one in `source`.
    pub(super) async fn first_token(
        &self,
        source: &mut TokenSource,
        grant: &[Parameter<'_>],
    ) -> Result<Token> {
        let refusal = match self.request_token(source, grant).await {
            Err(error) if error.may_blame_client() => error,
            outcome => return outcome,
        };
        for client in self.other_ways(&source.client) {
            source.client = client;
            match self.request_token(source, grant).await {
                Err(error) if error.may_blame_client() => {}
                outcome => return outcome,
            }
        }
        Err(refusal)
    }

    /// A refresh token that is not replaced stays in force.
    pub(super) async fn refresh(&self, source: &TokenSource, old: &Token) -> Result<Token> {
        let grant =
            [("grant_type", Some("refresh_token")), ("refresh_token", old.refresh.as_deref())];
        let token = self.request_token(source, &grant).await?;
        Ok(Token { refresh: token.refresh.or_else(|| old.refresh.clone()), ..token })
    }

    async fn request_token(&self, source: &TokenSource, grant: &[Parameter<'_>]) -> Result<Token> {
        let form = [grant, &[("resource", source.resource.as_deref())]].concat();
        let asked = Timestamp::now();
        let granted: Granted = self
            .submit("the token endpoint", &source.endpoint, &source.client, form, parse)
            .await?;
        let kind = granted.token_type.map(|kind| kind.to_lowercase());
        // Slack says whose token it is.
        let is_bearer = matches!(kind.as_deref(), None | Some("bearer" | "user" | "bot"));
        if !is_bearer || granted.access_token.is_empty() {
            return Err(CredentialError::unusable("the token endpoint issued no bearer token"));
        }
        let life = &granted.expires_in;
        let seconds = life.as_u64().or_else(|| life.as_str()?.parse().ok()).filter(|it| *it > 0);
        let life = seconds.map(Duration::from_secs).map(|life| life - MARGIN.min(life / 10));
        Ok(Token {
            access: granted.access_token,
            refresh: granted.refresh_token.filter(|token| !token.is_empty()),
            replace_at: life.and_then(|life| asked.checked_add(life).ok()),
        })
    }

    /// Tells the authorization server that a token is no longer needed, if it can be told.
    pub(super) async fn revoke(&self, source: &TokenSource, token: &Token) -> Result<()> {
        let Some(endpoint) = &source.revocation_endpoint else { return Ok(()) };
        let token = token.refresh.as_deref().unwrap_or(&token.access);
        let read = |response: &Response<Bytes>| response.status().is_success().then_some(());
        let client = &source.client;
        let submit = |form| self.submit("the revocation endpoint", endpoint, client, form, read);
        let posts_secret = client.auth == ClientAuth::Post && self.secret_of(client).is_some();
        match submit(vec![("token", Some(token))]).await {
            // Version 1 of the Python SDK wants this of any client, and takes it empty.
            Err(error) if error.may_blame_client() && !posts_secret => {
                submit(vec![("token", Some(token)), ("client_secret", Some(""))]).await
            }
            outcome => outcome,
        }
    }

    /// An answer that `read` makes nothing of is a refusal.
    async fn submit<'a, T>(
        &'a self,
        what: &str,
        url: &str,
        client: &'a Client,
        mut form: Vec<Parameter<'a>>,
        read: fn(&Response<Bytes>) -> Option<T>,
    ) -> Result<T> {
        let mut request = Request::builder()
            .method("POST")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let secret = self.secret_of(client);
        match (secret, client.auth) {
            (Some(secret), ClientAuth::Basic) => {
                request = request
                    .header(AUTHORIZATION, header(&basic_authorization(&client.id, secret))?);
                form.push(("client_id", client.repeats_id.then_some(&*client.id)));
            }
            _ => form.extend([("client_id", Some(&*client.id)), ("client_secret", secret)]),
        }
        let body = Serializer::new(String::new()).extend_pairs(given(&form)).finish();
        let response = self.send(what, url, request, body).await?;
        read(&response).ok_or_else(|| {
            let sent = given(&form).filter(|(name, _)| SECRET_PARAMETERS.contains(name));
            refusal(what, &response, &Secrets::of(sent.map(|(_, value)| value).chain(secret)))
        })
    }
}

/// The parameters that have a value.
pub(super) fn given<'a>(form: &[Parameter<'a>]) -> impl Iterator<Item = (&'a str, &'a str)> {
    form.iter().filter_map(|(name, value)| Some((*name, (*value)?)))
}

pub(crate) fn header(text: &str) -> Result<HeaderValue> {
    let value = HeaderValue::from_str(text);
    let mut value = value.map_err(|_| CredentialError::unusable("the token fits no header"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Why `what` gave nothing, without any of the secrets that it was `sent`.
pub(super) fn refusal(what: &str, response: &Response<Bytes>, sent: &Secrets) -> CredentialError {
    let status = response.status();
    match serde_json::from_slice(response.body()) {
        Ok(Refusal { error, error_description }) if !status.is_server_error() => {
            refused(&error, error_description.as_deref(), sent)
        }
        _ => CredentialError::Unusable(format!("{what} gave no usable answer (HTTP {status})")),
    }
}

pub(super) fn refused(code: &str, description: Option<&str>, secrets: &Secrets) -> CredentialError {
    let detail = description.map(|text| format!(": {}", secrets.quote(text)));
    let code = secrets.quote(code);
    CredentialError::Refused { code, detail: detail.unwrap_or_default() }
}
