//! More callers than a server has sessions or processes.

use futures_util::future::join_all;
use lockgate_tests::{Gate, Mock, Revision, Tool, Transport, json};

/// A gateway with a key for each of so many users, and their names.
async fn crowd(users: usize, pay: Mock, settings: &str) -> (Gate, Vec<String>) {
    let names: Vec<_> = (0..users).map(|n| format!("user{n}")).collect();
    let mut setup = Gate::setup().server("pay", pay).config(settings);
    for name in &names {
        setup = setup.key(name, "roles = ['agent']");
    }
    (setup.start().await, names)
}

#[tokio::test]
async fn no_call_of_a_crowd_fails_for_want_of_a_slot() {
    for (transport, users, settings) in [
        (Transport::Stdio, 100, ""),
        (Transport::Stdio, 24, "servers.pay.max_sessions = 4"),
        (Transport::Http, 24, "servers.pay.max_sessions = 4"),
    ] {
        let (gate, names) = crowd(users, Mock::new(Revision::LEGACY, transport), settings).await;
        let call = async |name: &String| gate.agent(name).call("pay__echo", json!({})).await.text();
        assert_eq!(join_all(names.iter().map(call)).await, vec!["{}"; users]);
        assert_eq!(gate.server("pay").calls("echo"), users);
    }
}

#[tokio::test]
async fn an_http_session_outlasts_the_calls_of_a_hundred_others_at_once() {
    let (gate, names) = crowd(100, Mock::legacy(), "").await;
    let pay = gate.server("pay");
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    let call = async |name: &String| gate.agent(name).call("pay__block", json!({})).await.text();
    let release = async {
        pay.called("block", 100).await;
        pay.release_all("block");
    };
    tokio::join!(join_all(names.iter().map(call)), release);
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.state_lost(), None);
    let calls = pay.seen("tools/call");
    assert_eq!(calls[0].session, calls[101].session);
}

#[tokio::test]
async fn a_call_waits_for_a_busy_session_whose_owner_is_then_told_once_that_it_is_gone() {
    for transport in [Transport::Http, Transport::Stdio] {
        let pay = Mock::new(Revision::LEGACY, transport);
        let (gate, _) = crowd(0, pay, "servers.pay.max_sessions = 1").await;
        let busy = gate.agent("ci").begin_call("pay__block", json!({})).await;
        gate.server("pay").called("block", 1).await;
        let waiting = gate.agent("bot").begin_call("pay__echo", json!({})).await;
        gate.server("pay").release("block");
        assert_eq!(busy.answer().await.text(), "{}");
        let answer = waiting.answer().await;
        assert_eq!((answer.text().as_str(), answer.state_lost()), ("{}", None));
        gate.logged("a session's state is gone").await;

        let answer = gate.agent("ci").call("pay__echo", json!({})).await;
        assert_eq!(answer.text(), "{}");
        assert!(answer.state_lost().unwrap().contains("max_sessions"));
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.state_lost(), None);
    }
}

#[tokio::test]
async fn a_subscription_gives_way_to_a_call_and_resumes_with_its_owners_next() {
    let (gate, _) = crowd(0, Mock::legacy(), "servers.pay.max_sessions = 1").await;
    let (pay, updated) = (gate.server("pay"), "notifications/resources/updated");
    let mut stream = gate.agent("ci").listen(&["mock://readme"]).await;
    for key in ["bot", "ci"] {
        assert_eq!(gate.agent(key).call("pay__echo", json!({})).await.text(), "{}");
    }
    pay.sees("resources/subscribe", 2).await;
    pay.announce(updated, json!({"uri": "mock://readme"}));
    stream.next_of(updated).await;
}

#[tokio::test]
async fn a_call_that_is_given_up_while_it_waits_is_never_sent() {
    let (gate, names) = crowd(1, Mock::legacy(), "servers.pay.max_sessions = 1").await;
    let busy = gate.agent("ci").begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    // A tool's call waits before it is recorded, since it needs its session's list.
    let tool = gate.agent(&names[0]).begin_call("pay__echo", json!({})).await;
    let waiting =
        gate.agent("bot").on("/mcp/pay").begin("prompts/get", json!({"name": "help"})).await;
    gate.recorded("call.started", 2).await;
    tool.hang_up().await;
    waiting.hang_up().await;
    assert_eq!(gate.recorded("call.ended", 1).await["detail"]["sent"], false);
    gate.server("pay").release("block");
    busy.answer().await.text();
    assert_eq!(gate.agent("ci").call("pay__refund", json!({})).await.state_lost(), None);
    assert_eq!(gate.server("pay").calls("echo"), 0);
    assert!(gate.server("pay").seen("prompts/get").is_empty());
}

#[tokio::test]
async fn a_client_that_shows_only_structured_content_hears_of_a_lost_session_too() {
    let result = json!({"content": [], "structuredContent": {"sum": 3}});
    let pay = Mock::legacy().offering([Tool::new("add").answering(move |_| result.clone())]);
    let (gate, _) = crowd(0, pay, "").await;
    let codex = gate.agent("ci").speaking(Revision::LEGACY).named("codex-mcp-client");
    codex.call("pay__add", json!({})).await.text();
    gate.server("pay").forget_sessions();
    let answer = codex.call("pay__add", json!({})).await;
    assert_eq!(answer.result().get("structuredContent"), None);
    assert_eq!(answer.text(), r#"{"sum":3}"#);
    assert!(answer.state_lost().unwrap().contains("the server ended it"));
}
