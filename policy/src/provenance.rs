//! Where a call's targets came from.
//!
//! A run's [`Ledger`] notes what the person asked for, what sources showed, and what the model sent.
//! A target is vouched only if it stands in one of the first two. That must be an allow-list: an
//! attacker respells whatever is merely looked for in untrusted text.

mod ledger;
mod links;
mod note;
mod targets;
mod words;

pub use self::ledger::Ledger;
pub(crate) use self::links::links;
pub use self::note::{Note, Voice, WordKey};
pub use self::targets::{Targets, Traced};
pub use self::words::gist;

/// What the runs of one conversation have been told, and have said.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The key of the notes' words.
    pub key: WordKey,
    /// The ledger of the call's own run.
    pub own: Ledger,
    /// Those of the same person's other credentials. Results stay with their run, so the sources in
    /// these vouch for nothing.
    pub others: Vec<Ledger>,
}

impl Provenance {
    /// The note that vouches for `target`, if any does.
    pub fn voucher(&self, target: &str) -> Option<&Note> {
        // Each call is first evaluated as for a new run, where there is nothing to search.
        self.vouching().next()?;
        let words = self.key.target(target)?;
        if let Some(request) = self.requests().find(|request| request.has(&words)) {
            return Some(request);
        }
        let shown = self.sources().find(|source| source.has(&words))?;
        // A source that shows what the model has sent may only be repeating it.
        let atoms = self.key.atoms_of_target(target);
        let mut sent = self.ledgers().flat_map(|ledger| ledger.sent_before(shown.record));
        let is_echo = sent.any(|sent| sent.may_have(&atoms));
        (!is_echo).then_some(shown)
    }

    /// What the person has asked for.
    pub fn requests(&self) -> impl Iterator<Item = &Note> {
        self.ledgers().flat_map(Ledger::vouching).filter(|note| note.voice == Voice::Person)
    }

    /// About how many bytes one look-up reads.
    pub(crate) fn size(&self) -> usize {
        let last_shown = self.last_shown();
        self.ledgers().map(|ledger| ledger.size_before(last_shown)).sum()
    }

    fn sources(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.own.vouching().iter().filter(|note| matches!(note.voice, Voice::Source(_)))
    }

    /// What the model has sent since this record bears on no answer.
    fn last_shown(&self) -> u64 {
        self.sources().next_back().map_or(0, |source| source.record)
    }

    fn ledgers(&self) -> impl Iterator<Item = &Ledger> {
        self.others.iter().chain([&self.own])
    }

    /// The notes that can vouch. Each record has its own, which never change, but they can lose
    /// their words.
    fn vouching(&self) -> impl Iterator<Item = (u64, bool)> {
        self.requests().chain(self.sources()).map(|note| (note.record, note.words.is_some()))
    }

    /// The notes that can keep a source from vouching.
    fn echoing(&self) -> impl Iterator<Item = (u64, usize, Option<u64>)> {
        let last_shown = self.last_shown();
        self.ledgers().filter_map(move |ledger| ledger.outline_before(last_shown))
    }
}

/// Two are equal if they vouch for the same. So one call's start does not send the next one back.
impl PartialEq for Provenance {
    fn eq(&self, other: &Self) -> bool {
        self.vouching().eq(other.vouching()) && self.echoing().eq(other.echoing())
    }
}

impl Eq for Provenance {}
