//! A harness has several tools that run a `command`. Rules on its shell cover them all.

pub(crate) const SHELL: &str = "builtin/Bash";
/// Claude Code runs its command in that same shell.
const MONITOR: &str = "builtin/Monitor";
const POWERSHELL: &str = "builtin/PowerShell";

/// Whether what restrains or counts the shell does so to this tool.
pub(crate) fn is_a_shell(tool: &str) -> bool {
    tool == MONITOR || tool == POWERSHELL
}

/// Whether what allows the shell allows this tool. A text that is harmless to Bash may not be so in
/// another language.
pub(crate) fn is_the_shell(tool: &str) -> bool {
    tool == MONITOR
}
