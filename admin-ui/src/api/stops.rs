//! The stop switch.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::StopTarget;
use lockgate_core::command::Act;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Nothing, Page, Routes, principal_id, runs, servers};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Result};

/// A stop in force.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Stop {
    /// `all`, `principal:ID`, `server:NAME` or `run:ID`.
    #[schema(value_type = String)]
    pub target: StopTarget,
    /// Who set it.
    pub actor: String,
    /// When.
    pub time: Timestamp,
}

/// A stop to be set.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewStop {
    /// `all`, `principal:ID`, `server:NAME` or `run:ID`.
    #[schema(value_type = String)]
    pub target: StopTarget,
    /// Kept in the log, as a payload.
    pub reason: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_stops))
        .route(Action::Manage, routes!(set_stop))
        .route(Action::Manage, routes!(lift_stop))
}

/// The stops in force.
#[utoipa::path(get, path = "/stops", tag = "stops", responses((status = OK, body = Page<Stop>)))]
async fn list_stops(State(engine): State<Engine>) -> Result<Json<Page<Stop>>> {
    in_force(&engine).await
}

/// Refuses the target's calls from the next one on, and answers with the stops now in force.
#[utoipa::path(post, path = "/stops", tag = "stops", request_body = NewStop,
    responses((status = OK, body = Page<Stop>)))]
async fn set_stop(
    State(engine): State<Engine>,
    admin: Person,
    Body(NewStop { target, reason }): Body<NewStop>,
) -> Result<Json<Page<Stop>>> {
    let target = in_full(target);
    // A mistyped name must not leave an operator believing that something has been stopped.
    match &target {
        StopTarget::All => {}
        StopTarget::Principal(id) => drop(super::keys::principal(&engine, id).await?),
        StopTarget::Server(name) if name == "builtin" => {}
        StopTarget::Server(name) => servers::check_exists(&engine, name)?,
        StopTarget::Run(id) => runs::check_live(&engine, *id).await?,
    }
    engine.operate(admin.does(Act::Stop(target), reason)).await?;
    in_force(&engine).await
}

/// Lifts one stop, and answers with those still in force.
#[utoipa::path(post, path = "/stops/{target}/lift", tag = "stops",
    responses((status = OK, body = Page<Stop>)))]
async fn lift_stop(
    State(engine): State<Engine>,
    admin: Person,
    Path(target): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Page<Stop>>> {
    let target = in_full(target.parse().map_err(Problem::bad_request)?);
    if !engine.operate(admin.does(Act::Resume(target.clone()), None)).await? {
        return Err(Problem::not_found(format!("there is no stop on {target}")));
    }
    in_force(&engine).await
}

async fn in_force(engine: &Engine) -> Result<Json<Page<Stop>>> {
    let stops = engine.reader().stops().await?;
    Ok(Json(
        stops
            .0
            .iter()
            .cloned()
            .map(|it| Stop { target: it.target, actor: it.actor, time: it.time })
            .collect(),
    ))
}

fn in_full(target: StopTarget) -> StopTarget {
    match target {
        StopTarget::Principal(name) => StopTarget::Principal(principal_id(&name)),
        other => other,
    }
}
