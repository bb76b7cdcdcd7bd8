//! A person's word on a definition.

use lockgate_audit::{Digest, Event, Record};

use super::{ONE, Pin, SELECT, alike, log};
use crate::tx::View;
use crate::{Pins, Result};

/// What a person can do with a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Review {
    /// It becomes usable, and its annotations count.
    Accept,
    /// It is hidden until somebody accepts it.
    Reject,
    /// If it is accepted, it goes back to the state that it had before.
    Undo,
    /// If its server no longer offers it, it needs nobody's attention until that comes back to it.
    Dismiss,
}

impl Pins {
    /// Reviews a definition, with all that mean the same. Returns false if there is no such one, or
    /// the review does not apply to it.
    pub async fn review(
        &self,
        server: String,
        tool: String,
        digest: Digest,
        review: Review,
        actor: String,
    ) -> Result<bool> {
        let find = move |view: View<'_>| {
            let sql = format!("{SELECT} {ONE}");
            let Some(pin) = view.db.one::<Pin>(&sql, &[&server, &tool, &digest])? else {
                return Ok(Vec::new());
            };
            let mut pins = alike(view.db, &server, &tool, digest, &pin.definition)?;
            pins.push(pin);
            Ok(pins)
        };
        let pins = self.read_latest(find).await?;
        let (change, applies, event) = review.terms();
        let sql = format!("UPDATE pins SET {change} {ONE} AND {applies}");
        self.write(move |tx| {
            let mut found = false;
            for pin in &pins {
                if tx.execute(&sql, &[&pin.server, &pin.tool, &pin.digest])? > 0 {
                    log(tx, Record::of(event.clone()).by(actor.clone()), pin.clone())?;
                    found = true;
                }
            }
            Ok(found)
        })
        .await
    }
}

impl Review {
    /// What it changes, in which rows, and how it is recorded.
    fn terms(self) -> (&'static str, &'static str, Event) {
        const ACCEPT: &str = "state = 'accepted',
            accepted_from = CASE state WHEN 'accepted' THEN accepted_from ELSE state END";
        // Earlier releases did not note the state before, and the safe guess is that it was hidden.
        const UNDO: &str = "state = coalesce(accepted_from, 'pending')";
        const IS_NEWS: &str = "withdrawn IS NOT NULL AND dismissed = 0";
        match self {
            Self::Accept => (ACCEPT, "true", Event::ToolAccepted),
            Self::Reject => ("state = 'rejected'", "true", Event::ToolRejected),
            Self::Undo => (UNDO, "state = 'accepted'", Event::ToolUnaccepted),
            Self::Dismiss => ("dismissed = 1", IS_NEWS, Event::ToolDismissed),
        }
    }
}
