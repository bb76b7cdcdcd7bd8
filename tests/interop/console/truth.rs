//! A held call's page says what is so, and shows every argument.

use lockgate_tests::{Gate, Mock, json, string};

use super::browser::Browser;

const BY_SIZE: &str = "
[[rule]]
name = 'small'
when = 'args.cents < 1000'
effect = 'ask'
approvers = ['role:finance-lead']
editable = true
message = 'It is a small sum.'
[[rule]]
name = 'large'
when = 'args.cents >= 1000'
effect = 'ask'
approvers = ['role:finance']
";
const ASK: &str = "[[rule]]\nname = 'ask'\neffect = 'ask'\neditable = true";

#[tokio::test]
async fn a_call_says_who_rejected_it_where_an_edit_took_it_and_what_stands_in_its_way() {
    let gate = Gate::start(BY_SIZE).await;
    let admin = gate.person("admin");
    let refund = async |key, cents: u32| {
        let arguments = json!({"cents": cents, "parts": [cents]});
        gate.agent(key).hold(0).call("pay__refund", arguments).await.held()
    };
    let rejected = refund("ci", 1).await;
    gate.person("lead").reject(&rejected, "Offer a voucher").await;
    let mut lead = Browser::signed_in(&gate, "lead", &format!("/approvals/{rejected}")).await;
    lead.see("You rejected it").await.see("Offer a voucher").await.check_usable().await;
    let marker = "getComputedStyle(document.querySelector('.items > li'), '::before').content";
    assert_eq!(lead.run(marker).await, r#""""#);

    lead.open(&format!("/approvals/{}", refund("ci", 2).await)).await.click("Edit").await;
    lead.fill("cents", "1,500").await.see(r#""cents" must be a number such as 1200"#).await;
    lead.fill("cents", "1500").await.fill("parts", "[\n1\n2]").await;
    lead.see(r#""parts" cannot be read at line 3. Check that"#).await;
    lead.fill("parts", "[]").await.click("Approve with changes").await;
    lead.see("Your edit is saved").await.see("1 approval from the role finance").await;
    let page = lead.texts("main").await.concat();
    assert!(!page.contains("small sum") && !page.contains("You approved"), "{page}");
    assert!(!page.contains("Take back"), "their vote counts for nothing: {page}");

    lead.open(&format!("/approvals/{}", refund("ci", 3).await)).await;
    let run = admin.list("/runs").await[0]["id"].clone();
    assert!(admin.post("/stops", json!({"target": format!("run:{run}")})).await.status < 300);
    lead.see("An operator has stopped this run").await.see("Cannot run").await;
    lead.check_usable().await;

    let key = admin.post("/keys", json!({"name": "temp", "roles": ["agent"]})).await.json().await;
    let temp = gate.agent("ci").bearer(&string(&key["secret"])).hold(0);
    let orphan = temp.call("pay__refund", json!({"cents": 4})).await.held();
    lead.open(&format!("/approvals/{orphan}")).await;
    admin.post("/keys/temp/revoke", json!({})).await;
    lead.see("Its agent's key is revoked").await;
}

#[tokio::test]
async fn familiar_arguments_have_their_own_form_and_only_what_hides_is_flagged() {
    let gate = Gate::start(ASK).await;
    let held = async |arguments| {
        format!("/approvals/{}", gate.agent("ci").hold(0).call("pay__echo", arguments).await.held())
    };
    let body = "Dear <b>Ann</b> ❤\u{fe0f}👩\u{200d}💻,\r\n\r\n10\u{a0}€ are yours.\r\n";
    let mail = json!({"bcc": ["x@evil.test"], "body": body, "subject": "Hi", "to": "a", "z": 1});
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.open(&held(mail.clone()).await).await.check_usable().await;
    assert_eq!(lead.texts(".box dt").await, ["to", "bcc", "subject", "z", "body"]);
    assert_eq!(lead.texts(".letter").await, [body]);
    assert_eq!(lead.texts("mark.invisible, .notice, b").await, [""; 0]);
    lead.click("Edit").await.fill("z", "2").await;
    assert_eq!(lead.texts("dialog .place").await, ["z"]);

    let hidden = "😀\u{fe0f}\u{fe0f} a\u{200d}b\rc🏴\u{e0068}";
    lead.open(&held(json!({"note": hidden})).await).await.see("hold invisible characters").await;
    assert_eq!(lead.texts(".box mark").await, ["U+FE0F", "U+200D", "U+000D", "U+E0068"]);

    let command = "git push --force \"$REMOTE\" && echo\u{a0}#; rm -r x # why";
    lead.open(&held(json!({"command": command})).await).await.check_usable().await;
    assert_eq!(lead.texts(".source").await, [command.replace('\u{a0}', "U+00A0")]);
    assert_eq!(lead.texts(".as-keyword").await, ["git", "echo", "rm"]);

    let sql = "delete from orders where note = 'from <b>'; -- all";
    lead.open(&held(json!({"query": sql})).await).await.check_usable().await;
    assert_eq!(lead.texts(".source").await, [sql]);
    assert_eq!(lead.texts(".as-keyword").await, ["delete", "from", "where"]);

    let patch = "--- a/x\n+++ b/x\n-rm x";
    lead.open(&held(json!({"command": patch, "patch": patch})).await).await;
    assert_eq!(lead.texts(".source").await, [patch]);
    assert_eq!(lead.texts(".box del").await, ["rm x"]);

    let edit = json!({"old_string": "a\nlet x = 1;", "new_string": "a\nlet x = 2;", "all": true});
    let file = json!({"path": "main.rs", "content": "fn main() {}", "edits": [edit]});
    lead.open(&held(file).await).await.check_usable().await;
    let names = ["edits", "all", "old_string → new_string", "path", "content"];
    assert_eq!(lead.texts(".box dt").await, names);
    assert_eq!(lead.texts(".box del").await, ["let x = 1;"]);
    assert_eq!(lead.texts(".box ins").await, ["let x = 2;", "fn main() {}"]);
}

#[tokio::test]
async fn an_edit_that_moves_a_call_misleads_neither_its_old_approvers_nor_its_caller() {
    let setup = Gate::setup().policy(BY_SIZE).server("pay", Mock::modern());
    let setup = setup.key("bea", "kind = 'person'\nroles = ['finance-lead']");
    let gate = setup.key("theirs", "user = 'auditor@example.com'").start().await;
    let call = gate.agent("theirs").hold(0).call("pay__refund", json!({"cents": 2})).await.held();
    let mut browser = Browser::signed_in(&gate, "lead", &format!("/approvals/{call}")).await;
    browser.see("It is a small sum").await;

    let edit = json!({"arguments": {"cents": 1500}});
    gate.person("bea").post(&format!("/approvals/{call}/approve"), edit).await;
    browser.see("An edit may have moved it").await.check_usable().await;
    assert_eq!(gate.person("finance").list("/approvals").await[0]["reasons"], json!([]));

    browser.click("Sign out").await.see("Your key").await;
    let mut caller = browser.sign_in("auditor", "/my-calls").await;
    caller.see("An approver edited these arguments").await.see("the role finance").await;
    assert!(!caller.texts("main").await.concat().contains("small sum"));
}
