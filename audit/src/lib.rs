//! The audit log's formats: records, their Merkle tree, signed checkpoints, bundles, receipts and
//! exports. `docs/audit-format.md` specifies them.
//!
//! This crate knows no file, database, clock or source of randomness: readers, writers, times and
//! salts are arguments.

pub mod bundle;
mod checkpoint;
mod counting;
mod digest;
mod export;
mod key;
mod payload;
mod receipt;
mod record;
mod saved;
mod tree;
mod vocabulary;
pub mod witness;

pub use checkpoint::{Checkpoint, CheckpointError};
pub use counting::{Counted, Measure, Unfinished};
pub use digest::{Digest, HexError, Salt};
pub use export::{ExportError, Exporter, Format};
pub use key::{KeyError, Keyring, Signer, VerifierKey};
pub use payload::Payload;
pub use receipt::{ProvenCall, ProvenRecord, Receipt, ReceiptError};
pub use record::{Erasure, Record};
pub use tree::{Frontier, Node, ProofError, STORED_LEVEL, Tree, TreeSource, leaf_hash};
pub use vocabulary::{Decision, Event, Kind, Outcome};
