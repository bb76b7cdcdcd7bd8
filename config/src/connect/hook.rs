//! Snippets that install the hook in a harness, and keep its model from the hook's key.

use serde_json::{Value, json};

use super::{HOOK_FOLDER, HOOK_KEY, Options};

/// When the harness gives up on its hook.
const HARNESS_SECONDS: u32 = 600;
/// When the hook denies, which must be sooner.
const HOOK_SECONDS: u32 = 570;

pub(super) fn claude_code(options: &Options) -> String {
    format!("{:#}\n", claude_code_settings(options))
}

pub(super) fn claude_code_settings(options: &Options) -> Value {
    let report = json!({ "type": "command", "command": command(options) });
    let mut guard = report.clone();
    guard["timeout"] = HARNESS_SECONDS.into();
    guard["onFailure"] = "block".into();
    let on_tools = json!([{ "matcher": "*", "hooks": [guard] }]);
    json!({
        // The commands in a skill's text reach no hook, and an agent can write a skill.
        "disableSkillShellExecution": true,
        // Otherwise a command can write to the session's socket, and that arrives as if typed.
        "crossSessionInbound": "hold",
        "permissions": {
            "deny": [format!("Read(~/{HOOK_FOLDER}/**)"), format!("Edit(~/{HOOK_FOLDER}/**)")],
            "ask": ["Bash(dangerouslyDisableSandbox:true)"],
        },
        "sandbox": {
            "enabled": true,
            // A sandbox would otherwise take away prompts that the person has now.
            "autoAllowBashIfSandboxed": false,
            "filesystem": { "denyRead": [format!("~/{HOOK_FOLDER}")] },
        },
        "hooks": {
            "UserPromptSubmit": [{ "hooks": [report] }],
            "PreToolUse": on_tools,
            "PostToolUse": on_tools,
            "PostToolUseFailure": on_tools,
        },
    })
}

pub(super) fn codex(options: &Options) -> String {
    let hooks = codex_hooks(options);
    format!(
        r#"# These keys go above the file's first table.
web_search = "disabled" # it reaches no hook
default_permissions = "lockgate" # in place of sandbox_mode

# Codex's usual sandbox, without the hook's key. Not even an approved command has the network in it.
[permissions.lockgate]
extends = ":workspace"
filesystem."~/{HOOK_FOLDER}" = "deny"
network.enabled = false # with true, the policy alone decides which commands may use it

[features]
unified_exec_tty = false # what `write_stdin` types into a terminal reaches no hook

# Codex skips these hooks until you trust them with /hooks, and again after each edit.
{hooks}"#
    )
}

pub(super) fn codex_hooks(options: &Options) -> String {
    let command = toml_edit::Value::from(command(options));
    let report = format!(r#"type = "command", command = {command}"#);
    let guard = format!(r#"{report}, timeout = {HARNESS_SECONDS}, onFailure = "block""#);
    format!(
        r#"[[hooks.UserPromptSubmit]]
hooks = [{{ {report} }}]

# Without onFailure, a hook that cannot be started lets the tool run, or its result through.
[[hooks.PreToolUse]]
matcher = "*"
hooks = [{{ {guard} }}]

[[hooks.PostToolUse]]
matcher = "*"
hooks = [{{ {guard} }}]
"#
    )
}

fn command(Options { url, program }: &Options) -> String {
    let (program, url) = (shell_word(&program.to_string_lossy()), shell_word(url));
    let key = format!("~/{HOOK_FOLDER}/{HOOK_KEY}");
    format!("{program} hook --url {url} --key-file {key} --timeout {HOOK_SECONDS}")
}

/// `text` as one word of a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/:._-".contains(it);
    if text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
