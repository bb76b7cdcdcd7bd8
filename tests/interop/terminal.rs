//! A program in a terminal, before a person.

use std::ffi::OsStr;
use std::process::Stdio;

use lockgate_tests::{installed, soon};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

/// Closing it hangs up on the program.
pub(crate) struct Terminal(Child);

impl Terminal {
    /// The command that runs `program` in a terminal, with no environment.
    pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(installed("python"));
        command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]).arg(program);
        command.env_clear().env("NO_COLOR", "1");
        command
    }

    pub(crate) fn open(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(command.kill_on_drop(true).spawn().unwrap())
    }

    /// What is printed, up to and with `text`.
    pub(crate) async fn read_until(&mut self, text: &str) -> String {
        let mut said = Vec::new();
        while !said.ends_with(text.as_bytes()) {
            let byte = soon(text, self.0.stdout.as_mut().unwrap().read_u8()).await;
            said.push(byte.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&said))));
        }
        String::from_utf8(said).unwrap()
    }

    pub(crate) async fn press(&mut self, keys: &str) {
        self.0.stdin.as_mut().unwrap().write_all(keys.as_bytes()).await.unwrap();
    }
}
