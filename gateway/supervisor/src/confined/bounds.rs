//! The places that a server is kept from, as the disk is at its start.

use std::io;
use std::path::{Path, PathBuf};

use lockgate_config::Trail;

use super::mounts::Mounts;
use crate::Plan;

/// Whoever can change these, or talk to the service managers among them, has code run unconfined.
const SYSTEM: &str = "
    /bin /boot /etc /lib /lib32 /lib64 /proc /sbin /sys /var/spool/cron
    /usr/bin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/sbin /usr/local/bin /usr/local/sbin
    /run/dbus /run/systemd/private /run/systemd/system";

/// The same in a home folder: what a login, a shell or git runs.
const STARTUP: &str = "
    .bash_aliases .bash_login .bash_logout .bash_profile .bashrc .pam_environment .profile
    .xprofile .xsessionrc .zlogin .zlogout .zprofile .zshenv .zshrc
    .config/autostart .config/environment.d .config/fish .config/git .config/systemd
    .gitconfig .ssh";

/// How editors and scripts go on after a file's name, to name its draft or its backup.
const DRAFT_ENDINGS: &[&str] = &["~", "#", ".bak", ".new", ".sw", ".tmp", "___"];

/// Every path has its links resolved, and is here once for each mount that shows it.
#[derive(Clone, Default)]
pub(super) struct Bounds {
    /// Neither read nor changed.
    hidden: Vec<PathBuf>,
    /// Those of `hidden` that are files, whose drafts and backups are hidden with them.
    edited: Vec<PathBuf>,
    /// Not changed.
    frozen: Vec<PathBuf>,
    /// Not replaced: the links and folders on the way to the others.
    pinned: Vec<PathBuf>,
    mounts: Mounts,
}

impl Bounds {
    /// The gateway's files and its executable.
    pub(super) fn of_gateway(plan: &Plan) -> io::Result<Self> {
        let mut bounds = Self { mounts: Mounts::read()?, ..Self::default() };
        for path in &plan.private_paths {
            bounds.hide(path);
            // The secret or the database may be a link that leads out of `data_dir`.
            for entry in path.read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                    bounds.hide(&entry.path());
                }
            }
        }
        for path in plan.trusted_paths.iter().chain([&std::env::current_exe()?]) {
            bounds.freeze(path);
        }
        // This closes the home to new entries, so it is done where that has a stand-in anyway.
        if let Some(home) = &plan.real_home {
            STARTUP.split_whitespace().for_each(|name| bounds.freeze(&home.join(name)));
        }
        Ok(bounds)
    }

    /// These, and the parts of the system through which a server could get at them.
    pub(super) fn with_system(&self) -> Self {
        let mut bounds = self.clone();
        // Disks hold the files, and a terminal what the operator types.
        bounds.hide(Path::new("/dev"));
        SYSTEM.split_whitespace().for_each(|path| bounds.freeze(Path::new(path)));
        let session = PathBuf::from(format!("/run/user/{}", rustix::process::getuid().as_raw()));
        bounds.freeze(&session.join("bus"));
        bounds.freeze(&session.join("systemd"));
        bounds
    }

    pub(super) fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
            || self.edited.iter().any(|file| is_draft_of(file, path))
    }

    pub(super) fn freezes(&self, path: &Path) -> bool {
        self.frozen.iter().any(|frozen| path.starts_with(frozen))
    }

    pub(super) fn hides_within(&self, folder: &Path) -> bool {
        self.hidden.iter().any(|hidden| step(folder, hidden).is_some())
    }

    /// The entries of `folder` that are, or lead to, a place in here. While it has one, no entry of
    /// it may be made, removed or renamed.
    pub(super) fn ways_from(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let places = self.hidden.iter().chain(&self.frozen).chain(&self.pinned);
        places.filter_map(move |place| step(folder, place))
    }

    /// Whether a server may do as it likes in `folder`, which need not exist.
    pub(super) fn leaves_open(&self, folder: &Path) -> bool {
        let real = Trail::of(folder).end;
        !self.hides(&real) && !self.freezes(&real) && !self.closes(&real)
    }

    /// Whether Landlock can grant `folder` only entry by entry.
    pub(super) fn closes(&self, folder: &Path) -> bool {
        self.ways_from(folder).next().is_some()
    }

    /// Whether a server may read, make, replace and remove `path`, in which there is no link.
    pub(super) fn leaves_free(&self, path: &Path) -> bool {
        let is_pinned = self.pinned.iter().any(|pinned| pinned == path);
        !self.hides(path) && !self.freezes(path) && !self.closes(path) && !is_pinned
    }

    fn hide(&mut self, path: &Path) {
        let mut ends = self.follow(path);
        // A sink's `/dev/stdout` ends there. Landlock guards a process's entries by itself.
        ends.retain(|end| !end.starts_with("/proc"));
        self.edited.extend(ends.iter().filter(|end| end.is_file()).cloned());
        self.hidden.extend(ends);
    }

    fn freeze(&mut self, path: &Path) {
        let ends = self.follow(path);
        self.frozen.extend(ends);
    }

    /// Pins the way to `path`, and returns the names of its end.
    fn follow(&mut self, path: &Path) -> Vec<PathBuf> {
        let Trail { end, links, turns } = Trail::of(path);
        for place in links.iter().chain(&turns) {
            self.pinned.extend(self.mounts.names_of(place));
        }
        self.mounts.names_of(&end)
    }
}

/// The entry of `folder` that is or holds `place`.
fn step(folder: &Path, place: &Path) -> Option<PathBuf> {
    Some(folder.join(place.strip_prefix(folder).ok()?.components().next()?))
}

/// Whether `path` is beside `file` and named after it, as `.policy.toml.swp` is.
fn is_draft_of(file: &Path, path: &Path) -> bool {
    if file.parent() != path.parent() {
        return false;
    }
    let [original, name] = [file, path].map(|it| it.file_name().unwrap_or_default().display());
    let [original, name] = [original, name].map(|it| it.to_string());
    let marks = ['.', '#'];
    match name.trim_start_matches(marks).strip_prefix(original.trim_start_matches(marks)) {
        // `tokenizer.py` has nothing to do with `token`.
        Some(ending) if file.extension().is_none() => {
            DRAFT_ENDINGS.iter().any(|known| ending.starts_with(known))
        }
        Some(_) => true,
        None => false,
    }
}
