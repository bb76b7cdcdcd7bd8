//! The stored catalog: what a server offers to a session that nobody has used, which is what any
//! principal would be offered. It spares each of them a process or a session for a list.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use lockgate_config::{ExposeSecret, ServerConfig, Transport};
use lockgate_core::Vault;
use lockgate_store::ListKey;
use lockgate_upstream::{Error, Notice, Tenant};
use lockgate_wire::{Json, ListKind};
use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::warn;

use super::Server;
use super::fetch::Entry;
use super::listing::{Listing, Offer, Part, next_id};

/// The parts that are stored, under these names.
const STORED: [(Part, &str); 3] =
    [(None, "greeting"), (Some(ListKind::Tools), "tools"), (Some(ListKind::Prompts), "prompts")];
/// Changes that are announced within this time cost one look.
const GATHER: Duration = Duration::from_millis(250);
/// Owns a session in which the gateway only reads lists. No principal's id is like it.
pub(super) const NOBODY: &str = "(catalog)";

/// Each part is there twice, since a server may offer more to a client that has MCP Apps.
#[derive(Debug)]
pub(super) struct StoredLists(Vec<Slot>);

#[derive(Debug)]
struct Slot {
    part: Part,
    has_apps: bool,
    key: ListKey,
    state: Mutex<State>,
    /// Held while the store is read or written.
    turn: tokio::sync::Mutex<()>,
    is_check_planned: AtomicBool,
}

#[derive(Debug, Default)]
struct State {
    list: Option<Stored>,
    /// As of when the states of its pins are known, as a moment of [`next_id`]. None until the
    /// store has been read.
    as_of: Option<u64>,
}

#[derive(Debug, Clone)]
pub(super) struct Stored {
    pub(super) listing: Arc<Listing>,
    is_modern: bool,
    /// None for a list that an earlier gateway read.
    source: Option<Source>,
}

#[derive(Debug, Clone)]
struct Source {
    tenant: Tenant,
    began: u64,
    fetched_at: Instant,
}

impl StoredLists {
    pub(super) fn new(config: &ServerConfig, vault: &Vault) -> Self {
        let oauth = config.oauth.as_ref().map(|it| (&it.client_id, &it.scopes));
        let reached = match &config.transport {
            Transport::Stdio { command, args, env, cwd, .. } => {
                let args: Vec<_> = args.iter().map(ExposeSecret::expose_secret).collect();
                let env: Vec<_> = env.iter().map(|(name, it)| (name, it.expose_secret())).collect();
                format!("{command:?} {args:?} {env:?} {cwd:?}")
            }
            Transport::Http { url, headers, .. } => {
                let headers: Vec<_> = headers.iter().map(|(k, it)| (k, it.as_bytes())).collect();
                let certificate = &config.client_certificate;
                let document = config.openapi.as_ref().map(|api| format!(" {}", api.fingerprint()));
                let document = document.unwrap_or_default();
                format!("{} {headers:?} {oauth:?} {certificate:?}{document}", url.expose())
            }
        };
        let told = format!("{:?} {:?}", config.share, config.client_features);
        let settings = vault.fingerprint("lists", &[reached.as_bytes(), told.as_bytes()]);
        let slot = |(part, name): (Part, &str), has_apps| Slot {
            part,
            has_apps,
            key: ListKey {
                server: config.name.to_string(),
                part: if has_apps { format!("{name} with apps") } else { name.into() },
                settings,
            },
            state: Mutex::default(),
            turn: Default::default(),
            is_check_planned: false.into(),
        };
        Self(STORED.into_iter().flat_map(|it| [slot(it, false), slot(it, true)]).collect())
    }
}

impl Server {
    fn slot(&self, part: Part, has_apps: bool) -> Option<&Slot> {
        let slot = self.stored.0.iter().find(|it| it.part == part && it.has_apps == has_apps);
        slot.filter(|_| self.may_share(part))
    }

    /// The stored list, however old, under the pins as they are now.
    pub(super) async fn stored(&self, part: Part, has_apps: bool) -> Result<Option<Stored>, Error> {
        let Some(slot) = self.slot(part, has_apps) else { return Ok(None) };
        if let Some(list) = self.in_memory(slot) {
            return Ok(list);
        }
        let _turn = slot.turn.lock().await;
        Box::pin(self.load(slot)).await
    }

    /// None if the store has to be read.
    fn in_memory(&self, slot: &Slot) -> Option<Option<Stored>> {
        let state = slot.state.lock();
        (state.as_of? >= self.notifier.reviewed.load(SeqCst)).then(|| state.list.clone())
    }

    /// For one who has the slot's turn.
    async fn load(&self, slot: &Slot) -> Result<Option<Stored>, Error> {
        if let Some(list) = self.in_memory(slot) {
            return Ok(list);
        }
        let as_of = Some(next_id());
        let kept = self.shared.pins.list(slot.key.clone()).await?;
        let mut list = None;
        if let Some((is_modern, offer)) = kept.and_then(|it| it.read::<(bool, Offer)>()) {
            let listing = self.listing_of(slot.part, &offer).await?;
            let source = slot.state.lock().list.as_ref().and_then(|it| it.source.clone());
            list = Some(Stored { listing, is_modern, source });
        }
        *slot.state.lock() = State { list: list.clone(), as_of };
        Ok(list)
    }

    /// Stores what a session has offered that every principal may be shown.
    pub(super) async fn store(&self, part: Part, offer: &Offer, entry: &Entry) {
        let Some(slot) = self.slot(part, entry.asker.has_apps()) else { return };
        let is_modern = entry.session.is_modern;
        // Any process lists no tools while it warms up, and a list of none leads to no call that
        // would put it right.
        if part == Some(ListKind::Tools) && entry.listing.items.is_empty() {
            if !self.is_process() {
                self.forget_stored(part, entry).await;
            }
            return;
        }
        let _turn = slot.turn.lock().await;
        let old = self.load(slot).await.ok().flatten();
        let old_source = old.as_ref().and_then(|it| it.source.as_ref());
        if old_source.is_some_and(|it| it.began > entry.began) {
            return;
        }
        let is_same = old.as_ref().is_some_and(|it| it.listing.content == entry.listing.content);
        if !is_same {
            self.keep(slot, Some(Json::of(&(is_modern, offer)))).await;
        }
        let Entry { asker, began, fetched_at, .. } = entry;
        let source = Source { tenant: asker.clone(), began: *began, fetched_at: *fetched_at };
        let list = Stored { listing: entry.listing.clone(), is_modern, source: Some(source) };
        *slot.state.lock() = State { list: Some(list), as_of: Some(*began) };

        let since = old_source.map_or(0, |it| it.began);
        let were_told = self.notifier.has_changed(part, &Tenant::EVERYONE, since);
        if let Some(list) = part.filter(|_| old.is_some() && !is_same && !were_told) {
            self.notifier.send(Notice::Changed { tenant: Tenant::EVERYONE, list });
        }
    }

    /// Forgets a list that the server has taken back. Only the modern revision can call a list
    /// private, which says nothing of the one that legacy clients are offered.
    pub(super) async fn forget_stored(&self, part: Part, entry: &Entry) {
        for slot in [false, true].into_iter().filter_map(|has_apps| self.slot(part, has_apps)) {
            let _turn = slot.turn.lock().await;
            let old = self.load(slot).await.ok().flatten();
            if old.is_some_and(|it| it.is_modern == entry.session.is_modern) {
                slot.state.lock().list = None;
                self.keep(slot, None).await;
            }
        }
    }

    async fn keep(&self, slot: &Slot, list: Option<Json>) {
        if let Err(error) = self.shared.pins.keep_list(slot.key.clone(), list).await {
            warn!(server = %self.name(), %error, "cannot store a list");
        }
    }

    fn is_due(&self, part: Part, stored: &Stored) -> bool {
        stored.source.as_ref().is_none_or(|it| {
            it.fetched_at.elapsed() >= stored.listing.ttl
                || self.notifier.has_changed(part, &it.tenant, it.began)
        })
    }

    /// Whether a part is worth reading from a process that has started for another. A greeting
    /// costs no request, so it is even if nobody has asked for it.
    pub(super) fn wants_renewal(&self, part: Part, asker: &Tenant) -> bool {
        let Some(slot) = self.slot(part, asker.has_apps()) else { return false };
        let list = slot.state.lock().list.clone();
        list.map_or(part.is_none(), |it| self.is_due(part, &it))
    }

    /// Whose session is to read a stored list again, for an asker who has none. No process starts
    /// for that, unless the server has been away, and may have come back as another version.
    pub(super) fn reader_to_renew(
        &self,
        part: Part,
        stored: &Stored,
        asker: &Tenant,
    ) -> Option<Tenant> {
        if !self.is_due(part, stored) {
            return None;
        }
        let since = stored.source.as_ref().map_or(0, |it| it.began);
        let may_open = !self.is_process() || self.notifier.returned.load(SeqCst) > since;
        let own = (may_open && self.shares(part)).then(|| asker.clone());
        self.unused_session(part, asker).or(own)
    }

    /// The owner of an open session that nobody has used, if a stored list came from one.
    pub(super) fn unused_session(&self, part: Part, asker: &Tenant) -> Option<Tenant> {
        let source = |slot: &Slot| Some(slot.state.lock().list.clone()?.source?.tenant);
        let slots =
            self.stored.0.iter().filter(|it| it.has_apps == asker.has_apps() && self.shares(part));
        slots.filter_map(source).find(|tenant| self.is_unused(tenant))
    }

    fn is_unused(&self, tenant: &Tenant) -> bool {
        self.upstream.session_of(tenant).is_some_and(|it| !it.is_used)
    }

    /// A list of nothing, if the stored greeting says that the server has no such list.
    pub(super) async fn known_to_be_empty(
        &self,
        part: Part,
        asker: &Tenant,
    ) -> Result<Option<Arc<Listing>>, Error> {
        let Some(kind) = part else { return Ok(None) };
        let Some(greeting) = self.stored(None, asker.has_apps()).await? else { return Ok(None) };
        let is_empty = !greeting.listing.capabilities.has(kind.capability())
            && (self.is_process() || !self.is_due(None, &greeting));
        Ok(is_empty.then_some(greeting.listing))
    }

    /// One session has said that its list has changed. Whether that holds for all shows only in a
    /// session that nobody has used. The stored list serves meanwhile.
    pub(super) fn check_stored_soon(self: Arc<Self>, kind: ListKind, speaker: &Tenant) {
        let part = Some(kind);
        let has_apps = speaker.has_apps();
        let Some(slot) = self.slot(part, has_apps).filter(|_| speaker.principal.is_some()) else {
            return;
        };
        if !self.shares(part) || slot.is_check_planned.swap(true, SeqCst) {
            return;
        }
        let mut reader = speaker.clone();
        tokio::spawn(async move {
            tokio::time::sleep(GATHER).await;
            let Some(slot) = self.slot(part, has_apps) else { return };
            slot.is_check_planned.store(false, SeqCst);
            if slot.state.lock().list.is_none() {
                return;
            }
            if !self.is_unused(&reader) {
                if self.is_process() {
                    return;
                }
                reader.principal = Some(NOBODY.into());
                reader.run = None;
                reader = self.unused_session(part, &reader).unwrap_or(reader);
            }
            self.fetch(part, &reader, false, None);
        });
    }
}
