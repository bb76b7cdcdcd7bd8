//! All that happens is in the log.

use std::collections::BTreeSet;

use lockgate_tests::{Gate, each, json, string};

use super::{POLICY, audit, echo, export, read};

#[tokio::test]
async fn every_kind_of_act_leaves_its_record() {
    let granting = POLICY.replace("editable = true", "editable = true\ngrants = ['run']");
    let mut gate = Gate::start(&granting).await;
    let agent = gate.agent("ci").in_run("job");
    let (lead, admin) = (gate.person("lead"), gate.person("admin"));
    let refund = async |cents: u64| agent.call("pay__refund", json!({ "cents": cents })).await;
    let call = echo(&gate, "ci", "hello").await;
    refund(5000).await.denied();
    lead.reject(&refund(1).await.held(), "no").await;
    let withdrawn = refund(2).await.held();
    admin.post(&format!("/tasks/{withdrawn}/cancel"), json!({})).await;
    let edited = refund(3).await.held();
    let vote = json!({ "arguments": { "cents": 4 }, "grant": "run" });
    assert_eq!(lead.post(&format!("/approvals/{edited}/approve"), vote).await.status, 200);
    gate.server("pay").release_all("task");
    gate.agent("bot").with_tasks().call("pay__task", json!({})).await;
    let grant = admin.list("/grants").await.remove(0);
    admin.post(&format!("/grants/{}/revoke", grant["id"]), json!({})).await;
    admin.post("/keys", json!({ "name": "new" })).await;
    admin.post("/keys/new/revoke", json!({})).await;
    admin.post("/stops", json!({ "target": "all" })).await;
    admin.post("/stops/all/lift", json!({})).await;
    gate.person("stranger").http("GET", "/keys").send().await;
    for words in ["rotate", "verify", &format!("erase --call {call}"), "export --out bundle"] {
        audit(&gate, "admin", words).await.ok();
    }
    gate.stop().await;

    let recorded: BTreeSet<_> = each(&json!(gate.records("")), "event").into_iter().collect();
    let expected = "gateway.started gateway.stopped policy.loaded tool.pinned call.started \
        call.ended call.denied call.held call.rejected call.withdrawn call.edited call.voted \
        call.approved grant.given grant.revoked task.created key.created key.revoked stop.set \
        stop.lifted auth.failed audit.key_rotated audit.verified audit.erased audit.exported";
    let missing: Vec<_> = expected.split(' ').filter(|it| !recorded.contains(*it)).collect();
    assert_eq!(missing, [""; 0]);
}

#[tokio::test]
async fn a_calls_records_name_policy_rules_and_definition_however_it_is_denied() {
    let gate = Gate::start(POLICY).await;
    let (agent, admin) = (gate.agent("ci"), gate.person("admin"));
    let refund = async |cents: u64| agent.call("pay__refund", json!({ "cents": cents })).await;
    refund(5000).await.denied();
    let approved = refund(1).await.held();
    gate.person("lead").approve(&approved).await;
    admin.post("/stops", json!({ "target": "all" })).await;
    refund(2).await.denied();
    agent.wait(&approved).await.denied();

    let version = gate.recorded("policy.loaded", 1).await["policy"].take();
    let pins = gate.records("tool.pinned");
    let pin = pins.iter().find(|pin| pin["tool"] == "refund").unwrap();
    for record in gate.records("call.") {
        assert_eq!((&record["policy"], &record["definition"]), (&version, &pin["definition"]));
        assert_eq!(record["rules"].is_array(), record["detail"]["denied_by"].is_null(), "{record}");
    }
    let causes =
        gate.records("call.denied").into_iter().map(|it| it["detail"]["denied_by"].clone());
    assert_eq!(causes.collect::<Vec<_>>(), [json!(null), json!("stop"), json!("stop")]);
    export(&gate, "bundle", "").await;
    assert!(read(&gate, "bundle/payloads.jsonl").contains(&json!(POLICY).to_string()));
}

#[tokio::test]
async fn a_flood_of_wrong_keys_costs_a_few_records_that_hold_no_key() {
    let mut gate = Gate::start(POLICY).await;
    for n in 0..150 {
        let agent = gate.agent("ci").bearer(&format!("guess-{n}"));
        assert_eq!(agent.call("pay__echo", json!({})).await.status, 401);
    }
    gate.recorded("auth.failed", 1).await;
    gate.person("ci").http("GET", "/keys").send().await;
    gate.stop().await;

    let records = gate.records("auth.failed");
    let sum = |key: &str| records.iter().filter_map(|it| it["detail"][key].as_u64()).sum::<u64>();
    assert_eq!(
        ["agents.unknown_credential", "admin.wrong_listener", "count"].map(sum),
        [150, 1, 151]
    );
    assert!(records.len() < 10, "{records:?}");
    let last = gate.records("").pop().unwrap();
    assert_eq!(string(&last["event"]), "gateway.stopped");
    assert!(!json!(records).to_string().contains("guess"));
}
