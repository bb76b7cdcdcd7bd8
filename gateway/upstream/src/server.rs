//! What all connections to one server have in common.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use lockgate_config::{ServerConfig, Transport};
use lockgate_net::{HttpClient, Proxies, Tls};
use lockgate_wire::toward_server::gateway_client;
use lockgate_wire::{Client, Message, Notification, RpcError};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::credentials::{Authority, Credentials};
use crate::http::Endpoint;
use crate::pace::Pace;
use crate::secrets::{Issued, Secrets};
use crate::{Error, Notice, Options, Tenant};

/// The bytes of a notification that is tied to no call. It may be kept until every client has read it.
const MAX_NOTICE: usize = 64 << 10;

pub(crate) type OnNotice = Arc<dyn Fn(Notice) + Send + Sync>;

pub(crate) struct Server {
    pub(crate) config: Arc<ServerConfig>,
    pub(crate) options: Options,
    pub(crate) secrets: Secrets,
    /// Where it is, with no token, unless it is a process.
    pub(crate) endpoint: Option<Arc<Endpoint>>,
    pub(crate) credentials: Option<Arc<Credentials>>,
    pub(crate) stderr: Mutex<LastLines>,
    pub(crate) stopped: CancellationToken,
    /// The processes and farewells that a shutdown waits for.
    pub(crate) endings: TaskTracker,
    calls: Arc<Semaphore>,
    pace: Pace,
    on_notice: OnNotice,
}

/// The end of some output.
#[derive(Debug, Default)]
pub(crate) struct LastLines(VecDeque<String>);

impl Server {
    pub(crate) fn new(
        config: Arc<ServerConfig>,
        options: &Options,
        on_notice: OnNotice,
    ) -> Result<Self, Error> {
        let (endings, mut credentials) = (TaskTracker::new(), None);
        let issued = config.oauth.as_ref().map(|_| Issued::new());
        let endpoint = match &config.transport {
            Transport::Stdio { .. } => None,
            Transport::Http { url, headers, ca_file, .. } => {
                let tls =
                    Tls::new(ca_file.as_deref())?.showing(config.client_certificate.as_ref())?;
                let client = HttpClient::with(tls, Proxies::from_env());
                let (url, limit) = (url.expose(), options.message_size);
                let endpoint =
                    Arc::new(Endpoint::new(client.clone(), url, headers.clone(), limit)?);
                credentials = config.oauth.clone().zip(issued.clone()).map(|(oauth, issued)| {
                    let (server, endpoint) = (config.name.clone(), endpoint.clone());
                    let authority =
                        Authority { server, oauth, endpoint, client, endings: endings.clone() };
                    Arc::new(Credentials::new(authority, options.accounts.clone(), issued))
                });
                Some(endpoint)
            }
        };
        Ok(Self {
            secrets: Secrets::of_transport(&config.transport).with(issued),
            credentials,
            calls: Semaphore::new(config.max_calls.min(Semaphore::MAX_PERMITS)).into(),
            config,
            options: options.clone(),
            endpoint,
            stderr: Mutex::default(),
            stopped: CancellationToken::new(),
            endings,
            pace: Pace::new(on_notice.clone()),
            on_notice,
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.config.name
    }

    /// Where it is, with the tokens of `tenant`.
    pub(crate) fn endpoint_for(&self, tenant: &Tenant) -> Option<Arc<Endpoint>> {
        let endpoint = self.endpoint.as_ref()?;
        Some(match &self.credentials {
            Some(credentials) => Arc::new(endpoint.bearing(credentials.bearer(tenant))),
            None => endpoint.clone(),
        })
    }

    /// The gateway as the client of `tenant`'s session. One caller's roots must not become
    /// everyone's.
    pub(crate) fn client(&self, tenant: &Tenant) -> Client {
        let features = self.options.client_features.iter().map(String::as_str);
        gateway_client(features.filter(|feature| *feature != "roots" || !tenant.is_everyone()))
    }

    /// The place of one more call, so that a server that hangs cannot take every descriptor.
    pub(crate) fn place(&self) -> Result<OwnedSemaphorePermit, Error> {
        self.calls.clone().try_acquire_owned().map_err(|_| Error::Busy(self.config.max_calls))
    }

    pub(crate) fn announce(&self, notice: Notice) {
        (self.on_notice)(notice);
    }

    /// Passes on a notification that is tied to no call.
    pub(crate) fn report(&self, tenant: &Tenant, notification: Notification) {
        // A copy does not keep whatever else came in the same frame.
        let copy = Some(notification.to_json()).filter(|it| it.text().len() <= MAX_NOTICE);
        if let Some(Ok(Message::Notification(copy))) = copy.as_ref().map(Message::parse) {
            Notice::all_of(tenant, copy).into_iter().for_each(|notice| self.pace.pass(notice));
        }
    }

    /// The failure of a request of the gateway's own.
    pub(crate) fn rejected(&self, error: RpcError) -> Error {
        Error::Rpc(self.secrets.strike_error(error))
    }

    /// Gives `work` the time that the server has to start.
    pub(crate) async fn promptly<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let limit = self.config.start_timeout;
        let late = Error::Timeout { setting: "start_timeout", limit };
        tokio::time::timeout(limit, work).await.unwrap_or(Err(late))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.name()).finish()
    }
}

impl LastLines {
    const KEPT: usize = 20;

    pub(crate) fn push(&mut self, line: String) {
        if self.0.len() == Self::KEPT {
            self.0.pop_front();
        }
        self.0.push_back(line);
    }

    pub(crate) fn to_vec(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }
}
