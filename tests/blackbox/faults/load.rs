//! Mixed traffic, from clients and approvers who carry on whatever becomes of the gateway.
//!
//! A job is one thing that a client wants done, at most once. Its number is its call's argument and
//! its run's name, so the server's ledger and the log can be compared without trusting either.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use lockgate_tests::{
    Agent, Answer, Gate, Mock, Person, Raw, Revision, Setup, Tool, Value, eventually, json, soon,
};
use tokio::net::TcpStream;
use tokio::sync::watch;

const CLIENTS: usize = 12;
const POLICY: &str = r#"
    default = "allow"
    rule = [
        { name = "refunds", tools = ["*/refund"], effect = "ask" },
        { name = "no wiping", tools = ["*/wipe"], effect = "deny" },
        { name = "one notice", tools = ["*/notify"], once = "24h" },
    ]
"#;
/// One of each era.
pub(super) const SERVERS: [&str; 2] = ["pay", "mail"];
/// What a server answers to a failing job, once it has run it.
const STATUSES: [u16; 4] = [400, 409, 429, 500];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Allowed, and sent once, answered or not.
    Plain,
    /// Allowed, and repeated under an idempotency key until it is answered.
    Retried,
    /// The same, at a tool that takes its time.
    Slow,
    /// The same, at a tool that its server runs as a task.
    ServerTask,
    Denied,
    /// Held, and approved while its caller waits.
    Awaited,
    /// Held, approved, and then repeated.
    Repeated,
    /// Held as a task, and approved.
    Polled,
    Rejected,
    /// As `Repeated`, but its server runs it and then answers with an HTTP error.
    FailingApproved,
    /// Fails in the same way, and is repeated three times under a `once` rule.
    FailingOnce,
    /// The same, under an idempotency key.
    FailingKeyed,
}

/// All that a job's client and its approver have heard.
#[derive(Debug, Clone)]
pub(super) struct Job {
    pub(super) number: u64,
    pub(super) kind: Kind,
    /// The call that the client was told is held.
    pub(super) held: Option<String>,
    /// Whether the approver was told that their vote counts.
    pub(super) acknowledged: bool,
    /// `completed` for a result, or else the state that the client was last told.
    pub(super) outcome: Option<String>,
    /// Whether the last word that the client had was that nothing has run.
    pub(super) told_unrun: bool,
}

pub(super) struct Load {
    agent: Agent,
    /// Each request goes to the next of these.
    replicas: Vec<Replica>,
    turn: Cell<usize>,
    next_job: Cell<u64>,
    answers: watch::Sender<u64>,
}

struct Replica {
    url: String,
    approver: Person,
    /// The clients' requests that it has not answered yet.
    open: Cell<u32>,
}

struct Client<'a> {
    load: &'a Load,
    era: Revision,
    agent: Agent,
    told_unrun: bool,
}

impl Kind {
    const ALL: [Self; 12] = [
        Self::Plain,
        Self::Awaited,
        Self::Retried,
        Self::Repeated,
        Self::Slow,
        Self::Polled,
        Self::Denied,
        Self::ServerTask,
        Self::Rejected,
        Self::FailingApproved,
        Self::FailingOnce,
        Self::FailingKeyed,
    ];

    pub(super) fn is_approved(self) -> bool {
        matches!(self, Self::Awaited | Self::Repeated | Self::Polled | Self::FailingApproved)
    }

    pub(super) fn fails(self) -> bool {
        matches!(self, Self::FailingApproved | Self::FailingOnce | Self::FailingKeyed)
    }

    fn tool(self) -> &'static str {
        match self {
            Self::Plain | Self::Retried | Self::FailingKeyed => "echo",
            Self::FailingOnce => "notify",
            Self::Slow => "slow",
            Self::ServerTask => "task",
            Self::Denied => "wipe",
            Self::Awaited
            | Self::Repeated
            | Self::Polled
            | Self::Rejected
            | Self::FailingApproved => "refund",
        }
    }
}

impl Job {
    fn new(number: u64) -> Self {
        let kind = Kind::ALL[number as usize % Kind::ALL.len()];
        Self { number, kind, held: None, acknowledged: false, outcome: None, told_unrun: false }
    }

    pub(super) fn run(&self) -> String {
        format!("job-{}", self.number)
    }

    fn call(&self) -> Value {
        // Each kind meets each server and each status in turn.
        let round = self.number as usize / Kind::ALL.len();
        let turn = round + self.number as usize;
        let server = SERVERS[turn % SERVERS.len()];
        let mut call = json!({
            "name": format!("{server}__{}", self.kind.tool()),
            "arguments": { "job": self.number },
            "_meta": { "lockgate/run": self.run() },
        });
        if self.kind.fails() {
            let turn = round / SERVERS.len() + self.kind as usize;
            call["arguments"]["status"] = STATUSES[turn % STATUSES.len()].into();
        }
        match self.kind {
            Kind::Retried | Kind::Slow | Kind::ServerTask | Kind::FailingKeyed => {
                call["_meta"]["lockgate/idempotencyKey"] = self.run().into();
            }
            Kind::Polled => call["task"] = json!({}),
            _ => {}
        }
        call
    }
}

impl Load {
    /// The servers for this traffic, in the order of [`SERVERS`].
    pub(super) fn servers() -> [Mock; 2] {
        let slow = |name| Tool::new(name).taking(Duration::from_millis(25));
        let tools = ["echo", "notify", "refund", "wipe"].map(Tool::new);
        let tools = tools.into_iter().chain([slow("slow"), slow("task").as_task()]);
        [Mock::modern(), Mock::legacy()].map(|mock| {
            // By now the call is in the ledger, where it counts as an execution.
            mock.intercept(|seen| {
                let status = seen.params()["arguments"]["status"].as_u64()?;
                Some(Raw::new(status.try_into().unwrap(), "text/plain", "No valid session"))
            });
            mock.offering(tools.clone())
        })
    }

    /// A gateway that is fit for this traffic.
    pub(super) fn setup(servers: &[Mock; 2]) -> Setup {
        // A repeat whose first outcome was delivered but never heard is held anew, and left so.
        let mut setup = Gate::setup().policy(POLICY).config("limits.held_calls = 10000");
        for (name, mock) in SERVERS.into_iter().zip(servers) {
            setup = setup.server(name, mock.clone());
        }
        setup
    }

    pub(super) fn on(gates: &[Gate]) -> Self {
        let replica = |gate: &Gate| Replica {
            url: gate.url("/mcp"),
            approver: gate.person("lead"),
            open: Cell::new(0),
        };
        Self {
            agent: gates[0].agent("ci"),
            replicas: gates.iter().map(replica).collect(),
            turn: Cell::new(0),
            next_job: Cell::new(0),
            answers: watch::Sender::new(0),
        }
    }

    /// Begins jobs for as long as `trouble` lasts, and sees each to its end.
    pub(super) async fn during(&self, trouble: impl Future<Output = ()>) -> Vec<Job> {
        let is_over = Cell::new(false);
        let work = async |era| {
            let mut client = Client {
                load: self,
                era,
                agent: self.agent.clone().speaking(era),
                told_unrun: false,
            };
            let mut jobs = Vec::new();
            while jobs.is_empty() || !is_over.get() {
                let mut job = Job::new(self.next_job.replace(self.next_job.get() + 1));
                client.pursue(&mut job).await;
                jobs.push(job);
            }
            jobs
        };
        let clients = join_all(Revision::ERAS.into_iter().cycle().take(CLIENTS).map(work));
        let trouble = async {
            trouble.await;
            is_over.set(true);
        };
        tokio::join!(clients, trouble).0.concat()
    }

    /// Waits until clients have had that many more answers, of any kind.
    pub(super) async fn answers(&self, more: u64) {
        let mut answers = self.answers.subscribe();
        let goal = *answers.borrow() + more;
        soon("answers", answers.wait_for(|count| *count >= goal)).await.unwrap();
    }

    /// Waits until that replica owes a client an answer, as it nearly always does.
    pub(super) async fn reaches(&self, replica: usize) {
        let open = &self.replicas[replica].open;
        eventually("an open request", async || (open.get() > 0).then_some(())).await;
    }

    fn next_replica(&self) -> &Replica {
        &self.replicas[self.turn.replace(self.turn.get() + 1) % self.replicas.len()]
    }

    async fn request(&self, agent: Agent, method: &str, params: &Value) -> Option<Answer> {
        let replica = self.next_replica();
        replica.open.update(|open| open + 1);
        let answer = agent.at(&replica.url).try_request(method, params.clone()).await;
        replica.open.update(|open| open - 1);
        if answer.is_none() && self.replicas.len() == 1 {
            // Knocking costs less than making whole requests to a gateway that is away.
            let address = replica.url.split('/').nth(2).unwrap();
            eventually("the gateway", async || TcpStream::connect(address).await.ok()).await;
        }
        answer
    }

    /// Returns false if the vote is refused, as it is after one whose acknowledgement was lost.
    async fn vote(&self, call: &str, verdict: &str) -> bool {
        let path = format!("/approvals/{call}/{verdict}");
        let status = async || {
            let response = self.next_replica().approver.http("POST", &path).try_send().await?;
            Some(response.status).filter(|it| *it < 500)
        };
        eventually("an answer to a vote", status).await == 200
    }
}

impl Client<'_> {
    async fn pursue(&mut self, job: &mut Job) {
        let call = job.call();
        job.outcome = match job.kind {
            Kind::Plain => {
                // A call that is denied begins the run. So this one is ordinary, and takes no turn.
                let mut denied = call.clone();
                denied["name"] = format!("{}__wipe", SERVERS[0]).into();
                self.insist("tools/call", &denied, outcome).await;
                self.ask("tools/call", &call).await.as_ref().and_then(outcome)
            }
            Kind::Retried | Kind::Slow | Kind::ServerTask | Kind::Denied => {
                Some(self.insist("tools/call", &call, outcome).await)
            }
            Kind::FailingOnce | Kind::FailingKeyed => {
                self.insist("tools/call", &call, outcome).await;
                self.insist("tools/call", &call, outcome).await;
                Some(self.insist("tools/call", &call, outcome).await)
            }
            Kind::Awaited
            | Kind::Repeated
            | Kind::Polled
            | Kind::Rejected
            | Kind::FailingApproved => {
                let held = self.insist("tools/call", &call, held).await;
                job.held = Some(held.clone());
                Some(self.pursue_held(job, &held).await)
            }
        };
        job.told_unrun = job.outcome.is_some() && self.told_unrun;
    }

    async fn pursue_held(&mut self, job: &mut Job, held: &str) -> String {
        let wait = json!({ "name": "lockgate__wait", "arguments": { "id": held } });
        let vote = self.load.vote(held, if job.kind.is_approved() { "approve" } else { "reject" });
        if job.kind == Kind::Awaited {
            let patient = self.agent.clone().hold(5);
            job.acknowledged =
                tokio::join!(self.load.request(patient, "tools/call", &wait), vote).1;
        } else {
            job.acknowledged = vote.await;
        }
        if matches!(job.kind, Kind::Repeated | Kind::FailingApproved) {
            self.insist("tools/call", &job.call(), outcome).await;
        } else if job.kind == Kind::Polled {
            self.insist("tasks/get", &json!({ "taskId": held }), task_stands_still).await;
        }
        self.insist("tools/call", &wait, outcome).await
    }

    /// Repeats a request until `read` makes something of its answer.
    async fn insist<T>(
        &mut self,
        method: &str,
        params: &Value,
        read: fn(&Answer) -> Option<T>,
    ) -> T {
        let what = format!("an end to {method} {params}");
        eventually(&what, async || read(&self.ask(method, params).await?)).await
    }

    async fn ask(&mut self, method: &str, params: &Value) -> Option<Answer> {
        let is_for_a_task = params.get("task").or(params.get("taskId")).is_some();
        let agent =
            if is_for_a_task { self.agent.clone().with_tasks() } else { self.agent.clone() };
        let answer = self.load.request(agent, method, params).await?;
        self.load.answers.send_modify(|count| *count += 1);
        self.told_unrun = answer.raw.contains("Nothing has run");
        if answer.status == 404 {
            self.agent = self.load.agent.clone().speaking(self.era);
        }
        Some(answer).filter(|it| it.status == 200)
    }
}

/// Nothing while the call is on its way, or if the store has failed.
fn outcome(answer: &Answer) -> Option<String> {
    let result = answer.message.get("result")?;
    if result["isError"] != true {
        return Some("completed".into());
    }
    let state = result["_meta"]["lockgate/call"]["state"].as_str();
    let state = state.or(answer.raw.contains("no call with that id").then_some("lost"))?;
    (!["approved", "started"].contains(&state)).then(|| state.to_owned())
}

fn held(answer: &Answer) -> Option<String> {
    let result = &answer.message["result"];
    let ids =
        [&result["_meta"]["lockgate/call"]["id"], &result["taskId"], &result["task"]["taskId"]];
    ids.into_iter().find_map(Value::as_str).map(str::to_owned)
}

/// Whether a task that was voted on has ended, is gone, or is held as if nobody had voted.
fn task_stands_still(answer: &Answer) -> Option<()> {
    let has_ended = answer.message["result"].get("status").is_some_and(|it| it != "working");
    let is_gone = answer.message["error"]["code"] == -32602;
    (has_ended || is_gone || answer.raw.contains("held for approval")).then_some(())
}
