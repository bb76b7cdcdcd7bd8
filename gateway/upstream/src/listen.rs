//! The `subscriptions/listen` streams of a modern server.

use std::sync::Arc;

use lockgate_wire::{Json, ListKind, Object, code, method};
use tokio::sync::oneshot;

use crate::connection::{Connection, InFlight, Inbound};
use crate::session::Session;
use crate::{Error, Notice, Result, Tenant};

/// Follows the changes of the server's lists while the session lasts. Returns when the server has
/// answered the first attempt.
pub(crate) async fn watch_lists(session: &Session) {
    let lists: Vec<ListKind> = session.description.announced_lists().collect();
    if !lists.is_empty() {
        let (answered, first_answer) = oneshot::channel();
        let connection = Arc::clone(&session.connection);
        session.connection.in_background(keep_watching(connection, lists, Some(answered)));
        let _ = first_answer.await;
    }
}

impl Connection {
    /// A stream that the server has acknowledged, and the part of `filter` that it says it honours.
    pub(crate) async fn listen(
        self: &Arc<Self>,
        filter: Object,
    ) -> Result<(InFlight, Option<Object>)> {
        let params = self.introduced(Object::new().with("notifications", filter));
        let mut stream = self.send(method::LISTEN, params);
        match self.server.promptly(stream.next()).await? {
            Inbound::Notification(first) if first.method == method::ACKNOWLEDGED => {
                Ok((stream, first.params.members.object("notifications")))
            }
            Inbound::Reply(Err(error)) => Err(self.server.rejected(error)),
            _ => Err(Error::protocol("it did not acknowledge a subscription")),
        }
    }

    /// Reports what comes as notices for `tenant`, until the stream ends.
    pub(crate) async fn report_all(&self, mut stream: InFlight, tenant: &Tenant) {
        while let Ok(Inbound::Notification(notification)) = stream.next().await {
            self.server.report(tenant, notification);
        }
    }
}

async fn keep_watching(
    connection: Arc<Connection>,
    lists: Vec<ListKind>,
    mut answered: Option<oneshot::Sender<()>>,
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
    let mut was_open = false;
    let mut backoff = crate::backoff();
    loop {
        let opened = connection.listen(filter.clone()).await;
        let in_time = answered.take().is_some_and(|answered| answered.send(()).is_ok());
        match opened {
            Ok((stream, _)) => {
                // Any change while nobody listened was missed.
                if !in_time {
                    announce_changes();
                }
                was_open = true;
                backoff.connected();
                connection.report_all(stream, &connection.tenant).await;
            }
            Err(error) if error.wants_new_session() && was_open => {
                connection.lost.cancel();
                return announce_changes();
            }
            Err(error) if error.rpc().is_some_and(|it| it.code == code::METHOD_NOT_FOUND) => return,
            Err(_) => {}
        }
        backoff.wait().await;
    }
}
