//! Held calls, and people's word on them.

mod background;
mod colleagues;
mod decide;
mod granting;
mod history;
mod obstacles;
mod provenance;
mod viewer;

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::command::Refusal;
use lockgate_core::{CallId, CallState, Narrowing, Voter};
use lockgate_engine::{Choice, Engine, VoteError};
use lockgate_policy::{Action, Grant};
use lockgate_store::{CallFilter, Story};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

pub use self::colleagues::{HandOver, Handed};
pub use self::decide::{Counted, Decide, Decided, Seen, Verdict};
pub use self::granting::{Granting, Terms};
pub use self::history::{Edit, Ending};
use self::obstacles::Obstacles;
pub use self::provenance::Provenance;
use self::viewer::Viewer;
use super::deputy::Colleague;
use super::{Page, Reason, Routes, principal_id};
use crate::auth::Person;
use crate::extract::{Body, Paging, Path, Query, present};
use crate::problem::{Problem, Result};

/// A call that is or was held.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    /// The call's id.
    pub id: String,
    /// Where the call stands.
    #[schema(value_type = String)]
    pub state: CallState,
    /// Who made it.
    pub principal: Arc<str>,
    /// The person behind that principal.
    pub user: Option<String>,
    /// The name of its run.
    pub run: Arc<str>,
    /// `tool`, `resource` or `prompt`.
    pub kind: String,
    /// Its server.
    pub server: Arc<str>,
    /// Its tool or prompt. Empty for a resource, whose URI is an argument.
    pub tool: Arc<str>,
    /// The arguments of this version, unless they were erased.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<lockgate_wire::Json>,
    /// The harness's working folder, if it came through a hook and that is not erased.
    pub cwd: Option<String>,
    /// The symbolic links that the hook has found on its paths, each as `PATH → TARGET`.
    pub links: Vec<String>,
    /// The rules that hold it.
    pub rules: Vec<String>,
    /// Why they do, in the policy's words.
    pub reasons: Vec<String>,
    /// The person's request, and where its targets came from. Only when one approval is asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// Those of its targets that nothing vouched for when it was held, if it was never edited.
    pub unvouched: Vec<String>,
    /// 1, and one more for each edit.
    pub version: u64,
    /// Its edits, the oldest first. Only when one approval is asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// Who rejected or withdrew it, and why. Only when one approval is asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// The stop or the ended credential that would keep it from running, in words.
    pub obstacle: Option<String>,
    /// The same for like calls that await you. None for a call that was edited.
    pub group: Option<String>,
    /// When it was made.
    pub created: Timestamp,
    /// When it lapses, while it waits.
    pub expires: Option<Timestamp>,
    /// When its approvers were last reminded of it, or it was escalated, while it waits.
    pub reminded: Option<Timestamp>,
    /// The votes for this version.
    pub votes: Vec<Vote>,
    /// The votes that it still needs.
    pub missing: Vec<Missing>,
    /// Whether an approver may change the arguments.
    pub editable: bool,
    /// The standing grants that an approver may give: `run`, or a duration.
    #[schema(value_type = Vec<String>)]
    pub grants: Vec<Grant>,
    /// Whether it waits for a vote that the person who asks can give.
    pub awaits_you: bool,
    /// Whether it has their vote, and has yet to be sent.
    pub may_take_back: bool,
    /// Whether it is held, and they are among its approvers.
    pub may_hand_over: bool,
    /// The hand-overs that have yet to be answered.
    pub handed: Vec<Handed>,
    /// Those of its approvers who are away, and whose deputy they are.
    pub stands_in_for: Vec<Colleague>,
    /// What has come of the votes for a grant, if there are any.
    pub granting: Option<Granting>,
    /// Whether a grant has approved it, in the place of votes.
    pub by_grant: bool,
}

/// One person's approval.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Vote {
    /// Who gave it.
    pub actor: String,
    /// The rules that it counts for.
    pub rules: Vec<Arc<str>>,
    /// When.
    pub time: Timestamp,
}

/// The votes that one rule still needs.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Missing {
    /// The rule.
    pub rule: Arc<str>,
    /// Who may give them.
    pub approvers: Vec<String>,
    /// Those of them who were added because the call has waited.
    #[serde(default)]
    pub escalated_to: Vec<String>,
    /// How many.
    pub votes: usize,
}

/// Which approvals are wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Those in this state, such as `held`.
    #[param(value_type = Option<String>)]
    pub state: Option<CallState>,
    /// Those of this principal.
    pub principal: Option<String>,
}

/// A vote for a call.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// Why.
    pub reason: Option<String>,
    /// Arguments to run in place of the caller's. Earlier votes lapse.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>, nullable = false)]
    pub arguments: Option<lockgate_wire::Json>,
    /// The version that was seen. It may be left out only if the call was never edited.
    pub version: Option<u64>,
    /// One of the approval's `grants`.
    #[schema(value_type = Option<String>)]
    pub grant: Option<Grant>,
    /// Narrows the grant to calls that have this call's values for these arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same: Option<Vec<String>>,
    /// Narrows the grant to so many further calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub calls: Option<NonZeroU32>,
}

/// A vote against a call.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reject {
    /// Why. The model is told.
    pub reason: Option<String>,
    /// The version that was seen. A rejection stands whichever it was.
    pub version: Option<u64>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ActForSelf, routes!(list_approvals))
        .route(Action::ActForSelf, routes!(show_approval))
        .route(Action::ActForSelf, routes!(background::show_background))
        .route(Action::ActForSelf, routes!(approve))
        .route(Action::ActForSelf, routes!(reject))
        .route(Action::ActForSelf, routes!(take_back))
        .route(Action::ActForSelf, routes!(colleagues::list_takers))
        .route(Action::ActForSelf, routes!(colleagues::hand_over))
        .route(Action::ActForSelf, routes!(decide::decide))
}

/// Approvals, the newest first. An approver sees only those that are theirs to decide.
#[utoipa::path(get, path = "/approvals", tag = "approvals", params(Filter, Paging),
    responses((status = OK, body = Page<Approval>)))]
async fn list_approvals(
    State(engine): State<Engine>,
    person: Person,
    Query(filter): Query<Filter>,
    paging: Paging,
) -> Result<Json<Page<Approval>>> {
    let viewer = Viewer::new(&engine, person);
    let principal = filter.principal.map(|name| principal_id(&name).into());
    let filter = CallFilter { state: filter.state, principal, approvals: true, ..<_>::default() };
    let keeper = viewer.clone();
    let keep = move |story: &Story| keeper.may_see(story);
    let filters = viewer.narrow(&engine, filter).await?;
    let page = engine.reader().stories_among(filters, paging.by_id(), keep).await?;
    let items = viewer.view_all(&engine, page.items).await?;
    Ok(Json(Page { items, next: page.next }))
}

/// One approval.
#[utoipa::path(get, path = "/approvals/{id}", tag = "approvals",
    params(("id" = String, Path)),
    responses((status = OK, body = Approval)))]
async fn show_approval(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
) -> Result<Json<Approval>> {
    let viewer = Viewer::new(&engine, person);
    let story = viewer.find(&engine, &id).await?;
    let provenance = Provenance::of(engine.reader().origins(&story).await?);
    let records = engine.audit().records_of(story.call.id.clone()).await?;
    let mut approval = Approval { provenance, ..viewer.view_one(&engine, story).await? };
    approval.add_history(&records);
    Ok(Json(approval))
}

/// Votes for a held call. 403 if it is not the voter's to decide; 409 if stale or settled.
#[utoipa::path(post, path = "/approvals/{id}/approve", tag = "approvals",
    params(("id" = String, Path)),
    request_body = Option<Approve>, responses((status = OK, body = Approval)))]
async fn approve(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
    Body(Approve { reason, arguments, version, grant, same, calls }): Body<Approve>,
) -> Result<Json<Approval>> {
    arguments.as_ref().map(super::calls::check_arguments).transpose()?;
    let narrowing = Narrowing { same: same.into_iter().flatten().collect(), calls };
    if grant.is_none() && narrowing != Narrowing::default() {
        return Err(Problem::bad_request("`same` and `calls` narrow a grant, so give `grant` too"));
    }
    let choice = Choice { approve: true, arguments, grant, narrowing, version, reason };
    vote(&engine, person, &id, choice).await
}

/// Rejects a held call, which settles it.
#[utoipa::path(post, path = "/approvals/{id}/reject", tag = "approvals",
    params(("id" = String, Path)),
    request_body = Option<Reject>, responses((status = OK, body = Approval)))]
async fn reject(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
    Body(Reject { reason, version }): Body<Reject>,
) -> Result<Json<Approval>> {
    let choice = Choice { approve: false, version, reason, ..Choice::default() };
    vote(&engine, person, &id, choice).await
}

/// Takes back your approval, with any grant that it gave. 409 once the call has been sent.
#[utoipa::path(post, path = "/approvals/{id}/take-back", tag = "approvals",
    params(("id" = String, Path)),
    request_body = Option<Reason>, responses((status = OK, body = Approval)))]
async fn take_back(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
    Body(Reason { reason }): Body<Reason>,
) -> Result<Json<Approval>> {
    let voter = person.0.subject.clone();
    let viewer = Viewer::new(&engine, person);
    let id = viewer.find(&engine, &id).await?.call.id;
    let state = engine.take_back(id.clone(), voter, reason).await?;
    let story = engine.reader().story(id).await?.ok_or(Refusal::NotFound)?;
    Ok(Json(Approval { state, ..viewer.view_one(&engine, story).await? }))
}

async fn vote(engine: &Engine, person: Person, id: &str, choice: Choice) -> Result<Json<Approval>> {
    let id = CallId::from(id);
    let state = engine.vote(id.clone(), Voter::Person(person.0.subject.clone()), choice).await?;
    let story = engine.reader().story(id).await?.ok_or(Refusal::NotFound)?;
    let approval = Viewer::new(engine, person).view_one(engine, story).await?;
    // The call may have moved on already; the answer is what this vote made of it.
    Ok(Json(Approval { state, ..approval }))
}

impl From<VoteError> for Problem {
    fn from(error: VoteError) -> Self {
        match error {
            VoteError::Refused(refusal) => refusal.into(),
            VoteError::InvalidArguments(cause) => Self::unprocessable(cause),
            VoteError::Store(error) => error.into(),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        match refusal {
            NotFound => Self::not_found(refusal),
            Settled(_) | Stale(_) | AlreadyVoted | NotVoted => Self::conflict(refusal),
            NoSuchArgument(_) | CannotNarrow => Self::unprocessable(refusal),
            NotTheirs | NotToThem | OwnCall | NotEditable | GrantNotPermitted(_)
            | OnlyEscalated | EditDenied(_) => Self::forbidden(refusal),
        }
    }
}
