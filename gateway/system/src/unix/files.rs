//! Files: who may read them, and making them last.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, chown, fchown};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{FallocateFlags, XattrFlags, fallocate, fgetxattr, fsetxattr, statvfs};

use crate::Space;

/// Where Linux keeps a file's access control list.
const ACL: &str = "system.posix_acl_access";

/// Makes folders that only their owner can enter.
pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// Makes files that only their owner can read.
pub fn private_file() -> OpenOptions {
    OpenOptions::new().mode(0o600).clone()
}

/// Makes the name of a new file last, by flushing its folder.
pub fn flush_name(file: &Path) -> io::Result<()> {
    File::open(file.with_file_name("."))?.sync_all()
}

/// Lets the same people read and write `to` as `from`.
pub fn copy_access(from: &File, to: &File) -> io::Result<()> {
    let metadata = from.metadata()?;
    fchown(to, Some(metadata.uid()), Some(metadata.gid()))?;
    let mut acl = vec![0; 1 << 16];
    if let Ok(length) = fgetxattr(from, ACL, &mut acl[..]) {
        fsetxattr(to, ACL, &acl[..length], XattrFlags::empty())?;
    }
    to.set_permissions(metadata.permissions())
}

/// Gives `to` the owner of `from`.
pub fn copy_owner(from: &Path, to: &Path) -> io::Result<()> {
    chown(to, Some(from.metadata()?.uid()), None)
}

/// What tells a file from another that takes its name: its device and its inode.
pub fn file_id(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// When its inode last changed, which no program can set back.
pub fn last_change(file: &Metadata) -> Option<SystemTime> {
    let time = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    UNIX_EPOCH.checked_add(time)
}

/// None for a file system that does not tell.
pub fn space(folder: &Path) -> Option<Space> {
    let disk = statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(Space { size: disk.f_blocks * disk.f_frsize, available: disk.f_bavail * disk.f_frsize })
}

/// Takes room for `size` bytes without writing them, which not every file system can.
pub fn allocate(file: &File, size: u64) -> io::Result<()> {
    Ok(fallocate(file, FallocateFlags::empty(), 0, size)?)
}
