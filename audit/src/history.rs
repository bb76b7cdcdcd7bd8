//! What all the records of one call say together.

use std::mem;

use jiff::{SignedDuration, Timestamp};

use crate::{Arrival, Denial, Event, Fate, Outcome, Record, Stage};

/// One call, as far as its records have been read. They may begin anywhere in its life, since the
/// first ones may have been archived.
#[derive(Debug, Clone, PartialEq)]
pub struct History {
    /// The record that last moved it. It names the call, its principal and its tool.
    pub latest: Record,
    /// Where that left it.
    pub stage: Stage,
    /// When it came and what was done with it, if its first record was read.
    pub arrival: Option<(Timestamp, Arrival)>,
    /// The rules that last held it. Empty if it was never held.
    pub held_by: Vec<String>,
    /// The votes for its latest arguments that were not taken back, one for each principal.
    pub votes: Vec<Act>,
    /// The edits of its arguments.
    pub edits: Vec<Act>,
    /// When people's votes first met its quorum. A release by a grant is no such approval, nor is
    /// one that was taken back.
    pub approved: Option<Timestamp>,
    /// The votes that stood when it last did, but for those taken back since.
    pub approvers: Vec<Act>,
    /// The grants that let it pass or have released it, each by the index of its `grant.given`.
    pub grants: Vec<u64>,
    /// It started although the policy said otherwise, since that was only being observed.
    pub is_observed: bool,
    /// It started on condition that its harness's own prompt would ask.
    pub is_left_to_prompt: bool,
    /// The later word on an unknown outcome.
    pub settlement: Option<Settlement>,
    /// One of `approvers` has taken their vote back. The others may still carry the call.
    has_lost_an_approver: bool,
}

/// Something that a person did to a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Act {
    /// The index of its record.
    pub index: u64,
    /// When.
    pub time: Timestamp,
    /// Their principal.
    pub actor: String,
    /// They are the person behind the call, or answered at its client.
    pub is_own: bool,
}

/// What a call of unknown outcome was later found to have come to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settlement {
    /// The index of its record.
    pub index: u64,
    /// When.
    pub time: Timestamp,
    /// The operator who said so. None if its server's answer came after all.
    pub actor: Option<String>,
    /// What it came to.
    pub outcome: Outcome,
}

impl History {
    /// Reads the records of one call, in the log's order. None if none of them moves it.
    pub fn of<'a>(records: impl IntoIterator<Item = (u64, &'a Record)>) -> Option<Self> {
        let mut records = records.into_iter();
        let mut history = records.find_map(|(_, record)| Self::begin(record))?;
        records.for_each(|(index, record)| history.read(index, record));
        Some(history)
    }

    /// Begins with `record`, if that moves its call.
    pub fn begin(record: &Record) -> Option<Self> {
        let stage = record.stage()?;
        let mut history = Self {
            latest: record.clone(),
            stage,
            arrival: record.arrival().map(|arrival| (record.time, arrival)),
            held_by: Vec::new(),
            votes: Vec::new(),
            edits: Vec::new(),
            approved: None,
            approvers: Vec::new(),
            grants: Vec::new(),
            is_observed: false,
            is_left_to_prompt: false,
            settlement: None,
            has_lost_an_approver: false,
        };
        history.enter(stage, record);
        Some(history)
    }

    /// Takes in the call's next record. Reminders, hand-overs and events of later releases say
    /// whom a call was put before, or what passed while it ran, and change nothing here.
    pub fn read(&mut self, index: u64, record: &Record) {
        if let Some(stage) = record.stage() {
            self.latest.clone_from(record);
            return self.enter(stage, record);
        }
        match record.event {
            Event::CallVoted => {
                let vote = Act::of(index, record);
                self.votes.retain(|earlier| earlier.actor != vote.actor);
                self.votes.push(vote);
            }
            Event::VoteWithdrawn => {
                let voter = record.voter();
                let is_theirs = |vote: &Act| Some(vote.actor.as_str()) == voter;
                self.has_lost_an_approver |= self.approvers.iter().any(is_theirs);
                self.approvers.retain(|vote| !is_theirs(vote));
                self.votes.retain(|vote| !is_theirs(vote));
                self.undo_approval();
            }
            Event::CallEdited => {
                self.votes.clear();
                self.edits.push(Act::of(index, record));
            }
            Event::CallSettled => {
                let Record { time, actor, .. } = record.clone();
                self.settlement =
                    record.outcome.map(|outcome| Settlement { index, time, actor, outcome });
            }
            _ => {}
        }
    }

    /// What has become of it so far.
    pub fn fate(&self) -> Fate {
        self.stage.fate()
    }

    /// What denied it, if it was denied.
    pub fn denial(&self) -> Option<Denial> {
        self.latest.denial().filter(|_| self.stage == Stage::Denied)
    }

    /// Whether it has ever waited for people.
    pub fn was_held(&self) -> bool {
        !self.held_by.is_empty()
    }

    /// How long people took to approve or reject it, from when it came.
    pub fn time_to_decide(&self) -> Option<SignedDuration> {
        let (came, _) = self.arrival?;
        let rejected = (self.stage == Stage::Rejected).then_some(self.latest.time);
        let decided = self.approved.or(rejected)?;
        // The clock may have gone back meanwhile.
        Some(decided.duration_since(came).max(SignedDuration::ZERO))
    }

    /// An approval is undone once the call waits without a vote that it rested on.
    fn undo_approval(&mut self) {
        if self.stage == Stage::Held && mem::take(&mut self.has_lost_an_approver) {
            self.approved = None;
            self.approvers.clear();
        }
    }

    fn enter(&mut self, stage: Stage, record: &Record) {
        self.stage = stage;
        // Each step from a hold names its rules again, which matters once the hold is archived.
        let follows_hold = record.arguments.is_some() && record.denial().is_none();
        if stage == Stage::Held || (follows_hold && !self.was_held()) {
            self.held_by.clone_from(&record.rules);
        }
        match stage {
            Stage::Held => {
                self.grants.clear();
                self.undo_approval();
            }
            Stage::Approved => {
                self.grants = record.grants().collect();
                if self.grants.is_empty() {
                    self.approved.get_or_insert(record.time);
                    self.approvers.clone_from(&self.votes);
                }
            }
            Stage::Started => {
                self.grants = record.grants().collect();
                self.is_observed = record.observed;
                self.is_left_to_prompt = record.is_left_to_prompt();
            }
            _ => {}
        }
    }
}

impl Act {
    fn of(index: u64, record: &Record) -> Self {
        Self {
            index,
            time: record.time,
            actor: record.actor.clone().unwrap_or_default(),
            is_own: record.is_by_caller(),
        }
    }
}
