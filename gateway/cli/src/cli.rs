//! The command line.

#[cfg(test)]
mod manual;

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::block_on;
use crate::commands::*;

const AFTER_HELP: &str = "\
New here? Run `lockgate demo`.

Commands that act on a gateway need a person's key in LOCKGATE_ADMIN_KEY.
`stdio` and `hook` need an agent's key in LOCKGATE_KEY, or `lockgate login`.";

/// A security gateway for MCP: policy, approvals and a provable audit log.
#[derive(Debug, Parser)]
#[command(name = "lockgate", version, after_help = AFTER_HELP, max_term_width = 100)]
pub(crate) struct Cli {
    /// The config file
    #[arg(long, global = true, value_name = "FILE", default_value = "lockgate.toml")]
    #[arg(display_order = 100)]
    config: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// See the real gateway at work before a sample server, with nothing to set up
    ///
    /// It works in a temporary folder, and stays up for a client of your own, with a link to the
    /// console. Without a terminal it approves by itself and exits.
    Demo,
    /// Set up a gateway for the servers that your clients have
    ///
    /// In a terminal it finds the clients' files, starts or reaches their servers, shows the tools,
    /// and asks whether to accept them. It writes a config, a policy and a store, and never
    /// overwrites anything. The config has mode 0600. The keys
    /// are shown once: `agent` has the role `agent`, and `admin` has `admin` and `approver`.
    Init(init::Args),
    /// Check the config and the policy
    ///
    /// An error in either file fails the check. A rule that names a server or a label that does not
    /// exist is a warning; with --connect it fails the check, as does a server that cannot be
    /// reached. The store is not opened, so a key or a role that the config lacks is only ever a
    /// warning.
    Check(check::Args),
    /// Run the gateway
    ///
    /// Once it is ready it prints `agents: URL/mcp` and `admin: URL` on stdout. It logs to stderr,
    /// reloads its files when they change, and stops on SIGINT or SIGTERM.
    Serve(serve::Args),
    /// Point a client at the gateway: print a snippet, or edit its files
    Connect(connect::Args),
    /// Check the whole chain, and say what to do about each fault
    ///
    /// It looks at the config, the store, the sandbox, the servers, the running gateway, the clock,
    /// and the clients' settings and hooks. A fault makes it fail, and a warning does not.
    Doctor(doctor::Args),
    /// Sign in at a gateway, for `stdio` and `hook` or for commands
    Login(login::Login),
    /// End the sign-in that `login` has saved
    Logout(login::Logout),
    /// Let a client that only starts processes use a running gateway
    Stdio(stdio::Args),
    /// Report a harness's prompts and guard its built-in tools, as its command hook
    Hook(hook::Args),
    /// Decide held calls
    Approvals(OnGateway<approvals::Command>),
    /// List and revoke standing grants
    Grants(OnGateway<grants::Command>),
    /// List and disconnect users' accounts at servers
    Accounts(OnGateway<accounts::Command>),
    /// Follow and cancel tasks
    Tasks(OnGateway<tasks::Command>),
    /// Look at calls, and settle those of unknown fate
    Calls(OnGateway<calls::Command>),
    /// Look at runs, and stop or end them
    Runs(OnGateway<runs::Command>),
    /// Refuse the calls of a principal, to a server, or all; or list the stops
    Stop(stop::Stop),
    /// Lift a stop
    Resume(stop::Resume),
    /// Show how the servers are doing, or add or restart one
    ///
    /// By itself it shows each server's state, since when, and its last error. --json adds its
    /// stderr.
    Servers(servers::Args),
    /// Review and accept the definitions of tools
    ///
    /// Each command first reads the servers again, so only --digest is sure to accept what you saw.
    Tools(OnGateway<tools::Command>),
    /// Make, list, rotate and revoke keys
    Keys(OnGateway<keys::Command>),
    /// Show all that a person has, or end it at once
    People(OnGateway<people::Command>),
    /// List who the ids in records are
    Principals(principals::Args),
    /// Try a policy before it binds
    Policy(OnGateway<policy::Command>),
    /// Search, export and verify the audit log
    Audit(OnGateway<audit::Command>),
    /// Cosign other gateways' logs, so that their operators cannot rewrite them
    Witness(witness::Args),
    /// Move the SQLite store to the PostgreSQL database that `store` names
    Migrate,
    /// Copy the store, even while the gateway serves
    Backup(backup::Backup),
    /// Put a backup in the place of the store
    Restore(backup::Restore),
    /// Print the script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Be the sample shop of the demo and the tutorial: an MCP server on stdio
    #[command(name = demo::shop::COMMAND)]
    Shop,
}

/// A group of commands that use the admin API.
#[derive(Debug, clap::Args)]
struct OnGateway<C: Subcommand> {
    #[command(subcommand)]
    command: C,
    #[command(flatten)]
    options: crate::admin::Options,
}

impl Cli {
    pub(crate) fn run(self) -> Result<()> {
        let config = &self.config;
        match self.command {
            Command::Demo => block_on(demo::run()),
            Command::Init(args) => block_on(args.run(config)),
            Command::Check(args) => block_on(args.run(config)),
            Command::Serve(args) => block_on(args.run(config)),
            Command::Connect(args) => args.run(config),
            Command::Doctor(args) => block_on(args.run(config)),
            Command::Login(args) => block_on(args.run(config)),
            Command::Logout(args) => block_on(args.run(config)),
            Command::Stdio(args) => block_on(args.run(config)),
            Command::Hook(args) => args.run(),
            Command::Approvals(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Grants(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Accounts(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Tasks(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Calls(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Runs(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Stop(args) => block_on(args.run(config)),
            Command::Resume(args) => block_on(args.run(config)),
            Command::Servers(args) => block_on(args.run(config)),
            Command::Tools(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Keys(it) => block_on(it.command.run(&it.options.with(config))),
            Command::People(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Principals(args) => block_on(args.run(config)),
            Command::Policy(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Audit(it) => block_on(it.command.run(&it.options.with(config))),
            Command::Witness(args) => block_on(args.run()),
            Command::Migrate => migrate::run(config),
            Command::Backup(args) => block_on(args.run(config)),
            Command::Restore(args) => block_on(args.run(config)),
            Command::Completions { shell } => Self::print_completions(shell),
            Command::Shop => demo::shop::run(),
        }
    }

    fn print_completions(shell: clap_complete::Shell) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "lockgate", &mut script);
        String::from_utf8(script)?.lines().for_each(crate::terminal::say);
        Ok(())
    }

    /// Whether a command line that does not parse was an attempt at `hook`.
    pub(crate) fn meant_hook() -> bool {
        let cli = Self::command();
        let mut words = std::env::args_os().skip(1);
        words.find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
    }
}
