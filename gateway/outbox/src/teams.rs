//! Notices in Teams: Adaptive Cards, posted to the webhook of a workflow.

use lockgate_config::Endpoint;
use serde_json::{Value, json};

use crate::audience::Audience;
use crate::burst::Telling;
use crate::notice::{Channel, Hidden, Notice};
use crate::personal::News;
use crate::post::{self, Poster};
use crate::retry::Failure;
use crate::wording::Wording;

/// Bytes of JSON for the facts, and as many for the arguments. A workflow takes a card of any size,
/// and then fails to post one of over 28 KB.
const ROOM: usize = 8 << 10;
/// A longer line is cut, so that it leaves room for the next.
const LONGEST_LINE: usize = 500;
/// What Markdown, a mention or a function such as `{{DATE()}}` is made of.
const MARKUP: [char; 10] = ['*', '_', '~', '`', '[', ']', '<', '{', '&', '\\'];

pub(crate) struct Teams {
    poster: Poster,
    audience: Audience,
}

impl Teams {
    pub(crate) fn new(
        endpoint: &Endpoint,
        audience: Audience,
    ) -> Result<Self, lockgate_net::Error> {
        Ok(Self { poster: Poster::new(endpoint)?, audience })
    }

    async fn post(&self, news: News<'_>) -> Result<(), Failure> {
        let attachment = json!({
            "contentType": "application/vnd.microsoft.card.adaptive",
            "contentUrl": null,
            "content": card(&news.into()),
        });
        let body = json!({ "type": "message", "attachments": [attachment] });
        let request = post::request(self.poster.url(), post::JSON);
        self.poster.send(request, body.to_string().into()).await.map(drop)
    }
}

impl Channel for Teams {
    /// A webhook cannot change a card, so what came of a call is behind its link.
    async fn tell(&mut self, notice: &Notice) -> Result<(), Failure> {
        let is_news = notice.question.is_some() && notice.telling != Telling::Covered;
        if !is_news || !self.audience.hears_of(notice) {
            return Ok(());
        }
        self.post(News::Call(notice)).await
    }

    async fn warn(&mut self, hidden: &Hidden) -> Result<(), Failure> {
        if !self.audience.is_general() {
            return Ok(());
        }
        self.post(News::Hidden(hidden)).await
    }
}

fn card(wording: &Wording<'_>) -> Value {
    let heading =
        |text: &str| json!({ "type": "TextBlock", "text": text, "weight": "Bolder", "wrap": true });
    let mut body = vec![heading(&wording.headline)];
    body.extend(lines(wording.facts.iter().map(String::as_str)));
    if let Some(arguments) = wording.arguments {
        body.push(heading("Arguments"));
        body.extend(lines(arguments.lines()));
    }
    body.push(json!({ "type": "TextBlock", "text": format!("{}.", wording.advice), "wrap": true }));
    json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": body,
        "actions": [{ "type": "Action.OpenUrl", "title": "Open in Lockgate", "url": wording.url }],
    })
}

/// As many of `all` as there is room for.
fn lines<'a>(all: impl Iterator<Item = &'a str>) -> Vec<Value> {
    let mut blocks = Vec::new();
    let mut size = 0;
    for text in all {
        let block = line(text);
        size += block.to_string().len();
        if size > ROOM {
            blocks.push(line("…"));
            break;
        }
        blocks.push(block);
    }
    blocks
}

/// Microsoft's documents differ on whether a `TextRun` is read as Markdown. Each run ends at its
/// first sign of markup, so none holds a whole link or emphasis either way.
fn line(text: &str) -> Value {
    let words = text.trim_start_matches(' ');
    let mut shown = "\u{a0}".repeat(text.len() - words.len()) + words;
    if shown.len() > LONGEST_LINE {
        shown.truncate(shown.floor_char_boundary(LONGEST_LINE));
        shown.push('…');
    }
    let run = |text| json!({ "type": "TextRun", "text": text, "fontType": "Monospace" });
    let runs: Vec<_> = shown.split_inclusive(MARKUP).map(run).collect();
    json!({ "type": "RichTextBlock", "spacing": "None", "inlines": runs })
}
