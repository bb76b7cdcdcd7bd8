//! Standing grants: approvals that reach beyond one call.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::StandingGrant;
use lockgate_core::command::Act;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Nothing, Page, Routes};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Result};

/// Leave for one principal to use one tool without being asked about again.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    /// The index of the record that gave it.
    pub id: u64,
    /// Who has it.
    pub principal: Arc<str>,
    /// The tool's server.
    pub server: Arc<str>,
    /// The tool.
    pub tool: Arc<str>,
    /// The rules that it answers. Any other still asks.
    pub rules: Vec<Arc<str>>,
    /// The run that it is limited to.
    pub run_id: Option<i64>,
    /// When it ends, unless that is with its run.
    pub expires: Option<Timestamp>,
    /// Who gave it.
    pub actor: String,
    /// When.
    pub created: Timestamp,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ActForSelf, routes!(list_grants))
        .route(Action::ActForSelf, routes!(revoke_grant))
}

/// The grants in force, the newest first. An approver sees those that they gave.
#[utoipa::path(get, path = "/grants", tag = "grants", responses((status = OK, body = Page<Grant>)))]
async fn list_grants(State(engine): State<Engine>, person: Person) -> Result<Json<Page<Grant>>> {
    let sees_all = engine.policy().permits(&person.0.subject, Action::ReadState);
    let (grants, actor) = (engine.reader().grants().await?, person.actor());
    let seen = grants.into_iter().filter(|grant| sees_all || grant.actor == actor);
    Ok(Json(seen.map(Grant::from).collect()))
}

/// Revokes a grant, as an admin or as the person who gave it.
#[utoipa::path(post, path = "/grants/{id}/revoke", tag = "grants",
    responses((status = OK, body = Grant)))]
async fn revoke_grant(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<u64>,
    _: Body<Nothing>,
) -> Result<Json<Grant>> {
    let grant = engine.reader().grants().await?.into_iter().find(|grant| grant.id == id);
    let is_theirs = grant.as_ref().is_some_and(|grant| grant.actor == person.actor());
    if !is_theirs && !engine.policy().permits(&person.0.subject, Action::Manage) {
        return Err(Problem::forbidden("only who gave a grant, or an `admin`, may revoke it"));
    }
    if let Some(grant) = grant {
        let principal = grant.principal.clone();
        if engine.operate(person.does(Act::RevokeGrant(principal, id), None)).await? {
            return Ok(Json(grant.into()));
        }
    }
    Err(Problem::not_found(format!("no grant {id} is in force")))
}

impl From<StandingGrant> for Grant {
    fn from(grant: StandingGrant) -> Self {
        let StandingGrant {
            id, principal, server, tool, rules, run, expires, actor, created, ..
        } = grant;
        Self { id, principal, server, tool, rules, run_id: run, expires, actor, created }
    }
}
