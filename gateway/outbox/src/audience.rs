//! Which calls go to a channel that many people read.

use lockgate_config::{Config, SlackPosting};
use lockgate_policy::{Ask, Policy};

use crate::notice::Notice;

/// Whose calls a channel gets. Each name is an approver as a rule writes it, or `rule:NAME`.
pub(crate) enum Audience {
    Only(Vec<String>),
    /// Whatever the other channels, which have these names, would leave untold.
    AllBut(Vec<String>),
}

impl Audience {
    /// That of a channel with the names `own`, among `all` the channels of its service.
    pub(crate) fn of<'a>(own: &[String], all: impl Iterator<Item = &'a Vec<String>>) -> Self {
        if own.is_empty() {
            return Self::AllBut(all.flatten().cloned().collect());
        }
        Self::Only(own.to_vec())
    }

    pub(crate) fn hears_of(&self, notice: &Notice) -> bool {
        let asks = notice.asks();
        match self {
            Self::Only(names) => asks.iter().any(|ask| is_for(ask, names)),
            Self::AllBut(names) => names.is_empty() || asks.iter().any(|ask| !is_for(ask, names)),
        }
    }

    /// Whether it is told of what is no call, such as a hidden tool.
    pub(crate) fn is_general(&self) -> bool {
        matches!(self, Self::AllBut(_))
    }
}

/// A warning for each name that a channel is for, and that would never bring it a call.
pub fn audience_warnings(config: &Config, policy: &Policy) -> Vec<String> {
    let mut channels: Vec<_> =
        config.teams.iter().map(|(name, it)| (format!("teams.{name}"), &it.audience)).collect();
    if let Some(SlackPosting::Bot { channels: slack, .. }) =
        config.slack.as_ref().map(|it| &it.posting)
    {
        channels.extend(slack.iter().map(|(name, it)| (format!("slack.channels.{name}"), it)));
    }
    let escalated = |ask| Ask { is_escalated: true, ..ask };
    let asks: Vec<_> = policy.asks().into_iter().map(escalated).collect();
    let mut warnings = Vec::new();
    for (channel, names) in channels {
        for name in names {
            if !asks.iter().any(|ask| is_for(ask, std::slice::from_ref(name))) {
                warnings.push(format!(
                    "`{channel}` is for {name:?}, which no rule that asks is or names"
                ));
            }
        }
    }
    warnings
}

fn is_for(ask: &Ask, names: &[String]) -> bool {
    let approvers = ask.present_approvers().map(ToString::to_string);
    let mut own = approvers.chain([format!("rule:{}", ask.rule)]);
    own.any(|own| names.iter().any(|name| is_same(name, &own)))
}

/// Only a user's address is the same in any case of its letters.
fn is_same(one: &str, other: &str) -> bool {
    one == other || (one.starts_with("user:") && one.to_lowercase() == other.to_lowercase())
}
