//! How much of each budget is spent.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use lockgate_engine::Engine;
use lockgate_policy::{Per, format_amount};
use lockgate_source::HumanDuration;
use serde::{Deserialize, Serialize};
use serde_json::Number;
use utoipa::ToSchema;

use crate::api::Page;
use crate::api::runs::RunName;
use crate::problem::Result;

const SPENDERS_SHOWN: usize = 5;

/// A budget of the policy in force.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    /// Its name.
    pub name: Arc<str>,
    /// Who shares its limit: `run`, `principal` or `all`.
    #[schema(value_type = String)]
    pub per: Per,
    /// How long a charge counts; for ever, if null.
    pub window: Option<String>,
    /// The most that may be spent.
    #[schema(value_type = f64)]
    pub limit: Number,
    /// The five who have spent most within the window, the largest first.
    pub spenders: Vec<Spender>,
}

/// One owner's use of a budget.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Spender {
    /// A principal, `run:ID` or `all`.
    pub owner: String,
    /// For `run:ID`: that run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunName>,
    /// The sum of its charges.
    #[schema(value_type = f64)]
    pub spent: Number,
}

/// Each budget, and who has spent most of it.
#[utoipa::path(get, path = "/policy/budgets", tag = "policy",
    responses((status = OK, body = Page<Budget>)))]
pub(super) async fn list_budgets(State(engine): State<Engine>) -> Result<Json<Page<Budget>>> {
    let mut budgets = Vec::new();
    for budget in engine.policy().budgets() {
        let mut spenders = Vec::new();
        let all = engine.reader().spenders(budget.clone()).await?;
        for (owner, spent) in all.into_iter().take(SPENDERS_SHOWN) {
            let run = match owner.strip_prefix("run:").and_then(|id| id.parse().ok()) {
                Some(id) => RunName::of(&engine, id).await?,
                None => None,
            };
            spenders.push(Spender { owner, run, spent: units(spent) });
        }
        budgets.push(Budget {
            name: budget.name,
            per: budget.per,
            window: budget.window.map(|window| HumanDuration(window).to_string()),
            limit: units(budget.limit),
            spenders,
        });
    }
    Ok(Json(budgets.into_iter().collect()))
}

fn units(millionths: i64) -> Number {
    format_amount(millionths).parse().unwrap_or_else(|_| 0.into())
}
