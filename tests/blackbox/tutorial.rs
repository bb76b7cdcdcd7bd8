//! Follows the tutorial as a reader would, with the files and the commands that its page has.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::{env, fs};

use lockgate_tests::{Output, Port, built, repository, soon};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

#[tokio::test]
async fn the_tutorial_leads_from_an_empty_folder_to_a_verified_receipt() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let mut reader = Reader::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if language == "console" {
            for step in format!("\n{text}").split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                assert_shows(command, &reader.enter(command).await, shown);
            }
        } else {
            // Any other block is a file, which its first line names.
            let name = text.lines().next().unwrap().strip_prefix("# ").unwrap();
            fs::write(reader.folder.path().join(name), text).unwrap();
        }
    }
    assert!(reader.folder.path().join("receipt.json").exists());
}

struct Reader {
    folder: TempDir,
    variables: BTreeMap<String, String>,
    /// Stand in for the usual two, which may be taken.
    ports: [Port; 2],
    gateway: Option<Child>,
}

impl Reader {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let binary = built("lockgate");
        let path = format!("{}:{}", binary.parent().unwrap().display(), env::var("PATH").unwrap());
        let variables = BTreeMap::from([("PATH".to_owned(), path)]);
        Self { folder, variables, ports: [Port::reserve(), Port::reserve()], gateway: None }
    }

    /// Runs a command, and gives all that it has printed.
    async fn enter(&mut self, command: &str) -> String {
        if command == "lockgate serve" {
            return self.serve().await;
        }
        let printed =
            Output::of(&mut self.shell(&format!("exec 2>&1; {command}")), "").await.stdout;
        // The page has the reader copy the keys' lines, and the id of the held call.
        for line in printed.lines().filter_map(|line| line.trim().strip_prefix("export ")) {
            let (name, value) = line.split_once('=').unwrap();
            self.variables.insert(name.into(), value.into());
        }
        if command == "lockgate approvals list" {
            let id = printed.lines().nth(1).unwrap().split(' ').next().unwrap();
            self.variables.insert("ID".into(), id.into());
        }
        printed
    }

    async fn serve(&mut self) -> String {
        let usual = ["127.0.0.1:8470", "127.0.0.1:8471"];
        let real = self.ports.each_ref().map(|port| port.address().to_string());
        let config = self.folder.path().join("lockgate.toml");
        let text = fs::read_to_string(&config).unwrap();
        fs::write(config, text.replace(usual[0], &real[0]).replace(usual[1], &real[1])).unwrap();

        let mut serve = self.shell("exec lockgate serve");
        let gateway = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines =
            BufReader::new(self.gateway.insert(gateway).stdout.as_mut().unwrap()).lines();
        let mut printed = String::new();
        for (usual, real) in usual.iter().zip(&real) {
            let line = soon("a listener's URL", lines.next_line()).await.unwrap().unwrap();
            printed += &line.replace(real, usual);
        }
        printed
    }

    fn shell(&self, command: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(&self.folder).kill_on_drop(true);
        shell.env_clear().envs(&self.variables);
        shell
    }
}

/// What the page shows must have been printed, in that order. `…` stands for what it leaves out.
fn assert_shows(command: &str, printed: &str, shown: &str) {
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = squeezed(printed);
    assert!(!shown.is_empty() || rest.is_empty(), "`{command}` printed:\n{printed}");
    for piece in shown.split(['…', '\n']).map(squeezed) {
        let found = rest.find(&piece);
        let at = found.unwrap_or_else(|| panic!("`{command}` lacks `{piece}`:\n{printed}"));
        rest.drain(..at + piece.len());
    }
}
