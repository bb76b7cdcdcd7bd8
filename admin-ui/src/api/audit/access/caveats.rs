//! What the log cannot know of past access, and what else a reader must be told.

use jiff::{SignedDuration, Timestamp};
use lockgate_core::Call;
use lockgate_engine::Engine;
use lockgate_policy::{Mode, Policy};
use lockgate_store::{Paging, Period, Roster};

use super::AccessQuestion;
use crate::api::audit::archives::describe_all;
use crate::problem::Result;

/// Why the store knows no policy of that time.
pub(super) async fn no_record(engine: &Engine, at: Timestamp) -> Result<Vec<String>> {
    let archives = engine.audit().archives(Period { from: None, to: Some(at) }).await?;
    let cause = if archives.is_empty() {
        "the log has no policy from before that time, so it cannot tell who had access"
    } else {
        "the store has no record from before that time, so it cannot tell who had access"
    };
    Ok([cause.to_owned()].into_iter().chain(describe_all(&archives)).collect())
}

/// People ask about a day, and the answer is of a moment.
pub(super) async fn changes_after(engine: &Engine, at: Timestamp) -> Result<Option<String>> {
    let day = Period { from: Some(at), to: at.checked_add(SignedDuration::from_hours(24)).ok() };
    let changes = engine.audit().alterations(day, Paging { cursor: None, limit: Some(1) }).await?;
    Ok(changes.items.first().map(|latest| {
        format!(
            "policy, roles, keys or tools changed within the next 24 hours, last at {:.0}, so the \
             answer may differ for the rest of that day",
            latest.entry.record.time
        )
    }))
}

/// Why nobody could have called the tool, whatever the policy said.
pub(super) fn out_of_reach(roster: &Roster, question: &AccessQuestion) -> Option<String> {
    let AccessQuestion { server, tool, .. } = question;
    if server != Call::BUILTIN && roster.servers.as_ref().is_some_and(|it| !it.contains_key(server))
    {
        return Some(format!("the config had no server `{server}` then"));
    }
    let is_usable = roster.definitions.iter().any(|(_, state)| state.is_usable());
    (roster.is_whole && !roster.definitions.is_empty() && !is_usable)
        .then(|| format!("every definition of `{tool}` was rejected, or waited for review"))
}

/// What the log lacks about the principals of that time.
pub(super) fn gaps(roster: &Roster) -> Vec<String> {
    let gaps = [
        (
            roster.servers.is_none(),
            "the log did not record the config's keys, certificates and servers or the provider's \
             users yet, so only stored keys are listed, and others may have had access",
        ),
        (
            roster.holders.iter().any(|holder| holder.lacks_user),
            "some users' addresses are erased or archived, so rules that name a person could not \
             be applied to them; their credentials are listed whatever the other rules say",
        ),
        (
            !roster.is_whole,
            "an earlier release archived records, so a stop or a review of the tool may be missed",
        ),
        (
            roster.is_lost,
            "the store has since gone back to before that time, so changes may be lost",
        ),
    ];
    gaps.into_iter().filter(|(is_so, _)| *is_so).map(|(_, gap)| gap.to_owned()).collect()
}

pub(super) fn unknown_tool(roster: &Roster, question: &AccessQuestion) -> Option<String> {
    let AccessQuestion { server, tool, .. } = question;
    (server != Call::BUILTIN && roster.definitions.is_empty()).then(|| {
        format!(
            "the log has no tool `{tool}` of `{server}` by then, so it may not have existed; this \
             is what the policy would have said of that name"
        )
    })
}

/// What was so at the time, besides rules and roles.
pub(super) fn circumstances(
    policy: &Policy,
    roster: &Roster,
    question: &AccessQuestion,
) -> Vec<String> {
    let mut notes = Vec::new();
    if policy.mode() == Mode::Observe {
        notes.push("the policy only observed, so every agent's call passed unasked".to_owned());
    }
    if is_stopped(roster, question, None) {
        notes.push("a stop refused every call of this server at that moment".to_owned());
    }
    if let Some((_, state)) = roster.definitions.last().filter(|(_, state)| !state.is_usable()) {
        notes.push(format!(
            "the tool's newest definition was {state}, so nobody could call it while its server \
             offered that one"
        ));
    }
    if roster.has_provider {
        let mapping = match &roster.mapping {
            Some(lines) => format!("roles were given so: {}", lines.join("; ")),
            None => "how roles were given is erased or archived".to_owned(),
        };
        notes.push(format!(
            "the identity provider's users are listed as their latest token showed them; the log \
             cannot know who else it would have let in, or whom it had dropped since; {mapping}"
        ));
    }
    notes
}

/// Whether a stop covered the server, or else this principal.
pub(super) fn is_stopped(
    roster: &Roster,
    question: &AccessQuestion,
    principal: Option<&str>,
) -> bool {
    let wide = ["all".to_owned(), "store".to_owned(), format!("server:{}", question.server)];
    let mut targets = wide.into_iter().chain(principal.map(|id| format!("principal:{id}")));
    targets.any(|target| roster.stops.contains(&target))
}
