//! Translation at the servers' edge: what a server is sent in its own revision, and what its
//! results mean in the one model.

mod greeting;
mod task;

pub use greeting::{Description, gateway_client, initialize, offered_revisions};
pub use task::{TaskReport, TaskState};

use crate::{
    Client, InputRequest, InputResponse, Json, Message, Object, Params, Request, RequestId,
    RpcError, TASKS_EXTENSION, framing, meta,
};

const MAX_INPUT_REQUESTS: usize = 1000;

/// What a result turns out to be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The end of the request.
    Complete(Object),
    /// A demand to send the request again, with answers.
    InputRequired {
        /// What to answer; none if the server only wants another round.
        requests: Vec<InputRequest>,
        /// To be echoed as it came.
        state: Option<Json>,
    },
    /// A task in place of the result.
    Task(TaskReport),
}

/// How a server broke the protocol.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    /// The result is of a type that is unknown, or not allowed for this request.
    #[error("its result has the unexpected resultType {0}")]
    ResultType(Json),
    /// A member is missing or of the wrong shape.
    #[error("its result lacks a valid `{0}`")]
    Member(&'static str),
    /// One round asks for more than any client could answer.
    #[error("its result has more than {MAX_INPUT_REQUESTS} `inputRequests`")]
    InputRequests,
    /// It offers only these revisions.
    #[error("it speaks only {0}, which the gateway does not")]
    Revision(String),
}

/// A message that could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreadable {
    /// The request that it seems to answer.
    pub answers: Option<RequestId>,
    /// What is wrong with it.
    pub cause: String,
}

/// Reads the message, or the batch of them, that a server sent in one piece.
pub fn messages(bytes: bytes::Bytes) -> impl Iterator<Item = Result<Message, Unreadable>> {
    const MAX_BATCH: usize = 1000;
    let (single, batch) = match framing::parse(bytes) {
        Ok(json) if json.is_object() => (Some(message(&json)), Vec::new()),
        Ok(json) if json.count_items() > Some(MAX_BATCH) => {
            let cause = format!("a batch has more than {MAX_BATCH} messages");
            (Some(Err(Unreadable { answers: None, cause })), Vec::new())
        }
        Ok(json) => match json.as_array() {
            Some(batch) => (None, batch),
            None => (Some(message(&json)), Vec::new()),
        },
        Err(cause) => {
            (Some(Err(Unreadable { answers: None, cause: cause.to_string() })), Vec::new())
        }
    };
    single.into_iter().chain(batch.into_iter().map(|json| message(&json)))
}

/// Says in a modern request's `_meta` who sends it. Tasks are declared if and only if `tasks`.
pub fn introduce(request: &mut Object, client: &Client, tasks: bool) {
    let mut capabilities = without_tasks(client.capabilities.clone());
    if tasks {
        capabilities.edit("extensions", |it| it.set(TASKS_EXTENSION, Json::EMPTY_OBJECT));
    }
    *request = std::mem::take(request)
        .with(meta::PROTOCOL_VERSION, crate::Revision::MODERN.as_str())
        .with(meta::CLIENT_CAPABILITIES, capabilities)
        .with_some(meta::CLIENT_INFO, client.info.clone())
        .with_some(meta::LOG_LEVEL, client.log_level.as_ref().map(Json::of));
}

/// The `inputResponses` of a modern request, or the first answer that is an error.
pub fn input_responses(responses: Vec<InputResponse>) -> Result<Object, RpcError> {
    let mut written = Object::new();
    for InputResponse { key, reply } in responses {
        written.set(key, reply?);
    }
    Ok(written)
}

/// A legacy server's request as an input request, named by its id.
pub fn input_request(request: &Request) -> InputRequest {
    let id = request.id.as_json();
    let mut params = request.params.clone();
    params.meta.retain(|key| key != meta::RELATED_TASK && key != meta::PROGRESS_TOKEN);
    InputRequest {
        key: id.as_string().map_or_else(|| id.to_string(), |key| key.to_string()),
        method: request.method.to_string(),
        params,
    }
}

/// The task that a message of revision 2025-11-25 says it belongs to.
pub fn related_task(params: &Params) -> Option<String> {
    params.meta.object(meta::RELATED_TASK)?.read("taskId")
}

/// Reads the result of a modern call.
pub fn modern_outcome(result: Object) -> Result<Outcome, Violation> {
    match result.string("resultType").as_deref() {
        Some("input_required") => {
            let requests = input_requests(&result)?;
            let state = result.get("requestState").filter(|state| !state.is_null()).cloned();
            if requests.is_empty() && state.is_none() {
                return Err(Violation::Member("inputRequests"));
            }
            Ok(Outcome::InputRequired { requests, state })
        }
        Some("task") => TaskReport::created(&result).map(Outcome::Task),
        _ => complete(result).map(Outcome::Complete),
    }
}

/// Reads the result of a legacy call, which is a task only if one was asked for.
pub fn legacy_outcome(result: Object, asked_for_task: bool) -> Result<Outcome, Violation> {
    match result.object("task").filter(|_| asked_for_task) {
        Some(task) => TaskReport::created(&task).map(Outcome::Task),
        None => complete(result).map(Outcome::Complete),
    }
}

/// Refuses a result that says it is not the final one.
pub fn complete(result: Object) -> Result<Object, Violation> {
    match result.get("resultType") {
        Some(kind) if !kind.is_null() && kind.as_string().is_none_or(|kind| kind != "complete") => {
            Err(Violation::ResultType(kind.clone()))
        }
        _ => Ok(result),
    }
}

/// A task's final result as the call would have given it, without the server's id for the task.
pub fn task_result(mut result: Object) -> Result<Object, Violation> {
    result.edit("_meta", |it| it.retain(|key| key != meta::RELATED_TASK));
    complete(result)
}

fn message(json: &Json) -> Result<Message, Unreadable> {
    Message::parse(json).map_err(|malformed| {
        // A line of a JSON log may have an `id` too.
        let is_response = json.as_object().is_some_and(|envelope| {
            !envelope.has("method")
                && ["jsonrpc", "result", "error"].iter().any(|it| envelope.has(it))
        });
        Unreadable { answers: malformed.id.filter(|_| is_response), cause: malformed.error.message }
    })
}

fn input_requests(result: &Object) -> Result<Vec<InputRequest>, Violation> {
    if !result.has("inputRequests") {
        return Ok(Vec::new());
    }
    let misshapen = || Violation::Member("inputRequests");
    let requests = result.object("inputRequests").ok_or_else(misshapen)?;
    if requests.iter().count() > MAX_INPUT_REQUESTS {
        return Err(Violation::InputRequests);
    }
    InputRequest::parse_all(&requests).map_err(|_| misshapen())
}

fn without_tasks(mut capabilities: Object) -> Object {
    capabilities.remove("tasks");
    capabilities.edit("extensions", |it| it.retain(|name| name != TASKS_EXTENSION));
    capabilities
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn object(value: Value) -> Object {
        Json::from(value).as_object().unwrap()
    }

    #[test]
    fn tasks_are_declared_only_when_the_gateway_says_so() {
        let declared = json!({"roots": {}, "tasks": {}, "extensions": {TASKS_EXTENSION: {}}});
        let client = Client { capabilities: object(declared), ..gateway_client([]) };
        let mut sent = Object::new();
        introduce(&mut sent, &client, false);
        assert_eq!(sent.object(meta::CLIENT_CAPABILITIES), Some(object(json!({"roots": {}}))));
        introduce(&mut sent, &gateway_client([]), true);
        assert!(Client::take_from(&mut sent).unwrap().accepts_tasks());
    }

    #[test]
    fn a_result_of_an_unknown_type_is_a_violation() {
        let later = object(json!({"resultType": "later"}));
        assert_eq!(modern_outcome(later), Err(Violation::ResultType("later".into())));
        assert!(legacy_outcome(object(json!({"resultType": "input_required"})), false).is_err());
        assert_eq!(modern_outcome(Object::new()), Ok(Outcome::Complete(Object::new())));
    }

    #[test]
    fn a_round_of_too_many_requests_names_the_limit() {
        let round = |count| {
            let requests = (0..count).map(|n| (format!("r{n}"), json!({"method": "roots/list"})));
            let requests = Value::from_iter(requests);
            modern_outcome(object(
                json!({"resultType": "input_required", "inputRequests": requests}),
            ))
        };
        assert!(round(1000).is_ok());
        assert!(round(1001).unwrap_err().to_string().contains("more than 1000"));
    }

    #[test]
    fn a_broken_request_is_not_taken_for_the_answer_to_ours() {
        let answers =
            |text: &'static str| messages(text.into()).next().unwrap().unwrap_err().answers;
        assert_eq!(answers(r#"{"jsonrpc":"2.0","id":1,"result":5}"#), Some(1.into()));
        assert_eq!(answers(r#"{"jsonrpc":"2.0","id":1,"method":5}"#), None);
    }
}
