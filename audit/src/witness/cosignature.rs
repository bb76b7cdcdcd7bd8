//! A witness's word on a bundle or a receipt.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::WitnessKey;
use crate::checkpoint::Note;
use crate::{Checkpoint, CheckpointError, Digest};

/// A cosigned checkpoint, and the proof that it extends that of a bundle or a receipt. A witness
/// cosigns only the log's end, which has mostly moved on from there.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cosignature {
    /// The note, with the witness's signature line alone.
    pub checkpoint: String,
    /// The consistency proof.
    pub proof: Vec<Digest>,
}

/// The cosigned checkpoints that have been shown to extend a bundle's or a receipt's. Who has
/// signed them is not yet known.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cosigned(Vec<Note>);

/// Why a cosignature does not count.
#[derive(Debug, thiserror::Error)]
pub enum CosignatureError {
    /// It does not have a checkpoint's form.
    #[error(transparent)]
    Form(#[from] CheckpointError),
    /// It is of another log, or of another history.
    #[error("the cosigned checkpoint is not shown to extend these records")]
    OtherHistory,
    /// The witness that was asked for is not among the cosigners.
    #[error(
        "{0} has not cosigned these records: it has refused them, as it would a log that was \
         rewritten, or it could not be asked. `lockgate audit witnesses` says which"
    )]
    Missing(String),
    /// The witness is named, but did not sign this.
    #[error("the cosignature of {0} does not match: it is forged, or was changed")]
    Forged(String),
}

impl Cosigned {
    /// Adds `cosignature`, if it extends `checkpoint` of the log `origin`.
    pub fn add(
        &mut self,
        cosignature: &Cosignature,
        origin: &str,
        checkpoint: &Checkpoint,
    ) -> Result<(), CosignatureError> {
        let note = Note::parse(cosignature.checkpoint.as_bytes())?;
        if note.origin != origin || !note.checkpoint.extends(checkpoint, &cosignature.proof) {
            return Err(CosignatureError::OtherHistory);
        }
        self.0.push(note);
        Ok(())
    }

    /// When `witness` cosigned. The records have not changed since.
    pub fn by(&self, witness: &WitnessKey) -> Result<Timestamp, CosignatureError> {
        let Some(note) = self.0.iter().find(|note| witness.is_named_in(note)) else {
            return Err(CosignatureError::Missing(witness.name().to_owned()));
        };
        witness.time_of(note).ok_or_else(|| CosignatureError::Forged(witness.name().to_owned()))
    }
}
