//! Long calls: those that a client polls or a server runs as a task, and plain ones.

use axum::Json;
use axum::extract::State;
use lockgate_core::{CallId, CallState};
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::CallFilter;
use utoipa_axum::routes;

use super::audit::Found;
use super::calls::{self, Call, Filter};
use super::{Nothing, Routes};
use crate::auth::Person;
use crate::extract::{Body, Paging, Path, Query};
use crate::problem::{Problem, Result};

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_tasks))
        .route(Action::ReadState, routes!(show_task))
        .route(Action::Manage, routes!(cancel_task))
}

/// Tasks, with the plain calls that run, took long or were cancelled, the newest first.
#[utoipa::path(get, path = "/tasks", tag = "tasks", params(Filter, Paging),
    responses((status = OK, body = Found<Call>)))]
async fn list_tasks(
    State(engine): State<Engine>,
    Query(filter): Query<Filter>,
    paging: Paging,
) -> Result<Json<Found<Call>>> {
    filter.search(&engine, long_calls, paging).await.map(Json)
}

fn long_calls(filter: CallFilter) -> Vec<CallFilter> {
    let mut kinds = vec![
        CallFilter { tasks: true, ..filter.clone() },
        CallFilter { long: true, ..filter.clone() },
    ];
    if filter.state.is_none_or(|state| state == CallState::Started) {
        kinds.push(CallFilter { state: Some(CallState::Started), ..filter });
    }
    kinds
}

/// One task, whose id is its call's.
#[utoipa::path(get, path = "/tasks/{id}", tag = "tasks",
    params(("id" = String, Path)),
    responses((status = OK, body = Call)))]
async fn show_task(State(engine): State<Engine>, Path(id): Path<String>) -> Result<Json<Call>> {
    calls::find(&engine, &id).await.map(Json)
}

/// Withdraws a call that waits, or cancels one that runs, whether or not it is a task.
#[utoipa::path(post, path = "/tasks/{id}/cancel", tag = "tasks",
    params(("id" = String, Path)),
    responses((status = OK, body = Call)))]
async fn cancel_task(
    State(engine): State<Engine>,
    admin: Person,
    Path(id): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Call>> {
    let cancelled = engine.cancel(&CallId::from(id.as_str()), &admin.actor().into()).await?;
    let call = calls::find(&engine, &id).await?;
    if cancelled {
        Ok(Json(call))
    } else {
        Err(Problem::conflict(format!("the call is already {}", call.state)))
    }
}
