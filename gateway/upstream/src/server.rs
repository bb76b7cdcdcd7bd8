//! What all connections to one server have in common.

use std::collections::VecDeque;
use std::sync::Arc;

use lockgate_config::{ExposeSecret, ServerConfig, Transport};
use lockgate_net::{HttpClient, Proxies, Tls};
use lockgate_wire::toward_server::gateway_client;
use lockgate_wire::{Client, Revision, RpcError};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::credentials::{Credentials, OAuthClient};
use crate::http::Endpoint;
use crate::list::Pauses;
use crate::pool::Status;
use crate::room::Share;
use crate::secrets::Secrets;
use crate::throttle::Window;
use crate::user_keys::{SessionKey, UserKeys};
use crate::{Error, Notice, Options, Result, Tenant};

pub(crate) type OnNotice = Arc<dyn Fn(Notice) + Send + Sync>;

pub(crate) struct Server {
    pub(crate) config: Arc<ServerConfig>,
    pub(crate) options: Options,
    pub(crate) secrets: Secrets,
    /// Where it is, with no token, unless it is a process.
    pub(crate) endpoint: Option<Endpoint>,
    pub(crate) credentials: Option<Arc<Credentials>>,
    pub(crate) user_keys: Option<UserKeys>,
    /// The last lines of all its processes.
    pub(crate) stderr: Mutex<VecDeque<String>>,
    pub(crate) status: Mutex<Status>,
    pub(crate) stopped: CancellationToken,
    /// The processes, refreshes and deletions of sessions that a shutdown waits for.
    pub(crate) tasks: TaskTracker,
    /// A permit for each call that is out, so that a server that hangs cannot take every descriptor.
    pub(crate) calls: Semaphore,
    pub(crate) throttle: Mutex<Window>,
    pub(crate) list_pauses: Pauses,
    on_notice: OnNotice,
}

impl Server {
    pub(crate) fn new(
        config: Arc<ServerConfig>,
        options: &Options,
        on_notice: OnNotice,
    ) -> Result<Self> {
        let tasks = TaskTracker::new();
        let mut credentials = None;
        let (secrets, endpoint) = match &config.transport {
            Transport::Stdio { args, env, .. } => {
                let args = args.iter().map(ExposeSecret::expose_secret).filter_map(value_of);
                (Secrets::of(args.chain(env.values().map(ExposeSecret::expose_secret))), None)
            }
            Transport::Http { url, headers, ca_file, .. } => {
                let tls =
                    Tls::new(ca_file.as_deref())?.showing(config.client_certificate.as_ref())?;
                let client = HttpClient::with(tls, Proxies::from_env());
                let mut endpoint =
                    Endpoint::new(client, url.expose(), headers.clone(), options.message_size)?;
                if let Some(oauth) = config.oauth.clone() {
                    endpoint.secrets.expect_tokens();
                    let client = OAuthClient {
                        server: config.name.clone(),
                        config: oauth,
                        endpoint: endpoint.clone(),
                        is_api: config.openapi.is_some(),
                        tasks: tasks.clone(),
                    };
                    credentials = Some(Credentials::new(client, options.accounts.clone()).into());
                }
                (endpoint.secrets.clone(), Some(endpoint))
            }
        };
        Ok(Self {
            calls: Semaphore::new(config.max_calls.min(Semaphore::MAX_PERMITS)),
            user_keys: UserKeys::new(&config, options.accounts.clone()),
            config,
            options: options.clone(),
            secrets,
            endpoint,
            credentials,
            stderr: Mutex::default(),
            status: Mutex::default(),
            stopped: CancellationToken::new(),
            tasks,
            throttle: Mutex::default(),
            list_pauses: Pauses::default(),
            on_notice,
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.config.name
    }

    /// Where it is, with the tokens or the key of `tenant`, unless it is a process.
    pub(crate) async fn endpoint_for(&self, tenant: &Tenant) -> Result<Option<Arc<Endpoint>>> {
        let Some(endpoint) = &self.endpoint else { return Ok(None) };
        let bearer = self.credentials.as_ref().map(|it| it.bearer(tenant));
        endpoint.for_session(bearer, self.key_for(tenant).await?).map(Some)
    }

    /// The key of `tenant`'s user, if the server takes one.
    pub(crate) async fn key_for(&self, tenant: &Tenant) -> Result<Option<Arc<SessionKey>>> {
        let Some(keys) = &self.user_keys else { return Ok(None) };
        keys.of(tenant).await.map(Some)
    }

    /// The gateway as the client of `tenant`'s session. One caller's roots must not become
    /// everyone's. A list that it asks for serves clients with MCP Apps too.
    pub(crate) fn client(&self, tenant: &Tenant) -> Client {
        let features = self.config.client_features.iter().map(|it| it.as_str());
        gateway_client(features.filter(|feature| *feature != "roots" || !tenant.is_everyone()))
            .with_apps(true)
    }

    /// The revision that its settings prescribe.
    pub(crate) fn revision(&self) -> Option<Revision> {
        if self.config.openapi.is_some() {
            return Some(Revision::MODERN);
        }
        Revision::parse(self.config.revision?.as_str())
    }

    /// Whether the server is offered the modern era first, for `tenant`.
    pub(crate) fn offers_modern(&self, tenant: &Tenant) -> bool {
        match self.revision() {
            Some(revision) => revision.is_modern(),
            None => tenant.dialect.is_none_or(|it| it.is_modern),
        }
    }

    pub(crate) fn share_of(&self, principal: Arc<str>) -> Option<Share> {
        Some(Share { room: self.options.room.get()?.clone(), principal })
    }

    pub(crate) fn announce(&self, notice: Notice) {
        (self.on_notice)(notice);
    }

    /// The failure of a request of the gateway's own.
    pub(crate) fn rejected(&self, error: RpcError) -> Error {
        Error::answered(self.secrets.strike_error(error))
    }

    /// Gives `work` the time that the server has to start.
    pub(crate) async fn promptly<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.config.start_timeout;
        timeout(limit, work).await.map_err(|_| Error::timeout("start_timeout", limit))?
    }
}

/// The part of a program's argument that may be a secret.
fn value_of(arg: &str) -> Option<&str> {
    if arg.starts_with("--") { Some(arg.split_once('=')?.1) } else { Some(arg) }
}
