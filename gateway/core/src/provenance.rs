//! Keeping each run's ledger of what was asked for, shown and sent.

use lockgate_policy::{Ledger, Note, Provenance};

use crate::state::Change;
use crate::{Result, Step, Vault};

impl Step<'_> {
    /// What can vouch for a call of this run. A harness and its MCP client have different
    /// credentials, so the person's requests are those of the whole conversation.
    pub(crate) fn provenance(&self, run: i64, vault: &Vault) -> Result<Provenance> {
        // Each is asked for before any is needed, so that one statement loads them all.
        let own = self.ledger(run);
        let others: Vec<_> = self.companions(run)?.iter().map(|it| self.ledger(it.id)).collect();
        let others = others.into_iter().collect::<Result<_>>()?;
        Ok(Provenance { key: vault.word_key(), own: own?, others })
    }

    /// Adds to a run's ledger what was read from the payload of the record with this index.
    pub(crate) fn note(&mut self, run: i64, record: u64, note: &Note) -> Result<()> {
        // Its bounds are kept as the change is made, on what is loaded here.
        self.ledger(run)?;
        self.change(Change::Note(run, note.at(record)));
        Ok(())
    }

    fn ledger(&self, run: i64) -> Result<Ledger> {
        self.read_of(Some(run), &self.state.ledgers, &run)
    }
}
