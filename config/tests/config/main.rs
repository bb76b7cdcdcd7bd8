//! The config crate, as the commands use it.
#![allow(clippy::panic, clippy::unwrap_used)]

mod catalog;
mod clients;
mod connect;
mod destinations;
mod import;
mod load;
mod sandbox;
mod schema;
mod server_json;

use std::path::Path;

use lockgate_config::{Config, Diagnostics, ExposeSecret, ServerConfig, Source, Transport};

/// Every variable `NAME` has the value `<NAME>`, except those that `UNSET` begins or a default covers.
fn variable(name: &str) -> Option<String> {
    let unset = ["UNSET", "SLOW", "ISSUES_URL", "INPUT_REGION", "LOCKGATE_DOLLAR"];
    (!unset.iter().any(|prefix| name.starts_with(prefix))).then(|| format!("<{name}>"))
}

fn parse(text: &str) -> Result<Config, Diagnostics> {
    Config::parse(&Source::new("f", text), Path::new("/gate/lockgate.toml"), &variable)
}

/// The command and its arguments.
fn command_line(server: &ServerConfig) -> Vec<&str> {
    let Transport::Stdio { command, args, .. } = &server.transport else { panic!("{server:?}") };
    command.to_str().into_iter().chain(args.iter().map(ExposeSecret::expose_secret)).collect()
}

/// The URL, then each header, in order of name.
fn request(server: &ServerConfig) -> Vec<String> {
    let Transport::Http { url, headers, .. } = &server.transport else { panic!("{server:?}") };
    let mut lines: Vec<_> = headers
        .iter()
        .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()))
        .collect();
    lines.sort();
    lines.insert(0, url.expose().to_string());
    lines
}
