//! A set with `search`, as the real clients use it.

use lockgate_tests::json;

use super::conversation::Conversation;
use super::{for_clients, setup};

for_clients!(a_tool_that_was_found_is_held_approved_and_answers: claude_agent_sdk, codex, openai_agents);

async fn a_tool_that_was_found_is_held_approved_and_answers(client: &str) {
    let set = "toolsets.found = { tools = ['pay/*'], search = true }";
    let gate = setup().config(set).start().await;
    let options = ["--header", "Lockgate-Hold=1"];
    let (mut model, tools) = Conversation::at(&gate.url("/mcp/found"), client, &options).await;
    assert!(tools.contains("lockgate__find_tools") && !tools.contains("pay__"), "{tools}");

    let query = json!({"query": "refund a customer"});
    model.call("lockgate__find_tools", query).await.says("pay__refund").says("cents");
    model.call("lockgate__call", json!({"name": "refunds"})).await.says("Unknown tool");
    let refund = json!({"name": "pay__refund", "arguments": {"cents": 900}});
    let told = model.call("lockgate__call", refund).await;
    let held = gate.person("lead").next_held().await;
    told.says("Nothing has run").says("call lockgate__call with").says(&held);
    assert_eq!(gate.server("pay").calls("refund"), 0);

    gate.person("lead").approve(&held).await;
    let wait = json!({"name": "lockgate__wait", "arguments": {"id": held}});
    model.call("lockgate__call", wait).await.says("refunded 900");
    model.finish().await;
    assert_eq!(gate.server("pay").calls("refund"), 1);
}
