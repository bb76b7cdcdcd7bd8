//! An operator sees a server's trouble, with its cause and since when.

use lockgate_tests::{
    ALLOW_ALL, Gate, Mock, Raw, Revision, Transport, Value, built, eventually, json, string,
};
use rustix::process::{Pid, Signal, kill_process};

use super::{metric, scrape};

async fn server_in(gate: &Gate, state: &str) -> Value {
    let look = async || gate.person("auditor").list("/servers").await.remove(0);
    eventually(state, async || Some(look().await).filter(|it| it["state"] == state)).await
}

/// A gateway before one stdio server, whose processes each note their id in the file `pids`.
async fn before_a_process() -> (Gate, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mock = Mock::new(Revision::LEGACY, Transport::Stdio);
    let mut args = vec![json!("-c"), json!("echo $$ >>\"$0\"; exec \"$@\"")];
    args.extend([json!(folder.path().join("pids")), json!(built("mock-stdio"))]);
    args.extend(mock.config()["args"].as_array().unwrap().clone());
    let wrapped = format!("[servers.pay]\ncommand = 'sh'\nargs = {}", json!(args));
    (Gate::setup().server("pay", mock).config(&wrapped).start().await, folder)
}

fn pids(folder: &tempfile::TempDir) -> Vec<Pid> {
    let pids = std::fs::read_to_string(folder.path().join("pids")).unwrap();
    pids.lines().map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap()).collect()
}

#[tokio::test]
async fn a_server_that_has_gone_shows_as_down_though_nobody_has_called_it_since() {
    let old = Mock::new(Revision("2024-11-05"), Transport::OldSse);
    for mock in [Mock::modern(), Mock::legacy(), old] {
        let gate = Gate::setup().server("pay", mock).start().await;
        gate.agent("ci").call("pay__echo", json!({})).await.text();
        let up = server_in(&gate, "up").await;
        gate.server("pay").go_down().await;

        let down = server_in(&gate, "down").await;
        assert!(string(&down["last_error"]).contains("cannot"), "{down}");
        assert_ne!(down["since"], up["since"]);
        assert!(gate.cli("auditor", &["servers"]).await.ok().contains("down"));
        gate.logged("the server is down").await;
        assert_eq!(metric(&gate, r#"lockgate_server_down{server="pay"}"#).await, 1.0);
        assert!(scrape(&gate).await.contains(r#"down_since_seconds{server="pay",cause=""#));

        gate.server("pay").come_back();
        server_in(&gate, "up").await;
        gate.logged("the server is back").await;
        assert!(!scrape(&gate).await.contains("down_since_seconds{"));
    }
}

#[tokio::test]
async fn a_server_whose_prompts_cannot_be_listed_is_up_and_says_why() {
    let gate = Gate::start(ALLOW_ALL).await;
    gate.server("pay")
        .intercept(|seen| (seen.method == "prompts/list").then(|| Raw::result(seen, "{}")));
    gate.agent("ci").request("prompts/list", json!({})).await;
    gate.logged("a list cannot be used").await;
    assert!(string(&server_in(&gate, "up").await["last_error"]).contains("prompts/list"));
}

#[tokio::test]
async fn a_process_that_dies_shows_as_down_until_the_next_one_starts() {
    let (gate, folder) = before_a_process().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    pids(&folder).into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
    let down = server_in(&gate, "down").await;
    assert_eq!(down["cause"], "exited", "{down}");
    gate.logged("the server is down").await;

    gate.agent("ci").call("pay__echo", json!({})).await;
    assert_eq!(server_in(&gate, "up").await["last_error"], down["last_error"]);
}

#[tokio::test]
async fn a_restart_replaces_a_servers_processes_and_is_recorded() {
    let (gate, folder) = before_a_process().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    let before = pids(&folder);
    assert!(gate.cli("auditor", &["servers", "restart", "pay"]).await.failure().contains("admin"));
    assert!(gate.cli("admin", &["servers", "restart", "pya"]).await.failure().contains("pay"));
    gate.cli("admin", &["servers", "restart", "pay"]).await.ok();

    let are_gone = || before.iter().all(|pid| rustix::process::test_kill_process(*pid).is_err());
    eventually("the processes' end", async || are_gone().then_some(())).await;
    gate.agent("ci").call("pay__echo", json!({})).await;
    assert!(pids(&folder).len() > before.len());
    assert_eq!(server_in(&gate, "up").await["last_error"], Value::Null);
    let record = gate.recorded("server.restarted", 1).await;
    assert_eq!((&record["server"], &record["actor"]), (&json!("pay"), &json!("key:admin")));
}

#[tokio::test]
async fn a_call_to_a_server_that_was_never_listed_is_recorded() {
    let gate = Gate::start(ALLOW_ALL).await;
    gate.server("pay").go_down().await;
    let refusal = gate.agent("ci").call("pay__echo", json!({ "n": 1 })).await.refusal();
    assert!(refusal.contains("not available") && refusal.contains("Nothing has run"), "{refusal}");
    let record = gate.recorded("call.", 1).await;
    assert_eq!(
        (&record["tool"], &record["detail"]["denied_by"]),
        (&json!("echo"), &json!("outage"))
    );
}

#[tokio::test]
async fn a_repeat_gets_its_stored_result_while_its_server_is_down() {
    let mut gate = Gate::start(ALLOW_ALL).await;
    let agent = gate.agent("ci").header("Idempotency-Key", "first");
    let result = agent.call("pay__refund", json!({ "cents": 1 })).await.text();
    gate.server("pay").go_down().await;
    gate.kill_and_restart().await;
    assert_eq!(agent.call("pay__refund", json!({ "cents": 1 })).await.text(), result);
}

#[tokio::test]
async fn a_call_that_is_held_or_denied_is_no_tool_error() {
    let policy = "default = 'ask'\n[[rule]]\nname = 'no'\ntools = ['pay/fail']\neffect = 'deny'";
    let gate = Gate::start(policy).await;
    gate.agent("ci").hold(0).call("pay__echo", json!({})).await.held();
    gate.agent("ci").call("pay__fail", json!({})).await.denied();
    let served = r#"mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call""#;
    for state in ["held", "denied"] {
        assert_eq!(metric(&gate, &format!(r#"{served},error_type="{state}"}}"#)).await, 1.0);
    }
    assert!(!scrape(&gate).await.contains("tool_error"));
}
