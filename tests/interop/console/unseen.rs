//! Nobody votes on what they did not see, or as somebody they did not know themselves to be.

use lockgate_tests::{Gate, json, secret};

use super::browser::Browser;

const TWO: &str = "[[rule]]\nname = 'ask'\neffect = 'ask'\neditable = true\nquorum = 2";

#[tokio::test]
async fn a_second_tap_click_or_key_press_never_approves_what_the_first_has_brought_up() {
    let gate = Gate::start(TWO).await;
    let (ci, finance) = (gate.agent("ci").hold(0), gate.person("finance"));
    let waiting = ci.call("pay__refund", json!({"cents": 900})).await.held();
    let done = ci.call("pay__echo", json!({})).await.held();
    finance.reject(&done, "No").await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.use_phone().await;

    for (version, means) in (1..).zip(["finger", "mouse", "keyboard"]) {
        lead.open(&format!("/approvals/{done}")).await;
        lead.press_twice(means, "Next call", "wants to call pay/refund").await;
        let edit = json!({"arguments": {"cents": version}, "version": version});
        assert_eq!(finance.post(&format!("/approvals/{waiting}/approve"), edit).await.status, 200);
        lead.press_twice(means, "Review the new version", "Reject").await;
        // A vote would be there by the time that the page has loaded again.
        lead.open(&format!("/approvals/{waiting}")).await.see("1 more approval").await;
        let votes = gate.records("call.voted");
        assert!(votes.iter().all(|vote| vote["actor"] == "key:finance"), "{means}: {votes:?}");
    }
    lead.click("Approve").await.see("Approved.").await;
}

#[tokio::test]
async fn a_later_approver_sees_who_edited_a_call_and_only_what_changed() {
    let gate = Gate::start(TWO).await;
    let text: String = (1..=30).map(|line| format!("Line {line} pays 10 euros\r\n")).collect();
    let arguments = json!({"note": text, "to": ["ann", "bob", "cy"]});
    let id = gate.agent("ci").hold(0).call("pay__echo", arguments).await.held();
    let edited = text.replace("Line 20 pays 10", "Line 20 pays 99");
    let edit = json!({"arguments": {"note": edited, "to": ["bob", "cy"]}, "reason": "Agreed so"});
    gate.person("finance").post(&format!("/approvals/{id}/approve"), edit).await;

    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.see("finance edited the arguments").await.see("Agreed so").await;
    assert_eq!(lead.texts(".entry .status").await, ["Edited"]);
    assert_eq!(lead.texts(".deed .changed").await, ["10", "99"]);
    let changed = lead.texts(".deed :is(del, ins)").await;
    let changed: Vec<_> = changed.iter().map(|line| line.trim()).collect();
    assert_eq!(changed, ["Line 20 pays 10 euros", "Line 20 pays 99 euros", "ann"]);
    lead.see("18 unchanged lines").await.check_usable().await;
}

#[tokio::test]
async fn a_tab_stops_acting_when_another_signs_in_as_somebody_else() {
    let gate = Gate::start(TWO).await;
    let id = gate.agent("ci").hold(0).call("pay__refund", json!({"cents": 900})).await.held();
    let mut browser = Browser::signed_in(&gate, "lead", "/").await;
    browser.click("Reject").await.see("Reject this call").await;

    browser.tab(1).await.open("/sign-in#spent").await.click("Use a key").await;
    browser.fill("Your key", &secret("finance")).await.click("Sign in").await;
    browser.see("wants to call").await.tab(0).await;
    browser.see("Another tab has signed in as finance@example.com").await.check_usable().await;
    assert_eq!(browser.texts("button").await, ["Continue"]);
    browser.click("Continue").await.see("wants to call").await;

    // Nor does it act before it has heard of the change.
    let sign_in = json!({"method": "POST", "body": json!({"key": secret("lead")}).to_string()});
    let switch_and_approve = format!(
        "(async () => {{
            const approve = document.querySelector('.decide .primary');
            const {{ proof }} = await (await fetch('/api/v1/session', {sign_in})).json();
            localStorage.setItem('lockgate.proof', proof);
            approve.click();
        }})()"
    );
    browser.run(&switch_and_approve).await;
    // It asks for a sign-in instead if a request of its own has come between the cookie and the proof.
    browser.click_on(".door h1").await;
    assert_eq!(gate.events(&id), ["call.held"]);
}
