//! Appending to a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::retry::Failure;

/// Opens the file anew each time, so that it can be rotated by renaming it.
pub(super) async fn append(path: &Path, lines: Vec<u8>) -> Result<(), Failure> {
    let mut options = lockgate_system::private_file();
    options.read(true).append(true).create(true);
    let owned = path.to_owned();
    on_disk(path, move || append_to(options.open(owned)?, &lines)).await
}

/// Does blocking work on the file at `path`.
pub(crate) async fn on_disk(
    path: &Path,
    work: impl FnOnce() -> io::Result<()> + Send + 'static,
) -> Result<(), Failure> {
    let done = tokio::task::spawn_blocking(work).await.map_err(Failure::passing)?;
    done.map_err(|error| Failure::passing(format_args!("cannot write {}: {error}", path.display())))
}

fn append_to(mut file: File, lines: &[u8]) -> io::Result<()> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return file.write_all(lines);
    }
    // A crash or a full disk may have left half a line, which must not spoil the next.
    let mut last = *b"\n";
    if let Some(end) = metadata.len().checked_sub(1) {
        file.seek(SeekFrom::Start(end))?;
        file.read_exact(&mut last)?;
    }
    if last != *b"\n" {
        file.write_all(b"\n")?;
    }
    file.write_all(lines)?;
    file.sync_data()
}
