use std::num::{NonZeroU16, NonZeroUsize};

use indexmap::IndexMap;
use lockgate_source::HumanDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{At, Headers, OAuth, ToolOverride};
use crate::{ClientFeature, HttpMode, PayloadMode, ServerRevision, Share};

/// An MCP server. It has either `command` or `url`. Its name has ASCII letters, digits, `_` and
/// `-`, with no `__` and no `_` at its end. `lockgate` and `builtin` are reserved.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Server {
    /// The program to start: a name in `PATH`, or a path if it has a slash.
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

    /// The server's http or https endpoint. A `user:password` in it is sent as Basic authorization.
    pub url: Option<At<String>>,
    /// An OpenAPI 3.0 or 3.1 document, in JSON or YAML. `url` is then that of a REST API, and each
    /// operation is a tool. `transport` and `revision` do not apply.
    pub openapi: Option<At<String>>,
    /// Headers to send with every request to `url`. Those that frame or route a message, such as
    /// `Mcp-Session-Id`, are refused.
    pub headers: Option<Headers>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<At<String>>,
    /// A PEM file of the certificate to show in mutual TLS, with its chain.
    pub client_cert_file: Option<At<String>>,
    /// A PEM file of that certificate's key, which no server may reach. Default:
    /// `client_cert_file`.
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
    /// How many sessions or processes the server may have. Further calls wait their turn. Default:
    /// 1000, but more than 32 processes only while the machine has room.
    pub max_sessions: Option<NonZeroUsize>,
    /// How many calls may be out at the server at once. Each takes a connection to an HTTP server,
    /// so keep this well under the limit on open files. Default: 10000.
    pub max_calls: Option<NonZeroUsize>,
    /// How long lists are cached if the server states no `ttlMs`. Default: "60s".
    pub list_ttl: Option<HumanDuration>,
    /// How long a list on `/mcp` waits for this server, if none of its lists is at hand. Default:
    /// "4s" for a `command`, "1500ms" for a `url`.
    pub list_wait: Option<HumanDuration>,
    /// Checks a call's arguments against the tool's `inputSchema`. Turn it off for a server that
    /// takes what its schemas forbid. Default: true.
    pub check_arguments: Option<bool>,
    /// Follows the server's tasks for clients that cannot. Without it, the server sees what each
    /// client declares. Default: true.
    pub bridge_tasks: Option<bool>,
    /// What a legacy server is told that its clients can answer. Default: all three.
    pub client_features: Option<Vec<ClientFeature>>,
    /// How much of its calls' arguments and results the log keeps. Default: as `[audit]` says.
    pub payloads: Option<PayloadMode>,
}

/// Confines the program to what is granted here. No path may overlap the config, the policy,
/// `data_dir`, a `${file:}`, a sink's `file` or `checkpoint_file`. Symbolic links are followed, and
/// a folder is refused too if the gateway reads one of those through a link in it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sandbox {
    /// Files and folders that it may read.
    pub read: Vec<At<String>>,
    /// Files and folders that it may read and write.
    pub write: Vec<At<String>>,
    /// TCP ports that it may connect to: on the `hosts`, or without those on any host.
    pub ports: Vec<NonZeroU16>,
    /// The only hosts that it may connect to, each as `NAME` or `NAME:PORT`, with no pattern. A
    /// name alone is open on `ports`, or without those on 80 and 443.
    pub hosts: Option<At<Vec<At<String>>>>,
}

/// Each user brings their own API key, which they enter in the console.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct UserKey {
    /// The header that carries the key to a server with a `url`, which must be https or on
    /// loopback.
    pub header: Option<At<String>>,
    /// What goes before the key in that header. Default: "Bearer " in `Authorization`, else nothing.
    pub prefix: Option<At<String>>,
    /// The variable that carries the key to a server with a `command`.
    pub env: Option<At<String>>,
}
