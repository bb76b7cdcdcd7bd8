//! A person's own agents' calls. They are shown what those agents are told, and who rejected one.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::CallState;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::{Among, Story};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::approvals::Missing;
use super::calls::Cancellation;
use super::{Page, Routes};
use crate::auth::Person;
use crate::extract::{Paging, Query};
use crate::problem::Result;

/// A call that one's own agent has made.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OwnCall {
    /// The id that the gateway minted.
    pub id: String,
    /// Where it stands.
    #[schema(value_type = String)]
    pub state: CallState,
    /// Which of one's credentials made it.
    pub principal: Arc<str>,
    /// The name of its run.
    pub run: Arc<str>,
    /// Its server.
    pub server: Arc<str>,
    /// Its tool or prompt. Empty for a resource, whose URI is an argument.
    pub tool: Arc<str>,
    /// Its arguments as last edited, unless they were erased.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<lockgate_wire::Json>,
    /// Whether an approver has changed those.
    pub edited: bool,
    /// When it was made.
    pub created: Timestamp,
    /// The rules that gave the latest decision.
    pub rules: Vec<String>,
    /// Why it is held or was denied, or what the person wrote who rejected it.
    pub reason: Option<String>,
    /// The votes that it waits for.
    pub missing: Vec<Missing>,
    /// When it lapses, while it waits.
    pub expires: Option<Timestamp>,
    /// The address of the person who rejected it, or else their principal.
    pub rejected_by: Option<String>,
    /// How far that went, if it is cancelled.
    pub cancellation: Option<Cancellation>,
}

/// Which of one's calls are wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// `all` (the default), `waiting`, or `refused`: denied, rejected or expired.
    #[param(value_type = Option<String>)]
    pub show: Option<Among>,
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ActForSelf, routes!(list_own_calls))
}

/// The calls of the credentials that have one's own `user`, the newest first.
#[utoipa::path(get, path = "/own-calls", tag = "calls", params(Filter, Paging),
    responses((status = OK, body = Page<OwnCall>)))]
async fn list_own_calls(
    State(engine): State<Engine>,
    Person(person): Person,
    Query(Filter { show }): Query<Filter>,
    paging: Paging,
) -> Result<Json<Page<OwnCall>>> {
    let Some(user) = person.subject.user.clone() else { return Ok(Json(Page::from_iter([]))) };
    let principals = engine.identity().person(&user).await?.ids();
    let among = show.unwrap_or_default();
    let page = engine.reader().calls_of(user, principals, among, paging.by_id()).await?;
    let mut items = Vec::new();
    for story in page.items {
        items.push(OwnCall::of(&engine, story).await?);
    }
    Ok(Json(Page { items, next: page.next }))
}

impl OwnCall {
    async fn of(engine: &Engine, story: Story) -> Result<Self> {
        let (edited, why_held) = (story.is_edited(), story.reasons().join(" "));
        let Story { call, arguments, hold, .. } = story;
        let reason = match call.state {
            CallState::Held => Some(why_held),
            CallState::Denied | CallState::Rejected => {
                engine.audit().note(call.last_record).await?
            }
            _ => None,
        };
        let held = hold.as_ref().filter(|_| call.state == CallState::Held);
        Ok(Self {
            rejected_by: rejecter(engine, &call).await?,
            cancellation: Cancellation::of(engine, &call).await?,
            id: call.id.to_string(),
            state: call.state,
            principal: call.principal,
            run: call.run.name,
            server: call.server,
            tool: call.tool,
            arguments,
            edited,
            created: call.created,
            rules: call.rules,
            reason: reason.filter(|reason| !reason.is_empty()),
            missing: held.map(Missing::all_of).unwrap_or_default(),
            expires: hold.and_then(|hold| hold.expires),
        })
    }
}

/// It is named here, since a person with no role cannot look up a principal.
async fn rejecter(engine: &Engine, call: &lockgate_core::Call) -> Result<Option<String>> {
    if call.state != CallState::Rejected {
        return Ok(None);
    }
    let record = engine.audit().last_record(call).await?;
    let Some(actor) = record.and_then(|record| record.actor) else { return Ok(None) };
    let person = engine.identity().find_person(&actor).await?;
    Ok(Some(person.and_then(|person| person.subject.user.clone()).unwrap_or(actor)))
}
