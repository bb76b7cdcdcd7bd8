//! Signing a person in with the authorization code flow.
//!
//! What must be remembered between its two halves is sealed and left with the browser. So only
//! that browser can finish, and it can do so on any replica.

use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, Request};
use jiff::Timestamp;
use lockgate_config::{ConsoleClient, ExposeSecret, KeyKind};
use lockgate_net::oauth::{basic_authorization, pkce_challenge, random_token};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::provider::{Description, error_code};
use super::{ProviderError, Sso, TokenError};
use crate::{AuthError, Identity, Principal};

const PURPOSE: &str = "single sign-on";

/// The first half of a sign-in.
#[derive(Debug)]
pub struct Departure {
    /// Where the browser goes.
    pub url: String,
    /// What it must keep, and show when it comes back.
    pub ticket: String,
}

/// What the provider sends the browser back with.
#[derive(Deserialize)]
#[expect(missing_debug_implementations, reason = "it holds a code")]
pub struct Callback {
    code: Option<String>,
    state: Option<String>,
    iss: Option<String>,
    error: Option<String>,
}

/// Why a person was not signed in.
#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    /// The console has no registration.
    #[error("single sign-on is not set up; see [auth.oidc.console]")]
    NotSetUp,
    /// The answer belongs to no sign-in of this browser's.
    #[error("this browser did not begin that sign-in, or took too long; sign in again")]
    Stale,
    /// The provider said no.
    #[error("the identity provider refused the sign-in ({0})")]
    Refused(String),
    /// The person cannot be made a principal.
    #[error(transparent)]
    Auth(#[from] AuthError),
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    state: String,
    nonce: String,
    verifier: String,
    issued: Timestamp,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

impl Departure {
    /// How long a person has to come back.
    pub const LIFE: Duration = Duration::from_mins(10);
    /// Where on the admin listener the provider sends them.
    pub const CALLBACK: &str = "/sso/callback";
}

impl Identity {
    /// Ends the sign-in that `ticket` began, and says who the person is.
    pub async fn finish_sign_in(
        &self,
        ticket: &str,
        callback: Callback,
    ) -> Result<Arc<Principal>, SignInError> {
        let arrived = self.sso().ok_or(SignInError::NotSetUp)?.arrive(ticket, callback).await;
        arrived.inspect_err(|error| match error {
            SignInError::Auth(error) => self.failures.count(KeyKind::Person, error),
            _ => self.failures.count(KeyKind::Person, &AuthError::Unknown),
        })
    }
}

impl Sso {
    /// Begins a sign-in.
    pub async fn depart(&self) -> Result<Departure, SignInError> {
        let client = self.config.console.as_ref().ok_or(SignInError::NotSetUp)?;
        let known = self.provider.known().await?;
        let endpoint = known.description.authorization_endpoint.as_deref();
        let mut url = self.provider.endpoint(endpoint, "authorization_endpoint")?;
        let state = random_token();
        let nonce = random_token();
        let verifier = random_token();
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &client.id),
            ("redirect_uri", &redirect_uri(client)),
            ("scope", &client.scopes.join(" ")),
            ("state", &state),
            ("nonce", &nonce),
        ]);
        url.query_pairs_mut().extend_pairs(pkce_challenge(&verifier));
        let ticket = serde_json::json!(Ticket { state, nonce, verifier, issued: Timestamp::now() });
        let ticket = self.vault.seal_token(PURPOSE, ticket.to_string().as_bytes());
        Ok(Departure { url: url.into(), ticket })
    }

    async fn arrive(
        &self,
        ticket: &str,
        callback: Callback,
    ) -> Result<Arc<Principal>, SignInError> {
        let client = self.config.console.as_ref().ok_or(SignInError::NotSetUp)?;
        let ticket = self.open(ticket).filter(|it| callback.state.as_ref() == Some(&it.state));
        let ticket = ticket.ok_or(SignInError::Stale)?;
        let known = self.provider.known().await?;
        let description = &known.description;
        let code = self.code(description, callback)?;
        let turn = self.signing_in.acquire().await;
        let tokens = self.redeem(description, client, &code, &ticket.verifier).await?;
        drop(turn);

        let mut claims = self.provider.verify(&tokens.id_token, None).await?;
        let expires = claims.in_force(&self.config, Timestamp::now())?;
        let is_ours = claims.list("aud").contains(&client.id.as_str())
            && claims.text("azp").is_none_or(|party| party == client.id);
        if !is_ours {
            return Err(TokenError::Audience.into());
        }
        if claims.text("nonce") != Some(&ticket.nonce) {
            return Err(SignInError::Stale);
        }
        // In this flow a provider may keep the profile out of the ID token.
        let is_thin = claims.user(&self.config).is_none();
        if is_thin && description.userinfo_endpoint.is_some() {
            let endpoint = description.userinfo_endpoint.as_deref();
            let url = self.provider.endpoint(endpoint, "userinfo_endpoint")?;
            let bearer = format!("Bearer {}", tokens.access_token);
            let request = Request::builder().header(AUTHORIZATION, bearer);
            claims.extend(self.provider.ask(url.as_str(), request, String::new()).await?)?;
        }
        Ok(Arc::new(self.welcome(&claims, KeyKind::Person, expires).await?))
    }

    fn open(&self, ticket: &str) -> Option<Ticket> {
        let plain = self.vault.open_token(PURPOSE, ticket)?;
        let ticket: Ticket = serde_json::from_slice(&plain).ok()?;
        let age = Timestamp::now().duration_since(ticket.issued);
        (age.unsigned_abs() < Departure::LIFE).then_some(ticket)
    }

    /// The code of an answer that is our provider's, by RFC 9207.
    fn code(&self, description: &Description, callback: Callback) -> Result<String, SignInError> {
        let is_ours = match &callback.iss {
            Some(issuer) => *issuer == self.config.issuer,
            None => !description.authorization_response_iss_parameter_supported,
        };
        match (callback.error, callback.code) {
            _ if !is_ours => Err(TokenError::Issuer.into()),
            (None, Some(code)) => Ok(code),
            (error, _) => {
                Err(SignInError::Refused(error_code(error.as_deref().unwrap_or("no_code"))))
            }
        }
    }

    async fn redeem(
        &self,
        description: &Description,
        client: &ConsoleClient,
        code: &str,
        verifier: &str,
    ) -> Result<Tokens, ProviderError> {
        let url =
            self.provider.endpoint(description.token_endpoint.as_deref(), "token_endpoint")?;
        let mut request = Request::builder()
            .method(Method::POST)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let redirect_uri = redirect_uri(client);
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", &redirect_uri),
        ];
        let methods = &description.token_endpoint_auth_methods_supported;
        let takes_basic =
            methods.is_empty() || methods.iter().any(|it| it == "client_secret_basic");
        match client.secret.as_ref().map(ExposeSecret::expose_secret) {
            Some(secret) if takes_basic => {
                request = request.header(AUTHORIZATION, basic_authorization(&client.id, secret));
            }
            secret => {
                form.push(("client_id", &client.id));
                form.extend(secret.map(|secret| ("client_secret", secret)));
            }
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        self.provider.ask(url.as_str(), request, body).await
    }
}

impl From<TokenError> for SignInError {
    fn from(error: TokenError) -> Self {
        Self::Auth(error.into())
    }
}

impl From<ProviderError> for SignInError {
    fn from(error: ProviderError) -> Self {
        Self::Auth(error.into())
    }
}

fn redirect_uri(client: &ConsoleClient) -> String {
    format!("{}{}", client.url, Departure::CALLBACK)
}
