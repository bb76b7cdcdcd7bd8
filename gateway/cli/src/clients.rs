//! The clients on this machine, as their files show them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use lockgate_config::connect::{Client, Places};
use lockgate_config::{ImportContext, Listed, Source, listed};

/// One of a client's files.
#[derive(Debug)]
pub(crate) struct ClientFile {
    pub(crate) path: PathBuf,
    pub(crate) source: Source,
    pub(crate) servers: Vec<Listed>,
}

impl ClientFile {
    pub(crate) fn read(path: &Path, context: &ImportContext) -> Result<Self> {
        let source = read(path)?;
        Ok(Self { path: path.to_owned(), servers: listed(&source, context)?, source })
    }

    /// Its entries for a Lockgate.
    pub(crate) fn gateways(&self) -> impl Iterator<Item = &Listed> {
        self.servers.iter().filter(|server| server.is_gateway)
    }

    /// The servers that the client reaches past any gateway.
    pub(crate) fn direct(&self) -> impl Iterator<Item = &Listed> {
        self.servers.iter().filter(|server| !server.is_gateway && !server.is_off)
    }
}

/// A file that is not there is empty.
pub(crate) fn read(path: &Path) -> Result<Source> {
    decode(path, &bytes(path)?.unwrap_or_default())
}

/// A file in the current folder is named from there.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<Source> {
    let name = path.strip_prefix(env::current_dir()?).unwrap_or(path);
    Ok(Source::decode(name.display().to_string(), bytes)?)
}

/// None for a file that is not there.
pub(crate) fn bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let read = || path.try_exists()?.then(|| fs::read(path)).transpose();
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The first client that has a server of its own.
pub(crate) fn with_servers(context: &ImportContext) -> Option<Client> {
    let places = Places::of_process().ok()?;
    Client::ALL.into_iter().find(|client| {
        let paths = places.of(*client).map(|files| files.editable()).unwrap_or_default();
        let mut files = paths.iter().filter_map(|path| ClientFile::read(path, context).ok());
        files.any(|file| file.direct().next().is_some())
    })
}

/// One section of a config, such as `servers`, as it is written. Empty if there is none to read.
pub(crate) fn section(config: &Path, name: &str) -> toml::Table {
    let file = Source::read(config).and_then(|source| source.parse_toml::<toml::Table>());
    file.ok().and_then(|file| file.get(name)?.as_table().cloned()).unwrap_or_default()
}

/// Whether git could publish a file.
pub(crate) fn is_in_a_repository(file: &Path) -> bool {
    file.canonicalize().is_ok_and(|real| real.ancestors().any(|it| it.join(".git").exists()))
}
