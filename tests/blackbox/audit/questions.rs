//! An auditor asks what was touched, who approved it, for a sample, and for the exceptions.

use std::collections::BTreeSet;

use aws_lc_rs::digest::{SHA256, digest};
use lockgate_tests::{Gate, Mock, Value, each, json, string};

use super::{audit, boundary, echo, export, parse, read, traffic};

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"
    editable = true
    grants = ["1h"]

    [[rule]]
    name = "big refunds"
    tools = ["pay/refund"]
    when = "args.cents >= 1000"
    effect = "ask"
    editable = true
    quorum = 2

    [[rule]]
    name = "careful"
    when = "has(args.careful)"
    effect = "ask"
    approvers = ["caller"]
"#;

async fn refund(gate: &Gate, cents: u64) -> String {
    gate.agent("ci").hold(0).call("pay__refund", json!({ "cents": cents })).await.held()
}

#[tokio::test]
async fn a_search_of_payloads_finds_what_is_kept_and_says_what_it_could_not_read() {
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern());
    let gate = setup.config("audit.payloads_of = { 'pay/refund' = 'digest' }").start().await;
    let search = async |words: &str| {
        audit(&gate, "auditor", &format!("list --json --text {words}")).await.json()
    };
    let early = echo(&gate, "ci", r"C:\new\Müller Marmalade.txt").await;
    traffic(&gate, 270).await;
    let late = echo(&gate, "bot", "marmalade").await;
    let unkept = json!({ "cents": 1, "for": "marmalade" });
    gate.agent("ci").hold(0).call("pay__refund", unkept).await.held();

    let found = search("MARMALADE").await;
    assert_eq!(each(&found["items"], "call"), [&*late, &*late, &*early, &*early]);
    let searched = &found["searched"];
    assert_eq!([&searched["payloads"], &searched["withheld"], &searched["left"]], [544, 1, 0]);
    assert_eq!(each(&search(r"c:\new\MÜLLER").await["items"], "call"), [&*early, &*early]);
    assert_eq!(each(&search("marmalade --principal bot").await["items"], "call"), [&*late, &*late]);

    let auditor = gate.person("auditor");
    let first = auditor.get("/audit?text=marmalade&limit=3").await;
    assert!(first["notes"].to_string().contains("unfinished"), "{first}");
    let rest =
        auditor.get(&format!("/audit?text=marmalade&cursor={}", string(&first["next"]))).await;
    assert_eq!((&rest["items"], &rest["next"]), (&json!([found["items"][3]]), &Value::Null));
    let record = gate.records("audit.searched").pop().unwrap();
    assert_eq!(record["actor"], "key:auditor");
    assert_eq!(record["detail"]["found"], json!([found["items"][3]["index"]]));
    assert_eq!(auditor.http("GET", "/audit?text=+").send().await.status, 400);

    for call in [&early, &late] {
        audit(&gate, "admin", &format!("erase --call {call}")).await.ok();
    }
    let said = audit(&gate, "auditor", "list --text marmalade").await;
    assert!(said.stderr.contains("since they are erased: 4"), "{said:?}");
    assert!(said.ok().contains("No match in the 540 payloads searched"));
    export(&gate, "bundle", "").await;
    for file in ["bundle/records.jsonl", "bundle/payloads.jsonl"] {
        assert!(!read(&gate, file).to_lowercase().contains("marmalade"), "{file}");
    }

    audit(&gate, "admin", "archive --before 0s --out archive").await.ok();
    assert_eq!(search("marmalade").await["searched"]["archived"], 512);
}

#[tokio::test]
async fn each_vote_is_shown_with_the_arguments_the_policy_and_the_tool_that_it_saw() {
    let mut gate = Gate::start(POLICY).await;
    let call = refund(&gate, 5000).await;
    gate.person("lead").approve(&call).await;
    let edit = json!({ "arguments": { "cents": 2000 }, "reason": "too much" });
    let edited = gate.person("finance").post(&format!("/approvals/{call}/approve"), edit).await;
    assert_eq!(edited.status, 200);
    gate.write("policy.toml", &format!("{POLICY}\n[[rule]]\nname = 'later'\nlabel = ['seen']"));
    gate.kill_and_restart().await;
    let again = json!({ "version": 2 });
    let voted = gate.person("lead").post(&format!("/approvals/{call}/approve"), again).await;
    assert_eq!(voted.status, 200);
    gate.write("policy.toml", "default = 'deny'");
    gate.kill_and_restart().await;

    let evidence = audit(&gate, "auditor", &format!("approval {call} --json")).await.json();
    let cents = [0, 1].map(|version| &evidence["versions"][version]["arguments"]["cents"]);
    assert_eq!(cents, [5000, 2000]);
    let votes = |version: usize| -> Value {
        let steps = evidence["versions"][version]["steps"].as_array().unwrap();
        steps.iter().filter(|step| step["event"] == "call.voted").cloned().collect()
    };
    assert_eq!(each(&votes(0), "actor"), ["key:lead"]);
    assert_eq!(votes(0)[0]["counted"], false);
    assert_eq!(each(&votes(1), "actor"), ["key:finance", "key:lead"]);
    assert_eq!([&votes(1)[0]["counted"], &votes(1)[1]["counted"]], [true, true]);
    assert_eq!(votes(1)[0]["reason"], "too much");

    let policy_of = |vote: &Value| {
        let version = vote["policy_in_force"].as_str().or(vote["policy"].as_str()).unwrap();
        string(&evidence["policies"][version])
    };
    assert_eq!(policy_of(&votes(0)[0]), POLICY);
    assert!(policy_of(&votes(1)[1]).contains("'later'"));
    assert_eq!(evidence["definitions"][string(&votes(0)[0]["definition"])]["name"], "refund");

    audit(&gate, "admin", &format!("erase --call {call}")).await.ok();
    let shown = audit(&gate, "auditor", &format!("approval {call}")).await.ok();
    assert!(shown.contains("they are erased") && !shown.contains("too much"), "{shown}");
    assert!(shown.contains("key:finance") && shown.contains("big refunds"), "{shown}");
}

#[tokio::test]
async fn a_sample_is_the_same_again_and_can_be_drawn_from_a_bundle_by_the_stated_method() {
    let gate = Gate::start(POLICY).await;
    let lead = gate.person("lead");
    lead.approve(&refund(&gate, 999).await).await;
    let from = boundary().await;
    for cents in 1..=28 {
        lead.approve(&refund(&gate, cents).await).await;
    }
    lead.reject(&refund(&gate, 100).await, "no").await;
    boundary().await;
    let draw = async |words: &str| {
        audit(&gate, "auditor", &format!("sample --json --from {from} {words}")).await.json()
    };
    let sample = draw("--seed q4 --out sample").await;
    assert_eq!(sample["population"], 28);
    assert_eq!(sample["items"][0]["approved_by"], json!(["key:lead"]));

    let to = string(&sample["to"]);
    export(&gate, "bundle", &format!("--from {from} --to {to}")).await;
    let records: Vec<_> = read(&gate, "bundle/records.jsonl").lines().map(parse).collect();
    let approvals = records.iter().filter(|it| it["event"] == "call.approved");
    let lot = |call: &str| digest(&SHA256, format!("q4\n{call}").as_bytes()).as_ref().to_vec();
    let lots: BTreeSet<_> =
        approvals.map(|it| string(&it["call"])).map(|call| (lot(&call), call)).collect();
    let by_hand: Vec<_> = lots.into_iter().map(|(_, call)| call).take(25).collect();
    assert_eq!(each(&sample["items"], "call"), by_hand);

    assert_eq!(parse(&read(&gate, "sample/receipt-25.json"))["call"], by_hand[24]);
    audit(&gate, "none", "verify sample/receipt-25.json --key key").await.ok();
    lead.approve(&refund(&gate, 101).await).await;
    assert_eq!(draw(&format!("--seed q4 --to {to}")).await, sample);
    assert_ne!(draw(&format!("--seed q1 --to {to}")).await["items"], sample["items"]);
    let taken = audit(&gate, "auditor", "sample --seed q4 --out sample").await.failure();
    assert!(taken.contains("never overwritten"), "{taken}");
}

#[tokio::test]
async fn all_that_went_round_the_usual_way_is_listed_by_its_kind() {
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern());
    let mut gate =
        setup.key("laptop", "roles = ['agent']\nuser = 'lead@example.com'").start().await;
    let usual = refund(&gate, 1).await;
    gate.person("lead").approve(&usual).await;
    let from = boundary().await;

    let careful = json!({ "careful": true });
    let own = gate.agent("laptop").hold(0).call("pay__echo", careful).await.held();
    gate.person("lead").approve(&own).await;
    let edited = refund(&gate, 2).await;
    let vote = json!({ "arguments": { "cents": 3 }, "grant": "1h" });
    gate.person("lead").post(&format!("/approvals/{edited}/approve"), vote).await;
    gate.agent("ci").call("pay__refund", json!({ "cents": 4 })).await.text();
    gate.recorded("call.ended", 1).await;
    audit(&gate, "admin", &format!("erase --call {usual}")).await.ok();
    gate.cli("admin", &["stop", "--principal", "bot"]).await.ok();
    let _lost = gate.agent("ci").begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    gate.write("policy.toml", &format!("mode = 'observe'\n{POLICY}"));
    gate.kill_and_restart().await;
    let lost = string(&gate.recorded("call.ended", 2).await["call"]);
    gate.cli("admin", &["calls", "settle", &lost, "--outcome", "failed", "--note", "no"])
        .await
        .ok();
    gate.agent("laptop").call("pay__refund", json!({ "cents": 5 })).await.text();

    let listed = audit(&gate, "auditor", &format!("exceptions --json --from {from}")).await.json();
    let kinds = listed["kinds"].as_array().unwrap();
    let totals: Value = kinds.iter().map(|it| (string(&it["kind"]), it["total"].clone())).collect();
    let expected = json!({
        "grants": 1, "granted": 1, "edits": 1, "observed": 1, "own_approvals": 1,
        "left_to_prompt": 0, "unknown": 1, "settled": 1, "stops": 1, "erasures": 1, "restores": 0,
    });
    assert_eq!(totals, expected);
    let item = |kind: &str| &kinds.iter().find(|it| it["kind"] == kind).unwrap()["items"][0];
    for (kind, call) in [("own_approvals", &own), ("edits", &edited), ("unknown", &lost)] {
        assert_eq!(item(kind)["call"], *call, "{kind}");
    }
    assert!(string(&item("erasures")["about"]).contains(&usual));
    let before = audit(&gate, "auditor", &format!("exceptions --to {from}")).await.ok();
    assert!(before.lines().all(|line| line.ends_with(": 0")), "{before}");
}
