//! However a server says that it has lost a session, the next call has a new one. A session that
//! it still has is kept, and so are its cookies.

use std::sync::atomic::{AtomicUsize, Ordering};

use lockgate_tests::{Gate, Mock, Raw, Seen, json};

type Refusal = fn(&Seen) -> Raw;

fn error(seen: &Seen, status: u16, code: i64, message: &str) -> Raw {
    let error = json!({"code": code, "message": message});
    let body = json!({"jsonrpc": "2.0", "id": seen.message["id"], "error": error});
    Raw::new(status, "application/json", body.to_string())
}

const REFUSALS: [Refusal; 9] = [
    |seen| error(seen, 200, -32002, "Server not initialized"),
    |seen| error(seen, 503, -32001, "Unknown session"),
    |seen| error(seen, 200, -32603, "Who are you?"),
    |seen| error(seen, 200, -32601, "No handler in this session"),
    |seen| {
        let body = error(seen, 200, -32000, "Session expired").chunks.concat();
        Raw::new(200, "text/event-stream", [b"data: ", &*body, b"\n\n"].concat())
    },
    |_| Raw::new(200, "text/plain", "Invalid session"),
    |_| Raw::new(401, "text/plain", "Unauthorized: Session not found"),
    |_| Raw::new(410, "text/plain", ""),
    |_| Raw::new(500, "text/html", "<h1>Oops</h1>"),
];

async fn gate() -> Gate {
    Gate::setup().server("pay", Mock::legacy()).start().await
}

/// Makes a call that must work, and gives its session.
async fn echo(gate: &Gate) -> Option<String> {
    assert!(gate.agent("ci").call("pay__echo", json!({})).await.text().starts_with("{}"));
    gate.server("pay").seen("tools/call").pop().unwrap().session
}

/// Makes a call that may fail, and that must not be sent twice.
async fn try_once(gate: &Gate) {
    let before = gate.server("pay").seen("tools/call").len();
    let answer = gate.agent("ci").call("pay__echo", json!({})).await;
    assert!(gate.server("pay").seen("tools/call").len() <= before + 1);
    assert!(!answer.raw.contains("Nothing has run"), "{}", answer.raw);
}

#[tokio::test]
async fn after_any_status_or_error_for_a_lost_session_the_next_call_has_a_new_one() {
    let gate = gate().await;
    for (case, refusal) in REFUSALS.into_iter().enumerate() {
        let lost = echo(&gate).await;
        let old = lost.clone();
        gate.server("pay").intercept(move |seen| (seen.session == old).then(|| refusal(seen)));
        try_once(&gate).await;
        assert_ne!(echo(&gate).await, lost, "case {case}");
    }
}

#[tokio::test]
async fn a_lost_session_is_found_out_though_it_answers_pings() {
    let gate = gate().await;
    let lost = echo(&gate).await;
    gate.server("pay").intercept(move |seen| {
        (seen.session == lost && seen.method != "ping").then(|| REFUSALS[0](seen))
    });
    try_once(&gate).await;
    echo(&gate).await;
}

#[tokio::test]
async fn a_request_that_does_no_harm_is_sent_again_in_the_new_session() {
    let gate = gate().await;
    for refusal in REFUSALS {
        let lost = echo(&gate).await;
        gate.server("pay").intercept(move |seen| (seen.session == lost).then(|| refusal(seen)));
        let about = json!({"ref": {"type": "ref/prompt", "name": "pay__help"}});
        let answer = gate.agent("ci").request("completion/complete", about).await;
        assert!(answer.result()["completion"].is_object());
    }
}

#[tokio::test]
async fn a_session_outlives_a_tool_or_a_ping_that_fails_in_the_same_words() {
    let gate = gate().await;
    let session = echo(&gate).await;
    for refusal in REFUSALS {
        gate.server("pay")
            .intercept(move |seen| (seen.method == "tools/call").then(|| refusal(seen)));
        try_once(&gate).await;
        gate.server("pay").intercept(move |seen| (seen.method == "ping").then(|| refusal(seen)));
        assert_eq!(echo(&gate).await, session);
    }
}

#[tokio::test]
async fn a_session_outlives_an_outage() {
    let gate = gate().await;
    let session = echo(&gate).await;
    for status in [429, 502, 503] {
        gate.server("pay").intercept(move |_| Some(Raw::new(status, "text/plain", "Later")));
        try_once(&gate).await;
        try_once(&gate).await;
        gate.server("pay").intercept(|_| None);
        assert_eq!(echo(&gate).await, session, "{status}");
    }
}

/// A server that gives each session a node, and knows the session only with that node's cookie.
/// A call's arguments may ask for another cookie, or for a failure that quotes those it came with.
fn behind_a_balancer() -> Mock {
    let (server, sessions) = (Mock::legacy(), AtomicUsize::new(0));
    server.intercept(move |seen| {
        let cookies = seen.header("cookie").unwrap_or_default();
        let node = format!("node=crumb-of-{}", seen.session.as_deref().unwrap_or_default());
        let arguments = &seen.params()["arguments"];
        Some(match seen.method.as_str() {
            "initialize" => {
                let id = sessions.fetch_add(1, Ordering::Relaxed).to_string();
                let greeting =
                    json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
                (Raw::result(seen, greeting).with_header("mcp-session-id", &id))
                    .with_header("set-cookie", &format!("node=crumb-of-{id}; Path=/; HttpOnly"))
            }
            _ if !cookies.split("; ").any(|it| it == node) => Raw::new(404, "text/plain", ""),
            "notifications/initialized" => Raw::new(202, "text/plain", ""),
            "ping" => Raw::result(seen, json!({})),
            "tools/list" => {
                Raw::result(seen, json!({"tools": [{"name": "echo", "inputSchema": {}}]}))
            }
            "tools/call" if arguments["fail"] == "plainly" => {
                Raw::new(500, "text/plain", format!("no room at {cookies}"))
            }
            "tools/call" if arguments["fail"] == "in JSON" => {
                error(seen, 200, -32603, &format!("no room at {cookies}"))
            }
            "tools/call" => Raw::result(seen, json!({"content": []}))
                .with_header("set-cookie", arguments["set"].as_str().unwrap_or_default()),
            _ => Raw::new(405, "text/plain", ""),
        })
    });
    server
}

#[tokio::test]
async fn a_cookie_goes_back_with_each_request_of_its_session_and_of_no_other() {
    let mut gate = Gate::setup().server("pay", behind_a_balancer()).start().await;
    for key in ["ci", "bot", "ci", "bot"] {
        gate.agent(key).call("pay__echo", json!({})).await.text();
    }
    gate.stop().await;
    let pay = gate.server("pay");
    assert_eq!((pay.seen("tools/call").len(), pay.seen("DELETE").is_empty()), (4, false));
    for seen in pay.seen("") {
        let own = seen.session.as_ref().map(|id| format!("node=crumb-of-{id}"));
        assert_eq!(seen.header("cookie"), own.as_deref(), "{}", seen.method);
    }
}

#[tokio::test]
async fn cookies_are_replaced_and_removed_and_join_those_of_the_config() {
    let setup = Gate::setup().server("pay", behind_a_balancer());
    let gate = setup.config("servers.pay.headers.cookie = 'team=blue'").start().await;
    for (set, expected) in [
        ("turn=1", &["team=blue", "turn=1"][..]),
        ("turn=2", &["team=blue", "turn=2"]),
        ("turn=; Max-Age=0", &["team=blue"]),
        ("other=1; Path=/elsewhere", &["team=blue"]),
        ("other=1; Domain=example.com", &["team=blue"]),
    ] {
        gate.agent("ci").call("pay__echo", json!({ "set": set })).await.text();
        gate.agent("ci").call("pay__echo", json!({})).await.text();
        let last = gate.server("pay").seen("tools/call").pop().unwrap();
        let cookies = last.header("cookie").unwrap().split("; ");
        let mut cookies: Vec<_> = cookies.filter(|it| !it.starts_with("node=")).collect();
        cookies.sort_unstable();
        assert_eq!(cookies, expected, "{set}");
    }
}

#[tokio::test]
async fn a_cookie_reaches_no_agent_and_no_log_though_the_server_quotes_it() {
    let setup = Gate::setup().server("pay", behind_a_balancer());
    let gate = setup.env("LOCKGATE_LOG", "trace").start().await;
    for fail in ["plainly", "in JSON"] {
        let answer = gate.agent("ci").call("pay__echo", json!({ "fail": fail })).await;
        assert!(answer.raw.contains("no room at ***"), "{}", answer.raw);
        assert!(!answer.headers.contains_key("set-cookie"));
    }
    gate.recorded("call.ended", 2).await;
    assert!(!format!("{}{:?}", gate.log(), gate.records("")).contains("crumb"));
}

#[tokio::test]
async fn a_server_without_sessions_gets_no_cookie_back_since_its_callers_share_a_connection() {
    let gate = Gate::setup().server("pay", Mock::modern()).start().await;
    gate.server("pay").intercept(|seen| {
        let raw = Raw::result(seen, json!({"content": []})).with_header("set-cookie", "user=ci");
        (seen.method == "tools/call").then_some(raw)
    });
    for key in ["ci", "bot"] {
        gate.agent(key).call("pay__echo", json!({})).await.text();
    }
    assert_eq!(gate.server("pay").sees("tools/call", 2).await.header("cookie"), None);
}
