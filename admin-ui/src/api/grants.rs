//! Standing grants: approvals that reach beyond one call.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::StandingGrant;
use lockgate_core::command::Act;
use lockgate_engine::Engine;
use lockgate_policy::{Action, Subject};
use lockgate_wire::Object;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::deputy::Colleague;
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
    /// The person behind that principal.
    pub user: Option<String>,
    /// The tool's server.
    pub server: Arc<str>,
    /// The tool.
    pub tool: Arc<str>,
    /// The rules that it answers. Any other still asks.
    pub rules: Vec<Arc<str>>,
    /// The run that it is limited to.
    pub run_id: Option<i64>,
    /// That run's name.
    pub run: Option<Arc<str>>,
    /// When it ends, unless that is with its run.
    pub expires: Option<Timestamp>,
    /// The call that was approved with it.
    pub call: Option<String>,
    /// The arguments that must have the values which they had in that call.
    pub same: Vec<String>,
    /// Those values, for as long as the log keeps them.
    #[schema(value_type = Option<Object>)]
    pub values: Option<lockgate_wire::Json>,
    /// The harness's working folder, if those values hold only there.
    pub cwd: Option<String>,
    /// How many calls it is for, unless that is any number.
    pub calls: Option<u64>,
    /// How many of those are left.
    pub calls_left: Option<u64>,
    /// Whose vote completed it.
    pub actor: String,
    /// All who voted for it.
    pub givers: Vec<Colleague>,
    /// When.
    pub created: Timestamp,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ActForSelf, routes!(list_grants))
        .route(Action::ActForSelf, routes!(revoke_grant))
}

/// The grants in force, the newest first. An approver sees those that they voted for.
#[utoipa::path(get, path = "/grants", tag = "grants", responses((status = OK, body = Page<Grant>)))]
async fn list_grants(State(engine): State<Engine>, person: Person) -> Result<Json<Page<Grant>>> {
    let sees_all = engine.policy().permits(&person.0.subject, Action::ReadState);
    let grants = views(&engine, engine.reader().grants().await?).await?;
    let is_seen = |grant: &Grant| sees_all || grant.has_giver(&person.0.subject);
    Ok(Json(grants.into_iter().filter(is_seen).collect()))
}

/// Revokes a grant, as an admin or as one of those who gave it.
#[utoipa::path(post, path = "/grants/{id}/revoke", tag = "grants",
    params(("id" = u64, Path)),
    responses((status = OK, body = Grant)))]
async fn revoke_grant(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<u64>,
    _: Body<Nothing>,
) -> Result<Json<Grant>> {
    let mut grants = engine.reader().grants().await?;
    grants.retain(|grant| grant.id == id);
    let grant = views(&engine, grants).await?.pop();
    let is_theirs = grant.as_ref().is_some_and(|grant| grant.has_giver(&person.0.subject));
    if !is_theirs && !engine.policy().permits(&person.0.subject, Action::Manage) {
        return Err(Problem::forbidden(
            "only those who gave a grant, or an `admin`, may revoke it",
        ));
    }
    if let Some(grant) = grant {
        let principal = grant.principal.clone();
        if engine.operate(person.does(Act::RevokeGrant(principal, id), None)).await? {
            return Ok(Json(grant));
        }
    }
    Err(Problem::not_found(format!("no grant {id} is in force")))
}

impl Grant {
    /// Whether a person has voted for it, under this credential or another.
    fn has_giver(&self, person: &Subject) -> bool {
        let is_theirs = |user: &String| Subject::person_named(user) == person.person();
        let mut givers = self.givers.iter();
        givers.any(|giver| giver.principal == person.id || giver.user.iter().any(is_theirs))
    }
}

pub(super) async fn views(engine: &Engine, grants: Vec<StandingGrant>) -> Result<Vec<Grant>> {
    let mut views = Vec::new();
    for grant in grants {
        views.push(view(engine, grant).await?);
    }
    Ok(views)
}

async fn view(engine: &Engine, grant: StandingGrant) -> Result<Grant> {
    let identity = engine.identity();
    let mut givers = Vec::new();
    for id in &grant.givers {
        let user = identity.find_person(id).await?.and_then(|giver| giver.subject.user.clone());
        givers.push(Colleague { principal: id.as_str().into(), user, away_until: None });
    }
    let run = match grant.run {
        Some(id) => engine.reader().run_by_id(id).await?.map(|memory| memory.run.name),
        None => None,
    };
    // The grant has only digests of its values. They are read from the call, on the log's terms.
    let story = match grant.call.clone().filter(|_| grant.arguments.is_some()) {
        Some(call) => engine.reader().story(call).await?,
        None => None,
    };
    let same: Vec<String> =
        grant.arguments.iter().flat_map(|it| it.same()).map(Into::into).collect();
    let arguments = story.as_ref().and_then(|story| story.arguments.as_ref()?.as_object());
    let chosen = |mut arguments: Object| {
        arguments.retain(|name| same.iter().any(|it| it == name));
        arguments.to_json()
    };
    let holder = identity.find(&grant.principal).await?;
    Ok(Grant {
        id: grant.id,
        user: holder.and_then(|holder| holder.subject.user.clone()),
        principal: grant.principal,
        server: grant.server,
        tool: grant.tool,
        rules: grant.rules,
        run_id: grant.run,
        run,
        expires: grant.expires,
        call: grant.call.map(|call| call.to_string()),
        values: arguments.map(chosen),
        same,
        cwd: story.and_then(|story| story.place).map(|place| place.cwd.clone()),
        calls: grant.calls,
        calls_left: grant.calls.map(|calls| calls.saturating_sub(grant.used)),
        actor: grant.actor,
        givers,
        created: grant.created,
    })
}
