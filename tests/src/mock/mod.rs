//! An MCP server in the test's own process, which does as the test says.

mod call;
mod http;
mod ledger;
mod protocol;
mod stdio;
mod task;
mod tool;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
pub use ledger::Seen;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
pub use tool::Tool;

use self::ledger::Ledger;
use self::tool::Reply;
use crate::{Port, Revision, built, merge};

/// How a mock is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    /// Streamable HTTP, with replies as SSE.
    Http,
    /// The same, with replies as JSON.
    Json,
    /// As `Http`, over TLS with a certificate from a private authority.
    Https,
    /// The old HTTP with SSE.
    OldSse,
    /// A process that the gateway starts, which relays its stdin and stdout to the mock.
    Stdio,
}

/// Bytes that a mock sends in place of its own reply.
#[derive(Debug, Clone)]
pub struct Raw {
    /// The HTTP status.
    pub status: u16,
    /// The HTTP `Content-Type`.
    pub content_type: &'static str,
    /// The body, or what is written to stdout.
    pub chunks: Vec<Bytes>,
    /// Whether the HTTP body never ends.
    pub stays_open: bool,
    /// Further HTTP headers.
    pub headers: Vec<(&'static str, String)>,
    /// Whether the connection or the process ends, in place of all this.
    pub hangs_up: bool,
}

/// A server of one revision. It offers [`Tool::standard`], the prompt `help`, the resource
/// `mock://readme` and the template `mock://notes/{name}`. Clones are the same server.
#[derive(Clone)]
pub struct Mock(Arc<Shared>);

struct Shared {
    transport: Transport,
    port: Port,
    folder: TempDir,
    ledger: watch::Sender<Ledger>,
    state: Mutex<State>,
}

type Hook = Arc<dyn Fn(&Seen) -> Option<Raw> + Send + Sync>;
/// Carries messages to one HTTP response, or to one process.
type Outlet = mpsc::UnboundedSender<Value>;

#[derive(Default)]
struct State {
    revision: Option<Revision>,
    is_modern_too: bool,
    tools: Vec<Tool>,
    patches: HashMap<String, Value>,
    hook: Option<Hook>,
    releases: HashMap<String, Arc<Semaphore>>,
    /// Each legacy session, with its standing stream.
    sessions: HashMap<String, Option<Outlet>>,
    /// The id and stream of each `subscriptions/listen`.
    listeners: Vec<(Value, Outlet)>,
    running: HashMap<(Option<String>, String), CancellationToken>,
    questions: HashMap<String, oneshot::Sender<Value>>,
    suspended: HashMap<String, call::Suspended>,
    tasks: HashMap<String, watch::Sender<task::Task>>,
    listener: Option<(CancellationToken, JoinHandle<()>)>,
    names: u64,
}

impl Mock {
    /// A modern server over HTTP.
    pub fn modern() -> Self {
        Self::new(Revision::MODERN, Transport::Http)
    }

    /// A server of the latest legacy revision over HTTP.
    pub fn legacy() -> Self {
        Self::new(Revision::LEGACY, Transport::Http)
    }

    /// A server that listens from now on.
    pub fn new(revision: Revision, transport: Transport) -> Self {
        let state = State { revision: Some(revision), tools: Tool::standard(), ..State::default() };
        let mock = Self(Arc::new(Shared {
            transport,
            port: Port::reserve(),
            folder: tempfile::Builder::new().prefix("lockgate-mock-").tempdir().unwrap(),
            ledger: watch::Sender::default(),
            state: Mutex::new(state),
        }));
        mock.come_back();
        mock
    }

    /// Has a legacy mock answer modern requests too, though not about tasks.
    pub fn modern_too(self) -> Self {
        self.state().is_modern_too = true;
        self
    }

    /// Offers these tools and no others.
    pub fn offering(self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.set_tools(tools);
        self
    }

    /// Merges `members` into every result of `method`. `greeting` stands for either era's.
    pub fn patching(self, method: &str, members: Value) -> Self {
        self.state().patches.insert(method.to_owned(), members);
        self
    }

    /// Replaces the tools, and announces it.
    pub fn set_tools(&self, tools: impl IntoIterator<Item = Tool>) {
        self.state().tools = tools.into_iter().collect();
        self.announce("notifications/tools/list_changed", json!({}));
    }

    /// Sends a notification on every stream that belongs to no call.
    pub fn announce(&self, method: &str, params: Value) {
        let state = self.state();
        let mut message = protocol::notification(method, params);
        for stream in state.sessions.values().flatten() {
            let _ = stream.send(message.clone());
        }
        for (id, stream) in &state.listeners {
            message["params"]["_meta"] = json!({ "io.modelcontextprotocol/subscriptionId": id });
            let _ = stream.send(message.clone());
        }
    }

    /// Shows `hook` each message as it arrives. What it returns is sent in place of the reply.
    pub fn intercept(&self, hook: impl Fn(&Seen) -> Option<Raw> + Send + Sync + 'static) {
        self.state().hook = Some(Arc::new(hook));
    }

    /// Lets one blocking step of that tool pass, now or when it is reached.
    pub fn release(&self, tool: &str) {
        self.releases(tool).add_permits(1);
    }

    /// Lets every blocking step of that tool pass, from now on.
    pub fn release_all(&self, tool: &str) {
        self.releases(tool).close();
    }

    /// Stops listening, breaks every connection and forgets every session. A process exits with 1.
    pub async fn go_down(&self) {
        let (stop, listener) = self.state().listener.take().expect("the mock is down");
        stop.cancel();
        listener.await.unwrap();
        self.forget_sessions();
    }

    /// Listens again, in the same place.
    pub fn come_back(&self) {
        let stop = CancellationToken::new();
        let listener = match self.0.transport {
            Transport::Stdio => stdio::listen(self, &stop),
            _ => http::listen(self, &stop),
        };
        self.state().listener = Some((stop, listener));
    }

    /// Forgets its sessions, as a server does that was restarted.
    pub fn forget_sessions(&self) {
        self.state().sessions.clear();
    }

    /// Speaks only that revision from now on.
    pub fn speak(&self, revision: Revision) {
        let mut state = self.state();
        state.revision = Some(revision);
        state.sessions.clear();
        state.listeners.clear();
    }

    /// Where an HTTP mock listens.
    pub fn url(&self) -> String {
        let scheme = if self.0.transport == Transport::Https { "https" } else { "http" };
        format!("{scheme}://{}/mcp", self.0.port.address())
    }

    /// The PEM file of an HTTPS mock's authority.
    pub fn ca_file(&self) -> PathBuf {
        self.0.folder.path().join("ca.pem")
    }

    /// Its entry under `servers` in a config.
    pub fn config(&self) -> Value {
        match self.0.transport {
            Transport::Stdio => json!({ "command": built("mock-stdio"), "args": [self.socket()] }),
            Transport::Https => json!({ "url": self.url(), "ca_file": self.ca_file() }),
            _ => json!({ "url": self.url() }),
        }
    }

    /// Notes a message, and shows it to the hook.
    fn arrived(&self, seen: &Seen) -> Option<Raw> {
        let hook = self.state().hook.clone();
        let raw = hook.and_then(|hook| hook(seen));
        self.note(|ledger| ledger.seen.push(seen.clone()));
        raw
    }

    fn patched(&self, method: &str, mut result: Value) -> Value {
        if let Some(members) = self.state().patches.get(method) {
            merge(&mut result, members.clone());
        }
        result
    }

    fn socket(&self) -> PathBuf {
        self.0.folder.path().join("socket")
    }

    fn releases(&self, tool: &str) -> Arc<Semaphore> {
        let closed = || Arc::new(Semaphore::new(0));
        self.state().releases.entry(tool.to_owned()).or_insert_with(closed).clone()
    }

    fn fresh_name(&self, kind: &str) -> String {
        let mut state = self.state();
        state.names += 1;
        format!("mock-{kind}-{}", state.names)
    }

    fn revision(&self) -> Revision {
        self.state().revision.unwrap()
    }

    fn revision_for(&self, seen: &Seen) -> Revision {
        let is_modern = self.state().is_modern_too && seen.is_modern();
        if is_modern { Revision::MODERN } else { self.revision() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }
}

impl Raw {
    /// A body of that type, in one chunk. Over stdio it needs its own line end.
    pub fn new(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self {
            status,
            content_type,
            chunks: vec![body.into()],
            stays_open: false,
            headers: Vec::new(),
            hangs_up: false,
        }
    }

    /// The response to `request` whose result is that JSON text.
    pub fn result(request: &Seen, result: impl fmt::Display) -> Self {
        let id = &request.message["id"];
        let line = format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{result}}}\n");
        Self::new(200, "application/json", line)
    }

    /// An HTTP redirect.
    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new(status, "text/plain", "").with_header("location", location)
    }

    /// Adds an HTTP header.
    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// The end of the connection or the process, with no reply.
    pub fn hang_up() -> Self {
        Self { hangs_up: true, ..Self::silence() }
    }

    /// No reply, ever.
    pub fn silence() -> Self {
        Self { chunks: Vec::new(), stays_open: true, ..Self::new(200, "text/event-stream", "") }
    }
}

impl fmt::Debug for Mock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {} mock over {:?}", self.revision().0, self.0.transport)
    }
}
