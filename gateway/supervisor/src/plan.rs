//! What a supervisor is told. Its arguments are `FOLDER [WORD [VALUE]]... run PROGRAM ARGS...`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use lockgate_config::{Confinement, Sandbox};

use crate::SUPERVISE_COMMAND;

/// Goes before the name of each variable that is meant for the server. A supervisor is not confined,
/// so a variable such as `LD_LIBRARY_PATH` must not make it load what a server has written.
const FOR_SERVER: &str = "FOR_SERVER_";

/// A server to run.
#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub(crate) cwd: PathBuf,
    pub(crate) confinement: Confinement,
    pub(crate) private_paths: Vec<PathBuf>,
    pub(crate) trusted_paths: Vec<PathBuf>,
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    pub(crate) env: BTreeMap<OsString, OsString>,
    /// Whether this is the supervisor's child, which confines itself and turns into the server.
    pub(crate) becomes_server: bool,
    /// The home folder, if the server's `HOME` stands in for it.
    pub(crate) real_home: Option<PathBuf>,
    /// The name of the socket at which the supervisor waits for the proxy's or the broker's listener.
    pub(crate) handover: Option<OsString>,
}

impl Plan {
    /// The command that runs the server itself.
    #[cfg(unix)]
    pub(crate) fn server(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env);
        command
    }

    pub(crate) fn cannot_run(&self, cause: &io::Error) -> String {
        format!("cannot run `{}`: {cause}", self.program.display())
    }

    /// The command that hands this plan to `executable`. No word looks like an option, so that no
    /// parser takes one for its own.
    pub(crate) fn supervisor(&self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        command.arg(SUPERVISE_COMMAND).arg(&self.cwd);
        match &self.confinement {
            Confinement::Standard => {}
            Confinement::Off => _ = command.arg("unconfined"),
            Confinement::Sandbox(sandbox) => {
                command.arg("sandbox");
                each(&mut command, "read", &sandbox.read);
                each(&mut command, "write", &sandbox.write);
                each(&mut command, "port", sandbox.ports.iter().map(u16::to_string));
                each(&mut command, "host", &sandbox.hosts);
            }
        }
        each(&mut command, "private", &self.private_paths);
        each(&mut command, "trusted", &self.trusted_paths);
        each(&mut command, "home", &self.real_home);
        each(&mut command, "handover", &self.handover);
        command.args(self.becomes_server.then_some("become"));
        command.arg("run").arg(&self.program).args(&self.args).env_clear();
        for (name, value) in &self.env {
            command.env(OsString::from_iter([FOR_SERVER.as_ref(), name.as_os_str()]), value);
        }
        command
    }

    pub(crate) fn parse(mut args: impl Iterator<Item = OsString>) -> Option<Self> {
        let mut plan = Self { cwd: args.next()?.into(), ..Self::default() };
        loop {
            match args.next()?.to_str()? {
                "unconfined" => plan.confinement = Confinement::Off,
                "sandbox" => plan.confinement = Confinement::Sandbox(Sandbox::default()),
                "read" => plan.sandbox()?.read.push(args.next()?.into()),
                "write" => plan.sandbox()?.write.push(args.next()?.into()),
                "port" => plan.sandbox()?.ports.push(args.next()?.to_str()?.parse().ok()?),
                "host" => plan.sandbox()?.hosts.push(args.next()?.into_string().ok()?),
                "private" => plan.private_paths.push(args.next()?.into()),
                "trusted" => plan.trusted_paths.push(args.next()?.into()),
                "home" => plan.real_home = Some(args.next()?.into()),
                "handover" => plan.handover = Some(args.next()?),
                "become" => plan.becomes_server = true,
                "run" => break,
                _ => return None,
            }
        }
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_string_lossy().strip_prefix(FOR_SERVER) {
                plan.env.insert(name.into(), value);
            }
        }
        Some(Self { program: args.next()?.into(), args: args.collect(), ..plan })
    }

    fn sandbox(&mut self) -> Option<&mut Sandbox> {
        match &mut self.confinement {
            Confinement::Sandbox(sandbox) => Some(sandbox),
            _ => None,
        }
    }
}

fn each(command: &mut Command, word: &str, values: impl IntoIterator<Item: AsRef<OsStr>>) {
    for value in values {
        command.arg(word).arg(value);
    }
}
