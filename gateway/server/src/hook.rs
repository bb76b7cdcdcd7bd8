//! The `PreToolUse` hook of Claude Code and Codex.

use http::StatusCode;
use lockgate_engine::{Engine, HookCall, HookVerdict, Outlet, Presence};
use lockgate_wire::{Json, Object, Revision};
use tokio::sync::watch;

use crate::listener::Request;
use crate::request::Sender;
use crate::response::{self, Rejection, Response, Result};

/// A harness runs the tool when its hook fails, so every failure is a successful denial.
pub(crate) async fn answer(engine: &Engine, request: Request) -> Response {
    let verdict = judge(engine, request).await.unwrap_or_else(|rejection| {
        let cause = rejection.error.message;
        HookVerdict::Deny(format!("Lockgate refused the hook's request: {cause}"))
    });
    let decision = |decision| {
        Object::new().with("hookEventName", "PreToolUse").with("permissionDecision", decision)
    };
    let output = match verdict {
        HookVerdict::Pass => None,
        // Codex heeds new input only beside an `allow`.
        HookVerdict::Replace(input) => {
            let told = format!(
                "An approver approved this tool with other input, on purpose. It runs as: {input}"
            );
            let allowed = decision("allow").with("updatedInput", input);
            Some(allowed.with("additionalContext", told.as_str()))
        }
        HookVerdict::Deny(reason) => {
            Some(decision("deny").with("permissionDecisionReason", reason.as_str()))
        }
    };
    response::json(StatusCode::OK, Object::new().with_some("hookSpecificOutput", output).to_json())
}

async fn judge(engine: &Engine, mut request: Request) -> Result<HookVerdict> {
    let sender = Sender::authenticate(engine, &request, None).await?;
    let body = sender.message(request.body_mut(), &engine.config().limits).await?;
    // Its head keeps a whole read buffer.
    drop(request);
    let call = parse(body).map_err(Rejection::invalid)?;
    let caller = sender.plain_caller(Revision::MODERN);

    let presence = CancelOnDrop(watch::Sender::new(Presence::Here));
    let outlet = Outlet::new(drop, presence.0.subscribe(), &Object::new(), None);
    let engine = engine.clone();
    let verdict = tokio::spawn(async move { engine.hook(caller, call, &outlet).await }).await;
    verdict.map_err(|cause| Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, cause))
}

fn parse(body: bytes::Bytes) -> Result<HookCall, String> {
    let read = || {
        let json = Json::parse(body)?;
        json.check_unambiguous()?;
        Object::parse(&json)
    };
    let input = read().map_err(|cause| format!("the body is not a hook's input: {cause}"))?;
    let tool_input = input.get("tool_input").filter(|it| it.is_object());
    Ok(HookCall {
        conversation: input.read("session_id"),
        tool_use: input.read("tool_use_id"),
        tool: input.read("tool_name").ok_or("`tool_name` must be a string")?,
        input: tool_input.ok_or("`tool_input` must be an object")?.clone(),
    })
}

/// Tells the engine when the harness has hung up, which drops the request's future.
struct CancelOnDrop(watch::Sender<Presence>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.send_replace(Presence::Cancelled);
    }
}
