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
use lockgate_config::{Addresses, ImportContext, KeyKind, Listed, Source, policy_path, starter};
use lockgate_identity::Identity;
use lockgate_store::OFFLINE_ACTOR;

use super::journal::{Journal, Step};
use crate::clients::{self, ClientFile};
use crate::commands::keys::{create_offline, offline_store};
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
    let listener = split_endpoint(&options.url).0;
    let is_ours = config.exists() && Addresses::load(config)?.agents_url == listener;
    let served = if is_ours { served_at(&options.url, config)? } else { toml::Table::new() };
    let wanted = gateway_entry(client, options, None).with_context(no_file)?;
    let old = own.servers.iter().find(|it| it.edit.is_at_place_of(&wanted));
    ensure!(
        old.is_none_or(|old| old.is_gateway),
        "{} has another server named `{}`; rename it",
        own.source.name(),
        wanted.name
    );
    let mut key = old.and_then(Listed::key).map(str::to_owned);
    let is_same = old.and_then(Listed::url).is_some_and(|url| split_endpoint(url).0 == listener);
    let is_in_force = match &key {
        Some(key) if is_ours => is_an_agents(key, config).await?,
        _ => false,
    };
    ensure!(
        key.is_none() || is_same || is_in_force,
        "{} has the key of another gateway, whose servers {client} would lose; run `lockgate \
         connect {client} --undo` first, or remove that entry",
        own.source.name()
    );
    if is_ours && !is_in_force {
        key = Some(new_key(client, config, &mut journal).await?);
    }
    let entry = gateway_entry(client, options, key.as_deref()).with_context(no_file)?;

    // The gateway comes first, so that the client is never without its servers.
    let old = old.map_or(Edit { entry: None, ..entry.clone() }, |old| old.edit.clone());
    let mut has_changed = old.entry != entry.entry;
    if has_changed {
        journal.edit(&own.path, &[entry], vec![old], key.is_some())?;
        say(good("Added ") + format!("the gateway to {}.", own.source.name()));
    }
    if key.is_some() && clients::is_in_a_repository(&own.path) {
        warning(format!(
            "{} holds a key, and lies in a git repository; do not commit it",
            own.source.name()
        ));
    }
    let files: Vec<_> = [own].into_iter().chain(others).collect();
    for file in &files {
        has_changed |= take_out(file, &served, &mut journal)?;
    }
    if is_ours {
        name_lost_rules(files, config, &context)?;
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
    let (mut restored, mut left) = (Vec::new(), Vec::new());
    while let Some(step) = journal.last() {
        match step {
            Step::File(change) => match journal.take_back(&change)? {
                Some(why) => left.push(why),
                None if restored.contains(&change.path) => {}
                None => {
                    say(good("Restored ") + change.path.display().to_string());
                    restored.push(change.path);
                }
            },
            Step::Key { name, config } => match revoke(&name, &config).await {
                Ok(()) => say(good("Revoked ") + format!("the key {name}")),
                Err(cause) => {
                    left.push(format!("run `lockgate keys revoke {name}`, since {cause:#}"))
                }
            },
        }
        journal.forget_last()?;
    }
    ensure!(left.is_empty(), "not all was taken back:\n{}", left.join("\n"));
    Ok(())
}

/// The config's servers that are wholly offered at an MCP endpoint.
fn served_at(url: &str, config: &Path) -> Result<toml::Table> {
    let mut servers = clients::section(config, "servers");
    if let Some(name) = split_endpoint(url).1 {
        servers.retain(|server, _| server == name);
        let is_known =
            !servers.is_empty() || clients::section(config, "toolsets").contains_key(name);
        ensure!(is_known, "{} has no server and no tool set `{name}`", config.display());
    }
    Ok(servers)
}

/// A client's rules name its own servers, so they do not bind the gateway's tools.
fn name_lost_rules(files: Vec<ClientFile>, config: &Path, context: &ImportContext) -> Result<()> {
    let sources: Vec<_> = files.into_iter().map(|file| file.source).collect();
    let policy = Source::read(&policy_path(config)?)?.parse_toml()?;
    for rule in starter(&sources, context).iter().flat_map(|it| it.restrictions_beyond(&policy)) {
        warning(format!(
            "the client's rule \"{rule}\" is not in the policy, which alone decides now"
        ));
    }
    Ok(())
}

/// Takes out of a file the servers that the gateway offers. Says whether there were any.
fn take_out(file: &ClientFile, served: &toml::Table, journal: &mut Journal) -> Result<bool> {
    let place = file.source.name();
    let (moved, left): (Vec<_>, Vec<_>) = file.direct().partition(|it| it.is_among(served));
    for name in left.iter().map(|server| &server.edit.name) {
        warning(format!(
            "`{name}` stays in {place}: the gateway does not offer it with these settings"
        ));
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

async fn is_an_agents(key: &str, config: &Path) -> Result<bool> {
    Ok(Identity::of_store(offline_store(config)?).verify(key, KeyKind::Agent).await.is_ok())
}

async fn new_key(client: Client, config: &Path, journal: &mut Journal) -> Result<String> {
    // No name is used twice.
    let name = format!("{client}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"));
    let key = NewKey { name: name.clone(), roles: vec!["agent".into()], ..NewKey::default() };
    let issued = create_offline(config, key).await?;
    journal.note(Step::Key { name, config: std::path::absolute(config)? })?;
    Ok(issued.secret)
}

async fn revoke(name: &str, config: &Path) -> Result<()> {
    let store = offline_store(config)?;
    Identity::of_store(store.clone()).revoke_key(name, OFFLINE_ACTOR).await?;
    store.consolidate().await;
    Ok(())
}
