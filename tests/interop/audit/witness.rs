//! A witness that nobody here wrote.

use std::process::Stdio;

use lockgate_tests::{Gate, Output, Port, eventually, installed, json};
use tokio::net::TcpStream;
use tokio::process::Command;

use super::{POLICY, audit, go_verifier, history};
use crate::console::browser::Browser;

fn aics(gate: &Gate, words: &[&str]) -> Command {
    let mut command = Command::new(installed("aics-witness"));
    command.args(words).current_dir(gate.path("")).kill_on_drop(true);
    command
}

#[tokio::test]
async fn another_witness_cosigns_for_both_verifiers_and_catches_a_rewritten_log() {
    let mut gate = Gate::on_sqlite(POLICY).await;
    let key = audit(&gate, "key").await;
    gate.write("key", &key);
    let port = Port::reserve();
    let address = port.address().to_string();
    let init = ["init", "--name", "witness.example.com", "--listen", &address];
    let said = Output::of(&mut aics(&gate, &init), "").await.ok();
    let witness =
        said.split_whitespace().find(|it| it.starts_with("witness.example.com+")).unwrap();
    let trust = ["add-log", "--origin", key.split('+').next().unwrap(), "--vkey", key.trim()];
    Output::of(&mut aics(&gate, &trust), "").await.ok();
    let _server = aics(&gate, &["serve"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the witness", async || TcpStream::connect(&address).await.ok()).await;

    gate.configure(&format!("witnesses.aics = {{ url = 'http://{address}', key = '{witness}' }}"));
    gate.stop().await;
    gate.copy("data", "before");
    gate.restart().await;
    let call = history(&gate).await;
    audit(&gate, "export --out honest").await;
    audit(&gate, &format!("prove {call} --out receipt")).await;
    for path in ["honest", "receipt"] {
        audit(&gate, &format!("verify {path} --key key --witness {witness}")).await;
        let said = go_verifier(&gate, &format!("{path} --witness {witness}")).await.ok();
        assert!(said.contains("cosigned by witness.example.com at 20"), "{said}");
    }

    // Whoever holds the secret puts other calls in the place of those.
    gate.stop().await;
    gate.copy("before", "data");
    gate.restart().await;
    for _ in 0..10 {
        gate.agent("ci").call("pay__echo", json!({})).await.text();
    }
    audit(&gate, "export --out forged").await;
    go_verifier(&gate, "forged").await.ok();
    let demand = format!("forged --witness {witness}");
    assert!(go_verifier(&gate, &demand).await.failure().contains("has not cosigned"));
    gate.copy("honest/cosignatures.jsonl", "forged/cosignatures.jsonl");
    assert!(go_verifier(&gate, &demand).await.failure().contains("not shown to extend"));
    let ours = gate.cli("admin", &["audit", "verify", "forged", "--key", "key"]).await;
    assert!(ours.failure().contains("not shown to extend"));

    let mut browser = Browser::signed_in(&gate, "auditor", "/overview").await;
    browser.see("The witness aics refuses the log: it has cosigned another history").await;
}
