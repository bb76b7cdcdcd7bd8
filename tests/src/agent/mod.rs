//! An MCP client that hides nothing of the protocol.

mod answer;
mod pending;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use answer::Answer;
pub use pending::Pending;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::http::Request;
use crate::patience::PATIENCE;
use crate::{Revision, TASKS, each, merge};

const HOLD: &str = "lockgate-hold";

/// A client of any revision. A legacy one shakes hands at its first request; clones share that.
///
/// Unless told to [`hold`](Self::hold), it sends `Lockgate-Hold: 0`, so that a held call is
/// answered at once, while [`wait`](Self::wait) waits for the outcome.
#[derive(Debug, Clone)]
pub struct Agent {
    url: String,
    revision: Revision,
    name: String,
    capabilities: Value,
    /// A header with no value is not sent.
    headers: BTreeMap<String, Option<String>>,
    handshake: Arc<OnceCell<Answer>>,
    requests: Arc<AtomicU64>,
}

impl Agent {
    /// A modern client with no credential and no capabilities.
    pub fn new(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            revision: Revision::MODERN,
            name: "test-agent".to_owned(),
            capabilities: json!({}),
            headers: BTreeMap::new(),
            handshake: Arc::default(),
            requests: Arc::default(),
        }
    }

    /// Speaks that revision, in a new session.
    pub fn speaking(self, revision: Revision) -> Self {
        Self { revision, handshake: Arc::default(), ..self }
    }

    /// Uses another route, such as `/mcp/pay`.
    pub fn on(self, path: &str) -> Self {
        let origin: Vec<_> = self.url.split('/').take(3).collect();
        Self { url: origin.join("/") + path, ..self }
    }

    /// Sends to another replica, in the same session.
    pub fn at(self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self }
    }

    /// Gives that name as its own.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// Declares further capabilities.
    pub fn declaring(mut self, capabilities: Value) -> Self {
        merge(&mut self.capabilities, capabilities);
        self
    }

    /// Declares Tasks, in the form of the revision that it speaks by now.
    pub fn with_tasks(self) -> Self {
        let modern = self.revision.is_modern();
        self.declaring(if modern {
            json!({"extensions": {TASKS: {}}})
        } else {
            json!({"tasks": {}})
        })
    }

    /// Names its run.
    pub fn in_run(self, run: &str) -> Self {
        self.header("lockgate-run", run)
    }

    /// Waits that long for an approval or a server's task.
    pub fn hold(self, seconds: u64) -> Self {
        self.header(HOLD, &seconds.to_string())
    }

    /// Sends that credential.
    pub fn bearer(self, secret: &str) -> Self {
        self.header("authorization", &format!("Bearer {secret}"))
    }

    /// Sends a header with every request.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_lowercase(), Some(value.to_owned()));
        self
    }

    /// Never sends that header.
    pub fn without(mut self, name: &str) -> Self {
        self.headers.insert(name.to_lowercase(), None);
        self
    }

    /// Calls a tool.
    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.begin_call(tool, arguments).await.answer().await
    }

    /// Calls `lockgate__wait`.
    pub async fn wait(&self, call: &str) -> Answer {
        let mut agent = self.clone();
        agent.headers.entry(HOLD.into()).or_insert(Some(PATIENCE.as_secs().to_string()));
        agent.call("lockgate__wait", json!({ "id": call })).await
    }

    /// The names of the tools that it is offered.
    pub async fn tools(&self) -> Vec<String> {
        each(&self.request("tools/list", json!({})).await.result()["tools"], "name")
    }

    /// The result of `server/discover` or of its `initialize`.
    pub async fn greeting(&self) -> Value {
        match self.handshake().await {
            Some(answer) => answer.result(),
            None => self.request("server/discover", json!({})).await.result(),
        }
    }

    /// Sends a request, and waits for its answer.
    pub async fn request(&self, method: &str, params: Value) -> Answer {
        self.begin(method, params).await.answer().await
    }

    /// The same; none if the handshake or the connection fails.
    pub async fn try_request(&self, method: &str, params: Value) -> Option<Answer> {
        if !self.revision.is_modern() {
            self.handshake.get_or_try_init(|| self.initialize()).await.ok()?;
        }
        self.begin(method, params).await.try_answer().await
    }

    /// Calls a tool, and does not wait.
    pub async fn begin_call(&self, tool: &str, arguments: Value) -> Pending {
        self.begin("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// Sends a request, and does not wait.
    pub async fn begin(&self, method: &str, params: Value) -> Pending {
        Pending::send(self.post(&self.message(method, params)).await)
    }

    /// Sends a notification, which must be accepted.
    pub async fn notify(&self, method: &str, params: Value) {
        self.tell(&json!({ "jsonrpc": "2.0", "method": method, "params": params })).await;
    }

    /// Answers a request that came to a legacy client.
    pub async fn respond(&self, request: &Value, result: Value) {
        self.tell(&json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).await;
    }

    /// Opens the stream on which list changes and updates of `resources` come.
    pub async fn listen(&self, resources: &[&str]) -> Pending {
        if self.revision.is_modern() {
            let kinds = json!({
                "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true,
                "resourceSubscriptions": resources,
            });
            let mut stream =
                self.begin("subscriptions/listen", json!({"notifications": kinds})).await;
            assert_eq!(stream.next().await["method"], "notifications/subscriptions/acknowledged");
            return stream;
        }
        let response = self.http("GET").await.send().await;
        assert_eq!(response.status, 200, "the stream was refused");
        for uri in resources {
            self.request("resources/subscribe", json!({ "uri": uri })).await.result();
        }
        Pending::read(response)
    }

    /// A request as this client writes it, with a new id.
    pub fn message(&self, method: &str, params: Value) -> Value {
        let id = self.requests.fetch_add(1, Ordering::Relaxed) + 1;
        let mut message = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": {} });
        if self.revision.is_modern() {
            message["params"]["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.revision.0,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
                "io.modelcontextprotocol/clientInfo": { "name": self.name, "version": "1" },
            });
        }
        merge(&mut message["params"], params);
        message
    }

    /// The POST of `message`, to be changed and then given to [`Pending::send`] or [`Answer::to`].
    pub async fn post(&self, message: &Value) -> Request {
        let mut request = self.http("POST").await.json(message);
        if self.revision.is_modern() {
            let name =
                ["name", "uri", "taskId"].iter().find_map(|it| message["params"][it].as_str());
            for (header, value) in [("mcp-method", message["method"].as_str()), ("mcp-name", name)]
            {
                request = value.into_iter().fold(request, |it, value| it.header(header, value));
            }
        }
        request
    }

    /// A request with this client's headers and session, and no body.
    pub async fn http(&self, method: &str) -> Request {
        self.in_session(method, self.handshake().await)
    }

    async fn tell(&self, message: &Value) {
        assert_eq!(self.post(message).await.send().await.status, 202, "refused: {message}");
    }

    async fn handshake(&self) -> Option<&Answer> {
        if self.revision.is_modern() {
            return None;
        }
        let handshake = self.handshake.get_or_try_init(|| self.initialize()).await;
        Some(handshake.unwrap_or_else(|cause| panic!("the handshake failed: {cause}")))
    }

    async fn initialize(&self) -> Result<Answer, String> {
        let params = json!({
            "protocolVersion": self.revision.0,
            "capabilities": self.capabilities,
            "clientInfo": { "name": self.name, "version": "1" },
        });
        let request = self.in_session("POST", None).json(&self.message("initialize", params));
        let answer = Pending::send(request.without("mcp-protocol-version")).try_answer().await;
        let answer = answer.ok_or("no answer")?;
        if answer.message["result"]["protocolVersion"] != self.revision.0 {
            return Err(format!("{} {}", answer.status, answer.raw));
        }
        let done = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        let response = self.in_session("POST", Some(&answer)).json(&done).try_send().await;
        match response.ok_or("no response to its end")?.status {
            202 => Ok(answer),
            status => Err(format!("its end got {status}")),
        }
    }

    fn in_session(&self, method: &str, handshake: Option<&Answer>) -> Request {
        let mut request = Request::new(method, &self.url)
            .header("accept", "application/json, text/event-stream")
            .header(HOLD, "0");
        if self.revision >= Revision("2025-06-18") {
            request = request.header("mcp-protocol-version", self.revision.0);
        }
        if let Some(session) = handshake.and_then(|answer| answer.headers.get("mcp-session-id")) {
            request = request.header("mcp-session-id", session.to_str().unwrap());
        }
        self.headers.iter().fold(request, |request, (name, value)| match value {
            Some(value) => request.header(name, value),
            None => request.without(name),
        })
    }
}
