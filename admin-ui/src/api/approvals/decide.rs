//! One word on many calls. Each still gets a vote and a record of its own.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use lockgate_core::Voter;
use lockgate_engine::{Choice, Engine};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::auth::Person;
use crate::extract::Body;
use crate::problem::{Problem, Result};

/// A vote on several calls.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    /// For them, or against them.
    pub verdict: Verdict,
    /// Why. It is kept with each vote, and the model is told that of a rejection.
    pub reason: Option<String>,
    /// The calls, 1,000 at most. They are voted on in this order.
    pub calls: Vec<Seen>,
}

/// How somebody votes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = VotersVerdict)]
pub enum Verdict {
    /// For a call.
    Approve,
    /// Against it.
    Reject,
}

/// A call, as its voter saw it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SeenCall)]
pub struct Seen {
    /// Its id.
    pub id: String,
    /// The version that was seen. It may be left out only if the call was never edited.
    pub version: Option<u64>,
}

/// What came of a vote on several calls.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Decided {
    /// One for each call, in the same order.
    pub items: Vec<Counted>,
}

/// What came of the vote on one call.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Counted {
    /// The call's id.
    pub id: String,
    /// The HTTP status that the vote would have had alone: 200 if it counts.
    pub status: u16,
}

impl Decide {
    /// How many calls one request may name.
    pub const MOST: usize = 1000;
}

/// Votes on several calls. A vote that is refused changes nothing for the others.
#[utoipa::path(post, path = "/approvals/decide", tag = "approvals",
    request_body = Decide, responses((status = OK, body = Decided)))]
pub(super) async fn decide(
    State(engine): State<Engine>,
    Person(voter): Person,
    Body(Decide { verdict, reason, calls }): Body<Decide>,
) -> Result<Json<Decided>> {
    if calls.len() > Decide::MOST {
        let (most, named) = (Decide::MOST, calls.len());
        return Err(Problem::bad_request(format!("`calls` may name {most} at most, not {named}")));
    }
    let choice = Choice { approve: verdict == Verdict::Approve, reason, ..Choice::default() };
    let mut items = Vec::with_capacity(calls.len());
    for Seen { id, version } in calls {
        let voter = Voter::Person(voter.subject.clone());
        let choice = Choice { version, ..choice.clone() };
        let status = match engine.vote(id.as_str().into(), voter, choice).await {
            Ok(_) => StatusCode::OK.as_u16(),
            Err(refusal) => Problem::from(refusal).status,
        };
        items.push(Counted { id, status });
    }
    Ok(Json(Decided { items }))
}
