//! The OpenAPI document: what all routes have in common, and the route that serves it.

use axum::Json;
use lockgate_policy::Action;
use utoipa::OpenApi as _;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::routes;

use super::Routes;
use crate::Problem;
use crate::session::{COOKIE_NAME, PROOF_HEADER};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Lockgate admin API"),
    components(schemas(Problem)),
    security(("key" = []), ("session" = [], "proof" = []))
)]
struct Head;

pub(super) fn head() -> OpenApi {
    Head::openapi()
}

pub(super) fn complete(mut document: OpenApi) -> OpenApi {
    document.components.get_or_insert_default().add_security_schemes_from_iter([
        ("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer))),
        ("session", SecurityScheme::ApiKey(ApiKey::Cookie(ApiKeyValue::new(COOKIE_NAME)))),
        ("proof", SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new(PROOF_HEADER)))),
    ]);

    let problem = ResponseBuilder::new()
        .description("Why the request was not carried out")
        .content(Problem::MEDIA_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    document
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ActForSelf, routes!(describe_api))
}

/// This document.
#[utoipa::path(get, path = "/openapi.json", tag = "api", responses((status = OK, body = Object)))]
async fn describe_api() -> Json<OpenApi> {
    Json(super::openapi())
}
