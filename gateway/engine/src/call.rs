//! Driving the core through the life of a call: deciding, waiting, sending, screening, answering.

mod answer;
mod claim;
mod decide;
mod driver;
pub(crate) mod messages;
mod remote;
mod request;
mod resolve;
mod resume;
mod rounds;
mod running;
mod unsent;
mod wait;

use std::sync::Arc;

pub(crate) use answer::Attempt;
pub(crate) use decide::Turns;
use lockgate_core::command::{Admission, Blocked};
use lockgate_core::{CallId, Case, Permit};
use lockgate_store::Story;
use lockgate_wire::{InputRequest, Reply, RpcError, Task, code};
pub(crate) use remote::{DriverReport, DriverRequest, RemoteRequests};
pub use request::CallRequest;
pub(crate) use request::keep_for_server;
pub(crate) use resolve::Target;
pub(crate) use running::RunningCalls;
use tracing::debug;
pub(crate) use wait::{Purpose, Waited, Waiter};

use crate::{Caller, Engine, Outlet, Presence};

/// How a request for a call is answered.
#[derive(Debug)]
pub enum Answer {
    /// With the call's outcome, or with why there is none yet.
    Reply(Reply),
    /// With questions. The same request, with their answers and `state`, carries the call on.
    Input {
        /// The questions.
        requests: Vec<InputRequest>,
        /// Sealed, and good for one use.
        state: String,
    },
    /// With a task to poll.
    Task(Task),
}

/// Why a request ends before its call has an outcome.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// The request is wrong.
    #[error(transparent)]
    Request(#[from] RpcError),
    /// The model is to be told.
    #[error("{0}")]
    Refused(String),
    /// The call may have run, and what came of it cannot be told now.
    #[error("{why} Do not repeat it.")]
    Later { why: String, call: CallId },
    #[error(transparent)]
    Blocked(#[from] Blocked),
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
    #[error("The gateway refuses the call, since {0}. This request has not been acted on.")]
    NoRoom(#[from] lockgate_store::NoRoom),
}

impl Fault {
    /// For a store that fails when the call is already in it, and so may be running.
    fn about(call: &CallId) -> impl FnOnce(lockgate_store::Error) -> Self {
        move |error| messages::untold(call, &error)
    }
}

impl From<Fault> for RpcError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Request(error) => error,
            other => Self::internal(other),
        }
    }
}

impl Engine {
    /// Takes a call through its life, for as long as its request lasts. The future must be run to
    /// its end: `outlet` tells it when the caller has gone.
    pub async fn call(&self, caller: &Caller, request: &CallRequest, outlet: &Outlet) -> Answer {
        let attempt = Attempt::new(self, caller, request, outlet);
        let answer = if let Some(state) = &request.state {
            Box::pin(attempt.resume(state)).await
        } else if request.is_search(&caller.route) {
            let found = Box::pin(self.find_tools(caller, &request.arguments)).await;
            found.map(|result| Answer::Reply(Ok(result)))
        } else if request.is_for_the_gateway() {
            Box::pin(attempt.own_tool()).await
        } else {
            attempt.new_call().await
        };
        answer.unwrap_or_else(|fault| {
            Answer::Reply(messages::fault(request.kind, &caller.route, fault))
        })
    }

    /// A request for which the store has no room is refused before anything of it is kept.
    pub(crate) fn check_room(&self, caller: &Caller, size: usize) -> Result<(), Fault> {
        let per_day = self.config().limits.stored_per_day;
        Ok(self.store().room_for(caller.principal.id(), size, per_day)?)
    }

    /// Validates, decides and records a call that has just been received.
    pub(crate) async fn admit(
        &self,
        caller: &Caller,
        request: &CallRequest,
        outlet: Option<&Outlet>,
    ) -> Result<(Admission, Target, Arc<Case>, CallId), Fault> {
        self.check_room(caller, request.size())?;
        loop {
            // These come first, so that a reload while a server is slow to list sends the call back.
            let rules = self.rules();
            // The wait for a session may be long, and nothing is to start for a caller who has left.
            let is_cancelled = async {
                outlet?.is_now(Presence::Cancelled).await;
                (outlet?.presence() == Presence::Cancelled).then_some(())
            };
            let target = tokio::select! {
                biased;
                target = self.resolve(caller, request) => target?,
                Some(()) = is_cancelled => return Err(Fault::Refused(messages::GIVEN_UP.into())),
            };
            let principal = caller.principal.id();
            let prepare = || target.arrival(&rules, caller, request);
            let mut arrive = match decide::at_once(request.size(), prepare) {
                Some(arrive) => arrive?,
                None => {
                    let inputs = Box::new((target.clone(), caller.clone(), request.clone()));
                    let prepare = move || {
                        let (target, caller, request) = &*inputs;
                        target.arrival(&rules, caller, request)
                    };
                    Box::pin(self.compute_apart(principal, prepare)).await??
                }
            };
            let id = arrive.id.clone();
            let run = caller.run.as_deref();
            debug!(call = %id, %principal, run, %target, "call arrived");
            let is_wanted = || outlet.is_none_or(|it| it.presence() != Presence::Cancelled);
            let Some(admission) = self.decide(&mut arrive, &request.meta, is_wanted).await? else {
                if !is_wanted() {
                    return Err(Fault::Refused(messages::GIVEN_UP.into()));
                }
                continue;
            };
            if let Admission::Stored(stored) = &admission
                && *stored != id
            {
                debug!(call = %stored, repeat = %id, "a repeat joins the call");
            }
            return Ok((admission, target, arrive.case().clone(), id));
        }
    }
}

impl Attempt<'_> {
    /// What is boxed takes no room in a held call, of which thousands may wait.
    async fn new_call(mut self) -> Result<Answer, Fault> {
        let Self { engine, caller, request, outlet, .. } = self;
        let id = match Box::pin(engine.admit(caller, request, Some(outlet))).await {
            Ok((Admission::Started(permit), target, case, _)) => {
                return Box::pin(self.send(permit, target, case)).await;
            }
            // A held call must keep neither its arguments nor the servers of an old config.
            Ok((Admission::Stored(id), .., offered)) => {
                self.is_new = id == offered;
                id
            }
            Ok((Admission::Refused(why), ..)) => return Err(Fault::Refused(why.into())),
            Err(fault) if outlet.presence() == Presence::Cancelled => return Err(fault),
            // The client knows its own request to be sound: the model has erred, and must hear it.
            Err(Fault::Request(error))
                if request.was_wrapped && error.code == code::INVALID_PARAMS =>
            {
                return Err(Fault::Refused(messages::not_callable(&error)));
            }
            Err(fault) => Box::pin(engine.note_unsent(caller, request, fault)).await?,
        };
        self.attend(&id).await
    }

    async fn send(self, permit: Permit, target: Target, case: Arc<Case>) -> Result<Answer, Fault> {
        let Self { engine, caller, request, outlet, .. } = self;
        let id = permit.call().id.clone();
        let story = Story::of(permit.call().clone());
        let extras = request.extras(caller.client.clone(), outlet.wants_progress());
        let (running, mut driver) = engine.drive(permit, story, case, target, extras);
        running.listen(outlet);

        // This task drives the call for as long as it waits for it, so most calls need no other.
        let answering = async {
            // Only a call that can become a task has anything to wait for but its driver and its caller.
            if !request.as_task && !self.takes_task() {
                tokio::select! {
                    biased;
                    () = running.has_news() => {}
                    () = outlet.is_now(Presence::Away) => {}
                }
            }
            let ended = running.is_over().then(|| running.clone());
            Self { is_first: true, ..self }.attend_with(&id, ended).await
        };
        let mut answering = std::pin::pin!(answering);
        let answer = tokio::select! {
            biased;
            () = &mut driver => return answering.await,
            answer = &mut answering => answer,
        };
        if running.is_over() && matches!(answer, Ok(Answer::Reply(_))) {
            outlet.defer(driver);
        } else {
            tokio::spawn(driver);
        }
        answer
    }
}
