//! What changed in policy, roles, keys and tools, and who changed it.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_engine::Engine;
use lockgate_store::{Alteration, Entry, LogFilter, Paging as StorePaging, Period, ServerTerms};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Times;
use super::archives::describe_all;
use crate::api::policy::{aside, unified_diff};
use crate::extract::{Paging, Query};
use crate::problem::Result;

const FILE: &str = "whoever edited the file";

/// A page of changes, the latest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessChanges {
    /// The changes.
    pub items: Vec<AccessChange>,
    /// The `cursor` of the next page, unless this is the last.
    pub next: Option<String>,
    /// What the log cannot know of this period.
    pub notes: Vec<String>,
}

/// One change of policy, roles, keys or tools.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessChange {
    /// The index of its record.
    pub index: u64,
    /// When the gateway made it, or learnt of it.
    pub time: Timestamp,
    /// Its record's event.
    pub event: String,
    /// A principal, `SERVER/TOOL`, `policy`, `config` or `store`.
    pub about: String,
    /// The person behind that principal, unless their address is erased.
    pub user: Option<String>,
    /// What changed, in words.
    pub what: String,
    /// The principal who changed it, if that was done through the gateway.
    pub actor: Option<String>,
    /// That principal, or else where the change came from, in words.
    pub by: String,
    /// For a policy, a unified diff from the one before.
    pub diff: Option<String>,
}

/// What changed in policy, roles, keys and tools in a period, and who changed it.
#[utoipa::path(get, path = "/audit/changes", tag = "audit", params(Times, Paging),
    responses((status = OK, body = AccessChanges)))]
pub(super) async fn list_access_changes(
    State(engine): State<Engine>,
    Query(times): Query<Times>,
    paging: Paging,
) -> Result<Json<AccessChanges>> {
    let period = times.period()?;
    let page = engine.audit().alterations(period, paging.by_number()?).await?;
    let page = aside(|| page.map(AccessChange::from)).await?;
    let mut notes = describe_all(&engine.audit().archives(period).await?);
    notes.extend(unrecorded(&engine, period).await?);
    Ok(Json(AccessChanges { items: page.items, next: page.next, notes }))
}

/// Says so if the gateway ran in the period before it began to record its config.
async fn unrecorded(engine: &Engine, period: Period) -> Result<Option<String>> {
    let search = async |event: Event, from, to, limit| {
        let filter = LogFilter { event: Some(event.to_string()), from, to, ..LogFilter::default() };
        engine.audit().search(filter, StorePaging { cursor: None, limit }).await
    };
    let recorded = search(Event::ConfigRecorded, period.from, None, Some(u64::MAX)).await?;
    let first = recorded.items.iter().find(|it| !it.record.detail.contains_key("had"));
    let Some(began) = first.map(|it| it.record.time) else { return Ok(None) };
    // The latest start before that is the one that recorded it.
    let starts = search(Event::GatewayStarted, None, Some(began), Some(2)).await?;
    let is_archived = !engine.audit().archives(Period::default()).await?.is_empty();
    Ok((starts.items.len() > 1 || is_archived).then(|| {
        format!(
            "the log has the config's keys, certificates and servers and the provider's roles only \
             from {began:.0}, and cannot tell how they changed before"
        )
    }))
}

impl From<Alteration> for AccessChange {
    fn from(Alteration { entry, replaced }: Alteration) -> Self {
        let record = &entry.record;
        let person = entry.read::<Value>("person").and_then(|it| it.get("user").cloned());
        let user = entry.read("user").or(person.and_then(|it| it.as_str().map(str::to_owned)));
        let (about, origin) = match (&record.principal, &record.server, &record.event) {
            (Some(principal), ..) if text(record, "source") == "provider" => {
                (principal.clone(), "the identity provider")
            }
            (Some(principal), ..) => (principal.clone(), FILE),
            (_, Some(server), _) => {
                let tool = record.tool.as_deref().unwrap_or("(instructions)");
                (format!("{server}/{tool}"), "the server")
            }
            (.., Event::PolicyLoaded) => ("policy".to_owned(), FILE),
            (.., Event::ConfigRecorded) => ("config".to_owned(), FILE),
            _ => ("store".to_owned(), "whoever replaced the store"),
        };
        let texts = replaced.as_ref().zip(entry.read::<String>("policy"));
        let diff = texts.map(|((_, before), after)| unified_diff(before, &after));
        Self {
            index: entry.index,
            time: record.time,
            event: record.event.to_string(),
            about,
            user,
            what: what(&entry, replaced.as_ref().map(|(version, _)| version.as_str())),
            actor: record.actor.clone(),
            by: record.actor.clone().unwrap_or_else(|| origin.to_owned()),
            diff,
        }
    }
}

fn what(entry: &Entry, replaced: Option<&str>) -> String {
    let record = &entry.record;
    let version = record.policy.as_deref().unwrap_or_default();
    let expiry = record.fact::<Timestamp>("expires");
    let expiry = expiry.map(|time| format!(", until {time:.0}")).unwrap_or_default();
    match &record.event {
        Event::PolicyLoaded => match replaced {
            Some(replaced) => format!("version {version} replaced {replaced}"),
            None => format!("version {version} is the first in the log"),
        },
        Event::ConfigRecorded => settings(entry),
        Event::PrincipalSet => principal(record),
        Event::PrincipalRemoved => format!("no longer let in as {}", kind(record)),
        Event::KeyCreated => {
            format!("made for {} with {}{expiry}", kind(record), roles(record, "roles"))
        }
        Event::KeyRotated => format!("given another secret{expiry}"),
        Event::KeyRevoked => "revoked".to_owned(),
        Event::PersonDisabled => "disabled, with all their credentials".to_owned(),
        Event::PersonEnabled => "enabled again".to_owned(),
        Event::ToolPinned => "a new definition was pinned".to_owned(),
        Event::ToolChanged => "a new definition was held for review".to_owned(),
        Event::ToolAccepted => "a definition was accepted".to_owned(),
        Event::ToolUnaccepted => "the acceptance of a definition was undone".to_owned(),
        Event::ToolRejected => "a definition was rejected".to_owned(),
        _ => "went back to an older copy, so changes before this may be missing".to_owned(),
    }
}

fn principal(record: &Record) -> String {
    let now = roles(record, "roles");
    let Some(changed) = record.fact::<Vec<String>>("changed") else {
        let is_added = text(record, "source") == "config" && !record.detail.contains_key("first");
        let how = if is_added { "added" } else { "first recorded" };
        return format!("{how} as {} with {now}", kind(record));
    };
    let parts = changed.iter().map(|name| match name.as_str() {
        "roles" => format!("has {now}, and had {}", roles(record, "had")),
        "kind" => format!("is now {}", kind(record)),
        other => format!("its {other} changed"),
    });
    parts.collect::<Vec<_>>().join("; ")
}

fn settings(entry: &Entry) -> String {
    let servers = |name| entry.record.fact::<BTreeMap<String, ServerTerms>>(name);
    let now = servers("servers").unwrap_or_default();
    let mut parts = Vec::new();
    match servers("had") {
        None => {
            parts.push(format!("first recorded, with the servers {:?}", Vec::from_iter(now.keys())))
        }
        Some(had) => {
            for name in now.keys().chain(had.keys()).collect::<BTreeSet<_>>() {
                match (had.get(name), now.get(name)) {
                    (None, _) => parts.push(format!("the server `{name}` was added")),
                    (_, None) => parts.push(format!("the server `{name}` was removed")),
                    (had, now) if had == now => {}
                    _ => parts.push(format!("the trust in the annotations of `{name}` changed")),
                }
            }
        }
    }
    let has_provider = entry.record.payloads.contains_key("mapping");
    if entry.record.fact("remapped").unwrap_or(has_provider) {
        parts.push(match entry.read::<Vec<String>>("mapping") {
            Some(lines) => format!("the provider's roles are now so: {}", lines.join("; ")),
            None if has_provider => "the provider's roles were set, and how is erased".to_owned(),
            None => "the identity provider was removed".to_owned(),
        });
    }
    parts.join("; ")
}

fn kind(record: &Record) -> &'static str {
    if text(record, "kind") == "person" { "a person" } else { "an agent" }
}

fn roles(record: &Record, name: &str) -> String {
    match record.fact::<Vec<String>>(name).unwrap_or_default().as_slice() {
        [] => "no role".to_owned(),
        [role] => format!("the role {role}"),
        roles => format!("the roles {}", roles.join(", ")),
    }
}

fn text(record: &Record, name: &str) -> String {
    record.fact(name).unwrap_or_default()
}
