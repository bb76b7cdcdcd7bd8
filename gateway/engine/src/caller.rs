//! Who asks, by which route, and in which run.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lockgate_core::command::Fork;
use lockgate_core::{Call, DEFAULT_RUN};
use lockgate_identity::Principal;
use lockgate_policy::Kind;
use lockgate_wire::{Client, Object, RpcError};

use crate::{Engine, Route};

const RUN: &str = "lockgate/run";
/// Where Codex names an agent's thread, and the conversation that its subagents share with it.
const THREAD: &str = "threadId";
const CONVERSATION: &str = "sessionId";
/// Where Codex names the conversation that this one was forked from.
const TURN: &str = "x-codex-turn-metadata";
const FORKED_FROM: &str = "forked_from_thread_id";
/// Where Claude Code repeats the id that its hook was given for the same call.
const TOOL_USE: &str = "claudecode/toolUseId";
const MAX_NAME: usize = 256;
const MAX_URI: usize = 8192;

/// The sender of one request.
#[derive(Debug, Clone)]
pub struct Caller {
    /// Who it is.
    pub principal: Arc<Principal>,
    /// What it runs.
    pub client: Arc<Client>,
    /// Which servers it addresses.
    pub route: Route,
    /// The run that it names apart from its message.
    pub run: Option<Arc<str>>,
    /// How long it can be kept waiting, if it says.
    pub hold: Option<Duration>,
    /// It is a hook that can have its harness ask before a tool runs.
    pub can_prompt: bool,
    /// It is not there: an operator asks what it would be listed.
    pub is_previewed: bool,
}

impl Caller {
    /// Whether a call is the caller's, and within the reach of the credential that it shows now.
    pub(crate) fn owns(&self, call: &Call) -> bool {
        // A token for a set's URL names no server.
        let is_of_set = self.route.set().is_some_and(|set| match call.kind {
            Kind::Tool => set.holds(&call.server, &call.tool),
            Kind::Resource => set.draws_on(&call.server),
            Kind::Prompt => false,
        });
        call.principal == *self.principal.id()
            && (is_of_set || self.principal.reaches(&call.server))
    }

    /// The name of the caller's run.
    pub(crate) fn run_name(&self) -> Arc<str> {
        static DEFAULT: LazyLock<Arc<str>> = LazyLock::new(|| DEFAULT_RUN.into());
        self.run.as_ref().unwrap_or_else(|| &DEFAULT).clone()
    }

    pub(crate) fn check_run(&self) -> Result<(), String> {
        if self.principal.require_run && self.run.is_none() {
            return Err(format!(
                "This key's calls must name their run, in the Lockgate-Run header or in _meta[\"{RUN}\"]."
            ));
        }
        Ok(())
    }
}

impl Engine {
    /// Settles the caller's run: the one that it has named, else the one that `meta` gives.
    pub async fn name_run(&self, caller: &mut Caller, meta: &Object) -> Result<(), RpcError> {
        let in_meta = |key| meta.string(key).map(|name| Arc::from(&*name));
        if meta.has(RUN) && meta.string(RUN).is_none() {
            return Err(RpcError::invalid_params(format!("_meta[\"{RUN}\"] must be a string")));
        }
        let of_codex = || in_meta(THREAD).map(|thread| in_meta(CONVERSATION).unwrap_or(thread));
        let mut name = caller.run.clone().or_else(|| in_meta(RUN)).or_else(of_codex);
        if let (None, Some(tool_use)) = (&name, in_meta(TOOL_USE)) {
            let announced =
                Box::pin(self.store().run_of_tool_use(&caller.principal.subject, &tool_use)).await;
            name = announced.map_err(RpcError::internal)?;
        }
        name.as_deref().map(|name| check_name("a run's name", name)).transpose()?;
        caller.run = name.filter(|name| &**name != DEFAULT_RUN);
        if let Some(parent) = meta.object(TURN).and_then(|turn| turn.read(FORKED_FROM)) {
            Box::pin(self.fork_run(caller, &[parent])).await?;
        }
        Ok(())
    }

    /// Has the caller's run begin with the labels and the stops of the runs with these names.
    pub(crate) async fn fork_run(
        &self,
        caller: &Caller,
        ancestors: &[String],
    ) -> Result<(), RpcError> {
        let Some(run) = caller.run.clone().filter(|_| !ancestors.is_empty()) else { return Ok(()) };
        ancestors.iter().try_for_each(|name| check_name("a run's name", name))?;
        let fork = Fork {
            principal: caller.principal.id().clone(),
            person: self.store().vault().person(&caller.principal.subject),
            run,
            ancestors: ancestors.iter().map(|name| name.as_str().into()).collect(),
        };
        self.store().run(fork).await.map_err(RpcError::internal)
    }
}

/// Names stand in records, which can never be erased and must stay small.
pub(crate) fn check_name(what: &str, name: &str) -> Result<(), RpcError> {
    if name.is_empty() || name.len() > MAX_NAME || name.contains(char::is_control) {
        let rule = format!("{what} must be 1 to {MAX_NAME} bytes, with no control characters");
        return Err(RpcError::invalid_params(rule));
    }
    Ok(())
}

pub(crate) fn check_uri(uri: &str) -> Result<(), RpcError> {
    if uri.len() > MAX_URI {
        return Err(RpcError::invalid_params(format!("`uri` must be at most {MAX_URI} bytes")));
    }
    Ok(())
}
