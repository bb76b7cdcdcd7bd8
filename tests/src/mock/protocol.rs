//! What a mock answers, whatever the transport.

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Mock, Outlet, Reply, Seen, Tool};
use crate::{Revision, TASKS};

pub(super) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";

impl Mock {
    /// Takes a message. The reply to a request, and all that leads to it, goes to `outlet`.
    pub(super) fn receive(&self, seen: Seen, outlet: Outlet) {
        let id = &seen.message["id"];
        if seen.method == "response" {
            let question = self.state().questions.remove(id.as_str().unwrap_or_default());
            let answer = seen.message.get("result").unwrap_or(&seen.message["error"]);
            question.map(|question| question.send(answer.clone()));
        } else if seen.method == "notifications/cancelled" {
            let id = &seen.params()["requestId"];
            let request = (seen.session.clone(), id.to_string());
            self.state().running.get(&request).inspect(|it| it.cancel());
        } else if !id.is_null() {
            let cancel = CancellationToken::new();
            self.state().running.insert((seen.session.clone(), id.to_string()), cancel.clone());
            tokio::spawn(self.clone().serve(seen, outlet, cancel));
        }
    }

    async fn serve(self, seen: Seen, outlet: Outlet, cancel: CancellationToken) {
        let (id, modern) = (&seen.message["id"], self.revision_for(&seen).is_modern());
        let reply = tokio::select! {
            biased;
            reply = self.reply(&seen, &outlet) => Some(reply),
            () = cancel.cancelled() => None,
            () = outlet.closed(), if modern => None,
        };
        let response = match reply {
            Some(Ok(mut result)) => {
                if modern && result.get("resultType").is_none() {
                    result["resultType"] = "complete".into();
                }
                json!({ "jsonrpc": "2.0", "id": id, "result": self.patched(&seen.method, result) })
            }
            Some(Err(error)) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
            None if seen.method == "subscriptions/listen" => return,
            None => return self.note(|ledger| ledger.cancelled.push(id.clone())),
        };
        let _ = outlet.send(response);
    }

    async fn reply(&self, seen: &Seen, outlet: &Outlet) -> Reply {
        let (revision, params) = (self.revision_for(seen), seen.params());
        let modern = revision.is_modern();
        if modern && params["_meta"][VERSION] != revision.0 {
            let data = json!({ "supported": [revision.0], "requested": params["protocolVersion"] });
            return Err(json!({ "code": -32022, "message": "Unsupported version", "data": data }));
        }
        Ok(match (seen.method.as_str(), modern) {
            ("server/discover", true) | ("initialize", false) => self.greeting(revision),
            ("ping" | "logging/setLevel", false) => json!({}),
            ("resources/subscribe" | "resources/unsubscribe", false) => json!({}),
            ("subscriptions/listen", true) => self.listen(seen, outlet).await,
            ("tools/list", _) => {
                let tools = self.state().tools.clone();
                json!({ "tools": tools.iter().map(|it| listed(it, revision)).collect::<Vec<_>>() })
            }
            ("tools/call", _) => self.call(seen, outlet).await?,
            ("prompts/list", _) => json!({"prompts": [{"name": "help", "description": "Help"}]}),
            ("prompts/get", _) => {
                let content = json!({ "type": "text", "text": self.url() });
                json!({ "messages": [{ "role": "user", "content": content }] })
            }
            ("resources/list", _) => json!({"resources": [{"uri": "mock://readme", "name": "r"}]}),
            ("resources/templates/list", _) => {
                json!({"resourceTemplates": [{"uriTemplate": "mock://notes/{name}", "name": "n"}]})
            }
            ("resources/read", _) if params["uri"] == "mock://notes/missing" => {
                let (code, data) = (if modern { -32602 } else { -32002 }, &params["uri"]);
                return Err(json!({"code": code, "message": "Not found", "data": {"uri": data}}));
            }
            ("resources/read", _) => {
                json!({"contents": [{"uri": params["uri"], "text": self.url()}]})
            }
            ("completion/complete", _) => json!({ "completion": { "values": [self.url()] } }),
            (method, _) if method.starts_with("tasks/") => self.about_task(seen, outlet).await?,
            _ => return Err(error(-32601, "Method not found")),
        })
    }

    fn greeting(&self, revision: Revision) -> Value {
        let info = json!({ "name": "mock", "version": "1" });
        let mut greeting = json!({ "capabilities": {
            "tools": { "listChanged": true },
            "prompts": { "listChanged": true },
            "resources": { "listChanged": true, "subscribe": true },
            "completions": {},
            "logging": {},
        }});
        if revision.is_modern() {
            greeting["supportedVersions"] = json!([revision.0]);
            greeting["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": info });
            greeting["capabilities"]["extensions"] = json!({ TASKS: {} });
        } else {
            greeting["protocolVersion"] = revision.0.into();
            greeting["serverInfo"] = info;
        }
        if revision == Revision::LEGACY {
            greeting["capabilities"]["tasks"] =
                json!({ "cancel": {}, "requests": { "tools": { "call": {} } } });
        }
        self.patched("greeting", greeting)
    }

    async fn listen(&self, seen: &Seen, outlet: &Outlet) -> Value {
        let id = &seen.message["id"];
        let granted = json!({
            "notifications": seen.params()["notifications"],
            "_meta": { "io.modelcontextprotocol/subscriptionId": id },
        });
        let _ = outlet.send(notification("notifications/subscriptions/acknowledged", granted));
        self.state().listeners.push((id.clone(), outlet.clone()));
        std::future::pending().await
    }
}

pub(super) fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub(super) fn error(code: i32, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

fn listed(tool: &Tool, revision: Revision) -> Value {
    let mut definition = tool.definition.clone();
    if tool.is_task && revision == Revision::LEGACY && definition.get("execution").is_none() {
        definition["execution"] = json!({ "taskSupport": "required" });
    }
    definition
}
