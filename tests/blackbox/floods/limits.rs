//! Past each limit comes a refusal that names it.

use lockgate_tests::{Answer, Revision, Value, eventually, json};

use super::line::{self, HEALTH, Line};
use super::{assert_says, limited, others_are_served};

#[tokio::test]
async fn a_body_over_the_limit_is_refused_before_it_has_come() {
    let gate = limited("message_size = '64KiB'").start().await;
    let chunk = format!("10001\r\n{}\r\n", " ".repeat(0x10001));
    for (framing, begun) in [("content-length: 65537", ""), ("transfer-encoding: chunked", &chunk)]
    {
        for (url, head) in line::posts(&gate, framing) {
            let refusal = Line::open(&url).await.ask(&(head + begun)).await;
            assert_says(&refusal, &["HTTP/1.1 413", "65536 bytes (limits.message_size)"]);
        }
    }
}

#[tokio::test]
async fn a_client_that_sends_all_before_it_reads_still_gets_its_refusal() {
    const SIZE: usize = 8 << 20;
    let gate = limited("message_size = '64KiB'").start().await;
    for (url, head) in line::posts(&gate, &format!("content-length: {SIZE}")) {
        let line = Line::saying(&url, head + &" ".repeat(SIZE)).await;
        assert_says(&line.rest().await, &["HTTP/1.1 413", "limits.message_size"]);
    }
}

#[tokio::test]
async fn a_compressed_body_is_refused_unread() {
    let gate = limited("").start().await;
    for (url, head) in line::posts(&gate, "content-encoding: gzip\r\ncontent-length: 1000") {
        let refusal = Line::open(&url).await.ask(&head).await;
        assert_says(&refusal, &["HTTP/1.1 415", "Content-Encoding"]);
    }
}

#[tokio::test]
async fn headers_past_their_size_or_number_are_refused_by_the_limit() {
    let gate = limited("").start().await;
    let with = |headers: &str| format!("GET /healthz HTTP/1.1\r\nhost: localhost\r\n{headers}");
    let long = |size| format!("x: {}", "a".repeat(size));
    for url in [gate.url(""), gate.admin_url("")] {
        for headers in [long(33_000) + "\r\n\r\n", long(200_000), "x: 1\r\n".repeat(100) + "\r\n"] {
            let mut line = Line::open(&url).await;
            let within = line.ask(&with(&(long(32_000) + "\r\n\r\n"))).await;
            assert!(within.starts_with("HTTP/1.1") && !within.starts_with("HTTP/1.1 431"));
            let refusal = line.ask(&with(&headers)).await;
            assert_says(&refusal, &["HTTP/1.1 431", "100 headers", "32768 bytes"]);
        }
    }
}

#[tokio::test]
async fn a_head_that_is_not_http_is_refused_once_and_with_its_cause() {
    let gate = limited("").start().await;
    for url in [gate.url(""), gate.admin_url("")] {
        let said = Line::saying(&url, "GET / HTTP/1.1\r\nno colon\r\n\r\n").await.rest().await;
        assert_says(&said, &["HTTP/1.1 400", "application/problem+json", "invalid HTTP header"]);
        assert_eq!(said.matches("HTTP/1.1 ").count(), 1, "{said}");
    }
}

#[tokio::test]
async fn nesting_passes_up_to_the_limit() {
    let gate = limited("").start().await;
    let nested = |depth| json!({ "a": (0..depth).fold(json!(0), |inner, _| json!([inner])) });
    // The message, its `params` and their `arguments` are three levels.
    gate.agent("ci").call("pay__echo", nested(97)).await.text();
    let refusal = gate.agent("ci").call("pay__echo", nested(98)).await;
    assert_eq!(refusal.status, 400);
    assert_says(&refusal.raw, &["deeper than 100"]);
}

#[tokio::test]
async fn a_batch_passes_up_to_the_limit() {
    let gate = limited("").start().await;
    let agent = gate.agent("ci").speaking(Revision("2025-03-26"));
    let pings = |count| (0..count).map(|_| agent.message("ping", json!({}))).collect::<Value>();
    assert_eq!(agent.post(&pings(64)).await.send().await.status, 200);
    let refusal = Answer::to(agent.post(&pings(65)).await).await;
    assert_says(&refusal.raw, &["at most 64 messages (limits.batch)"]);
}

#[tokio::test]
async fn a_principal_past_its_rate_is_refused_and_no_other() {
    let gate = limited("rate = 1").start().await;
    let agent = gate.agent("ci");
    let refusal = eventually("a refusal", async || {
        Some(agent.call("pay__echo", json!({})).await).filter(|answer| answer.status != 200)
    });
    let refusal = refusal.await;
    assert_eq!((refusal.status, &refusal.headers["retry-after"]), (429, &"1".parse().unwrap()));
    assert_says(&refusal.raw, &["1 requests a second (limits.rate)"]);
    others_are_served(&gate).await;
    let passes = async || (agent.call("pay__echo", json!({})).await.status == 200).then_some(());
    eventually("the next second", passes).await;
}

#[tokio::test]
async fn at_the_limit_an_idle_connection_makes_room_for_a_new_one() {
    let gate = limited("connections = 4").start().await;
    let mut idle = Vec::new();
    for url in [gate.url(""), gate.admin_url("")] {
        for _ in 0..4 {
            let mut line = Line::open(&url).await;
            line.ask(HEALTH).await;
            idle.push(line);
        }
    }
    others_are_served(&gate).await;
    for listener in idle.chunks_mut(4) {
        let last_words = listener[0].response().await;
        assert_says(&last_words, &["HTTP/1.1 503", "4 connections", "limits.connections"]);
        assert!(listener[1..].iter().all(Line::is_waiting));
    }
}

#[tokio::test]
async fn at_the_limit_no_open_call_is_cut_and_a_new_connection_is_refused() {
    let gate = limited("connections = 2").start().await;
    let agent = gate.agent("ci");
    let mut calls = Vec::new();
    for n in 1..=2 {
        calls.push(agent.begin_call("pay__block", json!({ "n": n })).await);
        gate.server("pay").called("block", n).await;
    }
    let refusal = Line::saying(&gate.url(""), HEALTH).await.rest().await;
    assert_says(&refusal, &["HTTP/1.1 503", "2 connections", "limits.connections"]);
    gate.logged("limits.connections").await;

    gate.server("pay").release_all("block");
    for call in calls {
        call.answer().await.text();
    }
    others_are_served(&gate).await;
}

#[tokio::test]
async fn at_the_limit_the_oldest_session_makes_room_and_is_told_why() {
    let gate = limited("sessions = 2").start().await;
    let sessions = ["bot", "ci", "ci", "ci"].map(|key| gate.agent(key).speaking(Revision::LEGACY));
    for session in &sessions {
        session.greeting().await;
    }
    let ended = sessions[1].request("ping", json!({})).await;
    assert_eq!(ended.status, 404);
    assert_says(&ended.raw, &["latest 2 sessions (limits.sessions)"]);
    for kept in [0, 2, 3] {
        sessions[kept].request("ping", json!({})).await.result();
    }
}

#[tokio::test]
async fn a_session_keeps_only_so_much_of_what_its_client_says() {
    let gate = limited("").start().await;
    let agent = gate.agent("ci").speaking(Revision::LEGACY);
    let long = "x".repeat(20_000);
    let hello = json!({ "protocolVersion": Revision::LEGACY.0, "capabilities": { "x": long } });
    assert_says(&agent.request("initialize", hello).await.raw, &["at most 16384 bytes"]);
    let subscription = agent.request("resources/subscribe", json!({ "uri": long })).await;
    assert_says(&subscription.raw, &["at most 8192 bytes"]);
}

#[tokio::test]
async fn requests_that_outlive_their_connections_still_count() {
    let gate = limited("message_size = '64KiB'\nbytes_in_flight = '1MiB'").start().await;
    let (agent, pay) = (gate.agent("ci").speaking(Revision::LEGACY), gate.server("pay"));
    let mut open = 0;
    let refusal = loop {
        let call = agent.message("tools/call", json!({ "name": "pay__block" }));
        // On several lines, so that the parser makes a copy.
        let mut call =
            lockgate_tests::Pending::send(agent.post(&call).await.body(format!("{call:#}")));
        tokio::select! {
            () = pay.called("block", open + 1) => open += 1,
            refusal = call.next() => break refusal,
        }
        call.hang_up().await;
        assert!(open < 64, "nothing is refused");
    };
    assert_says(&refusal.to_string(), &["limits.bytes_in_flight"]);
    others_are_served(&gate).await;

    pay.release_all("block");
    gate.recorded("call.ended", open + 1).await;
    assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
}

#[tokio::test]
async fn a_request_that_has_ended_counts_no_more() {
    let policy = "default = 'allow'\nrule = [{name = 'r', tools = ['*/refund'], effect = 'ask'}]";
    let gate = limited("message_size = '128KiB'\nbytes_in_flight = '1MiB'").policy(policy);
    let gate = gate.start().await;
    let padding = json!({ "padding": "x".repeat(60_000) });
    for round in 0..10 {
        for era in Revision::ERAS {
            let agent = gate.agent("ci").speaking(era).in_run(&format!("run {round}"));
            agent.call("pay__echo", padding.clone()).await.text();
            agent.call("pay__refund", padding.clone()).await.held();
            agent.request("tools/list", padding.clone()).await.result();
        }
    }
}
