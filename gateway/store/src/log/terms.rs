//! The terms that a record is found by.
//!
//! A term is the hash of a member and its value, or of two. Two terms that collide only cost time,
//! since every record that the index offers is checked against the filter.

use lockgate_audit::{Event, Outcome, Record};

use super::LogFilter;

pub(super) type Term = i64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Member {
    Event,
    Outcome,
    Principal,
    Tool,
    Server,
    Run,
    Rule,
    Call,
}

type Fact<'a> = (Member, &'a str);

/// Every term of a record.
pub(super) fn of_record(record: &Record, visit: impl FnMut(Term)) {
    let is_indexed = |fact: &Fact<'_>| fact.0 != Member::Call || !is_named_by_its_call(record);
    of_facts(facts(record).filter(is_indexed).collect(), visit);
}

/// To match, a record must have all the terms of one of these lists, unless it
/// [`is_named_by_its_call`].
pub(super) fn of_filter(filter: &LogFilter) -> Vec<Vec<Term>> {
    let with = |principal| {
        let mut terms = Vec::new();
        of_facts(wanted(filter, principal).collect(), |term| terms.push(term));
        terms
    };
    match &filter.principals {
        Some(principals) => principals.iter().map(|id| with(Some(id.as_str()))).collect(),
        None => vec![with(None)],
    }
}

/// All that a filter can ask of a record, its time aside.
pub(super) fn facts(record: &Record) -> impl Iterator<Item = Fact<'_>> {
    let facts = [
        (Member::Event, Some(record.event.as_str())),
        (Member::Outcome, record.outcome.as_ref().map(Outcome::as_str)),
        (Member::Principal, record.principal.as_deref()),
        (Member::Principal, record.actor.as_deref()),
        (Member::Tool, record.tool.as_deref()),
        (Member::Server, record.server.as_deref()),
        (Member::Run, record.run.as_deref()),
        (Member::Call, record.call.as_deref()),
    ];
    let rules = record.rules.iter().map(|rule| (Member::Rule, rule.as_str()));
    facts.into_iter().filter_map(|(member, value)| Some((member, value?))).chain(rules)
}

/// The facts that a filter asks for, with one of its `principals`.
pub(super) fn wanted<'a>(
    filter: &'a LogFilter,
    principal: Option<&'a str>,
) -> impl Iterator<Item = Fact<'a>> {
    let facts = [
        (Member::Event, filter.event.as_deref()),
        (Member::Outcome, filter.outcome.as_deref()),
        (Member::Principal, filter.principal.as_deref()),
        (Member::Principal, principal),
        (Member::Tool, filter.tool.as_deref()),
        (Member::Server, filter.server.as_deref()),
        (Member::Run, filter.run.as_deref()),
        (Member::Call, filter.call.as_deref()),
        (Member::Rule, filter.rule.as_deref()),
    ];
    facts.into_iter().filter_map(|(member, value)| Some((member, value?)))
}

/// Whether the call's own row says where this record is, as its first or its last for good. That
/// holds for both records of an ordinary call, which so adds no term of its own.
fn is_named_by_its_call(record: &Record) -> bool {
    match record.event {
        Event::CallStarted | Event::CallDenied => record.arguments.is_none(),
        Event::CallEnded => !matches!(record.outcome, Some(Outcome::Unknown | Outcome::Delegated)),
        _ => false,
    }
}

fn of_facts(facts: Vec<Fact<'_>>, mut visit: impl FnMut(Term)) {
    const SEED: u64 = 0xcbf2_9ce4_8422_2325;
    let mut rest = facts.as_slice();
    while let [first, others @ ..] = rest {
        let alone = hash(SEED, *first);
        visit(alone.cast_signed());
        let partners = others.iter().filter(|second| are_paired(*first, **second));
        partners.for_each(|second| visit(hash(alone, *second).cast_signed()));
        rest = others;
    }
}

/// Two facts that are each in every block may never be in one record. The pairs that people ask
/// about get a term of their own, so that learning this takes one look.
fn are_paired(first: Fact<'_>, second: Fact<'_>) -> bool {
    match (first, second.0) {
        (_, Member::Call) => false,
        ((Member::Event, event), _) => !matches!(event, "call.started" | "call.ended"),
        ((Member::Outcome, outcome), _) => outcome != "completed",
        ((Member::Principal | Member::Tool | Member::Server, _), second) => {
            matches!(second, Member::Tool | Member::Server | Member::Rule)
        }
        _ => false,
    }
}

/// FNV-1a, which unlike the standard library's hash is the same in every release.
fn hash(state: u64, (member, value): Fact<'_>) -> u64 {
    let bytes = [0xff, member as u8].into_iter().chain(value.bytes());
    bytes.fold(state, |state, byte| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
