//! A store that has gone back in time says so, and serves no call until an admin has resumed it.

use jiff::Timestamp;
use lockgate_audit::{Checkpoint, Event, Record, Tree};
use lockgate_core::StopTarget;
use lockgate_core::command::{Act, Deny, Operate};

use crate::log::{self, Signers};
use crate::tx::Tx;
use crate::{LogFeed, Result, grants};

/// How records name the gateway, where it stops itself.
pub(crate) const ACTOR: &str = "gateway";
const MAY_HAVE_RUN: &str = "The gateway's store was restored from a backup, or has gone back in \
    time, to when this call was waiting. It may have run since, so find out before you make it again.";

/// Records `event`, and ends all that may have been spent since. `known` is how many records the log
/// has had. Returns how many calls it has denied.
pub(crate) fn halt(tx: &mut Tx<'_>, event: Record, known: Option<u64>) -> Result<u64> {
    let size = tx.next_index();
    let actor = event.actor.clone().unwrap_or(ACTOR.into());
    let mut event = event.with("size", size);
    if let Some(known) = known {
        event = event.with("known", known);
    }
    let last = "SELECT time FROM records ORDER BY seq DESC LIMIT 1";
    if let Some(since) = tx.db.one::<Timestamp>(last, &[])? {
        event = event.with("since", since.to_string());
    }
    tx.log(event, None)?;
    tx.run(&Operate { actor: actor.clone(), act: Act::Stop(StopTarget::Store), note: None })?;
    tx.execute("DELETE FROM sign_ins", &[])?;
    tx.execute("DELETE FROM sign_in_links", &[])?;
    tx.execute("DELETE FROM token_families", &[])?;
    tx.changes.families = true;
    // No replica is to take the appends that it misses for another loss.
    tx.execute("UPDATE leases SET appended = NULL", &[])?;
    let mut denied = 0;
    for call in tx.db.all("SELECT call FROM holds WHERE expires IS NOT NULL", &[])? {
        denied += u64::from(tx.run(&Deny { call, reason: MAY_HAVE_RUN })?);
    }
    grants::revoke_counted(tx, &actor)?;
    Ok(denied)
}

/// The same, for a loss that nobody has asked for.
pub(crate) fn notice(tx: &mut Tx<'_>, known: Option<u64>) -> Result<()> {
    tracing::error!(
        "the store has lost records, and serves no call; see `lockgate stop`, then `lockgate resume --store`"
    );
    halt(tx, Record::of(Event::StoreWentBack), known).map(drop)
}

impl LogFeed {
    /// Holds the log against a checkpoint that was kept outside it. One that this store's keys have
    /// not signed is of a log that is lost altogether.
    pub async fn confirm(&self, note: Vec<u8>) -> Result<()> {
        self.write(move |tx| {
            let view = **tx;
            let keys = Signers::load(view)?.keyring();
            let Ok((kept, _)) = Checkpoint::open_saved(&note, &keys) else {
                return notice(tx, None);
            };
            let stored = log::stored(view)?;
            let is_same = || Tree::new(&view, kept.size).checkpoint().is_ok_and(|it| it == kept);
            if kept.size > stored.end || (kept.size > stored.start && !is_same()) {
                notice(tx, Some(kept.size))?;
            }
            Ok(())
        })
        .await
    }

    /// Whether the store has gone back, and has not been resumed.
    pub fn is_halted(&self) -> bool {
        self.watchers.stops.lock().1.has(&StopTarget::Store)
    }
}
