//! Records as events of OCSF's API Activity class, with the `security_control` profile.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::value::RawValue;

use crate::{Decision, Event, Outcome, Record, Stage};

const SCHEMA_VERSION: &str = "1.8.0";
const PRODUCT: &str = "Lockgate";
const APPLICATION_ACTIVITY: u32 = 6;
const API_ACTIVITY: u32 = 6003;
/// The gateway cannot know whether a tool creates, reads, updates or deletes.
const OTHER_ACTIVITY: u32 = 99;

pub(super) fn append(
    out: &mut impl Write,
    index: u64,
    record: &Record,
    line: &RawValue,
) -> io::Result<()> {
    let event = record.event.as_str();
    let acting = record.actor.as_deref().or(record.principal.as_deref());
    let (action_id, disposition_id) = control(record).unzip();
    let activity = Activity {
        time: record.time.as_millisecond(),
        category_uid: APPLICATION_ACTIVITY,
        class_uid: API_ACTIVITY,
        type_uid: API_ACTIVITY * 100 + OTHER_ACTIVITY,
        activity_id: OTHER_ACTIVITY,
        activity_name: event,
        severity_id: severity(record),
        status_id: status(record),
        status_detail: record.denial().map(|cause| format!("Denied by {cause}")),
        action_id,
        disposition_id,
        metadata: Metadata {
            version: SCHEMA_VERSION,
            profiles: ["security_control"],
            product: Product { name: PRODUCT, vendor_name: PRODUCT },
            sequence: index,
            event_code: event,
            correlation_uid: record.call.as_deref(),
        },
        actor: Actor {
            user: acting.map(|uid| Uid { uid }),
            app_name: acting.is_none().then_some(PRODUCT),
            session: record
                .run
                .as_deref()
                .filter(|_| record.actor.is_none())
                .map(|uid| Uid { uid }),
        },
        api: Api {
            operation: record.tool.as_deref().unwrap_or(event),
            service: record.server.as_deref().map(|name| Name { name }),
            request: record.call.as_deref().map(|uid| Uid { uid }),
        },
        src_endpoint: Name { name: acting.unwrap_or(PRODUCT) },
        policy: record.policy.as_deref().map(|uid| Uid { uid }),
        unmapped: line,
    };
    serde_json::to_writer(&mut *out, &activity)?;
    out.write_all(b"\n")
}

fn severity(record: &Record) -> u8 {
    const INFORMATIONAL: u8 = 1;
    const LOW: u8 = 2;
    const MEDIUM: u8 = 3;
    match (&record.event, record.outcome) {
        (Event::AuthFailed | Event::ToolChanged | Event::StopSet | Event::WitnessRefused, _)
        | (_, Some(Outcome::Unknown)) => MEDIUM,
        (
            Event::CallDenied | Event::RequestDenied | Event::CallRejected | Event::AuditErased,
            _,
        ) => LOW,
        _ => INFORMATIONAL,
    }
}

fn status(record: &Record) -> Option<u8> {
    const UNKNOWN: u8 = 0;
    const SUCCESS: u8 = 1;
    const FAILURE: u8 = 2;
    match (&record.event, record.outcome) {
        _ if matches!(record.stage(), Some(Stage::Unsent(_))) => Some(FAILURE),
        (_, Some(Outcome::Completed)) => Some(SUCCESS),
        (_, Some(Outcome::Cancelled | Outcome::Unknown | Outcome::Delegated)) => Some(UNKNOWN),
        (_, Some(Outcome::Failed))
        | (Event::CallDenied | Event::CallRejected | Event::CallExpired | Event::AuthFailed, _) => {
            Some(FAILURE)
        }
        _ => None,
    }
}

/// What the gateway did about a call, as `action_id` and `disposition_id`.
fn control(record: &Record) -> Option<(u8, u8)> {
    const ALLOWED: (u8, u8) = (1, 1);
    const ALLOWED_APPROVED: (u8, u8) = (1, 8);
    const DENIED_BLOCKED: (u8, u8) = (2, 2);
    const DENIED_REJECTED: (u8, u8) = (2, 25);
    const OBSERVED_LOGGED: (u8, u8) = (3, 17);
    const UNKNOWN_DELAYED: (u8, u8) = (0, 14);
    match record.event {
        _ if record.observed && record.decision != Some(Decision::Allow) => Some(OBSERVED_LOGGED),
        Event::CallStarted | Event::RequestSent => Some(ALLOWED),
        Event::CallApproved => Some(ALLOWED_APPROVED),
        Event::RequestDenied => Some(DENIED_BLOCKED),
        _ if record.denial().is_some() => Some(DENIED_BLOCKED),
        Event::CallRejected => Some(DENIED_REJECTED),
        Event::CallHeld => Some(UNKNOWN_DELAYED),
        _ => None,
    }
}

#[derive(Serialize)]
struct Activity<'a> {
    time: i64,
    category_uid: u32,
    class_uid: u32,
    type_uid: u32,
    activity_id: u32,
    activity_name: &'a str,
    severity_id: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_id: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_id: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    disposition_id: Option<u8>,
    metadata: Metadata<'a>,
    actor: Actor<'a>,
    api: Api<'a>,
    src_endpoint: Name<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<Uid<'a>>,
    unmapped: &'a RawValue,
}

#[derive(Serialize)]
struct Metadata<'a> {
    version: &'a str,
    profiles: [&'a str; 1],
    product: Product<'a>,
    sequence: u64,
    event_code: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    correlation_uid: Option<&'a str>,
}

#[derive(Serialize)]
struct Product<'a> {
    name: &'a str,
    vendor_name: &'a str,
}

#[derive(Serialize)]
struct Actor<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<Uid<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    app_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<Uid<'a>>,
}

#[derive(Serialize)]
struct Api<'a> {
    operation: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<Name<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<Uid<'a>>,
}

#[derive(Serialize)]
struct Name<'a> {
    name: &'a str,
}

#[derive(Serialize)]
struct Uid<'a> {
    uid: &'a str,
}
