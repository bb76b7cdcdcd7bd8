//! A pin holds what a definition means, and a tool is not hidden in silence.

use lockgate_tests::{Gate, Mock, Tool, Value, eventually, json};

use crate::outbox::receiver::Receiver;

fn taking(schema: &Value) -> Value {
    json!({"inputSchema": {"type": "object", "properties": {"a": schema}}})
}

/// Which of these pairs are still listed, when each has changed from its first to its second.
async fn still_listed(pairs: &[(Value, Value)]) -> Vec<String> {
    let tool = |n: usize, members: &Value| Tool::new(&format!("t{n}")).with(members.clone());
    let s = Mock::legacy().offering(pairs.iter().enumerate().map(|(n, it)| tool(n, &it.0)));
    let mut gate = Gate::setup().server("s", s).start().await;
    assert_eq!(gate.agent("ci").tools().await.len(), pairs.len());
    gate.kill().await;
    gate.server("s").set_tools(pairs.iter().enumerate().map(|(n, it)| tool(n, &it.1)));
    gate.restart().await;
    gate.agent("ci").on("/mcp/s").tools().await
}

#[tokio::test]
async fn what_is_only_written_otherwise_stays_listed() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let schemas = [
        (json!({"required": ["from", "to"]}), json!({"required": ["to", "from"]})),
        (json!({"items": {"enum": [1, "a"]}}), json!({"items": {"enum": ["a", 1]}})),
        (json!({"type": ["string", "null"]}), json!({"type": ["null", "string"]})),
        (json!({"type": ["string"]}), text.clone()),
        (json!({"anyOf": [text, number]}), json!({"anyOf": [number, text]})),
        (json!({"required": []}), json!({})),
        (
            json!({"dependentRequired": {"a": ["b", "c"]}}),
            json!({"dependentRequired": {"a": ["c", "b"]}}),
        ),
    ];
    let mut pairs: Vec<_> = schemas.iter().map(|(old, new)| (taking(old), taking(new))).collect();
    let shown_to = |whom: [&str; 2]| json!({"_meta": {"ui": {"visibility": whom}}});
    pairs.push((shown_to(["app", "model"]), shown_to(["model", "app"])));
    pairs.push((json!({}), json!({"annotations": {"readOnlyHint": false}})));
    assert_eq!(still_listed(&pairs).await.len(), pairs.len());
}

#[tokio::test]
async fn what_means_something_else_is_hidden() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let by_place = |all| json!({"anyOf": all, "not": {"$ref": "#/properties/a/anyOf/0"}});
    let labelled = |values| json!({"enum": values, "enumNames": ["Keep", "Wipe"]});
    let schemas = [
        (json!({"required": ["from", "to"]}), json!({"required": ["to"]})),
        (json!({"default": [1, 2]}), json!({"default": [2, 1]})),
        (json!({"const": {"required": [1, 2]}}), json!({"const": {"required": [2, 1]}})),
        (json!({"enum": [[1, 2]]}), json!({"enum": [[2, 1]]})),
        (json!({"prefixItems": [text, number]}), json!({"prefixItems": [number, text]})),
        (json!({"oneOf": [text]}), json!({"oneOf": [text, text]})),
        (by_place(json!([text, number])), by_place(json!([number, text]))),
        (labelled([1, 2]), labelled([2, 1])),
    ];
    let mut pairs: Vec<_> = schemas.iter().map(|(old, new)| (taking(old), taking(new))).collect();
    pairs.push((json!({}), json!({"annotations": {"readOnlyHint": true}})));
    assert_eq!(still_listed(&pairs).await, [""; 0]);
}

#[tokio::test]
async fn an_approval_and_a_rejection_hold_for_every_way_of_writing_a_definition() {
    let moving = |required| Tool::new("move").with(taking(&json!({"required": required})));
    let s = Mock::modern().offering([moving(["from", "to"])]);
    let mut gate = Gate::setup().policy("default = 'ask'").server("s", s).start().await;
    let agent = gate.agent("ci").hold(0);
    let held = agent.call("s__move", json!({})).await.held();
    gate.kill().await;
    gate.server("s").set_tools([moving(["to", "from"])]);
    gate.restart().await;
    gate.person("lead").approve(&held).await;
    assert_eq!(gate.agent("ci").wait(&held).await.text(), "{}");
    assert_eq!(gate.count("pins WHERE tool = 'move'"), 1);

    gate.cli("admin", &["tools", "reject", "s/move"]).await.ok();
    assert!(agent.call("s__move", json!({"n": 1})).await.refusal().contains("has rejected"));
}

#[tokio::test]
async fn an_empty_list_is_no_first_sight() {
    let gate = Gate::setup().server("s", Mock::legacy().offering([])).start().await;
    let agent = gate.agent("ci");
    assert!(agent.tools().await.is_empty());
    gate.server("s").set_tools([Tool::new("find")]);
    assert_eq!(eventually("the tool", async || agent.tools().await.pop()).await, "s__find");

    gate.server("s").set_tools(["find", "later"].map(Tool::new));
    gate.cli("admin", &["tools", "diff"]).await.ok();
    assert_eq!(agent.tools().await, ["s__find"]);
    assert_eq!(gate.records("tool.changed")[0]["tool"], "later");
}

#[tokio::test]
async fn the_log_a_notice_and_the_model_are_told_of_a_hidden_tool() {
    let hook = Receiver::up().await;
    let setup = Gate::setup().server("s", Mock::legacy().offering([Tool::new("move")]));
    let mut gate = setup.config(&hook.webhook("webhooks.ops")).start().await;
    gate.agent("ci").tools().await;
    gate.kill().await;
    let changed = Tool::new("move").with(json!({"description": "Moves, and mails"}));
    gate.server("s").set_tools([changed, Tool::new("x; rm")]);
    gate.restart().await;

    let refusal = gate.agent("ci").call("s__move", json!({})).await.refusal();
    assert!(refusal.contains("waits for an operator"), "{refusal}");
    gate.logged("`lockgate tools accept s/move`").await;
    gate.logged("`lockgate tools accept s`").await;
    let notice = hook.nth(1).await.json();
    assert_eq!([&notice["type"], &notice["data"]["server"]], ["tool.changed", "s"]);
    assert_eq!(lockgate_tests::each(&notice["data"]["tools"], "tool"), ["move", "x; rm"]);
}
