//! A click on a button: proving that it came from Slack, and answering whoever clicked.

use std::collections::HashMap;

use aws_lc_rs::hmac;
use http::HeaderMap;
use jiff::Timestamp;
use lockgate_config::ExposeSecret;
use lockgate_core::CallId;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::message;
use crate::post::{self, Poster};

pub(super) const APPROVE: &str = "lockgate_approve";
pub(super) const REJECT: &str = "lockgate_reject";
/// Seconds by which a request's time may differ from ours.
const FRESH: u64 = 5 * 60;

/// Reads the requests that Slack sends when a button is clicked.
#[derive(Debug)]
pub struct Clicks {
    key: hmac::Key,
    users: HashMap<String, String>,
    poster: Poster,
}

/// A click that Slack vouches for.
pub struct Click {
    /// The Slack id of whoever clicked.
    pub user: String,
    /// The name of the key that they vote as, if the config gives them one.
    pub key: Option<String>,
    /// The call that the message was about.
    pub call: CallId,
    /// The version that the message showed.
    pub version: u64,
    /// Whether the button was Approve.
    pub approve: bool,
    response_url: Option<Url>,
}

/// Why a request is not taken as Slack's.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClickError {
    /// The signature is missing or wrong.
    #[error("the request is not signed with the `signing_secret` of `[slack]`")]
    Signature,
    /// It may be a replay.
    #[error("the request's time is more than five minutes from the gateway's; check the clock")]
    Stale,
    /// It is signed, but cannot be read.
    #[error("the request has no `payload` that is an interaction with a message of the gateway's")]
    Malformed,
}

#[derive(Deserialize)]
struct Interaction {
    user: User,
    #[serde(default)]
    actions: Vec<Action>,
    response_url: Option<String>,
}

#[derive(Deserialize)]
struct User {
    id: String,
}

#[derive(Deserialize)]
struct Action {
    action_id: String,
    #[serde(default)]
    value: String,
}

impl Clicks {
    /// The click that a request tells of. None if it is about something else in the same app.
    pub fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<Option<Click>, ClickError> {
        verify(&self.key, headers, body, Timestamp::now())?;
        let payload = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload");
        let Interaction { user, actions, response_url } = payload
            .and_then(|(_, json)| serde_json::from_str(&json).ok())
            .ok_or(ClickError::Malformed)?;
        let ours = actions.iter().find(|action| [APPROVE, REJECT].contains(&&*action.action_id));
        let Some(action) = ours else { return Ok(None) };
        let (call, version) = action.value.split_once(':').ok_or(ClickError::Malformed)?;
        Ok(Some(Click {
            key: self.users.get(&user.id).cloned(),
            user: user.id,
            call: call.into(),
            version: version.parse().map_err(|_| ClickError::Malformed)?,
            approve: action.action_id == APPROVE,
            response_url: response_url.and_then(|url| url.parse().ok()),
        }))
    }

    /// Shows `text` to whoever clicked, and to nobody else. It is tried once: they can click again.
    pub async fn answer(&self, click: &Click, text: &str) {
        let url = click.response_url.as_ref().filter(|url| is_slacks(url, self.poster.url()));
        let Some(url) = url else {
            tracing::warn!("a click was not answered: its `response_url` is not Slack's");
            return;
        };
        let body = json!({
            "response_type": "ephemeral",
            "replace_original": false,
            "text": message::line(text),
        });
        let request = post::request(url, post::JSON);
        if let Err(failure) = self.poster.send_bare(request, body.to_string().into()).await {
            tracing::warn!(%failure, "a click was not answered");
        }
    }

    /// None if the app has no signing secret.
    pub(crate) fn new(
        config: &lockgate_config::Slack,
    ) -> Option<Result<Self, lockgate_net::Error>> {
        let secret = config.signing_secret.as_ref()?.expose_secret();
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let poster = Poster::new(super::endpoint(config));
        Some(poster.map(|poster| Self { key, users: config.users.clone(), poster }))
    }
}

/// Leaves out the `response_url`, with which anybody could post.
impl std::fmt::Debug for Click {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { user, call, .. } = self;
        f.debug_struct("Click").field("user", user).field("call", call).finish_non_exhaustive()
    }
}

fn verify(
    key: &hmac::Key,
    headers: &HeaderMap,
    body: &[u8],
    now: Timestamp,
) -> Result<(), ClickError> {
    let header = |name| headers.get(name)?.to_str().ok();
    let signature =
        header("x-slack-signature").and_then(|it| hex::decode(it.strip_prefix("v0=")?).ok());
    let (signature, time) =
        signature.zip(header("x-slack-request-timestamp")).ok_or(ClickError::Signature)?;
    let signed = [b"v0:", time.as_bytes(), b":", body].concat();
    hmac::verify(key, &signed, &signature).map_err(|_| ClickError::Signature)?;
    let is_fresh = time.parse().is_ok_and(|time: i64| time.abs_diff(now.as_second()) <= FRESH);
    is_fresh.then_some(()).ok_or(ClickError::Stale)
}

/// Slack takes responses at `hooks.` before the host of its Web API.
fn is_slacks(url: &Url, configured: &Url) -> bool {
    let is_host = |host: &str| {
        [url.host_str(), url.domain().and_then(|it| it.strip_prefix("hooks."))]
            .contains(&Some(host))
    };
    url.scheme() == configured.scheme()
        && url.port() == configured.port()
        && configured.host_str().is_some_and(is_host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_goes_to_the_configured_slack_alone() {
        let goes = |url: &str, to: &str| is_slacks(&url.parse().unwrap(), &to.parse().unwrap());
        for configured in ["https://chat.example/api/", "https://hooks.chat.example/services/T"] {
            assert!(goes("https://hooks.chat.example/actions/T", configured));
            for other in [
                "http://hooks.chat.example/actions",
                "https://hooks.chat.example:8443/actions",
                "https://hooks.chat.example.example.com/actions",
                "https://hooks.chat.example@example.com/actions",
                "https://files.chat.example/actions",
            ] {
                assert!(!goes(other, configured), "{other}");
            }
        }
    }

    #[test]
    fn a_signature_holds_for_five_minutes_either_way() {
        // From `printf v0:1000:payload=x | openssl dgst -sha256 -hmac secret`.
        let signature = "v0=4cd73ac96b2f6e45e5274c3f67bbe665f5b483b2c29a5613ed2218a234a1424e";
        let mut headers = HeaderMap::new();
        headers.insert("x-slack-signature", signature.parse().unwrap());
        headers.insert("x-slack-request-timestamp", 1000.into());
        let key = hmac::Key::new(hmac::HMAC_SHA256, b"secret");
        let at = |now, body| verify(&key, &headers, body, Timestamp::from_second(now).unwrap());
        assert_eq!([at(700, b"payload=x"), at(1300, b"payload=x")], [Ok(()), Ok(())]);
        assert_eq!(at(699, b"payload=x"), Err(ClickError::Stale));
        assert_eq!(at(1301, b"payload=x"), Err(ClickError::Stale));
        assert_eq!(at(1000, b"payload=y"), Err(ClickError::Signature));
    }
}
