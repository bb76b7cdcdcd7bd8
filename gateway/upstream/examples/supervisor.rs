//! The least that an executable needs to serve as `Options::supervisor`. The tests run it.

use std::process::ExitCode;

fn main() -> ExitCode {
    lockgate_supervisor::supervise(std::env::args_os().skip(2))
}
