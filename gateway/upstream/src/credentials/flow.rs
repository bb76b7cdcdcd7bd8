//! Connecting an account: the authorization code flow, with PKCE.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_net::oauth::{pkce_challenge, random_token};
use lockgate_store::{Account, Connected};
use serde::{Deserialize, Serialize};
use url::Url;

use super::accounts::{Tokens, recent_step_ups};
use super::challenge::{Scopes, scope_parameter};
use super::discovery::Provider;
use super::token::{TokenSource, given, refused};
use super::{Accounts, CredentialError, Result};
use crate::secrets::Secrets;

/// How long a user has at the authorization server.
const LIFE: Duration = Duration::from_mins(15);
const OFFLINE: &str = "offline_access";

/// An attempt to connect an account, between its start and its callback.
#[derive(Serialize, Deserialize)]
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct Flow {
    /// The name of the server.
    pub server: String,
    account: String,
    person: String,
    verifier: String,
    redirect_uri: String,
    issuer: String,
    promises_iss: bool,
    #[serde(rename = "counter")]
    source: TokenSource,
    scopes: Scopes,
    step_ups: u64,
}

/// The parameters that an authorization server sends the browser back with.
#[derive(Deserialize)]
#[expect(missing_debug_implementations, reason = "the code is a secret")]
pub struct Callback {
    /// Names the [`Flow`].
    pub state: String,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl Accounts {
    /// Begins to connect the account of `person`. Returns where their browser is to go.
    pub async fn begin(&self, person: &str) -> Result<Url> {
        let oauth = &self.oauth;
        let found = oauth.discover().await?;
        let mut url = self.authorization_endpoint(&found.provider)?;
        let redirect_uri = format!("{}/callback", self.page);

        let mut scopes = found.scopes.clone();
        let mut step_ups = 0;
        let mut outgoing = None;
        if let Some(Connected { account, tokens, .. }) = self.find(person).await? {
            // Revoking the old token may end all that this user has granted to its client.
            outgoing = tokens.source.revocation_endpoint.and(Some(tokens.source.client.id));
            step_ups = if account.wanted.is_empty() { 0 } else { recent_step_ups(&account) + 1 };
            scopes.extend(account.scopes.into_iter().chain(account.wanted));
        }
        // Alone, it would take the place of the authorization server's default scopes.
        let offers_offline = found.provider.scopes_supported.iter().any(|it| it.contains(OFFLINE));
        if offers_offline && !scopes.is_empty() {
            scopes.insert(OFFLINE.into());
        }
        let state = random_token();
        let scope = scope_parameter(&scopes);
        let request = (redirect_uri.as_str(), scope.as_deref());
        let client =
            oauth.client(&found.provider, &self.store, request, outgoing.as_deref()).await?;
        let flow = Flow {
            server: oauth.server.to_string(),
            account: self.id(person),
            person: person.to_owned(),
            verifier: random_token(),
            redirect_uri,
            promises_iss: found.provider.authorization_response_iss_parameter_supported
                == Some(true),
            source: TokenSource::new(&found, client),
            issuer: found.provider.issuer,
            scopes,
            step_ups,
        };
        self.store.begin_flow(flow.account.clone(), (person, &state), &flow, LIFE).await?;
        url.query_pairs_mut().extend_pairs(pkce_challenge(&flow.verifier)).extend_pairs(given(&[
            ("response_type", Some("code")),
            ("client_id", Some(flow.source.client.id.as_str())),
            ("redirect_uri", Some(flow.redirect_uri.as_str())),
            ("state", Some(state.as_str())),
            ("resource", flow.source.resource.as_deref()),
            ("scope", scope.as_deref()),
            ("audience", oauth.config.audience.as_deref()),
        ]));
        Ok(url)
    }

    /// Redeems the code of a callback, and keeps the account as connected by `actor`.
    pub async fn complete(
        &self,
        mut flow: Flow,
        callback: Callback,
        actor: String,
    ) -> Result<Account> {
        // RFC 9207: nothing else in a callback is believed before this.
        if callback.iss.as_ref().map_or(flow.promises_iss, |iss| *iss != flow.issuer) {
            let cause = "the answer does not name the authorization server that was asked (`iss`)";
            return Err(CredentialError::unusable(cause));
        }
        let (None, Some(code)) = (&callback.error, &callback.code) else {
            let code = callback.error.as_deref().unwrap_or("no code");
            return Err(refused(code, callback.error_description.as_deref(), &Secrets::default()));
        };
        let grant = [
            ("grant_type", Some("authorization_code")),
            ("code", Some(code.as_str())),
            ("redirect_uri", Some(flow.redirect_uri.as_str())),
            ("code_verifier", Some(flow.verifier.as_str())),
        ];
        let token = self.oauth.first_token(&mut flow.source, &grant).await?;
        let Flow { account: id, server, person, source, scopes, step_ups, .. } = flow;
        let account = Account {
            id,
            server,
            person,
            scopes,
            wanted: Scopes::new(),
            step_ups,
            connected: Timestamp::now(),
        };
        let mut tokens = Tokens { source, token };
        if let Ok(Some(old)) = self.find(&account.person).await {
            self.retire(&old.tokens, &mut tokens).await?;
        }
        self.store.connect_account(account.clone(), &tokens, actor).await?;
        Ok(account)
    }

    /// Revokes the refresh token that `new` replaces.
    async fn retire(&self, old: &Tokens, new: &mut Tokens) -> Result<()> {
        let is_replaced = old.token.refresh.is_some() && old.token.refresh != new.token.refresh;
        if !is_replaced || old.source.revocation_endpoint.is_none() {
            return Ok(());
        }
        self.revoke(old).await;
        if old.source.client.id != new.source.client.id || new.token.refresh.is_none() {
            return Ok(());
        }
        // RFC 7009, section 2.1, lets the whole grant go with a token. A refresh shows whether it has.
        match self.oauth.refresh(&new.source, &new.token).await {
            Ok(token) => new.token = token,
            Err(error) if self.ends_account(&error) => {
                let cause = "the authorization server ended the new access along with the old; \
                             connect once more";
                return Err(CredentialError::unusable(cause));
            }
            Err(_) => {}
        }
        Ok(())
    }

    fn authorization_endpoint(&self, provider: &Provider) -> Result<Url> {
        if !provider.code_challenge_methods_supported.iter().flatten().any(|it| it == "S256") {
            let cause = "the authorization server does not say that it supports PKCE with S256";
            return Err(CredentialError::unusable(cause));
        }
        let url = provider.authorization_endpoint.as_deref().unwrap_or_default();
        self.oauth.allowed("the authorization endpoint", url)
    }
}
