//! Where notices and records are delivered, and where checks are asked.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    time::Duration,
};

use http::HeaderMap;
use schemars::JsonSchema;
use secrecy::{SecretSlice, SecretString};
use serde::Deserialize;

use crate::ServerUrl;

/// A URL that is posted to.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The URL, which shows as its origin alone.
    pub url: ServerUrl,
    /// Sent with every request. Each value is marked as sensitive.
    pub headers: HeaderMap,
    /// A PEM file of further roots to trust.
    pub ca_file: Option<PathBuf>,
}

/// A receiver of Standard Webhooks.
#[derive(Clone, Debug)]
pub struct Webhook {
    /// Where it listens.
    pub endpoint: Endpoint,
    /// The signing key, decoded.
    pub key: SecretSlice<u8>,
}

/// A service that gives verdicts on arguments and results.
#[derive(Clone, Debug)]
pub struct Check {
    /// Where it listens.
    pub endpoint: Endpoint,
    /// How long it may take to answer.
    pub timeout: Duration,
}

/// An OpenAI-compatible embeddings endpoint, by which tool search ranks by meaning too.
#[derive(Clone, Debug)]
pub struct Search {
    /// Where it listens.
    pub endpoint: Endpoint,
    /// The model that it is asked for.
    pub model: String,
    /// How long a search waits for it.
    pub timeout: Duration,
}

/// A Slack app that tells of held calls.
#[derive(Clone, Debug)]
pub struct Slack {
    /// How it posts.
    pub posting: SlackPosting,
    /// What Slack signs clicks with. Without it, messages have no buttons.
    pub signing_secret: Option<SecretString>,
    /// The name of the person's key that each Slack user id votes as.
    pub users: HashMap<String, String>,
}

/// How a Slack app posts.
#[derive(Clone, Debug)]
pub enum SlackPosting {
    /// Through the Web API.
    Bot {
        /// The API's base, which ends in a slash, with the bot's token among the headers.
        api: Endpoint,
        /// The id or name of the channel for the calls that no other is for.
        channel: Option<String>,
        /// Further channels, each with the approvers and rules that it is for.
        channels: BTreeMap<String, Vec<String>>,
        /// Whether each person who can decide gets a message of their own.
        direct: bool,
    },
    /// Through an incoming webhook.
    Incoming(Endpoint),
}

/// A channel or a chat in Teams.
#[derive(Clone, Debug)]
pub struct Teams {
    /// The webhook of its workflow.
    pub endpoint: Endpoint,
    /// The approvers and rules that it is for. With none, it is for the calls that no other is.
    pub audience: Vec<String>,
}

/// A mail server that takes notices for approvers.
#[derive(Clone, Debug)]
pub struct Email {
    /// A name or an IP address, without brackets.
    pub host: String,
    /// The TCP port.
    pub port: u16,
    /// How TLS begins. None if there is to be none.
    pub tls: Option<SmtpTls>,
    /// A PEM file of further roots to trust.
    pub ca_file: Option<PathBuf>,
    /// The user's name and password.
    pub login: Option<(String, SecretString)>,
    /// The name that messages come from.
    pub sender_name: String,
    /// The address that they come from.
    pub sender: String,
}

/// How TLS with a mail server begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SmtpTls {
    /// After its greeting. Nothing is sent to a server that does not offer that.
    Starttls,
    /// With the connection.
    Implicit,
}

/// A receiver of every record of the log.
#[derive(Clone, Debug)]
pub struct Sink {
    /// Where the records go.
    pub target: SinkTarget,
    /// How each is written.
    pub format: SinkFormat,
    /// Whether it also gets the records from before it was first configured.
    pub backfill: bool,
}

/// Where a sink's records go.
#[derive(Clone, Debug)]
pub enum SinkTarget {
    /// To the end of a file.
    File(PathBuf),
    /// To a syslog collector, over TLS.
    Syslog {
        /// A name or an IP address, without brackets.
        host: String,
        /// The TCP port.
        port: u16,
        /// A PEM file of further roots to trust.
        ca_file: Option<PathBuf>,
    },
    /// To a URL.
    Http(Endpoint),
}

/// How a sink's records are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SinkFormat {
    /// As in the log.
    #[default]
    Jsonl,
    /// As OCSF events.
    Ocsf,
}
