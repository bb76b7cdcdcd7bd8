//! Under a stop, no result reaches an agent by any path. None is lost either.

use lockgate_tests::{ALLOW_ALL, Agent, Answer, Gate, Revision, json};

use super::{STOPPED, STOPS, WORD, assert_omits, assert_says};
use super::{ended, in_each, in_run, operate, resume};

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
