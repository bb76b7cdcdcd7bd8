//! The printable report.

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Mock, json, secret};

use super::{POLICY, audit, boundary, echo, read, traffic};

/// The page's words, with a bar where a tag was.
fn words(page: &str) -> String {
    let texts = page.split('<').filter_map(|part| part.split_once('>')).map(|it| it.1.trim());
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("|")
}

#[tokio::test]
async fn a_report_tells_of_its_period_and_needs_nothing_else() {
    let mut gate = Gate::start(&POLICY.replace("too much", "<img src=x>")).await;
    echo(&gate, "bot", "before the period").await;
    let from = boundary().await;
    let (agent, lead) = (gate.agent("ci"), gate.person("lead"));
    let refund = async |cents: u64| agent.call("pay__refund", json!({ "cents": cents })).await;
    echo(&gate, "ci", "marmalade").await;
    let denied = refund(5000).await.denied();
    let approved = refund(1).await.held();
    lead.approve(&approved).await;
    agent.wait(&approved).await.text();
    gate.person("finance").reject(&refund(2).await.held(), "no").await;
    let _lost = agent.begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    gate.write("policy.toml", "default = 'deny'");
    gate.kill_and_restart().await;

    audit(&gate, "auditor", &format!("report --from {from} --out report.html")).await.ok();
    let page = read(&gate, "report.html");
    let said = words(&page);
    for phrase in [
        "The log verifies.",
        "Calls|5|Sent|3|Unsent|0|Denied|1|Rejected|1|Expired|0|Withdrawn|0|Waiting|0",
        "Approved by people|1|Passed by a grant|0|Of unknown outcome|1",
        "pay/refund|3|1|0|1|1|0|0|0",
        "key:ci|5|3|0|1|1|0|0|0",
        &denied,
        "people approved 1 and rejected 1",
        "Approved by key:lead; sent",
        "key:finance|0|1|0",
        "The median time to decide was",
        "key:ci|pay/block|Not settled",
        "policy.loaded",
        "key:lead|person|approver, finance-lead|lead@example.com",
        "refunds|Everyone|*/refund|ask role:approver",
        "No rule decides|allow",
        "No rule decides|deny",
    ] {
        assert!(said.contains(phrase), "{phrase} is not in {said}");
    }
    assert!(page.contains("<svg") && page.contains("img src=x"));
    for unwanted in ["<img", "<script", "<link", "href=", "url(", "marmalade"] {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
}

#[tokio::test]
async fn a_report_counts_the_calls_that_were_held_long_before_its_period() {
    let gate = Gate::start(POLICY).await;
    let (agent, lead) = (gate.agent("ci").hold(0), gate.person("lead"));
    let refund =
        async |cents: u64| agent.call("pay__refund", json!({ "cents": cents })).await.held();
    let [before, during, after, _never] =
        [refund(1).await, refund(2).await, refund(3).await, refund(4).await];
    lead.approve(&after).await;
    traffic(&gate, 520).await;
    lead.reject(&before, "no").await;
    let from = boundary().await;
    lead.reject(&during, "no").await;
    let to = boundary().await;
    gate.agent("ci").wait(&after).await.text();

    let found =
        audit(&gate, "auditor", &format!("report --from {from} --to {to} --json")).await.json();
    let counts = [&found["calls"], &found["fates"]["rejected"], &found["fates"]["waiting"]];
    assert_eq!(counts, [3, 1, 2]);
    assert_eq!((&found["approved"], &found["fault"]), (&json!(1), &json!(null)));
}

#[tokio::test]
async fn an_approval_that_was_taken_back_is_none_and_a_harnesss_failure_is_one() {
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern());
    let gate = setup.key("ci", "roles = ['agent', 'harness']").start().await;
    let lead = gate.person("lead");
    let held = gate.agent("ci").hold(0).call("pay__refund", json!({ "cents": 1 })).await.held();
    lead.approve(&held).await;
    lead.post(&format!("/approvals/{held}/take-back"), json!({})).await;
    gate.person("finance").reject(&held, "no").await;
    let mut input = json!({ "tool_name": "Bash", "tool_use_id": "1", "tool_input": {} });
    for (route, event) in [("pre", "PreToolUse"), ("post", "PostToolUseFailure")] {
        input["hook_event_name"] = event.into();
        let hook = Request::new("POST", &gate.url(&format!("/hooks/{route}-tool-use")));
        let hook = hook.header("authorization", &format!("Bearer {}", secret("ci")));
        hook.json(&input).send().await.json().await;
        input["error"] = "no such file".into();
    }
    gate.recorded("call.reported", 1).await;

    let found = audit(&gate, "auditor", "report --json --out report.html").await.json();
    assert_eq!([&found["calls"], &found["approved"], &found["failed"]], [2, 0, 1]);
    let said = words(&read(&gate, "report.html"));
    assert!(
        said.contains("key:lead|1|0|0|1") && said.contains("Rejected by key:finance"),
        "{said}"
    );
    assert!(!gate.cli("auditor", &["calls", "show", &held]).await.ok().contains("approved by"));
    assert!(
        audit(&gate, "auditor", "report --from 2999-01-01").await.failure().contains("not begun")
    );
}

#[tokio::test]
async fn a_report_says_first_that_the_log_does_not_verify() {
    let gate = Gate::start(POLICY).await;
    echo(&gate, "ci", "hello").await;
    gate.sql("UPDATE records SET line = replace(line, 'key:ci', 'key:bot')");
    audit(&gate, "auditor", "report").await.ok();
    let page = read(&gate, "audit-report.html");
    assert!(page.contains("The log does not verify.") && !page.contains("The log verifies."));
}
