//! Asking a token endpoint, for any grant.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Response};
use jiff::Timestamp;
use lockgate_config::ClientAuth;
use lockgate_net::oauth::basic_authorization;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::authority::parse;
use super::client::Client;
use super::discovery::Discovered;
use super::{Authority, CredentialError, Result};
use crate::secrets::Secrets;

/// A token is replaced this long before its end, or after nine tenths of a short life.
const MARGIN: Duration = Duration::from_secs(30);
const TOKEN_ENDPOINT: &str = "the token endpoint";
const SECRET_PARAMETERS: [&str; 5] =
    ["code", "code_verifier", "refresh_token", "subject_token", "token"];

/// The parameters of a request. Those without a value are left out.
pub(super) type Form<'a> = [(&'a str, Option<&'a str>)];

/// Where tokens come from, and for what.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Counter {
    pub(super) endpoint: String,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) client: Client,
    pub(super) resource: Option<String>,
}

/// What a token endpoint has issued.
#[derive(Clone, Serialize, Deserialize)]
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

impl Counter {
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

impl Authority {
    pub(super) async fn request_token(&self, counter: &Counter, grant: &Form<'_>) -> Result<Token> {
        let form = [grant, &[("resource", counter.resource.as_deref())]].concat();
        let asked = Timestamp::now();
        let response = self.submit(&counter.endpoint, &counter.client, &form).await?;
        let Some(granted) = parse::<Granted>(&response).filter(|_| response.status().is_success())
        else {
            let sent = form.iter().filter(|(name, _)| SECRET_PARAMETERS.contains(name));
            let sent = sent.filter_map(|(_, value)| *value).chain(self.secret_of(&counter.client));
            return Err(refusal(TOKEN_ENDPOINT, &response, sent));
        };
        let is_bearer = granted.token_type.is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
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
    pub(super) async fn revoke(&self, counter: &Counter, token: &Token) -> Result<()> {
        let Some(endpoint) = &counter.revocation_endpoint else { return Ok(()) };
        let token = token.refresh.as_deref().unwrap_or(&token.access);
        let response = self.submit(endpoint, &counter.client, &[("token", Some(token))]).await?;
        if response.status().is_success() {
            return Ok(());
        }
        let sent = self.secret_of(&counter.client).into_iter().chain([token]);
        Err(refusal("the revocation endpoint", &response, sent))
    }

    async fn submit(&self, url: &str, client: &Client, form: &Form<'_>) -> Result<Response<Bytes>> {
        let (authorization, own) = match (self.secret_of(client), client.auth) {
            (Some(secret), ClientAuth::Basic) => {
                (Some(header(&basic_authorization(&client.id, secret))?), Vec::new())
            }
            (secret, _) => {
                (None, vec![("client_id", Some(&*client.id)), ("client_secret", secret)])
            }
        };
        let body = Serializer::new(String::new())
            .extend_pairs(given(&[form, own.as_slice()].concat()))
            .finish();
        let body = ("application/x-www-form-urlencoded", body);
        self.post(TOKEN_ENDPOINT, url, authorization, body).await
    }
}

/// The parameters that have a value.
pub(super) fn given<'a>(form: &Form<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    form.iter().filter_map(|(name, value)| Some((*name, (*value)?)))
}

pub(super) fn header(text: &str) -> Result<HeaderValue> {
    let value = HeaderValue::from_str(text);
    let mut value = value.map_err(|_| CredentialError::unusable("the token fits no header"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Why `what` gave nothing, without any of the secrets that it was `sent`.
pub(super) fn refusal<'a>(
    what: &str,
    response: &Response<Bytes>,
    sent: impl IntoIterator<Item = &'a str>,
) -> CredentialError {
    match parse::<Refusal>(response).filter(|_| !response.status().is_server_error()) {
        Some(it) => refused(&it.error, it.error_description.as_deref(), &Secrets::of(sent)),
        None => CredentialError::unusable(format!(
            "{what} gave no usable answer (HTTP {})",
            response.status()
        )),
    }
}

pub(super) fn refused(code: &str, description: Option<&str>, secrets: &Secrets) -> CredentialError {
    let detail = description.map(|text| format!(": {}", secrets.excerpt(text.as_bytes())));
    let code = secrets.excerpt(code.as_bytes());
    CredentialError::Refused { code, detail: detail.unwrap_or_default() }
}
