//! Witnesses, as C2SP's tlog-witness and tlog-cosignature specify them.
//!
//! A witness cosigns a checkpoint only if it extends the last that it cosigned. So whoever holds
//! the log's key can sign another history, but cannot have it cosigned.

mod cosignature;
mod key;
mod submission;

pub use cosignature::{Cosignature, CosignatureError, Cosigned};
pub use key::{Cosigner, WitnessKey};
pub use submission::{Refusal, Submission};
