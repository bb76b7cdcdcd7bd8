//! The README's three commands, in a terminal and a new home folder.

use std::fs;
use std::path::PathBuf;

use lockgate_tests::{Output, Port, built, installed, json, repository};
use tempfile::TempDir;
use tokio::process::Command;

use crate::approvals::conversation::Conversation;
use crate::console::browser::Browser;
use crate::terminal::Terminal;

/// A home folder with a project, in which one client has the real file server.
struct Laptop(TempDir);

impl Laptop {
    fn new(client: &str) -> Self {
        let laptop = Self(TempDir::new().unwrap());
        for folder in ["project", "notes", ".codex"] {
            fs::create_dir(laptop.path(folder)).unwrap();
        }
        fs::write(laptop.path("notes/plan.txt"), "Ship on Friday").unwrap();
        let server =
            json!({"command": installed("mcp-server-filesystem"), "args": [laptop.path("notes")]});
        let (file, text) = match client {
            "codex" => (
                ".codex/config.toml",
                toml::to_string(&json!({"mcp_servers": {"files": server}})).unwrap(),
            ),
            _ => ("project/.mcp.json", json!({"mcpServers": {"files": server}}).to_string()),
        };
        fs::write(laptop.path(file), text).unwrap();
        laptop
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn at_home<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .current_dir(self.path("project"))
            .env("HOME", self.0.path())
            .env("PATH", "/usr/bin:/bin")
    }

    /// Types a line that begins with `lockgate`.
    fn enter(&self, line: &str) -> Terminal {
        Terminal::open(
            self.at_home(
                Terminal::command(built("lockgate")).args(line.split_whitespace().skip(1)),
            ),
        )
    }

    async fn script(&self, args: &[&str]) -> Output {
        Output::of(self.at_home(Command::new(built("lockgate")).args(args).env_clear()), "").await
    }
}

/// The commands under "Use it", without their comments.
fn readme(client: &str) -> [String; 3] {
    let page = fs::read_to_string(repository().join("README.md")).unwrap();
    let block = page.split("```").find(|block| block.contains("lockgate init")).unwrap();
    let lines = block.lines().filter(|line| line.starts_with("lockgate "));
    let commands = lines.map(|line| line.split('#').next().unwrap().replace("claude-code", client));
    commands.collect::<Vec<_>>().try_into().unwrap()
}

async fn three_commands_lead_to_a_first_approval(client: &str, driver: &str) {
    let laptop = Laptop::new(client);
    let [init, serve, connect] = readme(client);
    let mut init = laptop.enter(&init);
    assert!(init.read_until("[y/N]").await.contains("files/write_file"));
    init.press("y\n").await;
    let said = init.read_until("lockgate doctor").await;
    assert!(said.contains(connect.trim()), "{said}");
    let token = said.split_once("/sign-in#").unwrap().1.split_whitespace().next().unwrap();

    // The usual two ports may be taken.
    let ports = [Port::reserve(), Port::reserve()];
    let [agents, admin] = ports.each_ref().map(|port| port.address().to_string());
    let config = laptop.path("project/lockgate.toml");
    let text = fs::read_to_string(&config).unwrap();
    fs::write(config, text.replace("127.0.0.1:8470", &agents).replace("127.0.0.1:8471", &admin))
        .unwrap();
    let mut serve = laptop.enter(&serve);
    serve.read_until("admin: ").await;
    assert!(laptop.script(&["doctor"]).await.stdout.contains("reaches `files` directly"));
    laptop.enter(&connect).read_until("--undo").await;
    laptop.script(&["doctor"]).await.ok();

    let [home, project] = ["", "project"].map(|name| laptop.path(name).display().to_string());
    let options = ["--installed", "--home", &home, "--project", &project];
    let (mut model, tools) =
        Conversation::at(&format!("http://{agents}/mcp"), driver, &options).await;
    assert!(!tools.contains("mcp__files__"), "{tools}");
    let plan = laptop.path("notes/plan.txt");
    model.call("files__read_text_file", json!({"path": plan})).await.says("Ship on Friday");

    let mut person = Browser::at(&format!("http://{admin}"));
    let approving = async {
        person.open(&format!("/sign-in#{token}")).await.click("Continue").await;
        person.see("wants to call files/write_file").await;
        assert_eq!(fs::read_to_string(&plan).unwrap(), "Ship on Friday");
        person.click("Approve").await.see("Approved").await;
    };
    let writing = model.call("files__write_file", json!({"path": plan, "content": "Ship today"}));
    tokio::join!(writing, approving).0.says("Successfully wrote");
    model.finish().await;
    assert_eq!(fs::read_to_string(&plan).unwrap(), "Ship today");
    serve.press("\x03").await;
    serve.read_until("stopping").await;
}

#[tokio::test]
async fn three_commands_lead_claude_code_to_a_first_approval() {
    three_commands_lead_to_a_first_approval("claude-code", "claude-agent-sdk").await;
}

#[tokio::test]
async fn three_commands_lead_codex_to_a_first_approval() {
    three_commands_lead_to_a_first_approval("codex", "codex").await;
}

#[tokio::test]
async fn an_init_that_is_interrupted_at_its_question_leaves_nothing() {
    let laptop = Laptop::new("claude-code");
    let mut init = laptop.enter("lockgate init");
    init.read_until("[y/N]").await;
    init.press("\x03").await;
    init.read_until("nothing was changed").await;
    assert_eq!(fs::read_dir(laptop.path("project")).unwrap().count(), 1);
}

#[tokio::test]
async fn where_nothing_can_be_confined_init_asks_before_it_lets_servers_run() {
    for (answer, runs) in [("y\n", true), ("\n", false)] {
        let laptop = Laptop::new("claude-code");
        let mut init = Terminal::command(installed("python"));
        init.arg(repository().join("tests/interop/memory/without_landlock.py"));
        let mut init =
            Terminal::open(laptop.at_home(init.arg(built("lockgate")).args(["init", "--accept"])));
        assert!(init.read_until("[y/N]").await.contains("cannot confine"));
        init.press(answer).await;
        assert_eq!(init.read_until("Wrote").await.contains("files/write_file"), runs);
        let config = fs::read_to_string(laptop.path("project/lockgate.toml")).unwrap();
        assert_eq!(config.contains("danger_unconfined = true"), runs, "{config}");
    }
}
