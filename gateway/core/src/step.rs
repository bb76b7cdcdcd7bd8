//! One step: a command, applied to the state at one moment.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{self as audit, Event, Record};
use lockgate_config::PayloadMode;
use lockgate_policy::{Decision, Effect, Kind, Memory, Verdicts};
use lockgate_wire::Json;

use crate::state::Change;
use crate::{Call, CallId, CallState, Case, Hold, Pending, Result, Rules, Sealed, State, Table};

/// One thing that can happen to a call, a run or a stop.
pub trait Command: Send + Sync + 'static {
    /// What its sender learns, once its effects are on disk.
    type Output: Send + 'static;

    /// Its rule. It may be tried any number of times, since it changes nothing itself.
    fn step(&self, step: &mut Step<'_>) -> Result<Self::Output>;

    /// The same, if it comes to a step of an [ordinary call](Pending).
    fn step_ahead(&self, _step: Step<'_>) -> Result<Option<(Self::Output, Pending)>> {
        Ok(None)
    }
}

/// What `command` comes to. The effects are all made, or none.
pub fn step<C: Command>(
    state: &State,
    command: &C,
    now: Timestamp,
) -> Result<(C::Output, Effects)> {
    let mut step = Step::new(state, now);
    let output = command.step(&mut step)?;
    Ok((output, step.effects))
}

/// Why a step was not taken.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Halt {
    /// It reads rows that the state lacks. Their tables have noted which.
    #[error("a row was not loaded")]
    NotLoaded,
    /// The command was made on other facts, and must be made again.
    #[error("the call was decided on facts that have changed")]
    Stale(Stale),
    /// A bug asked for a step that the state machine does not have.
    #[error("a call cannot go from {0} to {1}")]
    Transition(CallState, CallState),
}

/// What a command lacks.
#[derive(Debug, Clone)]
pub enum Stale {
    /// The rules that are now in force.
    Rules,
    /// Conditions that were evaluated on this memory.
    Memory(Box<Memory>),
    /// Who these principals are today.
    People(Vec<String>),
    /// The verdicts of these checks.
    Checks(BTreeSet<Arc<str>>),
}

/// What a step does.
#[derive(Debug, Default)]
pub struct Effects {
    pub(crate) changes: Vec<Change>,
    pub(crate) entries: Vec<Entry>,
}

impl Effects {
    /// Whether the step has only read.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.entries.is_empty()
    }
}

/// A record, with the payloads that it brings.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The record.
    pub record: Record,
    /// Those that came with the command.
    pub sealed: Vec<Sealed>,
    /// Those that the step has worded, each with its name and how much of it the log keeps.
    pub unsealed: Vec<(&'static str, Json, PayloadMode)>,
}

/// A step that is being taken. It sees the state as it was before. Of its own changes it sees
/// only those to runs, labels and stops.
#[derive(Debug)]
pub struct Step<'a> {
    pub(crate) state: &'a State,
    pub(crate) now: Timestamp,
    pub(crate) effects: Effects,
}

impl<'a> Step<'a> {
    pub(crate) fn new(state: &'a State, now: Timestamp) -> Self {
        // The store keeps milliseconds, and what is in memory must agree with it.
        let now = Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now);
        Self { state, now, effects: Effects::default() }
    }

    pub(crate) fn change(&mut self, change: Change) {
        self.effects.changes.push(change);
    }

    /// The step's own changes, the latest first.
    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.effects.changes.iter().rev()
    }

    pub(crate) fn save(&mut self, call: &Call) {
        self.change(Change::Call(call.clone().into()));
    }

    /// The index that the next record will have.
    pub(crate) fn next_index(&self) -> u64 {
        self.state.log_size + self.effects.entries.len() as u64
    }

    /// Appends a record, and lends it to be filled in.
    pub(crate) fn log(&mut self, event: Event) -> &mut Entry {
        self.append(Record::new(self.now, event))
    }

    pub(crate) fn append(&mut self, record: Record) -> &mut Entry {
        self.effects.entries.push_mut(Entry::of(record))
    }

    /// Appends a record about a call.
    pub(crate) fn log_call(&mut self, call: &Call, event: Event) -> &mut Entry {
        let entry = self.log(event);
        entry.about(&call.principal, &call.run.name).target(call.kind, &call.server, &call.tool);
        entry.record.call = Some(call.id.to_string());
        entry.record.policy = Some(call.policy.to_string());
        entry.record.definition = call.definition;
        entry
    }

    /// Moves a call to its next state. This is the only way to, so the change always has its record.
    pub(crate) fn advance(&mut self, call: &mut Call, next: CallState) -> Result<&mut Entry> {
        let (from, from_record) = (call.state, call.last_record);
        if !from.may_become(next) {
            return Err(Halt::Transition(from, next));
        }
        call.state = next;
        call.updated = self.now;
        call.last_record = self.next_index();
        if from == CallState::Received {
            call.first_record = call.last_record;
            call.arguments_record = call.last_record;
        }
        if next == CallState::Started {
            call.lease = Some(self.state.replica.clone());
        }
        if from.is_waiting()
            && !next.is_waiting()
            && let Some(hold) = self.state.holds.get(&call.id)?
        {
            self.change(Change::Hold(call.id.clone(), Hold { expires: None, ..hold.clone() }));
        }
        self.tally(call, (from == CallState::Delegated).then_some(from_record))?;
        self.save(call);

        let (event, outcome) = next.event();
        let event = if from == CallState::Delegated { Event::CallReported } else { event };
        let entry = self.log_call(call, event);
        entry.record.outcome = outcome;
        if from.is_waiting() {
            entry.record.rules.clone_from(&call.rules);
            entry.record.arguments = Some(call.arguments_digest);
        }
        Ok(entry)
    }

    /// Denies a call that waits, for a `cause` that is not the rules which hold it.
    pub(crate) fn overrule(&mut self, call: &mut Call, cause: &str) -> Result<&mut Entry> {
        call.rules.clear();
        Ok(self.advance(call, CallState::Denied)?.overruled_by(cause))
    }

    pub(crate) fn call(&self, id: &CallId) -> Result<Option<Call>> {
        self.state.calls.get(id).cloned()
    }

    /// A call that is or was held. Expiry comes first, so nothing can be done to a call whose time
    /// is up, however late the sweep is.
    pub(crate) fn held_call(&mut self, id: &CallId) -> Result<Option<(Call, Hold)>> {
        let hold = self.state.holds.get(id);
        let (Some(mut call), Some(hold)) = (self.call(id)?, hold?) else { return Ok(None) };
        if call.state.is_waiting() && hold.expires.is_none_or(|expires| expires <= self.now) {
            self.advance(&mut call, CallState::Expired)?;
        }
        Ok(Some((call, hold.clone())))
    }

    /// A row that belongs to `run`, if to any. A run that has just begun has no rows to load.
    pub(crate) fn read_of<K: Clone + Hash + Ord, V: Clone + Default>(
        &self,
        run: Option<i64>,
        table: &Table<K, V>,
        key: &K,
    ) -> Result<V> {
        if run.is_some_and(|run| self.state.is_new(run)) {
            return Ok(table.rows.get(key).cloned().unwrap_or_default());
        }
        table.get(key).cloned()
    }

    /// Nothing is decided under rules that a reload has replaced.
    pub(crate) fn check_generation(&self, rules: &Rules) -> Result<()> {
        if rules.generation < self.state.settings.generation {
            return Err(Halt::Stale(Stale::Rules));
        }
        Ok(())
    }

    pub(crate) fn after(&self, duration: Duration) -> Timestamp {
        self.now.checked_add(duration).unwrap_or(Timestamp::MAX)
    }

    pub(crate) fn before(&self, duration: Duration) -> Timestamp {
        self.now.checked_sub(duration).unwrap_or(Timestamp::MIN)
    }
}

impl Call {
    /// Notes whose decision the call now stands on.
    pub(crate) fn decided(&mut self, case: &Case, decision: &Decision) {
        self.rules = names(&decision.rules);
        self.policy = case.rules.policy.version().into();
    }
}

impl Entry {
    pub(crate) fn of(record: Record) -> Self {
        Self { record, sealed: Vec::new(), unsealed: Vec::new() }
    }

    pub(crate) fn about(&mut self, principal: &str, run: &str) -> &mut Self {
        self.record.principal = Some(principal.to_owned());
        self.record.run = Some(run.to_owned());
        self
    }

    pub(crate) fn target(&mut self, kind: Kind, server: &str, tool: &str) -> &mut Self {
        self.record.kind = audit::Kind::named(kind.as_str());
        self.record.server = Some(server.to_owned());
        self.record.tool = (kind != Kind::Resource).then(|| tool.to_owned());
        self
    }

    pub(crate) fn by(&mut self, actor: Option<&str>) -> &mut Self {
        self.record.actor = actor.map(str::to_owned);
        self
    }

    pub(crate) fn detail(&mut self, name: &str, value: impl Into<serde_json::Value>) -> &mut Self {
        self.record.detail.insert(name.to_owned(), value.into());
        self
    }

    pub(crate) fn with(&mut self, payload: &Sealed) -> &mut Self {
        self.with_some(Some(payload))
    }

    pub(crate) fn with_some(&mut self, payload: Option<&Sealed>) -> &mut Self {
        self.sealed.extend(payload.cloned());
        self
    }

    /// Adds free text that explains the record.
    pub(crate) fn note(&mut self, text: Option<&str>) -> &mut Self {
        self.unsealed.extend(text.map(|text| ("note", text.into(), PayloadMode::Kept)));
        self
    }

    /// Adds what policy said.
    pub(crate) fn decided(&mut self, case: &Case, decision: &Decision) -> &mut Self {
        self.record.rules = names(&decision.rules);
        self.record.observed = decision.observed.is_some();
        self.record.decision = Some(match decision.verdict() {
            Effect::Allow => audit::Decision::Allow,
            Effect::Ask => audit::Decision::Ask,
            Effect::Deny => audit::Decision::Deny,
        });
        if !case.masked_by.is_empty() {
            self.detail("masked_by", names(&case.masked_by));
        }
        if !decision.also_matched.is_empty() {
            self.detail("also_matched", names(&decision.also_matched));
        }
        self.checked(&case.verdicts)
    }

    /// Adds what checks said, if any did.
    pub(crate) fn checked(&mut self, verdicts: &Verdicts) -> &mut Self {
        if verdicts.is_empty() {
            return self;
        }
        self.detail("checks", serde_json::json!(verdicts))
    }

    /// Says that a denial comes from this, such as a stop, and from no rule.
    pub(crate) fn overruled_by(&mut self, cause: &str) -> &mut Self {
        self.record.decision = None;
        self.record.observed = false;
        self.blame(Vec::new()).detail("denied_by", cause)
    }

    /// Says that `rules` have decided, and that all others which it names have merely matched.
    pub(crate) fn blame(&mut self, rules: Vec<String>) -> &mut Self {
        let others = self.record.matched().filter(|rule| rules.iter().all(|it| it != rule));
        let others: Vec<_> = others.map(str::to_owned).collect();
        self.record.rules = rules;
        self.record.detail.remove("also_matched");
        if others.is_empty() { self } else { self.detail("also_matched", others) }
    }
}

pub(crate) fn names(rules: &[Arc<str>]) -> Vec<String> {
    rules.iter().map(ToString::to_string).collect()
}
