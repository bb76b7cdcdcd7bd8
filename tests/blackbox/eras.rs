//! A server is spoken to as its client would speak to it.

use lockgate_tests::{Gate, Mock, Raw, Revision, Seen, Tool, Transport, Value, json};

const APPS: &str = "io.modelcontextprotocol/ui";

fn of_both_eras(transport: Transport) -> Mock {
    Mock::new(Revision::LEGACY, transport).modern_too()
}

async fn echo(gate: &Gate, revision: Revision) {
    let answer = gate.agent("ci").speaking(revision).call("pay__echo", json!({})).await;
    assert_eq!((answer.text().as_str(), answer.state_lost()), ("{}", None));
}

fn modern_calls(gate: &Gate) -> Vec<bool> {
    gate.server("pay").seen("tools/call").iter().map(Seen::is_modern).collect()
}

fn apps() -> Value {
    json!({ APPS: { "mimeTypes": ["text/html;profile=mcp-app"] } })
}

#[tokio::test]
async fn a_server_of_both_eras_is_spoken_to_in_its_clients() {
    let (modern, legacy) = (Revision::MODERN, Revision("2025-06-18"));
    for transport in [Transport::Http, Transport::Stdio] {
        for (share, clients) in [("principal", [modern, legacy]), ("all", [legacy, modern])] {
            let setup = Gate::setup().server("pay", of_both_eras(transport));
            let gate = setup.config(&format!("servers.pay.share = '{share}'")).start().await;
            for revision in clients.repeat(2) {
                echo(&gate, revision).await;
            }
            assert_eq!(modern_calls(&gate), clients.map(|it| it.is_modern()).repeat(2));
            let calls = gate.server("pay").seen("tools/call");
            assert_ne!(calls[0].session, calls[1].session);
            assert_eq!(calls[0].session, calls[2].session);
            assert_eq!(calls[1].session, calls[3].session);
        }
    }
}

#[tokio::test]
async fn a_server_of_one_era_serves_clients_of_both_in_one_session() {
    for transport in [Transport::Http, Transport::Stdio] {
        for server in [Revision::MODERN, Revision::LEGACY] {
            let gate = Gate::setup().server("pay", Mock::new(server, transport)).start().await;
            for revision in [Revision::LEGACY, Revision::MODERN, Revision::LEGACY] {
                echo(&gate, revision).await;
            }
            let calls = gate.server("pay").seen("tools/call");
            assert!(calls.iter().all(|call| call.session == calls[0].session), "{calls:?}");
        }
    }
}

#[tokio::test]
async fn a_passing_fault_is_not_taken_for_the_lack_of_an_era() {
    let gate = Gate::setup().server("pay", of_both_eras(Transport::Http)).start().await;
    echo(&gate, Revision::MODERN).await;
    let pay = gate.server("pay");
    pay.intercept(|seen| (seen.method == "initialize").then(|| Raw::new(503, "text/plain", "")));
    let agent = gate.agent("ci").speaking(Revision::LEGACY);
    assert!(agent.call("pay__echo", json!({})).await.refusal().contains("503"));
    pay.intercept(|_| None);
    gate.logged("is back").await;
    echo(&gate, Revision::LEGACY).await;
    assert_eq!(modern_calls(&gate), [true, false]);
}

#[tokio::test]
async fn a_revision_in_the_settings_holds_for_every_client() {
    for transport in [Transport::Http, Transport::Stdio] {
        for revision in [Revision::MODERN, Revision("2025-03-26")] {
            let setup = Gate::setup().server("pay", of_both_eras(transport));
            let setting = format!("servers.pay.revision = '{}'", revision.0);
            let gate = setup.config(&setting).start().await;
            echo(&gate, Revision::LEGACY).await;
            echo(&gate, Revision::MODERN).await;
            assert_eq!(modern_calls(&gate), [revision.is_modern(); 2]);
            let pay = gate.server("pay");
            assert_eq!(pay.seen("server/discover").is_empty(), !revision.is_modern());
            for greeting in pay.seen("initialize") {
                assert_eq!(greeting.params()["protocolVersion"], revision.0);
            }
        }
    }
}

#[tokio::test]
async fn a_server_that_lacks_the_revision_of_its_settings_is_not_used() {
    let setup = Gate::setup().server("pay", Mock::legacy());
    let gate = setup.config("servers.pay.revision = '2026-07-28'").start().await;
    let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    assert!(refusal.contains("does not speak 2026-07-28"), "{refusal}");
}

#[tokio::test]
async fn a_legacy_server_is_told_of_apps_in_the_sessions_of_clients_that_have_them() {
    let gate = Gate::setup().server("pay", Mock::new(Revision::LEGACY, Transport::Stdio));
    let gate = gate.start().await;
    for revision in [Revision::LEGACY, Revision::MODERN] {
        let plain = gate.agent("ci").speaking(revision);
        let host = gate.agent("ci").speaking(revision).declaring(json!({"extensions": apps()}));
        for (agent, extensions) in [(plain, Value::Null), (host, apps())] {
            agent.call("pay__echo", json!({})).await.text();
            let call = gate.server("pay").seen("tools/call").pop().unwrap();
            let greetings = gate.server("pay").seen("initialize");
            let greeting = greetings.iter().find(|it| it.session == call.session).unwrap();
            assert_eq!(greeting.params()["capabilities"]["extensions"], extensions);
        }
    }
}

#[tokio::test]
async fn a_modern_server_is_told_of_apps_with_its_list_and_with_the_calls_of_their_hosts() {
    let gate = Gate::setup().server("pay", Mock::modern()).start().await;
    let host = gate.agent("ci").speaking(Revision::LEGACY).declaring(json!({"extensions": apps()}));
    for agent in [gate.agent("ci"), host] {
        agent.call("pay__echo", json!({})).await.text();
    }
    let declared = |method, nth: usize| {
        let meta = gate.server("pay").seen(method)[nth].params()["_meta"].clone();
        meta["io.modelcontextprotocol/clientCapabilities"]["extensions"][APPS].clone()
    };
    assert_eq!(declared("tools/list", 0), apps()[APPS]);
    assert_eq!(declared("tools/call", 0), Value::Null);
    assert_eq!(declared("tools/call", 1), apps()[APPS]);
}

#[tokio::test]
async fn a_tools_error_keeps_the_code_that_means_not_found_for_a_resource() {
    let error = json!({"code": -32002, "message": "No such order", "data": {"uri": "shop://7"}});
    for pay in [Mock::legacy(), Mock::modern()] {
        let pay = pay.offering([Tool::new("find").erring(error.clone())]);
        let gate = Gate::setup().server("pay", pay).start().await;
        for revision in [Revision::MODERN, Revision::LEGACY] {
            let agent = gate.agent("ci").speaking(revision);
            assert_eq!(agent.call("pay__find", json!({})).await.error(), error);
        }
    }
}
