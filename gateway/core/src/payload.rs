//! Payloads on their way to the log. Whoever brings one hashes and encrypts it, which keeps that
//! work off the store's writer.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use derive_more::{Deref, From};
use lockgate_audit::{Digest, Salt};
use lockgate_config::PayloadMode;
use lockgate_policy::mask_secrets;
use lockgate_wire::Json;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Vault;

/// A payload that is ready to be written.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sealed {
    /// Its name in its record.
    pub name: Cow<'static, str>,
    /// What the record commits to.
    pub digest: Digest,
    /// What the log keeps.
    pub logged: Logged,
    /// The value as it was, if the log does not keep it so. A call needs it while it is alive.
    pub working_copy: Option<Ciphertext>,
}

/// What the log keeps of a payload.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Logged {
    /// The value and its salt, encrypted.
    Whole(Ciphertext),
    /// The same, with its secrets masked.
    Masked(Ciphertext),
    /// Its digest alone.
    Digest,
    /// Not even that.
    Nothing,
}

/// What the vault has sealed. In JSON it is base 64.
#[derive(Debug, Clone, Deref, From)]
#[from(Vec<u8>)]
pub struct Ciphertext(Bytes);

impl Sealed {
    /// The purpose under which what the log keeps is sealed.
    pub const LOGGED: &str = "payload";
    /// The purpose under which a working copy is sealed.
    pub const WORKING_COPY: &str = "working copy";

    /// A value that the log keeps whole.
    pub fn new(vault: &Vault, name: &'static str, value: &Json) -> Self {
        Self::logging(vault, name, value.text(), Logged::Whole)
    }

    /// A value of a call's, of which the log keeps as much as `mode` says.
    pub fn under(vault: &Vault, mode: PayloadMode, name: &'static str, value: &Json) -> Self {
        let masked = match mode {
            PayloadMode::Kept => Cow::Borrowed(value.text()),
            PayloadMode::Masked => mask_secrets(value.text()),
            PayloadMode::Digest => {
                let digest = Digest::of_payload(&Salt(rand::random()), value.text().as_bytes());
                return Self {
                    digest,
                    logged: Logged::Digest,
                    ..Self::unlogged(vault, name, value)
                };
            }
        };
        let Cow::Owned(masked) = masked else { return Self::new(vault, name, value) };
        let working_copy = Self::unlogged(vault, name, value).working_copy;
        Self { working_copy, ..Self::logging(vault, name, &masked, Logged::Masked) }
    }

    /// A value that is only a working copy.
    pub(crate) fn unlogged(vault: &Vault, name: &'static str, value: &Json) -> Self {
        let working_copy = Some(vault.seal(Self::WORKING_COPY, &[value.text().as_bytes()]).into());
        Self { name: name.into(), digest: Digest([0; 32]), logged: Logged::Nothing, working_copy }
    }

    /// About how many bytes it takes in the store.
    pub fn size(&self) -> u64 {
        let logged = match &self.logged {
            Logged::Whole(sealed) | Logged::Masked(sealed) => sealed.len(),
            Logged::Digest | Logged::Nothing => 0,
        };
        logged.max(self.working_copy.as_ref().map_or(0, |copy| copy.len())) as u64
    }

    /// For a value that nothing will ask for again.
    pub(crate) fn without_copy(self) -> Self {
        Self { working_copy: None, ..self }
    }

    fn logging(
        vault: &Vault,
        name: &'static str,
        json: &str,
        form: fn(Ciphertext) -> Logged,
    ) -> Self {
        let salt = Salt(rand::random());
        let logged = form(vault.seal(Self::LOGGED, &[json.as_bytes(), &salt.0]).into());
        Self {
            name: name.into(),
            digest: Digest::of_payload(&salt, json.as_bytes()),
            logged,
            working_copy: None,
        }
    }
}

impl Serialize for Ciphertext {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Ciphertext {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64.decode(<&str>::deserialize(deserializer)?).map(Self::from).map_err(de::Error::custom)
    }
}
