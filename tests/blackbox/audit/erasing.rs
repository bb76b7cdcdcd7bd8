//! Erasure takes the values and leaves the proofs, and never lets more calls pass.

use lockgate_tests::{Gate, Mock, eventually, json};

use super::{POLICY, audit, boundary, echo, export, read, save};

#[tokio::test]
async fn each_scope_takes_its_own_payloads_and_every_proof_stays_valid() {
    let gate = Gate::start(POLICY).await;
    echo(&gate, "ci", "oldest").await;
    let cutoff = boundary().await;
    let call = echo(&gate, "ci", "one call").await;
    echo(&gate, "bot", "one agent").await;
    echo(&gate, "ci", "spared").await;
    save(&gate, "checkpoint", "before").await;
    save(&gate, &format!("prove {call}"), "receipt").await;
    let end = boundary().await;

    let mut left = vec!["spared", "one agent", "one call", "oldest"];
    for scope in [format!("--before {cutoff}"), format!("--call {call}"), "--principal bot".into()]
    {
        let erased = audit(&gate, "admin", &format!("erase {scope} --json")).await.json();
        // Age also takes the addresses that were recorded with four people's keys.
        let count = if scope.starts_with("--before") { 6 } else { 2 };
        assert_eq!((&erased["payloads"], &erased["complete"]), (&json!(count), &json!(true)));
        let (gone, out) = (left.pop().unwrap(), format!("bundle{}", left.len()));
        export(&gate, &out, "").await;
        let payloads = read(&gate, &format!("{out}/payloads.jsonl"));
        assert!(!payloads.contains(gone) && left.iter().all(|it| payloads.contains(it)), "{scope}");
        assert!(payloads.contains("too much") && payloads.contains("inputSchema"));
    }
    assert_eq!(export(&gate, "period", &format!("--to {end}")).await["payloads"]["erased"], 10);
    save(&gate, &format!("prove {call}"), "later-receipt").await;
    for words in ["--since before", "bundle1 --since before", "receipt", "later-receipt"] {
        audit(&gate, "auditor", &format!("verify {words} --key key")).await.ok();
    }
}

#[tokio::test]
async fn only_an_admin_erases_and_only_what_the_store_knows() {
    let gate = Gate::start(POLICY).await;
    assert!(audit(&gate, "auditor", "erase --before 1h").await.failure().contains("`admin`"));
    assert!(audit(&gate, "admin", "erase --principal cj").await.failure().contains("no such"));
    assert_eq!(audit(&gate, "admin", "erase").await.status, Some(2));
    assert_eq!(audit(&gate, "admin", "erase --call a --before 1h").await.status, Some(2));
    assert!(gate.records("audit.erased").is_empty());
}

#[tokio::test]
async fn retention_erases_by_itself() {
    let setup = Gate::setup().server("pay", Mock::modern()).config("audit.retention = '1s'");
    let gate = setup.start().await;
    echo(&gate, "ci", "fleeting").await;
    let kept = "payloads WHERE live = 1 AND name IN ('arguments', 'result')";
    eventually("the erasure", async || (gate.count(kept) == 0).then_some(())).await;
    // Those two, and the addresses of four people's keys.
    assert_eq!(export(&gate, "bundle", "").await["payloads"]["erased"], 6);
    assert!(gate.recorded("audit.erased", 1).await["erasure"]["before"].is_string());
}

#[tokio::test]
async fn a_waiting_call_is_withdrawn_and_a_running_one_is_erased_when_it_ends() {
    let gate = Gate::start(POLICY).await;
    let agent = gate.agent("ci");
    let held = agent.call("pay__refund", json!({ "cents": 9 })).await.held();
    let running = agent.begin_call("pay__block", json!({ "text": "marmalade" })).await;
    gate.server("pay").called("block", 1).await;
    let erased = audit(&gate, "admin", "erase --principal ci --json").await.json();
    assert_eq!((&erased["withdrawn"], &erased["running"]), (&json!(1), &json!(1)));
    agent.wait(&held).await.in_state("withdrawn");

    gate.server("pay").release("block");
    assert!(running.answer().await.text().contains("marmalade"));
    assert_eq!(gate.recorded("audit.erased", 2).await["actor"], "key:admin");
    let results = "payloads WHERE live = 1 AND name = 'result'";
    eventually("the erasure", async || (gate.count(results) == 0).then_some(())).await;
    export(&gate, "bundle", "").await;
    assert!(!read(&gate, "bundle/payloads.jsonl").contains("marmalade"));
}

#[tokio::test]
async fn an_erased_call_does_not_run_again_under_its_key_its_once_rule_or_a_count() {
    let policy = r#"
        default = "allow"
        [[rule]]
        name = "refund once"
        tools = ["pay/refund"]
        effect = "allow"
        once = "1h"
        [[rule]]
        name = "loop"
        tools = ["pay/fail"]
        when = "run.repeats >= 1"
        effect = "deny"
    "#;
    let gate = Gate::start(policy).await;
    let (agent, keyed) = (gate.agent("ci"), gate.agent("ci").header("idempotency-key", "k"));
    for erase in [true, false] {
        keyed.call("pay__echo", json!({ "n": 1 })).await;
        agent.call("pay__refund", json!({ "cents": 9 })).await;
        agent.call("pay__fail", json!({})).await;
        if erase {
            gate.recorded("call.ended", 3).await;
            audit(&gate, "admin", "erase --principal ci").await.ok();
            assert_eq!(gate.count("repeats"), 0);
        }
    }
    assert_eq!(["echo", "refund", "fail"].map(|tool| gate.server("pay").calls(tool)), [1; 3]);
    let elsewhere = agent.in_run("another").call("pay__refund", json!({ "cents": 9 })).await;
    assert_eq!(elsewhere.text(), "refunded 9");
}

#[tokio::test]
async fn an_erased_approver_cannot_count_twice_and_leaves_no_fingerprint() {
    let second = "kind = 'person'\nroles = ['approver']\nuser = 'lead@example.com'";
    let setup = Gate::setup().policy("[[rule]]\nname = 'two'\neffect = 'ask'\nquorum = 2");
    let gate = setup.server("pay", Mock::modern()).key("lead2", second).start().await;
    let held = gate.agent("ci").call("pay__echo", json!({})).await.held();
    gate.person("lead").approve(&held).await;
    audit(&gate, "admin", "erase --principal lead").await.ok();
    assert_eq!(gate.count("votes WHERE person IS NOT NULL"), 0);
    gate.person("lead2").approve(&held).await;
    assert_eq!(gate.person("lead").get(&format!("/approvals/{held}")).await["state"], "held");
}

#[tokio::test]
async fn no_file_holds_a_revoked_keys_user_once_that_principal_is_erased() {
    let gate = Gate::on_sqlite(POLICY).await;
    let admin = gate.person("admin");
    admin.post("/keys", json!({ "name": "left", "user": "leaver@example.com" })).await;
    admin.post("/keys/left/revoke", json!({})).await;
    let is_on_disk = || {
        let mut files = std::fs::read_dir(gate.path("data")).unwrap();
        files.any(|file| {
            let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
            String::from_utf8_lossy(&bytes).contains("leaver@example.com")
        })
    };
    assert!(is_on_disk());
    audit(&gate, "admin", "erase --principal left").await.ok();
    assert!(!is_on_disk());
}
