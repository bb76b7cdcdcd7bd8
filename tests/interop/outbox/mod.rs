//! Notices, as programs that others wrote see them.

mod chat;
mod mail;
#[path = "../../blackbox/outbox/receiver.rs"]
#[expect(dead_code, reason = "the black-box tests use the rest")]
mod receiver;

use lockgate_tests::{Gate, Mock, Output, Value, installed, json, repository};
use tokio::process::Command;

use self::receiver::{Delivery, Receiver, SECRET};

/// The Python that has the mail server, and the models of messages.
fn python() -> Command {
    Command::new(repository().join(".tools/notices/bin/python"))
}

async fn verify(delivery: &Delivery, body: &str) -> Output {
    let names = delivery.headers.keys().map(|name| name.as_str());
    let headers: Value = names.map(|name| (name, delivery.header(name))).collect();
    let mut python = Command::new(installed("python"));
    python.arg(repository().join("tests/interop/outbox/verify_webhook.py"));
    let input = json!({ "secret": SECRET, "headers": headers, "body": body });
    Output::of(&mut python, &input.to_string()).await
}

#[tokio::test]
async fn the_official_verifier_accepts_each_kind_of_webhook_and_no_altered_one() {
    let hook = Receiver::up().await;
    let config = hook.webhook("webhooks.ops") + &hook.webhook("audit.checkpoint_webhook");
    let gate = Gate::setup().policy("default = 'ask'").server("pay", Mock::modern());
    let mut gate = gate.config(&config).config("audit.checkpoint_every = '1h'").start().await;
    let arguments = json!({ "cents": 900, "note": "Grüße, 世界 🎉" });
    let call = gate.agent("ci").hold(0).call("pay__refund", arguments).await.held();
    let held = hook.nth(1).await;
    gate.person("lead").approve(&call).await;
    let approved = hook.nth(2).await;
    gate.stop().await;
    let checkpoint = hook.nth(3).await;

    for (delivery, kind) in
        [(&held, "call.held"), (&approved, "call.approved"), (&checkpoint, "audit.checkpoint")]
    {
        assert_eq!(verify(delivery, &delivery.body).await.json()["type"], kind);
    }
    let altered = verify(&held, &held.body.replace("900", "100")).await.failure();
    assert!(altered.contains("No matching signature"), "{altered}");
}
