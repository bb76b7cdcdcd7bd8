//! Asking about access, and trying calls and drafts.

use lockgate_tests::{Gate, json};

use super::browser::Browser;

const POLICY: &str = r#"default = "allow"
budget = [{ name = "one", tools = ["pay/echo"], limit = 1 }]
rule = [{ name = "refunds", tools = ["pay/refund"], effect = "ask" }]
"#;

#[tokio::test]
async fn an_auditor_gets_the_verdict_of_now_keeps_a_draft_and_asks_who_had_access() {
    let mut gate = Gate::start("default = 'allow'\n").await;
    gate.agent("ci").call("pay__refund", json!({"cents": 900})).await.text();
    gate.write("policy.toml", POLICY);
    gate.kill_and_restart().await;

    let mut auditor = Browser::signed_in(&gate, "auditor", "/policy/try").await;
    auditor.fill("Agent", "ci").await.fill("Tool", "pay/refund").await;
    auditor.click("Try it").await.see("It would be held").await;
    auditor.fill("Tool", "pay/echo").await.see("The call has changed").await;
    auditor.miss("It would be held").await.click("Try it").await.see("It would be allowed").await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    auditor.see("It would be denied").await;

    let draft = POLICY.replace("\"ask\"", "\"ask\", quorum = 2").replace("pay/echo", "pay/ehco");
    auditor.click("Test a draft").await.fill("Paste a draft, or edit today's policy", &draft).await;
    auditor.open("/audit").await.open("/policy/draft").await.click("See what would change").await;
    auditor.see("needs 2 of role:approver").await.see("ehco").await.check_usable().await;
    auditor.click("Discard the draft").await.click("See what would change").await;
    auditor.see("None of 2 calls").await;

    auditor.open("/audit").await.click("Access").await.check_usable().await;
    auditor.fill("Tool", "pay/refund").await.click("Search").await;
    auditor.see("It took 1 of role:approver").await.see("lead@example.com").await;
    auditor.check_usable().await.fill("At", "2020-01-01").await.click("Search").await;
    auditor.see("The log cannot tell").await.check_usable().await;
    auditor.open("/audit").await.click("Changes").await.see("replaced").await;
    auditor.check_usable().await.click("Show the difference").await.see("refunds").await;
    auditor.check_usable().await;
}
