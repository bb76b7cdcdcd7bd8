//! The sections on what happened in the period.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lockgate_audit::{Erasure, Fate, Figures, History, Record};
use lockgate_store::{Entry, Reader};

use super::figure::{Figure, Section, count, duration, number, second};
use super::tally::{Latest, Tally, capital, target};
use crate::problem::Result;

const TIME: (&str, &str) = ("time", "Time");
const CALL: (&str, &str) = ("id", "Call");
const PRINCIPAL: (&str, &str) = ("", "Principal");
const TOOL: (&str, &str) = ("", "Tool");
/// The classes of waits, each up to a number of seconds.
const WAITS: [(i64, &str); 6] = [
    (10, "Under 10 seconds"),
    (60, "10 seconds to 1 minute"),
    (300, "1 to 5 minutes"),
    (900, "5 to 15 minutes"),
    (3600, "15 minutes to 1 hour"),
    (i64::MAX, "1 hour or more"),
];

pub(super) fn usage(tally: &Tally) -> Section {
    let senders = |uses: &BTreeMap<_, Figures>| {
        uses.values().filter(|it| it.of(Fate::Sent) > 0).count() as u64
    };
    let mut summary = format!(
        "{} sent {} to {}; {} failed there. Each call that was open at some time in the period is \
         counted once, as it stood at the period's end.",
        count(senders(&tally.principals), "principal"),
        count(tally.all.of(Fate::Sent), "call"),
        count(senders(&tally.tools), "tool"),
        number(tally.all.failed),
    );
    if tally.all.observed > 0 {
        let calls = count(tally.all.observed, "call");
        summary += &format!(" The policy only observed {calls} that it would have held or denied.");
    }
    let busiest = ranked(tally.tools.iter().map(|(tool, it)| (tool.clone(), it.of(Fate::Sent))));
    let figures = [
        Figure::timeline(&tally.minutes),
        Figure::bars("The tools used most", "allowed", busiest),
        uses("By tool", TOOL, &tally.tools),
        uses("By principal", PRINCIPAL, &tally.principals),
    ];
    Section::new("What was used", summary, figures)
}

pub(super) fn denials(tally: &Tally) -> Section {
    let row = |denied: &History| {
        let [time, principal, tool, call] = about(&denied.latest);
        let cause = denied.denial().map(|cause| capital(&cause.to_string()));
        [time, principal, tool, cause.unwrap_or_default(), call]
    };
    let columns = [TIME, PRINCIPAL, TOOL, ("", "Denied by"), CALL];
    let figures = [
        Figure::bars("What denied them", "denied", ranked(tally.denied_by.clone())),
        list("Denied calls", columns, &tally.denials, row),
    ];
    let summary = format!("The gateway denied {}.", count(tally.denials.total, "call"));
    Section::new("Denials", summary, figures)
}

pub(super) fn approvals(tally: &Tally) -> Section {
    let Tally { all, held, .. } = tally;
    let mut summary = format!(
        "{} waited for approval, of which people approved {} and rejected {}. Standing grants let \
         {} pass.",
        count(held.calls, "call"),
        number(held.approved),
        number(held.of(Fate::Rejected)),
        count(all.granted, "call"),
    );
    if all.left_to_prompt > 0 {
        let calls = count(all.left_to_prompt, "call");
        summary += &format!(" For {calls}, a harness was told to ask; its answer is not logged.");
    }
    let mut waits = tally.waits.clone();
    waits.sort();
    if let Some((median, longest)) = waits.get(waits.len() / 2).zip(waits.last()) {
        let (median, longest) = (duration(*median), duration(*longest));
        summary += &format!(" The median time to decide was {median}, and the longest {longest}.");
    }
    let mut shorter = 0;
    let classes = WAITS.map(|(seconds, label)| {
        let within = waits.partition_point(|wait| wait.as_secs() < seconds);
        (label.to_owned(), (within - std::mem::replace(&mut shorter, within)) as u64)
    });

    let approvers = tally.approvers.iter().map(|(approver, it)| {
        let [a, b, c, d] = [it.approvals, it.rejections, it.edits, it.taken_back].map(number);
        [approver.clone(), a, b, c, d]
    });
    let votes =
        [("", "Person"), ("n", "Approved"), ("n", "Rejected"), ("n", "Edited"), ("n", "Took back")];
    let row = |held: &History| {
        let [time, principal, tool, call] = about(&held.latest);
        let after = held.time_to_decide().map(duration).unwrap_or_default();
        [time, principal, tool, held.held_by.join(", "), course(held), after, call]
    };
    let columns = [TIME, PRINCIPAL, TOOL, ("", "Held by"), ("", "Outcome"), ("n", "After"), CALL];
    let fates = Fate::ALL.map(|fate| (heading(fate).to_owned(), held.of(fate)));
    let figures = [
        Figure::bars("What became of them", "held", fates.into()),
        Figure::bars("Time to decide", "held", classes.into()),
        Figure::table("Who decided", votes, approvers, tally.approvers.len() as u64),
        list("Held calls", columns, &tally.held_calls, row),
    ];
    Section::new("Approvals", summary, figures)
}

pub(super) async fn unknown_outcomes(reader: &Reader, tally: &Tally) -> Result<Section> {
    let mut rows = Vec::new();
    for unknown in tally.unknown.items.iter().rev() {
        let [time, principal, tool, call] = about(&unknown.latest);
        let settled = reader.story(call.as_str().into()).await?.and_then(|it| it.call.settled);
        let word = settled.map_or("Not settled".into(), |outcome| format!("Settled as {outcome}"));
        rows.push([time, principal, tool, word, call]);
    }
    let summary = match tally.unknown.total {
        0 => "There were none.".into(),
        total => format!(
            "For {} that the gateway sent, no outcome came back. It never sends one again; the \
             server's own log tells whether it ran.",
            count(total, "call")
        ),
    };
    let columns = [TIME, PRINCIPAL, TOOL, ("", "An operator's word, as of today"), CALL];
    let table = Figure::table("Calls, the latest first", columns, rows, tally.unknown.total);
    Ok(Section::new("Calls of unknown outcome", summary, [table]))
}

pub(super) fn changes(tally: &Tally) -> Section {
    let row = |Entry { index, record, .. }: &Entry| {
        let actor = record.actor.clone().unwrap_or_default();
        [second(record.time), record.event.to_string(), subject(record), actor, index.to_string()]
    };
    let columns = [TIME, ("time", "Event"), ("", "About"), ("time", "By"), ("n", "Record")];
    let figures = [
        list("Policies and tool definitions", columns, &tally.definitions, row),
        list("Keys, grants, stops, sign-ins and the log", columns, &tally.administration, row),
    ];
    let summary = "A tool's definition is pinned when it is first seen. One that has changed stays \
                   out of use until a person accepts it, unless its server's changes are followed.";
    Section::new("Changes", summary.into(), figures)
}

pub(super) fn heading(fate: Fate) -> &'static str {
    match fate {
        Fate::Sent => "Sent",
        Fate::Unsent => "Unsent",
        Fate::Denied => "Denied",
        Fate::Rejected => "Rejected",
        Fate::Expired => "Expired",
        Fate::Withdrawn => "Withdrawn",
        Fate::Waiting => "Waiting",
    }
}

/// Who let a held call through, and what became of it.
fn course(call: &History) -> String {
    let mut steps = Vec::new();
    if call.approved.is_some() {
        let names: Vec<_> = call.approvers.iter().map(|vote| vote.actor.as_str()).collect();
        // Their votes may have been archived.
        let by = if names.is_empty() { String::new() } else { format!(" by {}", names.join(", ")) };
        steps.push(format!("approved{by}"));
    }
    if !call.grants.is_empty() {
        steps.push("passed by a grant".into());
    }
    let fate = heading(call.fate()).to_lowercase();
    steps.push(match (call.denial(), &call.latest.actor) {
        (Some(cause), _) => format!("{fate} by {cause}"),
        (_, Some(actor)) if matches!(call.fate(), Fate::Rejected | Fate::Withdrawn) => {
            format!("{fate} by {actor}")
        }
        _ => fate,
    });
    capital(&steps.join("; "))
}

fn uses(
    caption: &str,
    name: (&'static str, &'static str),
    uses: &BTreeMap<String, Figures>,
) -> Option<Figure> {
    let mut busiest: Vec<_> = uses.iter().collect();
    busiest.sort_by_key(|(_, figures)| Reverse(figures.calls));
    let rows = busiest.into_iter().map(|(name, figures)| {
        let [a, b, c, d, e, f, g] = Fate::ALL.map(|fate| number(figures.of(fate)));
        [name.clone(), number(figures.calls), a, b, c, d, e, f, g]
    });
    let [a, b, c, d, e, f, g] = Fate::ALL.map(|fate| ("n", heading(fate)));
    Figure::table(caption, [name, ("n", "Calls"), a, b, c, d, e, f, g], rows, uses.len() as u64)
}

fn list<T, const N: usize>(
    caption: &str,
    columns: [(&'static str, &'static str); N],
    latest: &Latest<T>,
    row: impl Fn(&T) -> [String; N],
) -> Option<Figure> {
    let rows = latest.items.iter().rev().map(row);
    Figure::table(format!("{caption}, the latest first"), columns, rows, latest.total)
}

fn ranked(values: impl IntoIterator<Item = (String, u64)>) -> Vec<(String, u64)> {
    let mut values: Vec<_> = values.into_iter().filter(|(_, value)| *value > 0).collect();
    values.sort_by_key(|(_, value)| Reverse(*value));
    values
}

/// The time, the principal, the tool and the call.
fn about(record: &Record) -> [String; 4] {
    let text = |member: &Option<String>| member.clone().unwrap_or_default();
    [second(record.time), text(&record.principal), target(record), text(&record.call)]
}

/// What a record of a change is about.
fn subject(record: &Record) -> String {
    let erasure = record.erasure.as_ref().map(|scope| match scope {
        Erasure::Call(call) => format!("call {call}"),
        Erasure::Principal(principal) => principal.clone(),
        Erasure::Before(time) => format!("all before {}", second(*time)),
        Erasure::Other(scope) => scope.to_string(),
    });
    let named = [
        record.principal.clone(),
        Some(target(record)).filter(|target| !target.is_empty()),
        record.call.as_ref().map(|call| format!("call {call}")),
        record.outcome.map(|outcome| outcome.to_string()),
        record.policy.as_ref().map(|version| format!("policy {version}")),
        record.definition.map(|it| format!("definition {:.12}", it.to_string())),
        erasure,
    ];
    let details = record.detail.iter().map(|(name, value)| match value.as_str() {
        Some(text) => format!("{name} {text}"),
        None => format!("{name} {value}"),
    });
    named.into_iter().flatten().chain(details).collect::<Vec<_>>().join(", ")
}
