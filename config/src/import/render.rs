//! Writes the TOML. Imported text goes through `toml_edit`, and never into a comment.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    time::Duration,
};

use indexmap::IndexSet;
use lockgate_source::{HumanDuration, Source};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, value};

use super::{
    Imported,
    approval::{Grant, escape},
    entry::{Endpoint, Entry, Pairs},
    fields::Refusal,
    pattern::glob,
    text::Text,
};
use crate::{Config, HttpMode, check::server::IDLE_TIMEOUT};

const CONFIG: &str = include_str!("starter/lockgate.toml");
const SERVER_EXAMPLES: &str = include_str!("starter/servers.toml");
const POLICY: &str = include_str!("starter/policy.toml");
const RULE_EXAMPLES: &str = include_str!("starter/rules.toml");

pub(super) fn config(servers: &[Imported]) -> String {
    let tables = servers
        .iter()
        .map(|server| document(&server.name, table(&server.entry, |text| &text.written)));
    let mut parts: Vec<_> = std::iter::once(CONFIG.to_owned()).chain(tables).collect();
    if servers.is_empty() {
        parts.push(SERVER_EXAMPLES.into());
    }
    parts.join("\n")
}

pub(super) fn server(name: &str, server: &Endpoint, openapi: Option<&Text>) -> String {
    let mut keys = vec![("openapi", openapi.map(|path| value(&path.written)))];
    keys.extend(endpoint(server, |text| &text.written));
    document(name, present(keys))
}

pub(super) fn policy(grants: &[Grant]) -> String {
    let mut parts = vec![POLICY.to_owned()];
    let mut names = HashSet::new();
    let mut numbers = HashMap::new();
    for grant in grants.iter().collect::<IndexSet<_>>() {
        // Two files may say different things about one server, and a rule's name must be its own.
        let mut name = grant.name.clone();
        while !names.insert(name.clone()) {
            let number = numbers.entry(&grant.name).or_insert(1);
            *number += 1;
            name = format!("{} ({number})", grant.name);
        }
        parts.push(rule(&name, grant));
    }
    parts.push(RULE_EXAMPLES.into());
    parts.join("\n")
}

/// The entry as a config that has it is read, with no reference filled in.
pub(super) fn values(entry: &Entry) -> Option<toml::Table> {
    table(entry, |text| &text.written).to_string().parse().ok()
}

/// Loads the entry as the gateway will, with stand-ins for its references.
pub(super) fn check(entry: &Entry) -> Result<(), Refusal> {
    let mut table = table(entry, |text| &text.sample);
    table.remove("disabled");
    if matches!(&entry.endpoint, Endpoint::Url { url, .. } if url.has_reference()) {
        table.insert("url", value("https://example.com"));
    }
    let source = Source::new("", document("sample", table));
    let loaded = Config::parse(&source, Path::new("/lockgate.toml"), &|_| Some("/".into()));
    loaded.map(drop).map_err(|faults| faults.iter().take(1).map(|f| f.message()).collect())
}

fn document(name: &str, server: Table) -> String {
    let mut servers = Table::from_iter([(name, Item::Table(server))]);
    servers.set_implicit(true);
    DocumentMut::from(Table::from_iter([("servers", Item::Table(servers))])).to_string()
}

fn endpoint(endpoint: &Endpoint, form: fn(&Text) -> &String) -> Vec<(&'static str, Option<Item>)> {
    let inline = |pairs: &Pairs| {
        let table: InlineTable = pairs.iter().map(|(name, text)| (name, form(text))).collect();
        (!pairs.is_empty()).then(|| value(table))
    };
    match endpoint {
        Endpoint::Command { command, args, env, cwd } => vec![
            ("command", Some(value(form(command)))),
            ("args", (!args.is_empty()).then(|| list(args.iter().map(form)))),
            ("env", inline(env)),
            ("cwd", cwd.as_ref().map(|cwd| value(form(cwd)))),
        ],
        Endpoint::Url { url, headers, mode } => vec![
            ("url", Some(value(form(url)))),
            ("transport", transport(*mode).map(value)),
            ("headers", inline(headers)),
        ],
    }
}

fn table(entry: &Entry, form: fn(&Text) -> &String) -> Table {
    let excluded = Some(&entry.exclude_tools).filter(|names| !names.is_empty());
    let options = [
        ("disabled", entry.disabled.then(|| value(true))),
        ("include_tools", entry.include_tools.as_ref().map(|names| globs(names, escape))),
        // Some clients take a `*` here for a wildcard, so it is one where that only hides more.
        ("exclude_tools", excluded.map(|names| globs(names, glob))),
        ("start_timeout", entry.start_timeout.map(duration)),
        ("call_timeout", entry.call_timeout.map(duration)),
        // The client would have waited this long for a silent server too.
        ("idle_timeout", entry.call_timeout.filter(|time| *time > IDLE_TIMEOUT).map(duration)),
    ];
    present(endpoint(&entry.endpoint, form).into_iter().chain(options))
}

fn present(keys: impl IntoIterator<Item = (&'static str, Option<Item>)>) -> Table {
    keys.into_iter().filter_map(|(key, item)| Some((key, item?))).collect()
}

fn rule(name: &str, grant: &Grant) -> String {
    let mut rule = Table::from_iter([("name", value(name)), ("tools", list(&grant.tools))]);
    rule.extend(grant.when.iter().map(|when| ("when", value(when))));
    rule.insert("effect", value(grant.effect.as_str()));
    let rules = Item::ArrayOfTables(ArrayOfTables::from_iter([rule]));
    DocumentMut::from(Table::from_iter([("rule", rules)])).to_string()
}

fn transport(mode: HttpMode) -> Option<&'static str> {
    match mode {
        HttpMode::Auto => None,
        HttpMode::Http => Some("http"),
        HttpMode::Sse => Some("sse"),
    }
}

fn globs(names: &IndexSet<String>, to_glob: fn(&str) -> String) -> Item {
    list(names.iter().map(|name| Text::literal(&to_glob(name)).written))
}

fn duration(time: Duration) -> Item {
    value(HumanDuration(time).to_string())
}

/// On one line if it is short, else an item a line.
fn list(items: impl IntoIterator<Item = impl Into<toml_edit::Value>>) -> Item {
    const WIDEST: usize = 80;

    let mut array: Array = items.into_iter().collect();
    if array.to_string().len() > WIDEST {
        array.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
        array.set_trailing_comma(true);
        array.set_trailing("\n");
    }
    value(array)
}
