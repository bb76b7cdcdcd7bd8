//! Whether the files on disk are the ones in force.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;

/// The config and the policy of the gateway that answers.
#[derive(Debug, Serialize, ToSchema)]
struct Loaded {
    /// When those in force were loaded.
    loaded: Timestamp,
    /// The version of the policy in force.
    policy: String,
    /// Why the last reload changed nothing, if it was refused.
    refusal: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ReadState, routes!(show_config))
}

/// When the config and the policy were loaded, and whether a reload has been refused since.
#[utoipa::path(get, path = "/config", tag = "policy", responses((status = OK, body = Loaded)))]
async fn show_config(State(engine): State<Engine>) -> Json<Loaded> {
    let policy = engine.policy().version().to_owned();
    Json(Loaded { loaded: engine.loaded(), policy, refusal: engine.refusal() })
}
