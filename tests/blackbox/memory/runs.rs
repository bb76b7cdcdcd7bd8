//! How runs are named, and how they end.

use lockgate_tests::{Gate, Revision, Value, each, json};

use super::{passes, setup, tool};

/// A run may send mail until it has read the web.
const TAINT: &str = r#"
default = "allow"
rule = [
  { name = "web", tools = ["web/*"], label = ["untrusted"] },
  { name = "no mail", tools = ["mail/send"], when = "'untrusted' in run.labels", effect = "deny" },
  { name = "refunds", tools = ["pay/refund"], effect = "ask" },
]"#;

async fn names(gate: &Gate) -> Vec<String> {
    each(&gate.cli("admin", &["runs", "list", "--json"]).await.json()["items"], "name")
}

#[tokio::test]
async fn the_header_names_a_run_before_meta_and_meta_before_the_harness() {
    let gate = setup(TAINT).start().await;
    let call = |meta: Value| json!({"name": "web__fetch", "_meta": meta});
    let both = json!({"lockgate/run": "meta", "threadId": "thread"});
    for (agent, meta) in [
        (gate.agent("ci").in_run("header"), both.clone()),
        (gate.agent("ci"), both),
        (gate.agent("ci"), json!({"threadId": "thread"})),
        (gate.agent("ci"), json!({})),
    ] {
        agent.request("tools/call", call(meta)).await.text();
    }
    assert_eq!(names(&gate).await, ["default", "thread", "meta", "header"]);
    assert!(gate.server("web").seen("tools/call").iter().all(|it| !it.raw.contains("lockgate/")));
}

#[tokio::test]
async fn a_codex_subagent_is_in_its_parents_run() {
    let gate = setup(TAINT).start().await;
    for meta in [
        json!({"threadId": "parent", "sessionId": "parent"}),
        json!({"threadId": "child", "sessionId": "parent"}),
        // Another client may mean its connection by that word, and so shed its labels with it.
        json!({"sessionId": "connection"}),
    ] {
        let call = json!({"name": "web__fetch", "_meta": meta});
        gate.agent("ci").request("tools/call", call).await.text();
    }
    assert_eq!(names(&gate).await, ["default", "parent"]);
}

#[tokio::test]
async fn a_name_belongs_to_its_principal_and_a_session_is_not_a_run() {
    let gate = setup(TAINT).start().await;
    let session = |key| gate.agent(key).speaking(Revision::LEGACY);
    tool(&session("ci"), "web__fetch").await.text();
    tool(&session("ci").in_run("job"), "web__fetch").await.text();
    assert!(!passes(&session("ci"), "mail__send").await);
    assert!(!passes(&session("ci").in_run("job"), "mail__send").await);
    assert!(passes(&session("ci").in_run("other"), "mail__send").await);
    assert!(passes(&session("bot").in_run("job"), "mail__send").await);
    assert!(passes(&session("bot"), "mail__send").await);
}

/// `ci` and `laptop` are one person's, and `bot` is another's.
async fn with_two_credentials() -> Gate {
    let setup = setup(TAINT).key("ci", "user = 'ann'").key("laptop", "user = 'ann'");
    setup.key("bot", "user = 'bob'").start().await
}

#[tokio::test]
async fn labels_follow_a_conversation_between_one_persons_credentials_until_it_is_ended() {
    let mut gate = with_two_credentials().await;
    assert!(passes(&gate.agent("laptop").in_run("early"), "mail__send").await);
    for run in ["early", "late", "default"] {
        tool(&gate.agent("ci").in_run(run), "web__fetch").await.text();
    }
    gate.kill_and_restart().await;
    for run in ["early", "late"] {
        assert!(!passes(&gate.agent("laptop").in_run(run), "mail__send").await);
        assert!(passes(&gate.agent("bot").in_run(run), "mail__send").await);
    }
    assert!(passes(&gate.agent("laptop"), "mail__send").await);
    assert_eq!(each(&gate.records("run.labelled").into(), "principal"), ["key:laptop"; 2]);

    let from = gate.recorded("run.labelled", 2).await["detail"]["from_run"].to_string();
    gate.cli("admin", &["runs", "end", &from]).await.ok();
    for key in ["ci", "laptop"] {
        assert!(passes(&gate.agent(key).in_run("late"), "mail__send").await);
        assert!(!passes(&gate.agent(key).in_run("early"), "mail__send").await);
    }
}

#[tokio::test]
async fn a_stop_follows_a_conversation_between_one_persons_credentials_and_a_result_does_not() {
    let gate = with_two_credentials().await;
    let [first, second, stranger] =
        ["ci", "laptop", "bot"].map(|key| gate.agent(key).in_run("job"));
    let held = tool(&first, "pay__refund").await.held();
    let run = gate.cli("admin", &["runs", "show", "job", "--json"]).await.json()["id"].to_string();
    let run = run.trim_matches('"');
    // First for a run that has yet to begin, then for one that has.
    for _ in 0..2 {
        gate.cli("admin", &["runs", "stop", run]).await.ok();
        assert!(tool(&second, "files__read").await.refusal().contains("stopped this run"));
        assert!(passes(&stranger, "files__read").await);
        gate.cli("admin", &["runs", "resume", run]).await.ok();
        assert!(passes(&second, "files__read").await);
    }
    assert_eq!(second.wait(&held).await.refusal(), stranger.wait(&held).await.refusal());
}

#[tokio::test]
async fn a_name_that_will_not_do_is_refused_and_so_is_none_where_the_key_needs_one() {
    let gate = setup(TAINT).key("strict", "require_run = true").start().await;
    for name in [json!(""), json!(7), json!("a\nb"), json!("x".repeat(257))] {
        let params = json!({"name": "web__fetch", "_meta": {"lockgate/run": name}});
        assert_eq!(gate.agent("ci").request("tools/call", params).await.code(), -32602);
    }
    assert!(tool(&gate.agent("strict"), "web__fetch").await.refusal().contains("Lockgate-Run"));
    assert_eq!(gate.server("web").calls("fetch"), 0);
    assert!(passes(&gate.agent("strict").in_run("job"), "web__fetch").await);
}

#[tokio::test]
async fn an_operator_sees_a_runs_labels_and_calls_and_can_end_it() {
    let gate = setup(TAINT).start().await;
    let agent = gate.agent("ci").in_run("job");
    tool(&agent, "web__fetch").await.text();
    tool(&agent, "mail__send").await.denied();
    let run = gate.cli("auditor", &["runs", "show", "job", "--json"]).await.json();
    assert_eq!(each(&run["calls"]["items"], "state"), ["denied", "completed"]);
    assert_eq!(run["labels"][0]["name"], "untrusted");
    assert_eq!(run["labels"][0]["call"], run["calls"]["items"][1]["id"]);

    gate.cli("auditor", &["runs", "end", "job"]).await.failure();
    gate.cli("admin", &["runs", "end", "job"]).await.ok();
    assert!(passes(&agent, "mail__send").await);
    assert_eq!(names(&gate).await, ["job", "job"]);
}

#[tokio::test]
async fn only_the_default_run_ends_by_idling_and_not_while_a_call_waits_in_it() {
    let gate = setup(TAINT).config("runs.default_idle = '1s'").start().await;
    let [named, waiting, idle] = [("ci", "job"), ("bot", "default"), ("ci", "default")]
        .map(|(key, run)| gate.agent(key).in_run(run));
    tool(&waiting, "pay__refund").await.held();
    let never_collected = tool(&idle, "pay__refund").await.held();
    gate.person("lead").reject(&never_collected, "No").await;
    for agent in [&named, &waiting, &idle] {
        tool(agent, "web__fetch").await.text();
    }
    // Any call would renew the run, so there is nothing to poll.
    tokio::time::sleep(std::time::Duration::from_millis(1200)).await;
    assert!(!passes(&named, "mail__send").await);
    assert!(!passes(&waiting, "mail__send").await);
    assert!(passes(&idle, "mail__send").await);
    assert_eq!(gate.recorded("run.ended", 1).await["principal"], "key:ci");
}

#[tokio::test]
async fn a_shorter_idle_time_counts_from_the_latest_call() {
    let mut gate = setup(TAINT).start().await;
    tool(&gate.agent("ci"), "web__fetch").await.text();
    tokio::time::sleep(std::time::Duration::from_millis(8200)).await;
    assert!(!passes(&gate.agent("ci"), "mail__send").await);
    gate.stop().await;
    gate.configure("runs.default_idle = '8s'");
    gate.restart().await;
    assert!(!passes(&gate.agent("ci"), "mail__send").await);
}
