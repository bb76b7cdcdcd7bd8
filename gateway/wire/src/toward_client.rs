//! Translation at the clients' edge: the one model, written in a client's own revision.

use std::time::Duration;

use serde_json::json;

use crate::{
    Client, InputRequest, Json, ListKind, Object, Params, Reply, Revision, RpcError,
    TASKS_EXTENSION, Task, TaskStatus, code, meta, method,
};

/// What the gateway says of itself on one route.
#[derive(Debug, Clone)]
pub struct Greeting {
    /// Its name and version.
    pub info: Json,
    /// Its capabilities, Tasks aside.
    pub capabilities: Object,
    /// Advice for the model.
    pub instructions: Option<String>,
}

/// The result of `initialize` or `server/discover`.
pub fn greeting(revision: Revision, greeting: Greeting) -> Object {
    let Greeting { info, mut capabilities, instructions } = greeting;
    let result = if revision.is_modern() {
        capabilities.edit("extensions", |it| it.set(TASKS_EXTENSION, Json::EMPTY_OBJECT));
        Object::new()
            .with("supportedVersions", Json::of(&Revision::ALL))
            .with("_meta", Object::new().with(meta::SERVER_INFO, info))
    } else {
        if revision == Revision::V2025_11_25 {
            let tasks =
                json!({ "list": {}, "cancel": {}, "requests": { "tools": { "call": {} } } });
            capabilities.set("tasks", tasks);
        }
        Object::new().with("protocolVersion", revision.as_str()).with("serverInfo", info)
    };
    result.with("capabilities", capabilities).with_some("instructions", instructions.as_deref())
}

/// The final reply to a request for `method`.
pub fn reply(revision: Revision, method: &str, reply: Reply) -> Reply {
    let mut result = match reply {
        Ok(result) => result,
        Err(error) => translate_error(revision, method, error)?,
    };
    let cacheable = ListKind::of_method(method).is_some()
        || matches!(method, method::DISCOVER | method::READ_RESOURCE);
    if revision.is_modern() {
        if !result.has("resultType") {
            result.set("resultType", "complete");
        }
        if cacheable {
            // What a client sees depends on its policy, so no shared cache may keep it.
            result.set("cacheScope", "private");
            let ttl = result.read::<u64>("ttlMs").unwrap_or(0);
            result.set("ttlMs", Json::of(&ttl));
        }
        return Ok(result);
    }
    result.remove("resultType");
    result.edit("_meta", |it| it.retain(|key| key != meta::SERVER_INFO));
    if cacheable {
        result.retain(|key| key != "ttlMs" && key != "cacheScope");
    }
    match method {
        method::CALL_TOOL | method::TASK_RESULT => downgrade_tool_result(revision, &mut result),
        method::GET_PROMPT => downgrade_prompt(revision, &mut result),
        _ => {}
    }
    Ok(result)
}

/// A tool's definition as `client` can use it, if that differs from `definition`.
pub fn tool(client: &Client, definition: &Object) -> Option<Object> {
    let support = definition.object("execution").and_then(|it| it.string("taskSupport"));
    // The gateway makes a task of any call, and follows a server's task for a client that cannot.
    let retask = match support.as_deref() {
        Some("optional") => false,
        Some("required") => !client.requests_tasks(),
        _ => client.requests_tasks(),
    };
    // Legacy clients reject the whole list over an output schema that is not an object's.
    let unfit_output = !client.revision.is_modern()
        && (definition.object("outputSchema"))
            .is_some_and(|schema| schema.string("type").is_none_or(|kind| kind != "object"));
    (retask || unfit_output).then(|| {
        let mut definition = definition.clone();
        if retask {
            definition.edit("execution", |it| it.set("taskSupport", "optional"));
        }
        if unfit_output {
            definition.remove("outputSchema");
        }
        definition
    })
}

/// A tool result of one text.
pub fn text_result(text: &str) -> Object {
    Object::new().with("content", Json::array([&text_block(text)]))
}

/// A tool result that tells the model what went wrong.
pub fn error_result(text: &str) -> Object {
    text_result(text).with("isError", Json::TRUE)
}

/// Adds a text to the end of a tool result.
pub fn append_text(result: &mut Object, text: &str) {
    append_block(result, text_block(text));
}

/// Adds a block of content to the end of a tool result.
pub fn append_block(result: &mut Object, block: Json) {
    let mut content = result.get("content").and_then(Json::as_array).unwrap_or_default();
    content.push(block);
    result.set("content", Json::array(&content));
}

/// The result that asks a modern client for input.
pub fn input_required(requests: &[InputRequest], state: &str) -> Object {
    Object::new()
        .with("resultType", "input_required")
        .with_some("inputRequests", (!requests.is_empty()).then(|| input_requests(requests)))
        .with("requestState", state)
}

/// The parameters with which a legacy client is asked for input, in a request of ours named `id`.
pub fn legacy_input_params(request: &InputRequest, id: u64, task: Option<&str>) -> Params {
    let mut params = request.params.clone();
    let by_url = params.members.string("mode").is_some_and(|mode| mode == "url");
    if by_url && !params.members.has("elicitationId") {
        params.members.set("elicitationId", id.to_string().as_str());
    }
    if let Some(task) = task {
        params.meta.set(meta::RELATED_TASK, json!({ "taskId": task }));
    }
    params
}

/// The result that hands a client a task in place of its call's result.
pub fn task_created(revision: Revision, task: &Task) -> Object {
    // A new task is shown as working: its details come with the first poll.
    let summary = task_summary(revision, &Task { status: TaskStatus::Working, ..task.clone() });
    if revision.is_modern() {
        summary.with("resultType", "task")
    } else {
        Object::new().with("task", summary)
    }
}

/// The result of `tasks/get`.
pub fn task(revision: Revision, task: &Task) -> Object {
    let summary = task_summary(revision, task);
    match &task.status {
        _ if !revision.is_modern() => summary,
        TaskStatus::Working | TaskStatus::Cancelled => summary,
        TaskStatus::InputRequired(requests) => {
            summary.with("inputRequests", input_requests(requests))
        }
        TaskStatus::Ended(ended) => match reply(revision, method::CALL_TOOL, ended.clone()) {
            Ok(result) => summary.with("result", result),
            Err(error) => summary.with("status", "failed").with("error", Json::of(&error)),
        },
    }
}

fn task_summary(revision: Revision, task: &Task) -> Object {
    let modern = revision.is_modern();
    let status = match &task.status {
        TaskStatus::Working => "working",
        TaskStatus::InputRequired(_) => "input_required",
        TaskStatus::Ended(Ok(result)) if !modern && result.is_true("isError") => "failed",
        TaskStatus::Ended(Ok(_)) => "completed",
        TaskStatus::Ended(Err(error)) if modern && error.code == code::URL_ELICITATION_REQUIRED => {
            "completed"
        }
        TaskStatus::Ended(Err(_)) => "failed",
        TaskStatus::Cancelled => "cancelled",
    };
    let millis = |duration: Duration| Json::of(&duration.as_millis());
    Object::new()
        .with("taskId", task.id.as_str())
        .with("status", status)
        .with_some("statusMessage", task.message.as_deref())
        .with("createdAt", Json::of(&task.created))
        .with("lastUpdatedAt", Json::of(&task.updated))
        .with(if modern { "ttlMs" } else { "ttl" }, millis(task.ttl))
        .with(if modern { "pollIntervalMs" } else { "pollInterval" }, millis(task.poll_interval))
}

fn input_requests(requests: &[InputRequest]) -> Object {
    let mut written = Object::new();
    for InputRequest { key, method, params } in requests {
        let mut params = params.clone();
        params.members.remove("elicitationId");
        let request =
            Object::new().with("method", method.as_str()).with("params", params.to_json());
        written.set(key.as_str(), request);
    }
    written
}

fn is_about_resource(method: &str, data: &Object) -> bool {
    method.starts_with("resources/")
        || (matches!(method, method::COMPLETE | method::LISTEN) && data.has("uri"))
}

/// Gives an error the code of `revision`, or turns it into a result where there is no such code.
fn translate_error(revision: Revision, method: &str, mut error: RpcError) -> Reply {
    let data = error.data.as_ref().and_then(Json::as_object).unwrap_or_default();
    match error.code {
        // In answer to anything else, the code means whatever its server likes.
        code::RESOURCE_NOT_FOUND if revision.is_modern() && is_about_resource(method, &data) => {
            error.code = code::INVALID_PARAMS;
        }
        code::INVALID_PARAMS
            if !revision.is_modern() && method == method::READ_RESOURCE && data.has("uri") =>
        {
            error.code = code::RESOURCE_NOT_FOUND;
        }
        code::URL_ELICITATION_REQUIRED if revision != Revision::V2025_11_25 => {
            let visits = data.get("elicitations").and_then(Json::as_array).unwrap_or_default();
            for visit in visits.iter().filter_map(Json::as_object) {
                let [why, url] =
                    ["message", "url"].map(|key| visit.string(key).unwrap_or_default());
                error.message += &format!("\n{why}: {url}");
            }
            if method == method::CALL_TOOL {
                return Ok(error_result(&error.message));
            }
            error.code = code::INTERNAL_ERROR;
        }
        _ => {}
    }
    Err(error)
}

fn downgrade_tool_result(revision: Revision, result: &mut Object) {
    if let Some(structured) = result.get("structuredContent").filter(|it| !it.is_object()).cloned()
    {
        result.remove("structuredContent");
        if result.get("content").and_then(Json::as_array).is_none_or(|it| it.is_empty()) {
            append_text(result, structured.text());
        }
    }
    if revision < Revision::V2025_06_18 {
        map_items(result, "content", |block| downgrade_block(revision, block));
    }
}

fn downgrade_prompt(revision: Revision, result: &mut Object) {
    if revision < Revision::V2025_06_18 {
        map_items(result, "messages", |message| {
            let content = downgrade_block(revision, &message.object("content")?)?;
            Some(message.clone().with("content", content).into())
        });
    }
}

/// Replaces those objects of the array named `key` for which `replace` has a replacement.
fn map_items(result: &mut Object, key: &'static str, replace: impl Fn(&Object) -> Option<Json>) {
    let Some(mut items) = result.get(key).and_then(Json::as_array) else { return };
    for item in &mut items {
        if let Some(replacement) = item.as_object().as_ref().and_then(&replace) {
            *item = replacement;
        }
    }
    result.set(key, Json::array(&items));
}

/// A block that `revision` lacks, in a form that it has.
fn downgrade_block(revision: Revision, block: &Object) -> Option<Json> {
    match &*block.string("type")? {
        "resource_link" => Some(text_block(&format!("Resource: {}", block.to_json()))),
        "audio" if revision < Revision::V2025_03_26 => {
            let resource = (Object::new().with("uri", "lockgate:audio"))
                .with_some("mimeType", block.get("mimeType").cloned())
                .with_some("blob", block.get("data").cloned());
            Some(Object::new().with("type", "resource").with("resource", resource).into())
        }
        _ => None,
    }
}

/// A text as a block of content.
pub fn text_block(text: &str) -> Json {
    Object::new().with("type", "text").with("text", text).into()
}
