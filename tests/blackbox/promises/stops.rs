//! Under a stop, no result reaches an agent by any path. None is lost either.

use std::time::Duration;

use lockgate_tests::{ALLOW_ALL, Agent, Answer, Gate, Mock, Raw, Revision, eventually, json};

use super::{STOPPED, STOPS, WORD, assert_omits, assert_says};
use super::{ended, in_each, in_run, operate, pass_hours, resume};

const ONCE: &str =
    "default = 'allow'\nrule = [{ name = 'once', tools = ['pay/block'], once = '1h' }]";

/// How a stored result is collected.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Path {
    Wait,
    Join,
    Key,
    Once,
    TaskGet,
    TaskResult,
}

impl Path {
    const ALL: [Self; 6] =
        [Self::Wait, Self::Join, Self::Key, Self::Once, Self::TaskGet, Self::TaskResult];

    /// A server's task leaves a call open for a client that takes no tasks.
    fn tool(self) -> &'static str {
        if matches!(self, Self::Key | Self::Once) { "block" } else { "task" }
    }

    /// Equal calls are repeats only within one run.
    fn crosses_runs(self) -> bool {
        !matches!(self, Self::Join | Self::Once)
    }

    fn client(self, agent: Agent) -> Agent {
        match self {
            Self::Key => agent.header("idempotency-key", "order-1"),
            Self::TaskGet => agent.with_tasks(),
            Self::TaskResult => agent.speaking(Revision::LEGACY).with_tasks(),
            _ => agent,
        }
    }

    async fn call(self, agent: &Agent) -> Answer {
        let name = format!("pay__{}", self.tool());
        let mut params = json!({"name": name, "arguments": {"say": WORD}});
        if self == Self::TaskResult {
            params["task"] = json!({});
        }
        agent.request("tools/call", params).await
    }

    /// Has a call of the run `job` run to its end, and gives its id.
    async fn store_result(self, gate: &Gate) -> String {
        gate.server("pay").release_all("block");
        self.call(&self.client(gate.agent("ci").in_run("job"))).await.result();
        gate.server("pay").release_all("task");
        ended(gate, self.tool()).await
    }

    async fn collect(self, agent: &Agent, call: &str) -> Answer {
        match self {
            Self::Wait => agent.wait(call).await,
            Self::Join | Self::Key | Self::Once => self.call(agent).await,
            Self::TaskGet => agent.request("tasks/get", json!({ "taskId": call })).await,
            Self::TaskResult => agent.request("tasks/result", json!({ "taskId": call })).await,
        }
    }
}

#[track_caller]
fn assert_withheld(answer: &Answer) {
    assert_omits(&answer.raw, WORD);
    assert_says(&answer.raw, STOPPED);
    assert_omits(&answer.raw, "Nothing has run");
}

#[tokio::test]
async fn a_stored_result_is_withheld_on_every_path_under_each_stop_until_that_is_lifted() {
    let mut cases = Vec::new();
    for path in Path::ALL {
        cases.extend(STOPS.map(|stop| (path, "job", stop)));
        if path.crosses_runs() {
            cases.extend(["runs stop job", "runs stop other"].map(|stop| (path, "other", stop)));
        }
    }
    in_each(cases, async |(path, collecting_run, stop)| {
        let gate = Gate::start(if path == Path::Once { ONCE } else { ALLOW_ALL }).await;
        let collector = path.client(in_run(&gate, collecting_run).await);
        let call = path.store_result(&gate).await;

        operate(&gate, stop).await;
        assert_withheld(&path.collect(&collector, &call).await);

        resume(&gate, stop).await;
        assert_says(&path.collect(&collector, &call).await.raw, WORD);
        assert_eq!(gate.server("pay").calls(path.tool()), 1);
    })
    .await;
}

#[tokio::test]
async fn a_refused_wait_is_no_delivery_so_a_later_repeat_still_joins_its_call() {
    let gate = Gate::start(ALLOW_ALL).await;
    let agent = gate.agent("ci").in_run("job");
    let call = Path::Wait.store_result(&gate).await;
    operate(&gate, "stop --all").await;
    agent.wait(&call).await;
    resume(&gate, "stop --all").await;

    let repeat = Path::Join.call(&agent.hold(60)).await;
    assert_eq!(gate.server("pay").calls("task"), 1);
    assert_says(&repeat.text(), WORD);
}

#[tokio::test]
async fn the_history_is_refused_under_a_stop() {
    in_each(["stop --all", "stop --principal ci", "runs stop job"], async |stop| {
        let gate = Gate::start(ALLOW_ALL).await;
        let agent = gate.agent("ci").in_run("job");
        agent.call("pay__echo", json!({"say": WORD})).await.text();
        operate(&gate, stop).await;
        let refusal = agent.call("lockgate__history", json!({})).await.refusal();
        assert_says(&refusal, STOPPED);
        assert_omits(&refusal, WORD);

        resume(&gate, stop).await;
        assert_says(&agent.call("lockgate__history", json!({})).await.text(), WORD);
    })
    .await;
}

#[tokio::test]
async fn the_result_of_a_call_that_is_out_when_the_stop_comes_is_kept_for_later() {
    in_each(STOPS, async |stop| {
        let gate = Gate::start(ALLOW_ALL).await;
        let agent = gate.agent("ci").in_run("job");
        let out = agent.begin_call("pay__block", json!({"say": WORD})).await;
        gate.server("pay").called("block", 1).await;
        operate(&gate, stop).await;
        gate.server("pay").release("block");
        let answer = out.answer().await;
        assert_withheld(&answer);

        let call = ended(&gate, "block").await;
        assert_says(&answer.refusal(), &call);
        resume(&gate, stop).await;
        assert_says(&agent.wait(&call).await.text(), WORD);
        assert_eq!(gate.server("pay").calls("block"), 1);
    })
    .await;
}

#[tokio::test]
async fn a_stopped_run_cannot_have_another_runs_approved_call_sent() {
    let policy =
        "default = 'allow'\nrule = [{ name = 'ask', tools = ['pay/refund'], effect = 'ask' }]";
    let gate = Gate::start(policy).await;
    let other = in_run(&gate, "other").await;
    let call = gate.agent("ci").in_run("job").call("pay__refund", json!({"cents": 1})).await.held();
    gate.person("lead").approve(&call).await;

    operate(&gate, "runs stop other").await;
    assert_says(&other.wait(&call).await.refusal(), STOPPED);
    assert!(!gate.events(&call).contains(&"call.started".to_owned()));

    resume(&gate, "runs stop other").await;
    assert_eq!(other.wait(&call).await.text(), "refunded 1");
}

#[tokio::test]
async fn a_call_that_is_still_reaching_its_server_when_the_stop_comes_is_not_sent() {
    let gate = Gate::setup().policy(ALLOW_ALL).server("pay", Mock::legacy()).start().await;
    let pay = gate.server("pay");
    let agent = gate.agent("ci");
    agent.call("pay__echo", json!({})).await.text();
    // An idle session is pinged before its next call, and being idle has no event to wait on.
    pay.intercept(|seen| (seen.method == "ping").then(Raw::silence));
    tokio::time::sleep(Duration::from_millis(1100)).await;
    let out = agent.begin_call("pay__refund", json!({"cents": 1})).await;
    pay.sees("ping", 1).await;

    assert_eq!(gate.person("admin").post("/stops", json!({"target": "all"})).await.status, 200);
    let sent_by_then = pay.calls("refund");
    out.answer().await;
    assert_eq!(pay.calls("refund"), sent_by_then);
    assert_eq!(gate.recorded("call.ended", 2).await["detail"]["sent"] == false, sent_by_then == 0);
}

#[tokio::test]
async fn a_withheld_result_outlasts_a_long_stop_though_the_log_keeps_only_its_digest() {
    let setup = Gate::setup().policy(ALLOW_ALL).config("audit.payloads = 'digest'");
    let mut gate = setup.server("pay", Mock::modern()).start().await;
    let agent = in_run(&gate, "job").await;
    let out = agent.begin_call("pay__block", json!({"say": WORD})).await;
    gate.server("pay").called("block", 1).await;
    operate(&gate, "stop --all").await;
    gate.server("pay").release("block");
    assert_withheld(&out.answer().await);

    let delivered = format!("working_copies WHERE call = '{}'", ended(&gate, "echo").await);
    pass_hours(&mut gate, 23).await;
    eventually("the store's tidying", async || (gate.count(&delivered) == 0).then_some(())).await;
    resume(&gate, "stop --all").await;
    assert_says(&agent.wait(&ended(&gate, "block").await).await.text(), WORD);
}
