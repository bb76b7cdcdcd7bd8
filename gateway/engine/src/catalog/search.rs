//! The two tools that a set with `search` lists in the place of all its own.

mod directory;
mod embedder;
mod kept;

use lockgate_policy::Kind;
use lockgate_wire::{Json, Object, RpcError, toward_client};
use serde_json::json;
use tracing::debug;

pub(super) use self::kept::Directories;
use self::{directory::Directory, embedder::Embedder};
use crate::call::Fault;
use crate::caller::check_name;
use crate::own_tools::{HISTORY, WAIT};
use crate::{CallRequest, Caller, Engine, Route};

pub(crate) const FIND: &str = "lockgate__find_tools";
pub(crate) const CALL: &str = "lockgate__call";
/// Says in a result's `_meta` whether it was ranked by `words` alone, or by `meaning` too.
const RANKING: &str = "lockgate/ranking";
const DEFAULT_LIMIT: usize = 5;
const MAX_LIMIT: usize = 50;
/// In bytes.
const MAX_QUERY: usize = 4096;
const NOTHING_FOUND: &str =
    "No tool that you may use matches. Try other words for the action and for what it acts on.";

impl Engine {
    /// The whole list of a set with `search`.
    pub(super) async fn search_tools(&self, caller: &Caller) -> Result<Json, RpcError> {
        // A client lists before its model searches, which gives the embeddings time to come.
        if !caller.is_previewed {
            self.directory(caller).await?.prepare();
        }
        let call = call_definition().as_object().unwrap_or_default();
        let call = toward_client::tool(&caller.client, &call).unwrap_or(call);
        Ok(Json::array(&[find_definition(), call.to_json()]))
    }

    /// The result of [`FIND`].
    pub(crate) async fn find_tools(
        &self,
        caller: &Caller,
        arguments: &Json,
    ) -> Result<Object, Fault> {
        let (query, limit) = read_search(arguments).map_err(Fault::Refused)?;
        let directory = self.directory(caller).await?;
        let (tools, ranking) =
            match directory.by_meaning(&query, limit, || self.masked(caller, &query)).await {
                Some(tools) => (tools, "meaning"),
                None => (directory.by_words(&query, limit), "words"),
            };
        debug!(principal = %caller.principal.id(), ranking, "searched for tools");

        let is_empty = tools.text() == "[]";
        let found = Object::new().with("tools", tools).to_json();
        let text = if is_empty { NOTHING_FOUND } else { found.text() };
        let result = toward_client::text_result(text).with("structuredContent", found.clone());
        Ok(result.with("_meta", Object::new().with(RANKING, ranking)))
    }

    /// What may leave the gateway of a query, which is the model's text. Under a stop, nothing does.
    fn masked(&self, caller: &Caller, query: &str) -> Option<String> {
        let principal = &caller.principal;
        self.store().known_stops().check(principal.id(), None, |_| false).ok()?;
        let query = Json::from(query);
        match self.policy().mask_for_outsiders(&principal.subject, query.text()) {
            Some(masked) => serde_json::from_str(&masked).ok(),
            None => query.read(),
        }
    }
}

impl CallRequest {
    /// The request that a use of `lockgate__call` stands for. Any other stays as it is. The error is
    /// the result to answer with.
    pub fn unwrapped(mut self, route: &Route) -> Result<Self, Object> {
        if !route.searches() || self.kind != Kind::Tool || &*self.name != CALL {
            return Ok(self);
        }
        let (name, arguments) = read_call(&self.arguments)
            .map_err(|why| toward_client::error_result(&format!("{why} Nothing has run.")))?;
        self.name = name.into();
        self.arguments = arguments;
        self.was_wrapped = true;
        // A client mirrors by the schema that it was listed, which marks nothing. Headers that it
        // sends all the same must agree.
        self.mirrored.take_if(|headers| headers.is_empty());
        Ok(self)
    }

    pub(crate) fn is_search(&self, route: &Route) -> bool {
        route.searches() && self.kind == Kind::Tool && &*self.name == FIND
    }
}

fn read_search(arguments: &Json) -> Result<(String, usize), String> {
    let arguments = arguments.as_object().unwrap_or_default();
    let Some(query) = arguments.string("query").filter(|it| !it.trim().is_empty()) else {
        return Err("Give a `query`, as a string: a few words for what you want to do.".into());
    };
    if query.len() > MAX_QUERY {
        return Err(format!("`query` must be at most {MAX_QUERY} bytes. A few words do best."));
    }
    // JSON Schema counts 5.0 as an integer, and some models' APIs write no other.
    let limit = match arguments.get("limit").filter(|it| !it.is_null()).map(Json::read::<f64>) {
        None => DEFAULT_LIMIT,
        Some(Some(limit)) if limit >= 1.0 && limit.fract() == 0.0 => MAX_LIMIT.min(limit as usize),
        Some(_) => return Err(format!("`limit` must be a whole number from 1 to {MAX_LIMIT}.")),
    };
    Ok((query.to_string(), limit))
}

fn read_call(wrapper: &Json) -> Result<(String, Json), String> {
    let wrapper = wrapper.as_object().unwrap_or_default();
    let Some(name) = wrapper.read::<String>("name") else {
        return Err(format!("Give the tool's `name`, as a string. {FIND} finds it."));
    };
    check_name("`name`", &name).map_err(|error| format!("{}.", error.message))?;
    if name == CALL {
        return Err(format!("{CALL} cannot call itself. Give the `name` of the tool to run."));
    }
    // To drop them would run the tool with other arguments than the model meant.
    if wrapper.iter().any(|(key, _)| !matches!(key, "name" | "arguments")) {
        return Err(format!(
            "{CALL} takes only `name` and `arguments`. Put the tool's own inside `arguments`."
        ));
    }
    match wrapper.get("arguments").filter(|it| !it.is_null()) {
        None => Ok((name, Json::EMPTY_OBJECT)),
        Some(arguments) if arguments.is_object() => Ok((name, arguments.clone())),
        Some(arguments) if arguments.as_string().is_some() => {
            Err("`arguments` must be an object, not a string: send it without quotes.".into())
        }
        Some(_) => Err("`arguments` must be an object.".into()),
    }
}

fn find_definition() -> Json {
    let description = format!(
        "Searches the many tools that you can use here, and gives the definitions of the best \
         matches. Search before you conclude that something cannot be done, and once for each step \
         of a task. Run what you find with {CALL}."
    );
    Json::from(json!({
        "name": FIND,
        "description": description,
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {
                    "type": "string",
                    "description": "A few words for the action and what it acts on, or a tool's name.",
                },
                "limit": {
                    "type": "integer",
                    "minimum": 1,
                    "maximum": MAX_LIMIT,
                    "description": format!("How many tools to give at most. Default: {DEFAULT_LIMIT}."),
                },
            },
            "required": ["query"],
        },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    }))
}

fn call_definition() -> Json {
    let description = format!(
        "Runs a tool that {FIND} has found, and returns its result. It also runs {WAIT}, which \
         takes the `id` of a call that was held for approval and returns its result, and \
         {HISTORY}, which lists what this conversation's calls have done."
    );
    Json::from(json!({
        "name": CALL,
        "description": description,
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": { "type": "string", "description": "The tool's exact name." },
                "arguments": {
                    "type": "object",
                    "additionalProperties": true,
                    "description": "As the tool's inputSchema describes them.",
                },
            },
            "required": ["name"],
        },
    }))
}
