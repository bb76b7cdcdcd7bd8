//! The body of `add-checkpoint`, and what a witness makes of it.

use std::fmt;

use crate::checkpoint::parse_decimal;
use crate::{Checkpoint, CheckpointError, Digest, Frontier, Keyring};

const MAX_PROOF: usize = 63;

/// A log's request for a cosignature.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Submission {
    /// The size that the log believes the witness to have cosigned last.
    pub old_size: u64,
    /// The proof that the new checkpoint extends that.
    pub proof: Vec<Digest>,
    /// The new checkpoint, as the log has signed it.
    pub note: String,
}

/// Why a witness does not cosign.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The request makes no sense.
    #[error("expected `old SIZE`, a proof, an empty line, and a checkpoint of that size or more")]
    Form,
    /// The witness does not follow this log.
    #[error("this log is not one that the witness follows")]
    UnknownLog,
    /// No key that the witness trusts has signed it.
    #[error("the checkpoint is not signed by a key that the witness trusts")]
    Untrusted,
    /// The witness has last cosigned this size, and not the one that the log believes.
    #[error("the witness has cosigned {0} records")]
    OtherSize(u64),
    /// The log has signed two histories, or its proof is wrong.
    #[error("the checkpoint does not extend the one that the witness has cosigned")]
    Inconsistent,
}

impl Submission {
    /// Reads a request's body.
    pub fn parse(body: &[u8]) -> Result<Self, Refusal> {
        let parse = || {
            let (head, note) = str::from_utf8(body).ok()?.split_once("\n\n")?;
            let mut lines = head.split('\n');
            let old_size = parse_decimal(lines.next()?.strip_prefix("old ")?)?;
            let proof: Vec<_> = lines.map(Digest::from_base64).collect::<Option<_>>()?;
            (proof.len() <= MAX_PROOF).then(|| Self { old_size, proof, note: note.to_owned() })
        };
        parse().ok_or(Refusal::Form)
    }

    /// The log's origin, its checkpoint, and the note with the one signature that is `trusted`.
    pub fn open<'k>(&self, trusted: &'k Keyring) -> Result<(&'k str, Checkpoint, String), Refusal> {
        let (body, signatures) = self.note.split_once("\n\n").ok_or(Refusal::Form)?;
        if !trusted.keys().iter().any(|key| body.lines().next() == Some(key.origin())) {
            return Err(Refusal::UnknownLog);
        }
        for line in signatures.split_inclusive('\n') {
            let note = format!("{body}\n\n{line}");
            match Checkpoint::open(note.as_bytes(), trusted) {
                Ok((checkpoint, key)) => return Ok((key.origin(), checkpoint, note)),
                Err(CheckpointError::Untrusted(_)) => {}
                Err(CheckpointError::Signature) => break,
                Err(CheckpointError::Form(_)) => return Err(Refusal::Form),
            }
        }
        Err(Refusal::Untrusted)
    }

    /// Whether a witness that has last cosigned `latest` may cosign `new`.
    pub fn check(&self, latest: Option<Checkpoint>, new: &Checkpoint) -> Result<(), Refusal> {
        let latest = latest.unwrap_or_else(|| Checkpoint::from(&Frontier::default()));
        if self.old_size > new.size {
            Err(Refusal::Form)
        } else if self.old_size != latest.size {
            Err(Refusal::OtherSize(latest.size))
        } else if !new.extends(&latest, &self.proof) {
            Err(Refusal::Inconsistent)
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "old {}", self.old_size)?;
        for hash in &self.proof {
            writeln!(f, "{}", hash.to_base64())?;
        }
        write!(f, "\n{}", self.note)
    }
}

impl Refusal {
    /// The HTTP status that tells it.
    pub fn status(&self) -> u16 {
        match self {
            Self::Form => 400,
            Self::Untrusted => 403,
            Self::UnknownLog => 404,
            Self::OtherSize(_) => 409,
            Self::Inconsistent => 422,
        }
    }

    /// The refusal that an answer tells, if it is one.
    pub fn of_answer(status: u16, body: &str) -> Option<Self> {
        let size = parse_decimal(body.trim()).map(Self::OtherSize);
        let all = [Self::Form, Self::Untrusted, Self::UnknownLog, Self::Inconsistent];
        all.into_iter().chain(size).find(|refusal| refusal.status() == status)
    }
}
