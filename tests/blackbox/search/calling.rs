//! `lockgate__call`, which is the call that it wraps.

use lockgate_tests::{Mock, Revision, Tool, Value, eventually, json, string};

use super::{CALL, FIND, SET, names, setup, wrapped};

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"

    [[rule]]
    name = "no failing"
    tools = ["pay/fail"]
    effect = "deny"
"#;

#[tokio::test]
async fn policy_approval_repeats_and_the_log_are_those_of_a_direct_call() {
    let gate = setup(Mock::modern()).policy(POLICY).start().await;
    for (cents, revision) in Revision::ERAS.into_iter().enumerate() {
        let agent = gate.agent("ci").speaking(revision).on(SET).in_run("r");
        let impatient = agent.clone().hold(0);
        wrapped(&agent, "pay__fail", json!({})).await.denied();

        let answer = wrapped(&impatient, "pay__refund", json!({"cents": cents})).await;
        let held = answer.held();
        assert_eq!(impatient.call("pay__refund", json!({"cents": cents})).await.held(), held);
        let shown = gate.person("lead").get(&format!("/approvals/{held}")).await;
        assert_eq!(
            (&shown["tool"], &shown["arguments"]),
            (&json!("refund"), &json!({"cents": cents}))
        );
        gate.person("lead").approve(&held).await;

        // The model does as it is told, to the letter.
        let told = answer.refusal();
        let (_, advice) = told.split_once("call lockgate__call with ").unwrap();
        let advice: Value = advice[..advice.rfind('}').unwrap() + 1].parse().unwrap();
        assert_eq!(agent.call(CALL, advice).await.text(), format!("refunded {cents}"));
        assert!(wrapped(&agent, "lockgate__history", json!({})).await.text().contains(&held));
    }
    assert_eq!(gate.server("pay").calls("refund"), 2);
    assert_eq!(gate.recorded("call.started", 2).await["tool"], "refund");

    let keyed = gate.agent("ci").on(SET).header("idempotency-key", "once");
    assert_eq!(wrapped(&keyed, "pay__echo", json!({"n": 1})).await.text(), r#"{"n":1}"#);
    assert_eq!(keyed.call("pay__echo", json!({"n": 1})).await.text(), r#"{"n":1}"#);
    assert_eq!(gate.server("pay").calls("echo"), 1);
}

#[tokio::test]
async fn tasks_and_questions_pass_in_both_eras() {
    let gate = setup(Mock::modern()).policy(POLICY).start().await;
    let modern = gate.agent("ci").on(SET).declaring(json!({"elicitation": {}}));
    let accept = json!({"action": "accept", "content": {"name": "tester"}});

    let asked = wrapped(&modern, "pay__ask", json!({})).await.result();
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let round = |tool| {
        json!({
            "name": CALL, "arguments": {"name": tool},
            "inputResponses": {key: accept}, "requestState": asked["requestState"],
        })
    };
    assert_eq!(modern.request("tools/call", round("pay__echo")).await.code(), -32602);
    assert!(modern.request("tools/call", round("pay__ask")).await.text().contains("tester"));

    let legacy = modern.clone().speaking(Revision::LEGACY);
    let mut call = legacy.begin_call(CALL, json!({"name": "pay__ask"})).await;
    legacy.respond(&call.next_of("elicitation/create").await, accept).await;
    assert!(call.answer().await.text().contains("tester"));

    let polling = gate.agent("ci").on(SET).with_tasks();
    let task = wrapped(&polling, "pay__refund", json!({"cents": 1})).await.task();
    gate.person("lead").approve(&task).await;
    let result = eventually("the task's end", async || {
        polling.request("tasks/get", json!({"taskId": task})).await.result().get("result").cloned()
    });
    assert_eq!(string(&result.await["content"][0]["text"]), "refunded 1");

    let legacy = gate.agent("ci").on(SET).speaking(Revision::LEGACY).with_tasks();
    let listed = legacy.request("tools/list", json!({})).await.result();
    assert_eq!(listed["tools"][1]["execution"]["taskSupport"], "optional");
    let arguments = json!({"name": "pay__echo", "arguments": {"n": 2}});
    let as_task = json!({"name": CALL, "arguments": arguments, "task": {}});
    let task = legacy.request("tools/call", as_task).await.task();
    assert_eq!(legacy.request("tasks/result", json!({"taskId": task})).await.text(), r#"{"n":2}"#);
}

#[tokio::test]
async fn the_tools_own_schema_and_headers_apply_and_a_misshapen_call_is_told_why() {
    let region = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
    let run = Tool::new("run").with(json!({"inputSchema": {"properties": region}}));
    let setup = setup(Mock::modern().offering([run])).server("shop", Mock::modern());
    let gate = setup.start().await;
    let agent = gate.agent("ci").on(SET);

    for (arguments, cause) in [
        (json!({}), "Give the tool's `name`"),
        (json!({"name": 1}), "Give the tool's `name`"),
        (json!({"name": ""}), "must be 1 to 256 bytes"),
        (json!({"name": CALL, "arguments": {"name": "pay__run"}}), "cannot call itself"),
        (json!({"name": "pay__run", "arguments": r#"{"region": "eu"}"#}), "not a string"),
        (json!({"name": "pay__run", "arguments": []}), "must be an object"),
        (json!({"name": "pay__run", "region": "eu"}), "inside `arguments`"),
        (json!({"name": "pay__run", "Name": "shop__echo"}), "takes only `name`"),
        (json!({"name": "pay__run", "arguments": {"region": 1}}), "region"),
        (json!({"name": "pay__walk"}), "Unknown tool: pay__walk"),
        (json!({"name": "shop__echo"}), "Unknown tool: shop__echo"),
    ] {
        let refusal = agent.call(CALL, arguments).await.refusal();
        assert!(refusal.contains(cause) && refusal.contains("Nothing has run"), "{refusal}");
    }
    let lying = agent.clone().header("mcp-param-region", "us");
    assert_eq!(wrapped(&lying, "pay__run", json!({"region": "eu"})).await.code(), -32020);
    assert_eq!(gate.server("pay").calls("run") + gate.server("shop").calls("echo"), 0);

    wrapped(&agent, "pay__run", json!({"region": "eu"})).await.text();
    assert_eq!(gate.server("pay").seen("tools/call")[0].header("mcp-param-region"), Some("eu"));
    assert_eq!(names(&wrapped(&agent, FIND, json!({"query": "run"})).await.result()), ["pay__run"]);
}
