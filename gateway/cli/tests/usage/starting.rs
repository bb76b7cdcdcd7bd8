//! `init --find`, `connect --write` and `doctor`, on clients' files.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::desk::{BINARY, Desk};

fn shop() -> Value {
    json!({ "command": BINARY, "args": ["sample-shop"] })
}

fn servers(servers: Value) -> String {
    format!("{:#}\n", json!({ "mcpServers": servers }))
}

/// Runs `init`, and moves the gateway to free ports. Returns the admin's key.
fn init(desk: &Desk) -> String {
    let printed = desk.run("init --find --accept").ok();
    let sockets = [0, 1].map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    let [agents, admin] = sockets.map(|it| it.local_addr().unwrap().to_string());
    let config = desk.read("lockgate.toml");
    desk.write(
        "lockgate.toml",
        &config.replace("127.0.0.1:8470", &agents).replace("127.0.0.1:8471", &admin),
    );
    printed.split_once("ADMIN_KEY=").unwrap().1.lines().next().unwrap().to_owned()
}

fn key_in(text: &str) -> String {
    format!("lgk_{}", text.split_once("lgk_").unwrap().1.split('"').next().unwrap())
}

/// What the doctor has found of this kind, with its advice.
fn findings(desk: &Desk, state: &str) -> String {
    let report: Value = desk.run("doctor --json").stdout.parse().unwrap();
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["state"] == state);
    findings.map(|it| format!("{} {}\n", it["text"], it["advice"])).collect()
}

#[test]
fn init_finds_the_servers_of_each_client_and_disables_those_that_do_not_work() {
    let desk = Desk::new();
    let needy = json!({ "command": "needy", "env": { "T": "${UNSET_TOKEN}" } });
    desk.write(".mcp.json", &servers(json!({ "shop": shop(), "needy": needy })));
    desk.write("home/.cursor/mcp.json", &servers(json!({ "gone": { "command": "/no/such" } })));
    desk.write(
        "home/.codex/config.toml",
        &format!("[mcp_servers.till]\ncommand = '{BINARY}'\nargs = ['sample-shop']"),
    );
    desk.write("home/.claude/settings.json", r#"{"permissions":{"deny":["mcp__shop__refund"]}}"#);
    desk.write("home/.gemini/settings.json", r#"{"theme":"dark"}"#);
    desk.write(".vscode/mcp.json", "");

    let ran = desk.run("init --find --accept");
    for part in ["shop has 6 tools", "till has 6 tools", "UNSET_TOKEN is not set", "server gone is"]
    {
        assert!(ran.stderr.contains(part), "{ran:#?}");
    }
    assert!(!ran.ok().contains(".gemini"));
    assert!(desk.run("check --connect").ok().contains("2 servers"));
    assert!(desk.run("policy explain shop/refund").ok().contains("deny"));
    assert!(!findings(&desk, "warning").contains("nobody has accepted"));
}

#[test]
fn a_script_that_does_not_ask_for_it_has_nothing_found_started_or_accepted() {
    let file = servers(json!({ "shop": shop() }));
    for (line, imports, starts) in [
        ("init", false, false),
        ("init --from .mcp.json", true, false),
        ("init --find --no-connect", true, false),
        ("init --find", true, true),
    ] {
        let desk = Desk::new();
        desk.write(".mcp.json", &file);
        assert_eq!(desk.run(line).stderr.contains("shop has 6 tools"), starts, "{line}");
        assert_eq!(desk.read("lockgate.toml").contains("[servers.shop]"), imports, "{line}");
        assert_eq!(findings(&desk, "warning").contains("nobody has accepted"), starts, "{line}");
    }
}

#[test]
fn a_file_that_cannot_be_read_stops_init_and_connect_before_any_change() {
    let desk = Desk::new();
    desk.write(".mcp.json", &servers(json!({ "shop": shop() })));
    desk.write(".claude/settings.json", r#"{"permissions": {"deny": ["#);
    desk.run("init --find").fails(".claude/settings.json:1:");
    assert!(!desk.path("lockgate.toml").exists());

    desk.run("init --from .mcp.json").ok();
    desk.run("connect claude-code --write").fails(".claude/settings.json:1:");
    assert!(!desk.path("home/.claude.json").exists());
}

#[test]
fn write_moves_each_clients_server_behind_the_gateway_and_undo_gives_back_every_byte() {
    let commented =
        |key| format!("\u{feff}{{\r\n\t// mine\r\n\t\"{key}\": {{ \"shop\": {}, }},\r\n}}", shop());
    let codex = format!(
        "# mine\r\nmodel = 'x'\r\n\r\n[mcp_servers.shop]\r\ncommand = '{BINARY}'\r\nargs = ['sample-shop']\r\n"
    );
    for (client, file, text) in [
        ("claude-code", ".claude.json", commented("mcpServers")),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", commented("mcpServers")),
        ("cursor", ".cursor/mcp.json", commented("mcpServers")),
        ("vscode", ".config/Code/User/mcp.json", commented("servers")),
        ("gemini", ".gemini/settings.json", commented("mcpServers")),
        ("windsurf", ".codeium/windsurf/mcp_config.json", commented("mcpServers")),
        ("codex", ".codex/config.toml", codex),
    ] {
        let (desk, file) = (Desk::new(), format!("home/{file}"));
        desk.write(&file, &text);
        let admins_key = init(&desk);
        let write = format!("connect {client} --write");
        assert!(desk.run(&write).ok().contains("Moved `shop`"), "{client}");

        let written = desk.read(&file);
        assert!(written.contains(" mine\r\n") && !written.contains("sample-shop"), "{written}");
        assert!(!written.replace("\r\n", "").contains('\n'), "{written:?}");
        assert_ne!(key_in(&written), admins_key);
        assert_eq!(fs::metadata(desk.path(&file)).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(findings(&desk, "ok").contains(&format!("{client} uses the gateway")));

        assert!(desk.run(&write).ok().contains("connected already"), "{client}");
        assert_eq!(desk.read(&file), written);
        assert!(desk.run(&format!("connect {client} --undo")).ok().contains("Revoked"));
        assert_eq!(desk.read(&file), text);
    }
}

#[test]
fn undo_keeps_what_was_written_since_and_ends_the_key_at_a_running_gateway() {
    let desk = Desk::new();
    let project = servers(json!({ "shop": shop() }));
    desk.write("shared/mcp.json", &project);
    symlink(desk.path("shared/mcp.json"), desk.path(".mcp.json")).unwrap();
    init(&desk);
    let desk = desk.serve();
    assert!(findings(&desk, "fault").contains("claude-code reaches `shop` directly"));

    desk.run("connect claude-code --write").ok();
    assert!(desk.path(".mcp.json").is_symlink() && !desk.read(".mcp.json").contains("lgk_"));
    assert_eq!(findings(&desk, "fault"), "");
    let connected = desk.read("home/.claude.json");
    desk.write("home/.claude.json", &connected.replacen('{', r#"{"numStartups": 2,"#, 1));
    desk.write(".mcp.json", &servers(json!({ "later": { "url": "http://127.0.0.1:1/mcp" } })));

    desk.run("connect claude-code --undo").ok();
    let json = |name| desk.read(name).parse::<Value>().unwrap();
    assert_eq!(json("home/.claude.json"), json!({ "numStartups": 2, "mcpServers": {} }));
    assert_eq!(json(".mcp.json")["mcpServers"]["shop"], shop());
    assert!(json(".mcp.json")["mcpServers"]["later"].is_object());
    assert!(desk.run("connect claude-code --undo").ok().contains("changed nothing"));

    desk.write("home/.claude.json", &connected);
    // The gateway hears of it with its next transaction.
    assert!((0..200).any(|_| findings(&desk, "fault").contains("has been revoked")));
}

#[test]
fn write_leaves_a_server_that_the_gateway_does_not_offer() {
    let desk = Desk::new();
    desk.write(".mcp.json", &servers(json!({ "shop": shop(), "gone": { "command": "/no/such" } })));
    init(&desk);
    let other = servers(json!({ "shop": { "command": BINARY, "args": ["another"] } }));
    desk.write("home/.claude.json", &other);
    let ran = desk.run("connect claude-code --write");
    assert!(ran.stderr.contains("`gone` stays") && ran.stderr.contains("`shop` stays"), "{ran:#?}");
    assert!(
        desk.read(".mcp.json").contains("gone")
            && desk.read("home/.claude.json").contains("another")
    );

    // Of a gateway elsewhere, neither a key nor the servers are at hand.
    desk.write("home/.cursor/mcp.json", &servers(json!({ "shop": shop() })));
    desk.run("connect cursor --write --url https://gate.example.com").ok();
    let written = desk.read("home/.cursor/mcp.json");
    assert!(written.contains("sample-shop") && written.contains("${env:LOCKGATE_KEY}"));
    desk.run("connect langgraph --write").fails("in code");
}

#[test]
fn the_doctor_names_each_fault_and_its_remedy_and_no_secret() {
    let desk = Desk::new();
    desk.run("doctor").fails("1 fault");
    assert!(findings(&desk, "fault").contains("lockgate init"));

    desk.write(".mcp.json", &servers(json!({ "shop": shop() })));
    let admins_key = init(&desk);
    desk.run("connect claude-code --write").ok();
    assert!(findings(&desk, "fault").contains("lockgate serve"));
    let desk = desk.serve();
    assert!(desk.run("doctor").ok().contains("it agrees with the gateway's"));
    assert!(findings(&desk, "warning").contains("connect claude-code --hook"));

    const OFF: &str = r#"{"disableAllHooks":true,"#;
    let own = desk.read("home/.claude.json");
    let config = desk.read("lockgate.toml");
    let hook = r#"{"hooks":{"PreToolUse":[{"hooks":[{"command":"/old/lockgate hook --url x"}]}]}}"#;
    for (file, text, fault) in [
        ("home/.claude.json", own.replace(&key_in(&own), &admins_key), "a person's credential"),
        ("home/.claude.json", own.replace("127.0.0.1", "127.0.0.2"), "its URL is not that of"),
        ("home/.claude/settings.json", hook.into(), "runs /old/lockgate, which is not there"),
        ("home/.claude.json", own.replace("/mcp\"", "/mcp/typo\""), "the gateway refuses it"),
        ("home/.claude/settings.json", hook.replacen('{', OFF, 1), "switches it off"),
        ("home/.cursor/mcp.json", "{".into(), "cursor reads this file"),
        ("lockgate.toml", config.replace("sample-shop", "no-shop"), "Correct [servers.shop]"),
        ("policy.toml", "default = 'alow'".into(), "policy.toml:1:11"),
        ("data/secret", "another secret, which does not open the store".into(), "lockgate restore"),
    ] {
        let before = fs::read_to_string(desk.path(file)).unwrap_or_default();
        desk.write(file, &text);
        let faults = findings(&desk, "fault");
        assert!(faults.contains(fault) && !faults.contains("lgk_"), "{fault}: {faults}");
        desk.write(file, &before);
    }
}

#[test]
fn write_moves_only_the_very_server_and_loses_no_restriction_unsaid() {
    let with = |key: &str, value: Value| {
        let mut server = shop();
        server[key] = value;
        server
    };
    let desk = Desk::new();
    desk.write(".mcp.json", &servers(json!({ "db-prod": shop(), "db": with("env", json!({ "DB": "prod" })), "two": shop(), "three": shop() })));
    init(&desk);
    let theirs = json!({
        "db": shop(),
        "two": with("excludeTools", json!(["refund"])),
        "three": shop(),
        "db-prod": shop(),
    });
    desk.write("home/.gemini/settings.json", &servers(theirs));
    desk.run("connect gemini --write --server typo").fails("no server and no tool set `typo`");
    assert!(desk.run("connect gemini --write --server three").ok().contains("Moved `three` from"));
    assert!(desk.run("connect gemini --write").ok().contains("Moved `db-prod` from"));

    desk.write(".claude/settings.json", r#"{"permissions":{"deny":["mcp__two__refund"]}}"#);
    assert!(desk.run("connect claude-code --write").stderr.contains("is not in the policy"));
    desk.run("connect claude-code --write --url https://gate.example.com").fails("--undo");
}

#[test]
fn undo_writes_over_no_newer_entry_and_says_what_it_could_not_do() {
    let desk = Desk::new();
    desk.write(".mcp.json", &servers(json!({ "shop": shop() })));
    init(&desk);
    desk.run("connect claude-code --write").ok();
    desk.write(".mcp.json", &servers(json!({ "shop": { "command": "newer" } })));
    desk.run("connect claude-code --undo").fails("keeps its newer `shop`; its copy is");
    assert!(desk.read(".mcp.json").contains("newer") && !desk.path("home/.claude.json").exists());

    desk.write(".mcp.json", &servers(json!({ "shop": shop() })));
    desk.run("connect claude-code --write").ok();
    for file in [".mcp.json", "lockgate.toml"] {
        fs::remove_file(desk.path(file)).unwrap();
    }
    desk.run("connect claude-code --undo").fails("is gone").fails("lockgate keys revoke");
}

#[test]
fn init_leaves_a_projects_data_alone_and_keeps_imported_secrets_from_git() {
    let desk = Desk::new();
    for (file, text) in [("data/sales.csv", "1"), (".git/HEAD", ""), (".gitignore", "target")] {
        desk.write(file, text);
    }
    desk.write("home/.claude.json", &servers(json!({ "shop": shop() })));
    init(&desk);
    assert_eq!(desk.read(".gitignore"), "target\n/lockgate.toml\n");
    assert_eq!(fs::read_dir(desk.path("data")).unwrap().count(), 1);
    assert!(findings(&desk, "ok").contains("it opens"));
}
