//! Snippets for clients that keep their servers in a settings file.

use serde_json::{Value, json};

use super::{
    Client, Edit, HOLD_HEADER, KEY_VARIABLE, LONG_HOLD_SECONDS, NAME, Options, SHORT_HOLD_SECONDS,
    TIMEOUT_SECONDS, snippet,
};

const TIMEOUT_MS: u32 = TIMEOUT_SECONDS * 1000;

/// The gateway's entry in the file of a client that has one. Without a `key`, it takes that from
/// the environment, or a process from `lockgate login`.
pub fn gateway_entry(client: Client, options: &Options, key: Option<&str>) -> Option<Edit> {
    let text = snippet(client, options).text;
    let file: Value =
        if client == Client::Codex { toml::from_str(&text).ok() } else { text.parse().ok() }?;
    let (section, servers) = file.as_object()?.iter().next()?;
    let mut entry = servers[NAME].clone();
    match (client, key) {
        (Client::ClaudeDesktop, Some(key)) => entry["env"][KEY_VARIABLE] = key.into(),
        (Client::ClaudeDesktop, None) => _ = entry.as_object_mut()?.remove("env"),
        (Client::Codex, Some(key)) => {
            entry.as_object_mut()?.remove("bearer_token_env_var");
            entry["http_headers"]["Authorization"] = format!("Bearer {key}").into();
        }
        (_, Some(key)) => entry["headers"]["Authorization"] = format!("Bearer {key}").into(),
        (_, None) => {}
    }
    Some(Edit { section: vec![section.clone()], name: NAME.into(), entry: Some(entry) })
}

pub(super) fn claude_code(url: &str) -> String {
    let headers = headers("", LONG_HOLD_SECONDS);
    file(
        "mcpServers",
        json!({ "type": "http", "url": url, "headers": headers, "timeout": TIMEOUT_MS }),
    )
}

pub(super) fn gemini(url: &str) -> String {
    let headers = headers("", LONG_HOLD_SECONDS);
    file("mcpServers", json!({ "httpUrl": url, "headers": headers, "timeout": TIMEOUT_MS }))
}

pub(super) fn editor(url_key: &str, url: &str) -> String {
    file("mcpServers", json!({ url_key: url, "headers": headers("env:", SHORT_HOLD_SECONDS) }))
}

pub(super) fn vscode(url: &str) -> String {
    let headers = headers("env:", SHORT_HOLD_SECONDS);
    file("servers", json!({ "type": "http", "url": url, "headers": headers }))
}

/// Claude Desktop starts processes only, and expands no variable.
pub(super) fn claude_desktop(options: &Options) -> String {
    let args = match split_endpoint(&options.url) {
        (base, Some(server)) => vec!["stdio", "--url", base, "--server", server],
        (base, None) => vec!["stdio", "--url", base],
    };
    let command = options.program.to_string_lossy();
    let env = json!({ KEY_VARIABLE: "PASTE-AN-AGENT-KEY-HERE" });
    file("mcpServers", json!({ "command": command, "args": args, "env": env }))
}

pub(super) fn codex(url: &str) -> String {
    let url = toml_edit::Value::from(url);
    format!(
        r#"[mcp_servers.{NAME}]
url = {url}
bearer_token_env_var = "{KEY_VARIABLE}"
http_headers = {{ {HOLD_HEADER} = "{LONG_HOLD_SECONDS}" }}
tool_timeout_sec = {TIMEOUT_SECONDS}
# Lockgate's policy decides. Without this, `codex exec` refuses tools that have no annotations.
default_tools_approval_mode = "approve"
"#
    )
}

/// The listener of an endpoint, and the server that it names.
pub fn split_endpoint(url: &str) -> (&str, Option<&str>) {
    let url = url.trim_end_matches('/');
    // `http://mcp` is a host, and `/mcp/mcp` a server of that name.
    let of_server = url.rsplit_once('/').and_then(|(rest, last)| Some((base(rest)?, Some(last))));
    of_server.unwrap_or((base(url).unwrap_or(url), None))
}

fn base(url: &str) -> Option<&str> {
    url.strip_suffix("/mcp").filter(|base| !base.ends_with(":/"))
}

fn headers(variable_prefix: &str, hold: u32) -> Value {
    json!({
        "Authorization": format!("Bearer ${{{variable_prefix}{KEY_VARIABLE}}}"),
        HOLD_HEADER: hold.to_string(),
    })
}

fn file(root_key: &str, server: Value) -> String {
    format!("{:#}\n", json!({ root_key: { NAME: server } }))
}
