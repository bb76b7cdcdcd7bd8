//! A gateway's memory, in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::event::Outcome;
use crate::decision::{Decision, PrincipalLabel};
use crate::expression::Number;
use crate::facts::{Facts, Kind};
use crate::provenance::{Ledger, Note, Provenance, WordKey};
use crate::scope::Scope;
use crate::screen::Inspection;
use crate::state::{Labels, Per, State, Tallies, Tally};
use crate::subject::Subject;

/// The run of a call that names none.
pub(super) const DEFAULT_RUN: &str = "default";

/// Remembers what the store would, for calls that are only imagined.
#[derive(Debug, Default)]
pub struct Simulator {
    owners: HashMap<Owner, Holdings>,
    /// By conversation and principal.
    ledgers: HashMap<(String, String), BTreeMap<Arc<str>, Ledger>>,
    ordinal: u64,
}

impl Simulator {
    /// The state as this call would find it.
    pub fn state<'a>(&'a self, facts: &'a Facts<'a>) -> impl State<Error = Infallible> + 'a {
        View { simulator: self, facts }
    }

    /// Decides a call, and remembers nothing of it.
    pub fn decide(&self, scope: &Scope, facts: &Facts<'_>) -> Decision {
        let Ok(decision) = scope.decide(facts, &mut self.state(facts));
        decision
    }

    /// Notes what the person has asked for in a run, as their harness would report it.
    pub fn request(&mut self, subject: &Subject, run: &str, text: &str) {
        let note = WordKey::default().request(text).at(self.next_ordinal());
        self.note(subject, run, note);
    }

    /// Notes the arguments of a call that starts. Null stands for those that are not known.
    pub fn note_arguments(&mut self, scope: &Scope, facts: &Facts<'_>) {
        let written = self.next_ordinal();
        self.note_arguments_of(written, scope, facts);
    }

    /// The same for a call that has waited since that ordinal.
    pub(super) fn note_arguments_of(&mut self, written: u64, scope: &Scope, facts: &Facts<'_>) {
        if scope.notes_arguments() {
            let note = match facts.args {
                Value::Null => Note::LOST,
                arguments => WordKey::default().sent(arguments),
            };
            self.note(facts.subject, facts.run, note.at(written));
        }
    }

    /// Starts a call: sets its labels, charges its budgets and counts it.
    pub fn start(&mut self, facts: &Facts<'_>, decision: &Decision) {
        self.label(facts, &decision.labels, &decision.principal_labels);
        for charge in &decision.charges {
            self.charge(facts, Arc::clone(&charge.budget), charge.per, charge.amount);
        }
        *self.holdings(Per::Run, facts).repeats.entry(fingerprint(facts)).or_default() += 1;
        self.count(facts, |tally| (&mut tally.started, &mut tally.last_started));
    }

    /// Spends millionths of a budget, from the share that this call would pay from.
    pub fn charge(&mut self, facts: &Facts<'_>, budget: Arc<str>, per: Per, amount: i64) {
        let ledger = self.holdings(per, facts).ledgers.entry(budget).or_default();
        let (time, total) = ledger.last().copied().unwrap_or((facts.now, 0));
        ledger.push((time.max(facts.now), total + i128::from(amount)));
    }

    /// Notes that a started call is out at its server, where other calls may come before its end.
    pub fn send(&mut self, facts: &Facts<'_>) {
        if let Some(tally) = self.tally(facts) {
            tally.running += 1;
        }
    }

    /// Ends a call that was started, with what was made of its result.
    pub fn end(&mut self, facts: &Facts<'_>, outcome: Outcome, inspection: &Inspection) {
        if let Some(tally) = self.tally(facts) {
            tally.running = tally.running.saturating_sub(1);
        }
        self.conclude(facts, outcome, inspection);
    }

    /// Leaves a started call to its harness, and returns the ordinal to report on it by.
    pub fn delegate(&mut self, facts: &Facts<'_>) -> u64 {
        self.end(facts, Outcome::Delegated, &Inspection::default());
        let ordinal = self.next_ordinal();
        if let Some(tally) = self.tally(facts) {
            tally.unreported = ordinal;
        }
        ordinal
    }

    /// Takes a harness's report on the call that was left to it at that ordinal.
    pub fn report(&mut self, facts: &Facts<'_>, left: u64, outcome: Outcome, found: &Inspection) {
        if let Some(tally) = self.tally(facts)
            && tally.unreported == left
            && outcome != Outcome::Delegated
        {
            tally.unreported = 0;
        }
        self.conclude(facts, outcome, found);
    }

    fn conclude(&mut self, facts: &Facts<'_>, outcome: Outcome, inspection: &Inspection) {
        self.label(facts, &inspection.labels, &inspection.principal_labels);
        if outcome == Outcome::Delegated {
            return;
        }
        for issued in &inspection.handles {
            let handle = (issued.name.to_string(), issued.value.clone());
            self.holdings(issued.per, facts).handles.insert(handle);
        }
        for (source, values) in &inspection.shown {
            let note = WordKey::default().source(source, values).at(self.next_ordinal());
            self.note(facts.subject, facts.run, note);
        }
        match outcome {
            Outcome::Completed => self.count(facts, |t| (&mut t.completed, &mut t.last_completed)),
            _ => self.count(facts, |tally| (&mut tally.failed, &mut tally.last_failed)),
        }
    }

    /// Forgets all that belongs to a run.
    pub fn end_run(&mut self, subject: &Subject, run: &str) {
        self.owners.remove(&Owner::Run(subject.id.clone(), run.to_owned()));
        if let Some(ledgers) = self.ledgers.get_mut(&conversation(subject, run)) {
            ledgers.remove(&subject.id);
        }
    }

    /// Labels this call's run and principal, as an earlier call might have.
    pub fn label(&mut self, facts: &Facts<'_>, run: &[Arc<str>], principal: &[PrincipalLabel]) {
        self.holdings(Per::Run, facts).labels.extend(run.iter().cloned());
        for PrincipalLabel { name, duration } in principal {
            let until = facts.now.checked_add(*duration).unwrap_or(Timestamp::MAX);
            let expiries = &mut self.holdings(Per::Principal, facts).expiring_labels;
            let expiry = expiries.entry(Arc::clone(name)).or_insert(until);
            *expiry = until.max(*expiry);
        }
    }

    /// Stands for the index of a record.
    pub(super) fn next_ordinal(&mut self) -> u64 {
        self.ordinal += 1;
        self.ordinal
    }

    fn note(&mut self, subject: &Subject, run: &str, note: Note) {
        let ledgers = self.ledgers.entry(conversation(subject, run)).or_default();
        ledgers.entry(subject.id.clone()).or_default().add(note);
    }

    /// Advances the count and the ordinal that `fields` picks.
    fn count(&mut self, facts: &Facts<'_>, fields: fn(&mut Tally) -> (&mut u64, &mut u64)) {
        let ordinal = self.next_ordinal();
        if let Some((count, last)) = self.tally(facts).map(fields) {
            (*count, *last) = (*count + 1, ordinal);
        }
    }

    /// Only tools have one.
    fn tally(&mut self, facts: &Facts<'_>) -> Option<&mut Tally> {
        let tool = (facts.target.kind == Kind::Tool).then(|| facts.target.to_string())?;
        Some(self.holdings(Per::Run, facts).tallies.entry(tool).or_default())
    }

    fn holdings(&mut self, per: Per, facts: &Facts<'_>) -> &mut Holdings {
        self.owners.entry(Owner::of(per, facts)).or_default()
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Owner {
    Run(Arc<str>, String),
    Principal(Arc<str>),
    All,
}

impl Owner {
    fn of(per: Per, facts: &Facts<'_>) -> Self {
        match per {
            Per::Run => Self::Run(Arc::clone(&facts.subject.id), facts.run.to_owned()),
            Per::Principal => Self::Principal(Arc::clone(&facts.subject.id)),
            Per::All => Self::All,
        }
    }
}

#[derive(Debug, Default)]
struct Holdings {
    labels: BTreeSet<Arc<str>>,
    expiring_labels: BTreeMap<Arc<str>, Timestamp>,
    tallies: Tallies,
    repeats: HashMap<[u8; 32], u64>,
    /// Running totals in order of time, so that any window's sum is one subtraction.
    ledgers: HashMap<Arc<str>, Vec<(Timestamp, i128)>>,
    handles: HashSet<(String, String)>,
}

struct View<'a> {
    simulator: &'a Simulator,
    facts: &'a Facts<'a>,
}

impl View<'_> {
    fn read<T: Default>(&self, per: Per, read: impl FnOnce(&Holdings) -> T) -> T {
        self.simulator.owners.get(&Owner::of(per, self.facts)).map(read).unwrap_or_default()
    }
}

impl State for View<'_> {
    type Error = Infallible;

    fn labels(&mut self) -> Result<Labels, Infallible> {
        Ok(Labels {
            run: self.read(Per::Run, |run| run.labels.iter().map(ToString::to_string).collect()),
            principal: self.read(Per::Principal, |principal| {
                let live =
                    principal.expiring_labels.iter().filter(|(_, end)| **end > self.facts.now);
                live.map(|(name, _)| name.to_string()).collect()
            }),
        })
    }

    fn tallies(&mut self) -> Result<Tallies, Infallible> {
        Ok(self.read(Per::Run, |run| run.tallies.clone()))
    }

    fn repeats(&mut self) -> Result<u64, Infallible> {
        Ok(self
            .read(Per::Run, |run| run.repeats.get(&fingerprint(self.facts)).copied().unwrap_or(0)))
    }

    fn provenance(&mut self) -> Result<Provenance, Infallible> {
        let Facts { subject, run, .. } = self.facts;
        let ledgers = self.simulator.ledgers.get(&conversation(subject, run));
        let mut ledgers = ledgers.cloned().unwrap_or_default();
        let own = ledgers.remove(&subject.id).unwrap_or_default();
        Ok(Provenance { key: WordKey::default(), own, others: ledgers.into_values().collect() })
    }

    fn spent(&mut self, budget: &str, per: Per, since: Timestamp) -> Result<i64, Infallible> {
        Ok(self.read(per, |owner| {
            let ledger = owner.ledgers.get(budget).map_or(&[][..], Vec::as_slice);
            let (lapsed, _) = ledger.split_at(ledger.partition_point(|(time, _)| *time <= since));
            let total = |entries: &[(Timestamp, i128)]| entries.last().map_or(0, |(_, sum)| *sum);
            i64::try_from(total(ledger) - total(lapsed)).unwrap_or(i64::MAX)
        }))
    }

    fn owns(&mut self, name: &str, values: &[String], per: Per) -> Result<bool, Infallible> {
        let is_owned = |value: &String| {
            self.read(per, |owner| owner.handles.contains(&(name.to_owned(), value.clone())))
        };
        Ok(values.iter().all(is_owned))
    }
}

/// The same for one person's runs of one name, unless that is the default.
fn conversation(subject: &Subject, run: &str) -> (String, String) {
    let whose = if run == DEFAULT_RUN { subject.id.to_string() } else { subject.person() };
    (whose, run.to_owned())
}

/// The same for two calls whose targets, places and arguments are equal.
fn fingerprint(facts: &Facts<'_>) -> [u8; 32] {
    Sha256::digest(format!("{:?}{:?}{}", facts.target, facts.place, canonical(facts.args))).into()
}

fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) => format!("{:?}", Number::from(number)),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Value::Object(members) => {
            let members =
                members.iter().map(|(key, value)| format!("{key:?}:{}", canonical(value)));
            let mut members: Vec<_> = members.collect();
            members.sort_unstable();
            format!("{{{}}}", members.join(","))
        }
        plain => plain.to_string(),
    }
}
