//! Subscriptions to resources, kept in force across sessions.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use futures_util::future::Shared;
use lockgate_wire::{Json, Object, Params, RpcError, method};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::connection::{Outgoing, Role};
use crate::listen::Listening;
use crate::session::Sender;
use crate::{Error, Link, Tenant};

/// A server's subscriptions, of all tenants. With a modern HTTP server, each takes a connection.
const MAX_SUBSCRIPTIONS: usize = 4096;

/// Keeps a subscription in force, and its session alive.
#[derive(Debug, Clone)]
pub struct Subscription(Arc<Interest>);

#[derive(Debug)]
struct Interest {
    first_attempt: Shared<oneshot::Receiver<Result<(), Error>>>,
    _wanted: DropGuard,
}

/// One subscription for each tenant and URI.
#[derive(Debug, Default)]
pub(crate) struct Subscriptions(Mutex<HashMap<(Tenant, String), Entry>>);

#[derive(Debug)]
struct Entry {
    interest: Weak<Interest>,
    /// Fires when the server has been told to unsubscribe, which a successor must wait for.
    over: CancellationToken,
}

/// The task behind a subscription.
struct Keeper {
    link: Link,
    uri: String,
}

impl Subscriptions {
    pub(crate) async fn join(&self, link: &Link, uri: &str) -> Result<Subscription, Error> {
        let subscription = Subscription(self.interest(link, uri)?);
        subscription.0.first_attempt.clone().await.unwrap_or(Err(Error::ShutDown))?;
        Ok(subscription)
    }

    fn interest(&self, link: &Link, uri: &str) -> Result<Arc<Interest>, Error> {
        let key = (link.tenant.clone(), uri.to_owned());
        let mut entries = self.0.lock();
        if let Some(interest) = entries.get(&key).and_then(|entry| entry.interest.upgrade()) {
            return Ok(interest);
        }
        if entries.len() >= MAX_SUBSCRIPTIONS {
            let why = format!("a server has at most {MAX_SUBSCRIPTIONS} subscriptions");
            return Err(Error::Rpc(RpcError::invalid_params(why)));
        }
        let (report, first_attempt) = oneshot::channel();
        let (unwanted, over) = (link.server().stopped.child_token(), CancellationToken::new());
        let _wanted = unwanted.clone().drop_guard();
        let interest = Arc::new(Interest { first_attempt: first_attempt.shared(), _wanted });
        let entry = Entry { interest: Arc::downgrade(&interest), over: over.clone() };
        let predecessor = entries.insert(key.clone(), entry);

        let mut keeper = Keeper { link: link.clone(), uri: uri.to_owned() };
        tokio::spawn(async move {
            if let Some(predecessor) = predecessor {
                predecessor.over.cancelled().await;
            }
            // It ends by itself only if the first attempt fails.
            if unwanted.run_until_cancelled(keeper.keep(report)).await.is_none() {
                keeper.unsubscribe().await;
            }
            let mut entries = keeper.link.pool.subscriptions.0.lock();
            over.cancel();
            if entries.get(&key).is_some_and(|entry| entry.over.is_cancelled()) {
                entries.remove(&key);
            }
        });
        Ok(interest)
    }
}

impl Keeper {
    async fn keep(&mut self, report: oneshot::Sender<Result<(), Error>>) {
        let (mut report, mut backoff) = (Some(report), crate::backoff());
        loop {
            let subscribed = match self.subscribe().await {
                Err(error) if error.wants_new_session() => {
                    self.link.session.connection.lost.cancel();
                    self.subscribe().await
                }
                other => other,
            };
            if let Some(report) = report.take() {
                let _ = report.send(subscribed.as_ref().map(drop).map_err(Error::clone));
                if subscribed.is_err() {
                    return;
                }
            }
            if let Ok(listening) = subscribed {
                backoff.connected();
                let lost = &self.link.session.connection.lost;
                match listening {
                    Some(mut stream) => {
                        lost.run_until_cancelled(stream.report_to(&self.link.tenant)).await;
                    }
                    None => lost.cancelled().await,
                }
            }
            backoff.wait().await;
        }
    }

    /// A modern server sends its updates on the stream that this returns.
    async fn subscribe(&mut self) -> Result<Option<Listening>, Error> {
        self.link.refresh().await?;
        if !self.link.session.is_modern() {
            return self.ask(method::SUBSCRIBE).await.map(|()| None);
        }
        let filter = Object::new().with("resourceSubscriptions", Json::of(&[&self.uri]));
        let listening = Listening::open(&self.link.session.connection, filter).await?;
        let omits_uri = |granted: &Object| {
            granted.read::<Vec<String>>("resourceSubscriptions").is_none_or(|uris| uris.is_empty())
        };
        if listening.granted.as_ref().is_some_and(omits_uri) {
            return Err(Error::Rpc(RpcError::method_not_found(method::SUBSCRIBE)));
        }
        Ok(Some(listening))
    }

    async fn unsubscribe(&self) {
        if !self.link.session.is_modern() && !self.link.session.is_lost() {
            // If this fails, the updates that still come find no subscriber.
            let _ = self.ask(method::UNSUBSCRIBE).await;
        }
    }

    async fn ask(&self, method: &str) -> Result<(), Error> {
        let server = self.link.server();
        let params = Params::from(Object::new().with("uri", self.uri.as_str()));
        let outgoing = Outgoing::new(Role::Plain, method, params);
        let flight =
            self.link.session.send(outgoing, Sender::plain(&server.client(&self.link.tenant)));
        server.promptly(flight.reply()).await?.map(drop).map_err(|error| server.rejected(error))
    }
}
