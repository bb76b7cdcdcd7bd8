//! Keys.

use std::fmt;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jiff::Timestamp;
use lockgate_config::{ExposeSecret, KeyKind};
use lockgate_engine::Engine;
use lockgate_identity::{KeyError, Principal};
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Nothing, Page, Routes};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Result};

/// What is known of a key, its secret aside.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Key {
    /// Its name, which is never given to another key.
    pub name: String,
    /// `agent` or `person`.
    #[schema(value_type = String)]
    pub kind: KeyKind,
    /// Its roles.
    pub roles: Vec<String>,
    /// The person behind it.
    pub user: Option<String>,
    /// Whether its calls must name a run.
    pub require_run: bool,
    /// When it was made; null for a key of the config file.
    pub created: Option<Timestamp>,
    /// When it was revoked.
    pub revoked: Option<Timestamp>,
}

/// A key to be made.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// A name that no key has or had.
    pub name: String,
    /// `agent`, which is the default, or `person`.
    #[serde(default)]
    #[schema(value_type = String)]
    pub kind: KeyKind,
    /// Its roles.
    #[serde(default)]
    pub roles: Vec<String>,
    /// The person behind it.
    pub user: Option<String>,
    /// Whether its calls must name a run.
    #[serde(default)]
    pub require_run: bool,
}

/// A key that has just been made.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedKey {
    /// The key.
    #[serde(flatten)]
    pub key: Key,
    /// What its holder sends. It is never shown again.
    pub secret: String,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_keys))
        .route(Action::Manage, routes!(create_key))
        .route(Action::Manage, routes!(revoke_key))
}

/// The keys of the config and of the store, revoked ones too.
#[utoipa::path(get, path = "/keys", tag = "keys", responses((status = OK, body = Page<Key>)))]
async fn list_keys(State(engine): State<Engine>) -> Result<Json<Page<Key>>> {
    Ok(Json(engine.identity().keys().await?.into_iter().map(Key::from).collect()))
}

/// Makes a key.
#[utoipa::path(post, path = "/keys", tag = "keys", request_body = NewKey,
    responses((status = CREATED, body = IssuedKey)))]
async fn create_key(
    State(engine): State<Engine>,
    admin: Person,
    Body(key): Body<NewKey>,
) -> Result<(StatusCode, Json<IssuedKey>)> {
    let made = engine.identity().create_key(key.into(), &admin.actor()).await?;
    Ok((StatusCode::CREATED, Json(made.into())))
}

/// Revokes a key, from its next request on.
#[utoipa::path(post, path = "/keys/{name}/revoke", tag = "keys",
    responses((status = OK, body = Key)))]
async fn revoke_key(
    State(engine): State<Engine>,
    admin: Person,
    Path(name): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Key>> {
    engine.identity().revoke_key(&name, &admin.actor()).await?;
    let key = engine
        .identity()
        .keys()
        .await?
        .into_iter()
        .find(|key| key.name == name && key.revoked.is_some());
    Ok(Json(key.ok_or(KeyError::NotFound(name))?.into()))
}

/// The principal with this id, whose credential must be in force.
pub(super) async fn principal(engine: &Engine, id: &str) -> Result<Arc<Principal>> {
    let principal = engine.identity().find(id).await?;
    principal.ok_or_else(|| Problem::not_found(format!("no principal `{id}` is in force")))
}

impl From<lockgate_store::Key> for Key {
    fn from(key: lockgate_store::Key) -> Self {
        let lockgate_store::Key { name, kind, roles, user, require_run, created, revoked } = key;
        Self { name, kind, roles, user, require_run, created, revoked }
    }
}

impl From<NewKey> for lockgate_store::Key {
    fn from(NewKey { name, kind, roles, user, require_run }: NewKey) -> Self {
        Self { name, kind, roles, user, require_run, created: None, revoked: None }
    }
}

impl From<lockgate_identity::NewKey> for IssuedKey {
    fn from(made: lockgate_identity::NewKey) -> Self {
        Self { key: made.key.into(), secret: made.secret.expose_secret().to_owned() }
    }
}

impl fmt::Debug for IssuedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IssuedKey").field("key", &self.key).finish_non_exhaustive()
    }
}

impl From<KeyError> for Problem {
    fn from(error: KeyError) -> Self {
        match error {
            KeyError::BadName(_) | KeyError::BadUser => Self::bad_request(error),
            KeyError::Taken(_) | KeyError::Configured(_) => Self::conflict(error),
            KeyError::NotFound(_) => Self::not_found(error),
            KeyError::Store(error) => error.into(),
        }
    }
}
