//! The small process between the gateway and a stdio server.
//!
//! This crate owns how a server's process starts, what it can reach, and how it ends. It knows no
//! MCP: a supervisor shares its stdin, stdout and stderr with the server, and reads none of them.
//! When the other end of stdin closes, because the gateway wants the server gone or is itself gone,
//! it ends the server and all that the server started.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod confined;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod confined;
mod environment;
mod launch;
mod plan;
#[cfg(unix)]
mod process_tree;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

pub use confined::can_confine;
pub use launch::Supervisor;
use lockgate_config::Confinement;
use plan::Plan;

/// The hidden command whose body is [`supervise`].
pub const SUPERVISE_COMMAND: &str = "__supervise";

/// The status of a shell that cannot run its command.
const CANNOT_RUN: u8 = 127;

/// Runs a server until it ends or is no longer wanted, and ends with its status. `args` are those
/// after the [`SUPERVISE_COMMAND`]. Call this first in `main`: it needs no runtime.
pub fn supervise(args: impl Iterator<Item = OsString>) -> ExitCode {
    ExitCode::from(run(args).unwrap_or_else(|fault| {
        let _ = writeln!(io::stderr(), "{fault}");
        CANNOT_RUN
    }))
}

fn run(args: impl Iterator<Item = OsString>) -> Result<u8, String> {
    let plan = Plan::parse(args).ok_or("this command is for the gateway's own use")?;
    std::env::set_current_dir(&plan.cwd)
        .map_err(|cause| format!("cannot enter the folder {}: {cause}", plan.cwd.display()))?;
    if plan.confinement != Confinement::Off {
        return confined::run(plan);
    }
    #[cfg(unix)]
    let status = process_tree::run(&mut plan.server(), drop);
    #[cfg(not(unix))]
    let status = Err(io::Error::other("servers run on Linux and macOS"));
    status.map_err(|cause| plan.cannot_run(&cause))
}

/// What to say where the system lacks what any confinement needs.
fn cannot_confine(cause: impl std::fmt::Display) -> String {
    format!(
        "the server is not started, since it cannot be kept from the gateway's secret: {cause}. \
         To run it all the same, give it `danger_unconfined = true`"
    )
}
