//! The browser's own notifications, and an escalated call in its new approver's inbox.

use lockgate_tests::{Gate, Value, eventually, json};

use super::browser::Browser;

const POLICY: &str = "
default = 'ask'
[[rule]]
name = 'refunds'
tools = ['pay/refund']
effect = 'ask'
approvers = ['role:finance']
escalate = { after = '1s', to = ['role:finance-lead'] }
";

/// Waits until the latest notification holds `text`, and returns them all.
async fn notified(browser: &mut Browser, text: &str) -> Vec<Value> {
    let script =
        "notifications.map(({ title, body, tag, renotify }) => ({ title, body, tag, renotify }))";
    let look = async || {
        let all: Vec<Value> = serde_json::from_value(browser.run(script).await).unwrap();
        all.last()?.to_string().contains(text).then_some(all)
    };
    eventually(text, look).await
}

#[tokio::test]
async fn an_approver_is_notified_of_what_becomes_theirs_and_a_click_only_opens_it() {
    let gate = Gate::start(POLICY).await;
    let mut lead = Browser::signed_in(&gate, "lead", "/my-keys").await;
    lead.allow_notifications().await.click("Notify me of calls").await;
    notified(&mut lead, "Notifications are on").await;

    let agent = gate.agent("ci").hold(0);
    let call = agent.call("pay__refund", json!({ "cents": 987_654 })).await.held();
    let all = notified(&mut lead, "pay/refund").await;
    assert_eq!(all.len(), 2, "it was not theirs before it was escalated");
    assert_eq!(all[1]["title"], "An escalated call waits for you");
    assert_eq!(all[1]["body"], "ci wants to call pay/refund.");

    // A burst sounds no more, and each of its notifications replaces the last.
    for n in 0..40 {
        agent.call("pay__echo", json!({ "n": n })).await.held();
    }
    let burst = notified(&mut lead, "41 calls wait for you").await;
    assert!(burst.iter().all(|it| it["tag"] == "lockgate"));
    assert!(all[1]["renotify"] == true && burst[2]["renotify"] == false);

    lead.run("notifications[1].dispatchEvent(new Event('click'))").await;
    lead.see("this was escalated to the role finance-lead").await.check_usable().await;
    assert!(lead.address().await.ends_with(&call));
    assert!(lead.texts("a.entry").await.iter().any(|entry| entry.contains("Escalated")));
    assert_eq!(gate.events(&call), ["call.held", "call.escalated"]);

    lead.click("Notify me of calls").await;
    assert_eq!(lead.run("document.querySelector('.bell').ariaPressed").await, "false");
}
