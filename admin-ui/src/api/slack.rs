//! Slack's word that somebody clicked Approve or Reject.

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use lockgate_config::KeyKind;
use lockgate_core::command::Refusal;
use lockgate_core::{CallState, Voter};
use lockgate_engine::{Choice, Click, ClickError, Engine, VoteError};
use lockgate_policy::Subject;

use super::PREFIX;
use crate::problem::{Problem, Result};

/// Anybody may send this much before the signature can be checked.
const LONGEST_REQUEST: usize = 256 << 10;

/// This is for Slack alone, so the OpenAPI document leaves it out.
pub(crate) fn routes() -> Router<Engine> {
    let route = post(slack_action).layer(DefaultBodyLimit::max(LONGEST_REQUEST));
    Router::new().route(&format!("{PREFIX}/slack/actions"), route)
}

/// The Request URL of the Slack app. It takes Slack's signature in place of a key.
async fn slack_action(
    State(engine): State<Engine>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<()> {
    let clicks = engine.slack_clicks();
    let clicks = clicks.ok_or_else(|| Problem::not_found("`[slack]` has no `signing_secret`"))?;
    let body = body.map_err(|error| Problem::new(error.status(), error.body_text()))?;
    if let Some(click) = clicks.read(&headers, &body)? {
        // Slack waits three seconds at most, so the outcome follows by itself.
        tokio::spawn(async move {
            let outcome = outcome(&engine, &click).await;
            if let Some(clicks) = engine.slack_clicks() {
                clicks.answer(&click, &outcome).await;
            }
        });
    }
    Ok(())
}

/// Casts the vote, and says what came of it.
async fn outcome(engine: &Engine, click: &Click) -> String {
    let why = match vote(engine, click).await {
        Ok(Some(CallState::Held)) => return "Your approval counts. The call needs more.".into(),
        Ok(Some(state)) => return format!("The call is {state}."),
        Ok(None) => format!("your Slack id, {}, stands for no person's key in force", click.user),
        Err(VoteError::Refused(Refusal::Stale(_))) => {
            "the call has been edited since this message; see the newer one".into()
        }
        Err(VoteError::Store(error)) => {
            tracing::error!(%error, "a vote from Slack was not recorded");
            "the gateway could not record it; try again".into()
        }
        Err(refusal) => refusal.to_string(),
    };
    format!("Your vote was not counted: {why}.")
}

/// None if whoever clicked is nobody here.
async fn vote(engine: &Engine, click: &Click) -> Result<Option<CallState>, VoteError> {
    let Some(key) = &click.key else { return Ok(None) };
    let principal = engine.identity().find(&Subject::id_of_key(key)).await?;
    let Some(person) = principal.filter(|it| it.kind == KeyKind::Person) else { return Ok(None) };
    let choice = Choice {
        approve: click.approve,
        version: Some(click.version),
        reason: Some("Decided in Slack.".into()),
        ..Choice::default()
    };
    engine.vote(click.call.clone(), Voter::Person(person.subject.clone()), choice).await.map(Some)
}

impl From<ClickError> for Problem {
    fn from(error: ClickError) -> Self {
        match error {
            ClickError::Signature | ClickError::Stale => Self::new(StatusCode::UNAUTHORIZED, error),
            ClickError::Malformed => Self::bad_request(error),
        }
    }
}
