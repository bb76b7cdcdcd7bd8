//! Opening a store, and making it if there is none.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use lockgate_config::StoreConfig;

use crate::backend::Backend;
use crate::mark::Mark;
use crate::relocate::MOVED;
use crate::room::Disk;
use crate::sql::{Address, Connection, Database, Sqlite};
use crate::{Error, Result, Store, Vault, log, secret};

/// How records name whoever opens the store directly, and so shows no credential.
pub const OFFLINE_ACTOR: &str = "offline";
/// The files in `data_dir`.
pub(crate) const DATABASE: &str = "lockgate.db";
const JOURNAL: &str = "lockgate.db-wal";
pub(crate) const SECRET: &str = "secret";

/// What a store is opened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// To serve calls, which one process at a time may do from SQLite.
    Serve,
    /// For a short job, which may run beside a gateway.
    Offline,
}

/// A database that is ready for its writer.
pub(crate) struct Opened {
    pub(crate) database: Arc<dyn Database>,
    pub(crate) connection: Box<dyn Connection>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) mark: Mark,
    pub(crate) access: Access,
    /// None for a database on another machine.
    pub(crate) disk: Option<Disk>,
    /// Held for as long as the writer lives.
    pub(crate) _lock: Option<File>,
}

impl Store {
    /// Opens the store and brings it up to this release's format.
    pub fn open(config: &StoreConfig, access: Access) -> Result<Self> {
        // A connection blocks the thread that uses it, which must not be a runtime's.
        let opened = thread::scope(|scope| scope.spawn(|| Opened::new(config, access)).join());
        let opened = opened.unwrap_or(Err(Error::Panicked))?;
        let backend = Backend::start(opened).map_err(Error::file(&config.data_dir))?;
        Ok(Self::new(backend.into()))
    }
}

impl Opened {
    pub(crate) fn new(config: &StoreConfig, access: Access) -> Result<Self> {
        lockgate_system::require_unix().map_err(Error::file(&config.data_dir))?;
        let disk = config.postgres.is_none().then(|| Disk::of(&config.data_dir));
        // A restart or a backup may be an operator's answer to a full disk.
        disk.iter().for_each(|disk| _ = disk.give_up_reserve_if_full());
        let (database, lock): (Arc<dyn Database>, _) = match &config.postgres {
            Some(postgres) => (Arc::new(Address::of(postgres)?), None),
            None => sqlite(config, access)?,
        };
        let connection = database.connect()?;
        connection.migrate()?;
        connection.begin_write()?;
        if connection.setting(MOVED)?.is_some() {
            return Err(Error::Moved(config.data_dir.clone()));
        }
        let vault = Arc::new(secret::unlock(&*connection, config, access)?);
        log::begin(&*connection, &vault)?;
        connection.commit()?;
        let mark = Mark::open(config, access)?;
        Ok(Self { database, connection, vault, mark, access, disk, _lock: lock })
    }
}

fn sqlite(config: &StoreConfig, access: Access) -> Result<(Arc<dyn Database>, Option<File>)> {
    let folder = &config.data_dir;
    let path = folder.join(DATABASE);
    make_data_dir(folder)?;
    let lock = (access == Access::Serve).then(|| lock(folder)).transpose()?;
    // A secret and a journal are only ever made after the database's first page.
    let has_content = |path: &Path| fs::metadata(path).is_ok_and(|file| file.len() > 0);
    let remains = [SECRET, JOURNAL].iter().any(|name| has_content(&folder.join(name)));
    if remains && !has_content(&path) {
        return Err(Error::Lost(path));
    }
    // SQLite gives its side files the mode of the database.
    if !path.exists() {
        private_file(&path)?;
    }
    Ok((Arc::new(Sqlite::new(path)), lock))
}

pub(crate) fn make_data_dir(folder: &Path) -> Result<()> {
    lockgate_system::private_folder().recursive(true).create(folder).map_err(Error::file(folder))
}

pub(crate) fn private_file(path: &Path) -> Result<File> {
    lockgate_system::private_file().append(true).create(true).open(path).map_err(Error::file(path))
}

pub(crate) fn lock(folder: &Path) -> Result<File> {
    let path = folder.join("lock");
    let file = private_file(&path)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.to_owned())),
        Err(TryLockError::Error(cause)) => Err(Error::file(path)(cause)),
    }
}
