//! Many people, each of whom stays within their own limits.

use futures_util::future::join_all;
use lockgate_tests::{
    Answer, Gate, Mock, Raw, Revision, Setup, Tool, Transport, eventually, json, secret,
};

use super::line::{self, Line};
use super::{assert_says, limited, others_are_served};

/// More than the sockets between gateway and client could take in.
const ANSWER: usize = 6_000_000;
/// Room for four such answers.
const SMALL: &str = "message_size = '6MiB'\nbytes_in_flight = '24MiB'\nclient_timeout = '1h'";

/// Adds the agents' keys `p0`, `p1` and so on.
pub(super) fn with_people(setup: Setup, count: usize) -> Setup {
    let key = |n| format!("keys.p{n} = {{ secret = '{}', roles = ['agent'] }}\n", secret_of(n));
    setup.config(&(0..count).map(key).collect::<String>())
}

fn secret_of(person: usize) -> String {
    secret(&format!("p{person}"))
}

pub(super) fn big() -> Mock {
    let big = Mock::modern().offering([Tool::new("answer")]);
    let result = json!({ "content": [{ "type": "text", "text": "x".repeat(ANSWER) }] }).to_string();
    big.intercept(move |seen| (seen.method == "tools/call").then(|| Raw::result(seen, &result)));
    big
}

/// A call for a large answer, of which nothing is read.
pub(super) async fn asking(gate: &Gate, person: usize) -> Line {
    let call = line::call("big__answer", json!({})).replace(&secret("ci"), &secret_of(person));
    Line::saying(&gate.url(""), call).await
}

#[tokio::test]
async fn past_the_limit_those_who_do_not_read_are_cut_off_and_one_who_reads_slowly_is_not() {
    let gate = with_people(limited(SMALL), 6).server("big", big()).start().await;
    let mut deaf = join_all((1..6).map(|person| asking(&gate, person))).await;
    let mut slow = asking(&gate, 0).await;
    assert_says(&slow.head().await, &["HTTP/1.1 200"]);

    let mut read = 0;
    let most_are_cut = async || {
        read += slow.read_up_to(4 << 10).await;
        let open = join_all(deaf.iter_mut().map(|line| line.send(" "))).await;
        (open.iter().filter(|is_open| **is_open).count() <= 3).then_some(())
    };
    eventually("hang-ups", most_are_cut).await;
    assert!(read + slow.rest().await.len() > ANSWER);
    assert_eq!(gate.recorded("call.ended", 6).await["outcome"], "completed");
    others_are_served(&gate).await;
}

// On one thread, the client could not read while the mock writes.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn answers_that_together_pass_the_limit_all_reach_a_client_that_reads() {
    const SIZE: usize = 300 << 10;
    for (revision, transport) in [
        (Revision::MODERN, Transport::Json),
        (Revision::LEGACY, Transport::Http),
        (Revision::LEGACY, Transport::Stdio),
        (Revision("2024-11-05"), Transport::OldSse),
    ] {
        let tool = Tool::new("answer").blocking().saying(|_| "x".repeat(SIZE));
        let gate = limited("message_size = '512KiB'\nbytes_in_flight = '2MiB'");
        let gate =
            gate.server("big", Mock::new(revision, transport).offering([tool])).start().await;
        let agent = gate.agent("ci");
        let calls = join_all((0..20).map(|n| agent.call("big__answer", json!({ "n": n }))));
        let release = async {
            gate.server("big").called("answer", 20).await;
            gate.server("big").release_all("answer");
        };
        let (answers, ()) = tokio::join!(calls, release);
        assert!(answers.iter().all(|answer| answer.text().len() == SIZE));
    }
}

#[tokio::test]
async fn streams_that_are_kept_for_resuming_count_and_give_way() {
    let tool = Tool::new("answer").progressing().saying(|_| "x".repeat(200 << 10));
    let gate = with_people(limited("message_size = '256KiB'\nbytes_in_flight = '1MiB'"), 4);
    let gate = gate.server("big", Mock::modern().offering([tool])).start().await;
    let mut resumptions = Vec::new();
    for person in 0..4 {
        let agent = gate.agent(&format!("p{person}")).speaking(Revision::LEGACY);
        let call = json!({ "name": "big__answer", "_meta": { "progressToken": 1 } });
        let mut stream = agent.post(&agent.message("tools/call", call)).await.send().await;
        let first = stream.event().await.unwrap().id.unwrap();
        while stream.event().await.is_some() {}
        resumptions.push(agent.http("GET").await.header("last-event-id", &first));
    }
    let two_are_gone = async || {
        let answers = join_all(resumptions.iter().cloned().map(Answer::to)).await;
        let gone = answers.iter().filter(|it| it.message.to_string().contains("is gone"));
        (gone.count() >= 2).then_some(())
    };
    eventually("streams that are gone", two_are_gone).await;
}
