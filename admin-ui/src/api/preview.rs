//! What an agent would be listed at a URL, and how much of its context that takes.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use lockgate_config::KeyKind;
use lockgate_engine::{Engine, Missing};
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Routes, clients, keys, principal_id};
use crate::extract::Query;
use crate::problem::{Problem, Result};
use crate::tokens::estimate;

/// The members of a definition that clients pass on to a model.
const FOR_THE_MODEL: [&str; 3] = ["name", "description", "inputSchema"];

/// What one agent is given when it connects. Every count of tokens is an estimate.
#[derive(Debug, Serialize, ToSchema)]
struct Preview {
    /// Where it connects.
    url: String,
    /// What its model is told.
    instructions: Option<String>,
    /// The size of that.
    instruction_tokens: usize,
    /// Its tools, in the order of `tools/list`.
    tools: Vec<PreviewedTool>,
    /// The size of the instructions and all tools.
    tokens: usize,
    /// The servers whose tools are not shown, though the agent may get them.
    missing: Vec<MissingServer>,
}

/// One entry of `tools/list`.
#[derive(Debug, Serialize, ToSchema)]
struct PreviewedTool {
    /// The name that the agent calls it by.
    name: String,
    /// As the agent gets it.
    #[schema(value_type = Value)]
    definition: lockgate_wire::Json,
    /// The size of its name, description and input schema.
    tokens: usize,
}

/// A server that a preview cannot show.
#[derive(Debug, Serialize, ToSchema)]
struct MissingServer {
    /// Its name.
    server: String,
    /// `personal` (each caller has their own list), `not_started` (its command has not listed its
    /// tools yet) or `unavailable`.
    cause: &'static str,
}

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// The agent, as `ci`, `key:ci` or another id of `/principals`.
    principal: String,
    /// The server or tool set of `/mcp/NAME`. By default the URL is `/mcp`.
    at: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ReadState, routes!(show_preview))
}

/// The instructions and tools that an agent would get. It uses none of that agent's sessions or
/// credentials, and starts no command.
#[utoipa::path(get, path = "/preview", tag = "clients", params(Wanted),
    responses((status = OK, body = Preview)))]
async fn show_preview(
    State(engine): State<Engine>,
    Query(Wanted { principal, at }): Query<Wanted>,
) -> Result<Json<Preview>> {
    let agent = keys::principal(&engine, &principal_id(&principal)).await?;
    if agent.kind != KeyKind::Agent {
        let cause =
            format!("`{principal}` is a person's key, which lists no tools; name an agent's");
        return Err(Problem::bad_request(cause));
    }
    let (route, url) = clients::endpoint(&engine, at.as_deref())?;
    let preview = engine.preview(agent, route).await;
    let preview = preview.map_err(|error| Problem::new(StatusCode::BAD_GATEWAY, error.message))?;

    let tools: Vec<_> = preview.tools.into_iter().map(PreviewedTool::of).collect();
    let instruction_tokens = preview.instructions.as_deref().map_or(0, estimate);
    let missing = preview.missing.iter().map(|(server, why)| MissingServer::of(server, *why));
    Ok(Json(Preview {
        url,
        tokens: instruction_tokens + tools.iter().map(|tool| tool.tokens).sum::<usize>(),
        instructions: preview.instructions,
        instruction_tokens,
        tools,
        missing: missing.collect(),
    }))
}

impl PreviewedTool {
    fn of(definition: lockgate_wire::Json) -> Self {
        let mut passed_on = definition.as_object().unwrap_or_default();
        passed_on.retain(|member| FOR_THE_MODEL.contains(&member));
        // A client writes it anew, so its server's spaces and escapes do not count.
        let text = passed_on.to_json().canonical();
        Self {
            name: passed_on.read("name").unwrap_or_default(),
            definition,
            tokens: estimate(&text),
        }
    }
}

impl MissingServer {
    fn of(server: &str, why: Missing) -> Self {
        let cause = match why {
            Missing::Personal => "personal",
            Missing::NotStarted => "not_started",
            Missing::Unavailable => "unavailable",
        };
        Self { server: server.to_owned(), cause }
    }
}
