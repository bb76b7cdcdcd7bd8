//! What Landlock lets a server reach.
//!
//! Landlock only grants, and a right on a folder holds for all beneath it. So a folder that holds
//! something of the gateway's is granted entry by entry, and the rest is left to the broker.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath,
    Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use lockgate_config::Sandbox;
use rustix::fs::{FileType, Mode, OFlags, fstat, open};

use super::{Bounds, Result};
use crate::Plan;
use crate::environment::AUTHORITIES;

/// What programs read in order to start. Most of `/etc` is left out: services keep secrets there.
const SYSTEM: &str = "
    /bin /lib /lib32 /lib64 /nix/store /sbin /usr
    /dev/random /dev/urandom /dev/zero
    /etc/alternatives /etc/ca-certificates /etc/gai.conf /etc/gitconfig /etc/group /etc/host.conf
    /etc/hosts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/nsswitch.conf /etc/os-release
    /etc/passwd /etc/pki/ca-trust /etc/pki/tls/certs /etc/resolv.conf /etc/services
    /etc/ssl/cert.pem /etc/ssl/certs /etc/ssl/openssl.cnf /etc/timezone
    /proc/cpuinfo /proc/meminfo /proc/self /proc/stat /sys/devices/system/cpu /sys/fs/cgroup";

/// How the names in `/dev` begin that a server without a sandbox may use. The last three are GPUs.
const DEVICES: &[&str] = &["full", "random", "shm", "urandom", "zero", "dri", "kfd", "nvidia"];

const DNS: u16 = 53;
const LARGEST_BUNDLE: u64 = 16 << 20;

struct Rules {
    ruleset: RulesetCreated,
    abi: ABI,
}

/// Leaves this thread all but what is within the bounds, or leads round them.
pub(super) fn standard(bounds: &Bounds, abi: ABI) -> Result {
    let mut rules = Rules::new(abi, BitFlags::EMPTY)?;
    // A program must be able to list its folder, which often holds `data_dir`.
    rules.add(Path::new("/"), AccessFs::ReadDir.into())?;
    rules.grant(Path::new("/"), rules.write(), &bounds.with_system())?;
    for device in entries(Path::new("/dev")) {
        let name = device.file_name().and_then(OsStr::to_str).unwrap_or_default();
        if DEVICES.iter().any(|start| name.starts_with(start)) {
            rules.grant(&device, rules.write(), bounds)?;
        }
    }
    rules.enforce()
}

/// Leaves this thread only what `sandbox` grants, and what a program needs to start.
pub(super) fn sandbox(sandbox: &Sandbox, plan: &Plan, bounds: &Bounds, abi: ABI) -> Result {
    let mut rules = Rules::with_ports(abi, &sandbox.ports)?;
    let read = AccessFs::from_read(abi);
    for (paths, rights) in [(&sandbox.read, read), (&sandbox.write, rules.write())] {
        for path in paths {
            rules.grant(&resolve_grant(path, bounds)?, rights, bounds)?;
        }
    }
    let needed = SYSTEM.split_whitespace().map(PathBuf::from).chain([find_program(plan)]);
    for path in needed.filter_map(|path| path.canonicalize().ok()) {
        rules.grant(&path, read, bounds)?;
    }
    let named = AUTHORITIES.split_whitespace().filter_map(|name| plan.env.get(OsStr::new(name)));
    for path in named.flat_map(std::env::split_paths) {
        rules.grant_certificates(&path, bounds)?;
    }
    rules.enforce()
}

pub(super) fn confines_udp(abi: ABI) -> bool {
    AccessNet::from_all(abi).contains(AccessNet::ConnectSendUdp)
}

impl Rules {
    fn new(abi: ABI, network: BitFlags<AccessNet>) -> Result<Self> {
        let mut ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(abi))?;
        if !network.is_empty() {
            ruleset = ruleset.handle_access(network)?;
        }
        if !Scope::from_all(abi).is_empty() {
            ruleset = ruleset.scope(Scope::from_all(abi))?;
        }
        let mut rules = Self { ruleset: ruleset.create()?, abi };
        rules.add(Path::new("/dev/null"), rules.write())?;
        Ok(rules)
    }

    /// Without `ports`, a server has no sockets of the internet, or a network of its own.
    fn with_ports(abi: ABI, ports: &[u16]) -> Result<Self> {
        if ports.is_empty() {
            return Self::new(abi, BitFlags::EMPTY);
        }
        if AccessNet::from_all(abi).is_empty() {
            return Err("`ports` without `hosts` needs Linux 6.7 or later; add `hosts`".into());
        }
        let mut rules = Self::new(abi, AccessNet::from_all(abi))?;
        for port in ports.iter().chain([&DNS]) {
            (&mut rules.ruleset).add_rule(NetPort::new(*port, AccessNet::ConnectTcp))?;
        }
        if confines_udp(abi) {
            (&mut rules.ruleset).add_rule(NetPort::new(DNS, AccessNet::ConnectSendUdp))?;
            // Port 0 stands for the one that the kernel picks to send from.
            (&mut rules.ruleset).add_rule(NetPort::new(0, AccessNet::BindUdp))?;
        }
        Ok(rules)
    }

    fn write(&self) -> BitFlags<AccessFs> {
        AccessFs::from_all(self.abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar)
    }

    /// Gives as much of `rights` beneath `path` as the bounds allow.
    fn grant(&mut self, path: &Path, rights: BitFlags<AccessFs>, bounds: &Bounds) -> Result {
        if bounds.hides(path) {
            return Ok(());
        }
        let read = rights & AccessFs::from_read(self.abi);
        let rights = if bounds.freezes(path) { read } else { rights };
        // A folder that cannot be listed still has these entries.
        let mut within: BTreeSet<_> = bounds.ways_from(path).collect();
        if !bounds.hides_within(path) {
            if within.is_empty() || rights == read {
                return self.add(path, rights);
            }
            self.add(path, read)?;
        }
        within.extend(entries(path));
        within.iter().try_for_each(|entry| self.grant(entry, rights, bounds))
    }

    /// Lets a file of certificates be read, or those in a folder. Keys often lie beside them.
    fn grant_certificates(&mut self, path: &Path, bounds: &Bounds) -> Result {
        let Ok(path) = path.canonicalize() else { return Ok(()) };
        if path.is_dir() {
            self.grant(&path, AccessFs::ReadDir.into(), bounds)?;
        }
        let files = entries(&path).filter_map(|entry| entry.canonicalize().ok());
        for file in files.chain([path.clone()]).filter(|file| holds_only_certificates(file)) {
            self.grant(&file, AccessFs::ReadFile.into(), bounds)?;
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> Result {
        let Some((file, kind)) = open_exactly(path) else { return Ok(()) };
        let rights = match kind {
            // A link counts where it leads, which is granted or not in its own right.
            FileType::Symlink => return Ok(()),
            FileType::Directory => rights,
            _ => rights & AccessFs::from_file(self.abi),
        };
        if rights.is_empty() {
            return Ok(());
        }
        let added = (&mut self.ruleset).add_rule(PathBeneath::new(file, rights));
        // Landlock takes no rule for a file of the kernel's own, such as a mounted namespace.
        if let (Err(cause), FileType::Directory) = (added, kind) {
            return Err(format!("cannot grant {}: {cause}", path.display()).into());
        }
        Ok(())
    }

    fn enforce(self) -> Result {
        self.ruleset.restrict_self()?;
        Ok(())
    }
}

/// Opens `path` unless a link is on the way: another server may have swapped one in just now.
fn open_exactly(path: &Path) -> Option<(OwnedFd, FileType)> {
    let file = open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let opened = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()?;
    let kind = FileType::from_raw_mode(fstat(&file).ok()?.st_mode);
    (opened == path).then_some((file, kind))
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn holds_only_certificates(file: &Path) -> bool {
    let is_small = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_BUNDLE);
    is_small
        && std::fs::read(file).is_ok_and(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            text.contains("CERTIFICATE-----") && !text.contains("PRIVATE KEY-----")
        })
}

/// The file that the program's name stands for in the server's `PATH`.
fn find_program(plan: &Plan) -> PathBuf {
    let is_executable = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let folders = plan.env.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
    let found = folders.map(|folder| folder.join(&plan.program)).find(is_executable);
    found.unwrap_or(plan.program.clone())
}

/// The config was checked for this when it was loaded, but a link may have moved since.
fn resolve_grant(path: &Path, bounds: &Bounds) -> Result<PathBuf, String> {
    let real =
        path.canonicalize().map_err(|cause| format!("cannot grant {}: {cause}", path.display()))?;
    if real.starts_with("/proc") || bounds.hides(&real) || bounds.hides_within(&real) {
        let path = path.display();
        return Err(format!("granting {path} would expose the gateway's own files or processes"));
    }
    Ok(real)
}
