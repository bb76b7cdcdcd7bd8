//! Narrower rules, in place of those that people nearly always approve.

use axum::Json;
use axum::extract::State;
use lockgate_engine::Engine;
use lockgate_policy::author::{self, Proposer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Replay, traffic, unified_diff};
use crate::api::Page;
use crate::problem::Result;

/// A rule with an exception for the usual calls of one tool.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    /// The rule's name.
    pub rule: String,
    /// The tool's server.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// How many of the rule's calls people approved as they came.
    pub approved: u64,
    /// How many they rejected or edited.
    pub turned_down: u64,
    /// What the arguments of a call must be like to pass unasked, in words.
    pub terms: Vec<String>,
    /// The whole policy, with the narrower rule.
    pub text: String,
    /// A unified diff from the policy in force to that.
    pub diff: String,
    /// The calls of the log that it decides otherwise than the policy in force would.
    pub replay: Replay,
}

/// For each rule that people nearly always approve, a narrower one, replayed. It changes nothing.
#[utoipa::path(get, path = "/policy/proposals", tag = "policy",
    responses((status = OK, body = Page<Proposal>)))]
pub(super) async fn list_proposals(State(engine): State<Engine>) -> Result<Json<Page<Proposal>>> {
    let policy = engine.policy();
    let in_force = policy.clone();
    let trial = traffic::study(&engine, move |events| {
        let mut proposer = Proposer::default();
        events.for_each(|event| proposer.feed(&event));
        proposer.finish(&in_force)
    });
    let trial = trial.await?;
    if trial.is_empty() {
        return Ok(Json(Page::from_iter([])));
    }
    let proposals = traffic::study(&engine, move |events| {
        let proposals = trial.run(&policy, events).into_iter();
        proposals.map(|proposal| Proposal::beside(policy.text(), proposal)).collect()
    });
    proposals.await.map(Json)
}

impl Proposal {
    fn beside(in_force: &str, proposal: author::Proposal) -> Self {
        let author::Proposal { rule, server, tool, approved, turned_down, terms, text, replay } =
            proposal;
        // The draft's lines end in LF, however the file's do.
        let before = in_force.replace("\r\n", "\n");
        let diff = unified_diff(&before, &text);
        Self { rule, server, tool, approved, turned_down, terms, text, diff, replay: replay.into() }
    }
}
