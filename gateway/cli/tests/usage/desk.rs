//! A folder to run the binary in, and a gateway that serves from it.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_lockgate");
const POLICY: &str = "
default = 'allow'
[[rule]]
name = 'refunds'
tools = ['shop/refund', 'builtin/Bash']
effect = 'ask'
editable = true
grants = ['run']
";

pub(crate) struct Desk {
    folder: TempDir,
    gateway: Option<Child>,
    pub(crate) agents_url: String,
    pub(crate) admin_url: String,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// The secret of the config's key with this name.
pub(crate) fn secret(name: &str) -> String {
    format!("{name:-<40}")
}

impl Desk {
    pub(crate) fn new() -> Self {
        let (folder, agents_url, admin_url) =
            (TempDir::new().unwrap(), String::new(), String::new());
        Self { folder, gateway: None, agents_url, admin_url }
    }

    /// With a config for the demo's shop, and a key named for each role.
    pub(crate) fn shop() -> Self {
        let mut config = format!(
            "listen = '127.0.0.1:0'\nadmin.listen = '127.0.0.1:0'\n\
             servers.shop = {{ command = '{BINARY}', args = ['sample-shop'] }}\n"
        );
        for role in ["agent", "guest", "approver", "auditor", "admin"] {
            let (kind, secret) = (if role == "agent" { "agent" } else { "person" }, secret(role));
            config += &format!(
                "keys.{role} = {{ kind='{kind}', secret='{secret}', roles=['{role}'] }}\n"
            );
        }
        let desk = Self::new();
        desk.write("lockgate.toml", &config);
        desk.write("policy.toml", POLICY);
        desk
    }

    pub(crate) fn serving() -> Self {
        Self::shop().serve()
    }

    pub(crate) fn serve(self) -> Self {
        let mut desk = self;
        let mut serve = desk.command("serve");
        let gateway = serve.env("LOCKGATE_LOG", "error").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(desk.gateway.insert(gateway).stdout.take().unwrap()).lines();
        let mut url =
            |label| lines.next().unwrap().unwrap().strip_prefix(label).unwrap().to_owned();
        (desk.agents_url, desk.admin_url) = (url("agents: "), url("admin: "));
        desk
    }

    /// Sends the gateway SIGTERM, and returns its exit status.
    pub(crate) fn stop(&mut self) -> Option<i32> {
        let mut gateway = self.gateway.take()?;
        kill_process(Pid::from_child(&gateway), Signal::TERM).ok()?;
        gateway.wait().ok()?.code()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(line.split_whitespace()).current_dir(&self.folder).env_clear();
        command.env("TMPDIR", self.folder.path()).env("HOME", self.path("home"));
        command.env("LOCKGATE_URL", &self.agents_url).env("LOCKGATE_ADMIN_URL", &self.admin_url);
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line), "")
    }

    pub(crate) fn run_as(&self, person: &str, line: &str) -> Ran {
        Ran::of(self.command(line).env("LOCKGATE_ADMIN_KEY", secret(person)), "")
    }

    fn as_agent(&self, line: &str) -> Command {
        let mut command = self.command(line);
        command.env("LOCKGATE_KEY", secret("agent")).env("LOCKGATE_RUN", "job");
        command
    }

    /// Reads orders of the shop through `lockgate stdio`, and says whether all calls passed.
    pub(crate) fn reads(&self, orders: &[u32]) -> bool {
        let mut stdio = self.as_agent("stdio --server shop");
        let mut stdio = stdio.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        for (id, order) in orders.iter().enumerate() {
            let params =
                json!({ "name": "get_order", "arguments": { "order": order }, "_meta": meta });
            let call =
                json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params });
            writeln!(stdio.stdin.as_ref().unwrap(), "{call}").unwrap();
        }
        let answers = BufReader::new(stdio.stdout.as_mut().unwrap()).lines().take(orders.len());
        let passed =
            answers.filter(|it| it.as_ref().unwrap().contains(r#""isError":false"#)).count();
        assert!(stdio.wait().unwrap().success());
        passed == orders.len()
    }

    /// Has a shell command with this input held, and returns its id.
    pub(crate) fn hold(&self, input: &str) -> String {
        let input = format!(
            r#"{{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Bash","tool_input":{input}}}"#
        );
        // A hook that times out may not have got its call in; a repeat joins the one that has.
        let attempt = |_| {
            Ran::of(&mut self.as_agent("hook --timeout 1.9"), &input).ok();
            let held = self.run_as("approver", "approvals list --json").json();
            held["items"][0]["id"].as_str().map(str::to_owned)
        };
        (0..30).find_map(attempt).unwrap()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Ran {
    fn of(command: &mut Command, input: &str) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A command may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails(self, saying: &str) -> Self {
        assert!(self.status == 1 && self.stderr.contains(saying), "{self:#?}");
        self
    }
}
