//! The report: one printable page about a period, which needs nothing else to be read.

mod access;
mod activity;
mod figure;
mod tally;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use jiff::Timestamp;
use lockgate_engine::Engine;
use lockgate_store::{Period, Verification};
use serde_json::json;

use self::figure::{Figure, Section, minute, number};
use self::tally::Tally;
use super::Times;
use crate::auth::Person;
use crate::extract::Body;
use crate::problem::{Problem, Result};

#[derive(Template)]
#[template(path = "audit_report.html")]
struct Report {
    period: String,
    written: String,
    key: String,
    verification: Verification,
    /// Whether records that may be of the period have been archived.
    is_partial: bool,
    totals: Vec<(&'static str, String)>,
    sections: Vec<Section>,
}

/// A report on a period, as one HTML file. The store is verified for it.
#[utoipa::path(post, path = "/audit/report", tag = "audit", request_body = Times,
    responses((status = OK, body = String, content_type = "text/html")))]
pub(super) async fn write_report(
    State(engine): State<Engine>,
    auditor: Person,
    Body(times): Body<Times>,
) -> Result<Html<String>> {
    render(&engine, auditor.actor(), times.period()?).await.map(Html)
}

pub(crate) async fn render(engine: &Engine, actor: String, period: Period) -> Result<String> {
    // A store that cannot write fails the report further down.
    engine.identity().log_failures().await.ok();
    let now = Timestamp::now();
    let tally = engine.audit().fold(period, false, Tally::default(), Tally::add).await?;
    let span = engine.audit().span(period).await?;
    let verification = engine.verify(actor.clone(), |_, _| {}).await?;
    let sections = vec![
        activity::usage(&tally),
        activity::denials(&tally),
        activity::approvals(&tally),
        activity::unknown_fates(engine.reader(), &tally).await?,
        activity::changes(&tally),
        access::section(engine, period, span.start, &tally).await?,
    ];
    let from = period.from.or(tally.earliest).map_or("The log's start".into(), minute);
    let keys = engine.audit().verifier_keys().await?;
    let report = Report {
        period: format!("{from} to {} UTC", minute(period.to.map_or(now, |to| to.min(now)))),
        written: format!("{} UTC for {actor}", minute(now)),
        key: keys.keys().first().map(ToString::to_string).unwrap_or_default(),
        is_partial: verification.start > 0 && span.start == verification.start,
        totals: tally.totals().map(|(label, total)| (label, number(total))).into(),
        verification,
        sections,
    };
    let what = json!({ "format": "report", "from": period.from, "to": period.to });
    engine.record_export(actor, what).await?;
    report.render().map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}

impl Report {
    fn count(&self, count: &u64) -> String {
        number(*count)
    }
}
