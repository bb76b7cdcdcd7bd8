//! Why a call would be decided as it is.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::DEFAULT_RUN;
use lockgate_engine::Engine;
use lockgate_policy::author::{self, Simulator};
use lockgate_policy::{
    Effect, Facts, Kind, Place, Policy, PrincipalLabel, Stated, Subject, Target, ToolFacts, Traced,
    Verdicts,
};
use lockgate_store::Spending;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Rule, compile};
use crate::api::{calls, keys, principal_id};
use crate::extract::Body;
use crate::problem::{Problem, Result};

/// An imagined call, in a run that has nothing but the given labels and request. A gateway also
/// counts the principal's labels, and what it has spent of each budget in the run `default`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    /// Who calls, as `ci` or `key:ci`.
    pub principal: String,
    /// `tool`, which is the default, `resource` or `prompt`.
    #[schema(value_type = Option<String>)]
    pub kind: Option<Kind>,
    /// The server.
    pub server: String,
    /// The name of the tool or prompt, or the URI.
    pub tool: String,
    /// The arguments.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<lockgate_wire::Json>,
    /// The harness's working folder, as a hook would report it.
    pub cwd: Option<String>,
    /// The run's labels.
    #[serde(default)]
    pub labels: Vec<Arc<str>>,
    /// What the person has asked for in the run, as a harness would report it.
    pub request: Option<String>,
    /// What each check is supposed to say: `pass`, `ask`, `deny`, `failed` or a whole answer. No
    /// check is asked.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub checks: Stated,
    /// The text of a policy to use in place of the one in force.
    pub draft: Option<String>,
}

/// A decision, and the part that each rule played in it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    /// What the rules say.
    #[schema(value_type = String)]
    pub effect: Effect,
    /// Whether the call would pass all the same, since the policy only observes.
    pub observed: bool,
    /// The rules that say so, or `default`.
    pub rules: Vec<Arc<str>>,
    /// What the model would be told.
    pub messages: Vec<String>,
    /// Every rule, budget and handle, in the order of the file.
    pub findings: Vec<Finding>,
    /// The values that conditions put to `run.vouched`. Left out if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Vouching>,
}

/// Whether the request vouches for one target.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Vouching {
    /// The target.
    pub value: String,
    /// Whether it does.
    pub vouched: bool,
}

/// Why one rule matched or did not.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// What it says.
    pub rule: Rule,
    /// Whether it acted on the call.
    pub matched: bool,
    /// Why, in words.
    pub why: String,
}

/// Decides an imagined call, and accounts for every rule. It changes nothing.
#[utoipa::path(post, path = "/policy/explain", tag = "policy", request_body = Explain,
    responses((status = OK, body = Explanation)))]
pub(super) async fn explain_call(
    State(engine): State<Engine>,
    Body(mut call): Body<Explain>,
) -> Result<Json<Explanation>> {
    let policy = match call.draft.take() {
        Some(draft) => compile(draft).await?,
        None => engine.policy(),
    };
    let principal = keys::principal(&engine, &principal_id(&call.principal)).await?;
    let pin = engine.reader().pins().await?.into_iter().rfind(|pin| {
        (&pin.server, &pin.tool) == (&call.server, &call.tool) && pin.state.is_usable()
    });
    let mut tool = ToolFacts::default();
    if call.kind.is_none_or(|kind| kind == Kind::Tool) {
        tool = pin.map(|pin| engine.tool_facts(&pin)).unwrap_or_default();
        let given = call.arguments.take().unwrap_or(lockgate_wire::Json::EMPTY_OBJECT);
        calls::check_arguments(&given)?;
        let sent = engine.as_sent(&call.server, &call.tool, &principal.subject, &given);
        call.arguments = Some(sent.map_err(Problem::bad_request)?);
    }
    let id = principal.id().to_string();
    let spending = engine.reader().spending(id, DEFAULT_RUN, policy.budgets()).await?;
    Ok(Json(call.under(&policy, &principal.subject, &tool, spending)?.into()))
}

impl Explain {
    /// Decides this call as one by `subject`, of a tool with these annotations.
    pub fn under(
        &self,
        policy: &Policy,
        subject: &Subject,
        tool: &ToolFacts,
        spending: Spending,
    ) -> Result<author::Explanation, Problem> {
        let arguments = self.arguments.clone().unwrap_or(lockgate_wire::Json::EMPTY_OBJECT);
        calls::check_arguments(&arguments)?;
        let args: &Value = &serde_json::from_str(arguments.text()).map_err(Problem::bad_request)?;
        let kind = self.kind.unwrap_or(Kind::Tool);
        let target = Target { kind, server: &self.server, name: &self.tool };
        let place = self.cwd.as_ref().map(Place::at);
        let place = place.as_ref();
        let facts =
            Facts { subject, target, tool, args, place, run: DEFAULT_RUN, now: Timestamp::now() };

        let mut simulator = Simulator::default();
        let lasting =
            |name: String| PrincipalLabel { name: name.into(), duration: Duration::from_mins(1) };
        let labels: Vec<_> = spending.labels.into_iter().map(lasting).collect();
        simulator.label(&facts, &self.labels, &labels);
        for (budget, spent) in spending.budgets {
            simulator.charge(&facts, budget.name, budget.per, spent);
        }
        if let Some(request) = &self.request {
            simulator.request(subject, DEFAULT_RUN, request);
        }
        let verdicts =
            Verdicts::stated(&self.checks, arguments.text()).map_err(Problem::bad_request)?;
        let Ok(explanation) =
            policy.explain_checked(&facts, &verdicts, &mut simulator.state(&facts));
        Ok(explanation)
    }
}

impl From<author::Explanation> for Explanation {
    fn from(author::Explanation { decision, reasons, targets }: author::Explanation) -> Self {
        let finding =
            |it: author::Reason| Finding { rule: it.rule.into(), matched: it.matched, why: it.why };
        let vouching = |it: Traced| Vouching { value: it.value, vouched: it.record.is_some() };
        Self {
            targets: targets.listed.into_iter().map(vouching).collect(),
            effect: decision.verdict(),
            observed: decision.observed.is_some(),
            rules: decision.rules,
            messages: decision.messages,
            findings: reasons.into_iter().map(finding).collect(),
        }
    }
}
