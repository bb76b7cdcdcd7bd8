//! One list of one server: as it was offered, and as it stands under the pins.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lockgate_audit::Digest;
use lockgate_core::FromServer;
use lockgate_policy::flags;
use lockgate_store::{PinState, Sighting};
use lockgate_upstream::{Description, Error};
use lockgate_wire::text::visible;
use lockgate_wire::{Json, ListKind, Object};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::item::{Item, Tool, copy_of};
use super::{Server, memory};

/// What an item takes besides its text and names, and what each of its members does.
const ITEM: usize = 512;
const MEMBER: usize = 128;
/// A server that invents tools must not fill the log.
const MAX_WARNINGS: usize = 200;
/// How many kinds of [`Part`] there are.
pub(super) const PARTS: usize = ListKind::ALL.len() + 1;

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// One of a server's lists, or else its greeting.
pub(super) type Part = Option<ListKind>;

/// A server's list. Its greeting has no items, and alone has its instructions.
#[derive(Debug, Default)]
pub(super) struct Listing {
    pub(super) id: u64,
    pub(super) info: Option<Json>,
    pub(super) capabilities: Object,
    /// Only if they are the pinned ones.
    pub(super) instructions: Option<String>,
    pub(super) items: Vec<Item>,
    by_offered_name: HashMap<Arc<str>, usize>,
    by_merged_name: HashMap<Arc<str>, usize>,
    pub(super) ttl: Duration,
    /// The same for two listings whose offers mean the same, in whatever order.
    pub(super) content: Option<Digest>,
}

/// What a server has offered, past the door and before the pins. It is what the store keeps.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Offer {
    info: Option<Json>,
    capabilities: Json,
    /// Each as agents may see it, with the digest of what the server wrote. A greeting has its
    /// instructions here.
    pub(super) entries: Vec<(Digest, Json)>,
    pub(super) ttl: Option<Duration>,
}

/// A number that nothing else has had. A later one is greater, so it also marks a moment.
pub(super) fn next_id() -> u64 {
    NEXT_ID.fetch_add(1, Ordering::SeqCst)
}

/// Where a part stands in an array of all.
pub(super) fn place(part: Part) -> usize {
    part.map_or(ListKind::ALL.len(), |kind| kind as usize)
}

impl Offer {
    pub(super) fn of(description: &FromServer<Arc<Description>>) -> Self {
        let mut offer = Self {
            info: description.info().as_ref().map(copy_of),
            capabilities: copy_of(&description.capabilities().unwrap_or_default().to_json()),
            entries: Vec::new(),
            ttl: None,
        };
        offer.set_entries(description.instructions().as_slice());
        offer
    }

    pub(super) fn set_entries(&mut self, said: &[FromServer<Json>]) {
        self.entries = said.iter().filter_map(|it| Some((it.digest(), it.definition()?))).collect();
    }
}

impl Listing {
    /// That of a server which has nothing for a caller.
    pub(super) fn empty() -> Arc<Self> {
        static EMPTY: LazyLock<Arc<Listing>> =
            LazyLock::new(|| Arc::new(Listing { ttl: Duration::MAX, ..Listing::default() }));
        EMPTY.clone()
    }

    /// The item that is offered under this name, or else, on a merged route, this merged name.
    pub(super) fn find(&self, offered: &str, merged: Option<&str>) -> Option<&Item> {
        let index =
            self.by_offered_name.get(offered).or_else(|| self.by_merged_name.get(merged?))?;
        self.items.get(*index)
    }

    /// A digest of all that it holds but its id, and the bytes that it takes.
    pub(super) fn measure(&self, server: u64) -> (Digest, usize) {
        let Self { instructions, items, ttl, content, .. } = self;
        let mut all = format!("{server} {content:?} {instructions:?} {ttl:?}");
        let mut bytes = self.capabilities.size_hint();
        bytes += self.info.as_ref().map_or(0, |info| info.text().len());
        for Item { name, merged_name, definition, tool, .. } in items {
            let pin = tool.as_ref().map(|tool| (tool.digest, tool.state));
            // No JSON text has a line break.
            write!(all, "\n{name:?} {merged_name:?} {pin:?} {}", definition.to_json().text()).ok();
            bytes += ITEM + MEMBER * definition.iter().count();
        }
        (Digest::of(all.as_bytes()), bytes + all.len())
    }

    fn add(&mut self, item: Item) {
        // Of two entries with one name, a client could be shown one and get the other.
        if self.find(&item.offered_name, Some(&item.merged_name)).is_none() {
            self.by_offered_name.insert(item.offered_name.clone(), self.items.len());
            self.by_merged_name.insert(item.merged_name.clone(), self.items.len());
            self.items.push(item);
        }
    }
}

impl Server {
    /// Pins what is on offer, and makes it ready to be shown and called.
    pub(super) async fn listing_of(
        &self,
        part: Part,
        offer: &Offer,
    ) -> Result<Arc<Listing>, Error> {
        let mut listing = Listing {
            id: next_id(),
            info: offer.info.clone(),
            capabilities: offer.capabilities.as_object().unwrap_or_default(),
            ttl: offer.ttl.unwrap_or(self.config.list_ttl),
            ..Listing::default()
        };
        let mut digests: Vec<_> = offer.entries.iter().map(|(digest, _)| *digest).collect();
        match part {
            None => self.add_instructions(&mut listing, offer).await?,
            Some(ListKind::Tools) => self.add_tools(&mut listing, offer, &mut digests).await?,
            Some(kind) => self.items(kind, offer).into_iter().for_each(|(_, it)| listing.add(it)),
        }
        digests.sort_by_key(|digest| digest.0);
        let content = Json::of(&(&offer.info, &offer.capabilities, digests));
        listing.content = Some(Digest::of(content.text().as_bytes()));
        Ok(memory::keep(self.id, listing))
    }

    /// Each with its place in the offer.
    fn items(&self, kind: ListKind, offer: &Offer) -> Vec<(usize, Item)> {
        let item = |(at, (_, it)): (_, &(_, Json))| Some((at, Item::new(&self.config, kind, it)?));
        let items: Vec<_> = offer.entries.iter().enumerate().filter_map(item).collect();
        if items.len() < offer.entries.len() {
            warn!(server = %self.name(), "left out entries of {} with no usable name", kind.method());
        }
        items
    }

    /// Puts the digest of each tool's pin in its place among `digests`.
    async fn add_tools(
        &self,
        listing: &mut Listing,
        offer: &Offer,
        digests: &mut [Digest],
    ) -> Result<(), Error> {
        let config = &self.config;
        if offer.entries.is_empty() && listing.capabilities.has("tools") {
            // A server that is warming up may not say when it is ready.
            listing.ttl = Duration::ZERO;
        }
        let mut items = self.items(ListKind::Tools, offer);
        self.check_overrides(items.iter().map(|(_, item)| item));
        items.retain(|(_, item)| config.offers(&item.name));
        let sighting = |(at, item): &(usize, Item)| Sighting {
            tool: item.name.to_string(),
            digest: digests[*at],
            definition: item.definition.to_json(),
        };
        let sightings: Vec<_> = items.iter().map(sighting).collect();
        let names = sightings.iter().map(|it| it.tool.clone());
        *self.tool_names.lock() = (!config.is_personal()).then(|| Arc::new(names.collect()));
        let pins = self.pin("tools", sightings).await?;
        for ((at, item), (digest, state)) in items.into_iter().zip(pins) {
            digests[at] = digest;
            self.warn_if_hidden(&item.name, state, || item.definition.to_json());
            match Tool::new(config, &item.definition, digest, state) {
                Ok(tool) => listing.add(item.offering(config, tool)),
                Err(error) => {
                    warn!(server = %config.name, tool = ?item.name, %error, "left out a tool")
                }
            }
        }
        Ok(())
    }

    fn check_overrides<'a>(&self, tools: impl Iterator<Item = &'a Item>) {
        let with_schema = |Item { name, definition, .. }: &Item| {
            let is_needed = self.config.tools.contains_key(&**name);
            let schema = is_needed.then(|| definition.read("inputSchema")).flatten();
            (name.to_string(), schema.unwrap_or_default())
        };
        let faults = self.config.override_faults(&tools.map(with_schema).collect());
        *self.override_faults.lock() = faults;
    }

    async fn add_instructions(&self, listing: &mut Listing, offer: &Offer) -> Result<(), Error> {
        let said = offer.entries.first().cloned();
        let text = said.as_ref().and_then(|(_, definition)| definition.read());
        let sighting = |(digest, definition)| Sighting { tool: String::new(), digest, definition };
        for (_, state) in self.pin("instructions", Vec::from_iter(said.map(sighting))).await? {
            self.warn_if_hidden(&"@instructions".into(), state, || Json::of(&text));
            listing.instructions = text.clone().filter(|_| state.is_usable());
        }
        Ok(())
    }

    fn warn_if_hidden(&self, tool: &Arc<str>, state: PinState, definition: impl Fn() -> Json) {
        let mut warned = self.warned.lock();
        if state != PinState::Pending {
            warned.remove(tool);
        } else if warned.len() < MAX_WARNINGS && warned.insert(tool.clone()) {
            let name = visible(&format!("{}/{tool}", self.name()));
            // Whoever pastes a command must not run a server's words.
            let is_plain =
                name.chars().all(|it| it.is_ascii_alphanumeric() || "_-./@".contains(it));
            let argument = if is_plain { name.as_str() } else { self.name().as_str() };
            if let Some(flag) = flags(definition().text()).first() {
                return warn!(
                    "{name} is flagged, and is hidden from agents: {}. Read it with \
                     `lockgate tools diff {argument}`",
                    flag.why
                );
            }
            warn!(
                "{name} is new or has changed, and is hidden from agents. See what changed with \
                 `lockgate tools diff {argument}`, then run `lockgate tools accept {argument}`"
            );
        }
    }

    async fn pin(
        &self,
        part: &'static str,
        sightings: Vec<Sighting>,
    ) -> Result<Vec<(Digest, PinState)>, lockgate_store::Error> {
        let server = self.name().as_str().into();
        self.shared.pins.sight(server, part, sightings, self.config.follow_changes).await
    }
}
