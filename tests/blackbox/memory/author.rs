//! The tools of a policy's author: observing, testing, explaining, replaying, suggesting, checking.

use lockgate_tests::{ALLOW_ALL, Gate, Mock, Tool, Value, each, json, repository};

use super::{passes, sample, setup, token, tool};

const LIMITS: &str = r#"
default = "allow"
budget = [{ name = "two", tools = ["pay/refund"], limit = 2 }]
rule = [
  { name = "big", tools = ["pay/refund"], when = "args.cents > 100", effect = "ask" },
  { name = "web", tools = ["web/*"], label = ["untrusted"] },
  { name = "no mail", tools = ["mail/*"], when = "'untrusted' in run.labels", effect = "deny" },
  { name = "hide", find = ["token"], mask = true },
]"#;

/// Seven calls, of which [`LIMITS`] stops the third, the fourth and the seventh.
async fn traffic(gate: &Gate) -> Vec<Value> {
    let (mut answers, agent) = (Vec::new(), gate.agent("ci"));
    for (name, cents) in [
        ("mail__send", 0),
        ("web__fetch", 0),
        ("mail__send", 0),
        ("pay__refund", 900),
        ("pay__refund", 1),
        ("pay__refund", 2),
        ("pay__refund", 3),
    ] {
        answers.push(agent.call(name, json!({"cents": cents})).await.result());
    }
    answers
}

async fn replay(gate: &Gate, policy: &str) -> Value {
    gate.write("draft.toml", policy);
    gate.cli("auditor", &["policy", "replay", "draft.toml", "--json"]).await.json()
}

#[tokio::test]
async fn observing_records_each_decision_and_lets_every_call_pass() {
    let gate = setup(&format!("mode = 'observe'\n{LIMITS}")).start().await;
    assert!(traffic(&gate).await.iter().all(|result| result["isError"] != true));
    let started = gate.records("call.started");
    let expected = ["allow", "allow", "deny", "ask", "allow", "deny", "deny"];
    assert_eq!(each(&started.clone().into(), "decision"), expected);
    assert_eq!(
        (&started[2]["observed"], &started[2]["rules"]),
        (&json!(true), &json!(["no mail"]))
    );
    let echoed = gate.agent("ci").call("pay__echo", json!({"text": token()})).await;
    assert!(echoed.text().contains(&token()));
}

#[tokio::test]
async fn a_replay_keeps_the_state_that_the_draft_would_have_left() {
    let mut gate = setup(ALLOW_ALL).start().await;
    traffic(&gate).await;
    gate.kill_and_restart().await;
    assert_eq!(replay(&gate, ALLOW_ALL).await, json!({"calls": 7, "changed": []}));

    // The big refund is now denied, and so leaves room in the budget.
    let changed = replay(&gate, &LIMITS.replace("\"ask\"", "\"deny\"")).await["changed"].take();
    let started = each(&gate.records("call.started").into(), "call");
    assert_eq!(each(&changed, "id"), [2, 3, 6].map(|n| started[n].clone()));
    assert_eq!(changed[2]["rules"], json!(["two"]));
    assert_eq!(gate.server("pay").calls("refund"), 4);
}

#[tokio::test]
async fn a_replay_of_the_policy_in_force_changes_nothing_and_a_laxer_one_shows_what_it_frees() {
    let gate = setup(LIMITS).start().await;
    let (agent, lead) = (gate.agent("bot"), gate.person("lead"));
    let held = agent.call("pay__refund", json!({"cents": 500})).await.held();
    lead.approve(&held).await;
    agent.wait(&held).await.text();
    traffic(&gate).await;
    gate.cli("admin", &["runs", "end", "default", "--principal", "ci"]).await.ok();
    assert!(passes(&gate.agent("ci"), "mail__send").await);

    assert_eq!(replay(&gate, LIMITS).await, json!({"calls": 9, "changed": []}));
    let words = ["policy", "replay", "draft.toml", "--against-log", "--json"];
    assert_eq!(gate.cli("auditor", &words).await.json(), json!({"calls": 9, "changed": []}));
    let changed = replay(&gate, ALLOW_ALL).await["changed"].take();
    assert_eq!(each(&changed, "was"), ["ask", "deny", "ask", "deny"]);
}

#[tokio::test]
async fn a_draft_is_held_against_the_policy_in_force_in_all_that_anybody_would_notice() {
    let mut gate = setup(ALLOW_ALL).start().await;
    let refund = gate.agent("ci").call("pay__refund", json!({"cents": 900})).await;
    refund.text();
    gate.agent("ci").call("pay__echo", json!({"text": token()})).await.text();
    let in_force = "default = 'allow'\n[[rule]]\nname = 'big'\ntools = ['pay/refund']\n\
                    when = 'args.cents > 100'\neffect = 'ask'\n";
    gate.recorded("call.ended", 2).await;
    gate.write("policy.toml", in_force);
    gate.kill_and_restart().await;
    let with = async |more: &str| replay(&gate, &format!("{in_force}{more}")).await;

    // The log says that the refund was allowed, which is no doing of the draft's.
    assert_eq!(with("# the same").await, json!({"calls": 2, "changed": []}));
    let misspelt = with("[[rule]]\nname = 'no'\ntools = ['pay/refnud']\neffect = 'deny'").await;
    assert!(misspelt["warnings"].to_string().contains("refnud"), "{misspelt}");
    let quorum = with("quorum = 2").await["changed"].take();
    assert_eq!(each(&quorum, "was_terms"), ["needs 1 of role:approver, within 1h"]);
    assert_eq!(each(&quorum, "now_terms"), ["needs 2 of role:approver, within 1h"]);
    let guard = "[[rule]]\nname = 'leaks'\ntools = ['pay/echo']\nfind = ['token']\n\
                 in = ['results']\neffect = 'deny'";
    assert_eq!(each(&with(guard).await["changed"], "now_terms"), ["its result is withheld"]);
    let observing = replay(&gate, &format!("mode = 'observe'\n{in_force}")).await;
    assert_eq!(each(&observing["changed"], "now"), ["allow"]);
    assert!(observing["warnings"].to_string().contains("only observes"), "{observing}");

    gate.cli("admin", &["audit", "erase", "--principal", "ci"]).await.ok();
    let doubted = with(guard).await;
    assert_eq!(doubted["changed"], json!([]));
    assert_eq!(each(&doubted["uncertain"], "tool"), ["refund", "echo"]);
}

#[tokio::test]
async fn before_any_call_the_catalog_is_drafted_and_annotations_count_once_accepted() {
    let docs = Mock::modern().offering([Tool::new("search").read_only()]);
    let mut gate = Gate::setup().server("docs", docs).start().await;
    let from_log = gate.cli("auditor", &["policy", "suggest", "--from", "log"]).await.ok();
    assert!(from_log.ends_with("default = \"deny\"\n"), "{from_log}");
    let draft = gate.cli("auditor", &["policy", "suggest"]).await.ok();
    assert!(draft.contains("`lockgate tools accept SERVER`:\n#   docs\n"), "{draft}");

    gate.write("policy.toml", &draft);
    gate.cli("none", &["check", "--connect"]).await.ok();
    gate.kill_and_restart().await;
    let agent = gate.agent("ci").hold(0);
    agent.call("docs__search", json!({"for": "locks"})).await.held();
    gate.cli("admin", &["tools", "accept", "docs"]).await.ok();
    agent.call("docs__search", json!({"for": "gates"})).await.text();

    let again = gate.cli("auditor", &["policy", "suggest", "--from", "catalog"]).await.ok();
    assert!(again.contains("\"docs/search\"") && !again.contains("tools accept"), "{again}");
}

#[tokio::test]
async fn a_suggested_policy_admits_the_traffic_that_was_seen_and_no_more() {
    let mut gate = setup(ALLOW_ALL).start().await;
    traffic(&gate).await;
    tool(&gate.agent("bot"), "files__read").await.text();
    let suggested = gate.cli("auditor", &["policy", "suggest"]).await.ok();
    assert_eq!(replay(&gate, &suggested).await, json!({"calls": 8, "changed": []}));

    gate.write("policy.toml", &suggested);
    gate.cli("none", &["check", "--connect"]).await.ok();
    gate.kill_and_restart().await;
    for (key, name, expected) in [
        ("ci", "pay__refund", true),
        ("bot", "files__read", true),
        ("ci", "pay__echo", false),
        ("ci", "files__read", false),
    ] {
        assert_eq!(passes(&gate.agent(key), name).await, expected, "{key} calls {name}");
    }
}

#[tokio::test]
async fn an_explanation_says_of_each_rule_why_it_matched_or_not() {
    let gate = setup(LIMITS).start().await;
    let call = ["policy", "explain", "pay/refund", "--args", r#"{"cents":900}"#, "--json"];
    for whose in [&[][..], &["--live", "--principal", "ci"]] {
        let explained = gate.cli("auditor", &[&call, whose].concat()).await.json();
        assert_eq!((&explained["effect"], &explained["rules"]), (&json!("ask"), &json!(["big"])));
        let reasons = each(&explained["findings"], "why");
        assert!(reasons.len() == 5 && reasons.iter().all(|why| !why.is_empty()), "{reasons:?}");
    }
    let tainted =
        gate.cli("none", &["policy", "explain", "mail/send", "--label", "untrusted"]).await;
    assert!(tainted.ok().starts_with("deny, from no mail"));
    assert!(gate.records("call.").is_empty());
}

#[tokio::test]
async fn the_samples_pass_their_cases_and_a_broken_policy_fails_at_the_call_that_shows_it() {
    let gate = Gate::setup().unstarted();
    let cases = |name| repository().join(format!("config/policies/{name}.test.toml"));
    for name in
        ["read-only", "ask-before-writes", "no-leaks", "spending-limits", "filesystem-and-git"]
    {
        gate.cli("none", &["policy", "test", cases(name).to_str().unwrap()]).await.ok();
    }
    gate.write("policy.toml", &sample("no-leaks").replace("label = [\"private\"]", ""));
    std::fs::copy(cases("no-leaks"), gate.path("policy.test.toml")).unwrap();
    let said = gate.cli("none", &["policy", "test"]).await.failure();
    assert!(said.contains("FAILED") && said.contains("policy.test.toml:"), "{said}");
}

#[tokio::test]
async fn a_check_names_the_server_tool_or_argument_that_does_not_exist() {
    let schema = json!({"inputSchema": {"properties": {"cents": {}}}});
    let pay = Mock::modern().offering([Tool::new("refund").with(schema)]);
    let gate = Gate::setup().server("pay", pay).unstarted();
    let check = async |tool: &str, argument: &str| {
        let rule = format!("tools = ['{tool}']\nwhen = 'args.{argument} > 1'\neffect = 'deny'");
        gate.write("policy.toml", &format!("[[rule]]\nname = 'r'\n{rule}"));
        gate.cli("none", &["check", "--connect"]).await
    };
    check("pay/refund", "cents").await.ok();
    for (tool, argument, place, meant) in [
        ("pai/refund", "cents", 3, "`pay`"),
        ("pay/refnud", "cents", 3, "`pay/refund`"),
        ("pay/refund", "cent", 4, "`cents`"),
    ] {
        let said = check(tool, argument).await.failure();
        assert!(said.contains(&format!("policy.toml:{place}:")) && said.contains(meant), "{said}");
    }
}
