//! Clients that never finish, and clients that never read.

use futures_util::future::join_all;
use lockgate_tests::{Agent, Answer, Gate, Mock, Tool, eventually, json};

use super::line::{self, HEALTH, Line};
use super::{assert_says, limited, others_are_served};

const HALF_A_HEAD: &str = "POST /mcp HTTP/1.1\r\nhost: loc";
/// The first bytes of a TLS record that announces many more.
const HALF_A_HELLO: &[u8] = b"\x16\x03\x01\x02\x00\x01";
/// More than the sockets between gateway and client take in.
const BIG: usize = 12 << 20;

/// On each listener: a client that is silent, one that stops in its head, and one in its body.
async fn unfinished(gate: &Gate) -> Vec<Line> {
    let mut lines = Vec::new();
    for (url, head) in line::posts(gate, "content-length: 100") {
        for said in ["", HALF_A_HEAD, &(head + "{")] {
            lines.push(Line::saying(&url, said).await);
        }
    }
    lines
}

fn big() -> Mock {
    Mock::modern().offering([Tool::new("answer").saying(|_| "x".repeat(BIG))])
}

#[tokio::test]
async fn others_are_served_while_many_never_finish() {
    let gate = limited("client_timeout = '1h'").start().await;
    let lines = join_all((0..20).map(|_| unfinished(&gate))).await;
    others_are_served(&gate).await;
    assert!(lines.iter().flatten().all(Line::is_waiting));
}

#[tokio::test]
async fn a_client_that_never_finishes_is_told_the_limit_and_let_go() {
    let gate = limited("client_timeout = '2s'").start().await;
    let last_words = join_all(unfinished(&gate).await.into_iter().map(Line::rest)).await;
    for [silent, head, body] in last_words.as_chunks().0 {
        assert_eq!(silent, "");
        assert_says(head, &["HTTP/1.1 408", "headers", "limits.client_timeout"]);
        assert_says(body, &["HTTP/1.1 408", "body", "limits.client_timeout"]);
    }
}

#[tokio::test]
async fn dripping_buys_a_client_no_time() {
    let gate = limited("client_timeout = '1s'").start().await;
    let mut starts = line::posts(&gate, "content-length: 1000000").to_vec();
    starts.extend([gate.url(""), gate.admin_url("")].map(|url| (url, HALF_A_HEAD.into())));
    let drip = async |(url, start): (String, String)| {
        let mut line = Line::saying(&url, start).await;
        eventually("a hang-up", async || (!line.send("a").await).then_some(())).await;
    };
    join_all(starts.into_iter().map(drip)).await;
}

#[tokio::test]
async fn a_handshake_that_never_ends_holds_up_no_other_and_is_let_go() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let files = "{ cert_file = 'cert.pem', key_file = 'key.pem' }";
    let setup = limited("").config(&format!("tls = {files}\nadmin.tls = {files}"));
    let setup = setup.file("cert.pem", &own.cert.pem());
    let mut gate = setup.file("key.pem", &own.signing_key.serialize_pem()).start().await;
    let urls = [gate.url(""), gate.admin_url("")];
    for url in &urls {
        let stalled = Line::saying(url, HALF_A_HELLO).await;
        let alert = Line::saying(url, HEALTH).await.rest().await;
        assert!(alert.starts_with('\x15') && stalled.is_waiting(), "{alert:?}");
    }

    gate.stop().await;
    gate.configure("limits.client_timeout = '200ms'");
    gate.restart().await;
    for url in &urls {
        assert_eq!(Line::saying(url, HALF_A_HELLO).await.rest().await, "");
    }
}

#[tokio::test]
async fn half_a_head_does_not_hold_up_a_stop() {
    let mut gate = limited("client_timeout = '1h'").config("shutdown.drain = '1h'").start().await;
    let line = Line::saying(&gate.url(""), HALF_A_HEAD).await;
    others_are_served(&gate).await;
    gate.stop().await;
    assert_eq!(line.rest().await, "");
}

#[tokio::test]
async fn a_client_that_never_reads_is_let_go() {
    let gate = limited("client_timeout = '2s'").server("big", big()).start().await;
    let mut agent = Line::saying(&gate.url(""), line::call("big__answer", json!({}))).await;
    assert_says(&agent.head().await, &["HTTP/1.1 200"]);
    eventually("a hang-up", async || (!agent.send(" ").await).then_some(())).await;
    assert!(agent.rest().await.len() < BIG);
    assert_eq!(gate.recorded("call.ended", 1).await["outcome"], "completed");

    let request = "GET /api/v1/openapi.json HTTP/1.1\r\nhost: localhost\r\n";
    let request =
        format!("{request}authorization: Bearer {}\r\n\r\n", lockgate_tests::secret("admin"));
    let mut person = Line::saying(&gate.admin_url(""), request.repeat(300)).await;
    eventually("a hang-up", async || (!person.send(&request).await).then_some(())).await;
}

#[tokio::test]
async fn unread_answers_count_against_their_principal_alone_until_they_are_read() {
    let limits = "message_size = '13MiB'\nbytes_in_flight = '52MiB'";
    let gate = limited(limits).server("big", big()).start().await;
    let mut deaf = Vec::new();
    for _ in 0..2 {
        deaf.push(Line::saying(&gate.url(""), line::call("big__answer", json!({}))).await);
    }
    gate.recorded("call.ended", 2).await;
    let refused = async || Some(heavy(&gate, "ci").await).filter(|answer| answer.status == 429);
    assert_says(&eventually("a refusal", refused).await.raw, &["limits.bytes_in_flight"]);
    heavy(&gate, "bot").await.result();
    others_are_served(&gate).await;

    for line in deaf {
        assert!(line.rest().await.len() > BIG);
    }
    heavy(&gate, "ci").await.result();
}

#[tokio::test]
async fn the_id_in_an_unread_list_counts_too() {
    let gate = limited("message_size = '13MiB'\nbytes_in_flight = '52MiB'").start().await;
    let mut list = Agent::new("").message("tools/list", json!({}));
    list["id"] = "x".repeat(BIG).into();
    let list = list.to_string();
    let head = line::call_head("", &format!("content-length: {}", list.len()));
    let request = head.replace("tools/call", "tools/list") + &list;
    let mut deaf = Vec::new();
    for _ in 0..2 {
        let mut line = Line::saying(&gate.url(""), &request).await;
        assert_says(&line.head().await, &["HTTP/1.1 200"]);
        deaf.push(line);
    }
    let refused = async || (heavy(&gate, "ci").await.status == 429).then_some(());
    eventually("a refusal", refused).await;
}

/// A request that counts as 16 MB, which fits only beside less than two big answers.
async fn heavy(gate: &Gate, key: &str) -> Answer {
    gate.agent(key).request("tools/list", json!({ "x": vec![0; 250_000] })).await
}
