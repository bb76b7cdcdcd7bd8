//! Writing a file whole or not at all.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use lockgate_system::{copy_access, flush_name};
use tempfile::{Builder, NamedTempFile};

/// Replaces a file that a person keeps. The same people may read and write it afterwards.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A rename would not ask whether the file may be written.
    let old = OpenOptions::new().append(true).open(path)?;
    let new = draft(path)?;
    copy_access(&old, new.as_file())?;
    finish(new, path, bytes)
}

/// Makes or replaces a file that only its owner can read.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    finish(draft(path)?, path, bytes)
}

fn draft(path: &Path) -> io::Result<NamedTempFile> {
    // A file that is named after one of the gateway's is closed to servers too.
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(".");
    Builder::new().prefix(&prefix).tempfile_in(path.with_file_name("."))
}

fn finish(mut draft: NamedTempFile, path: &Path, bytes: &[u8]) -> io::Result<()> {
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    flush_name(path)
}
