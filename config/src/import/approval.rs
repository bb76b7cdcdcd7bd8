//! Turns Codex's approval modes and Gemini's `trust` into rules.

use super::fields::{Fields, Refusal};
use crate::ServerName;

/// A rule of the policy.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Grant {
    pub name: String,
    pub effect: Effect,
    pub tools: Vec<String>,
    pub when: Option<String>,
}

/// In order of strictness.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Effect {
    Allow,
    Ask,
    Deny,
}

/// When a client asks before it calls the tools of one server.
pub(super) struct Modes {
    server: Option<Mode>,
    tools: Vec<(String, Mode)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Never,
    OnWrites,
    Always,
}

impl Effect {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl Modes {
    pub(super) fn read(fields: &mut Fields) -> Result<Self, Refusal> {
        let trusted = fields.flag("trust")?.and_then(|trust| trust.then_some(Mode::Never));
        let stated =
            mode(fields, "default_tools_approval_mode")?.or(mode(fields, "approval_mode")?);
        let mut tools = Vec::new();
        for (name, tool) in fields.table("tools")?.unwrap_or_default().0 {
            let mut tool =
                Fields::of(tool).map_err(|_| format!("`tools.{name}` is not a table"))?;
            tools.extend(mode(&mut tool, "approval_mode")?.map(|mode| (name.clone(), mode)));
            fields.put_back(&format!("tools.{name}"), tool);
        }
        Ok(Self { server: stated.or(trusted), tools })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.server.is_none() && self.tools.is_empty()
    }

    pub(super) fn grants(&self, server: &ServerName) -> Vec<Grant> {
        let whole = self.server.map(|mode| {
            // Ask beats allow, so a rule that asks must leave out the tools with a mode of their own.
            let own: Vec<_> = self.tools.iter().map(|(name, _)| name.as_str()).collect();
            let except = (mode != Mode::Never && !own.is_empty())
                .then(|| format!("!(tool.name in {})", serde_json::Value::from(own)));
            mode.grant(server, vec![format!("{server}/*")], except)
        });
        let single = [Mode::Never, Mode::OnWrites, Mode::Always].into_iter().filter_map(|mode| {
            let named = self.tools.iter().filter(|(_, own)| *own == mode);
            let tools: Vec<_> =
                named.map(|(name, _)| format!("{server}/{}", escape(name))).collect();
            (!tools.is_empty()).then(|| mode.grant(&format!("some tools of {server}"), tools, None))
        });
        whole.into_iter().chain(single).collect()
    }
}

impl Mode {
    fn grant(self, subject: &str, tools: Vec<String>, except: Option<String>) -> Grant {
        let (effect, summary, condition) = match self {
            Self::Never => (Effect::Allow, "never ask", None),
            Self::OnWrites => (Effect::Ask, "ask before writes", Some("!tool.read_only".into())),
            Self::Always => (Effect::Ask, "always ask", None),
        };
        let when = condition.into_iter().chain(except).reduce(|a, b| format!("{a} && {b}"));
        Grant { name: format!("{subject}: {summary}"), effect, tools, when }
    }
}

/// The glob that matches this name alone.
pub(super) fn escape(name: &str) -> String {
    globset::escape(name).replace('\\', r"\\")
}

fn mode(fields: &mut Fields, key: &str) -> Result<Option<Mode>, Refusal> {
    let mode = fields.text(key)?.map(|word| match word.as_str() {
        "approve" => Ok(Mode::Never),
        "auto" | "writes" => Ok(Mode::OnWrites),
        "prompt" => Ok(Mode::Always),
        _ => Err(format!("`{key}` is none of auto, prompt, writes and approve")),
    });
    mode.transpose()
}
