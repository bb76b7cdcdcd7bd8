//! Reading a list to its end, and knowing whose it is.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use http::{HeaderMap, StatusCode};
use lockgate_core::FromServer;
use lockgate_wire::headers::without_invalid_marks;
use lockgate_wire::toward_server::{self, Violation};
use lockgate_wire::{Json, ListKind, Object, Params, code, method};
use parking_lot::Mutex;
use tracing::warn;

use crate::session::Session;
use crate::{Error, Kind, Link, Resend, Result, Tenant, Upstream};

const MAX_PAGES: usize = 1000;
/// Each new tool is pinned, in one transaction that every call waits for.
const MAX_TOOLS: usize = 10_000;
const MAX_ITEMS: usize = 100_000;
/// A whole list may be this many times as large as one message.
const SIZE_IN_MESSAGES: usize = 4;
/// After a 429 that names no time.
const MIN_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_hours(1);

/// One of a server's lists, whole.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// Its items, in the server's order.
    pub items: Vec<FromServer<Json>>,
    /// How long it may be cached, if the server says: the least of its pages.
    pub ttl: Option<Duration>,
    /// Whether it is the same for every caller, if the server says.
    pub public: Option<bool>,
    /// The session that gave it, as that stood at its end.
    pub session: SessionFacts,
}

/// What decides whom the lists of a session may serve.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SessionFacts {
    /// No other session has had it.
    pub id: u64,
    /// Whether it has been sent anything of a caller's.
    pub is_used: bool,
    /// Whether it serves every principal.
    pub is_common: bool,
    /// Whether it is of the modern revision.
    pub is_modern: bool,
}

/// Tells a connection from all others, and one that somebody has used from a fresh one.
pub(crate) struct Usage {
    id: u64,
    is_used: AtomicBool,
}

/// Until when a server has asked not to be asked for lists, by whose token it was asked with.
#[derive(Default)]
pub(crate) struct Pauses(Mutex<HashMap<Option<Arc<str>>, Pause>>);

/// Its end, and the answer that asked for it.
type Pause = (Instant, Error);

impl Pauses {
    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Usage {
    pub(crate) fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT_ID.fetch_add(1, SeqCst), is_used: false.into() }
    }

    /// Notes a request that is about to be sent.
    pub(crate) fn note(&self, method: &str, params: &Params) {
        let is_the_gateways = match method {
            method::INITIALIZE | method::DISCOVER | method::PING | method::SET_LOG_LEVEL => true,
            method::LISTEN => {
                let filter = params.members.object("notifications");
                filter.is_some_and(|it| it.iter().all(|(key, _)| key.ends_with("ListChanged")))
            }
            _ => ListKind::of_method(method).is_some(),
        };
        if !is_the_gateways {
            self.is_used.store(true, SeqCst);
        }
    }
}

impl Session {
    fn facts(&self) -> SessionFacts {
        let Usage { id, is_used } = &self.connection.usage;
        SessionFacts {
            id: *id,
            is_used: is_used.load(SeqCst),
            is_common: self.connection.tenant.is_everyone(),
            is_modern: self.is_modern(),
        }
    }
}

impl Upstream {
    /// Whether the server has asked not to be asked for lists just now.
    pub fn has_paused_lists(&self) -> bool {
        self.0.server.list_pauses.0.lock().values().any(|(until, _)| Instant::now() < *until)
    }

    /// The session that would serve `caller`, if that is open.
    pub fn session_of(&self, caller: &Tenant) -> Option<SessionFacts> {
        Some(self.open_session(&self.owner(caller))?.facts())
    }
}

impl Link {
    /// The session that it has now.
    pub fn session_facts(&self) -> SessionFacts {
        self.session.facts()
    }

    /// All pages of a list. It is empty if the server has no such list.
    pub async fn list(&self, kind: ListKind) -> Result<Listing> {
        let server = self.server();
        let pauses = &server.list_pauses.0;
        let whose = self.tenant.principal.clone().filter(|_| server.config.is_personal());
        if let Some((until, error)) = pauses.lock().get(&whose)
            && let Some(left) = until.checked_duration_since(Instant::now())
        {
            return Err(error.clone().pausing(Some(left)));
        }
        let mut link = self.clone();
        link.prepare(Resend::Harmless).await?;
        let listed = server.promptly(read(&mut link, kind)).await;
        let listed = listed.map(|listing| Listing { session: link.session_facts(), ..listing });
        if let Err(error) = &listed
            && let Some(pause) = error.retry_after()
        {
            warn!(server = server.name(), error = %error.details(), ?pause, "lists are paused");
            pauses.lock().insert(whose, (Instant::now() + pause, error.clone()));
            // A server that limits its callers' rate is not down.
            if error.kind == Kind::Status(429) {
                return listed;
            }
        }
        match &listed {
            // An API's list comes from its document, so it is no sign of life.
            Ok(_) if server.config.openapi.is_some() => {}
            Ok(_) => _ = self.upstream.note_success(Some(kind)),
            Err(error)
                if matches!(error.kind, Kind::Handshake { .. } | Kind::Full | Kind::ShutDown) => {}
            // Many a server that works has one list that does not.
            Err(error) if kind != ListKind::Tools && error.is_bad_answer() => {
                self.upstream.note_bad_list(kind, error);
            }
            Err(error) => self.upstream.note_failure(&self.tenant, Some(kind), error),
        }
        listed
    }
}

/// How long a response asks for a request not to be made again.
pub(crate) fn pause_asked(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let asked = lockgate_net::retry_after(headers).map(|it| it.clamp(MIN_PAUSE, MAX_PAUSE));
    match status {
        StatusCode::TOO_MANY_REQUESTS => asked.or(Some(MIN_PAUSE)),
        StatusCode::SERVICE_UNAVAILABLE => asked,
        _ => None,
    }
}

async fn read(link: &mut Link, kind: ListKind) -> Result<Listing> {
    let mut listing = Listing::default();
    if !link.session.description.capabilities.has(kind.capability()) {
        return Ok(listing);
    }
    let server = link.server().clone();
    let client = server.client(&link.session.connection.tenant);
    let limit = server.options.message_size.saturating_mul(SIZE_IN_MESSAGES);
    let mut room = limit;
    let mut params = Params::default();
    let mut cursors = HashSet::new();
    while cursors.len() < MAX_PAGES {
        let page = match link.ask(kind.method(), &params, &client).await? {
            Ok(page) => toward_server::complete(page)?,
            Err(error) if error.code == code::METHOD_NOT_FOUND && cursors.is_empty() => {
                return Ok(listing);
            }
            Err(error) => return Err(server.rejected(error)),
        };
        let size = page.iter().map(|(key, value)| key.len() + value.text().len()).sum();
        let unit = "bytes in a list (four times limits.message_size)";
        room = room.checked_sub(size).ok_or_else(|| Error::too_large(limit, unit))?;
        let heeds_marks = link.session.is_modern() && link.session.connection.http().is_some();
        listing.add(kind, &page, heeds_marks)?;

        // Only the modern revision says that an empty cursor is a cursor.
        let is_cursor = |cursor: &String| link.session.is_modern() || !cursor.is_empty();
        let Some(cursor) = page.read("nextCursor").filter(is_cursor) else { return Ok(listing) };
        params.members.set("cursor", cursor.as_str());
        if !cursors.insert(cursor) {
            warn!(server = server.name(), list = kind.method(), "stopped at a repeated cursor");
            let mut seen = HashSet::new();
            listing.items.retain(|item| seen.insert(item.clone()));
            return Ok(listing);
        }
    }
    Err(Error::too_large(MAX_PAGES, "pages"))
}

impl Listing {
    fn add(&mut self, kind: ListKind, page: &Object, heeds_marks: bool) -> Result<()> {
        let items = page.get(kind.member()).ok_or(Violation::Member(kind.member()))?;
        let limit = if kind == ListKind::Tools { MAX_TOOLS } else { MAX_ITEMS };
        if self.items.len() + items.count_items().unwrap_or_default() > limit {
            return Err(Error::too_large(limit, "entries in a list"));
        }
        // Go writes an empty list as `null`.
        if !items.is_null() {
            let items = items.as_array().ok_or(Violation::Member(kind.member()))?;
            for item in items {
                let unmarked = if heeds_marks { None } else { without_invalid_marks(&item) };
                self.items.push(FromServer::new(unmarked.unwrap_or(item)));
            }
        }
        let ttl = page.read::<f64>("ttlMs").map(|millis| Duration::from_millis(millis as u64));
        self.ttl = self.ttl.into_iter().chain(ttl).min();
        let public = page.string("cacheScope").map(|scope| scope == "public");
        self.public = self.public.into_iter().chain(public).min();
        Ok(())
    }
}
