//! Telling what has changed from one config to the next, without keeping its secrets twice.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use toml::de::{DeTable, DeValue};

/// What listeners, the store and the exporter of spans take up once, when they start.
const FIXED: &[&str] = &[
    "listen",
    "public_url",
    "allowed_hosts",
    "allowed_origins",
    "tls",
    "admin.listen",
    "admin.public_url",
    "admin.allowed_hosts",
    "admin.allowed_origins",
    "admin.tls",
    "data_dir",
    "store",
    "store_ca_file",
    "secret",
    "previous_secret",
    "limits.message_size",
    "limits.connections",
    "limits.client_timeout",
    "tracing",
];

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// A digest of each value of a config, after expansion, by its dotted key. Digests can be compared
/// within one process.
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, u64>);

/// The keys whose values differ between two configs.
#[derive(Debug)]
pub struct Changes(BTreeSet<String>);

impl Settings {
    /// What has changed since `earlier`.
    pub fn since(&self, earlier: &Self) -> Changes {
        let keys = self.0.keys().chain(earlier.0.keys());
        Changes(keys.filter(|key| self.0.get(*key) != earlier.0.get(*key)).cloned().collect())
    }

    /// Whether the file sets nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of(root: &DeTable<'_>) -> Self {
        let mut settings = Self::default();
        for (key, value) in root.iter() {
            settings.add(key.get_ref().to_string(), value.get_ref());
        }
        settings
    }

    /// Adds a value that the file does not state under `key`, but that changes what is there.
    pub(crate) fn imply(&mut self, key: String, value: impl Hash) {
        self.0.insert(key, HASHER.hash_one(value));
    }

    fn add(&mut self, key: String, value: &DeValue<'_>) {
        match value {
            DeValue::Table(table) if !table.is_empty() => table.iter().for_each(|(name, value)| {
                self.add(format!("{key}.{}", name.get_ref()), value.get_ref());
            }),
            DeValue::Array(items) if !items.is_empty() => (items.iter().enumerate())
                .for_each(|(place, item)| self.add(format!("{key}.{place}"), item.get_ref())),
            plain => drop(self.0.insert(key, HASHER.hash_one(format!("{plain:?}")))),
        }
    }
}

impl Changes {
    /// Whether the dotted `key`, or anything under it, has changed.
    pub fn touch(&self, key: &str) -> bool {
        let mut rests = self.0.iter().filter_map(|changed| changed.strip_prefix(key));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// The top-level keys under which anything has changed.
    pub fn sections(&self) -> BTreeSet<&str> {
        self.0.iter().filter_map(|key| key.split('.').next()).collect()
    }

    /// The changed settings that a running gateway cannot take up.
    pub fn needing_restart(&self) -> Vec<&'static str> {
        FIXED.iter().copied().filter(|key| self.touch(key)).collect()
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").finish_non_exhaustive()
    }
}
