//! Handing a held call to another of its approvers.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::CallState;
use lockgate_core::command::Refusal;
use lockgate_engine::{Away, Engine};
use lockgate_store::Story;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Approval, Viewer};
use crate::api::Page;
use crate::api::deputy::{Colleague, choose};
use crate::auth::Person;
use crate::extract::{Body, Path};
use crate::problem::{Problem, Result};

/// That one approver has asked another to decide a call.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Handed {
    /// Who asked.
    pub from: Colleague,
    /// Whom.
    pub to: Colleague,
    /// Whether that is you.
    pub to_you: bool,
    /// What they said, unless that was erased.
    pub reason: Option<String>,
    /// When.
    pub time: Timestamp,
}

/// Whom a call is to be handed to.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HandOver {
    /// Their address, or their principal.
    pub to: String,
    /// What they are told.
    pub reason: Option<String>,
}

/// The people to whom you can hand a held call.
#[utoipa::path(get, path = "/approvals/{id}/colleagues", tag = "approvals",
    params(("id" = String, Path)),
    responses((status = OK, body = Page<Colleague>)))]
pub(super) async fn list_takers(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
) -> Result<Json<Page<Colleague>>> {
    let viewer = Viewer::new(&engine, person);
    let story = viewer.find(&engine, &id).await?;
    let takers = engine.takers(&story, &viewer.person.0.subject).await?;
    Ok(Json(Colleague::list(takers, &engine.away().await?).into_iter().collect()))
}

/// Asks another of a held call's approvers to decide it. That gives them no right that they lacked,
/// and takes none from anybody.
#[utoipa::path(post, path = "/approvals/{id}/hand-over", tag = "approvals",
    params(("id" = String, Path)),
    request_body = HandOver, responses((status = OK, body = Approval)))]
pub(super) async fn hand_over(
    State(engine): State<Engine>,
    person: Person,
    Path(id): Path<String>,
    Body(HandOver { to, reason }): Body<HandOver>,
) -> Result<Json<Approval>> {
    let from = person.0.subject.clone();
    let viewer = Viewer::new(&engine, person);
    let story = viewer.find(&engine, &id).await?;
    if viewer.may_decide(&story).is_empty() {
        return Err(Refusal::NotTheirs.into());
    }
    if story.call.state != CallState::Held {
        return Err(Refusal::Settled(story.call.state).into());
    }
    let to = choose(&engine.takers(&story, &from).await?, &to)
        .map_err(|others| Problem::forbidden(format!("{}; {others}", Refusal::NotToThem)))?;
    engine.hand_over(&story, from, to, reason).await?;
    let story = viewer.find(&engine, &id).await?;
    Ok(Json(viewer.view_one(&engine, story).await?))
}

impl Viewer {
    /// The hand-overs of a call that their takers have yet to answer.
    pub(super) async fn handed(
        &self,
        engine: &Engine,
        story: &Story,
        away: &[Away],
    ) -> Result<Vec<Handed>> {
        let identity = engine.identity();
        let mut open = Vec::new();
        for handed in story.hold.iter().flat_map(|hold| &hold.handed) {
            if story.call.state == CallState::Held
                && let Some(from) = identity.find_person(&handed.from).await?
                && let Some(to) = identity.find_person(&handed.to).await?
                && engine.may_pass(story, &from.subject, &to.subject)
            {
                open.push(Handed {
                    from: Colleague::of(&from.subject, away),
                    to: Colleague::of(&to.subject, away),
                    to_you: to.subject.person() == self.person.0.subject.person(),
                    reason: engine.reader().reason_for(handed).await?,
                    time: handed.time,
                });
            }
        }
        Ok(open)
    }

    /// Those who are away, and in whose place the viewer can decide a call.
    pub(super) fn stands_in_for(
        &self,
        engine: &Engine,
        story: &Story,
        away: &[Away],
    ) -> Vec<Colleague> {
        let viewer = &self.person.0.subject;
        let theirs = away.iter().filter(|it| it.deputy.person() == viewer.person());
        let awaited = theirs.filter(|it| {
            engine.vote_of(story, &it.person).is_none()
                && engine.may_pass(story, &it.person, viewer)
        });
        Colleague::list(awaited.map(|it| Arc::clone(&it.person)).collect(), away)
    }
}
