//! The gateway's own tools. No rule applies to them, and they show a caller only its own calls.

use lockgate_core::{CallId, CallState};
use lockgate_store::{CallFilter, Paging, Story};
use lockgate_wire::{Json, Object, toward_client};
use serde_json::json;

use crate::call::{Attempt, Fault, messages};
use crate::{Answer, Engine};

pub(crate) const WAIT: &str = "lockgate__wait";
pub(crate) const HISTORY: &str = "lockgate__history";
pub(crate) const INSTRUCTIONS: &str = "lockgate__instructions";
/// How many of the latest calls, and of those that need attention, the history shows.
const SHOWN: u64 = 50;
const MAX_ARGUMENTS: usize = 300;

pub(crate) fn is_own(name: &str) -> bool {
    name == WAIT || name == HISTORY || name == INSTRUCTIONS
}

pub(crate) fn definitions() -> [Json; 2] {
    let wait = json!({
        "name": WAIT,
        "description": "Waits for a call that was held for approval, is still running, or whose result you \
            missed, and returns its result. Call it again while the call is still waiting.",
        "inputSchema": {
            "type": "object",
            "properties": { "id": { "type": "string", "description": "The id of the call." } },
            "required": ["id"],
        },
        "annotations": { "idempotentHint": true, "destructiveHint": false, "openWorldHint": false },
    });
    let history = json!({
        "name": HISTORY,
        "description": "Lists what this conversation's calls have done, which still wait, and which are of \
            unknown fate. Use it after being resumed, before repeating a call that has effects.",
        "inputSchema": { "type": "object", "properties": {} },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    });
    [wait.into(), history.into()]
}

pub(crate) fn instructions_definition() -> Json {
    let definition = json!({
        "name": INSTRUCTIONS,
        "description": "Returns the whole instructions of the servers behind this gateway. Use it before \
            the tools of a server whose instructions were cut short.",
        "inputSchema": { "type": "object", "properties": {} },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    });
    definition.into()
}

impl Attempt<'_> {
    pub(crate) async fn own_tool(self) -> Result<Answer, Fault> {
        if &*self.request.name == HISTORY {
            return Ok(Answer::Reply(Ok(self.history().await?)));
        }
        if &*self.request.name == INSTRUCTIONS {
            let text = self.engine.whole_instructions(self.caller).await;
            return Ok(Answer::Reply(Ok(toward_client::text_result(&text))));
        }
        let id = self.request.arguments.as_object().and_then(|arguments| arguments.string("id"));
        let id = id.ok_or_else(|| Fault::Refused("Give the call's `id`, as a string.".into()))?;
        let id = CallId::from(&*id);
        let story = self.engine.reader().story(id.clone()).await?;
        if story.is_some_and(|it| self.caller.owns(&it.call) && it.call.is_builtin()) {
            return Err(Fault::Refused(messages::BUILT_IN.into()));
        }
        self.attend(&id).await
    }

    async fn history(&self) -> Result<Object, Fault> {
        let Self { engine, caller, .. } = self;
        if caller.run.is_none() && !engine.config().runs.default_history {
            return Err(Fault::Refused(
                "History is off here: these calls name no run, so they may be of several conversations. The \
                 harness can name one with the Lockgate-Run header."
                    .into(),
            ));
        }
        let principal = caller.principal.id();
        let run = engine.store().run_id(principal, &caller.run_name()).await?;
        let checked = engine.reader().stops().await?.check(principal, None, |it| Some(it) == run);
        checked.map_err(|stopped| Fault::Refused(stopped.to_string()))?;
        let mut stories = Vec::new();
        if let Some(run) = run {
            use CallState::{Approved, Held, Started, Unknown};
            for state in [None, Some(Held), Some(Approved), Some(Started), Some(Unknown)] {
                let filter = CallFilter { run: Some(run), state, ..CallFilter::default() };
                let paging = Paging { cursor: None, limit: Some(SHOWN) };
                stories.extend(engine.reader().stories(filter, paging).await?.items);
            }
        }
        stories.retain(|story| caller.owns(&story.call));
        stories.sort_by(|a, b| a.call.id.cmp(&b.call.id));
        stories.dedup_by(|a, b| a.call.id == b.call.id);

        let mut text = format!(
            "The latest {SHOWN} calls of this run at most, and those that wait or are of unknown fate, oldest \
             first. {WAIT} returns the result of any. An `unknown` call may or may not have run.\n"
        );
        text.extend(stories.iter().map(|story| format!("{}\n", entry(engine, story))));
        Ok(toward_client::text_result(&text))
    }
}

fn entry(engine: &Engine, Story { call, arguments, .. }: &Story) -> Json {
    let arguments = arguments.as_ref().map(|it| engine.as_the_model_sees(call, it));
    let arguments = arguments.map(|arguments| match arguments.text() {
        text if text.len() <= MAX_ARGUMENTS => arguments.clone(),
        text => {
            format!("{}…", text.chars().take(MAX_ARGUMENTS).collect::<String>()).as_str().into()
        }
    });
    (Object::new().with("id", call.id.as_str()))
        .with("time", Json::of(&call.created))
        .with("call", format!("{}/{}", call.server, call.tool).as_str())
        .with_some("arguments", arguments)
        .with("state", Json::of(&call.state))
        .with_some("settled", call.settled.as_ref().map(|outcome| outcome.as_str()))
        .into()
}
