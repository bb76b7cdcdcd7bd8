//! The section on who may use what.

use std::collections::BTreeMap;

use lockgate_config::KeyKind;
use lockgate_engine::Engine;
use lockgate_policy::{Kind, Mode, Policy, RuleSummary, Target};
use lockgate_source::Source;
use lockgate_store::{Key, Period};

use super::figure::{Figure, Section, minute};
use super::tally::LISTED;
use crate::problem::Result;

/// `policies` are the versions and the texts of those that were in force.
pub(super) async fn section(
    engine: &Engine,
    period: Period,
    policies: &[(String, String)],
) -> Result<Section> {
    let mut keys = engine.identity().keys().await?;
    keys.retain(|key| {
        key.created.zip(period.to).is_none_or(|(created, to)| created < to)
            && end(key).zip(period.from).is_none_or(|(end, from)| end >= from)
    });
    let columns = [("", "Key"), ("", "Kind"), ("", "Roles"), ("", "User"), ("", "In force")];
    let mut figures = vec![
        Figure::table("Keys", columns, keys.iter().map(key), keys.len() as u64),
        reach(engine).await?,
    ];

    figures.extend(policies.iter().map(|(version, text)| rules(version, text)));
    let summary = "The rules are those of each policy that was in force in the period, from the \
                   text in the log. Deny beats ask, and ask beats allow. Keys of the config file, \
                   and the tools within each agent's reach, are as of today.";
    Ok(Section::new("Who may use what", summary.into(), figures))
}

/// When a key stopped working, or will.
fn end(key: &Key) -> Option<jiff::Timestamp> {
    key.revoked.into_iter().chain(key.expires).min()
}

fn key(key: &Key) -> [String; 5] {
    let life = match (key.created.map(minute), end(key).map(minute)) {
        (Some(created), Some(end)) => format!("{created} to {end}"),
        (Some(created), None) => format!("Since {created}"),
        (None, _) => "By the config file".into(),
    };
    let user = key.user.clone().unwrap_or_default();
    [key.principal(), key.kind.as_str().into(), key.roles.join(", "), user, life]
}

/// Agents that can reach the same tools share a row.
async fn reach(engine: &Engine) -> Result<Option<Figure>> {
    let pins = engine.reader().pins().await?;
    let usable = pins.iter().filter(|pin| pin.state.is_usable() && !pin.tool.is_empty());
    let tools: BTreeMap<_, _> =
        usable.map(|pin| ((&pin.server, &pin.tool), engine.tool_facts(pin))).collect();
    let (identity, mut agents) = (engine.identity(), Vec::new());
    for known in identity.principals().await?.iter().filter(|it| it.kind == KeyKind::Agent) {
        // Only those whose credential is still in force are found.
        agents.extend(identity.find(known.id()).await?);
    }

    let (policy, mut rows) = (engine.policy(), BTreeMap::<_, Vec<_>>::new());
    for agent in agents.iter().take(LISTED) {
        let (mut open, mut shut) = (Vec::new(), Vec::new());
        for ((server, name), facts) in &tools {
            let scope = policy.scope(&agent.subject, &Target { kind: Kind::Tool, server, name });
            if scope.is_usable(facts) { &mut open } else { &mut shut }
                .push(format!("{server}/{name}"));
        }
        rows.entry((open.join(", "), shut.join(", "))).or_default().push(agent.id().to_string());
    }
    let total = rows.len() + agents.len().saturating_sub(LISTED);
    let rows = rows.into_iter().map(|((open, shut), agents)| [agents.join(", "), open, shut]);
    let columns = [("", "Agents"), ("", "May use, as the rules allow"), ("", "Always denied")];
    Ok(Figure::table("Tools within reach", columns, rows, total as u64))
}

fn rules(version: &str, text: &str) -> Option<Figure> {
    let Ok(policy) = Policy::compile(&Source::new("policy", text)) else {
        let caption = format!("Policy {version}, which this release does not read");
        let lines = text.lines().map(|line| [line.to_owned()]);
        return Figure::table(caption, [("id", "Its text")], lines, text.lines().count() as u64);
    };
    let summary = policy.summary();
    let or =
        |list: Vec<String>, all: &str| if list.is_empty() { all.into() } else { list.join(", ") };
    let row = |RuleSummary { name, who, targets, when, does, .. }| {
        let when = when.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        [name.to_string(), or(who, "Everyone"), or(targets, "All tools"), when, does]
    };
    let default = ["(default)", "Everyone", "Anything", "No rule decides"].map(String::from);
    let ([a, b, c, d], total) = (default, summary.rules.len() as u64 + 1);
    let rows =
        summary.rules.into_iter().map(row).chain([[a, b, c, d, summary.default.to_string()]]);
    let mode = if summary.mode == Mode::Observe { ", observed and not enforced" } else { "" };
    let columns = [("", "Rule"), ("", "Who"), ("", "What"), ("", "When"), ("", "Effect")];
    Figure::table(format!("Policy {version}{mode}"), columns, rows, total)
}
