//! What points each known client at this gateway.

use axum::Json;
use axum::extract::State;
use lockgate_config::connect::{Client, Options, snippet};
use lockgate_config::did_you_mean;
use lockgate_engine::{Engine, Route};
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Page, Routes};
use crate::extract::Query;
use crate::problem::{Problem, Result};

/// What to give one client.
#[derive(Debug, Serialize, ToSchema)]
struct Snippet {
    /// The client, as `lockgate connect` names it.
    client: &'static str,
    /// Where the text goes.
    place: String,
    /// The text, which holds no key.
    text: String,
}

/// A choice of tools that is served at `/mcp/NAME`.
#[derive(Debug, Serialize, ToSchema)]
struct ToolSet {
    /// Its name in the config.
    name: String,
    /// Its patterns.
    tools: Vec<String>,
    /// Whether its tools are searched, and not listed.
    search: bool,
}

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Connect to this tool set, or to this server alone under its own names.
    server: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadState, routes!(list_clients))
        .route(Action::ReadState, routes!(list_tool_sets))
}

/// Every tool set, by name.
#[utoipa::path(get, path = "/toolsets", tag = "clients",
    responses((status = OK, body = Page<ToolSet>)))]
async fn list_tool_sets(State(engine): State<Engine>) -> Json<Page<ToolSet>> {
    let config = engine.config();
    let sets = config.tool_sets.values().map(|set| ToolSet {
        name: set.name.to_string(),
        tools: set.patterns().map(str::to_owned).collect(),
        search: set.search,
    });
    Json(sets.collect())
}

/// A snippet for each client.
#[utoipa::path(get, path = "/clients", tag = "clients", params(Filter),
    responses((status = OK, body = Page<Snippet>)))]
async fn list_clients(
    State(engine): State<Engine>,
    Query(Filter { server }): Query<Filter>,
) -> Result<Json<Page<Snippet>>> {
    let (_, url) = endpoint(&engine, server.as_deref())?;
    // The client runs on the reader's machine, where this binary's path means nothing.
    let options = Options { url, program: "lockgate".into() };
    let snippets = Client::ALL.into_iter().map(|client| {
        let made = snippet(client, &options);
        Snippet { client: client.name(), place: made.place, text: made.text }
    });
    Ok(Json(snippets.collect()))
}

/// The route and the URL of a server or a tool set, or else those of all servers.
pub(super) fn endpoint(engine: &Engine, name: Option<&str>) -> Result<(Route, String)> {
    let config = engine.config();
    let url = format!("{}/mcp", config.agents.base_url());
    let Some(name) = name else { return Ok((Route::All, url)) };
    let Some(route) = Route::named(&config, name) else {
        let known = config.servers.iter().map(|it| &it.name).chain(config.tool_sets.keys());
        let near = did_you_mean(name, known.map(|it| it.as_str()));
        let cause = format!("there is no server `{name}`, nor a tool set");
        return Err(Problem::not_found(cause).suggest(near));
    };
    Ok((route, format!("{url}/{name}")))
}
