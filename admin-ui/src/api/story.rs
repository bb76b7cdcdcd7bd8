//! All that the log says of one call.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{self as audit, Fate, History, Outcome};
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::audit::{Entry, archives};
use crate::extract::Path;
use crate::problem::Result;

/// A call's records.
#[derive(Debug, Serialize, ToSchema)]
struct Story {
    /// The oldest first.
    items: Vec<Chapter>,
    /// Always null: there is one page.
    next: Option<String>,
    /// Where its first records went, if they are archived.
    archived: Option<String>,
}

/// A record, with what it brought.
#[derive(Debug, Serialize, ToSchema)]
struct Chapter {
    /// The record.
    record: Entry,
    /// Those of its payloads that are still kept, by name.
    #[schema(value_type = Object)]
    payloads: BTreeMap<String, Box<RawValue>>,
}

/// Who and what decided a call.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CallSummary {
    /// `sent`, `unsent`, `denied`, `rejected`, `expired`, `withdrawn` or `waiting`.
    #[schema(value_type = String)]
    pub fate: Fate,
    /// The rules that held it.
    pub held_by: Vec<String>,
    /// Those who changed its arguments.
    pub edited_by: Vec<Deed>,
    /// Those whose votes met its quorum.
    pub approved_by: Vec<Deed>,
    /// Who rejected it.
    pub rejected_by: Option<String>,
    /// What denied it, in words.
    pub denied_by: Option<String>,
    /// The grants that let it pass.
    pub grants: Vec<UsedGrant>,
    /// The later word on its unknown outcome.
    pub settlement: Option<Settlement>,
}

/// A person's vote or edit.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Deed {
    /// Their principal.
    pub actor: String,
    /// When.
    pub time: Timestamp,
    /// Whether they are the person behind the call.
    pub own: bool,
}

/// A grant that has stood in for a call's approvers.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct UsedGrant {
    /// The index of its `grant.given`. Once that record is archived, nothing else is known.
    pub id: u64,
    /// When it was given.
    pub time: Option<Timestamp>,
    /// The call with whose approval it was given.
    pub call: Option<String>,
    /// Those who voted for it.
    pub givers: Vec<String>,
}

/// What a call of unknown outcome was found to have come to.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Settlement {
    /// `completed`, `failed` or `cancelled`.
    #[schema(value_type = String)]
    pub outcome: Outcome,
    /// The operator who said so. Null if its server's answer came after all.
    pub actor: Option<String>,
    /// When.
    pub time: Timestamp,
}

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ReadAudit, routes!(tell_story))
}

/// A call's records with their payloads, the oldest first.
#[utoipa::path(get, path = "/calls/{id}/records", tag = "calls",
    params(("id" = String, Path)),
    responses((status = OK, body = Story)))]
async fn tell_story(State(engine): State<Engine>, Path(id): Path<String>) -> Result<Json<Story>> {
    let entries = engine.audit().records_of(id.as_str().into()).await?;
    if entries.is_empty() {
        return Err(archives::no_such_call(&engine, &id).await?);
    }
    let chapters = entries.into_iter().map(|entry| Chapter {
        record: Entry::new(entry.index, entry.record),
        payloads: entry.payloads.into_iter().map(|it| (it.name, it.value)).collect(),
    });
    let archived = archives::of_call(&engine, &id).await?;
    Ok(Json(Story { items: chapters.collect(), next: None, archived }))
}

impl CallSummary {
    /// None if all the records that moved the call are archived.
    pub(super) async fn of(engine: &Engine, id: &str) -> Result<Option<Self>> {
        let Some(call) = engine.audit().history(id.into(), u64::MAX).await? else {
            return Ok(None);
        };
        Self::from_history(engine, call).await.map(Some)
    }

    pub(super) async fn from_history(engine: &Engine, call: History) -> Result<Self> {
        let mut grants = Vec::new();
        for id in &call.grants {
            grants.push(UsedGrant::find(engine, *id).await?);
        }
        let fate = call.fate();
        Ok(Self {
            fate,
            denied_by: call.denial().map(|cause| cause.to_string()),
            rejected_by: call.latest.actor.filter(|_| fate == Fate::Rejected),
            held_by: call.held_by,
            edited_by: call.edits.into_iter().map(Deed::from).collect(),
            approved_by: call.approvers.into_iter().map(Deed::from).collect(),
            grants,
            settlement: call.settlement.map(Settlement::from),
        })
    }
}

impl UsedGrant {
    async fn find(engine: &Engine, id: u64) -> Result<Self> {
        let given = engine.audit().entry(id).await?;
        let Some((time, Some(call))) = given.map(|it| (it.record.time, it.record.call)) else {
            return Ok(Self { id, ..Self::default() });
        };
        let approved = engine.audit().history(call.as_str().into(), id).await?;
        let votes = approved.into_iter().flat_map(|it: History| it.approvers);
        let givers = votes.map(|vote| vote.actor).collect();
        Ok(Self { id, time: Some(time), call: Some(call), givers })
    }
}

impl From<audit::Act> for Deed {
    fn from(act: audit::Act) -> Self {
        Self { actor: act.actor, time: act.time, own: act.is_own }
    }
}

impl From<audit::Settlement> for Settlement {
    fn from(audit::Settlement { outcome, actor, time, .. }: audit::Settlement) -> Self {
        Self { outcome, actor, time }
    }
}
