//! An auditor at the console gets the whole story, and takes away what was asked for.

use std::fs;

use lockgate_tests::{Gate, Output, json, string};
use tokio::process::Command;

use super::browser::Browser;

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"
    quorum = 2
    grants = ["1h"]
"#;

#[tokio::test]
async fn the_audit_pages_tell_the_whole_story_and_export_what_they_show() {
    let mut gate = Gate::start(POLICY).await;
    let first = gate.agent("ci").hold(0).call("pay__refund", json!({"cents": 1})).await.held();
    for approver in ["lead", "finance"] {
        gate.cli(approver, &["approvals", "approve", &first, "--grant", "1h"]).await.ok();
    }
    gate.agent("ci").call("pay__refund", json!({"cents": 2})).await.text();
    let granted = string(&gate.recorded("call.ended", 1).await["call"]);
    let _lost = gate.agent("ci").begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    gate.kill_and_restart().await;
    gate.recorded("call.ended", 2).await;
    gate.cli("admin", &["stop", "--principal", "bot"]).await.ok();
    gate.agent("bot").call("pay__refund", json!({"cents": 3})).await.denied();

    let mut admin = Browser::signed_in(&gate, "admin", &format!("/calls/{granted}")).await;
    admin.see("Sent under a grant").await.check_usable().await;
    admin.click("From lead, finance").await.see("Approved by").await.see("lead, finance").await;

    admin.click("Audit 1 of unknown outcome").await.see("Nobody knows what came of 1 call").await;
    admin.see("by a stop").await.check_usable().await;
    admin.click("pay/block").await.click("Settle").await.fill("How you know", "I looked").await;
    admin.click("Record it").await.see("Settled as completed").await.see("By admin").await;

    admin.click("Audit").await.click("Verifier key").await.check_usable().await;
    admin.save("Save key", &gate.path("key")).await;
    admin.open("/audit?principal=laed@example.com").await.see("did you mean").await;
    admin.open("/audit?server=github").await.see("No server is known as").await;
    admin.open("/audit?principal=lead@example.com").await.click("Export").await;
    admin.see("match your search").await.save("Export", &gate.path("votes.csv")).await;
    let votes = fs::read_to_string(gate.path("votes.csv")).unwrap();
    let events: Vec<_> = votes.lines().filter_map(|line| line.split(',').nth(2)).collect();
    assert_eq!(events, ["event", "principal.set", "call.voted"]);

    // An hour ago in Tokyo, which in UTC is yet to come.
    let hour_ago = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(9 - 1);
    let hour_ago = hour_ago.strftime("%F %R").to_string();
    admin.zone("Asia/Tokyo").await.open("/audit").await.fill("From", &hour_ago).await;
    admin.fill("Event", "call.denied").await.click("Search").await.see("Asia/Tokyo").await;
    assert_eq!(admin.texts("tbody .status").await, ["Denied"]);

    // A period without a single payload.
    admin.open("/audit?server=pay&from=2020-01-01&to=2020-01-02").await.click("Export").await;
    admin.fill("Format", "bundle").await.see("can have no gaps").await.check_usable().await;
    admin.save("Export", &gate.path("log.tar")).await;
    let mut tar = Command::new("tar");
    Output::of(tar.args(["xf", "log.tar"]).current_dir(gate.path("")), "").await.ok();
    gate.cli("none", &["audit", "verify", "bundle", "--key", "key"]).await.ok();

    admin.open("/audit").await.click("Report").await;
    admin.save("Save report", &gate.path("report.html")).await;
    let report = format!("file://{}", gate.path("report.html").display());
    admin.allow("null").await.open(&report).await.see("Approved by key:lead, key:finance").await;
    admin.check_usable().await;
}
