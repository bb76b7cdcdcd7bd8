//! What a client says of itself, and what a server may ask of it.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Json, Object, Params, Reply, Revision, RpcError, TASKS_EXTENSION, meta, method};

const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";

/// The sender of a request: from its `_meta` if modern, else from its `initialize`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    /// The revision that it speaks.
    pub revision: Revision,
    /// Its name and version, as it gave them.
    pub info: Option<Json>,
    /// Its capabilities, as it gave them.
    pub capabilities: Object,
    /// The least severe log message that it wants; none without one.
    pub log_level: Option<LogLevel>,
}

/// The severity of a log message. Worse ones compare greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the severities of RFC 5424")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

/// Something that a server wants from the client in mid-call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputRequest {
    /// Names the request within its round.
    pub key: String,
    /// Elicitation, sampling or roots.
    pub method: String,
    /// Its parameters.
    pub params: Params,
}

/// The client's answer to an [`InputRequest`]. Only a legacy client can answer with an error.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputResponse {
    /// The request's key.
    pub key: String,
    /// The answer.
    pub reply: Reply,
}

impl Client {
    /// Takes the client out of a modern request's `_meta`.
    pub fn take_from(request: &mut Object) -> Result<Self, RpcError> {
        let missing =
            |key, shape| RpcError::invalid_params(format!("`_meta` needs {shape} `{key}`"));
        let date = (request.remove(meta::PROTOCOL_VERSION).and_then(|date| date.as_string()))
            .ok_or_else(|| missing(meta::PROTOCOL_VERSION, "a string"))?;
        let revision = (Revision::parse(&date).filter(|revision| revision.is_modern()))
            .ok_or_else(|| RpcError::unsupported_revision(&date))?;
        let capabilities =
            (request.remove(meta::CLIENT_CAPABILITIES).and_then(|it| it.as_object()))
                .ok_or_else(|| missing(meta::CLIENT_CAPABILITIES, "an object"))?;
        let log_level =
            request.remove(meta::LOG_LEVEL).as_ref().map(LogLevel::parse).transpose()?;
        Ok(Self { revision, info: request.remove(meta::CLIENT_INFO), capabilities, log_level })
    }

    /// The client of an `initialize` request, at the revision that it asks for if we have it.
    pub fn initializing(params: &Params) -> Result<Self, RpcError> {
        let asked = Revision::parse(&params.required("protocolVersion")?);
        Ok(Self {
            revision: asked.filter(|it| !it.is_modern()).unwrap_or(Revision::LATEST_LEGACY),
            info: params.members.get("clientInfo").cloned(),
            capabilities: params.members.object("capabilities").unwrap_or_default(),
            log_level: Some(LogLevel::Debug),
        })
    }

    /// The name that it gives itself, which nothing verifies.
    pub fn name(&self) -> Option<String> {
        self.info.as_ref()?.as_object()?.read("name")
    }

    /// Whether it takes a task for an answer without having asked for one.
    pub fn accepts_tasks(&self) -> bool {
        let declares = |extensions: Object| extensions.has(TASKS_EXTENSION);
        self.revision.is_modern() && self.capabilities.object("extensions").is_some_and(declares)
    }

    /// Refuses a client that does not [accept tasks](Self::accepts_tasks).
    pub fn check_accepts_tasks(&self) -> Result<(), RpcError> {
        if self.accepts_tasks() {
            return Ok(());
        }
        Err(RpcError::missing_capability(json!({ "extensions": { TASKS_EXTENSION: {} } })))
    }

    /// Whether it declares MCP Apps.
    pub fn has_apps(&self) -> bool {
        self.capabilities.object("extensions").is_some_and(|it| it.has(APPS_EXTENSION))
    }

    /// The same client with MCP Apps as its only extension, or with none.
    #[must_use]
    pub fn with_apps(mut self, has_apps: bool) -> Self {
        self.capabilities.remove("extensions");
        if has_apps {
            let apps = json!({ APPS_EXTENSION: { "mimeTypes": ["text/html;profile=mcp-app"] } });
            self.capabilities.set("extensions", apps);
        }
        self
    }

    /// Whether it knows the tasks of revision 2025-11-25, which it must ask for call by call.
    pub fn requests_tasks(&self) -> bool {
        self.revision == Revision::V2025_11_25 && self.capabilities.has("tasks")
    }

    /// Refuses a request that needs a capability which the client did not declare.
    pub fn check_can_answer(&self, request: &InputRequest) -> Result<(), RpcError> {
        let members = &request.params.members;
        let by_url = members.string("mode").is_some_and(|mode| mode == "url");
        let (capability, part) = match request.method.as_str() {
            method::ELICIT => ("elicitation", by_url.then_some("url")),
            method::SAMPLE => ("sampling", members.has("tools").then_some("tools")),
            method::LIST_ROOTS => ("roots", None),
            other => return Err(RpcError::method_not_found(other)),
        };
        let declared = self.capabilities.object(capability).is_some_and(|declared| match part {
            Some(part) => declared.has(part),
            None => declared.has("form") || !declared.has("url"),
        });
        if declared {
            return Ok(());
        }
        let parts = part.map_or(json!({}), |part| json!({ part: {} }));
        Err(RpcError::missing_capability(json!({ capability: parts })))
    }
}

impl LogLevel {
    /// Whether a client at this level wants a log message with these parameters.
    pub fn admits(self, message: &Object) -> bool {
        message.read("level").is_none_or(|level: Self| level >= self)
    }

    /// Reads a level that a client asks for.
    pub fn parse(level: &Json) -> Result<Self, RpcError> {
        level.read().ok_or_else(|| RpcError::invalid_params(format!("{level} is not a log level")))
    }
}

impl InputRequest {
    /// Reads the `inputRequests` of a result or a task.
    pub fn parse_all(requests: &Object) -> Result<Vec<Self>, RpcError> {
        let parse = |(key, request): (&str, &Json)| {
            let request = Params::parse(Some(request))?;
            let method = request.required("method")?.to_string();
            let params = Params::parse(request.members.get("params"))?;
            Ok(Self { key: key.to_owned(), method, params })
        };
        requests.iter().map(parse).collect()
    }
}

impl InputResponse {
    /// Takes out those of `inputResponses` that are objects, for a task, which ignores all others.
    pub fn take_usable(params: &mut Params) -> Vec<Self> {
        let responses = params.members.remove("inputResponses").and_then(|it| it.as_object());
        responses.unwrap_or_default().iter().filter_map(Self::new).collect()
    }

    /// Takes `inputResponses` out of a request's parameters.
    pub fn take_all(params: &mut Params) -> Result<Vec<Self>, RpcError> {
        let Some(responses) = params.members.remove("inputResponses").filter(|it| !it.is_null())
        else {
            return Ok(Vec::new());
        };
        let misshapen =
            || RpcError::invalid_params("`inputResponses` must be an object of objects");
        let responses = responses.as_object().ok_or_else(misshapen)?;
        responses.iter().map(|response| Self::new(response).ok_or_else(misshapen)).collect()
    }

    fn new((key, response): (&str, &Json)) -> Option<Self> {
        Some(Self { key: key.to_owned(), reply: Ok(response.as_object()?) })
    }
}
