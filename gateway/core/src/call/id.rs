//! Ids of calls.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Names a call, and its approval and its task with it. Ids sort by age, and cannot be guessed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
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

/// Any text may be looked up; only minted ids are found.
impl From<&str> for CallId {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
