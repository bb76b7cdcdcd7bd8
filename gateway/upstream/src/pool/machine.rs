//! Whether this machine can bear another process.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

/// What a process is taken to need while it starts, and so does not show yet.
const BYTES_OF_A_PROCESS: u64 = 128 << 20;
const THREADS_OF_A_PROCESS: u64 = 32;
const CGROUPS: &str = "/sys/fs/cgroup";

/// Whether a third of the memory and of the threads would be left, of the machine's and of each
/// enclosing cgroup's, after `starting` more processes. False where that cannot be known.
pub(super) fn has_room(starting: usize) -> bool {
    let bytes = starting as u64 * BYTES_OF_A_PROCESS;
    let threads = starting as u64 * THREADS_OF_A_PROCESS;
    let memory = |label| Some(number(Path::new("/proc/meminfo"), label)? << 10);
    let (Some(total), Some(available)) = (memory("MemTotal:"), memory("MemAvailable:")) else {
        return false;
    };
    leaves_a_third(total.saturating_sub(available) + bytes, total)
        && cgroups().iter().all(|folder| cgroup_has_room(folder, bytes, threads))
}

fn cgroup_has_room(folder: &Path, bytes: u64, threads: u64) -> bool {
    // The memory in use is read from `memory.stat`, since the plain figure counts cached files.
    let limits = [
        ("memory.max", "memory.stat", "anon ", bytes),
        ("memory.limit_in_bytes", "memory.stat", "total_rss ", bytes),
        ("pids.max", "pids.current", "", threads),
    ];
    limits.into_iter().all(|(limit, usage, label, more)| {
        let Some(limit) = number(&folder.join(limit), "") else { return true };
        number(&folder.join(usage), label).is_some_and(|used| leaves_a_third(used + more, limit))
    })
}

fn leaves_a_third(used: u64, limit: u64) -> bool {
    used <= limit / 3 * 2
}

/// The folders of this process's cgroups, in either version, and of all that enclose them.
fn cgroups() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for line in read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        if let [_, controller @ ("" | "memory" | "pids"), path] =
            line.splitn(3, ':').collect::<Vec<_>>()[..]
        {
            let root = Path::new(CGROUPS).join(controller);
            let path = Path::new(path.trim_start_matches('/'));
            folders.extend(path.ancestors().map(|it| root.join(it)));
        }
    }
    folders
}

/// The number that follows `label` at the start of a line. None for `max`, too.
fn number(file: &Path, label: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cgroup_has_room_while_a_third_of_each_limit_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let write = |file, text| std::fs::write(folder.path().join(file), text).unwrap();
        let has_room = |bytes, threads| cgroup_has_room(folder.path(), bytes, threads);
        write("memory.max", "max\n");
        write("memory.stat", "anon_thp 0\nanon 500\nfile 400\n");
        assert!(has_room(1000, 1000));
        write("memory.max", "900\n");
        assert!(has_room(100, 1000) && !has_room(101, 0));
        write("pids.max", "30\n");
        write("pids.current", "15\n");
        assert!(has_room(0, 5) && !has_room(0, 6));
    }
}
