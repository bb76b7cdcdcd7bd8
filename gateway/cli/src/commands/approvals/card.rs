//! How a held call is shown.

use std::time::Duration;

use lockgate_admin::api::approvals::{Approval, Edit, Ending, Provenance};
use lockgate_admin::text::outline;
use lockgate_core::CallState;
use lockgate_wire::Json;
use similar::{ChangeTag, TextDiff};

use super::colleagues;
use crate::commands::calls::{glimpse, target};
use crate::terminal::{
    self, Line, Row, bad, bold, count, dim, fields, good, mark, notable, plain, say, time,
};

/// Who wants to do what, why it was held, and what it waits for. Nothing is cut short.
pub(crate) fn show(call: &Approval) {
    let wants = if call.state.is_waiting() { " wants to call " } else { " asked to call " };
    say(bold(&call.principal) + wants + bold(target(&call.server, &call.tool)));
    let voters: Vec<_> = call.votes.iter().map(|vote| vote.actor.as_str()).collect();
    let edited =
        (call.version > 1).then(|| notable(call.version) + dim(" (edited by an approver)"));
    let grants: Vec<_> = call.grants.iter().map(ToString::to_string).collect();
    fields([
        ("id", plain(&call.id)),
        ("state", mark(call.state) + dim(format!(", made {}", time::relative(call.created)))),
        ("cannot run", bad(call.obstacle.as_deref().unwrap_or_default())),
        ("ended", call.ending.as_ref().map(ended).unwrap_or_default()),
        ("for", plain(call.user.as_deref().unwrap_or_default())),
        ("run", plain(&call.run)),
        ("folder", plain(call.cwd.as_deref().unwrap_or_default())),
        ("links", plain(call.links.join(", "))),
        ("rules", plain(call.rules.join(", "))),
        ("because", plain(call.reasons.join(" "))),
        ("version", edited.unwrap_or_else(|| plain(call.version))),
        ("approved by", plain(voters.join(", "))),
        ("needs", plain(needs(call))),
        ("handed to", plain(colleagues::referrals(call))),
        ("expires", plain(call.expires.map(time::relative).unwrap_or_default())),
        ("editable", plain(if call.editable { "yes" } else { "" })),
        ("grants", plain(grants.join(", "))),
        ("grant", plain(colleagues::granting(call).unwrap_or_default())),
    ]);
    let later = call.edits.iter().skip(1).map(|edit| &edit.before).chain([&call.arguments]);
    for (edit, after) in call.edits.iter().zip(later) {
        show_edit(edit, after.as_ref());
    }
    match &call.arguments {
        Some(arguments) => terminal::value("arguments", arguments),
        None => say(dim("  The arguments were erased.")),
    }
    if let Some(provenance) = &call.provenance {
        show_provenance(provenance);
    }
}

fn ended(Ending { actor, time, reason }: &Ending) -> Line {
    let by = actor.as_ref().map(|actor| format!(" by {actor}")).unwrap_or_default();
    let why = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    plain(format!("{}{by}{why}", time::relative(*time)))
}

/// Only the lines that changed, each with one on either side.
fn show_edit(edit: &Edit, after: Option<&Json>) {
    let editor = edit.actor.as_deref().unwrap_or("an approver");
    let why = edit.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    say(notable(format!("  edited by {editor}")) + format!(", {}{why}", time::relative(edit.time)));
    let Some((before, after)) = edit.before.as_ref().map(outline).zip(after.map(outline)) else {
        return say(dim("    What changed was erased."));
    };
    // An agent chooses the text, so the search for the shortest diff is cut short.
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
    let lines: Vec<&str> = before.lines().collect();
    for hunk in diff.grouped_ops(1) {
        // A hunk that begins within an argument would not say which.
        let start = hunk.first().map_or(0, |operation| operation.old_range().start);
        let mut so_far = lines.iter().take(start + 1);
        let name = so_far.rposition(|line| !line.starts_with(' ')).filter(|place| *place < start);
        if let Some(place) = name {
            say(dim(format!("      {}", lines[place])));
        }
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let line = format!("    {} {}", change.tag(), change.value().trim_end_matches('\n'));
            say(match change.tag() {
                ChangeTag::Insert => good(line),
                ChangeTag::Delete => bad(line),
                ChangeTag::Equal => dim(line),
            });
        }
    }
}

/// Whatever an outsider wrote stands behind a bar, where it can pass for no part of the card.
pub(crate) fn show_provenance(Provenance { requests, targets, more_targets }: &Provenance) {
    let quote = |text: &str| text.lines().for_each(|line| say(dim("    │ ") + line));
    for request in requests {
        say(dim(format!("  the person asked, {}", time::relative(request.time))));
        quote(&request.text);
    }
    for target in targets {
        let origin = if target.vouched { plain(&target.origin) } else { notable(&target.origin) };
        say(dim("  target ") + bold(&target.value) + ": " + origin);
        if let Some(seen) = &target.first_seen {
            quote(&format!("{}{}{}", seen.before, seen.found, seen.after));
        }
    }
    if *more_targets > 0 {
        say(dim(format!("  and {}", count(*more_targets, "more target"))));
    }
}

/// What a vote has made of a call.
pub(super) fn outcome(call: &Approval) {
    let what = format!(" {} ({})", target(&call.server, &call.tool), call.id);
    if call.state == CallState::Held && call.votes.is_empty() {
        say(format!("Your edit is saved.{what} now needs {}.", needs(call)));
    } else if call.state == CallState::Held {
        say(format!("Your vote is counted.{what} still needs {}.", needs(call)));
    } else {
        say(mark(call.state) + what);
    }
    if let Some(granting) = colleagues::granting(call) {
        say(granting);
    }
}

pub(super) fn taken_back(call: &Approval) {
    let rest = match call.state {
        CallState::Held => format!("needs {}", needs(call)),
        _ => "has enough others".to_owned(),
    };
    let what = target(&call.server, &call.tool);
    say(format!("Your approval is taken back. {what} ({}) {rest}.", call.id));
}

fn needs(call: &Approval) -> String {
    let missing = call.missing.iter();
    let each = missing.map(|it| {
        let escalated = if it.escalated_to.is_empty() { "" } else { " (escalated)" };
        format!("{} from {}{escalated}", count(it.votes, "vote"), it.approvers.join(" or "))
    });
    each.collect::<Vec<_>>().join(", and ")
}

impl Row for Approval {
    const HEADINGS: &[&str] =
        &["ID", "STATE", "PRINCIPAL", "CALL", "EXPIRES", "RULES", "ARGUMENTS"];

    fn cells(&self) -> Vec<Line> {
        vec![
            plain(&self.id),
            mark(self.state) + bad(if self.obstacle.is_some() { ", cannot run" } else { "" }),
            plain(&self.principal),
            plain(target(&self.server, &self.tool)),
            plain(self.expires.map(time::relative).unwrap_or_default()),
            plain(self.rules.join(", ")),
            glimpse(self.arguments.as_ref()),
        ]
    }
}
