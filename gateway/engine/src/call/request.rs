//! A request for a call, parsed.

use std::sync::Arc;

use http::HeaderMap;
use lockgate_policy::{Kind, Place};
use lockgate_wire::{Client, InputResponse, Json, Object, Params, RpcError, meta, method};

use super::driver::Extras;
use crate::caller::{check_name, check_uri};
use crate::own_tools;

const IDEMPOTENCY_KEY: &str = "lockgate/idempotencyKey";

/// `tools/call`, `prompts/get` or `resources/read`.
#[derive(Debug, Clone)]
pub struct CallRequest {
    pub(crate) kind: Kind,
    /// The name or the URI, as the client gave it.
    pub(crate) name: Arc<str>,
    pub(crate) arguments: Json,
    /// What goes on to the server.
    pub(crate) meta: Object,
    pub(crate) idempotency_key: Option<String>,
    /// It is of a harness's own tool.
    pub(super) is_builtin: bool,
    /// Where the harness would run that.
    pub(super) place: Option<Arc<Place>>,
    /// It came inside `lockgate__call`.
    pub(crate) was_wrapped: bool,
    /// The state of the round that this request answers.
    pub state: Option<String>,
    /// Its answers.
    pub responses: Vec<InputResponse>,
    /// The client must get a task, whatever becomes of the call.
    pub as_task: bool,
    /// The headers that mirror arguments, where the request had to have them.
    pub mirrored: Option<HeaderMap>,
}

impl CallRequest {
    /// Reads a request for one of the three methods. `idempotency_key` is one given outside it.
    pub fn parse(
        method: &str,
        mut params: Params,
        idempotency_key: Option<String>,
    ) -> Result<Self, RpcError> {
        let (kind, named_by) = match method {
            method::CALL_TOOL => (Kind::Tool, "name"),
            method::GET_PROMPT => (Kind::Prompt, "name"),
            method::READ_RESOURCE => (Kind::Resource, "uri"),
            other => return Err(RpcError::method_not_found(other)),
        };
        let name = params.required(named_by)?;
        if kind == Kind::Resource {
            check_uri(&name)?
        } else {
            check_name("`name`", &name)?
        }
        let arguments = match params.members.get("arguments") {
            Some(arguments) if arguments.is_object() => arguments.clone(),
            Some(other) if !other.is_null() => {
                return Err(RpcError::invalid_params("`arguments` must be an object"));
            }
            _ => Json::EMPTY_OBJECT,
        };
        let idempotency_key = idempotency_key
            .map_or_else(|| string(&params.meta, IDEMPOTENCY_KEY), |it| Ok(Some(it)))?;
        idempotency_key.as_deref().map(|key| check_name("an idempotency key", key)).transpose()?;
        keep_for_server(&mut params.meta);
        Ok(Self {
            kind,
            name: (*name).into(),
            arguments,
            idempotency_key,
            state: string(&params.members, "requestState")?,
            responses: InputResponse::take_all(&mut params)?,
            meta: params.meta,
            is_builtin: false,
            place: None,
            was_wrapped: false,
            as_task: false,
            mirrored: None,
        })
    }

    /// A harness's use of one of its own tools.
    pub(crate) fn builtin(
        tool: &str,
        input: Json,
        place: Option<Arc<Place>>,
    ) -> Result<Self, RpcError> {
        let params = Object::new().with("name", tool).with("arguments", input);
        Ok(Self { is_builtin: true, place, ..Self::parse(method::CALL_TOOL, params.into(), None)? })
    }

    pub(super) fn size(&self) -> usize {
        let place = self.place.as_deref().map_or(0, |place| Json::of(place).text().len());
        self.arguments.text().len() + self.meta.size_hint() + place
    }

    pub(super) fn extras(&self, client: Arc<Client>, wants_progress: bool) -> Extras {
        Extras {
            client,
            meta: self.meta.clone(),
            responses: self.responses.clone(),
            wants_progress,
            wants_task: self.as_task,
        }
    }

    pub(super) fn is_for_the_gateway(&self) -> bool {
        self.kind == Kind::Tool && own_tools::is_own(&self.name)
    }
}

/// Drops from a request's `_meta` what is meant for the gateway, or is the gateway's to write.
pub(crate) fn keep_for_server(request_meta: &mut Object) {
    const OURS: [&str; 6] = [
        meta::PROGRESS_TOKEN,
        meta::PROTOCOL_VERSION,
        meta::CLIENT_INFO,
        meta::CLIENT_CAPABILITIES,
        meta::LOG_LEVEL,
        meta::RELATED_TASK,
    ];
    request_meta.retain(|key| !key.starts_with("lockgate/") && !OURS.contains(&key));
}

fn string(object: &Object, key: &str) -> Result<Option<String>, RpcError> {
    let read = || {
        object
            .read(key)
            .ok_or_else(|| RpcError::invalid_params(format!("`{key}` must be a string")))
    };
    object.has(key).then(read).transpose()
}
