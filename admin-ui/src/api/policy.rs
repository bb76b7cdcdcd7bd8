//! The policy in force, and trying another.

mod budgets;
mod explain;
mod propose;
mod replay;
mod suggest;
mod traffic;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
pub use budgets::{Budget, Spender};
pub use explain::{Explain, Explanation, Finding};
use lockgate_engine::Engine;
use lockgate_policy::{Action, Effect, Mode, Policy, RuleSummary, Unmatched};
use lockgate_source::Source;
pub use propose::Proposal;
pub use replay::{Change, Draft, Replay};
use serde::{Deserialize, Serialize};
use similar::TextDiff;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::problem::{Problem, Result};
use crate::unmatched_rules;

/// What the policy in force says.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// The version that records name.
    pub version: String,
    /// The effect when no rule gives one.
    #[schema(value_type = String)]
    pub default: Effect,
    /// `enforce` or `observe`.
    #[schema(value_type = String)]
    pub mode: Mode,
    /// For each role, those that it inherits directly.
    pub roles: BTreeMap<String, Vec<String>>,
    /// Rules, budgets and handles, in the order of the file.
    pub rules: Vec<Rule>,
}

/// One rule, budget or handle.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    /// Its name.
    pub name: Arc<str>,
    /// `rule`, `budget` or `handle`.
    pub table: String,
    /// Whom it concerns; everyone, if empty.
    pub who: Vec<String>,
    /// Its patterns; all tools, if empty.
    pub targets: Vec<String>,
    /// Its condition.
    pub when: Option<String>,
    /// The effect that it can give.
    #[schema(value_type = Option<String>)]
    pub effect: Option<Effect>,
    /// What it does, in words.
    pub does: String,
    /// Each of its patterns that names no server or tool, with its place in the file. Only
    /// `GET /policy` looks for them.
    pub unmatched: Vec<String>,
}

/// A policy file.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyText {
    /// Its TOML.
    pub text: String,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(summarize_policy))
        .route(Action::ReadState, routes!(policy_text))
        .route(Action::ReadState, routes!(budgets::list_budgets))
        .route(Action::ReadState, routes!(explain::explain_call))
        .route(Action::ReadAudit, routes!(replay::replay_log))
        .route(Action::ReadAudit, routes!(suggest::suggest_policy))
        .route(Action::ReadAudit, routes!(propose::list_proposals))
}

/// The policy in force, rule by rule.
#[utoipa::path(get, path = "/policy", tag = "policy", responses((status = OK, body = Summary)))]
async fn summarize_policy(State(engine): State<Engine>) -> Json<Summary> {
    let (policy, unmatched) = unmatched_rules(&engine).await;
    let lockgate_policy::Summary { version, default, mode, roles, rules } = policy.summary();
    let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Unmatched { rule, cause } in unmatched.iter() {
        causes.entry(rule).or_default().push(cause.to_string());
    }
    let rules = rules.into_iter().map(|rule| {
        let unmatched = causes.remove(&rule.name).unwrap_or_default();
        Rule { unmatched, ..rule.into() }
    });
    Json(Summary { version, default, mode, roles, rules: rules.collect() })
}

/// The policy in force, as it was written.
#[utoipa::path(get, path = "/policy/text", tag = "policy",
    responses((status = OK, body = PolicyText)))]
async fn policy_text(State(engine): State<Engine>) -> Json<PolicyText> {
    Json(PolicyText { text: engine.policy().text().to_owned() })
}

async fn compile(draft: String) -> Result<Arc<Policy>> {
    let compiled = aside(|| Policy::compile(&Source::new("draft", draft))).await?;
    compiled.map(Arc::new).map_err(Problem::unprocessable)
}

/// A unified diff from one text of a policy to another.
pub(super) fn unified_diff(before: &str, after: &str) -> String {
    let diff = TextDiff::from_lines(before, after);
    diff.unified_diff().missing_newline_hint(false).to_string()
}

/// Starts long work on a thread that serves no calls.
pub(super) fn aside<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let work = tokio::task::spawn_blocking(work);
    async {
        work.await.map_err(|it| Problem::new(axum::http::StatusCode::INTERNAL_SERVER_ERROR, it))
    }
}

impl From<RuleSummary> for Rule {
    fn from(RuleSummary { name, table, who, targets, when, effect, does }: RuleSummary) -> Self {
        let table = table.to_owned();
        Self { name, table, who, targets, when, effect, does, unmatched: Vec::new() }
    }
}
