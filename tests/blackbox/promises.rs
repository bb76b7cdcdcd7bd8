//! The promises of the main path, on every path beside it.

mod answers;
mod authority;
mod debug_log;
mod error_bodies;
mod labels;
mod lists;
mod neighbours;
mod open_calls;
mod requests;
mod stops;
mod streams;

use std::fmt::Debug;
use std::fs;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use lockgate_tests::{Agent, Gate, Value, each, json, string};

const MASK: &str = "[masked:token]";
const STOPPED: &str = "operator has stopped";
/// What a server that has run a call echoes, and nobody else says.
const WORD: &str = "marmalade";
/// Each kind of stop that covers the run `job` of the agent `ci` at the server `pay`.
const STOPS: [&str; 4] =
    ["stop --all", "stop --principal ci", "stop --server pay", "runs stop job"];

/// Made up, and assembled here so that scanners do not take it for a leak.
fn token() -> String {
    format!("ghp_{}", "A1b2".repeat(9))
}

/// A policy that allows all, and looks for tokens in all of `pay` on further terms in TOML.
fn finding(terms: &str) -> String {
    format!(
        "default = 'allow'
         [[rule]]
         name = 'secrets'
         tools = ['pay/*']
         prompts = ['pay/*']
         resources = ['pay/*']
         find = ['token']
         {terms}"
    )
}

/// Tells a story for every case, so that a failure names all the paths that break the promise.
async fn in_each<Case: Debug>(cases: impl IntoIterator<Item = Case>, story: impl AsyncFn(Case)) {
    let mut failed = Vec::new();
    for case in cases {
        let name = format!("{case:?}");
        eprintln!("Case: {name}");
        if AssertUnwindSafe(story(case)).catch_unwind().await.is_err() {
            failed.push(name);
        }
    }
    assert!(failed.is_empty(), "these cases failed: {}", failed.join("; "));
}

/// Runs a command as an admin.
async fn operate(gate: &Gate, command: &str) -> String {
    gate.cli("admin", &command.split(' ').collect::<Vec<_>>()).await.ok()
}

async fn resume(gate: &Gate, stop: &str) {
    operate(gate, &stop.replace("stop", "resume")).await;
}

/// The agent `ci` in a run that has begun, so that an operator can name it.
async fn in_run(gate: &Gate, run: &str) -> Agent {
    let agent = gate.agent("ci").in_run(run);
    agent.call("pay__echo", json!({})).await.text();
    agent
}

/// The labels of the latest run of that name.
async fn labels_of(gate: &Gate, run: &str) -> Vec<String> {
    let run = gate.cli("admin", &["runs", "show", run, "--json"]).await.json();
    each(&run["labels"], "name")
}

/// Waits until a call of that tool has ended, and gives its id.
async fn ended(gate: &Gate, tool: &str) -> String {
    let find = async || gate.records("call.ended").into_iter().find(|it| it["tool"] == tool);
    string(&lockgate_tests::eventually("the call's end", find).await["call"])
}

/// Makes all calls and runs that much older, while the gateway is down.
async fn pass_hours(gate: &mut Gate, hours: u64) {
    let millis = hours * 3_600_000;
    gate.stop().await;
    gate.sql(&format!(
        "UPDATE calls SET created = created - {millis}, updated = updated - {millis};
         UPDATE runs SET created = created - {millis}, last_call = last_call - {millis}"
    ));
    gate.restart().await;
}

/// The log as an auditor exports it.
struct Export {
    records: String,
    payloads: String,
}

impl Export {
    async fn of(gate: &Gate) -> Self {
        operate(gate, "audit export --out bundle").await;
        let read = |name| fs::read_to_string(gate.path(name)).unwrap();
        let export =
            Self { records: read("bundle/records.jsonl"), payloads: read("bundle/payloads.jsonl") };
        fs::remove_dir_all(gate.path("bundle")).unwrap();
        export
    }

    /// The text of a payload of the first record of that event.
    #[track_caller]
    fn payload(&self, event: &str, name: &str) -> String {
        let parse = |line: &str| line.parse::<Value>().unwrap();
        let Some(index) = self.records.lines().position(|it| parse(it)["event"] == event) else {
            panic!("there is no record of {event}");
        };
        let mut payloads = self.payloads.lines().map(parse);
        let Some(payload) = payloads.find(|it| it["record"] == index && it["name"] == name) else {
            panic!("{event} has no payload `{name}`");
        };
        payload["value"].to_string()
    }

    fn text(&self) -> String {
        format!("{}{}", self.records, self.payloads)
    }
}

/// All the bytes that the server `pay` has been sent.
fn heard_by_server(gate: &Gate) -> String {
    gate.server("pay").seen("").into_iter().map(|seen| seen.raw).collect()
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

#[track_caller]
fn assert_omits(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in: {text}");
}

#[track_caller]
fn assert_masked(text: &str) {
    assert_omits(text, &token());
    assert_says(text, MASK);
}
