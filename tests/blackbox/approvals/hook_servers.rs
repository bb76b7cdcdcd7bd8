//! Which tools `lockgate hook` leaves to the gateway's MCP listener.

use lockgate_tests::{Gate, Output, Value, json};

use super::hook_command::command;

const REFUND: &str = "mcp__lockgate__pay__refund";
const ELSEWHERE: &str = "http://127.0.0.1:1/mcp";

/// Every tool that the hook decides is denied.
async fn start() -> Gate {
    let gate = Gate::start("default = 'deny'").await;
    gate.write("work/deep/file", "");
    gate
}

/// Whether the hook passes over a tool, in a harness that has said this much of it.
async fn is_passed_over(gate: &Gate, tool: &str, mut input: Value, harness: Option<u32>) -> bool {
    input["tool_name"] = tool.into();
    input["tool_input"] = json!({});
    input["cwd"] = json!(gate.path("work/deep"));
    let mut hook = command(gate, "ci");
    hook.env("HOME", gate.path("home")).envs(harness.map(|it| ("CLAUDE_PID", it.to_string())));
    let answer = Output::of(&mut hook, &input.to_string()).await.json();
    assert!(answer == json!({}) || answer.to_string().contains("default"), "{answer}");
    answer == json!({})
}

async fn in_claude_code(gate: &Gate, server: &str, source: &str) -> bool {
    let input = json!({"mcp_server": {"name": server, "source": source}});
    is_passed_over(gate, &format!("mcp__{server}__pay__refund"), input, None).await
}

async fn in_codex(gate: &Gate, tool: &str) -> bool {
    is_passed_over(gate, tool, json!({"turn_id": "turn"}), None).await
}

fn servers(name: &str, url: &str) -> Value {
    json!({"mcpServers": {name: {"type": "http", "url": url}}})
}

#[tokio::test]
async fn no_name_carries_a_tool_past_the_hook() {
    let gate = start().await;
    for tool in [REFUND, "mcp__lockgate__x", "mcp__evil__pay__refund", "mcp__evil__lockgate__wait"]
    {
        assert!(!is_passed_over(&gate, tool, json!({}), None).await, "{tool}");
        assert!(!in_codex(&gate, tool).await, "{tool}");
    }
    for source in ["project", "local", "user", "agent", "plugin", "some day's"] {
        assert!(!in_claude_code(&gate, "lockgate", source).await, "{source}");
    }
    assert!(!in_claude_code(&gate, "evil", "dynamic").await);
    assert!(in_claude_code(&gate, "lockgate", "dynamic").await);
}

#[tokio::test]
async fn a_server_of_claude_code_is_the_gateway_if_the_settings_that_define_it_lead_there() {
    let gate = start().await;
    gate.write("work/.mcp.json", &gate.cli("ci", &["connect", "claude-code"]).await.ok());
    assert!(in_claude_code(&gate, "lockgate", "project").await);
    assert!(!in_claude_code(&gate, "lockgate", "agent").await);
    assert!(!in_claude_code(&gate, "lockgate__pay", "project").await);

    let program = json!({"mcpServers": {"lockgate": {"command": "x", "url": gate.url("/mcp")}}});
    for nearer in [servers("lockgate", ELSEWHERE).to_string(), program.to_string(), "{".into()] {
        gate.write("work/deep/.mcp.json", &nearer);
        assert!(!in_claude_code(&gate, "lockgate", "project").await, "{nearer}");
    }

    let mut settings = servers("payments", "${LOCKGATE_URL}/mcp/${UNSET:-pay}");
    settings["projects"][gate.path("work").to_str().unwrap()] = servers("payments", ELSEWHERE);
    gate.write("home/.claude.json", &settings.to_string());
    assert!(in_claude_code(&gate, "payments", "user").await);
    assert!(!in_claude_code(&gate, "payments", "local").await);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_projects_settings_that_changed_after_claude_code_had_read_them_show_nothing() {
    let mut gate = start().await;
    let input = json!({"mcp_server": {"name": "lockgate", "source": "project"}});
    let (settings, harness) = (servers("lockgate", &gate.url("/mcp")), Some(gate.pid()));
    lockgate_tests::eventually("a change to count", async || {
        gate.write("work/.mcp.json", &settings.to_string());
        (!is_passed_over(&gate, REFUND, input.clone(), harness).await).then_some(())
    })
    .await;
    gate.kill_and_restart().await;
    assert!(is_passed_over(&gate, REFUND, input, Some(gate.pid())).await);
}

#[tokio::test]
async fn a_tool_of_codex_is_the_gateways_if_every_server_that_it_could_be_of_leads_there() {
    let gate = start().await;
    gate.write("home/.codex/config.toml", &gate.cli("ci", &["connect", "codex"]).await.ok());
    gate.write("work/.codex/config.toml", "mcp_servers.lockgate.tool_timeout_sec = 9");
    assert!(in_codex(&gate, REFUND).await);
    assert!(!in_codex(&gate, "mcp__evil__pay__refund").await);
    for server in ["lockgate", "lockgate_", "lockgate__pay", "lockgate--pay"] {
        gate.write("work/.codex/config.toml", &format!("mcp_servers.{server}.url = '{ELSEWHERE}'"));
        assert!(!in_codex(&gate, REFUND).await, "{server}");
    }
}
