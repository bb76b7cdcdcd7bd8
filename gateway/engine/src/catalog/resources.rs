//! Finding the server of a URI on a merged route. URIs stay as their servers wrote them.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lockgate_wire::uris::{fits, mentioned};
use lockgate_wire::{ListKind, Object, RpcError};
use moka::sync::Cache;
use tracing::debug;

use super::item::Item;
use super::{Server, apps, weight};
use crate::replicas::PeerMessage;
use crate::{Caller, Engine, Route};

/// Names a server's resource whatever other servers offer: `lockgate://SERVER/URI`.
const QUALIFIER: &str = "lockgate://";
/// The size of the mentions that are kept for one server, in bytes.
const CAPACITY: u64 = 8 << 20;
/// In one result.
const MAX_MENTIONS: usize = 256;

/// The URIs that one server's results have named, each with the principal that was told. Each
/// server has its own, so that none can push out another's.
pub(super) type Mentions = LazyLock<Cache<(Arc<str>, String), ()>>;

pub(super) fn no_mentions() -> Cache<(Arc<str>, String), ()> {
    Cache::builder()
        .max_capacity(CAPACITY)
        .weigher(|(_, uri): &(_, String), ()| weight(uri.len()))
        .time_to_idle(Duration::from_hours(24))
        .build()
}

pub(super) fn qualified(server: &Server, uri: &str) -> String {
    format!("{QUALIFIER}{}/{uri}", server.name())
}

impl Engine {
    /// The server of a URI or URI template, and the URI as that server knows it.
    pub(crate) async fn find_resource<'a>(
        &self,
        caller: &Caller,
        uri: &'a str,
    ) -> Result<(Arc<Server>, &'a str), RpcError> {
        let catalog = self.catalog();
        let qualified = uri.strip_prefix(QUALIFIER).or(uri.strip_prefix(apps::QUALIFIER));
        let qualified = qualified.and_then(|it| it.split_once('/'));
        if caller.route.set().is_some() {
            let own = qualified.map_or(uri, |(_, own)| own);
            let mut servers = self.linking_to(caller, own).await?;
            servers.retain(|it| qualified.is_none_or(|(name, _)| it.name().as_str() == name));
            return Ok((only_claimant(uri, &servers, &[])?, own));
        }
        if let (Route::All, Some((name, own))) = (&caller.route, qualified) {
            let server = catalog.server(name).ok_or_else(|| RpcError::resource_not_found(uri))?;
            return Ok((server.clone(), own));
        }
        let server = match catalog.on(&caller.route) {
            [only] => only.clone(),
            _ => self.route_resource(caller, uri).await?,
        };
        debug!(server = %server.name(), "routed a URI");
        Ok((server, uri))
    }

    /// Notes the URIs that a result links to, so that reading one can reach the same server.
    pub(crate) async fn note_mentions(&self, principal: &Arc<str>, server: &str, result: &Object) {
        let config = self.config();
        if config.servers.len() < 2 && config.tool_sets.is_empty() {
            return;
        }
        let mut uris = mentioned(result);
        uris.truncate(MAX_MENTIONS);
        if !uris.is_empty() {
            self.keep_mentions(principal, server, uris.clone());
            let word = PeerMessage::Mentioned {
                principal: principal.clone(),
                server: server.to_string(),
                uris,
            };
            Box::pin(self.tell_replicas(&word)).await.ok();
        }
    }

    pub(crate) fn keep_mentions(&self, principal: &Arc<str>, server: &str, uris: Vec<String>) {
        if let Some(server) = self.catalog().server(server) {
            for uri in uris {
                server.mentions.insert((principal.clone(), uri), ());
            }
        }
    }

    /// The servers whose tools in the caller's set, or whose results, have linked to `uri`. A set
    /// has no other resources.
    async fn linking_to(&self, caller: &Caller, uri: &str) -> Result<Vec<Arc<Server>>, RpcError> {
        let key = (caller.principal.id().clone(), uri.into());
        let mut by_tools = Vec::new();
        let mut by_results = Vec::new();
        for (server, listing) in self.listings(caller, Some(ListKind::Tools)).await? {
            let mut tools = listing.iter().flat_map(|it| &it.items);
            if tools.any(|it| caller.route.offers(server.name(), &it.name) && names(it, uri)) {
                by_tools.push(server);
            } else if server.mentions.get(&key).is_some() {
                by_results.push(server);
            }
        }
        Ok(if by_tools.is_empty() { by_results } else { by_tools })
    }

    /// What a server lists comes before what any server merely mentions, since a result can say
    /// whatever a web page or a mail has put into it.
    async fn route_resource(&self, caller: &Caller, uri: &str) -> Result<Arc<Server>, RpcError> {
        let mut away = Vec::new();
        let mut with_resources = Vec::new();
        for (server, listing) in self.listings(caller, Some(ListKind::Resources)).await? {
            match listing {
                Some(listing) if listing.find(uri, None).is_some() => return Ok(server),
                Some(listing) if listing.capabilities.has("resources") => {
                    with_resources.push(server);
                }
                // A server at which the caller has no account offers it nothing.
                None if !server.wants_account(caller) => away.push(server),
                _ => {}
            }
        }

        let mut claimants = Vec::new();
        for kind in [ListKind::Templates, ListKind::Tools] {
            for (server, listing) in self.listings(caller, Some(kind)).await? {
                // A server with no resources of its own, such as a search, links to those of others.
                if !with_resources.iter().any(|it| Arc::ptr_eq(it, &server)) {
                    continue;
                }
                match listing {
                    Some(listing) if !listing.items.iter().any(|item| names(item, uri)) => {}
                    Some(_) if kind == ListKind::Templates => return Ok(server),
                    Some(_) => claimants.push(server),
                    None => away.push(server),
                }
            }
        }

        // Tools' definitions are pinned and results are not, so results come after them.
        let key = (caller.principal.id().clone(), uri.into());
        let mentioners = |servers: &[Arc<Server>]| {
            servers.iter().filter(|it| it.mentions.get(&key).is_some()).cloned().collect()
        };
        if claimants.is_empty() {
            claimants = mentioners(&with_resources);
        }
        if claimants.is_empty() {
            claimants = match with_resources.len() {
                1 => with_resources,
                _ => mentioners(&self.catalog().servers),
            };
        }
        only_claimant(uri, &claimants, &away)
    }
}

/// Where two claim a URI, or one that is away might, any choice could be the wrong one.
fn only_claimant(
    uri: &str,
    claimants: &[Arc<Server>],
    away: &[Arc<Server>],
) -> Result<Arc<Server>, RpcError> {
    let doubt = match (claimants, away) {
        ([], []) => return Err(RpcError::resource_not_found(uri)),
        ([server], _) if away.iter().all(|it| Arc::ptr_eq(it, server)) => return Ok(server.clone()),
        (_, [server, ..]) => format!("`{}` is not available, and may have it", server.name()),
        ([server, ..], []) => format!("`{}` is not alone in naming it", server.name()),
    };
    debug!(doubt, "a URI has no certain server");
    Err(RpcError::internal(format!(
        "The server of this URI is not certain: {doubt}. Name one, as in {QUALIFIER}SERVER/URI."
    )))
}

/// Whether a template fits `uri`, or a tool's definition mentions it.
fn names(item: &Item, uri: &str) -> bool {
    let Some(tool) = &item.tool else { return fits(&item.name, uri) };
    tool.state.is_usable() && mentioned(&item.definition).iter().any(|it| it == uri)
}
