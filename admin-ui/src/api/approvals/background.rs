//! What an approver needs to know beside the call itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::{CallState, Context, Hold};
use lockgate_engine::Engine;
use lockgate_store::{CallFilter, Paging, Story};
use serde::Serialize;
use utoipa::ToSchema;

use super::Viewer;
use crate::api::runs::Label;
use crate::auth::Person;
use crate::extract::Path;
use crate::problem::Result;

/// How many of the run's earlier calls are shown.
const EARLIER: u64 = 8;

/// The tool of a held call, and what its run did before.
#[derive(Debug, Serialize, ToSchema)]
pub(super) struct Background {
    /// The id of the run.
    run_id: i64,
    /// The labels in force on the run and on its principal.
    labels: Vec<Label>,
    /// The run's latest calls before this one, the newest first.
    earlier: Vec<Earlier>,
    /// Whether it made more than those.
    more: bool,
    /// The people behind the call's principal and its voters, by principal.
    users: BTreeMap<Arc<str>, String>,
    /// The tool's definition when the call was made, as its server wrote it.
    #[schema(value_type = Option<Object>)]
    definition: Option<lockgate_wire::Json>,
}

/// An earlier call of the run.
#[derive(Debug, Serialize, ToSchema)]
struct Earlier {
    /// Its id.
    id: String,
    /// Where it stands.
    #[schema(value_type = String)]
    state: CallState,
    /// Its server.
    server: Arc<str>,
    /// Its tool or prompt. Empty for a resource.
    tool: Arc<str>,
    /// Its arguments, if the person who asks may see that call too.
    #[schema(value_type = Option<Object>)]
    arguments: Option<lockgate_wire::Json>,
    /// When it was made.
    created: Timestamp,
}

/// The background of one approval, for those who may see it.
#[utoipa::path(get, path = "/approvals/{id}/background", tag = "approvals",
    params(("id" = String, Path)),
    responses((status = OK, body = Background)))]
pub(super) async fn show_background(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
) -> Result<Json<Background>> {
    let viewer = Viewer::new(&engine, person);
    let Story { call, hold, context, .. } = viewer.find(&engine, &id).await?;
    let filter = CallFilter { run: Some(call.run.id), ..CallFilter::default() };
    let before = Paging { cursor: Some(id), limit: Some(EARLIER) };
    let earlier = engine.reader().stories(filter, before).await?;
    let run = engine.reader().run_by_id(call.run.id).await?;
    let labels = run.into_iter().flat_map(|run| run.labels.into_iter().chain(run.principal_labels));
    let pin = match call.definition {
        Some(digest) => engine.reader().pin(&call.server, &call.tool, digest).await?,
        None => None,
    };
    Ok(Json(Background {
        run_id: call.run.id,
        labels: labels.map(Label::from).collect(),
        more: earlier.next.is_some(),
        earlier: earlier.items.into_iter().map(|story| Earlier::of(story, &viewer)).collect(),
        users: users(&engine, hold, context).await?,
        definition: pin.map(|pin| pin.definition),
    }))
}

async fn users(
    engine: &Engine,
    hold: Option<Hold>,
    context: Option<Context>,
) -> Result<BTreeMap<Arc<str>, String>> {
    let Some(Hold { votes, .. }) = hold else { return Ok(BTreeMap::new()) };
    let mut subjects = Vec::from_iter(context.map(|context| context.subject));
    for vote in votes {
        let voter = engine.identity().find_person(&vote.actor).await?;
        subjects.extend(voter.map(|voter| voter.subject.clone()));
    }
    Ok(subjects.iter().filter_map(|it| Some((it.id.clone(), it.user.clone()?))).collect())
}

impl Earlier {
    fn of(story: Story, viewer: &Viewer) -> Self {
        let may_see = viewer.may_see(&story);
        let Story { call, arguments, .. } = story;
        Self {
            id: call.id.to_string(),
            state: call.state,
            server: call.server,
            tool: call.tool,
            arguments: arguments.filter(|_| may_see),
            created: call.created,
        }
    }
}
