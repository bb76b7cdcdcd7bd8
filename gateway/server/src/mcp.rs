//! MCP over HTTP: which era and transport a request belongs to.

mod exchange;
mod legacy;
mod modern;
mod stream;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::{HeaderMap, Method, StatusCode, header};
use lockgate_engine::Engine;
use lockgate_identity::SharedRead;
use lockgate_wire::{Body, Message, Revision, RpcError, headers, meta, method};
use tokio_util::sync::CancellationToken;

use crate::listener::Request;
use crate::quota::Quotas;
use crate::request::{Sender, single_header};
use crate::response::{Rejection, Response, Result};

/// How the URL that a client of the old transport posts to names its session.
const OLD_SSE_QUERY: &str = "session=";

/// The MCP endpoint.
pub(crate) struct Endpoint {
    pub(crate) engine: Engine,
    /// Anybody may ask for it, and it takes a turn of the store's writer.
    pub(crate) readiness: SharedRead<bool>,
    sessions: Arc<legacy::Sessions>,
    /// Ends the streams that would otherwise stay open for ever.
    stop: CancellationToken,
}

/// What a route makes of a request. It is waited for once the request is let go, since its head
/// keeps a whole read buffer.
pub(crate) type Served = BoxFuture<'static, Response>;

/// The forms of answer that a client takes.
#[derive(Clone, Copy)]
struct Accept {
    json: bool,
    events: bool,
}

impl Endpoint {
    pub(crate) fn new(engine: Engine, quotas: Arc<Quotas>, stop: CancellationToken) -> Arc<Self> {
        let sessions = legacy::Sessions::new(engine.clone(), quotas);
        Arc::new(Self { engine, readiness: SharedRead::default(), sessions, stop })
    }

    /// `is_old_sse` if the route is for the transport of 2024-11-05 alone.
    pub(crate) async fn serve(
        &self,
        sender: Sender,
        request: Request,
        is_old_sse: bool,
    ) -> Result<Served> {
        let (head, mut body) = request.into_parts();
        let headers = &head.headers;
        let revision = single_header(headers, headers::PROTOCOL_VERSION.as_str())?;
        let session = single_header(headers, headers::SESSION_ID.as_str())?;
        let says_modern = revision.and_then(Revision::parse).is_some_and(Revision::is_modern);
        let accept = Accept::of(headers);

        if head.method != Method::POST {
            let not_allowed = |why| Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, why));
            // On the common route, a client of the old transport is one that names nothing.
            let names_nothing = session.is_none() && revision.is_none();
            let response = match head.method {
                Method::GET if is_old_sse || (names_nothing && accept.events) => {
                    Ok(self.open_old_sse(&sender, head.uri.path()))
                }
                _ if says_modern => not_allowed("this revision has only POST"),
                Method::GET if !accept.events => {
                    not_allowed("GET needs `Accept: text/event-stream`")
                }
                Method::GET => Box::pin(self.open_stream(&sender, session, headers)).await,
                Method::DELETE => Box::pin(self.sessions.end(&sender, session)).await,
                _ => not_allowed("MCP has POST, GET and DELETE"),
            };
            return response.map(now);
        }

        if !headers::has_content_type(headers, "application/json") {
            let why = "Content-Type must be application/json";
            return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
        }
        let text = sender.message(&mut body, &self.engine.config().limits).await?;
        let body =
            Body::from_client(text).map_err(|it| Rejection { id: it.id, ..it.error.into() })?;
        let query = head.uri.query().unwrap_or_default();
        if let Some(session) = query.strip_prefix(OLD_SSE_QUERY) {
            return Box::pin(self.post_old_sse(&sender, session, body)).await;
        }
        if !accept.json && !accept.events {
            let why = "Accept must list application/json and text/event-stream";
            return Err(Rejection::new(StatusCode::NOT_ACCEPTABLE, why));
        }
        let request = match &body {
            Body::Single(Message::Request(request)) => Some(request),
            _ => None,
        };
        let id = request.map(|request| request.id.clone());
        let names_revision = request.is_some_and(|it| it.params.meta.has(meta::PROTOCOL_VERSION));
        let served = if says_modern || (names_revision && session.is_none()) {
            self.post_modern(&sender, headers, body, accept).await
        } else if let Some(request) = request.filter(|it| it.method == method::INITIALIZE) {
            Box::pin(self.initialize(&sender, request)).await
        } else if let Some(unknown) = revision.filter(|it| Revision::parse(it).is_none()) {
            Err(RpcError::unsupported_revision(unknown).into())
        } else {
            Box::pin(self.post_legacy(&sender, session, id.as_ref(), body, accept)).await
        };
        served.map_err(|rejection| Rejection { id, ..rejection })
    }
}

/// A response that needs no waiting for.
pub(crate) fn now(response: Response) -> Served {
    Box::pin(std::future::ready(response))
}

/// The answer to a POST that is owed no response.
fn accepted() -> Served {
    now(crate::response::empty(StatusCode::ACCEPTED))
}

impl Accept {
    fn of(headers: &HeaderMap) -> Self {
        // What the protocol has clients send.
        if headers.get(header::ACCEPT).is_some_and(|it| it == "application/json, text/event-stream")
        {
            return Self { json: true, events: true };
        }
        let takes = |names: [&str; 3]| {
            let lists = headers.get_all(header::ACCEPT).iter().flat_map(|list| list.to_str());
            let ranges = lists.flat_map(|list| list.split(','));
            let mut types = ranges.filter_map(|range| range.split(';').next());
            !headers.contains_key(header::ACCEPT)
                || types.any(|it| names.iter().any(|name| it.trim().eq_ignore_ascii_case(name)))
        };
        Self {
            json: takes(["application/json", "application/*", "*/*"]),
            events: takes(["text/event-stream", "text/*", "*/*"]),
        }
    }
}
