//! Which of its definitions a server still offers.
//!
//! Lists can differ by user, by session and by kind of client. So each definition remembers whom it
//! was offered to, and only a list for them can show that it is gone. This is for people to read:
//! no call is decided by it.

use std::collections::HashSet;

use jiff::Timestamp;
use lockgate_audit::Digest;

use super::{ONE, Pin};
use crate::sql::row;
use crate::{Pins, Reader, Result};

const SELECT: &str =
    "SELECT server, tool, digest, definition, state, seen, withdrawn, dismissed FROM pins";
/// Stands for every principal, or every kind of client.
const ALL: &str = "";

/// A pin, and whether its server still offers it.
#[derive(Debug, Clone)]
pub struct Definition {
    /// The pin.
    pub pin: Pin,
    /// Since when its server no longer offers it.
    pub withdrawn: Option<Timestamp>,
    /// Whether a person has taken note of that.
    pub dismissed: bool,
}

/// One whole list of a server's tools, or its instructions.
#[derive(Debug, Clone)]
pub struct Offering {
    /// Whose it is.
    pub server: String,
    /// Whether it is of the instructions.
    pub is_greeting: bool,
    /// The digests of its pins.
    pub digests: HashSet<Digest>,
    /// Who asked, unless the session is everybody's.
    pub principal: Option<String>,
    /// Their kind of client, unless the gateway asked for itself.
    pub client: Option<String>,
    /// Whether every principal may be shown it.
    pub is_shared: bool,
    /// Whether it may hold other things for each user.
    pub is_personal: bool,
}

/// The columns of a pin that an offering bears on. One that is new has no audience yet.
#[derive(Debug, Clone, PartialEq)]
struct Standing {
    withdrawn: Option<Timestamp>,
    offered_to: Option<String>,
    offered_for: Option<String>,
}

row! {
    Definition { pin, withdrawn, dismissed }
    Standing { withdrawn, offered_to, offered_for }
}

impl Reader {
    /// Every definition, by server and tool. A tool's are in the order in which they were on offer.
    pub async fn definitions(&self) -> Result<Vec<Definition>> {
        let sql = format!("{SELECT} ORDER BY server, tool, withdrawn IS NULL, withdrawn, seen");
        self.read_latest(move |view| view.db.all(&sql, &[])).await
    }

    /// One definition.
    pub async fn definition(
        &self,
        server: &str,
        tool: &str,
        digest: Digest,
    ) -> Result<Option<Definition>> {
        self.one(&format!("{SELECT} {ONE}"), &[&server, &tool, &digest]).await
    }
}

impl Pins {
    /// Notes what a list has, and what it lacks. A list that brings no news costs no write.
    pub async fn note_offering(&self, offering: Offering) -> Result<()> {
        let which = if offering.is_greeting { "tool = ''" } else { "tool <> ''" };
        let sql = format!(
            "SELECT tool, digest, withdrawn, offered_to, offered_for FROM pins
             WHERE server = ?1 AND {which}"
        );
        let pins: Vec<((String, Digest), Standing)> = self.all(&sql, &[&offering.server]).await?;
        let mut changes = Vec::new();
        for ((tool, digest), before) in pins {
            let after = offering.bear_on(digest, before.clone());
            if after != before {
                changes.push(((offering.server.clone(), tool, digest), after));
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "UPDATE pins SET withdrawn = ?4, offered_to = ?5, offered_for = ?6, dismissed = 0 {ONE}"
        );
        self.write(move |tx| changes.iter().try_for_each(|it| tx.execute(&sql, &[it]).map(drop)))
            .await
    }
}

impl Offering {
    fn bear_on(&self, digest: Digest, standing: Standing) -> Standing {
        if self.digests.contains(&digest) {
            return self.offer(standing);
        }
        if standing.withdrawn.is_none() && self.speaks_for(&standing) {
            return Standing { withdrawn: Some(Timestamp::now()), ..standing };
        }
        standing
    }

    /// An audience only widens while the offer lasts, so that askers who take turns cost no writes.
    fn offer(&self, standing: Standing) -> Standing {
        let principal = self.principal.as_deref().filter(|_| !self.is_shared).unwrap_or(ALL);
        let client = self.client.as_deref().unwrap_or(ALL);
        let (to, kind) = match &standing {
            Standing { withdrawn: None, offered_to: Some(to), offered_for: Some(kind) } => (
                if principal == ALL { ALL } else { to.as_str() },
                if client == kind.as_str() { client } else { ALL },
            ),
            _ => (principal, client),
        };
        Standing { withdrawn: None, offered_to: Some(to.into()), offered_for: Some(kind.into()) }
    }

    fn speaks_for(&self, standing: &Standing) -> bool {
        let for_principal = match standing.offered_to.as_deref().unwrap_or(ALL) {
            ALL => !self.is_personal || self.principal.is_none(),
            one => self.principal.as_deref() == Some(one),
        };
        let for_client = match standing.offered_for.as_deref().unwrap_or(ALL) {
            ALL => true,
            kind => self.client.as_deref().is_none_or(|client| client == kind),
        };
        for_principal && for_client
    }
}
