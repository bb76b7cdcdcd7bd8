//! The real gateway's evidence, judged by programs that share no code with it.

mod witness;

use std::time::Duration;

use lockgate_tests::{Gate, Output, installed, json, repository};
use tokio::process::Command;

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"

    [[rule]]
    name = "too much"
    tools = ["pay/refund"]
    when = "args.cents > 1000"
    effect = "deny"
"#;

async fn audit(gate: &Gate, words: &str) -> String {
    gate.cli("admin", &["audit"].into_iter().chain(words.split(' ')).collect::<Vec<_>>()).await.ok()
}

async fn go_verifier(gate: &Gate, words: &str) -> Output {
    let mut command = Command::new(installed("audit-verifier"));
    Output::of(command.args(words.split(' ')).args(["--key", "key"]).current_dir(gate.path("")), "")
        .await
}

/// A call of each fate. Returns the id of the one that was approved.
async fn history(gate: &Gate) -> String {
    let (agent, lead) = (gate.agent("ci"), gate.person("lead"));
    let refund = async |cents: u64| agent.call("pay__refund", json!({ "cents": cents })).await;
    agent.call("pay__fail", json!({})).await;
    refund(5000).await.denied();
    lead.reject(&refund(1).await.held(), "no").await;
    let approved = refund(777).await.held();
    lead.approve(&approved).await;
    agent.wait(&approved).await.text();
    approved
}

/// More than a block of records, and then a time after all of them.
async fn traffic(gate: &Gate) -> String {
    let agent = gate.agent("bot");
    for n in 0..130 {
        agent.call("pay__echo", json!({ "n": n, "text": "é\u{2028}\"" })).await.text();
    }
    audit(gate, "checkpoint").await;
    tokio::time::sleep(Duration::from_millis(3)).await;
    jiff::Timestamp::now().to_string()
}

#[tokio::test]
async fn gos_sumdb_accepts_bundles_periods_archives_checkpoints_and_receipts() {
    let gate = Gate::start(POLICY).await;
    gate.write("old", &audit(&gate, "checkpoint").await);
    let from = traffic(&gate).await;
    let call = history(&gate).await;
    gate.write("middle", &audit(&gate, "checkpoint").await);
    let to = traffic(&gate).await;
    audit(&gate, "erase --principal bot").await;
    gate.cli("admin", &["people", "disable", "lead@example.com"]).await.ok();
    audit(&gate, "erase --user lead@example.com").await;
    audit(&gate, &format!("erase --before {from}")).await;
    gate.write("key", &audit(&gate, "rotate").await);

    audit(&gate, "export --out whole").await;
    audit(&gate, &format!("export --out period --from {from} --to {to}")).await;
    audit(&gate, &format!("archive --out archive --before {from}")).await;
    audit(&gate, "export --out rest").await;
    audit(&gate, &format!("prove {call} --out receipt")).await;
    assert!(gate.path("period/erasures.jsonl").exists() && gate.path("rest/start").exists());
    for words in [
        "whole --since old",
        "period --since middle",
        "archive --since old",
        "rest --since archive/checkpoint",
        "receipt",
    ] {
        go_verifier(&gate, words).await.ok();
    }

    for (file, path, honest, forged) in [
        ("whole/records.jsonl", "whole", "key:lead", "key:ci"),
        ("period/payloads.jsonl", "period", "refunded 777", "refunded 778"),
        ("receipt", "receipt", "refunded 777", "refunded 778"),
        ("receipt", "receipt", r#""json":"#, r#""json": "1", "json":"#),
        ("receipt", "receipt", r#""json":"#, r#""json": "1", "JSON":"#),
    ] {
        let text = std::fs::read_to_string(gate.path(file)).unwrap();
        gate.write(file, &text.replace(honest, forged));
        go_verifier(&gate, path).await.failure();
        gate.write(file, &text);
    }
}

#[tokio::test]
async fn every_exported_ocsf_event_fits_ocsfs_own_schema() {
    let mut gate = Gate::start(POLICY).await;
    let call = history(&gate).await;
    gate.person("admin").post("/stops", json!({ "target": "all" })).await;
    gate.person("stranger").http("GET", "/keys").send().await;
    for words in ["rotate", "verify", &format!("erase --call {call}")] {
        audit(&gate, words).await;
    }
    gate.stop().await;
    gate.restart().await;
    audit(&gate, "export --format ocsf --out events").await;

    let events = std::fs::read_to_string(gate.path("events")).unwrap();
    let check = async |events: &str| {
        let script = repository().join("tests/interop/audit/check_ocsf.py");
        Output::of(Command::new(installed("python")).arg(script), events).await
    };
    assert_eq!(check(&events).await.json(), events.lines().count());
    assert!(events.lines().count() > 20);
    check(&events.replace(r#""severity_id":"#, r#""severity_id":7"#)).await.failure();
}
