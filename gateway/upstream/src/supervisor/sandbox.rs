//! Confining this process, and all that it starts, with Landlock.

use std::error::Error;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::Plan;

/// The first version that confines TCP. Without it, the server does not start.
const REQUIRED: ABI = ABI::V4;
/// What is enforced where the kernel can: also signals, Unix sockets and UDP.
const WANTED: ABI = ABI::V10;

/// What programs read in order to start. Most of `/etc` is left out: services keep secrets there.
const SYSTEM: &str = "
    /bin /lib /lib32 /lib64 /nix/store /sbin /usr
    /dev/random /dev/urandom /dev/zero
    /etc/alternatives /etc/ca-certificates /etc/gai.conf /etc/gitconfig /etc/group /etc/host.conf
    /etc/hosts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/nsswitch.conf /etc/os-release
    /etc/passwd /etc/pki/ca-trust /etc/pki/tls/certs /etc/resolv.conf /etc/services
    /etc/ssl/cert.pem /etc/ssl/certs /etc/ssl/openssl.cnf /etc/timezone
    /proc/cpuinfo /proc/meminfo /proc/self /proc/stat /sys/devices/system/cpu /sys/fs/cgroup";

/// Returns the program to run.
pub(super) fn enter(plan: &Plan) -> Result<PathBuf, Box<dyn Error>> {
    let sandbox = plan.sandbox.clone().unwrap_or_default();
    let program = find_program(&plan.program).unwrap_or(plan.program.clone());
    let resolve = |path: &PathBuf| path.canonicalize().unwrap_or(path.clone());
    let private: Vec<PathBuf> = plan.private_paths.iter().map(resolve).collect();
    let granted = |paths: &[PathBuf]| -> Result<Vec<_>, _> {
        paths.iter().map(|path| grant(path, &private)).collect()
    };
    let mut read = granted(&sandbox.read)?;
    let mut write = granted(&sandbox.write)?;
    write.push("/dev/null".into());
    for path in SYSTEM.split_whitespace().map(Path::new).chain([&*program]) {
        add_all_but_private(path, &private, &mut read);
    }

    // A server that may connect somewhere needs UDP to look up names.
    let network = AccessNet::from_all(if sandbox.ports.is_empty() { WANTED } else { REQUIRED });
    let ports = sandbox.ports.iter().map(|port| NetPort::new(*port, AccessNet::ConnectTcp));
    let devices = AccessFs::MakeBlock | AccessFs::MakeChar;
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(REQUIRED))
        .and_then(|rules| rules.handle_access(AccessNet::from_all(REQUIRED)))
        .map_err(|_| "the kernel lacks Landlock with TCP rules, which takes Linux 6.7 or later")?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(WANTED))?
        .handle_access(network)?
        .scope(Scope::from_all(WANTED))?
        .create()?
        .add_rules(path_beneath_rules(read, AccessFs::from_read(WANTED)))?
        .add_rules(path_beneath_rules(write, AccessFs::from_all(WANTED) & !devices))?
        .add_rules(ports.map(Ok::<_, RulesetError>))?
        .set_compatibility(CompatLevel::HardRequirement)
        .restrict_self()?;
    Ok(program)
}

/// The file that a program's name stands for in `PATH`.
fn find_program(name: &Path) -> Option<PathBuf> {
    let is_executable = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(&std::env::var_os("PATH")?).map(|it| it.join(name)).find(is_executable)
}

/// The config was checked for this when it was loaded, but a link may have moved since.
fn grant(path: &Path, private: &[PathBuf]) -> Result<PathBuf, String> {
    let real =
        path.canonicalize().map_err(|cause| format!("cannot grant {}: {cause}", path.display()))?;
    let overlaps = |other: &Path| real.starts_with(other) || other.starts_with(&real);
    if overlaps(Path::new("/proc")) || private.iter().any(|private| overlaps(private)) {
        let path = path.display();
        return Err(format!("granting {path} would expose the gateway's own files or processes"));
    }
    Ok(real)
}

/// Landlock cannot take back a part of a grant, so a folder that holds something private is
/// granted entry by entry.
fn add_all_but_private(path: &Path, private: &[PathBuf], granted: &mut Vec<PathBuf>) {
    let Ok(real) = path.canonicalize() else { return };
    if private.iter().any(|private| real.starts_with(private)) {
        return;
    }
    if !private.iter().any(|private| private.starts_with(&real)) {
        return granted.push(real);
    }
    for entry in real.read_dir().into_iter().flatten().flatten() {
        // A link in here counts where it leads, which is granted or not in its own right.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            add_all_but_private(&entry.path(), private, granted);
        }
    }
}
