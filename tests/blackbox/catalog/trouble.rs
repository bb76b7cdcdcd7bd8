//! Lists that hang or are refused, while calls work.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use lockgate_tests::{Gate, Mock, Raw, Revision, Tool, Transport, json};

/// A server whose lists are out of date at once.
async fn before(era: Revision) -> Gate {
    let s = Mock::new(era, Transport::Http).offering([Tool::new("echo")]);
    let config = "servers.s = {list_ttl = '0s', list_wait = '200ms', start_timeout = '1h'}";
    Gate::setup().server("s", s).config(config).start().await
}

/// Calls until the gateway has asked for a list again.
async fn call_until_relisted(gate: &Gate) {
    let relisted = async || {
        assert_eq!(gate.agent("ci").call("s__echo", json!({})).await.text(), "{}");
        (gate.server("s").seen("tools/list").len() > 1).then_some(())
    };
    lockgate_tests::eventually("another list", relisted).await;
}

#[tokio::test]
async fn one_list_that_hangs_blocks_no_call() {
    for era in Revision::ERAS {
        let gate = before(era).await;
        let is_first = AtomicBool::new(true);
        gate.server("s").intercept(move |seen| {
            (seen.method == "tools/list" && is_first.swap(false, SeqCst)).then(Raw::silence)
        });
        let stuck = gate.agent("ci").begin_call("s__echo", json!({})).await;
        gate.server("s").sees("tools/list", 1).await;
        assert_eq!(gate.agent("bot").call("s__echo", json!({})).await.text(), "{}");
        assert_eq!(stuck.answer().await.text(), "{}");
    }
}

#[tokio::test]
async fn the_last_list_serves_while_the_next_hangs() {
    for era in Revision::ERAS {
        let gate = before(era).await;
        gate.agent("ci").call("s__echo", json!({})).await.text();
        gate.server("s").intercept(|seen| (seen.method == "tools/list").then(Raw::silence));
        call_until_relisted(&gate).await;
        assert_eq!(gate.agent("bot").tools().await, ["s__echo"]);
    }
}

#[tokio::test]
async fn a_429_on_a_list_fails_no_call_and_is_heeded() {
    for era in Revision::ERAS {
        let gate = before(era).await;
        gate.agent("ci").call("s__echo", json!({})).await.text();
        gate.server("s").intercept(|seen| {
            let error = json!({"code": -32000, "message": "Slow down"});
            let body = json!({"jsonrpc": "2.0", "id": seen.message["id"], "error": error});
            let refusal = Raw::new(429, "application/json", body.to_string());
            (seen.method == "tools/list").then(|| refusal.with_header("retry-after", "600"))
        });
        // The first call may already have led to a second list, which was not refused.
        let is_paused = async || {
            call_until_relisted(&gate).await;
            gate.log().contains("lists are paused").then_some(())
        };
        lockgate_tests::eventually("the pause", is_paused).await;
        let asked = gate.server("s").seen("tools/list").len();
        for key in ["ci", "bot", "ci", "bot"] {
            assert_eq!(gate.agent(key).call("s__echo", json!({})).await.text(), "{}");
            assert_eq!(gate.agent(key).tools().await, ["s__echo"]);
        }
        assert_eq!(gate.server("s").seen("tools/list").len(), asked);
        assert_eq!(gate.person("admin").list("/servers").await[0]["state"], "up");
    }
}
