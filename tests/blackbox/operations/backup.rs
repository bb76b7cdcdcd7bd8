use std::fs;

use lockgate_tests::{ALLOW_ALL, Gate, Mock, json};

use super::ASK;

async fn start(policy: &str) -> Gate {
    Gate::setup().sqlite().policy(policy).server("pay", Mock::modern()).start().await
}

#[tokio::test]
async fn a_backup_taken_amid_calls_restores_a_lost_folder_to_a_log_that_verifies() {
    let mut gate = start(ALLOW_ALL).await;
    let agent = gate.agent("ci");
    agent.call("pay__echo", json!({})).await.text();
    let calling = async {
        loop {
            agent.call("pay__echo", json!({})).await.text();
        }
    };
    let said = tokio::select! {
        output = gate.cli("none", &["backup", "copy"]) => output.ok(),
        () = calling => unreachable!(),
    };
    assert!(said.contains("It holds `secret` too"), "{said}");
    assert_eq!(gate.records("store.backed_up").len(), 1);

    gate.stop().await;
    fs::remove_dir_all(gate.path("data")).unwrap();
    gate.cli("none", &["restore", "copy"]).await.ok();
    gate.restart().await;
    assert!(!gate.records("call.started").is_empty());
    assert_eq!(gate.records("store.restored").len(), 1);
    gate.cli("auditor", &["audit", "export", "--out", "bundle"]).await.ok();
    gate.cli("none", &["audit", "verify", "bundle", "--key", "bundle/key"]).await.ok();
}

#[tokio::test]
async fn no_call_that_was_approved_or_started_in_a_backup_runs_again() {
    let mut gate = start(ASK).await;
    let (asker, agent) = (gate.agent("ci").hold(0), gate.agent("ci"));
    let approved = asker.call("pay__refund", json!({"cents": 900})).await.held();
    let started = asker.call("pay__block", json!({})).await.held();
    gate.person("lead").approve(&approved).await;
    gate.person("lead").approve(&started).await;
    let running = agent.begin_call("lockgate__wait", json!({"id": started})).await;
    gate.server("pay").called("block", 1).await;
    gate.cli("none", &["backup", "copy"]).await.ok();

    assert_eq!(agent.wait(&approved).await.text(), "refunded 900");
    gate.server("pay").release("block");
    running.answer().await.text();
    gate.stop().await;
    gate.cli("none", &["restore", "copy", "--replace"]).await.ok();
    gate.restart().await;
    gate.cli("admin", &["resume", "--store"]).await.ok();

    let answer = agent.wait(&approved).await;
    assert_eq!(answer.denied(), approved);
    assert!(answer.refusal().contains("It may have run"), "{}", answer.refusal());
    agent.wait(&started).await.in_state("unknown");
    assert_eq!((gate.server("pay").calls("refund"), gate.server("pay").calls("block")), (1, 1));
}

#[tokio::test]
async fn what_was_erased_or_rejected_since_a_backup_does_not_come_back_with_it() {
    let mut gate = start(ALLOW_ALL).await;
    for (key, text) in [("ci", "spared"), ("bot", "erased")] {
        gate.agent(key).call("pay__echo", json!({"text": format!("to be {text}")})).await.text();
    }
    gate.cli("none", &["backup", "copy"]).await.ok();
    gate.cli("admin", &["audit", "erase", "--principal", "bot"]).await.ok();
    gate.cli("admin", &["tools", "reject", "pay/echo"]).await.ok();

    // The second time, the replaced store is itself a restored one.
    for bundle in ["first", "second"] {
        gate.stop().await;
        let said = gate.cli("none", &["restore", "copy", "--replace"]).await.ok();
        assert!(said.contains("still hold"), "{said}");
        gate.restart().await;
        gate.cli("admin", &["resume", "--store"]).await.ok();

        gate.cli("auditor", &["audit", "export", "--out", bundle]).await.ok();
        let payloads = fs::read_to_string(gate.path(bundle).join("payloads.jsonl")).unwrap();
        assert!(payloads.contains("to be spared") && !payloads.contains("to be erased"));
        gate.cli("auditor", &["audit", "verify"]).await.ok();
        let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
        assert!(refusal.contains("has rejected"), "{refusal}");
    }
}

#[tokio::test]
async fn a_store_is_never_replaced_in_use_unasked_or_by_an_altered_backup_and_never_deleted() {
    let mut gate = start(ALLOW_ALL).await;
    for copy in ["copy", "altered"] {
        gate.cli("none", &["backup", copy]).await.ok();
    }
    assert!(gate.cli("none", &["backup", "copy"]).await.failure().contains("exists"));
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    let in_use = gate.cli("none", &["restore", "copy", "--replace"]).await.failure();
    assert!(in_use.contains("another gateway is serving"), "{in_use}");

    gate.stop().await;
    let altered = rusqlite::Connection::open(gate.path("altered/store.backup")).unwrap();
    altered.execute("UPDATE records SET line = replace(line, 'started', 'stopped')", []).unwrap();
    drop(altered);
    for (args, cause) in [
        (&["restore", "copy"][..], "--replace"),
        (&["restore", "data", "--replace"], "is no backup"),
        (&["restore", "altered", "--replace"], "does not verify"),
    ] {
        let refusal = gate.cli("none", args).await.failure();
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(gate.records("call.started").len(), 1);
    }

    gate.cli("none", &["restore", "copy", "--replace"]).await.ok();
    assert_eq!(gate.records("call.started").len(), 0);
    let mut entries = fs::read_dir(gate.path("data")).unwrap().map(|it| it.unwrap().path());
    let aside = entries.find(|path| path.is_dir() && !path.is_symlink()).unwrap();
    assert_eq!(Gate::records_in(&aside.join("lockgate.db"), "call.started").len(), 1);
}

#[tokio::test]
async fn a_backup_without_the_secret_says_so_and_is_restored_only_where_that_is() {
    let mut gate = start(ALLOW_ALL).await;
    let said = gate.cli("none", &["backup", "copy", "--without-secret"]).await.ok();
    assert!(said.contains("does not hold `secret`") && !gate.path("copy/secret").exists());
    gate.stop().await;
    fs::rename(gate.path("data"), gate.path("lost")).unwrap();
    assert!(gate.cli("none", &["restore", "copy"]).await.failure().contains("`secret`"));
    fs::copy(gate.path("lost/secret"), gate.path("data/secret")).unwrap();
    gate.cli("none", &["restore", "copy"]).await.ok();
    gate.restart().await;
}

#[tokio::test]
async fn for_postgresql_both_commands_point_to_its_own_tools() {
    let gate = Gate::setup().postgres("postgres://db.example.com/lockgate").unstarted();
    for command in ["backup", "restore"] {
        assert!(gate.cli("none", &[command, "copy"]).await.failure().contains("pg_dump"));
    }
}
