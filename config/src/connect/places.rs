//! Where clients keep their files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::Client;

/// The folders in which clients' files are looked for. All are absolute.
#[derive(Clone, Debug)]
pub struct Places {
    project: PathBuf,
    home: PathBuf,
}

/// One client's files, which need not exist.
#[derive(Clone, Debug)]
pub struct ClientFiles {
    /// The servers that it has in every project. Only this user reads it.
    pub own: PathBuf,
    /// Those of the project, and the user's further settings.
    pub others: Vec<PathBuf>,
    /// What an administrator has laid down.
    pub managed: Vec<PathBuf>,
}

impl Places {
    /// The current folder, and this user's home.
    pub fn of_process() -> io::Result<Self> {
        Self::of_project(env::current_dir()?)
    }

    /// That folder, and this user's home.
    pub fn of_project(project: PathBuf) -> io::Result<Self> {
        let home = env::home_dir().ok_or_else(|| io::Error::other("there is no home folder"))?;
        Ok(Self { project, home })
    }

    /// None for a framework, which has its servers in code.
    pub fn of(&self, client: Client) -> Option<ClientFiles> {
        let Self { project, home } = self;
        let mut managed = Vec::new();
        let (own, others) = match client {
            Client::ClaudeCode => {
                let moved = folder_in("CLAUDE_CONFIG_DIR");
                let settings = moved.clone().unwrap_or_else(|| home.join(".claude"));
                let system = if cfg!(target_os = "macos") {
                    "/Library/Application Support/ClaudeCode"
                } else {
                    "/etc/claude-code"
                };
                managed = within(system.as_ref(), &["managed-settings.json", "managed-mcp.json"]);
                let names = [".mcp.json", ".claude/settings.json", ".claude/settings.local.json"];
                let mut others = within(project, &names);
                others.push(settings.join("settings.json"));
                (moved.as_ref().unwrap_or(home).join(".claude.json"), others)
            }
            Client::ClaudeDesktop => {
                (self.applications().join("Claude/claude_desktop_config.json"), Vec::new())
            }
            Client::Cursor => {
                let mut others = within(project, &[".cursor/mcp.json", ".cursor/cli.json"]);
                others.push(home.join(".cursor/cli-config.json"));
                (home.join(".cursor/mcp.json"), others)
            }
            Client::VsCode => {
                let user = self.applications().join("Code/User");
                let mut others = within(project, &[".vscode/mcp.json", ".vscode/settings.json"]);
                others.push(user.join("settings.json"));
                (user.join("mcp.json"), others)
            }
            Client::Codex => {
                let folder = folder_in("CODEX_HOME").unwrap_or_else(|| home.join(".codex"));
                managed = within("/etc/codex".as_ref(), &["config.toml", "managed_config.toml"]);
                let projects = project.ancestors().map(|it| it.join(".codex/config.toml"));
                (folder.join("config.toml"), projects.collect())
            }
            Client::Gemini => {
                let mut others = within(project, &[".gemini/settings.json"]);
                others.push(home.join(".gemini/mcp-server-enablement.json"));
                let policies = fs::read_dir(home.join(".gemini/policies")).into_iter().flatten();
                let policies = policies.flatten().map(|entry| entry.path());
                others.extend(policies.filter(|it| it.extension() == Some("toml".as_ref())));
                (home.join(".gemini/settings.json"), others)
            }
            Client::Windsurf => (home.join(".codeium/windsurf/mcp_config.json"), Vec::new()),
            Client::ClaudeAgentSdk
            | Client::LangGraph
            | Client::OpenAiAgents
            | Client::AgentFramework => return None,
        };
        Some(ClientFiles { own, others, managed })
    }

    /// The files that are there, also of clients that can be imported and not connected.
    pub fn all(&self) -> Vec<PathBuf> {
        let clients = Client::ALL.into_iter().filter_map(|client| self.of(client));
        let mut all: Vec<_> = clients.flat_map(|files| files.all()).collect();
        let names = ["opencode.json", "opencode.jsonc", ".zed/settings.json", ".roo/mcp.json"];
        all.extend(within(&self.project, &names));
        all.extend(within(&self.settings(), &["opencode/opencode.json", "zed/settings.json"]));
        existing(all)
    }

    fn settings(&self) -> PathBuf {
        folder_in("XDG_CONFIG_HOME").unwrap_or_else(|| self.home.join(".config"))
    }

    /// Where desktop applications keep their settings.
    fn applications(&self) -> PathBuf {
        match env::consts::OS {
            "macos" => self.home.join("Library/Application Support"),
            "windows" => folder_in("APPDATA").unwrap_or_else(|| self.home.join("AppData/Roaming")),
            _ => self.settings(),
        }
    }
}

impl ClientFiles {
    /// Those that are there, and that the user may change.
    pub fn editable(&self) -> Vec<PathBuf> {
        existing([&self.own].into_iter().chain(&self.others).cloned())
    }

    /// Those that are there.
    pub fn all(&self) -> Vec<PathBuf> {
        existing(self.editable().into_iter().chain(self.managed.iter().cloned()))
    }
}

/// The folder that an environment variable names.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

fn within(folder: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| folder.join(name)).collect()
}

/// Each file once: the project may be the home folder, and one file a link to another.
fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut seen = std::collections::HashSet::new();
    let is_new = |path: &PathBuf| path.canonicalize().is_ok_and(|real| seen.insert(real));
    paths.into_iter().filter(|path| path.is_file()).filter(is_new).collect()
}
