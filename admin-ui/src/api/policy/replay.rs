//! Holding a policy against the real log.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_engine::Engine;
use lockgate_policy::Effect;
use lockgate_policy::author::{self, Replayer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{PolicyText, compile, traffic};
use crate::extract::Body;
use crate::problem::Result;

/// What a draft would have made of the calls in the log.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    /// How many calls were replayed.
    pub calls: u64,
    /// Those that it decides otherwise.
    pub changed: Vec<Change>,
    /// Those that seem to differ, but depend on erased payloads. Left out if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncertain: Vec<Change>,
}

/// A call that would be decided otherwise.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// The call's id.
    pub id: String,
    /// When it was decided.
    pub time: Timestamp,
    /// Who made it.
    pub principal: Arc<str>,
    /// The name of its run.
    pub run: String,
    /// Its server.
    pub server: String,
    /// The name of the tool or prompt, or the URI.
    pub tool: String,
    /// What the rules said then.
    #[schema(value_type = String)]
    pub was: Effect,
    /// What the draft says.
    #[schema(value_type = String)]
    pub now: Effect,
    /// The draft's rules that say so.
    pub rules: Vec<Arc<str>>,
}

/// Decides every call of the log again under a draft, with the state that it would have left.
#[utoipa::path(post, path = "/policy/replay", tag = "policy", request_body = PolicyText,
    responses((status = OK, body = Replay)))]
pub(super) async fn replay_log(
    State(engine): State<Engine>,
    Body(draft): Body<PolicyText>,
) -> Result<Json<Replay>> {
    let draft = compile(draft.text).await?;
    let replay = traffic::study(&engine, move |events| {
        let mut replayer = Replayer::new(&draft);
        events.for_each(|event| replayer.feed(&event));
        replayer.finish()
    });
    Ok(Json(replay.await?.into()))
}

impl From<author::Replay> for Replay {
    fn from(author::Replay { calls, changed, uncertain }: author::Replay) -> Self {
        let [changed, uncertain] =
            [changed, uncertain].map(|list| list.into_iter().map(Change::from).collect());
        Self { calls, changed, uncertain }
    }
}

impl From<author::Change> for Change {
    fn from(change: author::Change) -> Self {
        let author::Change { id, time, principal, run, server, tool, was, now, rules, .. } = change;
        Self { id, time, principal, run, server, tool, was, now, rules }
    }
}
