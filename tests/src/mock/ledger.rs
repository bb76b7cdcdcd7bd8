//! What a mock has seen.

use http::HeaderMap;
use serde_json::Value;

use crate::{Mock, soon};

/// A message, or an HTTP request without one, as it reached a mock.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    /// The JSON-RPC method; `response`; or `GET` or `DELETE`.
    pub method: String,
    /// The bytes.
    pub raw: String,
    /// The message; null if there is none.
    pub message: Value,
    /// The HTTP headers; none over stdio.
    pub headers: HeaderMap,
    /// The HTTP path; empty over stdio.
    pub path: String,
    /// The legacy session, or the id of the process.
    pub session: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) seen: Vec<Seen>,
    /// The tool of each execution. A later round of a call is not another one.
    pub(super) executions: Vec<String>,
    pub(super) cancelled: Vec<Value>,
    pub(super) processes: Vec<Value>,
}

impl Seen {
    /// The message's parameters.
    pub fn params(&self) -> &Value {
        &self.message["params"]
    }

    /// Whether it is a request of the modern revision.
    pub fn is_modern(&self) -> bool {
        self.params()["_meta"].get(super::protocol::VERSION).is_some()
    }

    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn new(raw: String, session: Option<String>) -> Self {
        let message: Value = serde_json::from_str(&raw).unwrap_or_default();
        let method = message["method"].as_str().unwrap_or("response").to_owned();
        Self { method, raw, message, session, ..Self::default() }
    }
}

impl Mock {
    /// How often that tool has begun to run.
    pub fn calls(&self, tool: &str) -> usize {
        self.0.ledger.borrow().executions.iter().filter(|it| *it == tool).count()
    }

    /// Waits until that tool has begun to run `times` times.
    pub async fn called(&self, tool: &str, times: usize) {
        let nth = |ledger: &Ledger| {
            ledger.executions.iter().filter(|it| *it == tool).nth(times - 1).map(drop)
        };
        self.until(&format!("call {times} of {tool}"), nth).await;
    }

    /// All that has arrived with a method that begins with `method`.
    pub fn seen(&self, method: &str) -> Vec<Seen> {
        let ledger = self.0.ledger.borrow();
        ledger.seen.iter().filter(|it| it.method.starts_with(method)).cloned().collect()
    }

    /// Waits for the `nth` message with that method, counting from 1.
    pub async fn sees(&self, method: &str, nth: usize) -> Seen {
        let find = |ledger: &Ledger| {
            ledger.seen.iter().filter(|it| it.method == method).nth(nth - 1).cloned()
        };
        self.until(&format!("{method} number {nth}"), find).await
    }

    /// Waits for the id of the first request that is cancelled, by a notification or by hanging up.
    pub async fn cancelled(&self) -> Value {
        self.until("a cancellation", |ledger| ledger.cancelled.first().cloned()).await
    }

    /// The `pid` and `env` of each process that has been started for a stdio mock.
    pub fn processes(&self) -> Vec<Value> {
        self.0.ledger.borrow().processes.clone()
    }

    pub(super) fn note(&self, entry: impl FnOnce(&mut Ledger)) {
        self.0.ledger.send_modify(entry);
    }

    async fn until<T>(&self, what: &str, find: impl Fn(&Ledger) -> Option<T>) -> T {
        let mut changes = self.0.ledger.subscribe();
        let ledger = soon(what, changes.wait_for(|ledger| find(ledger).is_some())).await;
        find(&ledger.unwrap()).unwrap()
    }
}
