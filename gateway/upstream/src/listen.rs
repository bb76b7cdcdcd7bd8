//! The `subscriptions/listen` streams of a modern server.

use std::sync::Arc;

use lockgate_wire::{Json, ListKind, Object, Params, code, method, toward_server};
use tokio::sync::oneshot;

use crate::connection::{Connection, Flight, Inbound, Outgoing, Role};
use crate::session::Session;
use crate::{Error, Notice, Tenant};

/// A stream that the server has acknowledged.
pub(crate) struct Listening {
    connection: Arc<Connection>,
    flight: Flight,
    /// The part of the filter that the server honours, if it said.
    pub(crate) granted: Option<Object>,
}

/// Follows the changes of the server's lists while the session lasts. Returns when the server has
/// answered the first attempt.
pub(crate) async fn watch_lists(session: &Session) {
    let lists: Vec<ListKind> = session.description.announced_lists().collect();
    if !lists.is_empty() {
        let (answered, first_answer) = oneshot::channel();
        let connection = Arc::clone(&session.connection);
        session.connection.in_background(keep_watching(connection, lists, answered));
        let _ = first_answer.await;
    }
}

impl Listening {
    pub(crate) async fn open(connection: &Arc<Connection>, filter: Object) -> Result<Self, Error> {
        let server = &connection.server;
        let mut params = Params::from(Object::new().with("notifications", filter));
        toward_server::introduce(&mut params.meta, &server.client(&connection.tenant), false);
        let mut flight =
            Flight::new(connection, Outgoing::new(Role::Listen, method::LISTEN, params));
        match server.promptly(flight.next()).await? {
            Inbound::Notification(first) if first.method == method::ACKNOWLEDGED => {
                let granted = first.params.members.object("notifications");
                Ok(Self { connection: connection.clone(), flight, granted })
            }
            Inbound::Reply(Err(error)) => Err(server.rejected(error)),
            _ => Err(Error::Protocol("it did not acknowledge a subscription".into())),
        }
    }

    /// Reports what comes as notices for `tenant`, until the stream ends.
    pub(crate) async fn report_to(&mut self, tenant: &Tenant) {
        while let Ok(Inbound::Notification(notification)) = self.flight.next().await {
            self.connection.server.report(tenant, notification);
        }
    }
}

async fn keep_watching(
    connection: Arc<Connection>,
    lists: Vec<ListKind>,
    answered: oneshot::Sender<()>,
) {
    let mut filter = Object::new();
    for list in &lists {
        filter.set(format!("{}ListChanged", list.capability()), Json::TRUE);
    }
    let announce_changes = || {
        for &list in &lists {
            connection.server.announce(Notice::Changed { tenant: connection.tenant.clone(), list });
        }
    };
    let (mut answered, mut was_open, mut backoff) = (Some(answered), false, crate::backoff());
    loop {
        let opened = Listening::open(&connection, filter.clone()).await;
        let in_time = answered.take().is_some_and(|answered| answered.send(()).is_ok());
        match opened {
            Ok(mut listening) => {
                // Any change while nobody listened was missed.
                if !in_time {
                    announce_changes();
                }
                was_open = true;
                backoff.connected();
                listening.report_to(&connection.tenant).await;
            }
            Err(error) if error.wants_new_session() && was_open => {
                connection.lost.cancel();
                return announce_changes();
            }
            Err(error) if error.rpc().is_some_and(|it| it.code == code::METHOD_NOT_FOUND) => return,
            Err(error) => {
                tracing::debug!(server = connection.server.name(), %error, "cannot watch the lists");
            }
        }
        backoff.wait().await;
    }
}
