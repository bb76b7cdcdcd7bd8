//! The erasures that explain missing payloads, and `erasures.jsonl`, which proves those that lie
//! after a bundle's last record.

use std::{collections::HashMap, io::BufRead};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{File, VerifyError, lines::Lines};
use crate::{Checkpoint, Digest, Erasure, Event, Keyring, Record, leaf_hash};

/// The first line: a later checkpoint, and the proof that it extends the bundle's.
#[derive(Serialize, Deserialize)]
pub(super) struct LaterCheckpoint {
    pub(super) checkpoint: String,
    pub(super) proof: Vec<Digest>,
}

/// Each further line: an erasure's record, and the proof that the later checkpoint includes it.
#[derive(Serialize, Deserialize)]
pub(super) struct LaterErasure {
    pub(super) index: u64,
    pub(super) record: String,
    pub(super) proof: Vec<Digest>,
}

/// Erasures by scope, so that [`Erasure::covers`] need not be asked of each for each record.
#[derive(Debug, Default)]
pub struct Erasures {
    /// The index of the latest erasure of each call.
    calls: HashMap<String, u64>,
    /// The same for each principal.
    principals: HashMap<String, u64>,
    /// Indexes rise and times fall: an erasure that a later one wholly covers is dropped.
    cutoffs: Vec<(u64, Timestamp)>,
}

impl Erasures {
    /// Takes note of `record` if it is an erasure. Records must come in order.
    pub fn note(&mut self, index: u64, record: &Record) {
        match record.erasure.as_ref().filter(|_| record.event == Event::AuditErased) {
            Some(Erasure::Call(call)) => {
                self.calls.insert(call.clone(), index);
            }
            Some(Erasure::Principal(principal)) => {
                self.principals.insert(principal.clone(), index);
            }
            Some(Erasure::Before(time)) => {
                while self.cutoffs.pop_if(|(_, earlier)| *earlier <= *time).is_some() {}
                self.cutoffs.push((index, *time));
            }
            Some(Erasure::Other(_)) | None => {}
        }
    }

    /// Whether an erasure that came after `record` covers it.
    pub fn explain(&self, index: u64, record: &Record) -> bool {
        let of_call = record.call.iter().filter_map(|call| self.calls.get(call));
        let of_principals = record.principals().filter_map(|name| self.principals.get(name));
        let widest_later = self.cutoffs.get(self.cutoffs.partition_point(|(at, _)| *at <= index));
        of_call.chain(of_principals).any(|at| *at > index)
            || widest_later.is_some_and(|(_, time)| Erasure::Before(*time).covers(record))
    }

    /// Verifies `erasures.jsonl` against the bundle's checkpoint, and takes note of its erasures.
    /// Returns the later checkpoint that they are in.
    pub(super) fn read_later(
        &mut self,
        reader: impl BufRead,
        bundle: &Checkpoint,
        origin: &str,
        trusted: &Keyring,
    ) -> Result<Checkpoint, VerifyError> {
        let mut lines = Lines::new(File::Erasures, reader);
        let Some((place, LaterCheckpoint { checkpoint, proof })) = lines.next_json()? else {
            return Err(lines.place().fault("expected a later checkpoint"));
        };
        let (later, key) =
            Checkpoint::open(checkpoint.as_bytes(), trusted).map_err(|error| place.fault(error))?;
        if key.origin() != origin || !later.extends(bundle, &proof) {
            return Err(place.fault("this checkpoint is not shown to extend the bundle's"));
        }
        let mut earliest = bundle.size;
        while let Some((place, LaterErasure { index, record, proof })) = lines.next_json()? {
            if index < earliest || !later.includes(index, leaf_hash(record.as_bytes()), &proof) {
                return Err(
                    place.fault("the record is out of order, or not shown to be in the log")
                );
            }
            self.note(
                index,
                &Record::parse(record.as_bytes()).map_err(|error| place.fault(error))?,
            );
            earliest = index + 1;
        }
        Ok(later)
    }
}
