//! The audit log: searching it, and handing it over.

pub mod access;
mod approval;
pub(super) mod archives;
mod caveats;
pub mod changes;
mod exceptions;
mod export;
mod keeping;
mod moment;
mod proof;
mod report;
mod sample;
pub(super) mod search;
mod stream;
mod text;
mod witnesses;

pub use approval::{ApprovalEvidence, ApprovalStep, ArgumentsSeen};
use axum::Json;
use axum::extract::State;
pub use caveats::Caveats;
pub use exceptions::{ExceptionItem, ExceptionList, Exceptions};
pub use export::{Export, Format, Frame};
pub use keeping::{Archive, Erase};
use lockgate_audit::Record;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::Period;
pub use moment::{Deadline, InvalidMoment, Moment};
pub use proof::{Consistency, Rotation, SignedCheckpoint, VerifierKeys, Verifying};
pub use report::{Report, ReportFormat, WriteReport};
pub use sample::{ApprovalSample, DrawSample, DrawnCall};
pub use search::{Filter, Found};
use serde::{Deserialize, Serialize};
pub use text::Searched;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
pub use witnesses::Witness;

use super::Routes;
use crate::extract::Query;
use crate::problem::{Problem, Result};

/// A record at its place in the log.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    /// The index of its leaf.
    pub index: u64,
    /// The members of the record, as `docs/reference/audit-format.md` specifies them.
    #[serde(flatten)]
    #[schema(value_type = Object)]
    pub record: Record,
    /// If it records a refusal, what decided that, in words. This is not part of the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denied_by: Option<String>,
}

/// A period, either end of which may be open.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Times {
    /// From this time on: RFC 3339, a date in UTC, or how long ago, such as `24h`.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub from: Option<Moment>,
    /// Up to this time.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub to: Option<Moment>,
}

/// Consecutive records.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Span {
    /// The index of the first.
    pub start: u64,
    /// The index after the last.
    pub end: u64,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadAudit, routes!(search::search_log))
        .route(Action::ReadAudit, routes!(span_of_period))
        .route(Action::ReadAudit, routes!(export::export_log))
        .route(Action::ReadAudit, routes!(report::write_report))
        .route(Action::ReadAudit, routes!(access::tool_access))
        .route(Action::ReadAudit, routes!(changes::list_access_changes))
        .route(Action::ReadAudit, routes!(exceptions::list_exceptions))
        .route(Action::ReadAudit, routes!(approval::show_evidence))
        .route(Action::ReadAudit, routes!(sample::draw_sample))
        .merge(proof::routes())
        .merge(keeping::routes())
        .merge(witnesses::routes())
}

/// Where the records of a period lie in the log.
#[utoipa::path(get, path = "/audit/span", tag = "audit", params(Times),
    responses((status = OK, body = Span)))]
async fn span_of_period(
    State(engine): State<Engine>,
    Query(times): Query<Times>,
) -> Result<Json<Span>> {
    let span = engine.audit().span(times.period()?).await?;
    Ok(Json(Span { start: span.start, end: span.end }))
}

impl Entry {
    /// The record with this index.
    pub fn new(index: u64, record: Record) -> Self {
        Self { index, denied_by: record.denial().map(|cause| cause.to_string()), record }
    }
}

impl Times {
    /// Ends that are the wrong way round would give nothing, which reads as nothing having happened.
    pub(crate) fn period(self) -> Result<Period> {
        match [self.from, self.to].map(|moment| moment.map(|Moment(time)| time)) {
            [Some(from), Some(to)] if to <= from => Err(Problem::bad_request(format!(
                "the period ends at {to:.0}, which is not after its start at {from:.0}"
            ))),
            [from, to] => Ok(Period { from, to }),
        }
    }
}
