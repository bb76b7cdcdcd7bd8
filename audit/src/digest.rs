//! SHA-256 digests and salts, each with exactly one spelling in text.

use std::{fmt, str::FromStr};

use aws_lc_rs::digest::{Context, SHA256};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// A SHA-256 digest. In JSON it is lowercase hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

/// Random bytes, fresh for each payload, so that its digest cannot confirm a guess at its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Salt(pub [u8; 16]);

/// Text that is not a [`Digest`] or a [`Salt`].
#[derive(Debug, thiserror::Error)]
#[error("expected {0} lowercase hex digits")]
pub struct HexError(usize);

impl Digest {
    /// The plain digest of something that is no secret, such as a tool's definition.
    pub fn of(bytes: &[u8]) -> Self {
        Self::of_parts(&[bytes])
    }

    /// The digest by which a record commits to a payload.
    pub fn of_payload(salt: &Salt, json: &[u8]) -> Self {
        let mut hasher = Hasher::for_payload(salt);
        hasher.update(json);
        hasher.finish()
    }

    pub(crate) fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = Hasher(Context::new(&SHA256));
        parts.iter().for_each(|part| hasher.update(part));
        hasher.finish()
    }

    pub(crate) fn from_base64(text: &str) -> Option<Self> {
        STANDARD.decode(text).ok()?.try_into().ok().map(Self)
    }

    pub(crate) fn to_base64(self) -> String {
        STANDARD.encode(self.0)
    }
}

/// Digests a value that arrives in pieces.
pub(crate) struct Hasher(Context);

impl Hasher {
    pub(crate) fn for_payload(salt: &Salt) -> Self {
        let mut hasher = Self(Context::new(&SHA256));
        hasher.update(&salt.0);
        hasher
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub(crate) fn finish(self) -> Digest {
        let mut digest = [0; 32];
        digest.copy_from_slice(self.0.finish().as_ref());
        Digest(digest)
    }
}

fn hex_digits(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 0xf].map(|digit| digit + if digit < 10 { b'0' } else { b'a' - 10 })
}

macro_rules! spelled_in_hex {
    ($name:ident, $digits:literal) => {
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let digits = self.0.map(hex_digits);
                f.write_str(str::from_utf8(digits.as_flattened()).map_err(|_| fmt::Error)?)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = HexError;

            fn from_str(text: &str) -> Result<Self, HexError> {
                let mut bytes = [0; $digits / 2];
                let lowercase = !text.bytes().any(|digit| digit.is_ascii_uppercase());
                match hex::decode_to_slice(text, &mut bytes) {
                    Ok(()) if lowercase => Ok(Self(bytes)),
                    _ => Err(HexError($digits)),
                }
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let digits = self.0.map(hex_digits);
                let text = str::from_utf8(digits.as_flattened()).map_err(ser::Error::custom)?;
                serializer.serialize_str(text)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    };
}

spelled_in_hex!(Digest, 64);
spelled_in_hex!(Salt, 32);
