//! A server may compress its answers.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use lockgate_tests::{ALLOW_ALL, Gate, Mock, Raw, Seen, json};

const JSON: &str = "application/json";
const SSE: &str = "text/event-stream";

type Pack = fn(&[u8]) -> Vec<u8>;

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// The beginning of a stream, as far as it has been flushed.
fn flushed_gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.flush().unwrap();
    encoder.get_ref().clone()
}

fn two_members(plain: &[u8]) -> Vec<u8> {
    [gzip(&plain[..9]), gzip(&plain[9..])].concat()
}

fn zlib(plain: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn bare_deflate(plain: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn response(seen: &Seen, text: &str) -> String {
    let result = json!({"content": [{"type": "text", "text": text}]});
    json!({"jsonrpc": "2.0", "id": seen.message["id"], "result": result}).to_string()
}

fn answers_calls(server: &Mock, raw: impl Fn(&Seen) -> Raw + Send + Sync + 'static) {
    server.intercept(move |seen| (seen.method == "tools/call").then(|| raw(seen)));
}

#[tokio::test]
async fn a_body_is_unpacked_from_each_coding_that_is_asked_for_wherever_it_is_cut() {
    let gate = Gate::start(ALLOW_ALL).await;
    let pay = gate.server("pay");
    let codings: [(&str, Pack); 6] = [
        ("gzip", gzip),
        ("X-Gzip", two_members),
        ("deflate", zlib),
        ("deflate", bare_deflate),
        ("identity", <[u8]>::to_vec),
        ("utf-8", <[u8]>::to_vec),
    ];
    for (coding, pack) in codings {
        for (length, cut) in [(10, 1), (100_000, usize::MAX)] {
            answers_calls(pay, move |seen| {
                let body = pack(response(seen, &"é".repeat(length)).as_bytes());
                let chunks = body.chunks(cut).map(|it| it.to_vec().into()).collect();
                Raw { chunks, ..Raw::new(200, JSON, "") }.with_header("content-encoding", coding)
            });
            let text = gate.agent("ci").call("pay__echo", json!({})).await.text();
            assert!(text == "é".repeat(length), "{coding}, {length}");
        }
    }
    assert_eq!(pay.sees("tools/call", 1).await.header("accept-encoding"), Some("gzip, deflate"));
}

#[tokio::test]
async fn an_event_is_read_as_it_arrives_while_its_stream_stays_open() {
    let gate = Gate::start(ALLOW_ALL).await;
    for length in [1, 32_700, 65_500, 200_000] {
        answers_calls(gate.server("pay"), move |seen| {
            let event = format!("data: {}\n\n", response(seen, &"x".repeat(length)));
            let raw = Raw::new(200, SSE, flushed_gzip(event.as_bytes()));
            Raw { stays_open: true, ..raw }.with_header("content-encoding", "gzip")
        });
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text().len(), length);
    }
}

#[tokio::test]
async fn the_body_of_a_failure_is_unpacked_too() {
    let gate = Gate::start(ALLOW_ALL).await;
    answers_calls(gate.server("pay"), |_| {
        Raw::new(500, "text/plain", gzip(b"out of paper")).with_header("content-encoding", "gzip")
    });
    let told = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    assert!(told.contains("out of paper"), "{told}");
}

#[tokio::test]
async fn an_answer_that_cannot_be_unpacked_leaves_its_call_unknown() {
    let gate = Gate::start(ALLOW_ALL).await;
    let wrong_checksum: Pack = |plain| {
        let mut packed = gzip(plain);
        *packed.iter_mut().nth_back(5).unwrap() ^= 1;
        packed
    };
    let cases: [(&str, Pack, &str); 5] = [
        ("gzip", <[u8]>::to_vec, "damaged"),
        ("gzip", flushed_gzip, "damaged"),
        ("gzip", wrong_checksum, "damaged"),
        ("br", gzip, "Brotli"),
        ("gzip, gzip", |plain| gzip(&gzip(plain)), "twice"),
    ];
    for (coding, pack, cause) in cases {
        answers_calls(gate.server("pay"), move |seen| {
            let body = pack(response(seen, "ok").as_bytes());
            Raw::new(200, JSON, body).with_header("content-encoding", coding)
        });
        let answer = gate.agent("ci").call("pay__echo", json!({})).await;
        answer.in_state("unknown");
        let told = answer.refusal();
        assert!(told.contains(cause) && !told.contains("Nothing has run"), "{told}");
    }
    assert_eq!(gate.server("pay").seen("tools/call").len(), cases.len());
}
