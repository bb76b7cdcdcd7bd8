//! One server, as the catalog sees it: which list a caller is shown, and which checks its call.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::Duration;

use lockgate_config::{Config, ServerConfig, ServerName, Share, Transport};
use lockgate_core::DEFAULT_RUN;
use lockgate_identity::Principal;
use lockgate_upstream::{EndUser, Error, Notice, Options, SessionFacts, Tenant, Upstream};
use lockgate_wire::{Client, ListKind};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout_at};
use tracing::debug;

use super::fetch::{Entry, Fetch, FetchKey, is_same_asker};
use super::listing::{Listing, PARTS, Part, next_id, place};
use super::notifier::Notifier;
use super::stored::{NOBODY, StoredLists};
use super::{Shared, resources};
use crate::Caller;

/// A call may rely on a list this old, whatever its server says. The model has seen no newer one.
const CALL_GRACE: Duration = Duration::from_secs(1);
/// With an older list at hand, a newer one is waited for only this fraction of `list_wait`.
const WITH_OLDER_LIST: u32 = 5;

#[derive(Debug)]
pub(crate) struct Server {
    /// Stands for it with these settings.
    pub(super) id: u64,
    pub(crate) config: Arc<ServerConfig>,
    pub(crate) upstream: Upstream,
    pub(super) shared: Arc<Shared>,
    pub(super) notifier: Arc<Notifier>,
    pub(super) mentions: resources::Mentions,
    pub(super) stored: StoredLists,
    /// The names in its latest list of tools, unless each user has their own.
    pub(super) tool_names: Mutex<Option<Arc<BTreeSet<String>>>>,
    /// Where its overrides do not fit that list.
    pub(super) override_faults: Mutex<Vec<String>>,
    /// The hidden tools that the log has named.
    pub(super) warned: Mutex<HashSet<Arc<str>>>,
    /// For each part, whether the last one was for its asker alone.
    pub(super) private: [AtomicBool; PARTS],
    /// Those under way.
    pub(super) fetches: Mutex<HashMap<FetchKey, Fetch>>,
    pub(super) last_asker: Mutex<Option<Tenant>>,
    /// The principals whose last list failed for want of an account.
    pub(super) without_account: Mutex<HashSet<Option<Arc<str>>>>,
    /// Who has been answered without a list that is yet to come.
    late: Mutex<HashSet<(Part, Tenant)>>,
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
        let notifier = Arc::new(Notifier::new(config.name.clone(), shared.news.clone()));
        let hearer = notifier.clone();
        let on_notice = Arc::new(move |notice| hearer.announce(notice));
        let upstream = Upstream::new(config.clone(), &options, on_notice)?;
        let server = Arc::new(Self {
            id: next_id(),
            config: config.clone(),
            shared: shared.clone(),
            notifier,
            upstream,
            mentions: resources::Mentions::new(resources::no_mentions),
            stored: StoredLists::new(config, &shared.vault),
            tool_names: Mutex::default(),
            override_faults: Mutex::default(),
            warned: Mutex::default(),
            private: Default::default(),
            fetches: Mutex::default(),
            last_asker: Mutex::default(),
            without_account: Mutex::default(),
            late: Mutex::default(),
        });
        server.notifier.server.get_or_init(|| Arc::downgrade(&server));
        Ok(server)
    }

    pub(crate) fn name(&self) -> &ServerName {
        &self.config.name
    }

    pub(crate) fn asker_of(&self, caller: &Caller) -> Tenant {
        if caller.is_previewed {
            return self.nobody(&caller.client);
        }
        self.meet(&caller.principal);
        self.upstream.tenant(caller.principal.id(), &caller.run_name()).using(&caller.client)
    }

    /// An asker with nobody's credential, whose session only reads lists.
    pub(super) fn nobody(&self, client: &Client) -> Tenant {
        self.upstream.tenant(&NOBODY.into(), &DEFAULT_RUN.into()).using(client)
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

    /// Whether the caller's last attempt at a list failed for want of an account.
    pub(super) fn wants_account(&self, caller: &Caller) -> bool {
        self.without_account.lock().contains(&Some(caller.principal.id().clone()))
    }

    pub(super) fn is_process(&self) -> bool {
        matches!(self.config.transport, Transport::Stdio { .. })
    }

    /// Whether the config lets one principal's list serve another. Resources are somebody's data.
    pub(super) fn may_share(&self, part: Part) -> bool {
        let is_data = matches!(part, Some(ListKind::Resources | ListKind::Templates));
        !self.config.is_personal() && (!is_data || self.config.share == Share::All)
    }

    /// The same, as far as the server's last word goes too.
    pub(super) fn shares(&self, part: Part) -> bool {
        self.may_share(part) && !self.private[place(part)].load(SeqCst)
    }

    /// What the asker's own session offers, opened if need be. A call is checked against this.
    pub(super) async fn own_listing(
        self: &Arc<Self>,
        kind: ListKind,
        asker: &Tenant,
    ) -> Result<Arc<Listing>, Error> {
        let session = match self.upstream.session_of(asker) {
            Some(session) => session,
            None => Box::pin(self.upstream.connect(asker)).await?.session_facts(),
        };
        match self.last(Some(kind), asker, session).await {
            Some(last) if self.is_fresh(Some(kind), &last, CALL_GRACE) => Ok(last.listing),
            last => Box::pin(self.renew_own(Some(kind), asker, session, last)).await,
        }
    }

    async fn renew_own(
        self: &Arc<Self>,
        part: Part,
        asker: &Tenant,
        session: SessionFacts,
        last: Option<Entry>,
    ) -> Result<Arc<Listing>, Error> {
        let wait = self.config.list_wait;
        let first = self.fetch(part, asker, session.is_common, None);
        let soon = timeout_at(first.since + wait, first.outcome.clone()).await;
        let has_listed = last.is_some();
        // A list that fails or hangs says nothing against the last, unless a change was announced.
        let last = last.filter(|it| !self.notifier.outdates(part, it));
        let outcome = match (soon, last) {
            (Ok(Err(error)), _) if error.wants_account() => return Err(error),
            (Ok(Err(_)) | Err(_), Some(last)) => return Ok(last.listing),
            (Ok(outcome), _) => outcome,
            // That one request may hang where another would not.
            (Err(_), None) => {
                let second = self.fetch(part, asker, session.is_common, Some(first.id));
                tokio::select! {
                    outcome = first.outcome => outcome,
                    outcome = second.outcome => outcome,
                }
            }
        };
        match outcome {
            Ok(it) if is_same_asker(&it.asker, asker) => Ok(it.listing),
            Ok(it) if it.is_shared && it.session.id == session.id => Ok(it.listing),
            Ok(_) => Ok(self.fetch(part, asker, false, None).outcome.await?.listing),
            // A new session that may not ask yet is taken to offer what new sessions do.
            Err(error) if error.retry_after().is_some() && !has_listed => {
                self.stored(part, asker.has_apps()).await?.map(|it| it.listing).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// The list that the asker is shown. If it `may_miss`, that is none for a server that is down,
    /// or slower than its `list_wait`. The fetch goes on, and its end is announced.
    pub(super) async fn shown(
        self: &Arc<Self>,
        part: Part,
        asker: &Tenant,
        may_miss: bool,
    ) -> Result<Option<Arc<Listing>>, Error> {
        let session = self.upstream.session_of(asker);
        let mut last = None;
        if let Some(session) = session {
            last = self.last(part, asker, session).await;
        }
        if let Some(last) = last.as_ref().filter(|it| self.is_fresh(part, it, Duration::ZERO)) {
            return Ok(Some(last.listing.clone()));
        }
        let stored = self.stored(part, asker.has_apps()).await?;
        let (reader, is_for_all) = match (session, &stored) {
            (Some(session), _) => (asker.clone(), session.is_common),
            (None, Some(stored)) => match self.reader_to_renew(part, stored, asker) {
                Some(reader) => (reader, true),
                None => return Ok(Some(stored.listing.clone())),
            },
            (None, None) => match self.known_to_be_empty(part, asker).await? {
                Some(empty) => return Ok(Some(empty)),
                None => (self.unused_session(part, asker).unwrap_or_else(|| asker.clone()), true),
            },
        };
        let last = last.filter(|it| !self.notifier.outdates(part, it));
        let stored = match stored {
            None => self.stored(part, !asker.has_apps()).await?,
            stored => stored,
        };
        let older = last.map(|it| it.listing).or(stored.map(|it| it.listing));
        let wait = match older {
            Some(_) => Some(self.config.list_wait / WITH_OLDER_LIST),
            None => may_miss.then_some(self.config.list_wait),
        };
        if wait.is_some() && self.upstream.is_down_for(part.unwrap_or(ListKind::Tools)) {
            debug!(server = %self.name(), "not asked for a list: it is down");
            return Ok(older);
        }

        let mut fetch = self.fetch(part, &reader, is_for_all, None);
        let since = fetch.since;
        loop {
            let outcome = match wait {
                Some(wait) => timeout_at(since + wait, fetch.outcome.clone()).await.ok(),
                None => Some(fetch.outcome.clone().await),
            };
            match outcome {
                Some(Ok(it)) if it.is_shared || it.asker == *asker => return Ok(Some(it.listing)),
                // The fetch that was joined has turned out to be somebody else's alone.
                Some(Ok(_)) => fetch = self.fetch(part, asker, false, None),
                Some(Err(error)) if error.wants_account() || wait.is_none() => return Err(error),
                _ => {
                    self.tell_later(part, asker, fetch, older.as_ref().map(|it| it.id));
                    return Ok(older);
                }
            }
        }
    }

    /// What is at hand for the asker, however old. No server is asked.
    pub(super) async fn known(&self, part: Part, asker: &Tenant) -> Option<Arc<Listing>> {
        if let Some(session) = self.upstream.session_of(asker)
            && let Some(last) = self.last(part, asker, session).await
            && !self.notifier.outdates(part, &last)
        {
            return Some(last.listing);
        }
        Some(self.stored(part, asker.has_apps()).await.ok()??.listing)
    }

    /// Tells an asker who was shown the listing `shown`, or none, when there is more to be had.
    fn tell_later(self: &Arc<Self>, part: Part, asker: &Tenant, fetch: Fetch, shown: Option<u64>) {
        let Some(list) = part else { return };
        if !self.late.lock().insert((part, asker.clone())) {
            return;
        }
        let server = Arc::downgrade(self);
        let tenant = asker.clone();
        tokio::spawn(async move {
            let is_news = match fetch.outcome.await {
                Ok(entry) => shown != Some(entry.listing.id),
                // After any other failure the server counts as down, and its return is announced.
                Err(error) => match error.retry_after().filter(|_| shown.is_none()) {
                    Some(pause) => {
                        sleep(pause).await;
                        true
                    }
                    None => false,
                },
            };
            let Some(server) = Weak::upgrade(&server) else { return };
            server.late.lock().remove(&(part, tenant.clone()));
            if is_news {
                server.notifier.send(Notice::Changed { tenant, list });
            }
        });
    }

    /// Reads tools and instructions anew, as the agent that last did, so as to start no process.
    pub(super) async fn refresh(self: &Arc<Self>, principal: &Arc<str>) {
        let asker = self.last_asker.lock().clone();
        let asker = asker.unwrap_or_else(|| self.upstream.tenant(principal, &DEFAULT_RUN.into()));
        // Calls rely on their last list for as long as no newer one can be had.
        if self.upstream.is_down_for(ListKind::Tools) || self.upstream.has_paused_lists() {
            return;
        }
        self.notifier.outdate_all();
        for part in [None, Some(ListKind::Tools)] {
            let fetch = self.fetch(part, &asker, false, None);
            if timeout_at(fetch.since + self.config.list_wait, fetch.outcome).await.is_err() {
                return;
            }
        }
    }
}
