//! Windows. A new file has the access list of its folder, which in a user's profile is private.
#![expect(missing_docs, reason = "each is described with its counterpart for Unix")]

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
pub use std::os::windows::fs::symlink_dir as symlink;
use std::os::windows::io::AsHandle;
use std::path::Path;
use std::time::{Duration, SystemTime};

use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};
pub use tokio::signal::windows::{CtrlClose as Signal, ctrl_close as catch_hangup};

use crate::{Space, require_unix};

pub fn private_folder() -> DirBuilder {
    DirBuilder::new()
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn flush_name(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn copy_access(from: &File, to: &File) -> io::Result<()> {
    to.set_permissions(from.metadata()?.permissions())
}

pub fn last_change(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok()
}

pub fn forbid_core_dumps() {}

pub fn catch_stops() -> io::Result<(CtrlC, CtrlBreak)> {
    Ok((ctrl_c()?, ctrl_break()?))
}

pub fn discard_typeahead() {}

pub fn is_stdout_a_file() -> io::Result<bool> {
    let stdout = File::from(io::stdout().as_handle().try_clone_to_owned()?);
    // A pipe and a console have no time of change.
    Ok(stdout.metadata().is_ok_and(|it| it.modified().is_ok_and(|it| it > SystemTime::UNIX_EPOCH)))
}

// Only a gateway, or a command on its files, needs the rest.

pub fn copy_owner(_: &Path, _: &Path) -> io::Result<()> {
    require_unix()
}

pub fn file_id(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

pub fn space(_: &Path) -> Option<Space> {
    None
}

pub fn allocate(_: &File, _: u64) -> io::Result<()> {
    require_unix()
}

pub fn uptime() -> Duration {
    Duration::ZERO
}

pub fn raise_open_files_limit() -> io::Result<()> {
    require_unix()
}

pub fn open_files_limit() -> usize {
    usize::MAX
}

#[derive(Debug)]
pub struct Unseen;

impl Unseen {
    pub fn begin() -> io::Result<Self> {
        require_unix().map(|()| Self)
    }
}
