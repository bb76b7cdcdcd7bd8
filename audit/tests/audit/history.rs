//! The reading of calls, on the records of 0.1.0. The model check of the core holds it against
//! those of today.

use lockgate_audit::{Census, Denial, Fate, Figures, History, Record};
use serde_json::{Value, json};

const RELEASED: &str = include_str!("../../../tests/releases/0.1.0/bundle/records.jsonl");

fn released() -> Vec<(u64, Record)> {
    (0..).zip(RELEASED.lines().map(|line| Record::parse(line.as_bytes()).unwrap())).collect()
}

/// The figures of a period that begins with the record at `start`, and ends before that at `end`.
fn figures(start: u64, end: u64) -> Figures {
    let (mut census, mut figures) = (Census::default(), Figures::default());
    for (index, record) in released().into_iter().filter(|(index, _)| *index < end) {
        let ended = census.read(index, &record).filter(|_| index >= start);
        ended.iter().for_each(|call| figures.add(call));
    }
    census.finish().for_each(|call| figures.add(&call));
    figures
}

fn record(members: Value) -> Record {
    let mut record = json!({ "time": "2027-01-15T08:00:00.000Z", "call": "c0" });
    record.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    serde_json::from_value(record).unwrap()
}

#[test]
fn the_calls_of_the_first_release_are_counted_in_each_period_that_they_were_open_in() {
    let counts = |it: Figures| [it.calls, it.of(Fate::Sent), it.of(Fate::Waiting), it.approved];
    assert_eq!(counts(figures(0, 42)), [10, 5, 5, 2]);
    assert_eq!(figures(0, 42).unknown, 1);
    // A call runs through a restart, which is all that this period holds.
    assert_eq!((counts(figures(14, 16)), figures(14, 16).unknown), ([1, 1, 0, 0], 0));
    // Three calls are held, and nobody has voted yet.
    assert_eq!(counts(figures(23, 26)), [3, 0, 3, 0]);
    // Only keys are made, while five calls wait.
    assert_eq!(counts(figures(35, 38)), [5, 0, 5, 2]);
}

#[test]
fn a_call_whose_first_records_are_archived_is_read_from_those_that_are_left() {
    let records = released();
    let history = History::of(records[26..28].iter().map(|(index, it)| (*index, it))).unwrap();
    assert_eq!((history.fate(), history.arrival), (Fate::Waiting, None));
    assert!(history.approved.is_some() && history.held_by == ["refunds"]);
}

#[test]
fn a_rule_that_the_first_release_named_beside_another_cause_is_not_blamed() {
    let denial = |mut members: Value| {
        members["event"] = "call.denied".into();
        record(members).denial()
    };
    let stopped = json!({ "rules": ["refunds"], "detail": { "denied_by": "stop" } });
    assert_eq!(denial(stopped), Some(Denial::Stop));
    assert_eq!(denial(json!({ "rules": ["refunds"], "decision": "ask" })), Some(Denial::Limit));
    assert_eq!(denial(json!({ "rules": ["default"], "decision": "deny" })), Some(Denial::Default));
    let observed = json!({ "event": "call.started", "decision": "deny", "observed": true });
    assert_eq!(record(observed).denial(), None);
}
