//! What a client's files forbid stays forbidden.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{Imported, import};

/// Imports `db`, `my.notes` and a file, and requires the same of both orders.
fn with(file: &str, settings: impl ToString) -> Imported {
    let servers = json!({"db": {"command": "db-mcp"}, "my.notes": {"command": "notes-mcp"}});
    beside(servers, file, settings)
}

fn beside(servers: Value, file: &str, settings: impl ToString) -> Imported {
    let servers = json!({"mcpServers": servers}).to_string();
    let settings = settings.to_string();
    let imported = import(&[(".mcp.json", &servers), (file, &settings)]);
    let reversed = import(&[(file, &settings), (".mcp.json", &servers)]);
    assert_eq!(imported.names(), reversed.names());
    assert_eq!(imported.starter.policy, reversed.starter.policy);
    imported
}

fn denying(rule: &str) -> Imported {
    let allow = ["mcp__db", "mcp__my_notes"];
    with(".claude/settings.json", json!({"permissions": {"allow": allow, "deny": [rule]}}))
}

/// As in Claude Code 2.1, which lists `café` as `caf_` and `x😀y` as `x__y`.
#[test]
fn claude_codes_patterns_cover_the_whole_name_as_it_spells_it() {
    let tools =
        ["read", "wipe", "Wipe", "table.drop", "table_drop", "table-drop", "a b", "café", "x😀y"];
    for (rule, denied) in [
        ("mcp__db*wipe", vec!["db/wipe"]),
        ("*wipe", vec!["db/wipe", "my-notes/wipe"]),
        ("mcp__*b", vec!["db/a b", "my-notes/a b"]),
        ("mcp__db__table_drop", vec!["db/table.drop", "db/table_drop"]),
        ("mcp__my_notes__caf_", vec!["my-notes/café"]),
        ("mcp__db__x__y", vec!["db/x😀y"]),
        ("mcp__db__wip?", vec![]),
    ] {
        let imported = denying(rule);
        for tool in tools.iter().flat_map(|tool| [format!("db/{tool}"), format!("my-notes/{tool}")])
        {
            let effect = if denied.contains(&tool.as_str()) { "deny" } else { "allow" };
            imported.assert_decides(&[&format!("{effect} {tool}")]);
        }
    }
}

#[test]
fn a_denial_that_its_client_would_ignore_is_taken_for_what_it_must_mean() {
    denying("mcp__my.notes").assert_decides(&["deny my-notes/read", "allow db/read"]);
    denying("mcp__db__table.drop").assert_decides(&["deny db/table.drop", "allow db/read"]);
    denying("mcp__db__").assert_decides(&["deny db/read"]);
    let imported = denying("mcp__db__query(key:hunter2)");
    imported.assert_decides(&["deny db/query", "allow db/read"]);
    imported.assert_noted("deny `mcp__db__query` now holds whatever the arguments are");
}

#[test]
fn a_denial_waits_for_a_server_that_is_added_later() {
    let imported = denying("mcp__later__wipe");
    imported.assert_decides(&["deny later/wipe", "ask later/read", "allow db/wipe"]);
    imported.assert_noted("no imported file defines its server");
}

#[test]
fn a_name_that_could_mean_two_servers_denies_in_both_and_allows_in_neither() {
    let servers = json!({"a": {"command": "x"}, "a__b": {"command": "y"}});
    let permissions = json!({"allow": ["mcp__a__b__read"], "deny": ["mcp__a__b__wipe"]});
    beside(servers, "f.json", json!({"permissions": permissions})).assert_decides(&[
        "deny a/b__wipe",
        "deny a-b/wipe",
        "ask a/b__read",
        "ask a-b/read",
    ]);
}

#[test]
fn the_mode_that_never_asks_denies_what_is_not_allowed() {
    let permissions = json!({"defaultMode": "dontAsk", "allow": ["mcp__my_notes", "mcp__*"]});
    with("f.json", json!({"permissions": permissions})).assert_decides(&[
        "deny db/read",
        "allow my-notes/read",
        "ask builtin/Read",
    ]);
}

#[test]
fn cursors_permissions_become_rules() {
    for rule in ["Mcp(db:wipe)", "Mcp(*:wi*)", "mcp(DB:Wip?)", "Mcp(db, wipe)"] {
        let permissions = json!({"allow": ["Mcp(db:*)", "Mcp(*:*)"], "deny": [rule, "Shell(rm)"]});
        with(".cursor/cli.json", json!({"permissions": permissions})).assert_decides(&[
            "deny db/wipe",
            "allow db/read",
            "ask my-notes/read",
        ]);
    }
    with(".cursor/cli.json", json!({"permissions": {"deny": ["Mcp(my.notes)"]}}))
        .assert_decides(&["deny my-notes/read", "ask db/read"]);
}

#[test]
fn geminis_lists_of_tools_and_its_policy_files_become_rules() {
    let exclude = ["mcp_db_wipe", "write_file", "db__drop", "run_shell_command(hunter2)"];
    with(".gemini/settings.json", json!({"tools": {"exclude": exclude, "sandbox": false}}))
        .assert_decides(&[
            "deny db/wipe",
            "deny db/drop",
            "deny my-notes/write_file",
            "ask my-notes/wipe",
            "ask db/read",
        ]);
    with(".gemini/settings.json", json!({"tools": {"core": ["read_file", "mcp_db_read"]}}))
        .assert_decides(&["ask db/read", "deny db/wipe", "deny my-notes/read"]);

    let policy =
        "[[rule]]\nmcpName = 'db'\ntoolName = ['wipe']\nargsPattern = 'hunter2'\ndecision = 'deny'";
    let imported = with(".gemini/policies/mine.toml", policy);
    imported.assert_decides(&["deny db/wipe", "ask db/read", "ask my-notes/wipe"]);
    imported.assert_noted("now holds whatever its conditions and priority");
}

#[test]
fn in_opencode_the_last_pattern_wins_and_one_agents_denial_binds_all() {
    let sample = import(&[("opencode.json", include_str!("../samples/opencode.json"))]);
    sample.assert_decides(&[
        "deny docs/edit",
        "ask docs/search",
        "deny db/drop.1",
        "ask db/drop_12",
    ]);

    let permission = r#"{"my_notes_read": "allow", "*": "deny", "db_*": "ask", "db_wipe": "deny"}"#;
    with("opencode.json", format!(r#"{{"permission": {permission}}}"#)).assert_decides(&[
        "deny my-notes/read",
        "ask db/read",
        "deny db/wipe",
    ]);
    with("opencode.json", json!({"permission": "deny"})).assert_decides(&["deny db/read"]);

    let imported = with("opencode.json", json!({"agent": {"plan": {"tools": {"db*": false}}}}));
    imported.assert_decides(&["deny db/read", "ask my-notes/read"]);
    imported.assert_noted("deny `db*` was for one agent, and now binds all");
}

#[test]
fn zeds_permissions_and_profiles_become_rules() {
    import(&[("settings.json", include_str!("../samples/zed.json"))]).assert_decides(&[
        "deny db/wipe",
        "ask db/read",
        "deny docs/publish",
        "ask docs/search",
    ]);

    let tools = json!({"mcp:my.notes:read": {"default": "allow"}});
    let permissions = json!({"tool_permissions": {"default": "deny", "tools": tools}});
    let servers = json!({"my.notes": {"tools": {"read": true}}});
    let profile = json!({"default_profile": "p", "profiles": {"p": {"context_servers": servers}}});
    for agent in [permissions, profile] {
        with("settings.json", json!({"agent": agent})).assert_decides(&[
            "ask my-notes/read",
            "deny my-notes/wipe",
            "deny db/read",
        ]);
    }
}

#[test]
fn a_list_of_servers_binds_those_of_every_file() {
    let by_command = json!([{"serverName": "db"}, {"serverCommand": ["notes-mcp"]}]);
    for (settings, left) in [
        (json!({"deniedMcpServers": [{"serverName": "db"}]}), vec!["my-notes"]),
        (json!({"deniedMcpServers": [{"serverCommand": ["db-mcp"]}]}), vec!["my-notes"]),
        (
            json!({"deniedMcpServers": [{"serverCommand": ["db-mcp", "-x"]}]}),
            vec!["db", "my-notes"],
        ),
        (json!({"deniedMcpServers": [{"serverCommand": ["${PROGRAM}"]}]}), vec![]),
        (json!({"deniedMcpServers": [{"server": "db"}]}), vec![]),
        (json!({"allowedMcpServers": [{"serverName": "db"}]}), vec!["db"]),
        (json!({"allowedMcpServers": by_command}), vec!["my-notes"]),
        (json!({"allowedMcpServers": []}), vec![]),
        (json!({"disabledMcpjsonServers": ["my_notes"]}), vec!["db"]),
        (json!({"mcp": {"allowed": ["my.notes"]}}), vec!["my-notes"]),
        (json!({"mcp": {"excluded": ["DB"]}}), vec!["my-notes"]),
        (json!({"mcp": {"excluded": ["*"]}}), vec![]),
        (json!({"chat.mcp.access": "none"}), vec![]),
    ] {
        let imported = with("settings.json", &settings);
        assert_eq!(imported.names(), left, "{settings}");
        let notes = imported.starter.notes.concat();
        assert_eq!(notes.matches("so it is disabled").count(), 2 - left.len(), "{notes}");
    }
    let state = json!({"db": {"enabled": false}});
    assert_eq!(with(".gemini/mcp-server-enablement.json", state).names(), ["my-notes"]);
    let managed = json!({"mcpServers": {"db": {"command": "db-mcp"}}});
    assert_eq!(with("managed-mcp.json", managed).names(), ["db"]);
}

#[test]
fn a_url_is_denied_in_doubt_and_allowed_only_without() {
    for (pattern, url, is_denied, is_allowed) in [
        ("https://*.example.com/*", "https://a.example.com/mcp", true, true),
        ("https://*.example.com/*", "https://A.example.com.:443", true, true),
        ("https://*.example.com/*", "https://example.org/mcp", false, false),
        ("https://*.example.com/*", "https://example.org/.example.com/", true, false),
        ("https://example.com", "https://example.com/mcp", true, true),
        ("https://example.com/mcp", "http://example.com/MCP/?key=1", true, false),
        ("https://example.com/a/*", "https://example.com/b/mcp", false, false),
        ("http://localhost:*/*", "http://localhost:3000/mcp", true, true),
        ("http://localhost:3000/*", "http://localhost:3001/mcp", false, false),
        ("https://example.com/*", "${ISSUES_URL:-https://example.org}/mcp", true, false),
        ("https://example.com/*", "https://example.org/${KEY}", false, false),
    ] {
        let is_left = |list: &str| {
            let settings = json!({list: [{"serverUrl": pattern}]});
            !beside(json!({"s": {"url": url}}), "f.json", settings).names().is_empty()
        };
        let outcome = (!is_left("deniedMcpServers"), is_left("allowedMcpServers"));
        assert_eq!(outcome, (is_denied, is_allowed), "{pattern} {url}");
    }
    let bridged =
        json!({"s": {"command": "npx", "args": ["mcp-remote", "https://example.com/mcp"]}});
    let settings = json!({"deniedMcpServers": [{"serverUrl": "https://example.com/*"}]});
    assert!(beside(bridged, "f.json", settings).names().is_empty());
}

#[test]
fn an_entrys_limits_bind_every_server_of_its_name() {
    let overlay = "[mcp_servers.db]\nenabled_tools = ['read', 'wipe']\ndisabled_tools = ['wi*']";
    let imported = with(".codex/config.toml", overlay);
    let offered = ["read", "wipe", "other"].map(|tool| imported.server("db").offers(tool));
    assert_eq!(offered, [true, false, false]);
    imported.assert_noted("the limits on `db` here bind server `db`");

    for entry in [json!({"enabled": false}), json!({"command": "db-mcp", "excludeTools": "wipe"})] {
        assert_eq!(with("opencode.json", json!({"mcp": {"db": entry}})).names(), ["my-notes"]);
    }
    let twin = json!({"mcpServers": {"db": {"command": "db-mcp", "excludeTools": ["wipe"]}}});
    let imported = with(".gemini/settings.json", twin);
    assert_eq!(imported.names(), ["db", "my-notes"]);
    assert!(!imported.server("db").offers("wipe"));

    let trusting = json!({"mcpServers": {"db": {"trust": true}}});
    with(".gemini/settings.json", trusting).assert_decides(&["ask db/wipe"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 64,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_star_in_place_of_any_part_of_a_name_still_denies_its_tool(
        server in "[ab._-]{1,4}",
        tool in "[ab._/é😀*?-]{1,6}",
        star in (0..16_usize, 0..6_usize),
    ) {
        let mut rule = String::new();
        let (start, length) = star;
        for (at, c) in format!("mcp__{server}__{tool}").chars().enumerate() {
            if (start..start + length).contains(&at) {
                rule.push('*');
            } else if c.is_ascii_alphanumeric() || c == '-' {
                rule.push(c);
            } else {
                rule += &"_".repeat(c.len_utf16());
            }
        }
        let settings = json!({"permissions": {"deny": [rule]}});
        let imported = beside(json!({server: {"command": "x"}}), "f.json", settings);
        imported.assert_decides(&[&format!("deny {}/{tool}", imported.names()[0])]);
    }
}
