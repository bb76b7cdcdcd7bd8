//! What holds for every page.

use lockgate_tests::{Gate, Mock, Output, Tool, json, repository, secret};
use tokio::process::Command;

use super::browser::Browser;

/// It would make elements, were it ever taken for markup.
const MARKUP: &str = "<b>x<img src=y onerror=alert(1)>";

#[tokio::test]
async fn markup_stays_text_and_axe_finds_no_fault_on_any_page() {
    let policy = format!(
        "[[rule]]\nname = '{MARKUP}'\neffect = 'ask'\neditable = true\nmessage = '{MARKUP}'
         [[budget]]\nname = '{MARKUP} a day'\nlimit = 9"
    );
    let tool = |name: &str, more: &str| {
        let description = json!({"description": format!("Described {MARKUP}{more}")});
        Tool::new(name).with(description).saying(|_| format!("Answered {MARKUP}"))
    };
    let pay = Mock::modern().offering([tool(MARKUP, ""), tool("other", "")]);
    let gate = Gate::setup().policy(&policy).server("pay", pay).start().await;
    let (ci, lead) = (gate.agent("ci").on("/mcp/pay").hold(0), gate.person("lead"));
    let arguments = |n| json!({MARKUP: [MARKUP, {"n": n}], "long": "x".repeat(300)});
    let ran = ci.call(MARKUP, arguments(1)).await.held();
    lead.approve(&ran).await;
    ci.clone().hold(50).wait(&ran).await.text();
    let rejected = ci.call(MARKUP, arguments(2)).await.held();
    lead.reject(&rejected, &format!("Because {MARKUP}")).await;
    let held = ci.with_tasks().call(MARKUP, arguments(3)).await.task();
    gate.server("pay").set_tools([tool(MARKUP, ""), tool("other", " anew")]);
    let key = json!({"name": "robot", "user": MARKUP});
    assert_eq!(gate.person("admin").post("/keys", key).await.status, 201);
    let run = gate.person("admin").list("/runs").await[0]["id"].clone();

    let mut browser = Browser::signed_in(&gate, "admin", "/").await;
    let named = format!("pay/{MARKUP}");
    for (address, text) in [
        ("/approvals?show=all", &*named),
        (&format!("/approvals/{held}"), &format!("Described {MARKUP}")),
        ("/grants", "No grant is in force"),
        ("/overview", &format!("{MARKUP} a day")),
        ("/runs", "Active"),
        (&format!("/runs/{run}"), &named),
        ("/tasks", &named),
        ("/servers", &format!("Described {MARKUP} anew")),
        ("/servers/pay", &format!("Described {MARKUP}")),
        ("/policy", MARKUP),
        ("/policy/try", "Nothing tried yet"),
        ("/policy/proposals", "Nothing to propose"),
        ("/my-calls?show=all", "Your agents have made no call"),
        ("/policy/draft", "Paste a draft"),
        ("/audit", &named),
        (&format!("/calls/{ran}"), &format!("Answered {MARKUP}")),
        (&format!("/calls/{rejected}"), &format!("Because {MARKUP}")),
        ("/calls/%3Cb%3E", "This could not be loaded"),
        ("/keys", MARKUP),
        ("/people", MARKUP),
        ("/people/%3Cb%3Ex%3Cimg%20src=y%20onerror=alert(1)%3E", MARKUP),
        ("/my-keys", "You have made no key"),
        ("/accounts", "No server takes accounts"),
        ("/connect", &gate.url("/mcp")),
        ("/connect/preview", &format!("Described {MARKUP}")),
    ] {
        browser.open(address).await.see(text).await.check_usable().await;
        assert_eq!(browser.texts("b, main img").await, [""; 0], "{address}");
    }

    browser.click("Sign out").await.see("Your key").await.check_usable().await;
    browser.fill("Your key", &secret("lead")).await.click("Sign in").await;
    browser.see("wants to call").await.check_usable().await;
    browser.click("Edit").await.fill("long", MARKUP).await.check_usable().await;
    assert_eq!(browser.texts("dialog ins, b").await, [MARKUP]);
}

#[tokio::test]
async fn the_console_passes_its_linter_and_fits_the_types_of_the_api() {
    let gate = Gate::setup().start().await;
    let document = gate.person("admin").get("/openapi.json").await.to_string();
    Output::of(&mut Command::new(repository().join("tests/browser/check")), &document).await.ok();
}

#[tokio::test]
async fn a_draft_from_the_catalog_can_be_held_against_the_log() {
    let gate = Gate::start(lockgate_tests::ALLOW_ALL).await;
    gate.agent("ci").call("pay__refund", json!({"cents": 900})).await.text();
    let mut auditor = Browser::signed_in(&gate, "auditor", "/policy/draft").await;
    auditor.click("Draft from the catalog").await.see("Drafted from the tools").await;
    auditor.click("See what would change").await;
    auditor.see("1 of 1 call would be decided otherwise").await.check_usable().await;
}

#[tokio::test]
async fn an_auditor_gets_a_sets_snippet_and_sees_what_each_agent_is_listed_there() {
    let policy = "default = 'allow'
        rule = [{ name = 'no', who = ['key:bot'], tools = ['pay/refund'], effect = 'deny' }]";
    let config =
        "toolsets.desk = { tools = ['pay/echo', 'pay/refund'], instructions = 'Be brief.' }
        servers.idle.command = 'never-started'";
    let gate = Gate::setup().policy(policy).server("pay", Mock::modern()).config(config);
    let gate = gate.start().await;
    let mut auditor = Browser::signed_in(&gate, "auditor", "/connect").await;
    auditor.fill("Servers", "The tool set desk").await.see(&gate.url("/mcp/desk")).await;

    auditor.click("What an agent sees").await.see("this page starts no command").await;
    auditor.check_usable().await.fill("Agent", "ci").await;
    auditor.fill("Servers", "The tool set desk").await.see("Be brief.").await;
    assert_eq!(auditor.texts("summary strong").await, ["pay__echo", "pay__refund"]);
    auditor.fill("Agent", "bot").await.see("about 3 tokens").await.check_usable().await;
    let address = auditor.address().await;
    assert_eq!(auditor.open(&address).await.texts("summary strong").await, ["pay__echo"]);
}
