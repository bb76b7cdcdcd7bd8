//! A real client, whose model the test plays through `tests/clients/drive`.

use std::process::Stdio;

use lockgate_tests::{Gate, Value, json, repository, secret, soon, string};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::{Semaphore, SemaphorePermit};

/// The clients are heavy, and some of their timeouts are short.
static SEATS: Semaphore = Semaphore::const_new(2);

pub(crate) struct Conversation {
    process: Child,
    turns: Lines<BufReader<ChildStdout>>,
    _seat: SemaphorePermit<'static>,
}

/// The model's turn after a call.
pub(crate) struct Told(Value);

impl Conversation {
    /// Starts `client` with the key `ci`, and waits for the model's first turn.
    pub(crate) async fn begin(gate: &Gate, client: &str, options: &[&str]) -> Self {
        let (conversation, tools) = Self::at(&gate.url("/mcp"), client, options).await;
        assert!(tools.contains("pay__refund") && tools.contains("lockgate__wait"), "{tools}");
        conversation
    }

    /// The same at any URL, with the tools that the model is offered.
    pub(crate) async fn at(url: &str, client: &str, options: &[&str]) -> (Self, String) {
        let _seat = SEATS.acquire().await.unwrap();
        let mut command = Command::new(repository().join("tests/clients/drive"));
        command.args([client, "--url", url]).args(options);
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LOCKGATE_KEY", secret("ci"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().unwrap();
        let turns = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut conversation = Self { process, turns, _seat };
        let tools = conversation.turn().await["tools"].to_string();
        (conversation, tools)
    }

    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> Told {
        self.act(json!({ "call": tool, "arguments": arguments })).await
    }

    pub(crate) async fn refund(&mut self, cents: u64) -> Told {
        self.call("pay__refund", json!({ "cents": cents })).await
    }

    pub(crate) async fn wait(&mut self, call: &str) -> Told {
        self.call("lockgate__wait", json!({ "id": call })).await
    }

    pub(crate) async fn shell(&mut self, command: &str) -> Told {
        self.act(json!({ "shell": command })).await
    }

    pub(crate) async fn builtin(&mut self, tool: &str, arguments: Value) -> Told {
        self.act(json!({ "builtin": tool, "arguments": arguments })).await
    }

    /// Ends a turn that is not the last.
    pub(crate) async fn answer(&mut self) -> Told {
        self.act(json!({ "answer": true })).await
    }

    /// Gives the model's last word, after which the client must end well.
    pub(crate) async fn finish(mut self) {
        self.say(json!({ "finish": true })).await;
        let _stdin = self.process.stdin.take();
        assert!(soon("the client's end", self.process.wait()).await.unwrap().success());
    }

    async fn act(&mut self, step: Value) -> Told {
        self.say(step).await;
        Told(self.turn().await)
    }

    async fn say(&mut self, step: Value) {
        let stdin = self.process.stdin.as_mut().unwrap();
        stdin.write_all(format!("{step}\n").as_bytes()).await.unwrap();
    }

    async fn turn(&mut self) -> Value {
        let line = soon("the model's turn", self.turns.next_line()).await.unwrap();
        line.expect("the client has ended").parse().unwrap()
    }
}

impl Told {
    /// Clients wrap a result in words of their own.
    #[track_caller]
    pub(crate) fn says(&self, part: &str) -> &Self {
        let result = string(&self.0["result"]);
        assert!(result.contains(part), "{part:?} is not in: {result}");
        self
    }

    /// What the model was given for its last call, if it has made one.
    pub(crate) fn result(&self) -> Option<&str> {
        self.0["result"].as_str()
    }

    pub(crate) fn offers(&self, tool: &str) -> bool {
        self.0["tools"].as_array().unwrap().contains(&tool.into())
    }

    /// What a hook adds comes apart from the result.
    #[track_caller]
    pub(crate) fn mentions(&self, part: &str) {
        assert!(self.has_read(part), "the model never read {part:?}");
    }

    /// Whether this stands anywhere in the conversation.
    pub(crate) fn has_read(&self, part: &str) -> bool {
        self.0["messages"].to_string().contains(part)
    }
}
