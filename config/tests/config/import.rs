mod denials;
mod formats;

use std::time::Duration;

use lockgate_config::{
    Config, Diagnostics, ExposeSecret, HttpMode, ImportContext, Source, Starter, Transport,
    connect::{self, Client},
    starter,
};
use lockgate_policy::{Policy, author::Cases};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use crate::{command_line, parse, request};

const CLAUDE: (&str, &str) = ("/home/me/.claude.json", include_str!("samples/claude.json"));
const SETTINGS: (&str, &str) =
    (".claude/settings.json", include_str!("samples/claude-settings.json"));

struct Imported {
    config: Config,
    starter: Starter,
}

fn try_import(files: &[(&str, &str)]) -> Result<Starter, Diagnostics> {
    let context = ImportContext {
        config_dir: "/gate".into(),
        current_dir: "/gate".into(),
        home: Some("/home/me".into()),
    };
    let sources: Vec<_> = files.iter().map(|&(name, text)| Source::new(name, text)).collect();
    starter(&sources, &context)
}

fn import(files: &[(&str, &str)]) -> Imported {
    let starter = try_import(files).unwrap();
    assert!(!starter.notes.concat().contains("hunter2"), "{starter:?}");
    Policy::compile(&Source::new("policy.toml", &starter.policy)).unwrap();
    Imported { config: parse(&starter.config).unwrap(), starter }
}

impl Imported {
    fn names(&self) -> Vec<&str> {
        self.config.servers.iter().map(|server| server.name.as_str()).collect()
    }

    fn server(&self, name: &str) -> &lockgate_config::ServerConfig {
        self.config.server(name).unwrap()
    }

    fn env(&self, server: &str) -> Vec<String> {
        let Transport::Stdio { env, .. } = &self.server(server).transport else { panic!() };
        env.iter().map(|(name, value)| format!("{name}={}", value.expose_secret())).collect()
    }

    /// Each rule after the starter's own, as `EFFECT GLOBS [if CONDITION]`.
    fn rules(&self) -> Vec<String> {
        let policy: serde_json::Value = toml::from_str(&self.starter.policy).unwrap();
        let rules = policy["rule"].as_array().unwrap().iter().skip(1).map(|rule| {
            let tools: Vec<String> = serde_json::from_value(rule["tools"].clone()).unwrap();
            let when = rule["when"].as_str().map(|when| format!(" if {when}")).unwrap_or_default();
            format!("{} {}{when}", rule["effect"].as_str().unwrap(), tools.join(" "))
        });
        rules.collect()
    }

    /// Each of `expected` is `EFFECT SERVER/TOOL`, for a tool of which nothing is known.
    #[track_caller]
    fn assert_decides(&self, expected: &[&str]) {
        let calls = expected.iter().map(|line| {
            let (effect, tool) = line.split_once(' ').unwrap();
            json!({"tool": tool, "expect": effect})
        });
        self.assert_passes(json!({}), calls.collect());
    }

    #[track_caller]
    fn assert_passes(&self, tools: serde_json::Value, calls: Vec<serde_json::Value>) {
        let policy = Policy::compile(&Source::new("policy.toml", &self.starter.policy)).unwrap();
        assert_eq!(policy.warnings(), []);
        for call in calls {
            let cases = json!({"tools": tools, "case": [{"name": "a call", "calls": [call]}]});
            let cases = Cases::parse(&Source::new("f", toml::to_string(&cases).unwrap())).unwrap();
            assert!(cases.run(&policy).failed == 0, "{call} under\n{}", self.starter.policy);
        }
    }

    #[track_caller]
    fn assert_noted(&self, text: &str) {
        assert!(self.starter.notes.iter().any(|note| note.contains(text)), "{:#?}", self.starter);
    }
}

#[test]
fn with_no_imports_reads_pass_unless_given_an_address_and_all_else_asks() {
    let imported = import(&[]);
    assert!(imported.names().is_empty() && imported.starter.notes.is_empty());
    imported.assert_decides(&["ask any/tool"]);

    let tools = json!({
        "web/get": {"read_only": true},
        "code/grep": {"read_only": true, "open_world": false},
    });
    let ordinary = [
        json!({}),
        json!({"path": "src/main.rs", "at": "main.rs:12", "lines": [1, 20], "raw": true}),
        json!({"path": ".github/workflows/ci.yml", "repo": "vercel/next.js", "ref": "v1.2/fix"}),
        json!({"query": "what is node.js? // TODO", "fields": ["url", "domain"]}),
        json!({"sql": "SELECT u.email FROM public.users u", "user": "me@example.com"}),
        json!({"filter": {"and": [{"property": "State", "select": {"equals": "Open"}}]}}),
        json!({"uri": "", "include_domains": [], "include_urls": true}),
        json!({"file": "file:///srv/a.md", "ids": (0..2000).collect::<Vec<_>>()}),
    ];
    let addresses = [
        json!({"url": "https://example.org/?d=1"}),
        json!({"prompt": "Sum up HTTP://example.org/1 for me"}),
        json!({"page": "https:example.org"}),
        json!({"page": "ht\ntps://example.org"}),
        json!({"page": " //example.org/1"}),
        json!({"page": "example.org:8080?d=1"}),
        json!({"page": "192.0.2.1/1"}),
        json!({"imageUrl": "1.example.org"}),
        json!({"hosts": ["1.example.org"]}),
        json!({"batch": [{"request": {"targets": ["gopher://example.org"]}}]}),
        json!({"deeper": [[[[["https://example.org"]]]]]}),
    ];
    let call = |tool, args, effect| json!({"tool": tool, "args": args, "expect": effect});
    let mut calls = Vec::from(ordinary.map(|args| call("web/get", args, "allow")));
    calls.extend(addresses.clone().map(|args| call("web/get", args, "ask")));
    calls.extend(addresses.map(|args| call("code/grep", args, "allow")));
    imported.assert_passes(tools, calls);
}

#[test]
fn the_commented_examples_work_once_uncommented() {
    let uncomment = |text: &str| {
        let (head, examples) = text.split_once("# [").unwrap();
        format!("{head}[{}", examples.replace("\n# ", "\n"))
    };
    let Starter { config, policy, .. } = try_import(&[]).unwrap();
    assert_eq!(parse(&uncomment(&config)).unwrap().servers.len(), 2);
    assert_eq!(Policy::compile(&Source::new("f", uncomment(&policy))).unwrap().warnings(), []);
}

#[test]
fn claude_code_keeps_projects_references_and_timeouts() {
    let imported = import(&[CLAUDE]);
    assert_eq!(imported.names(), ["issues", "wiki-old", "db"]);
    let issues = imported.server("issues");
    assert_eq!(
        request(issues),
        ["https://issues.example.com/mcp", "authorization: Bearer <ISSUES_TOKEN>"]
    );
    assert_eq!([issues.call_timeout, issues.idle_timeout], [Duration::from_mins(10); 2]);
    assert_eq!(command_line(imported.server("db")), ["/srv/shop/bin/db", "--port", "5432"]);
    assert_eq!(imported.starter.variables, ["ISSUES_TOKEN"]);
    assert!(imported.starter.config.contains("[servers.mail]"));
    imported.assert_noted("`headersHelper` was not carried over, and its command was not run");
}

#[test]
fn permissions_follow_renamed_servers_and_never_widen() {
    let imported = import(&[SETTINGS, CLAUDE]);
    assert_eq!(
        imported.rules()[..3],
        ["allow db/* issues/get_*", "ask wiki-old/edit", "deny db/drop"]
    );
    imported.assert_decides(&[
        "deny wiki-old/delete_page",
        "deny later/delete_all",
        "allow db/soft_delete_row",
        "ask builtin/delete_file",
    ]);
    imported.assert_noted("allow `mcp__*` was not imported");
}

#[test]
fn of_two_servers_with_one_name_both_are_denied_and_neither_allowed() {
    let other = ("other.json", r#"{"mcpServers": {"db": {"command": "other"}}}"#);
    let imported = import(&[CLAUDE, CLAUDE, other, SETTINGS]);
    assert_eq!(imported.names(), ["issues", "wiki-old", "db", "db-2"]);
    assert_eq!(imported.rules()[0], "allow issues/get_*");
    assert_eq!(imported.rules()[2], "deny db/drop db-2/drop");
}

#[test]
fn claude_desktop_loses_its_bridge_and_expands_nothing() {
    let text = include_str!("samples/claude_desktop_config.json");
    let imported = import(&[("claude_desktop_config.json", text)]);
    assert_eq!(command_line(imported.server("Caf-Notes")), ["sh", "-c", "exec notes ${DIR}"]);
    assert_eq!(imported.env("Caf-Notes"), ["API_KEY=hunter2", "PORT=8080"]);
    let crm = imported.server("crm");
    assert_eq!(request(crm), ["https://crm.example.com/sse", "authorization: Bearer hunter2"]);
    assert!(matches!(crm.transport, Transport::Http { mode: HttpMode::Sse, .. }));
    imported.assert_noted("`API_KEY` was copied as it is");
}

#[test]
fn cursor_resolves_the_workspace_from_the_files_place() {
    let text = include_str!("samples/cursor.json");
    for (path, docs) in
        [("../shop/.cursor/mcp.json", "/shop/docs"), ("/home/me/.cursor/mcp.json", "/gate/docs")]
    {
        let imported = import(&[(path, text)]);
        let files = command_line(imported.server("files"));
        assert_eq!(files, ["npx", "-y", "files-server", docs, "<HOME>/notes"]);
        assert_eq!(request(imported.server("search"))[1], "x-key: <SEARCH_KEY>");
        imported.assert_noted("`envFile` was not carried over");
    }
}

#[test]
fn vscode_inputs_become_variables() {
    let imported = import(&[(".vscode/mcp.json", include_str!("samples/vscode.json"))]);
    assert_eq!(
        request(imported.server("cloud")),
        ["https://eu.example.com/mcp", "authorization: Bearer <INPUT_API_KEY>"]
    );
    imported.assert_noted("server `picked` was not imported: only its client can resolve");
}

#[test]
fn codex_keeps_filters_credentials_and_approval_modes() {
    let imported = import(&[("config.toml", include_str!("samples/codex.toml"))]);
    assert_eq!(imported.names(), ["git", "design"]);
    let git = imported.server("git");
    assert_eq!(command_line(git), ["uvx", "mcp-server-git", "${literal}"]);
    assert_eq!(imported.env("git"), ["GIT_DIR=<GIT_DIR>", "GIT_PAGER=<GIT_PAGER>"]);
    assert_eq!(
        [git.start_timeout, git.call_timeout].map(|time| time.as_millis()),
        [20_000, 90_500]
    );
    assert_eq!(["log", "push", "reset"].map(|tool| git.offers(tool)), [true, false, false]);
    assert_eq!(
        request(imported.server("design"))[1..],
        ["authorization: Bearer <DESIGN_TOKEN>", "x-region: eu", "x-team: <DESIGN_TEAM>"]
    );
    assert_eq!(
        imported.rules(),
        [
            r#"ask git/* if !(tool.name in ["log"])"#,
            "allow git/log",
            "ask design/* if !tool.read_only"
        ]
    );
}

#[test]
fn gemini_keeps_bare_variables_trust_and_exclusions() {
    let imported = import(&[("any.json", include_str!("samples/gemini.json"))]);
    assert_eq!(imported.names(), ["maps"]);
    let maps = imported.server("maps");
    assert_eq!(request(maps)[1], "x-key: <MAPS_KEY>");
    assert_eq!(["route", "geocode"].map(|tool| maps.offers(tool)), [true, false]);
    assert_eq!(imported.rules(), ["allow maps/*"]);
}

#[test]
fn windsurf_keeps_what_is_switched_off() {
    let imported = import(&[("mcp_config.json", include_str!("samples/windsurf.json"))]);
    assert_eq!(imported.names(), ["chat"]);
    assert!(!imported.server("chat").offers("post"));
    assert!(imported.starter.config.contains("${UNSET_KEY}"));
}

#[test]
fn a_bad_entry_is_named_and_stops_no_other() {
    for (entry, why) in [
        (json!("hunter2"), "it is not an object"),
        (json!({}), "it has neither"),
        (json!({"command": "x", "args": "hunter2"}), "`args` is not a list"),
        (json!({"command": "x", "includeTools": "a"}), "`includeTools` is not a list"),
        (json!({"command": "x", "disabled": "perhaps"}), "`disabled` is not true or false"),
        (json!({"url": "ws://h?hunter2"}), "this URL does not start with http"),
        (json!({"url": "http://h", "headers": {"A": "${A}\nhunter2"}}), "a header's value"),
    ] {
        let text = json!({"mcpServers": {"bad": entry, "good": {"command": "x"}}}).to_string();
        let imported = import(&[("f.json", &text)]);
        assert_eq!(imported.names(), ["good"]);
        imported.assert_noted(&format!("f.json: server `bad` was not imported: {why}"));
    }
}

#[test]
fn the_gateway_is_not_put_behind_itself() {
    let options = connect::Options { url: "http://h/mcp".into(), program: "/bin/lockgate".into() };
    for client in &Client::ALL[..7] {
        let imported = import(&[("f", &connect::snippet(*client, &options).text)]);
        imported.assert_noted("it points at Lockgate itself");
        imported.assert_noted("f: nothing was imported from this file");
    }
}

#[test]
fn a_file_that_cannot_be_read_gets_its_cause() {
    for (text, cause) in [
        ("", "this file is empty"),
        ("```json\n{}\n```", "Markdown code fence"),
        (r#"{"mcpservers": {}}"#, "did you mean `mcpServers`?"),
        (r#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
        (r#"{"permissions": {"deny": "mcp__a"}}"#, "`deny` is not a list"),
        ("{\n“mcpServers”: {}}", "f.json:2:1: “ is a curly quote"),
        (r#"{"a": "C:\Users"}"#, "double each backslash"),
        (r#"{"a": hunter2}"#, "f.json:1:7: this is not valid JSON"),
        (r#""mcpServers": {}"#, "put the whole file in {...}"),
        (&"[".repeat(100_000), "not valid JSON"),
    ] {
        let said = try_import(&[("f.json", text)]).unwrap_err().to_string();
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
}

#[test]
fn a_denial_too_large_to_compile_is_kept_so_that_the_policy_is_refused() {
    let permissions = json!({"deny": [format!("mcp__{}", "a*".repeat(100_000))]});
    let starter = try_import(&[("f.json", &json!({"permissions": permissions}).to_string())]);
    let faults = Policy::compile(&Source::new("policy.toml", starter.unwrap().policy)).unwrap_err();
    assert!(faults.to_string().contains("is longer than"), "{faults}");
}

const AWKWARD: &str = r#"[ab_$\{\}"'\\\[\]*#=.\n é-]{0,12}"#;

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn text_stays_text(name in AWKWARD, arg in AWKWARD, tool in AWKWARD) {
        let server = json!({"command": "x", "args": [arg], "includeTools": [tool]});
        let permissions = json!({"deny": [format!("mcp__{name}__{tool}")]});
        let text = json!({"mcpServers": {name: server}, "permissions": permissions}).to_string();
        let imported = import(&[("claude_desktop_config.json", &text)]);
        let server = &imported.config.servers[0];
        prop_assert_eq!(command_line(server), ["x", &arg]);
        let tool = tool.trim();
        prop_assert_eq!([tool, &format!("{tool}z")].map(|name| server.offers(name)), [true, false]);
    }

    #[test]
    fn text_around_a_reference_stays_text(before in r"[$\{a]{0,4}", after in r"[$\{a]{0,4}") {
        prop_assume!(!before.contains("${"));
        let server = json!({"command": "x", "args": [format!("{before}${{env:V}}{after}")]});
        let imported = import(&[("f.json", &json!({"servers": {"s": server}}).to_string())]);
        let expected = format!("{before}<V>{after}");
        prop_assert_eq!(command_line(imported.server("s")), ["x", &expected]);
    }
}
