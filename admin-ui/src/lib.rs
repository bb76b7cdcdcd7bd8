//! The people's side of Lockgate: the admin API, and the console that is built on it.
//!
//! This crate owns the routes, who may use each, and the shapes that they answer with, which
//! [`api`] exports for clients. What a vote or a stop does is for the engine and the store to say,
//! and it knows nothing of sockets.

pub mod api;
mod auth;
mod console;
mod extract;
mod headers;
mod metrics;
mod problem;
mod session;
mod tokens;
mod unmatched;

use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::map_response;
use axum::routing::get;
use axum::{Extension, Router};
pub use console::sign_in_link;
use lockgate_engine::Engine;
use lockgate_policy::Action;
pub use lockgate_wire::text;
pub use problem::Problem;
pub use unmatched::unmatched_rules;

/// Everything that the admin listener serves.
pub fn router(engine: Engine) -> Router {
    routes()
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_method)
        .layer(DefaultBodyLimit::max(engine.config().limits.message_size))
        .layer(map_response(headers::confine))
        // For the check before each handler, which is built before there is any state.
        .layer(Extension(engine.clone()))
        .with_state(engine)
}

fn routes() -> Router<Engine> {
    api::routes()
        .merge(console::routes())
        .route("/accounts/client.json", get(api::accounts::client_document))
        .route("/metrics", auth::require(Action::ReadMetrics, get(metrics::scrape)))
}

async fn no_such_route() -> Problem {
    Problem::not_found("there is no such route; /api/v1/openapi.json lists them")
}

async fn no_such_method(method: Method, uri: Uri) -> Problem {
    let detail = format!("{} does not take {method}; see the Allow header", uri.path());
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The table of routes and roles is held against the description, so none may stay out of that
    /// unnoticed. axum lists its paths only in `Debug`.
    #[test]
    fn every_route_is_described_but_the_consoles_files_and_those_named_here() {
        let router = format!("{:?}", routes());
        let served: BTreeSet<_> = router.split('"').filter(|it| it.starts_with('/')).collect();
        let described = api::openapi().paths.paths;
        assert!(described.keys().all(|path| served.contains(path.as_str())));

        let is_console = |path| console::PAGES.contains(&path) || path.starts_with("/assets/");
        let others =
            served.into_iter().filter(|it| !described.contains_key(*it) && !is_console(*it));
        let others: Vec<_> = others.filter(|it| !it.contains("__private__axum")).collect();
        assert_eq!(others, ["/accounts/client.json", "/api/v1/slack/actions", "/metrics"]);
    }
}
