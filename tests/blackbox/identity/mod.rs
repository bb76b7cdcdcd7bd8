//! Tokens, single sign-on and TLS.

pub(crate) mod issuer;
mod keys;
mod leaving;
mod own_keys;
mod past;
mod people;
mod server;
mod settings;
mod shapes;
mod sign_in;
mod signing_keys;
mod strangers;
mod tls;
mod tokens;

use lockgate_tests::http::Request;
use lockgate_tests::{Agent, Answer, Gate, json};

fn agent(gate: &Gate, token: &str) -> Agent {
    gate.agent("ci").bearer(token)
}

async fn echo(gate: &Gate, token: &str) -> Answer {
    agent(gate, token).call("pay__echo", json!({})).await
}

/// A request to the admin API.
fn admin(gate: &Gate, token: &str, method: &str, path: &str) -> Request {
    gate.person("admin").http(method, path).header("authorization", &format!("Bearer {token}"))
}

/// What an admin's command prints.
async fn operate(gate: &Gate, words: &str) -> String {
    gate.cli("admin", &Vec::from_iter(words.split(' '))).await.ok().trim().to_owned()
}

/// Why an admin's command fails.
async fn refusal(gate: &Gate, words: &str) -> String {
    gate.cli("admin", &Vec::from_iter(words.split(' '))).await.failure()
}

#[track_caller]
fn assert_refused(answer: &Answer, status: u16, cause: &str) {
    assert!(answer.status == status && answer.raw.contains(cause), "not {cause:?}: {answer:?}");
}
