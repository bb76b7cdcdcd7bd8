//! Subscriptions and notifications pass the same stops and masks as results.

use lockgate_tests::{ALLOW_ALL, Gate, Mock, Pending, Revision, Tool, json};

use super::{STOPPED, STOPS, WORD, assert_masked, assert_omits, assert_says};
use super::{finding, heard_by_server, in_each, in_run, operate, resume, token};

const README: &str = "mock://readme";
const LOG: &str = "notifications/message";
const CHANGE: &str = "notifications/prompts/list_changed";
const UPDATE: &str = "notifications/resources/updated";

async fn start(policy: &str) -> Gate {
    Gate::setup().policy(policy).server("pay", Mock::legacy()).start().await
}

/// A stream of the run `job` that gets updates of the readme and, in a session, the server's log.
async fn listen(gate: &Gate, era: Revision) -> Pending {
    let agent = in_run(gate, "job").await.speaking(era);
    if !era.is_modern() {
        agent.request("logging/setLevel", json!({"level": "debug"})).await.result();
    }
    let stream = agent.listen(&[README]).await;
    gate.server("pay").sees("GET", 1).await;
    stream
}

fn announce(gate: &Gate, method: &str, text: &str) {
    let params = match method {
        LOG => json!({"level": "error", "data": text}),
        _ => json!({"uri": README, "title": text}),
    };
    gate.server("pay").announce(method, params);
}

#[tokio::test]
async fn a_subscription_is_refused_under_each_stop_until_that_is_lifted() {
    in_each(STOPS, async |stop| {
        let gate = start(ALLOW_ALL).await;
        let agent = in_run(&gate, "job").await.speaking(Revision::LEGACY);
        let subscribe = async || agent.request("resources/subscribe", json!({"uri": README})).await;
        operate(&gate, stop).await;
        assert_says(&subscribe().await.error().to_string(), STOPPED);
        assert!(gate.server("pay").seen("resources/subscribe").is_empty());
        resume(&gate, stop).await;
        subscribe().await.result();
    })
    .await;
}

#[tokio::test]
async fn a_stream_passes_no_log_message_or_update_while_it_is_stopped() {
    let kinds = [(Revision::LEGACY, LOG), (Revision::LEGACY, UPDATE), (Revision::MODERN, UPDATE)];
    let cases = kinds.into_iter().flat_map(|kind| STOPS.map(|stop| (kind, stop)));
    in_each(cases, async |((era, method), stop)| {
        let gate = start(ALLOW_ALL).await;
        let mut stream = listen(&gate, era).await;
        announce(&gate, method, "before");
        stream.next_of(method).await;

        operate(&gate, stop).await;
        announce(&gate, method, WORD);
        // A changed list says nothing of the server's, and shows how far the stream has come.
        gate.server("pay").announce(CHANGE, json!({}));
        let mut heard = String::new();
        while !heard.contains(CHANGE) {
            heard += &stream.next().await.to_string();
        }
        assert_omits(&heard, WORD);

        resume(&gate, stop).await;
        announce(&gate, method, "after");
        assert_says(&stream.next_of(method).await.to_string(), "after");
    })
    .await;
}

#[tokio::test]
async fn a_call_passes_on_no_progress_or_log_message_under_a_stop() {
    let tool = Tool::new("work").progressing().logging("error").blocking();
    let pay = Mock::modern().offering([tool.progressing().logging("error")]);
    let gate = Gate::setup().server("pay", pay).start().await;
    let meta = json!({"progressToken": 1, "io.modelcontextprotocol/logLevel": "debug"});
    let params = json!({"name": "pay__work", "_meta": meta});
    let mut call = gate.agent("ci").begin("tools/call", params).await;
    call.next_of("notifications/progress").await;
    call.next_of(LOG).await;

    operate(&gate, "stop --all").await;
    gate.server("pay").release("work");
    let before = call.answer().await.before;
    assert!(before.is_empty(), "{before:?}");
}

#[tokio::test]
async fn a_poll_shows_nothing_that_a_servers_task_says_of_itself_under_a_stop() {
    let pay = Mock::modern().patching("task", json!({ "statusMessage": WORD }));
    let gate = Gate::setup().server("pay", pay).start().await;
    let agent = gate.agent("ci").with_tasks();
    let task = agent.call("pay__task", json!({})).await.task();
    let poll = async || agent.request("tasks/get", json!({ "taskId": task })).await.raw;
    assert_says(&poll().await, WORD);
    operate(&gate, "stop --all").await;
    assert_omits(&poll().await, WORD);
}

#[tokio::test]
async fn a_secret_in_an_update_of_a_resource_is_masked() {
    in_each(Revision::ERAS, async |era| {
        let gate = start(&finding("mask = true")).await;
        let mut stream = listen(&gate, era).await;
        announce(&gate, UPDATE, &token());
        assert_masked(&stream.next_of(UPDATE).await.to_string());
    })
    .await;
}

#[tokio::test]
async fn a_subscription_does_not_take_a_secret_to_a_server_that_a_read_could_not() {
    let gate = start(&finding("in = ['arguments']\neffect = 'deny'")).await;
    let agent = gate.agent("ci").speaking(Revision::LEGACY);
    let resource = json!({"uri": format!("mock://notes/{}", token())});
    agent.request("resources/read", resource.clone()).await.denied();
    agent.request("resources/subscribe", resource).await;
    assert_omits(&heard_by_server(&gate), &token());
}
