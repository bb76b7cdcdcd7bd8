//! Running a process so that none of its descendants outlives it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, getppid, kill_process, kill_process_group, test_kill_process_group,
    wait,
};

/// How long a server has after the end of its input, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// How long what it leaves behind has after SIGTERM.
const ORPHAN_GRACE: Duration = Duration::from_millis(300);
const SWEEP_PAUSE: Duration = Duration::from_millis(5);

/// Returns the status of `command` as a shell would give it. `started` is told the process's id.
pub(crate) fn run(command: &mut Command, started: impl FnOnce(Pid)) -> io::Result<u8> {
    let gateway = getppid();
    // Orphans become our children, also those that have left the group.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let server = Pid::from_child(&command.process_group(0).spawn()?);
    started(server);

    let watching = thread::Builder::new().spawn(move || {
        await_dismissal(gateway);
        for signal in [Signal::TERM, Signal::KILL] {
            sleep(GRACE);
            let _ = kill_process_group(server, signal);
        }
        let _ = kill_process(server, Signal::KILL);
    });
    let status = watching.and_then(|_| await_exit(server));
    sweep(server);
    status
}

fn await_dismissal(gateway: Option<Pid>) {
    let stdin = io::stdin();
    // Not every system reports a hang-up while unread input remains, so the parent is checked too.
    let recheck = Timespec { tv_sec: 1, tv_nsec: 0 };
    while getppid() == gateway {
        if let Ok(1..) = poll(&mut [PollFd::new(&stdin, PollFlags::HUP)], Some(&recheck)) {
            return;
        }
    }
}

fn await_exit(server: Pid) -> io::Result<u8> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == server => {
                let code = status.exit_status().or(status.terminating_signal().map(|it| 128 + it));
                return Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(cause) => return Err(cause.into()),
        }
    }
}

/// Ends what is left. Killing a child makes its children ours, so this goes on until none is left.
fn sweep(group: Pid) {
    let began = Instant::now();
    let signal_all = |signal| {
        let _ = kill_process_group(group, signal);
        children().into_iter().for_each(|child| _ = kill_process(child, signal));
    };
    let group_lingers = || began.elapsed() < GRACE && test_kill_process_group(group).is_ok();
    let mut warned = false;
    while has_children() || group_lingers() {
        if began.elapsed() > ORPHAN_GRACE {
            signal_all(Signal::KILL);
        } else if !std::mem::replace(&mut warned, true) {
            signal_all(Signal::TERM);
        }
        sleep(SWEEP_PAUSE);
    }
}

/// Also reaps those that have ended.
fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Our own children. Only this thread reaps them, so none of these ids can be reused meanwhile.
fn children() -> Vec<Pid> {
    let own_id = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The line reads `PID (NAME) STATE PARENT ...`, and a name may hold any byte.
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        let parent = std::str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?;
        (parent == own_id).then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
