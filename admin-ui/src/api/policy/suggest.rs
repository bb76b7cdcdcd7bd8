//! Drafting a policy, from the catalog or from the log.

use axum::Json;
use axum::extract::State;
use lockgate_engine::Engine;
use lockgate_policy::author::{self, Offered, Suggester};
use lockgate_store::Pin;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{PolicyText, aside, traffic};
use crate::auth::Person;
use crate::extract::Query;
use crate::problem::Result;

/// Which draft is wanted.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Suggest {
    /// By default the log if any call in it ran, and otherwise the catalog.
    #[param(inline)]
    from: Option<Basis>,
}

/// What a policy is drafted from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Basis {
    /// The tools' definitions: reads pass, and so do writes whose targets are vouched.
    Catalog,
    /// The calls that ran: the narrowest policy under which they would run again.
    Log,
}

/// A policy to begin with, from the tools' definitions or from the calls that ran.
#[utoipa::path(get, path = "/policy/suggest", tag = "policy", params(Suggest),
    responses((status = OK, body = PolicyText)))]
pub(super) async fn suggest_policy(
    State(engine): State<Engine>,
    reader: Person,
    Query(Suggest { from }): Query<Suggest>,
) -> Result<Json<PolicyText>> {
    if from != Some(Basis::Catalog) {
        let seen = traffic::study(&engine, |events| {
            let mut suggester = Suggester::default();
            events.for_each(|event| suggester.feed(&event));
            suggester
        });
        let seen = seen.await?;
        if from == Some(Basis::Log) || !seen.is_empty() {
            return Ok(Json(PolicyText { text: aside(|| seen.finish()).await? }));
        }
    }
    engine.refresh_tools(&reader.0).await;
    let pins = engine.reader().pins().await?;
    let text = aside(move || author::draft(&offered(&engine, &pins))).await?;
    Ok(Json(PolicyText { text }))
}

/// The latest usable definition of each tool that its server still lists.
fn offered(engine: &Engine, pins: &[Pin]) -> Vec<Offered> {
    let listed = engine.listed_tools();
    let is_listed = |pin: &&Pin| match listed.get(&pin.server) {
        Some(Some(tools)) => tools.contains(&pin.tool),
        // Where each user has their own account, the pins are all that is known.
        Some(None) => !pin.tool.is_empty(),
        None => false,
    };
    let tools = pins.chunk_by(|a, b| (&a.server, &a.tool) == (&b.server, &b.tool));
    let usable = tools.filter_map(|pins| pins.iter().rfind(|pin| pin.state.is_usable()));
    usable.filter(is_listed).map(|pin| engine.offered(pin)).collect()
}
