//! What a draft does with one tool, and on which condition.

use super::arguments::{self, Argument, Role, words};
use super::conditions::{fetching, writing};
use super::{Offered, is_plain};

/// A longer condition is past reading, and may be past what a policy takes.
const LONGEST_CONDITION: usize = 2048;
const VERBS_OF_READING: [&str; 9] =
    ["describe", "fetch", "find", "get", "list", "lookup", "read", "search", "show"];

/// Tools that are treated alike share a rule.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Treatment {
    ReadInside,
    ReadOutside,
    Fetch(String),
    Write(String),
    /// Only its name says that it reads, so the rule is left for a person to switch on.
    Guess(String),
    Ask(Reason),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Destructive,
    NoTarget,
    Unknown,
}

impl Treatment {
    pub(super) fn of(tool: &Offered) -> Self {
        let mut arguments = arguments::of(&tool.definition["inputSchema"]);
        // No request names what the operator sets, and no model can change it.
        for argument in &mut arguments {
            if is_plain(argument.name) && tool.fixed.iter().any(|it| it == argument.name) {
                argument.role = Role::Choice;
            }
        }
        let treatment = Self::by_annotations(tool, arguments);
        match &treatment {
            Self::Fetch(when) | Self::Write(when) | Self::Guess(when)
                if when.len() > LONGEST_CONDITION =>
            {
                Self::Ask(Reason::NoTarget)
            }
            _ => treatment,
        }
    }

    pub(super) fn allows(&self) -> bool {
        !matches!(self, Self::Guess(_) | Self::Ask(_))
    }

    /// Where its part stands in the draft.
    pub(super) fn place(&self) -> u8 {
        match self {
            Self::ReadInside => 0,
            Self::ReadOutside => 1,
            Self::Fetch(_) => 2,
            Self::Write(_) => 3,
            Self::Guess(_) => 4,
            Self::Ask(_) => 5,
        }
    }

    fn by_annotations(tool: &Offered, arguments: Vec<Argument<'_>>) -> Self {
        let claimed = tool.claimed;
        if claimed.read_only && !claimed.open_world {
            return Self::ReadInside;
        }
        if claimed.read_only {
            return match fetching(&arguments) {
                Some(when) => Self::Fetch(format!("tool.read_only && {when}")),
                None => Self::ReadOutside,
            };
        }
        if !claimed.destructive {
            return writing(arguments).map_or(Self::Ask(Reason::NoTarget), Self::Write);
        }
        let is_silent_on = |hint| tool.definition["annotations"][hint].is_null();
        if !is_silent_on("destructiveHint") {
            return Self::Ask(Reason::Destructive);
        }
        if is_silent_on("readOnlyHint") && is_named_as_a_read(&tool.name) {
            return Self::Guess(fetching(&arguments).unwrap_or("!has_address(args)".into()));
        }
        Self::Ask(Reason::Unknown)
    }
}

/// The verb may follow a product's name. `get_or_create` does more than its first verb says.
fn is_named_as_a_read(name: &str) -> bool {
    let words = words(name);
    let has_verb = words.iter().take(2).any(|word| VERBS_OF_READING.contains(&word.as_str()));
    has_verb && !words.iter().any(|word| word == "or" || word == "and")
}
