//! Calls that wait: for people, as tasks, across restarts, and in a harness's hook.

mod colleagues;
mod commands;
mod edits;
mod grants;
mod groups;
mod held_tasks;
mod holding;
mod hook_authors;
mod hook_command;
mod hook_events;
mod hook_forks;
mod hook_key;
mod hook_paths;
mod hook_places;
mod hook_prompts;
mod hook_reports;
mod hook_servers;
mod hooks;
mod joining;
mod narrowed_grants;
mod once;
mod own_side;
mod race;
mod recovery;
mod server_tasks;
mod votes;

use lockgate_tests::{Agent, Answer, Gate, Person, Value, eventually, json};

/// A policy that holds refunds, on further terms in TOML, and allows all else.
fn asking(terms: &str) -> String {
    format!(
        "default = 'allow'\n[[rule]]\nname = 'refunds'\ntools = ['pay/refund']\neffect = 'ask'\n{terms}"
    )
}

async fn refund(agent: &Agent, cents: u64) -> Answer {
    agent.call("pay__refund", json!({ "cents": cents })).await
}

/// Votes for a call, and gives the HTTP status.
async fn vote(person: &Person, call: &str, body: Value) -> u16 {
    person.post(&format!("/approvals/{call}/approve"), body).await.status
}

async fn state(gate: &Gate, call: &str) -> Value {
    gate.person("admin").get(&format!("/calls/{call}")).await["state"].take()
}

/// Waits until a call is in that state.
async fn reaches(gate: &Gate, call: &str, wanted: &str) {
    let what = format!("the state {wanted}");
    eventually(&what, async || (state(gate, call).await == wanted).then_some(())).await;
}

/// Calls a tool as a client that wants a task, in the form of either era, and gives the task's id.
async fn begin_task(agent: &Agent, tool: &str, arguments: Value) -> String {
    let params = json!({ "name": tool, "arguments": arguments, "task": {} });
    agent.request("tools/call", params).await.task()
}

async fn ask_task(agent: &Agent, method: &str, task: &str) -> Answer {
    agent.request(&format!("tasks/{method}"), json!({ "taskId": task })).await
}

/// Polls a task until it is no longer `working`.
async fn poll(agent: &Agent, task: &str) -> Value {
    let news = async || {
        Some(ask_task(agent, "get", task).await.result()).filter(|it| it["status"] != "working")
    };
    eventually("news of the task", news).await
}

/// The text of a task's result, in the form of either era.
async fn task_text(agent: &Agent, task: &str) -> String {
    let result = match poll(agent, task).await.get("result") {
        Some(result) => result.clone(),
        None => ask_task(agent, "result", task).await.result(),
    };
    lockgate_tests::each(&result["content"], "text").join("\n")
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
