//! Reading a list to its end.

use std::collections::HashSet;
use std::time::Duration;

use lockgate_core::FromServer;
use lockgate_wire::headers::without_invalid_marks;
use lockgate_wire::toward_server::{self, Violation};
use lockgate_wire::{Json, ListKind, Object, Params, code};
use tracing::warn;

use crate::{Error, Kind, Link, Resend, Result};

const MAX_PAGES: usize = 1000;
/// Each new tool is pinned, in one transaction that every call waits for.
const MAX_TOOLS: usize = 10_000;
const MAX_ITEMS: usize = 100_000;
/// A whole list may be this many times as large as one message.
const SIZE_IN_MESSAGES: usize = 4;

/// One of a server's lists, whole.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// Its items, in the server's order.
    pub items: Vec<FromServer<Json>>,
    /// How long it may be cached, if the server says: the least of its pages.
    pub ttl: Option<Duration>,
    /// Whether it is the same for every caller, if the server says.
    pub public: Option<bool>,
}

impl Link {
    /// All pages of a list. It is empty if the server has no such list.
    pub async fn list(&self, kind: ListKind) -> Result<Listing> {
        let mut link = self.clone();
        link.prepare(Resend::Harmless).await?;
        let listed = self.server().promptly(read(&mut link, kind)).await;
        match &listed {
            Ok(_) => _ = self.upstream.note_success(Some(kind)),
            Err(error)
                if matches!(error.kind, Kind::Handshake { .. } | Kind::Full | Kind::ShutDown) => {}
            Err(error) => self.upstream.note_failure(&self.tenant, Some(kind), error),
        }
        listed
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
