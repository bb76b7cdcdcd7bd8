//! What `lockgate connect` prints, run as it stands.

use lockgate_tests::{Gate, Mock, Revision, Transport, built, json};

use super::conversation::Conversation;
use super::{approve_next, for_clients, setup};

for_clients!(the_snippet_connects_and_outlives_a_restart:
    claude_agent_sdk, codex, langgraph, openai_agents, agent_framework);

async fn the_snippet_connects_and_outlives_a_restart(client: &str) {
    let mut gate = setup().start().await;
    gate.write("snippet", &gate.cli("ci", &["connect", client]).await.ok());
    let snippet = gate.path("snippet");
    let mut model =
        Conversation::begin(&gate, client, &["--snippet", snippet.to_str().unwrap()]).await;
    // More errors in a row than Agent Framework bears by default.
    for _ in 0..4 {
        model.call("pay__payout", json!({"to": "me"})).await.says("Only ops is paid out.");
    }
    gate.kill_and_restart().await;
    tokio::join!(model.refund(900), approve_next(&gate)).0.says("refunded 900");
    model.finish().await;
    assert_ne!(gate.recorded("call.started", 1).await["run"], "default");
    assert_eq!(gate.server("pay").calls("refund"), 1);
}

#[tokio::test]
async fn a_slow_starter_that_was_never_listed_is_in_codexs_first_session() {
    let mock = Mock::new(Revision::LEGACY, Transport::Stdio);
    let args =
        json!(["-c", "sleep 5; exec \"$@\"", "sh", built("mock-stdio"), mock.config()["args"][0]]);
    let config = format!("[servers.pay]\ncommand = 'sh'\nargs = {args}");
    let gate = Gate::setup().policy(super::POLICY).config(&config).start().await;
    let mut model = Conversation::begin(&gate, "codex", &[]).await;
    model.call("pay__echo", json!({"said": "hello"})).await.says("hello");
    model.finish().await;
}
