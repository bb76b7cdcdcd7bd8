//! People: all that one user has, and ending it at once.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_engine::Engine;
use lockgate_identity::Person as Known;
use lockgate_policy::Action;
use lockgate_source::did_you_mean;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::accounts::Account;
use super::grants::{self, Grant};
use super::keys::{self, Key};
use super::principals::Principal;
use super::{Page, Reason, Routes};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Result};

/// Somebody whom a key, a certificate or the identity provider names as its user.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct User {
    /// Their address, in lower case.
    pub user: String,
    /// The ids of their principals, in force or not.
    pub principals: Vec<String>,
    /// Since when they are disabled, if they are.
    pub disabled: Option<Timestamp>,
    /// Who disabled them.
    pub disabled_by: Option<String>,
}

/// A person, with all that they have.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct UserDetail {
    /// The person.
    #[serde(flatten)]
    pub person: User,
    /// Their keys, in force or not.
    pub keys: Vec<Key>,
    /// Their certificates, and who they are to the identity provider.
    pub identities: Vec<Principal>,
    /// How many of their agents have signed in with the gateway's own tokens.
    pub signed_in_clients: u64,
    /// How many sessions they have at the console.
    pub console_sessions: u64,
    /// How many sessions their legacy MCP clients have.
    pub client_sessions: u64,
    /// The ids of their calls that wait.
    pub held_calls: Vec<String>,
    /// The ids of the waiting calls that they have voted for.
    pub votes: Vec<String>,
    /// The grants that they have, or have voted for.
    pub grants: Vec<Grant>,
    /// The accounts that they have connected.
    pub accounts: Vec<Account>,
}

/// How a person is to be disabled.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Disable {
    /// Kept in the log, as a payload.
    pub reason: Option<String>,
    /// Whether to bar an address that the gateway has never seen, which may be a typing error.
    #[serde(default)]
    pub unknown: bool,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_people))
        .route(Action::ReadState, routes!(show_person))
        .route(Action::Manage, routes!(disable_person))
        .route(Action::Manage, routes!(enable_person))
}

/// Everybody whose address is known.
#[utoipa::path(get, path = "/people", tag = "people", responses((status = OK, body = Page<User>)))]
async fn list_people(State(engine): State<Engine>) -> Result<Json<Page<User>>> {
    Ok(Json(engine.identity().people().await?.iter().map(User::from).collect()))
}

/// A person's credentials, sessions, held calls, votes, grants and accounts.
#[utoipa::path(get, path = "/people/{user}", tag = "people",
    params(("user" = String, Path)),
    responses((status = OK, body = UserDetail)))]
async fn show_person(
    State(engine): State<Engine>,
    Path(user): Path<String>,
) -> Result<Json<UserDetail>> {
    detail(&engine, &user).await
}

/// Ends all that a person has, on every replica, and keeps them from signing in.
#[utoipa::path(post, path = "/people/{user}/disable", tag = "people",
    params(("user" = String, Path)),
    request_body = Disable,
    responses((status = OK, body = UserDetail)))]
async fn disable_person(
    State(engine): State<Engine>,
    admin: Person,
    Path(user): Path<String>,
    Body(Disable { reason, unknown }): Body<Disable>,
) -> Result<Json<UserDetail>> {
    if !unknown {
        known(&engine, &user).await?;
    }
    engine.disable_person(address(&user).to_owned(), admin.actor(), reason).await?;
    detail(&engine, &user).await
}

/// Lets a person sign in again. Nothing comes back that was ended.
#[utoipa::path(post, path = "/people/{user}/enable", tag = "people",
    params(("user" = String, Path)),
    request_body = Reason,
    responses((status = OK, body = UserDetail)))]
async fn enable_person(
    State(engine): State<Engine>,
    admin: Person,
    Path(user): Path<String>,
    Body(Reason { reason }): Body<Reason>,
) -> Result<Json<UserDetail>> {
    engine.enable_person(&known(&engine, &user).await?, admin.actor(), reason).await?;
    detail(&engine, &user).await
}

/// The address of a person that somebody has named, as a policy does or plainly.
pub(super) fn address(user: &str) -> &str {
    user.strip_prefix("user:").unwrap_or(user)
}

/// Says that nobody has this address, and whose is close to it.
pub(super) async fn nobody(engine: &Engine, user: &str) -> Result<Problem> {
    let people = engine.identity().people().await?;
    let near = did_you_mean(user, people.iter().map(|person| person.user.as_str()));
    let guess = near.map(|near| format!("; did you mean {near:?}?")).unwrap_or_default();
    Ok(Problem::not_found(format!("nobody is known as {user:?}{guess}")))
}

/// A mistyped address must not pass for somebody who has been disabled.
async fn known(engine: &Engine, user: &str) -> Result<Known> {
    let person = engine.identity().person(address(user)).await?;
    if person.is_known() { Ok(person) } else { Err(nobody(engine, address(user)).await?) }
}

async fn detail(engine: &Engine, user: &str) -> Result<Json<UserDetail>> {
    let person = known(engine, user).await?;
    let ids = person.ids();
    let mut keys = engine.identity().keys().await?;
    keys.retain(|key| ids.contains(&key.principal()));
    let keyless = person.principals.iter().filter(|principal| principal.subject.key.is_none());
    let holdings = engine.reader().holdings(ids.into_iter().collect()).await?;
    let voted: BTreeSet<_> = holdings.votes.iter().map(|(call, _)| call.to_string()).collect();
    Ok(Json(UserDetail {
        person: User::from(&person),
        keys: keys::views(engine, keys).await?,
        identities: keyless.map(|principal| Principal::from(&**principal)).collect(),
        signed_in_clients: holdings.signed_in_clients,
        console_sessions: holdings.sign_ins,
        client_sessions: holdings.sessions,
        held_calls: holdings.calls.iter().map(ToString::to_string).collect(),
        votes: voted.into_iter().collect(),
        grants: grants::views(engine, holdings.grants).await?,
        accounts: engine.accounts_of(&person.user).await?.into_iter().map(Account::from).collect(),
    }))
}

impl From<&Known> for User {
    fn from(person: &Known) -> Self {
        Self {
            user: person.user.clone(),
            principals: person.ids().into_iter().collect(),
            disabled: person.disabled().map(|disabling| disabling.disabled),
            disabled_by: person.disabled().map(|disabling| disabling.actor.clone()),
        }
    }
}
