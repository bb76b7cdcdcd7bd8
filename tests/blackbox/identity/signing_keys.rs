//! The provider's keys: fetched when needed, kept, and followed as they change.

use std::time::Instant;

use lockgate_tests::{Gate, eventually, json};

use super::issuer::{Issuer, Key};
use super::{assert_refused, echo};

const EAGER: &str = "auth.oidc.keys_refresh = '50ms'";

async fn until_answered(gate: &Gate, token: &str, status: u16) {
    let answered = async || (echo(gate, token).await.status == status).then_some(());
    eventually(&format!("the status {status}"), answered).await;
}

#[tokio::test]
async fn keys_are_fetched_once_for_many_tokens() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    let tokens: Vec<_> = (0..8).map(|n| issuer.token(json!({"sub": format!("s{n}")}))).collect();
    let answers = futures_util::future::join_all(tokens.iter().map(|it| echo(&gate, it))).await;
    assert!(answers.iter().all(|answer| answer.text() == "{}"));
    assert_eq!(issuer.state().key_fetches, 1);
}

#[tokio::test]
async fn unknown_keys_neither_flood_the_provider_nor_keep_out_a_new_key() {
    let issuer = Issuer::start().await;
    let (gate, began) = (issuer.gate().start().await, Instant::now());
    let forge = async |_| {
        let token = Key::new().sign(json!({}), &issuer.claims(json!({})));
        assert_refused(&echo(&gate, &token).await, 401, "not signed by");
    };
    forge(0).await;
    issuer.state().keys.push(Key::new());
    let token = issuer.token(json!({}));
    let flood = futures_util::future::join_all((0..30).map(forge));
    assert_eq!(tokio::join!(flood, echo(&gate, &token)).1.text(), "{}");
    assert!(issuer.state().key_fetches <= 1 + began.elapsed().as_secs() / 5);
}

#[tokio::test]
async fn a_withdrawn_key_takes_its_tokens_along() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().config(EAGER).start().await;
    let token = issuer.token(json!({}));
    assert_eq!(echo(&gate, &token).await.text(), "{}");
    issuer.state().keys = vec![Key::new()];
    until_answered(&gate, &token, 401).await;
}

#[tokio::test]
async fn a_provider_that_is_down_stops_neither_the_start_nor_known_keys() {
    let issuer = Issuer::start().await;
    issuer.state().is_down = true;
    let gate = issuer.gate().config(EAGER).start().await;
    let token = issuer.token(json!({}));
    assert_refused(&echo(&gate, &token).await, 503, "502 Bad Gateway");
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");

    issuer.state().is_down = false;
    until_answered(&gate, &token, 200).await;
    issuer.state().is_down = true;
    let failures = || gate.log().matches("cannot fetch the keys").count();
    let earlier = failures();
    let served_after_a_failure = async || {
        let has_failed = failures() > earlier;
        assert_eq!(echo(&gate, &issuer.token(json!({}))).await.text(), "{}");
        has_failed.then_some(())
    };
    eventually("a failed renewal", served_after_a_failure).await;
}

#[tokio::test]
async fn a_description_that_is_not_the_issuers_or_not_safe_gives_no_keys() {
    for (member, value, cause) in [
        ("issuer", "https://other.example.com", "calls itself"),
        ("jwks_uri", "file:///keys.json", "no https:// URL"),
    ] {
        let issuer = Issuer::start().await;
        issuer.state().description[member] = value.into();
        let gate = issuer.gate().start().await;
        assert_refused(&echo(&gate, &issuer.token(json!({}))).await, 503, cause);
    }
}
