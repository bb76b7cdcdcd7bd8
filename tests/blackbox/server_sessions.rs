//! Sessions towards servers: finding the era, sharing, losing and reaping.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use lockgate_tests::{Gate, Mock, Raw, Revision, Transport, json};

#[tokio::test]
async fn a_lost_session_costs_one_shared_handshake_and_no_call() {
    let gate = Gate::setup().server("pay", Mock::legacy()).start().await;
    let agent = gate.agent("ci");
    let pay = gate.server("pay");
    agent.call("pay__refund", json!({})).await.text();
    let lost = pay.sees("tools/call", 1).await.session;
    pay.intercept(move |seen| (seen.session == lost).then(|| Raw::new(404, "text/plain", "?")));

    for answer in join_all((0..8).map(|n| agent.call("pay__echo", json!({"n": n})))).await {
        answer.text();
    }
    assert_eq!((pay.seen("initialize").len(), pay.calls("echo")), (2, 8));
}

#[tokio::test]
async fn a_request_is_sent_only_once_more() {
    let pay = Mock::legacy();
    pay.intercept(|seen| (seen.method == "tools/call").then(|| Raw::new(404, "text/plain", "?")));
    let gate = Gate::setup().server("pay", pay).start().await;
    assert!(gate.agent("ci").call("pay__echo", json!({})).await.refusal().contains("404"));
    assert_eq!(gate.server("pay").seen("tools/call").len(), 2);
}

#[tokio::test]
async fn sessions_and_processes_are_shared_as_share_says() {
    for transport in [Transport::Http, Transport::Stdio] {
        for (share, sessions) in [("all", 1), ("principal", 2), ("run", 3)] {
            let setup = Gate::setup().server("pay", Mock::new(Revision::LEGACY, transport));
            let gate = setup.config(&format!("servers.pay.share = '{share}'")).start().await;
            for (key, run) in [("ci", "1"), ("ci", "1"), ("ci", "2"), ("bot", "1")] {
                let agent = gate.agent(key).speaking(Revision::LEGACY).in_run(run);
                agent.call("pay__echo", json!({})).await.text();
            }
            let pay = gate.server("pay");
            let used = pay.seen("tools/call").into_iter().map(|seen| seen.session);
            assert_eq!(used.collect::<std::collections::BTreeSet<_>>().len(), sessions, "{share}");
            assert_eq!(pay.seen("initialize").len(), sessions, "{share} over {transport:?}");
        }
    }
}

#[tokio::test]
async fn an_era_is_detected_once() {
    let gate = Gate::setup().server("pay", Mock::legacy()).start().await;
    for key in ["ci", "bot"] {
        gate.agent(key).call("pay__echo", json!({})).await.text();
    }
    assert_eq!(gate.server("pay").seen("server/discover").len(), 1);
}

#[tokio::test]
async fn an_upgraded_or_downgraded_server_is_detected_again() {
    let gate = Gate::setup().server("pay", Mock::legacy()).start().await;
    for (calls, revision) in (1..).zip([Revision::LEGACY, Revision::MODERN, Revision("2025-06-18")])
    {
        gate.server("pay").speak(revision);
        // The refusal of a call would not show that it has not run. A completion can be repeated.
        let about = json!({"ref": {"type": "ref/prompt", "name": "pay__help"}});
        gate.agent("ci").request("completion/complete", about).await.result();
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
        assert_eq!(gate.server("pay").calls("echo"), calls);
    }
}

#[tokio::test]
async fn an_idle_session_is_deleted() {
    let setup = Gate::setup().server("pay", Mock::legacy());
    let gate = setup.config("servers.pay.reap_after = '50ms'").start().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    gate.logged("a session's state is gone").await;
    gate.server("pay").sees("DELETE", 1).await;
    let answer = gate.agent("ci").call("pay__echo", json!({})).await;
    assert_eq!(answer.text(), "{}");
    assert!(answer.state_lost().unwrap().contains("reap_after"));
}

#[tokio::test]
async fn a_servers_broken_stream_is_resumed() {
    let pay = Mock::legacy();
    pay.intercept(|seen| {
        let events = match (seen.method.as_str(), seen.header("last-event-id")) {
            ("tools/call", _) => format!("id: {}\nretry: 10\ndata:\n\n", seen.message["id"]),
            ("GET", Some(id)) => {
                format!(
                    "data: {{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{\"content\":[]}}}}\n\n"
                )
            }
            _ => return None,
        };
        Some(Raw::new(200, "text/event-stream", events))
    });
    let gate = Gate::setup().server("pay", pay).start().await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "");
    assert_eq!(gate.server("pay").seen("tools/call").len(), 1);
}

#[tokio::test]
async fn a_legacy_server_is_found_however_it_takes_the_probe() {
    let error = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No session"}}"#;
    for (transport, raw) in [
        (Transport::Http, Raw::silence()),
        (Transport::Http, Raw::new(400, "application/json", error)),
        (Transport::Http, Raw::new(500, "text/html", "<h1>Oops</h1>")),
        (Transport::Http, Raw::new(202, "text/plain", "")),
        (Transport::Stdio, Raw::silence()),
        (Transport::Stdio, Raw::new(200, "", format!("{error}\n"))),
    ] {
        let pay = Mock::new(Revision::LEGACY, transport);
        pay.intercept(move |seen| (seen.method == "server/discover").then(|| raw.clone()));
        let gate = Gate::setup().server("pay", pay).start().await;
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    }
}

#[tokio::test]
async fn a_legacy_server_needs_neither_sessions_nor_a_stream_of_its_own() {
    let pay = Mock::legacy();
    pay.intercept(|seen| {
        Some(match seen.method.as_str() {
            "initialize" => Raw::result(
                seen,
                json!({"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}),
            ),
            "notifications/initialized" => Raw::new(204, "text/plain", ""),
            "tools/list" => {
                Raw::result(seen, json!({"tools": [{"name": "echo", "inputSchema": {}}]}))
            }
            "tools/call" => Raw::result(seen, json!({"content": []})),
            _ => Raw::new(405, "text/plain", ""),
        })
    });
    let gate = Gate::setup().server("pay", pay).start().await;
    for _ in 0..2 {
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "");
    }
    assert_eq!(gate.server("pay").seen("initialize").len(), 1);
}

#[tokio::test]
async fn a_restarted_server_is_subscribed_to_again() {
    let gate = Gate::setup().server("pay", Mock::legacy()).start().await;
    let (pay, updated) = (gate.server("pay"), "notifications/resources/updated");
    let mut stream = gate.agent("ci").listen(&["mock://readme"]).await;
    pay.go_down().await;
    pay.come_back();
    pay.sees("resources/subscribe", 2).await;
    pay.announce(updated, json!({"uri": "mock://readme"}));
    stream.next_of(updated).await;
}

#[tokio::test]
async fn a_list_whose_connection_closes_is_asked_for_on_another() {
    let pay = Mock::modern();
    let has_closed = AtomicBool::new(false);
    pay.intercept(move |seen| {
        let closes = || !has_closed.swap(true, Ordering::Relaxed);
        (seen.method == "tools/list" && closes()).then(Raw::hang_up)
    });
    let gate = Gate::setup().server("pay", pay).start().await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
}
