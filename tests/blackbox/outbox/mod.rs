//! What leaves the gateway by itself: notices, records and checkpoints.

mod checkpoints;
mod collector;
mod escalation;
mod folders;
pub(crate) mod receiver;
mod sinks;
mod slack;
mod webhooks;

use lockgate_tests::{Gate, Mock, Setup, Value, json};

/// Holds refunds, and lets all else pass.
const POLICY: &str = "
default = 'allow'

[[rule]]
name = 'refunds'
tools = ['pay/refund']
effect = 'ask'
editable = true
message = 'Refunds need a person.'
";

fn setup(config: &str) -> Setup {
    Gate::setup().policy(POLICY).server("pay", Mock::modern()).config(config)
}

async fn hold(gate: &Gate, arguments: Value) -> String {
    gate.agent("ci").hold(0).call("pay__refund", arguments).await.held()
}

async fn pass_calls(gate: &Gate, count: usize) {
    for n in 0..count {
        gate.agent("ci").call("pay__echo", json!({ "n": n })).await.text();
    }
}

/// Text that looks like a credential, put together so that no scanner takes this file for a leak.
fn token() -> String {
    format!("ghp_{}", "a1B2c3D4e5F6".repeat(3))
}
