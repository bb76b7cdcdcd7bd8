//! One call, from its sending to its end, through any rounds of input and any task.
//!
//! The work is written as straight-line futures in `call` and `task`. An [`Exchange`] owns that
//! future and polls it in place, so a call spawns nothing and no poll can be lost.

mod call;
mod questions;
mod task;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use lockgate_core::{FromServer, Permit, Stops, ToServer};
use lockgate_wire::headers::MirroredArguments;
use lockgate_wire::{Client, InputRequest, InputResponse, Notification, Object, Reply};
use parking_lot::{Mutex, MutexGuard};
pub use task::ServerTask;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::{Error, Link, Loss, Result, Tenant, Upstream};

/// How long a call's end waits for its server to take the notice that it is cancelled.
const CANCEL_WAIT: Duration = Duration::from_secs(2);

/// What goes with a call besides its permit.
#[derive(Clone, derive_more::Debug)]
pub struct Context {
    /// Who makes the call.
    pub client: Arc<Client>,
    /// The client's own `_meta`, free of the protocol's keys and of `progressToken`.
    pub meta: ToServer<Object>,
    /// Whether the client wants progress.
    pub progress: bool,
    /// The arguments that a modern HTTP server wants as headers too.
    pub mirrored: Arc<MirroredArguments>,
    /// Answers that go unasked with the first round, to a modern server.
    pub responses: ToServer<Vec<InputResponse>>,
    /// Whether a modern server may make a task of the call.
    pub tasks: bool,
    /// Whether a legacy server must be asked to make a task of it.
    pub needs_task: bool,
    /// The stops in force, which are asked for last thing before each round is written.
    #[debug(skip)]
    pub stops: Arc<dyn Fn() -> Stops + Send + Sync>,
}

/// What happens in a call. The last three end it.
#[derive(Debug)]
pub enum Event {
    /// Progress, under the gateway's own token, or a log message.
    Notification(FromServer<Notification>),
    /// The server waits for [`Exchange::answer`].
    Input(FromServer<Vec<InputRequest>>),
    /// The server made a task of the call, or the task's message changed.
    Task(ServerTask),
    /// The server's reply.
    Done(FromServer<Reply>),
    /// The server cancelled its task.
    Cancelled,
    /// No reply will come.
    Failed(Error),
}

/// A call in progress. Dropping it cancels a plain call, and leaves a server's task running.
#[expect(missing_debug_implementations, reason = "it is a future")]
pub struct Exchange {
    /// Ends with the last event.
    work: Option<BoxFuture<'static, Result<Event>>>,
    mailbox: Mailbox,
}

/// Where an exchange and the future that it polls hand things to each other. It needs no waker:
/// only the exchange's owner fills or empties a slot, and it polls the future afterwards.
#[derive(Clone, Default)]
struct Mailbox(Arc<Mutex<Slots>>);

#[derive(Default)]
struct Slots {
    event: Option<Event>,
    answers: Option<Vec<InputResponse>>,
    /// What it takes to cancel the call's task.
    task: Option<task::Handle>,
    /// That of the latest round's request.
    farewell: Option<oneshot::Receiver<()>>,
    loss: Option<Loss>,
}

impl Event {
    fn done(reply: Reply) -> Self {
        Self::Done(FromServer::new(reply))
    }
}

impl Link {
    /// Prepares the call that `permit` allows. It is sent when the exchange is first polled.
    pub fn call(&self, permit: Permit, with: Context) -> Exchange {
        let mailbox = Mailbox::default();
        let upstream = self.upstream.clone();
        let work = call::run(self.clone(), permit, with, mailbox.clone());
        let work = work.inspect_err(move |error| upstream.note_failed_call(error));
        Exchange { work: Some(Box::pin(work)), mailbox }
    }
}

impl Upstream {
    /// Takes up a task that an earlier run of the gateway began. Sends no call.
    pub async fn follow(
        &self,
        tenant: &Tenant,
        task: &ServerTask,
        client: &Client,
    ) -> Result<Exchange> {
        let tenant = &tenant.clone().using(client);
        let link = match task.rejoin(self, &self.owner(tenant)).await {
            Some(link) => link,
            None => self.connect(tenant).await?,
        };
        let mailbox = Mailbox::default();
        let follower = task::Follower::new(link, task.clone(), client.clone().into(), &mailbox);
        Ok(Exchange { work: Some(Box::pin(follower.resume())), mailbox })
    }
}

impl Exchange {
    /// The next event. All work happens in here, and the time limits are enforced. Cancel-safe.
    pub async fn next(&mut self) -> Event {
        poll_fn(|cx| {
            let Some(work) = &mut self.work else {
                return Poll::Ready(Event::Failed(Error::session_ended().after_start()));
            };
            let Poll::Ready(last) = work.as_mut().poll(cx) else {
                return self.mailbox.lock().event.take().map_or(Poll::Pending, Poll::Ready);
            };
            self.work = None;
            self.mailbox.lock().task = None;
            Poll::Ready(last.unwrap_or_else(Event::Failed))
        })
        .await
    }

    /// Answers the last [`Event::Input`]. What is left unanswered is asked again.
    pub fn answer(&mut self, responses: ToServer<Vec<InputResponse>>) {
        self.mailbox.lock().answers.get_or_insert_default().extend(responses.into_inner());
    }

    /// Why the caller's earlier session has ended, if this is its first tool call since.
    pub fn loss(&self) -> Option<Loss> {
        self.mailbox.lock().loss
    }

    /// Tells the server to stop. Returns false if it could not be told, or has refused.
    pub async fn cancel(self) -> bool {
        drop(self.work);
        let Slots { task, farewell, .. } = std::mem::take(&mut *self.mailbox.lock());
        match (task, farewell) {
            (Some(task), _) => task.cancel().await,
            (None, Some(farewell)) => matches!(timeout(CANCEL_WAIT, farewell).await, Ok(Ok(()))),
            (None, None) => true,
        }
    }
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, Slots> {
        self.0.lock()
    }

    /// Returns once the event has been taken.
    async fn emit(&self, event: Event) {
        self.lock().event = Some(event);
        poll_fn(|_| if self.lock().event.is_some() { Poll::Pending } else { Poll::Ready(()) })
            .await;
    }

    /// Cancel-safe.
    async fn answers(&self) -> Vec<InputResponse> {
        poll_fn(|_| self.lock().answers.take().map_or(Poll::Pending, Poll::Ready)).await
    }
}
