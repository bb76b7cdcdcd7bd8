//! Payloads on their way to the log. Whoever brings one hashes and encrypts it, which keeps that
//! work off the store's writer.

use std::borrow::Cow;

use bytes::Bytes;
use lockgate_audit::{Digest, Salt};
use lockgate_config::PayloadMode;
use lockgate_policy::mask_secrets;
use lockgate_wire::Json;

use crate::Vault;

/// A payload that is ready to be written.
#[derive(Debug, Clone)]
pub struct Sealed {
    /// Its name in its record.
    pub name: &'static str,
    /// What the record commits to.
    pub digest: Digest,
    /// What the log keeps.
    pub logged: Logged,
    /// The value as it was, if the log does not keep it so. A call needs it while it is alive.
    pub working_copy: Option<Bytes>,
}

/// What the log keeps of a payload.
#[derive(Debug, Clone)]
pub enum Logged {
    /// The value and its salt, encrypted.
    Whole(Bytes),
    /// The same, with its secrets masked.
    Masked(Bytes),
    /// Its digest alone.
    Digest,
    /// Not even that.
    Nothing,
}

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
        Self { name, digest: Digest([0; 32]), logged: Logged::Nothing, working_copy }
    }

    /// For a value that nothing will ask for again.
    pub(crate) fn without_copy(self) -> Self {
        Self { working_copy: None, ..self }
    }

    fn logging(vault: &Vault, name: &'static str, json: &str, form: fn(Bytes) -> Logged) -> Self {
        let salt = Salt(rand::random());
        let logged = form(vault.seal(Self::LOGGED, &[json.as_bytes(), &salt.0]).into());
        Self {
            name,
            digest: Digest::of_payload(&salt, json.as_bytes()),
            logged,
            working_copy: None,
        }
    }
}
