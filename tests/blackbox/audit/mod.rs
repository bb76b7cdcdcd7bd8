//! The audit log, as an auditor and an operator use it.

mod access;
mod answers;
mod archiving;
mod complete;
mod erasing;
mod exporting;
mod growing;
mod payloads;
mod proving;
mod questions;
mod report;
mod searching;
mod witnessing;

use futures_util::future::join_all;
use lockgate_tests::{Gate, Output, Value, json, string};

/// Refunds are held, above 1,000 cents they are denied, and all else is allowed.
const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["*/refund"]
    effect = "ask"
    editable = true

    [[rule]]
    name = "too much"
    tools = ["*/refund"]
    when = "args.cents > 1000"
    effect = "deny"
"#;

/// Runs `lockgate audit` with these words as `who`.
async fn audit(gate: &Gate, who: &str, words: &str) -> Output {
    gate.cli(who, &["audit"].into_iter().chain(words.split(' ')).collect::<Vec<_>>()).await
}

/// Saves what an auditor's command prints in a file.
async fn save(gate: &Gate, words: &str, file: &str) {
    gate.write(file, &audit(gate, "auditor", words).await.ok());
}

fn read(gate: &Gate, file: &str) -> String {
    std::fs::read_to_string(gate.path(file)).unwrap()
}

fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}

/// Exports a bundle to `out`, and returns what verifying it says.
async fn export(gate: &Gate, out: &str, options: &str) -> Value {
    audit(gate, "auditor", format!("export --out {out} {options}").trim()).await.ok();
    save(gate, "key", "key").await;
    audit(gate, "auditor", &format!("verify {out} --key key --json")).await.json()
}

/// Makes an allowed call as `agent`, waits for its end to be recorded, and returns its id.
async fn echo(gate: &Gate, agent: &str, text: &str) -> String {
    let ended = gate.records("call.ended").len();
    gate.agent(agent).call("pay__echo", json!({ "text": text })).await.text();
    string(&gate.recorded("call.ended", ended + 1).await["call"])
}

/// Adds twice as many records.
async fn traffic(gate: &Gate, calls: usize) {
    let (agent, ended) = (gate.agent("ci"), gate.records("call.ended").len());
    for wave in (0..calls).collect::<Vec<_>>().chunks(20) {
        join_all(
            wave.iter().map(async |n| agent.call("pay__echo", json!({ "n": n })).await.text()),
        )
        .await;
    }
    gate.recorded("call.ended", ended + calls).await;
}

/// A time after every record so far, and before every later one.
async fn boundary() -> String {
    let tick = || tokio::time::sleep(std::time::Duration::from_millis(3));
    tick().await;
    let now = jiff::Timestamp::now();
    tick().await;
    format!("{now:.3}")
}
