//! Ids of calls.

use std::sync::Arc;

use derive_more::{Display, From};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Names a call, and its approval and its task with it. Ids sort by age, and cannot be guessed.
/// Any text may be looked up; only minted ids are found.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, From,
)]
#[from(&str)]
pub struct CallId(Arc<str>);

impl CallId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The time in microseconds and 75 random bits, in Crockford's base 32.
    pub(crate) fn mint(now: Timestamp) -> Self {
        const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        let time = u128::from(now.as_microsecond().unsigned_abs());
        let bits = time << 75 | rand::random::<u128>() >> 53;
        let digit = |place: u32| char::from(DIGITS[(bits >> (5 * place)) as usize % DIGITS.len()]);
        Self((0..26).rev().map(digit).collect::<String>().into())
    }
}
