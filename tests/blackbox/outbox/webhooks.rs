//! Notices by webhook.

use std::time::{Duration, SystemTime};

use aws_lc_rs::hmac;
use axum::response::IntoResponse;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::StatusCode;
use jiff::Timestamp;
use lockgate_tests::{Value, eventually, json, string};

use super::receiver::{Delivery, KEY, Receiver, SECRET};
use super::{POLICY, hold, pass_calls, setup, token};

/// The payload of a delivery, whose signature must hold.
pub(super) fn verified(delivery: &Delivery) -> Value {
    let [id, time, signature] =
        ["id", "timestamp", "signature"].map(|name| delivery.header(&format!("webhook-{name}")));
    let signature = STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap();
    let signed = format!("{id}.{time}.{}", delivery.body);
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, KEY), signed.as_bytes(), &signature).unwrap();
    delivery.json()
}

/// The type of a notice, and its call.
fn gist(delivery: &Delivery) -> String {
    let payload = verified(delivery);
    format!("{} {}", string(&payload["type"]), string(&payload["data"]["call"]))
}

#[tokio::test]
async fn a_held_call_its_edit_and_its_settlement_are_announced_and_nothing_else_is() {
    let hook = Receiver::up().await;
    let config = hook.webhook("webhooks.ops") + "admin.public_url = 'https://gate.example.com/'";
    let deny = "[[rule]]\nname = 'no'\ntools = ['pay/fail']\neffect = 'deny'";
    let gate = setup(&config).policy(&format!("{POLICY}quorum = 2\n{deny}")).start().await;
    pass_calls(&gate, 1).await;
    gate.agent("ci").call("pay__fail", json!({})).await.denied();
    let call = hold(&gate, json!({ "cents": 9_007_199_254_740_995_u64 })).await;

    let held = verified(&hook.nth(1).await);
    assert_eq!(held["type"], "call.held");
    let data = &held["data"];
    assert_eq!(data["url"], format!("https://gate.example.com/approvals/{call}"));
    assert_eq!([&data["principal"], &data["server"], &data["tool"]], ["key:ci", "pay", "refund"]);
    assert_eq!(data["arguments"], json!({ "cents": 9_007_199_254_740_995_u64 }));
    assert_eq!(data["arguments_complete"], true);
    assert_eq!(data["reasons"], json!(["Refunds need a person."]));
    assert_eq!(data["missing"][0]["votes"], 2);

    let edit = json!({ "arguments": { "cents": 5 } });
    gate.person("lead").post(&format!("/approvals/{call}/approve"), edit).await;
    let edited = verified(&hook.nth(2).await);
    assert_eq!((&edited["type"], &edited["data"]["version"]), (&json!("call.edited"), &json!(2)));
    assert_eq!(edited["data"]["arguments"], json!({ "cents": 5 }));

    gate.person("finance").reject(&call, "no").await;
    let rejected = hook.nth(3).await;
    assert_eq!(gist(&rejected), format!("call.rejected {call}"));
    assert_eq!(rejected.json()["data"]["actor"], "key:finance");
}

#[tokio::test]
async fn a_held_call_that_is_denied_after_all_or_expires_is_announced_as_settled() {
    let hook = Receiver::up().await;
    let mut gate = setup(&hook.webhook("webhooks.ops")).start().await;
    let denied = hold(&gate, json!({ "cents": 1 })).await;
    gate.person("lead").approve(&denied).await;
    gate.stop().await;
    let policy = "[[rule]]\nname = 'brief'\ntools = ['pay/echo']\neffect = 'ask'\nexpires = '1s'";
    gate.write("policy.toml", &format!("default = 'deny'\n{policy}"));
    gate.restart().await;
    gate.agent("ci").wait(&denied).await.denied();
    let expired = gate.agent("ci").hold(0).call("pay__echo", json!({})).await;

    let settled = [
        format!("call.denied {denied}"),
        format!("call.expired {}", string(&expired.call()["id"])),
    ];
    let has_both = async || {
        settled.iter().all(|it| hook.all().iter().any(|got| gist(got) == *it)).then_some(())
    };
    eventually("both settlements", has_both).await;
}

#[tokio::test]
async fn a_notice_says_when_it_masks_or_leaves_out_arguments() {
    let hook = Receiver::up().await;
    let mut gate = setup(&hook.webhook("webhooks.ops")).start().await;
    hold(&gate, json!({ "cents": 1, "note": token(), "to": "a\u{202e}b" })).await;
    hold(&gate, json!({ "note": "long ".repeat(5000) })).await;
    let [masked, long] = [hook.nth(1).await, hook.nth(2).await];
    gate.stop().await;
    gate.configure("audit.payloads_of.'pay/*' = 'digest'");
    gate.restart().await;
    hold(&gate, json!({ "note": "confidential" })).await;
    let digested = hook.nth(3).await;

    let data = &masked.json()["data"];
    assert_eq!(data["arguments"]["cents"], 1);
    assert!(string(&data["arguments_text"]).contains(r#"to: "a\u{202e}b""#), "{data}");
    for (notice, hidden) in [(masked, &*token()), (long, "long long"), (digested, "confidential")] {
        assert!(!notice.body.contains(hidden), "{}", notice.body);
        assert_eq!(notice.json()["data"]["arguments_complete"], false);
    }
}

#[tokio::test]
async fn a_notice_outlives_a_crash_unless_its_call_was_settled_meanwhile() {
    let mut hook = Receiver::down();
    let mut gate = setup(&hook.webhook("webhooks.ops")).start().await;
    let settled = hold(&gate, json!({ "cents": 1 })).await;
    let waiting = hold(&gate, json!({ "cents": 2 })).await;
    gate.logged("not delivered").await;
    gate.person("lead").approve(&settled).await;
    gate.kill().await;
    hook.listen(|_, _| StatusCode::OK).await;
    gate.restart().await;

    assert_eq!(gist(&hook.nth(1).await), format!("call.held {waiting}"));
    assert_eq!(gist(&hook.nth(2).await), format!("call.approved {settled}"));
    gate.stop().await;
    gate.restart().await;
    let later = hold(&gate, json!({ "cents": 3 })).await;
    assert_eq!(gist(&hook.nth(3).await), format!("call.held {later}"));
}

#[tokio::test]
async fn a_retry_keeps_its_id_and_heeds_retry_after_in_both_forms() {
    let date = |after: SystemTime| {
        let then = Timestamp::try_from(after + Duration::from_secs(3)).unwrap();
        then.strftime("%a, %d %b %Y %T GMT").to_string()
    };
    let hook = Receiver::answering(move |nth, delivery| match nth {
        1 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "2".to_owned())]),
        2 => (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", date(delivery.time))]),
        _ => (StatusCode::OK, [("retry-after", "0".to_owned())]),
    })
    .await;
    let gate = setup(&hook.webhook("webhooks.ops")).start().await;
    hold(&gate, json!({ "cents": 1 })).await;
    hold(&gate, json!({ "cents": 2 })).await;

    hook.nth(4).await;
    let [first, second, third, other] = &hook.all()[..] else { panic!("{:?}", hook.all()) };
    for (earlier, retry) in [(first, second), (second, third)] {
        assert!(retry.time >= earlier.time + Duration::from_secs(2));
        assert_eq!(retry.header("webhook-id"), earlier.header("webhook-id"));
        assert_ne!(retry.header("webhook-timestamp"), earlier.header("webhook-timestamp"));
        assert_eq!(verified(retry), verified(earlier));
    }
    assert_ne!(other.header("webhook-id"), first.header("webhook-id"));
}

#[tokio::test]
async fn a_notice_outlasts_a_wrong_credential_or_a_missing_route() {
    for status in [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN, StatusCode::NOT_FOUND] {
        let at_first = move |nth, _: &_| if nth == 1 { status } else { StatusCode::OK };
        let hook = Receiver::answering(at_first).await;
        let gate = setup(&hook.webhook("webhooks.a")).start().await;
        let call = hold(&gate, json!({ "cents": 1 })).await;
        assert_eq!(gist(&hook.nth(2).await), format!("call.held {call}"));
    }
}

#[tokio::test]
async fn neither_a_refused_notice_nor_a_dead_destination_holds_up_another() {
    let dead = Receiver::down();
    let refuse_first = |nth, _: &_| {
        if nth == 1 { StatusCode::BAD_REQUEST } else { StatusCode::OK }
    };
    let hook = Receiver::answering(refuse_first).await;
    let gate = setup(&(dead.webhook("webhooks.a") + &hook.webhook("webhooks.b"))).start().await;
    hold(&gate, json!({ "cents": 1 })).await;
    let next = hold(&gate, json!({ "cents": 2 })).await;

    assert_eq!(gist(&hook.nth(2).await), format!("call.held {next}"));
    gate.logged("a notice was refused").await;
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_the_log_shows_no_path_or_secret() {
    let (elsewhere, dead) = (Receiver::up().await, Receiver::down());
    let location = elsewhere.url("/private-path");
    let hook = Receiver::answering(move |_, delivery| {
        let echo = format!("{delivery:?}");
        (StatusCode::TEMPORARY_REDIRECT, [("location", location.clone())], echo).into_response()
    })
    .await;
    let gate = setup(&(hook.webhook("webhooks.a") + &dead.webhook("webhooks.b")))
        .config("webhooks.a.headers.Authorization = 'Bearer private-token'")
        .env("LOCKGATE_LOG", "trace");
    let gate = gate.start().await;
    hold(&gate, json!({ "cents": 1 })).await;

    assert_eq!(hook.nth(2).await.header("authorization"), "Bearer private-token");
    gate.logged("no redirect is followed").await;
    gate.logged("cannot reach").await;
    assert!(elsewhere.all().is_empty());
    for private in ["private-path", "private-token", SECRET] {
        assert!(!gate.log().contains(private), "{private}");
    }
}
