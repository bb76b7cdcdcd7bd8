//! An auditor asks their questions at the console.

use lockgate_tests::{Gate, Output, json};
use tokio::process::Command;

use super::browser::Browser;

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"
    editable = true
"#;

#[tokio::test]
async fn an_auditor_finds_a_customer_sees_who_approved_and_takes_a_sample_away() {
    let gate = Gate::start(POLICY).await;
    let ci = gate.agent("ci").hold(0);
    let erased = ci.call("pay__refund", json!({ "cents": 1, "for": "Müller" })).await.held();
    gate.cli("admin", &["audit", "erase", "--call", &erased]).await.ok();
    let call = ci.call("pay__refund", json!({ "cents": 900, "for": "Müller" })).await.held();
    let edit = json!({ "arguments": { "cents": 450 }, "reason": "Half will do" });
    gate.person("lead").post(&format!("/approvals/{call}/approve"), edit).await;

    let mut auditor = Browser::signed_in(&gate, "auditor", "/audit").await;
    auditor.click("Find text").await.fill("Words", "MÜLLER").await.click("Search").await;
    auditor.see("Finished. Found 1 record").await.see("erased payload").await.check_usable().await;
    assert!(auditor.address().await.ends_with("/audit/text"));

    auditor.click("pay/refund").await.click("What the approvers saw").await;
    auditor.see("Version 2 of the arguments").await.see("Met the quorum").await;
    auditor.unfold("Text of policy").await.see("editable = true").await;
    auditor.unfold("Definition of tool").await.check_usable().await;

    auditor.click("Audit").await.click("Find text").await.see("Finished. Found 1 record").await;
    auditor.click("Exceptions").await.see("Edits of arguments: 1").await.see("Erasures: 1").await;
    auditor.check_usable().await;

    auditor.click("Sample").await.fill("Seed", "q4").await.click("Draw").await;
    auditor.see("Drew 1 of 1 call").await.check_usable().await;
    auditor.save("Save all receipts", &gate.path("sample.tar")).await;
    let mut tar = Command::new("tar");
    Output::of(tar.args(["xf", "sample.tar"]).current_dir(gate.path("")), "").await.ok();
    gate.write("key", &gate.cli("auditor", &["audit", "key"]).await.ok());
    let verify = ["audit", "verify", "audit-sample/receipt-01.json", "--key", "key"];
    gate.cli("none", &verify).await.ok();
}
