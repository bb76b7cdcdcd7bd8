//! `lockgate stdio`, before a mock that stands for a gateway.

use std::process::Stdio;

use lockgate_tests::{Gate, Mock, Raw, Tool, Value, json, soon};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

/// A stdio client, and the bridge that it has started.
struct Client {
    bridge: Child,
    lines: Lines<BufReader<ChildStdout>>,
    _folder: Gate,
}

impl Client {
    fn of(mock: &Mock) -> Self {
        let gate = Gate::setup().unstarted();
        let mut command = gate.command("ci");
        command.args(["stdio", "--url", &mock.url()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut bridge = command.kill_on_drop(true).spawn().unwrap();
        let lines = BufReader::new(bridge.stdout.take().unwrap()).lines();
        Self { bridge, lines, _folder: gate }
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let stdin = self.bridge.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn ask(&mut self, request: Value) -> Value {
        self.send(request).await;
        soon("a line", self.lines.next_line()).await.unwrap().unwrap().parse().unwrap()
    }
}

fn modern_call(tool: &str) -> Value {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
    let params = json!({"name": tool, "arguments": {"at": "west"}, "_meta": meta});
    json!({"id": "7", "method": "tools/call", "params": params})
}

#[tokio::test]
async fn a_legacy_client_does_not_notice_that_its_session_was_lost() {
    let mock = Mock::legacy();
    let mut client = Client::of(&mock);
    client.ask(json!({"id": 1, "method": "initialize"})).await;
    client.send(json!({"method": "notifications/initialized"})).await;
    mock.sees("GET", 1).await;
    mock.forget_sessions();
    let call = json!({"id": 2, "method": "tools/call", "params": {"name": "echo"}});
    assert_eq!(client.ask(call).await["result"]["content"][0]["text"], "{}");
    assert_eq!(mock.calls("echo"), 1);
    drop(client.bridge.stdin.take());
    assert_eq!(mock.sees("DELETE", 1).await.session, mock.sees("tools/call", 2).await.session);
}

#[tokio::test]
async fn a_modern_call_has_the_headers_that_its_tool_wants_the_first_time() {
    let schema = json!({"properties": {"at": {"type": "string", "x-mcp-header": "At"}}});
    let mock = Mock::modern().offering([Tool::new("find").with(json!({ "inputSchema": schema }))]);
    let mut client = Client::of(&mock);
    for nth in 1..=2 {
        client.ask(modern_call("find")).await;
        assert_eq!(mock.sees("tools/call", nth).await.header("mcp-param-at"), Some("west"));
    }
    assert_eq!(mock.seen("tools/list").len(), 1);
}

#[tokio::test]
async fn a_call_is_sent_once_and_a_failure_answers_it_with_its_cause() {
    let mismatch = r#"{"jsonrpc":"2.0","id":"7","error":{"code":-32020,"message":"a header"}}"#;
    let mock = Mock::modern();
    let mut client = Client::of(&mock);
    let failures = [
        (Raw::new(400, "application/json", mismatch), "a header"),
        (Raw::new(401, "text/plain", "no such key"), "HTTP 401 Unauthorized: no such key"),
        (Raw::new(404, "text/plain", ""), "HTTP 404"),
        (Raw::redirect(307, "/mcp"), "HTTP 307"),
        (Raw::hang_up(), "broke"),
    ];
    for (calls, (raw, cause)) in (1..).zip(failures) {
        mock.intercept(move |seen| (seen.method == "tools/call").then(|| raw.clone()));
        let answer = client.ask(modern_call("echo")).await;
        assert_eq!(mock.seen("tools/call").len(), calls, "{cause}");
        assert_eq!(answer["id"], "7");
        assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
    }
}

#[tokio::test]
async fn a_modern_cancellation_closes_the_stream() {
    let mock = Mock::modern();
    let mut client = Client::of(&mock);
    client.send(modern_call("block")).await;
    mock.called("block", 1).await;
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": "7"}})).await;
    assert_eq!(mock.cancelled().await, "7");
    assert!(mock.seen("notifications/cancelled").is_empty());
}
