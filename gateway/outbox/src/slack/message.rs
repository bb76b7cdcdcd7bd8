//! Notices in Block Kit.
//!
//! Whatever an agent, a server or a policy wrote stands escaped in a code block, where it can
//! mention nobody, link nowhere and pass for no part of the message.

use lockgate_wire::Json;
use lockgate_wire::text::visible;
use serde::Serialize;
use serde_json::{Value, json};

use super::click::{APPROVE, REJECT};
use crate::notice::{Notice, Question};
use crate::personal::News;
use crate::wording::{Wording, names};

/// Slack takes 3,000 characters in a section. This many bytes leave room for a label and fences.
const LONGEST_CODE: usize = 2900;
/// Bytes of a line outside the blocks.
const LONGEST_LINE: usize = 300;
/// The id of the block that shows the arguments.
const ARGUMENTS: &str = "arguments";

/// A message, as the Web API and incoming webhooks take it.
#[derive(Debug, Clone, Default, Serialize)]
pub(super) struct Message {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) channel: Option<String>,
    /// Which message of the channel it is, once it has been posted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ts: Option<String>,
    /// What a notification shows.
    pub(super) text: String,
    pub(super) blocks: Vec<Value>,
    pub(super) mrkdwn: bool,
    pub(super) unfurl_links: bool,
    pub(super) unfurl_media: bool,
}

/// Escaped text, and whether all of it had room.
struct Escaped {
    text: String,
    is_whole: bool,
}

impl Message {
    /// Only a message that shows all that would run has buttons.
    pub(super) fn of(news: News<'_>, has_buttons: bool) -> Self {
        let Wording { headline, topic, facts, arguments, advice, url } = news.into();
        let facts = escape(&facts.join("\n"), LONGEST_CODE);
        let mut blocks =
            vec![section(format!("*{}*", link(url, &headline))), section(code(&facts))];
        let mut action = section(link(url, advice));
        if let Some(arguments) = arguments {
            let arguments = escape(arguments, LONGEST_CODE);
            let mut shown = section(format!("Arguments\n{}", code(&arguments)));
            shown["block_id"] = ARGUMENTS.into();
            blocks.push(shown);
            if let Some(notice @ Notice { question: Some(question), .. }) = news.to_decide()
                && has_buttons
            {
                action = if question.arguments.complete && arguments.is_whole && facts.is_whole {
                    buttons(notice, question)
                } else {
                    section(link(url, "Not all of it is shown here. Decide in the console"))
                };
            }
        }
        blocks.push(action);
        Self { text: format!("{headline}: {}", line(&topic)), blocks, ..Self::default() }
    }

    /// Says what came of a call.
    pub(super) fn settlement(notice: &Notice) -> Self {
        let outcome = outcome(notice);
        let mut lines = names(notice);
        lines.extend(notice.actor.iter().map(|actor| format!("{outcome} by: {}", visible(actor))));
        let blocks = vec![
            section(format!("*{}*", link(&notice.url, outcome))),
            section(code(&escape(&lines.join("\n"), LONGEST_CODE))),
        ];
        Self { text: format!("{outcome}: {}", line(&notice.target())), blocks, ..Self::default() }
    }

    /// What takes this question's place: the settlement, with the arguments that were shown.
    pub(super) fn settled(&self, notice: &Notice) -> Self {
        let Self { text, mut blocks, .. } = Self::settlement(notice);
        blocks.extend(self.blocks.iter().find(|block| block["block_id"] == ARGUMENTS).cloned());
        Self { text, blocks, ..self.clone() }
    }

    pub(super) fn to_body(&self) -> Vec<u8> {
        Json::of(self).text().into()
    }
}

/// One short line of text that is not ours.
pub(super) fn line(text: &str) -> String {
    escape(&visible(text), LONGEST_LINE).text
}

fn outcome(notice: &Notice) -> &'static str {
    use lockgate_audit::Event::*;
    match notice.event {
        CallApproved => "Approved",
        CallRejected => "Rejected",
        CallExpired => "Expired",
        CallWithdrawn => "Withdrawn",
        CallStarted => "Sent, since the policy no longer asks",
        _ => "Denied",
    }
}

fn buttons(notice: &Notice, question: &Question) -> Value {
    let button = |action, label, style| {
        json!({
            "type": "button",
            "action_id": action,
            "text": { "type": "plain_text", "text": label },
            "style": style,
            "value": format!("{}:{}", notice.call, question.version),
        })
    };
    let buttons = [button(APPROVE, "Approve", "primary"), button(REJECT, "Reject", "danger")];
    json!({ "type": "actions", "elements": buttons })
}

/// `verbatim` keeps Slack from making links and mentions of bare words. Without `expand`, it folds
/// a long text, and the buttons would approve what was not shown.
fn section(text: String) -> Value {
    let text = json!({ "type": "mrkdwn", "text": text, "verbatim": true });
    json!({ "type": "section", "text": text, "expand": true })
}

fn link(url: &str, label: &str) -> String {
    format!("<{}|{label}>", escape(&url.replace('|', "%7C"), LONGEST_CODE).text)
}

fn code(escaped: &Escaped) -> String {
    format!("```\n{}\n```", escaped.text.trim_end())
}

/// Escapes Slack's three control characters and spells out a fence, in about `room` bytes.
fn escape(raw: &str, room: usize) -> Escaped {
    let mut text = String::new();
    for c in raw.replace("```", r"\u{60}\u{60}\u{60}").chars() {
        if text.len() >= room {
            return Escaped { text: text + "…", is_whole: false };
        }
        match c {
            '&' => text += "&amp;",
            '<' => text += "&lt;",
            '>' => text += "&gt;",
            c => text.push(c),
        }
    }
    Escaped { text, is_whole: true }
}
