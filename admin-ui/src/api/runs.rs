//! Runs, and what policy remembers of them.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::StopTarget;
use lockgate_core::command::Act;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{CallFilter, RunMemory};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::calls::{self, Call};
use super::{Nothing, Page, Reason, Routes, principal_id};
use crate::auth::Person;
use crate::extract::{Body, Paging, Path, Query};
use crate::problem::{Problem, Result};

/// One conversation or job of one principal.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Run {
    /// Tells it from other runs of the same name.
    pub id: i64,
    /// Its name among its principal's runs.
    pub name: String,
    /// Whose it is.
    pub principal: String,
    /// When its first call came.
    pub created: Timestamp,
    /// When its latest call came.
    pub last_call: Timestamp,
    /// When it ended, and its name became free.
    pub ended: Option<Timestamp>,
    /// Whether an operator has stopped it.
    pub stopped: bool,
    /// How many of its tool calls were started.
    pub started: u64,
    /// Its labels.
    pub labels: Vec<Label>,
    /// Its principal's labels.
    pub principal_labels: Vec<Label>,
    /// A page of its calls, the newest first, where one run was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Page<Call>>,
}

/// A label in force.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Label {
    /// The label.
    pub name: String,
    /// The call that earned it.
    pub call: String,
    /// When a principal's label ends.
    pub expires: Option<Timestamp>,
}

/// Which runs are wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Those of this principal.
    pub principal: Option<String>,
    /// Those of this name.
    pub name: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_runs))
        .route(Action::ReadState, routes!(show_run))
        .route(Action::Manage, routes!(stop_run))
        .route(Action::Manage, routes!(resume_run))
        .route(Action::Manage, routes!(end_run))
}

/// Runs, the newest first.
#[utoipa::path(get, path = "/runs", tag = "runs", params(Filter, Paging),
    responses((status = OK, body = Page<Run>)))]
async fn list_runs(
    State(engine): State<Engine>,
    Query(Filter { principal, name }): Query<Filter>,
    paging: Paging,
) -> Result<Json<Page<Run>>> {
    let principal = principal.as_deref().map(principal_id);
    let page = engine.reader().runs(principal, name, paging.by_number()?).await?;
    Ok(Json(Page::of(page, Run::from)))
}

/// One run, with a page of its calls.
#[utoipa::path(get, path = "/runs/{id}", tag = "runs", params(Paging),
    responses((status = OK, body = Run)))]
async fn show_run(
    State(engine): State<Engine>,
    Path(id): Path<i64>,
    paging: Paging,
) -> Result<Json<Run>> {
    let run = find(&engine, id).await?;
    let filter = CallFilter { run: Some(id), ..CallFilter::default() };
    Ok(Json(Run { calls: Some(calls::list(&engine, filter, paging).await?), ..run }))
}

/// Refuses a run's calls, from the next one on.
#[utoipa::path(post, path = "/runs/{id}/stop", tag = "runs", request_body = Option<Reason>,
    responses((status = OK, body = Run)))]
async fn stop_run(
    State(engine): State<Engine>,
    admin: Person,
    Path(id): Path<i64>,
    Body(Reason { reason }): Body<Reason>,
) -> Result<Json<Run>> {
    check_live(&engine, id).await?;
    engine.operate(admin.does(Act::Stop(StopTarget::Run(id)), reason)).await?;
    find(&engine, id).await.map(Json)
}

/// Lifts a run's stop.
#[utoipa::path(post, path = "/runs/{id}/resume", tag = "runs", responses((status = OK, body = Run)))]
async fn resume_run(
    State(engine): State<Engine>,
    admin: Person,
    Path(id): Path<i64>,
    _: Body<Nothing>,
) -> Result<Json<Run>> {
    let lifted = engine.operate(admin.does(Act::Resume(StopTarget::Run(id)), None)).await?;
    let run = find(&engine, id).await?;
    if lifted { Ok(Json(run)) } else { Err(Problem::conflict(format!("run {id} is not stopped"))) }
}

/// Ends a run, so that the next call under its name begins afresh, with no labels and no stop.
#[utoipa::path(post, path = "/runs/{id}/end", tag = "runs", responses((status = OK, body = Run)))]
async fn end_run(
    State(engine): State<Engine>,
    admin: Person,
    Path(id): Path<i64>,
    _: Body<Nothing>,
) -> Result<Json<Run>> {
    check_live(&engine, id).await?;
    engine.operate(admin.does(Act::EndRun(id), None)).await?;
    find(&engine, id).await.map(Json)
}

pub(super) async fn check_live(engine: &Engine, id: i64) -> Result<()> {
    match find(engine, id).await?.ended {
        Some(_) => Err(Problem::conflict(format!("run {id} has ended"))),
        None => Ok(()),
    }
}

async fn find(engine: &Engine, id: i64) -> Result<Run> {
    let run = engine.reader().run_by_id(id).await?;
    run.map(Run::from).ok_or_else(|| Problem::not_found(format!("there is no run {id}")))
}

impl From<RunMemory> for Run {
    fn from(RunMemory { run, stopped, labels, principal_labels, tools }: RunMemory) -> Self {
        Self {
            id: run.id,
            name: run.name.to_string(),
            principal: run.principal.to_string(),
            created: run.created,
            last_call: run.last_call,
            ended: run.ended,
            stopped,
            started: tools.values().map(|tally| tally.started).sum(),
            labels: labels.into_iter().map(Label::from).collect(),
            principal_labels: principal_labels.into_iter().map(Label::from).collect(),
            calls: None,
        }
    }
}

impl From<lockgate_core::Label> for Label {
    fn from(label: lockgate_core::Label) -> Self {
        Self { name: label.name, call: label.call.to_string(), expires: label.expires }
    }
}
