//! Folders that only their owner can enter.

use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use lockgate_config::connect::HOOK_FOLDER;
use lockgate_system::private_folder;
use tempfile::{Builder, TempDir};

/// A new folder in `parent`, which is removed when it is dropped.
pub(crate) fn folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    let mut builder = Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}

/// The folder for this user's keys and records, which the hook's settings hide from the model.
pub(crate) fn own_folder() -> Result<PathBuf> {
    Ok(env::home_dir().context("there is no home folder")?.join(HOOK_FOLDER))
}

/// Makes `folder`, and those above it, unless they are there.
pub(crate) fn make(folder: &Path) -> io::Result<()> {
    private_folder().recursive(true).create(folder)
}
