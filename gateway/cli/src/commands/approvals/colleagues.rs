//! How grants, hand-overs and deputies are told of.

use lockgate_admin::api::approvals::{Approval, Granting, Terms};
use lockgate_admin::api::deputy::Deputyship;

use crate::terminal::{count, say, time};

/// What has come of the votes for a grant.
pub(super) fn granting(call: &Approval) -> Option<String> {
    let Granting { given, in_force, terms, declined_by, released } = call.granting.as_ref()?;
    Some(match terms.as_ref().map(in_words) {
        Some(terms) if *given && !in_force => format!("A grant {terms} is no longer in force."),
        Some(terms) if *given && *released > 0 => {
            format!("Granted {terms}. That has released {}.", count(*released, "waiting call"))
        }
        Some(terms) if *given => format!("Granted {terms}."),
        Some(terms) => format!("A grant {terms} is given only if every voter gives one."),
        None if declined_by.is_empty() => "No grant is given: the votes do not carry one.".into(),
        None => format!("No grant is given: {} approved without one.", declined_by.join(" and ")),
    })
}

/// Who is expected to decide a call, where that is somebody in particular.
pub(super) fn referrals(call: &Approval) -> String {
    let handed = call.handed.iter().map(|it| {
        let to = if it.to_you { "you" } else { it.to.name() };
        let reason = it.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("{to}, by {}{reason}", it.from.name())
    });
    let deputized = call.stands_in_for.iter().map(|it| format!("you, as deputy of {}", it.name()));
    handed.chain(deputized).collect::<Vec<_>>().join("; ")
}

pub(super) fn handed_over(call: &Approval) {
    say(format!("The call {} is handed to {}.", call.id, referrals(call)));
}

pub(super) fn deputyship(Deputyship { deputy, until, stands_in_for }: &Deputyship) {
    match deputy.as_ref().zip(*until) {
        Some((deputy, until)) => {
            say(format!("{} stands in for you until {}.", deputy.name(), time::exact(until)));
        }
        None => say("You are not away."),
    }
    for person in stands_in_for {
        let until = person.away_until.map(time::exact).unwrap_or_default();
        say(format!("You stand in for {} until {until}.", person.name()));
    }
}

fn in_words(Terms { in_run, time, same, calls }: &Terms) -> String {
    let mut parts = vec![match same.as_slice() {
        [] => "with any arguments".to_owned(),
        names => format!("with the same `{}`", names.join("` and `")),
    }];
    parts.extend(calls.map(|calls| format!("up to {}", count(calls, "more time"))));
    parts.extend(in_run.then(|| "in this run".to_owned()));
    parts.extend(time.as_ref().map(|time| format!("for {time}")));
    parts.join(", ")
}
