//! The notes of one run, within their bounds. Going over a bound only ever vouches for less.

use std::mem::discriminant;
use std::sync::Arc;

use super::note::{Note, Voice, WORD};

/// The most words that a run keeps of requests, and of sources. The oldest notes give way.
const VOUCHING_WORDS: usize = 100_000;
/// The same for arguments. These cannot give way, or the model could have its own words forgotten.
const SENT_WORDS: usize = 250_000;
/// What a note counts for besides its words, so that their number is bounded too.
const WORDS_A_NOTE: usize = 16;

/// A run's notes. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// Of requests and sources.
    vouching: Notes,
    /// Of the model. Each call adds one, and must not have to go through the others for that.
    sent: Notes,
}

#[derive(Clone, Debug, Default)]
struct Notes {
    /// In the order of their records.
    list: Arc<Vec<Note>>,
    weight: usize,
    /// The record of the first that has lost its words.
    lost: Option<u64>,
}

impl Ledger {
    /// The ledger that has these notes.
    pub fn of(mut notes: Vec<Note>) -> Self {
        notes.sort_by(|a, b| (a.record, &a.voice).cmp(&(b.record, &b.voice)));
        let mut ledger = Self::default();
        notes.into_iter().for_each(|note| ledger.insert(note));
        ledger
    }

    /// The notes of requests and sources, the oldest first.
    pub fn vouching(&self) -> &[Note] {
        &self.vouching.list
    }

    /// The notes of what the model has sent before a record, the oldest first.
    pub fn sent_before(&self, record: u64) -> &[Note] {
        let sent = &self.sent.list;
        &sent[..sent.partition_point(|note| note.record < record)]
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        (self.vouching.weight + self.sent.weight) * WORD
    }

    /// The same, without what the model has sent from a record on.
    pub(super) fn size_before(&self, record: u64) -> usize {
        (self.vouching.weight + self.sent_before(record).iter().map(weight).sum::<usize>()) * WORD
    }

    /// Tells two states of [`Self::sent_before`] apart: its notes never go, but can lose their words.
    pub(super) fn outline_before(&self, record: u64) -> Option<(u64, usize, Option<u64>)> {
        let sent = self.sent_before(record);
        Some((sent.last()?.record, sent.len(), self.sent.lost.filter(|lost| *lost < record)))
    }

    /// Adds as much of `note` as the bounds allow. Returns what it has kept of that, and the notes
    /// that have given way to it.
    pub fn add(&mut self, mut note: Note) -> (Option<Note>, Vec<Note>) {
        // From there on any source may be repeating the model, so neither is worth a note.
        let mut lost = self.sent.lost.into_iter().chain(self.vouching.lost);
        if note.voice != Voice::Person && lost.any(|lost| lost <= note.record) {
            return (None, Vec::new());
        }
        let mut dropped = Vec::new();
        if note.voice != Voice::Model {
            dropped = self.make_room_for(&mut note);
        } else if self.sent.weight + weight(&note) > SENT_WORDS {
            note.words = None;
        }
        self.insert(note.clone());
        (Some(note), dropped)
    }

    fn make_room_for(&mut self, note: &mut Note) -> Vec<Note> {
        let most = (VOUCHING_WORDS - WORDS_A_NOTE) * WORD;
        if let Some(first) = note.words.as_ref().and_then(|words| words.get(..most)) {
            note.words = Some(first.into());
        }
        if self.vouching.weight + weight(note) <= VOUCHING_WORDS {
            return Vec::new();
        }
        let is_alike = |other: &Note| discriminant(&other.voice) == discriminant(&note.voice);
        let mut taken: usize = self.vouching().iter().filter(|it| is_alike(it)).map(weight).sum();
        let mut dropped = Vec::new();
        for old in Arc::unwrap_or_clone(std::mem::take(&mut self.vouching).list) {
            if is_alike(&old) && taken + weight(note) > VOUCHING_WORDS {
                taken -= weight(&old);
                dropped.push(old);
            } else {
                self.insert(old);
            }
        }
        dropped
    }

    fn insert(&mut self, note: Note) {
        let notes = if note.voice == Voice::Model { &mut self.sent } else { &mut self.vouching };
        notes.weight += weight(&note);
        if note.words.is_none() {
            notes.lost = Some(notes.lost.map_or(note.record, |lost| lost.min(note.record)));
        }
        let list = Arc::make_mut(&mut notes.list);
        // A held call's arguments are older than its start.
        let place = list.partition_point(|it| (it.record, &it.voice) < (note.record, &note.voice));
        list.insert(place, note);
    }
}

fn weight(note: &Note) -> usize {
    WORDS_A_NOTE + note.words.as_ref().map_or(0, |words| words.len() / WORD)
}
