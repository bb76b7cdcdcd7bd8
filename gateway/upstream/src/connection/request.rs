//! One request, from its sending to its reply.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse};
use http::HeaderMap;
use lockgate_wire::{Json, Object, Params, Reply, Request, headers, meta, method, toward_server};
use tracing::debug;

use super::{Connection, Inbound, Waiter};
use crate::Result;

/// A request on its way. It is sent when first polled, and cancelled when dropped unanswered.
pub(crate) struct InFlight {
    /// Declared first, so that the request stops counting as in flight before its stream closes.
    pub(crate) waiter: Waiter,
    /// Writes the request, and fills its inbox from its own channel.
    delivery: Fuse<BoxFuture<'static, Result<()>>>,
}

impl Connection {
    /// Sends a request of the gateway's own, and returns its result.
    pub(crate) async fn ask(self: &Arc<Self>, method: &str, params: Params) -> Result<Object> {
        self.send(method, params).reply().await?.map_err(|error| self.server.rejected(error))
    }

    /// The parameters of a modern request that the gateway makes for itself.
    pub(crate) fn introduced(&self, members: Object) -> Params {
        let mut params = Params::from(members);
        toward_server::introduce(&mut params.meta, &self.server.client(&self.tenant), false);
        params
    }

    pub(crate) fn send(self: &Arc<Self>, method: &str, params: Params) -> InFlight {
        self.send_with(method, params, HeaderMap::new(), false)
    }

    /// `headers` are its `Mcp-Param-*`. `progress` is asked for under the request's id.
    pub(crate) fn send_with(
        self: &Arc<Self>,
        method: &str,
        mut params: Params,
        mut headers: HeaderMap,
        progress: bool,
    ) -> InFlight {
        self.usage.note(method, &params);
        let mut waiter = Waiter::new(self, method);
        let inbox = waiter.inbox.clone();
        let id = inbox.id;
        debug!(server = self.server.name(), method, id, "sending a request");
        if progress {
            params.meta.set(meta::PROGRESS_TOKEN, Json::of(&id));
        }
        let request = Request { id: id.into(), method: method.into(), params };
        if self.is_stateless() {
            headers::write(&request, &mut headers);
        }
        let message = request.to_json();
        let connection = self.clone();
        let delivery = async move { connection.deliver(message, headers, Some(&inbox)).await };

        // Without a session, closing the connection is the cancellation. A task has its own.
        let is_greeting = matches!(method, method::INITIALIZE | method::DISCOVER | method::PING);
        waiter.must_cancel = !self.is_stateless() && !is_greeting && !method.starts_with("tasks/");
        InFlight { waiter, delivery: delivery.boxed().fuse() }
    }
}

impl InFlight {
    /// The next thing that the request hears. A reply or an error is the last. Cancel-safe.
    pub(crate) async fn next(&mut self) -> Result<Inbound> {
        let Waiter { connection, inbox, .. } = &self.waiter;
        let next = tokio::select! {
            biased;
            Err(error) = &mut self.delivery, if !inbox.has_messages() => Err(error),
            next = self.waiter.next() => next,
        };
        let server = connection.server.name();
        match &next {
            Ok(Inbound::Reply(reply)) => {
                debug!(server, id = inbox.id, is_error = reply.is_err(), "the server answered");
                self.waiter.must_cancel = false;
            }
            Err(error) => {
                debug!(server, id = inbox.id, %error, may_have_run = error.may_have_run(), "a request failed");
                self.waiter.must_cancel &= error.may_have_run();
            }
            Ok(_) => {}
        }
        next
    }

    /// The reply of a request that wants to hear nothing else.
    pub(crate) async fn reply(mut self) -> Result<Reply> {
        loop {
            if let Inbound::Reply(reply) = self.next().await? {
                return Ok(reply);
            }
        }
    }
}
