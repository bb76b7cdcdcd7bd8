//! Sending a call, round by round, until it ends or becomes a task.

use std::mem;
use std::time::Duration;

use http::HeaderMap;
use lockgate_core::{FromServer, Permit};
use lockgate_wire::toward_server::{self, Outcome, TaskReport};
use lockgate_wire::{Json, Object, Params, Reply, method};
use tokio::time::{sleep, timeout};

use super::questions::{ServerRequests, check_deliverable};
use super::task::{Follower, ServerTask};
use super::{Context, Event, Mailbox};
use crate::connection::{InFlight, Waiter};
use crate::http::USUAL_HEADERS;
use crate::{Error, Kind, Link, Resend, Result};

/// How many rounds in a row a server may demand without asking anything.
const MAX_BARE_ROUNDS: u32 = 200;
/// The pause before such a round grows by this much, up to `LONGEST_PAUSE`.
const PAUSE_STEP: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

struct Call {
    link: Link,
    permit: Permit,
    with: Context,
    mailbox: Mailbox,
    /// The `requestState` that a modern server wants back.
    state: Option<Json>,
    is_later_round: bool,
}

/// How the last round ended.
enum End {
    Reply(Reply),
    Task(Box<TaskReport>, Waiter, ServerRequests),
}

pub(super) async fn run(
    link: Link,
    permit: Permit,
    with: Context,
    mailbox: Mailbox,
) -> Result<Event> {
    let server = link.server().clone();
    if *permit.call().server != *server.name() {
        let message = format!("the permit is for the server `{}`", permit.call().server);
        return Err(Error::new(Kind::Setup, message));
    }
    let Ok(_place) = server.calls.try_acquire() else {
        let limit = server.config.max_calls;
        let message =
            format!("{limit} calls are out at the server, which is the limit (`max_calls`)");
        return Err(Error::new(Kind::Full, message));
    };
    let mut call = Call { link, permit, with, mailbox, state: None, is_later_round: false };
    // A task has its TTL in place of this limit.
    let limit = server.config.call_timeout;
    let ended = timeout(limit, call.run_rounds()).await;
    if call.is_of_tool() && matches!(ended, Ok(Ok(_))) {
        call.mailbox.lock().loss = call.link.session.loss.lock().take();
    }
    match ended.map_err(|_| Error::timeout("call_timeout", limit))? {
        Ok(End::Reply(reply)) => Ok(Event::done(reply)),
        Ok(End::Task(report, waiter, requests)) => {
            let task = ServerTask::new(&call.link.session, &report);
            let follower = Follower::new(call.link, task, call.with.client, &call.mailbox);
            Box::pin(follower.begin(report.state, waiter, requests)).await
        }
        // The server has begun the call, even if this round never reached it.
        Err(error) if call.is_later_round => Err(error.after_start()),
        Err(error) => Err(error),
    }
}

impl Call {
    async fn run_rounds(&mut self) -> Result<End> {
        let mut bare_rounds = 0;
        let mut answers = mem::take(&mut self.with.responses).into_inner();
        loop {
            let responses = match toward_server::input_responses(mem::take(&mut answers)) {
                Ok(responses) => responses,
                Err(error) => return Ok(End::Reply(Err(error))),
            };
            let (reply, waiter, mut requests) = self.send(responses).await?;
            let outcome = match reply {
                Err(_) => return Ok(End::Reply(requests.conclude(reply))),
                Ok(result) if self.link.session.is_modern() => {
                    toward_server::modern_outcome(result)?
                }
                Ok(result) => toward_server::legacy_outcome(result, self.asks_for_task())?,
            };
            let asked = match outcome {
                Outcome::Complete(result) => return Ok(End::Reply(requests.conclude(Ok(result)))),
                Outcome::Task(report) => return Ok(End::Task(report.into(), waiter, requests)),
                Outcome::InputRequired { requests, state } => {
                    self.state = state;
                    requests
                }
            };
            drop(waiter);
            self.is_later_round = true;

            if asked.is_empty() {
                bare_rounds += 1;
                if bare_rounds > MAX_BARE_ROUNDS {
                    return Err(Error::too_large(MAX_BARE_ROUNDS as usize, "rounds"));
                }
                sleep(LONGEST_PAUSE.min(PAUSE_STEP * bare_rounds)).await;
            } else if let Err(missing) = check_deliverable(&self.with.client, &asked) {
                return Ok(End::Reply(Err(missing)));
            } else {
                bare_rounds = 0;
                self.mailbox.emit(Event::Input(FromServer::new(asked))).await;
                answers = self.mailbox.answers().await;
            }
        }
    }

    /// Sends one round, and once more only if it cannot have run.
    async fn send(&mut self, responses: Object) -> Result<(Reply, Waiter, ServerRequests)> {
        let mut is_first = true;
        loop {
            self.link.prepare(Resend::Never).await?;
            // Reaching the server may have taken longer than an operator's stop.
            if (self.with.stops)().clear(self.permit.call()).is_err() {
                return Err(Error::new(Kind::Stopped, "an operator has stopped its calls"));
            }
            if self.is_of_tool() {
                self.link.session.note_tool_call();
            }
            let mut request = self.request(&responses)?;
            request.waiter.answers_to(self.permit.call().principal.clone());
            self.mailbox.lock().farewell = Some(request.waiter.farewell());
            let mut requests = ServerRequests::new(
                &self.link.session.connection,
                &self.with.client,
                &self.mailbox,
            );
            match self.await_reply(&mut request, &mut requests).await {
                Err(error)
                    if self.link.recover(&error, Resend::Never) && mem::take(&mut is_first) => {}
                reply => return Ok((reply?, request.waiter, requests)),
            }
        }
    }

    fn request(&self, responses: &Object) -> Result<InFlight> {
        let session = &self.link.session;
        let mut members = self.permit.params();
        let mut meta = self.with.meta.clone().into_inner();
        if session.is_modern() {
            toward_server::introduce(&mut meta, &self.with.client, self.with.tasks);
            if !responses.is_empty() {
                members.set("inputResponses", responses.clone());
            }
            members = members.with_some("requestState", self.state.clone());
        } else if self.is_later_round {
            // A legacy server would take the round for a new call, and run it from the start.
            return Err(Error::broken("the server changed its revision between rounds"));
        } else if self.asks_for_task() {
            members.set("task", Json::EMPTY_OBJECT);
        }
        let mut headers = HeaderMap::new();
        if session.connection.is_stateless() {
            headers.reserve(USUAL_HEADERS);
            self.with.mirrored.write(self.permit.arguments(), &mut headers);
        }
        let method = self.permit.call().method();
        let params = Params { members, meta };
        Ok(session.connection.send_with(method, params, headers, self.with.progress))
    }

    async fn await_reply(
        &self,
        request: &mut InFlight,
        requests: &mut ServerRequests,
    ) -> Result<Reply> {
        let idle = self.link.server().config.idle_timeout;
        loop {
            tokio::select! {
                biased;
                inbound = request.next() => {
                    if let Some(reply) = requests.hear(inbound?).await {
                        return Ok(reply);
                    }
                }
                turn = requests.rounds.turn() => Box::pin(requests.take(turn)).await?,
                // A server that waits for the client is not idle.
                () = sleep(idle), if !requests.rounds.is_waiting() => {
                    return Err(Error::timeout("idle_timeout", idle));
                }
            }
        }
    }

    fn asks_for_task(&self) -> bool {
        self.with.needs_task && self.link.session.description.has_tasks && self.is_of_tool()
    }

    fn is_of_tool(&self) -> bool {
        self.permit.call().method() == method::CALL_TOOL
    }
}
