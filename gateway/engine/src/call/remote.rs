//! Reaching a call's driver, at whichever replica that is.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use lockgate_core::{Call, CallId, CallState};
use lockgate_wire::InputResponse;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::running::{Round, TaskProgress};
use crate::Engine;
use crate::replicas::PeerMessage;

/// How long another replica may take to report. One that is dead never does.
const PATIENCE: Duration = Duration::from_secs(5);

/// What is wanted of a driver.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum DriverRequest {
    Report,
    /// A client holds the call as a task from now on.
    Poll,
    Answer {
        round: u32,
        responses: Vec<InputResponse>,
    },
    AnswerSome(Vec<InputResponse>),
    Cancel {
        by: Arc<str>,
    },
}

/// How the call stands after such a request.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct DriverReport {
    /// False for an answer to a round that is not the open one.
    pub(crate) accepted: bool,
    pub(crate) round: Option<Round>,
    pub(crate) task: Option<TaskProgress>,
}

/// The requests that are out at other replicas.
#[derive(Debug, Default)]
pub(crate) struct RemoteRequests(Mutex<HashMap<u64, oneshot::Sender<DriverReport>>>);

impl Engine {
    /// None if no driver has the call: it has not started, is over, or its replica is gone.
    pub(crate) async fn ask_driver(
        &self,
        call: &Call,
        request: DriverRequest,
    ) -> Option<DriverReport> {
        if !self.has_replicas() || self.0.running.get(&call.id).is_some() {
            return self.ask_own_driver(&call.id, request);
        }
        // A call that is over still has its driver while a round is open.
        let is_answer = matches!(request, DriverRequest::Answer { .. });
        if call.state != CallState::Started && !is_answer {
            return None;
        }
        let id = rand::random();
        let (sender, report) = oneshot::channel();
        {
            let mut out = self.0.remote_requests.0.lock();
            out.retain(|_, sender| !sender.is_closed());
            out.insert(id, sender);
        }
        self.tell_replicas(&PeerMessage::Request { id, call: call.id.clone(), request })
            .await
            .ok()?;
        timeout(PATIENCE, report).await.ok()?.ok()
    }

    /// None if the call is not here.
    pub(crate) fn ask_own_driver(
        &self,
        id: &CallId,
        request: DriverRequest,
    ) -> Option<DriverReport> {
        let call = self.0.running.get(id)?;
        let mut accepted = true;
        match request {
            DriverRequest::Report => {}
            DriverRequest::Poll => call.progress.change(|progress| progress.polled = true),
            DriverRequest::Answer { round, responses } => accepted = call.answer(round, responses),
            DriverRequest::AnswerSome(responses) => call.answer_some(responses),
            DriverRequest::Cancel { by } => call.cancel(&by),
        }
        let progress = call.progress.lock();
        Some(DriverReport { accepted, round: progress.round.clone(), task: progress.task.clone() })
    }

    pub(crate) fn take_report(&self, id: u64, report: DriverReport) {
        if let Some(asker) = self.0.remote_requests.0.lock().remove(&id) {
            asker.send(report).ok();
        }
    }
}
