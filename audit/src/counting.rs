//! What each record adds to the figures of traffic.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Arrival, Decision, Denial, Digest, Event, Outcome, Record, Stage};

/// Something that is counted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Calls that started at once.
    Allowed,
    /// Calls that were held when they came.
    Held,
    /// Calls that were denied when they came.
    Denied,
    /// Started calls that failed, or whose fate is unknown.
    Failed,
    /// The change in the number of calls that wait for people.
    Waiting,
    /// Calls that took this many milliseconds from start to end, rounded down by under a quarter.
    Took(u64),
    /// Calls whose records name this rule.
    Rule(String),
}

/// A call of which more records are to come.
#[derive(Debug, Clone, Copy)]
pub struct Unfinished {
    /// Whether it waits for people.
    pub held: bool,
    /// The time of its latest record.
    pub since: Timestamp,
}

/// The members of a record that its counting reads.
#[derive(Deserialize)]
struct Counted {
    time: Timestamp,
    event: Event,
    call: Option<String>,
    #[serde(default)]
    rules: Vec<String>,
    decision: Option<Decision>,
    #[serde(default)]
    observed: bool,
    outcome: Option<Outcome>,
    #[serde(default)]
    detail: Map<String, Value>,
    arguments: Option<Digest>,
}

impl Record {
    /// Reads no more of a leaf than [`Self::count`] needs, since every record is counted.
    pub fn parse_for_counting(line: &str) -> Result<Self, serde_json::Error> {
        let Counted { time, event, call, rules, decision, observed, outcome, detail, arguments } =
            serde_json::from_str(line)?;
        let bare = Self::of(event);
        Ok(Self { time, call, rules, decision, observed, outcome, detail, arguments, ..bare })
    }

    /// Counts a record that moves its call, given what that call was `before`. Returns what it is
    /// now, unless it has ended.
    pub fn count(
        &self,
        before: Option<Unfinished>,
        mut add: impl FnMut(Measure, i64),
    ) -> Option<Unfinished> {
        let Some(stage) = self.stage() else { return before };
        let arrival = self.arrival();
        match arrival {
            Some(Arrival::Allowed) => add(Measure::Allowed, 1),
            Some(Arrival::Held) => add(Measure::Held, 1),
            Some(Arrival::Denied) => add(Measure::Denied, 1),
            None => {}
        }
        if let (Stage::Ended(Outcome::Completed | Outcome::Failed), Some(start)) = (stage, before) {
            let took = (self.time.as_millisecond() - start.since.as_millisecond()).max(0);
            add(Measure::Took(rounded(took.unsigned_abs())), 1);
        }
        if let Stage::Ended(outcome) | Stage::Unsent(outcome) = stage
            && matches!(outcome, Outcome::Failed | Outcome::Unknown)
        {
            add(Measure::Failed, 1);
        }

        // The steps that follow a hold name again the rules that were counted for it.
        if arrival.is_some() || matches!(stage, Stage::Ended(_) | Stage::Unsent(_)) {
            self.matched().for_each(|rule| add(Measure::Rule(rule.to_owned()), 1));
        } else if let Some(Denial::Rules(_) | Denial::Default) = self.denial() {
            self.rules.iter().for_each(|rule| add(Measure::Rule(rule.clone()), 1));
        }

        let held = stage == Stage::Held;
        if held != before.is_some_and(|it| it.held) {
            add(Measure::Waiting, if held { 1 } else { -1 });
        }
        stage.is_open().then_some(Unfinished { held, since: self.time })
    }
}

/// Keeps the three highest bits, so that any latency falls in one of few classes.
fn rounded(milliseconds: u64) -> u64 {
    let dropped = milliseconds.checked_ilog2().unwrap_or(0).saturating_sub(2);
    milliseconds >> dropped << dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_latency_is_rounded_down_by_under_a_quarter() {
        assert_eq!([0, 7, 9, 1000, u64::MAX].map(rounded), [0, 7, 8, 896, 7 << 61]);
        assert!((1..100_000).all(|took| rounded(took) <= took && rounded(took) * 4 > took * 3));
    }
}
