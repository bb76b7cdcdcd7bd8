//! Old records leave the store as a bundle, and all that stays still verifies.

use lockgate_tests::{Gate, json};

use super::{POLICY, audit, boundary, echo, export, read, save, traffic};

#[tokio::test]
async fn archives_and_later_exports_join_up_and_the_store_shrinks() {
    let mut gate = Gate::start(POLICY).await;
    let early = echo(&gate, "ci", "early").await;
    save(&gate, "checkpoint", "old").await;
    let mut previous = "old".to_owned();
    for (start, out) in [(0, "first"), (256, "second")] {
        traffic(&gate, 130).await;
        let words = format!("archive --before 0s --out {out} --json");
        let archived = audit(&gate, "admin", &words).await.json();
        assert_eq!((&archived["start"], &archived["end"]), (&json!(start), &json!(start + 256)));
        save(&gate, "key", "key").await;
        audit(&gate, "auditor", &format!("verify {out} --key key --since {previous}")).await.ok();
        previous = out.to_owned();
    }
    assert!(read(&gate, "first/payloads.jsonl").contains("early"));
    assert!(gate.count("records") < 256 && gate.count("calls") < 128);
    assert_eq!(gate.count("payloads WHERE live = 1 AND id < 512 * 256"), 0);
    // The record that told of the first archive has left with the second.
    for words in ["audit prove", "calls show", "audit list --call"] {
        let words: Vec<_> = words.split(' ').chain([&*early]).collect();
        let said = gate.cli("auditor", &words).await.stderr;
        assert!(said.contains("records 0 to 255") && said.contains("by key:admin"), "{said}");
        assert!(said.contains("/first`") && !said.contains("/second`"), "{said}");
    }
    let auditor = gate.person("auditor");
    assert_eq!(auditor.get("/audit?tool=echo").await["notes"].as_array().unwrap().len(), 2);
    assert_eq!(auditor.get(&format!("/audit?from={}", boundary().await)).await.get("notes"), None);
    let report = audit(&gate, "auditor", "report --json").await.json();
    assert!(report["fault"].is_null() && report["archived"][1].is_string(), "{report}");

    assert_eq!(export(&gate, "rest", "").await["start"], 512);
    assert!(read(&gate, "rest/payloads.jsonl").contains("too much"), "the policy's text stays");
    gate.kill_and_restart().await;
    save(&gate, &format!("prove {}", echo(&gate, "ci", "late").await), "receipt").await;
    for words in ["rest --since second", "--since second", "receipt"] {
        audit(&gate, "auditor", &format!("verify {words} --key key")).await.ok();
    }
    assert!(audit(&gate, "auditor", "verify --since old").await.failure().contains("archived"));
}

#[tokio::test]
async fn nothing_is_archived_past_an_unfinished_call_or_a_sinks_cursor() {
    let gate = Gate::start(POLICY).await;
    let held = gate.agent("ci").call("pay__refund", json!({ "cents": 9 })).await.held();
    traffic(&gate, 130).await;
    let archive =
        async || audit(&gate, "admin", "archive --before 0s --out old --json").await.json();
    let kept = archive().await;
    assert!(kept["end"] == 0 && kept["obstacle"].to_string().contains(&held), "{kept}");

    // The API refuses as well, if it is offered a bundle all the same.
    let bundle =
        gate.person("admin").post("/audit/export", json!({ "end": 256 })).await.text().await;
    let checkpoint: String = bundle
        .rsplit_once("\ncheckpoint ")
        .unwrap()
        .1
        .split_inclusive('\n')
        .skip(1)
        .take(5)
        .collect();
    let offer = json!({ "start": 0, "checkpoint": checkpoint });
    let refusal = gate.person("admin").post("/audit/archive", offer).await.text().await;
    assert!(refusal.contains("must start at record 0"), "{refusal}");

    gate.person("lead").reject(&held, "no").await;
    gate.sql("INSERT INTO cursors VALUES ('siem', 100)");
    assert!(archive().await["obstacle"].to_string().contains("siem"));
    gate.sql("DELETE FROM cursors WHERE reader = 'siem'");
    assert_eq!(archive().await["end"], 256);
}

#[tokio::test]
async fn nothing_is_removed_unless_the_bundle_was_written() {
    let gate = Gate::start(POLICY).await;
    traffic(&gate, 130).await;
    gate.write("taken/file", "");
    audit(&gate, "admin", "archive --before 0s --out taken").await.failure();
    audit(&gate, "auditor", "archive --before 0s --out old").await.failure();
    assert!(audit(&gate, "admin", "archive --before 1h --out old").await.ok().contains("Nothing"));
    assert_eq!(gate.count("records WHERE seq < 256"), 256);
}
