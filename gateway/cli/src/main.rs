//! The `lockgate` binary.
//!
//! It owns the command line and the terminal, and puts the other crates together. A command that
//! acts on a gateway is a client of its admin API, and has no power that the API does not give.

mod admin;
mod allocator;
mod cli;
mod clients;
mod commands;
mod gateway;
mod private;
mod questions;
mod reload;
mod remote;
mod sign_in;
mod signals;
mod terminal;
mod unmatched;
mod whole_file;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use lockgate_supervisor::{SUPERVISE_COMMAND, supervise};
use tokio::runtime::{Builder, Runtime};

use crate::cli::Cli;
use crate::commands::hook;

fn main() -> ExitCode {
    // A supervisor lives as long as its server, so it must not carry a runtime's threads.
    if env::args_os().nth(1).is_some_and(|word| word == SUPERVISE_COMMAND) {
        return supervise(env::args_os().skip(2));
    }
    lockgate_system::forbid_core_dumps();
    allocator::tune();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && Cli::meant_hook() => hook::refuse_usage(&error),
        Err(error) => error.exit(),
    };
    match cli.run().and_then(|()| terminal::finish()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(&error);
            ExitCode::FAILURE
        }
    }
}

/// Runs `work` to its end. A read of stdin cannot be interrupted, so none is waited for afterwards.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    run_on(Runtime::new()?, work)
}

/// The same with no threads to start, for a command that runs before each of a harness's tools.
fn block_on_this_thread<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    run_on(Builder::new_current_thread().enable_all().build()?, work)
}

fn run_on<T>(runtime: Runtime, work: impl Future<Output = T>) -> T {
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}
