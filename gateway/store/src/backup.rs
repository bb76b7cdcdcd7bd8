//! Copying an embedded store, and putting a copy in its place.

mod access;
mod carry;
mod redo;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use carry::Carried;
use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_config::StoreConfig;
use redo::Redo;

use crate::mark::{self, MARK};
use crate::open::{self, DATABASE, SECRET};
use crate::sql::{Database, Sqlite};
use crate::{Access, Error, OFFLINE_ACTOR, Store, went_back};

/// Not a database's own name, so that no gateway serves from a backup that has not been restored.
const COPY: &str = "store.backup";
/// How the names begin of the links in `data_dir` that lead to backups.
const LINK: &str = "backup-";

/// What a restore has done.
#[derive(Debug)]
pub struct Restored {
    /// The number of records that the backup's log had.
    pub records: u64,
    /// The number of calls that were waiting in it, and are now denied.
    pub denied: u64,
    /// Whether the replaced store was whole, so that all that was revoked, rotated, disabled, stopped,
    /// erased, rejected or disconnected there still is, and its idempotency keys hold.
    pub has_carried: bool,
    /// Where the store is that it has replaced.
    pub replaced: Option<PathBuf>,
}

/// Why there was no backup, or no restore.
#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    /// Nothing is there to copy.
    #[error("there is no store in {}", .0.display())]
    NoStore(PathBuf),
    /// The folder is something else, or its backup was cut short.
    #[error("{} is no backup: it has no {COPY}", .0.display())]
    NoBackup(PathBuf),
    /// Nobody has said that the store may be replaced.
    #[error("{} holds a store; with --replace it is moved aside", .0.display())]
    Occupied(PathBuf),
    /// The backup has been damaged or altered.
    #[error("the backup's log does not verify: {0}")]
    Unverified(String),
    /// The store or a file failed.
    #[error(transparent)]
    Store(#[from] Error),
}

/// Copies one moment of the store into the new folder `to`, beside any gateway that serves from it.
/// Returns whether the copy has the secret, which it can only if that was made in `data_dir`.
pub async fn back_up(
    config: &StoreConfig,
    to: &Path,
    with_secret: bool,
) -> Result<bool, BackupError> {
    let folder = &config.data_dir;
    if !folder.join(DATABASE).exists() {
        return Err(BackupError::NoStore(folder.clone()));
    }
    let store = Store::open(config, Access::Offline)?;
    private_folder(to)?;
    keep_private(to, folder)?;
    let with_secret = with_secret && config.secret.is_none();
    // The record comes first, so that no copy is unrecorded, and the copy's log tells of itself.
    let record = Record::of(Event::StoreBackedUp).with("with_secret", with_secret);
    store.recorder.log(record.by(OFFLINE_ACTOR), None).await?;
    store.feed.checkpoint().await?;
    store.consolidate().await;

    if with_secret {
        copy(&folder.join(SECRET), &to.join(SECRET))?;
    }
    let draft = to.join("draft");
    snapshot(&folder.join(DATABASE), &draft)?;
    rename(&draft, &to.join(COPY))?;
    Ok(with_secret)
}

/// Keeps a new backup from git, and from servers, which reach nothing that `data_dir` links to.
fn keep_private(backup: &Path, data_dir: &Path) -> Result<(), Error> {
    let ignore = backup.join(".gitignore");
    fs::write(&ignore, "*\n").map_err(Error::file(&ignore))?;

    for entry in data_dir.read_dir().map_err(Error::file(data_dir))?.flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(LINK);
        if is_ours && matches!(entry.path().try_exists(), Ok(false)) {
            fs::remove_file(entry.path()).ok();
        }
    }
    let link = data_dir.join(format!("{LINK}{}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ")));
    let target = backup.canonicalize().map_err(Error::file(backup))?;
    // A backup is needed most when the store's own disk is full.
    if let Err(error) = lockgate_system::symlink(target, &link) {
        tracing::warn!(%error, "servers are not kept from this backup");
    }
    Ok(())
}

/// Makes the backup in `from` the store. Nothing is replaced until the backup has verified.
pub async fn restore(
    config: &StoreConfig,
    from: &Path,
    replace: bool,
) -> Result<Restored, BackupError> {
    let folder = &config.data_dir;
    if !from.join(COPY).is_file() {
        return Err(BackupError::NoBackup(from.to_owned()));
    }
    open::make_data_dir(folder)?;
    let _lock = open::lock(folder)?;
    if !replace && folder.join(DATABASE).exists() {
        return Err(BackupError::Occupied(folder.clone()));
    }

    let stage = Stage::new(folder.join("restoring"))?;
    copy(&from.join(COPY), &stage.0.join(DATABASE))?;
    let secret = [from, folder].map(|it| it.join(SECRET)).into_iter().find(|it| it.exists());
    if let Some(secret) = &secret {
        copy(secret, &stage.0.join(SECRET))?;
    }
    // A store is often replaced because it can no longer be read.
    let carried = Carried::read(&folder.join(DATABASE)).ok();
    let marked = mark::read(&folder.join(MARK)).ok().flatten().map(|(index, _)| index + 1);
    let known = marked.max(carried.as_ref().map(|it| it.size));
    let is_whole = carried.as_ref().is_some_and(|it| it.is_whole(marked));
    // Apart, so that a damaged log does not also cost the revocations.
    let redo = carried.as_ref().and_then(|_| Redo::read(&folder.join(DATABASE)).ok());
    let staged = StoreConfig { data_dir: stage.0.clone(), ..config.clone() };
    let (records, denied) = revive(&staged, carried, redo.as_ref(), known).await?;
    let has_carried = is_whole && redo.is_some_and(|it| it.reaches_back_to(records));
    let ready = stage.0.join("ready");
    snapshot(&stage.0.join(DATABASE), &ready)?;

    let replaced = move_aside(folder)?;
    if secret.is_some() {
        rename(&stage.0.join(SECRET), &folder.join(SECRET))?;
    }
    rename(&ready, &folder.join(DATABASE))?;
    Ok(Restored { records, denied, has_carried, replaced })
}

/// Verifies a copy, and ends all in it that may have been spent since it was made. `known` is how
/// many records the log has had.
async fn revive(
    config: &StoreConfig,
    carried: Option<Carried>,
    redo: Option<&Redo>,
    known: Option<u64>,
) -> Result<(u64, u64), BackupError> {
    let store = Store::open(config, Access::Offline)?;
    let verification = store.upkeep.verify(OFFLINE_ACTOR.into(), |_, _| {}).await?;
    if let Some(fault) = verification.fault {
        return Err(BackupError::Unverified(fault));
    }
    let records = verification.size;
    let denied = store.write(move |tx| {
        let denied =
            went_back::halt(tx, Record::of(Event::StoreRestored).by(OFFLINE_ACTOR), known)?;
        carried.map_or(Ok(()), |it| it.apply(tx, records)).map(|()| denied)
    });
    let denied = denied.await?;
    if let Some(redo) = redo {
        redo.apply(&store).await?;
    }
    store.feed.checkpoint().await?;
    Ok((records, denied))
}

/// Moves whatever a store has left in `folder` into a folder of its own.
fn move_aside(folder: &Path) -> Result<Option<PathBuf>, Error> {
    let files = ["", "-wal", "-shm"].map(|suffix| format!("{DATABASE}{suffix}"));
    let files = files.into_iter().chain([MARK.to_owned()]);
    let files: Vec<_> = files.filter(|name| folder.join(name).exists()).collect();
    let secret = folder.join(SECRET);
    if files.is_empty() && !secret.exists() {
        return Ok(None);
    }
    let aside = folder.join(Timestamp::now().strftime("replaced-%Y%m%dT%H%M%S%.3fZ").to_string());
    private_folder(&aside)?;
    if secret.exists() {
        copy(&secret, &aside.join(SECRET))?;
    }
    files.iter().try_for_each(|name| rename(&folder.join(name), &aside.join(name)))?;
    Ok(Some(aside))
}

/// A folder to work in, which is removed when it is dropped.
struct Stage(PathBuf);

impl Stage {
    fn new(path: PathBuf) -> Result<Self, Error> {
        // A restore that was killed has left its own.
        fs::remove_dir_all(&path).ok();
        private_folder(&path).map(|()| Self(path))
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

/// Writes the database as one file. It is one read transaction, so it keeps no writer waiting.
fn snapshot(database: &Path, to: &Path) -> Result<(), Error> {
    let file = open::private_file(to)?;
    // SQLite would take a relative name that begins with `file:` for a URI.
    let name = std::path::absolute(to).map_err(Error::file(to))?.to_string_lossy().into_owned();
    Sqlite::new(database.to_owned()).connect()?.execute("VACUUM INTO ?1", &[&name])?;
    file.sync_all().map_err(Error::file(to))
}

fn private_folder(path: &Path) -> Result<(), Error> {
    lockgate_system::private_folder().create(path).map_err(Error::file(path))
}

fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    let mut source = File::open(from).map_err(Error::file(from))?;
    let mut copy = open::private_file(to)?;
    std::io::copy(&mut source, &mut copy).and_then(|_| copy.sync_all()).map_err(Error::file(to))
}

fn rename(from: &Path, to: &Path) -> Result<(), Error> {
    fs::rename(from, to).and_then(|()| lockgate_system::flush_name(to)).map_err(Error::file(to))
}
