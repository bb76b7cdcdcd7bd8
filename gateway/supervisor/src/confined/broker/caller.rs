//! The thread that has made a system call, as `/proc` shows it.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use lockgate_config::Trail;
use rustix::fs::Mode;

pub(super) struct Caller(PathBuf);

/// The lines of a thread's status that decide what it may do with a file.
#[derive(PartialEq)]
pub(super) struct Credentials(Vec<String>);

/// What a call does with a symbolic link at the end of its path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastLink {
    Followed,
    Kept,
    /// It is kept, and a slash may come after it.
    KeptOrFolder,
}

impl Caller {
    pub(super) fn new(thread: u32) -> Self {
        Self(format!("/proc/{thread}").into())
    }

    /// The path at `address`, as it was written.
    pub(super) fn text(&self, address: u64) -> Option<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        // The read ends early where the memory does.
        let length = File::open(self.0.join("mem")).ok()?.read_at(&mut bytes, address).ok()?;
        let text = CStr::from_bytes_until_nul(&bytes[..length]).ok()?;
        Some(OsStr::from_bytes(text.to_bytes()).into())
    }

    /// Where the path at `address` leads from the open `folder`. The result may be out of date at
    /// once, so it is judged and used as it stands, with no link followed.
    pub(super) fn path(&self, folder: u64, address: u64, last: LastLink) -> Option<PathBuf> {
        let text = self.text(address)?;
        let bytes = text.as_os_str().as_bytes();
        let name = bytes.rsplit(|byte| *byte == b'/').find(|name| !name.is_empty())?;
        if name == b"." || name == b".." {
            return None;
        }
        let whole = match folder as i32 {
            _ if text.is_absolute() => text.clone(),
            libc::AT_FDCWD => self.0.join("cwd").read_link().ok()?.join(&text),
            folder => self.0.join(format!("fd/{folder}")).read_link().ok()?.join(&text),
        };
        let path = match last {
            LastLink::Followed => resolve(&whole)?,
            _ => resolve(whole.parent()?)?.join(OsStr::from_bytes(name)),
        };
        let is_no_folder = || path.symlink_metadata().is_ok_and(|it| !it.is_dir());
        if bytes.ends_with(b"/") && (last != LastLink::KeptOrFolder || is_no_folder()) {
            return None;
        }
        Some(path)
    }

    /// A caller that has given up rights must not get them back from the broker.
    pub(super) fn umask_if_it_has(&self, credentials: &Credentials) -> Option<Mode> {
        let status = read_status(&self.0)?;
        let root = self.0.join("root").read_link().ok()?;
        if Credentials::of(&status) != *credentials || root != Path::new("/") {
            return None;
        }
        let umask = status.lines().find_map(|line| line.strip_prefix("Umask:"))?;
        u32::from_str_radix(umask.trim(), 8).ok().map(Mode::from_raw_mode)
    }
}

impl Credentials {
    pub(super) fn own() -> Option<Self> {
        Some(Self::of(&read_status(Path::new("/proc/thread-self"))?))
    }

    fn of(status: &str) -> Self {
        let keys = ["Uid:", "Gid:", "Groups:", "CapEff:"];
        let lines = status.lines().filter(|line| keys.iter().any(|key| line.starts_with(key)));
        Self(lines.map(String::from).collect())
    }
}

fn read_status(thread: &Path) -> Option<String> {
    // A thread's name may hold any byte, but a line break in it is escaped.
    Some(String::from_utf8_lossy(&fs::read(thread.join("status")).ok()?).into_owned())
}

fn resolve(path: &Path) -> Option<PathBuf> {
    let Trail { end, links, turns } = Trail::of(path);
    // `/proc/self` would be the supervisor here.
    let is_true = !links.iter().any(|link| link.starts_with("/proc"));
    (path.is_absolute() && is_true && turns.iter().all(|turn| turn.is_dir())).then_some(end)
}
