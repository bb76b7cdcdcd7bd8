//! One server, as the catalog sees it: whose its lists are, and how long they are waited for.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use lockgate_config::{Config, ServerConfig, ServerName};
use lockgate_core::DEFAULT_RUN;
use lockgate_identity::Principal;
use lockgate_upstream::{EndUser, Error, Notice, Options, Tenant, Upstream};
use lockgate_wire::ListKind;
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::Instant;
use tracing::{debug, warn};

use super::listing::{Entry, Key, Listing, next_id};
use super::{News, Shared, resources};
use crate::Caller;

#[derive(Debug)]
pub(crate) struct Server {
    /// Stands for it with these settings.
    pub(super) id: u64,
    pub(crate) config: Arc<ServerConfig>,
    pub(crate) upstream: Upstream,
    pub(super) shared: Arc<Shared>,
    pub(super) notifier: Arc<Notifier>,
    pub(super) mentions: resources::Mentions,
    /// The names in its latest list of tools, unless each user has their own.
    pub(super) tool_names: Mutex<Option<Arc<BTreeSet<String>>>>,
    /// For each kind of listing, whether the last one was for its asker alone.
    private: [AtomicBool; 5],
    /// Since when each asker has had a fetch outstanding.
    waiting_since: Mutex<HashMap<Tenant, Instant>>,
    last_asker: Mutex<Option<Tenant>>,
}

/// Passes a server's notices on. It stands apart so that connections do not keep their server alive.
#[derive(Debug)]
pub(super) struct Notifier {
    server: ServerName,
    /// What the server's lists are cached under.
    version: AtomicU64,
    news: broadcast::Sender<News>,
}

impl Server {
    pub(super) fn new(
        gateway: &Config,
        config: &Arc<ServerConfig>,
        shared: &Arc<Shared>,
    ) -> Result<Arc<Self>, Error> {
        let mut options = Options::new(gateway, shared.supervisor.clone());
        options.accounts = Some(shared.accounts.clone());
        options.room = shared.room.clone();
        let notifier = Arc::new(Notifier {
            server: config.name.clone(),
            version: next_id().into(),
            news: shared.news.clone(),
        });
        Ok(Arc::new(Self {
            id: next_id(),
            config: config.clone(),
            shared: shared.clone(),
            notifier: notifier.clone(),
            upstream: Upstream::new(
                config.clone(),
                &options,
                Arc::new(move |notice| notifier.announce(notice)),
            )?,
            mentions: resources::Mentions::new(resources::no_mentions),
            tool_names: Mutex::default(),
            private: [config.is_personal(); 5].map(AtomicBool::new),
            waiting_since: Mutex::default(),
            last_asker: Mutex::default(),
        }))
    }

    pub(crate) fn name(&self) -> &ServerName {
        &self.config.name
    }

    pub(crate) fn asker_of(&self, caller: &Caller) -> Tenant {
        self.meet(&caller.principal);
        self.upstream.tenant(caller.principal.id(), &caller.run_name()).using(&caller.client)
    }

    /// Lets the sessions of `principal` find their own token.
    pub(crate) fn meet(&self, principal: &Principal) {
        if self.config.is_personal() {
            let Principal { subject, token, .. } = principal;
            let person = subject.user.is_some().then(|| subject.person());
            self.upstream.meet(&subject.id, EndUser { person, token: token.clone() });
        }
    }

    /// Says why this server could not be asked.
    pub(crate) fn unavailable(&self, cause: &Error) -> String {
        format!("The server `{}` is not available: {cause}", self.name())
    }

    /// Whether what one principal hears of this list is news for all.
    pub(crate) fn is_public(&self, kind: ListKind) -> bool {
        !self.private(Some(kind)).load(SeqCst)
    }

    /// Whether the caller's last attempt at this list failed for want of an account.
    pub(super) async fn wants_account(&self, kind: ListKind, caller: &Caller) -> bool {
        let last = self.shared.listings.get(&self.key(Some(kind), &self.asker_of(caller))).await;
        last.is_some_and(|it| it.listing.is_err_and(|cause| cause.wants_account()))
    }

    /// A listing, however long the server takes. It may be `grace` past its time.
    pub(super) async fn listing(
        &self,
        kind: Option<ListKind>,
        asker: &Tenant,
        grace: Duration,
    ) -> Result<Arc<Listing>, Error> {
        let asked = Instant::now();
        if let Some(entry) = self.cached(kind, asker, grace).await {
            return entry.listing;
        }
        *self.last_asker.lock() = Some(asker.clone());
        let key = self.key(kind, asker);
        let own_key = Key { owner: Some(asker.clone()), ..key };
        let entry = Box::pin(self.fetch_once(&key, asker, asked, grace)).await;
        if let Ok(listing) = &entry.listing {
            self.private(kind).store(!listing.public, SeqCst);
        }
        // The fetch that was joined has turned out to be somebody else's alone.
        if !entry.is_visible_to(asker) {
            return Box::pin(self.fetch_once(&own_key, asker, asked, grace)).await.listing;
        }
        // From now on it is looked for under its owner.
        if key != own_key && entry.listing.as_ref().is_ok_and(|it| !it.public) {
            Box::pin(self.shared.listings.insert(own_key, entry.downgrade())).await;
        }
        entry.listing
    }

    /// A listing, unless the server is down or has kept this asker waiting for its `list_wait`. The
    /// fetch goes on, and its end is announced.
    pub(super) async fn listing_soon(
        self: &Arc<Self>,
        kind: Option<ListKind>,
        asker: Tenant,
    ) -> Option<Arc<Listing>> {
        let asked = Instant::now();
        if let Some(entry) = self.cached(kind, &asker, Duration::ZERO).await {
            return entry.listing.ok();
        }
        if self.upstream.is_down_for(kind.unwrap_or(ListKind::Tools)) {
            debug!(server = %self.name(), "left out of a list: it is down");
            return None;
        }
        let since = *self.waiting_since.lock().entry(asker.clone()).or_insert(asked);
        let deadline = since + self.config.list_wait;
        // An earlier request has used the wait up, and its fetch is still out.
        if since < asked && deadline <= asked {
            return None;
        }
        let server = self.clone();
        let fetch = tokio::spawn(async move {
            let listing = server.listing(kind, &asker, Duration::ZERO).await;
            let is_first = server.waiting_since.lock().remove(&asker).is_some();
            if let Err(error) = &listing
                && !error.wants_account()
            {
                warn!(server = %server.name(), error = %error.details(), "left out of a list");
            } else if is_first && Instant::now() >= deadline {
                server.notifier.send(Notice::Reconnected { tenant: asker });
            }
            listing.ok()
        });
        tokio::time::timeout_at(deadline, fetch).await.ok()?.ok()?
    }

    /// Reads tools and instructions anew, as the agent that last did, so as to start no process.
    pub(super) async fn refresh(self: &Arc<Self>, principal: &Arc<str>) {
        let asker = self.last_asker.lock().clone();
        let asker = asker.unwrap_or_else(|| self.upstream.tenant(principal, &DEFAULT_RUN.into()));
        self.notifier.version.store(next_id(), SeqCst);
        self.listing_soon(None, asker.clone()).await;
        self.listing_soon(Some(ListKind::Tools), asker).await;
    }

    async fn cached(
        &self,
        kind: Option<ListKind>,
        asker: &Tenant,
        grace: Duration,
    ) -> Option<Entry> {
        let entry = self.shared.listings.get(&self.key(kind, asker)).await?.upgrade();
        entry.filter(|it| it.is_fresh(Instant::now(), grace) && it.is_visible_to(asker))
    }

    /// All askers share one fetch until its answer shows the list to be private.
    fn key(&self, kind: Option<ListKind>, asker: &Tenant) -> Key {
        Key {
            version: self.notifier.version.load(SeqCst),
            kind,
            owner: self.private(kind).load(SeqCst).then(|| asker.clone()),
        }
    }

    fn private(&self, kind: Option<ListKind>) -> &AtomicBool {
        &self.private[kind.map_or(ListKind::ALL.len(), |kind| kind as usize)]
    }
}

impl Notifier {
    /// Forgets the lists if the notice outdates them, and only then tells the clients.
    pub(super) fn announce(&self, notice: Notice) {
        if matches!(notice, Notice::Changed { .. } | Notice::Reconnected { .. }) {
            self.version.store(next_id(), SeqCst);
        }
        self.send(notice);
    }

    fn send(&self, notice: Notice) {
        self.news.send(News::Notice(Arc::new((self.server.clone(), notice)))).ok();
    }
}
