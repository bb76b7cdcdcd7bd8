//! What one caller sees of the servers' lists, and what its names stand for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use lockgate_policy::{Kind, Policy, Target, ToolFacts};
use lockgate_upstream::{Error, Tenant};
use lockgate_wire::{Json, ListKind, Mender, Object, Reply, RpcError, toward_client};

use super::item::Item;
use super::listing::Listing;
use super::{Server, Tool, apps, names, overrides, pages, resources};
use crate::{Caller, Engine, Route, accounts, own_tools};

/// Clients keep a list no longer than this, since policy and pins shape it too.
const MAX_TTL: Duration = Duration::from_mins(1);

/// Each server on a route, with its listing if that is to be had.
pub(super) type Listings = Vec<(Arc<Server>, Option<Arc<Listing>>)>;

impl Engine {
    /// One page with all that the caller could use.
    pub async fn list(&self, caller: &Caller, kind: ListKind) -> Reply {
        if kind == ListKind::Tools && caller.route.searches() {
            return Ok(one_page(kind, Box::pin(self.search_tools(caller)).await?, MAX_TTL));
        }
        let listings = self.listings(caller, Some(kind)).await?;
        let pages = &self.catalog().pages;
        let policy = self.policy();
        let are_cut = Box::pin(self.are_instructions_cut(caller, kind)).await;
        // What stands in the place of a missing server may change at any time.
        let is_whole = listings.iter().all(|(_, listing)| listing.is_some());
        let key = is_whole.then(|| pages::Key::new(caller, kind, &policy, &listings, are_cut));
        let write = || {
            let mut page = entries(caller, kind, &policy, &listings);
            if kind == ListKind::Tools && policy.could_hold(&caller.principal.subject) {
                page.extend(own_tools::definitions());
            }
            page.extend(are_cut.then(own_tools::instructions_definition));
            Json::array(&page)
        };
        let page = match key {
            None => write(),
            Some(key) => pages.get(&key).unwrap_or_else(|| {
                let common = key.for_all_with(&decisions(caller, kind, &policy, &listings));
                let page = pages.get(&common).unwrap_or_else(|| {
                    let page = write();
                    pages.insert(common, page.clone());
                    page
                });
                pages.insert(key, page.clone());
                page
            }),
        };
        let ttls = listings.iter().map(|(_, it)| it.as_ref().map_or(Duration::ZERO, |it| it.ttl));
        Ok(one_page(kind, page, ttls.fold(MAX_TTL, Duration::min)))
    }

    /// Whether some call of this target by the caller could pass.
    pub(crate) fn could_use(
        &self,
        caller: &Caller,
        server: &Server,
        kind: Kind,
        name: &str,
        facts: &ToolFacts,
    ) -> bool {
        let target = Target { kind, server: server.name(), name };
        self.policy().scope(&caller.principal.subject, &target).is_usable(facts)
    }

    /// Whether policy denies the caller all that a server could offer. It is then never asked.
    pub(crate) fn is_closed_to(&self, caller: &Caller, server: &Server) -> bool {
        !self.policy().could_reach(&caller.principal.subject, server.name())
    }

    /// On the route of one server that has no list at hand, that is waited for, and its failure is
    /// an error. On a merged route, such a server goes without a listing.
    pub(super) async fn listings(
        &self,
        caller: &Caller,
        kind: Option<ListKind>,
    ) -> Result<Listings, RpcError> {
        // A set lists tools alone.
        if caller.route.set().is_some() && kind.is_some_and(|kind| kind != ListKind::Tools) {
            return Ok(Listings::new());
        }
        let catalog = self.catalog();
        let may_miss = caller.route.is_merged();
        let listings = catalog.on(&caller.route).iter().map(|server| async move {
            if self.is_closed_to(caller, server) {
                return Ok((server.clone(), Some(Listing::empty())));
            }
            let asker = server.asker_of(caller);
            if caller.is_previewed {
                let listing = Box::pin(server.previewed(kind, &asker)).await;
                return Ok((server.clone(), listing.ok().flatten()));
            }
            match server.shown(kind, &asker, may_miss).await {
                Err(cause) if !may_miss && !cause.wants_account() => {
                    Err(RpcError::internal(server.unavailable(&cause)))
                }
                listing => Ok((server.clone(), listing.ok().flatten())),
            }
        });
        join_all(listings).await.into_iter().collect()
    }

    /// The server that a tool's or prompt's name leads to on a route, and the rest of the name.
    pub(crate) fn split_name<'a>(
        &self,
        route: &Route,
        name: &'a str,
    ) -> Option<(Arc<Server>, &'a str)> {
        if let Route::One(server) = route {
            return Some((self.catalog().server(server)?.clone(), name));
        }
        let (prefix, rest) = name.split_once(names::SEPARATOR)?;
        let server = self.catalog().by_prefix.get(prefix)?.clone();
        route.set().is_none_or(|set| set.draws_on(server.name())).then_some((server, rest))
    }

    /// The server and the own name of a prompt. One that is not listed may exist all the same.
    pub(crate) async fn find_prompt(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<(Arc<Server>, Arc<str>), RpcError> {
        let named = self.split_name(&caller.route, name).filter(|_| caller.route.set().is_none());
        let Some((server, mut own)) = named else {
            return Err(RpcError::invalid_params(format!("Unknown prompt: {name}")));
        };
        if !caller.route.is_merged() || self.is_closed_to(caller, &server) {
            return Ok((server, own.into()));
        }
        let asker = server.asker_of(caller);
        let listing = server.own_listing(ListKind::Prompts, &asker).await;
        let listing = listing.map_err(|cause| RpcError::internal(server.unavailable(&cause)))?;
        if let Some(item) = listing.find(own, Some(name)) {
            own = &item.name;
        }
        Ok((server, own.into()))
    }
}

impl Server {
    /// The real name and the definition of the tool that the asker's own session offers under this
    /// name, or this merged one.
    pub(crate) async fn find_tool(
        self: &Arc<Self>,
        asker: &Tenant,
        own: &str,
        merged: Option<&str>,
    ) -> Result<Option<(Arc<str>, Arc<Tool>)>, Error> {
        Ok(tool_in(&*self.own_listing(ListKind::Tools, asker).await?, own, merged))
    }

    /// The same as it was last listed, for a call that will be denied. No server is asked.
    pub(crate) async fn recall_tool(
        &self,
        asker: &Tenant,
        own: &str,
        merged: Option<&str>,
    ) -> Option<(Arc<str>, Arc<Tool>)> {
        tool_in(&*self.known(Some(ListKind::Tools), asker).await?, own, merged)
    }
}

fn one_page(kind: ListKind, entries: Json, ttl: Duration) -> Object {
    Object::new().with(kind.member(), entries).with("ttlMs", Json::of(&ttl.as_millis()))
}

fn tool_in(listing: &Listing, own: &str, merged: Option<&str>) -> Option<(Arc<str>, Arc<Tool>)> {
    let item = listing.find(own, merged)?;
    Some((item.name.clone(), item.tool.clone()?))
}

/// All that policy decides about the caller's page.
pub(super) fn decisions(
    caller: &Caller,
    kind: ListKind,
    policy: &Policy,
    listings: &Listings,
) -> Vec<bool> {
    let mut decisions = vec![policy.could_hold(&caller.principal.subject)];
    for (server, listing) in listings {
        for item in listing.iter().flat_map(|it| &it.items) {
            decisions.push(is_shown(policy, caller, server, kind, item));
        }
    }
    decisions
}

/// The entries that the caller could use, as its client is to see them.
pub(super) fn entries(
    caller: &Caller,
    kind: ListKind,
    policy: &Policy,
    listings: &Listings,
) -> Vec<Json> {
    let is_merged = caller.route.is_merged();
    let has_apps = is_merged && kind == ListKind::Tools;
    let contested = if has_apps { apps::contested(listings) } else { HashMap::new() };
    let mut page = Vec::new();
    let mut taken = HashSet::new();
    let mut mender = Mender::default();
    for (server, listing) in listings {
        let Some(listing) = listing else {
            if kind == ListKind::Tools {
                page.extend(stand_in(caller, policy, server));
            }
            continue;
        };
        for item in &listing.items {
            // A bare URI leads to the first server that has it, whether or not that is shown.
            let is_first = taken.insert(&item.merged_name);
            if !is_shown(policy, caller, server, kind, item) {
                continue;
            }
            let mut definition = item.definition.clone();
            if kind == ListKind::Tools {
                definition = toward_client::tool(&caller.client, &definition).unwrap_or(definition);
            }
            if !is_first {
                definition.set(kind.key(), &*resources::qualified(server, &item.name));
            } else if is_merged && item.merged_name != item.offered_name {
                definition.set(kind.key(), &*item.merged_name);
            }
            if is_merged {
                mender.mend(kind, &mut definition);
            }
            if let Some(uri) = apps::page(item).filter(|uri| contested.get(uri) == Some(&true)) {
                apps::qualify(server, &uri, &mut definition);
            }
            page.push(definition.to_json());
        }
    }
    page
}

/// The tool that takes the place of a server's own, while those want the caller's account.
pub(super) fn stand_in(caller: &Caller, policy: &Policy, server: &Server) -> Option<Json> {
    let is_due =
        server.wants_account(caller) && policy.could_use(&caller.principal.subject, server.name());
    is_due.then(|| accounts::connect_tool(server.name(), &caller.route))
}

fn is_shown(
    policy: &Policy,
    caller: &Caller,
    server: &Server,
    kind: ListKind,
    item: &Item,
) -> bool {
    let subject = &caller.principal.subject;
    let (kind, facts) = match &item.tool {
        Some(tool) if !tool.state.is_usable() || tool.is_misfit => return false,
        // The gateway's own tools are answered first, so a server's under their names never are.
        Some(_) if !caller.route.is_merged() && own_tools::is_own(&item.offered_name) => {
            return false;
        }
        Some(_) if !caller.route.offers(server.name(), &item.name) => return false,
        Some(_) if !overrides::can_fix(&server.config, &item.name, subject) => return false,
        Some(tool) => (Kind::Tool, tool.facts),
        None if kind == ListKind::Prompts => (Kind::Prompt, ToolFacts::default()),
        None => (Kind::Resource, ToolFacts::default()),
    };
    let target = Target { kind, server: server.name(), name: &item.name };
    policy.scope(subject, &target).is_usable(&facts)
}
