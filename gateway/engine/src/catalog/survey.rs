//! A first look at a server that no gateway serves yet.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use lockgate_config::{Config, ServerName};
use lockgate_policy::ToolFacts;
use lockgate_store::{Pin, PinState, Store};
use lockgate_upstream::Error;
use lockgate_wire::ListKind;

use super::preview::plain_client;
use super::{Catalog, Server, item};

/// One definition that a server offers.
#[derive(Debug)]
pub struct Surveyed {
    /// As it has been pinned.
    pub pin: Pin,
    /// What its annotations say.
    pub claimed: ToolFacts,
}

/// Starts or reaches a server, and pins and stores its instructions and tools as a gateway would.
/// An error is the cause, for an operator.
pub async fn survey(
    config: &Config,
    name: &ServerName,
    store: &Store,
    supervisor: PathBuf,
) -> Result<Vec<Surveyed>, String> {
    let catalog = Catalog::new(config, store.clone(), supervisor).map_err(|it| it.to_string())?;
    let server = catalog.server(name).ok_or("it is not in the config")?;
    let found = look(server, store).await;
    // An API's tools come from its document, so nothing has reached it yet.
    if server.config.openapi.is_some() {
        server.upstream.probe().await;
    }
    let outage = server.upstream.health().last_fault.filter(|_| server.upstream.is_down());
    catalog.shutdown().await;
    let found = found.map_err(|error| error.details())?;
    outage.map_or(Ok(found), |fault| Err(fault.message))
}

async fn look(server: &Arc<Server>, store: &Store) -> Result<Vec<Surveyed>, Error> {
    let asker = server.nobody(&plain_client());
    server.fetch(None, &asker, false, None).outcome.await?;
    let tools = server.fetch(Some(ListKind::Tools), &asker, false, None).outcome.await?.listing;

    let instructions = server.upstream.connect(&asker).await?.description().instructions();
    let mut offered = HashSet::<_>::from_iter(instructions.map(|said| said.digest()));
    offered.extend(tools.items.iter().filter_map(|item| Some(item.tool.as_ref()?.digest)));
    let mut pins = store.reader.pins().await?;
    // An earlier server of this name may have left pins too.
    pins.retain(|pin| pin.server == server.name().as_str() && offered.contains(&pin.digest));
    let surveyed = |pin: Pin| {
        let definition = pin.definition.as_object().unwrap_or_default();
        Surveyed { claimed: item::facts(None, &definition, PinState::Accepted), pin }
    };
    Ok(pins.into_iter().map(surveyed).collect())
}
