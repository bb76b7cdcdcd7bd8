//! Deciding calls that a real client is waiting on.

use lockgate_tests::{Answer, Gate, Value, json};
use tokio::task::JoinHandle;

use super::browser::Browser;
use crate::sdk::Sdk;

const ONE: &str = "[[rule]]\nname = 'ask'\neffect = 'ask'\neditable = true\ngrants = ['1h']";
const TWO: &str = "[[rule]]\nname = 'ask'\neffect = 'ask'\neditable = true\nquorum = 2";

/// Has an official SDK make a call, and wait on it.
async fn waiting(gate: &Gate, sdk: Sdk, tool: &'static str, args: Value) -> JoinHandle<Answer> {
    let mut client = sdk.connect(gate, &[&gate.url("/mcp"), "--header", "Lockgate-Hold=55"]).await;
    tokio::spawn(async move { client.call(tool, args).await })
}

#[tokio::test]
async fn a_held_call_arrives_live_and_runs_once_it_is_approved() {
    let gate = Gate::start(ONE).await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.see("Nothing is waiting").await;

    let call = waiting(&gate, Sdk::TypeScript, "pay__refund", json!({"cents": 900})).await;
    lead.see("ci wants to call pay/refund").await.see("1 approval from the role approver").await;
    assert_eq!(gate.server("pay").calls("refund"), 0);
    lead.click("Approve").await.see("Approved, and it has run").await;
    assert_eq!(call.await.unwrap().text(), "refunded 900");
    assert_eq!(gate.server("pay").calls("refund"), 1);
}

#[tokio::test]
async fn an_edit_shows_its_diff_and_keeps_every_other_digit_and_character() {
    let gate = Gate::start(ONE).await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    let mut arguments =
        json!({"account": 9_007_199_254_740_995_u64, "cents": 900, "memo": "a\u{202e}b\r\nc"});
    let call = waiting(&gate, Sdk::Python, "pay__echo", arguments.clone()).await;
    lead.see("wants to call").await;
    assert_eq!(lead.texts(".members dd").await, ["9007199254740995", "900", "aU+202Eb\r\nc"]);

    lead.click("Edit").await.fill("cents", "9 00").await.see("must be a number").await;
    lead.fill("cents", "9007199254740997").await;
    assert_eq!(lead.texts("dialog .diff > *").await, ["cents", "900", "9007199254740997"]);
    lead.click("Edit as JSON").await.click("Approve with changes").await;
    arguments["cents"] = json!(9_007_199_254_740_997_u64);
    assert!(call.await.unwrap().raw.contains("9007199254740997"));
    assert_eq!(gate.server("pay").sees("tools/call", 1).await.params()["arguments"], arguments);
}

#[tokio::test]
async fn a_rejection_by_keyboard_tells_the_client_why() {
    let gate = Gate::start(ONE).await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    let call = waiting(&gate, Sdk::Python, "pay__refund", json!({"cents": 900})).await;
    lead.see("wants to call").await.press("r").await.fill("Reason", "Offer a voucher").await;
    lead.press("Enter").await.see("Rejected. It will not run").await;

    let answer = call.await.unwrap();
    assert_eq!(answer.state(), "rejected");
    assert!(answer.refusal().contains("Offer a voucher"));
    assert_eq!(gate.server("pay").calls("refund"), 0);
}

#[tokio::test]
async fn a_notices_link_lands_on_its_call_through_sign_in_and_approves_nothing() {
    let gate = Gate::start(ONE).await;
    let ci = gate.agent("ci").hold(0);
    let older = ci.call("pay__refund", json!({"cents": 1})).await.held();
    let newer = ci.call("pay__echo", json!({})).await.held();

    let mut lead = Browser::signed_in(&gate, "lead", &format!("/approvals/{older}")).await;
    lead.see("wants to call pay/refund").await.press("a").await.press("j").await;
    lead.see("wants to call pay/echo").await.press("a").await.press("Enter").await;
    lead.see("Approved.").await;
    assert_eq!(gate.events(&older), ["call.held"]);
    assert_eq!(gate.events(&newer), ["call.held", "call.voted", "call.approved"]);
}

#[tokio::test]
async fn two_approvers_complete_a_quorum_and_the_second_must_first_see_an_edit() {
    let gate = Gate::start(TWO).await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    let mut finance = Browser::signed_in(&gate, "finance", "/").await;
    let call = waiting(&gate, Sdk::TypeScript, "pay__refund", json!({"cents": 900})).await;
    finance.see("2 approvals from the role approver").await;

    lead.click("Edit").await.fill("cents", "500").await.click("Approve with changes").await;
    lead.see("You have approved").await;
    finance.see("Somebody has just edited").await.see("lead approved").await;
    assert_eq!(finance.texts(".decide button").await, ["Review the new version"]);
    assert_eq!(gate.server("pay").calls("refund"), 0);

    finance.click("Review the new version").await.click("Approve").await;
    assert_eq!(call.await.unwrap().text().lines().next(), Some("refunded 500"));
    lead.see("Approved, and it has run").await;
}

#[tokio::test]
async fn a_grant_lets_later_calls_pass_until_it_is_revoked() {
    let gate = Gate::start(ONE).await;
    let ci = gate.agent("ci").hold(0);
    ci.call("pay__refund", json!({"cents": 1})).await.held();
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.click("Grant").await.click("Approve and grant").await.see("Approved.").await;
    assert_eq!(ci.call("pay__refund", json!({"cents": 2})).await.text(), "refunded 2");

    lead.click("Grants").await.click("Revoke").await.see("No grant is in force").await;
    ci.call("pay__refund", json!({"cents": 3})).await.held();
}

#[tokio::test]
async fn a_long_inbox_is_turned_a_page_at_a_time_and_an_emptied_page_gives_way() {
    let gate = Gate::start(TWO).await;
    let mut held = Vec::new();
    for n in 0..52 {
        // A call that was edited is in no group.
        let id = gate.agent("ci").hold(0).call("pay__echo", json!({"was": n})).await.held();
        let edit = json!({"arguments": {"n": n}});
        gate.person("finance").post(&format!("/approvals/{id}/approve"), edit).await;
        held.push(id);
    }
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    assert_eq!(lead.see("Page 1").await.texts(".entry").await.len(), 50);
    lead.click("Next").await.see("Page 2").await;
    assert_eq!(lead.texts(".entry .gist").await, ["n: 1", "n: 0"]);
    lead.click("Previous").await.see("Page 1").await.click("Next").await.see("Page 2").await;

    for id in &held[..2] {
        gate.person("finance").reject(id, "No").await;
    }
    assert_eq!(lead.see("n: 2").await.see("n: 49").await.texts(".entry").await.len(), 50);
}
