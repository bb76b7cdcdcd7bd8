//! Users' own tokens. The store is their only home: it is read for every request, so that what one
//! replica refreshes or disconnects holds for all at once.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_store::{Account, Connected, ConnectedAccounts, RefreshLease};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::challenge::Scopes;
use super::requests::PATIENCE;
use super::token::{Token, TokenSource};
use super::{CredentialError, OAuthClient, Result};

/// Longer than a refresh can take. If its replica dies, the others wait this long.
const LEASE: Duration = PATIENCE.saturating_mul(2);
/// How often those who wait for a refresh look at the store.
const POLL: Duration = Duration::from_millis(50);
/// How long new tokens are held for a store that fails.
const KEEP_TRYING: Duration = Duration::from_mins(5);
/// A server gets this many step-ups in a row, each within `STEP_UP_SPELL` of the last.
const MAX_STEP_UPS: u64 = 3;
const STEP_UP_SPELL: Duration = Duration::from_mins(10);
const MAX_SCOPES: usize = 100;

/// Where accounts are kept, and where their users connect them.
#[derive(Debug, Clone)]
pub struct AccountStore {
    /// The store.
    pub store: ConnectedAccounts,
    /// The URL of the console's page of accounts.
    pub page: String,
}

/// The users' accounts at one server.
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct Accounts {
    pub(super) oauth: Arc<OAuthClient>,
    pub(super) store: ConnectedAccounts,
    pub(super) page: String,
}

/// What is sealed in the store.
#[derive(Serialize, Deserialize)]
pub(super) struct Tokens {
    #[serde(rename = "counter")]
    pub(super) source: TokenSource,
    pub(super) token: Token,
}

impl Accounts {
    /// The id that the account of `person` has, or would have.
    pub fn id(&self, person: &str) -> String {
        let url = self.oauth.server_url();
        self.store.account_id(&self.oauth.server, url.as_str(), person)
    }

    /// Forgets an account, and asks the authorization server to revoke its token.
    pub async fn disconnect(&self, id: &str, actor: String) -> Result<()> {
        // Tokens that cannot be read must not keep their account from being removed.
        let found = self.store.account::<Tokens>(id).await.ok().flatten();
        self.store.disconnect_account(id.to_owned(), actor).await?;
        if let Some(Connected { tokens, .. }) = found {
            self.revoke(&tokens).await;
        }
        Ok(())
    }

    pub(super) async fn revoke(&self, tokens: &Tokens) {
        if let Err(error) = self.oauth.revoke(&tokens.source, &tokens.token).await {
            tracing::warn!(server = %self.oauth.server, %error, "a token was not revoked");
        }
    }

    /// The token of `person`, refreshed if it is near its end or has been `refused`.
    pub(super) async fn token(&self, person: &str, refused: Option<&str>) -> Result<String> {
        let mut first_seen = None;
        loop {
            let found = self.find(person).await?.ok_or_else(|| self.not_connected(person))?;
            let token = &found.tokens.token;
            let is_renewed = *first_seen.get_or_insert(found.version) != found.version;
            if is_renewed || token.is_good(refused) {
                return Ok(found.tokens.token.access);
            }
            match (&token.refresh, refused) {
                (None, None) => return Ok(found.tokens.token.access),
                (None, Some(_)) => return Err(self.not_connected(person)),
                _ if found.is_leased => sleep(POLL).await,
                // In a task of its own, so that no caller who hangs up loses a rotated token.
                _ => (self.oauth.tasks.spawn(self.clone().refresh(found)).await)
                    .map_err(|_| lockgate_store::Error::Closed)??,
            }
        }
    }

    pub(super) fn not_connected(&self, person: &str) -> CredentialError {
        self.ask_user(person, "it needs the user's own account. Ask the user to connect it")
    }

    /// Only `person` can use the link. This must not urge a repeat, since the call may have run.
    fn ask_user(&self, person: &str, request: &str) -> CredentialError {
        let link = format!("{}/{}", self.page, self.id(person));
        CredentialError::NeedsAccount(format!("{request} at {link} before you try again"))
    }

    /// Has the next connection ask for `demanded` too, unless that was tried or is tried too often.
    pub(super) async fn step_up(&self, person: &str, demanded: Scopes) -> CredentialError {
        let account = match self.find(person).await {
            Ok(Some(found)) => found.account,
            Ok(None) => return self.not_connected(person),
            Err(error) => return error,
        };
        let wanted = &(&account.wanted | &demanded) - &account.scopes;
        let is_futile = demanded.is_subset(&account.scopes) || wanted.len() > MAX_SCOPES;
        if is_futile || recent_step_ups(&account) >= MAX_STEP_UPS {
            let cause = "it still demands more access than the user's account was given";
            return CredentialError::unusable(cause);
        }
        if wanted != account.wanted
            && let Err(error) = self.store.want_scopes(account.id, wanted).await
        {
            return error.into();
        }
        self.ask_user(person, "it needs more access. Ask the user to grant that")
    }

    pub(super) async fn find(&self, person: &str) -> Result<Option<Connected<Tokens>>> {
        Ok(self.store.account(&self.id(person)).await?)
    }

    /// Refreshes these tokens, unless somebody else is first.
    async fn refresh(self, found: Connected<Tokens>) -> Result<()> {
        let store = &self.store;
        let Tokens { source, token: old } = found.tokens;
        let Some(lease) = store.lease_refresh(found.account.id, found.version, LEASE).await? else {
            sleep(POLL).await;
            return Ok(());
        };
        tracing::debug!(server = %self.oauth.server, "refreshing a token");
        match self.oauth.refresh(&source, &old).await {
            Ok(token) => self.keep(lease, &Tokens { source, token }).await,
            Err(error) if self.ends_account(&error) => Ok(store.lapse_account(lease).await?),
            Err(error) => {
                store.abandon_refresh(lease).await?;
                match &error {
                    // It does not say which it means. Connecting again mends the one, and shows the other.
                    CredentialError::Refused { code, detail }
                        if code == "unauthorized_client" && detail.is_empty() =>
                    {
                        Err(self.not_connected(&found.account.person))
                    }
                    _ => Err(error),
                }
            }
        }
    }

    /// Whether a refresh was refused because its token is dead. A wrong secret in the config must
    /// not cost every user their account.
    pub(super) fn ends_account(&self, error: &CredentialError) -> bool {
        let CredentialError::Refused { code, detail } = error else { return false };
        let detail = detail.to_lowercase();
        let blames_token = detail.contains("token")
            && ["invalid", "expired", "revoked"].iter().any(|word| detail.contains(word))
            && !detail.contains("client");
        let is_registered = self.oauth.config.client_id.is_none();
        match code.as_str() {
            "invalid_grant" | "token_expired" | "token_revoked" => true,
            "invalid_client" => is_registered,
            // Atlassian says this of a dead token, and others of a wrong secret.
            "unauthorized_client" => is_registered || blames_token,
            "invalid_request" => blames_token && detail.contains("refresh"),
            // GitHub has `bad_refresh_token`, and Slack `invalid_refresh_token`.
            _ => code.ends_with("_refresh_token"),
        }
    }

    /// The old refresh token is spent, so the new one is worth waiting for the store.
    async fn keep(&self, lease: RefreshLease, tokens: &Tokens) -> Result<()> {
        let give_up = Instant::now() + KEEP_TRYING;
        loop {
            match self.store.finish_refresh(lease.clone(), tokens).await {
                Err(_) if Instant::now() < give_up && !self.oauth.tasks.is_closed() => {
                    sleep(Duration::from_secs(1)).await;
                }
                kept => return Ok(kept?),
            }
        }
    }
}

pub(super) fn recent_step_ups(account: &Account) -> u64 {
    let ends = account.connected.checked_add(STEP_UP_SPELL);
    if ends.is_ok_and(|ends| Timestamp::now() < ends) { account.step_ups } else { 0 }
}
