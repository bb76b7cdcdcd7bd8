//! The binary, as a person at a shell meets it.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "usage/api.rs"]
mod api;
#[path = "usage/desk.rs"]
mod desk;
#[path = "usage/hook.rs"]
mod hook;
#[path = "usage/offline.rs"]
mod offline;
#[path = "usage/operating.rs"]
mod operating;
#[path = "usage/starting.rs"]
mod starting;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use desk::Desk;

#[test]
fn help_lists_the_commands_and_hides_the_internal_ones() {
    let help = Desk::new().run("--help").ok();
    for command in ["demo", "init", "serve", "approvals", "policy", "audit"] {
        assert!(help.contains(&format!("\n  {command} ")), "{help}");
    }
    assert!(!help.contains("__"), "{help}");
}

#[test]
fn wrong_usage_is_status_2() {
    let desk = Desk::new();
    for line in [
        "",
        "srve",
        "approvals approve",
        "approvals approve ID --arguments []",
        "approvals list --state waiting",
        "audit list --from yesterday",
        "stop --all --server shop",
        "tools accept",
        "connect emacs",
    ] {
        assert_eq!(desk.run(line).status, 2, "{line}");
    }
}

#[test]
fn a_failure_is_status_1_and_says_what_to_do() {
    let desk = Desk::new();
    desk.run("serve").fails("lockgate init");
    desk.run("approvals list").fails("LOCKGATE_ADMIN_KEY");
    desk.run_as("admin", "approvals list").fails("--url");
    desk.run("audit verify nowhere").fails("lockgate audit export");
}

#[test]
fn a_fault_in_either_file_is_named_by_its_place() {
    let desk = Desk::new();
    desk.write("lockgate.toml", "policy = 'policy.toml'\nlistn = '127.0.0.1:0'\n");
    for command in ["check", "serve"] {
        desk.run(command).fails("lockgate.toml:2:1: ").fails("did you mean `listen`?");
    }
    desk.write("lockgate.toml", "listen = '127.0.0.1:0'\n");
    desk.write("policy.toml", "[[rule]]\nname = 'a'\neffect = 'alow'\n");
    for command in ["check", "serve"] {
        desk.run(command).fails("policy.toml:3:10: ");
    }
}

#[test]
fn check_holds_the_policy_against_the_live_servers_and_opens_no_store() {
    let desk = Desk::shop();
    assert!(desk.run("check --connect").ok().contains("server shop: 6 tools"));

    desk.write("policy.toml", "[[rule]]\nname = 'a'\ntools = ['shop/refnd']\neffect = 'deny'\n");
    desk.run("check").ok();
    desk.run("check --connect").fails("did you mean `shop/refund`?");

    desk.write("policy.toml", "[[rule]]\nname = 'a'\ntools = ['shp/*']\neffect = 'deny'\n");
    desk.run("check").ok();
    desk.run("check --connect").fails("names no server");

    desk.write("policy.toml", "default = 'ask'\n");
    desk.write("lockgate.toml", "[servers.gone]\ncommand = './no-such-program'\n");
    desk.run("check --connect").fails("server gone: ");
    assert!(!desk.path("data").exists());
}

#[test]
fn init_writes_a_private_config_that_checks_and_never_overwrites_it() {
    let desk = Desk::new();
    let printed = desk.run("init").ok();
    assert_eq!(printed.matches("=lgk_").count(), 2, "{printed}");
    let mode = fs::metadata(desk.path("lockgate.toml")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(fs::read_to_string(desk.path("data/.gitignore")).unwrap(), "*\n");
    desk.run("check").ok();

    desk.write("lockgate.toml", "# mine\n");
    desk.run("init").fails("never overwrites");
    assert_eq!(fs::read_to_string(desk.path("lockgate.toml")).unwrap(), "# mine\n");
}

#[test]
fn init_makes_keys_though_the_imported_servers_need_unset_variables() {
    let desk = Desk::new();
    desk.write(".mcp.json", r#"{"mcpServers":{"a":{"command":"a","env":{"T":"${UNSET_TOKEN}"}}}}"#);
    let printed = desk.run("init --from .mcp.json --config new/gate.toml").ok();
    assert!(printed.contains("UNSET_TOKEN") && printed.contains("=lgk_"), "{printed}");
    assert!(desk.path("new/data").is_dir());
}

#[test]
fn a_policy_is_tested_and_explained_without_a_gateway() {
    let desk = Desk::shop();
    let case =
        |expect| format!("[[case]]\nname='a'\ncalls=[{{tool='shop/refund',expect='{expect}'}}]");
    desk.write("policy.test.toml", &case("ask"));
    assert!(desk.run("policy test").ok().contains("1 passed, 0 failed"));
    desk.write("policy.test.toml", &case("allow"));
    desk.run("policy test policy.test.toml").fails("1 case failed");
    assert!(desk.run("policy explain shop/refund").ok().starts_with("ask, from refunds"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Desk::new().command("policy schema").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_demo_finishes_by_itself_without_a_terminal_and_leaves_nothing() {
    let desk = Desk::new();
    let story = desk.run("demo").ok();
    let mut rest = story.as_str();
    for step in [
        "allowed",
        "held",
        "approves it itself",
        "Refunded $49.00",
        "allowed",
        "held",
        "first seen in the result of shop/read_ticket",
        "rejected",
        "verified",
        "refused",
    ] {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("no {step:?} in {story}")).1;
    }
    assert!(!story.contains('\x1b'), "colour without a terminal");
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 0);
}

#[test]
fn init_offers_the_rules_for_coding_agents_and_they_hold_in_its_policy() {
    assert!(Desk::new().run("init").ok().contains("lockgate init --coding-agent"));
    let desk = Desk::new();
    assert!(desk.run("init --coding-agent").ok().contains("--hook"));
    let cases = include_str!("../../../config/policies/coding-agent.test.toml");
    fs::write(desk.path("policy.test.toml"), cases).unwrap();
    desk.run("policy test").ok();
}
