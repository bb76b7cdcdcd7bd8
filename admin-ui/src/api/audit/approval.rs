//! Who approved a call, what they saw, and what the policy and the tool said at that moment.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::{Digest, Event, History, Record};
use lockgate_engine::Engine;
use lockgate_store::Entry;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::archives;
use crate::api::story::CallSummary;
use crate::extract::Path;
use crate::problem::Result;

/// The events by which a call is let through or kept back.
const DECISIVE: [Event; 10] = [
    Event::CallHeld,
    Event::CallEdited,
    Event::CallVoted,
    Event::VoteWithdrawn,
    Event::CallApproved,
    Event::CallRejected,
    Event::CallDenied,
    Event::CallExpired,
    Event::CallWithdrawn,
    Event::CallStarted,
];

/// What the log says of how a call was decided.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ApprovalEvidence {
    /// Who made the call.
    pub principal: String,
    /// Its server.
    pub server: String,
    /// Its tool or prompt. Empty for a resource.
    pub tool: String,
    /// Who and what decided it.
    pub summary: CallSummary,
    /// Its arguments as they came, and then as each edit left them.
    pub versions: Vec<ArgumentsSeen>,
    /// The text of each policy that a step names, by version. Null if it is archived or erased.
    pub policies: BTreeMap<String, Option<String>>,
    /// Each definition of its tool that a step names, by digest. Null likewise.
    #[schema(value_type = Object)]
    pub definitions: BTreeMap<Digest, Option<lockgate_wire::Json>>,
    /// Where its first records went, if they are archived.
    pub archived: Option<String>,
}

/// One version of a call's arguments, with all that was done on sight of it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ArgumentsSeen {
    /// The digest by which the steps' records name it.
    #[schema(value_type = Option<String>)]
    pub digest: Option<Digest>,
    /// As the log keeps it, if it does.
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<lockgate_wire::Json>,
    /// Why that is not all that people saw: `masked`, `withheld`, `erased` or `archived`.
    pub loss: Option<String>,
    /// The oldest first.
    pub steps: Vec<ApprovalStep>,
}

/// A vote, an edit, or a decision of the gateway.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ApprovalStep {
    /// The index of its record.
    pub index: u64,
    /// When.
    pub time: Timestamp,
    /// Its record's event.
    #[schema(value_type = String)]
    pub event: Event,
    /// The person who took it, if one did.
    pub actor: Option<String>,
    /// Whether they are the person behind the call.
    pub own: bool,
    /// Whether it is one of the votes that met the quorum.
    pub counted: bool,
    /// The reason that was given, if it is kept.
    pub reason: Option<String>,
    /// The version of the policy that had last decided the call.
    pub policy: Option<String>,
    /// The version that was in force, if that was another by then.
    pub policy_in_force: Option<String>,
    /// The digest of the tool's definition.
    #[schema(value_type = Option<String>)]
    pub definition: Option<Digest>,
}

/// Each vote on a call with the arguments that it saw, and the policy and the tool of that moment.
#[utoipa::path(get, path = "/audit/approvals/{id}", tag = "audit",
    params(("id" = String, Path, description = "The call's id")),
    responses((status = OK, body = ApprovalEvidence)))]
pub(super) async fn show_evidence(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Json<ApprovalEvidence>> {
    let entries = engine.audit().records_of(id.as_str().into()).await?;
    let Some(call) = History::of(entries.iter().map(|it| (it.index, &it.record))) else {
        return Err(archives::no_such_call(&engine, &id).await?);
    };
    let mut evidence = ApprovalEvidence {
        principal: call.latest.principal.clone().unwrap_or_default(),
        server: call.latest.server.clone().unwrap_or_default(),
        tool: call.latest.tool.clone().unwrap_or_default(),
        summary: CallSummary::from_history(&engine, call.clone()).await?,
        versions: Vec::new(),
        policies: BTreeMap::new(),
        definitions: BTreeMap::new(),
        archived: archives::of_call(&engine, &id).await?,
    };
    for entry in entries.iter().filter(|it| DECISIVE.contains(&it.record.event)) {
        let mut step = ApprovalStep::of(entry, &call);
        evidence.add_policies(&engine, &mut step).await?;
        evidence.add_definition(&engine, &step).await?;
        evidence.add_step(entry, step);
    }
    Ok(Json(evidence))
}

impl ApprovalEvidence {
    async fn add_policies(&mut self, engine: &Engine, step: &mut ApprovalStep) -> Result<()> {
        if let Some((version, text)) = engine.audit().policy_at(step.index).await? {
            step.policy_in_force =
                Some(version.clone()).filter(|it| step.policy.as_ref() != Some(it));
            self.policies.insert(version, Some(text));
        }
        if let Some(version) = &step.policy
            && !self.policies.contains_key(version)
        {
            let text = engine.audit().policy_named(version.clone()).await?;
            self.policies.insert(version.clone(), text);
        }
        Ok(())
    }

    async fn add_definition(&mut self, engine: &Engine, step: &ApprovalStep) -> Result<()> {
        let Some(digest) = step.definition.filter(|it| !self.definitions.contains_key(it)) else {
            return Ok(());
        };
        let mut text = engine.audit().definition_named(&self.server, &self.tool, digest).await?;
        if text.is_none() {
            // A pin outlasts the archiving of its record.
            let pinned = engine.reader().definition(&self.server, &self.tool, digest).await?;
            text = pinned.map(|it| it.pin.definition);
        }
        self.definitions.insert(digest, text);
        Ok(())
    }

    fn add_step(&mut self, entry: &Entry, step: ApprovalStep) {
        let digest = entry.record.payloads.get("arguments").copied().or(entry.record.arguments);
        if let Some(latest) = self.versions.last_mut()
            && (digest.is_none() || digest == latest.digest)
        {
            return latest.steps.push(step);
        }
        let arguments = entry.payload("arguments").map(lockgate_wire::Json::of);
        let loss = loss(&entry.record, arguments.is_some()).map(Into::into);
        self.versions.push(ArgumentsSeen { digest, arguments, loss, steps: vec![step] });
    }
}

impl ApprovalStep {
    fn of(entry: &Entry, call: &History) -> Self {
        let Entry { index, record, .. } = entry;
        Self {
            index: *index,
            time: record.time,
            event: record.event.clone(),
            actor: record.actor.clone(),
            own: record.is_by_caller(),
            counted: call.approvers.iter().any(|vote| vote.index == *index),
            reason: entry.read("note"),
            policy: record.policy.clone(),
            policy_in_force: None,
            definition: record.definition,
        }
    }
}

/// What has become of the arguments that `record` is the first to name.
fn loss(record: &Record, are_kept: bool) -> Option<&'static str> {
    if are_kept {
        record.has_masked("arguments").then_some("masked")
    } else if record.withheld.iter().any(|name| name == "arguments") {
        Some("withheld")
    } else if record.payloads.contains_key("arguments") {
        Some("erased")
    } else if record.arguments.is_some() {
        Some("archived")
    } else {
        Some("withheld")
    }
}
