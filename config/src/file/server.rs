use std::num::{NonZeroU16, NonZeroUsize};

use indexmap::IndexMap;
use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{At, Headers, OAuth, ToolOverride};
use crate::{ClientFeature, HttpMode, PayloadMode, ServerRevision, Share};

/// An MCP server. It has either `command` or `url`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Server {
    /// The program to start: a name in `PATH`, or a path.
    pub command: Option<At<String>>,
    /// The program's arguments.
    pub args: Option<At<Vec<At<String>>>>,
    /// Environment variables for the program.
    pub env: Option<At<IndexMap<At<String>, At<String>>>>,
    /// The folder that the program starts in. Default: this file's.
    pub cwd: Option<At<String>>,
    pub sandbox: Option<At<Sandbox>>,
    /// Runs the program with all the gateway's rights, so that it can read the secret and approve
    /// its own calls. For a system that cannot confine it. Default: false.
    pub danger_unconfined: Option<At<bool>>,

    /// The server's http or https endpoint.
    pub url: Option<At<String>>,
    /// An OpenAPI 3.0 or 3.1 document, in JSON or YAML. `url` is then that of a REST API, and each
    /// operation is a tool.
    pub openapi: Option<At<String>>,
    /// Headers to send with every request.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
    /// A PEM file of the certificate to show in mutual TLS, with its chain.
    pub client_cert_file: Option<At<String>>,
    /// A PEM file of that certificate's key. Default: `client_cert_file`.
    pub client_key_file: Option<At<String>>,
    pub oauth: Option<At<OAuth>>,
    /// Which HTTP transport the server speaks. Default: "auto".
    pub transport: Option<At<HttpMode>>,

    pub user_key: Option<At<UserKey>>,
    /// The revision to speak with the server, for all clients. Default: each client's era, if the
    /// server has it.
    pub revision: Option<At<ServerRevision>>,
    /// Who shares one process or session.
    pub share: Share,
    /// Believes hints such as `readOnlyHint` before a person has accepted the tool.
    pub trust_annotations: bool,
    /// Accepts changed tools without asking a person.
    pub follow_changes: bool,
    /// Leaves the server out. Its variables need not be set.
    pub disabled: bool,
    /// Offers only the tools that match one of these globs. Default: all tools.
    pub include_tools: Option<Vec<At<String>>>,
    /// Hides the tools that match one of these globs, even if they are included.
    pub exclude_tools: Vec<At<String>>,
    /// How single tools are offered, by their real names.
    pub tools: IndexMap<At<String>, ToolOverride>,
    /// Methods unknown to the gateway to let through.
    pub allow_methods: Vec<At<String>>,
    /// How long the server may take to start and shake hands. Default: "30s".
    pub start_timeout: Option<At<HumanDuration>>,
    /// How long the server may be silent within a call. Default: "5m".
    pub idle_timeout: Option<At<HumanDuration>>,
    /// How long a call may take in all. Default: "1h".
    pub call_timeout: Option<At<HumanDuration>>,
    /// How long an unused session or process is kept. Default: "10m".
    pub reap_after: Option<At<HumanDuration>>,
    /// How many sessions or processes the server may have. Default: 1000, but more than 32
    /// processes only while the machine has room.
    pub max_sessions: Option<NonZeroUsize>,
    /// How many calls may be out at the server at once. Default: 10000.
    pub max_calls: Option<NonZeroUsize>,
    /// How long lists are cached if the server states no `ttlMs`. Default: "60s".
    pub list_ttl: Option<HumanDuration>,
    /// How long a list on `/mcp` waits for this server before it goes on without it. Default: "4s"
    /// for a `command`, "1500ms" for a `url`.
    pub list_wait: Option<HumanDuration>,
    /// Checks a call's arguments against the tool's `inputSchema`. Default: true.
    pub check_arguments: Option<bool>,
    /// Follows the server's tasks for clients that cannot. Default: true.
    pub bridge_tasks: Option<bool>,
    /// What a legacy server is told that its clients can answer. Default: all three.
    pub client_features: Option<Vec<ClientFeature>>,
    /// How much of its calls' arguments and results the log keeps. Default: as `[audit]` says.
    pub payloads: Option<PayloadMode>,
}

/// Confines the program to what is granted here. No path may overlap the config, the policy,
/// `data_dir` or a `${file:}`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sandbox {
    /// Files and folders that it may read.
    pub read: Vec<At<String>>,
    /// Files and folders that it may read and write.
    pub write: Vec<At<String>>,
    /// TCP ports that it may connect to: on the `hosts`, or without those on any host.
    pub ports: Vec<NonZeroU16>,
    /// The only hosts that it may connect to, each as `NAME` or `NAME:PORT`. A name alone is open
    /// on `ports`, or without those on 80 and 443.
    pub hosts: Option<At<Vec<At<String>>>>,
}

/// Each user brings their own API key, which they enter in the console.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct UserKey {
    /// The header that carries the key to a server with a `url`.
    pub header: Option<At<String>>,
    /// What goes before the key in that header. Default: "Bearer " in `Authorization`, else nothing.
    pub prefix: Option<At<String>>,
    /// The variable that carries the key to a server with a `command`.
    pub env: Option<At<String>>,
}
