//! However a server cuts and wraps its bytes, the message is the same.

use lockgate_tests::{Gate, Mock, Raw, Revision, Seen, Tool, Transport, json};

const SSE: &str = "text/event-stream";

fn response(seen: &Seen, text: &str) -> String {
    let result = json!({"content": [{"type": "text", "text": text}]});
    json!({"jsonrpc": "2.0", "id": seen.message["id"], "result": result}).to_string()
}

/// The text that a client gets if the server answers its call with `raw`.
async fn through(raw: impl Fn(&Seen) -> Raw + Send + Sync + Clone + 'static) -> Vec<String> {
    let mut texts = Vec::new();
    for era in Revision::ERAS {
        let (pay, raw) = (Mock::new(era, Transport::Http), raw.clone());
        pay.intercept(move |seen| (seen.method == "tools/call").then(|| raw(seen)));
        let gate = Gate::setup().server("pay", pay).start().await;
        texts.push(gate.agent("ci").call("pay__echo", json!({})).await.text());
    }
    texts
}

#[tokio::test]
async fn what_a_process_prints_before_its_first_reply_is_logged_and_skipped() {
    let pay = Mock::new(Revision::LEGACY, Transport::Stdio);
    let script = r#"printf '> building\n\n[1]\n\377\n'; exec "$0" "$1""#;
    let gate = crate::processes::wrapped(pay, script).start().await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    gate.logged("> building").await;
    assert_eq!(gate.server("pay").processes().len(), 1);
}

#[tokio::test]
async fn a_long_reply_passes_and_one_over_the_limit_fails_that_call_alone() {
    for transport in [Transport::Stdio, Transport::Http, Transport::Json, Transport::OldSse] {
        let big = Tool::new("big").saying(|it| "x".repeat(it["n"].as_u64().unwrap() as usize));
        let pay =
            Mock::new(Revision::LEGACY, transport).offering([big, Tool::new("block").blocking()]);
        let setup = Gate::setup().server("pay", pay).config("limits.message_size = '1MiB'");
        let gate = setup.start().await;
        let agent = gate.agent("ci");
        let bystander = agent.begin_call("pay__block", json!({})).await;
        gate.server("pay").called("block", 1).await;

        let over = agent.call("pay__big", json!({"n": 3_000_000})).await;
        assert!(over.refusal().contains("over the limit"), "{transport:?}: {}", over.raw);
        assert_eq!(agent.call("pay__big", json!({"n": 200_000})).await.text().len(), 200_000);
        gate.server("pay").release("block");
        assert_eq!(bystander.answer().await.text(), "{}");
    }
}

#[tokio::test]
async fn sse_lines_may_end_in_any_way_and_be_cut_anywhere() {
    for end in ["\n", "\r\n", "\r"] {
        let byte_by_byte = move |seen: &Seen| {
            let event =
                format!(": hello{end}event: message{end}data:{}{end}{end}", response(seen, "é"));
            let chunks = event.bytes().map(|byte| vec![byte].into()).collect();
            Raw { chunks, ..Raw::silence() }
        };
        assert_eq!(through(byte_by_byte).await, ["é"; 2], "{end:?}");
    }
}

#[tokio::test]
async fn an_event_with_an_id_and_no_data_is_skipped() {
    let primed = |seen: &Seen| {
        Raw::new(200, SSE, format!("id: 1\ndata:\n\nid: 2\ndata: {}\n\n", response(seen, "ok")))
    };
    assert_eq!(through(primed).await, ["ok"; 2]);
}

#[tokio::test]
async fn a_long_list_in_chunks_is_filtered_whole_while_its_stream_stays_open() {
    let pay = Mock::modern();
    pay.intercept(|seen| {
        let tool =
            |n| json!({"name": format!("t{n}"), "description": "x".repeat(800), "inputSchema": {}});
        let result = json!({"tools": (0..100).map(tool).collect::<Vec<_>>()});
        let message = json!({"jsonrpc": "2.0", "id": seen.message["id"], "result": result});
        let events = format!("data: {{\"unparsed\n\ndata: {message}\n\n");
        let chunks = events.as_bytes().chunks(1000).map(|it| it.to_vec().into()).collect();
        (seen.method == "tools/list").then_some(Raw { chunks, ..Raw::silence() })
    });
    let policy =
        "default = 'allow'\nrule = [{name = 'odd', tools = ['pay/*[13579]'], effect = 'deny'}]";
    let gate = Gate::setup().policy(policy).server("pay", pay).start().await;
    let answer = gate.agent("ci").on("/mcp/pay").request("tools/list", json!({})).await;
    assert_eq!(answer.result()["tools"].as_array().unwrap().len(), 50);
    assert!(answer.before.is_empty() && !answer.raw.contains("unparsed"));
}

#[tokio::test]
async fn a_content_type_is_read_in_any_letter_case_and_with_parameters() {
    for kind in ["application/json;charset=UTF-8", "Application/JSON; Charset=utf-8"] {
        assert_eq!(through(move |seen| Raw::new(200, kind, response(seen, "ok"))).await, ["ok"; 2]);
        let gate = Gate::start("default = 'allow'").await;
        let agent = gate.agent("ci");
        let request = agent.post(&agent.message("tools/call", json!({"name": "pay__echo"}))).await;
        assert_eq!(
            lockgate_tests::Answer::to(request.header("content-type", kind)).await.text(),
            "{}"
        );
    }
}

#[tokio::test]
async fn a_servers_answer_is_matched_though_it_turned_the_id_into_a_string() {
    for transport in [Transport::Stdio, Transport::Json] {
        let pay = Mock::new(Revision::LEGACY, transport);
        pay.intercept(|seen| {
            let mut quoted = seen.clone();
            quoted.message["id"] = seen.message["id"].to_string().into();
            (seen.method == "tools/call").then(|| Raw::result(&quoted, json!({"content": []})))
        });
        let gate = Gate::setup().server("pay", pay).start().await;
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "");
    }
}

#[tokio::test]
async fn a_reply_that_is_no_reply_fails_the_call_with_the_cause() {
    let gate = Gate::start("default = 'allow'").await;
    for (raw, cause) in [
        (Raw::new(502, "text/html", "<h1>Bad gateway</h1>"), "502"),
        (Raw::new(200, "application/json", "{"), "protocol"),
        (Raw::new(200, SSE, ": and then nothing\n\n"), "broke"),
    ] {
        gate.server("pay")
            .intercept(move |seen| (seen.method == "tools/call").then(|| raw.clone()));
        let refusal = gate.agent("ci").call("pay__echo", json!({"case": cause})).await.refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(gate.server("pay").seen("tools/call").len(), 3, "none is sent twice");
}

#[tokio::test]
async fn a_reply_is_read_however_its_server_dresses_it() {
    const RESULT: &str = r#""result":{"content":[{"type":"text","text":"ok"}]}"#;
    for (kind, template) in [
        ("application/json", "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":ID,RESULT}"),
        ("application/json", "{\r\n  \"jsonrpc\": \"2.0\",\r\n  \"id\": ID,\r\n  RESULT\r\n}\r\n"),
        ("application/json", r#"{"jsonrpc":"2.0","id":ID.0,RESULT}"#),
        ("application/json", r#"{"jsonrpc":"2.0","id":ID,RESULT,"error":null}"#),
        ("application/json", r#"[{"jsonrpc":"2.0","id":ID,RESULT}]"#),
        (
            "Text/Event-Stream; charset=utf-8",
            "\u{feff}data: {\"jsonrpc\":\"2.0\",\"id\":ID,RESULT}\n\n",
        ),
        (SSE, "data: {\"jsonrpc\":\"2.0\",\ndata: \"id\":ID,RESULT}\n\n"),
        (
            SSE,
            "event: ping\ndata: 1\n\nretry: 5\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":ID,RESULT}\n\n",
        ),
    ] {
        println!("{template:?}");
        let dressed = move |seen: &Seen| {
            let body = template.replace("ID", &seen.message["id"].to_string());
            Raw::new(200, kind, body.replace("RESULT", RESULT))
        };
        assert_eq!(through(dressed).await, ["ok"; 2]);
    }
}

#[tokio::test]
async fn line_breaks_in_a_clients_json_do_not_cut_a_process_s_line() {
    let pay = Mock::new(Revision::LEGACY, Transport::Stdio);
    let gate = Gate::setup().server("pay", pay).start().await;
    let agent = gate.agent("ci");
    let message =
        agent.message("tools/call", json!({"name": "pay__echo", "arguments": {"a": ["\n"]}}));
    let request = agent.post(&message).await.body(format!("{message:#}").replace('\n', "\r\n"));
    assert_eq!(lockgate_tests::Answer::to(request).await.text(), r#"{"a":["\n"]}"#);
}

#[tokio::test]
async fn a_process_may_end_its_lines_in_crlf_and_chatter_between_them() {
    let pay = Mock::new(Revision::LEGACY, Transport::Stdio);
    pay.intercept(|seen| {
        let output = format!(
            "{{\"level\":\"info\",\"id\":{}}}\r\n\u{feff}{}\r\n",
            seen.message["id"],
            response(seen, "ok")
        );
        (seen.method == "tools/call").then(|| Raw::new(200, "", output))
    });
    let gate = Gate::setup().server("pay", pay).start().await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "ok");
}

#[tokio::test]
async fn a_byte_that_is_not_utf8_is_replaced_on_every_transport() {
    for (transport, kind, start) in [
        (Transport::Stdio, "", ""),
        (Transport::Json, "application/json", ""),
        (Transport::Http, SSE, "data: "),
    ] {
        let pay = Mock::new(Revision::LEGACY, transport);
        pay.intercept(move |seen| {
            let text = format!("{start}{}\n\n", response(seen, "café"));
            let latin1: Vec<u8> = text.chars().map(|it| it.try_into().unwrap()).collect();
            (seen.method == "tools/call").then(|| Raw::new(200, kind, latin1))
        });
        let gate = Gate::setup().server("pay", pay).start().await;
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "caf\u{fffd}");
        gate.server("pay").intercept(|_| None);
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    }
}
