//! What a server says of itself: its lists and its greeting.

use lockgate_tests::{ALLOW_ALL, Gate, Mock, Tool, json};

use super::{assert_masked, assert_says, in_each, token};

#[tokio::test]
async fn a_credential_in_a_list_or_a_greeting_reaches_no_agent() {
    let cases = [
        (
            "tools/list",
            json!({"tools": [{"name": "t", "description": token(), "inputSchema": {}}]}),
        ),
        ("prompts/list", json!({"prompts": [{"name": "p", "description": token()}]})),
        ("resources/list", json!({"resources": [{"uri": format!("a://b?key={}", token())}]})),
        ("server/discover", json!({"instructions": token()})),
        ("server/discover", json!({"capabilities": {"experimental": {"key": token()}}})),
    ];
    in_each(cases, async |(method, members)| {
        let server = Mock::modern().patching(method, members);
        let gate = Gate::setup().policy(ALLOW_ALL).server("pay", server).start().await;
        assert_masked(&gate.agent("ci").request(method, json!({})).await.result().to_string());
    })
    .await;
}

#[tokio::test]
async fn a_number_in_a_definition_is_not_taken_for_a_card() {
    let tool = Tool::new("charge").with(json!({"description": "Try 4242424242424242."}));
    let server = Mock::modern().offering([tool]);
    let gate = Gate::setup().policy(ALLOW_ALL).server("pay", server).start().await;
    let list = gate.agent("ci").request("tools/list", json!({})).await;
    assert_says(&list.result().to_string(), "4242424242424242");
}
