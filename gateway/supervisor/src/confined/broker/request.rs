//! The system calls that the broker can perform.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, ResolveFlags, fcntl_setfl, fstat, ftruncate,
    linkat, mkdirat, openat, openat2, renameat_with, symlinkat, unlinkat,
};
use rustix::io::{Errno, Result};
use seccompy::SeccompData;

use super::caller::Caller;
use super::caller::LastLink::{Followed, Kept, KeptOrFolder};

/// ARM64's C libraries do not name it.
const SYS_RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

pub(super) const CALLS: &[i64] = &[
    libc::SYS_openat,
    libc::SYS_truncate,
    libc::SYS_mkdirat,
    libc::SYS_unlinkat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_renameat2,
    SYS_RENAMEAT,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
];

/// Each place is an absolute path in which no link is followed.
pub(super) enum Request {
    Open(PathBuf, OFlags, Mode),
    Truncate(PathBuf, u64),
    MakeFolder(PathBuf, Mode),
    Remove(PathBuf, AtFlags),
    Symlink { content: PathBuf, at: PathBuf },
    Link(PathBuf, PathBuf),
    Rename(PathBuf, PathBuf, RenameFlags),
}

pub(super) enum Done {
    Changed,
    Opened { file: OwnedFd, closes_on_exec: bool },
}

impl Request {
    /// Returns nothing for a call that the broker does not perform, or cannot make out.
    pub(super) fn read(call: &SeccompData, caller: &Caller) -> Option<Self> {
        let (number, [a, b, c, d, e]) = with_folders(call);
        let mode = |bits: u64| Mode::from_raw_mode(bits as u32);
        Some(match number {
            libc::SYS_openat => {
                Self::open(caller, a, b, OFlags::from_bits_retain(c as u32), mode(d))?
            }
            libc::SYS_truncate => Self::Truncate(caller.path(HERE, a, Followed)?, b),
            libc::SYS_mkdirat => Self::MakeFolder(caller.path(a, b, KeptOrFolder)?, mode(c)),
            libc::SYS_unlinkat => {
                Self::Remove(caller.path(a, b, KeptOrFolder)?, AtFlags::from_bits_retain(c as u32))
            }
            libc::SYS_symlinkat => {
                Self::Symlink { content: caller.text(a)?, at: caller.path(b, c, Kept)? }
            }
            libc::SYS_linkat => {
                let last = if e as i32 & libc::AT_SYMLINK_FOLLOW == 0 { Kept } else { Followed };
                Self::Link(caller.path(a, b, last)?, caller.path(c, d, Kept)?)
            }
            // A whiteout is a device.
            libc::SYS_renameat2 if e as u32 & libc::RENAME_WHITEOUT == 0 => Self::Rename(
                caller.path(a, b, KeptOrFolder)?,
                caller.path(c, d, KeptOrFolder)?,
                RenameFlags::from_bits_retain(e as u32),
            ),
            _ => return None,
        })
    }

    fn open(caller: &Caller, folder: u64, text: u64, flags: OFlags, mode: Mode) -> Option<Self> {
        // Landlock lets any folder be opened, and any path be held.
        if flags.intersects(OFlags::DIRECTORY | OFlags::PATH) {
            return None;
        }
        let keeps =
            flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL);
        let path = caller.path(folder, text, if keeps { Kept } else { Followed })?;
        let is_a_file = match path.symlink_metadata() {
            Ok(found) => found.is_file(),
            Err(_) => flags.contains(OFlags::CREATE),
        };
        is_a_file.then_some(Self::Open(path, flags, mode))
    }

    /// The places that it reads or changes.
    pub(super) fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Open(path, ..)
            | Self::Truncate(path, _)
            | Self::MakeFolder(path, _)
            | Self::Remove(path, _)
            | Self::Symlink { at: path, .. } => vec![path],
            Self::Link(from, to) | Self::Rename(from, to, _) => vec![from, to],
        }
    }

    pub(super) fn perform(&self) -> Result<Done> {
        match self {
            Self::Open(path, flags, mode) => {
                let file = open_file(path, *flags, *mode)?;
                return Ok(Done::Opened { file, closes_on_exec: flags.contains(OFlags::CLOEXEC) });
            }
            Self::Truncate(path, length) => {
                ftruncate(open_file(path, OFlags::WRONLY, Mode::empty())?, *length)?;
            }
            Self::MakeFolder(path, mode) => {
                let (folder, name) = entry(path)?;
                mkdirat(folder, name, *mode)?;
            }
            Self::Remove(path, flags) => {
                let (folder, name) = entry(path)?;
                unlinkat(folder, name, *flags)?;
            }
            Self::Symlink { content, at } => {
                let (folder, name) = entry(at)?;
                symlinkat(content, folder, name)?;
            }
            Self::Link(from, to) => {
                let (from, to) = (entry(from)?, entry(to)?);
                linkat(from.0, from.1, to.0, to.1, AtFlags::empty())?;
            }
            Self::Rename(from, to, flags) => {
                let (from, to) = (entry(from)?, entry(to)?);
                renameat_with(from.0, from.1, to.0, to.1, *flags)?;
            }
        }
        Ok(Done::Changed)
    }
}

/// The working folder, as an argument.
const HERE: u64 = libc::AT_FDCWD as u64;

/// The same call in its latest form, which takes a folder before each path.
fn with_folders(call: &SeccompData) -> (i64, [u64; 5]) {
    let [a, b, c, d, e, _] = call.args;
    match i64::from(call.nr) {
        SYS_RENAMEAT => (libc::SYS_renameat2, [a, b, c, d, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => (libc::SYS_openat, [HERE, a, b, c, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_creat => {
            let flags = libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC;
            (libc::SYS_openat, [HERE, a, flags as u64, b, 0])
        }
        #[cfg(target_arch = "x86_64")]
        libc::SYS_mkdir => (libc::SYS_mkdirat, [HERE, a, b, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_unlink => (libc::SYS_unlinkat, [HERE, a, 0, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_rmdir => (libc::SYS_unlinkat, [HERE, a, libc::AT_REMOVEDIR as u64, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_symlink => (libc::SYS_symlinkat, [a, HERE, b, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_link => (libc::SYS_linkat, [HERE, a, HERE, b, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_rename => (libc::SYS_renameat2, [HERE, a, HERE, b, 0]),
        number => (number, [a, b, c, d, e]),
    }
}

/// The folder that holds `path`, and its name there. This fails if a link has been put on the way,
/// so what is used is the place that was judged.
fn entry(path: &Path) -> Result<(OwnedFd, &OsStr)> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::ACCESS)?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok((openat2(CWD, folder, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?, name))
}

fn open_file(path: &Path, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    let (folder, name) = entry(path)?;
    // A pipe that has been put in the file's place must not keep the broker waiting.
    let careful = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = openat(folder, name, flags | careful, mode)?;
    if FileType::from_raw_mode(fstat(&file)?.st_mode) != FileType::RegularFile {
        return Err(Errno::ACCESS);
    }
    fcntl_setfl(&file, flags)?;
    Ok(file)
}
