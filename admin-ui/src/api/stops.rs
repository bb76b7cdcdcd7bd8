//! The stop switch.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_core::StopTarget;
use lockgate_core::command::Act;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{LogFilter, Paging};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Nothing, Page, Routes, principal_id, runs, servers};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Result};

/// A stop in force.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Stop {
    /// `all`, `store`, `principal:ID`, `server:NAME` or `run:ID`.
    #[schema(value_type = String)]
    pub target: StopTarget,
    /// Who set it.
    pub actor: String,
    /// When.
    pub time: Timestamp,
    /// For `store`: what was lost, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<String>,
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
        StopTarget::Store => {
            return Err(Problem::bad_request("only the gateway stops `store`; stop `all`"));
        }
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
    let mut stops = Vec::new();
    for lockgate_core::Stop { target, actor, time } in engine.reader().stops().await?.0.to_vec() {
        let lost = match target {
            StopTarget::Store => Some(loss(engine, time).await?),
            _ => None,
        };
        stops.push(Stop { target, actor, time, lost });
    }
    Ok(Json(Page::from_iter(stops)))
}

/// What the records say that were written when the store was stopped, or since.
async fn loss(engine: &Engine, stopped: Timestamp) -> Result<String> {
    let mut text = String::new();
    for (event, what) in [
        (Event::StoreRestored, "was restored from a backup"),
        (Event::StoreWentBack, "has gone back in time"),
    ] {
        let filter = LogFilter {
            from: Some(stopped),
            event: Some(event.to_string()),
            ..LogFilter::default()
        };
        let found = engine.audit().search(filter, Paging::default()).await?;
        if let Some(first) = found.items.last() {
            text += &format!("The store {what}. {} ", extent(&first.record));
        }
    }
    Ok(
        text + "Revoke keys and grants, and set stops, again where needed; then run `lockgate resume --store`."
    )
}

fn extent(record: &Record) -> String {
    let number = |name| record.detail.get(name).and_then(Value::as_u64);
    let size = number("size").unwrap_or_default();
    let since = record.detail.get("since").and_then(Value::as_str).unwrap_or("its start");
    match number("known") {
        Some(known) if known > size => {
            format!(
                "Its log had {known} records or more, and has {size}: all after {since} is lost."
            )
        }
        Some(known) if record.event == Event::StoreWentBack => {
            format!("Its log has {size} records, but the first {known} are not those that it had.")
        }
        _ => format!("Its log has {size} records: whatever came after {since} is lost."),
    }
}

fn in_full(target: StopTarget) -> StopTarget {
    match target {
        StopTarget::Principal(name) => StopTarget::Principal(principal_id(&name)),
        other => other,
    }
}
