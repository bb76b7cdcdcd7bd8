//! From its first byte, a call may have run. Whatever its server then answers, it is not sent again,
//! and nobody is told that it was not sent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lockgate_tests::{ALLOW_ALL, Answer, Gate, Mock, Raw, Revision, Seen, Transport, json};

const ONCE: &str = "default = 'allow'\n[[rule]]\nname = 'once'\nonce = '1h'";

/// A way for a server to end a request that it has run.
#[derive(Debug, Clone, Copy)]
enum Ending {
    Plain(u16),
    /// A JSON-RPC error that blames the session, under the request's id or under none.
    BlamesSession {
        status: u16,
        echoes_id: bool,
    },
    Redirect(u16, &'static str),
    HangUp,
}

const ENDINGS: [Ending; 14] = [
    Ending::Plain(400),
    Ending::BlamesSession { status: 400, echoes_id: true },
    Ending::BlamesSession { status: 400, echoes_id: false },
    Ending::Plain(401),
    Ending::Plain(403),
    Ending::Plain(405),
    Ending::Plain(409),
    Ending::Plain(429),
    Ending::Plain(500),
    Ending::Redirect(302, "/mcp"),
    Ending::Redirect(307, "/mcp"),
    Ending::Redirect(308, "/mcp"),
    // The gateway refuses the scheme for its origin, and connects to nothing.
    Ending::Redirect(307, "other:place"),
    Ending::HangUp,
];

impl Ending {
    fn of(self, seen: &Seen) -> Raw {
        match self {
            Self::Plain(status) => Raw::new(status, "text/plain", "no"),
            Self::BlamesSession { status, echoes_id } => {
                let id = echoes_id.then(|| &seen.message["id"]);
                let error = json!({"code": -32000, "message": "No valid session ID provided"});
                let body = json!({"jsonrpc": "2.0", "id": id, "error": error});
                Raw::new(status, "application/json", body.to_string())
            }
            Self::Redirect(status, location) => Raw::redirect(status, location),
            Self::HangUp => Raw::hang_up(),
        }
    }

    /// From now on, the server ends every request of that method so.
    fn befalls(self, server: &Mock, method: &'static str) {
        server.intercept(move |seen| (seen.method == method).then(|| self.of(seen)));
    }
}

/// Each HTTP transport, with the endings that leave a call in doubt there.
fn servers() -> [(Mock, Vec<Ending>); 3] {
    // Without a session id, 404 promises nothing either.
    let with_404 = [&ENDINGS[..], &[Ending::Plain(404)]].concat();
    [
        (Mock::legacy(), ENDINGS.to_vec()),
        (Mock::modern(), with_404.clone()),
        (Mock::new(Revision("2024-11-05"), Transport::OldSse), with_404),
    ]
}

#[track_caller]
fn assert_in_doubt(answer: &Answer, ending: Ending) {
    assert!(!answer.raw.contains("Nothing has run"), "{ending:?}: {}", answer.raw);
    assert_eq!(answer.state(), "unknown", "{ending:?}");
}

async fn assert_none_recorded_as_unsent(gate: &Gate, calls: usize) {
    gate.recorded("call.ended", calls).await;
    for record in gate.records("call.ended") {
        assert_eq!(record["detail"].get("sent"), None, "{record}");
    }
}

#[tokio::test]
async fn an_approval_buys_one_execution_however_the_server_ends_it() {
    for (pay, endings) in servers() {
        let gate = Gate::setup().policy("default = 'ask'").server("pay", pay.clone()).start().await;
        let agent = gate.agent("ci");
        for (calls, ending) in (1..).zip(&endings) {
            ending.befalls(&pay, "tools/call");
            let held = agent.call("pay__refund", json!({ "cents": calls })).await.held();
            gate.person("lead").approve(&held).await;
            let answers = [agent.wait(&held).await, agent.wait(&held).await];
            assert_eq!(pay.seen("tools/call").len(), calls, "{ending:?} at {pay:?}");
            answers.iter().for_each(|answer| assert_in_doubt(answer, *ending));
        }
        assert_none_recorded_as_unsent(&gate, endings.len()).await;
    }
}

#[tokio::test]
async fn once_and_an_idempotency_key_bind_however_the_server_ends_the_call() {
    for policy in [ONCE, ALLOW_ALL] {
        for (pay, endings) in servers() {
            let gate = Gate::setup().policy(policy).server("pay", pay.clone()).start().await;
            for (calls, ending) in (1..).zip(&endings) {
                ending.befalls(&pay, "tools/call");
                let mut agent = gate.agent("ci");
                if policy != ONCE {
                    agent = agent.header("idempotency-key", &format!("key-{calls}"));
                }
                let refund = async || agent.call("pay__refund", json!({ "cents": calls })).await;
                let answers = [refund().await, refund().await, refund().await];
                assert_eq!(pay.seen("tools/call").len(), calls, "{ending:?} at {pay:?}");
                answers.iter().for_each(|answer| assert_in_doubt(answer, *ending));
            }
            assert_none_recorded_as_unsent(&gate, endings.len()).await;
        }
    }
}

#[tokio::test]
async fn reads_prompts_and_passed_through_methods_are_sent_once_too() {
    for (pay, endings) in servers() {
        let setup = Gate::setup().server("pay", pay.clone());
        let gate = setup.config("servers.pay.allow_methods = ['acme/wipe']").start().await;
        for (method, params) in [
            ("acme/wipe", json!({})),
            ("resources/read", json!({"uri": "mock://readme"})),
            ("prompts/get", json!({"name": "help"})),
        ] {
            for (requests, ending) in (1..).zip(&endings) {
                ending.befalls(&pay, method);
                let answer = gate.agent("ci").on("/mcp/pay").request(method, params.clone()).await;
                assert_eq!(pay.seen(method).len(), requests, "{method}: {ending:?} at {pay:?}");
                assert!(!answer.raw.contains("Nothing has run"), "{}", answer.raw);
            }
        }
    }
}

#[tokio::test]
async fn a_call_is_recorded_as_unsent_only_if_it_cannot_have_run() {
    let gate = Gate::setup().server("pay", Mock::legacy()).start().await;
    let pay = gate.server("pay");
    for (calls, (status, sent)) in (1..).zip([(409, json!(null)), (404, json!(false))]) {
        Ending::Plain(status).befalls(pay, "tools/call");
        let told = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
        assert_eq!(gate.recorded("call.ended", calls).await["detail"]["sent"], sent, "{status}");
        assert_eq!(told.contains("Nothing has run"), sent == false, "{told}");
    }
}

#[tokio::test]
async fn a_later_round_is_sent_once() {
    for ending in [Ending::Plain(400), Ending::Plain(404), Ending::Redirect(307, "/mcp")] {
        let gate = Gate::setup().server("pay", Mock::modern()).start().await;
        gate.server("pay").intercept(move |seen| {
            let goes_on = json!({"resultType": "input_required", "requestState": "half done"});
            match seen.params().get("requestState") {
                _ if seen.method != "tools/call" => None,
                None => Some(Raw::result(seen, goes_on)),
                Some(_) => Some(ending.of(seen)),
            }
        });
        let answer = gate.agent("ci").call("pay__echo", json!({})).await;
        assert_eq!(gate.server("pay").seen("tools/call").len(), 2, "{ending:?}");
        assert_in_doubt(&answer, ending);
    }
}

#[tokio::test]
async fn a_process_that_exits_on_a_call_is_not_sent_it_again() {
    let pay = Mock::new(Revision::LEGACY, Transport::Stdio);
    Ending::HangUp.befalls(&pay, "tools/call");
    let gate = Gate::setup().policy(ONCE).server("pay", pay).start().await;
    for _ in 0..3 {
        assert_in_doubt(&gate.agent("ci").call("pay__echo", json!({})).await, Ending::HangUp);
    }
    assert_eq!(gate.server("pay").seen("tools/call").len(), 1);
    assert_none_recorded_as_unsent(&gate, 1).await;
}

#[tokio::test]
async fn a_kept_connection_that_closes_on_a_call_does_not_have_it_sent_on_another() {
    let pay = Mock::new(Revision::MODERN, Transport::Json);
    let gate = Gate::setup().server("pay", pay.clone()).start().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    Ending::HangUp.befalls(&pay, "tools/call");
    assert_in_doubt(&gate.agent("ci").call("pay__echo", json!({})).await, Ending::HangUp);
    assert_eq!(pay.seen("tools/call").len(), 2);
}

#[tokio::test]
async fn a_session_that_refuses_a_call_is_renewed_for_the_next() {
    for ending in &ENDINGS[..3] {
        let gate = Gate::setup().server("pay", Mock::legacy()).start().await;
        let agent = gate.agent("ci");
        let pay = gate.server("pay");
        agent.call("pay__echo", json!({})).await.text();
        let lost = pay.sees("tools/call", 1).await.session;
        pay.intercept(move |seen| {
            (seen.method == "tools/call" && seen.session == lost).then(|| ending.of(seen))
        });
        assert_in_doubt(&agent.call("pay__echo", json!({})).await, *ending);
        assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
        assert_eq!((pay.seen("initialize").len(), pay.seen("tools/call").len()), (2, 3));
    }
}

#[tokio::test]
async fn an_idle_session_is_pinged_first_so_that_its_loss_costs_no_call() {
    for ending in &ENDINGS[..3] {
        let gate = Gate::setup().server("pay", Mock::legacy()).start().await;
        let agent = gate.agent("ci");
        let pay = gate.server("pay");
        agent.call("pay__echo", json!({})).await.text();
        let lost = pay.sees("tools/call", 1).await.session;
        pay.intercept(move |seen| (seen.session == lost).then(|| ending.of(seen)));
        // Being idle is the absence of events, so there is none to wait on.
        tokio::time::sleep(Duration::from_millis(1100)).await;
        assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
        assert_eq!(pay.seen("tools/call").len(), 2);
    }
}

#[tokio::test]
async fn a_redirect_is_learned_from_the_handshake_or_else_for_the_next_call() {
    for (pay, _) in servers().into_iter().take(2) {
        pay.intercept(|seen| (seen.path == "/mcp").then(|| Raw::redirect(307, "/first")));
        let gate = Gate::setup().server("pay", pay.clone()).start().await;
        let agent = gate.agent("ci");
        assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");

        let has_moved = AtomicBool::new(false);
        pay.intercept(move |seen| {
            has_moved.fetch_or(seen.method == "tools/call", Ordering::Relaxed);
            let is_gone = has_moved.load(Ordering::Relaxed) && seen.path == "/first";
            is_gone.then(|| Raw::redirect(308, "/second"))
        });
        assert_eq!(agent.call("pay__echo", json!({})).await.state(), "unknown");
        assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
        let paths: Vec<_> = pay.seen("tools/call").into_iter().map(|seen| seen.path).collect();
        assert_eq!(paths, ["/first", "/first", "/second"]);
    }
}
