//! The config as the file has it. The doc comments are the descriptions in the JSON Schema.

mod audit;
mod auth;
mod catalog;
mod destination;
mod oauth;
mod operations;
mod server;
mod tls;
mod values;

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::{
    audit::{Audit, Witness},
    auth::{Auth, AuthServer, ConsoleClient, Oidc, RegisteredClient},
    catalog::{ToolOverride, ToolSet},
    destination::{Check, Email, Headers, Search, Sink, Slack, Teams, Webhook},
    oauth::OAuth,
    operations::{Shutdown, Tracing},
    server::{Sandbox, Server, UserKey},
    tls::{Certificate, Tls},
    values::{Address, At, Size},
};
use crate::KeyKind;

/// The JSON Schema of `lockgate.toml`, for editors.
pub fn schema() -> serde_json::Value {
    // TOML has no null, so an optional key is only ever absent.
    let without_null = schemars::transform::RecursiveTransform(values::drop_null);
    let settings = schemars::generate::SchemaSettings::draft07().with_transform(without_null);
    settings.into_generator().into_root_schema_for::<File>().to_value()
}

/// Lockgate's configuration. Paths are relative to this file. `${VAR}`, `${VAR:-default}` and
/// `${file:PATH}` expand in every string.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "lockgate.toml")]
pub(crate) struct File {
    /// Where agents connect: `IP:PORT` or `localhost:PORT`. Port 0 picks a free one. Default:
    /// "127.0.0.1:8470".
    pub listen: Option<At<Address>>,
    /// The URL by which agents reach the gateway through a proxy.
    pub public_url: Option<At<String>>,
    /// Further values of the `Host` header to accept from agents: `name` or `name:port`.
    pub allowed_hosts: Vec<At<String>>,
    /// Further web origins that may call the agents' listener, such as `https://app.example.com`.
    pub allowed_origins: Vec<At<String>>,
    /// Allows plain HTTP off loopback, as behind a proxy that ends TLS.
    pub danger_plain_http: bool,
    pub tls: Option<Tls>,
    /// The policy file. Default: "policy.toml".
    pub policy: Option<At<String>>,
    /// The folder of the store. Default: "data".
    pub data_dir: Option<At<String>>,
    /// The `postgres://` or `postgresql://` URL of a store that replicas share. It needs `secret`.
    /// Default: SQLite in `data_dir`.
    pub store: Option<At<String>>,
    /// The roots to trust for that store in place of the system's, in PEM.
    pub store_ca_file: Option<At<String>>,
    /// The gateway's own secret, of 32 bytes or more. Default: one that is made in `data_dir`.
    pub secret: Option<At<String>>,
    /// The secret that `secret` takes over from, while it is being rotated. An empty one counts as
    /// none.
    pub previous_secret: Option<At<String>>,
    pub admin: Listener,
    pub auth: Auth,
    /// Keys, besides those made with `lockgate keys create`.
    pub keys: IndexMap<At<String>, Key>,
    /// Principals that show a client certificate.
    pub certificates: IndexMap<At<String>, Certificate>,
    /// The MCP servers behind the gateway.
    pub servers: IndexMap<At<String>, Server>,
    /// Choices of tools, each with a URL of its own.
    pub toolsets: IndexMap<At<String>, ToolSet>,
    pub limits: Limits,
    pub runs: Runs,
    pub waiting: Waiting,
    pub audit: Audit,
    /// Witnesses that cosign the log's checkpoints.
    pub witnesses: IndexMap<At<String>, Witness>,
    /// Webhooks that are told of held calls.
    pub webhooks: IndexMap<At<String>, Webhook>,
    pub slack: Option<At<Slack>>,
    /// Channels and chats in Teams that are told of held calls.
    pub teams: IndexMap<At<String>, Teams>,
    pub email: Option<Email>,
    /// Receivers of every record of the log, such as a SIEM.
    pub sinks: IndexMap<At<String>, Sink>,
    /// Services that a rule can ask for a verdict, with `check`.
    pub checks: IndexMap<At<String>, Check>,
    pub search: Option<Search>,
    pub tracing: Option<Tracing>,
    pub shutdown: Shutdown,
}

/// The listener for people: console, admin API and metrics.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Listener {
    /// Where people connect. Default: "127.0.0.1:8471".
    pub listen: Option<At<Address>>,
    /// The URL by which people reach the console through a proxy.
    pub public_url: Option<At<String>>,
    /// Further values of the `Host` header to accept.
    pub allowed_hosts: Vec<At<String>>,
    /// Further web origins that may call this listener.
    pub allowed_origins: Vec<At<String>>,
    /// Allows plain HTTP off loopback, as behind a proxy that ends TLS.
    pub danger_plain_http: bool,
    pub tls: Option<Tls>,
    /// How long a sign-in to the console lasts. Default: "12h".
    pub session: Option<At<HumanDuration>>,
}

/// A bearer key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Key {
    /// Which listener it opens.
    #[serde(default)]
    pub kind: KeyKind,
    /// What the caller sends as its bearer token: ASCII without spaces, and no other key's. One of
    /// under 20 characters draws a warning.
    pub secret: At<String>,
    /// Its roles in the policy.
    #[serde(default)]
    pub roles: Vec<At<String>>,
    /// The person behind it. The credentials of one user are one person.
    pub user: Option<At<String>>,
    /// Refuses calls that name no run.
    #[serde(default)]
    pub require_run: bool,
}

/// Bounds on what one caller can make the gateway hold.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// The largest message in either direction, from 1 KiB to 1 GiB. Default: "16MiB".
    pub message_size: Option<Size>,
    /// Messages in one batch. Default: 64.
    pub batch: Option<NonZeroUsize>,
    /// Legacy client sessions of one principal. Default: 1000.
    pub sessions: Option<NonZeroUsize>,
    /// Held calls of one principal. Default: 1000.
    pub held_calls: Option<NonZeroUsize>,
    /// Keys in force that one person has made for their own agents. With 0, only admins make keys.
    /// Default: 10.
    pub own_keys: Option<usize>,
    /// Requests a second of one principal, on each replica. That many may come at once. Default:
    /// 5000.
    pub rate: Option<NonZeroUsize>,
    /// Bytes of payloads and records that one principal may add to the store in a day.
    /// Default: "5GiB".
    pub stored_per_day: Option<Size<{ 1 << 20 }>>,
    /// Connections to one listener, as far as the limit on open files allows. Default: 20000.
    pub connections: Option<NonZeroUsize>,
    /// Bytes of one listener's open requests and unread answers, of which one principal gets at
    /// most half. It is at least 1 MiB, and four times `message_size`. Default: "512MiB", or four
    /// times `message_size` if that is more.
    pub bytes_in_flight: Option<At<Size<1024>>>,
    /// How long a client may take over a request's headers, over its body, or to read on. It also
    /// ends an idle connection, so keep it above a load balancer's idle time. Default: "2m".
    pub client_timeout: Option<At<HumanDuration>>,
}

/// The default run, which a principal's calls share when they name none.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Runs {
    /// It ends after this long with no open call, or up to two minutes later. Default: "24h".
    pub default_idle: Option<At<HumanDuration>>,
    /// Lets `lockgate__history` work in it, though it may mix conversations.
    pub default_history: bool,
}

/// How calls that take a while are waited for.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Waiting {
    /// How long each client, by the name that it gives itself, is kept waiting for an approval or a
    /// server's task. `default` is for all that neither this table nor the built-in one names.
    pub hold: IndexMap<String, HumanDuration>,
    /// A call to a server without Tasks becomes a task after this long, for a client that declares
    /// Tasks. Default: "2s".
    pub task_after: Option<At<HumanDuration>>,
    /// How long a client can poll a task. Default: "24h".
    pub task_ttl: Option<At<HumanDuration>>,
    /// How long a client may take to answer a server's request in mid-call. Default: "10m".
    pub input: Option<At<HumanDuration>>,
}
