//! The servers behind the gateway, and how they are doing.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_core::StopTarget;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_source::did_you_mean;
use lockgate_wire::Revision;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::stops::{self, Stop};
use super::{Page, Routes};
use crate::auth::Person;
use crate::extract::Path;
use crate::problem::{Problem, Result};

/// One server.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Server {
    /// Its name in the config.
    pub name: String,
    /// `up`, `down`, or `unknown` if nobody has needed it yet.
    #[schema(value_type = String)]
    pub state: lockgate_upstream::State,
    /// When it came to that state, unless that is `unknown`.
    pub since: Option<Timestamp>,
    /// The protocol revision of its last handshake.
    #[schema(value_type = Option<String>)]
    pub revision: Option<Revision>,
    /// How many sessions or processes it has.
    pub sessions: usize,
    /// What last went wrong with it, which is why it is down if it is.
    pub last_error: Option<String>,
    /// When that was.
    pub last_error_time: Option<Timestamp>,
    /// The same in a word, such as `unreachable` or `exited`.
    pub cause: Option<String>,
    /// The last lines that its processes wrote to stderr.
    pub stderr: Vec<String>,
    /// The stops that refuse its calls: its own, and everybody's.
    #[serde(default)]
    #[schema(required)]
    pub stops: Vec<Stop>,
    /// What the config says of its tools that does not fit, and operations that are left out.
    #[serde(default)]
    #[schema(required)]
    pub warnings: Vec<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_servers))
        .route(Action::Manage, routes!(restart_server))
}

/// Every server, in the order of the config.
#[utoipa::path(get, path = "/servers", tag = "servers",
    responses((status = OK, body = Page<Server>)))]
async fn list_servers(State(engine): State<Engine>) -> Json<Page<Server>> {
    engine.probe_servers().await;
    // A store that has failed is just when people look at the servers.
    let stops = stops::in_force(&engine).await.unwrap_or_default();
    Json(servers(&engine, &stops).collect())
}

/// Ends a server's sessions and processes, at every replica. Its next use begins afresh.
#[utoipa::path(post, path = "/servers/{name}/restart", tag = "servers",
    params(("name" = String, Path)),
    responses((status = OK, body = Server)))]
async fn restart_server(
    State(engine): State<Engine>,
    admin: Person,
    Path(name): Path<String>,
) -> Result<Json<Server>> {
    check_exists(&engine, &name)?;
    engine.restart_server(&name, admin.actor()).await?;
    let stops = stops::in_force(&engine).await?;
    let server = servers(&engine, &stops).find(|server| server.name == name);
    server.map(Json).ok_or_else(|| Problem::not_found("the server has left the config"))
}

fn servers(engine: &Engine, stops: &[Stop]) -> impl Iterator<Item = Server> {
    engine.servers().into_iter().map(|(name, health)| Server {
        name: name.to_string(),
        state: health.state,
        since: health.since,
        revision: health.revision,
        sessions: health.sessions,
        last_error_time: health.last_fault.as_ref().map(|fault| fault.time),
        cause: health.last_fault.as_ref().map(|fault| fault.cause.to_owned()),
        last_error: health.last_fault.map(|fault| fault.message),
        stderr: health.stderr,
        stops: stops::covering(stops, &[StopTarget::Server(name.to_string())]),
        warnings: warnings(engine, &name),
    })
}

fn warnings(engine: &Engine, name: &str) -> Vec<String> {
    let mut warnings = engine.config_faults(name);
    if let Some(api) = engine.config().server(name).and_then(|server| server.openapi.as_ref()) {
        warnings.extend_from_slice(api.problems());
    }
    warnings
}

pub(super) fn check_exists(engine: &Engine, name: &str) -> Result<()> {
    let config = engine.config();
    if config.server(name).is_some() {
        return Ok(());
    }
    let near = did_you_mean(name, config.servers.iter().map(|server| server.name.as_str()));
    Err(Problem::not_found(format!("there is no server `{name}`")).suggest(near))
}
