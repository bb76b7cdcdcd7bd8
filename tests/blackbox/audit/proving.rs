//! Checkpoints, keys, receipts, and checking the live store.

use lockgate_tests::{Gate, each, json};

use super::{POLICY, audit, echo, export, read, save, traffic};

#[tokio::test]
async fn a_receipt_proves_one_call_offline_and_reveals_no_other() {
    let mut gate = Gate::start(POLICY).await;
    let held = gate.agent("ci").call("pay__refund", json!({ "cents": 777 })).await.held();
    let other = echo(&gate, "bot", "marmalade").await;
    traffic(&gate, 130).await;
    gate.person("lead").approve(&held).await;
    gate.agent("ci").wait(&held).await.text();
    traffic(&gate, 130).await;
    audit(&gate, "auditor", &format!("prove {held} --out receipt")).await.ok();
    save(&gate, &format!("prove {other}"), "short").await;
    assert!(audit(&gate, "auditor", "prove nothing").await.failure().contains("no call with"));
    save(&gate, "key", "key").await;
    gate.stop().await;

    let proven = audit(&gate, "auditor", "verify receipt --key key --json").await.json();
    assert_eq!(each(&proven["records"], "event"), gate.events(&held));
    let proven = audit(&gate, "auditor", "verify short --key key --json").await.json();
    assert_eq!(each(&proven["records"], "event"), ["call.started", "call.ended"]);
    let receipt = read(&gate, "receipt");
    assert!(![&other, "marmalade", "key:bot"].iter().any(|it| receipt.contains(it)));
    gate.write("forged", &receipt.replace("refunded 777", "refunded 778"));
    let refusal = audit(&gate, "auditor", "verify forged --key key").await.failure();
    assert!(refusal.contains(r#"the payload "result""#), "{refusal}");
    assert!(audit(&gate, "auditor", "verify receipt").await.failure().contains("--key"));
}

#[tokio::test]
async fn old_checkpoints_still_verify_after_the_key_has_rotated() {
    let mut gate = Gate::start(POLICY).await;
    save(&gate, "key", "old-key").await;
    save(&gate, "checkpoint", "old").await;
    audit(&gate, "auditor", "rotate").await.failure();
    let keys = audit(&gate, "admin", "rotate --json").await.json()["keys"].take();
    assert_eq!(keys[1], read(&gate, "old-key").trim());
    assert_eq!(gate.recorded("audit.key_rotated", 1).await["detail"]["key"], keys[0]);
    gate.kill_and_restart().await;

    assert_eq!(export(&gate, "bundle", "").await["key"], keys[0]);
    for place in ["bundle ", ""] {
        audit(&gate, "auditor", &format!("verify {place}--key key --since old")).await.ok();
        let stale = audit(&gate, "auditor", &format!("verify {place}--key old-key")).await;
        assert!(stale.failure().contains("after a rotation"));
    }
}

#[tokio::test]
async fn an_older_checkpoint_exposes_a_rollback_and_a_rewrite_by_the_keys_holder() {
    let mut gate = Gate::on_sqlite(POLICY).await;
    gate.sql(&format!("VACUUM INTO '{}'", gate.path("earlier.db").display()));
    traffic(&gate, 20).await;
    save(&gate, "checkpoint", "old").await;
    gate.kill().await;
    std::fs::rename(gate.path("earlier.db"), gate.store()).unwrap();
    for side_file in ["db-wal", "db-shm"] {
        std::fs::remove_file(gate.store().with_extension(side_file)).ok();
    }
    gate.restart().await;

    for (calls, finding) in [(1, "rolled back"), (40, "rewritten")] {
        traffic(&gate, calls).await;
        let bundle = format!("bundle{calls}");
        export(&gate, &bundle, "").await;
        for words in ["verify --since old", &format!("verify {bundle} --key key --since old")] {
            let refusal = audit(&gate, "auditor", words).await.failure();
            assert!(refusal.contains(finding), "{words}: {refusal}");
        }
    }
}

#[tokio::test]
async fn the_live_store_is_checked_and_the_latest_result_is_kept() {
    for (change, finding) in [
        ("UPDATE records SET line = replace(line, 'key:ci', 'key:xx')", "the store was altered"),
        ("DELETE FROM payloads WHERE name = 'result'", "no erasure explains it"),
        ("UPDATE payloads SET sealed = substr(sealed, 2) WHERE name = 'result'", "was changed"),
        (
            "UPDATE payloads SET sealed = (SELECT sealed FROM payloads WHERE name = 'arguments')
             WHERE name = 'result'",
            "is not the one that the record names",
        ),
    ] {
        let gate = Gate::start(POLICY).await;
        let latest = async || gate.person("auditor").get("/audit/verification").await;
        echo(&gate, "ci", "hello").await;
        assert_eq!(latest().await, json!(null));
        save(&gate, "checkpoint", "old").await;
        let verified = audit(&gate, "auditor", "verify --json").await.json();
        assert!(verified["checkpoints"].as_u64() >= Some(1), "{verified}");
        assert!(latest().await["checkpoint"].is_string());

        gate.sql(change);
        let refusal = audit(&gate, "auditor", "verify").await.failure();
        assert!(refusal.contains(finding), "{change}: {refusal}");
        assert!(latest().await["fault"].is_string());
    }
}

#[tokio::test]
async fn a_bundle_that_somebody_else_has_signed_does_not_verify_with_or_without_a_key() {
    let (gate, forger) = (Gate::start(POLICY).await, Gate::start(POLICY).await);
    gate.write("key", &audit(&gate, "auditor", "key").await.ok());
    audit(&forger, "auditor", "export --out bundle").await.ok();
    std::fs::rename(forger.path("bundle"), gate.path("forged")).unwrap();
    for (words, cause) in [("", "give --key"), (" --key key", "does not verify")] {
        let refusal = audit(&gate, "auditor", &format!("verify forged{words}")).await.failure();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
