//! What a client hears apart from its calls: changed lists, updated resources and logs.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use lockgate_config::ServerName;
use lockgate_core::{Door, FromServer};
use lockgate_policy::{Kind, ToolFacts};
use lockgate_upstream::{Notice, Subscription, Tenant};
use lockgate_wire::{ListKind, Notification, Object, Params, RpcError, method};
use parking_lot::Mutex;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::caller::check_uri;
use crate::catalog::News;
use crate::{Caller, Engine};

const MAX_SUBSCRIPTIONS: usize = 1000;

/// The resources that a client has subscribed to, by the URIs that it used. Clones are the same.
#[derive(Debug, Clone, Default)]
pub struct Interests(Arc<Mutex<HashMap<String, Interest>>>);

#[derive(Debug)]
struct Interest {
    server: ServerName,
    uri: String,
    _subscription: Subscription,
}

/// The notifications for one client.
#[derive(Debug)]
pub struct Feed {
    engine: Engine,
    caller: Caller,
    interests: Interests,
    news: broadcast::Receiver<News>,
    ready: VecDeque<Item>,
}

/// Something that a client is to hear.
#[derive(Debug, Clone)]
enum Item {
    Changed(ListKind),
    /// A server's own words, which have yet to pass this door.
    Said(ServerName, Door, FromServer<Notification>),
}

impl Engine {
    /// What happens from now on that concerns the caller.
    pub fn feed(&self, caller: Caller, interests: Interests) -> Feed {
        let news = self.catalog().news();
        Feed { engine: self.clone(), caller, interests, news, ready: VecDeque::new() }
    }

    /// Adds a resource to `interests`, if the caller could read it.
    pub async fn subscribe(
        &self,
        caller: &Caller,
        interests: &Interests,
        uri: &str,
    ) -> Result<(), RpcError> {
        if interests.0.lock().len() >= MAX_SUBSCRIPTIONS {
            return Err(RpcError::invalid_params(format!(
                "a client has at most {MAX_SUBSCRIPTIONS} subscriptions"
            )));
        }
        check_uri(uri)?;
        self.check_room(caller, uri.len())?;
        let (server, own) = self.find_resource(caller, uri).await?;
        if !self.could_use(caller, &server, Kind::Resource, own, &ToolFacts::default()) {
            return Err(RpcError::resource_not_found(uri));
        }
        let door = self.door(caller, &server, Kind::Resource, own, method::SUBSCRIBE)?;
        let params = Params::from(Object::new().with("uri", own));
        let params = self.pass(&door, params, Door::request).await?;
        let subscribe = async {
            server.upstream.connect(&server.asker_of(caller)).await?.subscribe(params).await
        };
        let subscription = match subscribe.await {
            Ok(subscription) => subscription,
            Err(cause) => return self.pass_failure(&door, &server, cause).await.map(drop),
        };
        let server = server.name().clone();
        let interest = Interest { server, uri: own.to_owned(), _subscription: subscription };
        interests.0.lock().insert(uri.to_owned(), interest);
        Ok(())
    }
}

impl Interests {
    /// Ends a subscription.
    pub fn remove(&self, uri: &str) {
        self.0.lock().remove(uri);
    }

    /// The URIs that are subscribed to.
    pub fn uris(&self) -> Vec<String> {
        self.0.lock().keys().cloned().collect()
    }

    /// The client's own name for an updated resource, if that is or lies under one of its own.
    fn name_of(&self, server: &ServerName, updated: &str) -> Option<String> {
        let interests = self.0.lock();
        interests.iter().filter(|(_, it)| it.server == *server).find_map(|(name, it)| {
            let rest = updated.strip_prefix(&it.uri)?;
            let is_part =
                rest.is_empty() || it.uri.ends_with('/') || rest.starts_with(['/', '#', '?']);
            is_part.then(|| [name, rest].concat())
        })
    }
}

impl Feed {
    /// The next notification; none once the caller's credential is no longer in force. Cancel-safe.
    pub async fn next(&mut self) -> Option<Notification> {
        loop {
            let Some(item) = self.ready.front().cloned() else {
                match self.news.recv().await {
                    Ok(News::Notice(news)) => self.hear(&news.0, &news.1),
                    Ok(News::Reloaded) | Err(RecvError::Lagged(_)) => self.all_changed(),
                    Err(RecvError::Closed) => return None,
                }
                continue;
            };
            self.engine.identity().find(self.caller.principal.id()).await.ok()??;
            let notification = self.screen(item).await;
            self.ready.pop_front();
            if notification.is_some() {
                return notification;
            }
        }
    }

    async fn screen(&self, item: Item) -> Option<Notification> {
        let (server, door, said) = match item {
            Item::Changed(list) => return Some(Notification::new(list.changed(), Object::new())),
            Item::Said(server, door, said) => (server, door, said),
        };
        let mut said = self.engine.pass(&door, said, Door::notice).await.ok()?;
        if said.method == method::RESOURCE_UPDATED {
            let members = &mut said.params.members;
            let name = self.interests.name_of(&server, &members.string("uri")?)?;
            members.set("uri", name.as_str());
        }
        Some(said)
    }

    fn hear(&mut self, name: &ServerName, notice: &Notice) {
        let (engine, caller) = (self.engine.clone(), &self.caller);
        let catalog = engine.catalog();
        let Some(server) = catalog.on(&caller.route).iter().find(|it| it.name() == name) else {
            return;
        };
        let is_theirs = |tenant: &Tenant| {
            tenant.covers(caller.principal.id())
                && tenant.run.as_ref().is_none_or(|run| *run == caller.run_name())
        };
        let said = |kind, target: &str, notification: &FromServer<Notification>| {
            let door = engine.door(caller, server, kind, target, method::LOG_MESSAGE).ok()?;
            Some(Item::Said(name.clone(), door, notification.clone()))
        };
        match notice {
            Notice::Changed { tenant, list } if tenant.covers(caller.principal.id()) => {
                self.ready.push_back(Item::Changed(*list));
            }
            Notice::Reconnected { tenant } if tenant.covers(caller.principal.id()) => {
                self.all_changed()
            }
            Notice::ResourceUpdated { tenant, uri, notification } if is_theirs(tenant) => {
                let is_wanted = self.interests.name_of(name, uri).is_some();
                let facts = ToolFacts::default();
                if is_wanted && engine.could_use(caller, server, Kind::Resource, uri, &facts) {
                    self.ready.extend(said(Kind::Resource, uri, notification));
                }
            }
            Notice::Other { tenant, notification } if is_theirs(tenant) => {
                self.ready.extend(said(Kind::Tool, method::LOG_MESSAGE, notification));
            }
            _ => {}
        }
    }

    fn all_changed(&mut self) {
        let lists = [ListKind::Tools, ListKind::Prompts, ListKind::Resources];
        self.ready.extend(lists.map(Item::Changed));
    }
}
