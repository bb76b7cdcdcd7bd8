//! The servers behind the gateway, and how they are doing.

use axum::Json;
use axum::extract::State;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_source::did_you_mean;
use lockgate_wire::Revision;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Page, Routes};
use crate::problem::{Problem, Result};

/// One server.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Server {
    /// Its name in the config.
    pub name: String,
    /// `up`, `down`, or `unknown` if nobody has needed it yet.
    #[schema(value_type = String)]
    pub state: lockgate_upstream::State,
    /// The protocol revision of its last handshake.
    #[schema(value_type = Option<String>)]
    pub revision: Option<Revision>,
    /// How many sessions or processes it has.
    pub sessions: usize,
    /// Why it was last down.
    pub last_error: Option<String>,
    /// The last lines that its processes wrote to stderr.
    pub stderr: Vec<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ReadState, routes!(list_servers))
}

/// Every server, in the order of the config.
#[utoipa::path(get, path = "/servers", tag = "servers",
    responses((status = OK, body = Page<Server>)))]
async fn list_servers(State(engine): State<Engine>) -> Json<Page<Server>> {
    let servers = engine.servers().into_iter().map(|(name, health)| Server {
        name: name.to_string(),
        state: health.state,
        revision: health.revision,
        sessions: health.sessions,
        last_error: health.last_error,
        stderr: health.stderr,
    });
    Json(servers.collect())
}

pub(super) fn check_exists(engine: &Engine, name: &str) -> Result<()> {
    let config = engine.config();
    if config.server(name).is_some() {
        return Ok(());
    }
    let near = did_you_mean(name, config.servers.iter().map(|server| server.name.as_str()));
    Err(Problem::not_found(format!("there is no server `{name}`")).suggest(near))
}
