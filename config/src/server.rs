use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc, time::Duration};

use globset::GlobSet;
use http::{HeaderMap, HeaderName};
use lockgate_openapi::Api;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{ClientCertificate, OAuth, ServerName, ToolOverride};

/// An MCP server behind the gateway.
#[derive(Clone, Debug)]
pub struct ServerConfig {
    /// The name in `[servers.NAME]`.
    pub name: ServerName,
    /// How it is reached.
    pub transport: Transport,
    /// Its operations, if it is a REST API at the URL of its `transport`.
    pub openapi: Option<Arc<Api>>,
    /// How the gateway gets tokens for it.
    pub oauth: Option<OAuth>,
    /// Where it takes each user's own API key, if it does.
    pub user_key: Option<UserKey>,
    /// What the gateway shows in mutual TLS.
    pub client_certificate: Option<ClientCertificate>,
    /// The revision to speak with it, if not that of each client's era.
    pub revision: Option<ServerRevision>,
    /// Who shares one of its processes or sessions.
    pub share: Share,
    /// Whether its annotations count before a person has accepted the tool.
    pub trust_annotations: bool,
    /// Whether changed tools are accepted without asking a person.
    pub follow_changes: bool,
    /// Methods unknown to the gateway that may reach it.
    pub allow_methods: Vec<String>,
    /// How long it may take to start and shake hands.
    pub start_timeout: Duration,
    /// How long it may be silent within a call.
    pub idle_timeout: Duration,
    /// How long a call may take in all.
    pub call_timeout: Duration,
    /// How long an unused session or process is kept.
    pub reap_after: Duration,
    /// How many sessions or processes it may have; at least one.
    pub max_sessions: usize,
    /// How many of those it may have however little room the machine has.
    pub assured_sessions: usize,
    /// How many calls may be out at it; at least one.
    pub max_calls: usize,
    /// How long its lists are cached, if it states no `ttlMs`.
    pub list_ttl: Duration,
    /// How long a list of all servers waits for this one.
    pub list_wait: Duration,
    /// Whether arguments are checked against the tool's `inputSchema`.
    pub check_arguments: bool,
    /// Whether the server's tasks are followed for clients that cannot.
    pub bridge_tasks: bool,
    /// What a legacy server is told that its clients can answer.
    pub client_features: Vec<ClientFeature>,
    /// How single tools are offered, by their real names.
    pub tools: BTreeMap<String, ToolOverride>,
    pub(crate) include_tools: Option<GlobSet>,
    pub(crate) exclude_tools: GlobSet,
}

/// How a server is reached.
#[derive(Clone, Debug)]
pub enum Transport {
    /// A child process.
    Stdio {
        /// An absolute path, or a bare name to look up in `PATH`.
        command: PathBuf,
        /// Its arguments.
        args: Vec<SecretString>,
        /// The variables to set for it.
        env: BTreeMap<String, SecretString>,
        /// The folder that it starts in.
        cwd: PathBuf,
        /// What it is kept from.
        confinement: Confinement,
    },
    /// A URL.
    Http {
        /// Its endpoint.
        url: ServerUrl,
        /// Sent with every request. Each value is marked as sensitive.
        headers: HeaderMap,
        /// A PEM file of further roots to trust.
        ca_file: Option<PathBuf>,
        /// Which HTTP transport it speaks.
        mode: HttpMode,
    },
}

/// Where a server takes a user's own API key.
#[derive(Clone, Debug)]
pub enum UserKey {
    /// In a header of every request.
    Header {
        /// The header's name.
        name: HeaderName,
        /// What goes before the key.
        prefix: String,
    },
    /// In the variable of this name.
    Variable(String),
}

/// Who shares one process or session of a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    /// Everyone: for servers that keep no state about a caller.
    All,
    /// The calls of one principal.
    #[default]
    Principal,
    /// The calls of one run.
    Run,
}

/// A revision of MCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "each is its date")]
pub enum ServerRevision {
    #[serde(rename = "2024-11-05")]
    V2024_11_05,
    #[serde(rename = "2025-03-26")]
    V2025_03_26,
    #[serde(rename = "2025-06-18")]
    V2025_06_18,
    #[serde(rename = "2025-11-25")]
    V2025_11_25,
    #[serde(rename = "2026-07-28")]
    V2026_07_28,
}

/// Which HTTP transport a server speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HttpMode {
    /// Try Streamable HTTP, then the old transport.
    #[default]
    Auto,
    /// Streamable HTTP.
    Http,
    /// The old HTTP with SSE.
    Sse,
}

/// What a server's process is kept from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Confinement {
    /// The gateway's own files and processes.
    #[default]
    Standard,
    /// Those, and all else that is not granted.
    Sandbox(Sandbox),
    /// Nothing.
    Off,
}

/// What a sandboxed process may reach. No path overlaps [`crate::Config::private_paths`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sandbox {
    /// Files and folders that it may read.
    pub read: Vec<PathBuf>,
    /// Files and folders that it may read and write.
    pub write: Vec<PathBuf>,
    /// TCP ports that it may connect to on any host. Empty if there are `hosts`.
    pub ports: Vec<u16>,
    /// Where it may connect to through a proxy: each a `HOST:PORT`, as a URL would spell it.
    pub hosts: Vec<String>,
}

/// An http or https URL with a host. A user and password have been moved from it into the
/// `Authorization` header. It shows as its origin alone: hosted servers put tokens in the path too.
#[derive(Clone, PartialEq, Eq)]
pub struct ServerUrl(pub(crate) Url);

/// Something that a server may ask of a client in mid-call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClientFeature {
    /// An answer from the person.
    Elicitation,
    /// An answer from the model.
    Sampling,
    /// The folders that the client works in.
    Roots,
}

impl ClientFeature {
    /// Every feature.
    pub const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    /// The name of the capability.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation",
            Self::Sampling => "sampling",
            Self::Roots => "roots",
        }
    }
}

impl ServerRevision {
    /// The revision's date.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }
}

impl ServerConfig {
    /// Whether `include_tools`, `exclude_tools` and the overrides let this tool through.
    pub fn offers(&self, tool: &str) -> bool {
        self.include_tools.as_ref().is_none_or(|included| included.is_match(tool))
            && !self.exclude_tools.is_match(tool)
            && !self.is_displaced(tool)
    }
}

impl ServerUrl {
    /// The whole URL, to send a request to. Never log it.
    pub fn expose(&self) -> &Url {
        &self.0
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.origin().ascii_serialization())
    }
}

impl fmt::Debug for ServerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ServerUrl({self})")
    }
}
