use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use lockgate_source::{Diagnostic, Diagnostics, Source};

use crate::{
    Audit, CertificateConfig, Check, Email, KeyConfig, Listener, Oidc, Search, ServerConfig,
    ServerName, Settings, Shutdown, Sink, Slack, StoreConfig, Teams, ToolSet, Tracing, Webhook,
    check,
};

/// A checked `lockgate.toml`. Every path is absolute, and `Debug` shows no secret.
#[derive(Clone, Debug)]
pub struct Config {
    /// The file that this came from.
    pub path: PathBuf,
    /// Where agents connect.
    pub agents: Listener,
    /// Where people connect.
    pub admin: Listener,
    /// How long a sign-in to the console lasts.
    pub admin_session: Duration,
    /// The policy file, which has not been read.
    pub policy: PathBuf,
    /// Where the store is, and what unlocks it.
    pub store: StoreConfig,
    /// The roles of a caller with no credential. If there are none, such a caller is refused.
    pub anonymous_roles: Vec<String>,
    /// The keys, in the order of the file. No two share a secret.
    pub keys: Vec<KeyConfig>,
    /// The principals that show a client certificate.
    pub certificates: Vec<CertificateConfig>,
    /// The OpenID provider whose tokens are credentials.
    pub oidc: Option<Oidc>,
    /// The servers that are not disabled, in the order of the file.
    pub servers: Vec<Arc<ServerConfig>>,
    /// The tool sets, by name.
    pub tool_sets: BTreeMap<ServerName, Arc<ToolSet>>,
    /// Bounds on what one caller can make the gateway hold.
    pub limits: Limits,
    /// How default runs behave.
    pub runs: Runs,
    /// How calls that take a while are waited for.
    pub waiting: Waiting,
    /// What the log keeps, and where its checkpoints go.
    pub audit: Audit,
    /// The webhooks that are told of held calls, by name.
    pub webhooks: BTreeMap<String, Webhook>,
    /// The Slack app that tells of held calls.
    pub slack: Option<Slack>,
    /// The places in Teams that are told of held calls, by name.
    pub teams: BTreeMap<String, Teams>,
    /// The mail server through which approvers are told.
    pub email: Option<Email>,
    /// The receivers of every record, by name.
    pub sinks: BTreeMap<String, Sink>,
    /// The services that rules can ask for a verdict, by name.
    pub checks: BTreeMap<String, Check>,
    /// Where tool search gets its embeddings.
    pub search: Option<Search>,
    /// Where spans go.
    pub tracing: Option<Tracing>,
    /// How the gateway stops.
    pub shutdown: Shutdown,
    /// For telling what another config changes.
    pub settings: Settings,
    /// The files whose change calls for a reload: this one, the policy and every `${file:...}`.
    pub inputs: Vec<PathBuf>,
    /// What no server may reach: this file, the policy, `data_dir`, every `${file:...}` and the
    /// files that the log is copied to. Each is here as written, and with its links resolved.
    pub private_paths: Vec<PathBuf>,
    /// What a server may read but not change: the files of certificate authorities.
    pub trusted_paths: Vec<PathBuf>,
    /// What is allowed but unwise.
    pub warnings: Vec<Diagnostic>,
}

/// Bounds on what one caller can make the gateway hold. None is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes in one message.
    pub message_size: usize,
    /// Messages in one batch.
    pub batch: usize,
    /// Legacy client sessions of one principal.
    pub sessions: usize,
    /// Held calls of one principal.
    pub held_calls: usize,
    /// Keys in force that one person has made for their own agents.
    pub own_keys: usize,
    /// Requests a second of one principal.
    pub rate: usize,
    /// Bytes that one principal may add to the store in a day.
    pub stored_per_day: usize,
    /// Connections to one listener.
    pub connections: usize,
    /// Bytes of one listener's open requests and unread answers: four of the largest or more.
    pub bytes_in_flight: usize,
    /// How long a client may take over a request's headers, over its body, or to read on.
    pub client_timeout: Duration,
}

/// How a principal's default run behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runs {
    /// It ends after this long with no open call.
    pub default_idle: Duration,
    /// Whether `lockgate__history` works in it.
    pub default_history: bool,
}

/// How calls that take a while are waited for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    /// How long each client, by its own name or `default`, is kept waiting.
    pub hold: std::collections::HashMap<String, Duration>,
    /// When a slow call becomes a task, for a client that declares Tasks.
    pub task_after: Duration,
    /// How long a client can poll a task.
    pub task_ttl: Duration,
    /// How long a client may take to answer a server's request in mid-call.
    pub input: Duration,
}

/// Gives the value of an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Config {
    /// Reads and checks a file, with the variables of this process. Reports every fault at once.
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        Self::load_with(path, &process_variable)
    }

    /// Like [`Self::load`], with the given variables alone.
    pub fn load_with(path: &Path, env: Environment<'_>) -> Result<Self, Diagnostics> {
        Self::parse(&read(path)?, path, env)
    }

    /// Checks `source` as if it were the file at `path`.
    pub fn parse(source: &Source, path: &Path, env: Environment<'_>) -> Result<Self, Diagnostics> {
        check::config(source, path, env)
    }

    /// Every role that this file gives to anybody.
    pub fn roles(&self) -> impl Iterator<Item = &String> {
        let of_keys = self.keys.iter().flat_map(|key| &key.roles);
        let of_certificates = self.certificates.iter().flat_map(|it| &it.roles);
        let of_tokens = self.oidc.iter().flat_map(|oidc| {
            oidc.roles.iter().flat_map(|mapping| &mapping.roles).chain(&oidc.default_roles)
        });
        of_keys.chain(of_certificates).chain(of_tokens).chain(&self.anonymous_roles)
    }

    /// The server of that name, unless it is disabled.
    pub fn server(&self, name: &str) -> Option<&Arc<ServerConfig>> {
        self.servers.iter().find(|server| server.name.as_str() == name)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_size: 16 << 20,
            batch: 64,
            sessions: 1000,
            held_calls: 1000,
            own_keys: 10,
            // Room for thousands of calls at once, and about what one core serves.
            rate: 5000,
            stored_per_day: 5 << 30,
            connections: 20_000,
            bytes_in_flight: 512 << 20,
            // Clients keep idle connections for less, so no request crosses with our closing one.
            client_timeout: Duration::from_mins(2),
        }
    }
}

impl Default for Runs {
    fn default() -> Self {
        Self { default_idle: Duration::from_hours(24), default_history: false }
    }
}

pub(crate) fn process_variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub(crate) fn read(path: &Path) -> Result<Source, Diagnostics> {
    if matches!(path.try_exists(), Ok(false)) {
        return Err(Diagnostic::in_file(path.display().to_string(), "there is no such file")
            .help("write one with `lockgate init`, or name another with --config")
            .into());
    }
    Source::read(path)
}
