//! Input requests that come one by one, put to the client in rounds.

use std::sync::Arc;
use std::time::Duration;

use lockgate_core::FromServer;
use lockgate_wire::{
    Client, InputRequest, InputResponse, Json, Reply, Request, RequestId, Response, RpcError, code,
    meta, method, toward_server,
};
use tokio::time::{Instant, sleep_until};

use super::{Event, Mailbox};
use crate::connection::{Connection, Inbound};
use crate::{Error, Result};

/// Requests that come within this time of the first make one round.
const GATHER: Duration = Duration::from_millis(10);
const MAX_OPEN: usize = 64;

/// The unanswered requests of one call, each with what it takes to answer it.
pub(super) struct Rounds<T> {
    open: Vec<(InputRequest, T)>,
    /// When the next round is put to the client; none while one is out, or nothing is open.
    due: Option<Instant>,
    is_out: bool,
    mailbox: Mailbox,
}

/// The client's answers, or none if it is time to put the next round to it.
type Turn = Option<Vec<InputResponse>>;

/// The requests that a legacy server makes during one call.
pub(super) struct ServerRequests {
    connection: Arc<Connection>,
    client: Arc<Client>,
    pub(super) rounds: Rounds<Origin>,
    /// Why a request was refused on the client's behalf.
    missing_capability: Option<RpcError>,
}

pub(super) struct Origin {
    id: RequestId,
    related_task: Option<Json>,
}

impl<T> Rounds<T> {
    pub(super) fn new(mailbox: &Mailbox) -> Self {
        Self { open: Vec::new(), due: None, is_out: false, mailbox: mailbox.clone() }
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.open.is_empty()
    }

    /// False if the key is taken, or too many requests are open.
    pub(super) fn add(&mut self, request: InputRequest, origin: T) -> bool {
        if self.open.len() == MAX_OPEN || self.open.iter().any(|(it, _)| it.key == request.key) {
            return false;
        }
        self.open.push((request, origin));
        if !self.is_out {
            self.due.get_or_insert_with(|| Instant::now() + GATHER);
        }
        true
    }

    /// Forgets the requests that the server no longer makes.
    pub(super) fn retain(&mut self, keep: impl Fn(&InputRequest, &T) -> bool) {
        self.open.retain(|(request, origin)| keep(request, origin));
        self.due = self.due.filter(|_| self.is_waiting());
    }

    /// Cancel-safe.
    pub(super) async fn turn(&self) -> Turn {
        let Some(due) = self.due else { return Some(self.mailbox.answers().await) };
        sleep_until(due).await;
        None
    }

    /// Puts a round to the client, or returns those of its answers that fit an open request.
    pub(super) async fn take(&mut self, turn: Turn) -> Vec<(InputResponse, T)> {
        let Some(responses) = turn else {
            self.due = None;
            self.is_out = true;
            let requests = self.open.iter().map(|(request, _)| request.clone()).collect();
            self.mailbox.emit(Event::Input(FromServer::new(requests))).await;
            return Vec::new();
        };
        let close = |response: InputResponse| {
            let index = self.open.iter().position(|(request, _)| request.key == response.key)?;
            Some((response, self.open.remove(index).1))
        };
        let answered = responses.into_iter().filter_map(close).collect();
        self.due = self.is_waiting().then(Instant::now);
        self.is_out = false;
        answered
    }
}

impl ServerRequests {
    pub(super) fn new(
        connection: &Arc<Connection>,
        client: &Arc<Client>,
        mailbox: &Mailbox,
    ) -> Self {
        Self {
            connection: connection.clone(),
            client: client.clone(),
            rounds: Rounds::new(mailbox),
            missing_capability: None,
        }
    }

    /// Deals with anything but a reply, which it returns.
    pub(super) async fn hear(&mut self, inbound: Inbound) -> Option<Reply> {
        match inbound {
            Inbound::Reply(reply) => return Some(reply),
            Inbound::Request(request) => self.admit(request),
            Inbound::Notification(withdrawal) if withdrawal.method == method::CANCELLED => {
                let id = withdrawal.params.members.get("requestId");
                self.rounds.retain(|_, origin| Some(origin.id.as_json()) != id);
            }
            Inbound::Notification(mut notification) => {
                notification.params.meta.remove(meta::RELATED_TASK);
                self.rounds.mailbox.emit(Event::Notification(FromServer::new(notification))).await;
            }
        }
        None
    }

    pub(super) async fn take(&mut self, turn: Turn) -> Result<()> {
        for (InputResponse { mut reply, .. }, origin) in self.rounds.take(turn).await {
            if let (Ok(result), Some(task)) = (&mut reply, origin.related_task) {
                result.edit("_meta", |it| it.set(meta::RELATED_TASK, task));
            }
            let response = Response { id: Some(origin.id), reply }.to_json();
            self.connection.tell(response).await.map_err(Error::after_start)?;
        }
        Ok(())
    }

    /// A modern client is told which capability it lacks, if the call failed after a refusal.
    pub(super) fn conclude(&mut self, reply: Reply) -> Reply {
        let failed = || reply.as_ref().ok().is_none_or(|result| result.is_true("isError"));
        match self.missing_capability.take() {
            Some(missing) if self.client.revision.is_modern() && failed() => Err(missing),
            _ => reply,
        }
    }

    fn admit(&mut self, request: Request) {
        let input = toward_server::input_request(&request);
        let related_task = request.params.meta.get(meta::RELATED_TASK).cloned();
        let origin = Origin { id: request.id.clone(), related_task };
        let refusal = match self.client.check_can_answer(&input) {
            Ok(()) if self.rounds.add(input, origin) => return,
            Ok(()) => RpcError::invalid_request("Too many requests are open, or the id is in use"),
            Err(missing) if missing.code == code::MISSING_CAPABILITY => {
                // A legacy server does not know that code.
                let refusal = RpcError::new(code::METHOD_NOT_FOUND, &missing.message);
                self.missing_capability = Some(missing);
                refusal
            }
            Err(unknown) => unknown,
        };
        self.connection.answer_soon(request.id, Err(refusal));
    }
}

impl Drop for ServerRequests {
    fn drop(&mut self) {
        // A task goes on without us, and its requests stay open for whoever follows it next.
        for (_, origin) in self.rounds.open.drain(..).filter(|(_, it)| it.related_task.is_none()) {
            self.connection.answer_soon(origin.id, Err(RpcError::internal("The call has ended")));
        }
    }
}

/// Refuses a modern server's requests if a legacy client cannot be sent them. A modern client
/// gets them as it would from the server itself.
pub(super) fn check_deliverable(
    client: &Client,
    requests: &[InputRequest],
) -> Result<(), RpcError> {
    let mut to_check = requests.iter().filter(|_| !client.revision.is_modern());
    to_check.try_for_each(|request| client.check_can_answer(request))
}
