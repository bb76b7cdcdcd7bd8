//! Sending a call, and seeing it to its end whether or not anybody still waits.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use lockgate_core::command::{End, FollowTask};
use lockgate_core::{
    Call, CallState, Case, Conclusion, Door, FromServer, Measured, Permit, Screened, ToServer,
};
use lockgate_store::{Story, Urgency};
use lockgate_upstream::{Context, Error, Event, Exchange, Loss, ServerTask};
use lockgate_wire::{Client, InputRequest, InputResponse, Json, Object, Reply};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};
use tracing::debug;

use super::running::{Order, RunningCall, TaskProgress};
use super::wait::until;
use super::{Fault, Target, messages};
use crate::Engine;
use crate::clients::Shows;

/// The pause before trying again to reach a store or a server.
pub(super) const RETRY: Duration = Duration::from_secs(2);
/// A larger result is written before it is passed on, so that none piles up behind a slow disk.
const LARGE: usize = 64 << 10;

/// What a request brings besides its call.
pub(super) struct Extras {
    pub(super) client: Arc<Client>,
    pub(super) meta: Object,
    /// Answers that nobody has asked for yet.
    pub(super) responses: Vec<InputResponse>,
    pub(super) wants_progress: bool,
    pub(super) wants_task: bool,
}

/// What is stored to find a server's task again.
#[derive(Serialize, Deserialize)]
pub(super) struct Followed {
    pub(super) task: ServerTask,
    pub(super) client: Arc<Client>,
}

pub(super) struct Driver {
    pub(super) engine: Engine,
    pub(super) running: Arc<RunningCall>,
    pub(super) door: Door,
    pub(super) target: Target,
    pub(super) client: Arc<Client>,
}

impl Extras {
    /// For a call whose request is gone.
    pub(super) fn new(client: Arc<Client>, meta: Object) -> Self {
        Self { client, meta, responses: Vec::new(), wants_progress: true, wants_task: false }
    }
}

impl Engine {
    /// The future that sends a call and records its end. It must be run to its end.
    pub(super) fn drive(
        &self,
        permit: Permit,
        story: Story,
        case: Arc<Case>,
        target: Target,
        mut extras: Extras,
    ) -> (Arc<RunningCall>, BoxFuture<'static, ()>) {
        let call = permit.call();
        let running = self.0.running.insert(story, permit.answers_repeats());
        let what = (call.id.as_str(), call.method(), &*call.tool);
        let sending = target
            .session
            .as_ref()
            .map(|session| self.telemetry().sending(what, session.server.name(), &mut extras.meta));
        let driver = Driver {
            engine: self.clone(),
            running: running.clone(),
            door: Door::of_call(case, call),
            target,
            client: extras.client.clone(),
        };
        let work = async move {
            let end = match driver.send(permit, extras).await {
                Ok(exchange) => driver.follow(exchange).await,
                Err(end) => Some(*end),
            };
            let Driver { engine, running, .. } = driver;
            let Some(end) = end else { return };
            if let Some(sending) = sending {
                let outline = end.conclusion.outline();
                engine.telemetry().sent(sending, outline.as_ref().ok_or(end.state.into()));
            }
            engine.finish(&running, end).await;
        };
        (running, Box::pin(self.0.drivers.track_future(work)))
    }

    /// Records a call's end and tells those who wait.
    pub(super) async fn finish(&self, running: &RunningCall, end: End) {
        let id = &running.story.call.id;
        debug!(call = %id, state = %end.state, unsent = end.unsent, "call ended");
        let tell = |state, conclusion| {
            running.progress.change(|it| _ = it.over.get_or_insert((state, conclusion)));
        };
        let is_long = {
            let progress = running.progress.lock();
            progress.polled || progress.task.is_some()
        };
        // The answer waits for the flush only if something later may depend on it.
        let is_depended_on = running.answers_repeats
            || is_long
            || end.actor.is_some()
            || end.has_finds()
            || !running.story.call.principal_labels.is_empty()
            || end.conclusion.size() > LARGE
            || self.policy().reads_history();
        let urgency = if is_depended_on { Urgency::Now } else { Urgency::Soon };
        let mut submitted = self.store().submit(end.clone(), urgency).await;
        if !is_depended_on {
            tell(end.state, end.conclusion.clone());
        }
        while let Err(error) = submitted.flushed().await {
            let note = format!("Its outcome could not be recorded, so it is withheld ({error}).");
            tell(CallState::Started, Screened::stored(Conclusion::Note(Some(note))));
            if !Box::pin(self.pause(RETRY)).await {
                return;
            }
            submitted = Box::pin(self.store().submit(end.clone(), Urgency::Now)).await;
        }
        tell(end.state, end.conclusion);

        // A client that is still answering questions comes back for the outcome with their state.
        if running.progress.lock().round.is_some() {
            let answered = running.progress.until(|it| it.round.is_none().then_some(()));
            let patience = timeout(self.config().waiting.input, answered);
            Box::pin(self.0.closing.run_until_cancelled(patience)).await;
        }
        self.0.running.remove(id);
    }
}

impl Driver {
    /// Fails with the end of a call that has not been sent.
    async fn send(&self, permit: Permit, extras: Extras) -> Result<Exchange, Box<End>> {
        let Self { engine, door, target, .. } = self;
        let Extras { client, meta, responses, wants_progress, wants_task } = extras;
        let refused = |fault: Fault| {
            let note = format!("{fault} Nothing has run.");
            Box::new(self.end(CallState::Failed, Some(note)).unsent())
        };
        let session = target.session().map_err(refused)?;
        let meta = engine.pass(door, meta, Door::meta).await.map_err(refused)?;
        let responses = match responses.is_empty() {
            true => ToServer::default(),
            false => {
                Box::pin(engine.pass(door, responses, Door::answers)).await.map_err(refused)?
            }
        };
        let gateway = engine.clone();
        let context = Context {
            stops: Arc::new(move || gateway.store().known_stops()),
            meta,
            responses,
            tasks: target.may_become_task(&client),
            needs_task: target.needs_task(wants_task),
            mirrored: target.tool.as_ref().map(|tool| tool.mirrored.clone()).unwrap_or_default(),
            progress: wants_progress,
            client,
        };
        // The wait for a slot may be long, and nothing is to start for a caller who has left.
        let link = tokio::select! {
            biased;
            link = session.link() => link,
            Order::Cancel { by } = self.running.next_order() => {
                return Err(self.end(CallState::Cancelled, None).by(Some(by)).unsent().into());
            }
        };
        let link = match link {
            Ok(link) => link,
            Err(cause) => return Err(Box::new(Box::pin(self.failed(&cause, false)).await)),
        };
        let has_tasks = link.has_tasks();
        self.running.progress.change(|it| it.server_has_tasks = Some(has_tasks));
        debug!(call = %self.call().id, "sending the call");
        Ok(link.call(permit, context))
    }

    /// Returns how the call ended, or nothing if it is a server's task and the gateway is stopping.
    pub(super) async fn follow(&self, mut exchange: Exchange) -> Option<End> {
        const UNANSWERED: &str = "The client did not answer the server's request in time.";
        const STOPPED: &str = "The gateway stopped while the server waited for input.";
        let Self { engine, running, .. } = self;
        let mut answer_by = None;
        // A check that is slow to fail must not delay a call once for each of its notifications.
        let mut is_muted = false;
        let (actor, note) = loop {
            let (is_task, is_polled) = {
                let progress = running.progress.lock();
                (progress.task.is_some(), progress.polled)
            };
            let passed = tokio::select! {
                // A call that is cancelled before it is sent is not sent.
                biased;
                order = running.next_order() => match order {
                    Order::Answer(responses) => {
                        answer_by = None;
                        let passed = Box::pin(engine.pass(&self.door, responses, Door::answers));
                        passed.await.map(|responses| exchange.answer(responses))
                    }
                    Order::Cancel { by } => break (Some(by), None),
                },
                () = until(answer_by), if !is_task && !is_polled => break (None, Some(UNANSWERED.into())),
                () = engine.0.closing.cancelled(), if is_task => return None,
                () = engine.0.closing.cancelled(), if answer_by.is_some() => break (None, Some(STOPPED.into())),
                event = exchange.next() => match event {
                    Event::Notification(_) if is_muted => continue,
                    Event::Notification(notification) => {
                        let passed = engine.pass(&self.door, notification, Door::notice);
                        match Box::pin(passed).await {
                            Ok(notification) => running.notify(&notification),
                            Err(_) => is_muted = self.door.checks_results(),
                        }
                        continue;
                    }
                    Event::Input(requests) => {
                        answer_by = Some(Instant::now() + engine.config().waiting.input);
                        Box::pin(self.ask(requests)).await
                    }
                    Event::Task(task) => Box::pin(self.note_task(task, is_task)).await,
                    Event::Done(reply) => return Some(self.screen_reply(reply, exchange.loss()).await),
                    Event::Cancelled => return Some(self.end(CallState::Cancelled, None)),
                    Event::Failed(cause) => {
                        let may_have_run = is_task || cause.may_have_run();
                        return Some(Box::pin(self.failed(&cause, may_have_run)).await);
                    }
                },
            };
            // A call cannot go on without its questions, their answers or the record of its task.
            if let Err(fault) = passed {
                break (None, Some(fault.to_string()));
            }
        };
        let end = match Box::pin(exchange.cancel()).await {
            true => self.end(CallState::Cancelled, note),
            false => self.abandoned(note),
        };
        Some(end.by(actor))
    }

    /// The end of a cancelled call whose server knows nothing of that.
    pub(super) fn abandoned(&self, why: Option<String>) -> End {
        const UNTOLD: &str = "Its server could not be told to stop, and may still be running it.";
        let note = why.map_or_else(|| UNTOLD.to_owned(), |why| format!("{why} {UNTOLD}"));
        self.end(CallState::Cancelled, Some(note)).untold()
    }

    pub(super) fn end(&self, state: CallState, note: Option<String>) -> End {
        End::new(self.call(), self.engine.store().vault(), state, note)
    }

    async fn screen_reply(&self, reply: FromServer<Reply>, loss: Option<Loss>) -> End {
        let running = self.running.clone();
        let size = reply.size();
        let lost = loss
            .map(|loss| (messages::state_lost(&self.call().server, loss), Shows::of(&self.client)));
        let screen = move |door: &Door| {
            let call = &running.story.call;
            door.reply_with(call, reply.clone(), |reply| {
                if let Some((text, shows)) = &lost {
                    messages::remark(reply, call, "session", text, *shows);
                }
            })
        };
        let screened = self.engine.screen(&self.door, size, screen).await;
        screened.unwrap_or_else(|error| self.end(CallState::Unknown, Some(error.to_string())))
    }

    async fn ask(&self, requests: FromServer<Vec<InputRequest>>) -> Result<(), Fault> {
        let requests = self.engine.pass(&self.door, requests, Door::questions).await?;
        self.running.ask(requests);
        self.wake_replicas().await;
        Ok(())
    }

    /// The task is on disk before anybody hears of it.
    async fn note_task(&self, task: ServerTask, is_known: bool) -> Result<(), Fault> {
        let Self { engine, running, door, client, .. } = self;
        let mut progress = TaskProgress { message: None, poll_interval: task.poll_interval };
        if let Some(message) = task.message() {
            progress.message = engine.pass(door, message, Door::notice).await.ok();
        }
        // A client that takes tasks is handed the id at once; any other can only call again.
        let opens = !is_known && !client.accepts_tasks() && !running.progress.lock().polled;
        if !is_known {
            let followed = Json::of(&Followed { task, client: client.clone() });
            let follow = FollowTask::new(self.call().id.clone(), door.case(), &followed, opens);
            engine.store().run(follow).await.map_err(|error| {
                Fault::Refused(format!("The server's task could not be recorded ({error})."))
            })?;
        }
        running.progress.change(|it| {
            it.task = Some(progress);
            it.open |= opens;
        });
        self.wake_replicas().await;
        Ok(())
    }

    /// Has those who wait at other replicas look again. If that fails, so has their store.
    async fn wake_replicas(&self) {
        self.engine.store().replicas.nudge(&self.call().id).await.ok();
    }

    async fn failed(&self, cause: &Error, may_have_run: bool) -> End {
        let call = self.call();
        let (state, note) = match may_have_run {
            true => (CallState::Unknown, format!("The server `{}` failed: {cause}.", call.server)),
            false => (CallState::Failed, messages::unavailable(&call.server, cause)),
        };
        let (running, said) = (self.running.clone(), cause.said());
        let size = said.as_ref().map_or(0, Measured::size);
        let screen =
            move |door: &Door| door.failure(&running.story.call, state, note.clone(), said.clone());
        let screened = self.engine.screen(&self.door, size, screen).await;
        let end = screened.unwrap_or_else(|error| self.end(state, Some(error.to_string())));
        if may_have_run { end } else { end.unsent() }
    }

    fn call(&self) -> &Call {
        &self.running.story.call
    }
}
