//! One server, as the catalog sees it: whose its lists are, and how long they are waited for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use lockgate_config::{ServerConfig, ServerName};
use lockgate_identity::Principal;
use lockgate_store::DEFAULT_RUN;
use lockgate_upstream::{EndUser, Link, Notice, Options, Tenant, Upstream};
use lockgate_wire::ListKind;
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::Instant;

use super::News;
use super::cache::{Fetched, Key, Listing, Shelf, Shelves, Unavailable};
use crate::Caller;

#[derive(Debug)]
pub(crate) struct Server {
    pub(crate) config: Arc<ServerConfig>,
    pub(crate) upstream: Upstream,
    shelves: Shelves,
    changes: Arc<Changes>,
    /// Since when each asker has had a fetch outstanding.
    outstanding: Mutex<HashMap<Tenant, Instant>>,
    last_asker: Mutex<Option<Tenant>>,
}

/// The part of a server that its notices touch.
#[derive(Debug)]
struct Changes {
    server: ServerName,
    generation: AtomicU64,
    private: [AtomicBool; 5],
    news: broadcast::Sender<News>,
}

impl Server {
    pub(super) fn new(
        config: Arc<ServerConfig>,
        options: &Options,
        shelves: Shelves,
        news: broadcast::Sender<News>,
    ) -> Result<Arc<Self>, lockgate_upstream::Error> {
        let server = config.name.clone();
        let private = std::array::from_fn(|_| config.is_personal().into());
        // It begins anywhere, so as to meet nothing that an earlier server of this name has cached.
        let generation = rand::random::<u64>().into();
        let changes = Arc::new(Changes { server, generation, private, news });
        let listener = changes.clone();
        let upstream =
            Upstream::new(config.clone(), options, Arc::new(move |it| listener.announce(it)))?;
        let (outstanding, last_asker) = Default::default();
        Ok(Arc::new(Self { config, upstream, shelves, changes, outstanding, last_asker }))
    }

    pub(crate) fn name(&self) -> &ServerName {
        &self.config.name
    }

    /// Whose cached lists the caller may see. It names the principal even where a session is shared.
    pub(crate) fn asker(&self, principal: &Arc<str>, run: &Arc<str>) -> Tenant {
        Tenant { principal: Some(principal.clone()), ..self.upstream.tenant(principal, Some(run)) }
    }

    pub(crate) fn asker_of(&self, caller: &Caller) -> Tenant {
        self.meet(&caller.principal);
        self.asker(caller.principal.id(), &caller.run_name())
    }

    /// Lets the sessions of `principal` find their own token.
    pub(crate) fn meet(&self, principal: &Principal) {
        if self.config.is_personal() {
            let Principal { subject, token, .. } = principal;
            let person = subject.user.is_some().then(|| subject.person());
            self.upstream.meet(&subject.id, EndUser { person, token: token.clone() });
        }
    }

    /// Whether the last attempt to list tools for `asker` failed for want of an account.
    pub(super) async fn wants_account(&self, asker: &Tenant) -> bool {
        let last = self.shelves.peek(&self.key(Shelf::List(ListKind::Tools), asker)).await;
        last.is_some_and(|it| it.listing.is_err_and(|cause| cause.wants_account()))
    }

    /// The session or process that serves `asker`.
    pub(crate) fn tenant(&self, asker: &Tenant) -> Tenant {
        let tenant = |principal| self.upstream.tenant(principal, asker.run.as_ref());
        asker.principal.as_ref().map_or_else(|| asker.clone(), tenant)
    }

    pub(crate) async fn link(&self, asker: &Tenant) -> Result<Link, lockgate_upstream::Error> {
        self.upstream.connect(&self.tenant(asker)).await
    }

    pub(super) fn announce(&self, notice: Notice) {
        self.changes.announce(notice);
    }

    /// Whether what one principal hears of this list is news for all.
    pub(crate) fn is_public(&self, kind: ListKind) -> bool {
        !self.changes.private(Shelf::List(kind)).load(SeqCst)
    }

    /// A shelf, however long the server takes. It may be `grace` past its time.
    pub(super) async fn shelf(
        &self,
        shelf: Shelf,
        asker: &Tenant,
        grace: Duration,
    ) -> Result<Arc<Listing>, Unavailable> {
        self.shelf_as_of(shelf, asker, Instant::now(), grace).await
    }

    /// A shelf, unless the server is down or has kept this asker waiting for its `list_wait`. The
    /// fetch goes on, and its end is announced.
    pub(super) async fn shelf_soon(
        self: &Arc<Self>,
        shelf: Shelf,
        asker: Tenant,
    ) -> Option<Arc<Listing>> {
        let asked = Instant::now();
        if let Some(fetched) = self.cached(shelf, &asker, asked, Duration::ZERO).await {
            return fetched.listing.ok();
        }
        let kind = if let Shelf::List(kind) = shelf { kind } else { ListKind::Tools };
        if self.upstream.is_down_for(kind) {
            return None;
        }
        let since = *self.outstanding.lock().entry(asker.clone()).or_insert(asked);
        let deadline = since + self.config.list_wait;
        if since < asked && deadline <= asked {
            return None;
        }
        let server = self.clone();
        let fetch = tokio::spawn(async move {
            let listing = server.shelf_as_of(shelf, &asker, asked, Duration::ZERO).await;
            let late =
                server.outstanding.lock().remove(&asker).is_some() && Instant::now() >= deadline;
            match listing.as_ref().err().filter(|cause| !cause.wants_account()) {
                None if late => server.changes.tell(Notice::Reconnected { tenant: asker }),
                None => {}
                Some(error) => {
                    tracing::warn!(server = %server.name(), error = %error.details(), "left out of a list")
                }
            }
            listing.ok()
        });
        tokio::time::timeout_at(deadline, fetch).await.ok()?.ok()?
    }

    /// Reads tools and instructions anew, as the agent that last did, so as to start no process.
    pub(super) async fn refresh(self: &Arc<Self>, principal: &Arc<str>) {
        let asker = self.last_asker.lock().clone();
        let asker = asker.unwrap_or_else(|| self.asker(principal, &DEFAULT_RUN.into()));
        self.changes.generation.fetch_add(1, SeqCst);
        for shelf in [Shelf::Greeting, Shelf::List(ListKind::Tools)] {
            self.shelf_soon(shelf, asker.clone()).await;
        }
    }

    async fn shelf_as_of(
        &self,
        shelf: Shelf,
        asker: &Tenant,
        asked: Instant,
        grace: Duration,
    ) -> Result<Arc<Listing>, Unavailable> {
        if let Some(fetched) = self.cached(shelf, asker, asked, grace).await {
            return fetched.listing;
        }
        Box::pin(self.restock(shelf, asker, asked, grace)).await
    }

    async fn restock(
        &self,
        shelf: Shelf,
        asker: &Tenant,
        asked: Instant,
        grace: Duration,
    ) -> Result<Arc<Listing>, Unavailable> {
        *self.last_asker.lock() = Some(asker.clone());
        let is_fresh = |fetched: &Fetched| fetched.is_fresh(asked, grace);
        let key = self.key(shelf, asker);
        let own = Key { owner: Some(asker.clone()), ..key.clone() };
        let shared = key.owner.is_none();
        let fetched = self.shelves.get(key, self, asker, is_fresh).await;
        if let Ok(listing) = &fetched.listing {
            self.changes.private(shelf).store(!listing.public, SeqCst);
        }
        if !may_see(asker, &fetched) {
            return self.shelves.get(own, self, asker, is_fresh).await.listing;
        }
        if shared && fetched.listing.as_ref().is_ok_and(|listing| !listing.public) {
            self.shelves.put(own, fetched.clone()).await;
        }
        fetched.listing
    }

    async fn cached(
        &self,
        shelf: Shelf,
        asker: &Tenant,
        asked: Instant,
        grace: Duration,
    ) -> Option<Fetched> {
        let fetched = self.shelves.peek(&self.key(shelf, asker)).await;
        fetched.filter(|fetched| fetched.is_fresh(asked, grace) && may_see(asker, fetched))
    }

    /// All askers share one fetch until its answer shows the shelf to be private.
    fn key(&self, shelf: Shelf, asker: &Tenant) -> Key {
        Key {
            server: self.name().clone(),
            shelf,
            generation: self.changes.generation.load(SeqCst),
            owner: self.changes.private(shelf).load(SeqCst).then(|| asker.clone()),
        }
    }
}

/// Invariant 7, for lists.
fn may_see(asker: &Tenant, fetched: &Fetched) -> bool {
    fetched.asker == *asker || fetched.listing.as_ref().is_ok_and(|listing| listing.public)
}

impl Changes {
    fn announce(&self, notice: Notice) {
        if matches!(notice, Notice::Changed { .. } | Notice::Reconnected { .. }) {
            self.generation.fetch_add(1, SeqCst);
        }
        self.tell(notice);
    }

    fn tell(&self, notice: Notice) {
        self.news.send(News::Notice(Arc::new((self.server.clone(), notice)))).ok();
    }

    fn private(&self, shelf: Shelf) -> &AtomicBool {
        let [greeting, tools, prompts, resources, templates] = &self.private;
        match shelf {
            Shelf::Greeting => greeting,
            Shelf::List(ListKind::Tools) => tools,
            Shelf::List(ListKind::Prompts) => prompts,
            Shelf::List(ListKind::Resources) => resources,
            Shelf::List(ListKind::Templates) => templates,
        }
    }
}
