//! The words of a notice, whatever carries them.

use lockgate_audit::Event;
use lockgate_wire::text::visible;

use crate::burst::Telling;
use crate::notice::{HandOver, Hidden, Missing, Notice};
use crate::personal::News;

/// Only `headline`, `advice` and `url` are ours. A channel must keep the rest from being read as markup.
pub(crate) struct Wording<'a> {
    pub(crate) headline: String,
    /// The tool or the server, in one line.
    pub(crate) topic: String,
    /// Each is one line.
    pub(crate) facts: Vec<String>,
    /// None if it is about no single call.
    pub(crate) arguments: Option<&'a str>,
    /// What the link is for.
    pub(crate) advice: &'static str,
    pub(crate) url: &'a str,
}

impl<'a> From<News<'a>> for Wording<'a> {
    fn from(news: News<'a>) -> Self {
        match news {
            News::Call(notice) => Self::of_call(notice),
            News::ForDeputy(notice, away) => {
                let mut wording = Self::of_call(notice);
                wording.facts.insert(0, format!("You stand in for: {}", visible(away)));
                wording
            }
            News::Stranded(notice) => Self {
                headline: "A call waits, and none of its approvers could be told".into(),
                advice: "See it in the console",
                ..Self::of_call(notice)
            },
            News::Hidden(hidden) => Self::of_hidden(hidden),
        }
    }
}

impl<'a> Wording<'a> {
    fn of_call(notice: &'a Notice) -> Self {
        let arguments = notice.question.as_ref().map(|question| &*question.arguments.text);
        let (arguments, advice) = match notice.telling {
            Telling::Together(_) if notice.event == Event::CallReminded => {
                (None, "Decide them in the console")
            }
            Telling::Together(_) => {
                (None, "More may follow without a notice. Decide them in the console")
            }
            Telling::Alone | Telling::Covered => (arguments, "Decide in the console"),
        };
        let facts = facts(notice);
        Self {
            headline: headline(notice),
            topic: notice.target(),
            facts,
            arguments,
            advice,
            url: &notice.url,
        }
    }

    fn of_hidden(Hidden { url, server, tools, .. }: &'a Hidden) -> Self {
        let mut facts = vec![format!("To review: lockgate tools diff {server}")];
        for hidden in tools {
            let tool = hidden.tool.as_deref().unwrap_or("@instructions");
            facts.push(visible(&format!("{server}/{tool}")));
        }
        Self {
            headline: "New or changed tools are hidden until accepted".into(),
            topic: visible(server),
            facts,
            arguments: None,
            advice: "Review them in the console",
            url,
        }
    }
}

/// Which call it is.
pub(crate) fn names(notice: &Notice) -> Vec<String> {
    let mut lines = vec![format!("Call: {}", notice.target())];
    lines.push(format!("Principal: {}", visible(&notice.principal)));
    let user = notice.caller.as_ref().and_then(|caller| caller.user.as_ref());
    lines.extend(user.map(|user| format!("For: {}", visible(user))));
    lines.push(format!("Run: {}", visible(&notice.run)));
    lines
}

fn headline(notice: &Notice) -> String {
    let is_edited = notice.question.as_ref().is_some_and(|question| question.version > 1);
    let what = match notice.telling {
        Telling::Together(count) => format!("{count} like calls wait"),
        _ if is_edited => "An edited call waits".into(),
        _ => "A call waits".into(),
    };
    let occasion = match notice.event {
        Event::CallReminded => "Reminder: ",
        Event::CallEscalated => "Escalated: ",
        Event::CallHandedOver => "Handed over: ",
        _ => "",
    };
    format!("{occasion}{what} for approval")
}

fn facts(notice: &Notice) -> Vec<String> {
    let Some(question) = &notice.question else { return names(notice) };
    let needs = |Missing { rule, approvers, votes }: &Missing| {
        format!("Needs: {votes} of {} (rule \"{rule}\")", approvers.join(", "))
    };
    let editor = notice.actor.iter().filter(|_| notice.event == Event::CallEdited);
    let mut lines = Vec::new();
    if let Some(HandOver { names: [from, to], note, .. }) = &notice.handed {
        lines.push(format!("Handed to: {to}, by {from}"));
        lines.extend(note.iter().map(|note| format!("Note: {note}")));
    }
    lines.extend(question.arguments.cwd.iter().map(|cwd| format!("Folder: {cwd}")));
    lines.extend(question.arguments.links.iter().map(|link| format!("Link: {link}")));
    lines.extend(editor.map(|actor| format!("Edited by: {actor}")));
    lines.extend(question.reasons.iter().map(|reason| format!("Why: {reason}")));
    lines.extend(question.targets.iter().map(|it| format!("Target {}: {}", it.origin, it.value)));
    lines.extend(question.missing.iter().map(needs));
    lines.extend(question.expires.map(|time| format!("Expires: {}", time.strftime("%F %R UTC"))));
    names(notice).into_iter().chain(lines.iter().map(|line| visible(line))).collect()
}
