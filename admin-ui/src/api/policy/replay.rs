//! Holding a policy against the real log.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_engine::Engine;
use lockgate_policy::author::{self, Comparison, Replayer};
use lockgate_policy::{Effect, Mode, Policy};
use lockgate_store::LogFilter;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{aside, compile, traffic};
use crate::api::audit::archives;
use crate::auth::Person;
use crate::extract::Body;
use crate::problem::Result;

/// A policy to try.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    /// Its TOML.
    pub text: String,
    /// Whether to hold it against the decisions in the log, and not against the policy in force.
    #[serde(default)]
    pub against_log: bool,
}

/// What a draft would have made of the calls in the log.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    /// How many calls were replayed.
    pub calls: u64,
    /// Those that it decides otherwise.
    pub changed: Vec<Change>,
    /// Those that may differ, but depend on what the log lacks. Left out if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncertain: Vec<Change>,
    /// What no call shows, such as a pattern that names no tool. Left out if there is nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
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
    /// What the policy in force does, or else what the log says.
    #[schema(value_type = String)]
    pub was: Effect,
    /// What the draft says.
    #[schema(value_type = String)]
    pub now: Effect,
    /// What else the policy in force does: its terms of approval, or what it masks or withholds.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub was_terms: String,
    /// The same for the draft.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub now_terms: String,
    /// The draft's rules that say so.
    pub rules: Vec<Arc<str>>,
}

/// Decides every call of the log again under a draft, with the state that it would have left.
#[utoipa::path(post, path = "/policy/replay", tag = "policy", request_body = Draft,
    responses((status = OK, body = Replay)))]
pub(super) async fn replay_log(
    State(engine): State<Engine>,
    reader: Person,
    Body(Draft { text, against_log }): Body<Draft>,
) -> Result<Json<Replay>> {
    let draft = compile(text).await?;
    let in_force = engine.policy();
    let mut warnings = Vec::new();
    if draft.version() != in_force.version() {
        engine.refresh_tools(&reader.0).await;
        warnings = warnings_of(&engine, draft.clone(), in_force.mode()).await?;
        warnings.extend(archives::reached_by(&engine, &LogFilter::default()).await?);
    }
    let replay = traffic::study(&engine, move |events| {
        if against_log {
            let mut replayer = Replayer::new(&draft);
            events.for_each(|event| replayer.feed(&event));
            return replayer.finish();
        }
        let mut comparison = Comparison::new(&in_force, &draft);
        events.for_each(|event| comparison.feed(&event));
        comparison.finish()
    });
    Ok(Json(Replay { warnings, ..replay.await?.into() }))
}

async fn warnings_of(engine: &Engine, draft: Arc<Policy>, mode: Mode) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    match (mode, draft.mode()) {
        (Mode::Enforce, Mode::Observe) => warnings.push(
            "the draft only observes: every call would pass, with nothing masked or withheld"
                .into(),
        ),
        (Mode::Observe, Mode::Enforce) => {
            warnings.push("the draft enforces, while the policy in force only observes".into());
        }
        _ => {}
    }
    let listed = engine.listed_tools();
    let unmatched = aside(move || draft.unmatched(listed)).await?;
    warnings.extend(unmatched.iter().map(|it| it.cause.to_string()));
    Ok(warnings)
}

impl From<author::Replay> for Replay {
    fn from(author::Replay { calls, changed, uncertain }: author::Replay) -> Self {
        let [changed, uncertain] =
            [changed, uncertain].map(|list| list.into_iter().map(Change::from).collect());
        Self { calls, changed, uncertain, warnings: Vec::new() }
    }
}

impl From<author::Change> for Change {
    fn from(change: author::Change) -> Self {
        let author::Change {
            id,
            time,
            principal,
            run,
            server,
            tool,
            was,
            now,
            was_terms,
            now_terms,
            rules,
            ..
        } = change;
        Self { id, time, principal, run, server, tool, was, now, was_terms, now_terms, rules }
    }
}
