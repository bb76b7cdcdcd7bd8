//! What an auditor is told is true: of a period, of a person, of a denial and of one call.

use lockgate_tests::{Gate, Mock, Raw, Tool, Value, each, json, string};

use super::{audit, boundary, echo, parse, read};

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"
    grants = ["1h"]

    [[rule]]
    name = "big refunds"
    tools = ["pay/refund"]
    when = "args.cents >= 1000"
    effect = "ask"
    quorum = 2

    [[rule]]
    name = "too much"
    tools = ["pay/refund"]
    when = "args.cents > 5000"
    effect = "deny"

    [[rule]]
    name = "hurried"
    when = "has(args.hurry)"
    effect = "ask"
    expires = "1s"
"#;

async fn figures(gate: &Gate, period: &str) -> Value {
    audit(gate, "auditor", format!("report --json {period}").trim()).await.json()
}

fn fates(counts: [u64; 7]) -> Value {
    let names = ["sent", "unsent", "denied", "rejected", "expired", "withdrawn", "waiting"];
    names.into_iter().zip(counts).collect()
}

#[tokio::test]
async fn each_call_of_a_period_has_one_fate_and_a_quiet_period_its_own_policy() {
    let mut gate = Gate::setup().policy(POLICY).server("pay", Mock::legacy()).start().await;
    let (ci, lead, admin) = (gate.agent("ci").hold(0), gate.person("lead"), gate.person("admin"));
    let refund = async |cents: u64| ci.call("pay__refund", json!({ "cents": cents })).await;
    echo(&gate, "ci", "over before the period").await;
    let (held_twice, forgotten) = (refund(1).await.held(), refund(2).await.held());

    let from = boundary().await;
    lead.approve(&held_twice).await;
    lead.post(&format!("/approvals/{held_twice}/take-back"), json!({})).await;
    gate.recorded("call.held", 3).await;
    lead.approve(&held_twice).await;
    ci.clone().hold(50).wait(&held_twice).await.text();
    refund(9000).await.denied();
    lead.reject(&refund(3).await.held(), "no").await;
    admin.post(&format!("/tasks/{}/cancel", refund(4).await.held()), json!({})).await;
    ci.call("pay__echo", json!({ "hurry": true })).await;
    gate.recorded("call.expired", 1).await;
    let stopped = refund(5).await.held();
    lead.approve(&stopped).await;
    gate.cli("admin", &["stop", "--principal", "ci"]).await.ok();
    ci.clone().hold(50).wait(&stopped).await.denied();
    // A server that has forgotten its session has not run the call.
    let no_session = || Raw::new(404, "text/plain", "");
    gate.server("pay").intercept(move |seen| (seen.method == "tools/call").then(no_session));
    gate.agent("bot").call("pay__echo", json!({})).await.refusal();
    gate.recorded("call.ended", 3).await;

    let (to, later) = (boundary().await, boundary().await);
    lead.reject(&forgotten, "after the period").await;
    gate.write("policy.toml", "default = 'deny'");
    gate.kill_and_restart().await;

    let busy = figures(&gate, &format!("--from {from} --to {to}")).await;
    assert_eq!(busy["fates"], fates([1, 1, 2, 1, 1, 1, 1]));
    assert_eq!([&busy["calls"], &busy["approved"], &busy["held"]], [8, 2, 6]);
    assert!(busy["fault"].is_null() && !gate.path("audit-report.html").exists());

    let versions = each(&gate.records("policy.loaded").into(), "policy");
    let quiet = figures(&gate, &format!("--from {to} --to {later} --out quiet.html")).await;
    assert_eq!(quiet["fates"], fates([0, 0, 0, 0, 0, 0, 1]));
    assert_eq!(quiet["policies"], json!([versions[0]]));
    assert!(read(&gate, "quiet.html").contains("big refunds"));
    let all = figures(&gate, "").await;
    assert_eq!(
        (&all["fates"], &all["policies"]),
        (&fates([2, 1, 2, 2, 1, 1, 0]), &json!(versions))
    );
    let before = figures(&gate, "--from 2020-01-01 --to 2020-01-02").await;
    assert_eq!((&before["calls"], &before["policies"]), (&json!(0), &json!([])));
}

#[tokio::test]
async fn a_persons_address_finds_their_calls_and_votes_and_filters_an_export() {
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern());
    let setup = setup.key("laptop", "roles = ['agent']\nuser = 'lead@example.com'");
    let gate = setup.key("phone", "roles = ['agent']\nuser = 'Lead@Example.com'").start().await;
    let theirs = [echo(&gate, "laptop", "one").await, echo(&gate, "phone", "two").await];
    let voted = gate.agent("ci").hold(0).call("pay__refund", json!({ "cents": 1 })).await.held();
    gate.person("lead").approve(&voted).await;

    let events =
        ["call.approved", "call.voted", "call.ended", "call.started", "call.ended", "call.started"];
    // The log begins with the roles of each of their three keys.
    let events = [&events[..], &["principal.set"; 3]].concat();
    for filter in ["--user LEAD@example.com", "--principal lead@example.com"] {
        let found = audit(&gate, "auditor", &format!("list {filter} --json")).await.json();
        assert_eq!(each(&found["items"], "event"), events, "{filter}");
    }
    let calls = gate.cli("auditor", &["calls", "list", "--user", "lead@example.com", "--json"]);
    assert_eq!(each(&calls.await.json()["items"], "id"), [&*theirs[1], &*theirs[0]]);

    let nobody = audit(&gate, "auditor", "list --user laed@example.com").await.failure();
    assert!(nobody.contains("did you mean \"lead@example.com\""), "{nobody}");
    let auditor = gate.person("auditor");
    for (query, note) in [
        (
            "audit?principal=laptp",
            "no principal is known as `key:laptp`; did you mean `key:laptop`?",
        ),
        ("calls?principal=nobody-at-all", "no principal is known as `key:nobody-at-all`"),
        ("audit?tool=pay/refnd", "no tool is known as `refnd`; did you mean `refund`?"),
        ("audit?server=github", "no server is known as `github`"),
        ("audit?rule=refund", "no rule is known as `refund`; did you mean `refunds`?"),
        ("audit?run=nightly", "no run is known as `nightly`"),
        ("audit?call=17", "no call is known as `17`"),
    ] {
        assert_eq!(auditor.get(&format!("/{query}")).await["notes"], json!([note]));
    }
    assert_eq!(auditor.get("/audit?principal=bot&rule=hurried").await.get("notes"), None);
    let listed = audit(&gate, "auditor", "list --server github").await;
    assert!(listed.stderr.contains("no server is known"), "{listed:?}");

    let words = "export --format jsonl --user lead@example.com --event call.ended --out theirs";
    audit(&gate, "auditor", words).await.ok();
    assert_eq!(each(&read(&gate, "theirs").lines().map(parse).collect(), "call"), theirs);
    let export = gate.records("audit.exported").pop().unwrap();
    assert!(export["detail"]["principals"].is_array() && !export.to_string().contains('@'));
    let gaps = audit(&gate, "auditor", "export --server pay --out bundle").await.failure();
    assert!(gaps.contains("no gaps"), "{gaps}");
    let unknown = audit(&gate, "auditor", "export --format csv --run x --out x").await.failure();
    assert!(unknown.contains("no run is known") && !gate.path("x").exists(), "{unknown}");
}

#[tokio::test]
async fn a_denial_names_what_decided_and_no_rule_that_merely_matched() {
    let guards = r#"
        [[rule]]
        name = "notice cards"
        find = ["card_number"]
        label = ["cards"]

        [[rule]]
        name = "no cards"
        find = ["card_number"]
        effect = "deny"
    "#;
    let card = "4242 4242 4242 4242";
    let mut tools = Tool::standard();
    tools.push(Tool::new("leak").saying(move |_| card.into()));
    let setup = Gate::setup().policy(&format!("{POLICY}{guards}")).config("limits.held_calls = 1");
    let gate = setup.server("pay", Mock::modern().offering(tools)).start().await;
    let (ci, auditor) = (gate.agent("ci").hold(0), gate.person("auditor"));
    let refund = async |cents: u64| ci.call("pay__refund", json!({ "cents": cents })).await;

    let approved = refund(1).await.held();
    let with_card = json!({ "name": "pay__echo", "arguments": {}, "_meta": { "card": card } });
    let mut denials = vec![
        (refund(2).await, "a limit on calls that wait"),
        (refund(9000).await, "the rule too much"),
        (ci.request("tools/call", with_card).await, "the rule no cards"),
    ];
    gate.agent("ci").call("pay__leak", json!({})).await.refusal();
    let withheld = gate.recorded("call.ended", 1).await;
    assert_eq!(withheld["rules"], json!(["no cards"]));
    assert_eq!(withheld["detail"]["also_matched"], json!(["notice cards"]));
    gate.person("lead").approve(&approved).await;
    gate.cli("admin", &["stop", "--principal", "ci"]).await.ok();
    denials.push((refund(9001).await, "a stop"));
    denials.push((ci.clone().hold(50).wait(&approved).await, "a stop"));

    for (answer, cause) in denials {
        let (call, told) = (answer.denied(), answer.refusal());
        let rule = cause.strip_prefix("the rule ");
        assert_eq!(answer.call()["rules"], json!(Vec::from_iter(rule)), "{told}");
        assert_eq!(told.contains("(rule: "), rule.is_some(), "{told}");
        assert_eq!(auditor.get(&format!("/calls/{call}")).await["summary"]["denied_by"], cause);
        let listed = audit(&gate, "auditor", &format!("list --call {call} --limit 1")).await.ok();
        assert!(listed.trim_end().ends_with(&format!("denied by {cause}")), "{listed}");
    }
    assert_eq!(auditor.list("/audit?event=call.denied&rule=refunds").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_call_shows_its_approvers_its_grant_and_who_settled_it() {
    let mut gate = Gate::start(POLICY).await;
    let ci = gate.agent("ci").hold(0);
    let refund = async |cents: u64| ci.call("pay__refund", json!({ "cents": cents })).await;
    let big = refund(2000).await.held();
    for approver in ["lead", "finance"] {
        gate.person(approver).approve(&big).await;
    }
    let first = refund(1).await.held();
    gate.cli("finance", &["approvals", "approve", &first, "--grant", "1h"]).await.ok();
    gate.agent("ci").call("pay__refund", json!({ "cents": 2 })).await.text();
    let granted = string(&gate.recorded("call.started", 1).await["call"]);
    let _lost = gate.agent("ci").begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    gate.kill_and_restart().await;

    let auditor = gate.person("auditor");
    let unsettled = async || auditor.list("/calls?settled=false").await;
    gate.recorded("call.ended", 2).await;
    let lost = string(&unsettled().await[0]["id"]);
    let settle = ["calls", "settle", &lost, "--outcome", "failed", "--note", "I looked"];
    gate.cli("admin", &settle).await.ok();
    assert_eq!(unsettled().await, [] as [Value; 0]);

    for (call, line) in [
        (&big, "approved by key:lead, key:finance".to_owned()),
        (&granted, format!("given by key:finance with call {first}")),
        (&lost, "settled by key:admin".to_owned()),
    ] {
        let shown = gate.cli("auditor", &["calls", "show", call]).await.ok();
        assert!(shown.split_whitespace().collect::<Vec<_>>().join(" ").contains(&line), "{shown}");
    }
}
