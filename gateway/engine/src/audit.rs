//! What people may have done to the log. The admin API has no other way to write to it.

use std::ops::Range;

use lockgate_audit::{Erasure, Event, Keyring, Record};
use lockgate_outbox::WitnessStanding;
use lockgate_store::{ArchiveRefusal, Erased, Error, TextSearch, Verification};
use serde_json::Value;

use crate::Engine;

type Result<T, E = Error> = std::result::Result<T, E>;

impl Engine {
    /// Erases the payloads in `scope`.
    pub async fn erase(
        &self,
        scope: Erasure,
        actor: String,
        reason: Option<String>,
    ) -> Result<Erased> {
        if let Erasure::Principal(principal) = &scope {
            self.disconnect_accounts_of(principal, &actor).await?;
        }
        self.store().upkeep.erase(scope, Some(actor), reason).await
    }

    /// Removes the records of a bundle that starts at record `start`, has this checkpoint, and is
    /// kept at `place`.
    pub async fn archive(
        &self,
        start: u64,
        checkpoint: String,
        place: Option<String>,
        actor: String,
    ) -> Result<Result<Range<u64>, ArchiveRefusal>> {
        self.store().upkeep.archive(start, checkpoint, place, actor, &self.policy()).await
    }

    /// Lets an operator's writes have the disk's reserve, if it is full.
    pub fn make_room(&self) {
        self.store().upkeep.make_room();
    }

    /// Checks the log, and records the result. `progress` is told how many records are done, of how many.
    pub async fn verify(
        &self,
        actor: String,
        progress: impl FnMut(u64, u64) + Send + 'static,
    ) -> Result<Verification> {
        self.store().upkeep.verify(actor, progress).await
    }

    /// Has a new key sign the log. Returns the keys, and the old one's last checkpoint.
    pub async fn rotate_signing_key(&self, actor: String) -> Result<(Keyring, String)> {
        self.store().upkeep.rotate_signing_key(actor).await
    }

    /// Signs the log as it stands, and returns the checkpoint's size and text.
    pub async fn checkpoint(&self) -> Result<(u64, String)> {
        self.store().feed.checkpoint().await
    }

    /// Has the witnesses cosign the log as it stands, as far as they do so promptly.
    pub async fn ask_witnesses(&self) {
        self.edition().outbox.ask_witnesses().await;
    }

    /// How things stand with each witness.
    pub async fn witnesses(&self) -> Result<Vec<WitnessStanding>> {
        self.edition().outbox.witnesses().await
    }

    /// Adds the latest records to the statistics, and returns whether more may be left.
    pub async fn add_up(&self) -> Result<bool> {
        self.store().upkeep.add_up().await
    }

    /// Records that `actor` has searched payloads, and which records they are shown.
    pub async fn record_search(&self, actor: String, search: &TextSearch) -> Result<()> {
        let found: Vec<_> = search.found.iter().map(|entry| entry.index).collect();
        let record = Record::of(Event::AuditSearched)
            .by(actor)
            .with("start", search.covered.start)
            .with("end", search.covered.end)
            .with("found", found);
        self.store().recorder.log(record, None).await
    }

    /// Records that `actor` is given a part of the log, as the members of `what` describe it.
    pub async fn record_export(&self, actor: String, what: Value) -> Result<()> {
        let mut record = Record::of(Event::AuditExported).by(actor);
        if let Value::Object(members) = what {
            record.detail.extend(members.into_iter().filter(|(_, value)| !value.is_null()));
        }
        self.store().recorder.log(record, None).await
    }
}
