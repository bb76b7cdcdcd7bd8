//! The one loop in which anybody waits for a call: its request, a repeat, `lockgate__wait`, a hook,
//! a task's stand-in, a request for a task's result, and whoever cancels it.

use std::future::pending;
use std::mem::replace;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use jiff::Timestamp;
use lockgate_core::{CallId, CallState, Conclusion, Permit, Screened};
use lockgate_store::{Story, Watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::running::{Round, RunningCall, TaskProgress};
use super::{Answer, Attempt, DriverRequest, Fault, messages};
use crate::{Caller, Engine, Outlet, Presence};

/// How often a waiting caller is told that it has not been forgotten.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// An approved call may run this long past the hold, so that a quick one is answered at once.
const RUN_GRACE: Duration = Duration::from_secs(2);
/// The pause before a server that is away, or a driver on its way to another replica, is tried again.
const RETRY: Duration = Duration::from_secs(1);

/// Somebody who waits for a call.
pub(crate) struct Waiter<'a> {
    engine: &'a Engine,
    /// None for the gateway itself.
    caller: Option<(&'a Caller, &'a Outlet)>,
    purpose: Purpose<'a>,
    arrived: Instant,
    /// When it first found the call started.
    started: Option<Instant>,
    watch: Option<Watch>,
    /// A driver that has just ended is no longer listed, and still has its conclusion at hand.
    driver: Option<Arc<RunningCall>>,
}

/// What a waiter waits for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// Whatever a request for a call can be answered with.
    Answer(&'a Attempt<'a>),
    /// Leave for a harness to run one of its own tools.
    Hook,
    /// A task's result, or its questions.
    TaskResult,
    /// To send the call once it is approved, in the place of the client that holds it as a task.
    StandIn,
    /// The call's end, after it has been cancelled on this principal's word.
    Cancel(&'a Arc<str>),
}

/// How a wait ends.
pub(crate) enum Waited {
    /// The call is over. Its driver has the conclusion if that is here, and else the store.
    Over(Option<Screened<Conclusion>>),
    /// Its server has questions.
    Questions(Round),
    /// The harness is to ask its own user.
    Prompt(Answer),
    /// The request is to get a task.
    Task,
    /// The call is the harness's to run.
    Delegated(Permit),
    /// The waiter must go, with whatever keeps an approved call from being sent.
    Unfinished(Option<String>),
}

/// A call at one moment.
struct Sight {
    story: Story,
    round: Option<Round>,
    task: Option<TaskProgress>,
    /// If its driver is here, with the version of its progress.
    running: Option<(Arc<RunningCall>, u64)>,
    conclusion: Option<Screened<Conclusion>>,
    /// Its server is known to make no tasks.
    is_plain: bool,
}

impl<'a> Waiter<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        caller: Option<(&'a Caller, &'a Outlet)>,
        purpose: Purpose<'a>,
    ) -> Self {
        let arrived =
            if let Purpose::Answer(attempt) = purpose { attempt.arrived } else { Instant::now() };
        Self { engine, caller, purpose, arrived, started: None, watch: None, driver: None }
    }

    /// For a waiter that has started the call itself, and so knows its driver.
    pub(super) fn knowing(self, driver: Option<Arc<RunningCall>>) -> Self {
        Self { driver, ..self }
    }

    /// Returns the call as it was last seen. Another principal's is like one that does not exist.
    pub(crate) async fn wait(mut self, id: &CallId) -> Result<(Story, Waited), Fault> {
        let mut is_decided = matches!(self.purpose, Purpose::Answer(attempt) if attempt.is_new);
        loop {
            self.driver = self.driver.take().or_else(|| self.engine.0.running.get(id));
            // Boxed, since thousands may wait here, and waiting takes far less room than looking.
            let mut sight = match self.driver.clone() {
                Some(running) => Sight::of(running),
                None => Box::pin(self.look_in_store(id)).await?,
            };
            if self.caller.is_some_and(|(caller, _)| !caller.owns(&sight.story.call)) {
                return Err(Fault::Refused(messages::NO_SUCH_CALL.into()));
            }
            // Since the call was held, its tool may have been accepted, or a rule changed.
            let is_held = sight.story.call.state == CallState::Held;
            if !replace(&mut is_decided, true) && is_held && self.caller.is_some() && self.claims()
            {
                match Box::pin(self.engine.claim(&sight.story, self.caller)).await {
                    Ok(Some(permit)) => return Ok((sight.story, Waited::Delegated(permit))),
                    Ok(None) | Err(Fault::Refused(_)) => continue,
                    Err(fault) => return Err(fault),
                }
            }
            if let Some(waited) = self.news(&mut sight) {
                return Ok((sight.story, waited));
            }
            let mut must_retry = false;
            match sight.story.call.state {
                CallState::Approved if self.claims() => {
                    match Box::pin(self.engine.claim(&sight.story, self.caller)).await {
                        Ok(Some(permit)) => return Ok((sight.story, Waited::Delegated(permit))),
                        Ok(None) => continue,
                        Err(_) if self.caller.is_none() => must_retry = true,
                        Err(Fault::Refused(why)) => {
                            return Ok((sight.story, Waited::Unfinished(Some(why))));
                        }
                        Err(fault) => return Err(fault),
                    }
                }
                CallState::Started if self.started.is_none() => {
                    must_retry = !self.join(&sight).await?;
                }
                _ => {}
            }
            if let Some(waited) = self.pause(&sight, must_retry).await {
                return Ok((sight.story, waited));
            }
        }
    }

    async fn look_in_store(&mut self, id: &CallId) -> Result<Box<Sight>, Fault> {
        let store = self.engine.store();
        // It is watched before it is read, so no change can fall between the two.
        let watch = self.watch.get_or_insert_with(|| store.watch(id));
        loop {
            let story = store.reader.story(id.clone()).await.map_err(Fault::about(id))?;
            let story = story.ok_or_else(|| Fault::Refused(messages::NO_SUCH_CALL.into()))?;
            let report = tokio::select! {
                biased;
                report = self.engine.ask_driver(&story.call, DriverRequest::Report) => report,
                // A driver that has just ended does not report.
                () = watch.changed() => continue,
            };
            let report = report.unwrap_or_default();
            let (round, task) = (report.round, report.task);
            let sight =
                Sight { story, round, task, running: None, conclusion: None, is_plain: false };
            return Ok(Box::new(sight));
        }
    }

    /// What ends the wait, if that has come.
    fn news(&self, sight: &mut Sight) -> Option<Waited> {
        let call = &sight.story.call;
        match self.purpose {
            Purpose::Answer(attempt) => {
                if let Some(prompt) = attempt.prompt(&sight.story) {
                    return Some(Waited::Prompt(prompt));
                }
                let is_long = call.state.is_waiting() || sight.task.is_some();
                if attempt.request.as_task || (is_long && attempt.takes_task()) {
                    return Some(Waited::Task);
                }
            }
            Purpose::StandIn if !call.state.is_waiting() || !call.is_polled(Timestamp::now()) => {
                return Some(Waited::Unfinished(None));
            }
            _ => {}
        }
        if call.state.is_final() || sight.conclusion.is_some() {
            return Some(Waited::Over(sight.conclusion.take()));
        }
        let can_answer = matches!(self.purpose, Purpose::Answer(_) | Purpose::TaskResult);
        let round = sight.round.take_if(|_| can_answer && self.presence() != Presence::Cancelled);
        round.map(Waited::Questions)
    }

    /// Nothing runs for nobody: only a caller who is here, or a task that it holds, sends a call.
    fn claims(&self) -> bool {
        matches!(self.purpose, Purpose::Answer(_) | Purpose::Hook | Purpose::StandIn)
            && self.presence() == Presence::Here
    }

    /// Begins to wait for a call that has started. Returns false if its driver cannot be reached.
    async fn join(&mut self, sight: &Sight) -> Result<bool, Fault> {
        let call = &sight.story.call;
        match (self.purpose, self.caller) {
            (Purpose::Cancel(by), _) => {
                let cancel = DriverRequest::Cancel { by: by.clone() };
                if Box::pin(self.engine.ask_driver(call, cancel)).await.is_none() {
                    return Ok(false);
                }
            }
            (Purpose::Answer(attempt), _) if attempt.is_first => {}
            (_, Some((caller, _))) => {
                _ = Box::pin(self.engine.collect(caller, call, false)).await?
            }
            (_, None) => {}
        }
        self.started = Some(Instant::now());
        Ok(true)
    }

    /// Returns none if there may be news.
    async fn pause(&mut self, sight: &Sight, must_retry: bool) -> Option<Waited> {
        let Self { engine, caller, .. } = *self;
        let call = &sight.story.call;
        // A plain call that is driven here ends before the gateway does, and reports for itself.
        let is_in_hand = sight.running.is_some() && sight.task.is_none();
        let attempt =
            if let Purpose::Answer(attempt) = self.purpose { Some(attempt) } else { None };
        let heartbeat = async {
            if let Some((caller, outlet)) = caller {
                sight.keep_posted(engine, caller, outlet, !is_in_hand && attempt.is_some()).await;
            }
            pending().await
        };

        // An ordinary call lasts as long as its request. Any other goes on without this waiter.
        let is_ordinary = attempt.is_some_and(|it| !it.request.is_for_the_gateway())
            && !call.open
            && sight.task.is_none();
        let leaves_when = if is_ordinary { Presence::Cancelled } else { Presence::Away };
        let deadline = self.deadline(sight).filter(|_| !is_ordinary);
        let slow =
            self.started.filter(|_| sight.is_plain && attempt.is_some_and(Attempt::takes_task));
        let slow = slow.map(|started| started + engine.config().waiting.task_after);
        let retry = must_retry.then(|| Instant::now() + RETRY);
        let next = [slow, deadline, retry].into_iter().flatten().min();

        let change = async {
            match (&sight.running, &mut self.watch) {
                (Some((running, seen)), _) => running.progress.changed_since(*seen).await,
                (None, Some(watch)) => tokio::select! {
                    () = watch.changed() => {}
                    () = engine.0.running.arrival(&call.id), if call.state == CallState::Started => {}
                },
                (None, None) => {}
            }
        };
        let gone = OptionFuture::from(caller.map(|(_, outlet)| outlet.is_now(leaves_when)));
        tokio::select! {
            biased;
            () = heartbeat => {}
            () = change => return None,
            Some(()) = gone => {
                if let (Some((running, _)), Some((caller, _))) = (&sight.running, caller)
                    && is_ordinary
                    && !running.answers_repeats
                {
                    running.cancel(caller.principal.id());
                }
            }
            () = engine.0.closing.cancelled(), if !is_in_hand => {}
            () = until(next) => {
                if next == slow {
                    return Some(Waited::Task);
                }
                if next != deadline {
                    return None;
                }
            }
        }
        Some(Waited::Unfinished(None))
    }

    /// When the caller must be answered as things stand.
    fn deadline(&self, sight: &Sight) -> Option<Instant> {
        let (caller, _) = self.caller.filter(|_| !matches!(self.purpose, Purpose::TaskResult))?;
        let hold_ends = self.arrived + caller.habits(&self.engine.config().waiting).hold;
        match (self.purpose, self.started) {
            (Purpose::Answer(_), Some(started)) if sight.task.is_none() => {
                Some(hold_ends.max(started + RUN_GRACE))
            }
            _ => Some(hold_ends),
        }
    }

    fn presence(&self) -> Presence {
        self.caller.map_or(Presence::Here, |(_, outlet)| outlet.presence())
    }
}

impl Sight {
    fn of(running: Arc<RunningCall>) -> Box<Self> {
        let seen = running.progress.version();
        let progress = running.progress.lock().clone();
        let mut story = running.story.clone();
        let (state, conclusion) = progress.over.unzip();
        story.call.state = state.unwrap_or(CallState::Started);
        story.call.open = progress.open;
        Box::new(Self {
            story,
            round: progress.round,
            task: progress.task,
            running: Some((running, seen)),
            conclusion,
            is_plain: progress.server_has_tasks == Some(false),
        })
    }

    /// Passes on the server's notifications. With `ticks`, it makes up progress now and then, which
    /// keeps some clients waiting.
    async fn keep_posted(&self, engine: &Engine, caller: &Caller, outlet: &Outlet, ticks: bool) {
        let call = &self.story.call;
        // What a server says in mid-call labels the call's own run, so no other hears it.
        let is_own_run = caller.run_name() == call.run.name;
        if let Some((running, _)) = self.running.as_ref().filter(|_| is_own_run) {
            running.listen(outlet);
        }
        if !ticks {
            return;
        }
        loop {
            let may_hear = is_own_run && engine.store().known_stops().clear(call).is_ok();
            match &self.task {
                Some(TaskProgress { message: Some(message), .. }) if may_hear => {
                    outlet.tick(message)
                }
                Some(_) => outlet.tick("Running as a task at the server"),
                None => outlet.tick(&messages::status(&self.story)),
            }
            sleep(HEARTBEAT).await;
        }
    }
}

pub(super) async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}
