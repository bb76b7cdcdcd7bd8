//! One tenant's use of a server.

use std::mem;
use std::sync::Arc;
use std::time::Instant;

use lockgate_core::{FromServer, ToServer};
use lockgate_wire::{Client, Params, Reply, toward_server};
use tokio::time::timeout;
use tracing::debug;

use crate::lost::Suspicion;
use crate::resend::is_call;
use crate::server::Server;
use crate::session::Session;
use crate::{Description, Error, Kind, Resend, Result, Tenant, Upstream};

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
            let outcome = self.session.send(method, params.clone(), client).reply().await;
            let may_repeat = match &outcome {
                Ok(Ok(_)) => false,
                Err(error) if self.recover(error, resend) => true,
                _ => resend == Resend::Harmless && self.is_suspect() && self.proves_lost().await,
            };
            if !(may_repeat && mem::take(&mut is_first)) {
                return outcome;
            }
        }
    }

    /// Moves to a new session if this one is lost. What cannot be sent again should not be the
    /// first to find that out, so a ping goes before it.
    pub(crate) async fn prepare(&mut self, resend: Resend) -> Result<()> {
        let is_in_doubt = resend == Resend::Never && self.session.connection.is_in_doubt();
        if (is_in_doubt || self.is_suspect()) && !self.session.is_lost() {
            Box::pin(self.check()).await?;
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

    fn is_suspect(&self) -> bool {
        self.session.connection.suspicion() != Suspicion::None
    }

    async fn proves_lost(&self) -> bool {
        Box::pin(self.check()).await.is_ok() && self.session.is_lost()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        *self.session.last_used.lock() = Instant::now();
    }
}
