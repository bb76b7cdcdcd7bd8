//! The small process between the gateway and a stdio server.
//!
//! It shares its stdin, stdout and stderr with the server, and reads none of them. When the other
//! end of stdin closes, because the gateway wants the server gone or is itself gone, it ends the
//! server and all that the server started.

mod plan;
mod process_tree;
#[cfg(target_os = "linux")]
mod sandbox;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use plan::Plan;
pub(crate) use plan::sandbox_args;

/// The hidden command whose body is [`supervise`].
pub const SUPERVISE_COMMAND: &str = "__supervise";

/// Goes before the plan for the copy that enters the sandbox and turns into the server.
const BECOME: &str = "become";
/// The status of a shell that cannot run its command.
const CANNOT_RUN: u8 = 127;

/// Runs a server until it ends or is no longer wanted, and ends with its status. `args` are those
/// after the [`SUPERVISE_COMMAND`]. Call this first in `main`: it needs no runtime.
pub fn supervise(args: impl Iterator<Item = OsString>) -> ExitCode {
    let mut args = args.peekable();
    let becomes_server = args.next_if_eq(BECOME).is_some();
    ExitCode::from(run(&Vec::from_iter(args), becomes_server).unwrap_or_else(|fault| {
        let _ = writeln!(io::stderr(), "{fault}");
        CANNOT_RUN
    }))
}

fn run(args: &[OsString], becomes_server: bool) -> Result<u8, String> {
    let plan = Plan::parse(args).ok_or("this command is for the gateway's own use")?;
    let cannot_run = |cause| format!("cannot run `{}`: {cause}", plan.program.display());
    #[cfg(target_os = "linux")]
    if becomes_server {
        let program = sandbox::enter(&plan).map_err(|cause| {
            format!("cannot set up the sandbox, so the server is not started: {cause}")
        })?;
        let cause =
            std::os::unix::process::CommandExt::exec(Command::new(program).args(&plan.args));
        return Err(cannot_run(cause));
    }

    std::env::set_current_dir(&plan.cwd)
        .map_err(|cause| format!("cannot enter the folder {}: {cause}", plan.cwd.display()))?;
    let status = match plan.sandbox {
        None => process_tree::run(Command::new(&plan.program).args(&plan.args)),
        Some(_) if !cfg!(target_os = "linux") => {
            return Err("a sandbox needs Landlock, which only Linux has".into());
        }
        // The supervisor must stay outside the sandbox, so a second copy enters it. This name holds
        // even if the file has been replaced by an upgrade.
        Some(_) => process_tree::run(
            Command::new("/proc/self/exe").args([SUPERVISE_COMMAND, BECOME]).args(args),
        ),
    };
    status.map_err(cannot_run)
}
