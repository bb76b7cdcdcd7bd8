//! What a server says in the body of a failed HTTP response is a result like any other.

use lockgate_tests::{Answer, Gate, Mock, Raw, Revision, Transport, json, string};

use super::{Export, assert_masked, assert_omits, assert_says};
use super::{finding, in_each, labels_of, token};

const METHODS: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];

/// Each method with each status. A 200 whose body is no response has failed too.
fn failures() -> impl Iterator<Item = (&'static str, u16)> {
    METHODS.into_iter().flat_map(|method| [500, 400, 502, 200].map(|status| (method, status)))
}

fn fail(server: &Mock, method: &'static str, status: u16, body: String) {
    server.intercept(move |seen| {
        seen.method.starts_with(method).then(|| Raw::new(status, "text/plain", body.clone()))
    });
}

/// Makes a call in the run `job`, which its server fails with a token in the body.
async fn failing_call(gate: &Gate, method: &'static str, status: u16) -> Answer {
    fail(gate.server("pay"), method, status, format!("No luck with {}", token()));
    let params = match method {
        "tools/call" => json!({"name": "pay__echo"}),
        "prompts/get" => json!({"name": "pay__help"}),
        _ => json!({"uri": "mock://readme"}),
    };
    gate.agent("ci").in_run("job").request(method, params).await
}

#[tokio::test]
async fn an_error_body_is_masked_for_the_model_for_a_later_wait_and_in_the_log() {
    in_each(failures(), async |(method, status)| {
        let gate = Gate::start(&finding("mask = true")).await;
        assert_masked(&failing_call(&gate, method, status).await.raw);

        let call = string(&gate.recorded("call.ended", 1).await["call"]);
        assert_masked(&gate.agent("ci").wait(&call).await.raw);
        assert_masked(&Export::of(&gate).await.text());
    })
    .await;
}

#[tokio::test]
async fn an_error_body_earns_the_labels_of_a_rule_that_finds_something_in_it() {
    in_each(failures(), async |(method, status)| {
        let gate = Gate::start(&finding("label = ['saw a secret']")).await;
        failing_call(&gate, method, status).await;
        assert_eq!(labels_of(&gate, "job").await, ["saw a secret"]);
    })
    .await;
}

#[tokio::test]
async fn an_error_body_is_withheld_by_a_rule_that_denies() {
    in_each(failures(), async |(method, status)| {
        let gate = Gate::start(&finding("effect = 'deny'")).await;
        let answer = failing_call(&gate, method, status).await;
        assert_omits(&answer.raw, "No luck");
        assert_says(&answer.raw, "withheld");

        let call = string(&gate.recorded("call.ended", 1).await["call"]);
        assert_omits(&gate.agent("ci").wait(&call).await.raw, "No luck");
        assert_omits(&Export::of(&gate).await.text(), &token());
    })
    .await;
}

#[tokio::test]
async fn shortening_an_error_body_does_not_carry_most_of_a_secret_past_its_detector() {
    let gate = Gate::start(&finding("mask = true")).await;
    let agent = gate.agent("ci");
    // Wherever the cut falls, one of these has it in the middle of a token.
    for indent in [1, 11, 21, 31] {
        let body = "-".repeat(indent) + &format!(" {}", token()).repeat(100);
        fail(gate.server("pay"), "tools/call", 500, body);
        assert_omits(&agent.call("pay__echo", json!({})).await.raw, &token()[..16]);
    }
}

#[tokio::test]
async fn a_secret_in_a_failed_handshake_or_list_does_not_reach_the_agent() {
    let cases = [
        (Revision::LEGACY, "initialize", "tools/list"),
        (Revision::LEGACY, "initialize", "tools/call"),
        (Revision::MODERN, "tools/list", "tools/list"),
        (Revision::MODERN, "tools/list", "tools/call"),
        (Revision::MODERN, "prompts/list", "prompts/list"),
        (Revision::MODERN, "resources/list", "resources/list"),
    ];
    in_each(cases, async |(era, failing, asked)| {
        let pay = Mock::new(era, Transport::Http);
        fail(&pay, failing, 500, format!("No luck with {}", token()));
        let gate = Gate::setup().policy(&finding("mask = true")).server("pay", pay).start().await;
        let answer = gate.agent("ci").on("/mcp/pay").request(asked, json!({"name": "echo"})).await;
        assert_says(&answer.raw, "not available");
        assert_omits(&answer.raw, &token());
    })
    .await;
}

#[tokio::test]
async fn a_secret_in_a_failed_subscription_does_not_reach_the_agent() {
    in_each([500, 200], async |status| {
        let pay = Mock::legacy();
        pay.intercept(move |seen| {
            let error = json!({"code": 1, "message": format!("No luck with {}", token())});
            let body = json!({"jsonrpc": "2.0", "id": seen.message["id"], "error": error});
            let refusal = Raw::new(status, "application/json", body.to_string());
            (seen.method == "resources/subscribe").then_some(refusal)
        });
        let gate = Gate::setup().policy(&finding("mask = true")).server("pay", pay).start().await;
        let agent = gate.agent("ci").speaking(Revision::LEGACY);
        let answer = agent.request("resources/subscribe", json!({"uri": "mock://readme"})).await;
        assert_omits(&answer.error().to_string(), &token());
    })
    .await;
}
