//! Where the broker acts: in the folders that a server is given, but for the gateway's files.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use std::{io, thread};

use landlock::ABI;

use crate::Plan;
use crate::confined::Bounds;
use crate::confined::rules::entries;

/// An editor may save the policy under a random name, and then rename it. A server that opened that
/// file meanwhile would keep it, so another program's new entry must first have stood for this long.
const SETTLING: Duration = Duration::from_secs(2);
const MOST_ADMITTED: usize = 10_000;
/// What a command loads when it is given no `--config`.
const DEFAULT_CONFIG: &str = "lockgate.toml";

pub(in crate::confined) struct Reach {
    plan: Plan,
    bounds: Bounds,
    /// The server's working folder and those in its arguments, as far as Landlock closes them.
    given: Vec<PathBuf>,
    /// The device and inode of each entry of a closed folder that Landlock grants.
    granted: HashSet<(u64, u64)>,
    /// Entries of closed folders that are known to be nobody's draft.
    admitted: HashSet<PathBuf>,
}

#[derive(PartialEq)]
pub(super) enum Standing {
    /// It is in no given folder.
    Outside,
    /// It is the gateway's, or leads there.
    Barred,
    /// Landlock grants it.
    Granted,
    /// Only the broker can.
    Brokered,
}

impl Reach {
    /// Returns nothing if the server needs no broker, or can have none.
    pub(in crate::confined) fn of(plan: &Plan, abi: ABI) -> io::Result<Option<Self>> {
        // Before Linux 5.19, a signal could make a call be performed twice.
        if abi < ABI::V2 {
            return Ok(None);
        }
        let mut reach = Self {
            plan: plan.clone(),
            bounds: Bounds::of_gateway(plan)?.with_system(),
            given: Vec::new(),
            granted: HashSet::new(),
            admitted: HashSet::new(),
        };
        let named = plan.args.iter().map(|arg| plan.cwd.join(arg)).chain([plan.cwd.clone()]);
        for folder in named.filter_map(|path| path.canonicalize().ok()) {
            if reach.is_closed(&folder) && reach.survey(&folder) {
                reach.given.push(folder);
            }
        }
        Ok((!reach.given.is_empty()).then_some(reach))
    }

    /// `opens` says that the file at `path` is used, and its folder not changed.
    pub(super) fn standing(&self, path: &Path, opens: bool) -> Standing {
        if !self.given.iter().any(|folder| path.starts_with(folder)) {
            return Standing::Outside;
        }
        let top = self.top(path);
        if !self.bounds.leaves_free(top) || top.ends_with(DEFAULT_CONFIG) {
            return Standing::Barred;
        }
        let is_granted = identity(top).is_some_and(|it| self.granted.contains(&it));
        if is_granted && (opens || top != path) { Standing::Granted } else { Standing::Brokered }
    }

    /// Waits until `path` cannot be on its way to becoming one of the gateway's files, and says
    /// whether it is still free then.
    pub(super) fn admit(&mut self, path: &Path) -> bool {
        let top = self.top(path);
        if self.admitted.contains(top) {
            return true;
        }
        if let Ok(found) = top.symlink_metadata() {
            // No program can set this time back.
            let changed = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
            let age = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(changed);
            thread::sleep(SETTLING.saturating_sub(age));
        }
        // A link on the way to the config may lead here by now.
        if !Bounds::of_gateway(&self.plan).is_ok_and(|now| now.leaves_free(top)) {
            return false;
        }
        if self.admitted.len() >= MOST_ADMITTED {
            self.admitted.clear();
        }
        self.admitted.insert(top.to_owned());
        true
    }

    /// The entry of a closed folder that is or holds `path`. Nothing in a free one is the gateway's.
    fn top<'a>(&self, path: &'a Path) -> &'a Path {
        let is_top = |place: &&Path| place.parent().is_some_and(|it| self.bounds.closes(it));
        path.ancestors().find(is_top).unwrap_or(path)
    }

    fn is_closed(&self, folder: &Path) -> bool {
        self.bounds.closes(folder) && !self.bounds.hides(folder) && !self.bounds.freezes(folder)
    }

    /// Notes what is in a closed folder. Returns whether a path in it can be judged by its text.
    fn survey(&mut self, folder: &Path) -> bool {
        let listed: HashSet<_> = entries(folder).collect();
        for entry in &listed {
            // Where case is ignored, `POLICY.TOML` would be the policy.
            let alias = in_other_case(entry);
            if !listed.contains(&alias) && identity(&alias).is_some() {
                return false;
            }
            if self.bounds.leaves_free(entry) {
                self.granted.extend(identity(entry));
                self.admitted.insert(entry.clone());
            } else if self.is_closed(entry) && !self.survey(entry) {
                return false;
            }
        }
        true
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    // Landlock keeps the inodes that it grants, so that their numbers are not used again.
    let found = path.symlink_metadata().ok().filter(|it| !it.is_symlink())?;
    Some((found.dev(), found.ino()))
}

fn in_other_case(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().as_bytes().iter();
    let name = name.map(|byte| if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { *byte });
    path.with_file_name(OsStr::from_bytes(&Vec::from_iter(name)))
}
