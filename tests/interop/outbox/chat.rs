//! Notices in Slack and Teams: where each goes, and that their makers' own models take them.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use lockgate_tests::{Gate, Mock, Output, Value, eventually, json, repository, string};

use super::python;
use super::receiver::{Delivery, Receiver};

const POLICY: &str = "
default = 'ask'
[[rule]]
name = 'refunds'
tools = ['pay/refund']
effect = 'ask'
approvers = ['role:finance']
";

/// The bot is not in `#private`, and of our people only the lead has an address that Slack knows.
fn as_slack(nth: usize, delivery: &Delivery) -> Response {
    let answer = match (&*delivery.path, &*delivery.body) {
        ("/users.lookupByEmail", "email=lead%40example.com") => {
            json!({ "ok": true, "user": { "id": "ULEAD" } })
        }
        ("/users.lookupByEmail", _) => json!({ "ok": false, "error": "users_not_found" }),
        _ => match &*string(&delivery.json()["channel"]) {
            "#private" => json!({ "ok": false, "error": "not_in_channel" }),
            "UGONE" => json!({ "ok": false, "error": "channel_not_found" }),
            channel => {
                json!({ "ok": true, "channel": channel, "ts": format!("1700000000.{nth:06}") })
            }
        },
    };
    Json(answer).into_response()
}

/// What was sent to `path`, for `channel` if it is Slack's.
fn sent(receiver: &Receiver, path: &str, channel: Option<&str>) -> Vec<Value> {
    let messages = receiver.all().into_iter().filter(|it| it.path == path).map(|it| it.json());
    messages.filter(|message| message["channel"].as_str() == channel).collect()
}

/// The same, once one of them holds `text`.
async fn until(receiver: &Receiver, path: &str, channel: Option<&str>, text: &str) -> Vec<Value> {
    let has_it = |all: &Vec<Value>| all.iter().any(|it| it.to_string().contains(text));
    let look = async || Some(sent(receiver, path, channel)).filter(has_it);
    eventually(&format!("{text} at {path} for {channel:?}"), look).await
}

#[tokio::test]
async fn each_call_goes_to_its_own_channels_and_people_in_a_form_that_they_take() {
    let slack = Receiver::answering(as_slack).await;
    let (teams, down) = (Receiver::answering(|_, _| StatusCode::ACCEPTED).await, Receiver::down());
    let config = format!(
        "[slack]\napi_url = '{}'\nbot_token = 'a-token'\nchannel = '#rest'\ndirect = true
         signing_secret = 'a-secret'\nusers = {{ UFINANCE = 'finance', UGONE = 'gone' }}
         channels = {{ '#finance' = ['role:finance'], '#private' = ['rule:refunds'] }}
         [teams]
         finance = {{ url = '{}', for = ['rule:refunds', 'role:lead'] }}
         rest.url = '{}'
         down.url = '{}'",
        slack.url("/"),
        teams.url("/finance"),
        teams.url("/rest"),
        down.url("/invoke?sig=a-signature"),
    );
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern()).config(&config);
    let setup = setup.key("gone", "kind = 'person'\nroles = ['finance']");
    let setup = setup.key("absent", "kind = 'person'\nroles = ['finance']\nuser = 'a@example.com'");
    let gate = setup.start().await;
    gate.logged("`teams.finance` is for \"role:lead\", which no rule").await;
    let agent = gate.agent("ci").hold(0);
    let note = "[Approve](https://example.com) **now** <at>all</at> {{DATE(2030-01-01T00:00:00Z)}}";
    let mut refunds = vec![agent.call("pay__refund", json!({ "note": note })).await.held()];
    for n in 1..40 {
        let arguments = json!({ "cents": n, "list": vec!["_".repeat(20); 300] });
        refunds.push(agent.call("pay__refund", arguments).await.held());
    }
    let last = gate.agent("bot").hold(0).call("pay__refund", json!({ "cents": 1 })).await.held();
    let echo = agent.call("pay__echo", json!({})).await.held();

    let post = "/chat.postMessage";
    let cards = until(&teams, "/finance", None, &last).await;
    assert_eq!(cards.len(), 5);
    assert_eq!(until(&slack, post, Some("#finance"), &last).await.len(), 5);
    assert_eq!(until(&teams, "/rest", None, &echo).await.len(), 1);
    assert_eq!(until(&slack, post, Some("#rest"), &echo).await.len(), 1);
    // The lead approves what the default asks about, and no refund. They have no key to click with.
    let to_lead = until(&slack, post, Some("ULEAD"), &echo).await;
    assert!(to_lead.len() == 1 && !to_lead[0].to_string().contains("lockgate_approve"));
    let to_finance = until(&slack, post, Some("UFINANCE"), &echo).await;
    assert!(to_finance.len() == 6 && to_finance[0].to_string().contains("lockgate_approve"));
    assert!(string(&to_finance[3]["text"]).ends_with("like calls wait for approval: pay/refund"));

    let card = &cards[0]["attachments"][0]["content"];
    assert_eq!(card["actions"][0]["url"], gate.admin_url(&format!("/approvals/{}", refunds[0])));
    let blocks = card["body"].as_array().unwrap().iter();
    let runs = blocks.filter_map(|block| block["inlines"].as_array()).flatten();
    let runs: Vec<_> = runs.map(|run| string(&run["text"])).collect();
    assert!(runs.concat().contains(note), "{runs:?}");
    assert!(runs.iter().all(|run| ["](", "**", "<at", "{{"].iter().all(|it| !run.contains(it))));
    assert!(cards.iter().all(|card| card.to_string().len() < 28_000));

    // Settling the burst changes the messages that there are, and adds none.
    for call in refunds.iter().chain([&last]) {
        gate.person("finance").approve(call).await;
    }
    for channel in ["#finance", "UFINANCE"] {
        assert_eq!(until(&slack, "/chat.update", Some(channel), &last).await.len(), 4);
    }
    assert_eq!(sent(&slack, post, Some("#finance")).len(), 5);
    assert!(!gate.log().contains("a-signature") && !gate.log().contains("a-token"));

    let messages = slack.all().into_iter().filter(|it| it.path.starts_with("/chat."));
    let messages = json!({
        "slack": messages.map(|it| it.json()).collect::<Vec<_>>(),
        "teams": teams.all().iter().map(Delivery::json).collect::<Vec<_>>(),
    });
    let mut check = python();
    check.arg(repository().join("tests/notices/check_messages.py"));
    Output::of(&mut check, &messages.to_string()).await.ok();
}
