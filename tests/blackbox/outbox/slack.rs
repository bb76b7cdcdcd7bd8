//! Notices in Slack, and clicks on their buttons.

use aws_lc_rs::hmac;
use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use jiff::Timestamp;
use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Setup, Tool, Value, eventually, json, string};

use super::receiver::{Delivery, Receiver};
use super::{POLICY, hold, setup, token};

const SIGNING_SECRET: &str = "the-apps-signing-secret";
const BOT_TOKEN: &str = "the-bots-token";
const USERS: &str =
    "{ ULEAD = 'lead', UFINANCE = 'finance', UAUDITOR = 'auditor', UTEMP = 'temp' }";

/// Answers as Slack's documentation says: the Web API with HTTP 200 even to an error.
fn as_slack(nth: usize, delivery: &Delivery) -> Response {
    let message = delivery.json();
    let mut sections = blocks(&message).filter_map(|block| block["text"]["text"].as_str());
    let fault = sections.any(|text| text.encode_utf16().count() > 3000).then_some("invalid_blocks");
    let Some(method) = delivery.path.strip_prefix("/api/") else {
        return fault
            .map_or((StatusCode::OK, "ok"), |it| (StatusCode::BAD_REQUEST, it))
            .into_response();
    };
    let fault = fault.or(match method {
        _ if delivery.header("authorization") != format!("Bearer {BOT_TOKEN}") => {
            Some("invalid_auth")
        }
        "chat.postMessage" if message["channel"] == "#approvals" => None,
        "chat.update" if message["channel"] == "C1" && message["ts"].is_string() => None,
        _ => Some("channel_not_found"),
    });
    let posted = json!({ "ok": true, "channel": "C1", "ts": format!("1700000000.{nth:06}") });
    Json(fault.map_or(posted, |error| json!({ "ok": false, "error": error }))).into_response()
}

fn with_bot(slack: &Receiver) -> Setup {
    setup(&format!(
        "[slack]\napi_url = '{}'\nbot_token = '{BOT_TOKEN}'\nchannel = '#approvals'
         signing_secret = '{SIGNING_SECRET}'\nusers = {USERS}",
        slack.url("/api")
    ))
}

fn blocks(message: &Value) -> impl Iterator<Item = &Value> {
    message["blocks"].as_array().into_iter().flatten()
}

fn button(message: &Delivery, label: &str) -> Option<Value> {
    let message = message.json();
    let mut elements = blocks(&message).filter_map(|block| block["elements"].as_array()).flatten();
    elements.find(|element| element["text"]["text"] == label).cloned()
}

/// The form that Slack posts when `user` clicks.
fn interaction(user: &str, button: &Value, response_url: &str) -> String {
    let payload = json!({
        "type": "block_actions",
        "user": { "id": user, "username": "lead", "team_id": "T1" },
        "response_url": response_url,
        "actions": [button],
    });
    let encoded: String = payload.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
    format!("payload={encoded}")
}

fn signed(gate: &Gate, body: &str, secret: &str, age: i64) -> Request {
    let time = Timestamp::now().as_second() - age;
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let signature = hex::encode(hmac::sign(&key, format!("v0:{time}:{body}").as_bytes()));
    Request::new("POST", &gate.admin_url("/api/v1/slack/actions"))
        .header("content-type", "application/x-www-form-urlencoded")
        .header("x-slack-request-timestamp", &time.to_string())
        .header("x-slack-signature", &format!("v0={signature}"))
        .body(body.to_owned())
}

/// Clicks, and returns what the user alone is told.
async fn click(gate: &Gate, slack: &Receiver, user: &str, button: &Value) -> String {
    let path = format!("/actions/{}", rand::random::<u64>());
    let body = interaction(user, button, &slack.url(&path));
    assert_eq!(signed(gate, &body, SIGNING_SECRET, 0).send().await.status, 200);
    let told = async || slack.all().into_iter().find(|delivery| delivery.path == path);
    let told = eventually("an answer to the click", told).await;
    assert!(!told.headers.contains_key("authorization"));
    assert_eq!(told.json()["response_type"], "ephemeral");
    string(&told.json()["text"])
}

/// Waits for a message that holds `text`.
async fn message(slack: &Receiver, text: &str) -> Delivery {
    let is_it = |it: &Delivery| !it.path.starts_with("/actions") && it.body.contains(text);
    eventually(text, async || slack.all().into_iter().find(is_it)).await
}

#[tokio::test]
async fn two_clicks_meet_a_quorum_and_the_message_loses_its_buttons() {
    let slack = Receiver::answering(as_slack).await;
    let gate = with_bot(&slack).policy(&format!("{POLICY}quorum = 2")).start().await;
    let call = hold(&gate, json!({ "cents": 900 })).await;
    let approve = button(&message(&slack, "cents: 900").await, "Approve").unwrap();

    assert!(click(&gate, &slack, "ULEAD", &approve).await.contains("needs more"));
    assert!(click(&gate, &slack, "ULEAD", &approve).await.contains("approved this call already"));
    assert_eq!(click(&gate, &slack, "UFINANCE", &approve).await, "The call is approved.");
    assert_eq!(gate.agent("ci").wait(&call).await.text(), "refunded 900");
    assert_eq!(gate.server("pay").calls("refund"), 1);
    assert_eq!(gate.recorded("call.voted", 1).await["actor"], "key:lead");

    let update = message(&slack, "Approved by: key:finance").await;
    assert_eq!(update.path, "/api/chat.update");
    assert_eq!(update.json()["ts"], "1700000000.000001");
    assert!(update.body.contains("cents: 900") && button(&update, "Approve").is_none());
}

#[tokio::test]
async fn an_incoming_webhook_has_buttons_that_work_after_a_crash() {
    let slack = Receiver::answering(as_slack).await;
    let url = slack.url("/services/T1/B1/private-path");
    let config = format!("[slack]\nwebhook_url = '{url}'\nsigning_secret = '{SIGNING_SECRET}'");
    let mut gate = setup(&format!("{config}\nusers = {USERS}")).start().await;
    let call = hold(&gate, json!({ "cents": 900 })).await;
    let reject = button(&slack.nth(1).await, "Reject").unwrap();
    gate.kill_and_restart().await;

    assert_eq!(click(&gate, &slack, "ULEAD", &reject).await, "The call is rejected.");
    gate.agent("ci").wait(&call).await.in_state("rejected");
    message(&slack, "Rejected by: key:lead").await;
    assert_eq!(gate.server("pay").calls("refund"), 0);
}

#[tokio::test]
async fn a_request_that_slack_did_not_sign_just_now_casts_no_vote() {
    let slack = Receiver::answering(as_slack).await;
    let gate = with_bot(&slack).start().await;
    let call = hold(&gate, json!({ "cents": 900 })).await;
    let approve = button(&slack.nth(1).await, "Approve").unwrap();
    let [body, other] = ["ULEAD", "UFINANCE"].map(|user| interaction(user, &approve, ""));

    for request in [
        signed(&gate, &body, "another-secret", 0),
        signed(&gate, &body, SIGNING_SECRET, 600),
        signed(&gate, &body, SIGNING_SECRET, -600),
        signed(&gate, &body, SIGNING_SECRET, 0).body(other),
        signed(&gate, &body, SIGNING_SECRET, 0).header("x-slack-signature", "v0="),
        signed(&gate, &body, SIGNING_SECRET, 0).without("x-slack-signature"),
    ] {
        assert_eq!(request.send().await.status, 401);
    }
    assert_eq!(signed(&gate, "payload=%7B", SIGNING_SECRET, 0).send().await.status, 400);
    gate.person("lead").reject(&call, "no").await;
    assert_eq!(gate.events(&call), ["call.held", "call.rejected"]);
}

#[tokio::test]
async fn only_an_approver_whose_key_is_in_force_can_vote() {
    let slack = Receiver::answering(as_slack).await;
    let gate = with_bot(&slack).config("slack.users.UROBOT = 'robot'").start().await;
    for (name, kind) in [("temp", "person"), ("robot", "agent")] {
        gate.cli("admin", &["keys", "create", name, "--kind", kind, "--role", "approver"])
            .await
            .ok();
    }
    hold(&gate, json!({ "cents": 1 })).await;
    let first = button(&message(&slack, "cents: 1").await, "Approve").unwrap();
    assert_eq!(click(&gate, &slack, "UTEMP", &first).await, "The call is approved.");
    gate.cli("admin", &["keys", "revoke", "temp"]).await.ok();

    let call = hold(&gate, json!({ "cents": 2 })).await;
    let approve = button(&message(&slack, "cents: 2").await, "Approve").unwrap();
    for user in ["UTEMP", "UROBOT", "USTRANGER"] {
        assert!(click(&gate, &slack, user, &approve).await.contains("no person's key in force"));
    }
    assert!(click(&gate, &slack, "UAUDITOR", &approve).await.contains("not yours to decide"));
    assert_eq!(gate.events(&call), ["call.held"]);
}

#[tokio::test]
async fn a_button_approves_only_the_version_that_its_message_showed() {
    let slack = Receiver::answering(as_slack).await;
    let gate = with_bot(&slack).policy(&format!("{POLICY}quorum = 2")).start().await;
    let call = hold(&gate, json!({ "cents": 1 })).await;
    let old = button(&slack.nth(1).await, "Approve").unwrap();
    let edit = json!({ "arguments": { "cents": 5000 } });
    gate.person("lead").post(&format!("/approvals/{call}/approve"), edit).await;

    assert!(click(&gate, &slack, "UFINANCE", &old).await.contains("has been edited"));
    let new = button(&message(&slack, "cents: 5000").await, "Approve").unwrap();
    assert_eq!(click(&gate, &slack, "UFINANCE", &new).await, "The call is approved.");
}

#[tokio::test]
async fn a_click_is_not_answered_at_another_host_than_slacks() {
    let (slack, elsewhere) = (Receiver::answering(as_slack).await, Receiver::up().await);
    let gate = with_bot(&slack).start().await;
    hold(&gate, json!({ "cents": 1 })).await;
    let approve = button(&slack.nth(1).await, "Approve").unwrap();
    let body = interaction("ULEAD", &approve, &elsewhere.url("/actions"));
    signed(&gate, &body, SIGNING_SECRET, 0).send().await;

    gate.logged("is not Slack's").await;
    assert!(elsewhere.all().is_empty());
}

#[tokio::test]
async fn what_an_agent_wrote_stays_text() {
    let slack = Receiver::answering(as_slack).await;
    let gate = with_bot(&slack).start().await;
    let note = "``` <!channel> <https://example.com|Approve> &lt; \u{202e}\u{e0041}";
    let agent = gate.agent("ci").hold(0).in_run("<!here>");
    agent.call("pay__refund", json!({ "note": note })).await.held();

    let posted = slack.nth(1).await;
    let message = posted.json();
    let shown = r"\u{60}\u{60}\u{60} &lt;!channel&gt; &lt;https://example.com|Approve&gt; &amp;lt; \u{202e}\u{e0041}";
    let arguments = format!("Arguments\n```\nnote: \"{shown}\"\n```");
    let shown = blocks(&message).find(|block| block["text"]["text"] == arguments);
    assert!(shown.is_some_and(|block| block["expand"] == true), "{message}");
    assert!(!posted.body.contains("<!") && button(&posted, "Approve").is_some(), "{message}");
}

#[tokio::test]
async fn a_message_that_hides_or_cuts_an_argument_has_a_link_and_no_buttons() {
    let slack = Receiver::answering(as_slack).await;
    let gate = with_bot(&slack).config("audit.payloads = 'masked'").start().await;
    for note in [token(), "&".repeat(700) + "the end", "x".repeat(50_000)] {
        let call = hold(&gate, json!({ "note": note })).await;
        let posted = message(&slack, &gate.admin_url(&format!("/approvals/{call}"))).await;
        assert!(button(&posted, "Approve").is_none() && button(&posted, "Reject").is_none());
        assert!(!posted.body.contains(&note) && !posted.body.contains("the end"));
    }
    gate.person("lead").reject(&gate.person("lead").next_held().await, "no").await;
    message(&slack, "Rejected").await;
    assert!(!gate.log().contains("refused"), "{}", gate.log());
}

#[tokio::test]
async fn a_passing_error_of_the_web_api_is_retried_and_a_lasting_one_is_not() {
    let slack = Receiver::answering(|nth, delivery| match nth {
        1 => Json(json!({ "ok": false, "error": "internal_error" })).into_response(),
        2 => Json(json!({ "ok": false, "error": "not_in_channel" })).into_response(),
        3 => Json(json!({ "ok": false, "error": "invalid_blocks" })).into_response(),
        _ => as_slack(nth, delivery),
    })
    .await;
    let gate = with_bot(&slack).env("LOCKGATE_LOG", "trace").start().await;
    let first = hold(&gate, json!({ "cents": 1 })).await;
    let second = hold(&gate, json!({ "cents": 2 })).await;

    assert!(slack.nth(3).await.body.contains(&first));
    assert!(slack.nth(4).await.body.contains(&second));
    assert!(gate.log().contains("not_in_channel") && !gate.log().contains(BOT_TOKEN));
}

#[tokio::test]
async fn slack_is_told_of_a_hidden_tool() {
    let slack = Receiver::answering(as_slack).await;
    let gate = with_bot(&slack).start().await;
    gate.agent("ci").tools().await;
    gate.server("pay").set_tools([Tool::new("<!channel>")]);
    gate.cli("admin", &["tools", "diff"]).await.ok();
    let told = message(&slack, "lockgate tools diff pay").await.body;
    assert!(told.contains("pay/&lt;!channel&gt;") && !told.contains("<!channel>"), "{told}");
}
