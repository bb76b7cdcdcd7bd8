//! The demo's agent: an MCP client of the modern revision, over real HTTP.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::ACCEPT;
use http::{HeaderName, Method};
use http_body_util::BodyExt;
use lockgate_admin::api::keys::{IssuedKey, NewKey};
use lockgate_wire::framing::{Events, Frame};
use lockgate_wire::{Revision, headers, meta, method};
use serde_json::{Value, json};

use crate::admin::Admin;
use crate::remote::{Remote, bearer};

#[derive(Debug)]
pub(super) struct Agent {
    remote: Remote,
    run: &'static str,
    capabilities: Value,
}

/// What came of a call.
#[derive(Debug)]
pub(super) struct Answer {
    /// What a model would read.
    pub(super) text: String,
    /// The gateway's account of a call that has no result to give.
    pub(super) call: Option<Account>,
}

#[derive(Debug, serde::Deserialize)]
pub(super) struct Account {
    pub(super) id: String,
    pub(super) state: String,
    #[serde(default)]
    pub(super) rules: Vec<String>,
}

impl Agent {
    /// An agent with a new key of its own.
    pub(super) async fn hire(
        url: &str,
        admin: &Admin,
        key: &NewKey,
        run: &'static str,
    ) -> Result<Self> {
        let key: IssuedKey = admin.post("/keys", key).await?;
        Ok(Self { remote: Remote::new(url, bearer(&key.secret)?)?, run, capabilities: json!({}) })
    }

    /// Tells the gateway what the person has asked for, as a harness does.
    pub(super) async fn report(&self, prompt: &str) -> Result<()> {
        let report = json!({ "session_id": self.run, "prompt": prompt }).to_string();
        let answer = self.remote.send(Method::POST, "/hooks/user-prompt", Some(report.into()));
        let status = answer.await?.status();
        ensure!(status.is_success(), "the gateway did not take the request: {status}");
        Ok(())
    }

    /// Waits for the result of a call that has been approved.
    pub(super) async fn wait(&mut self, id: &str) -> Result<Answer> {
        const SECONDS: u32 = 30;
        self.call("lockgate__wait", &json!({ "id": id }), SECONDS).await
    }

    /// The same agent, taking a task in place of a wait.
    pub(super) fn with_tasks(self) -> Self {
        let extensions = json!({ "io.modelcontextprotocol/tasks": {} });
        Self { capabilities: json!({ "extensions": extensions }), ..self }
    }

    /// Calls a tool, and waits `hold` seconds for an approval or its outcome.
    pub(super) async fn call(
        &mut self,
        tool: &str,
        arguments: &Value,
        hold: u32,
    ) -> Result<Answer> {
        for (name, value) in [
            (ACCEPT, "application/json, text/event-stream"),
            (headers::PROTOCOL_VERSION, Revision::MODERN.as_str()),
            (HeaderName::from_static("mcp-method"), method::CALL_TOOL),
            (HeaderName::from_static("mcp-name"), tool),
            (HeaderName::from_static("lockgate-run"), self.run),
            (HeaderName::from_static("lockgate-hold"), &hold.to_string()),
        ] {
            self.remote.headers.insert(name, value.parse()?);
        }
        let meta = json!({
            meta::PROTOCOL_VERSION: Revision::MODERN.as_str(),
            meta::CLIENT_INFO: { "name": "lockgate-demo", "version": env!("CARGO_PKG_VERSION") },
            meta::CLIENT_CAPABILITIES: self.capabilities,
        });
        let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": method::CALL_TOOL, "params": params });

        let answer =
            self.remote.send(Method::POST, "/mcp", Some(request.to_string().into())).await?;
        let is_stream = headers::has_content_type(answer.headers(), "text/event-stream");
        let body = answer.into_body().collect().await?.to_bytes();
        let response: Value =
            serde_json::from_slice(&if is_stream { last_event(body) } else { body })?;
        let result =
            response.get("result").with_context(|| format!("{tool}: {}", response["error"]))?;
        Ok(Answer {
            text: result["content"][0]["text"].as_str().unwrap_or_default().to_owned(),
            call: serde_json::from_value(result["_meta"]["lockgate/call"].clone())?,
        })
    }
}

/// A stream ends with its response.
fn last_event(mut stream: Bytes) -> Bytes {
    let mut events = Events::new(stream.len());
    match std::iter::from_fn(|| events.next(&mut stream)).last().map(|event| event.data) {
        Some(Frame::Whole(data)) => data,
        _ => Bytes::new(),
    }
}
