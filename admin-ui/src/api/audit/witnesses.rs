//! The witnesses that cosign the log.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::witness::Cosignature;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::api::{Page, Routes};
use crate::extract::Body;
use crate::problem::{Problem, Result};

/// How things stand with one witness.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Witness {
    /// Its name in the config.
    pub name: String,
    /// Its key.
    pub key: String,
    /// How many records it has cosigned.
    pub size: Option<u64>,
    /// When it last cosigned.
    pub time: Option<Timestamp>,
    /// Why it refuses the log, if it does.
    pub refusal: Option<String>,
    /// Why it could not be asked last time, if it could not.
    pub outage: Option<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Covered {
    /// How many of the log's first records.
    size: u64,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadAudit, routes!(list_witnesses))
        .route(Action::ReadAudit, routes!(get_cosignatures))
}

/// Every witness of the config, as the replica that answers has last found it.
#[utoipa::path(get, path = "/audit/witnesses", tag = "audit",
    responses((status = OK, body = Page<Witness>)))]
async fn list_witnesses(State(engine): State<Engine>) -> Result<Json<Page<Witness>>> {
    let witnesses = engine.witnesses().await?.into_iter().map(|it| Witness {
        name: it.name,
        key: it.key.to_string(),
        size: it.cosigned.map(|(size, _)| size),
        time: it.cosigned.map(|(_, time)| time),
        refusal: it.refusal.map(|objection| objection.to_string()),
        outage: it.outage,
    });
    Ok(Json(witnesses.collect()))
}

/// Asks the witnesses now, and gives their cosignatures of the log's first `size` records.
#[utoipa::path(post, path = "/audit/cosignatures", tag = "audit", request_body = Covered,
    responses((status = OK, body = Vec<Object>)))]
async fn get_cosignatures(
    State(engine): State<Engine>,
    Body(Covered { size }): Body<Covered>,
) -> Result<Json<Vec<Cosignature>>> {
    if engine.audit().consistency(size, size).await?.is_none() {
        return Err(Problem::not_found(format!("the store does not hold record {size}")));
    }
    engine.ask_witnesses().await;
    Ok(Json(engine.audit().cosignatures(size).await?))
}
