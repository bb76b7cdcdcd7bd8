//! A table of routes that takes no route without the action that it needs.

use axum::middleware::from_fn_with_state;
use axum::routing::MethodRouter;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use utoipa::openapi::OpenApi;
use utoipa::openapi::extensions::Extensions;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use super::authorize;

/// The member of an OpenAPI operation that names its action.
const ACTION_MEMBER: &str = "x-action";

/// Routes and their description.
#[derive(Default)]
pub(crate) struct Routes(OpenApiRouter<Engine>);

impl Routes {
    /// Adds a route whose handler runs only for a person whom the policy permits `action`.
    pub(crate) fn route(self, action: Action, route: UtoipaMethodRouter<Engine>) -> Self {
        let (schemas, mut paths, handler) = route;
        for path in paths.paths.values_mut() {
            for operation in [&mut path.get, &mut path.post].into_iter().flatten() {
                operation.extensions =
                    Some(Extensions::from_iter([(ACTION_MEMBER, action.name())]));
            }
        }
        Self(self.0.routes((schemas, paths, require(action, handler))))
    }

    /// Adds a route by which one signs in, and which so takes no credential.
    pub(crate) fn sign_in_route(self, route: UtoipaMethodRouter<Engine>) -> Self {
        Self(self.0.routes(route))
    }

    pub(crate) fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
    }

    /// The routes under `prefix`, described in a document that begins as `head`.
    pub(crate) fn finish(self, head: OpenApi, prefix: &str) -> (axum::Router<Engine>, OpenApi) {
        OpenApiRouter::with_openapi(head).nest(prefix, self.0).split_for_parts()
    }
}

/// Puts the check of `action` before a handler.
pub(crate) fn require(action: Action, handler: MethodRouter<Engine>) -> MethodRouter<Engine> {
    handler.route_layer(from_fn_with_state(action, authorize))
}
