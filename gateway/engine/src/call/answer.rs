//! Answering a request for a call with what is true when its wait ends.

use std::sync::Arc;

use lockgate_core::command::{Collect, MakeTask};
use lockgate_core::{Call, CallId, Clearance, Conclusion, Screened};
use lockgate_policy::Kind;
use lockgate_store::Story;
use lockgate_wire::Reply;
use tokio::time::Instant;
use tracing::debug;

use super::running::RunningCall;
use super::{Answer, CallRequest, DriverRequest, Fault, Purpose, Waited, Waiter, messages};
use crate::{Caller, Engine, Outlet, Presence};

/// One request's attempt at one call. A call may see many: its first, its repeats and its waits.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) caller: &'a Caller,
    pub(crate) request: &'a CallRequest,
    pub(super) outlet: &'a Outlet,
    pub(super) arrived: Instant,
    /// The call was made, and so decided, for this very request.
    pub(super) is_new: bool,
    /// The call was started for this very request, so its run has the call's labels.
    pub(super) is_first: bool,
    /// The harness's own prompt has been shown for this request already.
    pub(super) prompted: bool,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        engine: &'a Engine,
        caller: &'a Caller,
        request: &'a CallRequest,
        outlet: &'a Outlet,
    ) -> Self {
        let arrived = Instant::now();
        let (is_new, is_first, prompted) = (false, false, false);
        Self { engine, caller, request, outlet, arrived, is_new, is_first, prompted }
    }

    /// Attends a call of the caller's, in whatever state it is.
    pub(crate) fn attend(self, id: &CallId) -> impl Future<Output = Result<Answer, Fault>> {
        self.attend_with(id, None)
    }

    /// The same for a call whose driver may be known.
    pub(super) async fn attend_with(
        self,
        id: &CallId,
        driver: Option<Arc<RunningCall>>,
    ) -> Result<Answer, Fault> {
        let caller = Some((self.caller, self.outlet));
        let waiter = Waiter::new(self.engine, caller, Purpose::Answer(&self)).knowing(driver);
        // Boxed, since answering takes more room than waiting.
        let answering = Box::pin(self.answer(id, waiter.wait(id).await?));
        answering.await
    }

    async fn answer(self, id: &CallId, (story, waited): (Story, Waited)) -> Result<Answer, Fault> {
        let Self { engine, caller, request, .. } = self;
        let call = &story.call;
        let answer = match waited {
            Waited::Over(conclusion) => Answer::Reply(self.outcome(&story, conclusion).await?),
            Waited::Questions(round) => {
                Box::pin(engine.collect(caller, call, false)).await?;
                self.round(id, round)
            }
            Waited::Prompt(prompt) => prompt,
            Waited::Task => Box::pin(self.make_task(call)).await?,
            Waited::Unfinished(obstacle) => {
                Answer::Reply(messages::pending(request.kind, &caller.route, &story, obstacle))
            }
            Waited::Delegated(_) => return Err(Fault::Refused(messages::BUILT_IN.into())),
        };
        debug!(call = %id, state = %call.state, "request answered");
        Ok(answer)
    }

    pub(super) fn takes_task(&self) -> bool {
        self.request.kind == Kind::Tool
            && !self.request.is_for_the_gateway()
            && self.caller.client.accepts_tasks()
    }

    async fn outcome(
        &self,
        story: &Story,
        at_hand: Option<Screened<Conclusion>>,
    ) -> Result<Reply, Fault> {
        let Self { engine, caller, request, .. } = *self;
        let call = &story.call;
        // An ordinary call's answer does not wait for the store again.
        let is_ordinary = self.is_first && !call.open;
        let conclusion = match (at_hand, engine.store().known_stops().clear(call)) {
            (Some(conclusion), Ok(clearance)) if is_ordinary => conclusion.release(&clearance),
            (at_hand, _) => {
                let delivers = self.outlet.presence() == Presence::Here;
                Box::pin(engine.conclusion(caller, call, at_hand, delivers)).await?
            }
        };
        Ok(engine.reply(caller, request.kind, story, conclusion).await)
    }

    async fn make_task(&self, call: &Call) -> Result<Answer, Fault> {
        let engine = self.engine;
        let report = engine.ask_driver(call, DriverRequest::Poll).await;
        let make = MakeTask { call: call.id.clone(), life: engine.config().waiting.task_ttl };
        let is_new = engine.store().run(make).await.map_err(Fault::about(&call.id))?;
        if is_new && call.state.is_waiting() {
            engine.stand_in(call.id.clone());
        }
        let story = engine.task_story(self.caller, call.id.as_str()).await?;
        Ok(Answer::Task(engine.task_summary(self.caller, &story, report).await))
    }
}

impl Engine {
    /// Gets leave to give the caller some of a call's output. With `delivers`, that is its outcome.
    pub(crate) async fn collect(
        &self,
        caller: &Caller,
        call: &Call,
        delivers: bool,
    ) -> Result<Clearance, Fault> {
        let collect = Collect { call: call.id.clone(), run: caller.run_name(), delivers };
        let collected = self.store().run(collect).await.map_err(Fault::about(&call.id))?;
        collected.map_err(|stopped| messages::withheld(call, stopped))
    }

    /// What came of a call that is over, if the caller may hear it.
    pub(crate) async fn conclusion(
        &self,
        caller: &Caller,
        call: &Call,
        at_hand: Option<Screened<Conclusion>>,
        delivers: bool,
    ) -> Result<Conclusion, Fault> {
        // Reading comes first, since the working copy of a result that was delivered may go.
        let conclusion = match at_hand {
            Some(conclusion) => conclusion,
            None => self.store().output(call).await.map_err(Fault::about(&call.id))?,
        };
        Ok(conclusion.release(&self.collect(caller, call, delivers).await?))
    }

    /// The reply for a call that is over, to a request of `kind`.
    pub(crate) async fn reply(
        &self,
        caller: &Caller,
        kind: Kind,
        story: &Story,
        conclusion: Conclusion,
    ) -> Reply {
        let call = &story.call;
        if let Conclusion::Reply(Ok(result)) = &conclusion {
            self.note_mentions(&call.principal, &call.server, result).await;
        }
        let mut reply = messages::outcome(kind, call, conclusion);
        if let Some(edit) = messages::edit(story, |it| self.as_the_model_sees(call, it)) {
            let shows = caller.habits(&self.config().waiting).shows;
            messages::remark(&mut reply, call, "edit", &edit, shows);
        }
        reply
    }
}
