//! One tenant's use of a server.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lockgate_core::{FromServer, ToServer};
use lockgate_wire::{Client, Params, Reply, method, toward_server};
use tokio::time::timeout;
use tracing::debug;

use crate::resend::is_call;
use crate::server::Server;
use crate::session::Session;
use crate::{Description, Error, Kind, Resend, Result, Tenant, Upstream};

/// A server that is busy, or ignores pings, gets its call after this all the same.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// A tenant's session, which is not idle while this lives. If the session is lost, the link goes
/// on in a new one.
#[derive(Clone, derive_more::Debug)]
#[debug("{upstream:?}")]
pub struct Link {
    pub(crate) upstream: Upstream,
    pub(crate) tenant: Tenant,
    pub(crate) session: Arc<Session>,
}

impl Link {
    /// What the server says of itself.
    pub fn description(&self) -> FromServer<Arc<Description>> {
        FromServer::new(self.session.description.clone())
    }

    /// Whether the server can make a task of a call.
    pub fn has_tasks(&self) -> bool {
        self.session.description.has_tasks
    }

    /// Sends a request that is not a call, such as `completion/complete`.
    pub async fn request(
        &self,
        method: &str,
        params: ToServer<Params>,
        client: &Client,
    ) -> Result<FromServer<Reply>> {
        let params = params.into_inner();
        if is_call(method) {
            return Err(Error::new(Kind::Setup, format!("`{method}` is sent only with a permit")));
        }
        let limit = self.server().config.idle_timeout;
        let reply = timeout(limit, self.clone().ask(method, &params, client)).await;
        match reply.map_err(|_| Error::timeout("idle_timeout", limit))?? {
            Ok(result) => Ok(FromServer::new(Ok(toward_server::complete(result)?))),
            error => Ok(FromServer::new(error)),
        }
    }

    pub(crate) fn server(&self) -> &Arc<Server> {
        &self.session.connection.server
    }

    /// Sends a request that hears nothing but its reply, and once more if [`Self::recover`] allows.
    pub(crate) async fn ask(
        &mut self,
        method: &str,
        params: &Params,
        client: &Client,
    ) -> Result<Reply> {
        let resend = Resend::of(method);
        let mut is_first = true;
        loop {
            self.prepare(resend).await?;
            match self.session.send(method, params.clone(), client).reply().await {
                Err(error) if self.recover(&error, resend) && mem::take(&mut is_first) => {}
                outcome => return outcome,
            }
        }
    }

    /// Moves to a new session if this one is lost. What cannot be sent again should not be the
    /// first to find that out, so a ping goes before it.
    pub(crate) async fn prepare(&mut self, resend: Resend) -> Result<()> {
        if resend == Resend::Never
            && !self.session.is_lost()
            && self.session.connection.is_in_doubt()
        {
            Box::pin(self.ping()).await?;
        }
        if self.session.is_lost() {
            self.session = self.upstream.session(&self.tenant).await?;
        }
        Ok(())
    }

    /// Gives up a session that `error` shows to be of no more use. True if the request may be sent
    /// again in the next.
    pub(crate) fn recover(&self, error: &Error, resend: Resend) -> bool {
        if !error.wants_new_session() {
            return false;
        }
        debug!(server = self.server().name(), "renewing the session");
        self.session.connection.lost.cancel();
        resend == Resend::Harmless || !error.may_have_run()
    }

    async fn ping(&self) -> Result<()> {
        // The modern revision has no `ping`.
        let method = if self.session.is_modern() { method::DISCOVER } else { method::PING };
        let ping =
            self.session.send(method, Params::default(), &self.server().client(&self.tenant));
        match timeout(PING_TIMEOUT, ping.reply()).await {
            Ok(Err(error)) if error.is_about_credentials() => return Err(error),
            Ok(Err(error)) => _ = self.recover(&error, Resend::Harmless),
            _ => {}
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        *self.session.last_used.lock() = Instant::now();
    }
}
