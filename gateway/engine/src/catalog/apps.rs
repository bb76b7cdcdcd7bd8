//! MCP Apps on merged routes. An app is a page that its host shows beside a tool's
//! result. It knows nothing of the gateway, and calls its server's tools by their own names.

use std::collections::HashMap;
use std::sync::Arc;

use lockgate_wire::{ListKind, Object, RpcError};

use super::Server;
use super::item::Item;
use super::lists::Listings;
use crate::{Caller, Engine};

/// Names one server's app, as `lockgate://` does any resource. Hosts show only what is `ui://`.
pub(super) const QUALIFIER: &str = "ui://lockgate/";
/// The earlier spelling of `ui.resourceUri`, which SDKs still write beside it.
const FLAT_URI: &str = "ui/resourceUri";

impl Engine {
    /// The one server whose app could call a tool by this bare name.
    pub(crate) async fn server_of_app_tool(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<Arc<Server>>, RpcError> {
        let mut found = Vec::new();
        for (server, listing) in self.listings(caller, Some(ListKind::Tools)).await? {
            let has_it = match listing {
                Some(listing) => {
                    let is_offered = |it: &Item| caller.route.offers(server.name(), &it.name);
                    listing.find(name, None).is_some_and(|it| is_offered(it) && is_for_apps(it))
                        && listing.items.iter().any(|it| ui(it).is_some() || page(it).is_some())
                }
                // While a server is away, its app's call must not go to another.
                None => server.tool_names.lock().as_ref().is_some_and(|it| it.contains(name)),
            };
            found.extend(has_it.then_some(server));
        }
        if found.len() > 1 {
            return Err(RpcError::invalid_params(format!(
                "More than one server has a tool `{name}` for its app. Call it as SERVER__{name}, \
                 or connect to /mcp/SERVER."
            )));
        }
        Ok(found.pop())
    }
}

/// For each app's URI, whether the tools of more than one server name it.
pub(super) fn contested(listings: &Listings) -> HashMap<String, bool> {
    let mut owners = HashMap::new();
    for (server, listing) in listings {
        for uri in listing.iter().flat_map(|it| &it.items).filter_map(page) {
            let (first, is_contested) = owners.entry(uri).or_insert((server.id, false));
            *is_contested |= *first != server.id;
        }
    }
    owners.into_iter().map(|(uri, (_, is_contested))| (uri, is_contested)).collect()
}

/// Has a tool's definition name its app so that no other server's is read in its place.
pub(super) fn qualify(server: &Server, uri: &str, definition: &mut Object) {
    let uri = format!("{QUALIFIER}{}/{uri}", server.name());
    definition.edit("_meta", |meta| {
        meta.edit("ui", |ui| ui.set("resourceUri", uri.as_str()));
        if meta.has(FLAT_URI) {
            meta.set(FLAT_URI, uri.as_str());
        }
    });
}

/// The URI of a tool's app.
pub(super) fn page(tool: &Item) -> Option<String> {
    let flat = || tool.definition.object("_meta")?.read(FLAT_URI);
    ui(tool).and_then(|ui| ui.read("resourceUri")).or_else(flat)
}

fn ui(tool: &Item) -> Option<Object> {
    tool.definition.object("_meta")?.object("ui")
}

/// A host keeps apps from the other tools, but knows these only by their merged names.
fn is_for_apps(tool: &Item) -> bool {
    let visibility = ui(tool).and_then(|ui| ui.read::<Vec<String>>("visibility"));
    visibility.is_none_or(|to| to.iter().any(|it| it == "app"))
}
