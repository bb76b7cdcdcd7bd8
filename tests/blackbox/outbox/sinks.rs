//! Streaming the log to a SIEM.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use http::StatusCode;
use lockgate_tests::{Gate, Setup, Value, eventually, string};
use parking_lot::Mutex;

use super::collector::{Collector, Conduct};
use super::receiver::Receiver;
use super::{pass_calls, setup};

fn parse(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The log as a sink should have it.
fn whole_log(gate: &Gate) -> Vec<Value> {
    let mut records = gate.records("");
    records.iter_mut().enumerate().for_each(|(index, record)| record["index"] = index.into());
    records
}

/// Waits until `received`, with repeats dropped, is the whole log.
async fn catches_up(gate: &Gate, received: impl Fn() -> Vec<Value>) {
    let has_all = async || {
        let by_index = received().into_iter().map(|record| (record["index"].as_u64(), record));
        by_index.collect::<BTreeMap<_, _>>().into_values().eq(whole_log(gate)).then_some(())
    };
    eventually("the sink to have every record", has_all).await;
}

fn with_syslog(collector: &Collector) -> Setup {
    let address = collector.port.address();
    setup(&format!("sinks.siem = {{ syslog = '{address}', ca_file = 'ca.pem' }}"))
        .file("ca.pem", &collector.pem)
}

/// The records in a collector's messages, whose headers must be those of RFC 5424.
fn collected(collector: &Collector) -> Vec<Value> {
    let record = |message: String| {
        let (header, json) = message.split_at(message.find('{').unwrap());
        let record = parse(json).remove(0);
        let (time, event) = (string(&record["time"]), string(&record["event"]));
        assert_eq!(header, format!("<110>1 {time} - lockgate - {event} - "));
        record
    };
    collector.messages().into_iter().map(record).collect()
}

#[tokio::test]
async fn a_sink_that_is_down_through_calls_and_a_crash_misses_nothing() {
    let mut siem = Receiver::down();
    let config = format!("sinks.siem.url = '{}'\nsinks.local.file = 'log.jsonl'", siem.url("/in"));
    let mut gate = setup(&config).start().await;
    pass_calls(&gate, 150).await;
    gate.kill_and_restart().await;
    pass_calls(&gate, 150).await;
    assert_eq!(gate.server("pay").calls("echo"), 300);

    siem.listen(|_, _| StatusCode::OK).await;
    let received = || siem.all().iter().flat_map(|batch| parse(&batch.body)).collect();
    catches_up(&gate, received).await;
    gate.stop().await;
    assert_eq!(received(), whole_log(&gate));
    assert!(siem.all().len() < 10, "{} batches", siem.all().len());
    assert_eq!(siem.all()[0].header("content-type"), "application/x-ndjson");
    let file = fs::read_to_string(gate.path("log.jsonl")).unwrap();
    catches_up(&gate, || file.lines().filter_map(|it| serde_json::from_str(it).ok()).collect())
        .await;
}

#[tokio::test]
async fn a_sink_skips_nothing_that_is_refused_and_sends_less_when_told_to() {
    let taken = Arc::<Mutex<Vec<Value>>>::default();
    let kept = taken.clone();
    let siem = Receiver::answering(move |nth, batch| match (nth, parse(&batch.body)) {
        (1, _) => StatusCode::UNAUTHORIZED,
        (2, _) => StatusCode::BAD_REQUEST,
        (_, records) if records.len() > 2 => StatusCode::PAYLOAD_TOO_LARGE,
        (_, records) => {
            kept.lock().extend(records);
            StatusCode::OK
        }
    })
    .await;
    let mut gate = setup("").start().await;
    pass_calls(&gate, 5).await;
    gate.stop().await;
    gate.configure(&format!("sinks.siem.url = '{}'", siem.url("/in")));
    gate.restart().await;

    catches_up(&gate, || taken.lock().clone()).await;
    let ids: Vec<_> = siem.all().iter().map(|it| it.header("idempotency-key").to_owned()).collect();
    assert!(ids[0] == ids[1] && ids[1] == ids[2] && ids[2] != ids[3], "{ids:?}");
}

#[tokio::test]
async fn a_file_has_each_record_once_over_a_rotation_a_restart_and_a_torn_line() {
    let mut gate = setup("sinks.local.file = 'log.jsonl'").start().await;
    pass_calls(&gate, 2).await;
    let read = |gate: &Gate, name| fs::read_to_string(gate.path(name)).unwrap_or_default();
    let has_both =
        async || (read(&gate, "log.jsonl").matches("call.ended").count() == 2).then_some(());
    eventually("both calls in the file", has_both).await;
    fs::rename(gate.path("log.jsonl"), gate.path("log.1")).unwrap();
    gate.stop().await;
    let torn = read(&gate, "log.jsonl") + r#"{"ind"#;
    gate.write("log.jsonl", &torn);
    gate.restart().await;
    gate.stop().await;

    let all = read(&gate, "log.1") + &read(&gate, "log.jsonl");
    assert_eq!(parse(&all.replace("{\"ind\n", "")), whole_log(&gate));
}

#[tokio::test]
async fn a_new_sink_without_backfill_begins_at_the_start_that_brought_it() {
    let mut gate = setup("").start().await;
    gate.stop().await;
    let before = gate.records("").len();
    gate.configure("sinks.local = { file = 'log.jsonl', format = 'ocsf', backfill = false }");
    gate.restart().await;
    gate.stop().await;

    let events = parse(&fs::read_to_string(gate.path("log.jsonl")).unwrap());
    assert_eq!(events.len(), gate.records("").len() - before);
    assert!(events.iter().all(|event| event["class_uid"] == 6003), "{events:?}");
}

#[tokio::test]
async fn syslog_loses_nothing_to_a_collector_that_leaves_or_dies() {
    let collector = Collector::start(&[Conduct::Leaves, Conduct::Dies, Conduct::Proper]).await;
    // A frame counts bytes, of which this name has more than characters.
    let policy = "[[rule]]\nname = 'größe'\ntools = ['pay/*']\neffect = 'allow'";
    let gate = with_syslog(&collector).policy(policy).start().await;
    pass_calls(&gate, 3).await;
    catches_up(&gate, || collected(&collector)).await;
}

#[tokio::test]
async fn syslog_gets_on_with_a_collector_that_never_closes_tls() {
    let collector = Collector::start(&[Conduct::Curt]).await;
    let gate = with_syslog(&collector).start().await;
    gate.logged("hung up without closing TLS").await;
    pass_calls(&gate, 3).await;
    catches_up(&gate, || collected(&collector)).await;
}

#[tokio::test]
async fn syslog_sends_nothing_to_a_collector_of_an_unknown_authority() {
    let collector = Collector::start(&[Conduct::Proper]).await;
    let gate = setup(&format!("sinks.siem.syslog = '{}'", collector.port.address())).start().await;
    gate.logged("UnknownIssuer").await;
    assert!(collector.messages().is_empty());
}

#[tokio::test]
async fn a_ca_file_that_cannot_be_read_stops_the_start_and_is_named() {
    let gate = setup("sinks.siem = { syslog = '127.0.0.1:1', ca_file = 'gone.pem' }").unstarted();
    let said = gate.cli("admin", &["serve"]).await.failure();
    assert!(said.contains("sinks.siem") && said.contains("gone.pem"), "{said}");
}

#[tokio::test]
async fn a_sink_goes_on_when_a_replica_with_another_config_has_dropped_its_cursor() {
    let gate = setup("sinks.local.file = 'log.jsonl'").start().await;
    gate.sql("DELETE FROM cursors");
    pass_calls(&gate, 2).await;
    let file = || fs::read_to_string(gate.path("log.jsonl")).unwrap_or_default();
    catches_up(&gate, || file().lines().filter_map(|it| it.parse().ok()).collect()).await;
}

#[tokio::test]
async fn splunks_collector_gets_each_record_whole_in_an_envelope() {
    let splunk = Receiver::up().await;
    let config = format!("sinks.splunk.url = '{}'", splunk.url("/services/collector/event"));
    let gate = setup(&config).start().await;
    pass_calls(&gate, 2).await;
    let envelopes = || splunk.all().iter().flat_map(|it| parse(&it.body)).collect::<Vec<_>>();
    catches_up(&gate, || envelopes().iter().map(|it| it["event"].clone()).collect()).await;
    for envelope in envelopes() {
        let time: jiff::Timestamp = string(&envelope["event"]["time"]).parse().unwrap();
        let apart = envelope["time"].as_f64().unwrap() - time.as_duration().as_secs_f64();
        assert!(apart.abs() < 0.002 && envelope.as_object().unwrap().len() == 2, "{envelope}");
    }
}
