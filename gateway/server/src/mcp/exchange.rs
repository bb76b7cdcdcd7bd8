//! One request of either era, from its method to its response.

use std::mem::take;
use std::sync::Arc;

use http::{HeaderMap, StatusCode};
use lockgate_engine::{Answer, CallRequest, Caller, Engine, Outlet, Presence, TraceHeaders};
use lockgate_wire::{
    Client, InputResponse, ListKind, Notification, Object, Params, Reply, Request, Response,
    Revision, RpcError, code, method, toward_client,
};
use tokio::sync::watch;
use tracing::debug;

use super::Endpoint;
use super::legacy::Session;
use super::stream::Writer;
use crate::request::Sender;

/// A request that has passed its transport's checks, and the way back to its client.
pub(super) struct Exchange {
    pub(super) engine: Engine,
    pub(super) caller: Caller,
    idempotency_key: Option<String>,
    era: Era,
    pub(super) writer: Arc<Writer>,
    pub(super) outlet: Outlet,
}

pub(super) enum Era {
    /// With the headers that mirror arguments.
    Modern(HeaderMap),
    Legacy(Arc<Session>),
}

impl Endpoint {
    /// Answers the request in a task of its own, which a client that hangs up cannot cut short.
    pub(super) fn spawn(
        &self,
        sender: &Sender,
        client: Arc<Client>,
        era: Era,
        mut request: Request,
        writer: Arc<Writer>,
    ) {
        let presence = writer.presence();
        if let Era::Legacy(session) = &era {
            session.track(&request.id, &presence);
        }
        let stream = writer.stream.clone();
        let sink = move |notification: Notification| {
            stream.send(notification.to_json());
        };
        let mut exchange = Exchange {
            outlet: Outlet::new(sink, presence.subscribe(), &request.params.meta, client.log_level),
            engine: self.engine.clone(),
            caller: sender.caller(client),
            idempotency_key: sender.idempotency_key.clone(),
            era,
            writer,
        };
        let trace = sender.trace.clone();
        let outlet = exchange.outlet.clone();
        // Boxed, since spawning copies a future many times over.
        let answering = Box::pin(async move { exchange.run(&mut request, trace, &presence).await });
        tokio::spawn(async move {
            answering.await;
            outlet.finish().await;
        });
    }
}

impl Exchange {
    /// It borrows, since a future keeps room for its arguments twice, and thousands may wait.
    async fn run(
        &mut self,
        Request { id, method, params }: &mut Request,
        trace: Option<TraceHeaders>,
        presence: &watch::Sender<Presence>,
    ) {
        let method: &str = method;
        let revision = self.revision();
        // A method that a client has made up could be any text.
        let name = if method::is_known(method) { method } else { "other" };
        debug!(principal = %self.caller.principal.id(), method = name, "an MCP request arrives");
        let serving =
            self.engine.telemetry().serving((&*id, method, &mut *params), revision, trace);
        let named = self.engine.name_run(&mut self.caller, &params.meta).await;
        let reply = match (named, method) {
            (Err(error), _) => Err(error),
            (_, method::CALL_TOOL | method::GET_PROMPT | method::READ_RESOURCE) => {
                self.call(method, params).await
            }
            // Most requests are calls, whose tasks need not be as large as any other's.
            _ => Box::pin(self.dispatch(method, take(params))).await,
        };
        self.outlet.close();
        self.engine.telemetry().served(serving, &reply);
        let presence = *presence.borrow();
        debug!(method = name, is_error = reply.is_err(), ?presence, "an MCP request is answered");
        if presence == Presence::Cancelled {
            return;
        }
        let reply = toward_client::reply(revision, method, reply);
        let status = self.status(&reply);
        let response = Response { id: Some(id.clone()), reply };
        // A list is the gateway's own text. A slice of a server's would keep all of that.
        let message = match ListKind::of_method(method) {
            Some(kind) => response.to_pieces(kind.member()),
            None => response.to_json().into(),
        };
        self.writer.respond(message, status);
    }

    async fn dispatch(&self, method: &str, mut params: Params) -> Reply {
        let Self { engine, caller, .. } = self;
        if let Some(kind) = ListKind::of_method(method) {
            if params.members.string("cursor").is_some_and(|cursor| !cursor.is_empty()) {
                let why = "Invalid cursor: the gateway gives every list as one page";
                return Err(RpcError::invalid_params(why));
            }
            return engine.list(caller, kind).await;
        }
        match (method, &self.era) {
            (method::COMPLETE, _) => engine.complete(caller, params).await,
            (method::DISCOVER, Era::Modern(_)) => {
                Ok(toward_client::greeting(self.revision(), engine.greeting(caller).await))
            }
            (method::GET_TASK | method::UPDATE_TASK | method::CANCEL_TASK, Era::Modern(_)) => {
                caller.client.check_accepts_tasks()?;
                let id = params.required("taskId")?;
                if method == method::GET_TASK {
                    let task = engine.task(caller, &id).await?;
                    return Ok(toward_client::task(self.revision(), &task));
                } else if method == method::UPDATE_TASK {
                    let responses = InputResponse::take_usable(&mut params);
                    engine.update_task(caller, &id, responses).await?;
                } else {
                    engine.cancel_task(caller, &id).await?;
                }
                Ok(Object::new())
            }
            (_, Era::Legacy(session)) if method::is_known(method) => {
                self.legacy_method(session, method, params).await
            }
            _ => engine.pass_through(caller, method, params).await,
        }
    }

    /// Fails with the reply to a request that is no call.
    fn call_request(&self, method: &str, params: Params) -> Result<CallRequest, Reply> {
        let as_task = method == method::CALL_TOOL
            && self.revision() == Revision::V2025_11_25
            && params.members.has("task");
        let mut request =
            CallRequest::parse(method, params, self.idempotency_key.clone()).map_err(Err)?;
        request.as_task = as_task;
        if let Era::Modern(mirrored) = &self.era {
            request.mirrored = Some(mirrored.clone());
        }
        request.unwrapped(&self.caller.route).map_err(Ok)
    }

    async fn call(&self, method: &str, params: &mut Params) -> Reply {
        let mut request = match self.call_request(method, take(params)) {
            Ok(request) => request,
            Err(reply) => return reply,
        };
        loop {
            match (self.engine.call(&self.caller, &request, &self.outlet).await, &self.era) {
                (Answer::Reply(reply), _) => return reply,
                (Answer::Task(task), _) => {
                    return Ok(toward_client::task_created(self.revision(), &task));
                }
                (Answer::Input { requests, state }, Era::Modern(_)) => {
                    return Ok(toward_client::input_required(&requests, &state));
                }
                // The gateway makes the next round itself, on the legacy client's behalf.
                (Answer::Input { requests, state }, Era::Legacy(session)) => {
                    request.responses = Box::pin(self.ask(session, requests, None)).await;
                    request.state = Some(state);
                }
            }
        }
    }

    pub(super) fn revision(&self) -> Revision {
        self.caller.client.revision
    }

    /// A legacy client takes any status but 200 for a fault of the transport, and 404 as leave to
    /// send the request again.
    fn status(&self, reply: &Reply) -> StatusCode {
        let (Era::Modern(_), Err(error)) = (&self.era, reply) else { return StatusCode::OK };
        match error.code {
            code::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
            code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_REVISION => {
                StatusCode::BAD_REQUEST
            }
            _ => StatusCode::OK,
        }
    }
}
