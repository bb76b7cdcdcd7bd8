//! What points each known client at this gateway.

use axum::Json;
use axum::extract::State;
use lockgate_config::connect::{Client, Options, snippet};
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Page, Routes, servers};
use crate::extract::Query;
use crate::problem::Result;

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

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Connect to this server alone, under its own names.
    server: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ReadState, routes!(list_clients))
}

/// A snippet for each client.
#[utoipa::path(get, path = "/clients", tag = "clients", params(Filter),
    responses((status = OK, body = Page<Snippet>)))]
async fn list_clients(
    State(engine): State<Engine>,
    Query(Filter { server }): Query<Filter>,
) -> Result<Json<Page<Snippet>>> {
    let mut url = format!("{}/mcp", engine.config().agents.base_url());
    if let Some(server) = server {
        servers::check_exists(&engine, &server)?;
        url = format!("{url}/{server}");
    }
    // The client runs on the reader's machine, where this binary's path means nothing.
    let options = Options { url, program: "lockgate".into() };
    let snippets = Client::ALL.into_iter().map(|client| {
        let made = snippet(client, &options);
        Snippet { client: client.name(), place: made.place, text: made.text }
    });
    Ok(Json(snippets.collect()))
}
