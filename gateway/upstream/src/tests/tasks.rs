use serde_json::{Value, json};

use super::calls::{legacy, modern};
use super::input::elicitation;
use super::mock::Hit;
use super::rig::{Rig, context};
use crate::{Context, Event, Exchange, ServerTask};

fn task(status: &str) -> Value {
    json!({"taskId": "t1", "status": status, "pollIntervalMs": 1, "pollInterval": 1})
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

async fn create(hit: Hit) {
    hit.result(with(task("working"), "resultType", "task".into())).await;
}

async fn begin(rig: &Rig) -> (Exchange, ServerTask) {
    let mut call = rig.call_with("job", json!({}), Context { needs_task: true, ..context() }).await;
    match call.event().await {
        Event::Task(task) => (call, task),
        other => panic!("not a task: {other:?}"),
    }
}

#[tokio::test]
async fn a_modern_task_outlasts_a_fault_and_asks_once() {
    let mock = modern(|hit| async {
        let asking = with(task("input_required"), "inputRequests", json!({"ok": elicitation("")}));
        match (hit.what(), hit.nth) {
            ("tools/call", _) => create(hit).await,
            (_, 1) => hit.respond(503, "", "").await,
            (_, 2..=4) => hit.result(asking).await,
            _ => hit.result(with(task("completed"), "result", json!({"done": true}))).await,
        }
    });
    let mock = mock.await;
    let rig = Rig::http(&mock.url(), "");
    let (mut call, _) = begin(&rig).await;
    assert_eq!(call.asked().await, ["ok"]);
    rig.accept(&mut call, "ok").await;
    assert_eq!(call.result().await, json!({"done": true}));
    let updates = mock.all("tasks/update");
    assert_eq!((updates.len(), updates[0].header("mcp-name")), (1, "t1"));
}

#[tokio::test]
async fn a_task_is_cancelled_on_request_and_not_when_dropped() {
    let mock = modern(create).await;
    let rig = Rig::http(&mock.url(), "");
    drop(begin(&rig).await);
    begin(&rig).await.0.cancel().await;
    assert_eq!(mock.count("tasks/cancel"), 1);
}

#[tokio::test]
async fn a_task_that_the_server_has_forgotten_is_lost() {
    let mock = modern(|hit| async {
        let unknown = json!({"code": -32602, "message": "no such task"});
        if hit.what() == "tools/call" { create(hit).await } else { hit.error(200, unknown).await }
    });
    let (mut call, _) = begin(&Rig::http(&mock.await.url(), "")).await;
    assert!(call.failure().await.to_string().starts_with("the server's task is lost"));
}

#[tokio::test]
async fn a_legacy_task_is_followed_in_its_own_session_after_a_restart() {
    let mock = legacy(|mut hit| async {
        match hit.what() {
            "tools/call" => hit.result(json!({"task": task("working")})).await,
            "tasks/get" => hit.result(task("input_required")).await,
            _ => {
                hit.open_stream().await;
                hit.event(elicitation("ok")).await;
                hit.mock.nth("response", 1).await;
                let related = json!({"io.modelcontextprotocol/related-task": {"taskId": "t1"}});
                let session = hit.seen.header("mcp-session-id").to_owned();
                hit.finish(json!({"session": session, "_meta": related})).await;
            }
        }
    });
    let mock = mock.await;
    let before = Rig::http(&mock.url(), "");
    let stored = serde_json::to_string(&begin(&before).await.1).unwrap();
    before.upstream.shutdown().await;

    let after = Rig::http(&mock.url(), "");
    let (tenant, task) = (after.tenant("a"), serde_json::from_str(&stored).unwrap());
    let mut call = after.upstream.follow(&tenant, &task, &context().client).await.unwrap();
    assert_eq!(call.asked().await, ["ok"]);
    after.accept(&mut call, "ok").await;
    assert_eq!(call.result().await, json!({"session": "s1"}));
    assert_eq!(["tools/call", "initialize", "DELETE"].map(|what| mock.count(what)), [1, 1, 0]);
}
