//! Messages to and from one process or session, over any transport.

mod dispatch;
pub(crate) mod http;
mod inbox;
pub(crate) mod process;
mod request;

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

pub(crate) use inbox::{Inbound, Waiter};
use inbox::{Inbox, Role};
use lockgate_wire::{Json, Reply, RequestId, Response, Revision};
use parking_lot::Mutex;
pub(crate) use request::InFlight;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use self::http::Http;
use crate::list::Usage;
use crate::server::Server;
use crate::session::Era;
use crate::user_keys::SessionKey;
use crate::{Error, Result, Tenant};

/// How many messages that nobody waits for may be on their way to one server.
const MAX_UNAWAITED: usize = 256;

pub(crate) struct Connection {
    pub(crate) server: Arc<Server>,
    pub(crate) tenant: Tenant,
    pub(crate) usage: Usage,
    /// Set once the server has answered the handshake.
    pub(crate) revision: OnceLock<Revision>,
    /// Fires when no new request should be sent. Those in flight may still be answered.
    pub(crate) lost: CancellationToken,
    /// Fires, with `lost`, when all work for this connection is to end.
    closed: CancellationToken,
    transport: Transport,
    /// Those of the requests in flight, by id. A stateless connection has no channel that they share.
    inboxes: Mutex<HashMap<u64, Arc<Inbox>>>,
    next_id: AtomicU64,
    unawaited: Arc<Semaphore>,
}

/// Closes its connection when dropped. Background tasks share a connection, but never own it.
#[derive(derive_more::Deref)]
pub(crate) struct Owned(Arc<Connection>);

enum Transport {
    Http(Http),
    Stdio { input: mpsc::Sender<Json>, exited: CancellationToken, key: Option<Arc<SessionKey>> },
}

impl Connection {
    fn open(server: &Arc<Server>, tenant: &Tenant, transport: Transport) -> Owned {
        let closed = server.stopped.child_token();
        Owned(Arc::new(Self {
            server: server.clone(),
            tenant: tenant.clone(),
            usage: Usage::new(),
            revision: OnceLock::new(),
            lost: closed.child_token(),
            closed,
            transport,
            inboxes: Mutex::default(),
            next_id: 1.into(),
            unawaited: Semaphore::new(MAX_UNAWAITED).into(),
        }))
    }

    pub(crate) fn http(&self) -> Option<&Http> {
        match &self.transport {
            Transport::Http(http) => Some(http),
            Transport::Stdio { .. } => None,
        }
    }

    /// The user's own key, if it was opened with one.
    fn key(&self) -> Option<&Arc<SessionKey>> {
        match &self.transport {
            Transport::Http(http) => http.endpoint.key.as_ref(),
            Transport::Stdio { key, .. } => key.as_ref(),
        }
    }

    /// Whether this is HTTP with no session.
    pub(crate) fn is_stateless(&self) -> bool {
        self.http().is_some_and(|http| http.era == Era::Modern)
    }

    /// Whether it serves all tenants, whatever `share` says.
    pub(crate) fn is_shared(&self) -> bool {
        self.is_stateless() && self.tenant.is_everyone()
    }

    /// Sends a notification or a response.
    pub(crate) async fn tell(self: &Arc<Self>, message: Json) -> Result<()> {
        self.server.promptly(self.deliver(message, Default::default(), None)).await
    }

    /// [`Self::tell`], without waiting. A server that reads too slowly loses the message, and
    /// `on_sent` is then never called.
    fn tell_soon(self: &Arc<Self>, message: Json, on_sent: impl FnOnce() + Send + 'static) {
        if let Transport::Stdio { input, .. } = &self.transport
            && input.try_send(message.clone()).is_ok()
        {
            return on_sent();
        }
        let Ok(permit) = self.unawaited.clone().try_acquire_owned() else { return };
        let connection = self.clone();
        self.in_background(async move {
            match connection.tell(message).await {
                Ok(()) => on_sent(),
                Err(error) => {
                    tracing::debug!(server = connection.server.name(), %error, "a message was not sent");
                }
            }
            drop(permit);
        });
    }

    /// Answers a server's request without waiting.
    pub(crate) fn answer_soon(self: &Arc<Self>, id: RequestId, reply: Reply) {
        self.tell_soon(Response { id: Some(id), reply }.to_json(), || {});
    }

    /// Runs `work` until the connection is closed. Safe to call while the runtime is going down.
    pub(crate) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(self.closed.clone().run_until_cancelled_owned(work));
        }
    }

    /// Closes the connection, and waits until its process is gone.
    pub(crate) async fn close(&self) {
        self.closed.cancel();
        if let Transport::Stdio { exited, .. } = &self.transport {
            exited.cancelled().await;
        }
    }

    /// Ends the connection because the channel that all requests share has ended.
    fn fail(&self, error: &Error) {
        self.closed.cancel();
        for inbox in self.inboxes.lock().values() {
            inbox.end(Err(error.clone()));
        }
    }

    /// Writes a message. For a request, it then reads what comes on its `own` channel, if it has one.
    async fn deliver(
        self: &Arc<Self>,
        message: Json,
        headers: ::http::HeaderMap,
        own: Option<&Arc<Inbox>>,
    ) -> Result<()> {
        if let Some(key) = self.key()
            && !Box::pin(key.is_current()).await?
        {
            self.closed.cancel();
        }
        if self.closed.is_cancelled() {
            return Err(Error::session_ended());
        }
        match &self.transport {
            Transport::Http(http) => http.post(self, message, headers, own).await,
            Transport::Stdio { input, .. } => {
                input.send(message).await.map_err(|_| Error::session_ended())
            }
        }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}
