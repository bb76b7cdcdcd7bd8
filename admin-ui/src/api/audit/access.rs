//! Who could have called a tool at some time, and who could have approved.

mod approvers;
mod caveats;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::{SignedDuration, Timestamp};
use lockgate_config::KeyKind;
use lockgate_engine::Engine;
use lockgate_policy::{Effect, Kind, Mode, Outlook, Policy, Target, ToolFacts};
use lockgate_source::Source;
use lockgate_store::{Holder, PinState, Roster};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::approvers::{Approvers, PossibleApprover};
use super::Moment;
use crate::api::policy::aside;
use crate::extract::Query;
use crate::problem::{Problem, Result};

/// How far a client's clock may be ahead.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(1);

/// A tool, and a time.
#[derive(Debug, Clone, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AccessQuestion {
    /// The server.
    pub server: String,
    /// The tool's name at its server.
    pub tool: String,
    /// RFC 3339, a date in UTC, or how long ago, such as `24h`. By default now.
    #[param(value_type = Option<String>)]
    pub at: Option<Moment>,
}

/// Who had access to a tool at one time.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ToolAccess {
    /// That time.
    pub at: Timestamp,
    /// The version of the policy then in force. Null if the log cannot tell, and then nobody is listed.
    pub policy: Option<String>,
    /// Whether the log lacks something, so that the lists may be wrong. `notes` say what.
    pub uncertain: bool,
    /// The agents that the policy would not have denied outright.
    pub callers: Vec<PossibleCaller>,
    /// Who could have approved, for each rule that may have held their calls.
    pub approvals: Vec<Approvers>,
    /// What else bears on the answer, and what the log cannot know.
    pub notes: Vec<String>,
}

/// A credential, as it was then.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PastPrincipal {
    /// Its id.
    pub principal: Arc<str>,
    /// The person behind it.
    pub user: Option<String>,
    /// Whether their address is erased or archived, so that rules which name them cannot be applied.
    pub user_unknown: bool,
    /// Its own and inherited roles.
    pub roles: Vec<String>,
    /// What gave it those: `config`, `store` or `provider`.
    pub source: String,
    /// The index of the record that says so.
    pub record: Option<u64>,
}

/// An agent that could have called.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PossibleCaller {
    /// Who it is.
    #[serde(flatten)]
    pub who: PastPrincipal,
    /// What its calls may have met with. Of several, the arguments, the run or a budget decided.
    #[schema(value_type = Vec<String>)]
    pub effects: Vec<Effect>,
    /// The rules that may have said so, or `default`.
    pub rules: Vec<Arc<str>>,
    /// Whether a stop refused its calls at that moment.
    pub stopped: bool,
}

/// Who could have called a tool at some time, and who could have approved, by the log.
#[utoipa::path(get, path = "/audit/access", tag = "audit", params(AccessQuestion),
    responses((status = OK, body = ToolAccess)))]
pub(super) async fn tool_access(
    State(engine): State<Engine>,
    Query(question): Query<AccessQuestion>,
) -> Result<Json<ToolAccess>> {
    let now = Timestamp::now();
    let at = question.at.map_or(now, |Moment(at)| at);
    if at.duration_since(now) > CLOCK_SLACK {
        return Err(Problem::bad_request(format!("{at:.0} is yet to come")));
    }
    let mut today = HashMap::new();
    for it in engine.identity().principals().await? {
        today.extend(it.subject.user.clone().map(|user| ((it.id().to_string(), it.kind), user)));
    }
    let roster = engine.audit().roster(at, question.server.clone(), question.tool.clone(), today);
    let roster = roster.await?;
    let mut access = ToolAccess {
        at,
        policy: None,
        uncertain: true,
        callers: Vec::new(),
        approvals: Vec::new(),
        notes: Vec::new(),
    };
    let Some((version, text)) = roster.policy.clone() else {
        access.notes = caveats::no_record(&engine, at).await?;
        return Ok(Json(access));
    };
    let tool = tool_facts(&engine, &roster, &question).await?;
    let later = caveats::changes_after(&engine, at).await?;
    let answer = aside(move || {
        match Policy::compile(&Source::new("policy", text)) {
            Ok(policy) => access.fill(&policy, &roster, &question, tool),
            Err(_) => access.notes.push(format!(
                "this release cannot read the policy {version}, so it cannot tell who had access"
            )),
        }
        access.notes.extend(later);
        access
    });
    answer.await.map(Json)
}

impl ToolAccess {
    fn fill(
        &mut self,
        policy: &Policy,
        roster: &Roster,
        question: &AccessQuestion,
        tool: Option<ToolFacts>,
    ) {
        self.policy = Some(policy.version().to_owned());
        if let Some(cause) = caveats::out_of_reach(roster, question) {
            self.notes = caveats::gaps(roster);
            self.uncertain = !self.notes.is_empty();
            self.notes.insert(0, cause);
            return;
        }
        let target = Target { kind: Kind::Tool, server: &question.server, name: &question.tool };
        let holders: Vec<_> =
            roster.holders.iter().filter_map(|it| lent(policy, roster, it)).collect();
        let mut held = Vec::new();
        for holder in holders.iter().filter(|it| it.kind == KeyKind::Agent) {
            let Outlook { effects, rules, asks } = policy.outlook(&holder.subject, target, tool);
            let mut effects = Vec::from_iter(effects);
            if policy.mode() == Mode::Observe {
                effects = vec![Effect::Allow];
            } else {
                held.extend(asks.into_iter().map(|ask| (ask, &holder.subject)));
            }
            if effects != [Effect::Deny] || holder.lacks_user {
                self.callers.push(PossibleCaller {
                    who: PastPrincipal::of(policy, holder),
                    effects,
                    rules: Vec::from_iter(rules),
                    stopped: caveats::is_stopped(roster, question, Some(&holder.subject.id)),
                });
            }
        }
        self.approvals = approvers::of(policy, &held, &holders);
        self.notes = caveats::gaps(roster);
        self.notes.extend(caveats::unknown_tool(roster, question));
        self.uncertain = !self.notes.is_empty();
        self.notes.extend(caveats::circumstances(policy, roster, question));
    }
}

impl PastPrincipal {
    fn of(policy: &Policy, holder: &Holder) -> Self {
        Self {
            principal: holder.subject.id.clone(),
            user: holder.subject.user.clone(),
            user_unknown: holder.lacks_user,
            roles: policy.roles_of(&holder.subject).to_vec(),
            source: holder.source.to_string(),
            record: holder.record,
        }
    }
}

/// A person's own key has the roles that its maker could lend it then, and ends with them.
fn lent(policy: &Policy, roster: &Roster, key: &Holder) -> Option<Holder> {
    let mut key = key.clone();
    let Some(maker) = &key.maker else { return Some(key) };
    let from = roster.holders.partition_point(|it| *it.subject.id < **maker);
    let sides = || roster.holders.iter().skip(from).take_while(|it| *it.subject.id == **maker);
    let Some(person) = sides().find(|it| it.kind == KeyKind::Person) else {
        // Without a record of the config, a maker who is not known may well have been there.
        return roster.servers.is_none().then_some(key);
    };
    if !key.lacks_user && !person.lacks_user && person.subject.person() != key.subject.person() {
        return None;
    }
    key.subject.roles = policy.delegated_roles(&person.subject, &key.subject.roles);
    if let Some(later) = sides().find(|it| it.record > person.record) {
        key.subject.roles = policy.delegated_roles(&later.subject, &key.subject.roles);
    }
    Some(key)
}

/// The annotations that policy saw, if the log can tell.
async fn tool_facts(
    engine: &Engine,
    roster: &Roster,
    AccessQuestion { server, tool, .. }: &AccessQuestion,
) -> Result<Option<ToolFacts>> {
    let terms = roster.servers.as_ref().and_then(|servers| servers.get(server));
    let usable = roster.definitions.iter().rfind(|(_, state)| state.is_usable());
    let Some((terms, (digest, state))) = terms.zip(usable) else { return Ok(None) };
    let Some(pin) = engine.reader().pin(server, tool, *digest).await? else { return Ok(None) };
    let is_trusted = terms.trust_annotations || *state == PinState::Accepted;
    let definition = pin.definition.as_object().unwrap_or_default();
    let mut claimed = definition.object("annotations").filter(|_| is_trusted).unwrap_or_default();
    let set: BTreeMap<_, _> = terms.hints.get(tool).cloned().unwrap_or_default();
    // As in the catalog, what a server said of a tool that it wrongly took for a read is dropped.
    if set.get("readOnlyHint") == Some(&false) && claimed.is_true("readOnlyHint") {
        claimed.retain(|name| name == "openWorldHint");
    }
    Ok(Some(ToolFacts::hinted(|name| set.get(name).copied().or_else(|| claimed.read(name)))))
}
