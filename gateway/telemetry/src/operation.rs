//! The two things that are timed and traced: serving a request, and sending a call.

use std::time::Instant;

use lockgate_config::ServerName;
use lockgate_wire::{Object, Params, Reply, RequestId, Revision, method};
use opentelemetry::trace::SpanKind;

use crate::metrics::Label;
use crate::span::Span;
use crate::{Telemetry, TraceHeaders, context};

/// What stands for a method or an error code that its sender has made up.
const OTHER: &str = "_OTHER";
/// The error codes of JSON-RPC itself.
const CODES: [(i64, &str); 5] = [
    (-32700, "-32700"),
    (-32600, "-32600"),
    (-32601, "-32601"),
    (-32602, "-32602"),
    (-32603, "-32603"),
];

/// The states in which the gateway answers for a call itself.
const STATES: [&str; 11] = [
    "held",
    "approved",
    "started",
    "denied",
    "rejected",
    "expired",
    "withdrawn",
    "cancelled",
    "unknown",
    "failed",
    "completed",
];

/// A client's request that has not been answered.
#[derive(Debug)]
#[must_use]
pub struct Serving(Operation);

/// A call that is out at its server.
#[derive(Debug)]
#[must_use]
pub struct Sending(Operation, ServerName);

#[derive(Debug)]
struct Operation {
    method: &'static str,
    began: Instant,
    /// Boxed, since most have none, and thousands may wait.
    span: Option<Box<Span>>,
}

impl Telemetry {
    /// Begins to serve a request. If it is traced, its `_meta` names our span from here on.
    pub fn serving(
        &self,
        (id, method, params): (&RequestId, &str, &mut Params),
        revision: Revision,
        headers: Option<TraceHeaders>,
    ) -> Serving {
        let method = method::ALL.iter().copied().find(|known| *known == method).unwrap_or(OTHER);
        let span = self.exporter.as_ref().and_then(|exporter| {
            let meta = &mut params.meta;
            let parent = context::read(meta).or_else(|| headers.map(|it| it.move_to(meta)));
            let parent = parent.unwrap_or_default();
            let target = params.members.string("name");
            let name = (method, target.as_deref());
            let mut span = Span::begin(&exporter.tracer, SpanKind::Server, &parent, name, meta)?;
            let id = id.as_json();
            span.set("jsonrpc.request.id", id.as_string().as_deref().unwrap_or(id.text()));
            span.set("mcp.protocol.version", &revision.to_string());
            span.set("network.transport", "tcp");
            span.set("network.protocol.name", "http");
            Some(Box::new(span))
        });
        Serving(Operation { method, began: Instant::now(), span })
    }

    /// Ends a request with its reply.
    pub fn served(&self, Serving(mut operation): Serving, reply: &Reply) {
        let error = operation.error_in(reply).map(|error| state_in(reply).unwrap_or(error));
        let method = operation.method;
        let took = operation.end(error);
        let labels = [("mcp_method_name", method), ("error_type", error.unwrap_or_default())];
        let labels = labels.map(|(key, word)| (key, Label::Word(word)));
        self.durations.serving.get_or_create(&labels).observe(took);
    }

    /// Begins to send the call `id`. If its request was traced, `meta` names our span from here on.
    pub fn sending(
        &self,
        (id, method, target): (&str, &'static str, &str),
        server: &ServerName,
        meta: &mut Object,
    ) -> Sending {
        let span = self.exporter.as_ref().and_then(|exporter| {
            let parent = context::read(meta)?;
            let name = (method, Some(target));
            let mut span = Span::begin(&exporter.tracer, SpanKind::Client, &parent, name, meta)?;
            span.set("lockgate.call.id", id);
            span.set("lockgate.server", server);
            Some(Box::new(span))
        });
        Sending(Operation { method, began: Instant::now(), span }, server.clone())
    }

    /// Ends a call with its server's reply, or with the state in which it was left without one.
    pub fn sent(&self, sending: Sending, outcome: Result<&Reply, &'static str>) {
        let Sending(mut operation, server) = sending;
        let error = outcome.map_or_else(Some, |reply| operation.error_in(reply));
        let labels = [
            ("mcp_method_name", Label::Word(operation.method)),
            ("server", Label::Server(server)),
            ("error_type", Label::Word(error.unwrap_or_default())),
        ];
        let took = operation.end(error);
        self.durations.sending.get_or_create(&labels).observe(took);
    }
}

impl Operation {
    /// Returns the seconds that it took.
    fn end(self, error: Option<&str>) -> f64 {
        if let Some(span) = self.span {
            span.end(error);
        }
        self.began.elapsed().as_secs_f64()
    }

    /// An error's message may repeat an argument, so only its code is taken.
    fn error_in(&mut self, reply: &Reply) -> Option<&'static str> {
        let code = match reply {
            Ok(result) => return result.is_true("isError").then_some("tool_error"),
            Err(error) => error.code,
        };
        if let Some(span) = &mut self.span {
            span.set("rpc.response.status_code", &code.to_string());
        }
        Some(CODES.iter().find(|known| known.0 == code).map_or(OTHER, |known| known.1))
    }
}

/// The state of a call for which `reply` is the gateway's own word, and not its server's.
fn state_in(reply: &Reply) -> Option<&'static str> {
    let about = match reply {
        Ok(result) => result.object("_meta")?,
        Err(error) => error.data.as_ref()?.as_object()?,
    };
    let state = about.object("lockgate/call")?.string("state")?;
    STATES.into_iter().find(|known| **known == *state)
}
