//! Giving grants, and what approvers do among themselves.

use lockgate_tests::{Gate, json};

use super::browser::Browser;

const RULE: &str = "[[rule]]\nname = 'ask'\neffect = 'ask'\ngrants = ['run', '1h']";

#[tokio::test]
async fn a_quorum_sees_what_comes_of_a_grant_and_each_giver_can_revoke_it() {
    let gate = Gate::start(&format!("{RULE}\nquorum = 2")).await;
    let mut calls = Vec::new();
    for (run, to, n) in [("one", "ann", 1), ("one", "ann", 2), ("one", "eve", 3), ("two", "ann", 4)]
    {
        let agent = gate.agent("ci").hold(0).in_run(run);
        calls.push(agent.call("pay__echo", json!({"to": to, "n": n})).await.held());
    }
    let page = |place: usize| format!("/approvals/{}", calls[place]);
    let propose = async |place| {
        let terms = json!({"grant": "run", "same": ["to"]});
        gate.person("finance").post(&format!("{}/approve", page(place)), terms).await
    };

    propose(0).await;
    let mut lead = Browser::signed_in(&gate, "lead", &page(0)).await;
    lead.see("finance would also grant this tool with the same “to”, in this run").await;
    lead.click("Grant").await.fill("Number of further calls", "5").await;
    lead.see("with the same “to”, up to 5 more times, in this run").await.check_usable().await;
    lead.click("Approve and grant").await.see("It has released 1 waiting call").await;
    lead.open(&page(1)).await.see("A grant approved it").await;

    propose(2).await;
    lead.open(&page(2)).await.click("Approve").await;
    lead.see("No grant was given: lead approved without one").await;

    // Here the other's vote is the one that completes it.
    lead.open(&page(3)).await.click("Grant").await.click("Approve and grant").await;
    lead.see("You have approved").await;
    propose(3).await;
    lead.click("Grants").await.see("4 of 5 calls left").await.check_usable().await;
    let holders = lead.texts("td[data-label=For]").await;
    assert_eq!(holders, ["ci\nin the run two", "ci\nin the run one"]);
    lead.click("Revoke").await;
    assert_eq!(gate.recorded("grant.revoked", 1).await["actor"], "key:lead");
    lead.open(&page(3)).await.see("is no longer in force").await;
    assert_eq!(lead.texts(".decide button:not(.next)").await, ["Take back"]);
}

#[tokio::test]
async fn a_grant_clears_its_siblings_and_stands_in_one_row() {
    let gate = Gate::start(RULE).await;
    let agent = gate.agent("ci").hold(0).in_run("job");
    let mut last = String::new();
    for n in 0..50 {
        last = agent.call("pay__echo", json!({ "n": n })).await.held();
    }
    let mut lead = Browser::signed_in(&gate, "lead", &format!("/approvals/{last}")).await;
    lead.click("Grant").await.click("Approve and grant").await;
    lead.see("It has released 49 waiting calls").await.see("Nothing is waiting").await;
    assert_eq!(lead.click("Grants").await.see("Given by").await.texts("tbody tr").await.len(), 1);

    lead.open(&format!("/approvals/{last}")).await.click("Take back, with the grant").await;
    lead.see("wants to call").await;
    assert_eq!(gate.person("lead").list("/approvals?state=held").await.len(), 50);
}

#[tokio::test]
async fn hand_overs_and_deputies_show_in_the_inbox_of_those_concerned() {
    let gate = Gate::start(RULE).await;
    let agent = gate.agent("ci").hold(0);
    let call = agent.call("pay__refund", json!({"cents": 900})).await.held();
    let mut finance = Browser::signed_in(&gate, "finance", "/").await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.click("Hand over").await.fill("Message", "<b>Your</b> customer").await;
    assert_eq!(lead.check_usable().await.texts("dialog option").await, ["finance@example.com"]);
    lead.click("Hand over").await.see("Handed to finance@example.com").await;
    finance.see("Handed to you").await.see("<b>Your</b> customer").await.check_usable().await;

    let day = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(7 * 24)).to_string();
    lead.click("Away").await.fill("Last day away", &day[..10]).await.check_usable().await;
    lead.click("Name my deputy").await.see("finance@example.com stands in for you").await;
    agent.call("pay__echo", json!({})).await.held();
    finance.see("You stand in for lead@example.com until").await;
    finance.see("For lead@example.com").await.check_usable().await;
    lead.click("I am back").await.see("Last day away").await;
    assert_eq!(gate.events(&call), ["call.held", "call.handed_over"]);
}
