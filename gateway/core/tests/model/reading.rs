//! What reports, statistics and stories read from the log, held against the state that the core
//! kept while it wrote that log.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lockgate_audit::{Census, Denial, Event, Fate, History, Measure, Record, Stage};
use lockgate_core::{Call, CallState};

use crate::disk::Disk;
use crate::world::{Setup, World};

/// The log is cut into periods of this many moves.
const PERIOD: usize = 25;

#[test]
fn the_reading_of_any_period_is_what_the_core_knew_at_its_end() {
    let setup = Setup::new();
    let mut seen = BTreeSet::new();
    for seed in 0..crate::seeds() / 8 {
        let mut world = World::new(&setup, seed, None);
        let mut approved = BTreeSet::new();
        for _ in 0..crate::MOVES / PERIOD {
            let before = world.disk.clone();
            for _ in 0..PERIOD {
                world.make_a_move().unwrap();
                approved.extend(carried_by_votes(&world.disk));
            }
            let calls = census(&world.log, before.log_size);
            check_census(&calls, &before, &world.disk, seed);
            check_statistics(&world.log, &world.disk, seed);
            for call in world.disk.calls() {
                let history = history(&world.log, call);
                check_history(&history, call, &world.disk, seed);
                let loses_a_vote = |it: &Record| {
                    it.event == Event::VoteWithdrawn && it.call.as_deref() == Some(call.id.as_str())
                };
                if approved.contains(call.id.as_str()) && !world.log.iter().any(loses_a_vote) {
                    assert!(history.approved.is_some(), "seed {seed}: {history:#?}");
                }
                seen.insert(history.fate());
            }
        }
    }
    assert_eq!(seen, Fate::ALL.into());
}

/// The calls of a period that begins with the record at `start`, and ends with the log.
fn census(log: &[Record], start: u64) -> Vec<History> {
    let mut census = Census::default();
    let mut calls = Vec::new();
    for (index, record) in (0..).zip(log) {
        calls.extend(census.read(index, record).filter(|_| index >= start));
    }
    calls.into_iter().chain(census.finish()).collect()
}

fn history(log: &[Record], call: &Call) -> History {
    let is_its = |(_, record): &(u64, &Record)| record.call.as_deref() == Some(call.id.as_str());
    History::of((0..).zip(log).filter(is_its)).unwrap()
}

fn carried_by_votes(disk: &Disk) -> impl Iterator<Item = String> {
    let has_its_votes = |call: &&Call| {
        call.state == CallState::Approved
            && disk.holds[&call.id].as_ref().unwrap().missing().next().is_none()
    };
    disk.calls().filter(has_its_votes).map(|call| call.id.to_string())
}

/// Each call that was open at some time in the period is there once, and no other.
fn check_census(calls: &[History], before: &Disk, after: &Disk, seed: u64) {
    let was_over = |call: &Call| {
        before.calls.get(&call.id).and_then(Option::as_ref).is_some_and(|it| it.state.is_final())
    };
    let open = after.calls().filter(|call| !was_over(call));
    let expected: Vec<_> = open.map(|call| (call.id.as_str(), fate(call))).collect();
    let mut found: Vec<_> =
        calls.iter().map(|it| (it.latest.call.as_deref().unwrap(), it.fate())).collect();
    found.sort();
    assert_eq!(found, expected, "seed {seed}");
}

fn check_history(history: &History, call: &Call, disk: &Disk, seed: u64) {
    let about = || format!("seed {seed}: {call:#?} was read as {history:#?}");
    let state = match history.stage {
        Stage::Ended(outcome) | Stage::Unsent(outcome) => outcome.to_string(),
        stage => format!("{stage:?}").to_lowercase(),
    };
    assert_eq!(state, call.state.to_string(), "{}", about());
    assert_eq!(history.arrival.map(|(time, _)| time), Some(call.created), "{}", about());
    assert_eq!(history.settlement.as_ref().map(|it| it.outcome), call.settled, "{}", about());

    // The model is told of the rules that the log blames, and of no other.
    let blamed = match history.denial() {
        Some(Denial::Rules(rules)) => Some(rules),
        Some(Denial::Default) => Some(vec!["default".to_owned()]),
        Some(_) => Some(Vec::new()),
        None => None,
    };
    let told = (call.state == CallState::Denied).then(|| call.rules.clone());
    assert_eq!(blamed, told, "{}", about());

    let hold = disk.holds.get(&call.id).and_then(Option::as_ref);
    assert_eq!(history.was_held(), hold.is_some(), "{}", about());
    let Some(hold) = hold else { return assert!(history.approved.is_none(), "{}", about()) };
    assert_eq!(history.edits.len() as u64 + 1, hold.version, "{}", about());
    // A vote lapses without a record when its voter leaves, so the log may know of more.
    let is_read = |actor: &str| history.votes.iter().any(|vote| vote.actor == actor);
    assert!(hold.votes.iter().all(|vote| is_read(&vote.actor)), "{}", about());
    if history.was_held() && history.fate() == Fate::Sent && !history.is_left_to_prompt {
        assert!(history.approved.is_some() || !history.grants.is_empty(), "{}", about());
    }
}

fn check_statistics(log: &[Record], disk: &Disk, seed: u64) {
    let mut sums = BTreeMap::<Measure, i64>::new();
    let mut unfinished = HashMap::new();
    for record in log {
        let before = unfinished.remove(&record.call);
        let now = record.count(before, |measure, by| *sums.entry(measure).or_default() += by);
        unfinished.extend(now.map(|now| (&record.call, now)));
    }
    let sum = |measure| sums.get(&measure).copied().unwrap_or_default() as usize;
    let count = |states: &[CallState]| disk.calls().filter(|it| states.contains(&it.state)).count();
    let came = sum(Measure::Allowed) + sum(Measure::Held) + sum(Measure::Denied);
    assert_eq!(came, disk.calls().count(), "seed {seed}");
    assert_eq!(sum(Measure::Held), disk.holds.values().flatten().count(), "seed {seed}");
    assert_eq!(sum(Measure::Waiting), count(&[CallState::Held]), "seed {seed}");
    assert_eq!(
        sum(Measure::Failed),
        count(&[CallState::Failed, CallState::Unknown]),
        "seed {seed}"
    );
}

fn fate(call: &Call) -> Fate {
    match call.state {
        CallState::Held | CallState::Approved => Fate::Waiting,
        CallState::Denied => Fate::Denied,
        CallState::Rejected => Fate::Rejected,
        CallState::Expired => Fate::Expired,
        CallState::Withdrawn => Fate::Withdrawn,
        // A driver that was taken for dead may say so too late: the call is unknown by then.
        _ if call.unsent && call.settled.is_none() => Fate::Unsent,
        _ => Fate::Sent,
    }
}
