//! The report: one printable page about a period, which needs nothing else to be read.

mod access;
mod activity;
mod figure;
mod tally;

use askama::Template;
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;
use lockgate_audit::{Fate, Figures};
use lockgate_engine::Engine;
use lockgate_store::{Period, Verification};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use self::figure::{Figure, Section, minute, number};
use self::tally::Tally;
use super::{Caveats, Moment, Times};
use crate::auth::Person;
use crate::extract::Body;
use crate::problem::{Problem, Result};

/// The period to report on.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteReport {
    /// From this time on: RFC 3339, a date in UTC, or how long ago, such as `24h`.
    #[schema(value_type = Option<String>)]
    pub from: Option<Moment>,
    /// Up to this time.
    #[schema(value_type = Option<String>)]
    pub to: Option<Moment>,
    /// In which form.
    #[serde(default)]
    pub format: ReportFormat,
}

/// The form of a report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportFormat {
    /// The page.
    #[default]
    Html,
    /// Its figures, with the page in `page`.
    Json,
}

/// A report's figures.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    /// When the period begins, unless that is with the log.
    pub from: Option<Timestamp>,
    /// When it ends.
    pub to: Timestamp,
    /// The calls that were open in it, as they stood at its end.
    #[serde(flatten)]
    pub figures: Figures,
    /// The attempts to authenticate that failed.
    pub failed_authentications: u64,
    /// The versions of the policies that were in force, in that order.
    pub policies: Vec<String>,
    /// What is wrong with the log, if anything is. The figures cannot be relied on then.
    pub fault: Option<String>,
    /// The archives that may hold records of the period, which are not counted.
    pub archived: Vec<String>,
    /// The report as one HTML file.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub page: String,
}

#[derive(Template)]
#[template(path = "audit_report.html")]
struct Page<'a> {
    report: &'a Report,
    period: String,
    written: String,
    key: String,
    /// The check of the period's records.
    verification: Verification,
    /// When the whole store was last checked.
    verified: Option<String>,
    totals: [Vec<(&'static str, String)>; 2],
    sections: Vec<Section>,
}

/// A report on a period, as one HTML file or as its figures. The period's records are verified.
#[utoipa::path(post, path = "/audit/report", tag = "audit", request_body = WriteReport,
    responses((status = OK, content((String = "text/html"), (Object = "application/json")))))]
pub(super) async fn write_report(
    State(engine): State<Engine>,
    auditor: Person,
    Body(WriteReport { from, to, format }): Body<WriteReport>,
) -> Result<Response> {
    let report = write(&engine, auditor.actor(), Times { from, to }.period()?).await?;
    Ok(match format {
        ReportFormat::Html => Html(report.page).into_response(),
        ReportFormat::Json => Json(report).into_response(),
    })
}

async fn write(engine: &Engine, actor: String, period: Period) -> Result<Report> {
    if period.from.is_some_and(|from| from > Timestamp::now()) {
        return Err(Problem::bad_request("the period has not begun: `from` lies in the future"));
    }
    // A store that cannot write fails the report further down.
    engine.identity().log_failures().await.ok();
    let now = Timestamp::now();
    let (tally, survey) = engine.audit().survey(period, Tally::default()).await?;
    let whole = engine.audit().verification().await?;
    let Caveats { fault, archived } = Caveats::of(engine, &survey).await?;
    let report = Report {
        from: period.from,
        to: period.to.map_or(now, |to| to.min(now)),
        figures: tally.all.clone(),
        failed_authentications: tally.failed_authentications,
        policies: survey.policies.iter().map(|(version, _)| version.clone()).collect(),
        fault,
        archived,
        page: String::new(),
    };

    let from = period.from.or(tally.earliest).map_or("The log's start".into(), minute);
    let keys = engine.audit().verifier_keys().await?;
    let sections = vec![
        activity::usage(&tally),
        activity::denials(&tally),
        activity::approvals(&tally),
        activity::unknown_outcomes(engine.reader(), &tally).await?,
        activity::changes(&tally),
        access::section(engine, period, &survey.policies).await?,
    ];
    let page = Page {
        report: &report,
        period: format!("{from} to {} UTC", minute(report.to)),
        written: format!("{} UTC for {actor}", minute(now)),
        key: keys.keys().first().map(ToString::to_string).unwrap_or_default(),
        verification: survey.verification,
        verified: whole.map(|it| minute(it.time)),
        totals: report.totals(),
        sections,
    };
    let page = page.render().map_err(|it| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, it))?;
    let what = json!({ "format": "report", "from": period.from, "to": period.to });
    engine.record_export(actor, what).await?;
    Ok(Report { page, ..report })
}

impl Report {
    /// The calls with their fates, which add up, and then what cuts across those.
    fn totals(&self) -> [Vec<(&'static str, String)>; 2] {
        let figures = &self.figures;
        let fates = Fate::ALL.map(|fate| (activity::heading(fate), figures.of(fate)));
        let fates = [("Calls", figures.calls)].into_iter().chain(fates).collect();
        let others = vec![
            ("Approved by people", figures.approved),
            ("Passed by a grant", figures.granted),
            ("Of unknown outcome", figures.unknown),
            ("Failed to authenticate", self.failed_authentications),
        ];
        [fates, others].map(|row| row.into_iter().map(|(label, it)| (label, number(it))).collect())
    }
}

impl Page<'_> {
    fn count(&self, count: &u64) -> String {
        number(*count)
    }
}
