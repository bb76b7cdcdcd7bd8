//! A harness's own tools, under the same policy, approvals and log. The harness runs them.

mod report;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join;
use lockgate_audit::Digest;
use lockgate_core::command::{Admission, End};
use lockgate_core::{CallState, Conclusion, Permit};
use lockgate_policy::Place;
use lockgate_store::Story;
use lockgate_wire::{Json, Object};
pub use report::HookReport;
use tracing::debug;

use crate::call::{Fault, Purpose, Waited, Waiter, messages};
use crate::caller::check_name;
use crate::{CallRequest, Caller, Engine, Outlet, Presence};

/// How harnesses name the tools of MCP servers: `mcp__SERVER__TOOL`.
const MCP_PREFIX: &str = "mcp__";
/// Under the shortest time that a harness gives its hooks.
const DEFAULT_HOLD: Duration = Duration::from_secs(25);

/// A tool that a harness is about to run.
#[derive(Debug)]
pub struct HookCall {
    /// The harness's name for the conversation.
    pub conversation: Option<String>,
    /// Its names for those that this one was forked from.
    pub ancestors: Vec<String>,
    /// The harness's name for this use of the tool.
    pub tool_use: Option<String>,
    /// The tool.
    pub tool: String,
    /// The hook has seen that the tool's server is this gateway. A name shows no such thing.
    pub is_the_gateways: bool,
    /// Its input, which is an object.
    pub input: Json,
    /// Where it would run.
    pub place: Option<Arc<Place>>,
}

/// What the harness is to do.
#[derive(Debug, PartialEq, Eq)]
pub enum HookVerdict {
    /// Go on, with its own prompt if it has one.
    Pass {
        /// What to run the tool with, if not the model's input.
        input: Option<Json>,
        /// Why it must ask its user first, if it must.
        question: Option<String>,
    },
    /// Not run the tool, and tell the model this.
    Deny(String),
}

impl Engine {
    /// Decides a harness's own tool call, waiting for its approval if it needs one. Every fault is a
    /// denial. The future must be run to its end.
    pub async fn hook(&self, mut caller: Caller, call: HookCall, outlet: &Outlet) -> HookVerdict {
        caller.run = caller.run.or(call.conversation.as_deref().map(Arc::from));
        caller.hold = caller.hold.or(Some(DEFAULT_HOLD));
        let verdict = self.judge_hook(caller, call, outlet).await;
        verdict.unwrap_or_else(|fault| {
            HookVerdict::Deny(format!("Lockgate could not decide this call: {fault}"))
        })
    }

    async fn judge_hook(
        &self,
        mut caller: Caller,
        asked: HookCall,
        outlet: &Outlet,
    ) -> Result<HookVerdict, Fault> {
        self.name_run(&mut caller, &Object::new()).await?;
        check_name("`tool_name`", &asked.tool)?;
        self.fork_run(&caller, &asked.ancestors).await?;
        // The MCP call that follows names this use of its tool, and not its conversation.
        let tool_use = asked.tool_use.as_deref().filter(|_| asked.tool.starts_with(MCP_PREFIX));
        if let (Some(tool_use), Some(run)) = (tool_use, caller.run.clone()) {
            self.store().announce_tool_use(&caller.principal.subject, tool_use, run).await?;
        }
        // It is decided when its call arrives, and not twice.
        if asked.is_the_gateways && asked.tool.starts_with(MCP_PREFIX) {
            return Ok(HookVerdict::Pass { input: None, question: None });
        }
        let request = CallRequest::builtin(&asked.tool, asked.input.clone(), asked.place.clone())?;
        let (admission, ..) = self.admit(&caller, &request, None).await?;
        let id = match admission {
            Admission::Started(permit) if asked.is_changed_in(&permit) => {
                return self.hand_back(permit).await;
            }
            Admission::Started(permit) => return self.delegate(&caller, &asked, permit).await,
            Admission::Stored(id) => id,
            Admission::Refused(why) => return Err(Fault::Refused(why.into())),
        };
        let waiter = Waiter::new(self, Some((&caller, outlet)), Purpose::Hook);
        let reason = match waiter.wait(&id).await? {
            (_, Waited::Delegated(permit)) => return self.delegate(&caller, &asked, permit).await,
            (Story { call, .. }, Waited::Over(_)) => {
                let delivers = outlet.presence() == Presence::Here;
                match self.conclusion(&caller, &call, None, delivers).await? {
                    Conclusion::Note(note) => messages::describe(&call, note.as_deref()),
                    Conclusion::Reply(_) => messages::describe(&call, None),
                }
            }
            (story, _) => format!(
                "{} Nothing has run yet. Use the tool again with the same input to keep waiting (id {id}).",
                messages::status(&story)
            ),
        };
        debug!(call = %id, "hook answered with a denial");
        Ok(HookVerdict::Deny(reason))
    }

    /// Leaves a started call to the harness.
    async fn delegate(
        &self,
        caller: &Caller,
        asked: &HookCall,
        permit: Permit,
    ) -> Result<HookVerdict, Fault> {
        let call = permit.call();
        let end = End::new(call, self.store().vault(), CallState::Delegated, None);
        let tool_use = self.tool_use(caller, asked, permit.arguments()).await?;
        let noted = self.store().note_delegation(tool_use, call.id.clone());
        // Together, they share a flush.
        try_join(self.store().run(end), noted).await?;
        if call.open {
            self.collect(caller, call, true).await?;
        }
        debug!(call = %call.id, "hook answered with leave to run");
        Ok(HookVerdict::Pass {
            input: asked.is_changed_in(&permit).then(|| permit.arguments().clone()),
            question: permit.prompt().map(messages::prompt),
        })
    }

    /// What ties a report to its call, or to the latest of equal calls that have no name. The input
    /// is part of it, since a person or another hook may have the tool run with one that nobody has
    /// decided.
    async fn tool_use(
        &self,
        caller: &Caller,
        call: &HookCall,
        input: &Json,
    ) -> Result<Digest, Fault> {
        let principal = caller.principal.id();
        let names = Json::of(&(principal, caller.run_name(), &call.tool_use, &call.tool));
        let (vault, input) = (self.store().vault().clone(), input.clone());
        let size = input.text().len();
        let digest = move || {
            vault.fingerprint("delegation", &[names.text(), &input.canonical()].map(str::as_bytes))
        };
        Ok(self.compute(principal, size, digest).await?)
    }

    /// Has the model itself send the input that a guard has masked. No person has seen that, and it
    /// may do something else than the model meant.
    async fn hand_back(&self, permit: Permit) -> Result<HookVerdict, Fault> {
        let note = "Lockgate's policy masks part of this input. Nothing has run.";
        let end =
            End::new(permit.call(), self.store().vault(), CallState::Failed, Some(note.into()));
        self.store().run(end.unsent()).await?;
        Ok(HookVerdict::Deny(format!("{note} It may run as: {}", permit.arguments())))
    }
}

impl HookCall {
    fn is_changed_in(&self, permit: &Permit) -> bool {
        permit.arguments().canonical() != self.input.canonical()
    }
}
