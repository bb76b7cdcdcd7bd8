//! Erasing payloads, and archiving records.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{Erasure, Event, Record};
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{Archivable, Erased, LogFilter, Paging};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Moment, Span};
use crate::api::{Routes, people, principal_id};
use crate::auth::Person;
use crate::extract::{Body, Query};
use crate::problem::{Problem, Result};

/// The longest path that Linux takes.
const MAX_PLACE: usize = 4096;

/// Whose payloads are to be erased. Exactly one of `call`, `principal`, `user` and `before` says so.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Erase {
    /// Those of the call with this id.
    pub call: Option<String>,
    /// Those of the records about or by this principal, as `ci` or `key:ci`.
    pub principal: Option<String>,
    /// Those of all the principals of the person with this address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Those older than this time, but for policies and tool definitions.
    #[schema(value_type = Option<String>)]
    pub before: Option<Moment>,
    /// Kept in the log, as a payload.
    pub reason: Option<String>,
}

/// A bundle that is safely kept, so that its records may leave the store.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    /// The index of its first record.
    pub start: u64,
    /// Its checkpoint.
    pub checkpoint: String,
    /// Where it is kept, for those who look for its records later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Age {
    /// Only records older than this time.
    #[param(value_type = String)]
    before: Moment,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::Manage, routes!(erase_payloads))
        .route(Action::Manage, routes!(archivable))
        .route(Action::Manage, routes!(archive_records))
}

/// Erases payloads for good, and withdraws the waiting calls that they belong to.
#[utoipa::path(post, path = "/audit/erase", tag = "audit", request_body = Erase,
    responses((status = OK, body = Object)))]
async fn erase_payloads(
    State(engine): State<Engine>,
    admin: Person,
    Body(Erase { call, principal, user, before, reason }): Body<Erase>,
) -> Result<Json<Erased>> {
    let principal = principal.as_deref().map(principal_id);
    let scope = match (call.clone(), principal.clone(), user, before) {
        (Some(call), None, None, None) => Erasure::Call(call),
        (None, Some(principal), None, None) => Erasure::Principal(principal),
        (None, None, Some(user), None) => {
            return erase_person(&engine, people::address(&user), admin.actor(), reason).await;
        }
        (None, None, None, Some(Moment(time))) => {
            Erasure::Before(Record::new(time.min(Timestamp::now()), Event::AuditErased).time)
        }
        _ => {
            return Err(Problem::bad_request(
                "give one of `call`, `principal`, `user` and `before`",
            ));
        }
    };
    // A mistyped name must not pass for an erasure, nor stand in the log for ever.
    if before.is_none() && !is_known(&engine, call, principal).await? {
        return Err(Problem::not_found("the store knows no such call or principal"));
    }
    Ok(Json(engine.erase(scope, admin.actor(), reason).await?))
}

/// The records that may be archived now, and what keeps back others that are old enough.
#[utoipa::path(get, path = "/audit/archive", tag = "audit", params(Age),
    responses((status = OK, body = Object)))]
async fn archivable(
    State(engine): State<Engine>,
    Query(Age { before }): Query<Age>,
) -> Result<Json<Archivable>> {
    Ok(Json(engine.audit().archivable(before.0).await?))
}

/// Removes from the store the records of a bundle that you have exported, verified and kept.
#[utoipa::path(post, path = "/audit/archive", tag = "audit", request_body = Archive,
    responses((status = OK, body = Span)))]
async fn archive_records(
    State(engine): State<Engine>,
    admin: Person,
    Body(Archive { start, checkpoint, place }): Body<Archive>,
) -> Result<Json<Span>> {
    if place.as_ref().is_some_and(|place| place.len() > MAX_PLACE) {
        return Err(Problem::bad_request(format!("`place` may have {MAX_PLACE} bytes")));
    }
    let archived = engine.archive(start, checkpoint, place, admin.actor()).await?;
    archived.map(|it| Json(Span { start: it.start, end: it.end })).map_err(Problem::conflict)
}

async fn erase_person(
    engine: &Engine,
    user: &str,
    actor: String,
    reason: Option<String>,
) -> Result<Json<Erased>> {
    let person = engine.identity().person(user).await?;
    match engine.erase_person(&person, actor, reason).await? {
        Some(erased) => Ok(Json(erased)),
        None => Err(people::nobody(engine, user).await?),
    }
}

/// A name may be known from the log, or, once its records are archived, from what else is left.
async fn is_known(engine: &Engine, call: Option<String>, who: Option<String>) -> Result<bool> {
    let filter = LogFilter { call: call.clone(), principal: who.clone(), ..LogFilter::default() };
    if !engine
        .audit()
        .search(filter, Paging { cursor: None, limit: Some(1) })
        .await?
        .items
        .is_empty()
    {
        return Ok(true);
    }
    Ok(match call {
        Some(call) => engine.reader().story(call.as_str().into()).await?.is_some(),
        None => engine.identity().keys().await?.iter().any(|key| Some(key.principal()) == who),
    })
}
