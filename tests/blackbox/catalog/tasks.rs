//! Listening for tasks.

use lockgate_tests::{Agent, Gate, Pending, Value, json};

async fn listen(agent: &Agent, ids: &[&str]) -> (Pending, Value) {
    let filter = json!({"notifications": {"taskIds": ids}});
    let mut stream = agent.begin("subscriptions/listen", filter).await;
    let agreed = stream.next().await["params"]["notifications"]["taskIds"].take();
    (stream, agreed)
}

#[tokio::test]
async fn a_task_is_followed_to_its_result_by_its_owner_alone() {
    let gate = Gate::start("default = 'ask'").await;
    let agent = gate.agent("ci").with_tasks();
    let task = agent.call("pay__echo", json!({"n": 1})).await.task();
    assert_eq!(listen(&gate.agent("bot").with_tasks(), &[&task]).await.1, json!([]));
    let (mut stream, agreed) = listen(&agent, &[&task, "unknown", &task]).await;
    assert_eq!(agreed, json!([task]));
    assert_eq!(stream.next_of("notifications/tasks").await["params"]["status"], "working");

    gate.person("lead").approve(&task).await;
    let ended = loop {
        let params = stream.next_of("notifications/tasks").await["params"].take();
        if params["status"] != "working" {
            break params;
        }
    };
    assert_eq!([&ended["taskId"], &ended["status"]], [task.as_str(), "completed"]);
    assert_eq!(ended["result"]["content"][0]["text"], r#"{"n":1}"#);
    assert!(ended["_meta"].get("io.modelcontextprotocol/subscriptionId").is_some());
}

#[tokio::test]
async fn listening_for_tasks_takes_the_extension() {
    let gate = Gate::start("default = 'allow'").await;
    let filter = json!({"notifications": {"taskIds": ["a"]}});
    assert_eq!(gate.agent("ci").request("subscriptions/listen", filter).await.code(), -32021);
}
