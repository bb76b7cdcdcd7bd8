//! Following a server's task to its end.

mod legacy;
mod modern;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use lockgate_core::FromServer;
use lockgate_wire::toward_server::{TaskReport, TaskState};
use lockgate_wire::{Client, Object, Params, Revision, code, method};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::questions::ServerRequests;
use super::{Event, Mailbox};
use crate::connection::{Waiter, http};
use crate::session::{Era, Session};
use crate::{Description, Error, Kind, Link, Result, Tenant, Upstream};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// How long the polls of a task without a TTL may fail.
const LONGEST_FAULT: Duration = Duration::from_hours(1);
const LOST: &str = "the server's task is lost";

/// A server's task, with all that it takes to follow it after a restart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerTask {
    #[serde(skip)]
    message: Option<String>,
    /// How long the server keeps it from its beginning, if not for ever.
    pub ttl: Option<Duration>,
    /// How often the server wants to be asked.
    pub poll_interval: Option<Duration>,
    id: String,
    began: SystemTime,
    session: Option<TaskSession>,
}

/// The legacy HTTP session in which a task was made.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, derive_more::Debug)]
struct TaskSession {
    /// It is a credential.
    #[debug(skip)]
    id: String,
    revision: Revision,
}

/// What it takes to ask the server about a task.
#[derive(Clone)]
pub(super) struct Handle {
    link: Link,
    client: Arc<Client>,
    id: String,
}

pub(super) struct Follower {
    handle: Handle,
    task: ServerTask,
    mailbox: Mailbox,
    failing_since: Option<Instant>,
}

/// A `tasks/get` after a pause. It ends with the link that it used, which may be a new one.
type Polling = BoxFuture<'static, (Link, Result<Object>)>;

impl ServerTask {
    /// Where it stands, in the server's words.
    pub fn message(&self) -> Option<FromServer<String>> {
        self.message.clone().map(FromServer::new)
    }

    pub(super) fn new(session: &Session, report: &TaskReport) -> Self {
        let revision = session.description.revision;
        let session = session.connection.keep_session_for_task();
        Self {
            message: report.message.clone(),
            ttl: report.ttl,
            poll_interval: report.poll_interval,
            id: report.id.clone(),
            began: SystemTime::now(),
            session: session.map(|id| TaskSession { id, revision }),
        }
    }

    /// Goes on in the task's legacy HTTP session, which is the only one that may ask for it.
    pub(super) async fn rejoin(&self, upstream: &Upstream, tenant: &Tenant) -> Option<Link> {
        let TaskSession { id, revision } = self.session.as_ref()?;
        let server = &upstream.0.server;
        // Without its user's key, opening a new session fails too, and says why.
        let endpoint = server.endpoint_for(tenant).await.ok()??;
        let connection = http::open(server, &endpoint, tenant, Era::Legacy);
        connection.adopt_session(id)?;
        let description = Description {
            revision: *revision,
            info: None,
            capabilities: Object::new(),
            instructions: None,
            has_tasks: true,
        };
        let session = Session::new(connection, description).into();
        Some(Link { upstream: upstream.clone(), tenant: tenant.clone(), session })
    }

    fn interval(&self) -> Duration {
        self.poll_interval.unwrap_or(DEFAULT_INTERVAL).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL)
    }

    fn has_expired(&self) -> bool {
        self.ttl.is_some_and(|ttl| self.began.elapsed().is_ok_and(|age| age > ttl))
    }
}

impl Handle {
    /// Returns whether the server has taken that.
    pub(super) async fn cancel(mut self) -> bool {
        let outcome = self.ask(method::CANCEL_TASK, self.params()).await;
        if let Err(error) = &outcome {
            tracing::warn!(server = self.link.server().name(), error = %error.details(), "cannot cancel a task");
        }
        outcome.is_ok()
    }

    async fn ask(&mut self, method: &str, params: Params) -> Result<Object> {
        let server = self.link.server().clone();
        let reply = server.promptly(self.link.ask(method, &params, &self.client)).await?;
        reply.map_err(|error| server.rejected(error))
    }

    fn params(&self) -> Params {
        Object::new().with("taskId", self.id.as_str()).into()
    }
}

impl Follower {
    pub(super) fn new(
        link: Link,
        task: ServerTask,
        client: Arc<Client>,
        mailbox: &Mailbox,
    ) -> Self {
        let handle = Handle { link, client, id: task.id.clone() };
        mailbox.lock().task = Some(handle.clone());
        Self { handle, task, mailbox: mailbox.clone(), failing_since: None }
    }

    /// Follows a task that was just made, by the request that `call` and `requests` belong to.
    pub(super) async fn begin(
        self,
        state: TaskState,
        call: Waiter,
        requests: ServerRequests,
    ) -> Result<Event> {
        let pause = if state == TaskState::Working { self.task.interval() } else { Duration::ZERO };
        // A legacy task goes on using the progress token of its call.
        let waiter = call.for_task(&self.task.id);
        self.mailbox.emit(Event::Task(self.task.clone())).await;
        if self.handle.link.session.is_modern() {
            drop(waiter);
            return modern::follow(self, pause).await;
        }
        legacy::follow(self, pause, waiter, requests).await
    }

    /// Follows a task that an earlier run of the gateway began.
    pub(super) async fn resume(self) -> Result<Event> {
        if self.handle.link.session.is_modern() {
            return modern::follow(self, Duration::ZERO).await;
        }
        let (waiter, requests) = self.attach();
        legacy::follow(self, Duration::ZERO, waiter, requests).await
    }

    /// Starts to hear what a legacy server says about the task in the current session.
    fn attach(&self) -> (Waiter, ServerRequests) {
        let connection = &self.handle.link.session.connection;
        let waiter = Waiter::new(connection, method::CALL_TOOL).for_task(&self.task.id);
        (waiter, ServerRequests::new(connection, &self.handle.client, &self.mailbox))
    }

    fn poll_after(&self, pause: Duration) -> Polling {
        let mut handle = self.handle.clone();
        Box::pin(async move {
            sleep(pause).await;
            let reply = handle.ask(method::GET_TASK, handle.params()).await;
            (handle.link, reply)
        })
    }

    /// Takes in the outcome of a poll. None stands for a fault that may pass.
    async fn apply_poll(
        &mut self,
        (link, reply): (Link, Result<Object>),
    ) -> Result<Option<TaskState>> {
        if !Arc::ptr_eq(&link.session, &self.handle.link.session) {
            self.handle.link = link;
            self.mailbox.lock().task = Some(self.handle.clone());
        }
        let link = &self.handle.link;
        let report = match reply {
            Ok(result) => TaskReport::polled(link.session.description.revision, &result)?,
            Err(fault) => return self.tolerate(fault).map(|()| None),
        };
        self.failing_since = None;
        self.task.ttl = report.ttl;
        self.task.poll_interval = report.poll_interval.or(self.task.poll_interval);
        if matches!(report.state, TaskState::Working | TaskState::InputRequired(_)) {
            if self.task.has_expired() {
                return Err(expired());
            }
            if self.task.message != report.message {
                self.task.message = report.message;
                self.mailbox.emit(Event::Task(self.task.clone())).await;
            }
        }
        Ok(Some(report.state))
    }

    /// Gives up on a fault that is final, or has lasted too long.
    fn tolerate(&mut self, fault: Error) -> Result<()> {
        if matches!(fault.kind, Kind::ShutDown | Kind::TooLarge) {
            return Err(fault.after_start());
        }
        let unknown = [code::INVALID_PARAMS, code::METHOD_NOT_FOUND];
        let failing_for = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        if fault.rpc().is_some_and(|error| unknown.contains(&error.code))
            || self.task.has_expired()
            || (self.task.ttl.is_none() && failing_for > LONGEST_FAULT)
        {
            return Err(fault.causing(Kind::Broken, LOST));
        }
        Ok(())
    }
}

fn expired() -> Error {
    Error::new(Kind::Broken, format!("{LOST}: it did not end within its TTL"))
}
