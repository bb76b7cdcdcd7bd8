//! This process: its limits, its signals and its clock.

use std::io;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};
pub use tokio::signal::unix::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// The clock that goes on while the machine sleeps.
#[cfg(target_os = "linux")]
const UPTIME: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const UPTIME: ClockId = ClockId::Monotonic;

/// The time since the machine was booted.
pub fn uptime() -> Duration {
    Duration::try_from(clock_gettime(UPTIME)).unwrap_or_default()
}

/// Keeps this process's memory off the disk, where a server could read it. Before Linux 6.12, a
/// server can even send the signal that causes a dump.
pub fn forbid_core_dumps() {
    // Lowering a limit is always allowed.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), ..getrlimit(Resource::Core) });
}

/// Allows as many open files as the system does.
pub fn raise_open_files_limit() -> io::Result<()> {
    /// macOS has no hard limit, but refuses a soft one above this.
    const WHERE_UNLIMITED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(maximum.unwrap_or(WHERE_UNLIMITED)));
    Ok(setrlimit(Resource::Nofile, Rlimit { current, maximum })?)
}

/// How many files may be open at once.
pub fn open_files_limit() -> usize {
    getrlimit(Resource::Nofile).current.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX)
}

/// Has SIGINT and SIGTERM wait to be received, and not end the process.
pub fn catch_stops() -> io::Result<(Signal, Signal)> {
    // A write past the limit on a file's size then fails, as on a full disk, and ends nothing.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    Ok((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
}

/// The same for SIGHUP.
pub fn catch_hangup() -> io::Result<Signal> {
    signal(SignalKind::hangup())
}
