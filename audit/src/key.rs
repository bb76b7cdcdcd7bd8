//! Ed25519 keys, named and spelled as C2SP signed notes have them.

use std::{fmt, str::FromStr};

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{Checkpoint, Digest, saved};

/// The signed-note codes for the two uses of Ed25519.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Algorithm {
    Signature = 1,
    Cosignature = 4,
}

/// The private key that signs a log's checkpoints.
pub struct Signer {
    pair: Ed25519KeyPair,
    key: VerifierKey,
}

/// A public key, spelled `ORIGIN+ID+KEY`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VerifierKey {
    origin: String,
    algorithm: Algorithm,
    id: [u8; 4],
    public: Vec<u8>,
}

/// The keys that a log has had, the current one first. It is spelled one key a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Keyring(Vec<VerifierKey>);

/// Why a key cannot be used. It never quotes the input, which may be a secret given by mistake.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    /// The log's name cannot stand in a signed note.
    #[error(
        "the name of a log or a witness must not be empty, nor hold `+`, white space or control characters"
    )]
    Origin,
    /// The seed was refused.
    #[error("the seed is not an Ed25519 private key")]
    Seed,
    /// The text is not a key.
    #[error("expected an Ed25519 verifier key, spelled ORIGIN+ID+KEY")]
    Form,
    /// The text is not a witness's key.
    #[error("expected a witness's Ed25519 key for cosignatures (type 4), spelled NAME+ID+KEY")]
    WitnessForm,
    /// A part of the key was changed.
    #[error("the key's id does not fit its origin and value; copy it again")]
    Id,
    /// A line of a key file is at fault.
    #[error("line {0}: {1}")]
    Line(usize, Box<KeyError>),
    /// A key file is empty or cut short.
    #[error("expected one or more verifier keys, each on a line that ends in a newline")]
    File,
}

impl Signer {
    /// The signer of the log named `origin`, such as `lockgate.example.com/audit`.
    pub fn from_seed(origin: &str, seed: [u8; 32]) -> Result<Self, KeyError> {
        Self::new(origin, Algorithm::Signature, seed)
    }

    pub(crate) fn new(name: &str, algorithm: Algorithm, seed: [u8; 32]) -> Result<Self, KeyError> {
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(|_| KeyError::Seed)?;
        let key = VerifierKey::new(name, algorithm, pair.public_key().as_ref())?;
        Ok(Self { pair, key })
    }

    /// The key that verifies what this one signs.
    pub fn verifier_key(&self) -> &VerifierKey {
        &self.key
    }

    /// The checkpoint as a signed note.
    pub fn sign(&self, checkpoint: &Checkpoint) -> String {
        let body = checkpoint.body(&self.key.origin);
        format!("{body}\n{}", self.signature_line(&[], &body))
    }

    /// Signs `message`, and puts `prefix` between the key's id and the signature.
    pub(crate) fn signature_line(&self, prefix: &[u8], message: &str) -> String {
        let VerifierKey { origin, id, .. } = &self.key;
        let signature = self.pair.sign(message.as_bytes());
        format!("— {origin} {}\n", STANDARD.encode([id, prefix, signature.as_ref()].concat()))
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").field("key", &self.key).finish_non_exhaustive()
    }
}

impl VerifierKey {
    /// The name of the log, which is also the name of the key.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Eight hex digits that tell the keys of one log apart.
    pub fn id(&self) -> String {
        hex::encode(self.id)
    }

    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.public).verify(message, signature).is_ok()
    }

    pub(crate) fn parse(text: &str, algorithm: Algorithm) -> Result<Self, KeyError> {
        let form = || match algorithm {
            Algorithm::Signature => KeyError::Form,
            Algorithm::Cosignature => KeyError::WitnessForm,
        };
        let (origin, rest) = text.split_once('+').ok_or_else(form)?;
        let (id, key) = rest.split_once('+').ok_or_else(form)?;
        let key = match STANDARD.decode(key).as_deref() {
            Ok([code, public @ ..]) if *code == algorithm as u8 && public.len() == 32 => {
                Self::new(origin, algorithm, public)?
            }
            _ => return Err(form()),
        };
        if key.id() == id { Ok(key) } else { Err(KeyError::Id) }
    }

    fn new(origin: &str, algorithm: Algorithm, public: &[u8]) -> Result<Self, KeyError> {
        let reserved = |c: char| c == '+' || c.is_whitespace() || c.is_control();
        if origin.is_empty() || origin.contains(reserved) {
            return Err(KeyError::Origin);
        }
        let [a, b, c, d, ..] =
            Digest::of_parts(&[origin.as_bytes(), &[b'\n', algorithm as u8], public]).0;
        Ok(Self { origin: origin.to_owned(), algorithm, id: [a, b, c, d], public: public.to_vec() })
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = STANDARD.encode([&[self.algorithm as u8], self.public.as_slice()].concat());
        write!(f, "{}+{}+{key}", self.origin, self.id())
    }
}

impl FromStr for VerifierKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        Self::parse(text, Algorithm::Signature)
    }
}

impl Keyring {
    /// The current key, and the retired ones that old checkpoints need.
    pub fn new(current: VerifierKey, retired: impl IntoIterator<Item = VerifierKey>) -> Self {
        Self([current].into_iter().chain(retired).collect())
    }

    /// Reads a key file that a person has saved, perhaps with a byte order mark or CRLF.
    pub fn from_saved(bytes: &[u8]) -> Result<Self, KeyError> {
        let text = saved::restore(bytes);
        Self::from_lines((1..).zip(text.lines()).filter(|(_, line)| !line.is_empty()))
    }

    /// The keys, the current one first.
    pub fn keys(&self) -> &[VerifierKey] {
        &self.0
    }

    fn from_lines<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Self, KeyError> {
        let keys = lines
            .map(|(n, line)| line.parse().map_err(|error| KeyError::Line(n, Box::new(error))))
            .collect::<Result<Vec<_>, _>>()?;
        if keys.is_empty() { Err(KeyError::File) } else { Ok(Self(keys)) }
    }
}

impl fmt::Display for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|key| writeln!(f, "{key}"))
    }
}

impl FromStr for Keyring {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        Self::from_lines((1..).zip(text.strip_suffix('\n').ok_or(KeyError::File)?.split('\n')))
    }
}
