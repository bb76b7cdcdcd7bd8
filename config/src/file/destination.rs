use indexmap::IndexMap;
use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::At;
use crate::SinkFormat;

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

/// A service that gives verdicts on arguments and results.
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

/// A Slack app that tells a channel of held calls. It has either `bot_token` or `webhook_url`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Slack {
    /// The app's bot token, with the scope `chat:write`.
    pub bot_token: Option<At<String>>,
    /// The channel that the bot posts to.
    pub channel: Option<At<String>>,
    /// The base of the Web API. Default: Slack's own.
    pub api_url: Option<At<String>>,
    /// The URL of an incoming webhook.
    pub webhook_url: Option<At<String>>,
    /// The app's signing secret. Without it, messages have no buttons.
    pub signing_secret: Option<At<String>>,
    /// The name of the person's key that each Slack user id votes as.
    pub users: IndexMap<At<String>, At<String>>,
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
