//! A sample of approvals that can be drawn again.

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{Draw, History, Record};
use lockgate_engine::Engine;
use lockgate_store::{Entry, Surveyor};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Caveats, Moment, Times};
use crate::extract::Query;
use crate::problem::{Problem, Result};

const USUAL_SIZE: usize = 25;
const MAX_SIZE: usize = 1000;

/// Which sample is wanted.
#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DrawSample {
    /// Any text of the auditor's choosing.
    pub seed: String,
    /// How many calls: 25 unless stated, and 1,000 at most.
    pub size: Option<usize>,
    /// Approved from this time on: RFC 3339, a date in UTC, or how long ago, such as `24h`.
    #[param(value_type = Option<String>)]
    pub from: Option<Moment>,
    /// Approved before this time.
    #[param(value_type = Option<String>)]
    pub to: Option<Moment>,
}

/// Calls that people approved. The same `seed`, `from` and `to` draw them again.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ApprovalSample {
    /// The seed.
    pub seed: String,
    /// When the period begins, unless that is with the log.
    pub from: Option<Timestamp>,
    /// When it ends, which is no later than the draw.
    pub to: Timestamp,
    /// How many calls people approved in it.
    pub population: usize,
    /// In the order in which they were drawn.
    pub items: Vec<DrawnCall>,
    /// Why it may not be relied on.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// A call of a sample.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DrawnCall {
    /// Its id.
    pub call: String,
    /// Who made it.
    pub principal: String,
    /// Its server.
    pub server: String,
    /// Its tool or prompt. Empty for a resource.
    pub tool: String,
    /// When its quorum was met.
    pub approved: Timestamp,
    /// Those whose votes met it.
    pub approved_by: Vec<String>,
}

struct Drawing(Draw);

/// Draws calls that people approved in a period, by a seed. The period's records are verified.
#[utoipa::path(get, path = "/audit/sample", tag = "audit", params(DrawSample),
    responses((status = OK, body = ApprovalSample)))]
pub(super) async fn draw_sample(
    State(engine): State<Engine>,
    Query(DrawSample { seed, size, from, to }): Query<DrawSample>,
) -> Result<Json<ApprovalSample>> {
    let size = size.unwrap_or(USUAL_SIZE);
    if !(1..=MAX_SIZE).contains(&size) {
        return Err(Problem::bad_request(format!("a sample has 1 to {MAX_SIZE} calls")));
    }
    if seed.trim().is_empty() {
        return Err(Problem::bad_request("give a seed: any text of your own choosing"));
    }
    // A period that is not over would give another draw tomorrow. Records' times are whole
    // milliseconds, so one that is yet to be written may have the present one.
    let now = Timestamp::now();
    let now = Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now);
    let to = to.map_or(now, |Moment(to)| to.min(now));
    let period = Times { from, to: Some(Moment(to)) }.period()?;

    let drawing = Drawing(Draw::new(seed.clone(), size));
    let (Drawing(draw), survey) = engine.audit().survey(period, drawing).await?;
    let population = draw.population();
    let mut items = Vec::new();
    for (index, record) in draw.finish() {
        items.push(DrawnCall::of(&engine, index, record).await?);
    }
    let caveats = Caveats::of(&engine, &survey).await?;
    Ok(Json(ApprovalSample { seed, from: period.from, to, population, items, caveats }))
}

impl Surveyor for Drawing {
    fn record(&mut self, entry: Entry) {
        self.0.read(entry.index, entry.record);
    }

    fn call(&mut self, _: History) {}
}

impl DrawnCall {
    async fn of(engine: &Engine, index: u64, approval: Record) -> Result<Self> {
        let call = approval.call.unwrap_or_default();
        let history = engine.audit().history(call.as_str().into(), index + 1).await?;
        let votes = history.into_iter().flat_map(|it| it.approvers);
        Ok(Self {
            call,
            principal: approval.principal.unwrap_or_default(),
            server: approval.server.unwrap_or_default(),
            tool: approval.tool.unwrap_or_default(),
            approved: approval.time,
            approved_by: votes.map(|vote| vote.actor).collect(),
        })
    }
}
