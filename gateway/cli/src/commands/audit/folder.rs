//! Saving several files, so that all are there or none.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::private;

/// Has `fill` gather the files in a folder beside `out`, and then renames that.
pub(super) async fn save_whole<T>(
    out: &Path,
    fill: impl AsyncFnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let cannot_write = || format!("cannot write to {}", out.display());
    let destination = vacant(out).with_context(cannot_write)?;
    let parent = destination.parent().with_context(cannot_write)?;
    let staging =
        fs::create_dir_all(parent).and_then(|()| private::folder(parent, ".lockgate-export-"));
    let staging = staging.with_context(cannot_write)?;
    let filled = fill(staging.path()).await?;
    // This replaces an empty folder, and fails on one that has been filled meanwhile.
    fs::rename(staging.path(), &destination).with_context(cannot_write)?;
    let _ = staging.keep();
    lockgate_system::flush_name(&destination).with_context(cannot_write)?;
    Ok(filled)
}

fn vacant(out: &Path) -> Result<PathBuf> {
    match fs::read_dir(out).map(|mut entries| entries.next()) {
        Ok(None) => Ok(fs::canonicalize(out)?),
        Ok(Some(_)) => bail!("it is not empty, and an export never overwrites; name a new folder"),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(std::path::absolute(out)?),
        Err(error) => Err(error.into()),
    }
}
