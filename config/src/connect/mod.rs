//! Pointing a client at the gateway: with a snippet, or in its own files.

mod edit;
mod hook;
mod managed;
mod places;
mod python;
mod settings;

use std::{fmt, path::PathBuf, str::FromStr};

use lockgate_source::did_you_mean;

pub use self::{
    edit::{Edit, edited},
    hook::shell_word,
    places::{ClientFiles, Places, folder_in},
    settings::{gateway_entry, split_endpoint},
};

/// The variable from which a snippet takes the agent's key.
pub const KEY_VARIABLE: &str = "LOCKGATE_KEY";

/// The hook's own folder, within the home folder. Its settings keep the model out of it.
pub const HOOK_FOLDER: &str = ".config/lockgate";
/// The file there that holds a key with the role `harness`.
pub const HOOK_KEY: &str = "hook.key";

/// The name under which the client knows the gateway.
pub const NAME: &str = "lockgate";
/// The header in which a snippet says how long its client can wait.
pub(crate) const HOLD_HEADER: &str = "Lockgate-Hold";
/// Where the client's timeout can be set, it matches the default `call_timeout`.
const TIMEOUT_SECONDS: u32 = 3600;
/// Such a client may still drop a stream after 300 s of silence.
const LONG_HOLD_SECONDS: u32 = 240;
/// The others get the 60 s of the TypeScript SDK.
const SHORT_HOLD_SECONDS: u32 = 45;

/// A program that calls MCP tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is a product's name")]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    VsCode,
    Codex,
    Gemini,
    Windsurf,
    ClaudeAgentSdk,
    LangGraph,
    OpenAiAgents,
    AgentFramework,
}

/// Where the gateway is.
#[derive(Clone, Debug)]
pub struct Options {
    /// The MCP endpoint: `BASE/mcp` or `BASE/mcp/SERVER`.
    pub url: String,
    /// The `lockgate` binary, for a hook or a client that only starts processes.
    pub program: PathBuf,
}

/// What to give a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snippet {
    /// Where the text goes.
    pub place: String,
    /// JSON, TOML or Python that is valid by itself. It holds no key.
    pub text: String,
}

/// A word that names no [`Client`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown client; {advice}")]
pub struct UnknownClient {
    advice: String,
}

/// Writes the snippet for `client`.
pub fn snippet(client: Client, options: &Options) -> Snippet {
    let url = options.url.as_str();
    let program = "your Python program";
    let (place, text) = match client {
        Client::ClaudeCode => (".mcp.json in your project", settings::claude_code(url)),
        Client::ClaudeDesktop => (
            "claude_desktop_config.json (Settings, Developer, Edit Config), with your key filled in",
            settings::claude_desktop(options),
        ),
        Client::Cursor => ("~/.cursor/mcp.json, or your project's", settings::editor("url", url)),
        Client::VsCode => (".vscode/mcp.json in your project", settings::vscode(url)),
        Client::Codex => ("~/.codex/config.toml", settings::codex(url)),
        Client::Gemini => ("~/.gemini/settings.json, or your project's", settings::gemini(url)),
        Client::Windsurf => {
            ("~/.codeium/windsurf/mcp_config.json", settings::editor("serverUrl", url))
        }
        Client::ClaudeAgentSdk => (program, python::claude_agent_sdk(url)),
        Client::LangGraph => (program, python::langgraph(url)),
        Client::OpenAiAgents => (program, python::openai_agents(url)),
        Client::AgentFramework => (program, python::agent_framework(url)),
    };
    Snippet { place: place.into(), text }
}

/// Writes the snippet that installs `lockgate hook` in `client`, if that has such hooks.
pub fn hook_snippet(client: Client, options: &Options) -> Option<Snippet> {
    let (place, text) = match client {
        Client::ClaudeCode => ("~/.claude/settings.json", hook::claude_code(options)),
        Client::ClaudeAgentSdk => {
            ("a file that `ClaudeAgentOptions.settings` names", hook::claude_code(options))
        }
        Client::Codex => ("~/.codex/config.toml, merged with what is there", hook::codex(options)),
        _ => return None,
    };
    Some(Snippet { place: place.into(), text })
}

/// Writes the settings that hold `client` to the gateway and its hook, if an admin can set those.
pub fn managed_snippet(client: Client, options: &Options) -> Option<Snippet> {
    let (place, text) = match client {
        Client::ClaudeCode | Client::ClaudeAgentSdk => (
            "managed-settings.json, in /etc/claude-code or on macOS in /Library/Application \
             Support/ClaudeCode",
            managed::claude_code(options),
        ),
        Client::Codex => ("/etc/codex/requirements.toml", managed::codex(options)),
        _ => return None,
    };
    Some(Snippet { place: place.into(), text })
}

impl Client {
    /// Every client.
    pub const ALL: [Self; 11] = [
        Self::ClaudeCode,
        Self::ClaudeDesktop,
        Self::Cursor,
        Self::VsCode,
        Self::Codex,
        Self::Gemini,
        Self::Windsurf,
        Self::ClaudeAgentSdk,
        Self::LangGraph,
        Self::OpenAiAgents,
        Self::AgentFramework,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::ClaudeDesktop => "claude-desktop",
            Self::Cursor => "cursor",
            Self::VsCode => "vscode",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Windsurf => "windsurf",
            Self::ClaudeAgentSdk => "claude-agent-sdk",
            Self::LangGraph => "langgraph",
            Self::OpenAiAgents => "openai-agents",
            Self::AgentFramework => "agent-framework",
        }
    }
}

impl FromStr for Client {
    type Err = UnknownClient;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let name = word.to_ascii_lowercase().replace([' ', '_'], "-");
        let name = match name.as_str() {
            "codex-cli" => "codex",
            "gemini-cli" => "gemini",
            "vs-code" => "vscode",
            "langchain" => "langgraph",
            "openai-agents-sdk" => "openai-agents",
            "microsoft-agent-framework" => "agent-framework",
            name => name,
        };
        Self::ALL.into_iter().find(|client| client.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            let advice = match did_you_mean(name, names) {
                Some(name) => format!("did you mean `{name}`?"),
                None => format!("expected one of {}", names.join(", ")),
            };
            UnknownClient { advice }
        })
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
