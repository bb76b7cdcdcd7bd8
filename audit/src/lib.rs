//! The audit log's formats: records, their Merkle tree, signed checkpoints, bundles, receipts and
//! exports. `docs/reference/audit-format.md` specifies them.
//!
//! It also owns what records mean: a [`History`] is the one reading of a call's records, and a
//! [`Census`] gives that of each call in a period.
//!
//! This crate knows no file, database, clock or source of randomness: readers, writers, times and
//! salts are arguments.

pub mod bundle;
mod census;
mod checkpoint;
mod counting;
mod digest;
mod exception;
mod export;
mod history;
mod key;
mod payload;
mod reading;
mod receipt;
mod record;
mod sample;
mod saved;
mod tree;
mod vocabulary;
pub mod witness;
mod words;

pub use census::{Census, Figures};
pub use checkpoint::{Checkpoint, CheckpointError};
pub use counting::{Measure, Unfinished};
pub use digest::{Digest, HexError, Salt};
pub use exception::Exception;
pub use export::{ExportError, Exporter, Format};
pub use history::{Act, History, Settlement};
pub use key::{KeyError, Keyring, Signer, VerifierKey};
pub use payload::Payload;
pub use reading::{Arrival, Denial, Fate, Stage};
pub use receipt::{ProvenCall, ProvenRecord, Receipt, ReceiptError};
pub use record::{Erasure, Record};
pub use sample::Draw;
pub use tree::{Frontier, Node, ProofError, STORED_LEVEL, Tree, TreeSource, leaf_hash};
pub use vocabulary::{Decision, Event, Kind, Outcome};
pub use words::{Words, WordsError};
