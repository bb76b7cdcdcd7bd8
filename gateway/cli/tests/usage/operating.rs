//! The commands that act on a running gateway.

use std::fs;

use serde_json::json;

use crate::desk::Desk;

#[test]
fn an_approver_sees_every_digit_and_character_and_edits_by_version() {
    let desk = Desk::serving();
    let id = desk.hold(r#"{"command":"ls\u001b[2J\u202e","n":9007199254740995}"#);
    let shown = desk.run_as("approver", &format!("approvals show {id}")).ok();
    assert!(shown.contains(r#"command: "ls\u{1b}[2J\u{202e}""#), "{shown}");
    assert!(shown.contains("n: 9007199254740995"), "{shown}");
    assert_eq!(desk.run_as("guest", "approvals list --json").json()["items"], json!([]));

    let approve = format!("approvals approve {id}");
    desk.run_as("admin", &approve).fails("not yours to decide");
    desk.run_as("approver", &format!("{approve} --version 2")).fails("version 1");
    let edit = format!(r#"{approve} --json --arguments {{"n":9007199254740997.0}}"#);
    assert!(desk.run_as("approver", &edit).ok().contains(r#"{"n":9007199254740997.0}"#));
    desk.run_as("approver", &format!("approvals reject {id}")).fails("already approved");
    assert!(desk.run_as("admin", &format!("tasks cancel {id}")).ok().contains("never sent"));
}

#[test]
fn who_gave_a_grant_can_revoke_it() {
    let desk = Desk::serving();
    desk.run_as("approver", &format!("approvals approve {} --grant run", desk.hold("{}"))).ok();
    let id = desk.run_as("approver", "grants list --json").json()["items"][0]["id"].take();
    desk.run_as("auditor", &format!("grants revoke {id}")).fails("only those who gave");
    desk.run_as("approver", &format!("grants revoke {id}")).ok();
    assert_eq!(
        desk.run_as("admin", "grants list --json").json(),
        json!({"items": [], "next": null})
    );
}

#[test]
fn a_stop_holds_until_it_is_lifted_and_a_mistyped_one_is_refused() {
    let desk = Desk::serving();
    let passes = || desk.reads(&[1042]);
    assert!(passes());
    for (stop, resume) in [
        ("stop --all", "resume --all"),
        ("stop --principal agent", "resume --principal key:agent"),
        ("stop --server shop", "resume --server shop"),
        ("runs stop job", "runs resume job"),
        ("runs stop job", "runs end job"),
    ] {
        desk.run_as("admin", stop).ok();
        assert!(!passes(), "{stop}");
        desk.run_as("admin", resume).ok();
        assert!(passes(), "{resume}");
    }
    desk.run_as("admin", "stop --server shp").fails("did you mean `shop`?");
    desk.run_as("admin", "stop --principal agnt").fails("key:agnt");
}

#[test]
fn a_tool_is_accepted_by_the_digest_that_was_seen() {
    let desk = Desk::serving();
    let listed =
        || desk.run_as("auditor", "tools list shop/refund --json").json()["items"][0].take();
    let tool = listed();
    assert_eq!(tool["state"], "pinned");
    let accept =
        |digest: &str| desk.run_as("admin", &format!("tools accept shop --digest {digest}"));
    accept(&"0".repeat(64)).fails("no such definition");
    accept(tool["digest"].as_str().unwrap()).ok();
    assert_eq!(listed()["state"], "accepted");
}

#[test]
fn a_replay_finds_what_a_draft_changes_and_a_suggestion_changes_nothing() {
    let desk = Desk::serving();
    assert!(desk.reads(&[1042, 1043]));
    let replay = |draft: &str| {
        desk.write("draft.toml", draft);
        desk.run_as("auditor", "policy replay draft.toml --json").json()
    };
    let found =
        replay("[[rule]]\nname='a'\nwho=['role:agent']\nwhen='args.order == 1042'\neffect='allow'");
    assert_eq!(found["changed"].as_array().unwrap().len(), 1, "{found}");
    assert_eq!([&found["changed"][0]["was"], &found["changed"][0]["now"]], ["allow", "deny"]);
    let suggested = desk.run_as("auditor", "policy suggest").ok();
    assert_eq!(replay(&suggested), json!({"calls": 2, "changed": []}));
}

#[test]
fn a_bundle_holds_its_own_export_and_verifies_with_the_gateway_gone() {
    let mut desk = Desk::serving();
    desk.write("key", &desk.run_as("auditor", "audit key").ok());
    desk.run_as("auditor", "audit export --out old").ok();
    desk.run_as("auditor", "audit export --out old").fails("never overwrites");
    desk.run_as("approver", "audit export --out refused").fails("auditor");
    desk.run_as("auditor", "audit export --out new").ok();
    assert_eq!(desk.stop(), Some(0));

    let names = fs::read_dir(desk.path("")).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(names.count(), 6, "two files of ours, data, key, old and new");
    let records = fs::read_to_string(desk.path("old/records.jsonl")).unwrap();
    assert!(records.lines().last().unwrap().contains("audit.exported"));
    assert_eq!(desk.run("audit verify new --key key --since old").stderr, "");
    for unkeyed in ["audit verify new", "audit verify new --since old --json"] {
        desk.run(unkeyed).fails("give --key");
    }
    assert!(
        desk.run("audit verify new --key new/key").stderr.contains("does not prove who signed")
    );
    desk.run("audit verify old --key key --since new/checkpoint").fails("does not verify");
}

#[test]
fn a_listing_follows_its_pages_up_to_its_limit() {
    let desk = Desk::serving();
    (0..4).for_each(|_| assert!(desk.reads(&[1042; 130])));
    let found =
        desk.run_as("auditor", "audit list --principal agent --from 1h --limit 1030 --json").json();
    let indexes: Vec<_> =
        found["items"].as_array().unwrap().iter().map(|it| it["index"].as_u64()).collect();
    assert_eq!(indexes.len(), 1030);
    assert!(indexes.is_sorted_by(|a, b| a > b));
}
