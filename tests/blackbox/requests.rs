//! Bad and unusual requests get the answer that the specification names.

use lockgate_tests::{ALLOW_ALL, Answer, Gate, Mock, Raw, Revision, Tool, json};

#[tokio::test]
async fn a_malformed_body_gets_its_error_and_the_gateway_lives_on() {
    let gate = Gate::start(ALLOW_ALL).await;
    let deep = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"x","params":{}"#, "[".repeat(100_000));
    for era in Revision::ERAS {
        let agent = gate.agent("ci").speaking(era);
        let request = agent.post(&agent.message("tools/list", json!({}))).await;
        for (body, code) in [
            (&b""[..], -32700),
            (b"{", -32700),
            (b"\"\xff\"", -32700),
            (deep.as_bytes(), -32700),
            (b"7", -32600),
            (b"[]", -32600),
            (br#"{"jsonrpc":"1.0","id":1,"method":"tools/list"}"#, -32600),
            (br#"{"jsonrpc":"2.0","id":{},"method":"tools/list"}"#, -32600),
            (br#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600),
        ] {
            let answer = Answer::to(request.clone().body(body.to_vec())).await;
            assert_eq!((answer.status, answer.code()), (400, code), "{}", answer.raw);
        }
        assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
    }
}

#[tokio::test]
async fn bad_parameters_and_unknown_names_are_invalid_params() {
    let gate = Gate::start(ALLOW_ALL).await;
    for era in Revision::ERAS {
        let agent = gate.agent("ci").speaking(era);
        for (method, params) in [
            ("tools/call", json!({})),
            ("tools/call", json!({"name": "pay__echo", "arguments": [1]})),
            ("tools/call", json!({"name": "pay__nothing"})),
            ("tools/call", json!({"name": "nobody__echo"})),
            ("tools/call", json!({"name": "echo"})),
            ("prompts/get", json!({"name": "nobody__help"})),
            ("resources/read", json!({"uri": 7})),
            ("completion/complete", json!({})),
        ] {
            assert_eq!(agent.request(method, params.clone()).await.code(), -32602, "{params}");
        }
    }
}

#[tokio::test]
async fn http_faults_get_their_status() {
    let gate = Gate::setup().server("pay", Mock::modern()).config("limits.message_size = '8KiB'");
    let gate = gate.start().await;
    let agent = gate.agent("ci");
    let request = agent.post(&agent.message("tools/list", json!({}))).await;
    assert_eq!(request.clone().header("content-type", "text/plain").send().await.status, 415);
    assert_eq!(request.body(" ".repeat(9000)).send().await.status, 413);
    assert_eq!(agent.http("PUT").await.send().await.status, 405);
    for route in ["/mcp/nobody", "/mcp/pay/more", "/other"] {
        assert_eq!(agent.clone().on(route).request("tools/list", json!({})).await.status, 404);
    }
}

#[tokio::test]
async fn a_trailing_slash_or_a_query_changes_nothing() {
    let gate = Gate::start(ALLOW_ALL).await;
    for (route, tool) in [("/mcp/", "pay__echo"), ("/mcp/pay/", "echo"), ("/mcp?a=b", "pay__echo")]
    {
        assert_eq!(gate.agent("ci").on(route).call(tool, json!({})).await.text(), "{}");
    }
}

#[tokio::test]
async fn an_unknown_revision_is_refused_with_those_that_are_known() {
    let gate = Gate::start(ALLOW_ALL).await;
    let answer =
        gate.agent("ci").speaking(Revision("2099-01-01")).request("tools/list", json!({})).await;
    assert_eq!((answer.status, answer.code()), (400, -32022));
    assert_eq!(answer.error()["data"]["supported"], json!(Revision::ALL.map(|it| it.0)));
}

#[tokio::test]
async fn modern_headers_must_agree_with_the_body_and_are_written_anew_for_the_server() {
    let region = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
    let tool = Tool::new("run").with(json!({"inputSchema": {"properties": region}}));
    let gate = Gate::setup().server("pay", Mock::modern().offering([tool])).start().await;
    let agent = gate.agent("ci");
    let call =
        agent.message("tools/call", json!({"name": "pay__run", "arguments": {"region": "é"}}));
    let request = agent.post(&call).await.header("mcp-param-region", "=?base64?w6k=?=");
    for header in ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"] {
        for wrong in [request.clone().without(header), request.clone().header(header, "2025-11-25")]
        {
            let answer = Answer::to(wrong).await;
            assert_eq!((answer.status, answer.code()), (400, -32020), "{header}");
        }
    }
    assert_eq!(gate.server("pay").calls("run"), 0);

    Answer::to(request.header("mcp-param-other", "x")).await.text();
    agent.speaking(Revision::LEGACY).call("pay__run", json!({"region": "é"})).await.text();
    for sent in gate.server("pay").seen("tools/call") {
        let headers = ["mcp-method", "mcp-name", "mcp-param-region", "mcp-param-other"];
        let expected = [Some("tools/call"), Some("run"), Some("=?base64?w6k=?="), None];
        assert_eq!(headers.map(|name| sent.header(name)), expected);
    }
}

#[tokio::test]
async fn an_unknown_method_passes_only_to_a_server_that_is_set_to_take_it() {
    let pay = Mock::legacy();
    pay.intercept(|seen| {
        seen.method.starts_with("acme/").then(|| Raw::result(seen, json!({"ok": 1})))
    });
    let setup = Gate::setup().server("pay", pay).server("other", Mock::legacy());
    let gate = setup.config("servers.pay.allow_methods = ['acme/status']").start().await;
    for era in Revision::ERAS {
        let ask = async |route, method| {
            gate.agent("ci").speaking(era).on(route).request(method, json!({})).await
        };
        assert_eq!(ask("/mcp/pay", "acme/status").await.result()["ok"], 1);
        for (route, method) in
            [("/mcp/pay", "acme/wipe"), ("/mcp/other", "acme/status"), ("/mcp/pay", "Tools/Call")]
        {
            assert_eq!(ask(route, method).await.code(), -32601);
        }
    }
    assert_eq!(gate.server("pay").seen("acme/").len(), 2);
    assert!(gate.server("other").seen("acme/").is_empty());
}

#[tokio::test]
async fn the_debug_log_has_a_requests_arrival_and_answer_but_not_its_payload() {
    let setup = Gate::setup().server("pay", Mock::modern());
    let gate = setup.env("LOCKGATE_LOG", "debug").start().await;
    gate.agent("ci").call("pay__echo", json!({"word": "private"})).await.text();
    gate.logged("a request arrives").await;
    gate.logged("an MCP request arrives").await;
    gate.logged("an MCP request is answered").await;
    gate.logged("a request is answered").await;
    assert!(!gate.log().contains("private"));
}
