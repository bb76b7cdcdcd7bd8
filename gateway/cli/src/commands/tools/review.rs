//! A new server's tools, before a person.

use anyhow::{Result, anyhow};
use lockgate_admin::api::tools::Tool;
use lockgate_config::{Config, ServerName, Source};
use lockgate_engine::{Surveyed, survey};
use lockgate_policy::author::{Offered, draft_more};
use lockgate_policy::{Effect, Policy, ToolFacts};
use lockgate_store::{OFFLINE_ACTOR, PinState, Store};

use super::{account, how_to_accept, name};
use crate::gateway::own_executable;
use crate::questions::Questions;
use crate::terminal::{bad, bold, count, dim, mark, note, note_toml, plain, warning};

/// The columns for a tool's name and the beginning of its description.
const WIDTH: usize = 79;

#[derive(Debug)]
pub(crate) struct Review {
    server: ServerName,
    store: Store,
    /// Its instructions count as a tool with no name.
    tools: Vec<(Tool, ToolFacts)>,
}

/// Fails unless `rules` can follow `policy`.
pub(crate) fn check_rules(policy: &Source, rules: &str) -> Result<()> {
    let extended = Source::new(policy.name(), format!("{}\n{rules}", policy.text()));
    Policy::compile(&extended).map(drop).map_err(|faults| {
        let causes: Vec<_> = faults.iter().map(|fault| fault.message()).collect();
        anyhow!("the drafted rules do not fit {}: {}", policy.name(), causes.join("; "))
    })
}

impl Review {
    /// Pins what the server offers, so that a gateway will serve only what was shown here.
    pub(crate) async fn connect(
        config: &Config,
        server: &ServerName,
        store: &Store,
    ) -> Result<Self> {
        let found = survey(config, server, store, own_executable()?).await;
        let found = found.map_err(anyhow::Error::msg)?;
        let tools = found.into_iter().map(|Surveyed { pin, claimed }| (pin.into(), claimed));
        Ok(Self { server: server.clone(), store: store.clone(), tools: tools.collect() })
    }

    pub(crate) fn show(&self) {
        let named = self.tools.iter().filter(|(tool, _)| !tool.tool.is_empty());
        note(bold(&self.server) + format!(" has {}.", count(named.count(), "tool")));
        let widths = self.tools.iter().map(|(tool, _)| name(&tool.server, &tool.tool).len());
        let width = widths.max().unwrap_or_default().min(WIDTH / 2);
        for (tool, claimed) in &self.tools {
            let standing = match (tool.state.is_usable(), claimed.read_only) {
                (false, _) => tool.state.to_string(),
                (true, true) => "says read-only".into(),
                (true, false) => String::new(),
            };
            let name = bold(format!("  {:width$}  ", name(&tool.server, &tool.tool)));
            note(name + mark(format!("{standing:16}")) + dim(summary(tool, WIDTH - width)));
            for flag in tool.flags.iter().flat_map(account) {
                note(plain("    ") + flag);
            }
            if !tool.flags.is_empty() && tool.state == PinState::Pending {
                note(bad("    It stays hidden. ") + how_to_accept(&tool.server, tool.digest));
            }
        }
    }

    /// Asks once whether the tools of all `reviews` are to be accepted, and does as it is told.
    pub(crate) async fn offer_tools(
        reviews: &mut [Self],
        ask: &Questions,
        stated: Option<bool>,
    ) -> Result<()> {
        let tools = reviews.iter().flat_map(|review| &review.tools);
        let number = tools.filter(|(tool, _)| is_acceptable(tool)).count();
        let definitions = count(number, "definition");
        let question = format!("Accept {definitions}, so that policy believes what they say?");
        if number == 0 {
            return Ok(());
        }
        if !ask.confirm(stated, &question).await? {
            let which = if let [only] = reviews { only.server.as_str() } else { "--all" };
            note(dim(format!("To accept them later: lockgate tools accept {which}")));
            return Ok(());
        }
        for review in reviews {
            review.accept().await?;
        }
        Ok(())
    }

    async fn accept(&mut self) -> Result<()> {
        for (tool, _) in self.tools.iter_mut().filter(|(tool, _)| is_acceptable(tool)) {
            let Tool { server, tool: name, digest, .. } = tool.clone();
            self.store
                .pins
                .review(server, name, digest, lockgate_store::Review::Accept, OFFLINE_ACTOR.into())
                .await?;
            tool.state = PinState::Accepted;
        }
        Ok(())
    }

    /// The rules that are to be added, if any.
    pub(crate) async fn offer_rules(
        &self,
        ask: &Questions,
        stated: Option<bool>,
        policy: &Policy,
    ) -> Result<Option<String>> {
        let offered: Vec<_> = self.tools.iter().filter_map(offered).collect();
        if offered.is_empty() || !ask.confirm(stated, "Draft rules for them?").await? {
            return Ok(None);
        }
        let rules = draft_more(policy, &self.server, &offered);
        note_toml(&rules);
        let default = policy.summary().default;
        if default != Effect::Ask {
            warning(format!(
                "where this says that tools ask, your policy's default is to {default}"
            ));
        }
        Ok(ask.confirm(stated, "Add these to the policy?").await?.then_some(rules))
    }

    pub(crate) fn into_tools(self) -> Vec<Tool> {
        self.tools.into_iter().map(|(tool, _)| tool).collect()
    }
}

/// What is flagged or was rejected needs a command that names it.
fn is_acceptable(tool: &Tool) -> bool {
    tool.flags.is_empty() && matches!(tool.state, PinState::Pinned | PinState::Pending)
}

fn offered((tool, claimed): &(Tool, ToolFacts)) -> Option<Offered> {
    let is_believed = tool.state == PinState::Accepted;
    (tool.state.is_usable() && !tool.tool.is_empty()).then(|| Offered {
        server: tool.server.clone(),
        name: tool.tool.clone(),
        definition: tool.definition.read().unwrap_or_default(),
        fixed: Vec::new(),
        claimed: *claimed,
        believed: if is_believed { *claimed } else { ToolFacts::default() },
    })
}

/// The beginning of a tool's description, or of instructions.
fn summary(tool: &Tool, room: usize) -> String {
    let described = tool.definition.as_object().and_then(|it| it.read("description"));
    let text: String = described.or_else(|| tool.definition.read()).unwrap_or_default();
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if text.chars().count() > room { format!("{text:.room$}…") } else { text }
}
