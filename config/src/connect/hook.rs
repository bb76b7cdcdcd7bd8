//! Snippets that put a harness's own tools under the policy.

use serde_json::json;

use super::Options;

/// When the harness gives up on its hook.
const HARNESS_SECONDS: u32 = 600;
/// When the hook denies, which must be sooner.
const HOOK_SECONDS: u32 = 570;

pub(super) fn claude_code(options: &Options) -> String {
    let hook = json!({
        "type": "command",
        "command": command(options),
        "timeout": HARNESS_SECONDS,
        "onFailure": "block",
    });
    let settings = json!({
        // The commands in a skill's text reach no hook, and an agent can write a skill.
        "disableSkillShellExecution": true,
        "hooks": { "PreToolUse": [{ "matcher": "*", "hooks": [hook] }] },
    });
    format!("{settings:#}\n")
}

pub(super) fn codex(options: &Options) -> String {
    let command = toml_edit::Value::from(command(options));
    format!(
        r#"# This key goes above the file's first table. Codex's web search reaches no hook.
web_search = "disabled"

[features]
unified_exec_tty = false # what `write_stdin` types into a terminal reaches no hook

# Codex skips this hook until you trust it with /hooks, and again after each edit.
[[hooks.PreToolUse]]
matcher = "*"

[[hooks.PreToolUse.hooks]]
type = "command"
command = {command}
timeout = {HARNESS_SECONDS}
onFailure = "block" # otherwise a hook that cannot be started lets the tool run
"#
    )
}

fn command(Options { url, program }: &Options) -> String {
    let (program, url) = (word(&program.to_string_lossy()), word(url));
    format!("{program} hook --url {url} --timeout {HOOK_SECONDS}")
}

/// `text` as one word of a POSIX shell.
fn word(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "/:._-".contains(it);
    if text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
