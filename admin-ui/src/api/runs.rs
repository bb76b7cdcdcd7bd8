//! Runs, and what policy remembers of them.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::StopTarget;
use lockgate_core::command::Act;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{CallFilter, RunFilter, RunMemory, RunOrder, RunState};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::calls::{self, Call};
use super::stops::{self, Stop};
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
    /// Whether an operator has stopped this very run.
    pub stopped: bool,
    /// The stops that refuse its calls: its own, its principal's and everybody's.
    #[serde(default)]
    #[schema(required)]
    pub stops: Vec<Stop>,
    /// How many of its calls were denied.
    #[serde(default)]
    #[schema(required)]
    pub denied: u64,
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

/// What a person knows a run by.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunName {
    /// Its id.
    pub id: i64,
    /// Its name among its principal's runs.
    pub name: String,
    /// Whose it is.
    pub principal: String,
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
    /// Those that are `live`, `stopped` or `ended`.
    #[param(value_type = Option<String>)]
    pub state: Option<RunState>,
    /// Those with this label, their own or their principal's.
    pub label: Option<String>,
    /// `newest` (the default), `used`, or `denials`, which leaves out those that have none.
    #[param(value_type = Option<String>)]
    pub sort: Option<RunOrder>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_runs))
        .route(Action::ReadState, routes!(show_run))
        .route(Action::Manage, routes!(stop_run))
        .route(Action::Manage, routes!(resume_run))
        .route(Action::Manage, routes!(end_run))
}

/// Runs, the newest first. By state or label, a page may be short or empty and still have a next.
#[utoipa::path(get, path = "/runs", tag = "runs", params(Filter, Paging),
    responses((status = OK, body = Page<Run>)))]
async fn list_runs(
    State(engine): State<Engine>,
    Query(Filter { principal, name, state, label, sort }): Query<Filter>,
    paging: Paging,
) -> Result<Json<Page<Run>>> {
    let principal = principal.as_deref().map(principal_id);
    let filter = RunFilter { principal, name, state, label, order: sort.unwrap_or_default() };
    let page = engine.reader().runs(filter, paging.by_number()?).await?;
    let stops = stops::in_force(&engine).await?;
    Ok(Json(Page::of(page, |run| Run::under(&stops, run))))
}

/// One run, with a page of its calls.
#[utoipa::path(get, path = "/runs/{id}", tag = "runs", params(("id" = i64, Path), Paging),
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
#[utoipa::path(post, path = "/runs/{id}/stop", tag = "runs",
    params(("id" = i64, Path)),
    request_body = Option<Reason>,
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
#[utoipa::path(post, path = "/runs/{id}/resume", tag = "runs",
    params(("id" = i64, Path)),
    responses((status = OK, body = Run)))]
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
#[utoipa::path(post, path = "/runs/{id}/end", tag = "runs",
    params(("id" = i64, Path)),
    responses((status = OK, body = Run)))]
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
    let run = run.ok_or_else(|| Problem::not_found(format!("there is no run {id}")))?;
    Ok(Run::under(&stops::in_force(engine).await?, run))
}

impl RunName {
    pub(super) async fn of(engine: &Engine, id: i64) -> Result<Option<Self>> {
        let Some(RunMemory { run, .. }) = engine.reader().run_by_id(id).await? else {
            return Ok(None);
        };
        Ok(Some(Self { id, name: run.name.to_string(), principal: run.principal.to_string() }))
    }
}

impl Run {
    fn under(stops: &[Stop], memory: RunMemory) -> Self {
        let RunMemory { run, stopped, denied, labels, principal_labels, tools } = memory;
        let own = [StopTarget::Run(run.id), StopTarget::Principal(run.principal.to_string())];
        Self {
            id: run.id,
            name: run.name.to_string(),
            principal: run.principal.to_string(),
            created: run.created,
            last_call: run.last_call,
            ended: run.ended,
            stopped,
            stops: if run.ended.is_none() { stops::covering(stops, &own) } else { Vec::new() },
            denied,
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
