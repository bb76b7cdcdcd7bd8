//! Ids of calls.

use std::sync::Arc;

use derive_more::{Display, From};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH: u32 = 26;
const RANDOM_BITS: u32 = 75;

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

    /// When it was minted, if it has the form of a minted id.
    pub fn minted(&self) -> Option<Timestamp> {
        if self.0.len() != LENGTH as usize {
            return None;
        }
        let mut bits = 0_u128;
        for byte in self.0.bytes() {
            let digit = DIGITS.iter().position(|digit| *digit == byte)?;
            bits = bits.checked_mul(32)? + digit as u128;
        }
        Timestamp::from_microsecond((bits >> RANDOM_BITS).try_into().ok()?).ok()
    }

    /// The time in microseconds and 75 random bits, in Crockford's base 32.
    pub(crate) fn mint(now: Timestamp) -> Self {
        let time = u128::from(now.as_microsecond().unsigned_abs());
        let bits = time << RANDOM_BITS | rand::random::<u128>() >> (u128::BITS - RANDOM_BITS);
        let digit = |place: u32| char::from(DIGITS[(bits >> (5 * place)) as usize % DIGITS.len()]);
        Self((0..LENGTH).rev().map(digit).collect::<String>().into())
    }
}
