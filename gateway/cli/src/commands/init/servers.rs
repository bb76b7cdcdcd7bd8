//! Getting imported servers to run.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use lockgate_config::{Config, ServerName, Starter};
use lockgate_store::{Access, Store};
use lockgate_supervisor::can_confine;

use crate::commands::tools::review::Review;
use crate::questions::Questions;
use crate::terminal::{count, dim, note, warning};
use crate::whole_file::replace;

/// Where no process can be confined, offers to run them as their clients did.
pub(super) async fn settle_confinement(
    starter: &mut Starter,
    ask: &Questions,
    stated: Option<bool>,
) -> Result<()> {
    let processes = starter.servers.iter().filter(|server| server.is_process);
    let processes: Vec<_> = processes.map(|server| server.name.clone()).collect();
    if processes.is_empty() || can_confine() {
        return Ok(());
    }
    warning(
        "this system cannot confine a server's process. Unconfined, a server can do all that you \
         can, as it could under its client: it can read the gateway's secret and make itself a key",
    );
    let question = format!("Give {} `danger_unconfined`?", count(processes.len(), "server"));
    if ask.confirm(stated, &question).await? {
        processes.iter().for_each(|name| starter.set(name, "danger_unconfined"));
    } else {
        note("Without it they will not start here. --unconfined writes it unasked.");
    }
    Ok(())
}

/// Connects to each server, shows its tools, and offers to accept them. One that does not work is
/// disabled, so that the gateway starts and its client keeps it.
pub(super) async fn try_out(
    starter: &mut Starter,
    path: &Path,
    ask: &Questions,
    accepts: Option<bool>,
) -> Result<()> {
    let mut names = Vec::new();
    for server in starter.servers.clone() {
        match server.variables.iter().find(|name| env::var_os(name).is_none()) {
            Some(unset) => disable(starter, path, &server.name, &format!("{unset} is not set"))?,
            None => names.push(server.name),
        }
    }
    let config = Config::load(path)?;
    let store = Store::open(&config.store, Access::Offline)?;
    note(dim(format!("Connecting to {}…", count(names.len(), "server"))));
    let tried = join_all(names.iter().map(|name| Review::connect(&config, name, &store))).await;

    let mut reviews = Vec::new();
    for (name, tried) in names.iter().zip(tried) {
        match tried {
            Ok(review) => reviews.push(review),
            Err(cause) => disable(starter, path, name, &cause.to_string())?,
        }
    }
    reviews.iter().for_each(Review::show);
    Review::offer_tools(&mut reviews, ask, accepts).await?;
    store.consolidate().await;
    Ok(())
}

fn disable(starter: &mut Starter, path: &Path, name: &ServerName, cause: &str) -> Result<()> {
    warning(format!("server {name} is written as `disabled`: {cause}"));
    starter.set(name, "disabled");
    replace(path, starter.config.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}
