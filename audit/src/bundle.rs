//! The files that an auditor is handed, written and verified as streams.

mod cosignatures;
mod erasures;
mod error;
mod lines;
mod payloads;
mod start;
mod verify;
mod walk;
mod write;

use std::fmt;

pub use cosignatures::cosignatures_file;
pub use erasures::Erasures;
pub use error::{Place, VerifyError};
pub use verify::{MissingPayload, Notice, Verified, verify};
pub use write::{WriteError, Writer};

/// A file of a bundle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum File {
    /// The leaves, one a line.
    Records,
    /// The payloads that are still kept, one a line, in the order of their records.
    Payloads,
    /// The signed checkpoint that ends at the last record.
    Checkpoint,
    /// The log's verifier keys.
    Key,
    /// The tree before the first record, unless that is the log's first.
    Start,
    /// Proofs of the erasures that came after the last record, if any did.
    Erasures,
    /// What witnesses have cosigned, if any has.
    Cosignatures,
}

impl File {
    /// Every file that a bundle can have.
    pub const ALL: [Self; 7] = [
        Self::Records,
        Self::Payloads,
        Self::Checkpoint,
        Self::Key,
        Self::Start,
        Self::Erasures,
        Self::Cosignatures,
    ];

    /// Its name in the bundle's directory.
    pub fn name(self) -> &'static str {
        match self {
            Self::Records => "records.jsonl",
            Self::Payloads => "payloads.jsonl",
            Self::Checkpoint => "checkpoint",
            Self::Key => "key",
            Self::Start => "start",
            Self::Erasures => "erasures.jsonl",
            Self::Cosignatures => "cosignatures.jsonl",
        }
    }
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
