//! The route that Prometheus scrapes.

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use lockgate_engine::{Engine, METRICS_TYPE};

use crate::problem::{Problem, Result};
use crate::unmatched_rules;

/// Metrics name servers and rules, and show how calls fare, so they are not for everybody.
pub(crate) async fn scrape(State(engine): State<Engine>) -> Result<impl IntoResponse> {
    let mut scrape = engine.scrape().await;
    let (_, unmatched) = unmatched_rules(&engine).await;
    let rules = unmatched.chunk_by(|a, b| a.rule == b.rule);
    let counts = rules.filter_map(|all| Some((&all.first()?.rule, all.len() as u64)));
    let help = "Patterns of a rule that name no server or tool";
    scrape.gauges("lockgate_unmatched_patterns", help, "rule", counts);
    let text =
        scrape.text().map_err(|cause| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
    Ok(([(CONTENT_TYPE, METRICS_TYPE)], text))
}
