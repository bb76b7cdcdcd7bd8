//! A conversation that goes on under a new name.

use lockgate_tests::{Gate, Output, Value, json};

use super::assert_says;
use super::hook_command::command;
use super::hooks::{POLICY, denial};

const PARENT: &str = "11111111-2222-3333-4444-555555555555";

/// Has the hook decide a tool of `session`, whose transcript has these rows.
async fn uses(gate: &Gate, session: &str, tool: &str, rows: &[Value]) -> Value {
    gate.write(session, &rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    hook(gate, session, tool, "55").await
}

async fn hook(gate: &Gate, session: &str, tool: &str, timeout: &str) -> Value {
    let input = json!({
        "session_id": session, "transcript_path": gate.path(session),
        "tool_name": tool, "tool_input": {},
    });
    Output::of(command(gate, "ci").args(["--timeout", timeout]), &input.to_string()).await.json()
}

fn answer(of: &str, copied_from: Option<&str>) -> Value {
    json!({"type": "assistant", "sessionId": of, "requestSessionId": copied_from})
}

async fn may_refund(gate: &Gate, run: &str) -> bool {
    gate.agent("ci").in_run(run).call("pay__refund", json!({})).await.result()["isError"] != true
}

#[tokio::test]
async fn a_fork_has_the_labels_of_each_ancestor_that_its_transcript_names() {
    let gate = Gate::start(POLICY).await;
    uses(&gate, PARENT, "WebFetch", &[]).await;
    let summary = json!({"content": format!("Read the full transcript at: /home/{PARENT}.jsonl")});
    let made_up = json!({"type": "assistant", "message": {"model": "<synthetic>"}});
    for (fork, mut rows) in [
        ("flag", vec![made_up, answer("flag", Some(PARENT)), answer("flag", Some("idle"))]),
        ("sdk", vec![json!({"type": "assistant", "forkedFrom": {"sessionId": PARENT}})]),
        ("compacted", vec![json!({"type": "user", "isCompactSummary": true, "message": summary})]),
        ("codex", vec![json!({"type": "session_meta", "payload": {"forked_from_id": PARENT}})]),
    ] {
        rows.push(answer(fork, None));
        assert_eq!(uses(&gate, fork, "Read", &rows).await, json!({}));
        assert!(!may_refund(&gate, fork).await, "{fork}");
    }
    let record = gate.recorded("run.labelled", 1).await;
    assert_eq!(
        (&record["run"], &record["detail"]["labels"]),
        (&json!("flag"), &json!(["untrusted"]))
    );
    uses(&gate, "other", "Read", &[answer("other", None)]).await;
    assert!(may_refund(&gate, "other").await);
}

#[tokio::test]
async fn a_fork_takes_its_parents_stop_once_and_begins_afresh_when_it_is_ended() {
    let gate = Gate::start(POLICY).await;
    uses(&gate, "parent", "WebFetch", &[]).await;
    gate.cli("admin", &["runs", "stop", "parent"]).await.ok();
    let rows = [answer("fork", Some("parent")), answer("fork", None)];
    assert_says(&denial(&uses(&gate, "fork", "Read", &rows).await), &["stopped this run"]);

    gate.cli("admin", &["runs", "resume", "fork"]).await.ok();
    assert_eq!(uses(&gate, "fork", "Read", &rows).await, json!({}));
    assert!(!may_refund(&gate, "fork").await);
    gate.cli("admin", &["runs", "end", "fork"]).await.ok();
    assert_eq!(uses(&gate, "fork", "Read", &rows).await, json!({}));
    assert!(may_refund(&gate, "fork").await);
}

#[tokio::test]
async fn no_tool_runs_before_the_transcript_shows_whether_it_is_of_a_fork() {
    let gate = Gate::start(POLICY).await;
    gate.write("fork", &json!({"type": "mode", "sessionId": "fork"}).to_string());
    assert_says(&denial(&hook(&gate, "fork", "Read", "1").await), &["could not get a decision"]);
    gate.write("folder/file", "");
    assert_says(
        &denial(&hook(&gate, "folder", "Read", "55").await),
        &["cannot read the transcript"],
    );
    assert!(gate.records("call.").is_empty());
}

#[tokio::test]
async fn a_fork_of_codex_needs_no_hook_and_takes_nothing_from_a_stranger() {
    let gate = Gate::start(POLICY).await;
    uses(&gate, "parent", "WebFetch", &[]).await;
    let meta =
        json!({"threadId": "fork", "x-codex-turn-metadata": {"forked_from_thread_id": "parent"}});
    let refund = json!({"name": "pay__refund", "_meta": meta});
    gate.agent("ci").request("tools/call", refund.clone()).await.denied();
    gate.agent("bot").request("tools/call", refund).await.text();
}
