//! Turns the file's sections into the validated types, gathering every fault on the way.

mod audit;
mod auth;
mod destination;
mod email;
mod keys;
mod limits;
mod listener;
mod oauth;
pub(crate) mod offline;
mod openapi;
mod operations;
mod postgres;
pub(crate) mod process;
mod reader;
pub(crate) mod remote;
pub(crate) mod server;
mod store;
mod tls;
mod tool_override;
mod tool_set;
mod user_key;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use indexmap::IndexMap;
use lockgate_source::{Diagnostics, Source};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use self::reader::{Reader, Wanted};
use crate::{
    Config, Confinement, Environment, Listener, Runs, Transport, Waiting,
    file::{self, At},
};

pub(crate) fn config(
    source: &Source,
    path: &Path,
    env: Environment<'_>,
) -> Result<Config, Diagnostics> {
    let (mut reader, file) = Reader::open(source, path, env, source.toml_tree()?, Wanted::All)?;
    let policy = policy_file(&mut reader, &file);
    let store = store::section(&mut reader, &file);
    let [agents, admin] = listener::both(&mut reader, &file);
    tls::require_off_loopback(&mut reader, &file);
    let mut config = Config {
        // These come before `servers`, whose sandboxes must keep clear of their files.
        audit: audit::section(&mut reader, &file),
        sinks: named(&file.sinks, |name, sink| destination::sink(&mut reader, name, sink)),
        webhooks: named(&file.webhooks, |_, webhook| destination::webhook(&mut reader, webhook)),
        checks: named(&file.checks, |name, check| destination::check(&mut reader, name, check)),
        search: file.search.as_ref().and_then(|it| destination::search(&mut reader, it)),
        slack: destination::slack(&mut reader, &file),
        teams: named(&file.teams, |_, teams| destination::teams(&mut reader, teams)),
        email: file.email.as_ref().and_then(|email| email::section(&mut reader, email)),
        admin_session: reader.timeout(file.admin.session.as_ref(), Duration::from_hours(12)),
        anonymous_roles: keys::anonymous_roles(&mut reader, &file.auth, agents.address),
        keys: keys::all(&mut reader, &file),
        certificates: tls::certificates(&mut reader, &file),
        oidc: auth::section(&mut reader, &file.auth, &agents, &admin),
        servers: server::all(&mut reader, &file),
        tool_sets: tool_set::all(&mut reader, &file),
        limits: limits::section(&mut reader, &file.limits),
        runs: runs(&mut reader, &file.runs),
        waiting: waiting(&mut reader, &file.waiting),
        tracing: file.tracing.as_ref().and_then(|it| operations::tracing(&mut reader, it)),
        shutdown: operations::shutdown(&mut reader, &file.shutdown),
        settings: std::mem::take(&mut reader.settings),
        inputs: reader.inputs.iter().chain([&policy]).cloned().collect(),
        agents,
        admin,
        policy,
        store,
        path: reader.path().to_owned(),
        private_paths: reader.private_paths(),
        trusted_paths: std::mem::take(&mut reader.trusted),
        warnings: reader.warnings(),
    };
    // A process cannot be kept from more than it was at its start, so a new private file counts as
    // a change of its server.
    for server in &config.servers {
        if let Transport::Stdio { confinement, .. } = &server.transport
            && *confinement != Confinement::Off
        {
            let key = format!("servers.{}.kept_from", server.name);
            config.settings.imply(key, (&config.private_paths, &config.trusted_paths));
        }
    }
    reader.finish(config)
}

/// The agents' listener and the admin's, whatever the rest of the file says.
pub(crate) fn listeners(
    source: &Source,
    path: &Path,
    env: Environment<'_>,
) -> Result<[Listener; 2], Diagnostics> {
    let mut tree = source.toml_tree()?;
    keep_listener(tree.get_mut(), &["admin"]);
    if let Some(DeValue::Table(admin)) = tree.get_mut().get_mut("admin").map(Spanned::get_mut) {
        keep_listener(admin, &[]);
    }
    let (mut reader, file) = Reader::open(source, path, env, tree, Wanted::All)?;
    let listeners = listener::both(&mut reader, &file);
    reader.finish(listeners)
}

fn keep_listener(table: &mut DeTable<'_>, others: &[&str]) {
    let own: &[&str] =
        if table.contains_key("tls") { &["listen", "tls", "public_url"] } else { &["listen"] };
    *table = own.iter().chain(others).filter_map(|key| table.remove_entry(*key)).collect();
}

fn policy_file(reader: &mut Reader<'_>, file: &file::File) -> PathBuf {
    reader.private_path(file.policy.as_ref(), "policy.toml")
}

fn named<T, U>(
    tables: &IndexMap<At<String>, T>,
    mut check: impl FnMut(&At<String>, &T) -> Option<U>,
) -> BTreeMap<String, U> {
    let tables = tables.iter();
    tables.filter_map(|(name, table)| Some((name.to_string(), check(name, table)?))).collect()
}

fn runs(reader: &mut Reader<'_>, file: &file::Runs) -> Runs {
    Runs {
        default_idle: reader.timeout(file.default_idle.as_ref(), Runs::default().default_idle),
        default_history: file.default_history,
    }
}

fn waiting(reader: &mut Reader<'_>, file: &file::Waiting) -> Waiting {
    Waiting {
        hold: file.hold.iter().map(|(client, hold)| (client.clone(), hold.0)).collect(),
        task_after: reader.timeout(file.task_after.as_ref(), Duration::from_secs(2)),
        task_ttl: reader.timeout(file.task_ttl.as_ref(), Duration::from_hours(24)),
        input: reader.timeout(file.input.as_ref(), Duration::from_mins(10)),
    }
}
