//! Who is calling, and how a policy names them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A principal, as far as policy knows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    /// `key:NAME`, `user:NAME` or `anonymous`.
    pub id: Arc<str>,
    /// The name of the key that was presented.
    pub key: Option<String>,
    /// The person behind the credential.
    pub user: Option<String>,
    /// The roles given directly, before inheritance.
    pub roles: Vec<String>,
}

impl Subject {
    /// The identity by which a quorum counts people: all credentials of one user are one person.
    pub fn person(&self) -> String {
        match &self.user {
            Some(user) => Self::person_named(user),
            None => self.id.to_string(),
        }
    }

    /// What [`Self::person`] is for the credentials of `user`.
    pub fn person_named(user: &str) -> String {
        Party::user(user).to_string()
    }

    /// The id of the principal that the key with this name stands for.
    pub fn id_of_key(name: &str) -> String {
        format!("key:{name}")
    }

    /// The name of the key that the principal with this id stands for, if it stands for one.
    pub fn key_in(id: &str) -> Option<&str> {
        id.strip_prefix("key:")
    }

    /// Every name that the subject answers to, before inheritance.
    pub(crate) fn parties(&self) -> impl Iterator<Item = Party> {
        let roles = self.roles.iter().cloned().map(Party::Role);
        roles.chain(self.key.clone().map(Party::Key)).chain(self.user.as_deref().map(Party::user))
    }
}

/// What a person may do through the admin API. Approving is decided call by call instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// See and handle what is one's own: a session, accounts, grants given, calls to vote on.
    ActForSelf,
    /// Read the audit log.
    ReadAudit,
    /// Read runs, tasks, servers, tools and the policy.
    ReadState,
    /// Read the metrics.
    ReadMetrics,
    /// Make and revoke keys, stop, accept tools, cancel, settle and erase.
    Manage,
}

impl Action {
    /// Every action.
    pub const ALL: [Self; 5] =
        [Self::ActForSelf, Self::ReadAudit, Self::ReadState, Self::ReadMetrics, Self::Manage];

    /// How the API's description writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ActForSelf => "act_for_self",
            Self::ReadAudit => "read_audit",
            Self::ReadState => "read_state",
            Self::ReadMetrics => "read_metrics",
            Self::Manage => "manage",
        }
    }

    /// The built-in roles that are given it, or `None` if it needs no role.
    pub fn roles(self) -> Option<&'static [&'static str]> {
        match self {
            Self::ActForSelf => None,
            Self::ReadAudit | Self::ReadState => Some(&["auditor", "admin"]),
            Self::ReadMetrics => Some(&["metrics", "auditor", "admin"]),
            Self::Manage => Some(&["admin"]),
        }
    }
}

/// An entry of `who`. The prefix keeps a user named like a role from having that role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Party {
    Role(String),
    Key(String),
    /// Always in lower case.
    User(String),
}

impl Party {
    pub(crate) fn user(name: &str) -> Self {
        Self::User(name.to_lowercase())
    }
}

impl FromStr for Party {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text.split_once(':') {
            Some((_, name)) if name.is_empty() || name.trim() != name => Err(()),
            Some(("role", name)) => Ok(Self::Role(name.to_owned())),
            Some(("key", name)) => Ok(Self::Key(name.to_owned())),
            Some(("user", name)) => Ok(Self::user(name)),
            _ => Err(()),
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Role(name) => write!(f, "role:{name}"),
            Self::Key(name) => write!(f, "key:{name}"),
            Self::User(name) => write!(f, "user:{name}"),
        }
    }
}
