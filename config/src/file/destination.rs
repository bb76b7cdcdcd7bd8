use indexmap::IndexMap;
use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::At;
use crate::{SinkFormat, SmtpTls};

/// Names of headers, and their values.
pub(crate) type Headers = At<IndexMap<At<String>, At<String>>>;

/// A receiver of Standard Webhooks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Webhook {
    /// Its http or https URL.
    pub url: At<String>,
    /// The signing key: `whsec_` and 24 bytes or more in base64.
    pub secret: At<String>,
    /// Headers to send with every request.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
}

/// A service that gives verdicts on arguments and results. Its name has letters, digits, `_` and
/// `-`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    /// Its http or https URL.
    pub url: At<String>,
    /// How long it may take to answer, before it counts as having refused. Default: "5s".
    pub timeout: Option<At<HumanDuration>>,
    /// Headers to send with every request.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
}

/// An OpenAI-compatible embeddings endpoint, by which tool search ranks by meaning too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    /// Its whole http or https URL, which usually ends in `/v1/embeddings`.
    pub embeddings_url: At<String>,
    /// The model that it is asked for.
    pub model: At<String>,
    /// How long a search waits for it, before it goes by words alone. Default: "2s".
    pub timeout: Option<At<HumanDuration>>,
    /// Headers to send with every request.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
}

/// A Slack app that tells of held calls. It has either a `bot_token` with at least one of
/// `channel`, `channels` and `direct`, or a `webhook_url`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Slack {
    /// The app's bot token, with the scope `chat:write`.
    pub bot_token: Option<At<String>>,
    /// The channel for the calls that none of `channels` is for, and for hidden tools.
    pub channel: Option<At<String>>,
    /// Further channels, each with whose calls it gets: approvers as a rule names them, or `rule:NAME`.
    pub channels: IndexMap<At<String>, At<Vec<At<String>>>>,
    /// Sends a direct message to each person who can decide a call. Default: false.
    pub direct: bool,
    /// The base of the Web API. Default: Slack's own.
    pub api_url: Option<At<String>>,
    /// The URL of an incoming webhook.
    pub webhook_url: Option<At<String>>,
    /// The app's signing secret. Without it, messages have no buttons.
    pub signing_secret: Option<At<String>>,
    /// The name of the person's key that each Slack user id votes as.
    pub users: IndexMap<At<String>, At<String>>,
}

/// A channel or a chat in Teams that is told of held calls.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Teams {
    /// The URL of its workflow's webhook.
    pub url: At<String>,
    /// Whose calls it gets: approvers as a rule names them, or `rule:NAME`. Default: those that no
    /// other is for.
    #[serde(rename = "for")]
    pub audience: Option<At<Vec<At<String>>>>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
}

/// A mail server, through which each person who can decide a call is told of it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Email {
    /// `HOST`, or `HOST:PORT` if the port is not 587.
    pub smtp: At<String>,
    /// The sender: `ADDRESS`, or `NAME <ADDRESS>`.
    pub from: At<String>,
    /// The name to log in with, by PLAIN or LOGIN.
    pub username: Option<At<String>>,
    /// Its password.
    pub password: Option<At<String>>,
    /// How TLS begins. Default: "implicit" on port 465, and "starttls" on any other.
    pub tls: Option<At<SmtpTls>>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
    /// Sends without TLS, to a relay that takes no password. Default: false.
    #[serde(default)]
    pub danger_plaintext: bool,
}

/// A receiver of every record of the log. It has one of `file`, `syslog` and `url`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sink {
    /// A file to append to.
    pub file: Option<At<String>>,
    /// A collector of syslog over TLS: `HOST`, or `HOST:PORT` if the port is not 6514.
    pub syslog: Option<At<String>>,
    /// An http or https URL to post to.
    pub url: Option<At<String>>,
    /// Headers to send with every request to `url`.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
    /// How each record is written. Default: "jsonl".
    pub format: Option<SinkFormat>,
    /// Also sends the records from before this sink was first configured. Default: true.
    pub backfill: Option<bool>,
}
