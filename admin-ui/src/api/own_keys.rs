//! The keys that people make for their own agents.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use lockgate_engine::Engine;
use lockgate_identity::{KeyError, OwnKey};
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::audit::Deadline;
use super::keys::{self, IssuedKey, Key};
use super::{Nothing, Routes};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::Result;

/// One's own keys, and what a new one can be given.
#[derive(Debug, Serialize, ToSchema)]
struct OwnKeys {
    /// The agents' keys that one has made for oneself, in force or not.
    items: Vec<Key>,
    /// How many may be in force. With 0, one cannot make any.
    limit: usize,
    /// One's roles, inherited ones too.
    roles: Vec<String>,
    /// Those of them that every such key has, since rules that hold calls back go by them.
    binding_roles: Vec<String>,
}

/// A key to be made for one's own agent. The gateway names it.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewOwnKey {
    /// What it is for, in up to 64 characters. It stands in no record.
    label: String,
    /// Those of one's own roles that it is to have.
    #[serde(default)]
    roles: Vec<String>,
    /// When it stops working: in 90 days by default, and in a year at most.
    #[schema(value_type = Option<String>)]
    expires: Option<Deadline>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ActForSelf, routes!(list_own_keys))
        .route(Action::ActForSelf, routes!(create_own_key))
        .route(Action::ActForSelf, routes!(revoke_own_key))
}

/// The keys that one has made for one's own agents.
#[utoipa::path(get, path = "/own-keys", tag = "keys", responses((status = OK, body = OwnKeys)))]
async fn list_own_keys(State(engine): State<Engine>, person: Person) -> Result<Json<OwnKeys>> {
    let subject = &person.0.subject;
    let policy = engine.policy();
    Ok(Json(OwnKeys {
        items: keys::views(&engine, own(&engine, &person).await?).await?,
        limit: if subject.user.is_some() { engine.config().limits.own_keys } else { 0 },
        roles: policy.roles_of(subject).to_vec(),
        binding_roles: policy.delegated_roles(subject, &[]),
    }))
}

/// Makes an agent's key that has its maker as `user`, and never a role that they lack.
#[utoipa::path(post, path = "/own-keys", tag = "keys", request_body = NewOwnKey,
    responses((status = CREATED, body = IssuedKey)))]
async fn create_own_key(
    State(engine): State<Engine>,
    Person(maker): Person,
    Body(NewOwnKey { label, roles, expires }): Body<NewOwnKey>,
) -> Result<(StatusCode, Json<IssuedKey>)> {
    let own = OwnKey { label, roles, expires: expires.map(|deadline| deadline.0) };
    let mut issued = IssuedKey::from(engine.identity().create_own_key(&maker, own).await?);
    issued.key.roles = engine.policy().delegated_roles(&maker.subject, &issued.key.roles);
    Ok((StatusCode::CREATED, Json(issued)))
}

/// Revokes a key that one has made for oneself.
#[utoipa::path(post, path = "/own-keys/{name}/revoke", tag = "keys",
    params(("name" = String, Path)),
    responses((status = OK, body = Key)))]
async fn revoke_own_key(
    State(engine): State<Engine>,
    person: Person,
    Path(name): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Key>> {
    // Anybody else's is like one that does not exist.
    if own(&engine, &person).await?.iter().all(|key| key.name != name) {
        return Err(KeyError::NotFound(name).into());
    }
    Ok(Json(engine.identity().revoke_key(&name, &person.actor()).await?.into()))
}

/// Those that the person has made, with any of their credentials.
async fn own(engine: &Engine, Person(person): &Person) -> Result<Vec<lockgate_store::Key>> {
    let Some(user) = person.subject.user.as_deref().map(str::to_lowercase) else {
        return Ok(Vec::new());
    };
    let mut keys = engine.identity().keys().await?;
    keys.retain(|key| key.maker.is_some() && key.user.as_ref() == Some(&user));
    keys.sort_by_key(|key| std::cmp::Reverse(key.created));
    Ok(keys)
}
