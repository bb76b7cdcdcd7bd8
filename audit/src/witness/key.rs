//! A witness's keys, and what they sign.

use std::{fmt, str::FromStr};

use jiff::Timestamp;

use crate::checkpoint::Note;
use crate::key::Algorithm;
use crate::{Checkpoint, KeyError, Signer, VerifierKey, saved};

/// A witness's public key, spelled `NAME+ID+KEY`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WitnessKey(VerifierKey);

/// A witness's private key.
#[derive(Debug)]
pub struct Cosigner(Signer);

impl WitnessKey {
    /// Reads a key that a person has saved, perhaps with a byte order mark or CRLF.
    pub fn from_saved(bytes: &[u8]) -> Result<Self, KeyError> {
        saved::restore(bytes).parse()
    }

    /// The witness's name.
    pub fn name(&self) -> &str {
        self.0.origin()
    }

    /// Picks this witness's cosignature from its `answer` to the log's note `signed`. Returns the
    /// note with that in place of the log's signature.
    pub fn pick(&self, signed: &str, answer: &str) -> Option<String> {
        let (body, _) = signed.split_once("\n\n")?;
        let mut notes = answer.lines().map(|line| format!("{body}\n\n{line}\n"));
        notes.find(|note| Note::parse(note.as_bytes()).is_ok_and(|it| self.time_of(&it).is_some()))
    }

    pub(super) fn is_named_in(&self, note: &Note) -> bool {
        note.names(&self.0)
    }

    /// When this witness cosigned `note`, if it did.
    pub(super) fn time_of(&self, note: &Note) -> Option<Timestamp> {
        let (time, signature) = note.signature.split_first_chunk()?;
        let time = Timestamp::from_second(i64::from_be_bytes(*time)).ok()?;
        let message = message(time, &note.origin, &note.checkpoint);
        (self.is_named_in(note) && self.0.verifies(message.as_bytes(), signature)).then_some(time)
    }
}

impl fmt::Display for WitnessKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for WitnessKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        VerifierKey::parse(text.trim(), Algorithm::Cosignature).map(Self)
    }
}

impl Cosigner {
    /// The key of the witness called `name`, such as `audit.example.com/witness`.
    pub fn from_seed(name: &str, seed: [u8; 32]) -> Result<Self, KeyError> {
        Signer::new(name, Algorithm::Cosignature, seed).map(Self)
    }

    /// The key that verifies what this one signs.
    pub fn key(&self) -> WitnessKey {
        WitnessKey(self.0.verifier_key().clone())
    }

    /// The signature line which says that `checkpoint` is the latest of `origin` seen by `time`.
    pub fn cosign(&self, origin: &str, checkpoint: &Checkpoint, time: Timestamp) -> String {
        self.0.signature_line(&time.as_second().to_be_bytes(), &message(time, origin, checkpoint))
    }
}

fn message(time: Timestamp, origin: &str, checkpoint: &Checkpoint) -> String {
    format!("cosignature/v1\ntime {}\n{}", time.as_second(), checkpoint.body(origin))
}
