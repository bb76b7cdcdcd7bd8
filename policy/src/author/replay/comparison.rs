//! Holding a draft against the policy in force.

use std::collections::BTreeMap;

use super::treatment::Treatment;
use super::{Change, Replay, Replayer};
use crate::author::event::Event;
use crate::policy::Policy;

/// Replays a log under two policies, each with its own state, and notes where they part. What an
/// earlier policy made of a call is no doing of the draft's, and does not count.
#[derive(Debug)]
pub struct Comparison<'a> {
    in_force: Replayer<'a>,
    draft: Replayer<'a>,
    /// By call, each with whether it is uncertain.
    found: BTreeMap<String, (Change, bool)>,
}

impl<'a> Comparison<'a> {
    /// Starts both from an empty state.
    pub fn new(in_force: &'a Policy, draft: &'a Policy) -> Self {
        let found = BTreeMap::new();
        Self { in_force: Replayer::new(in_force), draft: Replayer::new(draft), found }
    }

    /// Takes the next event.
    pub fn feed(&mut self, event: &Event) {
        self.draft.feed(event);
        // Whatever the log lacks, a policy does what it does.
        if self.draft.policy.version() == self.in_force.policy.version() {
            return;
        }
        self.in_force.feed(event);
        // If only one has treated the call, they have parted over it before.
        let treated = self.in_force.treated.take().zip(self.draft.treated.take());
        let Some(((_, was), (call, now))) = treated else { return };
        let differs = now.differs_from(&was);
        let lacks_result = was.lacks_result || now.lacks_result;
        let is_uncertain = was.is_uncertain || now.is_uncertain || (lacks_result && !differs);
        let is_news = match self.found.get(&call.id) {
            Some((_, was_uncertain)) => *was_uncertain && differs && !is_uncertain,
            None => differs || is_uncertain,
        };
        if is_news {
            self.found.insert(call.id.clone(), (change(call, was, now), is_uncertain));
        }
    }

    /// What was found, the earliest call first.
    pub fn finish(self) -> Replay {
        let mut replay = Replay { calls: self.draft.replay.calls, ..Replay::default() };
        for (change, is_uncertain) in self.found.into_values() {
            if is_uncertain { &mut replay.uncertain } else { &mut replay.changed }.push(change);
        }
        replay.changed.sort_by_key(|change| change.time);
        replay.uncertain.sort_by_key(|change| change.time);
        replay
    }
}

fn change(call: Change, was: Treatment, now: Treatment) -> Change {
    Change {
        was: was.effect,
        now: now.effect,
        was_terms: was.terms,
        now_terms: now.terms,
        rules: now.rules,
        ..call
    }
}
