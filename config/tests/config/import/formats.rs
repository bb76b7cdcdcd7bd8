//! Files that look alike and mean different things.

use std::time::Duration;

use serde_json::json;

use super::{import, try_import};
use crate::{command_line, request};

const CLINE: &str = include_str!("../samples/cline_mcp_settings.json");
const OPENCODE: &str = include_str!("../samples/opencode.json");
const ZED: &str = include_str!("../samples/zed.json");

#[test]
fn cline_counts_seconds_and_may_nest_its_transport() {
    let imported = import(&[("cline_mcp_settings.json", CLINE)]);
    assert_eq!(imported.server("build").call_timeout, Duration::from_mins(30));
    assert_eq!(imported.server("wiki").call_timeout, Duration::from_mins(1));
    assert_eq!(request(imported.server("wiki"))[0], "https://wiki.example.com/mcp");
}

#[test]
fn a_timeout_has_its_clients_unit_or_else_the_plausible_one_with_a_note() {
    for (file, timeout, seconds) in [
        (".roo/mcp.json", 3000, 3000),
        (".mcp.json", 3000, 3),
        (".gemini/settings.json", 3000, 3),
        ("copy.json", 1800, 1800),
        ("copy.json", 60_000, 60),
    ] {
        let text = json!({"mcpServers": {"s": {"command": "x", "timeout": timeout}}}).to_string();
        let imported = import(&[(file, &text)]);
        assert_eq!(imported.server("s").call_timeout.as_secs(), seconds, "{file}");
        let is_noted = imported.starter.notes.concat().contains("`timeout` was taken as");
        assert_eq!(is_noted, file == "copy.json");
    }
}

#[test]
fn opencode_is_known_by_its_shape_and_has_its_own_references() {
    for file in ["/shop/opencode.json", "/shop/copy.json"] {
        let imported = import(&[(file, OPENCODE)]);
        assert_eq!(imported.names(), ["db", "docs"]);
        let db = imported.server("db");
        assert_eq!(command_line(db), ["db-mcp", "--stdio", "$HOME", r#"{"a": 1}"#]);
        assert_eq!(imported.env("db"), ["DB_PASSWORD=hunter2", "DB_TOKEN=<DB_TOKEN>"]);
        assert_eq!([db.start_timeout, db.call_timeout], [Duration::from_secs(90); 2]);
        assert_eq!(request(imported.server("docs"))[1], "authorization: Bearer <DOCS_KEY>");
        assert!(imported.starter.config.contains("${file:/shop/keys/old}"));
    }
}

#[test]
fn zed_has_two_shapes_of_command_and_expands_nothing() {
    let imported = import(&[("/home/me/.config/zed/settings.json", ZED)]);
    assert_eq!(imported.names(), ["db", "older", "docs"]);
    assert_eq!(imported.env("db"), ["DB_TOKEN=hunter2"]);
    assert_eq!(imported.server("db").call_timeout, Duration::from_mins(2));
    assert_eq!(command_line(imported.server("older")), ["older-mcp", "${AS_IS}"]);
    imported.assert_noted("server `from-an-extension` was not imported");
}

#[test]
fn a_container_gets_the_variables_that_its_command_line_passes_on() {
    for (command, args, expected) in [
        ("docker run -i --rm -e A example/db", json!([]), vec!["A=<A>"]),
        (
            "/usr/bin/podman",
            json!(["run", "--env", "A", "--env=B", "-eC"]),
            vec!["A=<A>", "B=<B>", "C=<C>"],
        ),
        ("sh", json!(["-c", "exec docker run -e 'A' db"]), vec!["A=<A>"]),
        ("docker", json!(["run", "-e", "UNSET"]), vec!["UNSET="]),
        ("docker", json!(["run", "-e", "A=1", "-e", "LOCKGATE_SECRET", "-e", "GIVEN"]), vec![]),
        ("node", json!(["-e", "A"]), vec![]),
    ] {
        let server = json!({"command": command, "args": args, "env": {"GIVEN": "1"}});
        let imported = import(&[("f.json", &json!({"mcpServers": {"s": server}}).to_string())]);
        let mut env = imported.env("s");
        env.retain(|variable| variable != "GIVEN=1");
        assert_eq!(env, expected, "{server}");
    }
}

#[test]
fn a_file_that_is_not_about_mcp_stops_no_other_but_a_misspelt_one_does() {
    let servers = (".mcp.json", r#"{"mcpServers": {"db": {"command": "x"}}}"#);
    for text in [r#"{"hooks": {"Stop": []}}"#, r#"{"agent": "tidy"}"#, "{}", "// none yet\n", ""] {
        let settings = (".claude/settings.json", text);
        let imported = import(&[settings, servers]);
        assert_eq!(imported.names(), ["db"]);
        imported.assert_noted("settings.json: nothing was imported from this file");
        assert!(try_import(&[settings]).is_err());
    }
    let misspelt = ("f.json", r#"{"permisions": {"deny": ["mcp__db"]}}"#);
    let said = try_import(&[servers, misspelt]).unwrap_err().to_string();
    assert!(said.contains("did you mean `permissions`?"), "{said}");
}

#[test]
fn a_file_that_windows_has_saved_gives_the_same() {
    for (name, text) in [("mcp_settings.json", CLINE), ("opencode.json", OPENCODE), ("f", ZED)] {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"));
        let [clean, saved] = [text, &saved].map(|text| import(&[(name, text)]).starter);
        assert_eq!((clean.config, clean.policy), (saved.config, saved.policy));
    }
}
