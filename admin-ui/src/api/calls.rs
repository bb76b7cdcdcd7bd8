//! Single calls, and an operator's word on those of unknown fate.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::Outcome;
use lockgate_core::command;
use lockgate_core::{CallState, Conclusion};
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{CallFilter, LogFilter, Story};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::audit::search::Whose;
use super::audit::{Found, archives};
pub use super::story::{CallSummary, Deed, Settlement, UsedGrant};
use super::{Page, Routes};
use crate::auth::Person;
use crate::extract::{Body, Paging, Path, Query};
use crate::problem::{Problem, Result};

/// One call.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Call {
    /// The id that the gateway minted.
    pub id: String,
    /// Where it stands.
    #[schema(value_type = String)]
    pub state: CallState,
    /// Who made it.
    pub principal: Arc<str>,
    /// The name of its run.
    pub run: Arc<str>,
    /// The id of its run.
    pub run_id: i64,
    /// `tool`, `resource` or `prompt`.
    pub kind: String,
    /// Its server.
    pub server: Arc<str>,
    /// Its tool or prompt. Empty for a resource, whose URI is an argument.
    pub tool: Arc<str>,
    /// Its arguments as last edited, unless they were erased.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<lockgate_wire::Json>,
    /// The harness's working folder, if it came through a hook and that is not erased.
    pub cwd: Option<String>,
    /// The rules that gave the latest decision.
    pub rules: Vec<String>,
    /// When it was made.
    pub created: Timestamp,
    /// When its state last changed.
    pub updated: Timestamp,
    /// Until when a client may poll it as a task.
    pub task_until: Option<Timestamp>,
    /// Whether its server runs it as a task.
    pub server_task: bool,
    /// What that task last said, while it runs.
    pub message: Option<String>,
    /// Only if it is cancelled: how far that went. `unsent` if it never reached its server, `told`,
    /// or `untold` if that may still be running it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cancellation: Option<Cancellation>,
    /// An operator's word on it, if its fate was unknown.
    #[schema(value_type = Option<String>)]
    pub settled: Option<Outcome>,
    /// Its server's result. Lists leave this out, and the next two.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub result: Option<lockgate_wire::Json>,
    /// Its server's error.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub error: Option<lockgate_wire::Json>,
    /// Why it has neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Who and what decided it. Only `GET /calls/{id}` gives this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<CallSummary>,
}

/// What a cancelled call's server knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cancellation {
    /// Nothing: the call never reached it.
    Unsent,
    /// That it is to stop.
    Told,
    /// Only the call. It could not be told to stop, or has refused.
    Untold,
}

/// Which calls are wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Those in this state, such as `unknown`.
    #[param(value_type = Option<String>)]
    pub state: Option<CallState>,
    /// Those of this principal.
    pub principal: Option<String>,
    /// Those of the person with this address, under any of their principals.
    pub user: Option<String>,
    /// Those of unknown outcome that have been settled, or that have not.
    pub settled: Option<bool>,
    /// Those of the run with this id.
    pub run_id: Option<i64>,
}

/// What an operator has found out about a call of unknown fate.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settle {
    /// `completed`, `failed` or `cancelled`.
    #[schema(value_type = String)]
    pub outcome: Outcome,
    /// How they know. The model is told.
    pub note: String,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_calls))
        .route(Action::ReadState, routes!(show_call))
        .route(Action::Manage, routes!(settle_call))
}

/// Calls, the newest first.
#[utoipa::path(get, path = "/calls", tag = "calls", params(Filter, Paging),
    responses((status = OK, body = Found<Call>)))]
async fn list_calls(
    State(engine): State<Engine>,
    Query(filter): Query<Filter>,
    paging: Paging,
) -> Result<Json<Found<Call>>> {
    filter.search(&engine, |filter| vec![filter], paging).await.map(Json)
}

/// One call, with what came of it.
#[utoipa::path(get, path = "/calls/{id}", tag = "calls",
    params(("id" = String, Path)),
    responses((status = OK, body = Call)))]
async fn show_call(State(engine): State<Engine>, Path(id): Path<String>) -> Result<Json<Call>> {
    let call = find(&engine, &id).await?;
    Ok(Json(Call { summary: CallSummary::of(&engine, &id).await?, ..call }))
}

/// Records what came of a call of unknown fate.
#[utoipa::path(post, path = "/calls/{id}/settle", tag = "calls",
    params(("id" = String, Path)),
    request_body = Settle,
    responses((status = OK, body = Call)))]
async fn settle_call(
    State(engine): State<Engine>,
    admin: Person,
    Path(id): Path<String>,
    Body(Settle { outcome, note }): Body<Settle>,
) -> Result<Json<Call>> {
    if matches!(outcome, Outcome::Unknown | Outcome::Delegated) {
        return Err(Problem::bad_request("`outcome` must be completed, failed or cancelled"));
    }
    if note.trim().is_empty() {
        return Err(Problem::bad_request("`note` must say how the outcome is known"));
    }
    let settled = engine
        .operate(admin.does(command::Act::Settle(id.as_str().into(), outcome), Some(note)))
        .await?;
    let call = find(&engine, &id).await?;
    match (settled, call.settled) {
        (true, _) => Ok(Json(call)),
        (false, Some(word)) => Err(Problem::conflict(format!("it is already settled as {word}"))),
        (false, None) => Err(Problem::conflict(format!(
            "the call is {}, and only an unknown one can be settled",
            call.state
        ))),
    }
}

pub(super) async fn list(
    engine: &Engine,
    filter: CallFilter,
    paging: Paging,
) -> Result<Page<Call>> {
    let page = engine.reader().stories(filter, paging.by_id()).await?;
    views(engine, page).await
}

pub(super) async fn views(
    engine: &Engine,
    page: lockgate_store::Page<Story>,
) -> Result<Page<Call>> {
    let mut items = Vec::new();
    for story in page.items {
        items.push(Call::of(engine, story).await?);
    }
    Ok(Page { items, next: page.next })
}

pub(super) async fn find(engine: &Engine, id: &str) -> Result<Call> {
    let Some(story) = engine.reader().story(id.into()).await? else {
        return Err(archives::no_such_call(engine, id).await?);
    };
    if !story.call.state.is_final() {
        return Call::of(engine, story).await;
    }
    let conclusion = engine.audit().conclusion(&story.call).await?;
    let mut call = Call::of(engine, story).await?;
    match conclusion {
        Conclusion::Reply(Ok(result)) => call.result = Some(result.to_json()),
        Conclusion::Reply(Err(error)) => call.error = Some(lockgate_wire::Json::of(&error)),
        Conclusion::Note(note) => call.note = note,
    }
    Ok(call)
}

/// A person's arguments pass the check that an agent's do, so that all who read them agree.
pub(super) fn check_arguments(arguments: &lockgate_wire::Json) -> Result<()> {
    if !arguments.is_object() {
        return Err(Problem::bad_request("`arguments` must be a JSON object"));
    }
    arguments.check_unambiguous().map_err(|it| Problem::bad_request(format!("`arguments`: {it}")))
}

impl Cancellation {
    pub(super) async fn of(engine: &Engine, call: &lockgate_core::Call) -> Result<Option<Self>> {
        if call.state != CallState::Cancelled {
            return Ok(None);
        }
        if call.unsent {
            return Ok(Some(Self::Unsent));
        }
        let record = engine.audit().last_record(call).await?;
        let is_untold = record.is_some_and(|it| it.detail.get("told") == Some(&false.into()));
        Ok(Some(if is_untold { Self::Untold } else { Self::Told }))
    }
}

impl Call {
    async fn of(engine: &Engine, Story { call, arguments, place, .. }: Story) -> Result<Self> {
        Ok(Self {
            cancellation: Cancellation::of(engine, &call).await?,
            id: call.id.to_string(),
            state: call.state,
            principal: call.principal,
            run: call.run.name,
            run_id: call.run.id,
            kind: call.kind.to_string(),
            server: call.server,
            tool: call.tool,
            arguments,
            cwd: place.map(|place| place.cwd.clone()),
            rules: call.rules,
            created: call.created,
            updated: call.updated,
            task_until: call.task_until,
            server_task: call.server_task.is_some(),
            message: engine.task_message(&call.id),
            settled: call.settled,
            result: None,
            error: None,
            note: None,
            summary: None,
        })
    }
}

impl Filter {
    /// The calls that match, and are of any of the `kinds` that a filter is narrowed to.
    pub(super) async fn search(
        self,
        engine: &Engine,
        kinds: fn(CallFilter) -> Vec<CallFilter>,
        paging: Paging,
    ) -> Result<Found<Call>> {
        let Self { state, principal, user, settled, run_id } = self;
        let state = match (state, settled) {
            (_, None) => state,
            (None | Some(CallState::Unknown), _) => Some(CallState::Unknown),
            _ => return Err(Problem::bad_request("only an unknown call can be settled")),
        };
        let Whose { principal, person } = Whose::named(engine, principal, user).await?;
        let is_asked_for = |id: &String| principal.as_ref().is_none_or(|named| named == id);
        let callers = match person {
            Some(ids) => ids.into_iter().filter(is_asked_for).map(Some).collect(),
            None => vec![principal.clone()],
        };
        let of = |caller: Option<String>| {
            kinds(CallFilter {
                state,
                principal: caller.map(Into::into),
                run: run_id,
                ..<_>::default()
            })
        };
        let filters = callers.into_iter().flat_map(of).collect();
        let keep = move |it: &Story| settled.is_none_or(|is| is == it.call.settled.is_some());
        let page = engine.reader().stories_among(filters, paging.by_id(), keep).await?;
        let page = views(engine, page).await?;
        Found::explained(engine, page, &LogFilter { principal, ..LogFilter::default() }).await
    }
}
