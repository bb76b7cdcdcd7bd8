//! Subscriptions to resources, kept in force across sessions.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use lockgate_core::ToServer;
use lockgate_wire::{Json, Object, Params, RpcError, method};
use tokio::sync::Mutex;
use tokio_util::sync::DropGuard;

use crate::connection::InFlight;
use crate::session::Form;
use crate::{Error, Link, Resend, Result, Tenant};

/// A server's subscriptions, of all tenants. With a modern HTTP server, each takes a connection.
const MAX_SUBSCRIPTIONS: usize = 4096;

/// Keeps a subscription in force, and its session alive unless a call needs the slot.
#[derive(Debug, Clone)]
pub struct Subscription {
    _wanted: Arc<DropGuard>,
}

/// One subscription for each URI in each of a tenant's sessions.
pub(crate) type Subscriptions = HashMap<(Tenant, Form, String), Slot>;

/// Locked while the server is told, so that an `unsubscribe` cannot overtake the next `subscribe`.
type Slot = Arc<Mutex<Weak<DropGuard>>>;

impl Link {
    /// Has changes of a resource reported as notices, from now until the last guard is dropped.
    pub async fn subscribe(&self, params: ToServer<Params>) -> Result<Subscription> {
        let uri = &*params.into_inner().members.string("uri").unwrap_or_default();
        let slot = self.slot(uri)?;
        let mut current = slot.clone().lock_owned().await;
        if let Some(_wanted) = current.upgrade() {
            return Ok(Subscription { _wanted });
        }
        let mut link = self.clone();
        let stream = match link.ask_for_updates(uri).await {
            Err(error) if link.recover(&error, Resend::Harmless) => {
                link.ask_for_updates(uri).await?
            }
            outcome => outcome?,
        };

        let unwanted = self.server().stopped.child_token();
        let _wanted = Arc::new(unwanted.clone().drop_guard());
        *current = Arc::downgrade(&_wanted);
        let uri = uri.to_owned();
        tokio::spawn(async move {
            unwanted.run_until_cancelled(link.stay_subscribed(&uri, Ok(stream))).await;
            let successor = slot.lock().await;
            if successor.strong_count() == 0 && !link.session.is_modern() && !link.session.is_lost()
            {
                // If this fails, the updates that still come find no subscriber.
                let _ = link.ask_about(method::UNSUBSCRIBE, &uri).await;
            }
        });
        Ok(Subscription { _wanted })
    }

    fn slot(&self, uri: &str) -> Result<Slot> {
        let key = (self.tenant.clone(), self.session.form(), uri.to_owned());
        let mut slots = self.upstream.0.subscriptions.lock();
        slots.retain(|_, slot| Arc::strong_count(slot) > 1);
        if slots.len() >= MAX_SUBSCRIPTIONS && !slots.contains_key(&key) {
            let why = format!("a server has at most {MAX_SUBSCRIPTIONS} subscriptions");
            return Err(Error::answered(RpcError::invalid_params(why)));
        }
        Ok(slots.entry(key).or_default().clone())
    }

    async fn stay_subscribed(&mut self, uri: &str, mut subscribed: Result<Option<InFlight>>) {
        let mut backoff = crate::backoff();
        loop {
            let connection = &self.session.connection;
            match subscribed {
                Ok(stream) => {
                    backoff.connected();
                    let _watching = self.session.watchers.clone();
                    if let Some(stream) = stream {
                        let reporting = connection.report_all(stream, &self.tenant);
                        connection.lost.run_until_cancelled(reporting).await;
                    } else {
                        connection.lost.cancelled().await;
                    }
                }
                Err(error) => _ = self.recover(&error, Resend::Harmless),
            }
            backoff.wait().await;
            // Subscribers who ended each other's sessions would never come to rest.
            while !self.upstream.has_room_for(&self.tenant) {
                backoff.wait().await;
            }
            subscribed = self.ask_for_updates(uri).await;
        }
    }

    /// A modern server sends its updates on the stream that this returns.
    async fn ask_for_updates(&mut self, uri: &str) -> Result<Option<InFlight>> {
        const URIS: &str = "resourceSubscriptions";
        self.prepare(Resend::Harmless).await?;
        if !self.session.is_modern() {
            self.ask_about(method::SUBSCRIBE, uri).await?;
            return Ok(None);
        }
        let filter = Object::new().with(URIS, Json::of(&[uri]));
        let (stream, granted) = self.session.connection.listen(filter).await?;
        if granted.is_some_and(|it| it.read::<Vec<String>>(URIS).unwrap_or_default().is_empty()) {
            return Err(Error::answered(RpcError::method_not_found(method::SUBSCRIBE)));
        }
        Ok(Some(stream))
    }

    async fn ask_about(&self, method: &str, uri: &str) -> Result<Object> {
        let params = Params::from(Object::new().with("uri", uri));
        self.server().promptly(self.session.connection.ask(method, params)).await
    }
}
