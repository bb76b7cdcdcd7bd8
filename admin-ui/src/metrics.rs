//! The route that Prometheus scrapes.

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use lockgate_engine::{Engine, METRICS_TYPE};

use crate::problem::{Problem, Result};

/// Metrics name servers and show how calls fare, so they are for those who may read the state.
pub(crate) async fn scrape(State(engine): State<Engine>) -> Result<impl IntoResponse> {
    let text = engine.scrape().await.text();
    let text = text.map_err(|cause| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
    Ok(([(CONTENT_TYPE, METRICS_TYPE)], text))
}
