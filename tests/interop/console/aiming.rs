//! A press counts only for the button that was aimed at.

use lockgate_tests::{Gate, Mock, Tool, json, string};

use super::browser::Browser;

const POLICY: &str = "default = 'allow'
    rule = [{ name = 'refunds', tools = ['pay/refund'], effect = 'ask', grants = ['1h'] }]";

/// The server's own tools that an agent is offered.
async fn usable(gate: &Gate) -> Vec<String> {
    let mut tools = gate.agent("ci").on("/mcp/pay").tools().await;
    tools.retain(|tool| !tool.starts_with("lockgate__"));
    tools
}

#[tokio::test]
async fn no_press_hits_the_row_that_slides_into_place_and_an_acceptance_can_be_undone() {
    let mut setup = Gate::setup().policy(POLICY).server("pay", Mock::modern());
    for server in ["crm", "erp"] {
        let takes_key = format!("servers.{server}.user_key.header = 'X-Api-Key'");
        setup = setup.server(server, Mock::modern()).config(&takes_key);
    }
    let gate = setup.start().await;
    let api = gate.person("admin");
    for key in ["ci", "bot"] {
        let held = gate.agent(key).hold(0).call("pay__refund", json!({})).await.held();
        gate.cli("lead", &["approvals", "approve", &held, "--grant", "1h"]).await.ok();
    }
    for person in ["lead", "finance"].map(|name| gate.person(name)) {
        let account = string(&person.list("/accounts/mine").await[0]["id"]);
        let key = json!({"key": "0123456789"});
        assert_eq!(person.post(&format!("/accounts/{account}/key"), key).await.status, 200);
    }
    let tools = ["first", "second", "third"];
    gate.server("pay").set_tools(tools.map(Tool::new));
    let mut admin = Browser::signed_in(&gate, "admin", "/servers/pay").await;

    // A double click, whose second half comes once the next row is under the pointer.
    admin.double_click("Accept", "You have accepted pay/first").await;
    admin.click("Undo").await.miss("You have accepted").await;
    assert_eq!(gate.records("tool.accepted").len(), 1);
    assert_eq!(gate.records("tool.unaccepted")[0]["tool"], "first");
    assert_eq!(usable(&gate).await, [""; 0]);

    // The list refreshes by itself, since somebody else has accepted what the pointer rests on.
    admin.open("/servers").await.aim("Accept").await;
    gate.cli("admin", &["tools", "accept", "pay/first"]).await.ok();
    admin.miss("pay/first").await.strike().await.look_again().await;
    admin.click("Reject").await.miss("pay/second").await;
    assert_eq!(usable(&gate).await, ["first"]);

    // A double tap is two single clicks.
    for target in ["server:crm", "server:erp"] {
        api.post("/stops", json!({"target": target})).await;
    }
    admin.open("/overview").await.aim("Resume").await.strike().await.miss("The server crm").await;
    admin.strike().await.open("/overview").await.see("The server erp").await;
    assert_eq!(gate.records("stop.lifted").len(), 1);

    let first = string(&api.list("/accounts").await[0]["person"]).replace("user:", "");
    for (page, button, row, event) in [
        ("/grants", "Revoke", "bot", "grant.revoked"),
        ("/accounts", "Disconnect", &first, "account.disconnected"),
    ] {
        admin.open(page).await.see(row).await.aim(button).await.strike().await.miss(row).await;
        admin.strike().await.open(page).await.see(button).await;
        assert_eq!(gate.records(event).len(), 1, "{event}");
    }
}
