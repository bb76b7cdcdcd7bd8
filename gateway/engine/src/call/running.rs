//! A call that is out at its server: where its driver and those who wait for it meet.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use lockgate_core::{CallId, CallState, Conclusion, Screened};
use lockgate_store::Story;
use lockgate_wire::{InputRequest, InputResponse, Notification};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Outlet, Watched};

/// The calls that this process is driving.
#[derive(Debug, Default)]
pub(crate) struct RunningCalls(Watched<HashMap<CallId, Arc<RunningCall>>>);

#[derive(Debug)]
pub(crate) struct RunningCall {
    /// As it was when it started.
    pub(super) story: Story,
    /// Whether its end must be on disk before anybody is told, and a caller's giving up leaves it be.
    pub(super) answers_repeats: bool,
    pub(crate) progress: Watched<Progress>,
    listeners: Mutex<Vec<Outlet>>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Progress {
    /// Whether its server could make a task of it; not known until that is reached.
    pub(super) server_has_tasks: Option<bool>,
    pub(crate) task: Option<TaskProgress>,
    /// The questions that wait for the client.
    pub(crate) round: Option<Round>,
    /// A repeat joins it.
    pub(super) open: bool,
    /// A client polls it, and so need not answer a round in any time.
    pub(super) polled: bool,
    pub(super) over: Option<(CallState, Screened<Conclusion>)>,
    rounds: u32,
    order: Option<Order>,
}

/// What a server says of its task.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct TaskProgress {
    pub(crate) message: Option<String>,
    pub(crate) poll_interval: Option<Duration>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) number: u32,
    pub(crate) requests: Vec<InputRequest>,
    #[serde(skip)]
    responses: Vec<InputResponse>,
}

/// What the driver is to do next.
#[derive(Debug, Clone)]
pub(super) enum Order {
    Answer(Vec<InputResponse>),
    Cancel { by: Arc<str> },
}

impl RunningCalls {
    pub(crate) fn get(&self, id: &CallId) -> Option<Arc<RunningCall>> {
        self.0.lock().get(id).cloned()
    }

    /// Waits for a call to be here, which is a moment after the store shows it as started. It may
    /// also have come and gone, so the store must be watched meanwhile.
    pub(super) async fn arrival(&self, id: &CallId) {
        self.0.until(|calls| calls.contains_key(id).then_some(())).await;
    }

    pub(super) fn insert(&self, story: Story, answers_repeats: bool) -> Arc<RunningCall> {
        let progress = Watched::new(Progress {
            open: story.call.open,
            polled: story.call.task_until.is_some(),
            task: story.call.server_task.map(|_| TaskProgress::default()),
            ..Progress::default()
        });
        let id = story.call.id.clone();
        let call =
            Arc::new(RunningCall { story, answers_repeats, progress, listeners: Mutex::default() });
        self.0.change(|calls| calls.insert(id, call.clone()));
        call
    }

    pub(super) fn remove(&self, id: &CallId) {
        self.0.lock().remove(id);
    }
}

impl RunningCall {
    pub(super) fn is_over(&self) -> bool {
        self.progress.lock().over.is_some()
    }

    /// Returns once there is something for its caller to hear, besides notifications.
    pub(super) async fn has_news(&self) {
        let has_news = |it: &Progress| it.over.is_some() || it.round.is_some() || it.task.is_some();
        self.progress.until(|progress| has_news(progress).then_some(())).await;
    }

    /// Sends the call's notifications to `outlet` too, for as long as that is open.
    pub(super) fn listen(&self, outlet: &Outlet) {
        let mut listeners = self.listeners.lock();
        listeners.retain(|other| !other.is_closed() && !other.is_same(outlet));
        listeners.push(outlet.clone());
    }

    pub(super) fn notify(&self, notification: &Notification) {
        self.listeners.lock().iter().for_each(|outlet| outlet.pass(notification.clone()));
    }

    pub(super) fn ask(&self, requests: Vec<InputRequest>) {
        self.progress.change(|progress| {
            progress.rounds += 1;
            progress.round =
                Some(Round { number: progress.rounds, requests, responses: Vec::new() });
        });
    }

    /// Closes a round with whatever answers there are. Returns false if it is not the open one, so
    /// that each round is answered once.
    pub(super) fn answer(&self, number: u32, responses: Vec<InputResponse>) -> bool {
        self.progress.change(|progress| {
            let is_open = progress.round.take_if(|round| round.number == number).is_some();
            if is_open {
                progress.order.get_or_insert(Order::Answer(responses));
            }
            is_open
        })
    }

    /// Takes some answers under the keys of [`Round::task_key`], and closes the round with the last.
    pub(super) fn answer_some(&self, responses: Vec<InputResponse>) {
        self.progress.change(|progress| {
            let Some(round) = &mut progress.round else { return };
            for response in responses {
                let is_answered = |request: &InputRequest| round.task_key(request) == response.key;
                if let Some(place) = round.requests.iter().position(is_answered) {
                    let key = round.requests.remove(place).key;
                    round.responses.push(InputResponse { key, ..response });
                }
            }
            if let Some(round) = progress.round.take_if(|round| round.requests.is_empty()) {
                progress.order.get_or_insert(Order::Answer(round.responses));
            }
        });
    }

    /// Asks the driver to cancel the call, which may end by itself first.
    pub(super) fn cancel(&self, by: &Arc<str>) {
        self.progress.change(|progress| {
            progress.round = None;
            progress.order = Some(Order::Cancel { by: by.clone() });
        });
    }

    /// Cancel-safe.
    pub(super) async fn next_order(&self) -> Order {
        self.progress.until(|progress| progress.order.take()).await
    }
}

impl Round {
    /// The open questions, as a task shows them.
    pub(crate) fn task_requests(&self) -> Vec<InputRequest> {
        let keyed = |request: &InputRequest| InputRequest {
            key: self.task_key(request),
            ..request.clone()
        };
        self.requests.iter().map(keyed).collect()
    }

    /// A task's keys must be unique over its whole life, and a server's need only be within a round.
    fn task_key(&self, request: &InputRequest) -> String {
        match self.number {
            1 => request.key.clone(),
            later => format!("{}#{later}", request.key),
        }
    }
}
