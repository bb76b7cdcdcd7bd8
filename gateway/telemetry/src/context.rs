//! W3C Trace Context: which trace a request belongs to.

use std::collections::HashMap;

use http::HeaderMap;
use lockgate_wire::Object;
use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanContext, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;

use crate::Telemetry;

const PARENT: &str = "traceparent";
const STATE: &str = "tracestate";
/// The longest `tracestate` that the standard asks to have passed on.
const LONGEST_STATE: usize = 512;
/// The hex digits of a `traceparent`'s version, trace, span and flags.
const DIGITS: [usize; 4] = [2, 32, 16, 2];

/// The trace that an HTTP request's headers name.
#[derive(Debug, Clone)]
pub struct TraceHeaders {
    parent: Context,
    state: Option<String>,
}

impl Telemetry {
    /// What `headers` say of a trace, if tracing is on.
    pub fn trace_in(&self, headers: &HeaderMap) -> Option<TraceHeaders> {
        self.exporter.as_ref()?;
        let text = |name| headers.get(name)?.to_str().ok();
        let state = text(STATE).filter(|it| it.len() <= LONGEST_STATE).map(str::to_owned);
        Some(TraceHeaders { parent: parse(text(PARENT)?)?, state })
    }
}

impl TraceHeaders {
    /// Moves the trace to `meta`, where MCP carries it.
    pub(crate) fn move_to(self, meta: &mut Object) -> Context {
        write(self.parent.span().span_context(), meta);
        match self.state {
            Some(state) => meta.set(STATE, state.as_str()),
            None => drop(meta.remove(STATE)),
        }
        self.parent
    }
}

/// The parent that `meta` names.
pub(crate) fn read(meta: &Object) -> Option<Context> {
    parse(&meta.string(PARENT)?)
}

/// Names `span` as the parent. Any `tracestate` passes on as it came.
pub(crate) fn write(span: &SpanContext, meta: &mut Object) {
    let context = Context::new().with_remote_span_context(span.clone());
    let mut fields = HashMap::new();
    TraceContextPropagator::new().inject_context(&context, &mut fields);
    if let Some(parent) = fields.get(PARENT) {
        meta.set(PARENT, parent.as_str());
    }
}

fn parse(text: &str) -> Option<Context> {
    // The propagator takes short and signed numbers, which the standard does not. It also gets
    // no more than one of the fields that a later version may add, since it collects them all.
    let fields: Vec<_> = text.split('-').take(DIGITS.len() + 1).collect();
    let is_hex = |(field, digits): (&&str, usize)| {
        field.len() == digits && field.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    };
    if !fields.iter().zip(DIGITS).all(is_hex) {
        return None;
    }
    let carrier = HashMap::from([(PARENT.to_owned(), fields.join("-"))]);
    let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
    context.has_active_span().then_some(context)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed_on(traceparent: &str) -> Option<String> {
        let mut meta = Object::new();
        write(parse(traceparent)?.span().span_context(), &mut meta);
        meta.read(PARENT)
    }

    #[test]
    fn only_a_well_formed_traceparent_is_continued() {
        let text = format!("00-{:032x}-{:016x}-01", 0xab, 0xcd);
        assert_eq!(passed_on(&text).as_ref(), Some(&text));
        assert_eq!(passed_on(&format!("01{}-more", &text[2..])).as_ref(), Some(&text));
        for wrong in [
            format!("{text}-more"),
            format!("ff{}", &text[2..]),
            text.to_uppercase(),
            text.replace("ab", "00"),
            text.replace("cd", "00"),
            text.replace("-01", "-+1"),
            text.replace("-01", ""),
            text[1..].to_owned(),
            String::new(),
        ] {
            assert_eq!(passed_on(&wrong), None, "{wrong}");
        }
    }
}
