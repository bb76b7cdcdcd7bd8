//! One span, in OpenTelemetry's conventions for MCP.

use lockgate_wire::{Object, method};
use opentelemetry::trace::{Span as _, SpanKind, Status, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::trace::SdkTracer;

use crate::context;

/// Characters of an attribute. A caller chooses some, and the queue must stay small.
const LONGEST_VALUE: usize = 256;

/// It is exported when it is dropped. Boxed, so that a call that has none keeps no room for it.
#[derive(Debug)]
pub(crate) struct Span(Box<opentelemetry_sdk::trace::Span>);

impl Span {
    /// A span of `method`, on the tool or prompt `target`, if its trace is sampled. `meta` names it
    /// from here on.
    pub(crate) fn begin(
        tracer: &SdkTracer,
        kind: SpanKind,
        parent: &Context,
        (method, target): (&'static str, Option<&str>),
        meta: &mut Object,
    ) -> Option<Self> {
        let span = tracer.span_builder(method).with_kind(kind).start_with_context(tracer, parent);
        if !span.is_recording() {
            return None;
        }
        context::write(span.span_context(), meta);
        let mut span = Self(Box::new(span));
        span.set("mcp.method.name", method);
        let (key, target) = match (method, target) {
            (method::CALL_TOOL, Some(tool)) => {
                span.set("gen_ai.operation.name", "execute_tool");
                ("gen_ai.tool.name", tool)
            }
            (method::GET_PROMPT, Some(prompt)) => ("gen_ai.prompt.name", prompt),
            _ => return Some(span),
        };
        span.0.update_name(format!("{method} {target:.LONGEST_VALUE$}"));
        span.set(key, target);
        Some(span)
    }

    pub(crate) fn set(&mut self, key: &'static str, value: &str) {
        self.0.set_attribute(KeyValue::new(key, format!("{value:.LONGEST_VALUE$}")));
    }

    pub(crate) fn end(mut self, error: Option<&str>) {
        if let Some(error) = error {
            self.set("error.type", error);
            // A description might repeat an argument.
            self.0.set_status(Status::error(""));
        }
        self.0.end();
    }
}
