//! The audit log: records, their payloads, and the tree over them.

mod access;
mod archive;
mod cosignatures;
mod erase;
mod export;
mod head;
mod index;
mod lasting;
mod payload;
mod period;
mod postings;
mod search;
mod signing;
mod survey;
mod tail;
mod terms;
#[cfg(test)]
mod tests;
mod text;
mod verify;

use std::ops::Range;

pub use access::{
    Alteration, Configured, ConfiguredPrincipal, Holder, Roster, ServerTerms, Source,
};
pub(crate) use access::{log_removed, log_seen};
pub use archive::{Archivable, ArchiveRefusal, Archived};
pub use erase::Erased;
pub(crate) use head::{Head, frontier};
use lockgate_audit::Record;
use lockgate_wire::Json;
pub use period::Period;
pub(crate) use search::find_all;
pub use search::{Entry, LogFilter};
pub(crate) use signing::Signers;
pub use survey::{Survey, Surveyor};
pub use text::TextSearch;
pub use verify::Verification;

use crate::sql::Connection;
use crate::tx::View;
use crate::{Recorder, Result, Vault};

/// A record's payload, with its name.
pub(crate) type Attachment = (&'static str, Json);

impl Recorder {
    /// Logs something that changes no other state, such as a start. The record gets the time of
    /// its transaction.
    pub async fn log(&self, record: Record, payload: Option<Attachment>) -> Result<()> {
        self.write(move |tx| tx.log(record, payload)).await
    }
}

/// Gives a new store its empty tree and its first signing key.
pub(crate) fn begin(db: &dyn Connection, vault: &Vault) -> Result<()> {
    if head::plant(db, vault)? {
        let origin = format!("lockgate/{}", hex::encode(rand::random::<[u8; 8]>()));
        signing::add_key(db, vault, &origin)?;
    }
    Ok(())
}

/// The indexes of the records that are committed and have not been archived.
pub(crate) fn stored(view: View<'_>) -> Result<Range<u64>> {
    let start = view.db.one::<u64>("SELECT coalesce(max(size), 0) FROM archives", &[])?;
    let end = frontier(view)?.size();
    Ok(start.unwrap_or_default().min(end)..end)
}
