//! Whether a tool is the gateway's own.
//!
//! An agent can give a server any name, and no harness tells its hook a server's URL. So that is
//! looked up in the harness's settings. They can only show that a call comes to the gateway anyway.

use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use lockgate_config::connect::{Client, ClientFiles, NAME, Places, folder_in};
use serde_json::Value;

use super::input::{Input, McpServer};
use crate::remote::stated_listener;

/// The kernel gives the start of a process in hundredths of a second.
const TICK_MS: u64 = 10;
/// Covers that rounding. No harness has read its settings so soon.
const STARTING: Duration = Duration::from_millis(50);

/// Settings that cannot be read show nothing, and the tool is then decided as any other.
pub(super) fn is_the_gateways(input: &Input, listener: &str) -> bool {
    let Some(tool) = input.tool_name.strip_prefix("mcp__") else { return false };
    let definitions = match &input.mcp_server {
        // Whoever started or manages the harness gave it these, in no file that the hook knows.
        Some(McpServer { name, source })
            if matches!(&**source, "dynamic" | "managed" | "enterprise") =>
        {
            return name == NAME;
        }
        Some(server) => of_claude_code(server, input),
        None if input.turn_id.is_some() => of_codex(tool, input),
        None => None,
    };
    // Which of several wins is the harness's affair, so all must lead here.
    definitions.is_some_and(|all| !all.is_empty() && all.iter().all(|it| leads_to(it, listener)))
}

fn leads_to(definition: &Value, listener: &str) -> bool {
    let Some(url) = definition["url"].as_str() else { return false };
    definition.get("command").is_none() && stated_listener(Some(url)).is_ok_and(|it| it == listener)
}

fn of_claude_code(server: &McpServer, input: &Input) -> Option<Vec<Value>> {
    let project = folder_in("CLAUDE_PROJECT_DIR").or(input.cwd.clone())?;
    let own_settings =
        || read(&Places::of_project(project.clone()).ok()?.of(Client::ClaudeCode)?.own);
    let mut scopes = Vec::new();
    match &*server.source {
        "project" => {
            let started = claude_codes_start();
            for file in project.ancestors().map(|folder| folder.join(".mcp.json")) {
                let settings = read(&file)?;
                // It stays connected to the server that the file named when it started.
                let defines = settings["mcpServers"].get(&server.name).is_some();
                if defines && started.is_some_and(|started| has_changed(&file, started)) {
                    return None;
                }
                scopes.push(settings);
            }
        }
        "local" => {
            let settings = own_settings()?;
            let of = |folder: &Path| settings["projects"].get(folder.to_str()?).cloned();
            scopes.extend(project.ancestors().filter_map(of));
        }
        "user" => scopes.push(own_settings()?),
        _ => return None,
    }
    let mut definitions = Vec::new();
    for scope in scopes {
        let Some(mut definition) = scope["mcpServers"].get(&server.name).cloned() else { continue };
        definition["url"] = expand(definition["url"].as_str()?)?.into();
        definitions.push(definition);
    }
    Some(definitions)
}

/// Codex does not say where a server's name ends, so this gives each that the tool could be of.
fn of_codex(tool: &str, input: &Input) -> Option<Vec<Value>> {
    let ClientFiles { own, others, managed } =
        Places::of_project(input.cwd.clone()?).ok()?.of(Client::Codex)?;
    let spelled = |name: &str| name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let tool = spelled(tool);
    let mut definitions = Vec::new();
    for file in [vec![own], others, managed].concat() {
        let settings = read(&file)?;
        for (name, definition) in settings["mcp_servers"].as_object().into_iter().flatten() {
            let prefix = format!("{}__", spelled(name).trim_end_matches('_'));
            // One with neither only adds to another file's.
            let has_address = definition.get("url").or(definition.get("command")).is_some();
            if has_address && tool.starts_with(&prefix) {
                definitions.push(definition.clone());
            }
        }
    }
    Some(definitions)
}

/// Where there is no file, there are no settings.
fn read(file: &Path) -> Option<Value> {
    if !file.is_file() {
        return (!file.exists()).then_some(Value::Null);
    }
    let text = fs::read_to_string(file).ok()?;
    let text = text.trim_start_matches('\u{feff}');
    if file.extension()? == "toml" { toml::from_str(text).ok() } else { text.parse().ok() }
}

/// Fills in `${NAME}` and `${NAME:-DEFAULT}`, as Claude Code does.
fn expand(text: &str) -> Option<String> {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next()?.to_owned();
    for piece in pieces {
        let (variable, rest) = piece.split_once('}')?;
        expanded += &match variable.split_once(":-") {
            Some((name, default)) => env::var(name).unwrap_or_else(|_| default.to_owned()),
            None => env::var(variable).ok()?,
        };
        expanded += rest;
    }
    Some(expanded)
}

fn has_changed(file: &Path, since: SystemTime) -> bool {
    let changed = |file: fs::Metadata| lockgate_system::last_change(&file);
    let link_and_target = [file.symlink_metadata(), file.metadata()];
    link_and_target.into_iter().any(|it| it.ok().and_then(changed).is_none_or(|it| it > since))
}

/// Known on Linux only.
fn claude_codes_start() -> Option<SystemTime> {
    let process: u32 = env::var("CLAUDE_PID").ok()?.parse().ok()?;
    let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The 22nd field. The second is a name in brackets, which may hold anything.
    let ticks: u64 = status.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
    let uptime = fs::read_to_string("/proc/uptime").ok()?;
    let uptime = Duration::try_from_secs_f64(uptime.split(' ').next()?.parse().ok()?).ok()?;
    let age = uptime.saturating_sub(Duration::from_millis(ticks.saturating_mul(TICK_MS)));
    SystemTime::now().checked_sub(age)?.checked_add(STARTING)
}
