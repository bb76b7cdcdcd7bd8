//! The gateway's side: starting a supervisor.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fmt, io};

use lockgate_config::{Config, ExposeSecret, Transport};

use crate::{Plan, environment};

/// What starts the servers of one config. It shows as the path of its executable.
#[derive(Debug, Clone)]
pub struct Supervisor {
    executable: PathBuf,
    private_paths: Vec<PathBuf>,
    trusted_paths: Vec<PathBuf>,
}

impl Supervisor {
    /// `executable` has the [`crate::SUPERVISE_COMMAND`].
    pub fn new(executable: PathBuf, config: &Config) -> Self {
        let Config { private_paths, trusted_paths, .. } = config;
        Self {
            executable,
            private_paths: private_paths.clone(),
            trusted_paths: trusted_paths.clone(),
        }
    }

    /// The command that runs a server, with a pipe for each of its three streams.
    pub fn command(&self, server: &Transport) -> io::Result<Command> {
        let Transport::Stdio { command, args, env, cwd, confinement } = server else {
            return Err(io::Error::other("the server has no command"));
        };
        let given = env.iter().map(|(name, value)| (name.into(), value.expose_secret().into()));
        let plan = Plan {
            cwd: cwd.clone(),
            confinement: confinement.clone(),
            private_paths: self.private_paths.clone(),
            trusted_paths: self.trusted_paths.clone(),
            program: command.clone(),
            args: args.iter().map(|arg| arg.expose_secret().into()).collect(),
            env: environment::of_server(given.collect(), confinement),
            ..Plan::default()
        };
        let mut command = plan.supervisor(&self.executable);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // A signal to the gateway's group must leave the supervisor alive to clean up.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(command)
    }
}

impl fmt::Display for Supervisor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.executable.display().fmt(f)
    }
}
