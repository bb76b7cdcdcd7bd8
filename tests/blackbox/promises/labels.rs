//! A result carries its labels for as long as it can be collected, whatever becomes of its run.

use std::time::Duration;

use futures_util::future::join_all;
use lockgate_tests::{Agent, Answer, Gate, Mock, Revision, Setup, Value, json};

use super::{WORD, assert_says, ended, in_each, operate};

/// A run may refund until it has seen the result of `block` or `task`.
const POLICY: &str = r#"
default = "allow"
rule = [
  { name = "web", tools = ["pay/block", "pay/task"], label = ["untrusted"] },
  { name = "ask", when = "has(args.ask)", effect = "ask" },
  { name = "no refund", tools = ["pay/refund"], when = "'untrusted' in run.labels", effect = "deny" },
]"#;

fn setup() -> Setup {
    let pay = Mock::modern();
    pay.release_all("task");
    Gate::setup().policy(POLICY).server("pay", pay)
}

/// Makes the one call that has this idempotency key.
async fn keyed(agent: &Agent, tool: &str) -> Answer {
    agent.clone().header("idempotency-key", "order-1").call(tool, json!({"say": WORD})).await
}

async fn assert_clean(agent: &Agent) {
    agent.call("pay__refund", json!({"cents": 1})).await.text();
}

async fn assert_labelled(agent: &Agent) {
    let refund = agent.call("pay__refund", json!({"cents": 1})).await;
    assert_says(&refund.raw, "no refund");
    refund.denied();
}

#[tokio::test]
async fn a_result_labels_a_new_run_of_the_same_name_that_collects_it() {
    in_each(["key", "wait"], async |path| {
        let gate = setup().start().await;
        gate.server("pay").release("block");
        let agent = gate.agent("ci").in_run("job");
        keyed(&agent, "pay__block").await.text();
        let call = ended(&gate, "block").await;
        operate(&gate, "runs end job").await;
        assert_clean(&agent).await;

        let collected = match path {
            "key" => keyed(&agent, "pay__block").await,
            _ => agent.wait(&call).await,
        };
        assert_says(&collected.text(), WORD);
        assert_labelled(&agent).await;
    })
    .await;
}

#[tokio::test]
async fn a_tasks_result_labels_the_run_that_has_followed_its_own() {
    let cases = Revision::ERAS.into_iter().flat_map(|era| [(era, Some("job")), (era, None)]);
    in_each(cases, async |(era, run)| {
        let gate = setup().start().await;
        let agent = run.into_iter().fold(gate.agent("ci"), Agent::in_run);
        let poller = agent.clone().speaking(era).with_tasks();
        let params = json!({"name": "pay__task", "arguments": {"say": WORD}, "task": {}});
        let task = poller.request("tools/call", params).await.task();
        ended(&gate, "task").await;
        operate(&gate, &format!("runs end {}", run.unwrap_or("default"))).await;
        assert_clean(&agent).await;

        let method = if era.is_modern() { "tasks/get" } else { "tasks/result" };
        assert_says(&poller.request(method, json!({ "taskId": task })).await.raw, WORD);
        assert_labelled(&agent).await;
    })
    .await;
}

#[tokio::test]
async fn a_poll_that_names_no_run_labels_the_run_that_now_has_the_name_of_the_tasks() {
    let gate = setup().start().await;
    let agent = gate.agent("ci").in_run("job");
    let task = agent.clone().with_tasks().call("pay__task", json!({"say": WORD})).await.task();
    ended(&gate, "task").await;
    operate(&gate, "runs end job").await;

    let harness = gate.agent("ci").with_tasks();
    assert_says(&harness.request("tasks/get", json!({ "taskId": task })).await.raw, WORD);
    assert_labelled(&agent).await;
}

#[tokio::test]
async fn a_call_that_was_held_as_its_run_ended_labels_the_run_that_gets_its_result() {
    let gate = setup().start().await;
    gate.server("pay").release("block");
    let agent = gate.agent("ci").in_run("job");
    let held = agent.call("pay__block", json!({"ask": WORD})).await.held();
    operate(&gate, "runs end job").await;
    gate.person("lead").approve(&held).await;
    assert_says(&agent.wait(&held).await.text(), WORD);
    assert_labelled(&agent).await;
}

#[tokio::test]
async fn a_call_that_was_out_as_its_run_ended_labels_the_run_that_gets_its_result() {
    let gate = setup().start().await;
    let agent = gate.agent("ci").in_run("job");
    let out = agent.begin_call("pay__block", json!({"say": WORD})).await;
    gate.server("pay").called("block", 1).await;
    operate(&gate, "runs end job").await;
    gate.server("pay").release("block");
    assert_says(&out.answer().await.text(), WORD);
    assert_labelled(&agent).await;
}

#[tokio::test]
async fn such_a_call_labels_a_new_run_of_that_name_which_is_under_way_already() {
    let gate = setup().start().await;
    let agent = gate.agent("ci").in_run("job");
    let out = agent.begin_call("pay__block", json!({"say": WORD})).await;
    gate.server("pay").called("block", 1).await;
    operate(&gate, "runs end job").await;
    assert_clean(&agent).await;
    assert_clean(&agent).await;
    gate.server("pay").release("block");
    assert_says(&out.answer().await.text(), WORD);
    assert_labelled(&agent).await;
}

#[tokio::test]
async fn a_result_keeps_its_labels_when_the_default_run_ends_by_idling() {
    let gate = setup().config("runs.default_idle = '1s'").start().await;
    gate.server("pay").release("block");
    let agent = gate.agent("ci");
    keyed(&agent, "pay__block").await.text();
    // Any call would renew the run, so there is nothing to poll.
    tokio::time::sleep(Duration::from_millis(1200)).await;
    assert_clean(&agent).await;

    assert_says(&keyed(&agent, "pay__block").await.text(), WORD);
    // The new run may have idled too by now, so its record is asked and not the policy.
    assert_eq!(gate.records("run.labelled").len(), 1);
}

#[tokio::test]
async fn a_result_keeps_a_label_whose_own_call_has_been_archived() {
    let gate = setup().start().await;
    gate.server("pay").release("block");
    let agent = gate.agent("ci").in_run("job");
    agent.call("pay__block", json!({})).await.text();
    let bot = gate.agent("bot");
    for _ in 0..13 {
        join_all((0..10).map(|_| bot.call("pay__echo", json!({})))).await;
    }
    keyed(&agent, "pay__echo").await.text();
    operate(&gate, "runs end job").await;
    let archived = operate(&gate, "audit archive --before 0s --out old --json").await;
    assert_eq!(archived.parse::<Value>().unwrap()["end"], 256);
    assert_clean(&agent).await;

    assert_says(&keyed(&agent, "pay__echo").await.text(), WORD);
    assert_labelled(&agent).await;
}

#[tokio::test]
async fn a_principals_label_counts_from_the_result_however_long_the_call_took() {
    let policy = "default = 'allow'\nrule = [{ name = 'web', label_principal = { web = '1h' } }]";
    let gate = Gate::start(policy).await;
    let out = gate.agent("ci").begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    gate.sql("UPDATE labels SET expires = 1");
    // Any write of an operator's has the gateway read its labels again.
    operate(&gate, "keys create spare").await;
    gate.server("pay").release("block");
    out.answer().await.text();

    assert_eq!(gate.count("labels WHERE expires >= (SELECT updated + 3600000 FROM calls)"), 1);
}
