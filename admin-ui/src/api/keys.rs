//! Keys.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jiff::Timestamp;
use lockgate_config::{ExposeSecret, KeyKind};
use lockgate_engine::Engine;
use lockgate_identity::{KeyError, Principal};
use lockgate_policy::{Action, Subject};
use lockgate_source::HumanDuration;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::audit::Deadline;
use super::{Nothing, Page, Routes};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Result};

/// Time enough to hand a new secret to all that use a key.
const USUAL_OVERLAP: Duration = Duration::from_hours(24);

/// What is known of a key, its secret aside.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Key {
    /// Its name, which is never given to another key.
    pub name: String,
    /// `agent` or `person`.
    #[schema(value_type = String)]
    pub kind: KeyKind,
    /// Its roles. Of a key with a maker, those that it has from them today.
    pub roles: Vec<String>,
    /// The person behind it.
    pub user: Option<String>,
    /// Whether its calls must name a run.
    pub require_run: bool,
    /// When it was made; null for a key of the config file.
    pub created: Option<Timestamp>,
    /// When it was revoked.
    pub revoked: Option<Timestamp>,
    /// When it stops working.
    pub expires: Option<Timestamp>,
    /// When it last got another secret.
    pub rotated: Option<Timestamp>,
    /// When it was last shown. Another replica tells of that within a minute.
    pub last_used: Option<Timestamp>,
    /// The principal of the person who made it for their own agent.
    pub maker: Option<String>,
    /// What its maker calls it.
    pub label: Option<String>,
    /// Whether it works.
    pub state: KeyState,
}

/// Whether a key works, and why not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeyState {
    /// It works.
    Active,
    /// It has been revoked.
    Revoked,
    /// Its time is up.
    Expired,
    /// It is a key of the config, whose user was disabled. It needs another secret.
    Ended,
    /// The credential with which its maker made it is not in force.
    Suspended,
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
    /// When it stops working: in 90d, on 2026-12-01 (in UTC), or by RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub expires: Option<Deadline>,
}

/// How a key is to get another secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRotation {
    /// How long its earlier secrets go on working, at most; `24h` by default.
    #[schema(value_type = Option<String>)]
    pub overlap: Option<HumanDuration>,
    /// When the key stops working, if that is to change.
    #[schema(value_type = Option<String>)]
    pub expires: Option<Deadline>,
}

/// A key that has just got a secret.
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
        .route(Action::Manage, routes!(rotate_key))
        .route(Action::Manage, routes!(revoke_key))
}

/// The keys of the config and of the store, in force or not.
#[utoipa::path(get, path = "/keys", tag = "keys", responses((status = OK, body = Page<Key>)))]
async fn list_keys(State(engine): State<Engine>) -> Result<Json<Page<Key>>> {
    let keys = engine.identity().keys().await?;
    Ok(Json(views(&engine, keys).await?.into_iter().collect()))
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

/// Gives a key another secret. Its principal stays, with its runs and budgets.
#[utoipa::path(post, path = "/keys/{name}/rotate", tag = "keys",
    params(("name" = String, Path)),
    request_body = KeyRotation,
    responses((status = OK, body = IssuedKey)))]
async fn rotate_key(
    State(engine): State<Engine>,
    admin: Person,
    Path(name): Path<String>,
    Body(KeyRotation { overlap, expires }): Body<KeyRotation>,
) -> Result<Json<IssuedKey>> {
    let rotation = lockgate_store::Rotation {
        overlap: overlap.map_or(USUAL_OVERLAP, |overlap| overlap.0),
        expires: expires.map(|deadline| deadline.0),
    };
    Ok(Json(engine.identity().rotate_key(bare(&name), rotation, &admin.actor()).await?.into()))
}

/// Revokes a key, from its next request on.
#[utoipa::path(post, path = "/keys/{name}/revoke", tag = "keys",
    params(("name" = String, Path)),
    responses((status = OK, body = Key)))]
async fn revoke_key(
    State(engine): State<Engine>,
    admin: Person,
    Path(name): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Key>> {
    Ok(Json(engine.identity().revoke_key(bare(&name), &admin.actor()).await?.into()))
}

/// A key may be named by its principal's id, which is the only way to put `..` in a path.
fn bare(name: &str) -> &str {
    Subject::key_in(name).unwrap_or(name)
}

/// Keys as they stand today.
pub(super) async fn views(engine: &Engine, keys: Vec<lockgate_store::Key>) -> Result<Vec<Key>> {
    let identity = engine.identity();
    let uses = identity.key_uses().await?;
    let mut views = Vec::new();
    for key in keys {
        let mut view = Key { last_used: uses.get(&key.name).copied(), ..key.clone().into() };
        match identity.principal_of(key).await? {
            Some(principal) => view.roles.clone_from(&principal.subject.roles),
            None if view.state != KeyState::Active => {}
            None if view.maker.is_some() => view.state = KeyState::Suspended,
            None => view.state = KeyState::Ended,
        }
        views.push(view);
    }
    Ok(views)
}

/// The principal with this id, whose credential must be in force.
pub(super) async fn principal(engine: &Engine, id: &str) -> Result<Arc<Principal>> {
    let principal = engine.identity().find(id).await?;
    principal.ok_or_else(|| Problem::not_found(format!("no principal `{id}` is in force")))
}

impl From<lockgate_store::Key> for Key {
    fn from(key: lockgate_store::Key) -> Self {
        let state = match key.revoked {
            Some(_) => KeyState::Revoked,
            None if key.is_in_force(Timestamp::now()) => KeyState::Active,
            None => KeyState::Expired,
        };
        Self {
            name: key.name,
            kind: key.kind,
            roles: key.roles,
            user: key.user,
            require_run: key.require_run,
            created: key.created,
            revoked: key.revoked,
            expires: key.expires,
            rotated: key.rotated,
            last_used: None,
            maker: key.maker,
            label: key.label,
            state,
        }
    }
}

impl From<NewKey> for lockgate_store::Key {
    fn from(NewKey { name, kind, roles, user, require_run, expires }: NewKey) -> Self {
        let expires = expires.map(|deadline| deadline.0);
        Self { name, kind, roles, user, require_run, expires, ..Self::default() }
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
            KeyError::Invalid(_) => Self::bad_request(error),
            KeyError::Forbidden(_) => Self::forbidden(error),
            KeyError::Taken(_)
            | KeyError::Configured(_)
            | KeyError::Disabled
            | KeyError::TooMany(_)
            | KeyError::LastAdmin => Self::conflict(error),
            KeyError::NotFound(_) => Self::not_found(error),
            KeyError::Store(error) => error.into(),
        }
    }
}
