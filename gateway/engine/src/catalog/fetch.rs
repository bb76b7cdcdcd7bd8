//! Asking a session for a list, once for all who wait, and remembering its last answer.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use lockgate_upstream::{Error, SessionFacts, Tenant};
use lockgate_wire::ListKind;
use tokio::time::Instant;
use tracing::{debug, warn};

use super::Server;
use super::listing::{Listing, Offer, Part, next_id, place};

/// How many answers are remembered. Their lists are kept by [`super::memory`].
const CAPACITY: u64 = 100_000;

pub(super) type Cache = moka::future::Cache<Key, Entry<Weak<Listing>>>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    session: u64,
    part: Part,
    /// None for a list that serves all who use the session.
    owner: Option<Tenant>,
}

/// Tells fetches apart. One with no owner is for whoever may see its outcome.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct FetchKey {
    part: Part,
    has_apps: bool,
    /// With its client's era, since it has a session in each.
    owner: Option<(Tenant, Option<bool>)>,
}

/// What one session answered.
#[derive(Debug, Clone)]
pub(super) struct Entry<L = Arc<Listing>> {
    pub(super) listing: L,
    pub(super) asker: Tenant,
    pub(super) session: SessionFacts,
    /// Whether every principal may be shown it.
    pub(super) is_shared: bool,
    /// When it was asked for, as a moment of [`next_id`].
    pub(super) began: u64,
    pub(super) fetched_at: Instant,
}

/// A request for a list. It goes on when nobody waits for it any more.
#[derive(Clone, derive_more::Debug)]
pub(super) struct Fetch {
    /// Also its beginning, as a moment of [`next_id`].
    pub(super) id: u64,
    pub(super) since: Instant,
    asker: Tenant,
    #[debug(skip)]
    pub(super) outcome: Shared<BoxFuture<'static, Result<Entry, Error>>>,
}

pub(super) fn cache() -> Cache {
    Cache::builder().max_capacity(CAPACITY).time_to_idle(Duration::from_hours(1)).build()
}

/// Whether one session serves both.
pub(super) fn is_same_asker(one: &Tenant, other: &Tenant) -> bool {
    one == other && one.dialect == other.dialect
}

impl<L> Entry<L> {
    fn with<M>(self, listing: M) -> Entry<M> {
        let Self { asker, session, is_shared, began, fetched_at, .. } = self;
        Entry { listing, asker, session, is_shared, began, fetched_at }
    }
}

impl Server {
    /// The last answer of `session` that the asker may see, however old.
    pub(super) async fn last(
        &self,
        part: Part,
        asker: &Tenant,
        session: SessionFacts,
    ) -> Option<Entry> {
        let is_for_all = session.is_common && self.shares(part);
        let key = Key { session: session.id, part, owner: (!is_for_all).then(|| asker.clone()) };
        let entry = self.shared.listings.get(&key).await?;
        let listing = entry.listing.upgrade()?;
        Some(entry.with(listing))
    }

    /// Whether it serves somebody who can bear `grace` beyond its time.
    pub(super) fn is_fresh(&self, part: Part, entry: &Entry, grace: Duration) -> bool {
        entry.fetched_at.elapsed() < entry.listing.ttl.max(grace)
            && !self.notifier.outdates(part, entry)
    }

    /// Joins the asker's fetch, or everyone's if `is_for_all`, or else begins one. Nobody joins one
    /// that began before their list changed, nor the one that they have `given_up`.
    pub(super) fn fetch(
        self: &Arc<Self>,
        part: Part,
        asker: &Tenant,
        is_for_all: bool,
        given_up: Option<u64>,
    ) -> Fetch {
        let is_for_all = is_for_all && self.shares(part);
        let mut fetches = self.fetches.lock();
        let for_all = FetchKey { part, has_apps: asker.has_apps(), owner: None };
        let owner = Some((asker.clone(), asker.dialect.map(|it| it.is_modern)));
        let for_one = FetchKey { owner, ..for_all };
        let everyones =
            fetches.get(&for_all).filter(|it| is_for_all || is_same_asker(&it.asker, asker));
        let own = fetches.get(&for_one);
        let is_good =
            |it: &&Fetch| given_up != Some(it.id) && !self.notifier.has_changed(part, asker, it.id);
        if let Some(fetch) = own.into_iter().chain(everyones).find(is_good) {
            return fetch.clone();
        }

        let id = next_id();
        let key = if is_for_all { for_all } else { for_one };
        let task = tokio::spawn(self.clone().run(id, key.clone(), asker.clone()));
        let outcome = task.map(|it| it.unwrap_or(Err(lockgate_store::Error::Closed.into())));
        let outcome = outcome.boxed().shared();
        let fetch = Fetch { id, since: Instant::now(), asker: asker.clone(), outcome };
        fetches.insert(key, fetch.clone());
        fetch
    }

    /// Boxed, since one fetch may begin others.
    fn run(
        self: Arc<Self>,
        id: u64,
        key: FetchKey,
        asker: Tenant,
    ) -> BoxFuture<'static, Result<Entry, Error>> {
        Box::pin(async move {
            let outcome = self.ask(key.part, &asker).await;
            let server = self.name();
            debug!(%server, kind = ?key.part, ok = outcome.is_ok(), "fetched a list");
            match &outcome {
                Ok(_) => _ = self.without_account.lock().remove(&asker.principal),
                Err(error) if error.wants_account() => {
                    self.without_account.lock().insert(asker.principal);
                }
                // The log has been told when the pause began.
                Err(error) if error.retry_after().is_some() => {}
                Err(error) => warn!(%server, error = %error.details(), "cannot read a list"),
            }
            let mut fetches = self.fetches.lock();
            if fetches.get(&key).is_some_and(|it| it.id == id) {
                fetches.remove(&key);
            }
            outcome
        })
    }

    async fn ask(self: &Arc<Self>, part: Part, asker: &Tenant) -> Result<Entry, Error> {
        *self.last_asker.lock() = Some(asker.clone());
        let link = self.upstream.connect(asker).await?;
        let began = next_id();
        let mut session = link.session_facts();
        let mut offer = Offer::of(&link.description());
        let mut is_private = false;
        if let Some(kind) = part {
            self.renew_others(kind, asker, session);
            let list = link.list(kind).await?;
            offer.set_entries(&list.items);
            offer.ttl = list.ttl;
            is_private = list.public == Some(false);
            session = list.session;
        }
        // What a server says in its handshake comes before any use.
        let is_untouched = part.is_none() || !session.is_used;
        let is_shared = self.may_share(part) && !is_private && (is_untouched || session.is_common);
        let listing = self.listing_of(part, &offer).await?;
        let fetched_at = Instant::now();
        let entry = Entry { listing, asker: asker.clone(), session, is_shared, began, fetched_at };

        self.private[place(part)].store(is_private, SeqCst);
        self.note_offering(part, &offer, &entry).await;
        let owner = (!(is_shared && session.is_common)).then(|| asker.clone());
        let remembered = entry.clone().with(Arc::downgrade(&entry.listing));
        self.shared.listings.insert(Key { session: session.id, part, owner }, remembered).await;
        if is_private {
            self.forget_stored(part, &entry).await;
        } else if is_shared {
            self.store(part, &offer, &entry).await;
        }
        Ok(entry)
    }

    /// A process that starts for a call is the occasion to read all that is stored of it again.
    fn renew_others(self: &Arc<Self>, kind: ListKind, asker: &Tenant, session: SessionFacts) {
        if !self.is_process() || session.is_used {
            return;
        }
        for part in [None, Some(ListKind::Prompts)] {
            if part != Some(kind) && self.wants_renewal(part, asker) {
                self.fetch(part, asker, false, None);
            }
        }
    }
}
