//! C2SP checkpoints: a log's signed word on its size and root.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{Digest, Frontier, Keyring, VerifierKey, saved};

/// A tree's size and root. [`Signer::sign`](crate::Signer::sign) makes a signed note of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Checkpoint {
    /// The number of records.
    pub size: u64,
    /// The root over them.
    pub root: Digest,
}

/// A checkpoint with one signature, which has not been verified.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Note {
    pub(crate) origin: String,
    pub(crate) checkpoint: Checkpoint,
    /// The name and the id of the key.
    name: String,
    id: String,
    pub(crate) signature: Vec<u8>,
}

/// Why a signed checkpoint was refused.
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    /// It does not have a checkpoint's form.
    #[error("not a signed checkpoint: expected {0}")]
    Form(&'static str),
    /// None of the trusted keys claims the signature.
    #[error(
        "signed by {0:?}, which is not a trusted key; after a rotation, get the log's keys again"
    )]
    Untrusted(String),
    /// A trusted key is named, but did not sign this text.
    #[error("the signature does not match: the checkpoint was changed after it was signed")]
    Signature,
}

impl Checkpoint {
    /// Verifies a note exactly as it was signed, and returns it with the key that signed it.
    pub fn open<'k>(
        note: &[u8],
        trusted: &'k Keyring,
    ) -> Result<(Self, &'k VerifierKey), CheckpointError> {
        let note = Note::parse(note)?;
        let Some(key) = trusted.keys().iter().find(|key| note.names(key)) else {
            return Err(CheckpointError::Untrusted(format!("{}+{}", note.name, note.id)));
        };
        let body = note.checkpoint.body(&note.origin);
        if note.origin == note.name && key.verifies(body.as_bytes(), &note.signature) {
            Ok((note.checkpoint, key))
        } else {
            Err(CheckpointError::Signature)
        }
    }

    /// Like [`Checkpoint::open`], for a copy that a person has saved, perhaps with a byte order
    /// mark or CRLF, or with the cosignatures that a witness has put below the log's signature.
    pub fn open_saved<'k>(
        note: &[u8],
        trusted: &'k Keyring,
    ) -> Result<(Self, &'k VerifierKey), CheckpointError> {
        Self::open(without_cosignatures(&saved::restore(note)).as_bytes(), trusted)
    }

    /// What a note that its reader has kept says, whoever has signed it.
    pub fn of_kept(note: &str) -> Result<Self, CheckpointError> {
        Ok(Note::parse(without_cosignatures(note).as_bytes())?.checkpoint)
    }

    /// The text that is signed.
    pub(crate) fn body(&self, origin: &str) -> String {
        format!("{origin}\n{}\n{}\n", self.size, self.root.to_base64())
    }
}

impl Note {
    pub(crate) fn parse(note: &[u8]) -> Result<Self, CheckpointError> {
        use CheckpointError::Form;

        let note = str::from_utf8(note).map_err(|_| Form("UTF-8 text"))?;
        // A second signature is refused, not ignored: its bytes could change unnoticed.
        let [origin, size, root, "", signature, ""] = note.splitn(7, '\n').collect::<Vec<_>>()[..]
        else {
            return Err(Form("three lines, an empty one and one signature, each with a newline"));
        };
        let checkpoint = Checkpoint {
            size: parse_decimal(size).ok_or(Form("the log's size on line 2"))?,
            root: Digest::from_base64(root).ok_or(Form("a root hash in base64 on line 3"))?,
        };
        let (name, id, signature) =
            parse_signature(signature).ok_or(Form("`— ORIGIN SIGNATURE` on line 5"))?;
        Ok(Self { origin: origin.to_owned(), checkpoint, name: name.to_owned(), id, signature })
    }

    /// Whether the signature claims to be by `key`.
    pub(crate) fn names(&self, key: &VerifierKey) -> bool {
        key.origin() == self.name && key.id() == self.id
    }
}

impl From<&Frontier> for Checkpoint {
    fn from(frontier: &Frontier) -> Self {
        Self { size: frontier.size(), root: frontier.root() }
    }
}

/// A number in its one spelling: no sign, and no leading zero.
pub(crate) fn parse_decimal(text: &str) -> Option<u64> {
    let plain = text == "0" || !text.starts_with(['0', '+']);
    text.parse().ok().filter(|_| plain)
}

fn without_cosignatures(note: &str) -> &str {
    let end = note.match_indices('\n').nth(4).map_or(note.len(), |(at, _)| at + 1);
    let (signed, rest) = note.split_at(end);
    if rest.lines().all(|line| parse_signature(line).is_some()) { signed } else { note }
}

/// The key's name, its id in hex, and the signature.
fn parse_signature(line: &str) -> Option<(&str, String, Vec<u8>)> {
    let (name, encoded) = line.strip_prefix("— ")?.split_once(' ')?;
    let bytes = STANDARD.decode(encoded).ok()?;
    let (id, signature) = bytes.split_at_checked(4)?;
    Some((name, hex::encode(id), signature.to_vec()))
}
