use http::StatusCode;
use lockgate_tests::{ALLOW_ALL, Gate, Mock, Revision, Value, eventually, json, string};

use super::metric;
use crate::outbox::receiver::Receiver;

const TRACE: &str = "0123456789abcdef0123456789abcdef";
const CALLER: &str = "00000000000000aa";

fn traceparent(span: &str, flags: &str) -> String {
    format!("00-{TRACE}-{span}-{flags}")
}

async fn traced(collector: &Receiver, more: &str) -> Gate {
    let config = format!("[tracing]\nurl = '{}'\n{more}", collector.url("/v1/traces"));
    Gate::setup().server("pay", Mock::modern()).config(&config).start().await
}

fn spans(collector: &Receiver) -> Vec<Value> {
    let batches = collector.all().into_iter().map(|it| it.json());
    let spans = batches.map(|mut it| it["resourceSpans"][0]["scopeSpans"][0]["spans"].take());
    spans.flat_map(|it| it.as_array().unwrap().clone()).collect()
}

fn attribute(span: &Value, key: &str) -> String {
    let found = span["attributes"].as_array().unwrap().iter().find(|it| it["key"] == key);
    string(&found.unwrap_or_else(|| panic!("no {key} in {span}"))["value"]["stringValue"])
}

#[tokio::test]
async fn a_trace_runs_from_the_callers_meta_through_two_spans_to_the_server_without_arguments() {
    let collector = Receiver::up().await;
    let mut gate = traced(&collector, "headers.x-team = 'blue'").await;
    let meta = json!({"traceparent": traceparent(CALLER, "01")});
    let call = json!({"name": "pay__echo", "arguments": {"word": "private"}, "_meta": meta});
    gate.agent("ci").request("tools/call", call).await.text();
    gate.stop().await;

    let [sent, served] = &spans(&collector)[..] else { panic!("{:?}", spans(&collector)) };
    assert_eq!([&served["name"], &sent["name"]], ["tools/call pay__echo", "tools/call echo"]);
    assert_eq!([&served["kind"], &sent["kind"]], [2, 3]);
    assert_eq!([&served["traceId"], &sent["traceId"]], [TRACE; 2]);
    assert_eq!(served["parentSpanId"], CALLER);
    assert_eq!(sent["parentSpanId"], served["spanId"]);
    let seen = gate.server("pay").sees("tools/call", 1).await;
    assert_eq!(seen.params()["_meta"]["traceparent"], traceparent(&string(&sent["spanId"]), "01"));

    assert_eq!(attribute(served, "mcp.method.name"), "tools/call");
    assert_eq!(attribute(sent, "gen_ai.tool.name"), "echo");
    assert_eq!(attribute(sent, "lockgate.call.id"), gate.records("call.started")[0]["call"]);
    for batch in collector.all() {
        assert_eq!(batch.header("x-team"), "blue");
        assert!(!batch.body.contains("private") && !batch.body.contains("secret-of"));
    }
}

#[tokio::test]
async fn a_header_is_continued_too_and_the_callers_choice_to_sample_stands() {
    let collector = Receiver::up().await;
    let mut gate = traced(&collector, "sample = 0").await;
    let agent = || gate.agent("ci").speaking(Revision::LEGACY);
    agent().call("pay__echo", json!({})).await.text();
    for flags in ["00", "01"] {
        let agent = agent().header("traceparent", &traceparent(CALLER, flags));
        agent.call("pay__fail", json!({})).await.refusal();
    }
    gate.stop().await;

    let [sent, served] = &spans(&collector)[..] else { panic!("{:?}", spans(&collector)) };
    assert_eq!(served["parentSpanId"], CALLER);
    assert_eq!(
        (attribute(sent, "error.type"), &sent["status"]["code"]),
        ("tool_error".into(), &json!(2))
    );
    let unsampled = gate.server("pay").sees("tools/call", 2).await;
    assert_eq!(unsampled.params()["_meta"]["traceparent"], traceparent(CALLER, "00"));
}

#[tokio::test]
async fn a_request_without_a_parent_begins_a_trace_whatever_the_environment_says() {
    let collector = Receiver::up().await;
    let config = format!("[tracing]\nurl = '{}'\nservice = 'door'", collector.url("/v1/traces"));
    let setup = Gate::setup().server("pay", Mock::modern()).config(&config);
    let setup = setup.env("OTEL_TRACES_SAMPLER", "always_off").env("OTEL_SERVICE_NAME", "other");
    let mut gate = setup.env("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "0").start().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    gate.stop().await;

    let [sent, served] = &spans(&collector)[..] else { panic!("{:?}", spans(&collector)) };
    assert_eq!(served["parentSpanId"], "");
    assert_eq!(sent["traceId"], served["traceId"]);
    assert_eq!(attribute(sent, "lockgate.server"), "pay");
    let nanos = |end: &str| string(&served[end]).parse::<u64>().unwrap();
    assert!(nanos("startTimeUnixNano") < nanos("endTimeUnixNano"));
    let batch = collector.all()[0].json();
    assert_eq!(attribute(&batch["resourceSpans"][0]["resource"], "service.name"), "door");
}

#[tokio::test]
async fn with_the_collector_away_calls_pass_and_their_spans_are_counted_as_dropped() {
    let collector = Receiver::down();
    let gate = traced(&collector, "").await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    let dropped =
        async || (metric(&gate, "lockgate_spans_dropped_total").await == 2.0).then_some(());
    eventually("two dropped spans", dropped).await;
}

#[tokio::test]
async fn a_batch_is_sent_again_after_429_or_503_and_not_after_500() {
    let statuses = [429, 503, 500, 200].map(|it| StatusCode::from_u16(it).unwrap());
    let collector =
        Receiver::answering(move |nth, _| (statuses[nth.min(4) - 1], [("retry-after", "1")])).await;
    let gate = traced(&collector, "").await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    let first = collector.nth(1).await.body;
    assert_eq!(collector.nth(3).await.body, first);
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    assert_ne!(collector.nth(4).await.body, first);
}

#[tokio::test]
async fn with_tracing_off_the_callers_trace_reaches_the_server_as_it_is() {
    let (gate, parent) = (Gate::start(ALLOW_ALL).await, traceparent(CALLER, "01"));
    let call = json!({"name": "pay__echo", "_meta": {"traceparent": parent}});
    gate.agent("ci").request("tools/call", call).await.text();
    let seen = gate.server("pay").sees("tools/call", 1).await;
    assert_eq!(seen.params()["_meta"]["traceparent"], parent);
}
