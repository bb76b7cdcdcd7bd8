//! Users' own accounts at servers. Anybody may connect their own, and nobody another's.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jiff::Timestamp;
use lockgate_engine::{AccountError, Engine};
use lockgate_policy::Action;
use lockgate_upstream::{Callback, CredentialError, client_metadata};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Nothing, Page, Routes};
use crate::auth::Person;
use crate::extract::{Body, Paging, Path};
use crate::problem::{Problem, Result};

/// One person's account at one server.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Account {
    /// The same before and after it is connected. The link that an agent is given ends in it.
    pub id: String,
    /// The server.
    pub server: String,
    /// Whose it is.
    pub person: String,
    /// When it was last connected, unless it is not.
    pub connected: Option<Timestamp>,
    /// False if it is of a credential that names no `user`, so that no agent can reach it.
    #[serde(default)]
    #[schema(required)]
    pub usable: bool,
    /// The scopes that were asked for.
    pub scopes: BTreeSet<String>,
    /// The further scopes that the server has demanded since.
    pub wanted: BTreeSet<String>,
}

/// One's own account at one server, connected or not.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OwnAccount {
    /// The account.
    #[serde(flatten)]
    pub account: Account,
    /// Whether it is connected by entering an API key, and not at an authorization server.
    pub takes_key: bool,
}

/// One's own API key for a server.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EnterKey {
    /// The key. No route gives it back.
    key: String,
}

/// Where a browser goes to connect an account.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Authorization {
    /// A page of the authorization server.
    pub url: String,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ActForSelf, routes!(list_accounts))
        .route(Action::ActForSelf, routes!(list_own_accounts))
        .route(Action::ActForSelf, routes!(connect_account))
        .route(Action::ActForSelf, routes!(complete_account))
        .route(Action::ActForSelf, routes!(enter_key))
        .route(Action::ActForSelf, routes!(disconnect_account))
}

/// The gateway's client ID metadata document. It is for authorization servers, and so is public.
pub(crate) async fn client_document(State(engine): State<Engine>) -> Json<serde_json::Value> {
    let page = format!("{}/accounts", engine.config().admin.base_url());
    let mut document = client_metadata(&format!("{page}/callback"));
    document["client_id"] = format!("{page}/client.json").into();
    Json(document)
}

/// The connected accounts: everyone's for an auditor or an admin, else one's own.
#[utoipa::path(get, path = "/accounts", tag = "accounts", params(Paging),
    responses((status = OK, body = Page<Account>)))]
async fn list_accounts(
    State(engine): State<Engine>,
    person: Person,
    paging: Paging,
) -> Result<Json<Page<Account>>> {
    let sees_all = engine.policy().permits(&person.0.subject, Action::ReadState);
    let only = (!sees_all).then(|| person.0.subject.person());
    Ok(Json(Page::of(engine.reader().accounts(only, paging.by_id()).await?, Account::from)))
}

/// One's own account at each server that takes one, connected or not.
#[utoipa::path(get, path = "/accounts/mine", tag = "accounts",
    responses((status = OK, body = Page<OwnAccount>)))]
async fn list_own_accounts(
    State(engine): State<Engine>,
    person: Person,
) -> Result<Json<Page<OwnAccount>>> {
    let person = person.0.subject.person();
    let by_oauth = engine.account_servers().into_iter().map(|(at, it)| (at, it.id(&person), false));
    let by_key = engine.key_servers().into_iter().map(|(at, it)| (at, it.id(&person), true));
    let mut items = Vec::new();
    for (server, id, takes_key) in by_oauth.chain(by_key) {
        let found = engine.reader().account_by_id(id.clone()).await?.map(Account::from);
        let account = found.unwrap_or_else(|| Account {
            id,
            server: server.to_string(),
            person: person.clone(),
            connected: None,
            usable: is_user(&person),
            scopes: BTreeSet::new(),
            wanted: BTreeSet::new(),
        });
        items.push(OwnAccount { account, takes_key });
    }
    Ok(Json(Page { items, next: None }))
}

/// Begins to connect one's own account, or to connect it again with the scopes that are wanted.
#[utoipa::path(post, path = "/accounts/{id}/connect", tag = "accounts",
    params(("id" = String, Path)),
    responses((status = OK, body = Authorization)))]
async fn connect_account(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Authorization>> {
    check_has_user(&person)?;
    let (servers, person) = (engine.account_servers(), person.0.subject.person());
    let theirs = servers.iter().find(|(_, accounts)| accounts.id(&person) == id);
    let (_, accounts) = theirs.ok_or_else(|| {
        Problem::forbidden(format!("this account is not {person}'s; only its user can connect it"))
    })?;
    let url = accounts.begin(&person).await.map_err(AccountError::from)?;
    Ok(Json(Authorization { url: url.into() }))
}

/// Completes what the same person began, with the query that their browser came back with.
#[utoipa::path(post, path = "/accounts/callback", tag = "accounts", request_body = Object,
    responses((status = OK, body = Account)))]
async fn complete_account(
    State(engine): State<Engine>,
    person: Person,
    Body(callback): Body<Callback>,
) -> Result<Json<Account>> {
    Ok(Json(engine.connect_account(&person.0, callback).await?.into()))
}

/// Connects one's own account with an API key, in place of any that it had.
#[utoipa::path(post, path = "/accounts/{id}/key", tag = "accounts",
    params(("id" = String, Path)),
    request_body = EnterKey,
    responses((status = OK, body = Account)))]
async fn enter_key(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
    Body(EnterKey { key }): Body<EnterKey>,
) -> Result<Json<Account>> {
    let owner = person.0.subject.person();
    let Some((_, keys)) = engine.key_servers().into_iter().find(|(_, it)| it.id(&owner) == id)
    else {
        return Err(Problem::forbidden(format!(
            "this is no account of {owner}'s that takes a key"
        )));
    };
    check_has_user(&person)?;
    let key = keys.parse(&key).map_err(Problem::bad_request)?;
    Ok(Json(engine.enter_key(&person.0, &keys, &key).await?.into()))
}

/// Disconnects an account, as its owner or as an admin.
#[utoipa::path(post, path = "/accounts/{id}/disconnect", tag = "accounts",
    params(("id" = String, Path)),
    responses((status = OK, body = Account)))]
async fn disconnect_account(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Account>> {
    let account = engine.reader().account_by_id(id.clone()).await?;
    let is_theirs = account.as_ref().is_some_and(|it| it.person == person.0.subject.person());
    if !is_theirs && !engine.policy().permits(&person.0.subject, Action::Manage) {
        return Err(Problem::forbidden("only its owner, or an `admin`, may disconnect an account"));
    }
    let account = account.ok_or_else(|| Problem::not_found(format!("{id} is not connected")))?;
    engine.disconnect_account(&account, person.actor()).await.map_err(AccountError::from)?;
    Ok(Json(Account { connected: None, ..account.into() }))
}

/// Agents find an account by their `user`, so that of anybody else would serve nobody.
fn check_has_user(Person(person): &Person) -> Result<()> {
    if person.subject.user.is_some() {
        return Ok(());
    }
    Err(Problem::forbidden(format!(
        "{} names no `user`, so no agent could use its account; sign in as that agent's user",
        person.id()
    )))
}

fn is_user(person: &str) -> bool {
    person.starts_with("user:")
}

impl From<lockgate_store::Account> for Account {
    fn from(account: lockgate_store::Account) -> Self {
        let lockgate_store::Account { id, server, person, scopes, wanted, connected, .. } = account;
        let usable = is_user(&person);
        Self { id, server, person, connected: Some(connected), usable, scopes, wanted }
    }
}

impl From<AccountError> for Problem {
    fn from(error: AccountError) -> Self {
        match error {
            AccountError::NoSuchFlow => Self::forbidden(error),
            AccountError::Credential(CredentialError::Store(it)) => it.into(),
            AccountError::Credential(_) => Self::new(StatusCode::BAD_GATEWAY, error),
        }
    }
}
