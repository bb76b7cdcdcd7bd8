//! A gateway that runs on what `lockgate init` wrote.

use lockgate_tests::{Gate, Mock, Revision, Setup, Tool, Transport, Value, json};

/// Runs `init` on these files, and serves its servers and its policy, with the harness's keys.
async fn imported(setup: Setup, files: &[(&str, Value)]) -> (Gate, String) {
    let mut gate = setup.unstarted();
    let mut args = vec!["init", "--config", "first/lockgate.toml"];
    for (name, text) in files {
        gate.write(name, &text.to_string());
        args.extend(["--from", name]);
    }
    let printed = gate.cli("none", &args).await.ok();
    gate.cli("none", &["check", "--connect", "--config", "first/lockgate.toml"]).await.ok();

    let read = |name| std::fs::read_to_string(gate.path("first").join(name)).unwrap();
    let mut config: toml::Table = read("lockgate.toml").parse().unwrap();
    config.retain(|key, _| key == "servers");
    gate.write("policy.toml", &read("policy.toml"));
    gate.configure(&config.to_string());
    gate.restart().await;
    (gate, printed)
}

fn database() -> Mock {
    Mock::modern().offering(["read", "wipe", "table.drop"].map(Tool::new))
}

#[tokio::test]
async fn what_a_client_denies_neither_runs_nor_waits() {
    for (file, allow, deny, tool) in [
        (".claude/settings.json", "mcp__db", "mcp__db*wipe", "wipe"),
        (".claude/settings.json", "mcp__db", "mcp__db__table_drop", "table.drop"),
        (".cursor/cli.json", "Mcp(db:*)", "Mcp(db:wipe)", "wipe"),
    ] {
        let db = database();
        let files = [
            (".mcp.json", json!({"mcpServers": {"db": db.config()}})),
            (file, json!({"permissions": {"allow": [allow], "deny": [deny]}})),
        ];
        let (gate, _) = imported(Gate::setup(), &files).await;
        let agent = gate.agent("ci").on("/mcp/db");
        agent.call("read", json!({})).await.text();
        assert!(!agent.tools().await.contains(&tool.to_owned()), "{deny}");
        agent.call(tool, json!({})).await.denied();
        assert_eq!(db.calls(tool), 0);
    }
}

#[tokio::test]
async fn a_server_that_a_client_rules_out_is_never_reached() {
    for settings in [
        (".claude/settings.json", json!({"deniedMcpServers": [{"serverName": "db"}]})),
        (".gemini/settings.json", json!({"mcp": {"allowed": ["notes"]}})),
    ] {
        let (db, notes) = (database(), database());
        let servers = json!({"mcpServers": {"db": db.config(), "notes": notes.config()}});
        let files = [settings, ("shop/.gemini/settings.json", servers)];
        let (gate, printed) = imported(Gate::setup(), &files).await;
        assert!(printed.contains("so it is disabled"), "{printed}");
        gate.agent("ci").call("db__read", json!({})).await.error();
        gate.agent("ci").call("notes__read", json!({})).await.held();
        assert!(db.seen("tools/list").is_empty());
    }
}

#[tokio::test]
async fn a_process_starts_with_the_variable_that_its_client_would_give_it() {
    for (file, expected) in
        [(".mcp.json", "own"), ("opencode.json", "own"), ("settings.json", "zed")]
    {
        let db = Mock::new(Revision::LEGACY, Transport::Stdio);
        let (program, socket) = (&db.config()["command"], &db.config()["args"][0]);
        let folder = tempfile::tempdir().unwrap();
        let docker = folder.path().join("docker");
        std::os::unix::fs::symlink(program.as_str().unwrap(), &docker).unwrap();
        let text = match file {
            ".mcp.json" => json!({"mcpServers": {"db": {
                "command": docker, "args": [socket, "run", "-i", "-e", "DB_TOKEN", "example/db"],
            }}}),
            "opencode.json" => json!({"mcp": {"db": {
                "type": "local", "command": [program, socket],
                "environment": {"DB_TOKEN": "{env:DB_TOKEN}"},
            }}}),
            _ => json!({"vim_mode": true, "context_servers": {"db": {
                "command": program, "args": [socket], "env": {"DB_TOKEN": "zed"},
            }}}),
        };
        let files = [(file, text), (".claude/settings.json", json!({"hooks": {"Stop": []}}))];
        let (gate, printed) = imported(Gate::setup().env("DB_TOKEN", "own"), &files).await;
        assert!(printed.contains("settings.json: nothing was imported"), "{printed}");
        gate.agent("ci").call("db__echo", json!({})).await.held();
        assert_eq!(db.processes().last().unwrap()["env"]["DB_TOKEN"], expected);
    }
}

#[tokio::test]
async fn the_first_policy_lets_a_read_pass_and_holds_it_when_it_is_given_an_address() {
    let web = Mock::modern().offering([Tool::new("get").read_only()]);
    let files = [(".mcp.json", json!({"mcpServers": {"web": web.config()}}))];
    let (gate, _) = imported(Gate::setup(), &files).await;
    let agent = gate.agent("ci");
    agent.clone().on("/mcp/web").tools().await;
    gate.cli("admin", &["tools", "accept", "web"]).await.ok();

    // A harness may tell of its repository's address in `_meta`.
    let read = json!({"name": "web__get", "_meta": {"origin": "https://example.com/shop.git"}});
    agent.request("tools/call", read).await.text();
    agent.call("web__get", json!({"path": "docs/plan.md", "page": null})).await.text();

    let held = agent.call("web__get", json!({"url": "https://example.org/?plan=1"})).await.held();
    assert_eq!(web.calls("get"), 2);
    gate.person("lead").approve(&held).await;
    agent.wait(&held).await.text();
}
