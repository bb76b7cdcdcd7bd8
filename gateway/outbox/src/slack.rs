//! Telling a Slack channel of held calls.

mod click;
mod message;

use std::collections::HashMap;

pub use click::{Click, ClickError, Clicks};
use lockgate_config::{Endpoint, SlackPosting};
use serde::Deserialize;

use self::message::Message;
use crate::notice::{Channel, Hidden, Notice};
use crate::post::{self, Poster};
use crate::retry::Failure;

/// The errors of the Web API that say nothing against the message.
const PASSING: &[&str] = &[
    "account_inactive",
    "channel_not_found",
    "fatal_error",
    "internal_error",
    "invalid_auth",
    "is_archived",
    "missing_scope",
    "not_authed",
    "not_in_channel",
    "rate_limited",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
    "token_expired",
    "token_revoked",
];

pub(crate) struct Slack {
    poster: Poster,
    /// Where a bot posts. An incoming webhook knows its own channel.
    channel: Option<String>,
    has_buttons: bool,
    /// The bot's latest message about each call that waits, to be updated when it is settled.
    /// After a restart, a settlement gets a message of its own.
    asked: HashMap<String, Message>,
}

/// An answer of the Web API, which comes with HTTP 200 even if it is an error.
#[derive(Deserialize)]
struct Answer {
    ok: bool,
    error: Option<String>,
    channel: Option<String>,
    ts: Option<String>,
}

impl Slack {
    pub(crate) fn new(config: &lockgate_config::Slack) -> Result<Self, lockgate_net::Error> {
        let channel = match &config.posting {
            SlackPosting::Bot { channel, .. } => Some(channel.clone()),
            SlackPosting::Incoming(_) => None,
        };
        let has_buttons = config.signing_secret.is_some() && !config.users.is_empty();
        let poster = Poster::new(endpoint(config))?;
        Ok(Self { poster, channel, has_buttons, asked: HashMap::new() })
    }

    /// Posts a new message, and returns it with its place if it can be updated.
    async fn post(&self, message: Message) -> Result<Option<Message>, Failure> {
        if self.channel.is_none() {
            let request = post::request(self.poster.url(), post::JSON);
            return self.poster.send(request, message.to_body()).await.map(|_| None);
        }
        let message = Message { channel: self.channel.clone(), ..message };
        let Answer { channel, ts, .. } = self.call("chat.postMessage", &message).await?;
        Ok(ts.is_some().then_some(Message { channel, ts, ..message }))
    }

    async fn call(&self, method: &str, message: &Message) -> Result<Answer, Failure> {
        let url = self.poster.url().join(method).map_err(Failure::passing)?;
        let body = self.poster.send(post::request(&url, post::JSON), message.to_body()).await?;
        let answer: Answer = serde_json::from_slice(&body)
            .map_err(|_| Failure::passing("the answer is not one of Slack's Web API"))?;
        if answer.ok {
            return Ok(answer);
        }
        // Only what has the shape of an error code is logged.
        let is_code = |code: &&str| code.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        let code = answer.error.as_deref().filter(is_code).unwrap_or("an error");
        let cause = format!("{method} answered with {code:.64}");
        Err(if PASSING.contains(&code) { Failure::passing(cause) } else { Failure::Refused(cause) })
    }

    async fn settle(&self, notice: &Notice) -> Result<(), Failure> {
        if let Some(asked) = self.asked.get(&notice.call) {
            match self.call("chat.update", &asked.settled(notice)).await {
                // Somebody may have deleted the message.
                Err(Failure::Refused(_)) => {}
                outcome => return outcome.map(drop),
            }
        }
        self.post(Message::settlement(notice)).await.map(drop)
    }
}

impl Channel for Slack {
    async fn tell(&mut self, notice: &Notice) -> Result<(), Failure> {
        if let Some(question) = &notice.question {
            let posted = self.post(Message::question(notice, question, self.has_buttons)).await?;
            self.asked.extend(posted.map(|message| (notice.call.clone(), message)));
            return Ok(());
        }
        let outcome = self.settle(notice).await;
        if !matches!(outcome, Err(Failure::Passing { .. })) {
            self.asked.remove(&notice.call);
        }
        outcome
    }

    async fn warn(&mut self, hidden: &Hidden) -> Result<(), Failure> {
        self.post(Message::hidden(hidden)).await.map(drop)
    }
}

fn endpoint(config: &lockgate_config::Slack) -> &Endpoint {
    let (SlackPosting::Bot { api: endpoint, .. } | SlackPosting::Incoming(endpoint)) =
        &config.posting;
    endpoint
}
