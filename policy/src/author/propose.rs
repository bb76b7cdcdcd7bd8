//! For a rule that people nearly always approve, a narrower one that asks them less.
//!
//! It takes two passes over the log. [`Proposer`] learns what the approved calls of a tool have in
//! common. [`Trial`] then replays each draft, and drops any that would pass a call which a person
//! turned down.

mod bound;
mod rewrite;
mod usual;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use lockgate_source::Source;

use self::usual::{Arguments, Usual};
use super::event::{Decided, Event};
use super::replay::{Change, Replay, Replayer};
use crate::decision::Effect;
use crate::facts::Kind;
use crate::policy::Policy;

/// How many approvals of one tool it takes to see a habit.
const LEAST_APPROVALS: u64 = 20;
/// "Nearly always" is this many approvals for each call that was turned down.
const APPROVALS_PER_OBJECTION: u64 = 9;
/// How many of a tool's latest approvals are learnt from.
const REMEMBERED: usize = 1000;
/// Each costs a replay.
const MOST_PROPOSALS: usize = 10;

/// A server, and one of its tools.
type Tool = (String, String);

/// Collects people's word on held calls.
#[derive(Debug, Default)]
pub struct Proposer {
    open: HashMap<String, Open>,
    approvals: BTreeMap<(String, Tool), Approvals>,
    /// For each rule, how many of its calls were approved as they came, and how many were not.
    votes: HashMap<String, (u64, u64)>,
    /// What was turned down, under whichever rule. None stands for arguments that were erased.
    objections: HashMap<Tool, Vec<Option<Arguments>>>,
    /// The ids of those calls.
    turned_down: HashSet<String>,
}

/// A rule with an exception for the usual calls of one tool.
#[derive(Clone, Debug)]
pub struct Proposal {
    /// The rule's name.
    pub rule: String,
    /// The tool's server.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// How many of the rule's calls people approved as they came.
    pub approved: u64,
    /// How many they rejected or edited.
    pub turned_down: u64,
    /// What the arguments of a usual call are like, in words.
    pub terms: Vec<String>,
    /// The whole policy, with the narrower rule.
    pub text: String,
    /// The calls that it decides otherwise than the policy in force would.
    pub replay: Replay,
}

/// Drafts that have yet to be held against the log.
#[derive(Debug)]
pub struct Trial {
    drafts: Vec<(Proposal, Policy)>,
    turned_down: HashSet<String>,
}

/// A call that is held.
#[derive(Debug)]
struct Open {
    call: Decided,
    /// The rules for which it is approved, and not yet sent.
    approved_for: Vec<String>,
    /// An edit says that the call as it came would not do.
    is_edited: bool,
}

#[derive(Debug, Default)]
struct Approvals {
    count: u64,
    latest: VecDeque<Arguments>,
    /// Where the callers have their own addresses.
    domains: BTreeSet<String>,
}

impl Proposer {
    /// Takes the next event.
    pub fn feed(&mut self, event: &Event) {
        match event {
            Event::Decided(call) => self.decided(call),
            Event::Judged { id, rules, approved: true } => {
                if let Some(open) = self.open.get_mut(id) {
                    open.approved_for.clone_from(rules);
                }
            }
            Event::Judged { id, rules, approved: false } => {
                let Some(open) = self.open.remove(id) else { return };
                self.object(&open.call);
                for rule in rules {
                    self.votes.entry(rule.clone()).or_default().1 += 1;
                }
            }
            // An approval can be taken back until now. What a grant lets pass has had none.
            Event::Started { id, .. } => {
                if let Some(open) = self.open.remove(id) {
                    self.sent(&open);
                }
            }
            _ => {}
        }
    }

    /// The drafts of `policy` that would spare people the most.
    pub fn finish(self, policy: &Policy) -> Trial {
        let mut habits: Vec<_> = self.approvals.iter().collect();
        habits.sort_by_key(|(_, approvals)| std::cmp::Reverse(approvals.count));
        let draft = |((rule, tool), approvals): (&(String, Tool), _)| {
            self.draft(policy, rule, tool, approvals)
        };
        let drafts = habits.into_iter().filter_map(draft).take(MOST_PROPOSALS).collect();
        Trial { drafts, turned_down: self.turned_down }
    }

    fn decided(&mut self, call: &Decided) {
        let earlier = self.open.remove(&call.id);
        if call.kind != Kind::Tool || (earlier.is_none() && call.effect != Effect::Ask) {
            return;
        }
        let mut open = Open { call: call.clone(), approved_for: Vec::new(), is_edited: false };
        if let Some(earlier) = earlier {
            let is_edit = earlier.call.arguments != call.arguments && call.arguments.is_some();
            if is_edit {
                self.object(&earlier.call);
            } else {
                open.call.arguments = earlier.call.arguments;
            }
            open.is_edited = earlier.is_edited || is_edit;
            open.approved_for = earlier.approved_for;
        }
        if call.effect != Effect::Deny {
            self.open.insert(call.id.clone(), open);
        }
    }

    fn object(&mut self, call: &Decided) {
        let objections = self.objections.entry(tool_of(call)).or_default();
        objections.push(call.arguments.as_ref().map(usual::outline));
        self.turned_down.insert(call.id.clone());
    }

    fn sent(&mut self, Open { call, approved_for, is_edited }: &Open) {
        for rule in approved_for {
            let votes = self.votes.entry(rule.clone()).or_default();
            if *is_edited {
                votes.1 += 1;
                continue;
            }
            votes.0 += 1;
            let Some(arguments) = &call.arguments else { continue };
            let approvals = self.approvals.entry((rule.clone(), tool_of(call))).or_default();
            approvals.count += 1;
            approvals.latest.push_front(usual::outline(arguments));
            approvals.latest.truncate(REMEMBERED);
            approvals.domains.extend(call.subject.user.as_deref().and_then(bound::domain));
        }
    }

    fn draft(
        &self,
        policy: &Policy,
        rule: &str,
        tool: &Tool,
        approvals: &Approvals,
    ) -> Option<(Proposal, Policy)> {
        let (approved, turned_down) = *self.votes.get(rule)?;
        if approvals.count < LEAST_APPROVALS || approved < turned_down * APPROVALS_PER_OBJECTION {
            return None;
        }
        let asking = rewrite::Asking::find(policy.text(), rule)?;
        let calls: Vec<_> = approvals.latest.iter().collect();
        let mut usual = Usual::of(&calls, &approvals.domains, asking.condition())?;
        for objection in self.objections.get(tool).into_iter().flatten() {
            usual.keep_away_from(objection.as_ref()?, &calls)?;
        }
        if calls.iter().filter(|call| usual.admits(call)).count() * 2 < calls.len() {
            return None;
        }
        let text = asking.except(tool, &usual.conditions())?;
        let draft = Policy::compile(&Source::new("proposal", text.clone())).ok()?;
        let proposal = Proposal {
            rule: rule.to_owned(),
            server: tool.0.clone(),
            tool: tool.1.clone(),
            approved,
            turned_down,
            terms: usual.terms(),
            text,
            replay: Replay::default(),
        };
        Some((proposal, draft))
    }
}

impl Trial {
    /// Whether there is nothing to replay.
    pub fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    /// Replays the log's events, and gives the proposals that stand that test.
    pub fn run(&self, in_force: &Policy, events: impl Iterator<Item = Event>) -> Vec<Proposal> {
        let mut baseline = Replayer::new(in_force);
        let mut replayers: Vec<_> = self.drafts.iter().map(|(_, it)| Replayer::new(it)).collect();
        for event in events {
            baseline.feed(&event);
            replayers.iter_mut().for_each(|replayer| replayer.feed(&event));
        }
        // Earlier policies decided some calls otherwise, which is no doing of a draft's.
        let baseline = baseline.finish();
        let known: HashMap<_, _> = changes(&baseline).map(|it| (&it.id, it.now)).collect();
        let is_news = |change: &Change| known.get(&change.id) != Some(&change.now);

        let mut proposals = Vec::new();
        for ((proposal, _), replayer) in self.drafts.iter().zip(replayers) {
            let mut replay = replayer.finish();
            replay.changed.retain(is_news);
            replay.uncertain.retain(is_news);
            let passes = |change: &&Change| change.now == Effect::Allow;
            let spares_people = replay.changed.iter().any(|change| passes(&change));
            let is_safe =
                changes(&replay).filter(passes).all(|it| !self.turned_down.contains(&it.id));
            if spares_people && is_safe {
                proposals.push(Proposal { replay, ..proposal.clone() });
            }
        }
        proposals
    }
}

fn changes(replay: &Replay) -> impl Iterator<Item = &Change> {
    replay.changed.iter().chain(&replay.uncertain)
}

fn tool_of(call: &Decided) -> Tool {
    (call.server.clone(), call.name.clone())
}
