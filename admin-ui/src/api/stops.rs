//! The stop switch.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_core::command::Act;
use lockgate_core::{Call, StopTarget};
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{LogFilter, Paging};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::runs::RunName;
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
    /// Why, if they said and that is still kept.
    #[serde(default)]
    pub reason: Option<String>,
    /// For `run:ID`: that run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunName>,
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
    /// Kept in the log, as a payload, and shown with the stop.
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
    Ok(Json(Page::from_iter(in_force(&engine).await?)))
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
        StopTarget::Server(name) if name == Call::BUILTIN => {}
        StopTarget::Server(name) => servers::check_exists(&engine, name)?,
        StopTarget::Run(id) => runs::check_live(&engine, *id).await?,
    }
    engine.operate(admin.does(Act::Stop(target), reason)).await?;
    Ok(Json(Page::from_iter(in_force(&engine).await?)))
}

/// Lifts one stop, and answers with those still in force.
#[utoipa::path(post, path = "/stops/{target}/lift", tag = "stops",
    params(("target" = String, Path)),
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
    Ok(Json(Page::from_iter(in_force(&engine).await?)))
}

pub(super) async fn in_force(engine: &Engine) -> Result<Vec<Stop>> {
    let mut stops = Vec::new();
    for stop in engine.reader().stops().await?.0.to_vec() {
        let lockgate_core::Stop { target, actor, time, record } = stop;
        let mut stop = Stop { target, actor, time, reason: None, run: None, lost: None };
        if let Some(record) = record {
            stop.reason = engine.audit().note(record).await?;
        }
        match stop.target {
            StopTarget::Store => stop.lost = Some(loss(engine, time).await?),
            StopTarget::Run(id) => stop.run = RunName::of(engine, id).await?,
            _ => {}
        }
        stops.push(stop);
    }
    Ok(stops)
}

/// Those of `stops` that are on one of `targets`, or on everybody.
pub(super) fn covering(stops: &[Stop], targets: &[StopTarget]) -> Vec<Stop> {
    let covers = |stop: &&Stop| {
        matches!(stop.target, StopTarget::All | StopTarget::Store) || targets.contains(&stop.target)
    };
    stops.iter().filter(covers).cloned().collect()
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
    let number = |name| record.fact::<u64>(name);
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
