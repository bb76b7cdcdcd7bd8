//! The store's keys: sealing what must stay private, and fingerprinting what need only be matched.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use lockgate_audit::Digest;
use lockgate_policy::WordKey;

const SALT: usize = 16;
const TAG: usize = 16;

/// Seals and fingerprints under one root key. Every use names its purpose, so that what was made
/// for one is worth nothing for another.
#[derive(Debug)]
pub struct Vault {
    root: hmac::Key,
    words: WordKey,
}

impl Vault {
    /// Seals `plain` as text that is safe to hand to a client.
    pub fn seal_token(&self, purpose: &str, plain: &[u8]) -> String {
        BASE64.encode(self.seal(purpose, &[plain]))
    }

    /// What [`Self::seal_token`] sealed for the same purpose, unless it was altered.
    pub fn open_token(&self, purpose: &str, token: &str) -> Option<Vec<u8>> {
        self.open(purpose, BASE64.decode(token).ok()?)
    }

    /// The vault of this root key.
    pub fn new(root: &[u8]) -> Self {
        let root = hmac::Key::new(hmac::HMAC_SHA256, root);
        let mut vault = Self { root, words: WordKey::default() };
        vault.words = WordKey(vault.fingerprint("words", &[]).0);
        vault
    }

    /// The key under which a ledger's words are hashed.
    pub fn word_key(&self) -> WordKey {
        self.words
    }

    /// A keyed digest, which confirms no guess to someone who lacks the key.
    pub fn fingerprint(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        let mut context = hmac::Context::with_key(&self.root);
        for part in std::iter::once(&purpose.as_bytes()).chain(parts) {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        let mut digest = [0; 32];
        digest.copy_from_slice(context.sign().as_ref());
        Digest(digest)
    }

    /// Encrypts `parts`, joined. Each value has a key of its own, so no nonce can repeat.
    pub fn seal(&self, purpose: &str, parts: &[&[u8]]) -> Vec<u8> {
        let salt: [u8; SALT] = rand::random();
        let size = parts.iter().map(|part| part.len()).sum::<usize>();
        let mut sealed = Vec::with_capacity(size + TAG + SALT);
        parts.iter().for_each(|part| sealed.extend_from_slice(part));
        #[expect(clippy::expect_used, reason = "fails only past 64 GiB")]
        (self.key(purpose, &salt).seal_in_place_append_tag(nonce(), Aad::empty(), &mut sealed))
            .expect("a value fits AES-GCM");
        sealed.extend_from_slice(&salt);
        sealed
    }

    /// What [`Self::seal`] sealed for the same purpose, unless it was altered.
    pub fn open(&self, purpose: &str, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (body, salt) = sealed.split_last_chunk_mut::<SALT>()?;
        let size = self.key(purpose, salt).open_in_place(nonce(), Aad::empty(), body).ok()?.len();
        sealed.truncate(size);
        Some(sealed)
    }

    #[expect(clippy::expect_used, reason = "a digest has the length of an AES-256 key")]
    fn key(&self, purpose: &str, salt: &[u8]) -> LessSafeKey {
        let key = self.fingerprint("sealing key", &[purpose.as_bytes(), salt]);
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &key.0).expect("32 bytes"))
    }
}

fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_opens_only_unaltered_for_its_purpose_under_its_key() {
        let vault = Vault::new(b"one");
        let token = vault.seal_token("round", b"state");
        assert_eq!(vault.open_token("round", &token).unwrap(), b"state");
        assert_eq!(vault.open_token("other", &token), None);
        assert_eq!(Vault::new(b"two").open_token("round", &token), None);
        assert_eq!(vault.open_token("round", &format!("AAAA{}", &token[4..])), None);
        assert_eq!(vault.open_token("round", ""), None);
    }
}
