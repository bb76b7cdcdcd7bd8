//! An outcome waits a day for its caller, and not for ever.

use lockgate_tests::{Agent, Answer, Gate, json};

use super::{ended, pass_hours};

const POLICY: &str = r#"
default = "allow"
rule = [
  { name = "web", tools = ["pay/task"], label = ["untrusted"] },
  { name = "no echo", tools = ["pay/echo"], when = "'untrusted' in run.labels", effect = "deny" },
  { name = "refunds", tools = ["pay/refund"], effect = "ask" },
]"#;

async fn task(agent: &Agent) -> Answer {
    agent.call("pay__task", json!({})).await
}

/// Leaves a call open whose result its caller has not come back for.
async fn abandon(gate: &Gate, agent: &Agent) {
    task(agent).await.in_state("started");
    gate.server("pay").release_all("task");
    ended(gate, "task").await;
}

#[tokio::test]
async fn a_repeat_joins_an_uncollected_result_for_a_day_and_is_a_new_call_after_that() {
    for (hours, executions) in [(23, 1), (25, 2)] {
        let mut gate = Gate::start(POLICY).await;
        let agent = gate.agent("ci").in_run("job");
        abandon(&gate, &agent).await;
        pass_hours(&mut gate, hours).await;
        assert_eq!(task(&agent.hold(60)).await.text(), "{}");
        assert_eq!(gate.server("pay").calls("task"), executions, "after {hours} hours");
    }
}

#[tokio::test]
async fn an_uncollected_result_keeps_the_default_run_for_a_day_and_no_longer() {
    for (hours, has_ended) in [(23, false), (25, true)] {
        let mut gate = Gate::start(POLICY).await;
        gate.configure("runs.default_idle = '1h'");
        let agent = gate.agent("ci");
        abandon(&gate, &agent).await;
        pass_hours(&mut gate, hours).await;
        let echo = agent.call("pay__echo", json!({})).await;
        assert_eq!(echo.result()["isError"] != true, has_ended, "after {hours} hours");
    }
}

#[tokio::test]
async fn a_rejection_that_nobody_has_collected_for_a_day_answers_no_more_repeats() {
    let mut gate = Gate::start(POLICY).await;
    let agent = gate.agent("ci").in_run("job");
    let rejected = agent.call("pay__refund", json!({"cents": 1})).await.held();
    gate.person("lead").reject(&rejected, "Not today").await;
    pass_hours(&mut gate, 25).await;
    assert_ne!(agent.call("pay__refund", json!({"cents": 1})).await.held(), rejected);
    agent.wait(&rejected).await.in_state("rejected");
}
