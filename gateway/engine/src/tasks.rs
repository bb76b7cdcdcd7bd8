//! Calls, as the clients that poll them see them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{Stream, stream};
use jiff::Timestamp;
use lockgate_core::command::Withdraw;
use lockgate_core::{Call, CallId, CallState};
use lockgate_policy::Kind;
use lockgate_store::{CallFilter, Page, Paging, Story};
use lockgate_wire::{InputRequest, InputResponse, Reply, RpcError, Task, TaskStatus};

use crate::call::{DriverReport, DriverRequest, Fault, Purpose, Waited, Waiter, messages};
use crate::{Caller, Engine, Outlet};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What waiting for a task came to.
#[derive(Debug)]
pub enum TaskWait {
    /// It is over.
    Ended(Reply),
    /// It cannot go on until these are answered.
    Input(Vec<InputRequest>),
}

impl Engine {
    /// Where a task of the caller's stands. Seeing its end is having it delivered.
    pub async fn task(&self, caller: &Caller, id: &str) -> Result<Task, RpcError> {
        let story = self.task_story(caller, id).await?;
        let mut task = self.look_at_task(caller, &story).await;
        match task.status {
            TaskStatus::Ended(_) => {
                task.status = TaskStatus::Ended(self.task_outcome(caller, &story).await?);
            }
            TaskStatus::Cancelled => self.note_delivery(caller, &story.call).await,
            TaskStatus::Working | TaskStatus::InputRequired(_) => {}
        }
        Ok(task)
    }

    /// A task of the caller's as it stands now, and again whenever it may have changed, up to its
    /// end. None if the caller has no such task.
    pub async fn follow_task(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Option<impl Stream<Item = Task> + Send + use<>> {
        let call = self.task_story(caller, id).await.ok()?.call.id;
        let following = (self.clone(), caller.clone(), self.store().watch(&call), call);
        Some(stream::unfold(Some((following, true)), |state| async move {
            let ((engine, caller, mut watch, call), is_first) = state?;
            if !is_first {
                // A server's progress and questions never reach the store.
                tokio::time::timeout(POLL_INTERVAL, watch.changed()).await.ok();
            }
            engine.identity().find(caller.principal.id()).await.ok()??;
            let task = engine.task(&caller, call.as_str()).await.ok()?;
            let is_over = matches!(task.status, TaskStatus::Ended(_) | TaskStatus::Cancelled);
            Some((task, (!is_over).then_some(((engine, caller, watch, call), false))))
        }))
    }

    /// The caller's tasks, the newest first, without their results.
    pub async fn tasks(
        &self,
        caller: &Caller,
        cursor: Option<String>,
    ) -> Result<Page<Task>, RpcError> {
        let principal = Some(caller.principal.id().clone());
        let filter = CallFilter { principal, tasks: true, ..CallFilter::default() };
        let is_polled = |story: &Story| story.call.is_polled(Timestamp::now());
        let stories = self
            .reader()
            .stories_among(vec![filter], Paging { cursor, limit: None }, is_polled)
            .await;
        let Page { mut items, next } = stories.map_err(RpcError::internal)?;
        items.retain(|story| caller.owns(&story.call));
        let tasks = items.iter().map(|story| self.look_at_task(caller, story));
        Ok(Page { items: join_all(tasks).await, next })
    }

    /// Waits until a task is over or needs input; none if the caller leaves first.
    pub async fn await_task(
        &self,
        caller: &Caller,
        id: &str,
        outlet: &Outlet,
    ) -> Result<Option<TaskWait>, RpcError> {
        let call = self.task_story(caller, id).await?.call;
        let caller = &caller.polling(&call);
        let waiter = Waiter::new(self, Some((caller, outlet)), Purpose::TaskResult);
        match waiter.wait(&call.id).await? {
            (story, Waited::Over(at_hand)) => {
                let conclusion = self.conclusion(caller, &story.call, at_hand, true).await?;
                Ok(Some(TaskWait::Ended(self.reply(caller, Kind::Tool, &story, conclusion).await)))
            }
            (_, Waited::Questions(round)) => {
                self.collect(caller, &call, false).await?;
                Ok(Some(TaskWait::Input(round.task_requests())))
            }
            _ => Ok(None),
        }
    }

    /// Gives a task answers. Those to questions that it does not have are ignored.
    pub async fn update_task(
        &self,
        caller: &Caller,
        id: &str,
        responses: Vec<InputResponse>,
    ) -> Result<(), RpcError> {
        let story = self.task_story(caller, id).await?;
        // Under a stop the answers would cancel the call. Refused here, they can be given again.
        self.collect(&caller.polling(&story.call), &story.call, false).await?;
        self.ask_driver(&story.call, DriverRequest::AnswerSome(responses)).await;
        Ok(())
    }

    /// Cancels a task of the caller's, and returns whether it was still going. A repeat is then a
    /// new call.
    pub async fn cancel_task(&self, caller: &Caller, id: &str) -> Result<bool, RpcError> {
        let call = self.task_story(caller, id).await?.call;
        let cancelled = self.cancel(&call.id, caller.principal.id()).await;
        if matches!(cancelled, Ok(true)) {
            self.note_delivery(caller, &call).await;
        }
        cancelled.map_err(RpcError::internal)
    }

    /// Withdraws a call that waits, or cancels one that runs. Returns false if it ends otherwise.
    pub async fn cancel(
        &self,
        id: &CallId,
        actor: &Arc<str>,
    ) -> Result<bool, lockgate_store::Error> {
        if self.store().run(Withdraw { call: id.clone(), actor: Some(actor.clone()) }).await? {
            return Ok(true);
        }
        let story = self.reader().story(id.clone()).await?;
        if story.is_none_or(|story| story.call.state != CallState::Started) {
            return Ok(false);
        }
        let waited = Waiter::new(self, None, Purpose::Cancel(actor)).wait(id).await;
        Ok(waited.is_ok_and(|(story, _)| story.call.state == CallState::Cancelled))
    }

    /// What a server's task has last said of itself.
    pub fn task_message(&self, id: &CallId) -> Option<String> {
        self.0.running.get(id)?.progress.lock().task.as_ref()?.message.clone()
    }

    pub(crate) async fn task_story(&self, caller: &Caller, id: &str) -> Result<Story, RpcError> {
        let story = self.reader().story(id.into()).await.map_err(RpcError::internal)?;
        let is_theirs = |it: &Story| caller.owns(&it.call) && it.call.is_polled(Timestamp::now());
        story.filter(is_theirs).ok_or_else(|| {
            RpcError::invalid_params("You have no task with that id, or it has expired")
        })
    }

    /// A task that is over has an empty result here.
    pub(crate) async fn task_summary(
        &self,
        caller: &Caller,
        story: &Story,
        report: Option<DriverReport>,
    ) -> Task {
        let call = &story.call;
        let life = call.task_until.map(|until| until.duration_since(call.created).unsigned_abs());
        let mut task = Task {
            id: call.id.to_string(),
            status: match call.state {
                CallState::Cancelled | CallState::Withdrawn => TaskStatus::Cancelled,
                CallState::Completed => TaskStatus::Ended(Ok(Default::default())),
                state if state.is_final() => TaskStatus::Ended(Err(RpcError::internal(state))),
                _ => TaskStatus::Working,
            },
            message: call.state.is_waiting().then(|| messages::status(story)),
            created: call.created,
            updated: call.updated,
            ttl: life.unwrap_or_default(),
            poll_interval: POLL_INTERVAL,
        };
        let Some(report) = report.filter(|_| call.state == CallState::Started) else { return task };
        let progress = report.task.unwrap_or_default();
        if let Some(interval) = progress.poll_interval.filter(|interval| !interval.is_zero()) {
            task.poll_interval = interval;
        }
        if report.round.is_none() && progress.message.is_none() {
            return task;
        }
        match self.collect(&caller.polling(call), call, false).await {
            Ok(_) => task.message = progress.message,
            Err(fault) => return Task { message: Some(fault.to_string()), ..task },
        }
        if let Some(round) = report.round {
            task.status = TaskStatus::InputRequired(round.task_requests());
        }
        task
    }

    async fn look_at_task(&self, caller: &Caller, story: &Story) -> Task {
        let report = self.ask_driver(&story.call, DriverRequest::Report).await;
        self.task_summary(caller, story, report).await
    }

    async fn task_outcome(&self, caller: &Caller, story: &Story) -> Result<Reply, Fault> {
        let caller = &caller.polling(&story.call);
        let conclusion = self.conclusion(caller, &story.call, None, true).await?;
        Ok(self.reply(caller, Kind::Tool, story, conclusion).await)
    }

    /// If this fails, a repeat hears of the cancellation once more.
    async fn note_delivery(&self, caller: &Caller, call: &Call) {
        if call.open {
            self.collect(&caller.polling(call), call, true).await.ok();
        }
    }
}

impl Caller {
    /// A poll that names no run is the harness's, on behalf of the run that made the call.
    fn polling(&self, call: &Call) -> Self {
        Self { run: self.run.clone().or_else(|| Some(call.run.name.clone())), ..self.clone() }
    }
}
