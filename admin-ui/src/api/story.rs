//! All that the log says of one call.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::audit::Entry;
use super::{Page, Routes};
use crate::extract::Path;
use crate::problem::{Problem, Result};

/// A record, with what it brought.
#[derive(Debug, Serialize, ToSchema)]
struct Chapter {
    /// The record.
    record: Entry,
    /// Those of its payloads that are still kept, by name.
    #[schema(value_type = Object)]
    payloads: BTreeMap<String, Box<RawValue>>,
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ReadAudit, routes!(tell_story))
}

/// A call's records with their payloads, the oldest first.
#[utoipa::path(get, path = "/calls/{id}/records", tag = "calls",
    responses((status = OK, body = Page<Chapter>)))]
async fn tell_story(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Json<Page<Chapter>>> {
    let entries = engine.audit().records_of(id.as_str().into()).await?;
    if entries.is_empty() {
        return Err(Problem::not_found("the store has no record of a call with that id"));
    }
    let chapters = entries.into_iter().map(|entry| Chapter {
        record: Entry { index: entry.index, record: entry.record },
        payloads: entry.payloads.into_iter().map(|it| (it.name, it.value)).collect(),
    });
    Ok(Json(chapters.collect()))
}
