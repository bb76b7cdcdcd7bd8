//! Like calls, shown and decided together.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use lockgate_admin::api::approvals::{Approval, Counted, Decide, Decided, Seen, Verdict};
use lockgate_wire::{Json, Object};

use crate::admin::Admin;
use crate::commands::calls::target;
use crate::terminal::{self, Line, bad, bold, columns, count, dim, fields, mark, plain, say};

/// A row with longer values would wrap, so each call then gets lines of its own.
const WIDEST_ROW: usize = 72;

/// What a call has beside its arguments that like calls need not share.
type Circumstance = (&'static str, fn(&Approval) -> String);
const CIRCUMSTANCES: [Circumstance; 5] = [
    ("run", |call| call.run.to_string()),
    ("folder", |call| call.cwd.clone().unwrap_or_default()),
    ("links", |call| call.links.join(", ")),
    ("unvouched", |call| call.unvouched.join(", ")),
    ("approved by", |call| Vec::from_iter(call.votes.iter().map(|it| &*it.actor)).join(", ")),
];

/// The groups of two or more among `calls`, in the order of their first calls.
pub(super) fn among(calls: Vec<Approval>) -> Vec<Vec<Approval>> {
    let mut places = HashMap::new();
    let mut groups: Vec<Vec<Approval>> = Vec::new();
    for call in calls {
        let Some(group) = call.group.clone() else { continue };
        let place = *places.entry(group).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(call),
            None => groups.push(vec![call]),
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// What the calls share, and then what differs, by their numbers. Nothing is cut short.
pub(super) fn show(calls: &[Approval]) {
    let Some(first) = calls.first() else { return };
    let what = bold(target(&first.server, &first.tool));
    say(bold(&first.principal) + " wants to call " + what + format!(" {} times", calls.len()));
    let (alike, unlike): (Vec<Circumstance>, _) = CIRCUMSTANCES
        .into_iter()
        .partition(|(_, of)| calls.iter().all(|call| of(call) == of(first)));
    let facts = [
        ("cannot run", bad(first.obstacle.as_deref().unwrap_or_default())),
        ("for", plain(first.user.as_deref().unwrap_or_default())),
        ("rules", plain(first.rules.join(", "))),
        ("because", plain(first.reasons.join(" "))),
    ];
    fields(facts.into_iter().chain(alike.iter().map(|(name, of)| (*name, plain(of(first))))));

    let (shared, own) = split_arguments(calls);
    if !shared.is_empty() {
        terminal::value("the same in all", &shared.to_json());
    }
    say(dim("  what differs"));
    show_differences(calls, &own, &unlike);
}

fn show_differences(calls: &[Approval], own: &[Object], unlike: &[Circumstance]) {
    let Some(mut rows) = table(own) else {
        for (number, (call, arguments)) in (1..).zip(calls.iter().zip(own)) {
            terminal::value(&format!("call {number}"), &arguments.to_json());
            fields(unlike.iter().map(|(name, of)| (*name, plain(of(call)))));
        }
        return;
    };
    for (name, of) in unlike {
        let cells = calls.iter().map(|call| plain(of(call)));
        let column = [dim(name.to_uppercase())].into_iter().chain(cells);
        rows.iter_mut().zip(column).for_each(|(row, cell)| row.push(cell));
    }
    columns(&rows);
}

/// The arguments that all calls have with the same value, and the rest of each.
fn split_arguments(calls: &[Approval]) -> (Object, Vec<Object>) {
    let arguments = |call: &Approval| call.arguments.as_ref().and_then(Json::as_object);
    let mut own: Vec<Object> = calls.iter().map(|it| arguments(it).unwrap_or_default()).collect();
    let mut shared = own.first().cloned().unwrap_or_default();
    let mut common: HashSet<_> = shared.iter().map(|(key, it)| (key, it.text())).collect();
    for arguments in &own {
        let members = arguments.iter().map(|(key, it)| (key, it.text())).collect();
        common = &common & &members;
    }
    let keys: HashSet<String> = common.into_iter().map(|(key, _)| key.to_owned()).collect();
    shared.retain(|key| keys.contains(key));
    for arguments in &mut own {
        arguments.retain(|key| !keys.contains(key));
    }
    (shared, own)
}

/// A row of headings and one for each call, unless they would be too wide. Values stay JSON,
/// so no text passes for a number or for two cells.
fn table(own: &[Object]) -> Option<Vec<Vec<Line>>> {
    let mut keys: Vec<&str> = Vec::new();
    for (key, _) in own.iter().flat_map(Object::iter) {
        if !keys.contains(&key) {
            keys.push(key);
        }
        if keys.iter().map(|key| key.len() + 2).sum::<usize>() > WIDEST_ROW {
            return None;
        }
    }
    let mut rows = vec![["    #"].iter().chain(&keys).map(dim).collect()];
    for (number, arguments) in (1..).zip(own) {
        let cell = |key: &&str| arguments.get(key).map_or("(not given)".into(), exactly);
        let cells: Vec<String> = keys.iter().map(cell).collect();
        if cells.iter().map(|cell| cell.len() + 2).sum::<usize>() > WIDEST_ROW {
            return None;
        }
        rows.push(
            [dim(format!("    {number}"))].into_iter().chain(cells.iter().map(plain)).collect(),
        );
    }
    Some(rows)
}

/// Here, all that tells two calls apart must show.
fn exactly(value: &Json) -> String {
    value.text().replace('\u{a0}', r"\u00a0").replace('\u{202f}', r"\u202f")
}

impl Admin {
    /// Votes on each call that still waits as it was seen.
    pub(super) async fn decide(&self, vote: Decide) -> Result<Decided> {
        // A rejection would stand for a call that was edited meanwhile, so those are left out here.
        let held = self.held().await?;
        let now: HashMap<_, _> = held.iter().map(|call| (&call.id, call.version)).collect();
        let is_edited =
            |it: &Seen| now.get(&it.id).is_some_and(|now| *now != it.version.unwrap_or(1));
        let (edited, calls): (Vec<_>, Vec<_>) = vote.calls.iter().cloned().partition(is_edited);
        let mut items = Vec::new();
        for calls in calls.chunks(Decide::MOST) {
            let part = Decide { calls: calls.to_vec(), reason: vote.reason.clone(), ..vote };
            items.extend(self.post::<Decided>("/approvals/decide", &part).await?.items);
        }
        items.extend(edited.into_iter().map(|Seen { id, .. }| Counted { id, status: 409 }));
        Ok(Decided { items })
    }
}

/// What a vote has made of several calls.
pub(super) fn outcome(verdict: Verdict, Decided { items }: &Decided) {
    let counted = items.iter().filter(|item| item.status == 200).count();
    let word = if verdict == Verdict::Approve { "approved" } else { "rejected" };
    say(plain("You ") + mark(word) + format!(" {}.", count(counted, "call")));
    for Counted { id, status } in items {
        let cause = match status {
            200 => continue,
            403 => "it is not yours to decide",
            404 => "no call with that id was held",
            409 => "it was edited, is settled, or has your vote already",
            _ => "the gateway could not take the vote",
        };
        say(bad("Not counted: ") + format!("{id}: {cause}."));
    }
}

/// Fails unless every vote was counted.
pub(super) fn check(Decided { items }: &Decided) -> Result<()> {
    let refused = items.iter().filter(|item| item.status != 200).count();
    ensure!(refused == 0, "{} of {} not counted", refused, count(items.len(), "vote"));
    Ok(())
}
