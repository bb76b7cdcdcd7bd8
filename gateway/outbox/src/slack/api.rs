//! Slack's Web API, and what its errors mean.

use std::collections::VecDeque;

use lockgate_config::Endpoint;
use serde::Deserialize;

use super::message::Message;
use crate::notice::Notice;
use crate::post::{self, Poster};
use crate::retry::Failure;

/// The errors of the Web API that say nothing against the message.
const PASSING: &[&str] = &[
    "account_inactive",
    "fatal_error",
    "internal_error",
    "invalid_auth",
    "not_authed",
    "rate_limited",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
    "token_expired",
    "token_revoked",
];
/// A channel waits until these are mended. For a direct message, they must not hold up other people's.
const OF_THE_PLACE: &[&str] =
    &["channel_not_found", "is_archived", "missing_scope", "not_in_channel"];
/// How many messages about one call in one place are kept, to be updated.
const KEPT: usize = 8;

pub(super) struct Api {
    poster: Poster,
    is_for_channel: bool,
}

/// The latest messages about one call in one place.
#[derive(Default)]
pub(super) struct Posted(VecDeque<Message>);

/// An answer of the Web API, which comes with HTTP 200 even if it is an error.
#[derive(Deserialize)]
struct Answer {
    ok: bool,
    error: Option<String>,
    channel: Option<String>,
    ts: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    id: String,
}

impl Api {
    pub(super) fn for_channel(endpoint: &Endpoint) -> Result<Self, lockgate_net::Error> {
        Ok(Self { poster: Poster::new(endpoint)?, is_for_channel: true })
    }

    pub(super) fn for_people(endpoint: &Endpoint) -> Result<Self, lockgate_net::Error> {
        Ok(Self { poster: Poster::new(endpoint)?, is_for_channel: false })
    }

    /// Posts to a channel or a user, and returns the message with its place.
    pub(super) async fn post(
        &self,
        to: &str,
        message: Message,
    ) -> Result<Option<Message>, Failure> {
        let message = Message { channel: Some(to.to_owned()), ..message };
        let Answer { channel, ts, .. } =
            self.call("chat.postMessage", post::JSON, message.to_body()).await?;
        Ok(ts.is_some().then_some(Message { channel, ts, ..message }))
    }

    pub(super) async fn post_to_webhook(&self, message: &Message) -> Result<(), Failure> {
        let request = post::request(self.poster.url(), post::JSON);
        self.poster.send(request, message.to_body()).await.map(drop)
    }

    /// The id of the member with this address.
    pub(super) async fn member(&self, address: &str) -> Result<String, Failure> {
        // This method takes no JSON.
        let form = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("email", address)
            .finish();
        let answer =
            self.call("users.lookupByEmail", "application/x-www-form-urlencoded", form.into());
        let user = answer.await?.user;
        user.map(|user| user.id).ok_or_else(|| Failure::Refused("Slack named no member".into()))
    }

    async fn call(
        &self,
        method: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Answer, Failure> {
        let url = self.poster.url().join(method).map_err(Failure::passing)?;
        let body = self.poster.send(post::request(&url, content_type), body).await?;
        let answer: Answer = serde_json::from_slice(&body)
            .map_err(|_| Failure::passing("the answer is not one of Slack's Web API"))?;
        if answer.ok {
            return Ok(answer);
        }
        // Only what has the shape of an error code is logged.
        let is_code = |code: &&str| code.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        let code = answer.error.as_deref().filter(is_code).unwrap_or("an error");
        let cause = format!("{method} answered with {code:.64}");
        if PASSING.contains(&code) || (self.is_for_channel && OF_THE_PLACE.contains(&code)) {
            return Err(Failure::passing(cause));
        }
        Err(Failure::Refused(cause))
    }
}

impl Posted {
    pub(super) fn add(&mut self, message: Message) {
        self.0.push_front(message);
        self.0.truncate(KEPT);
    }

    /// Puts the outcome in each message's place. False if the latest could not be changed: somebody
    /// may have deleted it.
    pub(super) async fn settle(&mut self, api: &Api, notice: &Notice) -> Result<bool, Failure> {
        let mut is_shown = true;
        while let Some(oldest) = self.0.back() {
            is_shown =
                match api.call("chat.update", post::JSON, oldest.settled(notice).to_body()).await {
                    Err(failure @ Failure::Passing { .. }) => return Err(failure),
                    outcome => outcome.is_ok(),
                };
            self.0.pop_back();
        }
        Ok(is_shown)
    }
}
