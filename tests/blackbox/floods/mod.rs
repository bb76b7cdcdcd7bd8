//! Peers that misbehave, and the limits that they meet.

mod clients;
mod crowds;
mod limits;
mod line;
#[cfg(target_os = "linux")]
mod resources;
mod rogue;
mod servers;

use lockgate_tests::{Gate, Mock, Setup, json};

/// A gateway with these lines under `[limits]`, before a healthy server named `pay`.
fn limited(limits: &str) -> Setup {
    Gate::setup().server("pay", Mock::modern()).config(&format!("[limits]\n{limits}"))
}

/// Another agent calls a healthy server, and a person reads the inbox.
async fn others_are_served(gate: &Gate) {
    assert_eq!(gate.agent("bot").call("pay__echo", json!({})).await.text(), "{}");
    let inbox = line::Line::open(&gate.admin_url("")).await.ask(&line::inbox()).await;
    assert_says(&inbox, &["HTTP/1.1 200", "items"]);
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text:.2000}");
    }
}
