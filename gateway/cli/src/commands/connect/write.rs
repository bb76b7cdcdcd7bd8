//! `lockgate connect --write` and `--undo`
//!
//! The gateway's entry goes in the user's own file, since a project's is often shared and the
//! entry holds a key. That key is an agent's, so it can never approve.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use lockgate_admin::api::keys::NewKey;
use lockgate_config::connect::{
    Client, Edit, KEY_VARIABLE, Options, Places, gateway_entry, split_endpoint,
};
use lockgate_config::{Addresses, ImportContext, KeyKind, Listed, Source, StoreConfig};
use lockgate_identity::Identity;
use lockgate_store::{Access, OFFLINE_ACTOR, Store};

use super::journal::{Journal, Step};
use crate::clients::ClientFile;
use crate::commands::keys::create_offline;
use crate::terminal::{dim, good, say, warning};

pub(super) async fn connect(client: Client, options: &Options, config: &Path) -> Result<()> {
    let no_file =
        || format!("{client} keeps its servers in code; without --write, this prints that");
    let places = Places::of_process()?.of(client).with_context(no_file)?;
    let mut journal = Journal::open(client)?;
    // Every file is read before any is changed.
    let context = ImportContext::of_process(config)?;
    let own = ClientFile::read(&places.own, &context)?;
    let others = places.editable().into_iter().filter(|path| *path != places.own);
    let others: Vec<_> = others.map(|it| ClientFile::read(&it, &context)).collect::<Result<_>>()?;

    // Only for a gateway whose config is at hand can a key be made, and its servers be known.
    let is_ours =
        config.exists() && Addresses::load(config)?.agents_url == split_endpoint(&options.url).0;
    let served = if is_ours { Source::read(config)?.parse_toml()? } else { toml::Table::new() };
    let wanted = gateway_entry(client, options, None).with_context(no_file)?;
    let is_at_its_place =
        |it: &&Listed| (&it.edit.section, &it.edit.name) == (&wanted.section, &wanted.name);
    let old = own.servers.iter().find(is_at_its_place);
    ensure!(
        old.is_none_or(|old| old.is_gateway),
        "{} has another server named `{}`; rename it",
        own.source.name(),
        wanted.name
    );
    let key = match is_ours {
        true => Some(key(client, old.and_then(Listed::key), config, &mut journal).await?),
        false => None,
    };
    let entry = gateway_entry(client, options, key.as_deref()).with_context(no_file)?;

    // The gateway comes first, so that the client is never without its servers.
    let old = old.map_or(Edit { entry: None, ..entry.clone() }, |old| old.edit.clone());
    let mut has_changed = old.entry != entry.entry;
    if has_changed {
        journal.edit(&own.path, &[entry], vec![old], key.is_some())?;
        say(good("Added ") + format!("the gateway to {}.", own.source.name()));
    }
    for file in [&own].into_iter().chain(&others) {
        has_changed |= take_out(file, &served, &mut journal)?;
    }

    if key.is_none() {
        say(format!(
            "Give {client} an agent's key as {KEY_VARIABLE}, unless people sign in there."
        ));
    }
    if has_changed {
        say(format!("Restart {client}. To go back: lockgate connect {client} --undo"));
        say(dim(format!("Copies of its files are in {}", journal.folder().display())));
    } else {
        say(format!("{client} is connected already."));
    }
    Ok(())
}

pub(super) async fn undo(client: Client) -> Result<()> {
    let mut journal = Journal::open(client)?;
    if journal.last().is_none() {
        say(format!("--write has changed nothing for {client}."));
    }
    let mut restored = Vec::new();
    while let Some(step) = journal.last() {
        match step {
            Step::File(change) => {
                change.take_back()?;
                if !restored.contains(&change.path) {
                    say(good("Restored ") + change.path.display().to_string());
                    restored.push(change.path);
                }
            }
            Step::Key { name, config } => match revoke(&name, &config).await {
                Ok(()) => say(good("Revoked ") + format!("the key {name}")),
                Err(cause) => warning(format!("the key {name} was not revoked: {cause:#}")),
            },
        }
        journal.forget_last()?;
    }
    Ok(())
}

/// Takes out of a file the servers that the gateway offers. Says whether there were any.
fn take_out(file: &ClientFile, served: &toml::Table, journal: &mut Journal) -> Result<bool> {
    let place = file.source.name();
    let (moved, left): (Vec<_>, Vec<_>) = file.direct().partition(|it| it.is_served_by(served));
    for name in left.iter().map(|server| &server.edit.name) {
        warning(format!("`{name}` stays in {place}, so its calls do not pass the gateway"));
    }
    if moved.is_empty() {
        return Ok(false);
    }
    let reverse: Vec<_> = moved.iter().map(|server| server.edit.clone()).collect();
    let edits: Vec<_> = reverse.iter().map(|it| Edit { entry: None, ..it.clone() }).collect();
    journal.edit(&file.path, &edits, reverse, false)?;
    let names: Vec<_> = edits.iter().map(|edit| edit.name.as_str()).collect();
    say(good("Moved ") + format!("`{}` from {place} behind the gateway.", names.join("`, `")));
    Ok(true)
}

/// The key that the client has, if that is an agent's in force, or else a new one.
async fn key(
    client: Client,
    old: Option<&str>,
    config: &Path,
    journal: &mut Journal,
) -> Result<String> {
    if let Some(old) = old
        && Identity::of_store(store(config)?).verify(old, KeyKind::Agent).await.is_ok()
    {
        return Ok(old.to_owned());
    }
    // No name is used twice.
    let name = format!("{client}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"));
    let key = NewKey { name: name.clone(), roles: vec!["agent".into()], ..NewKey::default() };
    let issued = create_offline(config, key).await?;
    journal.note(Step::Key { name, config: std::path::absolute(config)? })?;
    Ok(issued.secret)
}

async fn revoke(name: &str, config: &Path) -> Result<()> {
    let store = store(config)?;
    Identity::of_store(store.clone()).revoke_key(name, OFFLINE_ACTOR).await?;
    store.consolidate().await;
    Ok(())
}

fn store(config: &Path) -> Result<Store> {
    Ok(Store::open(&StoreConfig::load(config)?, Access::Offline)?)
}
