//! Running a mock's tool, in the manner of either era.

use std::collections::VecDeque;

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::protocol::{error, notification};
use super::tool::Step;
use super::{Mock, Outlet, Reply, Seen, Tool};
use crate::TASKS;

/// The key under which a modern mock asks for input.
pub(super) const QUESTION: &str = "question";

/// An execution between two of its steps.
pub(super) struct Suspended {
    tool: Tool,
    steps: VecDeque<Step>,
    arguments: Value,
    progress: u32,
}

/// Why an execution has stopped.
pub(super) enum Stop {
    Asks(Value),
    Ended(Reply),
}

impl Mock {
    pub(super) async fn call(&self, seen: &Seen, outlet: &Outlet) -> Reply {
        let params = seen.params();
        let mut execution = match params["requestState"].as_str() {
            Some(state) => {
                let execution = self.state().suspended.remove(state);
                let mut execution = execution.ok_or_else(|| error(-32602, "Unknown state"))?;
                execution.hear(params["inputResponses"][QUESTION].clone());
                execution
            }
            None => self.begin(params)?,
        };
        let declared = &params["_meta"]["io.modelcontextprotocol/clientCapabilities"];
        let takes_task = declared["extensions"].get(TASKS).or(params.get("task")).is_some();
        if execution.tool.is_task && takes_task {
            return Ok(self.start_task(execution));
        }
        loop {
            match execution.advance(self, Some((params, outlet))).await {
                Stop::Ended(reply) => return reply,
                Stop::Asks(request) if self.revision_for(seen).is_modern() => {
                    let state = self.fresh_name("state");
                    self.state().suspended.insert(state.clone(), execution);
                    return Ok(json!({
                        "resultType": "input_required",
                        "inputRequests": { QUESTION: request },
                        "requestState": state,
                    }));
                }
                Stop::Asks(request) => execution.hear(self.ask(request, outlet).await),
            }
        }
    }

    /// Sends a request to a legacy client, and waits for its result or error.
    pub(super) async fn ask(&self, mut request: Value, outlet: &Outlet) -> Value {
        let (id, (question, answer)) = (self.fresh_name("question"), oneshot::channel());
        self.state().questions.insert(id.clone(), question);
        crate::merge(&mut request, json!({ "jsonrpc": "2.0", "id": id }));
        let _ = outlet.send(request);
        answer.await.unwrap_or_default()
    }

    fn begin(&self, params: &Value) -> Result<Suspended, Value> {
        let tool = self.state().tools.iter().find(|tool| params["name"] == tool.name()).cloned();
        let tool = tool.ok_or_else(|| error(-32602, "Unknown tool"))?;
        self.note(|ledger| ledger.executions.push(tool.name().to_owned()));
        let arguments = params.get("arguments").cloned().unwrap_or(json!({}));
        Ok(Suspended { steps: tool.steps.clone().into(), tool, arguments, progress: 0 })
    }
}

impl Suspended {
    /// Runs steps. A task has no request, and so no stream for its notifications.
    pub(super) async fn advance(
        &mut self,
        mock: &Mock,
        request: Option<(&Value, &Outlet)>,
    ) -> Stop {
        while let Some(step) = self.steps.pop_front() {
            match (step, request) {
                (Step::Ask(question), _) => return Stop::Asks(question),
                (Step::Block, _) => {
                    let _ = mock.releases(self.tool.name()).acquire().await.map(|it| it.forget());
                }
                (Step::Pause(time), _) => tokio::time::sleep(time).await,
                (Step::Progress, Some((params, outlet))) => {
                    self.progress += 1;
                    if let Some(token) = params["_meta"].get("progressToken") {
                        let report = json!({ "progressToken": token, "progress": self.progress });
                        let _ = outlet.send(notification("notifications/progress", report));
                    }
                }
                (Step::Log(level), Some((_, outlet))) => {
                    let entry = json!({ "level": level, "data": self.tool.name() });
                    let _ = outlet.send(notification("notifications/message", entry));
                }
                (Step::Progress | Step::Log(_), None) => {}
            }
        }
        Stop::Ended((self.tool.ending)(&self.arguments))
    }

    pub(super) fn hear(&mut self, answer: Value) {
        self.arguments["answer"] = answer;
    }
}
