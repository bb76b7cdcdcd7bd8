use std::fs;
use std::os::unix::fs::symlink;

use lockgate_tests::{ALLOW_ALL, Gate, Mock, Revision, Tool, Transport, eventually, json};
use rustix::process::Signal;

use super::{ASK, metric, scrape, signal};
use crate::processes::ends;

const DENY: &str = "default = 'deny'";
const RELOADED: &str = "config.reloaded";

/// Rewrites the config without one entry of a table.
fn remove(gate: &Gate, table: &str, name: &str) {
    let text = fs::read_to_string(gate.path("lockgate.toml")).unwrap();
    let mut config: toml::Table = text.parse().unwrap();
    config[table].as_table_mut().unwrap().remove(name).unwrap();
    gate.write("lockgate.toml", &config.to_string());
}

/// Waits until a change of the files is in force, which is a moment after its record.
async fn change(gate: &mut Gate, edit: impl FnOnce(&mut Gate)) {
    let count =
        |gate: &Gate| gate.log().lines().filter(|it| it.contains("reloaded policy")).count();
    let before = count(gate);
    edit(gate);
    eventually("a reload", async || (count(gate) > before).then_some(())).await;
}

#[tokio::test]
async fn a_changed_policy_is_recorded_and_then_decides_and_clients_are_told() {
    let mut gate = Gate::start(ALLOW_ALL).await;
    let agent = gate.agent("ci");
    agent.call("pay__echo", json!({})).await.text();
    let mut listening = agent.listen(&[]).await;

    change(&mut gate, |gate| gate.write("policy.toml", DENY)).await;
    listening.next_of("notifications/tools/list_changed").await;
    agent.call("pay__echo", json!({})).await.denied();

    let records = gate.records("");
    let [.., reloaded, loaded, denied] = &records[..] else { panic!("{records:?}") };
    assert_eq!([&reloaded["event"], &loaded["event"]], [RELOADED, "policy.loaded"]);
    assert_eq!(loaded["policy"], denied["policy"]);
    assert!(loaded["payloads"]["policy"].is_string());
}

fn denying(tools: &str) -> String {
    format!("{ALLOW_ALL}\n[[rule]]\nname = 'no refunds'\neffect = 'deny'\ntools = [{tools}]")
}

const UNMATCHED: &str = r#"lockgate_unmatched_patterns{rule="no refunds"}"#;

#[tokio::test]
async fn a_reloaded_rule_that_names_nothing_shows_in_the_log_the_api_the_metrics_and_the_check() {
    let mut gate = Gate::start(ALLOW_ALL).await;
    gate.agent("ci").tools().await;
    let misspelt = denying("'pay/refnud', 'pya/refund', 'pay/ech*', 'builtin/Bash'");
    change(&mut gate, |gate| gate.write("policy.toml", &misspelt)).await;

    let shown = gate.person("auditor").get("/policy").await["rules"][0]["unmatched"].take();
    let checked = gate.cli("none", &["check", "--connect"]).await.failure();
    let causes = ["matches no tool; did you mean `pay/refund`?", "names no server that exists"];
    for (index, cause) in causes.into_iter().enumerate() {
        gate.logged(cause).await;
        assert!(shown[index].as_str().unwrap().contains(cause), "{shown}");
        assert!(checked.contains(cause), "{checked}");
    }
    assert_eq!(metric(&gate, UNMATCHED).await, 2.0);

    change(&mut gate, |gate| gate.write("policy.toml", &denying("'pay/refund'"))).await;
    assert!(!scrape(&gate).await.contains(UNMATCHED));
    assert_eq!(gate.log().matches("matches no tool").count(), 1);
}

#[tokio::test]
async fn a_rule_whose_tool_is_renamed_is_shown_to_name_nothing() {
    let gate = Gate::start(&denying("'pay/refund'")).await;
    assert!(!scrape(&gate).await.contains(UNMATCHED), "nothing is known before the first list");
    gate.agent("ci").tools().await;
    assert!(!scrape(&gate).await.contains(UNMATCHED));

    gate.server("pay").set_tools([Tool::new("give_back")]);
    gate.cli("auditor", &["tools", "list"]).await.ok();
    gate.logged(r#"rule "no refunds": "pay/refund" matches no tool"#).await;
    assert_eq!(metric(&gate, UNMATCHED).await, 1.0);
}

#[tokio::test]
async fn sighup_reloads_and_is_recorded_even_if_nothing_has_changed() {
    let gate = Gate::start(ALLOW_ALL).await;
    signal(&gate, Signal::HUP);
    let reloaded = gate.recorded(RELOADED, 1).await;
    assert_eq!(reloaded["detail"], json!({"trigger": "signal", "changed": []}));
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    assert_eq!(gate.records("policy.loaded").len(), 1);
}

#[tokio::test]
async fn a_bad_or_empty_policy_keeps_both_old_files_in_force_and_says_so_until_it_is_mended() {
    let mut gate = Gate::start(ALLOW_ALL).await;
    gate.write("policy.toml", "default = 'alow'");
    remove(&gate, "keys", "bot");
    gate.recorded("config.refused", 1).await;

    assert_eq!(gate.agent("bot").call("pay__echo", json!({})).await.text(), "{}");
    assert!(gate.log().contains("policy.toml:1:"));
    let status = gate.person("auditor").get("/config").await;
    assert!(status["refusal"].as_str().unwrap().contains("policy.toml:1:"), "{status}");
    assert_eq!(metric(&gate, "lockgate_reload_ok").await, 0.0);

    gate.write("policy.toml", "");
    gate.recorded("config.refused", 2).await;
    assert_eq!(gate.agent("bot").call("pay__echo", json!({})).await.text(), "{}");

    change(&mut gate, |gate| gate.write("policy.toml", ALLOW_ALL)).await;
    assert_eq!(gate.agent("bot").call("pay__echo", json!({})).await.status, 401);
    assert_eq!(metric(&gate, "lockgate_reload_ok").await, 1.0);
}

#[tokio::test]
async fn settings_that_need_a_restart_are_named_and_nothing_else_is_taken_up() {
    let mut gate = Gate::start(ALLOW_ALL).await;
    gate.configure("data_dir = 'elsewhere'\nadmin.allowed_hosts = ['example.com']");
    gate.logged("a change of `admin.allowed_hosts`, `data_dir` needs a restart").await;
    assert!(gate.records(RELOADED).is_empty());
}

#[tokio::test]
async fn a_swap_of_links_as_kubernetes_makes_is_seen_for_the_policy_and_for_a_secret_file() {
    let setup = Gate::setup().server("pay", Mock::modern());
    let setup = setup.file("v1/policy.toml", ALLOW_ALL).file("v1/key", "the-first-key-0123456789");
    let setup = setup.file("v2/policy.toml", ASK).file("v2/key", "the-later-key-0123456789");
    symlink("v1", setup.path("current")).unwrap();
    let config = "policy = 'current/policy.toml'\nkeys.bot.secret = '${file:current/key}'";
    let mut gate = setup.config(config).start().await;

    change(&mut gate, |gate| {
        symlink("v2", gate.path("next")).unwrap();
        fs::rename(gate.path("next"), gate.path("current")).unwrap();
    })
    .await;
    let with = |key| gate.agent("bot").bearer(key).hold(0);
    assert_eq!(with("the-first-key-0123456789").call("pay__echo", json!({})).await.status, 401);
    with("the-later-key-0123456789").call("pay__echo", json!({})).await.held();
}

#[tokio::test]
async fn a_held_call_survives_and_once_approved_is_decided_by_the_new_policy() {
    let mut gate = Gate::start(ASK).await;
    let agent = gate.agent("ci").hold(0);
    let kept = agent.call("pay__echo", json!({})).await.held();
    let barred = agent.call("pay__refund", json!({"cents": 900})).await.held();
    gate.person("lead").approve(&barred).await;

    let policy = format!("{ASK}\n[[rule]]\nname = 'no'\ntools = ['pay/refund']\neffect = 'deny'");
    change(&mut gate, |gate| gate.write("policy.toml", &policy)).await;
    gate.person("lead").approve(&kept).await;
    assert_eq!(gate.agent("ci").wait(&kept).await.text(), "{}");
    gate.agent("ci").wait(&barred).await.denied();
    assert_eq!(gate.server("pay").calls("refund"), 0);
}

#[tokio::test]
async fn a_request_that_waits_while_its_key_is_removed_does_not_get_its_call_run() {
    let mut gate = Gate::start(ASK).await;
    let waiting = gate.agent("bot").hold(300).begin_call("pay__echo", json!({})).await;
    let held = gate.person("lead").next_held().await;
    change(&mut gate, |gate| remove(gate, "keys", "bot")).await;
    gate.person("lead").approve(&held).await;
    waiting.answer().await.denied();
    assert_eq!(gate.server("pay").calls("echo"), 0);
}

#[tokio::test]
async fn an_unchanged_server_keeps_its_process_and_a_removed_one_ends_after_its_last_call() {
    let stdio = || Mock::new(Revision::LEGACY, Transport::Stdio);
    let mut gate = Gate::setup().server("pay", stdio()).server("old", stdio()).start().await;
    let agent = gate.agent("ci");
    agent.call("pay__echo", json!({})).await.text();
    let running = agent.begin_call("old__block", json!({})).await;
    gate.server("old").called("block", 1).await;

    change(&mut gate, |gate| remove(gate, "servers", "old")).await;
    assert!(agent.tools().await.iter().all(|tool| tool.starts_with("pay__")));
    gate.server("old").release("block");
    running.answer().await.text();
    ends(&gate.server("old").processes()[0]["pid"].to_string()).await;

    agent.call("pay__echo", json!({})).await.text();
    assert_eq!(gate.server("pay").processes().len(), 1);
}

#[tokio::test]
async fn a_changed_server_is_listed_anew_and_a_new_sink_gets_each_later_record_once() {
    let setup = Gate::setup().server("pay", Mock::modern());
    let mut gate = setup.config("sinks.first.file = 'first.jsonl'").start().await;
    let agent = gate.agent("ci");
    assert!(agent.tools().await.len() > 1);
    agent.call("pay__echo", json!({})).await.text();

    let config = "servers.pay.include_tools = ['echo']
                  sinks.second = { file = 'second.jsonl', backfill = false }";
    change(&mut gate, |gate| gate.configure(config)).await;
    assert_eq!(agent.tools().await, ["pay__echo"]);
    agent.call("pay__echo", json!({})).await.text();
    assert_eq!(gate.records(RELOADED)[0]["detail"]["changed"], json!(["servers", "sinks"]));

    gate.stop().await;
    let starts =
        |name| fs::read_to_string(gate.path(name)).unwrap().matches("call.started").count();
    assert_eq!((starts("first.jsonl"), starts("second.jsonl")), (2, 1));
}

#[tokio::test]
async fn a_stored_key_outlives_a_reload_until_a_key_of_the_config_takes_its_name() {
    let mut gate = Gate::start(ALLOW_ALL).await;
    let made =
        gate.person("admin").post("/keys", json!({"name": "made", "roles": ["agent"]})).await;
    let agent = gate.agent("made").bearer(&lockgate_tests::string(&made.json().await["secret"]));
    change(&mut gate, |gate| gate.configure("limits.held_calls = 5")).await;
    assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");

    change(&mut gate, |gate| gate.configure("keys.made.secret = 'another-key-0123456789'")).await;
    assert_eq!(agent.call("pay__echo", json!({})).await.status, 401);
}
