//! What came back for a request.

use http::HeaderMap;
use serde_json::Value;

use crate::http::Request;
use crate::{Pending, string};

const STATE_LOST: &str = "Lockgate: this call ran in a new session";

/// A response. Each accessor fails the test if the response is of another kind.
#[derive(Debug, Clone)]
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The HTTP headers.
    pub headers: HeaderMap,
    /// The response as it was written.
    pub raw: String,
    /// The response; null if it is not JSON.
    pub message: Value,
    /// The notifications and requests that came before it.
    pub before: Vec<Value>,
}

impl Answer {
    /// Sends `request`, and waits for its answer.
    pub async fn to(request: Request) -> Self {
        Pending::send(request).answer().await
    }

    /// The JSON-RPC result.
    #[track_caller]
    pub fn result(&self) -> Value {
        self.member("result")
    }

    /// The JSON-RPC error.
    #[track_caller]
    pub fn error(&self) -> Value {
        self.member("error")
    }

    /// The code of the JSON-RPC error.
    #[track_caller]
    pub fn code(&self) -> i64 {
        self.error()["code"].as_i64().unwrap()
    }

    /// The text of a tool's success.
    #[track_caller]
    pub fn text(&self) -> String {
        assert_ne!(self.result()["isError"], true, "the call failed: {}", self.raw);
        self.content()
    }

    /// The gateway's remark that the caller's last session is gone, which the text leaves out.
    #[track_caller]
    pub fn state_lost(&self) -> Option<String> {
        self.texts().into_iter().find(|text| text.starts_with(STATE_LOST))
    }

    /// The text of a result with `isError`.
    #[track_caller]
    pub fn refusal(&self) -> String {
        assert_eq!(self.result()["isError"], true, "the call did not fail: {}", self.raw);
        self.content()
    }

    /// What the gateway says of a call with no result: its `id`, `state` and `rules`.
    #[track_caller]
    pub fn call(&self) -> Value {
        let data = &self.message["error"]["data"];
        let meta = &self.message["result"]["_meta"];
        let places = [&meta["lockgate/call"], &data["lockgate/call"], data];
        let call = places.into_iter().find(|call| call.get("state").is_some());
        call.unwrap_or_else(|| panic!("no word of the call: {} {}", self.status, self.raw)).clone()
    }

    /// The state of a call with no result.
    #[track_caller]
    pub fn state(&self) -> String {
        string(&self.call()["state"])
    }

    /// The id of a call in that state.
    #[track_caller]
    pub fn in_state(&self, state: &str) -> String {
        assert_eq!(self.state(), state, "{}", self.raw);
        string(&self.call()["id"])
    }

    /// The id of a held call.
    #[track_caller]
    pub fn held(&self) -> String {
        self.in_state("held")
    }

    /// The id of a denied call.
    #[track_caller]
    pub fn denied(&self) -> String {
        self.in_state("denied")
    }

    /// The id of the task that came in place of a result, in either form.
    #[track_caller]
    pub fn task(&self) -> String {
        let result = self.result();
        let id = result.get("task").unwrap_or(&result)["taskId"].as_str();
        id.unwrap_or_else(|| panic!("not a task: {}", self.raw)).to_owned()
    }

    #[track_caller]
    fn member(&self, name: &str) -> Value {
        let Some(member) = self.message.get(name) else {
            panic!("no {name} in the answer: {} {}", self.status, self.raw)
        };
        member.clone()
    }

    #[track_caller]
    fn content(&self) -> String {
        let mut texts = self.texts();
        texts.retain(|text| !text.starts_with(STATE_LOST));
        texts.join("\n")
    }

    #[track_caller]
    fn texts(&self) -> Vec<String> {
        let result = self.result();
        let Some(blocks) = result["content"].as_array() else { panic!("no content: {}", self.raw) };
        blocks.iter().filter_map(|block| Some(block["text"].as_str()?.to_owned())).collect()
    }
}
