//! Servers that hang, drip, lie and flood.

use futures_util::future::join_all;
use lockgate_tests::{Gate, Mock, Raw, Revision, Tool, Transport, Value, eventually, json};

use super::line::{self, Line};
use super::rogue::{PROGRESS, Rogue};
use super::{assert_says, limited, others_are_served};

const SLOW: [&str; 4] = ["hang", "drip_head", "drip_body", "drip_comments"];

/// A gateway with a process named `rogue`, which runs `flood` in place of answering a call.
async fn flooding_process(flood: &str) -> Gate {
    let mock = Mock::new(Revision::LEGACY, Transport::Stdio);
    let config = mock.config();
    let script = format!(
        r#""$0" "$1" | while read -r line; do
            case $line in *FLOOD*) touch out/flooding; {flood};; *) printf '%s\n' "$line";; esac
        done"#
    );
    let [program, socket] = [&config["command"], &config["args"][0]].map(|it| it.as_str().unwrap());
    let setup = limited("message_size = '1MiB'").file("out/made", "").server("rogue", mock);
    // With one thread, a task that never yields would be the end of all others.
    let setup = setup.env("TOKIO_WORKER_THREADS", "1");
    setup.program("rogue", "sh".as_ref(), &["-c", &script, program, socket]).start().await
}

#[tokio::test]
async fn others_are_served_while_calls_hang_and_drip_even_by_the_same_server() {
    let rogue = Rogue::start().await;
    let gate = rogue.behind(limited("")).start().await;
    let mut calls = Vec::new();
    for tool in SLOW.repeat(10) {
        calls.push(gate.agent("ci").begin_call(&format!("rogue__{tool}"), json!({})).await);
    }
    rogue.called(calls.len()).await;
    others_are_served(&gate).await;
    assert_eq!(gate.agent("ci").call("rogue__well", json!({})).await.text(), "well");
    gate.recorded("call.ended", 2).await;
    assert_eq!(gate.records("call.ended").len(), 2);
}

#[tokio::test]
async fn a_server_with_too_many_calls_out_gets_no_more_until_one_ends() {
    let gate = limited("").server("slow", Mock::modern()).config("servers.slow.max_calls = 1");
    let gate = gate.start().await;
    let (agent, slow) = (gate.agent("ci"), gate.server("slow"));
    let open = agent.begin_call("slow__block", json!({})).await;
    slow.called("block", 1).await;
    assert_says(&agent.call("slow__echo", json!({})).await.refusal(), &["max_calls"]);
    others_are_served(&gate).await;

    slow.release("block");
    open.answer().await.text();
    assert_eq!(agent.call("slow__echo", json!({})).await.text(), "{}");
    assert_eq!(slow.calls("echo"), 1);
}

#[tokio::test]
async fn dripping_is_silence_to_the_idle_timeout() {
    let rogue = Rogue::start().await;
    let gate = rogue.behind(limited("")).config("servers.rogue.idle_timeout = '2s'").start().await;
    let agent = gate.agent("ci");
    let call = async |tool| agent.call(&format!("rogue__{tool}"), json!({})).await;
    for answer in join_all(SLOW.map(call)).await {
        assert_says(&answer.refusal(), &["idle_timeout"]);
        answer.in_state("unknown");
    }
}

#[tokio::test]
async fn a_false_length_an_endless_answer_or_a_bomb_fails_its_call_with_the_cause() {
    let rogue = Rogue::start().await;
    let gate = rogue.behind(limited("message_size = '1MiB'")).start().await;
    let over = "over the limit of 1048576 bytes (limits.message_size)";
    let cases = [
        ("shorter", "the connection to the server broke"),
        ("longer", "its body is no response"),
        ("vast", over),
        ("endless_head", "head is too large"),
        ("endless_body", over),
        ("endless_event", over),
        ("bomb", over),
        ("bomb_stream", over),
        ("batch", "its body is no response"),
    ];
    for (tool, cause) in cases {
        let answer = gate.agent("ci").call(&format!("rogue__{tool}"), json!({})).await;
        assert_says(&answer.refusal(), &[cause]);
        answer.in_state("unknown");
    }
    assert_eq!(rogue.calls(), cases.len(), "none is sent twice");
    assert_eq!(gate.agent("ci").call("rogue__well", json!({})).await.text(), "well");
}

#[tokio::test]
async fn progress_that_a_client_does_not_read_is_dropped_and_the_result_is_not() {
    let rogue = Rogue::start().await;
    let gate = rogue.behind(limited("")).start().await;
    let deaf = Line::saying(&gate.url(""), line::call("rogue__progress", json!({}))).await;
    assert_eq!(gate.recorded("call.ended", 1).await["outcome"], "completed");
    others_are_served(&gate).await;
    let heard = deaf.rest().await;
    assert_says(&heard, &["notifications/progress", r#""text":"well""#]);
    assert!(heard.len() < PROGRESS / 2, "{} bytes were kept", heard.len());
}

#[tokio::test]
async fn an_endless_list_is_given_up_and_the_other_servers_are_listed() {
    let tool = |name: String| json!({ "name": name, "inputSchema": {} });
    for transport in [Transport::Json, Transport::Stdio] {
        for (per_page, padding, limit) in [
            (0, 0, "1000 pages"),
            (2000, 0, "10000 entries"),
            (1, 200_000, "four times limits.message_size"),
        ] {
            let rogue = Mock::new(Revision::LEGACY, transport);
            rogue.intercept(move |seen| {
                let id = &seen.message["id"];
                let tools: Value = (0..per_page).map(|n| tool(format!("t{id}_{n}"))).collect();
                let page =
                    json!({ "tools": tools, "nextCursor": id.to_string(), "x": "x".repeat(padding) });
                (seen.method == "tools/list").then(|| Raw::result(seen, page))
            });
            let gate = limited("message_size = '256KiB'").server("rogue", rogue).start().await;
            let agent = gate.agent("ci");
            assert!(agent.tools().await.iter().all(|tool| tool.starts_with("pay__")));
            gate.logged(limit).await;
            others_are_served(&gate).await;
        }
    }
}

#[tokio::test]
async fn a_server_that_invents_tools_fills_neither_the_store_nor_the_log() {
    let gate = limited("").config("[servers.pay]\nlist_ttl = '0s'\nlist_wait = '1m'").start().await;
    let agent = gate.agent("ci").on("/mcp/pay");
    agent.tools().await;
    gate.sql(
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10000)
         INSERT INTO pins (server, tool, digest, definition, state, seen)
         SELECT server, 'old' || n, digest, definition, 'pending', seen - n
         FROM pins, numbers WHERE tool = 'echo'",
    );
    for round in 0..5 {
        gate.server("pay").set_tools([Tool::new(&format!("new{round}"))]);
        assert!(agent.tools().await.is_empty());
    }
    assert_eq!(gate.count("pins WHERE tool LIKE 'new%'"), 5);
    assert!(gate.count("pins WHERE state = 'pending'") <= 10_001);
    assert!(gate.records("tool.changed").is_empty());
}

#[tokio::test]
async fn a_flood_of_changes_is_thinned_out_and_its_last_word_is_heard() {
    const FLOOD: usize = 5000;
    for era in Revision::ERAS {
        let gate = limited("").server("rogue", Mock::new(era, Transport::Http)).start().await;
        let (agent, rogue) = (gate.agent("ci").on("/mcp/rogue"), gate.server("rogue"));
        let mut stream = agent.listen(&[]).await;
        agent.tools().await;
        for _ in 0..FLOOD {
            rogue.announce("notifications/prompts/list_changed", json!({}));
        }
        rogue.set_tools([Tool::new("new")]);
        let mut heard = 0;
        while stream.next().await["method"] != "notifications/tools/list_changed" {
            heard += 1;
        }
        assert!(heard < FLOOD, "all {heard} were passed on");
        let relisted = async || agent.tools().await.is_empty().then_some(());
        eventually("the list without its old tools", relisted).await;
    }
}

#[tokio::test]
async fn others_are_served_while_a_process_floods() {
    let message = |method: &str, more: &str| {
        format!(r#"exec yes '{{"jsonrpc":"2.0","method":"{method}"{more}}}'"#)
    };
    for flood in [
        "exec yes".into(),
        "exec yes >&2".into(),
        "exec cat /dev/zero".into(),
        "exec cat /dev/zero >&2".into(),
        message("notifications/message", r#","params":{"level":"error","data":1}"#),
        message("notifications/progress", r#","params":{"progressToken":4,"progress":1}"#),
        message("notifications/tools/list_changed", ""),
        message("ping", r#","id":1"#),
    ] {
        println!("{flood}");
        let gate = flooding_process(&flood).await;
        let _call = gate.agent("ci").begin_call("rogue__echo", json!({ "do": "FLOOD" })).await;
        eventually("the flood", async || gate.path("out/flooding").exists().then_some(())).await;
        others_are_served(&gate).await;
        assert_eq!(gate.recorded("call.ended", 1).await["server"], "pay");
        assert!(gate.log().len() < 64 << 10, "the flood fills the log");
    }
}

#[tokio::test]
async fn a_process_that_stops_reading_holds_up_only_its_own_calls() {
    let gate = limited("").server("rogue", Mock::new(Revision::LEGACY, Transport::Stdio));
    let gate = gate.start().await;
    gate.agent("ci").call("rogue__echo", json!({})).await.text();
    let pid = gate.server("rogue").processes()[0]["pid"].as_i64().unwrap();
    let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::STOP).unwrap();
    let mut calls = Vec::new();
    for n in 0..100 {
        let arguments = json!({ "n": n, "padding": "x".repeat(4000) });
        calls.push(gate.agent("ci").begin_call("rogue__echo", arguments).await);
    }
    gate.recorded("call.started", 101).await;
    others_are_served(&gate).await;

    rustix::process::kill_process(pid, rustix::process::Signal::CONT).unwrap();
    for (n, call) in calls.into_iter().enumerate() {
        assert_says(&call.answer().await.text(), &[&format!(r#""n":{n},"#)]);
    }
}
