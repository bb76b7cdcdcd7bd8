//! Calls that nobody decides: reminders, and further approvers.

use lockgate_tests::{Gate, Mock, Value, each, eventually, json};

use super::receiver::Receiver;

const POLICY: &str = "
default = 'allow'
[[rule]]
name = 'refunds'
tools = ['pay/refund']
effect = 'ask'
approvers = ['role:finance']
editable = true
grants = ['1h']
";
const ESCALATE: &str = "escalate = { after = '1s', to = ['role:finance-lead'] }\n";

async fn hold(gate: &Gate, agent: &str, cents: u32) -> String {
    gate.agent(agent).hold(0).call("pay__refund", json!({ "cents": cents })).await.held()
}

async fn try_to_approve(gate: &Gate, key: &str, call: &str, body: Value) -> u16 {
    gate.person(key).post(&format!("/approvals/{call}/approve"), body).await.status
}

async fn reload(gate: &Gate, policy: &str) {
    let before = gate.records("policy.loaded").len();
    gate.write("policy.toml", policy);
    let loaded = gate.recorded("policy.loaded", before + 1).await;
    let is_in_force = async || {
        (gate.person("admin").get("/policy").await["version"] == loaded["policy"]).then_some(())
    };
    eventually("the new policy", is_in_force).await;
}

#[tokio::test]
async fn an_escalation_outlives_a_crash_and_adds_approvers_for_that_call_but_never_the_caller() {
    let hook = Receiver::up().await;
    let setup = Gate::setup().server("pay", Mock::modern()).config(&hook.webhook("webhooks.ops"));
    let setup = setup.config("keys.bot.user = 'lead@example.com'");
    let later = ESCALATE.replace("1s", "30m");
    let mut gate =
        setup.policy(&format!("{POLICY}quorum = 2\nremind = '1s'\n{later}")).start().await;
    let (call, own) = (hold(&gate, "ci", 1).await, hold(&gate, "bot", 2).await);
    gate.person("finance").approve(&call).await;
    assert_eq!(gate.recorded("call.reminded", 1).await["rules"], json!(["refunds"]));
    assert!(
        gate.person("lead").list("/approvals?state=held").await.iter().all(|it| it["id"] != call)
    );
    assert_eq!(try_to_approve(&gate, "lead", &call, json!({})).await, 403);

    gate.kill().await;
    gate.write("policy.toml", &format!("{POLICY}quorum = 2\n{ESCALATE}"));
    gate.restart().await;
    gate.recorded("call.escalated", 2).await;
    gate.kill_and_restart().await;
    let mut inbox = gate.person("lead").list("/approvals?state=held").await;
    inbox.retain(|it| it["awaits_you"] == true);
    assert_eq!(each(&json!(inbox), "id"), [&*call]);
    assert_eq!(inbox[0]["missing"][0]["escalated_to"], json!(["role:finance-lead"]));
    assert_eq!(inbox[0]["grants"], json!([]));
    assert_eq!(try_to_approve(&gate, "lead", &own, json!({})).await, 403);
    assert_eq!(try_to_approve(&gate, "lead", &call, json!({ "grant": "1h" })).await, 403);

    gate.person("lead").approve(&call).await;
    assert_eq!(gate.agent("ci").wait(&call).await.text(), "refunded 1");
    assert_eq!(gate.records("call.escalated").len(), 2);
    let is_it = |it: &Value| it["type"] == "call.escalated" && it["data"]["call"] == own;
    let told =
        eventually("the webhook", async || hook.all().iter().map(|it| it.json()).find(is_it)).await;
    assert_eq!(
        told["data"]["missing"][0]["approvers"],
        json!(["role:finance", "role:finance-lead"])
    );
}

#[tokio::test]
async fn an_escalation_opens_one_rule_and_counts_only_while_the_policy_has_it() {
    let audit = "[[rule]]\nname = 'large'\nwhen = 'args.cents > 100'\ntools = ['pay/refund']
        effect = 'ask'\napprovers = ['key:auditor']\neditable = true";
    let gate = Gate::start(&format!("{POLICY}{ESCALATE}{audit}")).await;
    let (small, large) = (hold(&gate, "ci", 1).await, hold(&gate, "ci", 500).await);
    gate.recorded("call.escalated", 2).await;

    // An edit keeps what was escalated, and the other rule still wants its own approver.
    let edit = json!({ "arguments": { "cents": 400 } });
    assert_eq!(try_to_approve(&gate, "lead", &large, edit).await, 200);
    let missing = &gate.person("lead").get(&format!("/approvals/{large}")).await["missing"];
    assert_eq!(each(missing, "rule"), ["large"]);
    assert_eq!(try_to_approve(&gate, "auditor", &large, json!({ "version": 2 })).await, 200);
    gate.agent("ci").wait(&large).await;
    assert_eq!(gate.server("pay").calls("refund"), 1);

    gate.person("lead").approve(&small).await;
    reload(&gate, POLICY).await;
    gate.agent("ci").hold(0).wait(&small).await.held();
    assert_eq!(try_to_approve(&gate, "lead", &small, json!({})).await, 403);
    assert_eq!(gate.server("pay").calls("refund"), 1);
}

#[tokio::test]
async fn like_calls_share_a_reminder_and_a_webhook_gets_each() {
    let (teams, hook) = (Receiver::up().await, Receiver::up().await);
    let config = format!("teams.all.url = '{}'\n{}", teams.url("/"), hook.webhook("webhooks.ops"));
    let setup = Gate::setup().server("pay", Mock::modern()).config(&config);
    let gate = setup.policy(&format!("{POLICY}remind = '2s'")).start().await;
    let mut calls = Vec::new();
    for cents in 0..6 {
        calls.push(hold(&gate, "ci", cents).await);
    }
    let shared =
        async || teams.all().into_iter().find(|it| it.body.contains("Reminder: 6 like calls wait"));
    eventually("a reminder of all", shared).await;
    for call in &calls {
        let is_it = |it: &Value| it["type"] == "call.reminded" && it["data"]["call"] == **call;
        eventually("a reminder of each", async || {
            hook.all().iter().map(|it| it.json()).find(is_it)
        })
        .await;
    }
}
