//! What went round the usual way in a period.

use std::collections::VecDeque;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{Erasure, Event, Exception, History, Record};
use lockgate_engine::Engine;
use lockgate_store::{Entry, Surveyor};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Caveats, Times};
use crate::extract::Query;
use crate::problem::Result;

/// How many records of each kind are listed.
const LISTED: usize = 200;

/// All that went round the usual way in a period.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Exceptions {
    /// Every kind, also those of which there were none.
    pub kinds: Vec<ExceptionList>,
    /// Why it may not be relied on.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// The records of one kind.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ExceptionList {
    /// Such as `own_approvals`.
    #[schema(value_type = String)]
    pub kind: Exception,
    /// The same in words.
    pub title: String,
    /// How many there were.
    pub total: u64,
    /// The latest 200, the latest first.
    #[schema(value_type = Vec<ExceptionItem>)]
    pub items: VecDeque<ExceptionItem>,
}

/// One record of an exception.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ExceptionItem {
    /// Its index.
    pub index: u64,
    /// When.
    pub time: Timestamp,
    /// Its event.
    #[schema(value_type = String)]
    pub event: Event,
    /// Who did it, if a person did.
    pub actor: Option<String>,
    /// The call that it belongs to.
    pub call: Option<String>,
    /// What it is about, in words.
    pub about: String,
}

struct Sorter(Vec<ExceptionList>);

/// Grants, edits, observed decisions, approvals by callers, unknown outcomes, stops, erasures and
/// restores. The period's records are verified.
#[utoipa::path(get, path = "/audit/exceptions", tag = "audit", params(Times),
    responses((status = OK, body = Exceptions)))]
pub(super) async fn list_exceptions(
    State(engine): State<Engine>,
    Query(times): Query<Times>,
) -> Result<Json<Exceptions>> {
    let sorter = Sorter(Exception::ALL.map(ExceptionList::empty).into());
    let (Sorter(kinds), survey) = engine.audit().survey(times.period()?, sorter).await?;
    Ok(Json(Exceptions { kinds, caveats: Caveats::of(&engine, &survey).await? }))
}

impl Surveyor for Sorter {
    fn record(&mut self, Entry { index, record, .. }: Entry) {
        for list in self.0.iter_mut().filter(|list| list.kind.covers(&record)) {
            list.total += 1;
            list.items.push_front(ExceptionItem::of(index, &record));
            list.items.truncate(LISTED);
        }
    }

    fn call(&mut self, _: History) {}
}

impl ExceptionList {
    fn empty(kind: Exception) -> Self {
        Self { kind, title: kind.title().into(), total: 0, items: VecDeque::new() }
    }
}

impl ExceptionItem {
    fn of(index: u64, record: &Record) -> Self {
        Self {
            index,
            time: record.time,
            event: record.event.clone(),
            actor: record.actor.clone(),
            call: record.call.clone(),
            about: about(record),
        }
    }
}

fn about(record: &Record) -> String {
    if let Some(scope) = &record.erasure {
        return match scope {
            Erasure::Call(call) => format!("call {call}"),
            Erasure::Principal(principal) => format!("all of {principal}"),
            Erasure::Before(time) => format!("all before {time:.0}"),
            Erasure::Other(scope) => scope.to_string(),
        };
    }
    let said = |name: &str| record.detail.get(name).and_then(|value| value.as_str());
    if let Some(stopped) = said("target") {
        return stopped.to_owned();
    }
    let names: Vec<_> = record.server.iter().chain(&record.tool).map(String::as_str).collect();
    let parts = [
        Some(names.join("/")).filter(|target| !target.is_empty()),
        record.principal.as_ref().map(|principal| format!("called by {principal}")),
        record.decision.filter(|_| record.observed).map(|it| format!("the policy said {it}")),
        said("for").map(|life| format!("granted for {life}")),
        record.outcome.map(|outcome| outcome.to_string()),
        said("since").map(|since| format!("back to {since}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
