//! Which approvals a person may see, and how each looks to them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use lockgate_audit::Digest;
use lockgate_core::command::Refusal;
use lockgate_core::{Call, CallState, Voter};
use lockgate_engine::Engine;
use lockgate_policy::{Action, Policy, Subject};
use lockgate_store::{CallFilter, Story};

use super::{Approval, Granting, Missing, Obstacles, Vote};
use crate::api::runs::Label;
use crate::auth::Person;
use crate::problem::Result;

type Labels = BTreeSet<String>;

/// A person, looking at approvals under one version of the policy.
#[derive(Clone)]
pub(super) struct Viewer {
    pub(super) policy: Arc<Policy>,
    pub(super) person: Person,
}

impl Viewer {
    pub(super) fn new(engine: &Engine, person: Person) -> Self {
        Self { policy: engine.policy(), person }
    }

    /// The call with this id, if it is or was held and is theirs to see.
    pub(super) async fn find(&self, engine: &Engine, id: &str) -> Result<Story> {
        let story = engine.reader().story(id.into()).await?.ok_or(Refusal::NotFound)?;
        story.hold.as_ref().ok_or(Refusal::NotFound)?;
        if self.may_see(&story) || self.wrote_arguments(engine, &story.call).await? {
            return Ok(story);
        }
        Err(Refusal::NotTheirs.into())
    }

    /// An edit may move a call to other approvers. Its editor still sees what they wrote.
    async fn wrote_arguments(&self, engine: &Engine, call: &Call) -> Result<bool> {
        if call.arguments_record == call.first_record {
            return Ok(false);
        }
        let records = engine.audit().records_of(call.id.clone()).await?;
        let edit = records.into_iter().find(|entry| entry.index == call.arguments_record);
        Ok(edit.is_some_and(|edit| edit.record.actor == Some(self.person.actor())))
    }

    /// Filters that together find all of `filter` that they may see, and little else.
    pub(super) async fn narrow(
        &self,
        engine: &Engine,
        filter: CallFilter,
    ) -> Result<Vec<CallFilter>> {
        let viewer = &self.person.0.subject;
        // The calls that wait are few, and an inbox asks for them often.
        let is_few = filter.state.is_some_and(CallState::is_waiting);
        if is_few || self.policy.permits(viewer, Action::ReadState) {
            return Ok(vec![filter]);
        }
        let stranger = Subject { id: "".into(), key: None, user: None, roles: Vec::new() };
        let mut filters = Vec::new();
        let mut may_decide_own = false;
        for (name, asks) in engine.reader().asks().await? {
            let may_decide =
                |caller| asks.iter().any(|ask| self.policy.may_approve(ask, viewer, caller));
            may_decide_own |= may_decide(viewer);
            if may_decide(&stranger) {
                filters.push(CallFilter { asks: Some(name), ..filter.clone() });
            }
        }
        if may_decide_own {
            let mut own = engine.identity().principals().await?;
            own.retain(|it| it.subject.person() == viewer.person());
            own.retain(|it| filter.principal.as_ref().is_none_or(|wanted| wanted == it.id()));
            let of = |id: &Arc<str>| CallFilter { principal: Some(id.clone()), ..filter.clone() };
            filters.extend(own.iter().map(|it| of(it.id())));
        }
        Ok(filters)
    }

    pub(super) fn may_see(&self, story: &Story) -> bool {
        self.policy.permits(&self.person.0.subject, Action::ReadState)
            || !self.may_decide(story).is_empty()
    }

    pub(super) fn may_decide(&self, story: &Story) -> Vec<Arc<str>> {
        story.open_to(&Voter::Person(self.person.0.subject.clone()), &self.policy)
    }

    pub(super) async fn view_one(&self, engine: &Engine, story: Story) -> Result<Approval> {
        Ok(self.view_all(engine, vec![story]).await?.pop().ok_or(Refusal::NotFound)?)
    }

    pub(super) async fn view_all(
        &self,
        engine: &Engine,
        stories: Vec<Story>,
    ) -> Result<Vec<Approval>> {
        let obstacles = Obstacles::of(engine, &stories).await?;
        let away = engine.away().await?;
        let mut votes = stories.iter().flat_map(|story| &story.hold).flat_map(|hold| &hold.votes);
        let has_grant = votes.any(|vote| vote.grant.is_some());
        let grants = if has_grant { engine.reader().grants().await? } else { Vec::new() };
        let labels = labels_by_run(engine, &stories).await?;
        let mut approvals = Vec::new();
        for story in stories {
            let handed = self.handed(engine, &story, &away).await?;
            let stands_in_for = self.stands_in_for(engine, &story, &away);
            let granting = Granting::of(&story, &grants);
            let (definition, labels) = (story.call.definition, labels.get(&story.call.run.id));
            if let Some(approval) = self.view(engine, story, &obstacles) {
                // A group would hide that a call was handed over, and its approval would void a grant.
                let stands_alone = !handed.is_empty() || granting.is_some();
                let group = group(&approval, definition, labels).filter(|_| !stands_alone);
                approvals.push(Approval { handed, stands_in_for, granting, group, ..approval });
            }
        }
        Ok(approvals)
    }

    fn view(&self, engine: &Engine, story: Story, obstacles: &Obstacles) -> Option<Approval> {
        let theirs = self.may_decide(&story);
        // The vote of an editor who has moved the call to other approvers counts for nothing.
        let counts = |vote: &&lockgate_core::Vote| !vote.rules.is_empty();
        let own_vote = engine.vote_of(&story, &self.person.0.subject).filter(counts).cloned();
        let reasons = story.reasons().to_vec();
        let Story { call, arguments, place, hold, context, .. } = story;
        let hold = hold?;
        let is_held = call.state == CallState::Held;
        let missing = if is_held { Missing::all_of(&hold) } else { Vec::new() };
        let is_escalated_to_them = context.as_ref().is_some_and(|context| {
            hold.is_escalated_to(&self.person.0.subject, &context.subject, &self.policy)
        });
        let grants = if is_escalated_to_them { Vec::new() } else { hold.grants(&call) };
        let has_voted = |rule| own_vote.as_ref().is_some_and(|vote| vote.rules.contains(rule));
        let was_approved = call.state == CallState::Approved
            || call.state == CallState::Delegated
            || call.state.may_have_output();
        let votes = hold.votes.iter().filter(counts).map(|vote| Vote {
            actor: vote.actor.clone(),
            rules: vote.rules.clone(),
            time: vote.time,
        });
        let targets =
            context.iter().filter(|_| hold.version == 1).flat_map(|it| &it.targets.listed);
        let unvouched = targets.filter(|target| target.record.is_none());
        Some(Approval {
            obstacle: obstacles.before(&call),
            unvouched: unvouched.map(|target| target.value.clone()).collect(),
            group: None,
            edits: Vec::new(),
            ending: None,
            id: call.id.to_string(),
            state: call.state,
            principal: call.principal,
            user: context.as_ref().and_then(|context| context.subject.user.clone()),
            run: call.run.name,
            kind: call.kind.to_string(),
            server: call.server,
            tool: call.tool,
            arguments,
            links: place.as_ref().map(|place| place.shown_links()).unwrap_or_default(),
            cwd: place.map(|place| place.cwd.clone()),
            rules: call.rules,
            reasons,
            provenance: None,
            version: hold.version,
            created: call.created,
            expires: hold.expires,
            reminded: Some(hold.reminded).filter(|time| is_held && *time > hold.since),
            votes: votes.collect(),
            editable: hold.is_editable(),
            grants,
            awaits_you: missing.iter().any(|it| theirs.contains(&it.rule) && !has_voted(&it.rule)),
            missing,
            may_take_back: call.state.is_waiting() && own_vote.is_some(),
            may_hand_over: is_held && !theirs.is_empty(),
            handed: Vec::new(),
            stands_in_for: Vec::new(),
            granting: None,
            by_grant: was_approved && hold.missing().next().is_some(),
        })
    }
}

/// The labels of the runs that held calls belong to.
async fn labels_by_run(engine: &Engine, stories: &[Story]) -> Result<HashMap<i64, Labels>> {
    let held = stories.iter().filter(|story| story.call.state == CallState::Held);
    let runs: BTreeSet<_> = held.map(|story| story.call.run.id).collect();
    let mut labels = HashMap::new();
    for id in runs {
        let run = engine.reader().run_by_id(id).await?;
        let own = run.into_iter().flat_map(|run| run.labels);
        labels.insert(id, own.map(|label| Label::from(label).name).collect());
    }
    Ok(labels)
}

/// Like calls share all that a group shows only once. An edit is to be read on its call's own page.
fn group(call: &Approval, definition: Option<Digest>, labels: Option<&Labels>) -> Option<String> {
    if !call.awaits_you || call.version > 1 || call.arguments.is_none() {
        return None;
    }
    let what = (&call.kind, &call.server, &call.tool, definition);
    let why = (&call.rules, &call.reasons, &call.obstacle, labels);
    let shared = lockgate_wire::Json::of(&(&call.principal, &call.user, what, why));
    Some(format!("{:.16}", Digest::of(shared.text().as_bytes()).to_string()))
}

impl Missing {
    pub(crate) fn all_of(hold: &lockgate_core::Hold) -> Vec<Self> {
        let missing = hold.missing().map(|(ask, votes)| Self {
            rule: ask.rule.clone(),
            approvers: ask.present_approvers().map(ToString::to_string).collect(),
            escalated_to: ask.escalated_to().map(ToString::to_string).collect(),
            votes,
        });
        missing.collect()
    }
}
