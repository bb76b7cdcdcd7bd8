//! What policy remembers between calls: runs, labels, tallies, budgets and repeats.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event};
use lockgate_policy::{Charge, Kind, Per, PrincipalLabel};

use crate::state::Change;
use crate::{Call, CallId, CallState, Result, Step, StopTarget};

/// The name of the run that a principal's unnamed calls share.
pub const DEFAULT_RUN: &str = "default";

/// A run's row lags behind its last use by up to this, and by a hundredth of the idle time that
/// would end it. That spares most calls a write; the run's latest call has the exact time.
const LAG: Duration = Duration::from_mins(1);

/// One conversation or job of one principal.
#[derive(Debug, Clone)]
pub struct Run {
    /// The index of its first record.
    pub id: i64,
    /// Whose it is.
    pub principal: Arc<str>,
    /// Its name among its principal's runs.
    pub name: Arc<str>,
    /// The [person](crate::Vault::person) behind its principal.
    pub person: Option<Digest>,
    /// The first record that was written with that person behind it. A key can change hands.
    pub person_since: u64,
    /// When its first call came.
    pub created: Timestamp,
    /// About when it was last used.
    pub last_call: Timestamp,
    /// When it ended, and its name became free.
    pub ended: Option<Timestamp>,
    /// Whether a call of it could be taken for a repeat. In most runs none could.
    pub has_repeats: bool,
}

/// What the calls of a run say of its use.
#[derive(Debug, Clone, Default)]
pub struct RunUse {
    /// When its latest call came.
    pub latest_call: Option<Timestamp>,
    /// Whether one of its calls has yet to end.
    pub has_unfinished: bool,
    /// The latest end of a call that was sent, and is still open.
    pub latest_uncollected: Option<Timestamp>,
}

/// Who has a label, a share of a budget or a handle. Displayed as the store names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
pub enum Owner {
    /// One run.
    #[display("run:{_0}")]
    Run(i64),
    /// All runs of one principal.
    Principal(Arc<str>),
    /// Everybody together.
    #[display("all")]
    All,
}

/// A label on a run or a principal.
#[derive(Debug, Clone)]
pub struct Label {
    /// The label.
    pub name: String,
    /// The call that earned it.
    pub call: CallId,
    /// When a principal's label ends. A run's lasts as long as the run.
    pub expires: Option<Timestamp>,
}

/// The latest of a run's equal calls. It is kept only if that was held, or a rule watches it.
#[derive(Debug, Clone)]
pub struct Repeat {
    /// The call.
    pub call: CallId,
    /// How many of the equal calls were started.
    pub started: u64,
    /// Until when a `once` rule lets it answer for its repeats.
    pub once_until: Timestamp,
}

/// What is left of the erased calls of one tool in one run. With their fingerprints gone, each
/// later call of that tool is taken for a repeat of them.
#[derive(Debug, Clone, Default)]
pub struct ErasedRepeats {
    /// How many of them may have been equal to it.
    pub started: u64,
    /// Until when one of them would have answered in its place.
    pub bars_until: Timestamp,
    /// Until when they count at all.
    pub expires: Timestamp,
}

/// What an idempotency key stands for.
#[derive(Debug, Clone)]
pub struct Binding {
    /// The call that was made under it.
    pub call: CallId,
    /// That call's target and arguments.
    pub fingerprint: Digest,
    /// When the key is free again.
    pub expires: Timestamp,
}

impl Owner {
    pub(crate) fn new(per: Per, principal: &Arc<str>, run: i64) -> Self {
        match per {
            Per::Run => Self::Run(run),
            Per::Principal => Self::Principal(principal.clone()),
            Per::All => Self::All,
        }
    }

    /// The one that is displayed so.
    pub fn named(name: &str) -> Self {
        match name.strip_prefix("run:").and_then(|id| id.parse().ok()) {
            Some(run) => Self::Run(run),
            None if name == "all" => Self::All,
            None => Self::Principal(name.into()),
        }
    }

    pub(crate) fn run(&self) -> Option<i64> {
        if let Self::Run(run) = self { Some(*run) } else { None }
    }
}

impl Label {
    /// Whether it has not expired.
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}

impl Step<'_> {
    pub(crate) fn run(&self, id: i64) -> Result<Option<Run>> {
        let changed = self.changes().find_map(|change| match change {
            Change::Run(run) if run.id == id => Some(run),
            _ => None,
        });
        match changed {
            Some(run) => Ok(Some(run.clone())),
            None => self.state.runs.get(&id).cloned(),
        }
    }

    /// The principal's run that now has this name.
    pub(crate) fn live_run(&self, principal: &Arc<str>, name: &Arc<str>) -> Result<Option<Run>> {
        match self.state.live_runs.get(&(principal.clone(), name.clone()))? {
            Some(id) => self.state.runs.get(id).cloned(),
            None => Ok(None),
        }
    }

    /// Uses the principal's run of that name, which is begun if need be. A new run's id is the
    /// index of the next record, so the caller must append one.
    pub(crate) fn enter_run(
        &mut self,
        principal: &Arc<str>,
        person: Option<Digest>,
        name: &Arc<str>,
    ) -> Result<Run> {
        let mut run = self.use_or_begin_run(principal, name)?;
        if let Some(person) = person.filter(|person| run.person != Some(*person)) {
            self.join_conversation(&mut run, person)?;
        }
        Ok(run)
    }

    fn use_or_begin_run(&mut self, principal: &Arc<str>, name: &Arc<str>) -> Result<Run> {
        let default_idle = self.state.settings.default_idle;
        let lag = LAG.min(default_idle / 100);
        if let Some(mut run) = self.live_run(principal, name)? {
            if run.last_call >= self.before(lag) {
                return Ok(run);
            }
            if !self.is_idle(&run, self.before(default_idle.saturating_add(lag)))? {
                run.last_call = self.now;
                self.change(Change::Run(run.clone()));
                return Ok(run);
            }
            self.end_run(run, None)?;
        }
        let run = Run {
            id: self.next_index().cast_signed(),
            principal: principal.clone(),
            name: name.clone(),
            person: None,
            person_since: 0,
            created: self.now,
            last_call: self.now,
            ended: None,
            has_repeats: false,
        };
        self.change(Change::Run(run.clone()));
        Ok(run)
    }

    /// Ends a run, and the grants that were for it.
    pub(crate) fn end_run(&mut self, mut run: Run, actor: Option<&str>) -> Result<()> {
        let mut grants = self.grants(&run.principal)?;
        grants.retain(|grant| grant.run != Some(run.id));
        self.change(Change::Grants(run.principal.clone(), grants));
        self.log(Event::RunEnded).about(&run.principal, &run.name).by(actor);
        run.ended = Some(self.now);
        self.change(Change::Run(run));
        Ok(())
    }

    /// Only the default run ends by itself. Waiting must not lift a stop, nor part a call from its
    /// run.
    fn is_idle(&self, run: &Run, since: Timestamp) -> Result<bool> {
        let is_stopped = self.state.stops.has(&StopTarget::Run(run.id));
        if &*run.name != DEFAULT_RUN || run.last_call >= since || is_stopped {
            return Ok(false);
        }
        let used = self.state.run_uses.get(&run.id)?;
        let awaits_collection = used.latest_uncollected > Some(self.before(Call::COLLECT_WITHIN));
        Ok(used.latest_call < Some(since) && !used.has_unfinished && !awaits_collection)
    }

    /// The labels in force.
    pub(crate) fn labels(&self, owner: &Owner) -> Result<Vec<Label>> {
        let changed = self.changes().find_map(|change| match change {
            Change::Labels(whose, labels) if whose == owner => Some(labels),
            _ => None,
        });
        let mut labels = match changed {
            Some(labels) => labels.clone(),
            None => self.read_of(owner.run(), &self.state.labels, owner)?,
        };
        labels.retain(|label| label.is_live(self.now));
        Ok(labels)
    }

    /// Puts labels on a run and the rest of its conversation, and returns those that it lacked.
    pub(crate) fn label_run(
        &mut self,
        run: i64,
        names: &[Arc<str>],
        call: &CallId,
    ) -> Result<Vec<String>> {
        let label =
            |name: &Arc<str>| Label { name: name.to_string(), call: call.clone(), expires: None };
        let labels: Vec<_> = names.iter().map(label).collect();
        let added = self.add_labels(run, &labels)?;
        if !added.is_empty() {
            for companion in self.companions(run)? {
                self.pass_labels(&companion, run, &labels)?;
            }
        }
        Ok(added)
    }

    /// Puts labels on one run, and returns those that it lacked.
    pub(crate) fn add_labels(&mut self, run: i64, new: &[Label]) -> Result<Vec<String>> {
        let mut added = Vec::new();
        if new.is_empty() {
            return Ok(added);
        }
        let mut labels = self.labels(&Owner::Run(run))?;
        for label in new {
            if labels.iter().all(|it| it.name != label.name) {
                labels.push(label.clone());
                added.push(label.name.clone());
            }
        }
        if !added.is_empty() {
            self.change(Change::Labels(Owner::Run(run), labels));
        }
        Ok(added)
    }

    /// Setting a label again never shortens it.
    pub(crate) fn label_principal(
        &mut self,
        principal: &Arc<str>,
        new: &[PrincipalLabel],
        call: &CallId,
    ) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let owner = Owner::Principal(principal.clone());
        let mut labels = self.labels(&owner)?;
        for PrincipalLabel { name, duration } in new {
            let expires = Some(self.after(*duration));
            labels.retain(|label| label.name != **name || label.expires >= expires);
            if labels.iter().all(|label| label.name != **name) {
                labels.push(Label { name: name.to_string(), call: call.clone(), expires });
            }
        }
        self.change(Change::Labels(owner, labels));
        Ok(())
    }

    /// Gives the labels of a call's run, and `more`, to the run that now has the name `to`, which
    /// is about to get that call's output. Otherwise a result could be collected clean.
    pub(crate) fn carry_labels(
        &mut self,
        call: &Call,
        more: &[Arc<str>],
        to: &Arc<str>,
    ) -> Result<()> {
        let own = self.labels(&Owner::Run(call.run.id))?;
        let mut names: Vec<Arc<str>> = own.iter().map(|label| label.name.as_str().into()).collect();
        names.extend_from_slice(more);
        if names.is_empty() {
            return Ok(());
        }
        // Even in the call's own run this counts as use, so that its labels do not lapse at once.
        let run = self.enter_run(&call.principal, self.person_of(call)?, to)?;
        if run.id == call.run.id {
            return Ok(());
        }
        let added = self.label_run(run.id, &names, &call.id)?;
        if !added.is_empty() {
            let entry = self.log(Event::RunLabelled).about(&run.principal, &run.name);
            entry.detail("from_call", call.id.as_str()).detail("labels", added);
        }
        Ok(())
    }

    pub(crate) fn person_of(&self, call: &Call) -> Result<Option<Digest>> {
        Ok(self.run(call.run.id)?.and_then(|run| run.person))
    }

    /// Counts the state that a tool call has just entered, if that is a start or an end.
    /// `delegated` is the record that left it to its harness, if this is that harness's report.
    pub(crate) fn tally(&mut self, call: &Call, delegated: Option<u64>) -> Result<()> {
        let counts = call.state.may_have_output() || call.state == CallState::Delegated;
        if !counts || call.kind != Kind::Tool {
            return Ok(());
        }
        let key = (call.run.id, [&call.server, "/", &call.tool].concat());
        let mut tally = self.read_of(Some(call.run.id), &self.state.tallies, &key)?;
        // Zero stands for never.
        let ordinal = call.last_record + 1;
        match call.state {
            CallState::Started => {
                tally.started += 1;
                tally.last_started = ordinal;
            }
            CallState::Completed => {
                tally.completed += 1;
                tally.last_completed = ordinal;
            }
            CallState::Delegated => tally.unreported = ordinal,
            _ => {
                tally.failed += 1;
                tally.last_failed = ordinal;
            }
        }
        match delegated {
            Some(record) if tally.unreported == record + 1 => tally.unreported = 0,
            Some(_) => {}
            None if call.state == CallState::Started => tally.running += 1,
            None => tally.running = tally.running.saturating_sub(1),
        }
        self.change(Change::Tally(key.0, key.1, tally));
        Ok(())
    }

    /// The sum of the charges after `since`. Totals may wrap, and their differences stay right.
    pub(crate) fn spent(&self, budget: Arc<str>, owner: &Owner, since: Timestamp) -> Result<i64> {
        let before = self.latest_charge(&budget, owner, since);
        let (_, total) = self.latest_charge(&budget, owner, Timestamp::MAX)?;
        Ok(total.wrapping_sub(before?.1))
    }

    pub(crate) fn charge(&mut self, call: &Call, charge: &Charge) -> Result<()> {
        let owner = Owner::new(charge.per, &call.principal, call.run.id);
        let (last, total) = self.latest_charge(&charge.budget, &owner, Timestamp::MAX)?;
        // If the clock has gone back, the charge still comes last.
        let time = self.now.max(last);
        let total = total.wrapping_add(charge.amount);
        self.change(Change::Charge(charge.budget.clone(), owner, time, total));
        Ok(())
    }

    /// What erased calls mean for a call of the same tool in the same run.
    pub(crate) fn erased_repeats(&self, call: &Call) -> Result<ErasedRepeats> {
        let key = (call.run.id, call.server.clone(), call.tool.clone());
        let erased = self.read_of(Some(call.run.id), &self.state.erased_repeats, &key)?;
        Ok(if self.now < erased.expires { erased } else { ErasedRepeats::default() })
    }

    pub(crate) fn repeat(&self, run: i64, fingerprint: Digest) -> Result<Option<Repeat>> {
        self.read_of(Some(run), &self.state.repeats, &(run, fingerprint))
    }

    fn latest_charge(
        &self,
        budget: &Arc<str>,
        owner: &Owner,
        until: Timestamp,
    ) -> Result<(Timestamp, i64)> {
        self.read_of(owner.run(), &self.state.charges, &(budget.clone(), owner.clone(), until))
    }
}
