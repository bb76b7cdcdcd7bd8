//! The parts of a config that commands read without a gateway.
//!
//! Each needs only its own variables and `${file:...}`, so a shell that takes a backup need not
//! hold the servers' tokens. A misspelt key anywhere is still a fault, since it may be one of these.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lockgate_source::Diagnostics;
use secrecy::SecretString;

use crate::Postgres;
use crate::check::offline;

/// Where the store is, and what unlocks it.
#[derive(Clone, Debug)]
pub struct StoreConfig {
    /// The folder of the store, which need not exist yet.
    pub data_dir: PathBuf,
    /// A shared store, with which `secret` is set; if absent, SQLite in `data_dir`.
    pub postgres: Option<Postgres>,
    /// The gateway's own secret, of 32 bytes or more; if absent, one is made in `data_dir`.
    pub secret: Option<SecretString>,
    /// The secret that `secret` takes over from, while it is being rotated.
    pub previous_secret: Option<SecretString>,
}

/// What the policy is told of the callers that a config defines.
#[derive(Clone, Debug)]
pub struct Callers {
    /// The `user` and the `roles` of each key, by its name.
    pub keys: BTreeMap<String, (Option<String>, Vec<String>)>,
    /// The roles of a caller with no credential.
    pub anonymous_roles: Vec<String>,
}

impl StoreConfig {
    /// The SQLite store in `data_dir`, with a secret of its own.
    pub fn embedded(data_dir: PathBuf) -> Self {
        Self { data_dir, postgres: None, secret: None, previous_secret: None }
    }

    /// Reads the store's keys from the config file at `path`.
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        offline::store(path)
    }
}

impl Callers {
    /// Reads them from the config file at `path`.
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        offline::callers(path)
    }
}

/// The policy file of the config file at `path`.
pub fn policy_path(path: &Path) -> Result<PathBuf, Diagnostics> {
    offline::policy(path)
}

/// The names of the keys in the config file at `path`.
pub fn key_names(path: &Path) -> Result<Vec<String>, Diagnostics> {
    offline::key_names(path)
}
