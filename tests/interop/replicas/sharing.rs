//! Any replica serves any request.

use futures_util::future::join_all;
use lockgate_tests::{ALLOW_ALL, Mock, Revision, Tool, Value, eventually, json, string};

use super::Fleet;

fn accept() -> Value {
    json!({"action": "accept", "content": {"name": "tester"}})
}

#[tokio::test]
async fn a_call_held_on_one_approved_on_a_second_and_collected_on_a_third_runs_once() {
    let fleet = Fleet::start("default = 'ask'", Mock::modern()).await;
    let [first, second, third] = &fleet.gates;
    let held = first.agent("ci").call("pay__refund", json!({"cents": 900})).await.held();
    // All three wait for it, and race to send it.
    let waits = (0..3).map(async |_| fleet.agent("ci").wait(&held).await.text());
    let (approver, collector) = (second.person("lead"), third.agent("ci"));
    let (others, collected, _) =
        tokio::join!(join_all(waits), collector.wait(&held), approver.approve(&held));
    assert_eq!(collected.text(), "refunded 900");
    assert_eq!(others, ["refunded 900"; 3]);
    assert_eq!(fleet.pay.calls("refund"), 1);
}

#[tokio::test]
async fn a_grant_for_a_number_of_calls_is_exact() {
    let policy = "[[rule]]\nname = 'all'\neffect = 'ask'\ngrants = ['1h']";
    let fleet = Fleet::start(policy, Mock::modern()).await;
    let (agent, lead) = (fleet.agent("ci").hold(0), fleet.gates[0].person("lead"));
    let first = agent.call("pay__echo", json!({})).await.held();
    // Some calls come before the grant and are released, and the others race for what is left.
    let burst =
        |from| join_all((from..from + 20).map(|n| agent.call("pay__echo", json!({"n": n}))));
    let path = format!("/approvals/{first}/approve");
    tokio::join!(burst(0), lead.post(&path, json!({"grant": "1h", "calls": 25})));
    burst(20).await;
    for call in lead.list("/approvals?state=approved").await {
        agent.clone().hold(5).wait(&string(&call["id"])).await.text();
    }
    assert_eq!(fleet.pay.calls("echo"), 1 + 25);
    assert_eq!(lead.list("/approvals?state=held").await.len(), 15);
}

#[tokio::test]
async fn a_shared_budget_is_exact() {
    let policy =
        "default = 'allow'\n[[budget]]\nname = 'fifty'\nlimit = 50\nper = 'all'\nwindow = '1h'";
    let fleet = Fleet::start(policy, Mock::modern()).await;
    let agent = fleet.agent("ci");
    let answers = join_all((0..200).map(|n| agent.call("pay__echo", json!({ "n": n })))).await;
    let denied = answers.iter().filter(|answer| answer.result()["isError"] == true);
    assert_eq!(denied.inspect(|answer| _ = answer.denied()).count(), 150);
    assert_eq!(fleet.pay.calls("echo"), 50);
}

#[tokio::test]
async fn an_idempotency_key_and_a_label_hold_on_every_replica() {
    let policy = "default = 'allow'
        [[rule]]\nname = 'taint'\ntools = ['pay/block']\nlabel = ['seen']
        [[rule]]\nname = 'after'\ntools = ['pay/echo']\nwhen = \"'seen' in run.labels\"\neffect = 'deny'";
    let fleet = Fleet::start(policy, Mock::modern()).await;
    let agent = fleet.agent("ci").header("Idempotency-Key", "one");
    let calls = join_all((0..6).map(|_| agent.begin_call("pay__block", json!({"n": 1})))).await;
    fleet.pay.called("block", 1).await;
    fleet.pay.release("block");
    for call in calls {
        assert_eq!(call.answer().await.text(), r#"{"n":1}"#);
    }
    assert_eq!(fleet.pay.calls("block"), 1);
    for gate in &fleet.gates {
        gate.agent("ci").call("pay__echo", json!({})).await.denied();
    }
}

#[tokio::test]
async fn a_bridged_elicitation_completes_with_its_rounds_on_different_replicas() {
    let pay = Mock::legacy().offering([Tool::new("ask").eliciting().eliciting()]);
    let fleet = Fleet::start(ALLOW_ALL, pay).await;
    let agents =
        fleet.gates.each_ref().map(|it| it.agent("ci").declaring(json!({"elicitation": {}})));
    let mut params = json!({"name": "pay__ask", "arguments": {}});
    for agent in &agents[..2] {
        let asked = agent.request("tools/call", params.clone()).await.result();
        let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
        params["inputResponses"] = json!({ key: accept() });
        params["requestState"] = asked["requestState"].clone();
    }
    assert!(agents[2].request("tools/call", params.clone()).await.text().contains("tester"));
    assert_eq!(agents[1].request("tools/call", params).await.code(), -32602);
    assert_eq!(fleet.pay.calls("ask"), 1);
}

#[tokio::test]
async fn a_legacy_session_is_asked_cancels_and_ends_through_any_replica() {
    let fleet = Fleet::start(ALLOW_ALL, Mock::modern()).await;
    let agent = fleet.agent("ci").speaking(Revision::LEGACY).declaring(json!({"elicitation": {}}));
    let mut call = agent.begin_call("pay__ask", json!({})).await;
    agent.respond(&call.next_of("elicitation/create").await, accept()).await;
    assert!(call.answer().await.text().contains("tester"));

    let blocked = agent.message("tools/call", json!({"name": "pay__block"}));
    let _pending = lockgate_tests::Pending::send(agent.post(&blocked).await);
    fleet.pay.called("block", 1).await;
    agent.notify("notifications/cancelled", json!({"requestId": blocked["id"]})).await;
    fleet.pay.cancelled().await;

    assert_eq!(agent.http("DELETE").await.send().await.status, 200);
    for _ in &fleet.gates {
        assert_eq!(agent.request("ping", json!({})).await.status, 404);
    }
}

#[tokio::test]
async fn a_task_is_polled_answered_and_cancelled_through_any_replica() {
    let tools = [Tool::new("ask").as_task().eliciting(), Tool::new("job").as_task().blocking()];
    let fleet = Fleet::start(ALLOW_ALL, Mock::modern().offering(tools)).await;
    let [first, second, third] = fleet
        .gates
        .each_ref()
        .map(|it| it.agent("ci").with_tasks().declaring(json!({"elicitation": {}})));
    let reaches = async |id: &str, status: &str| {
        let look = async || Some(second.request("tasks/get", json!({"taskId": id})).await.result());
        eventually(status, async || look().await.filter(|task| task["status"] == status)).await
    };

    let id = first.call("pay__ask", json!({})).await.task();
    let asking = reaches(&id, "input_required").await;
    let key = asking["inputRequests"].as_object().unwrap().keys().next().unwrap();
    third
        .request("tasks/update", json!({"taskId": id, "inputResponses": {key: accept()}}))
        .await
        .result();
    assert!(reaches(&id, "completed").await["result"].to_string().contains("tester"));

    let id = first.call("pay__job", json!({})).await.task();
    third.request("tasks/cancel", json!({"taskId": id})).await.result();
    reaches(&id, "cancelled").await;
}

#[tokio::test]
async fn a_revoked_key_fails_everywhere_from_the_next_request() {
    let fleet = Fleet::start(ALLOW_ALL, Mock::modern()).await;
    let made = fleet.gates[0].cli("admin", &["keys", "create", "new", "--json"]).await.json();
    let agents = fleet.gates.each_ref().map(|it| it.agent("ci").bearer(&string(&made["secret"])));
    for agent in &agents {
        agent.call("pay__echo", json!({})).await.text();
    }
    fleet.gates[0].cli("admin", &["keys", "revoke", "new"]).await.ok();
    for agent in &agents {
        assert_eq!(agent.request("tools/list", json!({})).await.status, 401);
    }
}

#[tokio::test]
async fn a_revocation_of_which_no_word_comes_is_found_in_the_store() {
    let fleet = Fleet::start(ALLOW_ALL, Mock::modern()).await;
    let gate = &fleet.gates[0];
    let made = gate.cli("admin", &["keys", "create", "new", "--json"]).await.json();
    let agent = gate.agent("ci").bearer(&string(&made["secret"]));
    agent.tools().await;
    gate.sql(
        "UPDATE keys SET revoked = created; INSERT INTO settings VALUES ('last ending', '12345678')",
    );
    let is_refused = async || agent.request("tools/list", json!({})).await.status == 401;
    eventually("the refusal", async || is_refused().await.then_some(())).await;
}

#[tokio::test]
async fn a_tool_that_is_accepted_on_one_replica_appears_on_all() {
    let fleet = Fleet::start(ALLOW_ALL, Mock::modern().offering([Tool::new("old")])).await;
    let agents = fleet.gates.each_ref().map(|it| it.agent("ci"));
    assert_eq!(agents[0].tools().await, ["pay__old"]);
    fleet.pay.set_tools([Tool::new("old"), Tool::new("new")]);
    assert_eq!(agents[1].tools().await, ["pay__old"]);
    fleet.gates[2].cli("admin", &["tools", "accept", "pay/new"]).await.ok();
    eventually("the new tool", async || (agents[1].tools().await.len() == 2).then_some(())).await;
}

#[tokio::test]
async fn a_definition_that_is_rejected_on_one_is_hidden_and_refused_on_all() {
    let fleet = Fleet::start("default = 'ask'", Mock::modern()).await;
    let [first, second, third] = &fleet.gates;
    let is_listed = async |gate: &lockgate_tests::Gate| {
        gate.agent("ci").tools().await.contains(&"pay__refund".to_owned())
    };
    assert!(is_listed(second).await && is_listed(third).await);
    let held = third.agent("ci").call("pay__refund", json!({"cents": 900})).await.held();
    second.person("lead").approve(&held).await;

    first.cli("admin", &["tools", "reject", "pay/refund"]).await.ok();
    assert!(third.agent("ci").wait(&held).await.refusal().contains("has rejected"));
    for gate in &fleet.gates {
        eventually("a list without it", async || (!is_listed(gate).await).then_some(())).await;
        let answer = gate.agent("ci").call("pay__refund", json!({"cents": 1})).await;
        assert!(answer.refusal().contains("has rejected"));
    }
    assert_eq!(fleet.pay.calls("refund"), 0);
}
