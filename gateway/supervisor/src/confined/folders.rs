//! Stand-ins for the home and temporary folders, where a server could make nothing in the real ones.
//!
//! That is so once they hold one of the gateway's files, however deep. But `npx` makes `~/.npm`, and
//! many a server a folder of its own.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Bounds;
use crate::Plan;

/// Where the stand-in is within the real home. Like that, it is shared by servers, and lasts.
const STAND_IN: &str = ".local/state/lockgate-servers";
/// The folders of a home in which programs also make their own. Each comes after its parent.
const SHARED: &[&str] = &["", ".cache", ".config", ".local", ".local/share", ".local/state"];

/// Points the server's `TMPDIR` and `HOME` at folders that it can use. Returns one that is to be
/// removed after the server's end. Where none can be made, the server may still do without.
pub(super) fn provide(plan: &mut Plan, bounds: &Bounds) -> Option<TempDir> {
    let is_usable = |folder: &Path| folder.is_dir() && bounds.leaves_open(folder);
    let mut scratch = None;

    let temporary = variable(plan, "TMPDIR").unwrap_or("/tmp".into());
    if !is_usable(&temporary) {
        scratch = make_scratch(&temporary, bounds);
        plan.env.extend(scratch.iter().map(|it| ("TMPDIR".into(), it.path().into())));
    }

    let home = variable(plan, "HOME").or_else(std::env::home_dir);
    if home.as_deref().is_some_and(is_usable) {
        return scratch;
    }
    let lasting = home.iter().filter(|home| home.is_dir()).map(|home| home.join(STAND_IN));
    let mut lasting = lasting.filter(|folder| bounds.leaves_open(folder));
    let stand_in = match lasting.find(|folder| make_folder(folder)) {
        Some(folder) => folder,
        None => {
            scratch = scratch.or_else(|| make_scratch(&temporary, bounds));
            scratch.as_ref()?.path().join("home")
        }
    };
    make_folder(&stand_in);
    plan.env.insert("HOME".into(), stand_in.into());
    plan.real_home = home.filter(|home| !bounds.hides(home));
    scratch
}

/// Gives the stand-in a link to each entry of the real home, so that settings are still found.
/// Several servers may be at this at once, so no failure counts.
pub(super) fn furnish_home(plan: &Plan, bounds: &Bounds) {
    let (Some(real_home), Some(home)) = (&plan.real_home, variable(plan, "HOME")) else { return };
    let is_closed = |name: &&&str| name.is_empty() || !bounds.leaves_open(&real_home.join(name));
    for name in SHARED.iter().filter(is_closed) {
        let (real, stand_in) = (real_home.join(name), home.join(name));
        // It is a link if the real one was open at an earlier start.
        if stand_in.read_link().is_ok_and(|target| target == real) {
            let _ = fs::remove_file(&stand_in);
        }
        make_folder(&stand_in);
        for entry in stand_in.read_dir().into_iter().flatten().flatten() {
            let link = entry.path();
            let is_ours = link.read_link().is_ok_and(|it| it == real.join(entry.file_name()));
            // A link to what has gone would keep a program from making it again.
            if is_ours && !link.exists() {
                let _ = fs::remove_file(link);
            }
        }
        for entry in real.read_dir().into_iter().flatten().flatten() {
            let _ = symlink(entry.path(), stand_in.join(entry.file_name()));
        }
    }
}

fn variable(plan: &Plan, name: &str) -> Option<PathBuf> {
    let value = plan.env.get(OsStr::new(name)).filter(|value| !value.is_empty())?;
    Some(plan.cwd.join(value))
}

fn make_folder(path: &Path) -> bool {
    DirBuilder::new().recursive(true).mode(0o700).create(path).is_ok()
}

fn make_scratch(temporary: &Path, bounds: &Bounds) -> Option<TempDir> {
    const PREFIX: &str = "lockgate-server-";
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX).permissions(Permissions::from_mode(0o700));
    let parents = [temporary, Path::new("/tmp"), Path::new("/var/tmp")].into_iter();
    let mut parents = parents.filter(|parent| bounds.leaves_open(&parent.join(PREFIX)));
    parents.find_map(|parent| builder.tempdir_in(parent).ok())
}
